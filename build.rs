//! Embeds the `.warp` files of `library/` and `examples/`, so that adding one takes no Rust.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it")).to_owned();
    for folder in ["library", "examples"] {
        println!("cargo::rerun-if-changed={folder}");
        let mut entries = Vec::new();
        for path in sources(&root.join(folder))? {
            let relative = path
                .strip_prefix(root.join(folder))
                .expect("it was found there")
                .with_extension("");
            let id: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
            entries.push(format!("({:?}, include_str!({path:?}))", id.join(".")));
        }
        entries.sort();
        let generated =
            Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join(format!("{folder}.rs"));
        fs::write(generated, format!("&[{}]", entries.join(",\n")))?;
    }
    Ok(())
}

fn sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(sources(&path)?);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "warp")
        {
            found.push(path);
        }
    }
    Ok(found)
}

//! Writes files so that nothing is lost: an existing one is replaced only by a whole, good result.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;
use warpline::{Code, Diagnostic, Output, data};

use crate::files;
use crate::script::Script;

/// Contents that wait beside the file which they will replace.
struct Staged<'p> {
    path: &'p str,
    target: PathBuf,
    file: NamedTempFile,
}

/// Saves one file, or prints it if it has no path.
pub fn save(path: Option<&str>, bytes: &[u8]) -> Result<()> {
    save_all(&[(path.unwrap_or("-"), bytes)])
}

/// Saves outputs, each in the format that its path names. Unless the result `is_good`, files that
/// exist are kept.
pub fn save_outputs(outputs: &[(&str, &Output)], is_good: bool) -> Result<()> {
    let mut encoded = Vec::new();
    for &(path, output) in outputs {
        let script = Script::named(path);
        if !is_good && !is_stream(path) && Path::new(path).is_file() {
            script.report(&[Diagnostic::note(
                Code::Summary,
                "this file is kept as it was, since the result is not good",
            )]);
        } else if is_good || !output.bytes.is_empty() {
            let written = script.or_report(data::write(output, path))?;
            script.report(
                written
                    .loss
                    .map(|loss| Diagnostic::note(Code::LostDigits, loss))
                    .as_slice(),
            );
            encoded.push((path, written.file));
        }
    }
    save_all(
        &encoded
            .iter()
            .map(|(path, file)| (*path, &**file))
            .collect::<Vec<_>>(),
    )
}

pub fn is_standard_output(path: &str) -> bool {
    matches!(path, "-" | "/dev/stdout" | "/dev/fd/1")
}

/// A pipe or a device cannot be replaced, nor can the file that a descriptor stands for.
fn is_stream(path: &str) -> bool {
    let is_descriptor = ["/dev/std", "/dev/fd/", "/proc/"]
        .iter()
        .any(|start| path.starts_with(start));
    path == "-"
        || is_descriptor
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// No file is replaced until all have been written.
fn save_all(files: &[(&str, &[u8])]) -> Result<()> {
    let mut staged: Vec<Staged> = Vec::new();
    for &(path, bytes) in files.iter().filter(|(path, _)| !is_stream(path)) {
        let next = stage(path, bytes).with_context(|| path.to_string())?;
        if staged.iter().any(|earlier| earlier.target == next.target) {
            bail!("{path}: two outputs would go to this file");
        }
        staged.push(next);
    }
    for Staged { path, target, file } in staged {
        file.persist(target)
            .map_err(|error| error.error)
            .with_context(|| path.to_string())?;
    }
    for &(path, bytes) in files.iter().filter(|(path, _)| is_stream(path)) {
        if is_standard_output(path) {
            files::print(bytes)?;
        } else {
            let stream = fs::File::options().append(true).open(path);
            stream
                .and_then(|mut stream| stream.write_all(bytes))
                .with_context(|| path.to_string())?;
        }
    }
    Ok(())
}

/// The one name of the file that a path leads to, which need not exist yet. A link stays a link.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent(), path.file_name()) {
        (Err(error), Some(folder), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            match fs::read_link(path) {
                Ok(link) => resolve(&folder.join(link)),
                Err(_) => Ok(fs::canonicalize(folder)?.join(name)),
            }
        }
        (found, ..) => found,
    }
}

fn stage<'p>(path: &'p str, bytes: &[u8]) -> io::Result<Staged<'p>> {
    let target = resolve(&std::path::absolute(path)?)?;
    if target.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let before = fs::metadata(&target).ok().map(|found| found.permissions());
    if before.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "this file is read-only",
        ));
    }
    let mut builder = tempfile::Builder::new();
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = builder
        .prefix(".warpline")
        .make_in(target.parent().unwrap_or(&target), create)?;
    if let Some(permissions) = before {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok(Staged { path, target, file })
}

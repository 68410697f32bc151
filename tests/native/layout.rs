//! Imports run one way: down the pipeline, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Each may use only those before it.
const FOLDERS: [&str; 9] = [
    "base", "ir", "front", "middle", "back", "compile", "run", "tools", "cli",
];

/// For each file, the files that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn the_folders_of_the_crate_depend_only_downward() {
    let rank = |folder: &str| FOLDERS.iter().position(|known| *known == folder);
    let mut seen = BTreeSet::new();
    let mut upward = Vec::new();
    // A unit test may print what it tests with a later stage.
    for (file, text) in files("src", ".rs")
        .iter()
        .filter(|(file, _)| *file != "lib.rs" && !file.ends_with("/tests.rs"))
    {
        let module = module_of(file);
        let own = rank(&module[0])
            .unwrap_or_else(|| panic!("src/{file} is in no folder of the pipeline"));
        seen.insert(own);
        // The command is a crate of its own, which sees only the public names.
        for path in paths_in(text, &module)
            .into_iter()
            .filter(|_| module[0] != "cli")
        {
            // A name at the root may stand for anything, so it counts as above all.
            if rank(&path[0]).is_none_or(|used| used > own) {
                upward.push(format!("src/{file} uses crate::{}", path.join("::")));
            }
        }
    }
    assert_eq!(seen.len(), FOLDERS.len());
    assert!(upward.is_empty(), "{}", upward.join("\n"));
}

#[test]
fn the_files_of_the_command_form_no_circle() {
    expect_no_circle(&rust_imports("src/cli", ""));
}

#[test]
fn the_files_of_the_app_form_no_circle() {
    expect_no_circle(&rust_imports("www/src", "app/"));
}

/// Imports of types, and those on demand, count too: a reader must follow them all the same.
#[test]
fn the_scripts_of_the_page_form_no_circle() {
    let import = Regex::new(r#"(?:from|import)\s*\(?\s*"\./([^"]+)""#).unwrap();
    let imported = |text: &str| {
        import
            .captures_iter(text)
            .map(|found| found[1].to_string())
            .collect()
    };
    expect_no_circle(
        &files("www/js", ".ts")
            .into_iter()
            .map(|(file, text)| (file, imported(&text)))
            .collect(),
    );
}

#[test]
fn paths_are_read_in_every_form() {
    let text = "use crate::{a::{B, c}, d as e}; // crate::comment
        use super::super::f::*; fn g() { self::h::i(); super::j::K::new(); }";
    let paths: Vec<String> = paths_in(text, &module_of("x/y.rs"))
        .iter()
        .map(|path| path.join("::"))
        .collect();
    assert_eq!(
        paths,
        ["a::B", "a::c", "d", "f::*", "x::y::h::i", "x::j::K::new"]
    );
}

#[test]
#[should_panic(expected = "b -> c -> b")]
fn a_circle_is_named() {
    let imports = [("a", "b"), ("b", "c"), ("c", "b")];
    expect_no_circle(
        &imports
            .map(|(from, to)| (from.into(), BTreeSet::from([to.into()])))
            .into(),
    );
}

/// The text of each file under a folder, by its path from there.
fn files(folder: &str, ending: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(folder)
        .read_dir()
        .unwrap()
    {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            let inner = files(&format!("{folder}/{name}"), ending);
            found.extend(
                inner
                    .into_iter()
                    .map(|(file, text)| (format!("{name}/{file}"), text)),
            );
        } else if name.ends_with(ending) {
            found.insert(name.into(), std::fs::read_to_string(&path).unwrap());
        }
    }
    found
}

fn module_of(file: &str) -> Vec<String> {
    let parts = file.trim_end_matches(".rs").split('/');
    parts
        .filter(|part| !["mod", "main", "lib"].contains(part))
        .map(String::from)
        .collect()
}

/// The paths in a module's text that begin with `crate`, `super` or `self`, each from the crate's
/// root.
fn paths_in(text: &str, module: &[String]) -> Vec<Vec<String>> {
    static TOKEN: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"//.*|\w+|::|\S").unwrap());
    let tokens: Vec<&str> = TOKEN
        .find_iter(text)
        .map(|found| found.as_str())
        .filter(|token| !token.starts_with("//"))
        .collect();
    let mut paths = Vec::new();
    let mut rest = &tokens[..];
    while !rest.is_empty() {
        rest = match rest {
            ["crate" | "super" | "self", "::", ..] => read_tree(rest, module.to_vec(), &mut paths),
            _ => &rest[1..],
        };
    }
    paths
}

/// Reads a path that may branch, as in `a::{b, c::d}`, and gives the tokens after it.
fn read_tree<'t>(
    mut tokens: &'t [&'t str],
    mut path: Vec<String>,
    paths: &mut Vec<Vec<String>>,
) -> &'t [&'t str] {
    match tokens[0] {
        "{" => {
            while !matches!(tokens, ["}", ..] | [",", "}", ..]) {
                tokens = read_tree(&tokens[1..], path.clone(), paths);
            }
            return &tokens[1..];
        }
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.into()),
    }
    let rest = match &tokens[1..] {
        ["::", rest @ ..] => return read_tree(rest, path, paths),
        ["as", _, rest @ ..] | rest => rest,
    };
    paths.push(path);
    rest
}

/// Among the files of a crate whose paths begin with `within`. A file imports the modules that it
/// declares.
fn rust_imports(root: &str, within: &str) -> Imports {
    let mut files = files(root, ".rs");
    files.retain(|file, _| file.starts_with(within));
    let owner = |path: &[String]| {
        let holders = files
            .keys()
            .filter(|file| path.starts_with(&module_of(file)));
        holders.max_by_key(|file| module_of(file).len()).cloned()
    };
    let mut imports = Imports::new();
    for (file, text) in &files {
        let module = module_of(file);
        let named = paths_in(text, &module)
            .into_iter()
            .filter_map(|path| owner(&path));
        let declared = files
            .keys()
            .filter(|other| module_of(other).starts_with(&module))
            .cloned();
        imports.insert(
            file.clone(),
            named
                .chain(declared)
                .filter(|other| other != file)
                .collect(),
        );
    }
    imports
}

fn expect_no_circle(imports: &Imports) {
    assert!(
        imports.values().any(|imported| !imported.is_empty()),
        "no imports were found"
    );
    let mut done = BTreeSet::new();
    for file in imports.keys() {
        visit(imports, file, &mut Vec::new(), &mut done);
    }
}

fn visit<'i>(
    imports: &'i Imports,
    file: &'i str,
    trail: &mut Vec<&'i str>,
    done: &mut BTreeSet<&'i str>,
) {
    if let Some(start) = trail.iter().position(|earlier| *earlier == file) {
        panic!(
            "imports form a circle: {} -> {file}",
            trail[start..].join(" -> ")
        );
    }
    if done.insert(file) {
        trail.push(file);
        for imported in imports.get(file).into_iter().flatten() {
            visit(imports, imported, trail, done);
        }
        trail.pop();
    }
}

//! Case files: JSON that names a program, its data and, perhaps, the results expected.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use warpline::{Diagnostic, Level, Library};

use crate::args::Settings;
use crate::files;
use crate::report::{self, Reported, Script, outln};
use crate::run::Runner;

#[derive(Deserialize)]
struct Case {
    /// Beside the case.
    program: String,
    workgroups: Option<[u32; 3]>,
    #[serde(default)]
    inputs: BTreeMap<String, String>,
    #[serde(default)]
    sizes: BTreeMap<String, u64>,
    #[serde(default)]
    expect: BTreeMap<String, String>,
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub fn is_case(bytes: &[u8]) -> bool {
    without_mark(bytes).trim_ascii_start().starts_with(b"{")
}

/// Runs every case, whatever becomes of the others. `first` is the first file, which has been read.
pub fn run(
    paths: &[String],
    first: Vec<u8>,
    json: bool,
    runner: &Runner,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let (mut first, mut failed) = (Some(first), 0);
    for path in paths {
        let mut line = json!({ "buffers": {} });
        let file = first.take().map_or_else(|| files::read(path, u32::MAX.into()), Ok);
        let result = file.and_then(|file| {
            one(path, &file, (!json).then_some(paths.len() == 1), &mut line, runner, settings, library)
        });
        if let Err(error) = &result {
            failed += 1;
            line["error"] = format!("{error:#}").into();
            if !error.is::<Reported>() {
                Script::named(path).report(&[Diagnostic::error(format!("{error:#}"))]);
            }
        }
        line["case"] = path.as_str().into();
        if json { outln!("{line}")? } else { outln!("{} {path}", if result.is_ok() { "ok    " } else { "FAILED" })? }
    }
    if !json {
        outln!("{} passed, {failed} failed", paths.len() - failed)?;
    }
    if failed > 0 { Err(Reported(String::new()).into()) } else { Ok(()) }
}

/// `verbose` is absent for JSON, and otherwise says whether to show notes.
fn one(
    path: &str,
    file: &[u8],
    verbose: Option<bool>,
    line: &mut Value,
    runner: &Runner,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let case: Case = serde_json::from_slice(without_mark(file)).context("this is not a valid case file")?;
    let script = Script::read(&Path::new(path).with_file_name(&case.program).to_string_lossy(), library)?;
    let compiled = settings.compile(&script, settings.level(Level::O2), library)?;
    let unhex =
        |name: &str, text: &str| hex::decode(text).with_context(|| format!("`{}` is not hex", name.escape_debug()));
    let mut inputs = settings.inputs(&compiled)?;
    inputs.groups = inputs.groups.or(case.workgroups);
    case.sizes.into_iter().for_each(|(name, size)| _ = inputs.sizes.entry(name).or_insert(size));
    for (name, text) in &case.inputs {
        inputs.data.entry(name.clone()).or_insert(unhex(name, text)?);
    }
    let ran = runner.run(&script, &compiled, &inputs)?;
    *line = ran.json();
    if verbose.is_some() && case.expect.is_empty() {
        ran.print_log(false)?;
        ran.outcome.buffers.iter().try_for_each(|buffer| outln!("{}", report::output(buffer)))?;
    }
    ran.judge(&script, verbose == Some(true))?;
    for (name, text) in &case.expect {
        // An input ends as it began.
        let found =
            ran.outcome.buffer(name).map(|output| &output.bytes).or_else(|error| inputs.data.get(name).ok_or(error))?;
        let (expected, name) = (unhex(name, text)?, name.escape_debug());
        match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
            Some(at) => bail!(
                "`{name}` differs from what is expected, first at byte {at}: {:#04x}, not {:#04x}",
                found[at],
                expected[at]
            ),
            None if found.len() != expected.len() => {
                bail!("`{name}` has {} bytes, not the {} expected", found.len(), expected.len())
            }
            None => {}
        }
    }
    Ok(())
}

//! Case files: JSON that names a program, its data and, perhaps, the results expected.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use warpline::{Level, Library, Signature};

use crate::args::Settings;
use crate::display;
use crate::files::{self, outln};
use crate::runner::Runner;
use crate::script::{Reported, Script};

const KEYS: [&str; 5] = ["program", "workgroups", "inputs", "sizes", "expect"];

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

/// How much of a case's run is shown.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Json,
    Errors,
    Notes,
}

enum Ending {
    Passed,
    NothingExpected,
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
    let detail = match paths {
        _ if json => Detail::Json,
        [_] => Detail::Notes,
        _ => Detail::Errors,
    };
    let mut first = Some(first);
    let (mut passed, mut failed) = (0, 0);
    for path in paths {
        let mut line = json!({ "buffers": {} });
        let file = first
            .take()
            .map_or_else(|| files::read(path, u32::MAX.into()), Ok);
        let label = match file
            .and_then(|file| one(path, &file, detail, &mut line, runner, settings, library))
        {
            Ok(Ending::Passed) => {
                passed += 1;
                "ok"
            }
            Ok(Ending::NothingExpected) => "ran",
            Err(error) => {
                failed += 1;
                line["error"] = format!("{error:#}").into();
                Script::named(path).show(&error);
                "FAILED"
            }
        };
        line["case"] = path.as_str().into();
        if json {
            outln!("{line}")?
        } else {
            outln!("{label:6} {path}")?
        }
    }
    match paths.len() - passed - failed {
        _ if json => {}
        0 => outln!("{passed} passed, {failed} failed")?,
        others => outln!("{passed} passed, {failed} failed, {others} with nothing expected")?,
    }
    if failed > 0 {
        Err(Reported(String::new()).into())
    } else {
        Ok(())
    }
}

fn one(
    path: &str,
    file: &[u8],
    detail: Detail,
    line: &mut Value,
    runner: &Runner,
    settings: &Settings,
    library: &Library,
) -> Result<Ending> {
    const INVALID: &str = "this is not a valid case file";
    let written: BTreeMap<String, Value> =
        serde_json::from_slice(without_mark(file)).context(INVALID)?;
    let case: Case = serde_json::from_slice(without_mark(file)).context(INVALID)?;
    let script = Script::read(
        &Path::new(path)
            .with_file_name(&case.program)
            .to_string_lossy(),
        library,
    )?;
    let compiled = settings.compile(&script, settings.level(Level::O2), library)?;
    refuse_misnamed_keys(&written, &compiled.signature())?;

    let unhex = |name: &str, text: &str| {
        hex::decode(text).with_context(|| format!("`{}` is not hex", name.escape_debug()))
    };
    let mut inputs = settings.inputs(&compiled)?;
    inputs.groups = inputs.groups.or(case.workgroups);
    for (name, size) in case.sizes {
        inputs.sizes.entry(name).or_insert(size);
    }
    for (name, text) in &case.inputs {
        inputs
            .data
            .entry(name.clone())
            .or_insert(unhex(name, text)?);
    }
    let inputs = Arc::new(inputs);
    let ran = runner.run(&script, compiled, inputs.clone())?;
    *line = ran.json();
    if detail != Detail::Json && case.expect.is_empty() {
        ran.print_log(false)?;
        for buffer in &ran.outcome().buffers {
            outln!("{}", display::output(buffer))?;
        }
    }
    ran.judge(&script, detail == Detail::Notes)?;
    for (name, text) in &case.expect {
        // An input ends as it began.
        let output = ran.outcome().buffer(name).map(|output| &output.bytes);
        compare(
            name,
            output.or_else(|error| inputs.data.get(name).ok_or(error))?,
            &unhex(name, text)?,
        )?;
    }
    Ok(if case.expect.is_empty() {
        Ending::NothingExpected
    } else {
        Ending::Passed
    })
}

/// A key of the user's own is passed over, unless it is plainly meant as one that the case lacks.
fn refuse_misnamed_keys(written: &BTreeMap<String, Value>, signature: &Signature) -> Result<()> {
    for (key, value) in written
        .iter()
        .filter(|(key, _)| !KEYS.contains(&key.as_str()))
    {
        let lower = key.to_lowercase();
        let names_outputs = value.as_object().is_some_and(|object| {
            !object.is_empty()
                && object
                    .keys()
                    .all(|name| signature.outputs().any(|output| output.name == *name))
        });
        let is_meant = |known: &&str| {
            let resembles = lower.starts_with(known.trim_end_matches('s'))
                || known.ends_with(&lower)
                || strsim::osa_distance(&lower, known) <= 2;
            let has_its_form = value.is_object() || value.is_array();
            !written.contains_key(*known)
                && ((resembles && has_its_form) || (*known == "expect" && names_outputs))
        };
        let is_param = |name: &String| signature.params.iter().any(|param| param.name == *name);
        if value
            .as_object()
            .is_some_and(|object| !object.is_empty() && object.keys().all(is_param))
        {
            bail!(
                "a case file sets no params, so `{}` would do nothing; use `--set`",
                key.escape_debug()
            );
        }
        if let Some(known) = KEYS.into_iter().find(is_meant) {
            bail!(
                "a case file has no key `{}`; did you mean `{known}`?",
                key.escape_debug()
            );
        }
    }
    Ok(())
}

fn compare(name: &str, found: &[u8], expected: &[u8]) -> Result<()> {
    let name = name.escape_debug();
    match found
        .iter()
        .zip(expected)
        .position(|(found, expected)| found != expected)
    {
        Some(at) => bail!(
            "`{name}` differs from what is expected, first at byte {at}: {:#04x}, not {:#04x}",
            found[at],
            expected[at]
        ),
        None if found.len() != expected.len() => {
            bail!(
                "`{name}` has {} bytes, not the {} expected",
                found.len(),
                expected.len()
            )
        }
        None => Ok(()),
    }
}

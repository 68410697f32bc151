//! Case files: JSON that names a program, its data and, perhaps, the results expected.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use warpline::verify::Judgement;
use warpline::{Level, Library, Output, Signature};

use crate::args::{self, Settings};
use crate::display::{self, counted};
use crate::expect::{holding, output_named};
use crate::files::{self, outln};
use crate::runner::{Recorded, Runner};
use crate::script::{Reported, Script};

const KEYS: [&str; 5] = ["program", "workgroups", "inputs", "sizes", "expect"];
/// Released files may have keys of their own that resemble these.
const LATER_KEYS: [&str; 3] = ["observed", "subgroup_size", "set"];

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
    observed: Option<BTreeMap<String, String>>,
    subgroup_size: Option<u32>,
    #[serde(default)]
    set: BTreeMap<String, Value>,
}

/// How much of a case's run is shown.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Json,
    Findings,
    Summary,
}

enum Ending {
    Passed,
    Undecided,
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
        [_] => Detail::Summary,
        _ => Detail::Findings,
    };
    let mut first = Some(first);
    let (mut passed, mut failed, mut undecided, mut others) = (0, 0, 0, 0);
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
            Ok(Ending::Undecided) => {
                undecided += 1;
                "unsure"
            }
            Ok(Ending::NothingExpected) => {
                others += 1;
                "ran"
            }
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
    if !json {
        let mut tally = format!("{passed} passed, {failed} failed");
        for (count, what) in [(undecided, "undecided"), (others, "with nothing expected")] {
            if count > 0 {
                tally += &format!(", {count} {what}");
            }
        }
        outln!("{tally}")?;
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
    let settings = case.beneath(settings)?;
    let compiled = settings.compile(&script, settings.level(Level::O2), library)?;
    let signature = compiled.signature();
    refuse_misnamed_keys(&written, &signature)?;
    let recorded = case.recorded(&signature)?;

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
    let ran = runner.run(&script, compiled, inputs.clone(), recorded)?;
    *line = ran.json();
    let is_observed = ran.observed.is_some_and(|count| count > 0);
    let expects_nothing = case.expect.is_empty() && !is_observed;
    if detail != Detail::Json && expects_nothing {
        ran.print_log(false)?;
        for buffer in &ran.outcome().buffers {
            outln!("{}", display::output(buffer))?;
        }
    }
    ran.judge(&script, detail == Detail::Summary)?;
    for (name, text) in &case.expect {
        // An input ends as it began.
        let output = ran.outcome().buffer(name).map(|output| &output.bytes);
        compare(
            name,
            output.or_else(|error| inputs.data.get(name).ok_or(error))?,
            &unhex(name, text)?,
        )?;
    }
    Ok(match ran.judgement() {
        _ if expects_nothing => Ending::NothingExpected,
        Some(Judgement::Undecided) if is_observed => Ending::Undecided,
        _ => Ending::Passed,
    })
}

impl Case {
    /// The options, with what the case sets and they do not.
    fn beneath(&self, options: &Settings) -> Result<Settings> {
        let mut settings = options.clone();
        for (name, value) in self.set.iter().filter(|(name, _)| !options.sets(name)) {
            let Some(text) = setting_text(value) else {
                bail!(
                    "`set` gives `{}` {value}, which is not a number or a list of numbers",
                    name.escape_debug()
                );
            };
            settings.params.push((name.clone(), text));
        }
        Ok(settings)
    }

    fn recorded(&self, signature: &Signature) -> Result<Recorded> {
        if let Some(size) = self.subgroup_size
            && let Err(fault) = args::subgroup_size(&size.to_string())
        {
            bail!("`subgroup_size` is {size}: {fault}");
        }
        let observed = self.observed.as_ref().map(|buffers| {
            buffers
                .iter()
                .map(|(name, text)| observed_output(signature, name, text))
                .collect()
        });
        Ok(Recorded {
            observed: observed.transpose()?,
            subgroup_size: self.subgroup_size,
        })
    }
}

/// A value as `--set` would give it.
fn setting_text(value: &Value) -> Option<String> {
    match value {
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => Some(
            parts
                .iter()
                .map(setting_text)
                .collect::<Option<Vec<_>>>()?
                .join(","),
        ),
        Value::Null | Value::Object(_) => None,
    }
}

fn unhex(name: &str, text: &str) -> Result<Vec<u8>> {
    hex::decode(text).with_context(|| format!("`{}` is not hex", name.escape_debug()))
}

fn observed_output(signature: &Signature, name: &str, text: &str) -> Result<Output> {
    let buffer = output_named(signature, name, "`observed`")?;
    let bytes = unhex(name, text).context("in `observed`")?;
    let (element, size) = (buffer.element, buffer.element.bytes());
    if !bytes.len().is_multiple_of(size) {
        let given = counted(bytes.len(), "byte");
        bail!(
            "`observed` gives `{}` {given}, but each {element} takes {size}",
            name.escape_debug()
        );
    }
    Ok(holding(buffer, bytes))
}

/// A key of the user's own is passed over, unless it is plainly meant as one that the case lacks.
fn refuse_misnamed_keys(written: &BTreeMap<String, Value>, signature: &Signature) -> Result<()> {
    for (key, value) in written
        .iter()
        .filter(|(key, _)| !KEYS.iter().chain(&LATER_KEYS).any(|known| known == key))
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
                "a case file has no key `{}`; params go under `set`",
                key.escape_debug()
            );
        }
        let is_near = |known: &&str| {
            let has_its_use = match *known {
                "observed" => names_outputs,
                "subgroup_size" => written.contains_key("observed"),
                _ => false,
            };
            has_its_use && !written.contains_key(*known) && strsim::osa_distance(&lower, known) <= 2
        };
        let later = LATER_KEYS.into_iter().find(is_near);
        if let Some(known) = later.or_else(|| KEYS.into_iter().find(is_meant)) {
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

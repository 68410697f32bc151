//! The `run` and `bench` commands.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, bail};
use warpline::gpu::{Gpu, Repeats, block_on};
use warpline::ir::View;
use warpline::{Level, Library, Output, Session, data};

use crate::args::{Device, References, Settings, usage};
use crate::display::{self, Progress};
use crate::expect::{Expected, output_named};
use crate::files::{self, outln};
use crate::runner::{Recorded, Runner};
use crate::script::Script;
use crate::{cases, saving};

pub fn run(
    paths: &[String],
    outputs: &[(String, String)],
    json: bool,
    references: &References,
    device: &Device,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let runner = Runner::new(device);
    // What goes to standard output as a file must stand alone there.
    let is_piped = outputs
        .iter()
        .any(|(_, path)| saving::is_standard_output(path));
    if is_piped && json {
        return Err(usage(
            "`--json` and `--out` cannot both go to standard output",
        ));
    }
    let first = files::program(&paths[0])?;
    if cases::is_case(&first) || paths[0].ends_with(".json") {
        if !outputs.is_empty() || !references.expected.is_empty() {
            return Err(usage(
                "a case file is compared with its expected bytes, and takes no `--out` or `--expect`",
            ));
        }
        return cases::run(paths, first, json, &runner, settings, library);
    } else if paths.len() > 1 {
        return Err(usage(
            "`run` takes one program, or any number of case files",
        ));
    }
    let script = Script::of(&paths[0], &first, library)?;
    let compiled = settings.compile(&script, settings.level(Level::O2), library)?;
    let signature = compiled.signature();
    for (name, path) in outputs {
        let buffer = output_named(&signature, name, "--out")?;
        Script::named(path).or_report(data::can_write(name, buffer.element, path))?;
    }
    let mut settings = settings.clone();
    let expected = Expected::read(references, &signature, &mut settings)?;
    let inputs = settings.inputs(&compiled)?;
    let width = inputs
        .params
        .get("width")
        .and_then(|width| width.parse().ok());
    let mut ran = runner.run(&script, compiled, inputs, Recorded::default())?;
    ran.mismatches = expected.compare(ran.outcome());

    let buffers = &ran.outcome().buffers;
    let is_saved = |buffer: &Output| outputs.iter().any(|(name, _)| *name == buffer.name);
    let found = outputs.iter().filter_map(|(name, path)| {
        Some((&**path, buffers.iter().find(|buffer| buffer.name == *name)?))
    });
    let with_widths: Vec<_> = found
        .map(|(path, buffer)| (path, with_width(buffer, width)))
        .collect();
    let to_save: Vec<_> = with_widths
        .iter()
        .map(|(path, buffer)| (*path, &**buffer))
        .collect();
    let saved = saving::save_outputs(&to_save, ran.is_good());
    if json {
        outln!("{}", ran.json())?;
    } else {
        ran.print_log(is_piped)?;
        for buffer in buffers
            .iter()
            .filter(|buffer| !is_piped && !is_saved(buffer))
        {
            outln!("{}", display::output(buffer))?;
        }
    }
    saved.and(ran.judge(&script, true))
}

/// A `width` that the user set is that of an image which names none.
fn with_width(output: &Output, width: Option<u32>) -> Cow<'_, Output> {
    match (output.width(), width) {
        (None, Some(_)) => Cow::Owned(Output {
            view: Some((View::Image, width)),
            ..output.clone()
        }),
        _ => Cow::Borrowed(output),
    }
}

pub fn bench(
    script: &Script,
    repeats: usize,
    json: bool,
    settings: &Settings,
    library: &Library,
) -> Result<()> {
    let compiled = settings.compile(script, settings.level(Level::O2), library)?;
    if !compiled.signature().has_kernels {
        bail!("this program has no kernel to time, and stages are not timed");
    }
    let inputs = settings.inputs(&compiled)?;
    let mut session = script.or_report(Session::new(compiled, inputs))?;
    session.checks = false;
    session.timing = Some(Repeats {
        most: repeats,
        budget: Duration::from_secs(10),
    });
    let gpu = script.or_report(block_on(Gpu::new()))?;
    let report = script.or_report(block_on(session.run_on_gpu(&gpu, &mut Progress::new())))?;
    if let Some(failure) = &report.outcome.failure {
        bail!("the run fails: {}", failure.diagnostic);
    }
    let timing = report.timing.unwrap_or_default();
    if json {
        return outln!(
            "{}",
            serde_json::json!({ "adapter": gpu.name(), "timing": timing })
        );
    }
    let width = timing
        .kernels
        .iter()
        .map(|kernel| kernel.name.len())
        .max()
        .unwrap_or(0)
        .max(9);
    outln!(
        "{:width$}  {:>6}  {:>12}  {:>9}",
        "kernel",
        "passes",
        "time",
        "GB/s"
    )?;
    for kernel in &timing.kernels {
        let name = kernel.name.escape_debug().to_string();
        let (microseconds, speed) = (kernel.seconds * 1e6, kernel.gigabytes_per_second());
        outln!(
            "{name:width$}  {:>6}  {microseconds:>9.1} µs  {speed:>9.1}",
            kernel.passes
        )?;
    }
    outln!(
        "{:width$}  {:>6}  {:>9.1} µs",
        "whole run",
        "",
        timing.seconds * 1e6
    )?;
    outln!(
        "Median of {} runs on {}, by {}.",
        timing.repeats,
        gpu.name(),
        timing.clock
    )
}

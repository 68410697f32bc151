//! The `warpline` command.

mod args;
mod cases;
mod files;
mod ops;
mod report;
mod run;
mod trace;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};
use warpline::export::targets::Target;
use warpline::link::Link;
use warpline::{Compiler, Diagnostic, Library, Source, gpu, syntax, wire};

use self::args::{Args, Command, Emitted, Settings};
use self::report::{Reported, Script, outln};

fn main() -> ExitCode {
    let Args { command, library } = Args::parse();
    let Err(error) = files::library(library.as_deref()).and_then(|library| execute(command, &library)) else {
        return ExitCode::SUCCESS;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    } else if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    show(&error);
    ExitCode::FAILURE
}

fn show(error: &anyhow::Error) {
    if !error.is::<Reported>() {
        Script::NONE.report(&[Diagnostic::error(format!("{error:#}"))]);
    }
}

/// An error that ends the command with status 2.
fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    Args::command().error(clap::error::ErrorKind::InvalidValue, message).into()
}

fn execute(command: Command, library: &Library) -> Result<()> {
    match command {
        Command::Check { files } => {
            let failures = files.iter().filter_map(|file| check(file, library).err()).inspect(show).count();
            if failures == 0 { Ok(()) } else { Err(Reported(String::new()).into()) }
        }
        Command::Fmt { file } => {
            let script = Script::read(&file, library)?;
            files::write(None, script.or_report(syntax::format(&script.text))?.as_bytes())
        }
        Command::Emit { file, to, output, settings } => {
            files::write(output.as_deref(), &emit(&file, to, &settings, library)?)
        }
        Command::Run { files, outputs, json, device, settings } => {
            run::files(&files, &outputs, json, &device, &settings, library)
        }
        Command::Op { id, inputs, output, device, settings } => {
            ops::apply(&id, &inputs, output.as_deref(), &device, settings, library)
        }
        Command::Ops { id, markdown } => ops::describe(id.as_deref(), markdown, library),
        Command::Laws { id } => ops::laws(id.as_deref(), library),
        Command::Trace { file, at, pass, json, settings, .. } => {
            trace::trace(&Script::read(&file, library)?, at, pass, json, &settings, library)
        }
        Command::Link { file, base } => {
            let source = Script::NONE.or_report(
                Source::read(&files::program(&file)?, library).and_then(|source| source.into_runnable_text(library)),
            )?;
            outln!(
                "{}{}",
                base.as_deref().map_or("", |base| base.split('#').next().unwrap_or(base)),
                Link { source, view: Vec::new() }.fragment()
            )
        }
        Command::Bench { file, repeats, json, settings } => {
            bench(&Script::read(&file, library)?, repeats, json, &settings, library)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "warpline", &mut script);
            files::write(None, &script)
        }
    }
}

fn check(file: &str, library: &Library) -> Result<()> {
    let script = Script::read(file, library)?;
    script.or_report(Compiler::new(library).compile(&script.text)).map(drop)
}

fn emit(file: &str, to: Emitted, settings: &Settings, library: &Library) -> Result<Vec<u8>> {
    if to != Emitted::Html && settings.has_inputs() {
        return Err(usage("data, sizes and params are given at run time, so only `--to html` takes them"));
    }
    let source = Script::named(file).or_report(Source::read(&files::program(file)?, library))?;
    let level = settings.level(warpline::Level::O1);
    // A sound wire file need not become text. A faulty one does, so that its errors have lines to point at.
    if let (Source::Wire(program), Emitted::Wgsl) = (&source, to)
        && let Ok(compiled) = Compiler::new(library).level(level).compile_program(program)
    {
        return Ok(compiled.into_lowered().shader.code.into_bytes());
    }
    let text = if to == Emitted::Html && settings.inputs.is_empty() {
        source.into_runnable_text(library)
    } else {
        source.into_text(library)
    };
    let script = Script { text: Script::named(file).or_report(text)?, ..Script::named(file) };
    let compiled = settings.compile(&script, level, library)?;
    let target = match to {
        Emitted::Wgsl => return Ok(compiled.into_lowered().shader.code.into_bytes()),
        Emitted::Html => {
            return Ok(script
                .or_report(warpline::export::html::page(compiled.lowered(true), &settings.inputs(&compiled)?))?
                .into_bytes());
        }
        Emitted::Vir0 => {
            let written =
                script.or_report(warpline::parse(&script.text).and_then(|program| wire::write(&program, library)))?;
            script.report(written.dropped.as_slice());
            return Ok(written.file);
        }
        Emitted::Spirv => Target::Spirv,
        Emitted::Msl => Target::Msl,
        Emitted::Hlsl => Target::Hlsl,
        Emitted::Glsl => Target::Glsl,
    };
    script.or_report(compiled.into_lowered().translate(target))
}

fn bench(script: &Script, repeats: usize, json: bool, settings: &Settings, library: &Library) -> Result<()> {
    let compiled = settings.compile(script, settings.level(warpline::Level::O2), library)?;
    if compiled.checked.kernels.iter().all(|kernel| kernel.interface.is_some()) {
        bail!("this program has no kernel to time, and stages are not timed");
    }
    let inputs = settings.inputs(&compiled)?;
    let device = script.or_report(gpu::block_on(gpu::Gpu::new()))?;
    let mut job = script.or_report(gpu::block_on(device.prepare(&compiled, &inputs)))?;
    if let Some(failure) = script.or_report(gpu::block_on(job.run(&mut report::progress())))?.failure {
        bail!("the run fails: {}", failure.diagnostic);
    }
    let timing =
        script.or_report(gpu::block_on(job.time(repeats, Duration::from_secs(10), &mut report::progress())))?;
    if json {
        return outln!("{}", serde_json::json!({ "adapter": device.name(), "timing": timing }));
    }
    let width = timing.kernels.iter().map(|kernel| kernel.name.len()).max().unwrap_or(0).max(9);
    outln!("{:width$}  {:>6}  {:>12}  {:>9}", "kernel", "passes", "time", "GB/s")?;
    for kernel in &timing.kernels {
        let name = kernel.name.escape_debug().to_string();
        outln!(
            "{name:width$}  {:>6}  {:>9.1} µs  {:>9.1}",
            kernel.passes,
            kernel.seconds * 1e6,
            kernel.gigabytes_per_second()
        )?;
    }
    outln!("{:width$}  {:>6}  {:>9.1} µs", "whole run", "", timing.seconds * 1e6)?;
    outln!("Median of {} runs on {}, by {}.", timing.repeats, device.name(), timing.clock)
}

//! The `warpline` command.

mod args;
mod cases;
mod display;
mod emit;
mod expect;
mod files;
mod ops;
mod ran;
mod run;
mod runner;
mod saving;
mod script;
mod settings;
mod trace;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use warpline::link::Link;
use warpline::{Compiler, Library, Source, syntax};

use self::args::{Args, Command};
use self::files::outln;
use self::script::{Reported, Script};

fn main() -> ExitCode {
    let Args { command, library } = Args::parse();
    let Err(error) =
        script::library(library.as_deref()).and_then(|library| execute(command, &library))
    else {
        return ExitCode::SUCCESS;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    Script::NONE.show(&error);
    ExitCode::FAILURE
}

fn execute(command: Command, library: &Library) -> Result<()> {
    match command {
        Command::Check { files } => check(&files, library),
        Command::Fmt { file } => {
            let script = Script::read(&file, library)?;
            files::print(script.or_report(syntax::format(&script.text))?.as_bytes())
        }
        Command::Emit {
            file,
            to,
            output,
            settings,
        } => {
            emit::refuse_other_ending(to, output.as_deref().unwrap_or_default())?;
            saving::save(
                output.as_deref(),
                &emit::emit(&file, to, &settings, library)?,
            )
        }
        Command::Run {
            files,
            outputs,
            json,
            references,
            device,
            settings,
        } => run::run(
            &files,
            &outputs,
            json,
            &references,
            &device,
            &settings,
            library,
        ),
        Command::Op {
            id,
            inputs,
            output,
            device,
            settings,
        } => ops::apply(&id, &inputs, output.as_deref(), &device, settings, library),
        Command::Ops { id, markdown } => ops::describe(id.as_deref(), markdown, library),
        Command::Laws { id } => ops::laws(id.as_deref(), library),
        Command::Trace {
            file,
            at,
            pass,
            json,
            subgroup_size,
            settings,
            ..
        } => trace::trace(
            &Script::read(&file, library)?,
            at,
            pass,
            json,
            subgroup_size,
            &settings,
            library,
        ),
        Command::Link { file, base } => link(&file, base.as_deref().unwrap_or_default(), library),
        Command::Bench {
            file,
            repeats,
            json,
            settings,
        } => run::bench(
            &Script::read(&file, library)?,
            repeats,
            json,
            &settings,
            library,
        ),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "warpline", &mut script);
            files::print(&script)
        }
    }
}

fn check(files: &[String], library: &Library) -> Result<()> {
    let mut checked = Ok(());
    for file in files {
        let compiled = Script::read(file, library)
            .and_then(|script| script.or_report(Compiler::new(library).compile(&script.text)));
        if let Err(error) = compiled {
            Script::NONE.show(&error);
            checked = Err(Reported(String::new()).into());
        }
    }
    checked
}

fn link(file: &str, base: &str, library: &Library) -> Result<()> {
    let source = Source::read(&files::program(file)?, library)
        .and_then(|source| source.into_runnable_text(library));
    let link = Link {
        source: Script::NONE.or_report(source)?,
        view: Vec::new(),
    };
    outln!(
        "{}{}",
        base.split('#').next().unwrap_or(base),
        link.fragment()
    )
}

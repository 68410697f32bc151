//! The `emit` command.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use warpline::export::{self, Target};
use warpline::{Compiler, Features, Level, Library, Source, wire};

use crate::args::{Emitted, Settings, usage};
use crate::files;
use crate::script::Script;

pub fn emit(file: &str, to: Emitted, settings: &Settings, library: &Library) -> Result<Vec<u8>> {
    let unread = Script::named(file);
    let source = unread.or_report(Source::read(&files::program(file)?, library))?;
    let level = settings.level(Level::O1);
    // A sound wire file need not become text. A faulty one does, so that its errors have lines to
    // point at.
    if let (Source::Wire(program), Emitted::Wgsl) = (&source, to)
        && !settings.has_inputs(&[])
        && let Ok(compiled) = Compiler::new(library).level(level).compile_program(program)
    {
        return Ok(compiled.into_lowered().wgsl().into());
    }
    let needs_samples = to == Emitted::Html && settings.inputs.is_empty();
    let text = if needs_samples {
        source.into_runnable_text(library)
    } else {
        source.into_text(library)
    };
    let script = Script {
        text: unread.or_report(text)?,
        ..unread
    };
    let compiled = settings.compile(&script, level, library)?;
    if to != Emitted::Html && settings.has_inputs(&compiled.signature().constants) {
        return Err(usage(
            "data, sizes and params are given at run time, so only `--to html` takes them",
        ));
    } else if let (Emitted::Vir0, Some((name, _))) = (to, settings.params.first()) {
        return Err(usage(format!(
            "VIR0 is written from the text as it stands, so change `{name}` there, in place of `--set`"
        )));
    }
    let target = match to {
        Emitted::Wgsl => return Ok(compiled.into_lowered().wgsl().into()),
        Emitted::Html => {
            let inputs = settings.inputs(&compiled)?;
            script.report(&compiled.guesses(&inputs));
            return Ok(script
                .or_report(export::html(
                    compiled.lowered_for(Features::OF_PAGES),
                    &inputs,
                ))?
                .into_bytes());
        }
        Emitted::Vir0 => {
            let written = script.or_report(
                warpline::parse(&script.text).and_then(|program| wire::write(&program, library)),
            )?;
            script.report(&written.notes);
            return Ok(written.file);
        }
        Emitted::Spirv => Target::Spirv,
        Emitted::Msl => Target::Msl,
        Emitted::Hlsl => Target::Hlsl,
        Emitted::Glsl => Target::Glsl,
    };
    script.or_report(compiled.into_lowered().translate(target))
}

/// A name that promises another format is a slip, which could also replace a file of data.
pub fn refuse_other_ending(to: Emitted, path: &str) -> Result<()> {
    let Some(ending) = Path::new(path).extension().and_then(OsStr::to_str) else {
        return Ok(());
    };
    let named = match &*ending.to_ascii_lowercase() {
        "wgsl" => Some(Emitted::Wgsl),
        "vir" => Some(Emitted::Vir0),
        "spv" => Some(Emitted::Spirv),
        "metal" | "msl" => Some(Emitted::Msl),
        "hlsl" => Some(Emitted::Hlsl),
        "glsl" | "comp" => Some(Emitted::Glsl),
        "html" => Some(Emitted::Html),
        "warp" | "csv" | "tsv" | "json" | "npy" | "npz" | "png" => None,
        _ => return Ok(()),
    };
    if named == Some(to) {
        Ok(())
    } else {
        Err(usage(format!(
            "{path}: `.{ending}` names another format than `--to` does"
        )))
    }
}

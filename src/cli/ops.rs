//! The library from the command line: applying ops, describing them, and testing their laws.

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow};
use warpline::ir::Element;
use warpline::library::Operation;
use warpline::typed::View;
use warpline::{Diagnostic, Level, Library, data, laws};

use crate::args::{Device, Settings};
use crate::report::{self, Reported, Script, outln};
use crate::run::Runner;
use crate::{files, usage};

/// The op with an id or a short name, or else those whose ids begin with it.
fn find<'l>(id: Option<&str>, library: &'l Library) -> Result<Vec<&'l Operation>> {
    let id = id.unwrap_or_default();
    let found =
        library.get(id).map_or_else(|| library.ops().filter(|op| op.id.starts_with(id)).collect(), |op| vec![op]);
    if found.is_empty() { Err(unknown(id, library)) } else { Ok(found) }
}

fn unknown(id: &str, library: &Library) -> anyhow::Error {
    let error = Diagnostic::error(format!("there is no op `{id}`")).hint("`warpline ops` lists them");
    usage(error.suggest(id, library.ops().map(|op| &*op.id)))
}

pub fn apply(
    id: &str,
    paths: &[String],
    output: Option<&str>,
    device: &Device,
    mut settings: Settings,
    library: &Library,
) -> Result<()> {
    let op = library.get(id).ok_or_else(|| unknown(id, library))?;
    // A NumPy file knows its type.
    if let (Some((generic, choices)), Some(path)) =
        (op.program().generic(), paths.first().filter(|path| path.to_ascii_lowercase().ends_with(".npy")))
        && settings.params.iter().all(|param| param.0 != generic)
    {
        let scalar = data::npy_scalar(&files::read(path, 1 << 16).with_context(|| path.clone())?)
            .filter(|scalar| choices.contains(scalar));
        settings.params.extend(scalar.map(|scalar| (generic.into(), scalar.name().into())));
    }
    let compiled = settings.compile(
        &Script { name: op.id.to_string(), text: op.source.to_string() },
        settings.level(Level::O2),
        library,
    )?;
    let wanted = compiled.checked.buffers().filter(|(_, _, buffer)| buffer.role.is_input());
    let mut names: Vec<String> = wanted
        .map(|(_, memory, _)| memory.name.to_string())
        .filter(|name| settings.inputs.iter().all(|given| given.0 != *name))
        .collect();
    // A batch op without its offsets takes the file as one record.
    let is_one_record = names.len() == paths.len() + 1
        && compiled.checked.buffers().any(|buffer| &*buffer.1.name == "data")
        && names.extract_if(.., |name| name == "offsets").count() == 1;
    if names.len() != paths.len() {
        return Err(usage(format!("`{}` takes a file for each of: {}", op.id, names.join(", "))));
    }
    settings.inputs.extend(names.into_iter().zip(paths.iter().cloned()));
    // A fault is in the user's data, so the op's own lines would only distract.
    let (mut inputs, script) = (settings.inputs(&compiled)?, Script::named(&op.id));
    if is_one_record {
        let length = inputs.data.get("data").map_or(0, Vec::len);
        inputs = inputs.with("offsets", &[0, length as u32]);
    }
    let ran = Runner::new(device).run(&script, &compiled, &inputs)?;
    ran.print_log(true)?;
    ran.judge(&script, false)?;
    let Some(first) = ran.outcome.buffers.first() else { return Ok(()) };
    let is_text = first.element == Element::Byte && first.view.is_none_or(|view| view.0 != View::Hex);
    if output.is_none() && !is_text && std::io::stdout().is_terminal() {
        outln!("{}", report::output(first))?;
    } else {
        files::save(first, output, &inputs)?;
    }
    match ran.outcome.get::<u32>("status").unwrap_or_default().iter().filter(|&&status| status != 0).count() {
        0 => Ok(()),
        failed => Err(anyhow!("{failed} of the records failed")),
    }
}

pub fn describe(id: Option<&str>, markdown: bool, library: &Library) -> Result<()> {
    let ops = find(id, library)?;
    if markdown {
        return outln!("{}", warpline::library::reference(&ops).trim_end());
    } else if let ([op], Some(_)) = (&ops[..], id) {
        let laws: String = op.laws().iter().map(|law| format!("\nlaw {law}")).collect();
        let generic = op.generic().map_or(String::new(), |generic| format!("\n{generic}"));
        return outln!("{}\n\n{}\n\n{}{generic}{laws}", op.id, op.description(), op.signature());
    }
    let width = ops.iter().map(|op| op.id.len()).max().unwrap_or(0);
    ops.iter().try_for_each(|op| outln!("{:width$}  {}", op.id, op.summary()))
}

pub fn laws(id: Option<&str>, library: &Library) -> Result<()> {
    let scripts = match id {
        Some(path)
            if library.get(path).is_none()
                && (path == "-" || path.ends_with(".warp") || std::path::Path::new(path).is_file()) =>
        {
            vec![Script::read(path, library)?]
        }
        _ => find(id, library)?
            .into_iter()
            .map(|op| Script { name: op.id.to_string(), text: op.source.to_string() })
            .collect(),
    };
    let (mut held, mut refuted) = (0, 0);
    for script in scripts {
        for tested in script.or_report(laws::test(&script.text, library))? {
            match tested.counterexample {
                Some(counterexample) => {
                    outln!("REFUTED {}: {}: {counterexample}", script.name, tested.law).map(|()| refuted += 1)?
                }
                None => {
                    outln!("holds   {}: {} ({} cases)", script.name, tested.law, tested.cases).map(|()| held += 1)?
                }
            }
        }
    }
    outln!("{held} passed, {refuted} failed")?;
    if refuted > 0 { Err(Reported(String::new()).into()) } else { Ok(()) }
}

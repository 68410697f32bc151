//! The library from the command line: applying ops, describing them, and testing their laws.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Result, bail};
use warpline::ir::value::shape_text;
use warpline::ir::{Element, Scalar, View};
use warpline::library::Operation;
use warpline::{Code, Compiled, Diagnostic, Inputs, Level, Library, data, laws, limits};

use crate::args::{Device, Settings, usage};
use crate::files::{self, outln};
use crate::ran::Ran;
use crate::runner::{Recorded, Runner};
use crate::script::{Reported, Script};
use crate::{display, saving};

/// The `status` of a record that needs more of its op's `room`.
const OUT_OF_ROOM: u32 = 6;

/// The op with an id or a short name, or else those whose ids begin with it.
fn find<'l>(id: Option<&str>, library: &'l Library) -> Result<Vec<&'l Operation>> {
    let id = id.unwrap_or_default();
    let found = library.get(id).map_or_else(
        || library.ops().filter(|op| op.id.starts_with(id)).collect(),
        |op| vec![op],
    );
    if found.is_empty() {
        Err(unknown(id, library))
    } else {
        Ok(found)
    }
}

fn unknown(id: &str, library: &Library) -> anyhow::Error {
    let error = Diagnostic::error(Code::UnknownName, format!("there is no op `{id}`"))
        .hint("`warpline ops` lists them");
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
    let cuts = give_files(op, paths, &mut settings, library)?;
    choose_type(op, &mut settings);
    let compiled =
        Arc::new(settings.compile(&Script::of_op(op), settings.level(Level::O2), library)?);
    if let (Some(first), Some(path)) = (compiled.signature().outputs().next(), output) {
        Script::named(path).or_report(data::can_write(&first.name, first.element, path))?;
    }
    let mut inputs = settings.inputs(&compiled)?;
    if op.is_value() {
        refuse_unlike_shapes(&inputs)?;
    }
    for (offsets, data) in cuts {
        let length = inputs.data.get(&data).map_or(0, Vec::len);
        inputs = inputs.with(&offsets, &[0, length as u32]);
    }
    // A fault is in the user's data, so the op's own lines would only distract.
    let script = Script::named(&op.id);
    let ran = run_with_room(&Runner::new(device), &script, &compiled, inputs)?;

    let failed = statuses(&ran).iter().filter(|&&status| status != 0).count();
    let saved = match ran.outcome().buffers.first() {
        None => Ok(()),
        Some(first) => {
            let is_text = first.element == Element::Byte
                && first.view.is_none_or(|(view, _)| view != View::Hex);
            match output {
                None if !is_text && std::io::stdout().is_terminal() => {
                    outln!("{}", display::output(first))
                }
                // What goes down a pipe cannot be taken back.
                None if !ran.is_good() => Ok(()),
                path => saving::save_outputs(
                    &[(path.unwrap_or("-"), first)],
                    ran.is_good() && failed == 0,
                ),
            }
        }
    };
    ran.print_log(true)?;
    saved.and(ran.judge(&script, true))?;
    if failed > 0 {
        bail!("{failed} of the records failed");
    }
    Ok(())
}

/// An op on values pairs the elements of its inputs, and would drop or make up the odd ones.
fn refuse_unlike_shapes(inputs: &Inputs) -> Result<()> {
    let mut shapes = inputs.shapes.iter();
    let Some((name, shape)) = shapes.next() else {
        return Ok(());
    };
    match shapes.find(|(_, other)| *other != shape) {
        Some((other, unlike)) => bail!(
            "`{name}` has {} elements and `{other}` has {}, but this op pairs them",
            shape_text(shape),
            shape_text(unlike)
        ),
        None => Ok(()),
    }
}

/// Pairs the op's inputs with the paths. Where those leave out a batch op's offsets, each file is
/// one record, and this gives the names of those offsets, each with that of its data.
fn give_files(
    op: &Operation,
    paths: &[String],
    settings: &mut Settings,
    library: &Library,
) -> Result<Vec<(String, String)>> {
    let signature = settings
        .compile(&Script::of_op(op), Level::O0, library)?
        .signature();
    let names = signature.inputs().map(|input| input.name.clone());
    let mut names: Vec<String> = names
        .filter(|name| settings.inputs.iter().all(|(given, _)| given != name))
        .collect();
    let all = names.join(", ");
    let mut cuts = Vec::new();
    if names.len() != paths.len() {
        cuts.extend(
            names
                .iter()
                .filter_map(|name| Some((name.clone(), op.data_cut_by(name)?.into()))),
        );
        names.retain(|name| op.data_cut_by(name).is_none());
    }
    if names.len() != paths.len() {
        return Err(usage(format!(
            "`{}` takes a file for each of: {all}",
            op.id
        )));
    }
    settings
        .inputs
        .splice(..0, names.into_iter().zip(paths.iter().cloned()));
    Ok(cuts)
}

/// A NumPy file knows its type.
fn choose_type(op: &Operation, settings: &mut Settings) {
    let Some((generic, choices)) = op
        .program()
        .generic()
        .filter(|(generic, _)| !settings.sets(generic))
    else {
        return;
    };
    // A pipe could not be read again.
    let Some((buffer, path)) = settings
        .inputs
        .first()
        .filter(|(_, path)| std::path::Path::new(path).is_file())
    else {
        return;
    };
    let is_archive = path.to_ascii_lowercase().ends_with(".npz");
    let file = files::read(
        path,
        if is_archive {
            limits::BUFFER_BYTES
        } else {
            1 << 16
        },
    )
    .unwrap_or_default();
    let scalar = data::natural_scalar(&file, buffer, &settings.choices(buffer))
        .map(|scalar| match scalar {
            Scalar::F16 if !choices.contains(&scalar) => Scalar::F32,
            _ => scalar,
        })
        .filter(|scalar| choices.contains(scalar));
    settings
        .params
        .extend(scalar.map(|scalar| (generic.into(), scalar.name().into())));
}

/// Runs an op again with more `room` for as long as a record needs that, unless the user has set
/// it.
fn run_with_room(
    runner: &Runner,
    script: &Script,
    compiled: &Arc<Compiled>,
    inputs: Inputs,
) -> Result<Ran> {
    let param = compiled
        .signature()
        .params
        .into_iter()
        .find(|param| param.name == "room" && !inputs.params.contains_key("room"));
    let (mut room, most) = param
        .and_then(|param| Some((param.default?.parse().ok()?, param.range?.1 as u64)))
        .unwrap_or((0, 0));
    let mut inputs = Arc::new(inputs);
    loop {
        let ran = runner.run(
            script,
            compiled.clone(),
            inputs.clone(),
            Recorded::default(),
        )?;
        if room >= most || !statuses(&ran).contains(&OUT_OF_ROOM) {
            return Ok(ran);
        }
        room = (4 * room).clamp(1, most);
        Arc::make_mut(&mut inputs)
            .params
            .insert("room".into(), room.to_string());
    }
}

fn statuses(ran: &Ran) -> Vec<u32> {
    ran.outcome().get("status").unwrap_or_default()
}

pub fn describe(id: Option<&str>, markdown: bool, library: &Library) -> Result<()> {
    let ops = find(id, library)?;
    if markdown {
        return outln!("{}", warpline::library::reference(&ops).trim_end());
    } else if let ([op], Some(_)) = (&ops[..], id) {
        let laws: String = op.laws().iter().map(|law| format!("\nlaw {law}")).collect();
        let generic = op
            .generic()
            .map_or(String::new(), |generic| format!("\n{generic}"));
        return outln!(
            "{}\n\n{}\n\n{}{generic}{laws}",
            op.id,
            op.description(),
            op.signature()
        );
    }
    let width = ops.iter().map(|op| op.id.len()).max().unwrap_or(0);
    ops.iter()
        .try_for_each(|op| outln!("{:width$}  {}", op.id, op.summary()))
}

pub fn laws(id: Option<&str>, library: &Library) -> Result<()> {
    let scripts = match id {
        Some(path)
            if library.get(path).is_none()
                && (path == "-"
                    || path.ends_with(".warp")
                    || std::path::Path::new(path).is_file()) =>
        {
            vec![Script::read(path, library)?]
        }
        _ => find(id, library)?.into_iter().map(Script::of_op).collect(),
    };
    let (mut held, mut refuted) = (0, 0);
    for script in scripts {
        for tested in script.or_report(laws::test(&script.text, library))? {
            match tested.counterexample {
                Some(counterexample) => {
                    refuted += 1;
                    outln!("REFUTED {}: {}: {counterexample}", script.name, tested.law)?;
                }
                None => {
                    held += 1;
                    outln!(
                        "holds   {}: {} ({} cases)",
                        script.name,
                        tested.law,
                        tested.cases
                    )?;
                }
            }
        }
    }
    outln!("{held} passed, {refuted} failed")?;
    if refuted > 0 {
        Err(Reported(String::new()).into())
    } else {
        Ok(())
    }
}

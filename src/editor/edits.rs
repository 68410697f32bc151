//! Changes to a program's text that a person asks for by other means than typing it.

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result, quoted};
use crate::ir::*;
use crate::launch::{Command, Plan};
use crate::library::{Library, Operation};
use crate::syntax::{self, name_text};
use crate::value::{self, Radix};
use crate::{Compiler, Inputs};

/// Edits that come together are in order, do not overlap, and are all in the terms of the text before them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Filling {
    /// Text for `bytes`, and otherwise numbers with anything usual between them.
    Typed(String),
    Random(u32),
    Count(u32),
    Ones(u32),
}

impl Edit {
    pub fn insert(at: u32, text: String) -> Edit {
        Edit { span: Span { start: at, end: at }, text }
    }

    pub fn apply(edits: &[Edit], source: &str) -> String {
        edits.iter().rev().fold(source.to_string(), |mut text, edit| {
            text.replace_range(edit.span.range(), &edit.text);
            text
        })
    }
}

/// Gives a buffer new sample data, in the source, so that a link carries it.
pub fn fill(source: &str, name: &str, element: Element, filling: &Filling) -> Result<Vec<Edit>> {
    let program = crate::parse(source)?;
    let found = program.default_bindings().find(|(item, ..)| &program[item.name.name] == name);
    let (item, buffer, _) =
        found.ok_or_else(|| Diagnostic::error(format!("the program has no buffer {}", quoted(name))))?;
    let one = |value: &str| {
        if element.ty().is_scalar() && element.ty() != Type::BOOL {
            value.into()
        } else {
            format!("{element}({value})")
        }
    };
    let (length, init) = match filling {
        Filling::Typed(text) if element == Element::Byte => (None, syntax::string_text(text.as_bytes())),
        Filling::Typed(text) => (None, list(element, &numbers(text, element.ty())?)),
        Filling::Random(length) if element.ty().scalar.is_integer() => (Some(length), "random(max: 100)".into()),
        Filling::Random(length) => (Some(length), "random()".into()),
        Filling::Count(length) => (None, format!("0..{length}")),
        Filling::Ones(length) => (Some(length), one("1")),
    };
    let brackets =
        length.map_or(if element == Element::Byte { "" } else { "[]" }.into(), |length| format!("[{length}]"));
    Ok(vec![Edit {
        span: Span { start: buffer.element.span.end, end: item.span.end },
        text: format!("{brackets} = {init};"),
    }])
}

fn numbers(text: &str, ty: Type) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    for (row, line) in text.lines().enumerate() {
        for (column, cell) in line
            .split(|c: char| c.is_whitespace() || ",;[]()\u{feff}".contains(c))
            .filter(|cell| !cell.is_empty())
            .enumerate()
        {
            let refusal = || {
                Diagnostic::error(format!(
                    "row {}, column {}: {} is not a valid {}",
                    row + 1,
                    column + 1,
                    quoted(cell),
                    ty.scalar.name()
                ))
            };
            bytes.extend(value::parse(ty.scalar, cell).ok_or_else(refusal)?.into_iter().flat_map(u32::to_le_bytes));
        }
    }
    if bytes.len().is_multiple_of(4 * ty.words()) {
        Ok(bytes)
    } else {
        Err(Diagnostic::error(format!("each {ty} takes {} numbers", ty.words())))
    }
}

/// Contents as an initialiser.
fn list(element: Element, bytes: &[u8]) -> String {
    let ty = element.ty();
    let scalar = |words: &[u32]| match ty.scalar {
        Scalar::F32 => syntax::literal_text(Literal::F32(words[0])),
        _ => value::show(Type::scalar(ty.scalar), words, Radix::Decimal),
    };
    let shown = (0..bytes.len() / element.bytes()).map(|index| {
        let parts: Vec<String> =
            value::element_words(element, bytes, index).chunks(ty.scalar.words()).map(scalar).collect();
        if ty.is_scalar() { parts.concat() } else { format!("{ty}({})", parts.join(", ")) }
    });
    let rows: Vec<String> = shown.collect::<Vec<_>>().chunks(16).map(|row| row.join(", ")).collect();
    if rows.len() > 1 { format!("[\n    {},\n]", rows.join(",\n    ")) } else { format!("[{}]", rows.concat()) }
}

/// Adds a call of an op: at the cursor if it gives a value, and otherwise at the end of `run`, with the buffers it needs.
pub fn insert_call(source: &str, cursor: u32, op: &Operation, library: &Library) -> Result<Vec<Edit>> {
    if let Some((_, function)) = op.program().function(|_, function| function.is_value) {
        let params: Vec<&str> = function.params.iter().map(|param| &op.program()[param.0.name]).collect();
        return Ok(vec![Edit::insert(cursor, format!("{}({})", op.short_name().unwrap_or(&op.id), params.join(", ")))]);
    }
    run_op(source, op, library, |role| role != Role::Shared)
}

/// Calls an op at the end of `run`. Its first input is the last buffer that fits, among those whose role `feeds`.
pub(crate) fn run_op(source: &str, op: &Operation, library: &Library, feeds: fn(Role) -> bool) -> Result<Vec<Edit>> {
    let program = crate::parse(source)?;
    let (declarations, args) = buffers_for(&program, op, library, feeds)?;
    let (call, end) = (format!("    {}({});\n", op.id, args.join(", ")), source.len() as u32);
    let declared = declare(source, &program, &declarations.join("\n"));
    let called = match program.run() {
        Some((run, _)) => Edit::insert(
            run.span.end - 1,
            format!("{}{call}", if source[..run.span.end as usize - 1].ends_with('\n') { "" } else { "\n" }),
        ),
        None => {
            // Without `run`, each kernel ran once, and it still must.
            let kernels = program
                .items
                .iter()
                .filter(|item| matches!(item.kind, ItemKind::Kernel(Kernel { interface: None, .. })));
            let calls: String =
                kernels.map(|kernel| format!("    {}();\n", name_text(&program[kernel.name.name]))).collect();
            Edit::insert(
                end,
                format!(
                    "{}\nrun {{\n{calls}{call}}}\n",
                    if source.ends_with('\n') || source.is_empty() { "" } else { "\n" }
                ),
            )
        }
    };
    let mut edits = vec![declared, called];
    edits.sort_by_key(|edit| edit.span);
    Ok(edits)
}

/// Adds declarations after the program's last buffer, or else before all else.
pub(crate) fn declare(source: &str, program: &Program, declarations: &str) -> Edit {
    let end = source.len() as u32;
    let line_end = |at: u32| source[at as usize..].find('\n').map_or(end, |rest| at + rest as u32);
    match (program.default_bindings().last(), program.items.first()) {
        (Some((item, ..)), _) => Edit::insert(line_end(item.span.end), format!("\n{declarations}")),
        (None, Some(first)) => Edit::insert(first.span.start, format!("{declarations}\n")),
        // The text may end in a comment.
        _ if source.is_empty() || source.ends_with('\n') => Edit::insert(end, format!("{declarations}\n")),
        _ => Edit::insert(end, format!("\n{declarations}\n")),
    }
}

/// The declarations that a call needs, and its arguments.
fn buffers_for(
    program: &Program,
    op: &Operation,
    library: &Library,
    feeds: fn(Role) -> bool,
) -> Result<(Vec<String>, Vec<String>)> {
    let element_of = |program: &Program, buffer: &Buffer| program[buffer.element.name].to_string();
    let first = op
        .program()
        .default_bindings()
        .find(|(_, buffer, _)| !buffer.role.is_writable())
        .map(|(_, buffer, _)| element_of(op.program(), buffer));
    let (generic, choices) = op.program().generic().unwrap_or_default();
    let choice = |element: &str| {
        choices.iter().copied().find(|scalar| scalar.name() == element && first.as_deref() == Some(generic))
    };
    let buffers = program.default_bindings().filter(|(_, buffer, _)| feeds(buffer.role));
    let fed = buffers.map(|(item, buffer, _)| (name_text(&program[item.name.name]), element_of(program, buffer)));
    let fed = fed.filter(|(_, element)| first.as_ref() == Some(element) || choice(element).is_some()).last();
    let types = fed.iter().filter_map(|(_, element)| Some((generic.into(), choice(element)?))).collect();
    let module = Compiler { types, ..Compiler::new(library) }.compile_program(op.program())?.checked;
    // Patterns are declared as they are written, so their tables need not be built.
    let tables = super::Signature::of(&module).patterns;
    let inputs = tables.iter().fold(Inputs::new(), |inputs, table| inputs.with(&table.0, &[0u32]));
    let plan = Plan::new(&module, &inputs)?;
    let sample = |wanted: usize| {
        plan.commands.iter().find_map(|command| match command {
            Command::Fill { slot, length, fill, .. } if *slot == wanted => Some((*length as usize, fill)),
            _ => None,
        })
    };
    let declared = |name: &str| {
        let found = op.program().default_bindings().find(|(item, ..)| &op.program()[item.name.name] == name);
        found.map_or("", |(item, buffer, _)| &op.source[buffer.element.span.end as usize..item.span.end as usize - 1])
    };
    let (mut declarations, mut args, mut feeding, mut fed_length) =
        (Vec::new(), Vec::<String>::new(), fed.clone(), None);
    for (id, memory, buffer) in module.buffers().filter(|(_, _, buffer)| buffer.role.is_public()) {
        let (element, sample) = (
            memory.element,
            sample(id.index()).filter(|_| buffer.role != Role::Out && !inputs.data.contains_key(&*memory.name)),
        );
        if let Some((name, _)) = feeding.take_if(|_| !buffer.role.is_writable()) {
            fed_length = sample.map(|sample| sample.0);
            args.push(name.into());
            continue;
        }
        let candidates =
            (1..).map(|number| if number == 1 { memory.name.to_string() } else { format!("{}{number}", memory.name) });
        let name = candidates
            .into_iter()
            .find(|name| program.names.find(name).is_none() && !args.contains(name))
            .unwrap_or_default();
        let ty = if element == Element::Byte { "bytes".into() } else { format!("{element}[]") };
        // The plan fills no buffer that only has its length taken.
        let unfilled =
            if buffer.role == Role::Out { ty.clone() } else { format!("{element}{}", declared(&memory.name)) };
        let rest = sample.map_or(unfilled, |(length, fill)| {
            let mut bytes = vec![0; length * element.bytes()];
            fill.write(element, &mut bytes);
            let most = (0..length).map(|index| value::element_words(element, &bytes, index)[0]).max().unwrap_or(0);
            match &fed {
                _ if element == Element::Byte => format!("{ty} = {}", syntax::string_text(&bytes)),
                // It goes with the first input, element by element.
                Some((fed, _)) if fed_length == Some(length) && element.ty() == Type::U32 => {
                    format!("u32[len({fed})] = random(max: {})", most.saturating_add(1))
                }
                Some((fed, _)) if fed_length == Some(length) => format!("{element}[len({fed})] = random()"),
                _ => format!("{ty} = {}", list(element, &bytes)),
            }
        });
        declarations.push(format!("{} {name}: {rest};", buffer.role.keyword()));
        args.push(name);
    }
    Ok((declarations, args))
}

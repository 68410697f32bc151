//! Changes to a program's text that a person asks for by other means than typing it.

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::front::spelling::{ones_text, value_text, written_lengths};
use crate::front::syntax::{self};
use crate::ir::*;

/// The most ones that are written into a list.
const WRITTEN: usize = 1 << 16;

/// Edits that come together are in order, do not overlap, and are all in the terms of the text
/// before them.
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
        Edit {
            span: Span { start: at, end: at },
            text,
        }
    }

    pub fn apply(edits: &[Edit], source: &str) -> String {
        edits
            .iter()
            .rev()
            .fold(source.to_string(), |mut text, edit| {
                text.replace_range(edit.span.range(), &edit.text);
                text
            })
    }
}

/// Gives a buffer new sample data, in the source, so that a link carries it.
pub fn fill(source: &str, name: &str, element: Element, filling: &Filling) -> Result<Vec<Edit>> {
    let program = crate::front::syntax::parse_program(source)?;
    let found = program
        .default_bindings()
        .find(|(item, ..)| &program[item.name.name] == name);
    let (item, buffer, _) = found.ok_or_else(|| {
        Diagnostic::error(
            Code::UnknownName,
            format!("the program has no buffer {}", quoted(name)),
        )
    })?;
    let ty = element.ty();
    let refusal = |why: String| Err(Diagnostic::error(Code::InvalidData, why).into());
    let has_struct = ty.dimensions().0.is_struct();
    let (length, init) = match filling {
        Filling::Typed(text) if element == Element::Byte => {
            (None, syntax::string_text(text.as_bytes()))
        }
        Filling::Typed(text) => {
            let words = numbers(text, ty)?;
            let values = words.chunks(ty.words()).map(|words| value_text(ty, words));
            (None, list(&values.collect::<Vec<_>>()))
        }
        Filling::Random(length) if ty.scalar.is_integer() && !has_struct => {
            (Some(length), "random(max: 100)".into())
        }
        Filling::Random(length) => (Some(length), "random()".into()),
        Filling::Count(_) if !ty.is_scalar() => {
            return refusal(format!("counting fills single numbers, not {ty}"));
        }
        Filling::Count(length) => (None, format!("0..{length}")),
        // One array would be read as a list of elements, so each is written out.
        Filling::Ones(length) if ty.is_array() => {
            if ty.words().saturating_mul(*length as usize) > WRITTEN {
                return refusal(format!("at most {WRITTEN} numbers are written out"));
            }
            (None, list(&vec![ones_text(ty); *length as usize]))
        }
        Filling::Ones(length) => (Some(length), ones_text(ty)),
    };
    let inner = written_lengths(&program, source, buffer.element);
    let brackets = length.map_or(
        if element == Element::Byte { "" } else { "[]" }.into(),
        |length| format!("[{length}]"),
    );
    Ok(vec![Edit {
        span: Span {
            start: buffer.element.base.span.end,
            end: item.span.end,
        },
        text: format!("{brackets}{inner} = {init};"),
    }])
}

/// What a buffer holds for typed values, which are read as [`Filling::Typed`] is.
pub fn typed_bytes(text: &str, element: Element) -> Result<Vec<u8>, Diagnostic> {
    Ok(match element {
        Element::Byte => text.into(),
        Element::Value(ty) => element.encode(&numbers(text, ty)?),
    })
}

/// The words of whole values.
fn numbers(text: &str, ty: Type) -> Result<Vec<u32>, Diagnostic> {
    let is_separator = |c: char| c.is_whitespace() || ",;[]()\u{feff}".contains(c);
    let leaves = ty.leaves();
    let (mut words, mut count) = (Vec::new(), 0);
    for (row, line) in (1..).zip(text.lines()) {
        let cells = line.split(is_separator).filter(|cell| !cell.is_empty());
        for (column, cell) in (1..).zip(cells) {
            let scalar = leaves[count % leaves.len()].ty.scalar;
            let refusal = || {
                let (cell, scalar) = (quoted(cell), scalar.name());
                let message = format!("row {row}, column {column}: {cell} is not a valid {scalar}");
                Diagnostic::error(Code::InvalidData, message)
            };
            words.extend(value::parse(scalar, cell).ok_or_else(refusal)?);
            count += 1;
        }
    }
    if count.is_multiple_of(leaves.len()) {
        Ok(words)
    } else {
        Err(Diagnostic::error(
            Code::InvalidData,
            format!("each {ty} takes {} numbers", leaves.len()),
        ))
    }
}

/// Elements as an initialiser.
fn list(elements: &[String]) -> String {
    let rows: Vec<String> = elements.chunks(16).map(|row| row.join(", ")).collect();
    if rows.len() > 1 {
        format!("[\n    {},\n]", rows.join(",\n    "))
    } else {
        format!("[{}]", rows.concat())
    }
}

/// Adds declarations after the program's last buffer, or else before all else.
pub(crate) fn declare(source: &str, program: &Program, declarations: &str) -> Edit {
    let end = source.len() as u32;
    let line_end = |at: u32| {
        source[at as usize..]
            .find('\n')
            .map_or(end, |rest| at + rest as u32)
    };
    match (program.default_bindings().last(), program.items.first()) {
        (Some((item, ..)), _) => Edit::insert(line_end(item.span.end), format!("\n{declarations}")),
        (None, Some(first)) => Edit::insert(first.span.start, format!("{declarations}\n")),
        // The text may end in a comment.
        _ if source.is_empty() || source.ends_with('\n') => {
            Edit::insert(end, format!("{declarations}\n"))
        }
        _ => Edit::insert(end, format!("\n{declarations}\n")),
    }
}

//! Changes to a program's text that a person asks for by other means than typing it.

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::front::syntax::{self};
use crate::ir::value::{self, Radix};
use crate::ir::*;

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
    let one = |value: &str| {
        if element.ty().is_scalar() && element.ty() != Type::BOOL {
            value.into()
        } else {
            format!("{element}({value})")
        }
    };
    let (length, init) = match filling {
        Filling::Typed(text) if element == Element::Byte => {
            (None, syntax::string_text(text.as_bytes()))
        }
        Filling::Typed(text) => (None, list(element, &numbers(text, element.ty())?)),
        Filling::Random(length) if element.ty().scalar.is_integer() => {
            (Some(length), "random(max: 100)".into())
        }
        Filling::Random(length) => (Some(length), "random()".into()),
        Filling::Count(length) => (None, format!("0..{length}")),
        Filling::Ones(length) => (Some(length), one("1")),
    };
    let brackets = length.map_or(
        if element == Element::Byte { "" } else { "[]" }.into(),
        |length| format!("[{length}]"),
    );
    Ok(vec![Edit {
        span: Span {
            start: buffer.element.base.span.end,
            end: item.span.end,
        },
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
                Diagnostic::error(
                    Code::InvalidData,
                    format!(
                        "row {}, column {}: {} is not a valid {}",
                        row + 1,
                        column + 1,
                        quoted(cell),
                        ty.scalar.name()
                    ),
                )
            };
            bytes.extend(
                value::parse(ty.scalar, cell)
                    .ok_or_else(refusal)?
                    .into_iter()
                    .flat_map(u32::to_le_bytes),
            );
        }
    }
    if bytes.len().is_multiple_of(4 * ty.words()) {
        Ok(bytes)
    } else {
        Err(Diagnostic::error(
            Code::InvalidData,
            format!("each {ty} takes {} numbers", ty.words()),
        ))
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
        let parts: Vec<String> = value::element_words(element, bytes, index)
            .chunks(ty.scalar.words())
            .map(scalar)
            .collect();
        if ty.is_scalar() {
            parts.concat()
        } else {
            format!("{ty}({})", parts.join(", "))
        }
    });
    let rows: Vec<String> = shown
        .collect::<Vec<_>>()
        .chunks(16)
        .map(|row| row.join(", "))
        .collect();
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

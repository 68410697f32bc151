//! Compares outputs with the user's own reference files.

use anyhow::{Result, bail};
use serde::Serialize;
use warpline::ir::{Element, Scalar, Type, View};
use warpline::verify::Tolerance;
use warpline::{BufferInfo, Code, Diagnostic, Outcome, Output, Signature};

use crate::args::{References, Settings};
use crate::display::counted;
use crate::script::Script;
use crate::settings;

/// What the outputs should be, each with the path of its file.
pub struct Expected {
    outputs: Vec<(String, Output)>,
    tolerance: Tolerance,
}

#[derive(Serialize)]
pub struct Mismatch {
    buffer: String,
    summary: String,
    count: usize,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Example {
    index: usize,
    found: String,
    expected: String,
}

impl Expected {
    /// Reads the files, before any run. It takes from the settings the choices that are for them.
    pub fn read(
        references: &References,
        signature: &Signature,
        settings: &mut Settings,
    ) -> Result<Expected> {
        let mut outputs: Vec<(String, Output)> = Vec::new();
        for (name, path) in &references.expected {
            if outputs.iter().any(|(_, output)| output.name == *name) {
                bail!("--expect: `{name}` is given two files");
            }
            let buffer = output_named(signature, name, "--expect")?;
            let loaded = settings::load(path, buffer, &settings.take_unused_choices(name))?;
            outputs.push((path.clone(), holding(buffer, loaded.bytes)));
        }
        let tolerance = Tolerance {
            relative: references.rtol,
            absolute: references.atol,
        };
        Ok(Expected { outputs, tolerance })
    }

    /// `None` if nothing is expected, or a failure has left nothing to compare.
    pub fn compare(&self, outcome: &Outcome) -> Option<Vec<Mismatch>> {
        let mut mismatches = Vec::new();
        for (path, expected) in &self.outputs {
            mismatches.extend(self.mismatch(outcome.buffer(&expected.name).ok()?, expected, path));
        }
        (!self.outputs.is_empty()).then_some(mismatches)
    }

    fn mismatch(&self, found: &Output, expected: &Output, path: &str) -> Option<Mismatch> {
        let is_image = found.element == Element::Value(Type::U32)
            && found.view.is_some_and(|(view, _)| view == View::Image);
        let difference = if is_image {
            self.tolerance
                .compare(&colours(found), &colours(expected))?
        } else {
            self.tolerance.compare(found, expected)?
        };
        let summary = if found.length() == expected.length() {
            format!("against {path}, {}", difference.summary)
        } else {
            let (name, length) = (
                found.name.escape_debug(),
                counted(found.length(), "element"),
            );
            format!(
                "`{name}` has {length}, but {path} has {}",
                expected.length()
            )
        };
        let examples = difference.examples.into_iter();
        Some(Mismatch {
            buffer: found.name.clone(),
            summary,
            count: difference.count,
            examples: examples
                .map(|(index, found, expected)| Example {
                    index,
                    found,
                    expected,
                })
                .collect(),
        })
    }
}

impl Mismatch {
    pub fn diagnostic(&self) -> Diagnostic {
        let line =
            |Example {
                 index,
                 found,
                 expected,
             }: &Example| { format!("[{index}]: found {found}, expected {expected}") };
        let lines: Vec<String> = self.examples.iter().map(line).collect();
        Diagnostic::error(Code::Difference, &*self.summary).hint(lines.join("\n"))
    }
}

/// The output that an option or a key, its `user`, names.
pub fn output_named<'s>(
    signature: &'s Signature,
    name: &str,
    user: &str,
) -> Result<&'s BufferInfo> {
    let found = signature
        .outputs()
        .find(|buffer| buffer.name == name)
        .ok_or_else(|| {
            let message = format!(
                "{user}: the program has no `out` or `inout` buffer, nor picture, `{}`",
                name.escape_debug()
            );
            let names = signature.outputs().map(|buffer| &*buffer.name);
            Diagnostic::error(Code::UnknownName, message)
                .suggest(name, names)
                .into()
        });
    Script::NONE.or_report(found)
}

pub fn holding(buffer: &BufferInfo, bytes: Vec<u8>) -> Output {
    Output {
        name: buffer.name.clone(),
        element: buffer.element,
        bytes,
        view: None,
        shape: None,
    }
}

/// Packed pixels as channels from 0 to 1, to which a tolerance applies.
fn colours(image: &Output) -> Output {
    let channels = image.bytes.iter().map(|&level| f32::from(level) / 255.0);
    Output {
        name: image.name.clone(),
        element: Type::vector(Scalar::F32, 4).into(),
        bytes: channels.flat_map(f32::to_le_bytes).collect(),
        view: None,
        shape: None,
    }
}

//! What a run gives, on any device.

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::base::sorting::Sorting;
use crate::ir::value::element_words;
use crate::ir::{Element, Scalar, Span, View};
use crate::middle::typed::*;
use crate::run::cpu::Cell;
use crate::run::launch::{Bound, Plan};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The `out` and `inout` buffers, at their true lengths. A failed run has none.
    pub buffers: Vec<Output>,
    /// What `print` wrote, by pass and then by invocation.
    pub log: Vec<Printed>,
    /// Later lines were dropped.
    pub log_is_cut: bool,
    /// From `fail` or `assert`.
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: String,
    pub element: Element,
    pub bytes: Vec<u8>,
    /// The view that the program asks for, and its width.
    pub view: Option<(View, Option<u32>)>,
    /// The length of each of its axes, outermost first, where it has several.
    pub shape: Option<Vec<u32>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    pub text: String,
    pub by: Invocation,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub diagnostic: Diagnostic,
    pub by: Invocation,
}

/// One invocation of one pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    /// How many passes came before.
    pub pass: u32,
    pub kernel: String,
    pub gid: [u32; 3],
}

/// One `print` or `fail`, as a device hands it over.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// The pass, and the invocation's number in it.
    pub key: (u32, u32),
    pub message: MessageId,
    pub words: Vec<u32>,
    /// In a check, what is tracked of its least sure value.
    pub widest: Cell,
}

impl Outcome {
    /// `logs` holds each [`Log`]'s earliest records, with any that follow them. `read` gives a
    /// buffer's bytes.
    pub(crate) fn new(
        module: &Module,
        plan: &Plan,
        mut logs: [Vec<Record>; 2],
        mut read: impl FnMut(&Bound) -> Vec<u8>,
    ) -> Outcome {
        for records in logs.iter_mut() {
            records.order_by(|record| record.key);
        }
        let ([failures, mut prints], dispatches) = (logs, plan.dispatches().collect::<Vec<_>>());
        let line = |record: &Record| {
            let (dispatch, message) = (dispatches[record.key.0 as usize], &module[record.message]);
            let kernel = &module[dispatch.kernel];
            let by = Invocation {
                pass: record.key.0,
                kernel: kernel.name.to_string(),
                gid: dispatch.gid(kernel, record.key.1),
            };
            Printed {
                text: message.render(&record.words),
                by,
                span: module.user_span(message.origin),
            }
        };
        let failure = failures.first().map(|record| {
            let Printed { text, by, span } = line(record);
            let is_endless = module[record.message].purpose == Purpose::Overrun;
            let code = if is_endless {
                Code::EndlessLoop
            } else {
                Code::Failed
            };
            Failure {
                diagnostic: Diagnostic::error(code, text).at(span),
                by,
            }
        });
        // A GPU goes on after a failure, with data that means nothing. A kernel with a `while` is
        // not run to its end.
        if let Some(&Record {
            key: (pass, invocation),
            ..
        }) = failures.first()
        {
            let is_cut = module[dispatches[pass as usize].kernel].usage.open_loops;
            prints
                .retain(|record| record.key <= (pass, if is_cut { invocation } else { u32::MAX }));
        }
        let output = |bound: &Bound| {
            let memory = &module[bound.memory];
            let width = plan
                .widths
                .iter()
                .find(|width| width.0 == bound.memory)
                .map(|width| width.1);
            let view = memory
                .buffer()
                .and_then(|buffer| buffer.view)
                .map(|view| (view.0, width));
            let mut bytes = read(bound);
            memory.element.clear_padding(&mut bytes);
            let is_whole = bytes.len() == bound.length as usize * memory.element.bytes();
            let shape = plan
                .shapes
                .iter()
                .find(|(shaped, _)| *shaped == bound.memory && is_whole);
            Output {
                name: memory.name.to_string(),
                element: memory.element,
                bytes,
                view,
                shape: shape.map(|(_, shape)| shape.clone()),
            }
        };
        Outcome {
            buffers: plan
                .outputs(module)
                .filter(|_| failure.is_none())
                .map(output)
                .collect(),
            log: prints.iter().take(Log::Prints.kept()).map(line).collect(),
            log_is_cut: prints.len() > Log::Prints.kept(),
            failure,
        }
    }

    /// An output, or the reason why there is none.
    pub fn buffer(&self, name: &str) -> Result<&Output> {
        self.buffers
            .iter()
            .find(|output| output.name == name)
            .ok_or_else(|| {
                let unknown = Diagnostic::error(
                    Code::UnknownName,
                    format!("there is no output {}", quoted(name)),
                );
                let names = self.buffers.iter().map(|output| &*output.name);
                Error::from(self.failure.as_ref().map_or_else(
                    || unknown.suggest(name, names),
                    |failure| failure.diagnostic.clone(),
                ))
            })
    }

    /// An output's bytes as numbers.
    pub fn get<T: bytemuck::Pod>(&self, name: &str) -> Result<Vec<T>> {
        let bytes = &self.buffer(name)?.bytes;
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(Diagnostic::error(
                Code::TypeMismatch,
                format!(
                    "{} is not a whole number of {}",
                    quoted(name),
                    std::any::type_name::<T>()
                ),
            )
            .into());
        }
        Ok(bytes
            .chunks_exact(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect())
    }
}

impl Failure {
    /// Its diagnostic, with who failed as the hint.
    pub fn with_invocation(&self) -> Diagnostic {
        let who = format!("in invocation {} of `{}`", self.by, self.by.kernel);
        let advice = "; if it needs more, use `for` with `break`";
        let is_endless = self.diagnostic.code == Code::EndlessLoop;
        self.diagnostic
            .clone()
            .hint(if is_endless { who + advice } else { who })
    }
}

impl Output {
    /// In elements.
    pub fn length(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }

    /// The elements in a row, where its view or its shape says.
    pub fn width(&self) -> Option<u32> {
        match (self.view, self.shape.as_deref()) {
            (Some((_, Some(width))), _) | (_, Some(&[_, width])) => Some(width),
            _ => None,
        }
    }

    /// An element as RGBA: a `u32` has red lowest, a vector of floats goes from 0 to 1, and an
    /// `f32` or a byte is a grey.
    pub fn pixel(&self, index: usize) -> [u8; 4] {
        let words = element_words(self.element, &self.bytes, index);
        let level = |bits: u32| (f32::from_bits(bits) * 255.0).round() as u8;
        let grey = |level: u8| [level, level, level, 255];
        let mut first = self.element.ty();
        while let Some(part) = first.part(0) {
            first = part.ty;
        }
        let first = first.scalar;
        match (
            self.element,
            if first.is_float() { Scalar::F32 } else { first },
            &words[..],
        ) {
            (Element::Byte, _, &[byte]) => grey(byte as u8),
            (_, Scalar::Bool, &[truth]) => grey(if truth != 0 { 255 } else { 0 }),
            (_, Scalar::F32, &[bits]) => grey(level(bits)),
            (_, Scalar::F32, &[red, green]) => [level(red), level(green), 0, 255],
            (_, Scalar::F32, &[red, green, blue]) => [level(red), level(green), level(blue), 255],
            (_, _, &[red, green, blue]) => {
                [red, green, blue, 255].map(|channel| channel.min(255) as u8)
            }
            (_, Scalar::F32, &[red, green, blue, alpha, ..]) => {
                [red, green, blue, alpha].map(level)
            }
            (_, _, &[red, green, blue, alpha]) => {
                [red, green, blue, alpha].map(|channel| channel.min(255) as u8)
            }
            _ => words[0].to_le_bytes(),
        }
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.gid {
            [x, 0, 0] => write!(f, "{x}"),
            [x, y, 0] => write!(f, "({x}, {y})"),
            [x, y, z] => write!(f, "({x}, {y}, {z})"),
        }
    }
}

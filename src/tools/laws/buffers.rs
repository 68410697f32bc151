//! Tests a law of an op on buffers, as a function from its first input to its first output.

use super::{Subject, Trial, samples};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::compile::Compiled;
use crate::compile::Compiler;
use crate::ir::value::{self, element_words, number, show_element};
use crate::ir::{Element, ExprId, Role};
use crate::run::launch::Inputs;
use crate::run::outcome::Output;

const LENGTHS: [usize; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 63, 64, 65, 255, 257, 1025, 9000];

struct Filter {
    name: String,
    compiled: Compiled,
    input: (String, Element),
}

pub(super) fn test(subject: &Subject) -> Result<Trial> {
    let filters = subject
        .law
        .subjects
        .iter()
        .map(|&expr| Filter::new(subject, expr))
        .collect::<Result<Vec<_>>>()?;
    let (outer, inner) = (&filters[0], &filters[filters.len() - 1]);
    let bounds: Vec<f64> = subject
        .law
        .values
        .iter()
        .filter_map(|&bound| value::parse(crate::ir::Scalar::F32, subject.text(bound)))
        .map(|words| f32::from_bits(words[0]).into())
        .collect();
    if !matches!(
        (subject.law.name, bounds.len()),
        ("idempotent" | "involution" | "inverse_of", _) | ("bounded", 2)
    ) {
        return Err(Diagnostic::error(
            Code::InvalidLaw,
            "an op on buffers can be idempotent, an involution, the inverse of another, or bounded \
             by two numbers",
        )
        .into());
    }
    let refute = |input: &[u8]| -> Option<String> {
        let given = shown(inner.input.1, input);
        let once = inner
            .apply(input)
            .map_err(|error| format!("{}({given}) fails: {error}", inner.name));
        let verdict = once.and_then(|once| {
            if let [low, high] = bounds[..] {
                let leaves = once.element.ty().leaves();
                let is_within = |index| {
                    let words = element_words(once.element, &once.bytes, index);
                    leaves.iter().all(|leaf| {
                        let own = &words[leaf.word..][..leaf.ty.words()];
                        (low..=high).contains(&number(leaf.ty.scalar, own))
                    })
                };
                return Ok((!(0..once.length()).all(is_within)).then(|| {
                    format!(
                        "{}({given}) is {}",
                        inner.name,
                        shown(once.element, &once.bytes)
                    )
                }));
            }
            let both = format!("{}({}({given}))", outer.name, inner.name);
            let twice = outer
                .apply(&once.bytes)
                .map_err(|error| format!("{both} fails: {error}"))?;
            let wanted = if subject.law.name == "idempotent" {
                &once.bytes
            } else {
                input
            };
            Ok((twice.bytes != wanted).then(|| {
                format!(
                    "{both} is {}, not {}",
                    shown(twice.element, &twice.bytes),
                    shown(twice.element, wanted)
                )
            }))
        });
        verdict.unwrap_or_else(Some)
    };
    let element = inner.input.1;
    let mut cases = (0..).zip(LENGTHS).flat_map(|(seed, length)| {
        [true, false].map(|small| samples::random(element, length, seed, small))
    });
    let Some((mut input, mut message)) =
        cases.find_map(|input| refute(&input).map(|message| (input, message)))
    else {
        return Ok((2 * LENGTHS.len(), None));
    };
    // Cuts ever smaller pieces from either end.
    let mut cut = input.len() / element.bytes();
    while cut > 0 {
        let kept = input.len().saturating_sub(cut * element.bytes());
        let shorter = [input[..kept].to_vec(), input[input.len() - kept..].to_vec()];
        match shorter
            .into_iter()
            .find_map(|shorter| refute(&shorter).map(|message| (shorter, message)))
            .filter(|_| kept < input.len())
        {
            Some(smaller) => (input, message) = smaller,
            None => cut /= 2,
        }
    }
    Ok((2 * LENGTHS.len(), Some(message)))
}

impl Filter {
    fn new(subject: &Subject, expr: ExprId) -> Result<Filter> {
        let home = subject.home(expr);
        let types = home
            .generic()
            .zip(subject.generic)
            .map(|(theirs, ours)| (theirs.0.to_string(), ours.1))
            .into_iter()
            .collect();
        let compiled = Compiler {
            types,
            ..Compiler::new(subject.library)
        }
        .compile_program(home)?;
        let input = compiled
            .checked
            .buffers()
            .find(|(_, _, buffer)| matches!(buffer.role, Role::In | Role::InOut));
        let input = input
            .map(|(_, memory, _)| (memory.name.to_string(), memory.element))
            .ok_or_else(|| Diagnostic::error(Code::InvalidLaw, "it has no input"))?;
        Ok(Filter {
            name: subject.text(expr).into(),
            compiled,
            input,
        })
    }

    fn apply(&self, input: &[u8]) -> Result<Output> {
        let outcome = self
            .compiled
            .run_on_cpu(&Inputs::new().with(&self.input.0, input))?;
        let lack = outcome.failure.map_or_else(
            || Diagnostic::error(Code::InvalidLaw, "it has no output"),
            |failure| failure.diagnostic,
        );
        Ok(outcome.buffers.into_iter().next().ok_or(lack)?)
    }
}

fn shown(element: Element, bytes: &[u8]) -> String {
    let length = bytes.len() / element.bytes();
    let elements: Vec<String> = (0..length.min(12))
        .map(|index| show_element(element, bytes, index))
        .collect();
    format!(
        "[{}{}]",
        elements.join(", "),
        if length > 12 { ", …" } else { "" }
    )
}

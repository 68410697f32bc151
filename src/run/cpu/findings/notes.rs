//! Words the faults that have reached a result.

use super::Finding;
use super::races::Verb;
use crate::base::diagnostic::{Code, Diagnostic, counted, quoted};
use crate::ir::{Op, Rule};
use crate::middle::typed::*;
use crate::run::cpu::track::notes::{Event, Fault};

/// `event` is the first of `count` at its place.
pub(in crate::run::cpu) fn describe(module: &Module, event: &Event, count: u64) -> Finding {
    let Event {
        node, fault, by, ..
    } = event;
    let access = module.access(*node);
    let element = match *fault {
        Fault::OutOfBounds { index, .. } | Fault::Unwritten { index } => {
            access.map(|(memory, _)| (module[memory].name.to_string(), index))
        }
        _ => None,
    };
    let shown = element
        .as_ref()
        .map(|(name, index)| quoted(&format!("{name}[{index}]")))
        .unwrap_or_default();
    let note = |message: String| Diagnostic::note(fault.code(), message);
    let diagnostic = match *fault {
        Fault::OutOfBounds { length, .. } => {
            let is_write = access.is_some_and(|(_, access)| access.any(Access::WRITE));
            let result = if is_write { "does nothing" } else { "gives 0" };
            let (verb, length) = (Verb::of(module, *node), counted(length, "element"));
            note(format!("out of bounds: invocation {by} {verb} {shown} of {length}, which {result}"))
        }
        Fault::PastEnd => note(format!("out of bounds: invocation {by} has an index past the end, so it reads 0 or writes nothing")),
        Fault::DivisionByZero => note(format!("division by zero: invocation {by} gets 0")),
        Fault::NotFinite { is_nan } => {
            let value = if is_nan { "a NaN" } else { "an infinity" };
            note(format!("not finite: invocation {by} makes {value} here, and it reaches a result"))
                .hint(not_finite_remedy(module[*node].kind, is_nan))
        }
        Fault::Undefined => {
            let (what, remedy) = undefined(module[*node].kind);
            note(format!("undefined value: invocation {by} {what}, and it reaches a result")).hint(remedy)
        }
        Fault::Unwritten { .. } => note(format!("unwritten read: invocation {by} reads {shown}, which nothing has written, and its 0 reaches a result"))
            .hint("have the spare invocations write a value that changes nothing, or do not read that far"),
    };
    let diagnostic = diagnostic.at(module.user_span(module[*node].origin));
    Finding {
        diagnostic,
        invocations: vec![by.clone()],
        element,
        count,
    }
    .with_count_shown()
}

fn not_finite_remedy(kind: Kind, is_nan: bool) -> &'static str {
    match kind {
        Kind::Op(Op::Exp | Op::Exp2) => {
            "subtract the largest operand from each first, as a stable softmax does"
        }
        Kind::Op(Op::Div | Op::Rem | Op::Normalize) => "keep the divisor away from 0",
        Kind::Op(
            Op::Sqrt
            | Op::InverseSqrt
            | Op::Log
            | Op::Log2
            | Op::Asin
            | Op::Acos
            | Op::Acosh
            | Op::Atanh,
        ) => "keep the operand in range with `max` or `clamp`",
        _ if is_nan => "WGSL lets a GPU give any value in place of a NaN",
        _ => "WGSL lets a GPU give any value in place of an infinity, so scale the operands down",
    }
}

/// What the invocation does, and what it might do instead.
fn undefined(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)) => (
            "reads a lane that its subgroup does not have",
            "use the value only where that lane exists",
        ),
        Kind::Op(Op::Atan2) => (
            "takes the angle of (0, 0)",
            "give that point an angle of its own",
        ),
        _ => (
            "raises a negative number to a power, or 0 to one that is not positive",
            "for a whole power multiply, as in `x * x * x`; otherwise keep the base above 0",
        ),
    }
}

pub(in crate::run::cpu) fn never_written(memory: &Memory, is_written: &[bool]) -> Option<Finding> {
    let first = is_written.iter().position(|&is_written| !is_written)?;
    let count = is_written.iter().filter(|&&is_written| !is_written).count() as u64;
    let (length, name) = (counted(is_written.len(), "element"), quoted(&memory.name));
    let message = format!("never written: {count} of {length} in {name}, from index {first}");
    Some(Finding {
        diagnostic: Diagnostic::note(Code::NeverWritten, message).at(memory.origin.span),
        invocations: Vec::new(),
        element: Some((memory.name.to_string(), first as u32)),
        count,
    })
}

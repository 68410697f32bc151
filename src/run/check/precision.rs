//! Says where the precision of an output goes.

use crate::base::diagnostic::{Code, Diagnostic, counted, quoted};
use crate::ir::Op;
use crate::middle::eval::bound::{Bound, Measure};
use crate::middle::typed::{Kind, Module};
use crate::run::cpu::{Cells, Finding, Leeway};
use crate::run::outcome::{Outcome, Output};
use crate::run::verdict::scalars::Field;

/// One for each output of floats that has a wide bound.
pub(super) fn notes(module: &Module, outcome: &Outcome, leeway: &Leeway) -> Vec<Finding> {
    let inexact = outcome
        .buffers
        .iter()
        .zip(&leeway.buffers)
        .filter(|(_, cells)| !cells.is_clean());
    inexact
        .filter_map(|(output, cells)| note(module, output, cells))
        .collect()
}

fn note(module: &Module, output: &Output, cells: &Cells) -> Option<Finding> {
    let fields: Vec<Field> = Field::all(output)
        .into_iter()
        .filter(|field| field.is_float)
        .collect();
    let wide_bound = |index: usize| {
        let bounds = fields
            .iter()
            .map(|field| (field, cells.at(field.place(index)).bound()));
        let wide = bounds.filter(|(field, bound)| field.is_wide(bound.radius_as(Measure::Float)));
        Some((index, wide.map(|(_, bound)| bound).reduce(Bound::wider)?))
    };
    let mut wide = (0..output.length()).filter_map(wide_bound);
    let (mut widest, mut count) = (wide.next()?, 1);
    for next in wide {
        count += 1;
        widest = if next.1.radius > widest.1.radius {
            next
        } else {
            widest
        };
    }

    let (index, bound) = widest;
    let (name, all) = (quoted(&output.name), counted(output.length(), "element"));
    let has = match bound.radius_as(Measure::Float) {
        f32::INFINITY => "no bound".into(),
        radius => format!("a bound of up to ±{radius:.1e}"),
    };
    let message =
        format!("wide bound: in {count} of {all}, {name} has {has}, and this widens it most");
    let diagnostic =
        Diagnostic::note(Code::WideBound, message).at(module.span_of(bound.blame.node())?);
    let diagnostic = diagnostic.hint(why(module[bound.blame.node()].kind));
    Some(Finding {
        diagnostic,
        invocations: Vec::new(),
        element: Some((output.name.clone(), index as u32)),
        count,
    })
}

fn why(kind: Kind) -> &'static str {
    use Op::*;
    match kind {
        Kind::Op(Add | Sub | Dot | Fma | Cross | Distance | Determinant | Mix)
        | Kind::Atomic(..) => "large terms cancel here, and leave their rounding in a small result",
        Kind::Op(Lt | Le | Gt | Ge | Eq | Ne | Step) => {
            "the two sides are so near that a device may compare them the other way"
        }
        Kind::Op(Floor | Ceil | Round | Trunc | Fract | Rem | Sign) | Kind::Convert => {
            "the value is so near a step that a device may land on its other side"
        }
        Kind::Op(Sin | Cos | Tan) => "the error here is absolute, and grows with the angle",
        Kind::Op(Div | Normalize | InverseSqrt) => "the divisor is small beside its own error",
        _ => "this magnifies the error of its operands",
    }
}

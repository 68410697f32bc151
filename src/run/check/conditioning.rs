//! Narrows a wide bound where it is only the bound that has grown.
//!
//! A bound assumes that all errors add up, so through an FFT or a thousand steps of a solver it
//! outgrows any real error. The program is therefore run a few more times, with each float moved as
//! far as its own operation allows. An output that hardly moves is well conditioned.

use super::{Ran, kernels, precision};
use crate::base::diagnostic::{Code, Result};
use crate::middle::eval::bound::{Bound, Measure};
use crate::middle::typed::Module;
use crate::run::cpu::{Cell, Cells, Doubt, Findings, Options, Run, Subgroups};
use crate::run::draw::Rest;
use crate::run::launch::Plan;
use crate::run::outcome::Output;
use crate::run::verdict::scalars::Field;

const RUNS: u32 = 4;
/// The new bound is this many times the furthest that any element has moved.
const MARGIN: f32 = 1.5;
/// The least and the most that it can be, as shares of the output's largest value.
const LEAST: f32 = 0.005;
const MOST: f32 = 0.008;

/// One float of each element of an output.
struct Candidate {
    output: usize,
    field: Field,
    radius: f32,
}

/// A few runs cannot be trusted to take both sides of a close call.
pub(super) fn is_called_for(findings: &Findings) -> bool {
    !findings.precision.is_empty() && !findings.leeway.has_close_call
}

pub(super) async fn narrow(
    module: &Module,
    plan: &Plan<'_>,
    subgroups: Subgroups,
    first: &mut Ran,
    rest: &mut impl Rest,
) -> Result<()> {
    let mut candidates = Vec::new();
    for (output, buffer) in first.outcome.buffers.iter().enumerate() {
        let cells = first.findings.leeway.cells(output);
        let is_wide = |field: &Field| {
            (0..buffer.length()).any(|index| {
                field.is_wide(
                    cells
                        .at(field.place(index))
                        .bound()
                        .radius_as(Measure::Float),
                )
            })
        };
        let fields = Field::all(buffer)
            .into_iter()
            .filter(|field| field.is_float && is_wide(field));
        candidates.extend(fields.map(|field| Candidate {
            output,
            field,
            radius: LEAST * field.scale,
        }));
    }

    for seed in 0..RUNS {
        let options = Options {
            checks: true,
            subgroups,
            doubt: Doubt::Rounding(seed),
            ..Options::default()
        };
        let moved = match kernels(
            Run::new(module, plan, options),
            |work, _| work < 4 * first.work,
            rest,
        )
        .await
        {
            Ok((moved, _)) => moved,
            Err(error) => {
                return if error.has(Code::Stopped) {
                    Err(error)
                } else {
                    Ok(())
                };
            }
        };
        candidates.retain_mut(
            |Candidate {
                 output,
                 field,
                 radius,
             }| {
                let (expected, cells) = (
                    &first.outcome.buffers[*output],
                    moved.findings.leeway.cells(*output),
                );
                let found = moved.outcome.buffers.get(*output);
                *radius = radius.max(
                    MARGIN
                        * found.map_or(f32::INFINITY, |found| {
                            furthest(*field, found, cells, expected)
                        }),
                );
                *radius <= MOST * field.scale
            },
        );
        if candidates.is_empty() {
            return Ok(());
        }
    }

    let Ran {
        outcome, findings, ..
    } = first;
    for Candidate {
        output,
        field,
        radius,
    } in candidates
    {
        let cells = &mut findings.leeway.buffers[output];
        for place in (0..outcome.buffers[output].length()).map(|index| field.place(index)) {
            let cell = cells.at(place);
            if cell.bound().radius_as(Measure::Float) > radius {
                cells.set(
                    place,
                    Cell::of(
                        Bound::new(radius, cell.blame.measuring(Measure::Float)),
                        cell.mark,
                    ),
                );
            }
        }
    }
    findings.precision = precision::notes(module, outcome, &findings.leeway);
    Ok(())
}

/// How far a field of `found`, with the bounds that it still has, lies from the first run's.
fn furthest(field: Field, found: &Output, cells: &Cells, expected: &Output) -> f32 {
    if found.length() != expected.length() {
        return f32::INFINITY;
    }
    let distance = |index: usize| {
        let [a, b] = [found, expected].map(|output| field.word(output, index));
        let gap = if a == b {
            0.0
        } else {
            (f32::from_bits(a) - f32::from_bits(b)).abs()
        };
        if gap.is_nan() {
            f32::INFINITY
        } else {
            gap + cells
                .at(field.place(index))
                .bound()
                .radius_as(Measure::Float)
        }
    };
    (0..expected.length()).map(distance).fold(0.0, f32::max)
}

//! Judges a buffer, element by element or as a list in any order.

use super::scalars::{Field, Ruling};
use super::{Difference, EXAMPLES, Judge, Judgement, Reason};
use crate::base::diagnostic::{counted, quoted};
use crate::base::sorting::Sorting;
use crate::ir::value::show_element;
use crate::middle::eval::bound::Bound;
use crate::run::check::{Change, Variation};
use crate::run::cpu::{Cell, Cells};
use crate::run::outcome::Output;

/// The elements that have one judgement and cause.
struct Tally {
    reason: Reason,
    count: usize,
    first: Vec<usize>,
    /// The most by which a float differs.
    largest: f32,
}

impl Judge<'_> {
    pub(super) fn buffer(&mut self, position: usize, found: &Output, expected: &Output) {
        if found.bytes == expected.bytes {
            return;
        }
        let (findings, fields) = (self.findings, Field::all(expected));
        let cells = findings.leeway.cells(position);
        let changes = |variation: &&Variation| variation.change(position) != Change::Nothing;
        let gravest = findings
            .variations
            .iter()
            .filter(changes)
            .max_by_key(|variation| variation.change(position));
        if let Some(variation) =
            gravest.filter(|variation| variation.change(position) == Change::Order)
        {
            return self.list(variation, position, [found, expected], &fields);
        }

        let mut tallies: Vec<Tally> = Vec::new();
        for index in 0..found.length().max(expected.length()) {
            let Some((reason, gap)) =
                self.element(position, index, [found, expected], &fields, cells)
            else {
                continue;
            };
            let is_alike = |tally: &Tally| {
                (tally.reason.judgement, tally.reason.cause) == (reason.judgement, reason.cause)
            };
            let at = tallies.iter().position(is_alike).unwrap_or_else(|| {
                tallies.push(Tally {
                    reason,
                    count: 0,
                    first: Vec::new(),
                    largest: 0.0,
                });
                tallies.len() - 1
            });
            let tally = &mut tallies[at];
            tally
                .first
                .extend((tally.count < EXAMPLES).then_some(index));
            tally.count += 1;
            tally.largest = tally.largest.max(gap);
        }
        for Tally {
            reason,
            count,
            first,
            largest,
        } in tallies
        {
            let is_picture = self.module.has_picture(&expected.name);
            self.add(
                reason,
                difference([found, expected], count, &first, largest, is_picture),
            );
        }
    }

    /// Why an element is not right, and the most by which a float of it differs.
    fn element(
        &mut self,
        position: usize,
        index: usize,
        [found, expected]: [&Output; 2],
        fields: &[Field],
        cells: &Cells,
    ) -> Option<(Reason, f32)> {
        let doubted = |variation: &'_ Variation| variation.change(position) != Change::Nothing;
        if index >= found.length().min(expected.length()) {
            let explain = |variation: &Variation| {
                variation
                    .doubted
                    .cells(position)
                    .length
                    .filter(|_| doubted(variation))
            };
            let ruling = if cells.length.is_some() {
                Ruling::Unsure
            } else {
                Ruling::Beyond
            };
            return Some((self.reason(ruling, Cell::open(cells.length), explain), 0.0));
        }
        let (mut gravest, mut is_rounded) = (None::<(Reason, f32)>, false);
        for &field in fields {
            let (cell, [a, b]) = (
                cells.at(field.place(index)),
                [found, expected].map(|output| field.word(output, index)),
            );
            let ruling = field.rule(a, b, cell.bound());
            is_rounded |= ruling == Ruling::Rounded;
            if ruling > Ruling::Rounded {
                let reason = self.reason(ruling, cell, |variation| {
                    let bound = variation
                        .doubted
                        .cells(position)
                        .at(field.place(index))
                        .bound();
                    (doubted(variation)
                        && bound.radius > cell.radius
                        && field.rule(a, b, bound) != Ruling::Beyond)
                        .then_some(bound.blame)
                });
                let gap = if field.is_float {
                    (f32::from_bits(a) - f32::from_bits(b)).abs()
                } else {
                    0.0
                };
                gravest = gravest
                    .filter(|(other, _)| other.judgement >= reason.judgement)
                    .or(Some((reason, gap)));
            }
        }
        self.verdict.rounded += usize::from(is_rounded && gravest.is_none());
        gravest
    }

    /// A buffer of which a variation changes only the order.
    fn list(
        &mut self,
        variation: &Variation,
        position: usize,
        outputs: [&Output; 2],
        fields: &[Field],
    ) {
        let [found, expected] = outputs;
        let cells = self.findings.leeway.cells(position);
        let stride = expected.element.bytes();
        let pairs = found
            .bytes
            .chunks(stride)
            .zip(expected.bytes.chunks(stride));
        let moved: Vec<usize> = pairs
            .enumerate()
            .filter(|(_, (a, b))| a != b)
            .map(|(index, _)| index)
            .collect();
        let mut difference = difference(
            outputs,
            moved.len(),
            &moved[..moved.len().min(EXAMPLES)],
            0.0,
            false,
        );

        let name = quoted(&expected.name);
        let reason = match permutation(found, expected, fields, cells) {
            Ruling::Same | Ruling::Rounded => {
                difference.summary = format!("{name} holds the same elements in another order");
                let node = variation.doubted.cells(position).widest().blame.node();
                Reason {
                    judgement: Judgement::Right,
                    cause: Some(variation.cause),
                    node: Some(node),
                }
            }
            ruling => {
                difference.summary =
                    format!("{name} does not hold the CPU's elements, in any order");
                self.reason(ruling, Cell::of(cells.widest(), 0), |_| None)
            }
        };
        self.add(reason, difference);
    }
}

/// Whether two lists hold the same elements as often. Floats with a bound cannot be paired, so each
/// such field is sorted and compared on its own.
pub(crate) fn permutation(
    found: &Output,
    expected: &Output,
    fields: &[Field],
    cells: &Cells,
) -> Ruling {
    if found.length() != expected.length() {
        return if cells.length.is_some() {
            Ruling::Unsure
        } else {
            Ruling::Beyond
        };
    }
    let indices = || 0..expected.length();
    let widest = |field: Field| {
        indices()
            .map(|index| cells.at(field.place(index)).bound())
            .fold(Bound::EXACT, Bound::wider)
    };
    let are_same_in = |fields: &[Field]| {
        let [a, b] = [found, expected].map(|output| {
            let words: Vec<u32> = indices()
                .flat_map(|index| fields.iter().map(move |field| field.word(output, index)))
                .collect();
            let mut rows: Vec<&[u32]> = words.chunks(fields.len().max(1)).collect();
            rows.order_by(|&row| row);
            rows.concat()
        });
        a == b
    };
    let (exact, inexact): (Vec<Field>, Vec<Field>) =
        fields.iter().partition(|&&field| widest(field).is_exact());
    if !are_same_in(&exact) {
        return Ruling::Beyond;
    } else if inexact.is_empty() || are_same_in(fields) {
        return Ruling::Same;
    }
    let rule_on_column = |field: Field| {
        let [a, b] = [found, expected].map(|output| {
            let mut column: Vec<u32> = indices().map(|index| field.word(output, index)).collect();
            column.sort_unstable_by(|a, b| f32::from_bits(*a).total_cmp(&f32::from_bits(*b)));
            column
        });
        let bound = widest(field);
        let gravest = a
            .into_iter()
            .zip(b)
            .map(|(a, b)| field.rule(a, b, bound))
            .max()
            .unwrap_or(Ruling::Same);
        if field.is_float {
            gravest
        } else {
            gravest.min(Ruling::Unsure)
        }
    };
    inexact
        .into_iter()
        .map(rule_on_column)
        .max()
        .unwrap_or(Ruling::Same)
}

/// `count` elements differ, from those at `first`, and floats by up to `largest`.
pub(super) fn difference(
    [found, expected]: [&Output; 2],
    count: usize,
    first: &[usize],
    largest: f32,
    is_picture: bool,
) -> Difference {
    let show = |output: &Output, index: usize| match () {
        _ if index >= output.length() => "nothing".into(),
        _ if is_picture => {
            let [red, green, blue, alpha] = output.pixel(index);
            format!("rgba({red}, {green}, {blue}, {alpha})")
        }
        _ => show_element(output.element, &output.bytes, index),
    };
    let examples = first
        .iter()
        .map(|&index| (index, show(found, index), show(expected, index)))
        .collect();
    let by = if largest > 0.0 {
        format!(", by up to {largest:?}")
    } else {
        String::new()
    };
    let all = counted(
        found.length().max(expected.length()),
        if is_picture { "pixel" } else { "element" },
    );
    Difference::new(
        Some(&expected.name),
        format!("{} differs in {count} of {all}{by}", quoted(&expected.name)),
        count,
        examples,
    )
}

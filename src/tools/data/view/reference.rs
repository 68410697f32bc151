//! What an output is expected to hold, and the marks on the views of one that differs.

use super::{Chart, EMPTY, Picture, Rows, widen};
use crate::base::diagnostic::{counted, quoted};
use crate::run::outcome::Output;
use crate::run::verdict::Tolerance;
use crate::tools::data::columns::Column;

const MARK_COLOUR: [u8; 4] = [255, 45, 85, 255];
/// A mark in a picture is at least about this share of its longer side, so that one pixel shows.
const MARKS_TO_A_SIDE: usize = 80;

/// The user's own values for an output, or those of an earlier run.
#[derive(Clone, Debug)]
pub struct Reference {
    pub expected: Output,
    pub tolerance: Tolerance,
}

impl Reference {
    /// How an output fails to match, if it does.
    pub fn mismatch(&self, found: &Output) -> Option<String> {
        let (name, expected) = (quoted(&found.name), &self.expected);
        if found.element != expected.element {
            let (now, before) = (found.element, expected.element);
            Some(format!("{name} holds {now}, not {before}"))
        } else if found.length() != expected.length() {
            let length = counted(found.length(), "element");
            Some(format!("{name} has {length}, not {}", expected.length()))
        } else if let (Some(width), Some(wanted)) = (found.width(), expected.width())
            && width != wanted
        {
            Some(format!("{name} has rows of {width}, not of {wanted}"))
        } else {
            let difference = self.tolerance.compare(found, expected)?;
            let (summary, first) = (difference.summary, difference.examples[0].0);
            Some(format!("{summary}, first at index {first}"))
        }
    }

    /// As [`Output::rows`], with the expected value beside each that differs.
    pub fn rows(&self, found: &Output, columns: usize, position: f64) -> Rows {
        found.marked_rows(false, columns, position, self.suits(found).then_some(self))
    }

    /// Marks a plot of one of the [fields](Output::field) of an output.
    pub fn mark_plot(&self, found: &Output, field: usize, chart: &mut Chart) {
        if !self.suits(found) {
            return;
        }
        let (found, expected) = (found.field(field), self.expected.field(field));
        let (columns, stride) = (Column::all(found.element), found.element.bytes());
        let shown = chart.x.0 as usize..chart.x.1 as usize;
        let points = chart.series[0].len() as u64;
        for index in self.indices([&found, &expected]) {
            if !shown.contains(&index) {
                continue;
            }
            // The last stretch that starts at or before it.
            let point = ((index - shown.start + 1) as u64 * points - 1) / shown.len() as u64;
            let point = point as usize;
            if chart.marks.last().is_none_or(|mark| mark.0 != point) {
                chart.marks.push((point, EMPTY));
            }
            let last = chart.marks.len() - 1;
            let [own, wanted] = [&found, &expected].map(|of| &of.bytes[index * stride..][..stride]);
            for &column in &columns {
                if !self.allows(column, own, wanted) {
                    column.each_number(wanted, stride, |number| {
                        widen(&mut chart.marks[last].1, number);
                        widen(&mut chart.y, number);
                    });
                }
            }
        }
    }

    /// Marks a picture of one of the [fields](Output::field) of an output, and greys the rest.
    pub fn mark_picture(&self, found: &Output, field: usize, picture: &mut Picture) {
        if !self.suits(found) {
            return;
        }
        let (found, expected) = (found.field(field), self.expected.field(field));
        let (found, expected) = (found.grid(), expected.grid());
        let pixels = picture.pixels.as_chunks_mut::<4>().0;
        let (width, height) = (picture.width, pixels.len() / picture.width);
        let side = width.max(height).div_ceil(MARKS_TO_A_SIDE);
        let block = |x: usize, y: usize| y / side * width + x / side;
        let mut is_marked = vec![false; pixels.len()];
        for index in self.indices([&found, &expected]) {
            let (x, y) = (index % picture.row, index / picture.row);
            is_marked[block(x / picture.step, y / picture.step)] = true;
        }
        if !is_marked.contains(&true) {
            return;
        }
        for (at, pixel) in pixels.iter_mut().enumerate() {
            let [red, green, blue, alpha] = *pixel;
            let grey = 40 + red / 5 + green / 3 + blue / 10;
            *pixel = if is_marked[block(at % width, at / width)] {
                MARK_COLOUR
            } else {
                [grey, grey, grey, alpha]
            };
        }
    }

    /// The bytes of the expected element, if one of some columns of an output's differs from it.
    pub(super) fn instead(&self, found: &Output, index: usize, of: &[Column]) -> Option<&[u8]> {
        let stride = found.element.bytes();
        let place = index * stride..(index + 1) * stride;
        let (own, wanted) = (&found.bytes[place.clone()], self.expected.bytes.get(place)?);
        let matches = of.iter().all(|&column| self.allows(column, own, wanted));
        (!matches).then_some(wanted)
    }

    fn suits(&self, found: &Output) -> bool {
        found.element == self.expected.element
    }

    fn allows(&self, column: Column, own: &[u8], wanted: &[u8]) -> bool {
        if column.scalar.is_float() {
            (self.tolerance).allows(column.float(own), column.float(wanted))
        } else {
            column.bytes(own) == column.bytes(wanted)
        }
    }

    /// Of the elements that both have, and that differ.
    fn indices(&self, [found, expected]: [&Output; 2]) -> impl Iterator<Item = usize> {
        let common = found.length().min(expected.length());
        let mismatches = self.tolerance.mismatches(found, expected);
        (mismatches.map(|(index, _)| index)).take_while(move |&index| index < common)
    }
}

/// A value, and in a room of `beside` characters after it what was expected in its place.
pub(super) fn marked(value: &str, expected: Option<&str>, beside: usize) -> String {
    let Some(expected) = expected else {
        return format!("{value}{:beside$}", "");
    };
    let (number, mark) = (value.trim_start(), Rows::MARK);
    let before = &value[..value.len() - number.len()];
    let after = beside.saturating_sub(room_for(expected));
    format!("{before}{mark}{number} ≠ {expected}{mark}{:after$}", "")
}

pub(super) fn room_for(expected: &str) -> usize {
    " ≠ ".chars().count() + expected.len()
}

//! Structs and arrays as a table, with a row for each element and a column for each number.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::reference::{marked, room_for};
use super::{Reference, Rows, WHOLE, WINDOW, window};
use crate::run::outcome::Output;
use crate::tools::data::columns::Column;

/// Columns that are shown. One more says how many are not.
const COLUMNS: usize = 64;
const GAP: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub name: String,
    pub kind: String,
    /// In characters, with the gap before it.
    pub width: usize,
}

/// The characters that a column's numbers take before their points, and from there on, and then
/// those for what was expected instead.
#[derive(Clone, Copy, Default)]
struct Widths {
    whole: usize,
    fraction: usize,
    beside: usize,
}

struct Cell {
    text: String,
    /// Where it differs from a reference.
    expected: Option<String>,
}

fn split_at_point(number: &str) -> (&str, &str) {
    number.split_at(number.find('.').unwrap_or(number.len()))
}

impl Output {
    /// Some elements, with the points of each column's numbers in line.
    pub fn table(&self, elements: Range<usize>) -> Rows {
        self.marked_table(elements, None)
    }

    fn marked_table(&self, elements: Range<usize>, reference: Option<&Reference>) -> Rows {
        let (total, stride) = (self.length(), self.element.bytes());
        let elements = elements.start.min(total)..elements.end.min(total);
        let mut columns = Column::all(self.element);
        let hidden = columns.len().saturating_sub(COLUMNS);
        columns.truncate(COLUMNS);
        let texts = |index: usize| -> Vec<Cell> {
            let cell = |&column: &Column| {
                let instead =
                    reference.and_then(|reference| reference.instead(self, index, &[column]));
                Cell {
                    text: column.text(&self.bytes[index * stride..]),
                    expected: instead.map(|element| column.text(element)),
                }
            };
            columns.iter().map(cell).collect()
        };
        let shown: Vec<_> = elements.clone().map(texts).collect();
        // Rows from all over the buffer keep the columns still while the table scrolls.
        let sampled = (0..total).step_by((total * columns.len() / WHOLE) | 1);
        let others: Vec<_> = (sampled.filter(|index| !elements.contains(index)))
            .map(texts)
            .collect();
        let mut widths = vec![Widths::default(); columns.len()];
        for row in shown.iter().chain(&others) {
            for (widths, Cell { text, expected }) in widths.iter_mut().zip(row) {
                let (whole, fraction) = split_at_point(text);
                widths.whole = widths.whole.max(whole.len());
                widths.fraction = widths.fraction.max(fraction.len());
                widths.beside = widths.beside.max(expected.as_deref().map_or(0, room_for));
            }
        }
        let heading = |(column, widths): (&Column, &Widths)| {
            let name = column.name(self.element).escape_debug().to_string();
            let kind = column.scalar.name();
            let widest = (widths.whole + widths.fraction + widths.beside).max(kind.len());
            Heading {
                width: GAP + widest.max(name.chars().count()),
                name,
                kind: kind.into(),
            }
        };
        let mut headings: Vec<Heading> = columns.iter().zip(&widths).map(heading).collect();
        let line = |row: &Vec<Cell>| {
            let mut line = String::new();
            for ((Cell { text, expected }, heading), widths) in
                row.iter().zip(&headings).zip(&widths)
            {
                let (whole, fraction) = split_at_point(text);
                let after = widths.fraction;
                let before = heading.width - after - widths.beside;
                let number = format!("{whole:>before$}{fraction:after$}");
                line += &marked(&number, expected.as_deref(), widths.beside);
            }
            line
        };
        let lines = shown.iter().map(line).collect();
        let cell = headings.iter().map(|heading| heading.width).sum();
        if hidden > 0 {
            let name = format!("and {hidden} more");
            headings.push(Heading {
                width: GAP + name.len(),
                name,
                kind: "columns".into(),
            });
        }
        Rows {
            first: elements.start,
            lines,
            total,
            step: 1,
            cell,
            headings,
        }
    }

    pub(super) fn table_around(&self, position: f64, reference: Option<&Reference>) -> Rows {
        let (total, columns) = (self.length(), self.element.ty().words().min(COLUMNS));
        let is_whole = total <= WINDOW.max(WHOLE / columns);
        self.marked_table(window(total, is_whole, position), reference)
    }
}

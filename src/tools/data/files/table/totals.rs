//! Rows that look like data, but belong to the header or sum other rows up.

use super::rows::Row;
use crate::base::diagnostic::{Code, Diagnostic};

const TOTALS: [&str; 11] = [
    "total",
    "totals",
    "subtotal",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "somme",
    "suma",
    "totale",
    "totaal",
];

/// Watches the first cell of each row.
#[derive(Default)]
pub(super) struct Labels<'f> {
    first: Option<Row<'f>>,
    /// The latest row, if it has no label, or the one that pandas gives its margins.
    odd_last: Option<Row<'f>>,
    rows: usize,
    empty: usize,
}

impl<'f> Labels<'f> {
    pub fn see(&mut self, row: &Row<'f>) -> Result<(), Diagnostic> {
        let label = row.cell(0);
        let word = label
            .split([':', '('])
            .next()
            .unwrap_or_default()
            .trim_end();
        if TOTALS.iter().any(|total| word.eq_ignore_ascii_case(total)) {
            return Err(doubt(row, "looks like a total of other rows"));
        }
        self.first.get_or_insert_with(|| row.clone());
        self.odd_last = (label.is_empty() || label == "All").then(|| row.clone());
        self.rows += 1;
        self.empty += usize::from(label.is_empty());
        Ok(())
    }

    /// For a table whose first column only names its rows.
    pub fn refuse_odd_ends(&self) -> Result<(), Diagnostic> {
        let Some(first) = self
            .first
            .as_ref()
            .filter(|_| self.rows > 2 && self.empty < self.rows - 1)
        else {
            return Ok(());
        };
        if first.cell(0).is_empty() {
            Err(doubt(
                first,
                "has no label, so it may be a second row of the header",
            ))
        } else if let Some(last) = self.odd_last.as_ref().filter(|_| self.empty <= 1) {
            Err(doubt(last, "looks like a total of other rows"))
        } else {
            Ok(())
        }
    }
}

fn doubt(row: &Row, why: &str) -> Diagnostic {
    Diagnostic::error(Code::AmbiguousData, format!("row {} {why}", row.line()))
        .hint("remove it, or give it another label if it is data")
}

//! Splits a table's text into rows and cells.

use std::borrow::Cow;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::cell::Kind;

/// Rows that are looked at to find the separator and the header.
pub(super) const SAMPLE: usize = 50;

pub(super) struct Rows<'f> {
    file: &'f [u8],
    reader: Reader<&'f [u8]>,
    separator: Option<u8>,
}

#[derive(Clone, Default)]
pub(super) struct Row<'f> {
    /// All that comes before it in the file, and its own text.
    before: &'f [u8],
    pub text: &'f [u8],
    cells: ByteRecord,
}

impl<'f> Rows<'f> {
    pub fn new(file: &'f [u8], separator: Option<u8>) -> Rows<'f> {
        // A table holds no NUL, so that separates nothing.
        let reader = ReaderBuilder::new()
            .delimiter(separator.unwrap_or(0))
            .has_headers(false)
            .flexible(true)
            .from_reader(file);
        Rows {
            file,
            reader,
            separator,
        }
    }

    /// Reads the next line that has any text into `row`, and says whether there was one.
    pub fn read(&mut self, row: &mut Row<'f>) -> bool {
        let start = self.reader.position().byte() as usize;
        // Nothing can go wrong in reading flexible rows from memory.
        if !self
            .reader
            .read_byte_record(&mut row.cells)
            .unwrap_or(false)
        {
            return false;
        }
        let read = &self.file[start..self.reader.position().byte() as usize];
        let gap = read
            .iter()
            .take_while(|byte| b"\r\n".contains(byte))
            .count();
        (row.before, row.text) = (&self.file[..start + gap], read[gap..].trim_ascii());
        if self.separator == Some(b' ') {
            row.cells = row
                .cells
                .iter()
                .filter(|cell| !cell.trim_ascii().is_empty())
                .collect();
        }
        true
    }
}

impl<'f> Iterator for Rows<'f> {
    type Item = Row<'f>;

    fn next(&mut self) -> Option<Row<'f>> {
        let mut row = Row::default();
        self.read(&mut row).then_some(row)
    }
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.cells.get(column).unwrap_or_default().trim_ascii())
    }

    pub fn kind(&self, column: usize) -> Kind {
        Kind::of(&self.cell(column))
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Up to its last cell that holds something.
    pub fn width(&self) -> usize {
        self.cells
            .iter()
            .rposition(|cell| !cell.trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| !cell.trim_ascii().is_empty())
            .count()
    }

    /// Counted from 1, as an editor does.
    pub fn line(&self) -> usize {
        1 + line_endings(self.before)
    }

    /// Where it begins in the file.
    pub fn offset(&self) -> usize {
        self.before.len()
    }

    /// `""` is not: pandas writes that for a missing value in a single column.
    pub fn is_blank(&self) -> bool {
        self.width() == 0 && self.text != b"\"\""
    }

    pub fn follows_empty_line(&self) -> bool {
        let text = self.before.trim_ascii_end();
        !text.is_empty() && line_endings(&self.before[text.len()..]) > 1
    }

    pub fn is_comment(&self) -> bool {
        self.text.starts_with(b"# ") || self.text == b"#" || self.text.starts_with(b"sep=")
    }

    /// Such a quote swallows the rows below it.
    pub fn has_open_quote(&self) -> bool {
        let spans_lines = self.text.iter().any(|byte| b"\r\n".contains(byte));
        spans_lines
            && (self.is_comment()
                || self.text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1)
    }
}

fn line_endings(text: &[u8]) -> usize {
    let count = |ending: u8| text.iter().filter(|&&byte| byte == ending).count();
    count(b'\n').max(count(b'\r'))
}

/// The first rows that are neither blank nor comments.
pub(super) fn sample(file: &[u8], separator: Option<u8>) -> Vec<Row<'_>> {
    Rows::new(file, separator)
        .filter(|row| !row.is_blank() && !row.is_comment())
        .take(SAMPLE)
        .collect()
}

/// The separator that splits numbers off most rows, and that gives the most rows one width. Text
/// has spaces too, so they come last.
pub(super) fn find_separator(file: &[u8]) -> u8 {
    if let [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] = *file {
        return separator;
    }
    let score = |separator: u8| {
        let rows = sample(file, Some(separator));
        let has_digit = |row: &&Row| row.text.iter().any(u8::is_ascii_digit);
        let split: Vec<&Row> = rows.iter().filter(|row| row.len() > 1).collect();
        let has_number = |row: &&Row| (0..row.len()).any(|column| row.kind(column) == Kind::Number);
        let splits_most = 2 * split.iter().copied().filter(has_digit).count()
            >= rows.iter().filter(has_digit).count().max(1);
        let most_alike = split
            .iter()
            .map(|row| {
                split
                    .iter()
                    .filter(|other| other.len() == row.len())
                    .count()
            })
            .max();
        let is_truths = !rows.iter().any(|row| has_digit(&row));
        most_alike.filter(|_| (splits_most || is_truths) && split.iter().any(has_number))
    };
    let best = [b'|', b',', b';', b'\t']
        .into_iter()
        .filter_map(|separator| Some((score(separator)?, separator)));
    match best.max_by_key(|&(score, _)| score) {
        Some((_, separator)) => separator,
        None if score(b' ').is_some() => b' ',
        None if sample(file, None).len() == 1 && file.contains(&b'\t') => b'\t',
        None => b',',
    }
}

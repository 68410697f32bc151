//! Finds where a table's data begins, and what its columns are called.

use super::cell::{Kind, number};
use super::rows::{Row, Rows, sample};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::tools::data::files::fields::Fields;
use crate::tools::data::{Choice, Choices, Mark, Refusal, Request, is_record};

/// A spreadsheet takes a cell that begins with one of these for a formula, unless `'` comes first.
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

pub(super) struct Heading {
    /// By column, if there is a header. A column without a name has an empty one.
    pub names: Option<Vec<String>>,
    /// The rows of title above that.
    pub titles: usize,
    /// Where the first row of data begins in the file.
    pub start: usize,
    pub width: usize,
}

pub(super) fn find(
    file: &[u8],
    separator: Option<u8>,
    request: Request,
) -> Result<Heading, Refusal> {
    let choices = request.choices;
    let rows = sample(file, separator);
    let fields = is_record(request.element).then(|| Fields::of(request.element.ty()));
    let names_fields = |row: &Row| {
        (fields.as_ref()).is_some_and(|fields| fields.find(&cells(row), "column").is_ok())
    };
    let titles = (0..rows.len())
        .take_while(|&at| is_title(&rows[at..]) && !names_fields(&rows[at]))
        .count();
    let Some((first, below)) = rows[titles..].split_first() else {
        return Ok(Heading {
            names: None,
            titles,
            start: file.len(),
            width: 0,
        });
    };
    let has_header = match choices.header {
        Some(has_header) => has_header,
        None => names_fields(first) || is_header(first, below, choices)?,
    };
    if has_header {
        let mut names = cells(first);
        if has_row_names(first, below) {
            names.insert(0, String::new());
        }
        let start = below.first().map_or(file.len(), Row::offset);
        return Ok(Heading {
            width: names.len(),
            names: Some(names),
            titles,
            start,
        });
    }
    let is_under_one_name = titles > 0 && !first.follows_empty_line();
    let has_unit = (1..first.width())
        .any(|column| first.kind(column - 1) == Kind::Number && first.kind(column) == Kind::Label);
    if choices.separator.is_none() && separator == Some(b' ') && (is_under_one_name || has_unit) {
        let message = format!(
            "row {} is either one cell, or {} with spaces between them",
            first.line(),
            first.width()
        );
        return Err(Refusal::ambiguous(
            message,
            [None, separator].map(Choice::Separator),
        ));
    }
    let is_named_tsv = request.file_name.to_ascii_lowercase().ends_with(".tsv");
    if choices.separator.is_none()
        && may_be_one_column(&rows[titles..], is_under_one_name || is_named_tsv)
    {
        let message = format!(
            "row {} is either one number, or a number for each of {} columns",
            first.line(),
            first.width()
        );
        return Err(Refusal::ambiguous(
            message,
            [None, separator].map(Choice::Separator),
        ));
    }
    if let Some(last) = rows[..titles]
        .last()
        .filter(|last| may_lack_numbers(last, first))
    {
        let error = Diagnostic::error(
            Code::AmbiguousData,
            format!("row {} may be a title, or lack its numbers", last.line()),
        );
        return Err(error
            .hint("fill it in, or put an empty line below it")
            .into());
    }
    let names = commented_header(file, separator, first).filter(|_| choices.header.is_none());
    Ok(Heading {
        names,
        titles,
        start: first.offset(),
        width: first.width().max(1),
    })
}

/// Whether what looks like a title could also be a row like the `next`, whose other cells are
/// empty.
fn may_lack_numbers(title: &Row, next: &Row) -> bool {
    title.len() == next.len()
        && next.kind(title.width() - 1) == Kind::Label
        && !next.follows_empty_line()
}

fn cells(row: &Row) -> Vec<String> {
    let name = |column| {
        let cell = row.cell(column);
        match cell.strip_prefix('\'') {
            Some(name) if name.starts_with(FORMULA) => name.into(),
            _ => cell.into(),
        }
    };
    (0..row.width()).map(name).collect()
}

/// A name in a header, which stays one cell of text whatever it holds.
pub(super) fn as_cell(name: &str) -> String {
    if name
        .chars()
        .all(|c| c.is_alphanumeric() || "_.[]".contains(c))
    {
        return name.into();
    }
    let name = name.replace(char::is_control, " ").replace('"', "\"\"");
    let name = name.trim();
    let mark = if name.starts_with(FORMULA) { "'" } else { "" };
    format!("\"{mark}{name}\"")
}

/// A title is a lone cell of text above a wider table, or a line of text with an empty line and a
/// header below it.
fn is_title(rows: &[Row]) -> bool {
    let [row, below @ ..] = rows else {
        return false;
    };
    let Some(next) = below.first() else {
        return false;
    };
    let begins_with_text = row.filled() > 0 && row.kind(row.width() - row.filled()) == Kind::Label;
    let is_wide = below.last().is_some_and(|last| last.filled() > 1);
    let is_names = (0..next.width()).all(|column| next.kind(column) == Kind::Label);
    let is_above_wider =
        row.filled() == 1 && is_wide && !is_index_header(row, below) && !has_row_names(row, below);
    begins_with_text && (is_above_wider || (next.follows_empty_line() && is_names))
}

/// R's `write.table` begins each row with a name in quotes, and gives that column no cell in the
/// header.
fn has_row_names(header: &Row, below: &[Row]) -> bool {
    let is_named = |row: &Row| row.len() == header.len() + 1 && row.text.starts_with(b"\"");
    header.text.starts_with(b"\"") && !below.is_empty() && below.iter().all(is_named)
}

/// pandas and R leave the cell above their index empty.
fn is_index_header(row: &Row, below: &[Row]) -> bool {
    let has_index = !below.is_empty() && below.iter().all(|row| !row.cell(0).is_empty());
    row.cell(0).is_empty() && row.width() > 1 && has_index
}

fn is_header(first: &Row, below: &[Row], choices: &Choices) -> Result<bool, Refusal> {
    let columns = || 0..first.width();
    let holds_data = |column: usize| below.iter().any(|row| row.kind(column).is_data());
    let is_label = |column: usize| first.kind(column) == Kind::Label;
    let is_position = |text: &str| {
        text.parse()
            .is_ok_and(|number| (1..=first.width()).contains(&number))
    };
    let is_chosen = |column: usize| {
        choices
            .column
            .as_ref()
            .is_some_and(|chosen| first.cell(column) == *chosen && !is_position(chosen))
    };
    let is_only_names =
        columns().all(is_label) && first.width() == first.len() && first.width() > 0;
    if is_only_names
        || columns().any(|column| {
            (is_label(column) && holds_data(column)) || (is_chosen(column) && !is_label(column))
        })
    {
        return Ok(true);
    }
    let is_counted = below
        .iter()
        .enumerate()
        .all(|(index, row)| row.cell(0).parse() == Ok(index));
    if is_index_header(first, below) && (is_counted || !holds_data(0) || counts_up(first, 1, 0..=0))
    {
        return Ok(true);
    }
    let is_whole = |column: usize| first.cell(column).parse::<u32>().is_ok();
    let is_word =
        |column: usize| is_label(column) && first.cell(column).starts_with(char::is_alphabetic);
    let is_words_and_counts = is_word(0)
        && columns().all(|column| is_word(column) || is_whole(column))
        && columns().any(is_whole);
    let has_no_count = |range: std::ops::RangeInclusive<u32>| {
        below.iter().all(|row| {
            columns().all(|column| {
                !row.cell(column)
                    .parse()
                    .is_ok_and(|count| range.contains(&count))
            })
        })
    };
    // pandas numbers the columns that have no names.
    let goes_on = below
        .first()
        .is_some_and(|next| counts_up(next, 0, first.width()..=first.width()));
    let is_numbering = counts_up(first, 0, 0..=0)
        && (has_no_count(0..=u32::MAX) || (first.width() > 2 && !goes_on));
    let is_years =
        first.width() > 1 && counts_up(first, 0, 1900..=2100) && has_no_count(1900..=2100);
    if !below.is_empty() && (is_words_and_counts || is_numbering || is_years) {
        let message = format!("row {} may be a header, or data", first.line());
        return Err(Refusal::ambiguous(
            message,
            [true, false].map(Choice::Header),
        ));
    }
    Ok(false)
}

/// Whether a row's cells from some column on are whole numbers that go up by one, from one of
/// `starts`.
fn counts_up(row: &Row, from: usize, starts: std::ops::RangeInclusive<usize>) -> bool {
    let start = row
        .cell(from)
        .parse()
        .ok()
        .filter(|start| starts.contains(start));
    start.is_some_and(|start| {
        (from..row.width()).all(|column| row.cell(column).parse() == Ok(start + column - from))
    })
}

/// Whether each line could be one number, whose marks were taken for separators. `1,2` alone is
/// two.
fn may_be_one_column(rows: &[Row], is_one_expected: bool) -> bool {
    let is_padded = |cell: &str| cell.len() > 1 && cell.starts_with('0') && !cell.starts_with("0.");
    let is_odd = |row: &Row| {
        let is_spaced = row.text.contains(&b' ') && row.text.contains(&b',');
        row.text.contains(&b'.')
            || is_spaced
            || (1..row.width()).any(|column| is_padded(&row.cell(column)))
    };
    let mut split = rows.iter().filter(|row| row.width() > 1);
    are_single_numbers(rows) && split.any(|row| is_one_expected || is_odd(row))
}

pub(super) fn are_single_numbers(rows: &[Row]) -> bool {
    let is_number = |row: &Row, mark| number(&String::from_utf8_lossy(row.text), mark).is_some();
    [Mark::Point, Mark::Comma]
        .into_iter()
        .any(|mark| rows.iter().all(|row| is_number(row, mark)))
}

/// `numpy.savetxt` writes its header as a comment, just above the data.
fn commented_header(file: &[u8], separator: Option<u8>, first: &Row) -> Option<Vec<String>> {
    let above = Rows::new(file, separator)
        .take_while(|row| row.offset() < first.offset())
        .last()?;
    let names = cells(&Rows::new(above.text.strip_prefix(b"# ")?, separator).next()?);
    (names.len() == first.width() && names.iter().any(|name| Kind::of(name) == Kind::Label))
        .then_some(names)
}

//! CSV and TSV, as people save them: any common separator, a title, a header, an index, comments
//! and empty rows.

mod cell;
mod columns;
mod heading;
mod rows;
mod totals;

use self::cell::Kind;
use self::columns::Columns;
use self::heading::Heading;
use self::rows::{Row, Rows};
use self::totals::Labels;
use super::choices::Separator;
use super::format::without_mark;
use super::numbers::{Numbers, components, full_shape, texts};
use super::{Choice, Loaded, Mark, Refusal, Request, invalid};
use crate::base::diagnostic::{Code, Diagnostic, counted, quoted};
use crate::run::outcome::Output;
use crate::tools::data::columns::{Column, is_record};

struct Table<'f> {
    file: &'f [u8],
    separator: Option<u8>,
    heading: Heading,
}

/// The first row of data that comes after empty rows or comments, and how many such gaps there are.
struct Gaps {
    line: usize,
    count: usize,
}

pub(super) fn read(file: &[u8], request: Request) -> Result<Loaded, Refusal> {
    if file.contains(&0) {
        return Err(
            Diagnostic::error(Code::InvalidData, "this is not a UTF-8 table")
                .hint("save it as CSV in UTF-8")
                .into(),
        );
    }
    let file = without_mark(file);
    let Separator(separator) = request
        .choices
        .separator
        .unwrap_or_else(|| Separator(Some(rows::find_separator(file))));
    let table = Table {
        file,
        separator,
        heading: heading::find(file, separator, request)?,
    };
    let mut columns = Columns::new(&table.heading);
    let mut labels = Labels::default();
    let gaps = table.each_row(|row| {
        table.check(row)?;
        labels.see(row)?;
        columns.see(row);
        Ok(())
    })?;
    let chosen = columns.choose(request)?;
    if !chosen.contains(&0) {
        labels.refuse_odd_ends()?;
    }
    let numbers = table
        .convert(&chosen, request)
        .map_err(|refusal| match refusal.offers[..] {
            [] => refusal.offering(columns.offers(request)),
            _ => refusal,
        })?;

    let (rows, count) = (columns.rows() as u64, chosen.len() as u64);
    // A single row or column is a plain list, unless that would cut a named column into vectors.
    let is_named = table.heading.names.is_some() || request.choices.column.is_some();
    let is_list = rows == 0
        || ((rows == 1 || count == 1)
            && !is_record(request.element)
            && !request.is_matrix
            && (components(request.element) == 1 || !is_named));
    let shape = if is_list {
        vec![rows * count]
    } else {
        vec![rows, count]
    };
    let mut origin = columns.describe(&chosen, request);
    if table.heading.titles > 0 {
        origin += &format!(", below {} of title", counted(table.heading.titles, "row"));
    }
    if let Some(Gaps { line, count }) = gaps {
        let more = if count > 1 {
            format!(" and {}", counted(count - 1, "later row"))
        } else {
            String::new()
        };
        origin += &format!(", passing over empty rows or comments before row {line}{more}");
    }
    let loaded = numbers
        .finish(&shape, &origin)
        .map_err(|refusal| refusal.offering(columns.offers(request)))?;
    Ok(Loaded {
        offers: columns.offers(request),
        ..loaded
    })
}

impl<'f> Table<'f> {
    /// Calls `visit` with each row of data.
    fn each_row(
        &self,
        mut visit: impl FnMut(&Row<'f>) -> Result<(), Refusal>,
    ) -> Result<Option<Gaps>, Refusal> {
        let (mut rows, mut row) = (Rows::new(self.file, self.separator), Row::default());
        let (mut gaps, mut is_after_gap) = (None, false);
        while rows.read(&mut row) {
            if row.has_open_quote() {
                return Err(invalid(format!(
                    "row {} opens a quote that takes in the rows below it",
                    row.line()
                )));
            } else if row.offset() < self.heading.start {
                continue;
            } else if row.is_blank() || row.is_comment() {
                is_after_gap = true;
                continue;
            }
            if std::mem::take(&mut is_after_gap)
                || (row.offset() > self.heading.start && row.follows_empty_line())
            {
                gaps.get_or_insert_with(|| Gaps {
                    line: row.line(),
                    count: 0,
                })
                .count += 1;
            }
            visit(&row)?;
        }
        Ok(gaps)
    }

    fn check(&self, row: &Row) -> Result<(), Refusal> {
        let width = self.heading.width;
        if row.len() < width || row.width() > width {
            let found = counted(
                if row.len() < width {
                    row.len()
                } else {
                    row.width()
                },
                "column",
            );
            let refusal = invalid(format!(
                "row {} has {found}, where the table has {width}",
                row.line()
            ));
            let data = rows::sample(&self.file[self.heading.start..], self.separator);
            return Err(refusal
                .offering(heading::are_single_numbers(&data).then_some(Choice::Separator(None))));
        }
        Ok(())
    }

    /// Reads the numbers with the one decimal mark that suits them all.
    fn convert(&self, columns: &[usize], request: Request) -> Result<Numbers, Refusal> {
        if let Some(mark) = request.choices.decimal {
            return self.convert_with(mark, columns, request);
        }
        // Semicolons part the cells where commas are decimal.
        let mut may_have_commas = self.separator == Some(b';');
        if self.file.contains(if self.separator == Some(b',') {
            &b'"'
        } else {
            &b','
        }) {
            self.each_row(|row| {
                may_have_commas |= columns.iter().any(|&column| row.cell(column).contains(','));
                Ok(())
            })?;
        }
        let by_point = self.convert_with(Mark::Point, columns, request);
        if !may_have_commas {
            return by_point;
        }
        match (by_point, self.convert_with(Mark::Comma, columns, request)) {
            (Ok(by_point), Ok(by_comma)) if by_point.is_same(&by_comma) => Ok(by_point),
            // That one reading gives numbers that do not fit the buffer is no reason to think that
            // the other was meant.
            (by_point, by_comma) => match self.readings(columns)? {
                Readings::Differ(place) => {
                    let message =
                        format!("{place} has either a decimal mark, or a mark between thousands");
                    Err(Refusal::ambiguous(
                        message,
                        [Mark::Point, Mark::Comma].map(Choice::Decimal),
                    ))
                }
                Readings::Only(Mark::Point) => by_point,
                Readings::Only(Mark::Comma) => by_comma,
            },
        }
    }

    /// Which decimal mark reads more of the cells.
    fn readings(&self, columns: &[usize]) -> Result<Readings, Refusal> {
        let mut by_point = 0;
        let mut by_comma = 0;
        let mut differing = None;
        self.each_row(|row| {
            for &column in columns {
                let text = row.cell(column);
                match (
                    cell::number(&text, Mark::Point),
                    cell::number(&text, Mark::Comma),
                ) {
                    (Some(_), None) => by_point += 1,
                    (None, Some(_)) => by_comma += 1,
                    (Some(one), Some(other))
                        if differing.is_none() && text.contains(['.', ',']) && one != other =>
                    {
                        differing = Some(format!("{}: {}", place(row, column), quoted(&text)));
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(match differing {
            Some(place) if by_point + by_comma == 0 => Readings::Differ(place),
            _ => Readings::Only(if by_comma > by_point {
                Mark::Comma
            } else {
                Mark::Point
            }),
        })
    }

    fn convert_with(
        &self,
        mark: Mark,
        columns: &[usize],
        request: Request,
    ) -> Result<Numbers, Refusal> {
        let mut numbers = Numbers::new(request.element);
        self.each_row(|row| {
            for &column in columns {
                let text = row.cell(column);
                if !cell::number(&text, mark).is_some_and(|number| numbers.push(number)) {
                    let found = if text.is_empty() {
                        "an empty cell".into()
                    } else {
                        quoted(&text)
                    };
                    let refusal = invalid(format!(
                        "{}: {found} is not a valid {}",
                        place(row, column),
                        numbers.wanted()
                    ));
                    let may_be_header = row.offset() == self.heading.start
                        && self.heading.names.is_none()
                        && row.kind(column) != Kind::Number;
                    return Err(refusal.offering(may_be_header.then_some(Choice::Header(true))));
                }
            }
            Ok(())
        })?;
        Ok(numbers)
    }
}

enum Readings {
    Only(Mark),
    /// Both read every cell, but not alike at this place.
    Differ(String),
}

fn place(row: &Row, column: usize) -> String {
    format!("row {}, column {}", row.line(), column + 1)
}

/// Whether a file is text that is largely numbers. Raw data is all but never that.
pub(super) fn is_plainly_numbers(file: &[u8]) -> bool {
    let mut start = without_mark(&file[..file.len().min(4096)]).to_vec();
    // UTF-16, which is then refused by name.
    if let [0xff, 0xfe, rest @ ..] = &start[..] {
        start = rest.iter().copied().filter(|&byte| byte != 0).collect();
    }
    let start = String::from_utf8_lossy(&start);
    let is_gap = |c: char| c.is_whitespace() || ",;|[]{}\"".contains(c);
    let words: Vec<&str> = start
        .split(is_gap)
        .filter(|word| !word.is_empty())
        .collect();
    let numbers = words
        .iter()
        .filter(|word| Kind::of(word) == Kind::Number)
        .count();
    let is_text = !start.contains(|c: char| c.is_control() && !"\t\r\n".contains(c));
    is_text && start.contains(is_gap) && numbers > 0 && 5 * numbers >= words.len()
}

/// Only structs get a header.
pub(super) fn write(output: &Output, separator: &str) -> Vec<u8> {
    let element = output.element;
    let columns = match full_shape(output)[..] {
        [_, .., last] if element.ty().is_scalar() => last as usize,
        _ => components(element),
    };
    let mut text = String::new();
    if is_record(element) {
        let name = |column: Column| heading::as_cell(&column.name(element));
        let names: Vec<String> = Column::all(element).into_iter().map(name).collect();
        text = names.join(separator) + "\n";
    }
    for (index, number) in texts(output).enumerate() {
        text.extend([
            &*number,
            if (index + 1) % columns == 0 {
                "\n"
            } else {
                separator
            },
        ]);
    }
    text.into_bytes()
}

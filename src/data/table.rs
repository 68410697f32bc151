//! CSV and TSV, as people save them: any common separator, a title, a header, empty rows.

use csv::{ByteRecord, ReaderBuilder, Trim};

use crate::diagnostic::{Diagnostic, counted, quoted};
use crate::ir::{Element, Scalar, Type};
use crate::value::{self, Radix, element_words};

/// Rows that are looked at to find the separator and the header.
const SAMPLE: usize = 50;

struct Table<'f> {
    file: &'f [u8],
    separator: u8,
    header: Option<Vec<String>>,
    /// How many rows come before the data, and the first row of that.
    skipped: usize,
    first: Vec<String>,
}

/// The columns that hold numbers, by header or else by number.
pub fn columns(file: &[u8]) -> Vec<String> {
    let table = Table::new(file);
    table.numeric_columns().into_iter().map(|column| table.name(column)).collect()
}

pub(super) fn decode(file: &[u8], element: Element, buffer: &str, column: Option<&str>) -> Result<Vec<u8>, Diagnostic> {
    if file.contains(&0) {
        return Err(Diagnostic::error("this is not a UTF-8 table").hint("save it as CSV in UTF-8"));
    }
    let (table, ty) = (Table::new(file), element.ty());
    if table.may_have_decimal_commas() {
        return Err(Diagnostic::error("the table is either one column with decimal commas, or two columns")
            .hint("write numbers with a decimal point, or give each column a header"));
    }
    let (chosen, mut bytes) = (table.choose(ty, buffer, column)?, Vec::new());
    let width = table.header.as_ref().unwrap_or(&table.first).len();
    for row in rows(file, table.separator).skip(table.skipped) {
        let line = || line_of(file, &row);
        if row.len() != width
            && (row.len() < table.first.len().min(width) || row.iter().skip(width).any(|cell| !cell.is_empty()))
        {
            return Err(Diagnostic::error(format!(
                "row {} has {}, where the table has {width}",
                line(),
                counted(row.len(), "column")
            )));
        }
        let label = row[0].strip_suffix(b":").unwrap_or(&row[0]);
        if ["total", "totals", "subtotal", "grand total", "sum"]
            .iter()
            .any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
        {
            return Err(Diagnostic::error(format!("row {} looks like a total of other rows", line()))
                .hint("remove it, or give it another label if it is data"));
        }
        for &column in &chosen {
            let cell = String::from_utf8_lossy(row.get(column).unwrap_or_default());
            let words = parse(ty.scalar, &cell, table.separator)
                .filter(|words| element != Element::Byte || words[0] < 256)
                .ok_or_else(|| {
                    let found = if cell.is_empty() { "an empty cell".into() } else { quoted(&cell) };
                    let error = Diagnostic::error(format!(
                        "row {}, column {}: {found} is not a valid {}",
                        line(),
                        column + 1,
                        if element == Element::Byte { "byte" } else { ty.scalar.name() }
                    ));
                    if cell.contains(',') {
                        error.hint("write numbers with a decimal point, and no thousands separator")
                    } else {
                        error
                    }
                })?;
            bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()).take(element.bytes()));
        }
    }
    Ok(bytes)
}

/// One row for each element, and no header, so that no text of the user's enters the file.
pub(super) fn encode(bytes: &[u8], element: Element, separator: &str) -> Vec<u8> {
    let (scalar, mut text) = (Type::scalar(element.ty().scalar), String::new());
    for index in 0..bytes.len() / element.bytes() {
        for (position, words) in element_words(element, bytes, index).chunks(scalar.words()).enumerate() {
            text.extend([if position > 0 { separator } else { "" }, &value::show(scalar, words, Radix::Decimal)]);
        }
        text.push('\n');
    }
    text.into_bytes()
}

/// Where commas do not separate cells, one may be a decimal comma, unless it could as well mark thousands.
fn parse(scalar: Scalar, cell: &str, separator: u8) -> Option<value::Words> {
    value::parse(scalar, cell).or_else(|| {
        let (whole, fraction) = cell.split_once(',').filter(|_| separator != b',')?;
        (fraction.len() != 3 || whole.trim_start_matches('-') == "0")
            .then(|| value::parse(scalar, &format!("{whole}.{fraction}")))?
    })
}

fn is_number(cell: &str) -> bool {
    value::parse(Scalar::Bool, cell).is_some()
        || value::parse(Scalar::U64, cell).is_some()
        || cell.replace(',', "").parse::<f64>().is_ok()
}

/// The rows that hold something.
fn rows(file: &[u8], separator: u8) -> impl Iterator<Item = ByteRecord> {
    let reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).trim(Trim::All).from_reader(file);
    // Nothing can go wrong in reading flexible rows from memory.
    let rows = reader.into_byte_records().map_while(Result::ok);
    let rows = rows.map(move |row| if separator == b' ' { without_gaps(&row) } else { row });
    rows.filter(|row| {
        row.iter().any(|cell| !cell.is_empty()) && !row[0].starts_with(b"# ") && !row[0].starts_with(b"sep=")
    })
}

fn without_gaps(row: &ByteRecord) -> ByteRecord {
    let mut cells: ByteRecord = row.iter().filter(|cell| !cell.is_empty()).collect();
    cells.set_position(row.position().cloned());
    cells
}

/// The reader places a row where the one before it ended, which may be some empty lines earlier.
fn line_of(file: &[u8], row: &ByteRecord) -> usize {
    let at = row.position().map_or(0, |position| position.byte() as usize);
    let start = at + file[at..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
    let count = |ending: u8| file[..start].iter().filter(|&&byte| byte == ending).count();
    1 + count(b'\n').max(count(b'\r'))
}

impl Table<'_> {
    fn new(file: &[u8]) -> Table<'_> {
        let sample = |separator| -> Vec<(usize, Vec<String>)> {
            let cells = |row: ByteRecord| {
                (line_of(file, &row), row.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect())
            };
            rows(file, separator).take(SAMPLE).map(cells).collect()
        };
        // The separator is the first that splits most rows. Spaces must split into numbers, since text has them too.
        let splits = |&separator: &u8| {
            let rows = sample(separator);
            let is_split =
                |cells: &[String]| cells.len() > 1 && (separator != b' ' || cells.iter().all(|cell| is_number(cell)));
            let has_number = |cells: &[String]| cells.iter().any(|cell| is_number(cell));
            let data = || rows.iter().filter(|row| has_number(&row.1) || row.1.len() > 1);
            data().filter(|row| is_split(&row.1)).count() * 2 > data().count()
                && data().any(|row| row.1.len() > 1 && has_number(&row.1))
        };
        let separator = [b'\t', b';', b',', b'|', b' '].into_iter().find(splits).unwrap_or(b',');
        let rows = sample(separator);
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_text = |cells: &[String]| !cells.iter().any(|cell| is_number(cell));
        let is_wide = rows.last().is_some_and(|row| filled(&row.1) > 1);
        // A title is a lone cell of text: above a wider table, or with an empty line below it.
        let is_title = |pair: &[(usize, Vec<String>)]| {
            is_text(&pair[0].1)
                && ((is_wide && filled(&pair[0].1) == 1) || (pair[1].0 > pair[0].0 + 1 && is_text(&pair[1].1)))
        };
        let titles = rows.windows(2).take_while(|pair| is_title(pair)).count();
        let header = rows.get(titles).map(|row| row.1.clone()).filter(|cells| is_text(cells));
        let skipped = titles + usize::from(header.is_some());
        Table { file, separator, header, skipped, first: rows.get(skipped).map_or(Vec::new(), |row| row.1.clone()) }
    }

    /// `price` above `1,5` is a header above one number, or a title above two.
    fn may_have_decimal_commas(&self) -> bool {
        let is_digits = |cell: &[u8]| cell.strip_prefix(b"-").unwrap_or(cell).iter().all(u8::is_ascii_digit);
        let mut data = rows(self.file, b',').skip(self.skipped).take(SAMPLE);
        let is_under_lone_cell = self.header.is_none() && self.skipped > 0 && self.separator == b',';
        is_under_lone_cell && data.all(|row| row.len() <= 2 && row.iter().all(is_digits))
    }

    fn numeric_columns(&self) -> Vec<usize> {
        let sample: Vec<ByteRecord> = rows(self.file, self.separator).skip(self.skipped).take(SAMPLE).collect();
        let has_number = |&column: &usize| {
            sample.iter().any(|row| row.get(column).is_some_and(|cell| is_number(&String::from_utf8_lossy(cell))))
        };
        (0..self.first.len()).filter(has_number).collect()
    }

    fn name(&self, column: usize) -> String {
        self.header
            .as_ref()
            .and_then(|header| header.get(column))
            .filter(|name| !name.is_empty())
            .map_or_else(|| (column + 1).to_string(), String::clone)
    }

    /// The columns whose cells fill the buffer, row by row.
    fn choose(&self, ty: Type, buffer: &str, column: Option<&str>) -> Result<Vec<usize>, Diagnostic> {
        let named = |name: &str| {
            self.header.iter().flatten().position(|header| header.to_lowercase() == name.trim().to_lowercase())
        };
        let (numeric, components) = (self.numeric_columns(), ty.words() / ty.scalar.words());
        let names = || numeric.iter().map(|&column| quoted(&self.name(column))).collect::<Vec<_>>().join(", ");
        let filled = self.first.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        match column {
            _ if self.first.is_empty() => Ok(Vec::new()),
            Some(column) => {
                let numbered = column
                    .parse::<usize>()
                    .ok()
                    .filter(|number| (1..=self.first.len()).contains(number))
                    .map(|number| number - 1);
                let unknown = || {
                    Diagnostic::error(format!("the table has no column {}", quoted(column)))
                        .hint(format!("those with numbers are {}", names()))
                };
                Ok(vec![named(column).or(numbered).ok_or_else(unknown)?])
            }
            None if let Some(column) = named(buffer).filter(|_| components == 1) => Ok(vec![column]),
            None if numeric.len() == components => Ok(numeric),
            // Numbers alone are a matrix.
            None if self.header.is_none() || filled == 1 => Ok((0..filled).collect()),
            None if numeric.is_empty() => Err(Diagnostic::error("the table has no column of numbers")),
            None => Err(Diagnostic::error(format!("the table has several columns of numbers: {}", names()))
                .hint("choose one with `--column NAME=COLUMN`")),
        }
    }
}

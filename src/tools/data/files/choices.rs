//! What a user can say about a file that has several readings.

use serde::{Deserialize, Serialize};

use super::Format;
use crate::base::diagnostic::{Code, Diagnostic, quoted};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    Format(Format),
    /// A column of a table, by its header, by its number from 1 or as `#2`; several, with commas
    /// between; or `all`. Also an array of an `.npz` file, or a key of a JSON object.
    Column(String),
    /// Whether a table's first row is a header.
    Header(bool),
    /// Without one, each line is one cell.
    Separator(Option<u8>),
    Decimal(Mark),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub(super) format: Option<Format>,
    pub(super) column: Option<String>,
    pub(super) header: Option<bool>,
    /// Chosen, and then perhaps none.
    pub(super) separator: Option<Separator>,
    pub(super) decimal: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Separator(pub Option<u8>);

/// Why a file was not read, and the choices that would settle that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub diagnostic: Box<Diagnostic>,
    pub offers: Vec<Choice>,
}

const SEPARATORS: [(&str, Option<u8>); 6] = [
    ("comma", Some(b',')),
    ("semicolon", Some(b';')),
    ("tab", Some(b'\t')),
    ("bar", Some(b'|')),
    ("space", Some(b' ')),
    ("none", None),
];

impl Choice {
    /// Reads an option of the command line, such as `header` with `yes`.
    pub fn parse(option: &str, value: &str) -> Result<Choice, String> {
        if option == "column" {
            return Ok(Choice::Column(value.into()));
        }
        let all = (Format::ALL.map(Choice::Format).into_iter())
            .chain([true, false].map(Choice::Header))
            .chain(SEPARATORS.map(|(_, separator)| Choice::Separator(separator)))
            .chain([Mark::Point, Mark::Comma].map(Choice::Decimal));
        let known: Vec<Choice> = all.filter(|choice| choice.option() == option).collect();
        let found = known
            .iter()
            .find(|choice| choice.value().eq_ignore_ascii_case(value));
        found.cloned().ok_or_else(|| {
            format!(
                "expected one of {}",
                known
                    .iter()
                    .map(Choice::value)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        })
    }

    pub fn option(&self) -> &'static str {
        match self {
            Choice::Format(_) => "format",
            Choice::Column(_) => "column",
            Choice::Header(_) => "header",
            Choice::Separator(_) => "separator",
            Choice::Decimal(_) => "decimal",
        }
    }

    pub fn value(&self) -> &str {
        match self {
            Choice::Format(format) => format.name(),
            Choice::Column(name) => name,
            Choice::Header(true) => "yes",
            Choice::Header(false) => "no",
            Choice::Separator(wanted) => SEPARATORS
                .iter()
                .find(|(_, separator)| separator == wanted)
                .map_or("", |(name, _)| name),
            Choice::Decimal(Mark::Point) => "point",
            Choice::Decimal(Mark::Comma) => "comma",
        }
    }

    /// For a list to pick from.
    pub fn label(&self) -> String {
        match self {
            Choice::Format(Format::Raw) => "Raw bytes".into(),
            Choice::Format(format) => format!("As {}", format.name()),
            Choice::Column(name) if name == "all" => "All columns".into(),
            Choice::Column(name) => name.clone(),
            Choice::Header(true) => "Row 1 is a header".into(),
            Choice::Header(false) => "Row 1 is data".into(),
            Choice::Separator(None) => "One number to a line".into(),
            Choice::Separator(_) => format!("A {} parts the cells", self.value()),
            Choice::Decimal(Mark::Point) => "Decimal point, as in 1,234.5".into(),
            Choice::Decimal(Mark::Comma) => "Decimal comma, as in 1.234,5".into(),
        }
    }
}

impl Choices {
    pub fn with(mut self, choice: Choice) -> Choices {
        match choice {
            Choice::Format(format) => self.format = Some(format),
            Choice::Column(column) => self.column = Some(column),
            Choice::Header(has_header) => self.header = Some(has_header),
            Choice::Separator(separator) => self.separator = Some(Separator(separator)),
            Choice::Decimal(mark) => self.decimal = Some(mark),
        }
        self
    }

    pub fn has(&self, choice: &Choice) -> bool {
        self.clone().with(choice.clone()) == *self
    }

    /// Refuses a choice that would have no effect.
    pub(super) fn suit(&self, format: Format) -> Result<(), Refusal> {
        let is_for_table =
            self.header.is_some() || self.separator.is_some() || self.decimal.is_some();
        let lacks = match format {
            Format::Csv | Format::Tsv => return Ok(()),
            Format::Json | Format::Npz if !is_for_table => return Ok(()),
            _ if is_for_table => "header, separator or decimal mark",
            _ if self.column.is_some() => "column",
            _ => return Ok(()),
        };
        Err(super::invalid(format!(
            "it is read as {}, which has no {lacks} to choose",
            format.name()
        )))
    }

    /// The one of a file's named parts to read: the chosen one, the one named like the buffer, or
    /// the only one.
    pub(super) fn pick(
        &self,
        names: &[String],
        buffer: &str,
        noun: &str,
    ) -> Result<usize, Refusal> {
        let position = |wanted: &str| {
            names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(wanted))
        };
        let listed = listed(names.iter().map(String::as_str));
        let message = match &self.column {
            Some(chosen)
                if let Some(at) = names
                    .iter()
                    .position(|name| name == chosen)
                    .or(position(chosen)) =>
            {
                return Ok(at);
            }
            Some(chosen) => format!("it has no {noun} {}, only {listed}", quoted(chosen)),
            None if let Some(at) = position(buffer) => return Ok(at),
            None if names.len() == 1 => return Ok(0),
            None if names.is_empty() => {
                return Err(super::invalid(format!("it has no {noun} of numbers")));
            }
            None => format!("it has several {noun}s: {listed}"),
        };
        Err(Refusal::ambiguous(
            message,
            names.iter().cloned().map(Choice::Column),
        ))
    }
}

impl Refusal {
    pub(super) fn ambiguous(message: String, offers: impl IntoIterator<Item = Choice>) -> Refusal {
        Refusal::from(Diagnostic::error(Code::AmbiguousData, message)).offering(offers)
    }

    pub(super) fn offering(mut self, offers: impl IntoIterator<Item = Choice>) -> Refusal {
        self.offers.extend(offers);
        self
    }
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Refusal {
        Refusal {
            diagnostic: diagnostic.into(),
            offers: Vec::new(),
        }
    }
}

/// Some names for a message, of which there may be thousands.
pub(super) fn listed<'n>(names: impl ExactSizeIterator<Item = &'n str>) -> String {
    const SHOWN: usize = 12;
    let more = if names.len() > SHOWN {
        format!(" and {} more", names.len() - SHOWN)
    } else {
        String::new()
    };
    names.take(SHOWN).map(quoted).collect::<Vec<_>>().join(", ") + &more
}

//! Chooses the columns of a table that fill a buffer.

use super::cell::Kind;
use super::heading::Heading;
use super::rows::Row;
use crate::base::diagnostic::{counted, quoted};
use crate::tools::data::files::choices::listed;
use crate::tools::data::files::fields::{Fields, by_name, unused};
use crate::tools::data::files::invalid;
use crate::tools::data::files::numbers::components;
use crate::tools::data::{Choice, Refusal, Request, is_record};

pub(super) struct Columns<'h> {
    names: Option<&'h [String]>,
    /// By column: whether any cell is a number or close to one, and whether any is a label.
    has_data: Vec<bool>,
    has_label: Vec<bool>,
    rows: usize,
    /// The first column is 0, 1, 2 and so on.
    is_counted: bool,
}

impl<'h> Columns<'h> {
    pub fn new(heading: &'h Heading) -> Columns<'h> {
        let unseen = vec![false; heading.width];
        Columns {
            names: heading.names.as_deref(),
            has_data: unseen.clone(),
            has_label: unseen,
            rows: 0,
            is_counted: true,
        }
    }

    pub fn see(&mut self, row: &Row) {
        for (column, has_data) in self
            .has_data
            .iter_mut()
            .enumerate()
            .filter(|(_, has_data)| !**has_data)
        {
            let kind = row.kind(column);
            *has_data = kind.is_data();
            self.has_label[column] |= kind == Kind::Label;
        }
        self.is_counted = self.is_counted && row.cell(0).parse() == Ok(self.rows);
        self.rows += 1;
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn header(&self, column: usize) -> &str {
        self.names.map_or("", |names| &names[column])
    }

    /// pandas' and R's index has no name, or the one that pandas gives it on reading it back.
    fn is_index(&self, column: usize) -> bool {
        let is_unnamed =
            |column| self.header(column).is_empty() || self.header(column).starts_with("Unnamed: ");
        self.names.is_some() && (0..=column).all(is_unnamed) && column + 1 < self.has_data.len()
    }

    /// Those that hold numbers, or have a name and no value at all.
    fn candidates(&self) -> Vec<usize> {
        let is_void = |column: usize| !self.header(column).is_empty() && !self.has_label[column];
        let is_data =
            |&column: &usize| (self.has_data[column] || is_void(column)) && !self.is_index(column);
        (0..self.has_data.len()).filter(is_data).collect()
    }

    fn named(&self, name: &str) -> Vec<usize> {
        let with = |is_same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.has_data.len())
                .filter(|&column| !name.is_empty() && is_same(self.header(column)))
                .collect()
        };
        let exact = with(&|header| header == name);
        if exact.is_empty() {
            with(&|header| header.trim_start_matches('#').to_lowercase() == name.to_lowercase())
        } else {
            exact
        }
    }

    /// The text that chooses a column, and no other.
    fn handle(&self, column: usize) -> String {
        match self.header(column) {
            _ if self.names.is_none() => (column + 1).to_string(),
            // Only a table of a few columns is worth searching for repeats.
            name if !name.is_empty()
                && (self.has_data.len() > 1000 || self.named(name) == [column]) =>
            {
                name.into()
            }
            _ => format!("#{}", column + 1),
        }
    }

    fn listed(&self, columns: &[usize]) -> String {
        let handles: Vec<String> = columns.iter().map(|&column| self.handle(column)).collect();
        listed(handles.iter().map(String::as_str))
    }

    pub fn offers(&self, request: Request) -> Vec<Choice> {
        let candidates = self.candidates();
        let each = candidates.iter().map(|&column| self.handle(column));
        let handles: Vec<String> = match components(request.element) {
            // Names that do not match are no reason to think that the order does.
            _ if is_record(request.element) => Vec::new(),
            1 if candidates.len() > 1 => each.chain(["all".into()]).collect(),
            1 => Vec::new(),
            count => each
                .collect::<Vec<_>>()
                .windows(count)
                .map(|handles| handles.join(","))
                .collect(),
        };
        handles.into_iter().map(Choice::Column).collect()
    }

    pub fn choose(&self, request: Request) -> Result<Vec<usize>, Refusal> {
        let (candidates, count) = (self.candidates(), components(request.element));
        if let Some(chosen) = &request.choices.column {
            return match chosen.trim() {
                chosen if !self.named(chosen).is_empty() => {
                    self.find(chosen, request).map(|column| vec![column])
                }
                "all" => Ok(candidates),
                chosen => chosen
                    .split(',')
                    .map(|name| self.find(name.trim(), request))
                    .collect(),
            };
        }
        if is_record(request.element) {
            return self.choose_fields(request);
        }
        let listed = self.listed(&candidates);
        let message = match candidates.len() {
            _ if count == 1 && !self.named(request.buffer).is_empty() => {
                return Ok(vec![self.find(request.buffer, request)?]);
            }
            // Its first cell says what is wrong with it.
            0 if self.has_data.len() <= 1 => return Ok((0..self.has_data.len()).collect()),
            0 => return Err(invalid("the table has no column of numbers")),
            found if found == count => return Ok(candidates),
            _ if self.names.is_none() && self.is_counted && self.rows > 2 && count == 1 => {
                "column 1 counts the rows, so it may be an index, or data".into()
            }
            _ if self.names.is_none() => return Ok(candidates),
            _ if count == 1 => format!("the table has several columns of numbers: {listed}"),
            found => format!(
                "the table has {} of numbers, {listed}, and each {} takes {count}",
                counted(found, "column"),
                request.element
            ),
        };
        Err(Refusal::ambiguous(message, self.offers(request)))
    }

    fn choose_fields(&self, request: Request) -> Result<Vec<usize>, Refusal> {
        let (width, count) = (self.has_data.len(), components(request.element));
        match self.names {
            Some(names) => Fields::of(request.element.ty()).find(names, "column"),
            None if width == count || self.rows == 0 => Ok((0..width).collect()),
            None => Err(invalid(format!(
                "the table has no header and {}, but each {} takes {count}",
                counted(width, "column"),
                request.element
            ))),
        }
    }

    fn find(&self, name: &str, request: Request) -> Result<usize, Refusal> {
        let number = name
            .trim_start_matches('#')
            .parse()
            .ok()
            .filter(|number| (1..=self.has_data.len()).contains(number));
        match (&self.named(name)[..], number) {
            (&[column], _) => Ok(column),
            ([], Some(number)) => Ok(number - 1),
            ([], None) => {
                let message = format!(
                    "the table has no column {}: those with numbers are {}",
                    quoted(name),
                    self.listed(&self.candidates())
                );
                Err(invalid(message).offering(self.offers(request)))
            }
            (several, _) => {
                let message = format!("{} columns are named {}", several.len(), quoted(name));
                Err(Refusal::ambiguous(
                    message,
                    several
                        .iter()
                        .map(|column| Choice::Column(format!("#{}", column + 1))),
                ))
            }
        }
    }

    /// Where the numbers came from, for the summary.
    pub fn describe(&self, chosen: &[usize], request: Request) -> String {
        match self.names {
            _ if !is_record(request.element) => self.describe_columns(chosen),
            Some(names) if request.choices.column.is_none() => {
                let handles: Vec<String> = (0..names.len())
                    .map(|column| match &names[column] {
                        name if name.is_empty() && self.has_data[column] => self.handle(column),
                        name => name.clone(),
                    })
                    .collect();
                format!("a table's columns, {}", by_name(&unused(&handles, chosen)))
            }
            _ => format!("{}, by position", self.describe_columns(chosen)),
        }
    }

    fn describe_columns(&self, chosen: &[usize]) -> String {
        match chosen.len() {
            all if self.names.is_none() && all == self.has_data.len() => {
                "a table without a header".into()
            }
            1 => format!("column {}", self.listed(chosen)),
            _ => format!("columns {}", self.listed(chosen)),
        }
    }
}

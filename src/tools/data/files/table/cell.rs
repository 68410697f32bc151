//! What one cell of a table holds.

use std::borrow::Cow;

use crate::tools::data::Mark;
use crate::tools::data::files::numbers::Number;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Empty, or a word for that.
    Missing,
    /// A name or a date, which nobody would take for a number.
    Label,
    /// With either decimal mark.
    Number,
    /// Close to a number, such as `$1.50` or `3 kg`. Its column counts as data, and so is never
    /// passed over.
    Amount,
}

const MISSING: [&str; 10] = [
    "", "-", "?", "na", "n/a", "#n/a", "<na>", "null", "none", "nat",
];

impl Kind {
    pub fn of(cell: &str) -> Kind {
        if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            Kind::Missing
        } else if number(cell, Mark::Point)
            .or_else(|| number(cell, Mark::Comma))
            .is_some()
        {
            Kind::Number
        } else if is_label(cell) {
            Kind::Label
        } else {
            Kind::Amount
        }
    }

    pub fn is_data(self) -> bool {
        matches!(self, Kind::Number | Kind::Amount)
    }
}

fn is_label(cell: &str) -> bool {
    let Some(first_digit) = cell.find(|c: char| c.is_ascii_digit()) else {
        return true;
    };
    let (before, rest) = cell.split_at(first_digit);
    let is_currency_code = before.len() == 4
        && before.ends_with(' ')
        && before[..3].bytes().all(|byte| byte.is_ascii_uppercase());
    let is_word = before.starts_with(|c: char| c.is_alphabetic() || "#_".contains(c))
        && !before.contains('$');
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_date = before.is_empty()
        && (after_digits.starts_with(['-', '/', ':']) || rest.matches('.').count() == 2);
    (is_word && !is_currency_code) || is_date
}

/// Reads a number that has some decimal mark, and perhaps the other between its thousands.
pub(super) fn number(cell: &str, mark: Mark) -> Option<Number> {
    if mark == Mark::Point
        && let Some(number) = plain(cell)
    {
        return Some(number);
    }
    let (decimal, thousands) = if mark == Mark::Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let cell: Cow<str> = cell
        .strip_prefix('−')
        .map_or(cell.into(), |rest| format!("-{rest}").into());
    let (whole, fraction) = cell
        .split_once(decimal)
        .map_or((&*cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole
        .split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
        .collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let first = first.strip_prefix(['-', '+']).unwrap_or(first);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let leads = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        if !leads
            || !rest
                .iter()
                .all(|group| group.len() == 3 && is_digits(group))
        {
            return None;
        }
    }
    plain(&fraction.map_or(groups.concat(), |fraction| {
        format!("{}.{fraction}", groups.concat())
    }))
}

fn plain(text: &str) -> Option<Number> {
    match text.parse::<i64>() {
        Ok(0) if text.starts_with('-') => return Some(Number::Double(-0.0)),
        Ok(integer) => return Some(Number::Integer(integer.into())),
        Err(_) => {}
    }
    if let Ok(float) = text.parse::<f64>() {
        let overflows = float.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
        // An f64 would round a long one.
        let whole = text
            .trim_end_matches('0')
            .strip_suffix('.')
            .filter(|_| float.abs() >= 1e15);
        return match whole.unwrap_or(text).parse() {
            Ok(integer) => Some(Number::Integer(integer)),
            Err(_) => (!overflows).then_some(Number::Double(float)),
        };
    }
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16).ok().map(Number::Integer),
        None => ["false", "true"]
            .iter()
            .position(|word| text.eq_ignore_ascii_case(word))
            .map(|truth| Number::Integer(truth as i128)),
    }
}

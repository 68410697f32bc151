//! JSON: an array of numbers, which may be nested; an object of such arrays; or an array of
//! records, which fill structs by name.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fields::{Fields, by_name, unused};
use super::format::without_mark;
use super::numbers::{Number, Numbers, full_shape, texts};
use super::{Choice, Loaded, Refusal, Request, invalid};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::{Element, Type};
use crate::run::outcome::Output;
use crate::tools::data::columns::{Column, is_record, without_dot};

pub(super) fn read(file: &[u8], request: Request) -> Result<Loaded, Refusal> {
    let value = serde_json::from_slice(without_mark(file)).map_err(|error| {
        let has_nan = file.windows(3).any(|word| word == b"NaN" || word == b"Inf");
        let cause = if has_nan {
            ", which has no NaN or Infinity"
        } else {
            ""
        };
        invalid(format!("this is not valid JSON{cause}: {error}"))
    })?;
    let pick = |keys: &[String]| {
        request
            .choices
            .pick(keys, request.buffer, "key")
            .map(|position| keys[position].clone())
    };
    let wants_records = is_record(request.element);
    let (array, keys, key) = match value {
        Value::Object(mut object) => {
            let is_list = |value: &Value| value[0].is_number() || value[0].is_boolean();
            object.retain(|_, value| !(wants_records && is_list(value)));
            if !object.values().any(Value::is_array) {
                let of = if wants_records { " of records" } else { "" };
                let message = format!("this JSON object holds no array{of}");
                let error = Diagnostic::error(Code::InvalidData, message);
                return Err(error
                    .hint("from pandas, use `to_json(orient=\"records\")`")
                    .into());
            }
            // An object within is offered too, since the data that is meant may be there.
            let parts = object.iter().filter(|(_, value)| holds_array(value));
            let keys: Vec<String> = parts.map(|(key, _)| key.clone()).collect();
            let key = pick(&keys)?;
            (object.remove(&key).unwrap_or_default(), keys, Some(key))
        }
        Value::Array(ref records)
            if !wants_records && let Some(Value::Object(first)) = records.first() =>
        {
            let is_text = |key: &&String| records.iter().all(|record| is_label(&record[key]));
            let keys: Vec<String> = first.keys().filter(|key| !is_text(key)).cloned().collect();
            let key = pick(&keys)?;
            (
                records.iter().map(|record| record[&key].clone()).collect(),
                keys,
                Some(key),
            )
        }
        _ if wants_records && request.choices.column.is_some() => {
            return Err(invalid(
                "a JSON array fills a struct whole, so it has no column to choose",
            ));
        }
        _ if request.choices.column.is_some() => {
            return Err(invalid("a plain JSON array has no column to choose"));
        }
        array => (array, Vec::new(), None),
    };
    let firsts = || std::iter::successors(Some(&array), |value| value.as_array()?.first());
    let lengths = firsts().filter_map(|value| Some(value.as_array()?.len() as u64));
    let shape: Vec<u64> = lengths.collect();
    let origin = key.map_or("a JSON array".into(), |key| {
        format!("the key {}", quoted(&key))
    });
    let loaded = if wants_records && firsts().any(Value::is_object) {
        read_records(&array, shape, request.element, &origin)?
    } else {
        let mut numbers = Numbers::new(request.element);
        each_item(&array, &shape, &mut |item| push(item, &mut numbers))?;
        let order = if wants_records { ", by position" } else { "" };
        let shape = if shape.is_empty() { &[1] } else { &shape[..] };
        numbers.finish(shape, &format!("{origin}{order}"))?
    };
    Ok(Loaded {
        offers: keys.into_iter().map(Choice::Column).collect(),
        ..loaded
    })
}

fn holds_array(value: &Value) -> bool {
    value.is_array()
        || value
            .as_object()
            .is_some_and(|object| object.values().any(holds_array))
}

/// A number in quotes is not one, so that its key is never passed over.
fn is_label(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.parse::<f64>().is_err())
}

fn read_records(
    array: &Value,
    mut shape: Vec<u64>,
    element: Element,
    origin: &str,
) -> Result<Loaded, Refusal> {
    let fields = Fields::of(element.ty().dimensions().0);
    let mut numbers = Numbers::new(element);
    let mut ignored = BTreeSet::new();
    // Most records have the keys of the one before.
    let (mut known, mut found) = (None, Vec::new());
    each_item(array, &shape, &mut |record| {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        flatten(record, "", &mut names, &mut values);
        if known.as_ref() != Some(&names) {
            found = fields.find(&names, "key")?;
            ignored.extend(unused(&names, &found).into_iter().map(String::from));
            known = Some(names);
        }
        found
            .iter()
            .try_for_each(|&at| push(values[at], &mut numbers))
    })?;
    shape.push(found.len() as u64);
    let ignored: Vec<&str> = ignored.iter().map(String::as_str).collect();
    numbers.finish(&shape, &format!("{origin}, {}", by_name(&ignored)))
}

/// Lists the single values within one, and their paths.
fn flatten<'v>(value: &'v Value, path: &str, names: &mut Vec<String>, values: &mut Vec<&'v Value>) {
    match value {
        Value::Object(object) => {
            for (key, value) in object {
                flatten(value, &format!("{path}.{key}"), names, values);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten(item, &format!("{path}[{index}]"), names, values);
            }
        }
        _ => {
            names.push(without_dot(path));
            values.push(value);
        }
    }
}

fn push(value: &Value, numbers: &mut Numbers) -> Result<(), Refusal> {
    let number = match value {
        Value::Number(number) => number
            .as_i128()
            .map(Number::Integer)
            .or(number.as_f64().map(Number::Double)),
        &Value::Bool(truth) => Some(Number::Integer(truth.into())),
        _ => None,
    };
    if number.is_some_and(|number| numbers.push(number)) {
        return Ok(());
    }
    Err(invalid(format!(
        "{} is not a valid {}",
        quoted(&value.to_string()),
        numbers.wanted()
    )))
}

/// Calls `visit` with each item of nested arrays. A fault is given its place, as in `at [2][0]: …`.
fn each_item(
    array: &Value,
    shape: &[u64],
    visit: &mut impl FnMut(&Value) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    fn within(
        value: &Value,
        shape: &[u64],
        visit: &mut impl FnMut(&Value) -> Result<(), Refusal>,
    ) -> Result<(), (String, Refusal)> {
        let Some((&length, inner)) = shape.split_first() else {
            return visit(value).map_err(|refusal| (String::new(), refusal));
        };
        let items = value
            .as_array()
            .filter(|items| items.len() as u64 == length);
        let unlike = || invalid(format!("this is not an array of {length}, like the first"));
        let items = items.ok_or_else(|| (String::new(), unlike()))?;
        for (index, item) in items.iter().enumerate() {
            within(item, inner, visit)
                .map_err(|(place, refusal)| (format!("[{index}]{place}"), refusal))?;
        }
        Ok(())
    }
    within(array, shape, visit).map_err(|(place, mut refusal)| {
        refusal.diagnostic.message = format!("at {place}: {}", refusal.diagnostic.message);
        refusal
    })
}

pub(super) fn write(output: &Output) -> Result<Vec<u8>, Diagnostic> {
    fn nest(
        shape: &[u64],
        item: Type,
        numbers: &mut impl Iterator<Item = String>,
        text: &mut String,
    ) {
        let Some((&length, inner)) = shape.split_first() else {
            return write_value(item, numbers, text);
        };
        let gap = if item.is_struct() { ",\n " } else { ", " };
        text.push('[');
        for index in 0..length {
            text.push_str(if index > 0 { gap } else { "" });
            nest(inner, item, numbers, text);
        }
        text.push(']');
    }
    if let Some(odd) = first_not_finite(output) {
        let message = format!("{} holds {odd}, which JSON cannot", quoted(&output.name));
        return Err(Diagnostic::error(Code::Unsupported, message).hint("write it as .npy or .csv"));
    }
    let item = match output.element.ty().dimensions() {
        (item, _) if item.is_struct() => item,
        (item, _) => Type::scalar(item.scalar),
    };
    let mut text = String::new();
    nest(&full_shape(output), item, &mut texts(output), &mut text);
    Ok((text + "\n").into_bytes())
}

fn write_value(ty: Type, numbers: &mut impl Iterator<Item = String>, text: &mut String) {
    if ty.is_scalar() {
        return text.extend(numbers.next());
    }
    let fields = ty.as_struct().map(|(_, fields)| fields);
    text.push(if fields.is_some() { '{' } else { '[' });
    for (index, part) in ty.each_part().enumerate() {
        text.push_str(if index > 0 { ", " } else { "" });
        if let Some(fields) = fields {
            *text += &format!("{}: ", Value::from(fields[index].0.as_str()));
        }
        write_value(part.ty, numbers, text);
    }
    text.push(if fields.is_some() { '}' } else { ']' });
}

fn first_not_finite(output: &Output) -> Option<f32> {
    let mut floats = Column::all(output.element);
    floats.retain(|column| column.scalar.is_float());
    let elements = output.bytes.chunks_exact(output.element.bytes());
    elements
        .flat_map(|element| floats.iter().map(|column| column.float(element)))
        .find(|float| !float.is_finite())
}

//! JSON: an array of numbers, which may be nested; an object of such arrays; or an array of
//! records.

use serde_json::Value;

use super::format::without_mark;
use super::numbers::{Number, Numbers, full_shape, texts};
use super::{Choice, Loaded, Refusal, Request, invalid};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::run::outcome::Output;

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
    let (array, keys, key) = match value {
        Value::Object(mut object) => {
            if !object.values().any(Value::is_array) {
                let error = Diagnostic::error(Code::InvalidData, "this JSON object holds no array");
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
        Value::Array(ref records) if let Some(Value::Object(first)) = records.first() => {
            let is_text = |key: &&String| records.iter().all(|record| is_label(&record[key]));
            let keys: Vec<String> = first.keys().filter(|key| !is_text(key)).cloned().collect();
            let key = pick(&keys)?;
            (
                records.iter().map(|record| record[&key].clone()).collect(),
                keys,
                Some(key),
            )
        }
        _ if request.choices.column.is_some() => {
            return Err(invalid("a plain JSON array has no column to choose"));
        }
        array => (array, Vec::new(), None),
    };
    let nested = std::iter::successors(array.as_array(), |array| array.first()?.as_array());
    let shape: Vec<u64> = nested.map(|array| array.len() as u64).collect();
    let mut numbers = Numbers::new(request.element);
    gather(&array, &shape, &mut numbers).map_err(|fault| invalid(format!("at {fault}")))?;
    let origin = key.map_or("a JSON array".into(), |key| {
        format!("the key {}", quoted(&key))
    });
    let loaded = numbers.finish(if shape.is_empty() { &[1] } else { &shape }, &origin)?;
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

/// A fault begins with its place, as in `[2][0]: …`.
fn gather(value: &Value, shape: &[u64], numbers: &mut Numbers) -> Result<(), String> {
    let Some((&length, inner)) = shape.split_first() else {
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
        return Err(format!(
            ": {} is not a valid {}",
            quoted(&value.to_string()),
            numbers.wanted()
        ));
    };
    let items = value
        .as_array()
        .filter(|items| items.len() as u64 == length);
    let items =
        items.ok_or_else(|| format!(": this is not an array of {length}, like the first"))?;
    for (index, item) in items.iter().enumerate() {
        gather(item, inner, numbers).map_err(|fault| format!("[{index}]{fault}"))?;
    }
    Ok(())
}

pub(super) fn write(output: &Output) -> Result<Vec<u8>, Diagnostic> {
    fn nest(shape: &[u64], numbers: &mut impl Iterator<Item = String>, text: &mut String) {
        let Some((&length, inner)) = shape.split_first() else {
            return text.extend(numbers.next());
        };
        text.push('[');
        for index in 0..length {
            text.push_str(if index > 0 { ", " } else { "" });
            nest(inner, numbers, text);
        }
        text.push(']');
    }
    let is_float = output.element.ty().scalar == crate::ir::Scalar::F32;
    let mut floats = output
        .bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes));
    if let Some(odd) = floats.find(|float| is_float && !float.is_finite()) {
        let message = format!("{} holds {odd}, which JSON cannot", quoted(&output.name));
        return Err(Diagnostic::error(Code::Unsupported, message).hint("write it as .npy or .csv"));
    }
    let mut text = String::new();
    nest(&full_shape(output), &mut texts(output), &mut text);
    Ok((text + "\n").into_bytes())
}

//! Turns a file's numbers into a buffer's elements: exactly, or with word of what was lost.

use half::f16;

use super::{Loaded, Refusal, invalid};
use crate::base::diagnostic::{Diagnostic, counted, quoted};
use crate::base::limits;
use crate::ir::value::{Radix, shape_text, show};
use crate::ir::{Element, Scalar, Type};
use crate::run::outcome::Output;
use crate::tools::data::columns::{Column, is_record};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
}

impl Number {
    fn to_f64(self) -> f64 {
        match self {
            Number::Integer(integer) => integer as f64,
            Number::Single(float) => float.into(),
            Number::Double(float) => float,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Number::Integer(integer) => write!(f, "{integer}"),
            Number::Single(float) => write!(f, "{float:?}"),
            Number::Double(float) => write!(f, "{float:?}"),
        }
    }
}

pub(super) struct Numbers {
    element: Element,
    columns: Vec<Column>,
    /// The column of the next number.
    next: usize,
    /// Without padding.
    bytes: Vec<u8>,
    /// For `f32` and for `f16`, the number that rounding has moved furthest, among those that it
    /// took digits from.
    worst: [Option<Rounded>; 2],
}

struct Rounded {
    number: Number,
    kept: f32,
    distance: f64,
}

impl Numbers {
    pub fn new(element: Element) -> Numbers {
        Numbers {
            element,
            columns: Column::all(element),
            next: 0,
            bytes: Vec::new(),
            worst: [None, None],
        }
    }

    /// What the next number must be, for a message.
    pub fn wanted(&self) -> String {
        let column = self.columns[self.next];
        let scalar = column.scalar.name();
        match self.element {
            Element::Byte => "byte".into(),
            element if is_record(element) => {
                format!("{scalar} for {}", quoted(&column.name(element)))
            }
            _ => scalar.into(),
        }
    }

    /// Says whether the number fits.
    #[must_use]
    #[inline]
    pub fn push(&mut self, number: Number) -> bool {
        let column = self.columns[self.next];
        let Some(bits) = self.bits(number, column) else {
            return false;
        };
        self.bytes
            .extend_from_slice(&bits.to_le_bytes()[..column.size]);
        self.next += 1;
        if self.next == self.columns.len() {
            self.next = 0;
        }
        true
    }

    #[inline]
    fn bits(&mut self, number: Number, Column { scalar, size, .. }: Column) -> Option<u64> {
        let integer = match (number, scalar) {
            (Number::Single(float), Scalar::F32) => return Some(float.to_bits().into()),
            (_, Scalar::F32) => return self.single(number),
            (_, Scalar::F16) => return self.half(number),
            (Number::Single(float), _) => (float.fract() == 0.0).then_some(float as i128)?,
            (Number::Double(float), _) => (float.fract() == 0.0).then_some(float as i128)?,
            (Number::Integer(integer), _) => integer,
        };
        let range = match scalar {
            Scalar::Bool => 0..2,
            Scalar::I32 => -1 << 31..1 << 31,
            _ => 0..1 << (8 * size),
        };
        range.contains(&integer).then_some(integer as u64)
    }

    /// 0.1 loses no digit, though no `f32` is exactly that: the nearest is written the same.
    fn single(&mut self, number: Number) -> Option<u64> {
        let (exact, [worst, _]) = (number.to_f64(), &mut self.worst);
        let kept = exact as f32;
        let distance = (f64::from(kept) - exact).abs();
        if is_worse(distance, worst) && format!("{kept:e}").parse() != Ok(exact) {
            *worst = Some(Rounded {
                number,
                kept,
                distance,
            });
        }
        (kept.is_finite() == exact.is_finite()).then_some(kept.to_bits().into())
    }

    /// The distance is relative, so that a small number which becomes 0 is the worst.
    fn half(&mut self, number: Number) -> Option<u64> {
        let (exact, [_, worst]) = (number.to_f64(), &mut self.worst);
        let half = nearest_half(exact);
        let kept = half.to_f32();
        let distance = ((f64::from(kept) - exact) / exact).abs();
        let is_written_the_same = || match number {
            Number::Single(float) => half_text(kept).parse() == Ok(float),
            _ => half_text(kept).parse() == Ok(exact),
        };
        if is_worse(distance, worst) && !is_written_the_same() {
            *worst = Some(Rounded {
                number,
                kept,
                distance,
            });
        }
        (kept.is_finite() == exact.is_finite()).then_some(half.to_bits().into())
    }

    pub fn is_same(&self, other: &Numbers) -> bool {
        self.bytes == other.bytes
    }

    /// `shape` counts numbers. Its last axes must be those of an element, unless it is a plain list
    /// for elements without fields.
    pub fn finish(self, shape: &[u64], origin: &str) -> Result<Loaded, Refusal> {
        let element = self.element;
        let outer = outer_shape(shape, element)?;
        let packed: usize = self.columns.iter().map(|column| column.size).sum();
        let (length, stride) = (self.bytes.len() / packed, element.bytes());
        if length as u64 * stride as u64 > limits::BUFFER_BYTES.min(isize::MAX as u64) {
            return Err(Diagnostic::past_limit("the size of its data", "4 GiB").into());
        }
        let loss = self.loss();
        let mut bytes = self.bytes;
        if packed < stride {
            let mut padded = vec![0; length * stride];
            let mut rest = &bytes[..];
            for element in padded.chunks_exact_mut(stride) {
                for column in &self.columns {
                    let own;
                    (own, rest) = rest.split_at(column.size);
                    element[column.offset..][..column.size].copy_from_slice(own);
                }
            }
            bytes = padded;
        }
        Ok(Loaded {
            loss,
            ..Loaded::new(bytes, outer, element, origin)
        })
    }

    fn loss(&self) -> Option<String> {
        let [single, half] = &self.worst;
        let single = single.as_ref().map(|Rounded { number, kept, .. }| {
            let shown = if kept.fract() == 0.0 && kept.abs() < 1e19 {
                format!("{kept:.0}")
            } else {
                format!("{kept:?}")
            };
            format!("an f32 keeps about 7 digits, so {number} becomes {shown}")
        });
        let half = half.as_ref().map(|Rounded { number, kept, .. }| {
            let limit = match kept.abs() < f16::MIN_POSITIVE.to_f32() {
                true => "has few digits below 6e-5",
                false => "keeps about 3 digits",
            };
            format!("an f16 {limit}, so {number} becomes {}", half_text(*kept))
        });
        (single.into_iter().chain(half)).reduce(|one, other| format!("{one}; {other}"))
    }
}

fn is_worse(distance: f64, worst: &Option<Rounded>) -> bool {
    distance > worst.as_ref().map_or(0.0, |worst| worst.distance)
}

fn half_text(half: f32) -> String {
    show(Type::F16, &[half.to_bits()], Radix::Decimal)
}

/// The `f32` on the way is made odd if it is not exact, so that it is never taken for a tie.
fn nearest_half(exact: f64) -> f16 {
    let near = exact as f32;
    f16::from_f32(match near.to_bits() & 1 {
        0 if f64::from(near) < exact => near.next_up(),
        0 if f64::from(near) > exact => near.next_down(),
        _ => near,
    })
}

/// The shape in elements, from that in numbers.
fn outer_shape(shape: &[u64], element: Element) -> Result<Vec<u32>, Refusal> {
    let narrow = |shape: &[u64]| -> Vec<u32> {
        let lengths = shape.iter().map(|&length| length.try_into());
        lengths.map(|length| length.unwrap_or(u32::MAX)).collect()
    };
    let (count, axes) = (components(element) as u64, axes(element));
    let (item, lengths) = element.ty().dimensions();
    let by_column = (lengths.into_iter().map(u64::from))
        .chain([item.columns, item.rows].map(u64::from))
        .collect::<Vec<_>>();
    let outer = match *shape {
        [0] => vec![0],
        _ if let Some(outer) = shape.strip_suffix(&axes[..])
            && !(outer.is_empty() && is_record(element)) =>
        {
            narrow(outer)
        }
        _ if count == 1 => narrow(shape),
        [length] if !is_record(element) && length.is_multiple_of(count) => {
            narrow(&[length / count])
        }
        [length] if !is_record(element) => {
            return Err(invalid(format!(
                "it has {}, and each {element} takes {count}",
                counted(length, "number")
            )));
        }
        [_, .., last] if last == count => narrow(&shape[..shape.len() - 1]),
        _ if let Some(outer) = shape.strip_suffix(&by_column[..])
            && item.is_matrix() =>
        {
            narrow(outer)
        }
        _ => {
            return Err(invalid(format!(
                "its shape is {}, but a buffer of {element} takes n × {}",
                shape_text(&narrow(shape)),
                shape_text(&narrow(&axes))
            )));
        }
    };
    Ok(if outer.is_empty() { vec![1] } else { outer })
}

pub(super) fn components(element: Element) -> usize {
    element.ty().leaves().len()
}

/// An element's shape: the lengths of its arrays, and then the numbers in an item that is not one.
fn axes(element: Element) -> Vec<u64> {
    let (item, lengths) = element.ty().dimensions();
    let inner = (!item.is_scalar()).then(|| components(item.into()) as u64);
    lengths.into_iter().map(u64::from).chain(inner).collect()
}

/// An output's shape, counting numbers, or records if it has those.
pub(super) fn full_shape(output: &Output) -> Vec<u64> {
    let outer = output
        .shape
        .clone()
        .unwrap_or_else(|| vec![output.length() as u32]);
    let mut inner = axes(output.element);
    if is_record(output.element) {
        inner.pop();
    }
    outer.into_iter().map(u64::from).chain(inner).collect()
}

/// Each number of an output, as text.
pub(super) fn texts(output: &Output) -> impl Iterator<Item = String> {
    let (columns, stride) = (Column::all(output.element), output.element.bytes());
    (0..output.length() * columns.len()).map(move |at| {
        columns[at % columns.len()].text(&output.bytes[at / columns.len() * stride..])
    })
}

/// An output's bytes, without padding.
pub(super) fn write_packed(output: &Output, file: &mut Vec<u8>) {
    if !output.element.has_padding() {
        return file.extend_from_slice(&output.bytes);
    }
    let columns = Column::all(output.element);
    for element in output.bytes.chunks_exact(output.element.bytes()) {
        for column in &columns {
            file.extend_from_slice(column.bytes(element));
        }
    }
}

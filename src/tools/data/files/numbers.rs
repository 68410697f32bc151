//! Turns a file's numbers into a buffer's elements: exactly, or with word of what was lost.

use super::{Loaded, Refusal, invalid};
use crate::base::diagnostic::{Diagnostic, counted};
use crate::base::limits;
use crate::ir::value::{Radix, element_words, shape_text, show};
use crate::ir::{Element, Scalar, Type};
use crate::run::outcome::Output;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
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
    /// Of one component.
    width: usize,
    bytes: Vec<u8>,
    /// The number that rounding has moved furthest, among those that it took digits from.
    worst: Option<Rounded>,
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
            width: element.bytes() / components(element),
            bytes: Vec::new(),
            worst: None,
        }
    }

    /// What a number must be, for a message.
    pub fn wanted(&self) -> &'static str {
        if self.element == Element::Byte {
            "byte"
        } else {
            self.element.ty().scalar.name()
        }
    }

    /// Says whether the number fits.
    #[must_use]
    #[inline]
    pub fn push(&mut self, number: Number) -> bool {
        let Some(bits) = self.bits(number) else {
            return false;
        };
        self.bytes
            .extend_from_slice(&bits.to_le_bytes()[..self.width]);
        true
    }

    #[inline]
    fn bits(&mut self, number: Number) -> Option<u64> {
        let scalar = self.element.ty().scalar;
        let integer = match (number, scalar) {
            (Number::Single(float), Scalar::F32) => return Some(float.to_bits().into()),
            (Number::Double(float), Scalar::F32) => return self.rounded(number, float),
            (Number::Integer(integer), Scalar::F32) => return self.rounded(number, integer as f64),
            (Number::Single(float), _) => (float.fract() == 0.0).then_some(float as i128)?,
            (Number::Double(float), _) => (float.fract() == 0.0).then_some(float as i128)?,
            (Number::Integer(integer), _) => integer,
        };
        let range = match scalar {
            Scalar::Bool => 0..2,
            Scalar::I32 => -1 << 31..1 << 31,
            _ => 0..1 << (8 * self.width),
        };
        range.contains(&integer).then_some(integer as u64)
    }

    /// 0.1 loses no digit, though no `f32` is exactly that: the nearest is written the same.
    fn rounded(&mut self, number: Number, exact: f64) -> Option<u64> {
        let kept = exact as f32;
        let distance = (f64::from(kept) - exact).abs();
        if distance > self.worst.as_ref().map_or(0.0, |worst| worst.distance)
            && format!("{kept:e}").parse() != Ok(exact)
        {
            self.worst = Some(Rounded {
                number,
                kept,
                distance,
            });
        }
        (kept.is_finite() == exact.is_finite()).then_some(kept.to_bits().into())
    }

    pub fn is_same(&self, other: &Numbers) -> bool {
        self.bytes == other.bytes
    }

    /// For numbers that were stored with the first axis of `shape` innermost.
    pub fn reverse_axes(&mut self, shape: &[u64]) {
        let mut moved = vec![0; self.bytes.len()];
        for (stored, bytes) in self.bytes.chunks(self.width).enumerate() {
            moved[row_major(stored as u64, shape) as usize * self.width..][..self.width]
                .copy_from_slice(bytes);
        }
        self.bytes = moved;
    }

    /// `shape` counts numbers. Its last axes must be those of an element, unless it has only one.
    pub fn finish(self, shape: &[u64], origin: &str) -> Result<Loaded, Refusal> {
        let (element, ty) = (self.element, self.element.ty());
        if self.bytes.len() as u64 > limits::BUFFER_BYTES {
            return Err(Diagnostic::past_limit("the size of its data", "4 GiB").into());
        }
        let shape: Vec<u32> = shape
            .iter()
            .map(|&length| length.try_into().unwrap_or(u32::MAX))
            .collect();
        let count = components(element) as u32;
        let outer = match &shape[..] {
            _ if count == 1 => shape.clone(),
            &[length] if length.is_multiple_of(count) => vec![length / count],
            &[length] => {
                return Err(invalid(format!(
                    "it has {}, and each {element} takes {count}",
                    counted(length, "number")
                )));
            }
            [outer @ .., last] if *last == count => outer.into(),
            [outer @ .., columns, rows]
                if ty.is_matrix() && [*columns, *rows] == [ty.columns, ty.rows].map(u32::from) =>
            {
                outer.into()
            }
            _ => {
                return Err(invalid(format!(
                    "its shape is {}, but a buffer of {element} takes n × {count}",
                    shape_text(&shape)
                )));
            }
        };
        let outer = if outer.is_empty() { vec![1] } else { outer };
        let loss = self.worst.map(|Rounded { number, kept, .. }| {
            let shown = if kept.fract() == 0.0 && kept.abs() < 1e19 {
                format!("{kept:.0}")
            } else {
                format!("{kept:?}")
            };
            format!("an f32 keeps about 7 digits, so {number} becomes {shown}")
        });
        Ok(Loaded {
            loss,
            ..Loaded::new(self.bytes, outer, element, origin)
        })
    }
}

/// Where a number goes, from its position among those stored with the first axis innermost.
pub(super) fn row_major(mut stored: u64, shape: &[u64]) -> u64 {
    let mut index = 0;
    for length in shape {
        index = index * length + stored % length;
        stored /= length;
    }
    index
}

pub(super) fn components(element: Element) -> usize {
    element.ty().words() / element.ty().scalar.words()
}

/// An output's shape, counting numbers.
pub(super) fn full_shape(output: &Output) -> Vec<u64> {
    let outer = output
        .shape
        .clone()
        .unwrap_or_else(|| vec![output.length() as u32]);
    let inner = Some(components(output.element) as u64).filter(|&count| count > 1);
    outer.into_iter().map(u64::from).chain(inner).collect()
}

/// Each number of an output, as text.
pub(super) fn texts(output: &Output) -> impl Iterator<Item = String> {
    let ty = Type::scalar(output.element.ty().scalar);
    let component = if output.element == Element::Byte {
        Element::Byte
    } else {
        ty.into()
    };
    let count = output.bytes.len() / component.bytes();
    (0..count).map(move |index| {
        show(
            ty,
            &element_words(component, &output.bytes, index),
            Radix::Decimal,
        )
    })
}

//! Rules on one scalar of a buffer, by its bound.

use half::f16;

use crate::ir::{Element, Scalar};
use crate::middle::eval::bound::{Bound, Measure};
use crate::run::outcome::Output;

/// A bound is wide if it is more than this share of its output's largest value. A wide bound is
/// mostly what the check does not know, so to be within one proves little.
const WIDE: f32 = 0.01;
/// Within a wide bound, a float is still right if it is off by no more than this share.
const SLIGHT: f32 = 1e-5;
/// The same two for a colour's channel, out of 255.
const WIDE_LEVELS: f32 = 8.0;
const SLIGHT_LEVELS: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ruling {
    Same,
    Rounded,
    Unsure,
    Beyond,
}

/// One word, `f16` or byte of each element of an output.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    offset: usize,
    stride: usize,
    bytes: usize,
    pub is_float: bool,
    /// Of a float: the largest finite size that the field has in the output.
    pub scale: f32,
}

impl Field {
    pub fn all(output: &Output) -> Vec<Field> {
        let stride = output.element.bytes();
        let plain = |offset, bytes, is_float| Field {
            offset,
            stride,
            bytes,
            is_float,
            scale: 0.0,
        };
        let mut fields = match output.element {
            Element::Byte => vec![plain(0, 1, false)],
            Element::Value(ty) => ty
                .leaves()
                .iter()
                .flat_map(|leaf| {
                    let bytes = if leaf.ty.scalar == Scalar::F16 { 2 } else { 4 };
                    (0..leaf.ty.words()).map(move |word| {
                        plain(leaf.offset + 4 * word, bytes, leaf.ty.scalar.is_float())
                    })
                })
                .collect(),
        };
        for field in &mut fields {
            let sizes =
                (0..output.length()).map(|index| f32::from_bits(field.word(output, index)).abs());
            field.scale = sizes.filter(|size| size.is_finite()).fold(0.0, f32::max);
        }
        // The components of a vector or a matrix are of one kind.
        if output.element.ty().scalar.is_float() {
            let scale = fields.iter().map(|field| field.scale).fold(0.0, f32::max);
            fields.iter_mut().for_each(|field| field.scale = scale);
        }
        fields
    }

    /// In bytes, from the start of the output.
    pub fn place(self, index: usize) -> usize {
        index * self.stride + self.offset
    }

    /// An `f16` gives the equal `f32`.
    pub fn word(self, output: &Output, index: usize) -> u32 {
        match output.bytes[self.place(index)..][..self.bytes] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            [a, b] => f16::from_le_bytes([a, b]).to_f32().to_bits(),
            ref byte => byte[0].into(),
        }
    }

    pub fn is_wide(self, radius: f32) -> bool {
        radius > WIDE * self.scale + 2.0 * self.tiny()
    }

    /// A device may flush what is smaller.
    fn tiny(self) -> f32 {
        if self.bytes == 2 {
            f16::MIN_POSITIVE.to_f32()
        } else {
            f32::MIN_POSITIVE
        }
    }

    pub fn rule(self, found: u32, expected: u32, bound: Bound) -> Ruling {
        let measure = if bound.is_exact() {
            None
        } else {
            Some(bound.blame.measure())
        };
        let within = |distance: f32, ruling| {
            if distance <= bound.radius {
                ruling
            } else {
                Ruling::Beyond
            }
        };
        match measure {
            _ if found == expected => Ruling::Same,
            _ if self.is_float && (bound.is_exact() || bound.is_open()) => {
                self.rule_on_floats(found, expected, bound.radius)
            }
            Some(Measure::Float) => self.rule_on_floats(found, expected, bound.radius),
            Some(Measure::Bytes) => {
                let pairs = found.to_le_bytes().into_iter().zip(expected.to_le_bytes());
                let distance = f32::from(pairs.map(|(a, b)| a.abs_diff(b)).max().unwrap_or(0));
                let is_near = bound.radius <= WIDE_LEVELS || distance <= SLIGHT_LEVELS;
                within(
                    distance,
                    if is_near {
                        Ruling::Rounded
                    } else {
                        Ruling::Unsure
                    },
                )
            }
            _ => within(
                found.wrapping_sub(expected).cast_signed().unsigned_abs() as f32,
                Ruling::Unsure,
            ),
        }
    }

    fn rule_on_floats(self, found: u32, expected: u32, radius: f32) -> Ruling {
        let [found, expected] = [found, expected].map(f32::from_bits);
        let distance = (found - expected).abs();
        let greatest = if self.bytes == 2 {
            f16::MAX.to_f32()
        } else {
            f32::MAX
        };
        match () {
            _ if found == expected || (found.is_nan() && expected.is_nan()) => Ruling::Same,
            _ if found == 0.0 && distance < self.tiny() => Ruling::Rounded,
            // A compiler may regroup a product through a subnormal.
            _ if radius > 0.0 && distance < f32::MIN_POSITIVE && self.is_float => Ruling::Rounded,
            _ if radius == f32::INFINITY && !self.is_float => Ruling::Unsure,
            _ if distance.is_finite() && distance <= radius => {
                let is_near = !self.is_wide(radius) || distance <= SLIGHT * self.scale;
                if is_near {
                    Ruling::Rounded
                } else {
                    Ruling::Unsure
                }
            }
            _ if radius == f32::INFINITY
                || (expected.is_finite()
                    && found.is_infinite()
                    && expected.abs() + radius > greatest) =>
            {
                Ruling::Unsure
            }
            _ => Ruling::Beyond,
        }
    }

    /// For a number on its own, as in a line of the log.
    pub fn of_size(scale: f32) -> Field {
        Field {
            offset: 0,
            stride: 4,
            bytes: 4,
            is_float: true,
            scale,
        }
    }
}

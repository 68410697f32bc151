//! A buffer's starting contents, described so that they take no memory until they are needed.

use std::borrow::Cow;

use crate::ir::value::Words;
use crate::ir::{Element, Scalar};

/// What is not covered stays zero.
#[derive(Clone, Debug)]
pub enum Fill<'i> {
    Zero,
    Data(Cow<'i, [u8]>),
    Repeat(Vec<u8>),
    /// `from`, `from + 1` and so on.
    Count {
        from: u32,
        count: u32,
    },
    /// From `min` to below `max`. Without a `max`, integers go to their greatest value, and floats
    /// to 1.
    Random {
        seed: u32,
        min: Option<Words>,
        max: Option<Words>,
    },
}

impl Fill<'_> {
    /// Writes into zeroed bytes that hold a whole number of elements.
    pub fn write(&self, element: Element, out: &mut [u8]) {
        let scalar = element.ty().scalar;
        let width = if element == Element::Byte {
            1
        } else {
            4 * scalar.words()
        };
        let mut each = |count: usize, value: &dyn Fn(u64) -> u64| {
            for (bytes, index) in out.chunks_exact_mut(width).take(count).zip(0..) {
                bytes.copy_from_slice(&value(index).to_le_bytes()[..width]);
            }
        };
        match self {
            Fill::Zero => {}
            &Fill::Count { from, count } if scalar == Scalar::F32 => {
                each(count as usize, &|index| {
                    (f32::from_bits(from) + index as f32).to_bits().into()
                })
            }
            &Fill::Count { from, count } => each(count as usize, &|index| u64::from(from) + index),
            Fill::Random { seed, min, max } if scalar == Scalar::F32 => {
                let (min, max) = Fill::float_range(min.as_deref(), max.as_deref());
                let unit = |index| (random(*seed, index) >> 40) as f32 / (1 << 24) as f32;
                each(usize::MAX, &|index| {
                    (min + unit(index) * (max - min))
                        .min(max.next_down())
                        .to_bits()
                        .into()
                });
            }
            Fill::Random { seed, min, max } => {
                let (min, max) = Fill::integer_range(element, min.as_deref(), max.as_deref());
                each(usize::MAX, &|index| {
                    (min + ((u128::from(random(*seed, index)) * (max - min) as u128) >> 64) as i128)
                        as u64
                });
            }
            Fill::Data(data) => out[..data.len()].copy_from_slice(data),
            Fill::Repeat(pattern) => {
                for bytes in out.chunks_exact_mut(pattern.len()) {
                    bytes.copy_from_slice(pattern);
                }
            }
        }
    }

    pub(super) fn float_range(min: Option<&[u32]>, max: Option<&[u32]>) -> (f32, f32) {
        let value = |words: &[u32]| f32::from_bits(words[0]);
        (min.map_or(0.0, value), max.map_or(1.0, value))
    }

    pub(super) fn integer_range(
        element: Element,
        min: Option<&[u32]>,
        max: Option<&[u32]>,
    ) -> (i128, i128) {
        let scalar = element.ty().scalar;
        let value = |words: &[u32]| match *words {
            [low, high] => i128::from(high) << 32 | i128::from(low),
            _ if scalar == Scalar::I32 => words[0].cast_signed().into(),
            _ => words[0].into(),
        };
        let (least, end) = match scalar {
            _ if element == Element::Byte => (0, 1 << 8),
            Scalar::Bool => (0, 2),
            Scalar::I32 => (if max.is_some() { 0 } else { -1 << 31 }, 1 << 31),
            _ => (0, 1 << (32 * scalar.words())),
        };
        (min.map_or(least, value), max.map_or(end, value))
    }
}

/// SplitMix64, by position. Stored programs rely on these numbers, so they must never change.
fn random(seed: u32, index: u64) -> u64 {
    let mut bits = (u64::from(seed) << 32 ^ index)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

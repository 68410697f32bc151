//! A buffer's starting contents, described so that they take no memory until they are needed.

use std::borrow::Cow;

use crate::ir::value::{Words, round_to_half};
use crate::ir::{Element, Part, Scalar};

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
        match self {
            Fill::Zero => {}
            &Fill::Count { from, count } => {
                let scalar = element.ty().scalar;
                for (bytes, index) in out.chunks_exact_mut(element.bytes()).zip(0..count) {
                    let word = match scalar.is_float() {
                        true => (f32::from_bits(from) + index as f32).to_bits(),
                        false => from.wrapping_add(index),
                    };
                    write_number(scalar, word.into(), bytes);
                }
            }
            Fill::Random { seed, min, max } => {
                let spreads = Spread::each(element, min.as_deref(), max.as_deref());
                let mut indices = 0..;
                for bytes in out.chunks_exact_mut(element.bytes()) {
                    for ((leaf, spread), index) in spreads.iter().zip(&mut indices) {
                        let scalar = leaf.ty.scalar;
                        write_number(
                            scalar,
                            spread.pick(scalar, random(*seed, index)),
                            &mut bytes[leaf.offset..],
                        );
                    }
                }
            }
            Fill::Data(data) => out[..data.len()].copy_from_slice(data),
            Fill::Repeat(pattern) => {
                for bytes in out.chunks_exact_mut(pattern.len()) {
                    bytes.copy_from_slice(pattern);
                }
            }
        }
    }
}

fn write_number(scalar: Scalar, bits: u64, bytes: &mut [u8]) {
    match bytes {
        [byte] => *byte = bits as u8,
        _ => scalar.write(&[bits as u32, (bits >> 32) as u32], bytes),
    }
}

/// The random numbers for one scalar: from the first to below the second.
pub(super) enum Spread {
    Float(f32, f32),
    Integer(i128, i128),
}

impl Spread {
    /// For each scalar of an element. The bounds are those of one scalar or one struct, and repeat.
    pub fn each(element: Element, min: Option<&[u32]>, max: Option<&[u32]>) -> Vec<(Part, Spread)> {
        let of_leaf = |leaf: Part| {
            let [min, max] = [min, max]
                .map(|bound| Some(&bound?[leaf.word % bound?.len()..][..leaf.ty.words()]));
            (leaf, Spread::of(element, leaf.ty.scalar, min, max))
        };
        element.ty().leaves().into_iter().map(of_leaf).collect()
    }

    fn of(element: Element, scalar: Scalar, min: Option<&[u32]>, max: Option<&[u32]>) -> Spread {
        if scalar.is_float() {
            let value = |words: &[u32]| f32::from_bits(words[0]);
            return Spread::Float(min.map_or(0.0, value), max.map_or(1.0, value));
        }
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
        Spread::Integer(min.map_or(least, value), max.map_or(end, value))
    }

    /// A field of a struct may have equal bounds, and then is that value.
    pub fn is_valid(&self, element: Element) -> bool {
        let may_be_equal = element.ty().is_struct();
        match *self {
            Spread::Float(min, max) => min < max || (may_be_equal && min == max),
            Spread::Integer(_, max) if element == Element::Byte && max > 256 => false,
            Spread::Integer(min, max) => min < max || (may_be_equal && min == max),
        }
    }

    #[inline]
    fn pick(&self, scalar: Scalar, bits: u64) -> u64 {
        match *self {
            Spread::Float(min, max) => {
                let unit = (bits >> 40) as f32 / (1 << 24) as f32;
                let value = (min + unit * (max - min)).min(max.next_down()).max(min);
                let reaches_max = scalar == Scalar::F16 && round_to_half(value) >= max;
                (if reaches_max { min } else { value }).to_bits().into()
            }
            Spread::Integer(min, max) => {
                (min + ((u128::from(bits) * (max - min) as u128) >> 64) as i128) as u64
            }
        }
    }
}

/// SplitMix64, by position. Stored programs rely on these numbers, so they must never change.
pub(crate) fn random(seed: u32, index: u64) -> u64 {
    let mut bits = (u64::from(seed) << 32 ^ index)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

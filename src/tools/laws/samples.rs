//! Values to try a law on, the simplest first.

use crate::ir::value::{Words, round_to_half};
use crate::ir::{Element, Part, Scalar, Type};
use crate::run::launch::Fill;

/// Edge cases of a type. A vector has one edge case in all its components.
pub(super) fn edges(ty: Type) -> Vec<Words> {
    let floats = [
        0.0,
        1.0,
        -1.0,
        2.0,
        0.5,
        -0.5,
        1.5,
        3.0,
        0.1,
        -2.5,
        255.0,
        1e-10,
        16_777_216.0,
        1e20,
        f32::MAX,
        f32::MIN,
    ];
    let halves = [
        0.0, 1.0, -1.0, 2.0, 0.5, -0.5, 1.5, 3.0, 0.1, -2.5, 255.0, 1e-4, 2048.0, 65504.0, -65504.0,
    ];
    let half = 1 << (32 * ty.scalar.words() - 1);
    let bits: Vec<u64> = match ty.scalar {
        Scalar::Bool => vec![0, 1],
        Scalar::F32 => floats.iter().map(|float| float.to_bits().into()).collect(),
        Scalar::F16 => halves
            .map(|float| round_to_half(float).to_bits().into())
            .into(),
        _ => vec![
            0,
            1,
            2,
            3,
            4,
            7,
            31,
            32,
            33,
            255,
            256,
            65_535,
            65_536,
            u64::MAX,
            u64::MAX - 1,
            half - 1,
            half,
            half + 1,
        ],
    };
    let words = |bits: u64| {
        [bits as u32, (bits >> 32) as u32]
            .into_iter()
            .take(ty.scalar.words())
            .cycle()
            .take(ty.words())
            .collect()
    };
    bits.into_iter().map(words).collect()
}

/// The bytes of some random elements. Floats are of moderate size, and `small` keeps integers below
/// 100.
pub(super) fn random(element: Element, count: usize, seed: u32, small: bool) -> Vec<u8> {
    let ty = element.ty();
    let takes_any_bits =
        ty.has_one_scalar() && (ty.scalar == Scalar::Bool || (!small && !ty.scalar.is_float()));
    let [min, max] = [0, 1].map(|end| {
        let bound = |leaf: Part| {
            let words = [bounds(leaf.ty.scalar, small)[end], 0];
            words.into_iter().take(leaf.ty.words())
        };
        (!takes_any_bits).then(|| ty.leaves().into_iter().flat_map(bound).collect())
    });
    let mut bytes = vec![0; count * element.bytes()];
    Fill::Random { seed, min, max }.write(element, &mut bytes);
    bytes
}

fn bounds(scalar: Scalar, small: bool) -> [u32; 2] {
    match scalar {
        Scalar::F32 | Scalar::F16 => [-1000.0, 1000.0].map(f32::to_bits),
        Scalar::Bool => [0, 2],
        _ if small => [0, 100],
        _ => [0, i32::MAX.cast_unsigned()],
    }
}

/// Words that are simpler than one, the simplest first.
pub(super) fn simpler(scalar: Scalar, word: u32) -> Vec<u32> {
    let float = f32::from_bits(word);
    let mut candidates = match scalar {
        Scalar::F32 | Scalar::F16 => [0.0, (float / 2.0).trunc(), float.trunc()]
            .map(f32::to_bits)
            .to_vec(),
        Scalar::I32 => vec![0, (word.cast_signed() / 2).cast_unsigned()],
        _ => (0..32).map(|shift| word - (word >> shift)).collect(),
    };
    candidates.retain(|&candidate| candidate != word);
    candidates
}

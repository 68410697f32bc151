//! Several small numbers in one word.

use smallvec::smallvec;

use super::expand::{Value, dot, each};
use super::{Machine, Prim};
use crate::ir::{Op, Scalar, Type};

/// What a field of a packed word stands for.
#[derive(Clone, Copy)]
enum Field {
    Unsigned,
    Signed,
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    Half,
}

impl Field {
    fn of(op: Op) -> Field {
        use Op::*;
        match op {
            Pack4xI8 | Pack4xI8Clamp | Unpack4xI8 | Dot4I8Packed => Field::Signed,
            Pack4x8Unorm | Unpack4x8Unorm | Pack2x16Unorm | Unpack2x16Unorm => Field::Unorm,
            Pack4x8Snorm | Unpack4x8Snorm | Pack2x16Snorm | Unpack2x16Snorm => Field::Snorm,
            Pack2x16Float | Unpack2x16Float => Field::Half,
            _ => Field::Unsigned,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Field::Signed | Field::Snorm)
    }

    /// The field that stands for 1.
    fn scale(self, bits: u32) -> f32 {
        ((1 << (bits - u32::from(self.is_signed()))) - 1) as f32
    }
}

pub(super) fn packing<M: Machine>(m: &mut M, op: Op, result: Type, args: &[Value<M>]) -> Value<M> {
    let field = Field::of(op);
    match args {
        [a, b] => {
            let (a, b) = (unpack(m, field, 4, a[0]), unpack(m, field, 4, b[0]));
            smallvec![dot(m, Scalar::U32, &a, &b)]
        }
        _ if result.is_vector() => unpack(m, field, result.rows.into(), args[0][0]),
        _ => {
            let fields = match op {
                Op::Pack4xU8Clamp => clamped(m, Scalar::U32, &args[0], [0, 255]),
                Op::Pack4xI8Clamp => {
                    clamped(m, Scalar::I32, &args[0], [(-128i32).cast_unsigned(), 127])
                }
                _ => args[0].clone(),
            };
            smallvec![pack(m, field, &fields)]
        }
    }
}

fn clamped<M: Machine>(m: &mut M, scalar: Scalar, values: &[M::Word], ends: [u32; 2]) -> Value<M> {
    let [low, high] = ends.map(|bits| m.constant(bits));
    each(m, Op::Clamp, scalar, &[values, &[low], &[high]])
}

fn pack<M: Machine>(m: &mut M, field: Field, values: &[M::Word]) -> M::Word {
    let bits = 32 / values.len() as u32;
    let mut word = m.constant(0);
    for (position, &value) in (0..).zip(values) {
        let whole = match field {
            Field::Unsigned | Field::Signed => value,
            Field::Half => m.prim(Prim::ToHalfBits, &[value]),
            Field::Unorm | Field::Snorm => {
                let least = if field.is_signed() { -1f32 } else { 0.0 };
                let unit = clamped(m, Scalar::F32, &[value], [least.to_bits(), 1f32.to_bits()])[0];
                let terms = [unit, m.float(field.scale(bits)), m.float(0.5)];
                let scaled = m.prim(Prim::Fma, &terms);
                let rounded = m.prim(Prim::Floor, &[scaled]);
                let rounded = m.either(rounded, |m| {
                    let scaled = m.prim(Prim::FloatMul, &terms[..2]);
                    m.prim(Prim::Round, &[scaled])
                });
                m.prim(Prim::FloatToSigned, &[rounded])
            }
        };
        let args = [word, whole, m.constant(position * bits), m.constant(bits)];
        word = m.prim(Prim::Insert, &args);
    }
    word
}

fn unpack<M: Machine>(m: &mut M, field: Field, count: u32, word: M::Word) -> Value<M> {
    let bits = 32 / count;
    let extract = if field.is_signed() {
        Prim::ExtractSigned
    } else {
        Prim::Extract
    };
    let unpack_one = |position: u32| {
        let args = [word, m.constant(position * bits), m.constant(bits)];
        let whole = m.prim(extract, &args);
        match field {
            Field::Unsigned | Field::Signed => whole,
            Field::Half => m.prim(Prim::FromHalfBits, &[whole]),
            Field::Unorm => unit(m, field, bits, whole),
            Field::Snorm => {
                let ends = [unit(m, field, bits, whole), m.float(-1.0)];
                m.prim(Prim::FloatMax, &ends)
            }
        }
    };
    (0..count).map(unpack_one).collect()
}

fn unit<M: Machine>(m: &mut M, field: Field, bits: u32, whole: M::Word) -> M::Word {
    let parts = [
        m.prim(Prim::SignedToFloat, &[whole]),
        m.float(field.scale(bits)),
    ];
    m.prim(Prim::FloatDiv, &parts)
}

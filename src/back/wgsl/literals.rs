//! Types and constants, as WGSL spells them.

use std::fmt;

use super::Writer;
use crate::ir::{Op, Scalar, Type};

/// A type in WGSL, where a `u64` is two words, the low one first.
pub(super) struct Wgsl(pub Type);

impl fmt::Display for Wgsl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.parts() {
            Some((element, length)) if self.0.is_array() => {
                write!(f, "array<{}, {length}>", Wgsl(element))
            }
            _ if self.0 == Type::U64 => f.write_str("vec2u"),
            _ => self.0.fmt(f),
        }
    }
}

pub(super) fn listed(numbers: &[u32]) -> String {
    numbers
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Whether WGSL has a constant expression for it.
pub(super) fn is_finite(ty: Type, words: &[u32]) -> bool {
    ty.scalar != Scalar::F32 || words.iter().all(|&bits| f32::from_bits(bits).is_finite())
}

impl Writer<'_> {
    /// Gives the operator at its top, which is a minus sign or nothing.
    pub(super) fn literal(&mut self, ty: Type, words: &[u32]) -> Option<Op> {
        let part = if ty == Type::U64 {
            Some(Type::U32)
        } else {
            ty.parts().map(|parts| parts.0)
        };
        let Some(part) = part else {
            return self.scalar_literal(ty.scalar, words[0]);
        };
        let is_splat =
            part.is_scalar() && !ty.is_array() && words.iter().all(|&word| word == words[0]);
        let shown = if words.iter().all(|&word| word == 0) {
            &[]
        } else if is_splat {
            &words[..1]
        } else {
            words
        };
        self.put(format_args!("{}(", Wgsl(ty)));
        for (position, words) in shown.chunks(part.words()).enumerate() {
            let starts_row = ty.length > 8 && position % 8 == 0;
            self.push(if position > 0 { "," } else { "" });
            self.push(if starts_row {
                "\n    "
            } else if position > 0 {
                " "
            } else {
                ""
            });
            self.literal(part, words);
        }
        self.push(")");
        None
    }

    fn scalar_literal(&mut self, scalar: Scalar, bits: u32) -> Option<Op> {
        let (start, float) = (self.out.code.len(), f32::from_bits(bits));
        match scalar {
            Scalar::Bool => self.push(if bits != 0 { "true" } else { "false" }),
            Scalar::I32 if bits == 1 << 31 => self.push("i32(-2147483648)"),
            Scalar::I32 => self.put(format_args!("{}i", bits.cast_signed())),
            Scalar::F32 if !float.is_finite() => {
                let from_bits = self.support("from_bits", Type::F32);
                self.put(format_args!("{from_bits}({bits:#x}u)"));
            }
            Scalar::F32 => {
                // Compilers read a literal as an f64 first. For a few, that rounds twice or lands
                // beyond the range.
                let short = format!("{float:?}");
                let is_safe = short
                    .parse::<f64>()
                    .is_ok_and(|wide| wide as f32 == float && wide.abs() <= f32::MAX.into());
                if is_safe {
                    self.put(format_args!("{short}f"))
                } else {
                    self.put(format_args!("{:?}f", f64::from(float)))
                }
            }
            _ if bits >= 1 << 24 && !bits.is_multiple_of(1000) => {
                self.put(format_args!("{bits:#x}u"))
            }
            _ => self.put(format_args!("{bits}u")),
        }
        self.out.code[start..]
            .starts_with('-')
            .then_some(Op::Negate)
    }
}

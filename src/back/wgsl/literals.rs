//! Constants, as WGSL spells them.

use super::Writer;
use crate::ir::{Op, Scalar, Type};

pub(super) fn listed(numbers: &[u32]) -> String {
    numbers
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

impl Writer<'_> {
    /// Gives the operator at its top, which is a minus sign or nothing.
    pub(super) fn literal(&mut self, ty: Type, words: &[u32]) -> Option<Op> {
        if ty == Type::U64 {
            return self.literal(Type::vector(Scalar::U32, 2), words);
        } else if ty.is_scalar() {
            return self.scalar_literal(ty.scalar, words[0]);
        }
        let shown = match words[0] {
            0 if words.iter().all(|&word| word == 0) => 0,
            first if ty.is_vector() && words.iter().all(|&word| word == first) => 1,
            _ => usize::MAX,
        };
        let spelled = self.spelled(ty);
        self.put(format_args!("{spelled}("));
        let has_rows = ty.is_array() && ty.part_count() > 8;
        for (position, part) in ty.each_part().take(shown).enumerate() {
            self.push(if position > 0 { "," } else { "" });
            let starts_row = has_rows && position % 8 == 0;
            self.push(if starts_row {
                "\n    "
            } else if position > 0 {
                " "
            } else {
                ""
            });
            self.literal(part.ty, &words[part.word..][..part.ty.words()]);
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
            Scalar::F16 if !self.has_f16 => return self.scalar_literal(Scalar::F32, bits),
            Scalar::F16 if float.is_finite() => {
                self.uses_f16 = true;
                self.put(format_args!("{:?}h", f64::from(float)));
            }
            Scalar::F16 => {
                let half = self.spelled(Type::F16);
                self.put(format_args!("{half}("));
                self.scalar_literal(Scalar::F32, bits);
                self.push(")");
            }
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

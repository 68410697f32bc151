//! What is particular to `f16`: constants adapt to it, and most built-ins work on it as `f32`.

use super::exprs::Ids;
use super::{Check, Checker};
use crate::base::diagnostic::Code;
use crate::ir::value::{Words, is_finite, round_to_half};
use crate::ir::{Op, Scalar, Span, Type};
use crate::middle::eval::evaluate;
use crate::middle::typed::*;

impl Checker<'_> {
    /// An `f32` constant, or a choice between such, as an `f16`. Anything else stays as it is.
    pub(super) fn adapt_to_half(&mut self, id: Id) -> Check<Id> {
        let Node {
            ty, origin, phase, ..
        } = self.module[id];
        if ty.scalar != Scalar::F32 || !self.is_adaptable(id) {
            return Ok(id);
        }
        let half = ty.of(Scalar::F16);
        let known = evaluate(&self.module, id, &mut ()).filter(|_| phase == Phase::Compile);
        let Some(words) = known else {
            return Ok(self.add(Kind::Convert, half, &[id], origin.span));
        };
        let rounded: Words = words
            .iter()
            .map(|&bits| round_to_half(f32::from_bits(bits)).to_bits())
            .collect();
        if is_finite(ty, &words) && !is_finite(half, &rounded) {
            let hint = "the greatest is 65504; convert the other value with `f32(…)`";
            return self.fail_with(
                Code::TypeMismatch,
                "this does not fit an f16",
                hint,
                origin.span,
            );
        }
        Ok(self.constant(half, &rounded, origin.span))
    }

    fn is_adaptable(&self, id: Id) -> bool {
        match (self.module[id].kind, self.module.operands(id)) {
            _ if self.module[id].phase == Phase::Compile => true,
            (Kind::Op(Op::Choose | Op::Pick), [_, arms @ ..]) if self.ty(id).is_plain() => {
                arms.iter().all(|&arm| self.is_adaptable(arm))
            }
            _ => false,
        }
    }

    /// Adapts the constants among some operands, if another is an `f16`.
    #[inline]
    pub(super) fn adapt_operands(&mut self, ids: &mut [Id]) -> Check<()> {
        if self.has_half(ids) {
            for id in ids {
                *id = self.adapt_to_half(*id)?;
            }
        }
        Ok(())
    }

    fn has_half(&self, ids: &[Id]) -> bool {
        ids.iter().any(|&id| self.ty(id).scalar == Scalar::F16)
    }

    /// Adds an operation whose types are settled.
    #[inline]
    pub(super) fn operation(&mut self, op: Op, ty: Type, ids: &[Id], span: Span) -> Id {
        if !self.has_half(ids) || works_in_half(op) {
            return self.add(Kind::Op(op), ty, ids, span);
        }
        let widened: Ids = ids.iter().map(|&id| self.at_full_precision(id)).collect();
        if ty.scalar != Scalar::F16 {
            return self.add(Kind::Op(op), ty, &widened, span);
        }
        let result = self.add(Kind::Op(op), ty.of(Scalar::F32), &widened, span);
        self.convert(result, Scalar::F16)
    }

    pub(super) fn at_full_precision(&mut self, id: Id) -> Id {
        if self.ty(id).scalar == Scalar::F16 {
            self.convert(id, Scalar::F32)
        } else {
            id
        }
    }

    /// The bits of a `vec2h` or a `vec4h`, as one word or two.
    pub(super) fn packed_halves(&mut self, id: Id, span: Span) -> Id {
        const PAIR: Type = Type::vector(Scalar::F32, 2);
        let floats = self.convert(id, Scalar::F32);
        if self.ty(floats) == PAIR {
            return self.add(Kind::Op(Op::Pack2x16Float), Type::U32, &[floats], span);
        }
        let words = [[0, 1, 0, 0], [2, 3, 0, 0]].map(|picks| {
            let pair = self.add(Kind::Swizzle(picks), PAIR, &[floats], span);
            self.add(Kind::Op(Op::Pack2x16Float), Type::U32, &[pair], span)
        });
        self.add(Kind::Construct, Type::vector(Scalar::U32, 2), &words, span)
    }

    /// The reverse of [`Checker::packed_halves`].
    pub(super) fn unpacked_halves(&mut self, bits: Id, span: Span) -> Id {
        const PAIR: Type = Type::vector(Scalar::F32, 2);
        let floats = if self.ty(bits).is_scalar() {
            self.add(Kind::Op(Op::Unpack2x16Float), PAIR, &[bits], span)
        } else {
            let pairs = [0, 1].map(|pick| {
                let word = self.add(Kind::Swizzle([pick; 4]), Type::U32, &[bits], span);
                self.add(Kind::Op(Op::Unpack2x16Float), PAIR, &[word], span)
            });
            self.add(Kind::Construct, Type::vector(Scalar::F32, 4), &pairs, span)
        };
        self.convert(floats, Scalar::F16)
    }
}

/// Devices are quick at these in `f16`. Any other built-in would overflow or lose digits inside.
fn works_in_half(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Add | Sub | Mul | Div | Negate | Fma | Dot | Abs | Min | Max | Transpose
    ) || matches!(op, Eq | Ne | Lt | Gt | Le | Ge)
}

//! Refuses a number below zero where it would silently become a huge unsigned one.

use super::{Check, Checker};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::ir::{ExprId, ExprKind, Op, Rule, Scalar};
use crate::middle::typed::Id;

impl Checker<'_> {
    /// For the operators whose result depends on the sign. Sums, products and bits come out right
    /// by wrapping.
    pub(super) fn refuse_negative_operands(
        &mut self,
        op: Op,
        exprs: &[ExprId],
        ids: &[Id],
    ) -> Check<()> {
        let is_ordering = matches!(op.rule(), Rule::Test(_)) && !matches!(op, Op::Eq | Op::Ne);
        if is_ordering
            || matches!(
                op,
                Op::Min | Op::Max | Op::Clamp | Op::Div | Op::Rem | Op::Abs | Op::AbsDiff
            )
        {
            for (&expr, &id) in exprs.iter().zip(ids) {
                if self.unit().shapes[expr.index()].is_negative {
                    self.require_signed(expr, id)?;
                }
            }
        }
        Ok(())
    }

    /// For the end of a range, or what becomes a float. There, negating an unsigned variable is a
    /// mistake too.
    pub(super) fn refuse_negative(&mut self, expr: ExprId, id: Id) -> Check<()> {
        let program = self.frame.program;
        let is_negated = program[expr].kind == ExprKind::Op(Op::Negate)
            && !matches!(
                program[program.operands(expr)[0]].kind,
                ExprKind::Literal(_)
            );
        if is_negated || self.unit().shapes[expr.index()].is_negative {
            self.require_signed(expr, id)
        } else {
            Ok(())
        }
    }

    fn require_signed(&mut self, expr: ExprId, id: Id) -> Check<()> {
        let scalar = self.ty(id).scalar;
        if !matches!(scalar, Scalar::U32 | Scalar::U64) {
            return Ok(());
        }
        let message = format!(
            "this goes below zero, but is a {} here, so it would be huge",
            scalar.name()
        );
        let hint = "convert the unsigned value, as in `i32(n)`; if it is meant to wrap, write \
            `-1u` or `0u - n`";
        Err(self.report(
            Diagnostic::error(Code::TypeMismatch, message).hint(hint),
            self.span(expr),
        ))
    }
}

//! Refuses a whole number where its type would silently change it: one below zero that would be
//! huge, or one past 32 bits that would be small.

use rustc_hash::FxHashSet;

use super::{Check, Checker};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::ir::{ExprId, ExprKind, Literal, Op, Rule, Scalar, StmtId, StmtKind};
use crate::middle::typed::{Id, Kind, VarId};

/// The unsigned values that were written as if they were below zero.
#[derive(Default)]
pub(super) struct Negatives {
    values: FxHashSet<Id>,
    vars: FxHashSet<VarId>,
}

impl Checker<'_> {
    /// Follows a minus sign through products, choices, variables and the parts of vectors and
    /// arrays. A sum with another unsigned value ends that, since it comes out right by wrapping.
    #[inline(always)]
    pub(super) fn note_sign(&mut self, expr: ExprId, id: Id, is_negative_literal: bool) {
        let has_minus = matches!(self.frame.program[expr].kind, ExprKind::Op(Op::Negate));
        if is_negative_literal || has_minus || !self.negatives.values.is_empty() {
            self.follow_sign(expr, id, is_negative_literal);
        }
    }

    fn follow_sign(&mut self, expr: ExprId, id: Id, is_negative_literal: bool) {
        let program = self.frame.program;
        let is_negated = program[expr].kind == ExprKind::Op(Op::Negate)
            && !matches!(
                program[program.operands(expr)[0]].kind,
                ExprKind::Literal(_)
            );
        if is_negative_literal || is_negated {
            if matches!(self.ty(id).scalar, Scalar::U32 | Scalar::U64) {
                self.negatives.values.insert(id);
            }
        } else if !self.negatives.values.is_empty() {
            // To write the type, as in `u32(-n)`, is to ask for wrapping.
            if matches!(program[expr].kind, ExprKind::Construct(_)) {
                self.negatives.values.remove(&id);
            } else if self.inherits_sign(id) {
                self.negatives.values.insert(id);
            }
        }
    }

    fn inherits_sign(&self, id: Id) -> bool {
        let module = &self.module;
        let is_negative = |&part: &Id| {
            self.negatives.values.contains(&part)
                || (module[part].kind == Kind::Construct && self.inherits_sign(part))
        };
        let is_constant = |part: Id| module.constant(part).is_some();
        match (module[id].kind, module.operands(id)) {
            (Kind::Var(var), _) => self.negatives.vars.contains(&var),
            (
                Kind::Op(Op::Mul | Op::Div | Op::Min | Op::Max | Op::Abs) | Kind::Construct,
                parts,
            ) => parts.iter().any(is_negative),
            (Kind::Op(Op::Choose | Op::Pick), [_, arms @ ..]) => arms.iter().any(is_negative),
            (Kind::Op(Op::Sub) | Kind::Index | Kind::Swizzle(_), [first, ..]) => is_negative(first),
            (Kind::Op(Op::Add), [first, second]) => {
                (is_negative(first) && is_constant(*second))
                    || (is_constant(*first) && is_negative(second))
            }
            _ => false,
        }
    }

    /// For a variable that takes its type from its value.
    pub(super) fn note_sign_of_var(&mut self, var: VarId, value: Id) {
        if self.negatives.values.contains(&value) {
            self.negatives.vars.insert(var);
        }
    }

    /// `var best = 0;` is a `u32` only by default, so it is not meant to wrap what it is given.
    pub(super) fn refuse_negative_for_default(
        &mut self,
        declaration: StmtId,
        value: ExprId,
        id: Id,
    ) -> Check<()> {
        let shapes = &self.unit().shapes;
        let is_default = match self.frame.program[declaration].kind {
            StmtKind::Let { value, .. } => {
                value.is_some_and(|first| shapes[first.index()].flexible)
            }
            _ => false,
        };
        if is_default && shapes[value.index()].is_negative && self.ty(id).scalar == Scalar::U32 {
            let message = "this goes below zero, but the variable is a u32, so it would be huge";
            let hint = "declare it with `: i32`, or with `: u32` if it is meant to wrap";
            return self.fail_with(Code::TypeMismatch, message, hint, self.span(value));
        }
        Ok(())
    }

    /// For the operators whose result depends on the whole number. Sums, products and bits come
    /// out right by wrapping.
    pub(super) fn refuse_changed_operands(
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
            self.refuse_changed_literals(exprs, ids)?;
        }
        // The count would wrap too, so that `(1 << 32) - 1` would be 0.
        if op == Op::Shl
            && let ExprKind::Literal(Literal::Integer(32..)) = self.frame.program[exprs[1]].kind
            && self.unit().shapes[exprs[0].index()].flexible
        {
            self.require_wide(exprs[1], ids[0])?;
        }
        Ok(())
    }

    /// `-n % 16` of an unsigned `n` is meant to wrap, so among operands only literals count.
    pub(super) fn refuse_changed_literals(&mut self, exprs: &[ExprId], ids: &[Id]) -> Check<()> {
        for (&expr, &id) in exprs.iter().zip(ids) {
            if self.unit().shapes[expr.index()].default_scalar().is_some() {
                self.refuse_changed(expr, id)?;
            }
        }
        Ok(())
    }

    /// For the end of a range, and what becomes a float.
    pub(super) fn refuse_changed(&mut self, expr: ExprId, id: Id) -> Check<()> {
        if self.negatives.values.contains(&id) {
            let scalar = self.ty(id).scalar.name();
            let message =
                format!("this goes below zero, but is a {scalar} here, so it would be huge");
            let hint = "convert the unsigned value, as in `i32(n)`; if it is meant to wrap, write \
                `-1u` or `0u - n`";
            let error = Diagnostic::error(Code::TypeMismatch, message).hint(hint);
            return Err(self.report(error, self.span(expr)));
        }
        if self.unit().shapes[expr.index()].is_wide {
            self.require_wide(expr, id)?;
        }
        Ok(())
    }

    fn require_wide(&mut self, expr: ExprId, id: Id) -> Check<()> {
        let scalar = self.ty(id).scalar;
        if !matches!(scalar, Scalar::U32 | Scalar::I32) {
            return Ok(());
        }
        let message = format!(
            "this goes past 32 bits, but is a {} here, so it would wrap",
            scalar.name()
        );
        let hint = "convert the other value, as in `u64(n)`; if it is meant to wrap, give a \
            literal the suffix `u`";
        Err(self.report(
            Diagnostic::error(Code::TypeMismatch, message).hint(hint),
            self.span(expr),
        ))
    }
}

//! Checks statements, in kernels, functions and `run` alike.

use super::scope::{Local, Meaning};
use super::{Check, Checker, Context, Cost};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::{self, Block, ExprId, Ident, Span, StmtId, Type, TypeName};
use crate::middle::typed::*;

impl Checker<'_> {
    /// Checks a block into the current one: variables are told apart by id from here on.
    pub(super) fn block(&mut self, block: Block) {
        let mark = self.scope.mark();
        self.frame.blocks += 1;
        for &stmt in &self.frame.program[block] {
            // What cannot be reached is checked, and then dropped.
            let reachable = self
                .frame
                .out
                .last()
                .is_some_and(Stmt::always_leaves)
                .then_some(self.frame.out.len());
            let _ = self.stmt(stmt);
            self.frame.out.truncate(reachable.unwrap_or(usize::MAX));
        }
        self.frame.blocks -= 1;
        self.scope.restore(mark);
    }

    /// Gives the statements that `check` emits, in place of adding them to the current block.
    pub(super) fn detached<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let outer = std::mem::take(&mut self.frame.out);
        let checked = check(self);
        (std::mem::replace(&mut self.frame.out, outer), checked)
    }

    fn stmt(&mut self, id: StmtId) -> Check<()> {
        let ir::Stmt { kind, span } = self.frame.program[id];
        self.spend(
            Cost {
                statements: 1,
                ..Cost::default()
            },
            span,
        )?;
        let kind = match kind {
            ir::StmtKind::Let {
                name,
                mutable,
                ty,
                value,
            } => return self.variable(id, name, mutable, ty, value),
            ir::StmtKind::Assign { target, op, value } => {
                return self.assign(target, op, value, span);
            }
            ir::StmtKind::Eval(value) => return self.eval(value, span),
            ir::StmtKind::Block(block) => {
                self.block(block);
                return Ok(());
            }
            ir::StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.branch_condition(condition);
                let [then, otherwise] =
                    [then, otherwise].map(|block| self.detached(|checker| checker.block(block)).0);
                // A faulty condition still leaves the branches, which may be what returns.
                let condition = condition.unwrap_or_else(|_| self.zero(Type::BOOL, span));
                StmtKind::If {
                    condition,
                    then,
                    otherwise,
                }
            }
            ir::StmtKind::For {
                name,
                from,
                to,
                step: None,
                body,
            } => self.repeat(name, &[from, to], body, span)?,
            ir::StmtKind::For {
                name,
                from,
                to,
                step: Some(step),
                body,
            } => self.repeat(name, &[from, to, step], body, span)?,
            ir::StmtKind::While { condition, body } => self.repeat_while(condition, body, span)?,
            ir::StmtKind::Switch { selector, cases } => self.switch(selector, cases)?,
            ir::StmtKind::Case { .. } => {
                return self.fail(
                    Code::Misplaced,
                    "this is not directly inside a switch",
                    span,
                );
            }
            ir::StmtKind::Break if self.frame.loops + self.frame.switches > 0 => StmtKind::Break,
            ir::StmtKind::Break | ir::StmtKind::Continue if self.frame.loops == 0 => {
                return self.fail(Code::Misplaced, "this is not inside a loop", span);
            }
            ir::StmtKind::Break => StmtKind::Break,
            ir::StmtKind::Continue => StmtKind::Continue,
            ir::StmtKind::Return(value) => {
                StmtKind::Return(self.returned(value, span).unwrap_or(None))
            }
        };
        self.emit(kind, span);
        Ok(())
    }

    fn variable(
        &mut self,
        id: StmtId,
        name: Ident,
        mutable: bool,
        ty: Option<TypeName>,
        value: Option<ExprId>,
    ) -> Check<()> {
        let span = self.frame.program[id].span;
        let var = self.declared_value(ty, value, span).map(|mut value| {
            let is_widened = mutable
                && ty.is_none()
                && (self.frame.widen_all || self.frame.widened.contains(&id));
            if is_widened && self.ty(value) == Type::BOOL {
                value = self.convert(value, ir::Scalar::U32);
            }
            let text = self.text(name.name).clone();
            let (var, value) = self.take_last_temporary(value).unwrap_or_else(|| {
                (
                    self.module
                        .add_var(text.clone(), self.ty(value), Some(value)),
                    value,
                )
            });
            (self.module[var].name, self.module[var].is_hidden) = (text, false);
            self.emit(StmtKind::Let(var, value), span);
            if ty.is_none() {
                self.note_sign_of_var(var, value);
            }
            var
        });
        let meaning = |var| {
            if mutable {
                Meaning::Mutable(var, ty.is_none().then_some(id))
            } else {
                Meaning::Fixed(var, "a `let`")
            }
        };
        self.declare(name, var.map(meaning));
        var.map(drop)
    }

    /// Takes back the last statement if all it did was to name `value`, which the user is about to
    /// name or discard.
    fn take_last_temporary(&mut self, value: Id) -> Option<(VarId, Id)> {
        let StmtKind::Let(var, effect) = self.frame.out.last()?.kind else {
            return None;
        };
        (self.module[var].is_hidden && self.module[value].kind == Kind::Var(var)).then(|| {
            self.frame.out.pop();
            (var, effect)
        })
    }

    pub(super) fn declared_value(
        &mut self,
        ty: Option<TypeName>,
        value: Option<ExprId>,
        span: Span,
    ) -> Check<Id> {
        match (ty.map(|ty| self.value_type(ty)).transpose()?, value) {
            (Some(ty), Some(value)) => self.expr_as(value, ty),
            (Some(ty), None) => Ok(self.zero(ty, span)),
            (None, Some(value)) => self.expr(value, None),
            (None, None) => self.fail(
                Code::InvalidDeclaration,
                "a variable needs a type or a value",
                span,
            ),
        }
    }

    pub(super) fn declare(&mut self, name: Ident, meaning: Check<Meaning>) {
        if let Ok(Meaning::Fixed(var, _) | Meaning::Mutable(var, _)) = meaning {
            self.note_value(name.span, self.module[var].ty);
        }
        let level = self.frame.blocks;
        if let Some(earlier) = self.scope.declare(
            name.name,
            Local {
                meaning,
                span: name.span,
                level,
            },
        ) && earlier.level == level
        {
            let error = Diagnostic::error(
                Code::DuplicateName,
                format!(
                    "{} is declared twice in this block",
                    quoted(self.text(name.name))
                ),
            );
            self.report(
                error.related(earlier.span, "first declared here"),
                name.span,
            );
        }
    }

    fn eval(&mut self, expr: ExprId, span: Span) -> Check<()> {
        let value = self.value_or_none(expr, None)?;
        match self.take_last_temporary(value) {
            Some((_, effect)) if !matches!(self.module[effect].kind, Kind::Op(_)) => {
                self.emit(StmtKind::Eval(effect), span)
            }
            None if self.ty(value) == Type::NONE => {}
            _ => {
                return self.fail_with(
                    Code::UnusedValue,
                    "this value is not used",
                    "store it, or name it with `let`",
                    span,
                );
            }
        }
        Ok(())
    }

    fn returned(&mut self, value: Option<ExprId>, span: Span) -> Check<Option<Id>> {
        match (self.frame.context, value) {
            (Context::Device(Type::NONE), None) => Ok(None),
            (Context::Device(Type::NONE), Some(_)) => self.fail_with(
                Code::TypeMismatch,
                "nothing takes this value",
                "a function names its result, as in `-> u32`",
                span,
            ),
            (Context::Device(ty), Some(value)) => self.expr_as(value, ty).map(Some),
            (Context::Device(ty), None) => self.fail(
                Code::TypeMismatch,
                format!("this function returns a {ty}"),
                span,
            ),
            _ => self.fail(Code::Misplaced, "`run` cannot return", span),
        }
    }
}

//! Checks assignments: to variables, to elements of buffers, and to parts of either.

use super::exprs::Indexed;
use super::scope::Meaning;
use super::unit::{Global, Namespace};
use super::{Check, Checker, Context};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::{ExprId, ExprKind, Name, Op, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    pub(super) fn assign(
        &mut self,
        target: ExprId,
        op: Option<Op>,
        value: ExprId,
        span: Span,
    ) -> Check<()> {
        let acts = self.unit().shapes[value.index()].acts;
        let place = self.place(target, acts || op.is_some());
        let hint = place.ok().map(|place| self.ty(place).scalar);
        let old = place.map(|place| {
            if acts && op.is_some() && self.module[place].reads {
                self.pin(place, "old")
            } else {
                place
            }
        });
        let is_count = matches!(op, Some(Op::Shl | Op::Shr));
        let written = value;
        let mut value = self.expr(value, hint.filter(|_| !is_count))?;
        let place = place?;
        if op.is_none()
            && let Some(declaration) = self.untyped_variable(target)
        {
            self.refuse_negative_for_default(declaration, written, value)?;
        }
        if let Some(op) = op {
            value = self.operator(op, &mut [old?, value], span)?;
        }
        if (self.ty(place), self.ty(value)) == (Type::BOOL, Type::U32)
            && self.takes_word(target, place)
        {
            value = self.truth(value)?;
        }
        let value = self.coerce(value, self.ty(place))?;
        self.write(place, value, span);
        Ok(())
    }

    /// The declaration of the `var` that a place names, if that states no type.
    fn untyped_variable(&self, target: ExprId) -> Option<crate::ir::StmtId> {
        let ExprKind::Name(name) = self.frame.program[target].kind else {
            return None;
        };
        match self.scope.get(name)?.meaning {
            Ok(Meaning::Mutable(_, declaration)) => declaration,
            _ => None,
        }
    }

    /// Whether a `bool` place accepts a `u32`: an element does, and a variable of no stated type
    /// becomes a `u32`.
    fn takes_word(&mut self, target: ExprId, place: Id) -> bool {
        if let Some(declaration) = self.untyped_variable(target)
            && self.frame.context != Context::Run
        {
            self.frame.widened.insert(declaration);
            return true;
        }
        matches!(self.module[place].kind, Kind::Load(_))
    }

    /// The node that would read a place. With `reused`, its indices are worked out now, once.
    fn place(&mut self, target: ExprId, reused: bool) -> Check<Id> {
        self.descend(target, |checker| {
            let (program, span) = (checker.frame.program, checker.span(target));
            match (program[target].kind, program.operands(target)) {
                (ExprKind::Name(name), _) => checker.variable_place(name, span),
                (ExprKind::Field(field), &[base]) => {
                    let base = checker.place(base, true)?;
                    checker.swizzle(base, field, span)
                }
                (ExprKind::Index, &[base, index]) => {
                    let base = match checker.memory_named(base) {
                        Some(memory) => checker.writable(memory, base).map(Indexed::Memory),
                        None => checker.place(base, true).map(Indexed::Value),
                    };
                    let index = checker.index(index)?;
                    let index = if reused {
                        checker.pin(index, "index")
                    } else {
                        index
                    };
                    checker.indexed(base?, index, span)
                }
                _ => checker.fail(
                    Code::ReadOnly,
                    "only a variable or an element of a buffer can be assigned to",
                    span,
                ),
            }
        })
    }

    fn variable_place(&mut self, name: Name, span: Span) -> Check<Id> {
        let text = quoted(self.text(name));
        let (what, hint) = match self.local(name, span).transpose()? {
            Some(Meaning::Mutable(var, _)) => {
                self.module[var].is_assigned = true;
                return Ok(self.read(var, span));
            }
            Some(Meaning::Fixed(_, what @ "a `let`")) => (what, "declare it with `var`"),
            Some(Meaning::Fixed(_, what)) => (what, "copy it into a `var`"),
            Some(Meaning::Param(_)) => ("a parameter", "copy it into a `var`"),
            None => match self.global(Namespace::Value, name, span).transpose()? {
                Some(Global::Memory(..)) => {
                    ("a whole buffer", "assign to an element, as in `xs[i] = …`")
                }
                Some(_) => ("read-only", "copy it into a `var`"),
                None => return Err(self.unknown_name(name, span)),
            },
        };
        self.fail_with(
            Code::ReadOnly,
            format!("{text} is {what}, and cannot be assigned to"),
            hint,
            span,
        )
    }

    pub(super) fn writable(
        &mut self,
        memory: Check<(MemoryId, bool)>,
        name: ExprId,
    ) -> Check<MemoryId> {
        let (memory, writable) = memory?;
        if writable {
            return Ok(memory);
        }
        let error = Diagnostic::error(
            Code::ReadOnly,
            format!(
                "{} is read-only",
                quoted(&self.frame.program.path(name).unwrap_or_default())
            ),
        );
        let error = if self.module[memory].buffer().is_some() {
            error.hint("declare it `inout` or `out`")
        } else {
            error
        };
        Err(self.report(error, self.span(name)))
    }

    fn write(&mut self, place: Id, value: Id, span: Span) {
        let first = self
            .module
            .operands(place)
            .first()
            .copied()
            .unwrap_or(place);
        match (self.module[place].kind, self.module[first].kind) {
            (Kind::Var(var), _) => self.emit(StmtKind::Assign(var, value), span),
            (Kind::Load(memory), _) => {
                let store = self.module.add(
                    Kind::Store(memory),
                    Type::NONE,
                    &[first, value],
                    self.module[place].origin,
                );
                self.emit(StmtKind::Eval(store), span);
            }
            (_, Kind::Var(var)) => self.write_part(var, place, value, span),
            // A part of a part: change a copy of the container, and write that back.
            _ => {
                let copy = self.temporary(first, "copy");
                self.module[copy].is_assigned = true;
                self.write_part(copy, place, value, span);
                let changed = self.read(copy, span);
                self.write(first, changed, span);
            }
        }
    }

    /// Writes to the part of `var` that `place` picks of its own container.
    fn write_part(&mut self, var: VarId, place: Id, value: Id, span: Span) {
        let (whole, ty) = (self.read(var, span), self.ty(place));
        let Kind::Swizzle(picks) = self.module[place].kind else {
            let part = self.add(
                Kind::Index,
                ty,
                &[whole, self.module.operands(place)[1]],
                span,
            );
            return self.emit(StmtKind::AssignPart { var, part, value }, span);
        };
        // A copy first, since `v.xy = v.yx` reads what it writes.
        let source = ty.is_vector().then(|| self.temporary(value, "parts"));
        for (position, &pick) in picks[..ty.words()].iter().enumerate() {
            let (component, index) = (
                Type::scalar(ty.scalar),
                self.constant(Type::U32, &[pick.into()], span),
            );
            let part = self.add(Kind::Index, component, &[whole, index], span);
            let value = source.map_or(value, |source| {
                let source = self.read(source, span);
                self.add(
                    Kind::Swizzle([position as u8; 4]),
                    component,
                    &[source],
                    span,
                )
            });
            self.emit(StmtKind::AssignPart { var, part, value }, span);
        }
    }
}

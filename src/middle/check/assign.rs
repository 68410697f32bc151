//! Checks assignments: to variables, to elements of buffers, and to parts of either.

use super::exprs::{Ids, Indexed};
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
    pub(super) fn place(&mut self, target: ExprId, reused: bool) -> Check<Id> {
        self.descend(target, |checker| {
            let (program, span) = (checker.frame.program, checker.span(target));
            match (program[target].kind, program.operands(target)) {
                (ExprKind::Name(name), _) => checker.variable_place(name, span),
                (ExprKind::Field(field), &[base]) => {
                    let base = checker.place(base, true)?;
                    checker.member(base, field, span)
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
            Some(Meaning::Memory(..)) => {
                ("a whole buffer", "assign to an element, as in `xs[i] = …`")
            }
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
        let written = self.frame.program.path(name).unwrap_or_default();
        let actual = &*self.module[memory].name;
        let message = match self.frame.unit {
            0 if written != actual => format!(
                "{} stands for {}, which is read-only",
                quoted(&written),
                quoted(actual)
            ),
            _ => format!("{} is read-only", quoted(&written)),
        };
        let error = Diagnostic::error(Code::ReadOnly, message);
        let error = if self.module[memory].buffer().is_some() {
            error.hint("declare it `inout` or `out`")
        } else {
            error
        };
        Err(self.report(error, self.span(name)))
    }

    fn write(&mut self, place: Id, value: Id, span: Span) {
        let (root, path) = self.module.path_in_value(place);
        match self.module[root].kind {
            Kind::Var(var) if path.is_empty() => self.emit(StmtKind::Assign(var, value), span),
            Kind::Var(var) => self.emit(
                StmtKind::AssignPart {
                    var,
                    part: place,
                    value,
                },
                span,
            ),
            Kind::Load(memory) => {
                let operands: Ids = self
                    .module
                    .operands(place)
                    .iter()
                    .copied()
                    .chain([value])
                    .collect();
                let store = self.module.add(
                    Kind::Store(memory),
                    Type::NONE,
                    &operands,
                    self.module[place].origin,
                );
                self.emit(StmtKind::Eval(store), span);
            }
            Kind::Swizzle(picks) if path.is_empty() => {
                self.write_components(place, picks, value, span)
            }
            // A part of a swizzle: change a copy of that, and write it back.
            _ => {
                let copy = self.temporary(root, "copy");
                self.module[copy].is_assigned = true;
                let changed = self.read(copy, span);
                let part = self.part(changed, path[0].index, span);
                self.write(part, value, span);
                self.write(root, changed, span);
            }
        }
    }

    fn write_components(&mut self, place: Id, picks: [u8; 4], value: Id, span: Span) {
        let (whole, ty) = (self.module.operands(place)[0], self.ty(place));
        // A copy first, since `v.xy = v.yx` reads what it writes.
        let source = ty.is_vector().then(|| self.temporary(value, "parts"));
        for (position, &pick) in picks[..ty.words()].iter().enumerate() {
            let part = self.component(whole, pick, self.module[place].origin.span);
            let value = source.map_or(value, |source| {
                let source = self.read(source, span);
                self.add(
                    Kind::Swizzle([position as u8; 4]),
                    Type::scalar(ty.scalar),
                    &[source],
                    span,
                )
            });
            self.write(part, value, span);
        }
    }

    pub(super) fn component(&mut self, vector: Id, pick: u8, span: Span) -> Id {
        let index = self.constant(Type::U32, &[pick.into()], span);
        self.part(vector, index, span)
    }
}

//! Evaluates expressions on the host, and says what one lacks.

use super::*;
use crate::base::diagnostic::quoted;
use crate::ir::{Op, Role, Type};
use crate::middle::eval::Known;

impl Planner<'_, '_> {
    pub(super) fn value(&mut self, id: Id) -> Planned<Words> {
        self.state.estimated = false;
        evaluate(self.module, id, &mut self.state)
            .ok_or_else(|| self.lacking(self.state.missing.unwrap_or(Kind::Index)))
    }

    /// A length or a grid, whose value is known. One that wrapped would silently be too small.
    pub(super) fn count(&mut self, id: Id) -> Planned<u64> {
        let value = self.value(id)?[0];
        if let (Kind::Op(op @ (Op::Add | Op::Mul | Op::Div | Op::Max)), Type::U32, &[a, b]) = (
            self.module[id].kind,
            self.module[id].ty,
            self.module.operands(id),
        ) {
            let (a, b) = (self.count(a)?, self.count(b)?);
            if (op == Op::Add && a + b != u64::from(value))
                || (op == Op::Mul && a * b != u64::from(value))
            {
                return Err(self.error(
                    Code::PastLimit,
                    format!(
                        "{a} {} {b} is past the limit of {} for a length or a grid",
                        op.spelling(),
                        u32::MAX
                    ),
                    self.module[id].origin,
                ));
            }
        }
        Ok(value.into())
    }

    /// Like [`Planner::value`], in `run`, where a buffer that was waiting can start.
    pub(super) fn run_value(&mut self, id: Id) -> Planned<Words> {
        loop {
            match (self.value(id), self.state.missing) {
                (Err(_), Some(Kind::Len(memory))) => self.bound(memory, self.module[id].origin)?,
                (value, _) => return value,
            };
        }
    }

    pub(super) fn lacking(&mut self, what: Kind) -> Diagnostic {
        self.state.missing = Some(what);
        let (name, origin, lack, hint) = match what {
            Kind::Param(param) => (
                &self.module[param].name,
                self.module[param].origin,
                "value",
                "give it a default, or use `--set NAME=VALUE`",
            ),
            Kind::Len(memory) => match &self.module[memory] {
                Memory {
                    name,
                    origin,
                    space:
                        Space::Buffer(Buffer {
                            role: Role::In | Role::Uniform,
                            ..
                        }),
                    ..
                } => (
                    name,
                    *origin,
                    "data",
                    "give it sample data, or use `--in NAME=PATH`",
                ),
                Memory { name, origin, .. } => (
                    name,
                    *origin,
                    "length",
                    "give it one, or use `--size NAME=BYTES` or `--in NAME=PATH`",
                ),
            },
            _ => {
                return Diagnostic::error(
                    Code::MissingInput,
                    "a value is not known before the run",
                );
            }
        };
        self.error(
            Code::MissingInput,
            format!("{} has no {lack}", quoted(name)),
            origin,
        )
        .hint(hint.replace("NAME", &crate::front::syntax::name_text(name)))
    }
}

impl Known for State {
    fn value(&mut self, kind: Kind) -> Option<Words> {
        let found = match kind {
            Kind::Var(var) => self.vars.get(&var).cloned(),
            Kind::Param(param) => self.params[param.index()]
                .clone()
                .map(|value| (value, false)),
            Kind::Len(memory) => self.buffers[memory.index()]
                .map(|bound| (Words::from_elem(bound.length, 1), bound.is_shortened)),
            _ => None,
        };
        self.missing = found.is_none().then_some(kind);
        found.map(|(words, estimated)| {
            self.estimated |= estimated;
            words
        })
    }
}

//! Links an op into `run`: its buffers become the caller's, and its own `run` takes the place of
//! the call.

use super::unit::{Global, State};
use super::{Check, Checker, Context, Cost, Reported};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::front::library::Operation;
use crate::ir::{self, ExprId, ExprKind, Item, ItemKind, Role, Span};
use crate::middle::typed::*;

/// An item of an op's signature, with the argument for it.
#[derive(Clone, Copy)]
struct Pairing<'p> {
    number: usize,
    item: &'p Item,
    arg: Option<ExprId>,
}

impl<'p> Checker<'p> {
    /// Emits what the current unit does when it runs: its `run` block, or else each kernel once.
    pub(super) fn schedule(&mut self) {
        let items = &self.frame.program.items;
        if let Some((_, body)) = self.frame.program.run() {
            return self.block(body);
        }
        for (number, item) in items.iter().enumerate() {
            let ItemKind::Kernel(
                source @ ir::Kernel {
                    interface: None, ..
                },
            ) = &item.kind
            else {
                continue;
            };
            if !source.params.is_empty() {
                let error =
                    Diagnostic::error(Code::Arguments, "nothing gives this kernel its arguments")
                        .hint("call it from a `run` block");
                self.report(error, item.name.span);
            } else if let Ok(Global::Kernel(kernel)) =
                self.item(self.frame.unit, number, item.name.span)
            {
                let _ = self.dispatch(kernel, &[], item.name.span);
            }
        }
    }

    pub(super) fn link(&mut self, op: &'p Operation, args: &[ExprId], span: Span) -> Check<()> {
        if self.frame.context != Context::Run {
            return self.fail(
                Code::Misplaced,
                format!(
                    "`{}` works on whole buffers, so only `run` can call it",
                    op.id
                ),
                span,
            );
        }
        let (program, pairs) = (op.program(), self.pair(op, args, span)?);
        let mut buffers = Vec::new();
        for &Pairing { number, item, arg } in &pairs {
            if let (ItemKind::Buffer(buffer), Some(arg)) = (&item.kind, arg) {
                let found = self.device_buffer(arg);
                let memory = if buffer.role.is_writable() {
                    self.writable(found, arg)?
                } else {
                    found?.0
                };
                buffers.push((number, buffer, memory, self.span(arg)));
            }
        }
        let scalar = |memory: MemoryId| self.module[memory].element.ty().scalar;
        let given: Vec<_> = buffers
            .iter()
            .map(|&(_, buffer, memory, _)| (&program[buffer.element.base.name], scalar(memory)))
            .collect();
        let errors = self.errors.len();
        let unit = self.op_unit(op, &given, span);
        if self.errors.len() > errors {
            return Err(Reported);
        }
        for &(number, buffer, memory, at) in &buffers {
            let wanted = self.in_frame(unit, Context::Declaration, |checker| {
                checker.element(buffer.element)
            })?;
            let (name, found) = (
                quoted(&program[program.items[number].name.name]),
                self.module[memory].element,
            );
            if wanted != found {
                return self.fail(
                    Code::TypeMismatch,
                    format!(
                        "`{}` needs a buffer of {wanted} for {name}, not one of {found}",
                        op.id
                    ),
                    at,
                );
            } else if buffer.role.is_writable()
                && buffers
                    .iter()
                    .any(|other| other.0 != number && other.2 == memory)
            {
                return self.fail_with(
                    Code::Arguments,
                    format!(
                        "`{}` writes to {name}, so it cannot also be another argument",
                        op.id
                    ),
                    "add a `temp`",
                    at,
                );
            }
            self.units[unit].states[number] =
                State::Checked(Ok(Global::Memory(memory, buffer.role.is_writable())));
        }
        let mut given = Vec::new();
        for Pairing { number, item, arg } in pairs {
            if let ItemKind::Param { .. } = item.kind
                && let Global::Param(param) = self.item(unit, number, span)?
            {
                let value = match (arg, self.module[param].default) {
                    (Some(arg), _) => {
                        given.push(param);
                        self.expr_as(arg, self.module[param].ty)?
                    }
                    (None, Some(default)) => default,
                    (None, None) => {
                        let message = format!(
                            "`{}` needs a value for {}",
                            op.id,
                            quoted(&program[item.name.name])
                        );
                        return self.fail(Code::Arguments, message, span);
                    }
                };
                self.perform(Kind::Set(param), &[value], span);
            }
        }
        let (steps, cost) = self.in_frame(unit, Context::Run, |checker| {
            checker.spend(
                Cost {
                    statements: 1,
                    ..Cost::default()
                },
                Span::default(),
            )?;
            checker.reset_buffers()?;
            checker.declare_shapes(&given)?;
            checker.schedule();
            Ok((std::mem::take(&mut checker.frame.out), checker.frame.cost))
        })?;
        self.frame.out.extend(steps);
        self.spend(
            Cost {
                calls: cost.calls + 1,
                ..cost
            },
            span,
        )
    }

    /// Matches arguments to the signature, in order. A param may go by name, or be left to its
    /// default.
    fn pair(&mut self, op: &'p Operation, args: &[ExprId], span: Span) -> Check<Vec<Pairing<'p>>> {
        let (program, caller) = (op.program(), self.frame.program);
        let is_param = |item: &Item| matches!(item.kind, ItemKind::Param { .. });
        let is_public = |item: &Item| {
            is_param(item)
                || matches!(&item.kind, ItemKind::Buffer(buffer) if buffer.role.is_public())
        };
        let signature = program
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| is_public(item));
        let mut pairs: Vec<Pairing> = signature
            .map(|(number, item)| Pairing {
                number,
                item,
                arg: None,
            })
            .collect();
        let names: Vec<&str> = pairs
            .iter()
            .map(|pair| &program[pair.item.name.name])
            .collect();
        let usage = format!("it takes `{}({})`", op.id, names.join(", "));
        let mut next = 0;
        for &arg in args {
            let (position, value) = if let ExprKind::Named(label) = caller[arg].kind {
                (
                    names.iter().position(|name| *name == &caller[label]),
                    caller.operands(arg)[0],
                )
            } else {
                let is_buffer = self.memory_named(arg).is_some();
                let position = (next..pairs.len()).find(|&at| {
                    pairs[at].arg.is_none() && !(is_buffer && is_param(pairs[at].item))
                });
                next = position.map_or(next, |position| position + 1);
                (position, arg)
            };
            match position.map(|position| &mut pairs[position].arg) {
                Some(slot @ None) => *slot = Some(value),
                _ => {
                    return self.fail_with(
                        Code::Arguments,
                        format!("`{}` has no place for this argument", op.id),
                        usage,
                        self.span(arg),
                    );
                }
            }
        }
        match pairs
            .iter()
            .zip(names)
            .find(|(pair, _)| pair.arg.is_none() && !is_param(pair.item))
        {
            Some((_, name)) => self.fail_with(
                Code::Arguments,
                format!("`{}` needs a buffer for {}", op.id, quoted(name)),
                usage,
                span,
            ),
            None => Ok(pairs),
        }
    }

    /// An op finds its outputs and temporaries as it would if it ran alone.
    fn reset_buffers(&mut self) -> Check<()> {
        for (number, item) in self.frame.program.items.iter().enumerate() {
            if let ItemKind::Buffer(buffer) = &item.kind
                && matches!(buffer.role, Role::Out | Role::Temp)
                && let Global::Memory(memory, _) =
                    self.item(self.frame.unit, number, item.name.span)?
            {
                let (length, init) = self.contents(buffer, self.module[memory].element)?;
                self.perform(Kind::Reset(memory, init), length.as_slice(), item.name.span);
            }
        }
        Ok(())
    }
}

//! Checks what has an effect: atomics, barriers, messages, and the nodes of extensions.

use std::sync::Arc;

use super::exprs::{Ids, Want};
use super::{Check, Checker, Context};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted, quoted};
use crate::base::limits;
use crate::ir::{Effect, Element, ExprId, ExprKind, Extension, Op, Scalar, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    pub(super) fn atomic(&mut self, op: Op, args: &[ExprId], span: Span) -> Check<Id> {
        let (memory, place) = self.memory_place(op.spelling(), args)?;
        let ty = self.ty(place);
        let takes_floats = !matches!(
            op,
            Op::AtomicOr | Op::AtomicAnd | Op::AtomicXor | Op::AtomicCompareExchange
        );
        let is_word = matches!(ty, Type::U32 | Type::I32) || (ty == Type::F32 && takes_floats);
        let element = self.module[memory].element;
        if !is_word || element == Element::Byte {
            let found = if element == Element::Byte {
                element
            } else {
                ty.into()
            };
            let wanted = if takes_floats {
                "u32, i32 or f32"
            } else {
                "u32 or i32"
            };
            let error = Diagnostic::error(
                Code::TypeMismatch,
                format!("`{}` works on {wanted}, not {found}", op.spelling()),
            );
            let error = match ty {
                Type::F16 => error.hint("gather in an f32, and convert the total"),
                _ if !ty.is_scalar() => error.hint("name one number in it, as in `xs[i].x`"),
                _ => error,
            };
            return Err(self.report(error, span));
        }
        let mut ids = Ids::from(self.module.operands(place));
        ids.extend(self.arguments(&args[1..], &[ty; 2])?);
        let id = self.add(
            Kind::Atomic(memory, op),
            if op.gives_value() { ty } else { Type::NONE },
            &ids,
            span,
        );
        Ok(self.effect(id, "old"))
    }

    pub(super) fn special_access(&mut self, op: Op, args: &[ExprId], span: Span) -> Check<Id> {
        let name = op.spelling();
        if op == Op::WorkgroupUniformLoad {
            let (memory, place) = self.memory_place(name, args)?;
            if self.module[memory].buffer().is_some() {
                let message = format!("`{name}` reads workgroup memory, not a buffer");
                return Err(self.refuse_memory(
                    memory,
                    Diagnostic::error(Code::TypeMismatch, message),
                    span,
                ));
            }
            let address = Ids::from(self.module.operands(place));
            let load = self.add(Kind::UniformLoad(memory), self.ty(place), &address, span);
            return Ok(self.effect(load, "loaded"));
        }
        self.on_device(format_args!("`{name}`"), span)?;
        let is_store = !op.gives_value();
        let memory = if is_store {
            self.output_buffer(args[0])?
        } else {
            self.device_buffer(args[0])?.0
        };
        let ty = match (op, self.module[memory].element) {
            (Op::LoadWord | Op::StoreWord, Element::Byte) => Type::U32,
            (
                Op::Load4 | Op::Store4,
                element @ (Element::Byte | Element::Value(Type::U32 | Type::I32 | Type::F32)),
            ) => Type::vector(element.ty().scalar, 4),
            (_, element) => {
                return self.fail(
                    Code::TypeMismatch,
                    format!("`{name}` does not work on a buffer of {element}"),
                    span,
                );
            }
        };
        let ids = self.indexed_arguments(args[1], &args[2..], &[ty])?;
        let access = if is_store {
            self.add(Kind::StoreWide(memory), Type::NONE, &ids, span)
        } else {
            self.add(Kind::LoadWide(memory), ty, &ids, span)
        };
        Ok(if is_store {
            self.effect(access, "")
        } else {
            access
        })
    }

    pub(super) fn opaque(
        &mut self,
        extension: &Arc<dyn Extension>,
        args: &[ExprId],
        span: Span,
    ) -> Check<Id> {
        let name = quoted(extension.name());
        self.on_device(&name, span)?;
        let types: Vec<Type> = extension.params().iter().map(|param| param.1).collect();
        let arity = types.len() + usize::from(extension.effect() != Effect::Pure);
        if args.len() != arity {
            return self.fail(
                Code::Arguments,
                format!(
                    "{name} takes {}, not {}",
                    counted(arity, "argument"),
                    args.len()
                ),
                span,
            );
        }
        let (memory, ids) = match extension.effect() {
            Effect::Pure => (None, self.arguments(args, &types)?),
            effect @ (Effect::Updates(ty) | Effect::Atomic(ty)) => {
                let (memory, place) = self.memory_place(extension.name(), args)?;
                let can_be_atomic = ty == Type::U32 || ty == Type::I32;
                if self.module[memory].element != Element::Value(ty)
                    || self.ty(place) != ty
                    || ty.holds(Scalar::F16)
                    || (effect == Effect::Atomic(ty) && !can_be_atomic)
                {
                    return self.fail(
                        Code::TypeMismatch,
                        format!(
                            "{name} does not work on a buffer of {}",
                            self.module[memory].element
                        ),
                        span,
                    );
                }
                let mut ids = Ids::from(self.module.operands(place));
                ids.extend(self.arguments(&args[1..], &types)?);
                (Some(memory), ids)
            }
        };
        let known = &mut self.module.extensions;
        let number = known
            .iter()
            .position(|known| Arc::ptr_eq(known, extension))
            .unwrap_or_else(|| {
                known.push(extension.clone());
                known.len() - 1
            });
        let id = self.add(
            Kind::Opaque(number as u32, memory),
            extension.result(),
            &ids,
            span,
        );
        Ok(if memory.is_some() {
            self.effect(id, "result")
        } else {
            id
        })
    }

    /// The writable memory that a first argument such as `buffer[i].count` is in, and the load that
    /// would read it.
    fn memory_place(&mut self, user: &str, args: &[ExprId]) -> Check<(MemoryId, Id)> {
        let (program, span) = (self.frame.program, self.span(args[0]));
        self.on_device(format_args!("`{user}`"), span)?;
        let mut root = args[0];
        while let ExprKind::Index | ExprKind::Field(_) = program[root].kind {
            root = program.operands(root)[0];
        }
        if root == args[0] || self.memory_named(root).is_none() {
            if root != args[0] {
                self.expr(root, None)?;
            }
            let message = format!("`{user}` works on an element of a buffer, as in `counts[i]`");
            return self.fail(Code::Arguments, message, span);
        }
        let is_followed_by_effect = args[1..]
            .iter()
            .any(|arg| self.unit().shapes[arg.index()].acts);
        let mut place = self.place(args[0], is_followed_by_effect)?;
        if let (Kind::Swizzle([pick, ..]), true) =
            (self.module[place].kind, self.ty(place).is_scalar())
        {
            place = self.component(self.module.operands(place)[0], pick, span);
        }
        match self.module[place].kind {
            Kind::Load(memory) => Ok((memory, place)),
            _ => self.fail(
                Code::Arguments,
                format!("`{user}` works on one component at a time"),
                span,
            ),
        }
    }

    fn indexed_arguments(&mut self, index: ExprId, args: &[ExprId], types: &[Type]) -> Check<Ids> {
        let exprs: Vec<ExprId> = [index].into_iter().chain(args.iter().copied()).collect();
        let want = |position: usize| {
            position
                .checked_sub(1)
                .map_or(Want::Default, |arg| Want::Scalar(types[arg].scalar))
        };
        let mut ids = self.operands(&exprs, None, want)?;
        ids[0] = self.count(ids[0], "an index")?;
        self.coerce_each(&mut ids[1..], types).map(|()| ids)
    }

    pub(super) fn arguments(&mut self, args: &[ExprId], types: &[Type]) -> Check<Ids> {
        let mut ids = self.operands(args, None, |position| Want::Scalar(types[position].scalar))?;
        self.coerce_each(&mut ids, types).map(|()| ids)
    }

    pub(super) fn coerce_each(&mut self, ids: &mut [Id], types: &[Type]) -> Check<()> {
        let mut outcome = Ok(());
        for (id, &ty) in ids.iter_mut().zip(types) {
            outcome = self
                .coerce(*id, ty)
                .map(|coerced| *id = coerced)
                .and(outcome);
        }
        outcome
    }

    pub(super) fn command(&mut self, op: Op, args: &[ExprId], span: Span) -> Check<Id> {
        let name = op.spelling();
        match (op, self.frame.context) {
            (Op::Swap | Op::Clear, Context::Run) | (Op::Assert | Op::Fail, Context::Run) => {}
            (Op::Swap | Op::Clear, _) => {
                return self.fail(
                    Code::Misplaced,
                    format!("`{name}` can only be used in `run`"),
                    span,
                );
            }
            _ => self.on_device(format_args!("`{name}`"), span)?,
        }
        match (op, args) {
            (Op::Truncate, &[buffer, length]) => {
                let (buffer, length) =
                    (self.output_buffer(buffer), self.expr_as(length, Type::U32));
                self.perform(Kind::Truncate(buffer?), &[length?], span);
            }
            (Op::Swap, &[a, b]) => {
                let (a, b) = (self.output_buffer(a), self.output_buffer(b));
                let (first, second) = (self.module[a?].element, self.module[b?].element);
                if first != second {
                    return self.fail(
                        Code::TypeMismatch,
                        format!("a buffer of {first} cannot be swapped with one of {second}"),
                        span,
                    );
                }
                self.perform(Kind::Swap(a?, b?), &[], span);
            }
            (Op::Clear, &[buffer]) => {
                let buffer = self.output_buffer(buffer)?;
                self.perform(Kind::Clear(buffer), &[], span);
            }
            (Op::Assert, &[condition, ref message @ ..]) => {
                let assert = |checker: &mut Self| checker.assert(condition, message, span);
                if self.frame.context == Context::Run {
                    self.assert_in_run(assert, span)?
                } else {
                    assert(self)?
                }
            }
            (Op::Fail, [_, ..]) if self.frame.context == Context::Run => {
                self.assert_in_run(|checker| checker.log(args, Purpose::Fail, span), span)?
            }
            (Op::Fail, [_, ..]) => self.log(args, Purpose::Fail, span)?,
            (Op::Print, [_, ..]) => self.log(args, Purpose::Print, span)?,
            _ if op.is_barrier() => self.perform(Kind::Op(op), &[], span),
            _ => return self.fail(Code::Arguments, format!("`{name}` needs arguments"), span),
        }
        Ok(self.zero(Type::NONE, span))
    }

    fn assert(&mut self, condition: ExprId, message: &[ExprId], span: Span) -> Check<()> {
        let condition = self.condition(condition);
        let (failure, logged) = self.detached(|checker| checker.log(message, Purpose::Fail, span));
        self.emit(
            StmtKind::Assert {
                condition: logged.and(condition)?,
                failure,
            },
            span,
        );
        Ok(())
    }

    fn log(&mut self, args: &[ExprId], purpose: Purpose, span: Span) -> Check<()> {
        let program = self.frame.program;
        let (format, values) = match args.split_first() {
            Some((&first, values)) if let ExprKind::String(text) = program[first].kind => (
                String::from_utf8_lossy(&program.strings[text as usize]).into_owned(),
                values,
            ),
            None => ("an assertion failed".into(), args),
            Some(_) => (vec!["{}"; args.len()].join(" "), args),
        };
        let ids = self.operands(values, None, |_| Want::Default)?;
        let types: Vec<Type> = ids.iter().map(|&id| self.ty(id)).collect();
        let message = Message::parse(&format, &types, purpose, self.origin(span))
            .or_else(|error| self.fail(Code::Arguments, error, span))?;
        if message.words() > limits::MESSAGE_WORDS {
            return Err(self.report(
                Diagnostic::past_limit(
                    "the number of values in this message",
                    limits::MESSAGE_WORDS,
                ),
                span,
            ));
        }
        let message = self.add_message(message);
        self.perform(Kind::Log(message), &ids, span);
        Ok(())
    }

    /// A buffer on the device, with whether it is writable.
    pub(super) fn device_buffer(&mut self, name: ExprId) -> Check<(MemoryId, bool)> {
        match self.memory_named(name).transpose()? {
            Some(found) if self.module[found.0].buffer().is_some() => Ok(found),
            Some(_) => self.fail(
                Code::TypeMismatch,
                "expected a buffer, not workgroup memory or a constant",
                self.span(name),
            ),
            None => self.expr(name, None).and_then(|_| {
                self.fail(
                    Code::TypeMismatch,
                    "expected the name of a buffer",
                    self.span(name),
                )
            }),
        }
    }

    fn output_buffer(&mut self, name: ExprId) -> Check<MemoryId> {
        let buffer = self.device_buffer(name);
        self.writable(buffer, name)
    }
}

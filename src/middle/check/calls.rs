//! Resolves a call: to the user's own function or kernel first, and only then to the library.

use super::exprs::Want;
use super::references::{Referent, takes_references};
use super::unit::{Global, Namespace, UnitId};
use super::{Check, Checker, Context, Cost, Reported};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted, quoted};
use crate::front::library::Operation;
use crate::ir::{self, ExprId, ExprKind, Form, ItemKind, Law, Name, Op, Scalar, Span, Type};
use crate::middle::typed::*;

/// What a call gives to each reference, and where.
type Passed = Vec<(Referent, Span)>;

impl<'p> Checker<'p> {
    pub(super) fn call(
        &mut self,
        callee: Name,
        args: &[ExprId],
        hint: Option<Scalar>,
        span: Span,
    ) -> Check<Id> {
        let (name, library): (&str, _) = (self.text(callee), self.library);
        let name_span = Span {
            start: span.start,
            end: (span.start + name.len() as u32).min(span.end),
        };
        match self.global(Namespace::Callable, callee, name_span) {
            Some(Ok(Global::Function(function))) => {
                let types = self.parameter_types(function);
                self.arity(name, types.len(), args, span)?;
                let ids = self.arguments(args, &types)?;
                self.apply(function, &ids, span)
            }
            Some(Ok(Global::Template(number))) => self.call_with_buffers(name, number, args, span),
            Some(Ok(Global::Kernel(kernel))) => self
                .dispatch(kernel, args, span)
                .map(|()| self.zero(Type::NONE, span)),
            Some(_) => Err(Reported),
            None if let Some(extension) = library.extension(name) => {
                self.opaque(extension, args, span)
            }
            None if let Some(op) = library.get(name) => {
                let takes_buffers = self.frame.context == Context::Run
                    && args.iter().any(|&arg| self.memory_named(arg).is_some());
                match op.program().function(|_, function| function.is_value) {
                    Some((item, function))
                        if !takes_buffers
                            || (self.frame.is_asking && takes_references(function)) =>
                    {
                        self.value_op(op, item, args, hint, span)
                    }
                    _ => self
                        .link(op, args, span)
                        .map(|()| self.zero(Type::NONE, span)),
                }
            }
            None if let Some((op, item)) = self.op_function(name) => {
                self.value_op(op, item, args, hint, span)
            }
            None => {
                // Its arguments may have errors of their own, unless they are meant for an op.
                if self.frame.context != Context::Run {
                    let _ = self.operands(args, None, |_| Want::Default);
                }
                Err(self.unknown_callee(name, name_span))
            }
        }
    }

    /// A function of an op, by a path such as `hash.sha256.compress`.
    fn op_function(&self, path: &str) -> Option<(&'p Operation, usize)> {
        let (id, name) = path.rsplit_once('.')?;
        let op = self.library.get(id)?;
        Some((op, op.program().function(|own, _| own == name)?.0))
    }

    fn unknown_callee(&mut self, name: &str, span: Span) -> Reported {
        let (program, library) = (self.frame.program, self.library);
        let own = program.items.iter().map(|item| &program[item.name.name]);
        let builtins = Op::ALL
            .iter()
            .filter(|op| matches!(op.form(), Form::Call(_)))
            .map(|op| op.spelling());
        let ops = library
            .ops()
            .flat_map(|op| [Some(&*op.id), op.short_name()])
            .flatten();
        let error = Diagnostic::error(
            Code::UnknownName,
            format!("no function, kernel or op is named {}", quoted(name)),
        );
        let error = match name {
            "__syncthreads" => error.hint("did you mean `barrier`?"),
            "arrayLength" => error.hint("did you mean `len`?"),
            "random" => {
                error.hint("`random` fills a buffer, as in `in xs: u32[100] = random(max: 10);`")
            }
            _ => error.suggest(name, own.chain(builtins).chain(ops)),
        };
        self.report(error, span)
    }

    fn arity(&mut self, name: &str, wanted: usize, args: &[ExprId], span: Span) -> Check<()> {
        if args.len() == wanted {
            return Ok(());
        }
        self.fail(
            Code::Arguments,
            format!(
                "{} takes {}, not {}",
                quoted(name),
                counted(wanted, "argument"),
                args.len()
            ),
            span,
        )
    }

    fn parameter_types(&self, function: FunctionId) -> Vec<Type> {
        self.module[function]
            .params
            .iter()
            .map(|&param| self.module[param].ty)
            .collect()
    }

    fn call_with_buffers(
        &mut self,
        name: &str,
        number: usize,
        args: &[ExprId],
        span: Span,
    ) -> Check<Id> {
        let ItemKind::Function(function) = &self.frame.program.items[number].kind else {
            return Err(Reported);
        };
        self.arity(name, function.params.len(), args, span)?;
        let (passed, values) = self.split_arguments(function, args)?;
        let function = self.instance(self.frame.unit, number, &passed, span)?;
        let ids = self.arguments(&values, &self.parameter_types(function))?;
        self.apply(function, &ids, span)
    }

    /// What is passed to a function's references, and its other arguments.
    fn split_arguments(
        &mut self,
        function: &ir::Function,
        args: &[ExprId],
    ) -> Check<(Passed, Vec<ExprId>)> {
        let (mut passed, mut values) = (Vec::new(), Vec::new());
        for ((_, ty), &arg) in function.params.iter().zip(args) {
            if ty.is_reference {
                passed.push((self.referent(arg)?, self.span(arg)));
            } else {
                values.push(arg);
            }
        }
        Ok((passed, values))
    }

    fn apply(&mut self, function: FunctionId, args: &[Id], span: Span) -> Check<Id> {
        if let Some(facts) = self.facts() {
            facts.calls.push((span, function));
        }
        let cost = self.costs[function.index()];
        self.spend(
            Cost {
                calls: cost.calls + 1,
                ..cost
            },
            span,
        )?;
        let callee = &self.module[function];
        let (result, name) = (callee.result, callee.name.clone());
        if callee.usage.phase() == Phase::Device && !self.frame.is_asking {
            self.on_device(
                format_args!("{}, which loops or needs the device,", quoted(&name)),
                span,
            )?;
        }
        if self.frame.is_asking {
            self.refuse_writes(function, span)?;
        }
        let id = self.add(Kind::Call(function), result, args, span);
        Ok(if self.module.has_effect(id) {
            self.effect(id, "result")
        } else {
            id
        })
    }

    /// Calls a function of an op, for the types of its arguments.
    fn value_op(
        &mut self,
        op: &'p Operation,
        item: usize,
        args: &[ExprId],
        hint: Option<Scalar>,
        span: Span,
    ) -> Check<Id> {
        let program = op.program();
        let ItemKind::Function(function) = &program.items[item].kind else {
            return Err(Reported);
        };
        let name = if function.is_value {
            op.id.to_string()
        } else {
            format!("{}.{}", op.id, &program[program.items[item].name.name])
        };
        self.arity(&name, function.params.len(), args, span)?;
        let (passed, args) = self.split_arguments(function, args)?;
        let type_names = |is_reference: bool| {
            let types = function
                .params
                .iter()
                .filter(move |(_, ty)| ty.is_reference == is_reference);
            types.map(|(_, ty)| &program[ty.base.name])
        };
        let value_types: Vec<&str> = type_names(false).collect();
        let of_buffers = passed
            .iter()
            .map(|((memory, _), _)| self.module[*memory].element.ty().scalar);
        let mut given: Vec<_> = type_names(true).zip(of_buffers).collect();
        let want = |position: usize| match Type::parse(value_types[position], |name| {
            infer(&given, name)
        }) {
            Some(ty) => Want::Scalar(ty.scalar),
            None if program.has_struct(value_types[position]) => Want::Default,
            None => Want::Alike,
        };
        let mut ids = self.operands(&args, hint, want)?;
        self.refuse_changed_literals(&args, &ids)?;
        self.adapt_generic_arguments(&value_types, &mut ids)?;
        given.extend(
            value_types
                .into_iter()
                .zip(ids.iter().map(|&id| self.ty(id).scalar)),
        );
        let unit = self.shared_unit(op, &given, span);
        let function = match self.item(unit, item, span)? {
            Global::Function(function) => function,
            _ => self.instance(unit, item, &passed, span)?,
        };
        self.coerce_each(&mut ids, &self.parameter_types(function))?;
        self.apply(function, &ids, span)
    }

    /// In `peak(0.5, h)`, the constant must not settle the generic type as `f32`.
    fn adapt_generic_arguments(&mut self, types: &[&str], ids: &mut [Id]) -> Check<()> {
        for position in 0..ids.len() {
            let is_half = |at: usize| self.ty(ids[at]).scalar == Scalar::F16;
            if (0..ids.len()).any(|other| types[other] == types[position] && is_half(other)) {
                ids[position] = self.adapt_to_half(ids[position])?;
            }
        }
        Ok(())
    }

    fn shared_unit(&mut self, op: &'p Operation, given: &[(&str, Scalar)], span: Span) -> UnitId {
        let program = op.program();
        let generics = program
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Generic { .. }));
        let key = (
            &*op.id,
            generics
                .filter_map(|item| infer(given, &program[item.name.name]))
                .collect(),
        );
        self.shared_units.get(&key).copied().unwrap_or_else(|| {
            let unit = self.op_unit(op, given, span);
            self.units[unit].is_value = true;
            self.shared_units.insert(key, unit);
            unit
        })
    }

    /// A new unit of an op. `given` pairs the types in its signature with the scalars of the
    /// arguments.
    pub(super) fn op_unit(
        &mut self,
        op: &'p Operation,
        given: &[(&str, Scalar)],
        span: Span,
    ) -> UnitId {
        self.module.linked.push(Linked {
            id: op.id.to_string(),
            called_at: self.origin(span),
        });
        self.add_unit(
            op.program(),
            op.id.rsplit('.').next().unwrap_or_default(),
            |generic| infer(given, generic),
        )
    }

    pub(super) fn dispatch(&mut self, kernel: KernelId, args: &[ExprId], span: Span) -> Check<()> {
        let (name, params) = (
            self.module[kernel].name.clone(),
            self.module[kernel].params.clone(),
        );
        if self.module[kernel].interface.is_some() {
            return self.fail(
                Code::Misplaced,
                format!(
                    "{} is a stage, which is drawn after the run and never called",
                    quoted(&name)
                ),
                span,
            );
        } else if self.frame.context != Context::Run {
            return self.fail_with(
                Code::Misplaced,
                format!("{} is a kernel, which only `run` can start", quoted(&name)),
                "a kernel can call a `fn`",
                span,
            );
        }
        self.arity(&name, params.len(), args, span)?;
        let types: Vec<Type> = params.iter().map(|&param| self.module[param].ty).collect();
        for (param, value) in params.into_iter().zip(self.arguments(args, &types)?) {
            self.perform(Kind::Set(param), &[value], span);
        }
        self.perform(Kind::Dispatch(kernel), &[], span);
        Ok(())
    }

    /// Checks that a law is well formed and names what exists. Whether it holds is for `laws` to
    /// find.
    pub(super) fn law(&mut self, expr: ExprId) -> Check<()> {
        let program = self.frame.program;
        self.module.has_laws = true;
        let law = Law::read(program, expr).map_err(|error| self.report(error, self.span(expr)))?;
        for &subject in law.subjects {
            let path = program.path(subject).unwrap_or_default();
            let is_own = match program[subject].kind {
                ExprKind::Name(name) => {
                    self.unit().items.contains_key(&(Namespace::Callable, name))
                }
                _ => false,
            };
            if !is_own
                && !program.is_named(&path)
                && self.library.get(&path).is_none()
                && Op::named(&path).is_none()
            {
                return Err(self.unknown_callee(&path, self.span(subject)));
            }
        }
        Ok(())
    }
}

/// The scalar of the first argument whose type is `generic`, or a vector of it. A `bool` stands for
/// a `u32`.
fn infer(given: &[(&str, Scalar)], generic: &str) -> Option<Scalar> {
    let mentions = |ty: &str| ty.split(['<', '>']).any(|part| part == generic);
    given.iter().find(|arg| mentions(arg.0)).map(|arg| {
        if arg.1 == Scalar::Bool {
            Scalar::U32
        } else {
            arg.1
        }
    })
}

//! Checks a program's constants, params and buffers.

use std::sync::Arc;

use super::references::takes_references;
use super::unit::Global;
use super::{Check, Checker, Context};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::base::limits;
use crate::ir::value::{Words, is_finite, parse_parts};
use crate::ir::{
    self, Element, ExprId, ExprKind, Item, ItemKind, Role, Span, Type, TypeName, View,
};
use crate::middle::eval::evaluate;
use crate::middle::typed::*;

impl<'p> Checker<'p> {
    pub(super) fn main(&mut self) {
        let (program, types) = (self.frame.program, self.choices.types);
        self.add_unit(program, "", |name| {
            types
                .iter()
                .find(|chosen| chosen.0 == name)
                .map(|chosen| chosen.1)
        });
        for (name, _) in types {
            if !self.unit().generics.iter().any(|generic| generic.0 == name) {
                self.errors.push(Diagnostic::error(
                    Code::UnknownName,
                    format!("the program has no generic type {}", quoted(name)),
                ));
            }
        }
        self.refuse_unknown_constants();
        // The signature comes first, so that buffers and params keep the order of their
        // declarations.
        let items = || program.items.iter().enumerate();
        let signature = items()
            .filter(|(_, item)| matches!(item.kind, ItemKind::Buffer(_) | ItemKind::Param { .. }));
        let signature: Vec<_> = signature
            .map(|(number, item)| (item, self.item(0, number, item.name.span)))
            .collect();
        for (item, global) in signature {
            if let (ItemKind::Buffer(buffer), Ok(Global::Memory(memory, _))) = (&item.kind, global)
            {
                let _ = self.in_frame(0, Context::Declaration, |checker| {
                    checker.describe(memory, buffer)
                });
            }
        }
        for (number, item) in items() {
            match item.kind {
                ItemKind::Struct { .. }
                | ItemKind::Const { .. }
                | ItemKind::Function(_)
                | ItemKind::Kernel(_) => _ = self.item(0, number, item.name.span),
                ItemKind::Law(law) => drop(self.law(law)),
                _ => {}
            }
        }
        let _ = self.declare_shapes(&[]);
        self.tie_params_by_name();
        self.schedule();
        self.module.run = std::mem::take(&mut self.frame.out);
        if self.errors.is_empty() {
            self.stage_pairs();
            let _ = self.follow_true_lengths();
            self.number_bindings();
        }
        self.check_uncalled();
    }

    fn refuse_unknown_constants(&mut self) {
        let program = self.frame.program;
        let constants = program.constants();
        for (name, _) in self.choices.constants {
            if !constants.clone().any(|constant| constant == name) {
                let message = format!("the program has no constant {}", quoted(name));
                self.errors.push(
                    Diagnostic::error(Code::UnknownName, message).suggest(name, constants.clone()),
                );
            }
        }
    }

    pub(super) fn declaration(&mut self, number: usize, item: &'p Item) -> Check<Global> {
        let is_signature = match &item.kind {
            ItemKind::Buffer(buffer) => buffer.role != Role::Shared,
            ItemKind::Param { .. } => true,
            _ => false,
        };
        if is_signature && self.unit().is_value {
            let name = quoted(self.text(item.name.name));
            return self.fail(
                Code::Misplaced,
                format!("a function that is called from outside its op cannot use {name}"),
                item.name.span,
            );
        }
        match &item.kind {
            ItemKind::Const { ty, value } => self.const_item(item, *ty, *value),
            ItemKind::Param { ty, default, range } => self.param_item(item, *ty, *default, *range),
            ItemKind::Buffer(buffer) => self.buffer_item(item, buffer),
            ItemKind::Struct { fields } => self.struct_item(item, fields).map(Global::Struct),
            ItemKind::Function(function) if takes_references(function) => {
                Ok(Global::Template(number))
            }
            ItemKind::Function(function) => {
                self.function(item, function, &[]).map(Global::Function)
            }
            ItemKind::Kernel(kernel) => self.kernel(item, kernel).map(Global::Kernel),
            _ => unreachable!("no name resolves to another kind of item"),
        }
    }

    fn const_item(&mut self, item: &Item, ty: Option<TypeName>, value: ExprId) -> Check<Global> {
        let id = self.declared_value(ty, Some(value), item.span)?;
        let (ty, words) = (self.ty(id), self.compile_time(id, "a `const`")?);
        let words = self.set_by_host(item, ty)?.unwrap_or(words);
        let (name, origin) = (self.qualified(item.name.name), self.origin(item.name.span));
        self.note_value(item.name.span, ty);
        if ty.is_aggregate() && !is_finite(ty, &words) {
            let message = "a constant table or struct holds only finite numbers";
            return self.fail(Code::InvalidDeclaration, message, self.span(value));
        }
        if let Some((element, length)) = ty.as_array() {
            let space = Space::Table {
                length,
                words: self.module.add_words(&words),
            };
            return self
                .add_memory(Memory {
                    name,
                    element: element.into(),
                    space,
                    origin,
                })
                .map(|id| Global::Memory(id, false));
        }
        let value = self.constant(ty, &words, item.span);
        let var = self.module.add_var(name, ty, Some(value));
        self.module[var].is_global = true;
        Ok(Global::Const(var))
    }

    /// The value that the host gives a constant in place of its own.
    fn set_by_host(&mut self, item: &Item, ty: Type) -> Check<Option<Words>> {
        let name: &str = self.text(item.name.name);
        let mut constants = self
            .choices
            .constants
            .iter()
            .filter(|_| self.frame.unit == 0);
        let Some((_, text)) = constants.rfind(|(set, _)| set == name) else {
            return Ok(None);
        };
        parse_parts(ty, text).map(Some).ok_or_else(|| {
            let message = format!(
                "{} is not the {ty} that the constant {} is",
                quoted(text),
                quoted(name)
            );
            self.report(
                Diagnostic::error(Code::InvalidInput, message),
                item.name.span,
            )
        })
    }

    fn param_item(
        &mut self,
        item: &Item,
        ty: TypeName,
        default: Option<ExprId>,
        range: Option<ExprId>,
    ) -> Check<Global> {
        let ty = self.value_type(ty)?;
        let default = default.map(|default| self.host_value(default, ty, "a param's default"));
        let range = range.map(|range| {
            match (
                self.frame.program[range].kind,
                self.frame.program.operands(range),
            ) {
                _ if !ty.is_scalar() || ty == Type::U64 => self.fail(
                    Code::InvalidDeclaration,
                    "only a single number of at most 32 bits has a range",
                    self.span(range),
                ),
                (ExprKind::Range { inclusive }, &[low, high]) => {
                    let low = self.host_value(low, ty, "a range")?;
                    let high = self.host_value(high, ty, "a range")?;
                    Ok(ParamRange {
                        low,
                        high,
                        inclusive,
                    })
                }
                _ => self.fail(
                    Code::InvalidDeclaration,
                    "expected a range, such as `1..=100`",
                    self.span(range),
                ),
            }
        });
        let param = self.add_param(item.name, ty)?;
        (self.module[param].default, self.module[param].range) =
            (default.and_then(Result::ok), range.and_then(Result::ok));
        self.module[param].is_public = self.frame.unit == 0;
        Ok(Global::Param(param))
    }

    pub(super) fn add_param(&mut self, name: ir::Ident, ty: Type) -> Check<ParamId> {
        self.note_value(name.span, ty);
        self.new_param(self.qualified(name.name), ty, name.span)
    }

    pub(super) fn new_param(&mut self, name: Arc<str>, ty: Type, span: Span) -> Check<ParamId> {
        if self.module.params.len() >= limits::BUFFERS {
            let error = Diagnostic::past_limit("the number of params", limits::BUFFERS);
            return Err(self.stop(error, span));
        }
        let others = self.module.params.iter().map(|param| param.ty);
        let bytes: usize = others
            .chain([ty])
            .filter(|ty| ty.is_aggregate())
            .map(Type::size)
            .sum();
        if bytes > limits::PARAM_BYTES {
            let what = format!("the size of the arrays and structs in params, {bytes} bytes,");
            let error =
                Diagnostic::past_limit(&what, limits::PARAM_BYTES).hint("use an `in` buffer");
            return Err(self.report(error, span));
        }
        self.module.params.push(Param {
            name,
            ty,
            default: None,
            range: None,
            is_public: false,
            axes: Vec::new(),
            origin: self.origin(span),
        });
        Ok(ParamId(self.module.params.len() as u32 - 1))
    }

    fn buffer_item(&mut self, item: &Item, buffer: &ir::Buffer) -> Check<Global> {
        let element = self.element(buffer.element)?;
        let space = if buffer.role == Role::Shared {
            if let Some(extra) = buffer.init.or(buffer.view) {
                return self.fail(
                    Code::InvalidDeclaration,
                    "workgroup memory starts at zero, and the host never sees it",
                    self.span(extra),
                );
            }
            let Some(length) = buffer.length else {
                return self.fail_with(
                    Code::InvalidDeclaration,
                    "workgroup memory needs a length",
                    format!("it is an array, so one value is `{element}[1]`"),
                    item.name.span,
                );
            };
            match self.constant_u32(length, "the length of workgroup memory")? {
                0 => {
                    return self.fail(
                        Code::InvalidDeclaration,
                        "workgroup memory has at least one element",
                        self.span(length),
                    );
                }
                length => Space::Shared { length },
            }
        } else {
            let role = if self.frame.unit == 0 {
                buffer.role
            } else {
                Role::Temp
            };
            Space::Buffer(Buffer {
                role,
                binding: 0,
                length: None,
                init: None,
                view: None,
            })
        };
        let (name, origin) = (self.qualified(item.name.name), self.origin(item.name.span));
        self.add_memory(Memory {
            name,
            element,
            space,
            origin,
        })
        .map(|id| Global::Memory(id, buffer.role.is_writable()))
    }

    pub(super) fn add_memory(&mut self, memory: Memory) -> Check<MemoryId> {
        if self.module.memories.len() >= limits::BUFFERS {
            return Err(self.stop(
                Diagnostic::past_limit("the number of buffers", limits::BUFFERS),
                memory.origin.span,
            ));
        }
        self.module.memories.push(memory);
        Ok(MemoryId(self.module.memories.len() as u32 - 1))
    }

    /// Fills in what may name other buffers, now that they all exist.
    fn describe(&mut self, memory: MemoryId, source: &ir::Buffer) -> Check<()> {
        if source.role != Role::Shared {
            if source.is_guessed {
                self.module.guesses.push(Guess::Length(memory));
            }
            let view = source.view.map(|view| self.view(view)).transpose();
            let (length, init) = self.contents(source, self.module[memory].element)?;
            if let Space::Buffer(buffer) = &mut self.module[memory].space {
                (buffer.length, buffer.init, buffer.view) = (length, init, view?);
            }
        }
        Ok(())
    }

    /// A buffer's length and its starting contents.
    pub(super) fn contents(
        &mut self,
        buffer: &ir::Buffer,
        element: Element,
    ) -> Check<(Option<Id>, Option<InitId>)> {
        let length = buffer
            .length
            .map(|length| self.host_value(length, Type::U32, "a buffer's length"))
            .transpose();
        let init = buffer
            .init
            .map(|init| self.init(init, element))
            .transpose()?
            .map(|init| {
                self.module.inits.push(init);
                InitId(self.module.inits.len() as u32 - 1)
            });
        Ok((length?, init))
    }

    fn init(&mut self, init: ExprId, element: Element) -> Check<Init> {
        const WHAT: &str = "an initialiser";
        let program = self.frame.program;
        let ty = element.ty();
        let span = self.span(init);
        let operands = program.operands(init);
        match program[init].kind {
            ExprKind::String(string) if element == Element::Byte => {
                Ok(Init::Bytes(program.strings[string as usize].clone()))
            }
            ExprKind::String(_) => self.fail(
                Code::TypeMismatch,
                format!("text fills a `bytes` buffer, not one of {element}"),
                span,
            ),
            ExprKind::List => {
                let values: Vec<_> = operands
                    .iter()
                    .map(|&value| self.element_value(value, element))
                    .collect();
                values.into_iter().collect::<Check<_>>().map(Init::List)
            }
            ExprKind::Range { inclusive }
                if ty.is_scalar() && ir::Domain::Number32.contains(ty.scalar) =>
            {
                let (from, to) = (
                    self.host_value(operands[0], ty, WHAT)?,
                    self.host_value(operands[1], ty, WHAT)?,
                );
                self.refuse_changed(operands[0], from)?;
                self.refuse_changed(operands[1], to)?;
                Ok(Init::Range {
                    from,
                    to,
                    inclusive,
                })
            }
            ExprKind::Range { .. } => self.fail_with(
                Code::TypeMismatch,
                format!("a range fills a buffer of u32, i32, f32 or f16, not one of {element}"),
                "list the values, use `random()`, or fill it in a kernel",
                span,
            ),
            ExprKind::Call(callee)
                if matches!(&program[callee], "patterns" | "literals")
                    && element == Type::U32.into() =>
            {
                let text = |&arg: &ExprId| match program[arg].kind {
                    ExprKind::String(text) => {
                        String::from_utf8(program.strings[text as usize].clone()).ok()
                    }
                    _ => None,
                };
                let Some(patterns) = operands.iter().map(text).collect() else {
                    return self.fail(Code::Arguments, "each pattern is a string of UTF-8", span);
                };
                Ok(Init::Patterns(Patterns {
                    patterns,
                    literal: &program[callee] == "literals",
                }))
            }
            ExprKind::Call(callee) if &program[callee] == "random" => {
                // A struct has bounds for each of its numbers.
                let mut bound = ty;
                while let Some((part, _)) = bound.parts() {
                    bound = part;
                }
                let mut args = [
                    ("seed", Type::U32, None),
                    ("min", bound, None),
                    ("max", bound, None),
                ];
                for &arg in operands {
                    let label = if let ExprKind::Named(label) = program[arg].kind {
                        &program[label]
                    } else {
                        ""
                    };
                    let Some(slot) = args
                        .iter_mut()
                        .find(|slot| slot.0 == label && slot.2.is_none())
                    else {
                        return self.fail(
                            Code::Arguments,
                            "`random` takes `min:`, `max:` and `seed:`, each at most once",
                            self.span(arg),
                        );
                    };
                    slot.2 = Some(self.host_value(program.operands(arg)[0], slot.1, WHAT)?);
                }
                // Two buffers that name no seed still differ.
                let position = self.module.inits.len() as u32;
                let seed = args[0]
                    .2
                    .unwrap_or_else(|| self.constant(Type::U32, &[position], span));
                Ok(Init::Random {
                    seed,
                    min: args[1].2,
                    max: args[2].2,
                })
            }
            _ => self.element_value(init, element).map(Init::Fill),
        }
    }

    fn element_value(&mut self, value: ExprId, element: Element) -> Check<Id> {
        let id = self.host_value(value, element.ty(), "an initialiser")?;
        match self.module.constant(id) {
            Some(&[large]) if large > 255 && element == Element::Byte => self.fail(
                Code::TypeMismatch,
                format!("{large} does not fit a byte"),
                self.span(value),
            ),
            _ => Ok(id),
        }
    }

    fn view(&mut self, view: ExprId) -> Check<(View, Option<Id>)> {
        let program = self.frame.program;
        let name = match program[view].kind {
            ExprKind::Name(name) | ExprKind::Call(name) => &program[name],
            _ => "",
        };
        match (
            View::ALL.into_iter().find(|view| view.name() == name),
            program.operands(view),
        ) {
            (Some(view), []) => Ok((view, None)),
            (Some(view @ (View::Image | View::Heatmap)), &[width]) => {
                Ok((view, Some(self.host_value(width, Type::U32, "a width")?)))
            }
            _ => self.fail(
                Code::InvalidDeclaration,
                "a view is table, hex, text, plot, histogram, heatmap(width) or image(width)",
                self.span(view),
            ),
        }
    }

    /// Buffers of the program keep the numbers that they name or that their order gives. Those of
    /// ops take free ones.
    fn number_bindings(&mut self) {
        let declared = self
            .frame
            .program
            .default_bindings()
            .filter(|(_, buffer, _)| buffer.role != Role::Shared);
        let mut taken: Vec<(u32, Span)> = Vec::new();
        for (item, buffer, position) in declared {
            let binding = buffer.binding.unwrap_or(position);
            if binding >= limits::BINDINGS {
                self.report(
                    Diagnostic::past_limit(&format!("binding {binding}"), limits::BINDINGS - 1),
                    item.name.span,
                );
            } else if let Some(&(_, other)) = taken.iter().find(|other| other.0 == binding) {
                let error = Diagnostic::error(
                    Code::DuplicateName,
                    format!("binding {binding} is used twice"),
                )
                .related(other, "first used here");
                self.report(
                    error.hint("give one of them another with `@binding(n)`"),
                    item.name.span,
                );
            }
            taken.push((binding, item.name.span));
        }
        let free = (0..).filter(|number| taken.iter().all(|other| other.0 != *number));
        let mut numbers = taken.iter().map(|entry| entry.0).chain(free);
        for memory in &mut self.module.memories {
            if let Space::Buffer(buffer) = &mut memory.space {
                buffer.binding = numbers.next().unwrap_or_default();
            }
        }
    }

    /// A value that the host can work out before a pass.
    pub(super) fn host_value(&mut self, expr: ExprId, ty: Type, what: &str) -> Check<Id> {
        let id = self.expr_as(expr, ty)?;
        if self.module[id].phase == Phase::Device {
            let hint = "it can use constants, params, `len` and functions without loops";
            return self.fail_with(
                Code::NotConstant,
                format!("{what} must be known before the kernels run"),
                hint,
                self.span(expr),
            );
        }
        Ok(id)
    }

    pub(super) fn constant_u32(&mut self, expr: ExprId, what: &str) -> Check<u32> {
        let id = self.expr_as(expr, Type::U32)?;
        Ok(self.compile_time(id, what)?[0])
    }

    /// Like [`Checker::compile_time`], inside code, where a variable may still change.
    pub(super) fn constant_words(&mut self, id: Id, what: &str) -> Check<Words> {
        if self.module[id].phase == Phase::Compile {
            return self.compile_time(id, what);
        }
        let error = Diagnostic::error(Code::NotConstant, format!("{what} must be constant"));
        Err(self.report_at(
            error.hint("use `if`, or declare it with `const`"),
            self.module[id].origin,
        ))
    }

    fn compile_time(&mut self, id: Id, what: &str) -> Check<Words> {
        evaluate(&self.module, id, &mut ()).ok_or_else(|| {
            let hint = "it can use literals, constants and functions without loops";
            self.report_at(
                Diagnostic::error(Code::NotConstant, format!("{what} must be constant")).hint(hint),
                self.module[id].origin,
            )
        })
    }

    pub(super) fn note_value(&mut self, name: Span, ty: Type) {
        if let Some(facts) = self.facts() {
            facts.values.push((name, ty));
        }
    }
}

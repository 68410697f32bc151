//! One use of one file: the program itself, or an op as one call needs it. Its names and its types
//! resolve here.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::{Shape, shapes};
use super::{Check, Checker, Context, Cost};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::base::limits;
use crate::ir::visit::{Node, Order, Walk};
use crate::ir::{Element, ExprKind, Ident, ItemKind, Name, Program, Scalar, Span, Type, TypeName};
use crate::middle::typed::*;

/// Also the unit's file number in an [`Origin`].
pub(super) type UnitId = usize;

/// Constants and params that may wait on one another, before the rest of their chain is checked
/// from its far end.
pub(super) const CHAIN: usize = 8;

pub(super) struct Unit<'p> {
    pub program: &'p Program,
    pub shapes: Vec<Shape>,
    /// Item numbers, by name.
    pub items: FxHashMap<(Namespace, Name), usize>,
    /// By item.
    pub states: Vec<State>,
    pub generics: Vec<(&'p str, Scalar)>,
    /// The last part of an op's id, which its kernels and functions carry in the WGSL.
    pub prefix: &'p str,
    /// Called as a function, so its buffers and params do not exist.
    pub is_value: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    Value,
    Callable,
    Other,
}

#[derive(Clone, Copy)]
pub(super) enum State {
    Waiting,
    Checking,
    Checked(Check<Global>),
}

#[derive(Clone, Copy)]
pub(super) enum Global {
    Const(VarId),
    Param(ParamId),
    /// With whether this unit may write to it.
    Memory(MemoryId, bool),
    Function(FunctionId),
    Kernel(KernelId),
}

impl Unit<'_> {
    /// The unchecked constants and params that an item's value needs, each after those that it
    /// needs itself.
    fn values_needed_by(&self, number: usize) -> Vec<usize> {
        let named_by = |number: usize| {
            let (ItemKind::Const { value, .. }
            | ItemKind::Param {
                default: Some(value),
                ..
            }) = self.program.items[number].kind
            else {
                return Vec::new();
            };
            let names =
                Walk::new(self.program, Node::Expr(value)).filter_map(|event| match event {
                    (Order::Pre, Node::Expr(expr))
                        if let ExprKind::Name(name) = self.program[expr].kind =>
                    {
                        Some(name)
                    }
                    _ => None,
                });
            let items = names.filter_map(|name| self.items.get(&(Namespace::Value, name)).copied());
            items
                .filter(|&item| matches!(self.states[item], State::Waiting))
                .collect()
        };
        let mut seen = FxHashSet::default();
        let mut path = vec![(number, named_by(number))];
        let mut needed = Vec::new();
        while let Some((item, unvisited)) = path.last_mut() {
            match unvisited.pop() {
                Some(next) if seen.insert(next) => path.push((next, named_by(next))),
                Some(_) => {}
                None => {
                    needed.push(*item);
                    path.pop();
                }
            }
        }
        needed.pop();
        needed
    }
}

impl<'p> Checker<'p> {
    /// Adds a unit. Each generic type takes the scalar that `choose` gives for its name, or else
    /// its default.
    pub(super) fn add_unit(
        &mut self,
        program: &'p Program,
        prefix: &'p str,
        choose: impl Fn(&str) -> Option<Scalar>,
    ) -> UnitId {
        let items = FxHashMap::default();
        let generics = Vec::new();
        let states = vec![State::Waiting; program.items.len()];
        self.units.push(Unit {
            program,
            shapes: shapes(program),
            items,
            states,
            generics,
            prefix,
            is_value: false,
        });
        let unit = self.units.len() - 1;
        let _ = self.in_frame(unit, Context::Declaration, |checker| {
            for (number, item) in program.items.iter().enumerate() {
                checker.register(number);
                if let ItemKind::Generic { choices } = &item.kind {
                    let name = &program[item.name.name];
                    let scalar = checker.choose_generic(item.name, choices, choose(name));
                    checker.units[unit]
                        .generics
                        .push((name, scalar.unwrap_or(Scalar::U32)));
                }
            }
            Ok(())
        });
        unit
    }

    fn register(&mut self, number: usize) {
        let items = &self.frame.program.items;
        let item = &items[number];
        let namespace = match item.kind {
            ItemKind::Const { .. } | ItemKind::Param { .. } | ItemKind::Buffer(_) => {
                Namespace::Value
            }
            ItemKind::Function(_) | ItemKind::Kernel(_) => Namespace::Callable,
            ItemKind::Generic { .. } | ItemKind::Run(_) => Namespace::Other,
            ItemKind::Op { .. } | ItemKind::Law(_) => return,
        };
        let first = *self.units[self.frame.unit]
            .items
            .entry((namespace, item.name.name))
            .or_insert(number);
        if first != number {
            let name = if let ItemKind::Run(_) = item.kind {
                "run"
            } else {
                self.text(item.name.name)
            };
            let error = Diagnostic::error(
                Code::DuplicateName,
                format!("{} is declared twice", quoted(name)),
            );
            self.report(
                error.related(items[first].name.span, "first declared here"),
                item.name.span,
            );
        }
    }

    fn choose_generic(
        &mut self,
        name: Ident,
        choices: &[Ident],
        chosen: Option<Scalar>,
    ) -> Check<Scalar> {
        let mut scalars = Vec::new();
        for choice in choices {
            match Type::parse(self.text(choice.name), |_| None) {
                Some(ty) if ty.is_scalar() => scalars.push(ty.scalar),
                _ => {
                    return self.fail(
                        Code::InvalidDeclaration,
                        "a generic type chooses among scalars, such as `u32 | f32`",
                        choice.span,
                    );
                }
            }
        }
        match chosen.or(scalars.first().copied()) {
            Some(scalar) if scalars.contains(&scalar) => Ok(scalar),
            other => {
                let names: Vec<&str> = scalars.iter().map(|scalar| scalar.name()).collect();
                let (generic, found) = (
                    quoted(self.text(name.name)),
                    other.map_or("nothing", Scalar::name),
                );
                self.fail(
                    Code::TypeMismatch,
                    format!("{generic} can be {}, but not {found}", names.join(" or ")),
                    name.span,
                )
            }
        }
    }

    pub(super) fn unit(&self) -> &Unit<'p> {
        &self.units[self.frame.unit]
    }

    /// The declaration that a name has in the current unit, checked.
    pub(super) fn global(
        &mut self,
        namespace: Namespace,
        name: Name,
        used_at: Span,
    ) -> Option<Check<Global>> {
        let number = *self.unit().items.get(&(namespace, name))?;
        let declared_at = self.frame.program.items[number].name.span;
        if let Some(facts) = self.facts() {
            facts.uses.push((used_at, declared_at));
        }
        Some(self.item(self.frame.unit, number, used_at))
    }

    pub(super) fn item(&mut self, unit: UnitId, number: usize, used_at: Span) -> Check<Global> {
        let item = &self.units[unit].program.items[number];
        match self.units[unit].states[number] {
            State::Checked(global) => return global,
            State::Checking => {
                let name = quoted(&self.units[unit].program[item.name.name]);
                return match item.kind {
                    ItemKind::Function(_) => self.fail_with(
                        Code::Recursion,
                        format!("{name} calls itself"),
                        "nothing recurses; use a loop",
                        used_at,
                    ),
                    _ => self.fail(
                        Code::Recursion,
                        format!("{name} is defined by way of itself"),
                        used_at,
                    ),
                };
            }
            State::Waiting => self.units[unit].states[number] = State::Checking,
        }
        if self.waiting >= CHAIN {
            for needed in self.units[unit].values_needed_by(number) {
                let _ = self.item(unit, needed, used_at);
            }
        }
        let global = self.in_frame(unit, Context::Declaration, |checker| {
            checker.spend(Cost::default(), item.name.span)?;
            checker.declaration(item)
        });
        self.units[unit].states[number] = State::Checked(global);
        global
    }

    /// The name of something of an op, as the WGSL and reports show it.
    pub(super) fn qualified(&self, name: Name) -> Arc<str> {
        match self.unit().prefix {
            "" => self.text(name).clone(),
            prefix => format!("{prefix}_{}", self.text(name)).into(),
        }
    }

    pub(super) fn named_type(&self, text: &str) -> Option<Type> {
        Type::parse(text, |name| {
            self.unit()
                .generics
                .iter()
                .find(|generic| generic.0 == name)
                .map(|generic| generic.1)
        })
    }

    pub(super) fn base_type(&mut self, name: Ident) -> Check<Type> {
        let text: &str = self.text(name.name);
        self.named_type(text).ok_or_else(|| {
            let error = Diagnostic::error(
                Code::UnknownName,
                format!("{} is not a type of value", quoted(text)),
            )
            .suggest(text, Type::COMMON);
            let error = match text {
                "bytes" | "u8" => error
                    .hint("a buffer can be `bytes`, and each of its elements is read as a `u32`"),
                "int" | "uint" | "float" | "f16" | "f64" => {
                    error.hint("the numbers are u32, i32, u64 and f32")
                }
                _ => error,
            };
            self.report(error, name.span)
        })
    }

    pub(super) fn value_type(&mut self, name: TypeName) -> Check<Type> {
        let base = self.base_type(name.base)?;
        let Some(length) = name.length else {
            return Ok(base);
        };
        let count = self.constant_u32(length, "an array's length")?;
        self.array_of(base, count as usize, self.span(length))
    }

    pub(super) fn array_of(&mut self, element: Type, length: usize, span: Span) -> Check<Type> {
        if !element.is_plain() {
            self.fail(
                Code::TypeMismatch,
                format!("an array holds scalars or vectors, not {element}"),
                span,
            )
        } else if length == 0 {
            self.fail(
                Code::InvalidDeclaration,
                "an array has at least one element",
                span,
            )
        } else if length > limits::ARRAY_LENGTH as usize {
            Err(self.report(
                Diagnostic::past_limit("this array's length", limits::ARRAY_LENGTH)
                    .hint("use a buffer"),
                span,
            ))
        } else {
            Ok(Type {
                length: length as u16,
                ..element
            })
        }
    }

    pub(super) fn element(&mut self, name: Ident) -> Check<Element> {
        if &**self.text(name.name) == "bytes" {
            Ok(Element::Byte)
        } else {
            self.base_type(name).map(Element::Value)
        }
    }
}

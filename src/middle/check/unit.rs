//! One use of one file: the program itself, or an op as one call needs it. Its names resolve here.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::{Shape, shapes};
use super::{Check, Checker, Context, Cost};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};

use crate::ir::visit::{Node, Order, Walk};
use crate::ir::{ExprKind, Ident, ItemKind, Name, Program, Scalar, Span, Type};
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
    Struct,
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
    /// A function that takes buffers, by its item's number.
    Template(usize),
    Kernel(KernelId),
    Struct(Type),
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
        let constants = if self.units.is_empty() {
            self.choices.constants
        } else {
            &[]
        };
        self.units.push(Unit {
            program,
            shapes: shapes(program, constants),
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
            ItemKind::Struct { .. } => Namespace::Struct,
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
                let name = &self.units[unit].program[item.name.name];
                let fault = match item.kind {
                    ItemKind::Function(_) => return Err(self.calls_itself(name, used_at)),
                    ItemKind::Struct { .. } => "holds itself",
                    _ => "is defined by way of itself",
                };
                return self.fail(
                    Code::Recursion,
                    format!("{} {fault}", quoted(name)),
                    used_at,
                );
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
            checker.declaration(number, item)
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
}

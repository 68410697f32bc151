//! Writes loads, stores and atomics. One whose index is not proved in range goes through a guarding
//! function.

use super::exprs::{Top, camel_case};
use super::views::Mode;
use super::{Field, Global, Writer};
use crate::ir::{Element, Op, Type};
use crate::middle::typed::*;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    Access {
        memory: MemoryId,
        mode: Mode,
        action: Action,
        route: Route,
    },
    /// Reads a part of a param that the launch uniform holds as words.
    Param(ParamId, Route),
    /// Gives a value that `select` cannot, or else zero.
    OrZero(Type),
    /// An extension's node without an effect.
    Pure(u32),
}

/// A path as a helper knows it: each field and fixed component, and nothing for an index that it is
/// passed.
pub(super) type Route = Vec<Option<u32>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Load,
    Store,
    /// With the words in the value.
    LoadWide(u8),
    StoreWide(u8),
    UniformLoad,
    Atomic(Op),
    Opaque(u32),
}

impl Writer<'_> {
    /// Writes any node that reaches memory or the status buffer.
    pub(super) fn access(&mut self, id: Id) -> Top {
        let (module, operands) = (self.module, self.module.operands(id));
        let (memory, action) = match module[id].kind {
            Kind::Load(memory) | Kind::Atomic(memory, Op::AtomicLoad) => (memory, Action::Load),
            Kind::Store(memory) | Kind::Atomic(memory, Op::AtomicStore) => (memory, Action::Store),
            Kind::LoadWide(memory) => (memory, Action::LoadWide(module[id].ty.rows)),
            Kind::StoreWide(memory) => (memory, Action::StoreWide(module[operands[1]].ty.rows)),
            Kind::UniformLoad(memory) => (memory, Action::UniformLoad),
            Kind::Atomic(memory, op) => (memory, Action::Atomic(op)),
            Kind::Opaque(extension, Some(memory)) => (memory, Action::Opaque(extension)),
            Kind::Opaque(extension, None) => {
                let name = self.global(Global::Helper(Helper::Pure(extension)), |_| {
                    module.extensions[extension as usize].name()
                });
                return self.call(name, operands);
            }
            Kind::Log(message) => return self.log(message, operands),
            Kind::Truncate(memory) => {
                let (status, slot) = (self.own("status"), self.field(Field::Slot(memory)));
                self.put(format_args!("atomicMin(&{status}.lengths[{slot}], "));
                self.expr(operands[0]);
                self.push(")");
                return None;
            }
            _ => unreachable!("the checker keeps the host's actions out of kernels"),
        };
        let mode = self.mode(memory);
        let path = module.path_in_element(id, memory);
        let is_one_expression = match action {
            _ if mode.has_words() => false,
            Action::Atomic(Op::AtomicCompareExchange) | Action::Opaque(_) => false,
            Action::LoadWide(words) | Action::StoreWide(words) => (words == 4) == mode.has_quads(),
            _ => module[memory].element != Element::Byte && !mode.has_quads(),
        };
        if is_one_expression && self.is_in_bounds(id) {
            let view = self.view(memory, mode);
            let place = |writer: &mut Self| {
                writer.out.code.extend([&view, "["]);
                writer.expr(operands[0]);
                writer.push("]");
                for step in &path {
                    writer.step(step);
                }
            };
            self.plain_access(mode, action, place, |writer| {
                _ = writer.expr(operands[operands.len() - 1])
            });
            return None;
        }
        let (route, passed) = self.route(&path);
        let key = Helper::Access {
            memory,
            mode,
            action,
            route,
        };
        let name = self.global(Global::Helper(key), |writer| {
            format!(
                "{}_{}{}",
                writer.verb(action),
                writer.view(memory, mode),
                writer.trail(&path)
            )
        });
        let values = &operands[module.address_length(id)..];
        self.call(name, &[&operands[..1], &passed, values].concat())
    }

    /// A path's route, and the indices that a helper for that is passed.
    pub(super) fn route(&self, path: &[Step]) -> (Route, Vec<Id>) {
        let passed = path.iter().filter(|step| self.fixed_index(step).is_none());
        let route = path.iter().map(|step| self.fixed_index(step));
        (route.collect(), passed.map(|step| step.index).collect())
    }

    /// The index of a field, or of a component that is known.
    pub(super) fn fixed_index(&self, step: &Step) -> Option<u32> {
        let is_fixed = step.is_known && (step.whole.is_struct() || step.whole.is_vector());
        self.module
            .constant(step.index)
            .filter(|_| is_fixed)
            .map(|words| words[0])
    }

    /// The end of a helper's name: `_position_x`.
    pub(super) fn trail(&self, path: &[Step]) -> String {
        let names = path
            .iter()
            .filter_map(|step| Some(step.whole.selector(self.fixed_index(step)?)));
        names.collect::<String>().replace('.', "_")
    }

    fn verb(&self, action: Action) -> String {
        let verb = match action {
            Action::Load => "load",
            Action::Store => "store",
            Action::LoadWide(1) => "load_word",
            Action::LoadWide(_) => "load4",
            Action::StoreWide(1) => "store_word",
            Action::StoreWide(_) => "store4",
            Action::UniformLoad => "uniform_load",
            Action::Atomic(op) => op.spelling(),
            Action::Opaque(extension) => self.module.extensions[extension as usize].name(),
        };
        verb.into()
    }

    /// An access that WGSL has, to a place in range.
    pub(super) fn plain_access(
        &mut self,
        mode: Mode,
        action: Action,
        place: impl FnOnce(&mut Self),
        value: impl FnOnce(&mut Self),
    ) {
        let is_load = matches!(
            action,
            Action::Load | Action::LoadWide(_) | Action::UniformLoad
        );
        let builtin = match (action, mode) {
            (Action::UniformLoad, _) => "workgroupUniformLoad".into(),
            (Action::Atomic(op), _) => camel_case(op.spelling()),
            (_, Mode::Atomic) if is_load => "atomicLoad".into(),
            (_, Mode::Atomic) => "atomicStore".into(),
            _ => "".into(),
        };
        let is_plain = builtin.is_empty();
        self.out
            .code
            .extend([&*builtin, if is_plain { "" } else { "(&" }]);
        place(self);
        if !is_load {
            self.push(if is_plain { " = " } else { ", " });
            value(self);
        }
        self.push(if is_plain { "" } else { ")" });
    }
}

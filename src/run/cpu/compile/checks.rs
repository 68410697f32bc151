//! The instructions that only a checked run has.

use rustc_hash::FxHashSet;

use super::places::Target;
use super::{Compiler, Region, Value};
use crate::base::sorting::Sorting;
use crate::ir::{Op, Part, Scalar};
use crate::middle::eval::bound::Site;
use crate::middle::eval::{Machine, Prim, expand};
use crate::middle::typed::*;
use crate::run::cpu::Doubt;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    /// Says whose instructions come next.
    pub(super) fn begin_node(&mut self, node: Id) {
        let module = self.module;
        let is_half = |&id: &Id| module[id].ty.scalar == Scalar::F16;
        let is_half =
            self.options.checks && matches!(module[node].kind, Kind::Op(_)) && is_half(&node);
        self.site = Site { node, is_half };
    }

    pub(super) fn tagged(&mut self, value: Value, tag: Option<Register>) -> Value {
        let Some(tag) = tag else { return value };
        value
            .into_iter()
            .map(|word| self.fresh(Action::Tag, &[word, tag], false))
            .collect()
    }

    /// For what a node learns from its subgroup.
    pub(super) fn doubted(&mut self, id: Id, value: Value) -> Value {
        if !matches!(self.options.doubt, Doubt::Subgroups) || self.module[id].origin.file != 0 {
            return value;
        }
        self.begin_node(id);
        value
            .into_iter()
            .map(|word| self.fresh(Action::Doubt, &[word], false))
            .collect()
    }

    /// An op's kernels give the same in any order.
    pub(super) fn ordered(&self) -> Vec<Ordered> {
        let used = self.usage.memories.iter().filter(|_| self.is_users);
        let ordered = used.filter_map(|&(memory, _)| {
            let atomics = || self.atomics.iter().filter(|atomic| atomic.0 == memory);
            let mut writes = atomics()
                .filter(|atomic| atomic.1 != Some(Op::AtomicLoad))
                .map(|atomic| match atomic.1? {
                    Op::AtomicSub => Some(Op::AtomicAdd),
                    Op::AtomicExchange | Op::AtomicCompareExchange | Op::AtomicStore => None,
                    op => Some(op),
                });
            let first = writes.next()?;
            let commutes = first.is_some() && writes.all(|op| op == first);
            (!commutes || atomics().any(|atomic| atomic.2)).then_some(Ordered { memory, commutes })
        });
        ordered.collect()
    }

    /// Emits the jump out of a loop, whose target [`Compiler::land`] gives later. `passes` is from
    /// [`Compiler::begin_loop`].
    pub(super) fn exit_if_none(
        &mut self,
        stmt: &Stmt,
        [running, passes, is_below_end]: [Register; 3],
    ) -> usize {
        if !self.options.checks {
            return self.skip_if_none(running);
        }
        let (mut changed, mut own) = (Vec::new(), FxHashSet::default());
        each_stmt(std::slice::from_ref(stmt), &mut |inner| match inner.kind {
            StmtKind::Let(var, _) => _ = own.insert(var),
            StmtKind::For { var, .. } if std::ptr::eq(inner, stmt) => changed.push(var),
            _ => changed.extend(inner.assigned().filter(|var| !own.contains(var))),
        });
        changed.order_by(|&one| one);
        changed.dedup();
        let mut args = vec![running, passes, is_below_end];
        args.extend(
            changed
                .iter()
                .flat_map(|var| &self.vars[var].0)
                .chain(&self.result),
        );
        self.emit(Action::EndLoop(0), 0, &args);
        self.instructions.len() - 1
    }

    pub(super) fn begin_loop(&mut self) -> Register {
        let zero = self.constant(0);
        if self.options.checks {
            self.copy(&[zero], true)[0]
        } else {
            zero
        }
    }

    pub(super) fn barrier(&mut self, op: Op) {
        if self.options.checks {
            self.masked(Action::Barrier(op), 0, &[]);
        }
    }

    /// Shows the race finder an access. Of a vector that is loaded, it sees only what is `used`.
    /// Gives a tag for the lanes that are out of bounds.
    pub(super) fn watch(
        &mut self,
        id: Id,
        target: &Target,
        used: Option<&[u8]>,
    ) -> Option<Register> {
        let module = self.module;
        let (memory, _) = module.access(id)?;
        let tag = self.register(None, false);
        let is_uniform_load = module.is_barrier(id);
        if is_uniform_load {
            self.barrier(Op::WorkgroupBarrier);
        }
        let mask = target.is_within.map_or(self.mask(), |is_within| {
            self.prim(Prim::And, &[self.mask(), is_within])
        });
        let ty = target.ty();
        match (
            Width::of_cells(&module[memory], self.usage.access(memory)),
            module.breadth(id),
        ) {
            (None, 1) => self.emit(
                Action::Watch(id, 1),
                tag,
                &[mask, target.index, target.index],
            ),
            (None, breadth) => {
                for index in self.word_indices(target.index, breadth as usize) {
                    self.emit(Action::Watch(id, 1), tag, &[mask, index, index]);
                }
            }
            (Some(width), _) => {
                let parts: Vec<Part> = match used {
                    Some(picks) => picks
                        .iter()
                        .filter_map(|&pick| ty.part(pick.into()))
                        .collect(),
                    None => vec![Part::whole(ty)],
                };
                for part in parts {
                    let first = self.address(target, width, part.offset);
                    let cells = (part.ty.size() / width.bytes()) as u32;
                    self.emit(Action::Watch(id, cells), tag, &[mask, target.index, first]);
                }
            }
        }
        if is_uniform_load {
            self.barrier(Op::WorkgroupBarrier);
        }
        Some(tag)
    }

    /// Gives a tag for the lanes in which a condition holds, unless it never does.
    pub(super) fn suspect(
        &mut self,
        id: Id,
        condition: Register,
        is_write: bool,
    ) -> Option<Register> {
        (self.value_of(condition) != Some(0)).then(|| {
            let lanes = self.prim(Prim::And, &[self.mask(), condition]);
            let tag = self.fresh(Action::Suspect(id, is_write), &[lanes], false);
            self.pause(Event::Noted(id), lanes, &[]);
            tag
        })
    }

    /// With checks, an operand that is skipped must raise no finding, so it runs under a mask of
    /// its own.
    pub(super) fn watched_choice(&mut self, id: Id, op: Op) -> Value {
        let operands = self.module.operands(id);
        let mut args = vec![self.value(operands[0])];
        let sides: &[Prim] = if op == Op::Or {
            &[Prim::AndNot]
        } else {
            &[Prim::And, Prim::AndNot]
        };
        for (&operand, &side) in operands[1..].iter().zip(sides) {
            let mask = self.fresh(Action::Prim(side), &[self.mask(), args[0][0]], true);
            self.masks.push((mask, Region::Branch));
            let learned = self.learned.len();
            args.push(self.value(operand));
            self.forget(learned);
            self.masks.pop();
        }
        self.begin_node(id);
        expand(self, self.module, id, &args)
    }
}

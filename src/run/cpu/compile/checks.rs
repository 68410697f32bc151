//! The instructions that only a checked run has.

use super::places::Target;
use super::{Compiler, Region, Value};
use crate::ir::{Op, Part};
use crate::middle::eval::{Machine, Prim, expand};
use crate::middle::typed::*;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    pub(super) fn barrier(&mut self, op: Op) {
        if self.options.checks {
            self.masked(Action::Barrier(op), 0, &[]);
        }
    }

    /// Shows the race finder an access. Of a vector that is loaded, it sees only what is `used`.
    pub(super) fn watch(&mut self, id: Id, target: &Target, used: Option<&[u8]>) {
        let module = self.module;
        let Some((memory, _)) = module.access(id) else {
            return;
        };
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
            (None, 1) => self.emit(Action::Watch(id, 1), 0, &[mask, target.index, target.index]),
            (None, breadth) => {
                for index in self.word_indices(target.index, breadth as usize) {
                    self.emit(Action::Watch(id, 1), 0, &[mask, index, index]);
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
                    self.emit(Action::Watch(id, cells), 0, &[mask, target.index, first]);
                }
            }
        }
        if is_uniform_load {
            self.barrier(Op::WorkgroupBarrier);
        }
    }

    pub(super) fn suspect(&mut self, id: Id, condition: Register) {
        if self.value_of(condition) != Some(0) {
            let lanes = self.prim(Prim::And, &[self.mask(), condition]);
            self.emit(Action::Suspect(id), 0, &[lanes]);
            self.pause(Event::Noted(id), lanes, &[]);
        }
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
            args.push(self.value(operand));
            self.masks.pop();
        }
        expand(self, self.module, id, &args)
    }
}

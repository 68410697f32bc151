//! The instructions that only a checked run has.

use super::{Compiler, Region, Value};
use crate::ir::Op;
use crate::middle::eval::{Machine, Prim, expand};
use crate::middle::typed::*;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    /// Shows the race finder what a node does.
    pub(super) fn watch(&mut self, id: Id, args: &[Value]) {
        let (is_barrier, barrier) = (
            self.module.is_barrier(id),
            Action::Barrier(self.module[id].kind == Kind::Op(Op::Barrier)),
        );
        if is_barrier {
            self.masked(barrier, 0, &[]);
        }
        if self
            .module
            .access(id)
            .is_some_and(|access| access.1.any(Access::DATA))
        {
            let indices = match self.module.breadth(id) {
                1 => args[0].clone(),
                breadth => self.word_indices(args[0][0], breadth as usize),
            };
            for index in indices {
                self.masked(Action::Watch(id), 0, &[index]);
            }
            if is_barrier {
                self.masked(barrier, 0, &[]);
            }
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

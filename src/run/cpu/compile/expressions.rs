//! Expressions, with their loads and stores.

use smallvec::{SmallVec, smallvec};

use super::{Compiler, Value};
use crate::ir::{Op, Rule, Scalar};
use crate::middle::eval::{Machine, Prim, expand, scalar_op};
use crate::middle::typed::*;
use crate::run::cpu::code::*;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    pub(super) fn value(&mut self, id: Id) -> Value {
        let module = self.module;
        let (Node { kind, ty, .. }, operands) = (module[id], module.operands(id));
        match kind {
            _ if let Some(words) = module.constant(id) => {
                words.iter().map(|&word| self.constant(word)).collect()
            }
            Kind::Var(var) => self.vars[&var].0.clone(),
            Kind::Param(param) => (0..ty.words() as u8)
                .map(|word| self.input(Input::Param(param, word)))
                .collect(),
            Kind::Len(memory) => smallvec![self.input(Input::Length(memory))],
            Kind::Builtin(builtin) => (0..ty.rows)
                .map(|axis| self.input(Input::Builtin(builtin, axis)))
                .collect(),
            Kind::Index => self.index(id),
            Kind::Op(op @ (Op::And | Op::Or | Op::Choose)) if self.options.checks => {
                self.watched_choice(id, op)
            }
            _ => {
                let args: SmallVec<[Value; 3]> = operands
                    .iter()
                    .map(|&operand| self.value(operand))
                    .collect();
                let value = self.apply(id, &args);
                self.show_effect(id, &args, &value);
                value
            }
        }
    }

    #[inline(never)]
    fn apply(&mut self, id: Id, args: &[Value]) -> Value {
        let Node { kind, ty, .. } = self.module[id];
        let words = || args.iter().flatten().copied().collect::<Value>();
        if self.options.checks {
            self.watch(id, args);
        }
        match kind {
            Kind::LoadWide(memory) => {
                let indices = self.word_indices(args[0][0], ty.words());
                return indices
                    .into_iter()
                    .map(|index| self.load(memory, Action::LoadWord(memory), index))
                    .collect();
            }
            Kind::StoreWide(memory) => {
                for (index, &value) in self
                    .word_indices(args[0][0], args[1].len())
                    .into_iter()
                    .zip(&args[1])
                {
                    self.masked(Action::StoreWord(memory), 0, &[index, value]);
                }
            }
            Kind::Call(callee) => return self.call(id, &self.module[callee], args),
            Kind::Load(memory) | Kind::UniformLoad(memory) => {
                return (0..ty.words() as u8)
                    .map(|word| self.load(memory, Action::Load(memory, word), args[0][0]))
                    .collect();
            }
            Kind::Store(memory) => {
                for (word, &value) in (0..).zip(&args[1]) {
                    self.masked(Action::Store(memory, word), 0, &[args[0][0], value]);
                }
            }
            Kind::Atomic(memory, op) => {
                let old = self.register(None, false);
                self.masked(Action::Atomic(memory, op), old, &words());
                return smallvec![old];
            }
            Kind::Opaque(..) => {
                let results: Value = (0..ty.words())
                    .map(|_| self.register(None, false))
                    .collect();
                self.masked(Action::Opaque(id), 0, &[&words()[..], &results].concat());
                return results;
            }
            Kind::Truncate(memory) => self.masked(Action::Truncate(memory), 0, &args[0]),
            Kind::Log(message) => self.masked(Action::Log(message), 0, &words()),
            // The lanes of a workgroup move in step, so they have all arrived.
            Kind::Op(Op::Barrier | Op::WorkgroupBarrier) => {}
            Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)) => {
                let word_args = |word: u8| {
                    args.iter()
                        .map(|arg| arg[usize::from(word) % arg.len()])
                        .collect::<Value>()
                };
                return (0..ty.rows)
                    .map(|word| {
                        self.fresh(
                            Action::Subgroup(op, ty.scalar, word),
                            &word_args(word),
                            false,
                        )
                    })
                    .collect();
            }
            _ => {
                if self.options.checks
                    && matches!(kind, Kind::Op(Op::Div | Op::Rem))
                    && ty.scalar.is_integer()
                {
                    for divisor in args[1].chunks(ty.scalar.words()) {
                        let (bits, zero) = (
                            self.prim(Prim::Or, &[divisor[0], divisor[divisor.len() - 1]]),
                            self.constant(0),
                        );
                        let is_zero = self.prim(Prim::Eq, &[bits, zero]);
                        self.suspect(id, is_zero);
                    }
                }
                return expand(self, self.module, id, args);
            }
        }
        Value::new()
    }

    fn load(&mut self, memory: MemoryId, action: Action, index: Register) -> Register {
        if self.usage.access(memory).any(Access::WRITE) {
            self.fresh(action, &[index], false)
        } else {
            self.pure(action, &[index])
        }
    }

    /// The indices of the parts of a wide access. One that would wrap stays out of bounds.
    pub(super) fn word_indices(&mut self, index: Register, parts: usize) -> Value {
        let (last, parts) = (self.constant(u32::MAX / parts as u32), parts as u32);
        let scaled = [self.prim(Prim::Min, &[index, last]), self.constant(parts)];
        let first = self.prim(Prim::Mul, &scaled);
        (0..parts)
            .map(|part| [first, self.constant(part)])
            .collect::<Vec<_>>()
            .iter()
            .map(|sum| self.prim(Prim::Add, sum))
            .collect()
    }

    /// The index of an `Index` node.
    pub(super) fn part_index(&mut self, id: Id) -> Register {
        let &[base, index] = self.module.operands(id) else {
            unreachable!("an index has two operands")
        };
        let index = self.value(index)[0];
        if self.options.checks {
            let length = self.constant(self.module[base].ty.parts().map_or(0, |parts| parts.1));
            let is_past = scalar_op(self, Op::Ge, Scalar::U32, &[index, length]);
            self.suspect(id, is_past);
        }
        self.freeze(&[index])[0]
    }

    #[inline(never)]
    fn index(&mut self, id: Id) -> Value {
        let whole = self.value(self.module.operands(id)[0]);
        let index = self.part_index(id);
        let words = self.module[id].ty.words();
        let pick = |word: usize| match self.value_of(index) {
            Some(index) => whole
                .chunks(words)
                .nth(index as usize)
                .map_or_else(|| self.constant(0), |part| part[word]),
            None => self.fresh(
                Action::Pick,
                &[index]
                    .into_iter()
                    .chain(whole[word..].iter().step_by(words).copied())
                    .collect::<Vec<_>>(),
                false,
            ),
        };
        (0..words).map(pick).collect()
    }
}

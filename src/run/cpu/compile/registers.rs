//! Hands out registers and emits instructions, reusing what has been worked out.

use smallvec::SmallVec;

use super::{Compiler, Value};
use crate::middle::eval::{Machine, Prim};
use crate::run::cpu::code::*;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    pub(super) fn register(&mut self, input: Option<Input>, changes: bool) -> Register {
        self.inputs.push(input);
        self.changes.push(changes);
        self.inputs.len() as Register - 1
    }

    pub(super) fn input(&mut self, input: Input) -> Register {
        self.pinned.get(&input).copied().unwrap_or_else(|| {
            let register = self.register(Some(input), false);
            self.pinned.insert(input, register);
            register
        })
    }

    pub(super) fn value_of(&self, register: Register) -> Option<u32> {
        if let Some(Input::Const(bits)) = self.inputs[register as usize] {
            Some(bits)
        } else {
            None
        }
    }

    pub(super) fn emit(&mut self, action: Action, result: Register, args: &[Register]) {
        let mask = if self.options.checks { self.mask() } else { 0 };
        self.instructions.push(Instruction {
            action,
            result,
            args: args.into(),
            site: self.site,
            mask,
        });
    }

    /// Emits an action for the running lanes.
    pub(super) fn masked(&mut self, action: Action, result: Register, args: &[Register]) {
        self.emit(action, result, &[&[self.mask()], args].concat());
    }

    pub(super) fn fresh(&mut self, action: Action, args: &[Register], changes: bool) -> Register {
        let result = self.register(None, changes);
        self.emit(action, result, args);
        result
    }

    /// Like [`Compiler::fresh`], unless the same has been worked out already.
    pub(super) fn pure(&mut self, action: Action, args: &[Register]) -> Register {
        if args.iter().any(|&arg| self.changes[arg as usize]) {
            return self.fresh(action, args, false);
        }
        let key = (action, Value::from(args), self.site.is_half);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let result = self.fresh(action, args, false);
            self.known.insert(key.clone(), result);
            self.learned.push(key);
            result
        })
    }

    pub(super) fn copy(&mut self, value: &[Register], changes: bool) -> Value {
        value
            .iter()
            .map(|&word| self.fresh(Action::Prim(Prim::Copy), &[word], changes))
            .collect()
    }

    /// A value as it is now, whatever is assigned later.
    pub(super) fn freeze(&mut self, value: &[Register]) -> Value {
        value
            .iter()
            .map(|&word| {
                if self.changes[word as usize] {
                    self.copy(&[word], false)[0]
                } else {
                    word
                }
            })
            .collect()
    }

    pub(super) fn mask(&self) -> Register {
        self.masks[self.masks.len() - 1].0
    }

    /// Writes to the running lanes of `targets`, which were declared under the mask `declared`.
    pub(super) fn assign(
        &mut self,
        targets: &[Register],
        declared: Option<Register>,
        value: &[Register],
    ) {
        let value = if targets.len() > 1 {
            self.freeze(value)
        } else {
            value.into()
        };
        for (&target, &word) in targets.iter().zip(&value) {
            if declared == Some(self.mask()) {
                self.emit(Action::Prim(Prim::Copy), target, &[word]);
            } else {
                self.masked(Action::Prim(Prim::Select), target, &[word, target]);
            }
        }
    }

    pub(super) fn forget(&mut self, kept: usize) {
        for key in self.learned.drain(kept..) {
            _ = self.known.remove(&key);
        }
    }
}

impl<const DETAILED: bool> Machine for Compiler<'_, DETAILED> {
    type Word = Register;

    fn constant(&mut self, bits: u32) -> Register {
        self.input(Input::Const(bits))
    }

    fn either(&mut self, word: Register, other: impl FnOnce(&mut Self) -> Register) -> Register {
        if !self.options.bounds {
            return word;
        }
        let other = other(self);
        self.prim(Prim::Either, &[word, other])
    }

    fn prim(&mut self, prim: Prim, args: &[Register]) -> Register {
        let is_tracked = self.options.checks && prim.is_inexact();
        if !is_tracked
            && let Some(values) = args
                .iter()
                .map(|&arg| self.value_of(arg))
                .collect::<Option<SmallVec<[u32; 4]>>>()
        {
            return self.constant(prim.on(&values));
        }
        let (action, last) = match (prim, self.value_of(args[args.len() - 1])) {
            (Prim::Div, Some(divisor)) if divisor.is_power_of_two() => {
                (Action::ShiftAll(Prim::Shr), divisor.ilog2())
            }
            (Prim::Mul, Some(factor)) if factor.is_power_of_two() => {
                (Action::ShiftAll(Prim::Shl), factor.ilog2())
            }
            (Prim::Rem, Some(divisor)) if divisor.is_power_of_two() => {
                (Action::Prim(Prim::And), divisor - 1)
            }
            (Prim::Shl | Prim::Shr | Prim::SignedShr, _)
                if self.inputs[args[1] as usize].is_some_and(Input::is_uniform) =>
            {
                return self.pure(Action::ShiftAll(prim), args);
            }
            _ => return self.pure(Action::Prim(prim), args),
        };
        let last = self.constant(last);
        self.pure(action, &[args[0], last])
    }
}

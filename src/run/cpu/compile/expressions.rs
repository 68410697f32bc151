//! Expressions.

use smallvec::{SmallVec, smallvec};

use super::{Compiler, Value};
use crate::ir::{Builtin, Op, Rule};
use crate::middle::eval::{Machine, Prim, expand};
use crate::middle::typed::*;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    pub(super) fn value(&mut self, id: Id) -> Value {
        let module = self.module;
        let (Node { kind, ty, .. }, operands) = (module[id], module.operands(id));
        match kind {
            _ if let Some(words) = module.constant(id) => {
                words.iter().map(|&word| self.constant(word)).collect()
            }
            Kind::Var(var) => self.vars[&var].0.clone(),
            Kind::Param(param) => (0..ty.words() as u16)
                .map(|word| self.input(Input::Param(param, word)))
                .collect(),
            Kind::Len(memory) => smallvec![self.input(Input::Length(memory))],
            Kind::Builtin(builtin @ (Builtin::Lane | Builtin::SubgroupSize)) => {
                let word = self.input(Input::Builtin(builtin, 0));
                self.doubted(id, smallvec![word])
            }
            Kind::Builtin(builtin) => (0..ty.rows)
                .map(|axis| self.input(Input::Builtin(builtin, axis)))
                .collect(),
            Kind::Index => self.part(id),
            Kind::Swizzle(picks) if let Kind::Load(memory) = module[operands[0]].kind => {
                let whole = self.access(operands[0], memory, Some(&picks[..ty.words()]));
                expand(self, module, id, &[whole])
            }
            Kind::Op(op @ (Op::And | Op::Or | Op::Choose)) if self.options.checks => {
                self.watched_choice(id, op)
            }
            _ if let Some((memory, access)) = module.access(id)
                && access.any(Access::DATA) =>
            {
                self.access(id, memory, None)
            }
            _ => {
                let args: SmallVec<[Value; 3]> = operands
                    .iter()
                    .map(|&operand| self.value(operand))
                    .collect();
                self.apply(id, &args)
            }
        }
    }

    #[inline(never)]
    fn apply(&mut self, id: Id, args: &[Value]) -> Value {
        let Node { kind, ty, .. } = self.module[id];
        self.begin_node(id);
        let words = || args.iter().flatten().copied().collect::<Value>();
        match kind {
            Kind::Call(callee) => return self.call(id, &self.module[callee], args),
            Kind::Opaque(..) => return self.opaque(id, &words()),
            Kind::Truncate(memory) => self.masked(Action::Truncate(memory), 0, &args[0]),
            Kind::Log(message) => {
                self.masked(Action::Log(message), 0, &words());
                self.pause(Event::Logged(message), self.mask(), &words());
            }
            // The lanes of a workgroup move in step, so they have all arrived.
            Kind::Op(op) if op.is_barrier() => self.barrier(op),
            Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)) => {
                let word_args = |word: u8| {
                    args.iter()
                        .map(|arg| arg[usize::from(word) % arg.len()])
                        .collect::<Value>()
                };
                let combine = |word| {
                    self.fresh(
                        Action::Subgroup(op, ty.scalar, word),
                        &word_args(word),
                        false,
                    )
                };
                let value = (0..ty.rows).map(combine).collect();
                return self.doubted(id, value);
            }
            Kind::Op(Op::Div | Op::Rem) if self.options.checks && ty.scalar.is_integer() => {
                let (words, mut tagged) = (ty.scalar.words(), Value::new());
                let value = expand(self, self.module, id, args);
                for (quotient, divisor) in value.chunks(words).zip(args[1].chunks(words).cycle()) {
                    let bits = self.prim(Prim::Or, &[divisor[0], divisor[words - 1]]);
                    let is_zero = self.with(Prim::Eq, bits, 0);
                    let tag = self.suspect(id, is_zero, false);
                    tagged.extend(self.tagged(quotient.into(), tag));
                }
                return tagged;
            }
            _ => return expand(self, self.module, id, args),
        }
        Value::new()
    }

    pub(super) fn opaque(&mut self, id: Id, words: &[Register]) -> Value {
        let results: Value = (0..self.module[id].ty.words())
            .map(|_| self.register(None, false))
            .collect();
        self.masked(Action::Opaque(id), 0, &[words, &results].concat());
        results
    }
}

//! What each operator means, written once for the constant folder, the host and the CPU engine.
//!
//! [`expand`] breaks a typed operation into [`Prim`]s on single words. Run on numbers, that
//! evaluates it; run on registers, that compiles it.

mod expand;
mod prim;

use std::ops::ControlFlow;

pub(crate) use expand::{Machine, expand, scalar_op};
pub(crate) use prim::{Apply, Prim};
use smallvec::{SmallVec, smallvec};

use crate::ir::value::Words;
use crate::middle::typed::*;

/// The machine whose words are plain numbers.
pub(crate) struct Numbers;

impl Machine for Numbers {
    type Word = u32;

    fn constant(&mut self, bits: u32) -> u32 {
        bits
    }

    fn prim(&mut self, prim: Prim, args: &[u32]) -> u32 {
        prim.on(args)
    }
}

/// What only the caller of [`evaluate`] knows.
pub(crate) trait Known {
    /// The value of a `Var`, a `Param`, a `Len`, a `Builtin`, or any `Load` from a buffer.
    fn value(&mut self, kind: Kind) -> Option<Words>;

    fn element(&mut self, _memory: MemoryId, _index: u32) -> Option<Words> {
        None
    }
}

impl Known for () {
    fn value(&mut self, _: Kind) -> Option<Words> {
        None
    }
}

/// Works out a node without a device, if all that it needs is known.
pub(crate) fn evaluate(module: &Module, id: Id, known: &mut dyn Known) -> Option<Words> {
    if let Some(words) = module.constant(id) {
        return Some(words.into());
    }
    if let Kind::Load(memory) = module[id].kind
        && !matches!(module[memory].space, Space::Table { .. })
    {
        return known.value(module[id].kind).or_else(|| {
            let index = evaluate(module, module.operands(id)[0], known)?[0];
            known.element(memory, index)
        });
    }
    let operands = module
        .operands(id)
        .iter()
        .map(|&operand| evaluate(module, operand, known));
    let operands: SmallVec<[Words; 3]> = operands.collect::<Option<_>>()?;
    match module[id].kind {
        kind @ (Kind::Var(_) | Kind::Param(_) | Kind::Len(_) | Kind::Builtin(_)) => {
            known.value(kind)
        }
        Kind::Call(callee) => {
            let locals = module[callee]
                .params
                .iter()
                .copied()
                .zip(operands)
                .collect();
            let mut frame = Frame {
                locals,
                outer: known,
            };
            frame.block(module, &module[callee].body)?.break_value()
        }
        _ => apply(module, id, &operands),
    }
}

/// Works out one node from the values of its operands, if it is pure and needs nothing else.
pub(crate) fn apply(module: &Module, id: Id, operands: &[Words]) -> Option<Words> {
    let part = |words: &[u32], index: u32| {
        let size = module[id].ty.words();
        words
            .chunks(size)
            .nth(index as usize)
            .map_or(smallvec![0; size], Words::from)
    };
    match module[id].kind {
        Kind::Index => Some(part(&operands[0], operands[1][0])),
        Kind::Load(memory) if let Space::Table { words, .. } = module[memory].space => {
            Some(part(&module[words], operands[0][0]))
        }
        Kind::Op(op) if op.has_effect() => None,
        Kind::Op(_) | Kind::Convert | Kind::Bitcast | Kind::Construct | Kind::Swizzle(_) => {
            Some(expand(&mut Numbers, module, id, operands))
        }
        _ => None,
    }
}

struct Frame<'k> {
    locals: rustc_hash::FxHashMap<VarId, Words>,
    outer: &'k mut dyn Known,
}

impl Frame<'_> {
    /// Runs the statements of a function without loops. Breaks with what it returns.
    fn block(&mut self, module: &Module, block: &[Stmt]) -> Option<ControlFlow<Words>> {
        for stmt in block {
            let value = evaluate(module, stmt.roots().next()?, self)?;
            match stmt.kind {
                StmtKind::Let(var, _) | StmtKind::Assign(var, _) => {
                    _ = self.locals.insert(var, value)
                }
                StmtKind::Return(_) => return Some(ControlFlow::Break(value)),
                StmtKind::If { .. } => {
                    if let returned @ ControlFlow::Break(_) =
                        self.block(module, stmt.blocks()[usize::from(value[0] == 0)])?
                    {
                        return Some(returned);
                    }
                }
                _ => return None,
            }
        }
        Some(ControlFlow::Continue(()))
    }
}

impl Known for Frame<'_> {
    fn value(&mut self, kind: Kind) -> Option<Words> {
        match kind {
            Kind::Var(var) if let Some(value) = self.locals.get(&var) => Some(value.clone()),
            _ => self.outer.value(kind),
        }
    }

    fn element(&mut self, memory: MemoryId, index: u32) -> Option<Words> {
        self.outer.element(memory, index)
    }
}

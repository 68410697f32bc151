//! What each operator means, written once for the constant folder, the host and the CPU engine.
//!
//! [`expand`] breaks a typed operation into [`Prim`]s on single words. Run on numbers, that
//! evaluates it; run on registers, that compiles it.

pub(crate) mod bound;
mod expand;
mod packing;
mod prim;

pub(crate) use expand::{Machine, expand, scalar_op};
pub(crate) use prim::{Apply, Prim};
use smallvec::{SmallVec, smallvec};

use crate::ir::value::Words;
use crate::ir::{Part, Type};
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
            let operands = module.operands(id).iter();
            let indices: Words = operands
                .map(|&index| Some(evaluate(module, index, known)?[0]))
                .collect::<Option<_>>()?;
            let element = known.element(memory, indices[0])?;
            Some(part_of(
                module[memory].element.ty(),
                &element,
                &indices[1..],
                module[id].ty,
            ))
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
            match frame.block(module, &module[callee].body)? {
                Ending::Return(value) => Some(value),
                Ending::Break | Ending::End => None,
            }
        }
        _ => apply(module, id, &operands),
    }
}

/// Works out one node from the values of its operands, if it is pure and needs nothing else.
pub(crate) fn apply(module: &Module, id: Id, operands: &[Words]) -> Option<Words> {
    let ty = module[id].ty;
    match module[id].kind {
        Kind::Index => Some(part_of(
            module[module.operands(id)[0]].ty,
            &operands[0],
            &operands[1],
            ty,
        )),
        Kind::Load(memory) if let Space::Table { words, .. } = module[memory].space => {
            let element = module[memory].element.ty();
            let path: Words = operands[1..].iter().map(|index| index[0]).collect();
            Some(
                match module[words]
                    .chunks(element.words())
                    .nth(operands[0][0] as usize)
                {
                    Some(words) => part_of(element, words, &path, ty),
                    None => smallvec![0; ty.words()],
                },
            )
        }
        Kind::Op(op) if op.has_effect() => None,
        Kind::Op(_) | Kind::Convert | Kind::Bitcast | Kind::Construct | Kind::Swizzle(_) => {
            Some(expand(&mut Numbers, module, id, operands))
        }
        _ => None,
    }
}

/// The part of a value at a path, unless that is out of bounds.
fn locate(whole: Type, path: &[u32]) -> Option<Part> {
    path.iter().try_fold(Part::whole(whole), |outer, &index| {
        Some(outer.then(outer.ty.part(index)?))
    })
}

fn part_of(whole: Type, words: &[u32], path: &[u32], ty: Type) -> Words {
    match locate(whole, path) {
        Some(part) => words[part.word..][..ty.words()].into(),
        None => smallvec![0; ty.words()],
    }
}

/// Writes to the part of a variable at a path.
pub(crate) fn assign_part(whole: Type, words: &mut [u32], path: &[u32], value: &[u32]) {
    if let Some(part) = locate(whole, path) {
        words[part.word..][..value.len()].copy_from_slice(value);
    }
}

enum Ending {
    End,
    Break,
    Return(Words),
}

struct Frame<'k> {
    locals: rustc_hash::FxHashMap<VarId, Words>,
    outer: &'k mut dyn Known,
}

impl Frame<'_> {
    /// Runs the statements of a function without loops.
    fn block(&mut self, module: &Module, block: &[Stmt]) -> Option<Ending> {
        for stmt in block {
            match self.stmt(module, stmt)? {
                Ending::End => {}
                early => return Some(early),
            }
        }
        Some(Ending::End)
    }

    fn stmt(&mut self, module: &Module, stmt: &Stmt) -> Option<Ending> {
        match stmt.kind {
            StmtKind::Let(var, value) | StmtKind::Assign(var, value) => {
                let value = evaluate(module, value, self)?;
                self.locals.insert(var, value);
            }
            StmtKind::AssignPart { var, part, value } => {
                let steps = module.path_in_value(part).1.into_iter();
                let path: Words = steps
                    .map(|step| Some(evaluate(module, step.index, self)?[0]))
                    .collect::<Option<_>>()?;
                let value = evaluate(module, value, self)?;
                assign_part(module[var].ty, self.locals.get_mut(&var)?, &path, &value);
            }
            StmtKind::If {
                condition,
                ref then,
                ref otherwise,
            } => {
                let holds = evaluate(module, condition, self)?[0] != 0;
                return self.block(module, if holds { then } else { otherwise });
            }
            StmtKind::Switch {
                selector,
                ref cases,
            } => {
                let case = &cases[Case::selected(cases, evaluate(module, selector, self)?[0])];
                if let returned @ Ending::Return(_) = self.block(module, &case.body)? {
                    return Some(returned);
                }
            }
            StmtKind::Break => return Some(Ending::Break),
            StmtKind::Return(value) => return evaluate(module, value?, self).map(Ending::Return),
            _ => return None,
        }
        Some(Ending::End)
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

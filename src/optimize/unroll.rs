//! Writes short loops out, so that their counters become constants and local arrays can stay in registers.

use super::copy::{Copier, size};
use crate::typed::*;
use crate::value::number;

const PASSES: i64 = 8;
/// For a loop whose counter indexes an array or a vector.
const PASSES_OVER_PARTS: i64 = 32;
/// Nodes in one loop written out, and in all that one body gains.
const LOOP_SIZE: usize = 2000;
const GROWTH: usize = 20_000;
/// Nodes in one loop written out, once a driver has inlined its calls.
const INLINED_SIZE: usize = 3000;

pub(super) fn unroll(module: &mut Module) {
    super::each_body(module, |module, body, _| block(module, body, &mut { GROWTH }));
}

fn block(module: &mut Module, stmts: &mut Vec<Stmt>, room: &mut usize) {
    for mut stmt in std::mem::take(stmts) {
        stmt.blocks_mut().for_each(|inner| block(module, inner, room));
        match (counters(module, &stmt, room), &stmt.kind) {
            (Some(counters), StmtKind::For { var, body, .. }) => {
                for counter in counters {
                    let value = module.add_const(module[*var].ty, &[counter as u32], stmt.origin);
                    let mut copier = Copier::new(module, stmt.origin);
                    let fixed = copier.redeclare(*var, Some(value));
                    copier.push(stmts, StmtKind::Let(fixed, value));
                    stmts.extend(copier.block(body, &mut ()));
                }
            }
            _ => stmts.push(stmt),
        }
    }
}

/// The values of a loop's counter, if it is to be written out.
fn counters(module: &Module, stmt: &Stmt, room: &mut usize) -> Option<std::ops::Range<i64>> {
    let StmtKind::For { var, from, to, ref body } = stmt.kind else { return None };
    let [from, to] =
        [from, to].map(|bound| module.constant(bound).map(|words| number(module[var].ty.scalar, words) as i64));
    let (counters, mut indexes_parts) = (from?..to?, false);
    let passes = counters.end - counters.start;
    if !(1..=PASSES_OVER_PARTS).contains(&passes) || leaves_loop(body) || body.last().is_some_and(Stmt::always_leaves) {
        return None;
    }
    module.each_node_in(body, &mut |id| {
        if module[id].kind == Kind::Index {
            module.each_node(module.operands(id)[1], &mut |id| indexes_parts |= module[id].kind == Kind::Var(var));
        }
    });
    let size = size(module, body) * passes as usize;
    take_inlined(module, body, &mut (INLINED_SIZE / passes as usize))?;
    *room = room.checked_sub(size).filter(|_| size <= LOOP_SIZE && (passes <= PASSES || indexes_parts))?;
    Some(counters)
}

/// Takes the size of a block, and of all it calls, from `room`.
fn take_inlined(module: &Module, block: &[Stmt], room: &mut usize) -> Option<()> {
    *room = room.checked_sub(size(module, block))?;
    let mut callees = Vec::new();
    module.each_node_in(block, &mut |id| {
        if let Kind::Call(callee) = module[id].kind {
            callees.push(callee);
        }
    });
    callees.into_iter().try_for_each(|callee| take_inlined(module, &module[callee].body, room))
}

fn leaves_loop(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match stmt.kind {
        StmtKind::Break | StmtKind::Continue => true,
        StmtKind::If { .. } => stmt.blocks().into_iter().any(leaves_loop),
        _ => false,
    })
}

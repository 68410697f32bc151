//! Writes short loops out, so that their counters become constants and local arrays can stay in
//! registers.

use super::copy::{Copier, size};
use crate::ir::value::number;
use crate::middle::typed::*;

const PASSES: i64 = 8;
/// For a loop whose counter indexes an array or a vector.
const PASSES_OVER_PARTS: i64 = 32;
/// Nodes in one loop written out, and in all that one body gains.
const LOOP_SIZE: usize = 2000;
const GROWTH: usize = 20_000;
/// Nodes in one loop written out, once a driver has inlined its calls.
const INLINED_SIZE: usize = 3000;

/// Branches in one pass of a loop. SwiftShader's compiler takes twice as long for each, and seconds
/// past 20.
const BRANCHES: usize = 16;

pub(super) fn unroll(module: &mut Module) {
    if !module.kernels.iter().any(|kernel| kernel.usage.loops) {
        return;
    }
    let mut is_called_in_loop = called_in_loops(module).into_iter();
    super::each_body(module, |module, body, _| {
        let may_add_branches = !is_called_in_loop.next().unwrap_or(false);
        block(
            module,
            body,
            &mut Room {
                nodes: GROWTH,
                variable_bytes: super::VARIABLE_BYTES,
                may_add_branches,
            },
        );
    });
}

/// What one body may still gain.
#[derive(Clone, Copy)]
struct Room {
    nodes: usize,
    variable_bytes: u64,
    may_add_branches: bool,
}

/// By function: whether a loop that cannot be written out leads to it.
fn called_in_loops(module: &Module) -> Vec<bool> {
    let mut is_called = vec![false; module.functions.len()];
    let mark_calls = |block: &[Stmt], is_called: &mut [bool]| {
        module.each_node_in(block, &mut |id| {
            if let Kind::Call(callee) = module[id].kind {
                is_called[callee.index()] = true;
            }
        });
    };
    let kernels = module.kernels.iter().map(|kernel| &kernel.body);
    for body in kernels.chain(module.functions.iter().map(|function| &function.body)) {
        each_stmt(body, &mut |stmt| {
            if is_branchy_loop(module, stmt) {
                for block in stmt.blocks() {
                    mark_calls(block, &mut is_called);
                }
            }
        });
    }
    for (at, function) in module.functions.iter().enumerate().rev() {
        if is_called[at] {
            mark_calls(&function.body, &mut is_called);
        }
    }
    is_called
}

fn is_branchy_loop(module: &Module, stmt: &Stmt) -> bool {
    stmt.is_loop()
        && stmt
            .blocks()
            .map(|block| branches(module, block, true))
            .sum::<usize>()
            > BRANCHES
}

/// The `if`s of a block and of all it calls, with those that guard memory. With `unrolled`, short
/// loops count in full.
fn branches(module: &Module, block: &[Stmt], unrolled: bool) -> usize {
    let mut count = 0;
    for stmt in block {
        for root in stmt.roots() {
            module.each_node(root, &mut |id| {
                count += match (module[id].kind, module.access(id)) {
                    (Kind::Call(callee), _) => branches(module, &module[callee].body, unrolled),
                    (_, Some((memory, access))) if access.any(Access::DATA) => usize::from(
                        module[memory]
                            .buffer()
                            .is_some_and(|buffer| buffer.role.is_writable()),
                    ),
                    _ => 0,
                };
            });
        }
        let inner: usize = stmt
            .blocks()
            .map(|block| branches(module, block, unrolled))
            .sum();
        let copies = short_range(module, stmt)
            .filter(|_| unrolled)
            .map_or(1, Iterator::count);
        count += stmt.blocks().count().saturating_sub(1) + (inner * copies).min(1 << 20);
    }
    count
}

fn block(module: &mut Module, stmts: &mut Vec<Stmt>, room: &mut Room) {
    for mut stmt in std::mem::take(stmts) {
        let outer = room.may_add_branches;
        room.may_add_branches &= !is_branchy_loop(module, &stmt);
        for inner in stmt.blocks_mut() {
            block(module, inner, room);
        }
        room.may_add_branches = outer;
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

/// The values of a loop's counter, if they are few and every one is reached.
fn short_range(module: &Module, stmt: &Stmt) -> Option<std::ops::Range<i64>> {
    let StmtKind::For {
        var,
        from,
        to,
        ref body,
    } = stmt.kind
    else {
        return None;
    };
    let value = |bound| {
        module
            .constant(bound)
            .map(|words| number(module[var].ty.scalar, words) as i64)
    };
    let counters = value(from)?..value(to)?;
    let is_short = (1..=PASSES_OVER_PARTS).contains(&(counters.end - counters.start));
    let Exits {
        breaks, continues, ..
    } = Exits::of(body);
    (is_short && !breaks && !continues && !body.last().is_some_and(Stmt::always_leaves))
        .then_some(counters)
}

/// The values of a loop's counter, if it is to be written out.
fn counters(module: &Module, stmt: &Stmt, room: &mut Room) -> Option<std::ops::Range<i64>> {
    let StmtKind::For { var, ref body, .. } = stmt.kind else {
        return None;
    };
    let counters = short_range(module, stmt)?;
    let passes = counters.end - counters.start;
    if !room.may_add_branches && !module.takes_any_loop && branches(module, body, false) > 0 {
        return None;
    }
    let mut indexes_parts = false;
    module.each_node_in(body, &mut |id| {
        if module[id].kind == Kind::Index {
            module.each_node(module.operands(id)[1], &mut |id| {
                indexes_parts |= module[id].kind == Kind::Var(var)
            });
        }
    });
    let size = size(module, body) * passes as usize;
    take_inlined(module, body, &mut (INLINED_SIZE / passes as usize))?;
    let nodes = room
        .nodes
        .checked_sub(size)
        .filter(|_| size <= LOOP_SIZE && (passes <= PASSES || indexes_parts))?;
    let copied = Usage::of(module, body).variable_bytes * (passes as u64 - 1);
    *room = Room {
        nodes,
        variable_bytes: room.variable_bytes.checked_sub(copied)?,
        ..*room
    };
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
    callees
        .into_iter()
        .try_for_each(|callee| take_inlined(module, &module[callee].body, room))
}

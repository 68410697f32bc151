//! Makes a kernel fail if its driver has been ending loops early.
//!
//! Mesa's lavapipe gives an invocation 65,535 passes over all its loops, and after those ends each
//! loop at its first. So a short loop, run last, shows whether that has happened.

use super::copy::Copier;
use crate::ir::{Builtin, Op, Type};
use crate::middle::typed::*;

const PASSES: u32 = 4;

pub fn watch_loops(module: &mut Module) {
    super::each_body(module, |module, body, _| watch_whiles(module, body));
    for kernel in (0..module.kernels.len() as u32).map(KernelId) {
        if !module[kernel].usage.loops || module[kernel].interface.is_some() {
            continue;
        }
        let origin = module[kernel].origin;
        let message = MessageId(module.messages.len() as u32);
        module.messages.push(Message::cut_short(origin));
        let mut body = std::mem::take(&mut module[kernel].body);
        let mut copier = Copier::new(module, origin);
        watch_returns(&mut copier, &mut body, message);
        if !body.last().is_some_and(Stmt::always_leaves) {
            watch(&mut copier, &mut body, message);
        }
        module[kernel].usage = Usage::of(module, &body);
        module[kernel].body = body;
    }
}

/// A `while` that ends without a `break` was ended by the driver, and can be named.
fn watch_whiles(module: &mut Module, block: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(block) {
        for inner in stmt.blocks_mut() {
            watch_whiles(module, inner);
        }
        if !matches!(stmt.kind, StmtKind::Loop { .. }) {
            block.push(stmt);
            continue;
        }
        let message = MessageId(module.messages.len() as u32);
        module.messages.push(Message::cut_short(stmt.origin));
        let mut copier = Copier::new(module, stmt.origin);
        let not_yet = copier.zero(Type::BOOL);
        let has_ended = copier.declare(block, "has_ended", not_yet, true);
        for inner in stmt.blocks_mut() {
            note_breaks(&mut copier, inner, has_ended);
        }
        block.push(stmt);
        let ended = copier.read(has_ended);
        let condition = copier.add(Kind::Op(Op::Not), Type::BOOL, &[ended]);
        fail_if(&mut copier, block, condition, message);
    }
}

fn note_breaks(copier: &mut Copier, block: &mut Vec<Stmt>, has_ended: VarId) {
    let branches = block
        .iter_mut()
        .filter(|stmt| matches!(stmt.kind, StmtKind::If { .. }));
    for inner in branches.flat_map(Stmt::blocks_mut) {
        note_breaks(copier, inner, has_ended);
    }
    if let Some(last) = block.pop_if(|stmt| matches!(stmt.kind, StmtKind::Break)) {
        let yes = copier.module.add_const(Type::BOOL, &[1], copier.origin);
        copier.push(block, StmtKind::Assign(has_ended, yes));
        block.push(last);
    }
}

fn watch_returns(copier: &mut Copier, block: &mut Vec<Stmt>, message: MessageId) {
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        watch_returns(copier, inner, message);
    }
    if let Some(last) = block.pop_if(|stmt| matches!(stmt.kind, StmtKind::Return(_))) {
        watch(copier, block, message);
        block.push(last);
    }
}

fn watch(copier: &mut Copier, block: &mut Vec<Stmt>, message: MessageId) {
    // The bound depends on the grid, so that no compiler can write the loop out.
    let groups = copier.add(Kind::Builtin(Builtin::Groups), Builtin::Groups.ty(), &[]);
    let width = copier.add(Kind::Swizzle([0; 4]), Type::U32, &[groups]);
    let parity = copier.with(Op::BitAnd, width, 1);
    let to = copier.with(Op::Add, parity, PASSES);
    let from = copier.zero(Type::U32);
    let passes = copier.declare(block, "passes_made", from, true);
    let before = copier.read(passes);
    let after = copier.with(Op::Add, before, 1);
    let mut body = Vec::new();
    copier.push(&mut body, StmtKind::Assign(passes, after));
    let var = copier.module.add_var("trial".into(), Type::U32, None);
    copier.push(
        block,
        StmtKind::For {
            var,
            from,
            to,
            body,
        },
    );

    let made = copier.read(passes);
    let wanted = copier.module.add_u32(PASSES, copier.origin);
    let condition = copier.test(Op::Lt, made, wanted);
    fail_if(copier, block, condition, message);
}

fn fail_if(copier: &mut Copier, block: &mut Vec<Stmt>, condition: Id, message: MessageId) {
    let mut then = Vec::new();
    let failure = copier.add(Kind::Log(message), Type::NONE, &[]);
    copier.push(&mut then, StmtKind::Eval(failure));
    copier.push(
        block,
        StmtKind::If {
            condition,
            then,
            otherwise: Vec::new(),
        },
    );
}

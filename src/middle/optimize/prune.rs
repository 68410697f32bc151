//! Removes code that never runs, and values that nothing uses.

use crate::ir::Type;
use crate::middle::typed::*;

pub(super) fn prune(module: &mut Module) {
    let mut read = vec![false; module.vars.len()];
    let assigns = module.vars.iter().any(|var| var.is_assigned);
    super::each_body(module, |module, body, _| {
        prune_body(module, body, &mut read, assigns)
    });
    super::renew_usage(module);
}

fn prune_body(module: &Module, body: &mut Vec<Stmt>, read: &mut [bool], assigns: bool) {
    take_known_branches(module, body);
    // A variable that is assigned lives if anything reads it, since the read may come on a later
    // pass of a loop.
    each_stmt(if assigns { body } else { &[] }, &mut |stmt| {
        let own = stmt.assigned();
        mark_reads(module, stmt, read, |var| {
            module[var].is_assigned && Some(var) != own
        });
    });
    drop_unused(module, body, read);
}

fn take_known_branches(module: &Module, block: &mut Vec<Stmt>) {
    let is_known = |stmt: &Stmt| {
        stmt.blocks().next().is_some() && stmt.roots().all(|root| module.constant(root).is_some())
    };
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        take_known_branches(module, inner);
    }
    if !block
        .iter()
        .any(|stmt| is_known(stmt) || stmt.always_leaves())
    {
        return;
    }
    for mut stmt in std::mem::replace(block, Vec::with_capacity(block.len())) {
        match &mut stmt.kind {
            StmtKind::If {
                condition,
                then,
                otherwise,
            } if let Some(&[truth]) = module.constant(*condition) => {
                block.append(if truth != 0 { then } else { otherwise });
            }
            StmtKind::Switch { selector, cases }
                if let Some(&[value]) = module.constant(*selector)
                    && let chosen = Case::selected(cases, value)
                    && !Exits::of(&cases[chosen].body).breaks =>
            {
                block.append(&mut cases[chosen].body);
            }
            StmtKind::Loop { head, .. }
                if matches!(
                    head[..],
                    [Stmt {
                        kind: StmtKind::Break,
                        ..
                    }]
                ) => {}
            &mut StmtKind::For { var, from, to, .. }
                if let (Some(&[from]), Some(&[to])) =
                    (module.constant(from), module.constant(to))
                    && if module[var].ty == Type::I32 {
                        from.cast_signed() >= to.cast_signed()
                    } else {
                        from >= to
                    } => {}
            _ => block.push(stmt),
        }
        if block.last().is_some_and(Stmt::always_leaves) {
            return;
        }
    }
}

fn mark_reads(module: &Module, stmt: &Stmt, read: &mut [bool], wanted: impl Fn(VarId) -> bool) {
    for root in stmt.roots() {
        module.each_node(root, &mut |id| match module[id].kind {
            Kind::Var(var) if wanted(var) => read[var.index()] = true,
            _ => {}
        });
    }
}

/// Goes backwards, so that a value that only dead code reads is dead too.
fn drop_unused(module: &Module, block: &mut Vec<Stmt>, read: &mut [bool]) {
    block.reverse();
    block.retain_mut(|stmt| {
        for inner in stmt.blocks_mut() {
            drop_unused(module, inner, read);
        }
        let stays = match stmt.kind {
            StmtKind::Let(var, _) | StmtKind::Assign(var, _) | StmtKind::AssignPart { var, .. }
                if read[var.index()] =>
            {
                true
            }
            StmtKind::Let(_, value)
                if module.has_effect(value) && !matches!(module[value].kind, Kind::Op(_)) =>
            {
                stmt.kind = StmtKind::Eval(value);
                true
            }
            StmtKind::Let(..) | StmtKind::Assign(..) | StmtKind::AssignPart { .. } => false,
            StmtKind::Eval(value) => module.has_effect(value),
            StmtKind::If { .. }
            | StmtKind::Assert { .. }
            | StmtKind::For { .. }
            | StmtKind::Switch { .. } => stmt.blocks().any(|block| !block.is_empty()),
            // Even an empty one may fail the run.
            StmtKind::Loop { .. } => true,
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => true,
        };
        if stays {
            mark_reads(module, stmt, read, |_| true);
        }
        stays
    });
    block.reverse();
}

//! Makes grids and the outputs of ops follow lengths that only the device knows.
//!
//! The host plans with the most that a shortened buffer can hold. The device then drops the
//! workgroups that were not needed, and shortens each buffer whose length was declared in terms of
//! a shortened one. It also judges the conditions and the assertions about such lengths.

use super::{Check, Checker};
use crate::ir::{Builtin, Op, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    pub(super) fn follow_true_lengths(&mut self) -> Check<()> {
        let shortened = shortened_buffers(&self.module);
        if !shortened.contains(&true) {
            return Ok(());
        }
        for kernel in 0..self.module.kernels.len() as u32 {
            drop_surplus_workgroups(&mut self.module, KernelId(kernel), &shortened);
        }
        let mut run = std::mem::take(&mut self.module.run);
        let finished = self.finish_on_device(&mut run, &shortened);
        self.module.run = run;
        finished
    }

    /// Gives the device each step of `run` that the host can only do with an estimate.
    fn finish_on_device(&mut self, block: &mut Vec<Stmt>, shortened: &[bool]) -> Check<()> {
        for mut stmt in std::mem::take(block) {
            for inner in stmt.blocks_mut() {
                self.finish_on_device(inner, shortened)?;
            }
            let (module, origin) = (&mut self.module, stmt.origin);
            if let Some((name, only)) = following_pass(module, &stmt, shortened) {
                block.extend([stmt, single_invocation(module, name, vec![only], origin)]);
                continue;
            }
            let (StmtKind::If { condition, .. } | StmtKind::Assert { condition, .. }) = stmt.kind
            else {
                block.push(stmt);
                continue;
            };
            let first = block.len() - pinned_operands(module, block, origin);
            let mut values = block[first..]
                .iter()
                .flat_map(Stmt::roots)
                .chain([condition]);
            if !values.any(|value| depends(module, value, shortened)) {
                block.push(stmt);
                continue;
            }

            let (mut body, span) = (block.split_off(first), module.user_span(origin));
            let (steps, handed) = self.detached(|checker| {
                if let StmtKind::If { condition, .. } = &mut stmt.kind {
                    *condition = checker.ask_device(body, *condition, span)?;
                    checker.frame.out.push(stmt);
                    Ok(())
                } else {
                    body.push(stmt);
                    checker.hand_to_device("assertion", body, span)
                }
            });
            handed?;
            block.extend(steps);
        }
        Ok(())
    }
}

/// By memory, whether it may ever be shorter than the host has planned.
fn shortened_buffers(module: &Module) -> Vec<bool> {
    let mut shortened = vec![false; module.memories.len()];
    for &(memory, access) in module
        .kernels
        .iter()
        .flat_map(|kernel| &kernel.usage.memories)
    {
        shortened[memory.index()] |= access.any(Access::TRUNCATE);
    }
    if shortened.contains(&true) {
        while spread(module, &mut shortened) {}
    }
    shortened
}

fn depends(module: &Module, id: Id, shortened: &[bool]) -> bool {
    let usage = Usage::of(
        module,
        &[Stmt {
            kind: StmtKind::Eval(id),
            origin: module[id].origin,
        }],
    );
    usage
        .memories
        .iter()
        .any(|(memory, _)| shortened.get(memory.index()) == Some(&true))
}

/// Marks the buffers that take their length from marked ones. Says whether there were any.
fn spread(module: &Module, shortened: &mut [bool]) -> bool {
    let before = shortened.to_vec();
    each_stmt(&module.run, &mut |stmt| {
        let StmtKind::Eval(id) = stmt.kind else {
            return;
        };
        match (module[id].kind, module.operands(id)) {
            (Kind::Swap(a, b), _) if shortened[a.index()] || shortened[b.index()] => {
                (shortened[a.index()], shortened[b.index()]) = (true, true);
            }
            (Kind::Reset(memory, _), &[length]) => {
                shortened[memory.index()] |= depends(module, length, shortened)
            }
            _ => {}
        }
    });
    before != shortened
}

fn drop_surplus_workgroups(module: &mut Module, kernel: KernelId, shortened: &[bool]) {
    let (origin, usage) = (module[kernel].origin, &module[kernel].usage);
    // Work that is shared out by the size of the grid needs every workgroup of it.
    let needs_all = usage.uses(Builtin::Groups)
        || (usage.uses(Builtin::Invocation) && module[kernel].over.len() > 1);
    if needs_all || module[kernel].interface.is_some() {
        return;
    }
    for (axis, wanted) in module[kernel].over.clone().into_iter().enumerate() {
        if depends(module, wanted, shortened) {
            let wid = module.add(Kind::Builtin(Builtin::Wid), Builtin::Wid.ty(), &[], origin);
            let group = module.add(Kind::Swizzle([axis as u8; 4]), Type::U32, &[wid], origin);
            let size = module.add_u32(module[kernel].workgroup[axis], origin);
            let first = module.add(Kind::Op(Op::Mul), Type::U32, &[group, size], origin);
            let condition = module.add(Kind::Op(Op::Ge), Type::BOOL, &[first, wanted], origin);
            let then = vec![Stmt {
                kind: StmtKind::Return(None),
                origin,
            }];
            module[kernel].body.insert(
                0,
                Stmt {
                    kind: StmtKind::If {
                        condition,
                        then,
                        otherwise: Vec::new(),
                    },
                    origin,
                },
            );
            module[kernel].usage = Usage::of(module, &module[kernel].body);
        }
    }
}

/// The name and the body of a pass that finishes a step, once the host has done what it can.
fn following_pass(module: &mut Module, stmt: &Stmt, shortened: &[bool]) -> Option<(String, Stmt)> {
    let origin = stmt.origin;
    match stmt.kind {
        StmtKind::Eval(id)
            if let (Kind::Reset(memory, _), &[length]) = (module[id].kind, module.operands(id))
                && depends(module, length, shortened) =>
        {
            let truncate = module.add(Kind::Truncate(memory), Type::NONE, &[length], origin);
            let kind = StmtKind::Eval(truncate);
            Some((
                format!("shorten_{}", module[memory].name),
                Stmt { kind, origin },
            ))
        }
        StmtKind::Assert { condition, .. }
            if depends(module, condition, shortened) && suits_kernel(module, stmt) =>
        {
            Some(("check_lengths".into(), stmt.clone()))
        }
        _ => None,
    }
}

/// How many statements at the end of a block only hold operands of the one at `user`.
fn pinned_operands(module: &Module, block: &[Stmt], user: Origin) -> usize {
    let is_pin = |stmt: &&Stmt| match stmt.kind {
        StmtKind::Let(var, value) => {
            module[var].is_hidden
                && !module[var].is_assigned
                && !module.has_effect(value)
                && user.contains(stmt.origin)
        }
        _ => false,
    };
    block.iter().rev().take_while(is_pin).count()
}

/// Whether a statement of `run` needs none of the variables there.
fn suits_kernel(module: &Module, stmt: &Stmt) -> bool {
    let mut suits = true;
    each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
        suits &= stmt.declared_or_assigned().is_none()
            && stmt.roots().all(|root| module[root].phase <= Phase::Host);
    });
    suits
}

/// Adds a kernel of one invocation, and gives the step that runs it.
pub(super) fn single_invocation(
    module: &mut Module,
    name: String,
    body: Vec<Stmt>,
    origin: Origin,
) -> Stmt {
    let kernel = Kernel {
        name: name.into(),
        workgroup: [1; 3],
        params: Vec::new(),
        over: vec![module.add_u32(1, origin)],
        is_step: true,
        coarse: None,
        interface: None,
        usage: Usage::of(module, &body),
        body,
        origin,
    };
    let dispatch = module.add(
        Kind::Dispatch(KernelId(module.kernels.len() as u32)),
        Type::NONE,
        &[],
        origin,
    );
    module.kernels.push(kernel);
    Stmt {
        kind: StmtKind::Eval(dispatch),
        origin,
    }
}

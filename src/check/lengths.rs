//! Makes grids and the outputs of ops follow lengths that only the device knows.
//!
//! The host plans with the most that a shortened buffer can hold. The device then drops the workgroups that were not
//! needed, and shortens each buffer whose length was declared in terms of a shortened one.

use crate::ir::{Builtin, Op, Type};
use crate::typed::*;

pub(super) fn follow_true_lengths(module: &mut Module) {
    let mut shortened = vec![false; module.memories.len()];
    for &(memory, access) in module.kernels.iter().flat_map(|kernel| &kernel.usage.memories) {
        shortened[memory.index()] |= access.any(Access::TRUNCATE);
    }
    if !shortened.contains(&true) {
        return;
    }
    while spread(module, &mut shortened) {}
    for kernel in 0..module.kernels.len() as u32 {
        drop_surplus_workgroups(module, KernelId(kernel), &shortened);
    }
    let mut run = std::mem::take(&mut module.run);
    shorten_after_resets(module, &mut run, &shortened);
    module.run = run;
}

fn depends(module: &Module, id: Id, shortened: &[bool]) -> bool {
    let usage = Usage::of(module, &[Stmt { kind: StmtKind::Eval(id), origin: module[id].origin }]);
    usage.memories.iter().any(|(memory, _)| shortened[memory.index()])
}

/// Marks the buffers that take their length from marked ones. Says whether there were any.
fn spread(module: &Module, shortened: &mut [bool]) -> bool {
    let before = shortened.to_vec();
    each_stmt(&module.run, &mut |stmt| {
        let StmtKind::Eval(id) = stmt.kind else { return };
        match (module[id].kind, module.operands(id)) {
            (Kind::Swap(a, b), _) if shortened[a.index()] || shortened[b.index()] => {
                (shortened[a.index()], shortened[b.index()]) = (true, true);
            }
            (Kind::Reset(memory, _), &[length]) => shortened[memory.index()] |= depends(module, length, shortened),
            _ => {}
        }
    });
    before != shortened
}

fn drop_surplus_workgroups(module: &mut Module, kernel: KernelId, shortened: &[bool]) {
    let (origin, usage) = (module[kernel].origin, &module[kernel].usage);
    // Work that is shared out by the size of the grid needs every workgroup of it.
    let needs_all = usage.uses(Builtin::Groups) || (usage.uses(Builtin::Invocation) && module[kernel].over.len() > 1);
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
            let then = vec![Stmt { kind: StmtKind::Return(None), origin }];
            module[kernel]
                .body
                .insert(0, Stmt { kind: StmtKind::If { condition, then, otherwise: Vec::new() }, origin });
            module[kernel].usage = Usage::of(module, &module[kernel].body);
        }
    }
}

fn shorten_after_resets(module: &mut Module, block: &mut Vec<Stmt>, shortened: &[bool]) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| shorten_after_resets(module, inner, shortened));
        let (root, origin) = (stmt.roots().next(), stmt.origin);
        block.push(stmt);
        if let Some(id) = root
            && let (Kind::Reset(memory, _), &[length]) = (module[id].kind, module.operands(id))
            && depends(module, length, shortened)
        {
            let body = vec![Stmt {
                kind: StmtKind::Eval(module.add(Kind::Truncate(memory), Type::NONE, &[length], origin)),
                origin,
            }];
            let (name, over) = (format!("shorten_{}", module[memory].name).into(), vec![module.add_u32(1, origin)]);
            let usage = Usage::of(module, &body);
            module.kernels.push(Kernel {
                name,
                workgroup: [1; 3],
                params: Vec::new(),
                over,
                coarse: None,
                interface: None,
                body,
                usage,
                origin,
            });
            let dispatch =
                module.add(Kind::Dispatch(KernelId(module.kernels.len() as u32 - 1)), Type::NONE, &[], origin);
            block.push(Stmt { kind: StmtKind::Eval(dispatch), origin });
        }
    }
}

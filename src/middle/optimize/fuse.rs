//! Joins consecutive passes in which each invocation needs only its own element of what the other
//! writes, and keeps a `temp` that only joined them in a variable.

use super::copy::{Changes, Copier};
use super::elementwise::{Affine, Elementwise};
use crate::ir::{Element, Op, Role, Type};
use crate::middle::typed::*;

pub(super) fn fuse(module: &mut Module) {
    let mut run = std::mem::take(&mut module.run);
    let (mut starts, mut touched) = (vec![0; module.kernels.len()], Vec::new());
    module.each_node_in(&run, &mut |id| match module[id].kind {
        Kind::Dispatch(kernel) => starts[kernel.index()] += 1,
        Kind::Swap(a, b) => touched.extend([a, b]),
        Kind::Clear(memory) | Kind::Reset(memory, _) | Kind::Answer(memory) => touched.push(memory),
        _ => {}
    });
    let mut absorbed = Vec::new();
    join_neighbours(module, &mut run, &starts, &mut absorbed);
    module.run = run;
    if absorbed.is_empty() {
        return;
    }
    // A kernel outside every loop runs once, so what it leaves in a buffer is never seen by itself.
    let once: Vec<KernelId> = module
        .run
        .iter()
        .filter_map(|stmt| started(module, stmt))
        .filter(|kernel| starts[kernel.index()] == 1)
        .collect();
    for &kernel in absorbed.iter() {
        module[kernel].usage = Usage::default();
    }
    for kernel in once {
        let used: Vec<MemoryId> = module[kernel]
            .usage
            .memories
            .iter()
            .map(|used| used.0)
            .collect();
        for memory in used.into_iter().filter(|memory| !touched.contains(memory)) {
            drop_temp(module, kernel, memory);
        }
    }
    remove_kernels(module, &absorbed);
}

fn started(module: &Module, stmt: &Stmt) -> Option<KernelId> {
    match stmt.kind {
        StmtKind::Eval(id) if let Kind::Dispatch(kernel) = module[id].kind => Some(kernel),
        _ => None,
    }
}

fn join_neighbours(
    module: &mut Module,
    block: &mut Vec<Stmt>,
    starts: &[u32],
    absorbed: &mut Vec<KernelId>,
) {
    for mut stmt in std::mem::take(block) {
        for inner in stmt.blocks_mut() {
            join_neighbours(module, inner, starts, absorbed);
        }
        match (
            block.last().and_then(|last| started(module, last)),
            started(module, &stmt),
        ) {
            (Some(first), Some(second))
                if starts[first.index()] == 1
                    && starts[second.index()] == 1
                    && join(module, first, second).is_some() =>
            {
                absorbed.push(second)
            }
            _ => block.push(stmt),
        }
    }
}

/// Appends the second kernel to the first, if that is sound.
fn join(module: &mut Module, first: KernelId, second: KernelId) -> Option<()> {
    let (a, b) = (&module[first], &module[second]);
    let is_one_grid = a.workgroup == b.workgroup
        && a.origin.file == b.origin.file
        && a.over.len() == b.over.len();
    if !is_one_grid || a.usage.reports() || b.usage.reports() {
        return None;
    }
    let (early, late) = (Elementwise::of(module, a)?, Elementwise::of(module, b)?);
    let is_one_size = a
        .over
        .iter()
        .zip(&b.over)
        .all(|(&a, &b)| is_one_count(module, a, b));
    if !(is_one_size || (is_confined(module, a, &early) && is_confined(module, b, &late))) {
        return None;
    }
    let body = [&early.body[..], &late.body].concat();
    let usage = Usage::of(module, &body);
    let is_passed = |memory| {
        a.usage.access(memory).any(Access::DATA)
            && b.usage.access(memory).any(Access::DATA)
            && usage.access(memory).any(Access::WRITE)
    };
    let is_own = |memory| {
        early
            .accesses_to(memory)
            .chain(late.accesses_to(memory))
            .all(|index| index == Some(Affine::OWN))
    };
    if usage
        .memories
        .iter()
        .any(|&(memory, _)| is_passed(memory) && !is_own(memory))
        || usage.bindings(module) > super::BINDINGS
        || usage.variable_bytes > super::VARIABLE_BYTES
    {
        return None;
    }
    (module[first].name, module[first].body, module[first].usage) =
        (format!("{}_{}", a.name, b.name).into(), body, usage);
    if !is_one_size {
        let counts = [first, second].map(|kernel| module[kernel].over[0]);
        module[first].over[0] =
            module.add(Kind::Op(Op::Max), Type::U32, &counts, module[first].origin);
    }
    Some(())
}

/// Whether invocations past a kernel's grid would do nothing, since each writes only its own
/// element of buffers that end there. Such a kernel can take a larger grid.
fn is_confined(module: &Module, kernel: &Kernel, parts: &Elementwise) -> bool {
    fn covers(module: &Module, count: Id, memory: MemoryId) -> bool {
        match (module[count].kind, module.operands(count)) {
            (Kind::Op(Op::Max), counts) => {
                counts.iter().any(|&count| covers(module, count, memory))
            }
            (kind, _) => {
                let declared = module[memory].buffer().and_then(|buffer| buffer.length);
                let declared = declared.filter(|_| module.keeps_declared_length(memory));
                kind == Kind::Len(memory)
                    || declared.is_some_and(|length| is_one_count(module, count, length))
            }
        }
    }
    let [count] = kernel.over[..] else {
        return false;
    };
    let mut written = kernel
        .usage
        .memories
        .iter()
        .filter(|(_, access)| access.any(Access::WRITE));
    module[count].ty == Type::U32
        && written.all(|&(memory, _)| {
            covers(module, count, memory)
                && parts
                    .accesses_to(memory)
                    .all(|index| index == Some(Affine::OWN))
        })
}

/// Whether two grids are surely of one size, whatever data the host gives.
fn is_one_count(module: &Module, a: Id, b: Id) -> bool {
    // The host cannot size a `temp`, so one that nothing shortens or swaps has the length that it
    // declares.
    let declared = |id: Id| match module[id].kind {
        Kind::Len(memory) if module.keeps_declared_length(memory) => {
            module[memory].buffer()?.length
        }
        _ => None,
    };
    let root = |id| {
        std::iter::successors(Some(id), |&id| declared(id))
            .take(8)
            .last()
            .unwrap_or(id)
    };
    module.same(a, b) || module.same(root(a), root(b))
}

struct InVariable(MemoryId, VarId);

impl Changes for InVariable {
    fn value(&mut self, copier: &mut Copier, id: Id) -> Option<Id> {
        (copier.module[id].kind == Kind::Load(self.0)).then(|| copier.read(self.1))
    }

    fn store(
        &mut self,
        copier: &mut Copier,
        memory: MemoryId,
        index: Id,
        value: Id,
    ) -> Option<StmtKind> {
        (memory == self.0).then(|| {
            let (index, value) = (copier.value(index, self), copier.value(value, self));
            let value = if copier.module[memory].element == Element::Byte {
                copier.with(Op::BitAnd, value, 255)
            } else {
                value
            };
            StmtKind::Assign(self.1, copier.if_within(memory, index, value))
        })
    }
}

fn drop_temp(module: &mut Module, kernel: KernelId, memory: MemoryId) {
    let is_blank = module[memory]
        .buffer()
        .is_some_and(|buffer| buffer.role == Role::Temp && buffer.init.is_none());
    let users = module
        .kernels
        .iter()
        .filter(|kernel| kernel.usage.access(memory).any(Access::DATA))
        .count();
    let is_private = is_blank
        && users == 1
        && module[kernel].usage.access(memory).any(Access::DATA)
        && !module[kernel].usage.access(memory).any(Access::PART)
        && module[memory].element.ty().is_plain();
    let Some(own) = is_private
        .then(|| Elementwise::of(module, &module[kernel]))
        .flatten()
    else {
        return;
    };
    if own
        .accesses_to(memory)
        .all(|index| index == Some(Affine::OWN))
    {
        let name = module[memory].name.clone();
        let ty = module[memory].element.ty();
        let origin = module[memory].origin;
        let mut body = Vec::new();
        let mut copier = Copier::new(module, origin);
        let zero = copier.zero(ty);
        let var = copier.declare(&mut body, &name, zero, true);
        body.extend(copier.block(&own.body, &mut InVariable(memory, var)));
        (module[kernel].usage, module[kernel].body) = (Usage::of(module, &body), body);
    }
}

fn remove_kernels(module: &mut Module, removed: &[KernelId]) {
    for node in &mut module.nodes {
        if let Kind::Dispatch(kernel) = &mut node.kind {
            kernel.0 -= removed.iter().filter(|removed| **removed < *kernel).count() as u32;
        }
    }
    let mut ids = (0..).map(KernelId);
    module
        .kernels
        .retain(|_| ids.next().is_some_and(|id| !removed.contains(&id)));
}

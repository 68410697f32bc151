//! Makes barriers order only workgroup memory where no written buffer is reached on both sides of
//! one.

use crate::ir::Op;
use crate::middle::typed::*;

pub(super) fn narrow_barriers(module: &mut Module) {
    for at in 0..module.kernels.len() {
        let kernel = &module.kernels[at];
        if !kernel.usage.barriers || straddles(module, kernel) {
            continue;
        }
        let mut barriers = Vec::new();
        module.each_node_in(&kernel.body, &mut |id| {
            barriers.extend((module[id].kind == Kind::Op(Op::Barrier)).then_some(id))
        });
        for id in barriers {
            module[id].kind = Kind::Op(Op::WorkgroupBarrier);
        }
    }
}

fn straddles(module: &Module, kernel: &Kernel) -> bool {
    let is_written = |memory: MemoryId| {
        module[memory].buffer().is_some() && kernel.usage.access(memory).any(Access::WRITE)
    };
    let (mut before_a_barrier, mut since) = (Vec::new(), Vec::new());
    kernel.body.iter().any(|stmt| {
        let usage = Usage::of(module, std::slice::from_ref(stmt));
        let reached: Vec<MemoryId> = usage
            .memories
            .iter()
            .filter(|used| used.1.any(Access::DATA) && is_written(used.0))
            .map(|used| used.0)
            .collect();
        if usage.barriers {
            before_a_barrier.append(&mut since);
        }
        let straddles = reached
            .iter()
            .any(|memory| usage.barriers || before_a_barrier.contains(memory));
        since.extend(
            reached
                .into_iter()
                .filter(|memory| !since.contains(memory))
                .collect::<Vec<_>>(),
        );
        straddles
    })
}

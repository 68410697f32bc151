//! Finds which buffers depend on something that devices may do differently.

use serde::{Deserialize, Serialize};

use crate::ir::Op;
use crate::middle::typed::flow::{Flow, Vertex};
use crate::middle::typed::*;
use crate::run::cpu::Findings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Race,
    AtomicOrder,
    /// Also the infinities, NaNs and subnormals that WGSL does not guarantee.
    Rounding,
}

pub(super) struct Causes<'m> {
    module: &'m Module,
    /// For each cause, the vertices that it reaches.
    reached: Vec<(Cause, Vec<Option<()>>)>,
    /// The vertices of `print` and `fail`.
    logs: Vec<Vertex>,
}

impl<'m> Causes<'m> {
    pub fn find(module: &'m Module, findings: &Findings) -> Causes<'m> {
        let mut flow = Flow::new(module, true);
        let mut unordered = Vec::new();
        for kernel in &module.kernels {
            let first = flow.values.len();
            flow.kernel(kernel);
            for &memory in &findings.contended {
                unordered.extend(order_sources(module, kernel, memory, &flow.values[first..]));
            }
        }
        each_stmt(&module.run, &mut |stmt| {
            if let Some(Kind::Swap(a, b)) = stmt.roots().next().map(|root| module[root].kind) {
                flow.link(Flow::memory(a), Flow::memory(b));
                flow.link(Flow::memory(b), Flow::memory(a));
            }
        });
        let vertices = |wanted: &dyn Fn(Id) -> bool| {
            flow.values
                .iter()
                .filter(|value| wanted(value.0))
                .map(|value| value.1)
                .collect::<Vec<_>>()
        };
        let (rounded, logs) = (
            vertices(&|id| rounds(module, id)),
            vertices(&|id| matches!(module[id].kind, Kind::Log(_))),
        );
        let raced = findings
            .raced
            .iter()
            .map(|&memory| Flow::memory(memory))
            .collect();
        let sources = [
            (Cause::Race, raced),
            (Cause::AtomicOrder, unordered),
            (Cause::Rounding, rounded),
        ];
        let reached = sources.map(|(cause, sources)| {
            (
                cause,
                flow.spread(sources.into_iter().map(|vertex| ((), vertex))),
            )
        });
        Causes {
            module,
            reached: reached.into(),
            logs,
        }
    }

    /// The gravest cause that reaches a buffer or, without one, the logs.
    pub fn of(&self, buffer: Option<&str>) -> Option<Cause> {
        if let Some((vertex, fragment)) = self
            .module
            .stage_pairs()
            .find(|pair| Some(&*self.module[pair.1].name) == buffer)
        {
            let read = vertex
                .into_iter()
                .chain([fragment])
                .flat_map(|stage| &self.module[stage].usage.memories);
            // Devices place the edges of triangles, and filter textures, to different precisions.
            return self
                .gravest(&read.map(|used| Flow::memory(used.0)).collect::<Vec<_>>())
                .or(Some(Cause::Rounding));
        }
        let named = self
            .module
            .buffers()
            .find(|(_, memory, _)| Some(&*memory.name) == buffer)
            .map(|(id, ..)| Flow::memory(id));
        self.gravest(if named.is_some() {
            named.as_slice()
        } else {
            &self.logs
        })
    }

    fn gravest(&self, vertices: &[Vertex]) -> Option<Cause> {
        self.reached
            .iter()
            .find(|(_, reached)| {
                vertices
                    .iter()
                    .any(|&vertex| reached[vertex as usize].is_some())
            })
            .map(|found| found.0)
    }
}

/// What the order of one kernel's atomics on some memory decides: the old values that they give
/// and, unless they are all of one kind that commutes, the memory itself.
fn order_sources(
    module: &Module,
    kernel: &Kernel,
    memory: MemoryId,
    values: &[(Id, Vertex)],
) -> Vec<Vertex> {
    let atomics = values.iter().filter(|value| {
        module
            .access(value.0)
            .is_some_and(|(reached, access)| reached == memory && access.any(Access::ATOMIC))
    });
    let kind = |id: Id| match module[id].kind {
        Kind::Atomic(_, Op::AtomicSub) => Some(Op::AtomicAdd),
        Kind::Atomic(_, Op::AtomicExchange | Op::AtomicCompareExchange | Op::AtomicStore)
        | Kind::Opaque(..) => None,
        Kind::Atomic(_, op) => Some(op),
        _ => None,
    };
    let kinds: Vec<_> = atomics
        .clone()
        .map(|value| kind(value.0))
        .filter(|&kind| kind != Some(Op::AtomicLoad))
        .collect();
    let commutes = kinds.iter().all(|kind| kind.is_some() && *kind == kinds[0]);
    let is_written = kernel.usage.access(memory).any(Access::WRITE) && !kinds.is_empty();
    atomics
        .map(|value| value.1)
        .chain((!commutes).then_some(Flow::memory(memory)))
        .filter(|_| is_written)
        .collect()
}

fn rounds(module: &Module, id: Id) -> bool {
    let touches_float = module
        .operands(id)
        .iter()
        .chain([&id])
        .any(|&id| module[id].ty.scalar.is_float());
    match module[id].kind {
        Kind::Op(Op::Choose | Op::Pick | Op::IsNan | Op::IsInf | Op::IsFinite | Op::Transpose) => {
            false
        }
        Kind::Op(_) | Kind::Convert | Kind::Opaque(..) => touches_float,
        Kind::Atomic(_, Op::AtomicAdd | Op::AtomicSub) => touches_float,
        _ => false,
    }
}

//! What can be read off a module.

use super::*;
use crate::ir::Effect;

impl Module {
    /// What a node stands for, looking through variables that keep their first value.
    #[inline]
    pub(crate) fn resolve(&self, mut id: Id) -> Id {
        // A long chain of copies is cut short; the folder has put any constant at its near end.
        for _ in 0..8 {
            match self[id].kind {
                Kind::Var(var)
                    if let (Some(value), false) = (self[var].value, self[var].is_assigned) =>
                {
                    id = value
                }
                _ => break,
            }
        }
        id
    }

    /// The words of a literal, or of a name for one.
    pub(crate) fn constant(&self, id: Id) -> Option<&[u32]> {
        match self[self.resolve(id)].kind {
            Kind::Const(words) => Some(&self[words]),
            _ => None,
        }
    }

    pub(crate) fn has_effect(&self, id: Id) -> bool {
        match self[id].kind {
            Kind::Op(op) => op.has_effect(),
            Kind::Call(callee) => self[callee].usage.has_effect(),
            Kind::Opaque(_, memory) => memory.is_some(),
            Kind::Store(_)
            | Kind::StoreWide(_)
            | Kind::UniformLoad(_)
            | Kind::Atomic(..)
            | Kind::Truncate(_)
            | Kind::Log(_) => true,
            Kind::Set(_)
            | Kind::Dispatch(_)
            | Kind::Swap(..)
            | Kind::Clear(_)
            | Kind::Answer(_)
            | Kind::Shape(_)
            | Kind::Reset(..) => true,
            _ => false,
        }
    }

    /// Whether a float that a node gives may need more digits than those of its operands.
    pub(crate) fn may_round(&self, id: Id) -> bool {
        use Op::*;
        match self[id].kind {
            Kind::Op(Choose | Pick | Negate | Abs | Min | Max | Transpose) => false,
            kind => matches!(kind, Kind::Op(_) | Kind::Convert),
        }
    }

    /// The memory that a node itself reaches, and how.
    #[inline]
    pub(crate) fn access(&self, id: Id) -> Option<(MemoryId, Access)> {
        Some(match self[id].kind {
            Kind::Len(memory) => (memory, Access::LEN),
            Kind::Load(memory) | Kind::UniformLoad(memory) => {
                (memory, Access::LOAD | self.marks(id, memory))
            }
            Kind::Store(memory) => (memory, Access::STORE_ELEMENT | self.marks(id, memory)),
            Kind::LoadWide(memory) => (
                memory,
                if self[id].ty.is_vector() {
                    Access::LOAD | Access::QUAD
                } else {
                    Access::LOAD
                },
            ),
            Kind::StoreWide(memory) if self[self.operands(id)[1]].ty.is_vector() => {
                (memory, Access::STORE_QUAD)
            }
            Kind::StoreWide(memory) => (memory, Access::STORE_WORD),
            Kind::Atomic(memory, _) => (memory, Access::ATOMIC | self.marks(id, memory)),
            Kind::Truncate(memory) => (memory, Access::TRUNCATE),
            Kind::Sample(memory) => (memory, Access::SAMPLE),
            Kind::Opaque(extension, Some(memory)) => {
                match self.extensions[extension as usize].effect() {
                    Effect::Atomic(_) => (memory, Access::ATOMIC),
                    _ => (memory, Access::LOAD | Access::STORE_ELEMENT),
                }
            }
            _ => return None,
        })
    }

    /// What is to be said of an access for going to a part of an element.
    #[inline]
    fn marks(&self, id: Id, memory: MemoryId) -> Access {
        if self.address_length(id) == 1 {
            return Access::default();
        }
        let is_component = self[id].kind == Kind::Store(memory)
            && self
                .path_in_element(id, memory)
                .last()
                .is_some_and(|step| step.whole.is_vector());
        match self.axis_of(self.resolve(self.operands(id)[0])) {
            _ if !is_component => Access::PART,
            Some((Builtin::Gid, 0)) => Access::PART | Access::COMPONENT,
            _ => Access::PART | Access::COMPONENT | Access::FOREIGN_COMPONENT,
        }
    }

    /// How many elements of its memory an access covers.
    pub(crate) fn breadth(&self, id: Id) -> u32 {
        let (memory, value) = match self[id].kind {
            Kind::LoadWide(memory) => (memory, id),
            Kind::StoreWide(memory) => (memory, self.operands(id)[1]),
            _ => return 1,
        };
        (4 * self[value].ty.words() / self[memory].element.bytes()) as u32
    }

    /// Whether a node waits for its whole workgroup.
    pub(crate) fn is_barrier(&self, id: Id) -> bool {
        match self[id].kind {
            Kind::Op(op) => op.is_barrier(),
            kind => matches!(kind, Kind::UniformLoad(_)),
        }
    }

    /// Calls `visit` for a node and all its operands, operands first.
    pub(crate) fn each_node(&self, id: Id, visit: &mut impl FnMut(Id)) {
        for &operand in self.operands(id) {
            // Half of all nodes are leaves, and need no call.
            if self[operand].operands.is_empty() {
                visit(operand)
            } else {
                self.each_node(operand, visit)
            }
        }
        visit(id);
    }

    /// Calls `visit` for every node of a block.
    pub(crate) fn each_node_in(&self, block: &[Stmt], visit: &mut impl FnMut(Id)) {
        each_stmt(block, &mut |stmt| {
            for root in stmt.roots() {
                self.each_node(root, visit);
            }
        });
    }

    /// Whether every atomic on a float of some memory adds or subtracts, and drops the old value.
    pub(crate) fn is_only_summed(&self, memory: MemoryId) -> bool {
        let kernels = self.kernels.iter().map(|kernel| &kernel.body);
        let mut is_only_summed = true;
        for body in kernels.chain(self.functions.iter().map(|function| &function.body)) {
            each_stmt(body, &mut |stmt| {
                for root in stmt.roots() {
                    self.each_node(root, &mut |id| {
                        let is_dropped =
                            matches!(stmt.kind, StmtKind::Eval(action) if action == id);
                        is_only_summed &= match self[id].kind {
                            Kind::Atomic(own, Op::AtomicAdd | Op::AtomicSub)
                                if own == memory && is_dropped =>
                            {
                                true
                            }
                            Kind::Atomic(own, op) if own == memory => {
                                self[id].ty != Type::F32 && op != Op::AtomicStore
                            }
                            kind => !matches!(kind, Kind::Opaque(_, Some(own)) if own == memory),
                        };
                    });
                }
            });
        }
        is_only_summed
    }

    /// The values that the host works out, other than grids.
    pub(crate) fn host_values(&self) -> Vec<Id> {
        let mut values: Vec<Id> = self
            .buffers()
            .flat_map(|(_, _, buffer)| [buffer.length, buffer.view.and_then(|view| view.1)])
            .flatten()
            .collect();
        values.extend(
            self.params
                .iter()
                .flat_map(|param| {
                    [
                        param.default,
                        param.range.map(|range| range.low),
                        param.range.map(|range| range.high),
                    ]
                })
                .flatten(),
        );
        each_stmt(&self.run, &mut |stmt| values.extend(stmt.roots()));
        for init in &self.inits {
            match *init {
                Init::List(ref list) => values.extend(list),
                Init::Fill(value) => values.push(value),
                Init::Range { from, to, .. } => values.extend([from, to]),
                Init::Random { seed, min, max } => {
                    values.extend([Some(seed), min, max].into_iter().flatten())
                }
                Init::Bytes(_) | Init::Table(_) | Init::Patterns(_) => {}
            }
        }
        values
    }

    /// Whether a buffer surely has the length that it declares: a `temp` in a run that shortens,
    /// swaps and resets nothing.
    pub(crate) fn keeps_declared_length(&self, memory: MemoryId) -> bool {
        let changes_lengths = |node: &Node| {
            matches!(
                node.kind,
                Kind::Truncate(_) | Kind::Swap(..) | Kind::Reset(..)
            )
        };
        self[memory]
            .buffer()
            .is_some_and(|buffer| buffer.role == Role::Temp)
            && !self.nodes.iter().any(changes_lengths)
    }

    /// The length of workgroup memory or of a table, even one that has been moved to a buffer.
    pub(crate) fn known_length(&self, memory: MemoryId) -> Option<u32> {
        match self[memory].buffer() {
            Some(&Buffer {
                role: Role::Temp,
                length: None,
                init: Some(init),
                ..
            }) if let Init::Table(words) = self[init] => {
                Some((words.len() / self[memory].element.ty().words()) as u32)
            }
            _ => self[memory].fixed_length(),
        }
    }

    /// The buffers that live on the device, with their ids.
    pub(crate) fn buffers(&self) -> impl Iterator<Item = (MemoryId, &Memory, &Buffer)> {
        self.memories
            .iter()
            .zip(0..)
            .filter_map(|(memory, id)| Some((MemoryId(id), memory, memory.buffer()?)))
    }

    pub(crate) fn free_bindings(&self) -> impl Iterator<Item = u32> {
        (0..).filter(|&number| {
            self.buffers()
                .all(|(_, _, buffer)| buffer.binding != number)
        })
    }

    /// Each fragment stage, after the vertex stage that feeds it: the last one declared before it,
    /// if there is one.
    pub(crate) fn stage_pairs(&self) -> impl Iterator<Item = (Option<KernelId>, KernelId)> {
        let mut vertex = None;
        (0..)
            .map(KernelId)
            .zip(&self.kernels)
            .filter_map(move |(id, kernel)| match kernel.interface.as_ref()?.stage {
                Stage::Vertex => vertex.replace(id).and(None),
                Stage::Fragment => Some((vertex, id)),
            })
    }

    /// Whether an output with some name is the picture of a stage.
    pub(crate) fn has_picture(&self, name: &str) -> bool {
        self.stage_pairs()
            .any(|(_, fragment)| *self[fragment].name == *name)
    }

    /// The workgroup memory that a kernel needs, counted as WebGPU does: each variable in steps of
    /// 16 bytes. `stored` gives what an element of some memory is kept as.
    pub(crate) fn shared_bytes(
        &self,
        kernel: &Kernel,
        stored: impl Fn(MemoryId) -> Element,
    ) -> u64 {
        let bytes = |memory: MemoryId| match self[memory].space {
            Space::Shared { length } => u64::from(length) * stored(memory).bytes() as u64,
            _ => 0,
        };
        kernel
            .usage
            .memories
            .iter()
            .map(|&(memory, _)| bytes(memory).next_multiple_of(16))
            .sum()
    }

    /// Where the user's own text leads to `origin`: the place itself, or the call of the op that
    /// holds it.
    pub(crate) fn user_span(&self, mut origin: Origin) -> Span {
        while let Some(linked) = self.linked_op(origin) {
            origin = linked.called_at;
        }
        origin.span
    }

    /// A node's place in the user's own text, if the module has that node.
    pub(crate) fn span_of(&self, id: Id) -> Option<Span> {
        Some(self.user_span(self.nodes.get(id.index())?.origin))
    }

    pub(crate) fn linked_op(&self, origin: Origin) -> Option<&Linked> {
        self.linked.get((origin.file as usize).checked_sub(1)?)
    }
}

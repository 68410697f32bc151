//! A checked program: names resolved, library ops linked in, every conversion spelled out.
//!
//! The optimiser, the WGSL writer and the CPU engine rely on these invariants:
//! - Operands are pure. A node with an effect is the whole value of a `Let` or an `Eval`.
//! - An operand other than a constant is older than its user, a variable's first value than its uses, and a function than its callers.
//! - Every variable has one declaration, and no statement follows one that always leaves its block.

pub(crate) mod flow;
mod message;
pub(crate) mod range;
mod stmt;
mod usage;

use std::ops::Index;
use std::sync::Arc;

pub use message::{Log, Message};
pub use stmt::{Stmt, StmtKind, each_stmt};
pub use usage::{Access, Usage};

use crate::ir::{Builtin, Effect, Element, Extension, Io, List, Op, Role, Span, Stage, Type, handle};

handle!(/** A value or an action. */ Id => Module.nodes: Node);
handle!(VarId => Module.vars: Var);
handle!(MemoryId => Module.memories: Memory);
handle!(ParamId => Module.params: Param);
handle!(FunctionId => Module.functions: Function);
handle!(KernelId => Module.kernels: Kernel);
handle!(MessageId => Module.messages: Message);
handle!(InitId => Module.inits: Init);

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub nodes: Vec<Node>,
    pub vars: Vec<Var>,
    pub memories: Vec<Memory>,
    pub params: Vec<Param>,
    pub functions: Vec<Function>,
    pub kernels: Vec<Kernel>,
    /// What the host does: the `run` block, with those of the ops it calls in line.
    pub run: Vec<Stmt>,
    pub messages: Vec<Message>,
    pub inits: Vec<Init>,
    pub extensions: Vec<Arc<dyn Extension>>,
    /// The ops linked in. File 0 is the program itself, so file `n` is entry `n - 1`.
    pub linked: Vec<Linked>,
    pub has_laws: bool,
    operands: Vec<Id>,
    words: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Linked {
    pub id: String,
    pub called_at: Origin,
}

/// A place in the program or in an op that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub file: u32,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub operands: List<Id>,
    pub origin: Origin,
    /// The earliest time at which its value is known.
    pub phase: Phase,
    /// Whether it or an operand reads memory.
    pub reads: bool,
    /// Whether it or an operand calls a function that loops.
    pub loops: bool,
    /// Its index, divisor or shift count is proved to be in range.
    pub in_bounds: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Compile,
    /// Before a pass starts, from params and lengths.
    Host,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Const(List<u32>),
    Var(VarId),
    Param(ParamId),
    Builtin(Builtin),
    Len(MemoryId),
    /// Operands have the types that the operator's rule asks for. Every choice is `Choose` or `Pick`, condition first.
    Op(Op),
    /// To another scalar type, component by component.
    Convert,
    Bitcast,
    /// Joins its operands, or repeats a single scalar across a vector.
    Construct,
    Swizzle([u8; 4]),
    /// Operands: a vector, matrix or array, and an index.
    Index,
    Call(FunctionId),
    /// Like each node that reaches memory, it has the index as its first operand.
    Load(MemoryId),
    Store(MemoryId),
    /// A word of `bytes`, or 16 bytes of any buffer, as the type of the value says. The index counts such parts.
    LoadWide(MemoryId),
    StoreWide(MemoryId),
    UniformLoad(MemoryId),
    Atomic(MemoryId, Op),
    Opaque(u32, Option<MemoryId>),
    /// The colour of an image, at its operand.
    Sample(MemoryId),
    /// What a stage returns: an operand for each output.
    Outputs,
    Truncate(MemoryId),
    Log(MessageId),
    // The rest appear only in `Module::run`.
    Set(ParamId),
    Dispatch(KernelId),
    Swap(MemoryId, MemoryId),
    Clear(MemoryId),
    /// Gives a buffer its starting contents, at the length in the operand, if there is one.
    Reset(MemoryId, Option<InitId>),
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: Arc<str>,
    pub ty: Type,
    /// Its first value. Parameters and loop counters have none.
    pub value: Option<Id>,
    pub is_assigned: bool,
    /// A `const`, which no statement declares.
    pub is_global: bool,
    /// Made by the compiler, and not worth showing.
    pub is_hidden: bool,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub name: Arc<str>,
    pub element: Element,
    pub space: Space,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Space {
    Buffer(Buffer),
    Shared {
        length: u32,
    },
    /// A `const` array.
    Table {
        length: u32,
        words: List<u32>,
    },
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub role: Role,
    pub binding: u32,
    pub length: Option<Id>,
    pub init: Option<InitId>,
    pub view: Option<(View, Option<Id>)>,
}

/// How the page shows a buffer. Heat maps and images have a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Table,
    Hex,
    Text,
    Plot,
    Histogram,
    Heatmap,
    Image,
}

/// Starting contents, from values that the host can work out.
#[derive(Clone, Debug)]
pub enum Init {
    Bytes(Vec<u8>),
    List(Vec<Id>),
    Fill(Id),
    /// The table of `match.dfa_scan`.
    Patterns(Patterns),
    Range {
        from: Id,
        to: Id,
        inclusive: bool,
    },
    Random {
        seed: Id,
        min: Option<Id>,
        max: Option<Id>,
    },
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Patterns {
    pub patterns: Vec<String>,
    /// Plain strings, and not regular expressions.
    pub literal: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Arc<str>,
    pub ty: Type,
    pub default: Option<Id>,
    /// Its least value, its limit, and whether the limit is allowed.
    pub range: Option<(Id, Id, bool)>,
    /// Declared by the program itself, so its user may set it.
    pub is_public: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub params: Vec<VarId>,
    pub result: Type,
    pub body: Vec<Stmt>,
    pub usage: Usage,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Arc<str>,
    pub workgroup: [u32; 3],
    pub params: Vec<ParamId>,
    /// Invocations wanted along each axis. Empty where the host must give the grid.
    pub over: Vec<Id>,
    pub coarse: Option<Coarse>,
    /// Makes it a vertex or a fragment stage, which is drawn and never dispatched.
    pub interface: Option<Interface>,
    pub body: Vec<Stmt>,
    pub usage: Usage,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub stage: Stage,
    pub inputs: Vec<(VarId, Io)>,
    pub outputs: Vec<(VarId, Io)>,
}

/// Each invocation of a kernel does the work of several of those that were written.
#[derive(Clone, Copy, Debug)]
pub struct Coarse {
    /// The workgroup size that was written, by which the grid is still counted.
    pub written: u32,
    pub count: u32,
    /// Takes the last `gid.x` of that grid.
    pub last: ParamId,
    /// The most invocations for which no index wraps.
    pub most: u64,
}

impl Module {
    #[inline]
    pub fn add(&mut self, kind: Kind, ty: Type, operands: &[Id], origin: Origin) -> Id {
        let node = self.node(kind, ty, operands, origin);
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn reserve(&mut self, nodes: usize, vars: usize) {
        // The optimiser adds a few.
        self.nodes.reserve(nodes + nodes / 8);
        self.operands.reserve(nodes);
        self.vars.reserve(vars);
    }

    /// Makes a node without placing it, so that it can replace another.
    #[inline]
    pub(crate) fn node(&mut self, kind: Kind, ty: Type, operands: &[Id], origin: Origin) -> Node {
        let (mut phase, mut reads, mut loops) = match kind {
            Kind::Var(var) => (
                self[var].value.filter(|_| self[var].is_global).map_or(Phase::Device, |id| self[id].phase),
                false,
                false,
            ),
            Kind::Param(_) | Kind::Len(_) => (Phase::Host, false, false),
            Kind::Builtin(_) => (Phase::Device, false, false),
            Kind::Load(memory) if matches!(self[memory].space, Space::Table { .. }) => (Phase::Compile, true, false),
            Kind::Call(callee) => {
                (self[callee].usage.phase(), !self[callee].usage.memories.is_empty(), self[callee].usage.loops)
            }
            Kind::Load(_)
            | Kind::LoadWide(_)
            | Kind::UniformLoad(_)
            | Kind::Atomic(..)
            | Kind::Opaque(..)
            | Kind::Sample(_) => (Phase::Device, true, false),
            Kind::Op(op) if op.has_effect() => (Phase::Device, false, false),
            _ => (Phase::Compile, false, false),
        };
        for operand in operands.iter().map(|&operand| &self.nodes[operand.index()]) {
            (phase, reads, loops) = (phase.max(operand.phase), reads | operand.reads, loops | operand.loops);
        }
        let operands = List::push(&mut self.operands, operands);
        Node { kind, ty, operands, origin, phase, reads, loops, in_bounds: false }
    }

    pub(crate) fn add_words(&mut self, words: &[u32]) -> List<u32> {
        List::push(&mut self.words, words)
    }

    pub fn add_const(&mut self, ty: Type, words: &[u32], origin: Origin) -> Id {
        let words = self.add_words(words);
        self.add(Kind::Const(words), ty, &[], origin)
    }

    pub fn add_u32(&mut self, value: u32, origin: Origin) -> Id {
        self.add_const(Type::U32, &[value], origin)
    }

    pub fn add_var(&mut self, name: Arc<str>, ty: Type, value: Option<Id>) -> VarId {
        self.vars.push(Var { name, ty, value, is_assigned: false, is_global: false, is_hidden: false });
        VarId(self.vars.len() as u32 - 1)
    }

    pub fn operands(&self, id: Id) -> &[Id] {
        self[id].operands.of(&self.operands)
    }

    /// What a node stands for, looking through variables that keep their first value.
    #[inline]
    pub fn resolve(&self, mut id: Id) -> Id {
        // A long chain of copies is cut short; the folder has put any constant at its near end.
        for _ in 0..8 {
            match self[id].kind {
                Kind::Var(var) if let (Some(value), false) = (self[var].value, self[var].is_assigned) => id = value,
                _ => break,
            }
        }
        id
    }

    /// The words of a literal, or of a name for one.
    pub fn constant(&self, id: Id) -> Option<&[u32]> {
        match self[self.resolve(id)].kind {
            Kind::Const(words) => Some(&self[words]),
            _ => None,
        }
    }

    pub fn has_effect(&self, id: Id) -> bool {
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
            Kind::Set(_) | Kind::Dispatch(_) | Kind::Swap(..) | Kind::Clear(_) | Kind::Reset(..) => true,
            _ => false,
        }
    }

    /// The memory that a node itself reaches, and how.
    #[inline]
    pub fn access(&self, id: Id) -> Option<(MemoryId, Access)> {
        Some(match self[id].kind {
            Kind::Len(memory) => (memory, Access::LEN),
            Kind::Load(memory) | Kind::UniformLoad(memory) => (memory, Access::LOAD),
            Kind::Store(memory) => (memory, Access::STORE_ELEMENT),
            Kind::LoadWide(memory) => {
                (memory, if self[id].ty.is_vector() { Access::LOAD | Access::QUAD } else { Access::LOAD })
            }
            Kind::StoreWide(memory) if self[self.operands(id)[1]].ty.is_vector() => (memory, Access::STORE_QUAD),
            Kind::StoreWide(memory) => (memory, Access::STORE_WORD),
            Kind::Atomic(memory, _) => (memory, Access::ATOMIC),
            Kind::Truncate(memory) => (memory, Access::TRUNCATE),
            Kind::Sample(memory) => (memory, Access::SAMPLE),
            Kind::Opaque(extension, Some(memory)) => match self.extensions[extension as usize].effect() {
                Effect::Atomic(_) => (memory, Access::ATOMIC),
                _ => (memory, Access::LOAD | Access::STORE_ELEMENT),
            },
            _ => return None,
        })
    }

    /// How many elements of its memory an access covers.
    pub fn breadth(&self, id: Id) -> u32 {
        let (memory, value) = match self[id].kind {
            Kind::LoadWide(memory) => (memory, id),
            Kind::StoreWide(memory) => (memory, self.operands(id)[1]),
            _ => return 1,
        };
        (4 * self[value].ty.words() / self[memory].element.bytes()) as u32
    }

    /// Whether a node waits for its whole workgroup.
    pub fn is_barrier(&self, id: Id) -> bool {
        matches!(self[id].kind, Kind::Op(Op::Barrier | Op::WorkgroupBarrier) | Kind::UniformLoad(_))
    }

    /// Calls `visit` for a node and all its operands, operands first.
    pub fn each_node(&self, id: Id, visit: &mut impl FnMut(Id)) {
        for &operand in self.operands(id) {
            // Half of all nodes are leaves, and need no call.
            if self[operand].operands.is_empty() { visit(operand) } else { self.each_node(operand, visit) }
        }
        visit(id);
    }

    /// Calls `visit` for every node of a block.
    pub fn each_node_in(&self, block: &[Stmt], visit: &mut impl FnMut(Id)) {
        each_stmt(block, &mut |stmt| stmt.roots().for_each(|root| self.each_node(root, visit)));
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
                .flat_map(|param| [param.default, param.range.map(|range| range.0), param.range.map(|range| range.1)])
                .flatten(),
        );
        each_stmt(&self.run, &mut |stmt| values.extend(stmt.roots()));
        for init in &self.inits {
            match *init {
                Init::List(ref list) => values.extend(list),
                Init::Fill(value) => values.push(value),
                Init::Range { from, to, .. } => values.extend([from, to]),
                Init::Random { seed, min, max } => values.extend([Some(seed), min, max].into_iter().flatten()),
                Init::Bytes(_) | Init::Patterns(_) => {}
            }
        }
        values
    }

    /// Whether a buffer surely has the length that it declares: a `temp` in a run that shortens, swaps and resets nothing.
    pub(crate) fn keeps_declared_length(&self, memory: MemoryId) -> bool {
        let changes_lengths = |node: &Node| matches!(node.kind, Kind::Truncate(_) | Kind::Swap(..) | Kind::Reset(..));
        self[memory].buffer().is_some_and(|buffer| buffer.role == Role::Temp) && !self.nodes.iter().any(changes_lengths)
    }

    /// The buffers that live on the device, with their ids.
    pub fn buffers(&self) -> impl Iterator<Item = (MemoryId, &Memory, &Buffer)> {
        self.memories.iter().zip(0..).filter_map(|(memory, id)| Some((MemoryId(id), memory, memory.buffer()?)))
    }

    pub fn free_bindings(&self) -> impl Iterator<Item = u32> {
        (0..).filter(|&number| self.buffers().all(|(_, _, buffer)| buffer.binding != number))
    }

    /// Each fragment stage, after the vertex stage that feeds it: the last one declared before it, if there is one.
    pub fn stage_pairs(&self) -> impl Iterator<Item = (Option<KernelId>, KernelId)> {
        let mut vertex = None;
        (0..).map(KernelId).zip(&self.kernels).filter_map(move |(id, kernel)| match kernel.interface.as_ref()?.stage {
            Stage::Vertex => vertex.replace(id).and(None),
            Stage::Fragment => Some((vertex, id)),
        })
    }

    /// Whether an output with some name is the picture of a stage.
    pub fn has_picture(&self, name: &str) -> bool {
        self.stage_pairs().any(|(_, fragment)| *self[fragment].name == *name)
    }

    /// The workgroup memory that a kernel needs, counted as WebGPU does: each variable in steps of 16 bytes.
    pub fn shared_bytes(&self, kernel: &Kernel) -> u64 {
        let bytes = |memory: &Memory| match (memory.element, &memory.space) {
            (Element::Value(ty @ Type { rows: 3, .. }), &Space::Shared { length }) => {
                u64::from(length) * 16 * u64::from(ty.columns)
            }
            (element, &Space::Shared { length }) => u64::from(length) * element.bytes() as u64,
            _ => 0,
        };
        kernel.usage.memories.iter().map(|&(memory, _)| bytes(&self[memory]).next_multiple_of(16)).sum()
    }

    /// Where the user's own text leads to `origin`: the place itself, or the call of the op that holds it.
    pub fn user_span(&self, mut origin: Origin) -> Span {
        while let Some(linked) = self.linked_op(origin) {
            origin = linked.called_at;
        }
        origin.span
    }

    pub fn linked_op(&self, origin: Origin) -> Option<&Linked> {
        self.linked.get((origin.file as usize).checked_sub(1)?)
    }
}

impl Index<List<u32>> for Module {
    type Output = [u32];
    fn index(&self, words: List<u32>) -> &[u32] {
        words.of(&self.words)
    }
}

impl Memory {
    pub fn buffer(&self) -> Option<&Buffer> {
        if let Space::Buffer(buffer) = &self.space { Some(buffer) } else { None }
    }

    /// Its length, unless the host decides that.
    pub fn fixed_length(&self) -> Option<u32> {
        match self.space {
            Space::Buffer(_) => None,
            Space::Shared { length } | Space::Table { length, .. } => Some(length),
        }
    }
}

impl Kernel {
    pub fn invocations(&self) -> u32 {
        self.workgroup.iter().product()
    }
}

impl View {
    pub const ALL: [View; 7] =
        [View::Table, View::Hex, View::Text, View::Plot, View::Histogram, View::Heatmap, View::Image];

    pub fn name(self) -> &'static str {
        ["table", "hex", "text", "plot", "histogram", "heatmap", "image"][self as usize]
    }
}

//! A checked program: names resolved, library ops linked in, every conversion spelled out.
//!
//! The optimiser, the WGSL writer and the CPU engine rely on the invariants that
//! [`verify`](super::verify) lists.

pub(crate) mod flow;
mod message;
mod path;
pub(crate) mod proof;
mod queries;
pub(crate) mod range;
mod stmt;
mod usage;

use std::ops::Index;
use std::sync::Arc;

pub use message::{Hole, Log, Message, Purpose};
pub use path::{Path, Step};
pub use stmt::{Case, Exits, Stmt, StmtKind, each_stmt};
pub use usage::{Access, Usage};

use crate::ir::{Builtin, Element, Extension, Io, List, Op, Role, Span, Stage, Type, View, handle};

handle!(/** A value or an action. */ Id => Module.nodes: Node);
handle!(VarId => Module.vars: Var);
handle!(MemoryId => Module.memories: Memory);
handle!(ParamId => Module.params: Param);
handle!(FunctionId => Module.functions: Function);
handle!(KernelId => Module.kernels: Kernel);
handle!(MessageId => Module.messages: Message);
handle!(InitId => Module.inits: Init);

/// A checked program. It is opaque, since a shader runs without bounds checks on the strength of
/// what it says.
///
/// ```compile_fail,E0616
/// warpline::compile("").unwrap().checked.nodes.clear();
/// ```
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) nodes: Vec<Node>,
    pub(crate) vars: Vec<Var>,
    pub(crate) memories: Vec<Memory>,
    pub(crate) params: Vec<Param>,
    pub(crate) functions: Vec<Function>,
    pub(crate) kernels: Vec<Kernel>,
    /// What the host does: the `run` block, with those of the ops it calls in line.
    pub(crate) run: Vec<Stmt>,
    pub(crate) messages: Vec<Message>,
    pub(crate) inits: Vec<Init>,
    pub(crate) extensions: Vec<Arc<dyn Extension>>,
    /// The ops linked in. File 0 is the program itself, so file `n` is entry `n - 1`.
    pub(crate) linked: Vec<Linked>,
    pub(crate) guesses: Vec<Guess>,
    pub(crate) has_laws: bool,
    /// What runs it is known not to be a software GPU, whose compiler some loops would stall.
    pub(crate) takes_any_loop: bool,
    operands: Vec<Id>,
    words: Vec<u32>,
}

/// What is marked `@guessed`.
#[derive(Clone, Copy, Debug)]
pub enum Guess {
    Length(MemoryId),
    Grid(Origin),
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
    /// Operands have the types that the operator's rule asks for. Every choice is `Choose` or
    /// `Pick`, condition first.
    Op(Op),
    /// To another scalar type, component by component.
    Convert,
    Bitcast,
    /// Joins its operands, or repeats a single scalar across a vector.
    Construct,
    Swizzle([u8; 4]),
    /// Operands: a vector, a matrix, an array or a struct, and the index of a part.
    Index,
    Call(FunctionId),
    /// Like each node that reaches memory, it has the index as its first operand. A [`Path`] may
    /// follow.
    Load(MemoryId),
    Store(MemoryId),
    /// A word of `bytes`, or 16 bytes of any buffer, as the type of the value says. The index
    /// counts such parts.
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
    /// The `bool` that a kernel has left in a buffer. The plan cannot go on without it.
    Answer(MemoryId),
    /// Says that a buffer has the shape in the operands. That of its data must agree.
    Shape(MemoryId),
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

/// Starting contents, from values that the host can work out.
#[derive(Clone, Debug)]
pub enum Init {
    Bytes(Vec<u8>),
    /// The words of a `const` array.
    Table(List<u32>),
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
    pub range: Option<ParamRange>,
    /// Declared by the program itself, so its user may set it.
    pub is_public: bool,
    /// Data with a shape gives it the length of these axes, in place of its default.
    pub axes: Vec<Axis>,
    pub origin: Origin,
}

/// The values that a param may take.
#[derive(Clone, Copy, Debug)]
pub struct ParamRange {
    pub low: Id,
    pub high: Id,
    /// Whether `high` itself is allowed.
    pub inclusive: bool,
}

/// One axis of a buffer's shape, if that has `rank` axes.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub memory: MemoryId,
    pub axis: usize,
    pub rank: usize,
    /// By `@shape`, and not by a param's name.
    pub is_declared: bool,
}

impl Axis {
    /// The params that stand for the two axes of a table or an image.
    pub const NAMES: [[&str; 2]; 2] = [["rows", "columns"], ["height", "width"]];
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
    /// The checker added it to do a step of `run`, so no grid of the host's applies.
    pub is_step: bool,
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
    pub(crate) fn add(&mut self, kind: Kind, ty: Type, operands: &[Id], origin: Origin) -> Id {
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
                self[var]
                    .value
                    .filter(|_| self[var].is_global)
                    .map_or(Phase::Device, |id| self[id].phase),
                false,
                false,
            ),
            Kind::Param(_) | Kind::Len(_) => (Phase::Host, false, false),
            Kind::Builtin(_) => (Phase::Device, false, false),
            Kind::Load(memory) if matches!(self[memory].space, Space::Table { .. }) => {
                (Phase::Compile, true, false)
            }
            Kind::Call(callee) => (
                self[callee].usage.phase(),
                !self[callee].usage.memories.is_empty(),
                self[callee].usage.loops,
            ),
            Kind::Load(_)
            | Kind::LoadWide(_)
            | Kind::UniformLoad(_)
            | Kind::Atomic(..)
            | Kind::Opaque(..)
            | Kind::Answer(_)
            | Kind::Sample(_) => (Phase::Device, true, false),
            Kind::Op(op) if op.has_effect() => (Phase::Device, false, false),
            _ => (Phase::Compile, false, false),
        };
        for operand in operands.iter().map(|&operand| &self.nodes[operand.index()]) {
            (phase, reads, loops) = (
                phase.max(operand.phase),
                reads | operand.reads,
                loops | operand.loops,
            );
        }
        let operands = List::push(&mut self.operands, operands);
        Node {
            kind,
            ty,
            operands,
            origin,
            phase,
            reads,
            loops,
            in_bounds: false,
        }
    }

    pub(crate) fn add_words(&mut self, words: &[u32]) -> List<u32> {
        List::push(&mut self.words, words)
    }

    pub(crate) fn add_const(&mut self, ty: Type, words: &[u32], origin: Origin) -> Id {
        let words = self.add_words(words);
        self.add(Kind::Const(words), ty, &[], origin)
    }

    pub(crate) fn add_u32(&mut self, value: u32, origin: Origin) -> Id {
        self.add_const(Type::U32, &[value], origin)
    }

    pub(crate) fn add_var(&mut self, name: Arc<str>, ty: Type, value: Option<Id>) -> VarId {
        self.vars.push(Var {
            name,
            ty,
            value,
            is_assigned: false,
            is_global: false,
            is_hidden: false,
        });
        VarId(self.vars.len() as u32 - 1)
    }

    pub(crate) fn operands(&self, id: Id) -> &[Id] {
        self[id].operands.of(&self.operands)
    }
}

impl Index<List<u32>> for Module {
    type Output = [u32];
    fn index(&self, words: List<u32>) -> &[u32] {
        words.of(&self.words)
    }
}

impl Origin {
    pub fn contains(self, inner: Origin) -> bool {
        self.file == inner.file
            && self.span.start <= inner.span.start
            && inner.span.end <= self.span.end
    }
}

impl Memory {
    pub fn buffer(&self) -> Option<&Buffer> {
        if let Space::Buffer(buffer) = &self.space {
            Some(buffer)
        } else {
            None
        }
    }

    pub fn is_writable(&self) -> bool {
        match &self.space {
            Space::Buffer(buffer) => buffer.role.is_writable(),
            Space::Shared { .. } => true,
            Space::Table { .. } => false,
        }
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

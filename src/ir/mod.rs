//! A program as it was written: a tree stored flat, with names not yet resolved.
//!
//! The parser, the wire reader and the builder all make a [`Program`]. Nothing here judges one;
//! that is the checker's job. An operand is always older than its user, so facts about expressions
//! take one forward loop.

mod accuracy;
mod aggregate;
mod builtin;
mod extension;
mod law;
mod layout;
mod names;
mod ops;
mod scalar;
mod stage;
mod types;
pub mod value;
mod view;
pub mod visit;

use std::marker::PhantomData;
use std::ops::Index;
use std::sync::Arc;

pub use accuracy::Accuracy;
pub use aggregate::Part;
pub use builtin::Builtin;
pub use extension::{Effect, Extension};
pub use law::LAWS;
pub(crate) use law::Law;
pub use names::{Name, Names};
pub use ops::{Family, Form, Op, Rule};
pub use scalar::{Domain, Scalar};
pub use stage::{Interface, Io, Stage};
pub use types::{Element, Type};
pub use view::View;

pub use crate::base::span::Span;

/// Declares a 32-bit handle into one field of an owner.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident => $owner:ident.$field:ident: $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$name> for $owner {
            type Output = $item;
            fn index(&self, id: $name) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for $owner {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}
pub(crate) use handle;

handle!(/** An expression of a [`Program`]. */ ExprId => Program.exprs: Expr);
handle!(/** A statement of a [`Program`]. */ StmtId => Program.stmts: Stmt);

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub items: Vec<Item>,
    pub names: Names,
    pub exprs: Vec<Expr>,
    pub stmts: Vec<Stmt>,
    /// The contents of string literals, which need not be UTF-8.
    pub strings: Vec<Vec<u8>>,
    pub extensions: Vec<Arc<dyn Extension>>,
    expr_lists: Vec<ExprId>,
    stmt_lists: Vec<StmtId>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// The name that it declares. `run` blocks and laws have the empty name.
    pub name: Ident,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    /// `op math.gcd as gcd;`
    Op {
        short: Option<Ident>,
    },
    /// `type T = u32 | f32;` The first choice is the default.
    Generic {
        choices: Vec<Ident>,
    },
    Struct {
        fields: Vec<(Ident, TypeName)>,
    },
    Const {
        ty: Option<TypeName>,
        value: ExprId,
    },
    Param {
        ty: TypeName,
        default: Option<ExprId>,
        range: Option<ExprId>,
    },
    Buffer(Buffer),
    Function(Function),
    Kernel(Kernel),
    Run(Block),
    /// `law commutative(gcd);`, held as the call.
    Law(ExprId),
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub role: Role,
    pub element: TypeName,
    pub length: Option<ExprId>,
    pub init: Option<ExprId>,
    /// Absent where it is [`Program::default_bindings`]' choice.
    pub binding: Option<u32>,
    /// The element size of VIR0's `Array` type, which changes nothing but the file.
    pub array: Option<u32>,
    /// How the page first shows it: `plot`, or `image(width)`.
    pub view: Option<ExprId>,
    /// The length of each axis, outermost first, if `@shape` gives them.
    pub shape: List<ExprId>,
    /// Marked `@guessed`: nothing but a guess gave it its length.
    pub is_guessed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    In,
    Uniform,
    Out,
    InOut,
    Temp,
    Shared,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Marked `@value`: what this op means when an expression calls it.
    pub is_value: bool,
    pub params: Vec<(Ident, TypeName)>,
    pub result: Option<TypeName>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub workgroup: List<ExprId>,
    pub params: Vec<(Ident, TypeName)>,
    pub over: List<ExprId>,
    pub body: Block,
    pub interface: Option<Interface>,
    /// Marked `@guessed`: nothing but a guess gave it its grid.
    pub is_guessed: bool,
    /// Marked `@verbatim`: it came from a VIR0 file, and is written back untranslated.
    pub is_verbatim: bool,
}

/// `u32`, `Particle`, or `u32[2][3]`.
#[derive(Clone, Copy, Debug)]
pub struct TypeName {
    pub base: Ident,
    /// Outermost first.
    pub lengths: List<ExprId>,
    /// `&u32[]`: a parameter that stands for a buffer or a workgroup array of such elements.
    pub is_reference: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub stmts: List<StmtId>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind {
    Let {
        name: Ident,
        mutable: bool,
        ty: Option<TypeName>,
        value: Option<ExprId>,
    },
    /// `target = value`, or `target += value` with an operator. A store is an assignment to an
    /// element.
    Assign {
        target: ExprId,
        op: Option<Op>,
        value: ExprId,
    },
    If {
        condition: ExprId,
        then: Block,
        otherwise: Block,
    },
    For {
        name: Ident,
        from: ExprId,
        to: ExprId,
        step: Option<ExprId>,
        body: Block,
    },
    While {
        condition: ExprId,
        body: Block,
    },
    /// Each statement of `cases` is a `Case`.
    Switch {
        selector: ExprId,
        cases: Block,
    },
    /// Without values, it is the `default`.
    Case {
        values: List<ExprId>,
        body: Block,
    },
    Block(Block),
    Break,
    Continue,
    Return(Option<ExprId>),
    /// An expression run for its effect: a call, an atomic, a barrier.
    Eval(ExprId),
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub operands: List<ExprId>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// An index into [`Program::strings`].
    String(u32),
    Name(Name),
    Builtin(Builtin),
    /// `operand.xy`, or a field of a struct.
    Field(Name),
    /// `base[index]`: a load, where the base names a buffer.
    Index,
    Op(Op),
    /// A call of a function, a kernel or a library op.
    Call(Name),
    /// A cast or a constructor: `f32(x)`, `vec2u(x, y)`.
    Construct(Name),
    Bitcast(Name),
    /// `[a, b, c]`
    List,
    Range {
        inclusive: bool,
    },
    /// An argument given by name: `max: 100`.
    Named(Name),
    /// An index into [`Program::extensions`].
    Opaque(u32),
    /// Stands where the parser has already reported an error.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// Without a suffix, so its context gives its type.
    Integer(u64),
    U32(u32),
    I32(i32),
    U64(u64),
    /// The bits, so that a NaN keeps its payload.
    F32(u32),
    /// The bits of the equal `f32`.
    F16(u32),
    Bool(bool),
}

/// A run of ids in one of a program's pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct List<T> {
    start: u32,
    len: u32,
    item: PhantomData<T>,
}

impl Program {
    #[inline]
    pub fn add_expr(&mut self, kind: ExprKind, operands: &[ExprId], span: Span) -> ExprId {
        let operands = self.add_exprs(operands);
        self.exprs.push(Expr {
            kind,
            operands,
            span,
        });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub(crate) fn reserve(&mut self, exprs: usize) {
        self.exprs.reserve(exprs);
        self.expr_lists.reserve(exprs);
        self.stmts.reserve(exprs / 4);
        self.names.reserve(exprs / 6);
    }

    pub fn add_exprs(&mut self, exprs: &[ExprId]) -> List<ExprId> {
        List::push(&mut self.expr_lists, exprs)
    }

    pub fn add_stmt(&mut self, kind: StmtKind, span: Span) -> StmtId {
        self.stmts.push(Stmt { kind, span });
        StmtId(self.stmts.len() as u32 - 1)
    }

    pub fn add_block(&mut self, stmts: &[StmtId], span: Span) -> Block {
        Block {
            stmts: List::push(&mut self.stmt_lists, stmts),
            span,
        }
    }

    pub fn add_string(&mut self, bytes: Vec<u8>, span: Span) -> ExprId {
        self.strings.push(bytes);
        self.add_expr(ExprKind::String(self.strings.len() as u32 - 1), &[], span)
    }

    pub fn operands(&self, expr: ExprId) -> &[ExprId] {
        &self[self[expr].operands]
    }

    /// The id under which the program is an operation, if it declares one.
    pub fn op_id(&self) -> Option<&str> {
        self.items
            .iter()
            .find(|item| matches!(item.kind, ItemKind::Op { .. }))
            .map(|item| &self[item.name.name])
    }

    pub fn short_name(&self) -> Option<&str> {
        self.items.iter().find_map(|item| match item.kind {
            ItemKind::Op { short } => Some(&self[short?.name]),
            _ => None,
        })
    }

    /// Whether it is the op with some id or short name.
    pub fn is_named(&self, name: &str) -> bool {
        self.op_id() == Some(name) || self.short_name() == Some(name)
    }

    /// The first function that is wanted, by its name or otherwise, with its item's number.
    pub fn function(&self, wanted: impl Fn(&str, &Function) -> bool) -> Option<(usize, &Function)> {
        self.items
            .iter()
            .enumerate()
            .find_map(|(number, item)| match &item.kind {
                ItemKind::Function(function) if wanted(&self[item.name.name], function) => {
                    Some((number, function))
                }
                _ => None,
            })
    }

    /// Its `run` item, and that item's statements.
    pub fn run(&self) -> Option<(&Item, Block)> {
        self.items.iter().find_map(|item| {
            if let ItemKind::Run(body) = item.kind {
                Some((item, body))
            } else {
                None
            }
        })
    }

    /// The name of its first generic type, and the choices for it.
    pub fn generic(&self) -> Option<(&str, Vec<Scalar>)> {
        self.items.iter().find_map(|item| {
            let ItemKind::Generic { choices } = &item.kind else {
                return None;
            };
            let scalars = choices
                .iter()
                .filter_map(|choice| Type::parse(&self[choice.name], |_| None));
            Some((&self[item.name.name], scalars.map(|ty| ty.scalar).collect()))
        })
    }

    pub(crate) fn has_struct(&self, name: &str) -> bool {
        let mut structs = self
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Struct { .. }));
        structs.any(|item| &self[item.name.name] == name)
    }

    pub fn constants(&self) -> impl Iterator<Item = &str> + Clone {
        let constants = self
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Const { .. }));
        constants.map(|item| &self[item.name.name])
    }

    /// Each buffer with the binding it has unless it names one: its position, not counting
    /// workgroup memory.
    pub fn default_bindings(&self) -> impl Iterator<Item = (&Item, &Buffer, u32)> {
        let mut position = 0;
        self.items.iter().filter_map(move |item| match &item.kind {
            ItemKind::Buffer(buffer) if buffer.role == Role::Shared => Some((item, buffer, 0)),
            ItemKind::Buffer(buffer) => {
                position += 1;
                Some((item, buffer, position - 1))
            }
            _ => None,
        })
    }

    /// The path that an expression such as `scan.inclusive` spells, if it is only names and dots.
    pub fn path(&self, mut expr: ExprId) -> Option<String> {
        let mut parts = Vec::new();
        while let ExprKind::Field(field) = self[expr].kind {
            parts.push(&self[field]);
            expr = self.operands(expr)[0];
        }
        let ExprKind::Name(first) = self[expr].kind else {
            return None;
        };
        parts.push(&self[first]);
        parts.reverse();
        Some(parts.join("."))
    }
}

impl Index<Name> for Program {
    type Output = str;
    fn index(&self, name: Name) -> &str {
        self.names.text(name)
    }
}

impl Index<List<ExprId>> for Program {
    type Output = [ExprId];
    fn index(&self, list: List<ExprId>) -> &[ExprId] {
        list.of(&self.expr_lists)
    }
}

impl Index<Block> for Program {
    type Output = [StmtId];
    fn index(&self, block: Block) -> &[StmtId] {
        block.stmts.of(&self.stmt_lists)
    }
}

impl From<Ident> for TypeName {
    fn from(base: Ident) -> TypeName {
        TypeName {
            base,
            lengths: List::EMPTY,
            is_reference: false,
        }
    }
}

impl Buffer {
    pub fn new(role: Role, element: impl Into<TypeName>) -> Buffer {
        Buffer {
            role,
            element: element.into(),
            length: None,
            init: None,
            binding: None,
            array: None,
            view: None,
            shape: List::EMPTY,
            is_guessed: false,
        }
    }
}

impl Role {
    pub const ALL: [Role; 6] = [
        Role::In,
        Role::Uniform,
        Role::Out,
        Role::InOut,
        Role::Temp,
        Role::Shared,
    ];

    pub fn keyword(self) -> &'static str {
        ["in", "uniform", "out", "inout", "temp", "shared"][self as usize]
    }

    pub fn is_writable(self) -> bool {
        !matches!(self, Role::In | Role::Uniform)
    }

    /// Whether the host gives it.
    pub fn is_input(self) -> bool {
        matches!(self, Role::In | Role::Uniform | Role::InOut)
    }

    /// Whether the host reads it back.
    pub fn is_output(self) -> bool {
        matches!(self, Role::Out | Role::InOut)
    }

    /// Whether it is part of the program's signature.
    pub fn is_public(self) -> bool {
        !matches!(self, Role::Temp | Role::Shared)
    }
}

impl<T: Copy> List<T> {
    pub const EMPTY: List<T> = List {
        start: 0,
        len: 0,
        item: PhantomData,
    };

    pub(crate) fn push(pool: &mut Vec<T>, items: &[T]) -> List<T> {
        let start = pool.len() as u32;
        // Most lists are of two or fewer, for which a call of `memcpy` costs more than the copy.
        for &item in items {
            pool.push(item);
        }
        List {
            start,
            len: items.len() as u32,
            item: PhantomData,
        }
    }

    pub(crate) fn of(self, pool: &[T]) -> &[T] {
        &pool[self.start as usize..][..self.len as usize]
    }

    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

//! Builds a program from Rust.
//!
//! ```
//! use warpline::ir::Type;
//! use warpline::{Builder, Inputs};
//!
//! let b = Builder::new();
//! let xs = b.input("xs", Type::U32);
//! let doubled = b.output("doubled", Type::U32, xs.len());
//! b.kernel("double", xs.len(), || {
//!     let i = b.let_("i", b.gid().x());
//!     b.if_(i.lt(xs.len()), || doubled.store(i, xs.load(i) * 2));
//! });
//! let compiled = b.compile()?;
//! let outcome = compiled.run_on_cpu(&Inputs::new().with("xs", &[1u32, 2, 3]))?;
//! assert_eq!(outcome.get::<u32>("doubled")?, [2, 4, 6]);
//! # Ok::<(), warpline::Error>(())
//! ```

use std::cell::RefCell;
use std::sync::Arc;

use crate::ir::*;

/// Statements go to the innermost open block. Nothing is judged until the program is compiled.
#[derive(Default)]
pub struct Builder {
    program: RefCell<Program>,
    blocks: RefCell<Vec<Vec<StmtId>>>,
}

/// An expression, a variable or a buffer. One that is used twice is worked out twice;
/// [`Builder::let_`] names it.
#[derive(Clone, Copy)]
pub struct Value<'b> {
    builder: &'b Builder,
    id: ExprId,
}

/// What can stand as an operand: a [`Value`], a number or a `bool`. A plain integer takes its type
/// from its context.
pub trait Operand {
    fn value(self, builder: &Builder) -> Value<'_>;
}

impl Builder {
    pub fn new() -> Builder {
        Builder::default()
    }

    /// The program so far, which [`print`](crate::front::syntax::print) turns into text.
    pub fn program(&self) -> Program {
        self.program.borrow().clone()
    }

    /// Makes the program an op, for
    /// [`Library::add_program`](crate::front::library::Library::add_program).
    pub fn op_id(&self, id: &str) {
        self.item(id, ItemKind::Op { short: None });
    }

    pub fn input(&self, name: &str, element: impl Into<Element>) -> Value<'_> {
        self.buffer(Role::In, name, element, None)
    }

    pub fn output(
        &self,
        name: &str,
        element: impl Into<Element>,
        length: impl Operand,
    ) -> Value<'_> {
        self.buffer(Role::Out, name, element, Some(length.value(self)))
    }

    pub fn shared(&self, name: &str, element: impl Into<Element>, length: u32) -> Value<'_> {
        self.buffer(Role::Shared, name, element, Some(length.value(self)))
    }

    /// A buffer of any role. Without a length, the host's data or an op gives it one.
    pub fn buffer(
        &self,
        role: Role,
        name: &str,
        element: impl Into<Element>,
        length: Option<Value>,
    ) -> Value<'_> {
        let element = self.ident(&element.into().to_string());
        self.item(
            name,
            ItemKind::Buffer(Buffer {
                length: length.map(|length| length.id),
                ..Buffer::new(role, element)
            }),
        )
    }

    pub fn param(&self, name: &str, ty: Type, default: impl Operand) -> Value<'_> {
        self.item(
            name,
            ItemKind::Param {
                ty: self.type_name(ty),
                default: Some(default.value(self).id),
                range: None,
            },
        )
    }

    pub fn constant(&self, name: &str, value: impl Operand) -> Value<'_> {
        self.item(
            name,
            ItemKind::Const {
                ty: None,
                value: value.value(self).id,
            },
        )
    }

    /// A kernel over one dimension, in workgroups of 64.
    pub fn kernel(&self, name: &str, over: impl Operand, body: impl FnOnce()) {
        self.kernel_with(name, &[], &[over.value(self)], body);
    }

    pub fn kernel_with(&self, name: &str, workgroup: &[u32], over: &[Value], body: impl FnOnce()) {
        let workgroup: Vec<Value> = workgroup.iter().map(|size| size.value(self)).collect();
        let kernel = Kernel {
            workgroup: self.list(&workgroup),
            params: Vec::new(),
            over: self.list(over),
            body: self.block(body),
            interface: None,
            is_guessed: false,
            is_verbatim: false,
        };
        self.item(name, ItemKind::Kernel(kernel));
    }

    /// A function whose last statement returns what `body` gives. [`Builder::call`] calls it.
    pub fn function<'b, const N: usize>(
        &'b self,
        name: &str,
        params: [(&str, Type); N],
        result: Type,
        body: impl FnOnce([Value<'b>; N]) -> Value<'b>,
    ) {
        let body = self.block(|| {
            self.stmt(StmtKind::Return(Some(
                body(params.map(|param| self.name(param.0))).id,
            )))
        });
        let params = params
            .iter()
            .map(|&(name, ty)| (self.ident(name), self.type_name(ty)))
            .collect();
        self.item(
            name,
            ItemKind::Function(Function {
                is_value: false,
                params,
                result: Some(self.type_name(result)),
                body,
            }),
        );
    }

    /// The `run` block, in which [`Builder::invoke`] starts kernels and ops.
    pub fn run(&self, body: impl FnOnce()) {
        self.item("", ItemKind::Run(self.block(body)));
    }

    pub fn let_(&self, name: &str, value: impl Operand) -> Value<'_> {
        self.declare(name, false, value.value(self))
    }

    /// A variable that [`Value::set`] can change.
    pub fn var(&self, name: &str, value: impl Operand) -> Value<'_> {
        self.declare(name, true, value.value(self))
    }

    pub fn if_(&self, condition: Value, then: impl FnOnce()) {
        self.if_else(condition, then, || {});
    }

    pub fn if_else(&self, condition: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.stmt(StmtKind::If {
            condition: condition.id,
            then: self.block(then),
            otherwise: self.block(otherwise),
        });
    }

    pub fn for_<'b>(
        &'b self,
        name: &str,
        from: impl Operand,
        to: impl Operand,
        body: impl FnOnce(Value<'b>),
    ) {
        let (from, to) = (from.value(self).id, to.value(self).id);
        self.stmt(StmtKind::For {
            name: self.ident(name),
            from,
            to,
            step: None,
            body: self.block(|| body(self.name(name))),
        });
    }

    pub fn break_(&self) {
        self.stmt(StmtKind::Break);
    }

    pub fn continue_(&self) {
        self.stmt(StmtKind::Continue);
    }

    pub fn return_(&self, value: Option<Value>) {
        self.stmt(StmtKind::Return(value.map(|value| value.id)));
    }

    pub fn barrier(&self) {
        self.op(Op::Barrier, &[]).eval();
    }

    /// Calls a kernel, an op or a function as a statement.
    pub fn invoke(&self, callee: &str, args: &[Value]) {
        self.call(callee, args).eval();
    }

    /// Calls a function, or a value op of the library.
    pub fn call(&self, callee: &str, args: &[Value]) -> Value<'_> {
        self.expr(ExprKind::Call(self.ident(callee).name), args)
    }

    /// Any operator or built-in function.
    pub fn op(&self, op: Op, args: &[Value]) -> Value<'_> {
        self.expr(ExprKind::Op(op), args)
    }

    /// A vector or a matrix from its parts, or a cast of one value.
    pub fn construct(&self, ty: Type, parts: &[Value]) -> Value<'_> {
        self.expr(ExprKind::Construct(self.ident(&ty.to_string()).name), parts)
    }

    pub fn array(&self, elements: &[Value]) -> Value<'_> {
        self.expr(ExprKind::List, elements)
    }

    pub fn literal(&self, value: impl Operand) -> Value<'_> {
        value.value(self)
    }

    /// The message of `print`, `assert` or `fail`.
    pub fn text(&self, text: &str) -> Value<'_> {
        Value {
            builder: self,
            id: self
                .program
                .borrow_mut()
                .add_string(text.into(), Span::default()),
        }
    }

    pub fn builtin(&self, builtin: Builtin) -> Value<'_> {
        self.expr(ExprKind::Builtin(builtin), &[])
    }

    pub fn gid(&self) -> Value<'_> {
        self.builtin(Builtin::Gid)
    }

    pub fn wid(&self) -> Value<'_> {
        self.builtin(Builtin::Wid)
    }

    pub fn lid(&self) -> Value<'_> {
        self.builtin(Builtin::Lid)
    }

    /// A node of an extension. One without a result is a statement, so [`Value::eval`] it.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use warpline::ir::{Extension, Type};
    /// use warpline::{Builder, Inputs};
    ///
    /// #[derive(Debug)]
    /// struct ByteSum;
    ///
    /// impl Extension for ByteSum {
    ///     fn name(&self) -> &str { "byte_sum" }
    ///     fn params(&self) -> &[(&str, Type)] { &[("x", Type::U32)] }
    ///     fn result(&self) -> Type { Type::U32 }
    ///     fn wgsl(&self, _: &str) -> String { "return dot4U8Packed(x, 0x01010101u);".into() }
    ///     fn evaluate(&self, _: &mut [u32], args: &[u32], result: &mut [u32]) {
    ///         result[0] = args[0].to_le_bytes().into_iter().map(u32::from).sum();
    ///     }
    /// }
    ///
    /// let b = Builder::new();
    /// let sum = b.output("sum", Type::U32, 1);
    /// b.kernel("add", 1, || sum.store(b.gid().x(), b.opaque(Arc::new(ByteSum), &[b.literal(0x01020304)])));
    /// assert_eq!(b.compile()?.run_on_cpu(&Inputs::new())?.get::<u32>("sum")?, [10]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn opaque(&self, extension: Arc<dyn Extension>, args: &[Value]) -> Value<'_> {
        let number = self.program.borrow().extensions.len() as u32;
        self.program.borrow_mut().extensions.push(extension);
        self.expr(ExprKind::Opaque(number), args)
    }

    fn ident(&self, name: &str) -> Ident {
        Ident {
            name: self.program.borrow_mut().names.intern(name),
            span: Span::default(),
        }
    }

    fn name(&self, name: &str) -> Value<'_> {
        self.expr(ExprKind::Name(self.ident(name).name), &[])
    }

    fn type_name(&self, ty: Type) -> TypeName {
        let (base, lengths) = ty.dimensions();
        let lengths: Vec<ExprId> = lengths
            .into_iter()
            .map(|length| length.value(self).id)
            .collect();
        let lengths = self.program.borrow_mut().add_exprs(&lengths);
        TypeName {
            lengths,
            ..self.ident(&base.to_string()).into()
        }
    }

    fn ids(&self, values: &[Value]) -> Vec<ExprId> {
        values.iter().map(|&value| value.value(self).id).collect()
    }

    fn list(&self, values: &[Value]) -> List<ExprId> {
        self.program.borrow_mut().add_exprs(&self.ids(values))
    }

    fn expr(&self, kind: ExprKind, operands: &[Value]) -> Value<'_> {
        Value {
            builder: self,
            id: self
                .program
                .borrow_mut()
                .add_expr(kind, &self.ids(operands), Span::default()),
        }
    }

    fn item(&self, name: &str, kind: ItemKind) -> Value<'_> {
        let item = Item {
            kind,
            name: self.ident(name),
            span: Span::default(),
        };
        self.program.borrow_mut().items.push(item);
        self.name(name)
    }

    fn declare(&self, name: &str, mutable: bool, value: Value) -> Value<'_> {
        self.stmt(StmtKind::Let {
            name: self.ident(name),
            mutable,
            ty: None,
            value: Some(value.id),
        });
        self.name(name)
    }

    fn stmt(&self, kind: StmtKind) {
        let stmt = self.program.borrow_mut().add_stmt(kind, Span::default());
        self.blocks
            .borrow_mut()
            .last_mut()
            .expect("a statement belongs inside a kernel, a function or `run`")
            .push(stmt);
    }

    fn block(&self, body: impl FnOnce()) -> Block {
        self.blocks.borrow_mut().push(Vec::new());
        body();
        let stmts = self.blocks.borrow_mut().pop().unwrap_or_default();
        self.program.borrow_mut().add_block(&stmts, Span::default())
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident),*) => {$(
        #[doc = concat!("See [`Op::", stringify!($op), "`].")]
        pub fn $method(self, other: impl Operand) -> Value<'b> {
            self.binary(Op::$op, other)
        }
    )*};
}

impl<'b> Value<'b> {
    binary_methods!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge, and And, or Or, min Min, max Max);

    /// An element of a buffer or an array, or a column of a matrix.
    pub fn load(self, index: impl Operand) -> Value<'b> {
        self.builder
            .expr(ExprKind::Index, &[self, index.value(self.builder)])
    }

    pub fn store(self, index: impl Operand, value: impl Operand) {
        self.load(index).set(value);
    }

    /// Assigns to a variable, an element or a component.
    pub fn set(self, value: impl Operand) {
        self.builder.stmt(StmtKind::Assign {
            target: self.id,
            op: None,
            value: value.value(self.builder).id,
        });
    }

    /// An atomic on an element of this buffer, such as [`Op::AtomicAdd`]. It runs where its value
    /// is used.
    pub fn atomic(self, op: Op, index: impl Operand, value: impl Operand) -> Value<'b> {
        self.load(index).binary(op, value)
    }

    /// Runs it as a statement, for its effect.
    pub fn eval(self) {
        self.builder.stmt(StmtKind::Eval(self.id));
    }

    pub fn len(self) -> Value<'b> {
        self.builder.op(Op::Len, &[self])
    }

    /// `self ? then : otherwise`.
    pub fn select(self, then: impl Operand, otherwise: impl Operand) -> Value<'b> {
        self.builder.op(
            Op::Choose,
            &[
                self,
                then.value(self.builder),
                otherwise.value(self.builder),
            ],
        )
    }

    pub fn cast(self, ty: Type) -> Value<'b> {
        self.builder.construct(ty, &[self])
    }

    pub fn bitcast(self, ty: Type) -> Value<'b> {
        self.builder.expr(
            ExprKind::Bitcast(self.builder.ident(&ty.to_string()).name),
            &[self],
        )
    }

    /// Components by their letters, such as `"zyx"`.
    pub fn swizzle(self, letters: &str) -> Value<'b> {
        self.builder
            .expr(ExprKind::Field(self.builder.ident(letters).name), &[self])
    }

    pub fn x(self) -> Value<'b> {
        self.swizzle("x")
    }

    pub fn y(self) -> Value<'b> {
        self.swizzle("y")
    }

    pub fn z(self) -> Value<'b> {
        self.swizzle("z")
    }

    fn binary(self, op: Op, other: impl Operand) -> Value<'b> {
        self.builder.op(op, &[self, other.value(self.builder)])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<'b, T: Operand> std::ops::$operator<T> for Value<'b> {
            type Output = Value<'b>;
            fn $method(self, other: T) -> Value<'b> {
                self.binary(Op::$operator, other)
            }
        }
        operators!(@left $operator $method i32);
        operators!(@left $operator $method f32);
    )*};
    (@left $operator:ident $method:ident $number:ty) => {
        impl<'b> std::ops::$operator<Value<'b>> for $number {
            type Output = Value<'b>;
            fn $method(self, other: Value<'b>) -> Value<'b> {
                self.value(other.builder).binary(Op::$operator, other)
            }
        }
    };
}

operators!(
    Add add, Sub sub, Mul mul, Div div, Rem rem,
    BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr
);

impl<'b> std::ops::Neg for Value<'b> {
    type Output = Value<'b>;
    fn neg(self) -> Value<'b> {
        self.builder.op(Op::Negate, &[self])
    }
}

/// The logical not. The bitwise one is [`Op::BitNot`].
impl<'b> std::ops::Not for Value<'b> {
    type Output = Value<'b>;
    fn not(self) -> Value<'b> {
        self.builder.op(Op::Not, &[self])
    }
}

impl Operand for Value<'_> {
    fn value(self, builder: &Builder) -> Value<'_> {
        assert!(
            std::ptr::eq(self.builder, builder),
            "a value belongs to the builder that made it"
        );
        Value {
            builder,
            id: self.id,
        }
    }
}

macro_rules! literals {
    ($($ty:ty => $literal:expr),*) => {$(
        impl Operand for $ty {
            fn value(self, builder: &Builder) -> Value<'_> {
                builder.expr(ExprKind::Literal($literal(self)), &[])
            }
        }
    )*};
}

literals!(
    u32 => Literal::U32,
    u64 => Literal::U64,
    bool => Literal::Bool,
    f32 => |value: f32| Literal::F32(value.to_bits())
);

// Rust gives a plain integer this type.
impl Operand for i32 {
    fn value(self, builder: &Builder) -> Value<'_> {
        let magnitude = builder.expr(
            ExprKind::Literal(Literal::Integer(self.unsigned_abs().into())),
            &[],
        );
        if self < 0 { -magnitude } else { magnitude }
    }
}

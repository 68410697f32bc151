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

mod value;

use std::cell::RefCell;
use std::sync::Arc;

pub use self::value::{Operand, Value};
use super::structs::Structs;
use crate::ir::value::round_to_half;
use crate::ir::*;

/// Statements go to the innermost open block, and a struct is declared where it is first used.
/// Nothing is judged until the program is compiled.
#[derive(Default)]
pub struct Builder {
    program: RefCell<Program>,
    blocks: RefCell<Vec<Vec<StmtId>>>,
    structs: RefCell<Structs>,
}

/// A parameter of [`Builder::function_with`].
#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    Value(Type),
    /// Stands for a buffer, workgroup memory or a constant table of such elements.
    Reference(Element),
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
        let element = self.element_name(element.into());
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
        let params = params.map(|(name, ty)| (name, Parameter::Value(ty)));
        self.function_with(name, params, result, |args| self.return_(Some(body(args))));
    }

    /// A function that may take references, and that ends with its own [`Builder::return_`]. With
    /// [`Type::NONE`] as its result, it gives nothing.
    pub fn function_with<'b, const N: usize>(
        &'b self,
        name: &str,
        params: [(&str, Parameter); N],
        result: Type,
        body: impl FnOnce([Value<'b>; N]),
    ) {
        let type_name = |param| match param {
            Parameter::Value(ty) => self.type_name(ty),
            Parameter::Reference(element) => TypeName {
                is_reference: true,
                ..self.element_name(element)
            },
        };
        let function = Function {
            is_value: false,
            params: params
                .map(|(name, param)| (self.ident(name), type_name(param)))
                .into(),
            result: (result != Type::NONE).then(|| self.type_name(result)),
            body: self.block(|| body(params.map(|param| self.name(param.0)))),
        };
        self.item(name, ItemKind::Function(function));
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

    /// A variable that starts at zero.
    pub fn zeroed(&self, name: &str, ty: Type) -> Value<'_> {
        self.stmt(StmtKind::Let {
            name: self.ident(name),
            mutable: true,
            ty: Some(self.type_name(ty)),
            value: None,
        });
        self.name(name)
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
        self.repeat(name, [from.value(self), to.value(self)], None, body);
    }

    /// A negative step counts down.
    pub fn for_by<'b>(
        &'b self,
        name: &str,
        from: impl Operand,
        to: impl Operand,
        step: impl Operand,
        body: impl FnOnce(Value<'b>),
    ) {
        let ends = [from.value(self), to.value(self)];
        self.repeat(name, ends, Some(step.value(self)), body);
    }

    /// The condition is worked out before each pass.
    pub fn while_(&self, condition: impl Operand, body: impl FnOnce()) {
        self.stmt(StmtKind::While {
            condition: condition.value(self).id,
            body: self.block(body),
        });
    }

    /// `cases` adds each [`Builder::case`], and perhaps a [`Builder::default_case`].
    pub fn switch(&self, selector: impl Operand, cases: impl FnOnce()) {
        self.stmt(StmtKind::Switch {
            selector: selector.value(self).id,
            cases: self.block(cases),
        });
    }

    /// Without values, it is the default.
    pub fn case(&self, values: &[impl Operand + Copy], body: impl FnOnce()) {
        let values: Vec<Value> = values.iter().map(|value| value.value(self)).collect();
        self.stmt(StmtKind::Case {
            values: self.list(&values),
            body: self.block(body),
        });
    }

    pub fn default_case(&self, body: impl FnOnce()) {
        self.case(&[0; 0], body);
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

    /// A vector, a matrix, a struct or an array from all its parts, or a cast of one value. Without
    /// parts, it is zero.
    pub fn construct(&self, ty: Type, parts: &[Value]) -> Value<'_> {
        let (program, mut structs) = (&mut self.program.borrow_mut(), self.structs.borrow_mut());
        Value {
            builder: self,
            id: structs.construct(program, ty, &self.ids(parts), Span::default()),
        }
    }

    pub fn array(&self, elements: &[Value]) -> Value<'_> {
        self.expr(ExprKind::List, elements)
    }

    pub fn literal(&self, value: impl Operand) -> Value<'_> {
        value.value(self)
    }

    /// The nearest `f16`.
    pub fn half(&self, value: f32) -> Value<'_> {
        let literal = Literal::F16(round_to_half(value).to_bits());
        self.expr(ExprKind::Literal(literal), &[])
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
        self.element_name(ty.into())
    }

    fn element_name(&self, element: Element) -> TypeName {
        let (program, mut structs) = (&mut self.program.borrow_mut(), self.structs.borrow_mut());
        structs.element_name(program, element, Span::default())
    }

    fn repeat<'b>(
        &'b self,
        name: &str,
        [from, to]: [Value; 2],
        step: Option<Value>,
        body: impl FnOnce(Value<'b>),
    ) {
        self.stmt(StmtKind::For {
            name: self.ident(name),
            from: from.id,
            to: to.id,
            step: step.map(|step| step.id),
            body: self.block(|| body(self.name(name))),
        });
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

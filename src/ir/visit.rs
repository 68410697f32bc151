//! Walks a program in source order, at any depth: the walk keeps its stack on the heap.
//!
//! ```
//! use std::ops::ControlFlow;
//! use warpline::ir::visit::{Order, Visitor, visit};
//! use warpline::ir::{ExprId, Op, Program};
//!
//! struct FirstAtomic;
//!
//! impl Visitor for FirstAtomic {
//!     type Break = Op;
//!
//!     fn op(&mut self, _: &Program, _: ExprId, op: Op) -> ControlFlow<Op> {
//!         if op.has_effect() { ControlFlow::Break(op) } else { ControlFlow::Continue(()) }
//!     }
//! }
//!
//! let program = warpline::parse("out n: u32[1]; kernel k over 9 { atomic_add(n[0], gid.x * 2); }")?;
//! assert_eq!(visit(&program, Order::Pre, &mut FirstAtomic), ControlFlow::Break(Op::AtomicAdd));
//! # Ok::<(), warpline::Error>(())
//! ```

use std::ops::ControlFlow;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Expr(ExprId),
    Stmt(StmtId),
}

/// Whether a node comes before its children or after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Pre,
    Post,
}

/// Yields every node twice: on the way in, and on the way out.
pub struct Walk<'p> {
    program: &'p Program,
    pending: Vec<(Order, Node)>,
}

impl<'p> Walk<'p> {
    pub fn new(program: &'p Program, root: Node) -> Walk<'p> {
        Walk {
            program,
            pending: vec![(Order::Pre, root)],
        }
    }

    /// Walks every expression and statement of some items.
    pub fn items(program: &'p Program, items: &[Item]) -> Walk<'p> {
        let mut walk = Walk {
            program,
            pending: Vec::new(),
        };
        for item in items {
            walk.push_item(item);
        }
        walk.pending.reverse();
        walk
    }

    fn push_exprs(&mut self, exprs: impl IntoIterator<Item = Option<ExprId>>) {
        self.pending.extend(
            exprs
                .into_iter()
                .flatten()
                .map(|expr| (Order::Pre, Node::Expr(expr))),
        );
    }

    fn push_list(&mut self, list: List<ExprId>) {
        let program = self.program;
        self.push_exprs(program[list].iter().copied().map(Some));
    }

    fn push_block(&mut self, block: Block) {
        self.pending.extend(
            self.program[block]
                .iter()
                .map(|&stmt| (Order::Pre, Node::Stmt(stmt))),
        );
    }

    fn push_types(&mut self, types: impl IntoIterator<Item = TypeName>) {
        for ty in types {
            self.push_list(ty.lengths);
        }
    }

    fn push_item(&mut self, item: &Item) {
        match &item.kind {
            ItemKind::Op { .. } | ItemKind::Generic { .. } => {}
            ItemKind::Struct { fields } => self.push_types(fields.iter().map(|field| field.1)),
            ItemKind::Const { ty, value } => {
                self.push_types(*ty);
                self.push_exprs([Some(*value)]);
            }
            ItemKind::Param { ty, default, range } => {
                self.push_types([*ty]);
                self.push_exprs([*default, *range]);
            }
            ItemKind::Buffer(buffer) => {
                self.push_exprs([buffer.view]);
                self.push_list(buffer.shape);
                self.push_exprs([buffer.length]);
                self.push_types([buffer.element]);
                self.push_exprs([buffer.init]);
            }
            ItemKind::Function(function) => {
                self.push_types(
                    function
                        .params
                        .iter()
                        .map(|param| param.1)
                        .chain(function.result),
                );
                self.push_block(function.body);
            }
            ItemKind::Kernel(kernel) => {
                self.push_list(kernel.workgroup);
                self.push_types(kernel.params.iter().map(|param| param.1));
                self.push_list(kernel.over);
                self.push_block(kernel.body);
            }
            ItemKind::Run(body) => self.push_block(*body),
            ItemKind::Law(law) => self.push_exprs([Some(*law)]),
        }
    }

    fn push_children(&mut self, node: Node) {
        let stmt = match node {
            Node::Expr(expr) => return self.push_list(self.program[expr].operands),
            Node::Stmt(stmt) => self.program[stmt].kind,
        };
        match stmt {
            StmtKind::Let { ty, value, .. } => {
                self.push_types(ty);
                self.push_exprs([value]);
            }
            StmtKind::Assign { target, value, .. } => self.push_exprs([Some(target), Some(value)]),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.push_exprs([Some(condition)]);
                self.push_block(then);
                self.push_block(otherwise);
            }
            StmtKind::For {
                from,
                to,
                step,
                body,
                ..
            } => {
                self.push_exprs([Some(from), Some(to), step]);
                self.push_block(body);
            }
            StmtKind::While {
                condition: head,
                body,
            }
            | StmtKind::Switch {
                selector: head,
                cases: body,
            } => {
                self.push_exprs([Some(head)]);
                self.push_block(body);
            }
            StmtKind::Case { values, body } => {
                self.push_list(values);
                self.push_block(body);
            }
            StmtKind::Block(body) => self.push_block(body),
            StmtKind::Return(value) => self.push_exprs([value]),
            StmtKind::Eval(value) => self.push_exprs([Some(value)]),
            StmtKind::Break | StmtKind::Continue => {}
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = (Order, Node);

    fn next(&mut self) -> Option<(Order, Node)> {
        let (order, node) = self.pending.pop()?;
        if order == Order::Pre {
            self.pending.push((Order::Post, node));
            let first = self.pending.len();
            self.push_children(node);
            self.pending[first..].reverse();
        }
        Some((order, node))
    }
}

macro_rules! hooks {
    ($general:ident($id:ty): $($(#[$doc:meta])* $hook:ident($($arg:ident: $ty:ty),*);)*) => {
        /// Called for each kind of node whose own hook is not overridden.
        fn $general(&mut self, _program: &Program, _id: $id) -> ControlFlow<Self::Break> {
            ControlFlow::Continue(())
        }

        $($(#[$doc])* fn $hook(&mut self, program: &Program, id: $id, $($arg: $ty),*) -> ControlFlow<Self::Break> {
            self.$general(program, id)
        })*
    };
}

/// A hook for each kind of node. Return [`ControlFlow::Break`] to end the walk.
pub trait Visitor {
    type Break;

    hooks! {
        expr(ExprId):
        literal(_literal: Literal);
        string(_bytes: &[u8]);
        name(_name: &str);
        builtin(_builtin: Builtin);
        field(_field: &str);
        /// A load, or the target of a store.
        index(_base: ExprId, _index: ExprId);
        op(_op: Op);
        call(_callee: &str);
        construct(_ty: &str);
        bitcast(_ty: &str);
        list();
        range(_inclusive: bool);
        named(_name: &str);
        /// An extension's node. One that is a statement sits under [`Visitor::eval`].
        opaque(_extension: &dyn Extension);
    }

    hooks! {
        stmt(StmtId):
        declare(_name: &str, _value: Option<ExprId>);
        assign(_target: ExprId, _value: ExprId);
        branch(_condition: ExprId);
        repeat(_name: &str, _from: ExprId, _to: ExprId);
        repeat_while(_condition: ExprId);
        switch(_selector: ExprId);
        /// The `default` has no values.
        case(_values: &[ExprId]);
        block();
        /// `break`, `continue` or `return`.
        exit();
        eval(_value: ExprId);
    }
}

/// Visits every expression and statement of a program.
pub fn visit<V: Visitor>(
    program: &Program,
    order: Order,
    visitor: &mut V,
) -> ControlFlow<V::Break> {
    Walk::items(program, &program.items).visit(order, visitor)
}

impl Walk<'_> {
    pub fn visit<V: Visitor>(self, order: Order, visitor: &mut V) -> ControlFlow<V::Break> {
        let program = self.program;
        self.filter(|event| event.0 == order)
            .try_for_each(|(_, node)| match node {
                Node::Expr(id) => visit_expr(program, id, visitor),
                Node::Stmt(id) => visit_stmt(program, id, visitor),
            })
    }
}

fn visit_expr<V: Visitor>(program: &Program, id: ExprId, visitor: &mut V) -> ControlFlow<V::Break> {
    match program[id].kind {
        ExprKind::Literal(literal) => visitor.literal(program, id, literal),
        ExprKind::String(string) => visitor.string(program, id, &program.strings[string as usize]),
        ExprKind::Name(name) => visitor.name(program, id, &program[name]),
        ExprKind::Builtin(builtin) => visitor.builtin(program, id, builtin),
        ExprKind::Field(field) => visitor.field(program, id, &program[field]),
        ExprKind::Index => visitor.index(
            program,
            id,
            program.operands(id)[0],
            program.operands(id)[1],
        ),
        ExprKind::Op(op) => visitor.op(program, id, op),
        ExprKind::Call(callee) => visitor.call(program, id, &program[callee]),
        ExprKind::Construct(ty) => visitor.construct(program, id, &program[ty]),
        ExprKind::Bitcast(ty) => visitor.bitcast(program, id, &program[ty]),
        ExprKind::List => visitor.list(program, id),
        ExprKind::Range { inclusive } => visitor.range(program, id, inclusive),
        ExprKind::Named(name) => visitor.named(program, id, &program[name]),
        ExprKind::Opaque(extension) => {
            visitor.opaque(program, id, &*program.extensions[extension as usize])
        }
        ExprKind::Missing => visitor.expr(program, id),
    }
}

fn visit_stmt<V: Visitor>(program: &Program, id: StmtId, visitor: &mut V) -> ControlFlow<V::Break> {
    match program[id].kind {
        StmtKind::Let { name, value, .. } => {
            visitor.declare(program, id, &program[name.name], value)
        }
        StmtKind::Assign { target, value, .. } => visitor.assign(program, id, target, value),
        StmtKind::If { condition, .. } => visitor.branch(program, id, condition),
        StmtKind::For { name, from, to, .. } => {
            visitor.repeat(program, id, &program[name.name], from, to)
        }
        StmtKind::While { condition, .. } => visitor.repeat_while(program, id, condition),
        StmtKind::Switch { selector, .. } => visitor.switch(program, id, selector),
        StmtKind::Case { values, .. } => visitor.case(program, id, &program[values]),
        StmtKind::Block(_) => visitor.block(program, id),
        StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => visitor.exit(program, id),
        StmtKind::Eval(value) => visitor.eval(program, id, value),
    }
}

//! Writes statements. An operand that needs a variable gets a `let` ahead of its statement.

use std::rc::Rc;

use super::value::Value;
use super::{DEPTH, Local, NESTING, Place, STATEMENTS, Write, Writer, cannot, cannot_with};
use crate::ir::visit::{Node, Order, Walk};
use crate::ir::*;

const LET: u8 = 0;
const ASSIGN: u8 = 1;
const STORE: u8 = 2;
const IF: u8 = 3;
const LOOP: u8 = 4;
const RETURN: u8 = 5;
const BLOCK: u8 = 6;
const BARRIER: u8 = 7;

impl Writer<'_> {
    /// Writes a list of statements behind its count, as a scope.
    pub(super) fn list(&mut self, contents: impl FnOnce(&mut Self) -> Write) -> Write {
        let (outer, start, declared) = (self.place, self.file.len(), self.declared.len());
        self.u32(0);
        self.place = Place {
            count: 0,
            nesting: outer.nesting + 1,
            ..outer
        };
        contents(self)?;
        self.file[start..start + 4].copy_from_slice(&self.place.count.to_le_bytes());
        self.place = outer;
        for name in self.declared.drain(declared..) {
            self.locals[name.index()].pop();
        }
        Ok(())
    }

    pub(super) fn stmts(&mut self, block: Block) -> Write {
        for &stmt in &self.program[block] {
            self.stmt(stmt)?;
            // vyre refuses statements after a `return`.
            if matches!(self.program[stmt].kind, StmtKind::Return(_)) {
                break;
            }
        }
        Ok(())
    }

    /// Gives a value a variable of its own, so that it is worked out here, and once.
    pub(super) fn hoist(&mut self, value: Value) -> Write<Value> {
        if self.is_verbatim && self.place.is_ordered {
            let hint = "give the atomic a `let` of its own, or remove `@verbatim`";
            return Err(cannot_with(
                "this statement in its order",
                hint,
                self.place.span,
            ));
        }
        let name = self.fresh_name("value");
        self.head(LET, Some(&name), &[&value])?;
        Ok(Value {
            known: value.known,
            is_mistyped: value.is_mistyped,
            ..Value::variable(&name, value.ty)
        })
    }

    /// A value that may be used twice.
    pub(super) fn shared(&mut self, value: Value) -> Write<Value> {
        if value.height == 1 {
            Ok(value)
        } else {
            self.hoist(value)
        }
    }

    /// The value, in a form whose type vyre's WGSL knows. It needs that to cast, divide or negate.
    pub(super) fn typed(&mut self, value: Value) -> Write<Value> {
        if !value.is_mistyped || self.is_verbatim {
            return Ok(value);
        } else if value.ty != Type::F32 {
            return value.cast(value.ty);
        }
        // A variable keeps the type of its first value. vyre's interpreter has no casts to `f32`,
        // nor literals of it.
        let is_float = |buffer: &Buffer| &self.program[buffer.element.base.name] == "f32";
        let first = match self
            .program
            .default_bindings()
            .find(|(_, buffer, _)| is_float(buffer))
        {
            Some((item, ..)) => Value::new(&[4], Type::F32)
                .name(&self.program[item.name.name])
                .operand(&Value::u32(0)),
            None => Value::new(&[15], Type::F32).word(0),
        };
        let name = self.fresh_name("float");
        self.head(LET, Some(&name), &[&first])?;
        self.head(ASSIGN, Some(&name), &[&value])?;
        Ok(Value::variable(&name, Type::F32))
    }

    pub(super) fn acts(&self, expr: ExprId) -> bool {
        self.has_op(Node::Expr(expr), Op::has_effect)
    }

    fn stmt(&mut self, id: StmtId) -> Write {
        let (program, Stmt { kind, span }) = (self.program, self.program[id]);
        self.mark(span, "statement");
        self.place.span = span;
        self.place.is_ordered = self.has_inner_effect(kind);
        match kind {
            StmtKind::Let {
                name,
                mutable,
                ty,
                value,
            } => self.variable(name.name, mutable, ty, value),
            StmtKind::Assign { target, op, value } => self.assign(target, op, value),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let condition = self.expr(condition)?;
                let condition = self.condition(condition)?;
                self.head(IF, None, &[&condition])?;
                self.conditional(|writer| writer.stmts(then))?;
                self.conditional(|writer| writer.stmts(otherwise))
            }
            StmtKind::For { from, .. } if self.type_of(from) == Type::I32 => {
                Err(cannot("a loop over i32", span))
            }
            StmtKind::For {
                name,
                from,
                to,
                step: None,
                body,
            } => self.repeat(name.name, from, to, body),
            StmtKind::For { .. } => Err(cannot("a loop with a step", span)),
            StmtKind::While { .. } => Err(cannot("`while`", span)),
            StmtKind::Switch { .. } | StmtKind::Case { .. } => Err(cannot("`switch`", span)),
            StmtKind::Return(_) => self.head(RETURN, None, &[]),
            StmtKind::Block(body) => {
                self.head(BLOCK, None, &[])?;
                self.list(|writer| writer.stmts(body))
            }
            StmtKind::Eval(value)
                if let ExprKind::Op(op) = program[value].kind
                    && op.is_barrier() =>
            {
                if self.place.is_conditional {
                    let hint = "vyre allows none there, even where every invocation reaches it";
                    return Err(cannot_with(
                        "a barrier inside an `if`, or a loop without constant bounds",
                        hint,
                        span,
                    ));
                }
                self.head(BARRIER, None, &[])
            }
            // VIR0 has no bare expression.
            StmtKind::Eval(value) => {
                let (value, name) = (self.expr(value)?, self.fresh_name("unused"));
                self.head(LET, Some(&name), &[&value])
            }
            StmtKind::Break => Err(cannot("`break`", span)),
            StmtKind::Continue => Err(cannot("`continue`", span)),
        }
    }

    /// Writes a statement, up to its lists.
    fn head(&mut self, tag: u8, name: Option<&str>, operands: &[&Value]) -> Write {
        let Place { span, nesting, .. } = self.place;
        self.statements += 1;
        self.place.count += 1;
        if self.statements > STATEMENTS {
            return Err(cannot(
                format_args!("more than {STATEMENTS} statements"),
                span,
            ));
        } else if nesting > NESTING + 1 {
            let what = format_args!("a statement inside more than {NESTING} blocks");
            return Err(cannot_with(what, "each `else if` counts as one", span));
        } else if operands
            .iter()
            .any(|operand| nesting + operand.height > DEPTH)
        {
            let what = format_args!("more than {DEPTH} levels of statements and expressions");
            return Err(cannot_with(
                what,
                "name a part with `let`, or remove `@verbatim`",
                span,
            ));
        }
        self.file.push(tag);
        if let Some(name) = name {
            self.name(name, span)?;
        }
        for operand in operands {
            self.file.extend(&operand.bytes);
        }
        Ok(())
    }

    fn conditional(&mut self, contents: impl FnOnce(&mut Self) -> Write) -> Write {
        self.list(|writer| {
            writer.place.is_conditional = true;
            contents(writer)
        })
    }

    fn variable(
        &mut self,
        name: Name,
        mutable: bool,
        ty: Option<TypeName>,
        value: Option<ExprId>,
    ) -> Write {
        let stated = ty
            .filter(|ty| ty.lengths.is_empty())
            .and_then(|ty| Type::parse(&self.program[ty.base.name], |_| None));
        let value = match (value, stated) {
            // Its value may be an `f32` constant, which would keep all its digits.
            (_, Some(ty)) if ty.holds(Scalar::F16) => {
                return Err(cannot(format_args!("the type {ty}"), self.place.span));
            }
            (Some(value), _) => self.expr(value)?,
            (None, Some(ty)) => self.literal(Literal::Integer(0), ty, self.place.span)?,
            (None, None) => {
                let what = match ty.filter(|ty| ty.lengths.is_empty()) {
                    Some(ty) => format!("the type {}", &self.program[ty.base.name]),
                    None => "arrays".into(),
                };
                return Err(cannot(what, self.place.span));
            }
        };
        let is_word = value.ty == Type::BOOL && self.is_updated[name.index()];
        let value = if is_word {
            value.into_type(Type::U32)?
        } else {
            value
        };
        let local = Local {
            is_mistyped: value.is_mistyped,
            ..self.local(name, value.ty, value.known.filter(|_| !mutable))
        };
        self.head(LET, Some(&local.name), &[&value])?;
        self.declare(name, local);
        Ok(())
    }

    fn assign(&mut self, target: ExprId, op: Option<Op>, value: ExprId) -> Write {
        let (program, span) = (self.program, self.place.span);
        if let ExprKind::Name(name) = program[target].kind {
            let Some(local) = self.locals[name.index()].last().cloned() else {
                return Err(cannot("an assignment to this", span));
            };
            let mut value = match op {
                Some(op) => self.op(op, &[target, value], local.first_type, span)?,
                None => self.expr(value)?,
            };
            if local.first_type == Type::U32 {
                value = self.converted(value, Type::U32)?;
            }
            return self.head(ASSIGN, Some(&local.name), &[&value]);
        }
        let (buffer, mut index) = self.element(target)?;
        let ty = self.element_type(buffer).unwrap_or(Type::U32);
        let mut value = match op {
            Some(op) => {
                if self.acts(target) {
                    index = self.hoist(index)?;
                }
                let old =
                    self.in_order(Value::new(&[4], ty).name(&program[buffer]).operand(&index))?;
                let operands = vec![old, self.expr(value)?];
                self.operator(
                    op,
                    operands,
                    if ty == Type::BOOL { Type::U32 } else { ty },
                    span,
                )?
            }
            None => self.expr(value)?,
        };
        // vyre would store a `u32` as it is, and not as 0 or 1.
        if ty == Type::BOOL {
            value = self.converted(value, ty)?;
        }
        self.head(STORE, Some(&program[buffer]), &[&index, &value])
    }

    fn repeat(&mut self, name: Name, from: ExprId, to: ExprId, body: Block) -> Write {
        let (first, mut end) = (self.expr_as(from, Type::U32)?, self.expr_as(to, Type::U32)?);
        let has_barrier = || {
            self.program[body]
                .iter()
                .any(|&stmt| self.has_op(Node::Stmt(stmt), Op::is_barrier))
        };
        if let (Some(first), Some(end)) = (first.known, end.known)
            && has_barrier()
        {
            return self.unroll(name, first..end, body);
        }
        // vyre's WGSL works the bound out again on every pass.
        if !self.is_verbatim && self.may_change(to, body) {
            end = self.hoist(end)?;
        }
        let counter = self.local(name, Type::U32, None);
        self.head(LOOP, Some(&counter.name), &[&first, &end])?;
        self.conditional(|writer| {
            writer.declare(name, counter);
            writer.stmts(body)
        })
    }

    /// Writes each pass as a block, where a barrier may stand.
    fn unroll(&mut self, name: Name, passes: std::ops::Range<u32>, body: Block) -> Write {
        for pass in passes {
            self.head(BLOCK, None, &[])?;
            self.list(|writer| {
                let counter = writer.local(name, Type::U32, Some(pass));
                writer.head(LET, Some(&counter.name), &[&Value::u32(pass)])?;
                writer.declare(name, counter);
                writer.stmts(body)
            })?;
        }
        Ok(())
    }

    /// A new variable. vyre lets no name hide another.
    fn local(&mut self, name: Name, first_type: Type, known: Option<u32>) -> Local {
        let text = &self.program[name];
        let name = if self.locals[name.index()].is_empty() {
            text.into()
        } else {
            self.fresh_name(text)
        };
        Local {
            name,
            first_type,
            known,
            is_mistyped: false,
        }
    }

    fn declare(&mut self, name: Name, local: Local) {
        self.locals[name.index()].push(local);
        self.declared.push(name);
    }

    fn fresh_name(&mut self, stem: &str) -> Rc<str> {
        loop {
            self.fresh_names += 1;
            let name = format!("{stem}_{}", self.fresh_names);
            if self.program.names.find(&name).is_none() {
                return name.into();
            }
        }
    }

    fn has_op(&self, root: Node, wanted: fn(Op) -> bool) -> bool {
        Walk::new(self.program, root).any(|event| match event {
            (Order::Pre, Node::Expr(expr)) => {
                matches!(self.program[expr].kind, ExprKind::Op(op) if wanted(op))
            }
            _ => false,
        })
    }

    /// Whether a statement has an atomic that is not the whole value of a `let`.
    fn has_inner_effect(&self, kind: StmtKind) -> bool {
        match kind {
            StmtKind::Let {
                value: Some(value), ..
            }
            | StmtKind::Eval(value) => self
                .program
                .operands(value)
                .iter()
                .any(|&operand| self.acts(operand)),
            StmtKind::Assign { target, value, .. } => self.acts(target) || self.acts(value),
            StmtKind::If { condition, .. } => self.acts(condition),
            StmtKind::For { from, to, .. } => self.acts(from) || self.acts(to),
            _ => false,
        }
    }

    /// Whether a block writes to a variable or a buffer that an expression reads.
    fn may_change(&self, expr: ExprId, body: Block) -> bool {
        let program = self.program;
        let mut read = Vec::new();
        for event in Walk::new(program, Node::Expr(expr)) {
            let (Order::Pre, Node::Expr(expr)) = event else {
                continue;
            };
            match program[expr].kind {
                ExprKind::Index => read.push(program[program.operands(expr)[0]].kind),
                kind @ ExprKind::Name(name) if !self.locals[name.index()].is_empty() => {
                    read.push(kind)
                }
                _ => {}
            }
        }
        let is_read = |place: ExprId| {
            read.contains(&program[*program.operands(place).first().unwrap_or(&place)].kind)
        };
        let mut events = program[body]
            .iter()
            .flat_map(|&stmt| Walk::new(program, Node::Stmt(stmt)));
        !read.is_empty()
            && events.any(|(_, node)| match node {
                Node::Stmt(stmt) => match program[stmt].kind {
                    StmtKind::Assign { target, .. } => is_read(target),
                    _ => false,
                },
                Node::Expr(expr) => match program[expr].kind {
                    ExprKind::Op(op) => op.takes_element() && is_read(program.operands(expr)[0]),
                    _ => false,
                },
            })
    }
}

//! Reads statements and expressions, which have nearly one shape in every version.

use rustc_hash::FxHashMap;

use super::bytes::{Bytes, Read};
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::ir::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Vir0,
    /// Version 4 was written both with and without an operator in its subgroup reductions.
    Later {
        tagged_reductions: bool,
    },
}

pub(super) struct Reader<'f> {
    pub bytes: Bytes<'f>,
    pub dialect: Dialect,
    pub program: Program,
    /// The type of the expression at each offset, once a first reading has been checked.
    types: FxHashMap<u32, Type>,
    pub needs_types: bool,
    /// The element type tags of a later file's buffers.
    pub elements: FxHashMap<Name, u8>,
    /// By name: its latest `let`, which an assignment turns into a `var`.
    declarations: Vec<Option<StmtId>>,
    effects: usize,
    depth: usize,
    nesting: usize,
}

impl<'f> Reader<'f> {
    pub fn new(bytes: Bytes<'f>, types: FxHashMap<u32, Type>) -> Reader<'f> {
        let (mut program, elements, declarations): (Program, _, _) = Default::default();
        // About what a file of this size holds.
        program.reserve(bytes.remaining().len() / 7);
        Reader {
            bytes,
            dialect: Dialect::Vir0,
            program,
            types,
            needs_types: false,
            elements,
            declarations,
            effects: 0,
            depth: 0,
            nesting: 0,
        }
    }

    pub fn is_later(&self) -> bool {
        self.dialect != Dialect::Vir0
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.bytes.offset())
    }

    pub fn ident(&mut self, what: &str) -> Read<Ident> {
        let start = self.bytes.offset();
        let name = self.program.names.intern(self.bytes.str(what)?);
        Ok(Ident {
            name,
            span: self.since(start),
        })
    }

    pub fn word(&mut self, text: &str) -> Ident {
        Ident {
            name: self.program.names.intern(text),
            span: Span::default(),
        }
    }

    pub fn node(&mut self, kind: ExprKind, operands: &[ExprId], start: usize) -> ExprId {
        self.program.add_expr(kind, operands, self.since(start))
    }

    pub fn op(&mut self, op: Op, operands: &[ExprId], start: usize) -> ExprId {
        self.node(ExprKind::Op(op), operands, start)
    }

    pub fn literal(&mut self, literal: Literal) -> ExprId {
        // It is not in the file, so it takes an offset at which no expression is.
        self.program
            .add_expr(ExprKind::Literal(literal), &[], Span::default())
    }

    pub fn construct(&mut self, ty: &str, operands: &[ExprId], start: usize) -> ExprId {
        let ty = self.program.names.intern(ty);
        self.node(ExprKind::Construct(ty), operands, start)
    }

    /// An expression's type, which the first reading does not know.
    pub fn type_of(&mut self, expr: ExprId) -> Option<Type> {
        self.needs_types = true;
        self.types.get(&self.program[expr].span.start).copied()
    }

    /// Adds the one kernel, and drops the binding numbers that say nothing.
    pub fn kernel(&mut self, workgroup: [u32; 3], body: Block) {
        let significant = workgroup.iter().rposition(|&size| size != 1).unwrap_or(0) + 1;
        let given = if workgroup == [64, 1, 1] {
            &[]
        } else {
            &workgroup[..significant]
        };
        let sizes: Vec<ExprId> = given
            .iter()
            .map(|&size| self.literal(Literal::Integer(size.into())))
            .collect();
        let kernel = Kernel {
            workgroup: self.program.add_exprs(&sizes),
            params: Vec::new(),
            over: List::EMPTY,
            body,
            interface: None,
            is_guessed: false,
            is_verbatim: !self.is_later(),
        };
        let name = self.word("main");
        self.program.items.push(Item {
            kind: ItemKind::Kernel(kernel),
            name,
            span: body.span,
        });
        let mut defaults = self
            .program
            .default_bindings()
            .map(|buffer| buffer.2)
            .collect::<Vec<_>>()
            .into_iter();
        for item in &mut self.program.items {
            if let ItemKind::Buffer(buffer) = &mut item.kind {
                let default = defaults.next();
                buffer.binding.take_if(|binding| Some(*binding) == default);
            }
        }
    }

    pub fn header(&mut self) -> Read<()> {
        if self.bytes.present("the op id")? {
            let name = self.ident("the op id")?;
            self.program.items.push(Item {
                kind: ItemKind::Op { short: None },
                name,
                span: name.span,
            });
        }
        Ok(())
    }

    pub fn workgroup(&mut self) -> Read<[u32; 3]> {
        const WHAT: &str = "the workgroup size";
        Ok([
            self.bytes.u32(WHAT)?,
            self.bytes.u32(WHAT)?,
            self.bytes.u32(WHAT)?,
        ])
    }

    pub fn block(&mut self) -> Read<Block> {
        let (start, count) = (self.bytes.offset(), self.bytes.count("statements")?);
        self.nesting += 1;
        if self.nesting > limits::NESTING {
            return Err(Diagnostic::too_nested().into());
        }
        let stmts = (0..count).map(|_| self.stmt()).collect::<Read<Vec<_>>>();
        self.nesting -= 1;
        Ok(self.program.add_block(&stmts?, self.since(start)))
    }

    pub fn stmt(&mut self) -> Read<StmtId> {
        let start = self.bytes.offset();
        if self.program.stmts.len() >= limits::STATEMENTS {
            return Err(Diagnostic::too_many_statements().into());
        }
        let kind = match self.bytes.u8("a statement")? {
            0 => StmtKind::Let {
                name: self.ident("a variable's name")?,
                mutable: false,
                ty: None,
                value: Some(self.expr()?),
            },
            1 => {
                let (name, target) = self.name("a variable's name")?;
                if let Some(&Some(declaration)) = self.declarations.get(name.index())
                    && let StmtKind::Let { mutable, .. } = &mut self.program[declaration].kind
                {
                    *mutable = true;
                }
                StmtKind::Assign {
                    target,
                    op: None,
                    value: self.expr()?,
                }
            }
            2 => {
                let ((buffer, target), value) = (self.element()?, self.expr()?);
                StmtKind::Assign {
                    target,
                    op: None,
                    value: if self.is_later() {
                        self.later_store(buffer, value)
                    } else {
                        value
                    },
                }
            }
            3 => StmtKind::If {
                condition: self.expr()?,
                then: self.block()?,
                otherwise: self.block()?,
            },
            4 => StmtKind::For {
                name: self.ident("a loop's variable")?,
                from: self.expr()?,
                to: self.expr()?,
                step: None,
                body: self.block()?,
            },
            5 => StmtKind::Return(None),
            6 => StmtKind::Block(self.block()?),
            7 => {
                self.ordering(true)?;
                StmtKind::Eval(self.op(Op::Barrier, &[], start))
            }
            tag if self.is_later() => self.later_stmt(tag)?,
            tag => return Err(self.bytes.unknown("statement", tag)),
        };
        let id = self.program.add_stmt(kind, self.since(start));
        if let StmtKind::Let { name, .. } = kind {
            self.declarations
                .resize(self.program.names.iter().len(), None);
            self.declarations[name.name.index()] = Some(id);
        }
        Ok(id)
    }

    fn name(&mut self, what: &str) -> Read<(Name, ExprId)> {
        let Ident { name, span } = self.ident(what)?;
        Ok((name, self.program.add_expr(ExprKind::Name(name), &[], span)))
    }

    /// A buffer's name and an index.
    fn element(&mut self) -> Read<(Name, ExprId)> {
        let start = self.bytes.offset();
        let ((name, buffer), index) = (self.name("a buffer's name")?, self.expr()?);
        Ok((name, self.node(ExprKind::Index, &[buffer, index], start)))
    }

    pub fn expr(&mut self) -> Read<ExprId> {
        self.depth += 1;
        let expr = if self.depth > limits::EXPRESSION_DEPTH {
            Err(Diagnostic::too_deep().into())
        } else {
            self.tagged_expr()
        };
        self.depth -= 1;
        expr
    }

    /// An expression, and whether it has an effect.
    pub fn acting_expr(&mut self) -> Read<(ExprId, bool)> {
        let before = self.effects;
        Ok((self.expr()?, self.effects > before))
    }

    pub fn effect(&mut self, op: Op, operands: &[ExprId], start: usize) -> ExprId {
        self.effects += 1;
        self.op(op, operands, start)
    }

    fn tagged_expr(&mut self) -> Read<ExprId> {
        let start = self.bytes.offset();
        let literal = match self.bytes.u8("an expression")? {
            0 => Literal::U32(self.bytes.u32("a literal")?),
            1 => Literal::I32(self.bytes.u32("a literal")?.cast_signed()),
            2 => Literal::Bool(self.bytes.u8("a literal")? != 0),
            15 => Literal::F32(self.bytes.u32("a literal")?),
            3 => return Ok(self.name("a variable's name")?.1),
            9 => return self.binary(start),
            10 => return self.unary(start),
            12 => return self.select(start),
            tag => return self.other_expr(tag, start),
        };
        Ok(self.node(ExprKind::Literal(literal), &[], start))
    }

    // Kept apart from the cases that nest deeply, so that their stack frames stay small.
    #[inline(never)]
    fn other_expr(&mut self, tag: u8, start: usize) -> Read<ExprId> {
        Ok(match tag {
            4 => {
                let (buffer, load) = self.element()?;
                if self.is_later() {
                    self.later_load(buffer, load, start)
                } else {
                    load
                }
            }
            5 => {
                let buffer = self.name("a buffer's name")?.1;
                self.op(Op::Len, &[buffer], start)
            }
            6..=8 => {
                let axis = self.bytes.u8("an axis")?;
                let letter = "xyz"
                    .get(axis.into()..=axis.into())
                    .ok_or_else(|| self.bytes.error(format_args!("there is no axis {axis}")))?;
                let (field, builtin) = (self.word(letter).name, Builtin::ALL[usize::from(tag - 6)]);
                let id = self.node(ExprKind::Builtin(builtin), &[], start);
                self.node(ExprKind::Field(field), &[id], start)
            }
            11 => {
                let callee = self.ident("a call's op id")?.name;
                let args = (0..self.bytes.count("arguments")?)
                    .map(|_| self.expr())
                    .collect::<Read<Vec<_>>>()?;
                self.node(ExprKind::Call(callee), &args, start)
            }
            13 if self.is_later() => self.later_cast(start)?,
            13 => self.vir0_cast(start)?,
            14 => self.atomic(start)?,
            16 => {
                let operands = [self.expr()?, self.expr()?, self.expr()?];
                self.op(Op::Fma, &operands, start)
            }
            _ if self.is_later() => self.later_expr(tag, start)?,
            _ => return Err(self.bytes.unknown("expression", tag)),
        })
    }

    fn operator(&self, family: Family, tag: u8) -> Option<Op> {
        if self.is_later() {
            Op::from_later(family, tag)
        } else {
            Op::from_vir0(family, tag)
        }
    }

    fn binary(&mut self, start: usize) -> Read<ExprId> {
        let tag = self.bytes.u8("an operator")?;
        let op = match self.operator(Family::Binary, tag) {
            Some(op) if op != Op::Div || !self.is_later() => op,
            _ if self.is_later() => return self.later_binary(tag, start),
            _ => return Err(self.bytes.unknown("binary operator", tag)),
        };
        let (left, (right, acts)) = (self.expr()?, self.acting_expr()?);
        // Skipping an operand that has no effect cannot be told from running it.
        let op = match op {
            Op::Both if !acts => Op::And,
            Op::Either if !acts => Op::Or,
            op => op,
        };
        Ok(self.op(op, &[left, right], start))
    }

    fn unary(&mut self, start: usize) -> Read<ExprId> {
        let tag = self.bytes.u8("an operator")?;
        match self.operator(Family::Unary, tag) {
            Some(op) => self.expr().map(|operand| self.op(op, &[operand], start)),
            None if self.is_later() => self.later_unary(tag, start),
            None => Err(self.bytes.unknown("unary operator", tag)),
        }
    }

    fn select(&mut self, start: usize) -> Read<ExprId> {
        let (condition, then, otherwise) = (self.expr()?, self.acting_expr()?, self.acting_expr()?);
        Ok(self.op(
            if then.1 || otherwise.1 {
                Op::Pick
            } else {
                Op::Choose
            },
            &[condition, then.0, otherwise.0],
            start,
        ))
    }

    fn atomic(&mut self, start: usize) -> Read<ExprId> {
        let tag = self.bytes.u8("an atomic operator")?;
        let op = match self.operator(Family::Atomic, tag) {
            Some(op) => op,
            None if self.is_later() => self.later_atomic(tag)?,
            None => return Err(self.bytes.unknown("atomic operator", tag)),
        };
        self.ordering(false)?;
        let mut operands = vec![self.element()?.1];
        if self.bytes.u8("an atomic")? != 0 {
            operands.push(self.expr()?);
        }
        operands.push(self.expr()?);
        Ok(self.effect(op, &operands, start))
    }
}

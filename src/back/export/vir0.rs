//! Writes a program as a VIR0 file, exactly as it stands.

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::base::limits;
use crate::front::library::Library;
use crate::front::wire::vir0::{ARRAY, ELEMENTS, has_cast};
use crate::ir::visit::{Node, Order, Walk};
use crate::ir::*;
use crate::middle::check::{Facts, analyze};

pub struct Written {
    pub file: Vec<u8>,
    /// What the format cannot hold and the code does not need.
    pub dropped: Option<Diagnostic>,
    /// Where each field of the header and each statement begins in the file, and its place in the source.
    pub landmarks: Vec<(usize, Span, &'static str)>,
}

pub fn write(program: &Program, library: &Library) -> Result<Written> {
    let (facts, errors) = analyze(program, library);
    if !errors.is_empty() {
        return Err(Error(errors));
    }
    let mut is_special: Vec<bool> = program.names.iter().map(|(_, name)| Builtin::named(name).is_some()).collect();
    let values =
        program.items.iter().filter(|item| matches!(item.kind, ItemKind::Const { .. } | ItemKind::Param { .. }));
    values.for_each(|item| is_special[item.name.name.index()] = true);
    let (file, landmarks) =
        (Vec::with_capacity(8 * program.exprs.len() + 128), Vec::with_capacity(program.stmts.len() + 8));
    let mut writer = Writer { program, library, facts, is_special, file, landmarks, locals: Vec::new(), depth: 0 };
    writer.program().map_err(|error| *error)?;
    let has_extras = program.items.iter().any(|item| match &item.kind {
        ItemKind::Buffer(buffer) => buffer.role != Role::Shared && (buffer.length.is_some() || buffer.init.is_some()),
        ItemKind::Kernel(kernel) => !kernel.over.is_empty(),
        _ => false,
    });
    let dropped = has_extras
        .then(|| Diagnostic::note(Code::LeftOut, "VIR0 holds no sizes, sample data or `over`, so they are left out"));
    Ok(Written { file: writer.file, dropped, landmarks: writer.landmarks })
}

type Write = Result<(), Box<Diagnostic>>;

struct Writer<'p> {
    program: &'p Program,
    library: &'p Library,
    facts: Facts,
    /// By name: whether it is that of a constant, a param or a built-in value.
    is_special: Vec<bool>,
    file: Vec<u8>,
    landmarks: Vec<(usize, Span, &'static str)>,
    /// The locals in view that hide a constant or a param.
    locals: Vec<Name>,
    depth: usize,
}

fn cannot(what: impl std::fmt::Display, span: Span) -> Box<Diagnostic> {
    Diagnostic::error(Code::Unsupported, format!("VIR0 cannot hold {what}")).at(span).into()
}

impl<'p> Writer<'p> {
    fn program(&mut self) -> Write {
        let program = self.program;
        let mut kernels = program.items.iter().filter(|item| matches!(item.kind, ItemKind::Kernel(_)));
        let (Some(Item { kind: ItemKind::Kernel(kernel), name, .. }), second) = (kernels.next(), kernels.next()) else {
            return Err(Diagnostic::error(Code::Unsupported, "VIR0 cannot hold a program without a kernel").into());
        };
        if kernel.interface.is_some() {
            return Err(cannot("a vertex or fragment stage", name.span));
        } else if let Some(second) = second {
            return Err(cannot("a second kernel or stage", second.name.span));
        } else if let Some((run, _)) = program.run() {
            return Err(cannot("a `run` block", run.name.span));
        }
        self.mark(Span::default(), "magic, version and op id");
        self.file.extend(b"VIR0\x01\0");
        self.file.push(program.op_id().is_some().into());
        program.op_id().into_iter().for_each(|id| self.str(id));
        self.mark(Span::default(), "buffer count");
        self.u32(program.default_bindings().count() as u32);
        let result = program.default_bindings().position(|(_, buffer, _)| buffer.role == Role::Out);
        for (position, (item, buffer, default)) in program.default_bindings().enumerate() {
            self.mark(item.span, "buffer");
            self.str(&program[item.name.name]);
            self.u32(buffer.binding.unwrap_or(default));
            self.file.push([0, 2, 1, 1, 1, 3][buffer.role as usize]);
            // The checker numbers a program's own buffers first, and in order.
            let memories = self.facts.module.memories.iter();
            let memory = memories
                .filter(|memory| !matches!(memory.space, crate::middle::typed::Space::Table { .. }))
                .nth(position);
            let (element, count) =
                memory.map_or((Element::Byte, None), |memory| (memory.element, memory.fixed_length()));
            match buffer.array {
                Some(size) => self.tagged(ARRAY, size),
                None => self.ty(element, buffer.element.span)?,
            }
            self.u32(count.unwrap_or(0));
            self.file.push((result == Some(position)).into());
        }
        self.mark(name.span, "workgroup size, statement count");
        self.facts.module.kernels[0].workgroup.into_iter().for_each(|size| self.u32(size));
        self.block(kernel.body)
    }

    fn mark(&mut self, span: Span, what: &'static str) {
        self.landmarks.push((self.file.len(), span, what));
    }

    fn u32(&mut self, value: u32) {
        self.file.extend(value.to_le_bytes());
    }

    fn tagged(&mut self, tag: u8, value: u32) {
        self.file.push(tag);
        self.u32(value);
    }

    fn str(&mut self, text: &str) {
        self.u32(text.len() as u32);
        self.file.extend(text.as_bytes());
    }

    fn named(&mut self, tag: u8, name: Name) {
        self.file.push(tag);
        self.str(&self.program[name]);
    }

    fn ty(&mut self, ty: impl Into<Element>, span: Span) -> Write {
        let name = ty.into().to_string();
        let tag = ELEMENTS
            .iter()
            .position(|known| *known == name)
            .ok_or_else(|| cannot(format_args!("the type {name}"), span))?;
        self.file.push(tag as u8);
        Ok(())
    }

    fn type_of(&self, expr: ExprId) -> Type {
        self.facts.types[expr.index()].unwrap_or(Type::NONE)
    }

    fn acts(&self, expr: ExprId) -> bool {
        let is_effect = |expr: ExprId| matches!(self.program[expr].kind, ExprKind::Op(op) if op.has_effect());
        Walk::new(self.program, Node::Expr(expr))
            .any(|event| matches!(event, (Order::Pre, Node::Expr(expr)) if is_effect(expr)))
    }

    fn global(&self, name: Name) -> Option<&'p ItemKind> {
        let is_value = |item: &&Item| matches!(item.kind, ItemKind::Const { .. } | ItemKind::Param { .. });
        self.program.items.iter().filter(is_value).find(|item| item.name.name == name).map(|item| &item.kind)
    }

    fn declare(&mut self, name: Name) {
        if self.is_special[name.index()] {
            self.locals.push(name);
        }
    }

    fn block(&mut self, block: Block) -> Write {
        let outer = self.locals.len();
        self.u32(block.stmts.len() as u32);
        self.program[block].iter().try_for_each(|&stmt| self.stmt(stmt))?;
        self.locals.truncate(outer);
        Ok(())
    }

    fn stmt(&mut self, id: StmtId) -> Write {
        let (program, Stmt { kind, span }) = (self.program, self.program[id]);
        self.mark(span, "statement");
        match kind {
            StmtKind::Let { name, ty, value, .. } => {
                self.named(0, name.name);
                match (value, ty) {
                    (Some(value), _) => self.expr(value)?,
                    (None, Some(TypeName { base, length: None }))
                        if let Some(ty) = Type::parse(&program[base.name], |_| None) =>
                    {
                        self.literal(Literal::Integer(0), ty, span)?;
                    }
                    _ => return Err(cannot("a variable of this type", span)),
                }
                self.declare(name.name);
            }
            StmtKind::Assign { target, op, value } => {
                match program[target].kind {
                    ExprKind::Name(name) => self.named(1, name),
                    _ => self.element(2, target)?,
                }
                match op {
                    Some(_) if self.acts(target) => {
                        return Err(cannot("a compound assignment whose index has an effect", span));
                    }
                    Some(op) => self.op(op, &[target, value], span)?,
                    None => self.expr(value)?,
                }
            }
            StmtKind::If { condition, then, otherwise } => {
                self.file.push(3);
                self.expr(condition)?;
                self.block(then)?;
                self.block(otherwise)?;
            }
            StmtKind::For { from, .. } if self.type_of(from) == Type::I32 => {
                return Err(cannot("a loop over i32", span));
            }
            StmtKind::For { name, from, to, body } => {
                self.named(4, name.name);
                self.exprs(&[from, to])?;
                let outer = self.locals.len();
                self.declare(name.name);
                self.block(body)?;
                self.locals.truncate(outer);
            }
            StmtKind::Return(_) => self.file.push(5),
            StmtKind::Block(body) => {
                self.file.push(6);
                self.block(body)?;
            }
            StmtKind::Eval(value) if program[value].kind == ExprKind::Op(Op::Barrier) => self.file.push(7),
            // VIR0 has no bare expression, so its value gets a name that nothing else has.
            StmtKind::Eval(value) => {
                let unused = (0..)
                    .map(|attempt| format!("unused_{}{}", id.0, "_".repeat(attempt)))
                    .find(|name| program.names.find(name).is_none());
                self.file.push(0);
                self.str(&unused.unwrap_or_default());
                self.expr(value)?;
            }
            StmtKind::Break => return Err(cannot("`break`", span)),
            StmtKind::Continue => return Err(cannot("`continue`", span)),
        }
        Ok(())
    }

    fn buffer(&mut self, tag: u8, name: ExprId) -> Write {
        match self.program[name].kind {
            ExprKind::Name(buffer) if self.facts.types[name.index()].is_none() && self.global(buffer).is_none() => {
                self.named(tag, buffer);
                Ok(())
            }
            _ => Err(cannot("arrays, or the parts of a vector", self.program[name].span)),
        }
    }

    /// Writes a tag, then the name and the index of `buffer[i]`.
    fn element(&mut self, tag: u8, place: ExprId) -> Write {
        let &[buffer, index] = self.program.operands(place) else {
            return Err(cannot("the parts of a vector", self.program[place].span));
        };
        self.buffer(tag, buffer)?;
        self.expr(index)
    }

    fn exprs(&mut self, exprs: &[ExprId]) -> Write {
        exprs.iter().try_for_each(|&expr| self.expr(expr))
    }

    fn expr(&mut self, id: ExprId) -> Write {
        // Constants are written out at each use, so a small text can make a deep or a huge file.
        if self.depth >= limits::EXPRESSION_DEPTH {
            return Err(Diagnostic::too_deep().at(self.program[id].span).into());
        } else if self.file.len() > limits::SOURCE_BYTES {
            return Err(Diagnostic::too_large("the file").into());
        }
        self.depth += 1;
        let written = self.tagged_expr(id);
        self.depth -= 1;
        written
    }

    fn tagged_expr(&mut self, id: ExprId) -> Write {
        let (program, Expr { kind, span, .. }) = (self.program, self.program[id]);
        let (operands, ty) = (program.operands(id), self.type_of(id));
        match (kind, operands) {
            (ExprKind::Literal(literal), _) => self.literal(literal, ty, span),
            (ExprKind::Name(name), _) if self.is_special[name.index()] && !self.locals.contains(&name) => {
                self.special_name(name, ty, span)
            }
            (ExprKind::Name(name), _) => {
                self.named(3, name);
                Ok(())
            }
            (ExprKind::Index, _) => self.element(4, id),
            (ExprKind::Op(op), _) => self.op(op, operands, span),
            (ExprKind::Field(field), &[base]) => {
                let builtin = match program[base].kind {
                    ExprKind::Builtin(builtin) => Some(builtin),
                    ExprKind::Name(name) if !self.locals.contains(&name) => Builtin::named(&program[name]),
                    _ => None,
                };
                let (Some(builtin @ (Builtin::Gid | Builtin::Wid | Builtin::Lid)), &[axis @ b'x'..=b'z']) =
                    (builtin, program[field].as_bytes())
                else {
                    return Err(cannot(
                        format_args!(
                            "{} of anything but `gid`, `wid` or `lid`",
                            quoted(&format!(".{}", &program[field]))
                        ),
                        span,
                    ));
                };
                self.file.extend([6 + builtin as u8, axis - b'x']);
                Ok(())
            }
            (ExprKind::Construct(_) | ExprKind::Bitcast(_), &[value]) => {
                let (from, keeps_bits) = (self.type_of(value), matches!(kind, ExprKind::Bitcast(_)));
                let crosses_float = (from.scalar == Scalar::F32) != (ty.scalar == Scalar::F32);
                if !has_cast(from, ty) || (crosses_float && !keeps_bits) {
                    return Err(cannot(format_args!("this conversion from {from} to {ty}"), span));
                }
                self.file.push(13);
                self.ty(ty, span).and_then(|()| self.expr(value))
            }
            (ExprKind::Call(callee), _) => {
                let is_own = program
                    .items
                    .iter()
                    .any(|item| item.name.name == callee && matches!(item.kind, ItemKind::Function(_)));
                let callable = |id: &&str| !is_own && (id.starts_with("primitive.") || id.starts_with("rule."));
                let Some(op) = self.library.get(&program[callee]).map(|op| &*op.id).filter(callable) else {
                    return Err(cannot(format_args!("a call of the function {}", quoted(&program[callee])), span));
                };
                self.file.push(11);
                self.str(op);
                self.u32(operands.len() as u32);
                self.exprs(operands)
            }
            (ExprKind::Builtin(builtin), _) => Err(cannot(format_args!("`{}` as a value", builtin.name()), span)),
            (ExprKind::Opaque(_), _) => Err(cannot("an extension's node", span)),
            _ => Err(cannot(format_args!("a {ty} made of parts"), span)),
        }
    }

    fn special_name(&mut self, name: Name, ty: Type, span: Span) -> Write {
        match self.global(name) {
            Some(&ItemKind::Const { value, .. }) => match self.program[value].kind {
                ExprKind::Literal(literal) => self.literal(literal, ty, span),
                _ if self.type_of(value) == ty => {
                    let locals = std::mem::take(&mut self.locals);
                    self.expr(value).map(|()| self.locals = locals)
                }
                _ => Err(cannot("a constant that changes its type", span)),
            },
            Some(_) => Err(cannot(format_args!("the param {}", quoted(&self.program[name])), span)),
            None => Err(cannot(format_args!("{} as a value", quoted(&self.program[name])), span)),
        }
    }

    fn literal(&mut self, literal: Literal, ty: Type, span: Span) -> Write {
        match (literal, ty) {
            (Literal::Bool(value), _) => self.file.extend([2, value.into()]),
            (Literal::U32(value), _) => self.tagged(0, value),
            (Literal::I32(value), _) => self.tagged(1, value.cast_unsigned()),
            (Literal::F32(bits), _) => self.tagged(15, bits),
            (Literal::Integer(value), Type::I32) => self.tagged(1, value as u32),
            (Literal::Integer(value), Type::F32) => self.tagged(15, (value as f32).to_bits()),
            (Literal::Integer(value) | Literal::U64(value), _) => {
                let value = u32::try_from(value).map_err(|_| cannot("a literal of more than 32 bits", span))?;
                if ty != Type::U32 {
                    self.file.push(13);
                    self.ty(ty, span)?;
                }
                self.tagged(0, value);
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op, operands: &[ExprId], span: Span) -> Write {
        let eager = match op {
            Op::And | Op::Or | Op::Choose | Op::Select
                if operands[usize::from(op != Op::Select)..].iter().any(|&operand| self.acts(operand)) =>
            {
                return Err(cannot(
                    format_args!("`{}` with an effect that it may skip or reorder", op.spelling()),
                    span,
                ));
            }
            Op::And => Op::Both,
            Op::Or => Op::Either,
            op => op,
        };
        match (eager, eager.vir0_tag(), operands) {
            (Op::Len, _, &[buffer]) => return self.buffer(5, buffer),
            (Op::Select, _, &[otherwise, then, condition]) => {
                return self.op(Op::Pick, &[condition, then, otherwise], span);
            }
            (Op::Choose | Op::Pick, ..) => self.file.push(12),
            (Op::Fma, ..) => self.file.push(16),
            (_, Some((Family::Atomic, tag)), &[place, ref values @ ..]) => {
                self.file.push(14);
                self.element(tag, place)?;
                self.file.push((values.len() == 2).into());
                return self.exprs(values);
            }
            (_, Some(_), _)
                if let Some(wide) = operands.iter().map(|&operand| self.type_of(operand)).find(|ty| ty.words() > 1) =>
            {
                return Err(cannot(format_args!("`{}` on {wide}", op.spelling()), span));
            }
            (_, Some((family, tag)), _) => self.file.extend([if family == Family::Binary { 9 } else { 10 }, tag]),
            _ => return Err(cannot(format_args!("`{}`", op.spelling()), span)),
        }
        self.exprs(operands)
    }
}

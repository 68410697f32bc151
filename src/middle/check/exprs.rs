//! Checks expressions, moving their effects into statements so that operands still run once, left
//! to right.

use smallvec::{SmallVec, smallvec};

use super::scope::Meaning;
use super::unit::{Global, Namespace};
use super::{Check, Checker, Context, Cost, Reported};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::value::{number, round_to_half};
use crate::ir::{Builtin, Domain, ExprId, ExprKind, ItemKind, Literal, Name, Scalar, Span, Type};
use crate::middle::typed::*;

pub(super) type Ids = SmallVec<[Id; 4]>;

/// Where an operand's unsuffixed literals get their type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    /// From the other operands that are `Alike`, or else from the context.
    Alike,
    Scalar(Scalar),
    Default,
}

pub(super) enum Indexed {
    Memory(MemoryId),
    Value(Id),
}

impl Checker<'_> {
    /// Checks a value. `hint` is the type that its context gives unsuffixed literals.
    pub(super) fn expr(&mut self, expr: ExprId, hint: Option<Scalar>) -> Check<Id> {
        let shape = self.unit().shapes[expr.index()];
        if hint.is_none() && shape.is_negative && shape.is_wide {
            return self.fail_with(
                Code::TypeMismatch,
                "this does not fit i32",
                "write one of its numbers as a float",
                self.span(expr),
            );
        }
        let id = self.value_or_none(expr, hint.or(shape.default_scalar()))?;
        self.note_sign(expr, id, shape.is_negative);
        if self.ty(id) == Type::NONE {
            self.fail(Code::TypeMismatch, "this gives no value", self.span(expr))
        } else {
            Ok(id)
        }
    }

    /// The type that keeps the values of some expressions, where they have no other and that is not
    /// `u32`.
    pub(super) fn default_scalar(&self, exprs: &[ExprId]) -> Option<Scalar> {
        exprs
            .iter()
            .find_map(|expr| self.unit().shapes[expr.index()].default_scalar())
    }

    pub(super) fn expr_as(&mut self, expr: ExprId, ty: Type) -> Check<Id> {
        let id = self.expr(expr, Some(ty.scalar))?;
        self.coerce(id, ty)
    }

    pub(super) fn condition(&mut self, expr: ExprId) -> Check<Id> {
        let id = self.expr(expr, None)?;
        self.truth(id)
    }

    pub(super) fn index(&mut self, expr: ExprId) -> Check<Id> {
        let id = self.expr(expr, None)?;
        self.count(id, "an index")
    }

    pub(super) fn value_or_none(&mut self, expr: ExprId, hint: Option<Scalar>) -> Check<Id> {
        self.descend(expr, |checker| checker.dispatch_expr(expr, hint))
    }

    /// Goes one level into an expression, counting it and noting its type.
    pub(super) fn descend(
        &mut self,
        expr: ExprId,
        check: impl FnOnce(&mut Self) -> Check<Id>,
    ) -> Check<Id> {
        self.frame.exprs += 1;
        let checked = self
            .spend(
                Cost {
                    operations: 1,
                    ..Cost::default()
                },
                self.span(expr),
            )
            .and_then(|()| check(self));
        self.frame.exprs -= 1;
        let ty = self.ty(checked?);
        if let Some(facts) = self.facts() {
            facts.types[expr.index()] = Some(ty);
        }
        checked
    }

    fn dispatch_expr(&mut self, expr: ExprId, hint: Option<Scalar>) -> Check<Id> {
        let (program, span) = (self.frame.program, self.span(expr));
        let operands = program.operands(expr);
        match program[expr].kind {
            ExprKind::Literal(literal) => self.literal(literal, false, hint, span),
            ExprKind::Name(name) => self.name(name, hint, span),
            ExprKind::Builtin(builtin) => self.builtin(builtin, span),
            ExprKind::Field(field) => self.field(operands[0], field, span),
            ExprKind::Index => self.load(operands[0], operands[1], span),
            ExprKind::Op(op) => self.op(op, operands, hint, span),
            ExprKind::Call(callee) => self.call(callee, operands, hint, span),
            ExprKind::Construct(ty) => self.construct(ty, operands, hint, span),
            ExprKind::Bitcast(ty) => self.bitcast(ty, operands, span),
            ExprKind::List => self.array(operands, hint, span),
            ExprKind::Opaque(extension) => {
                self.opaque(&program.extensions[extension as usize], operands, span)
            }
            ExprKind::String(_) => self.fail(
                Code::Misplaced,
                "text can only fill a `bytes` buffer, or be a message",
                span,
            ),
            ExprKind::Range { .. } => self.fail(Code::Misplaced, "a range cannot stand here", span),
            ExprKind::Named(_) => self.fail(
                Code::Misplaced,
                "only the params of an op, and of `random`, go by name",
                span,
            ),
            ExprKind::Missing => Err(Reported),
        }
    }

    /// Checks operands in order. One that read memory is held in a variable if a later one has an
    /// effect.
    pub(super) fn operands(
        &mut self,
        exprs: &[ExprId],
        hint: Option<Scalar>,
        want: impl Fn(usize) -> Want,
    ) -> Check<Ids> {
        let shapes = &self.unit().shapes;
        let acts = exprs.iter().any(|expr| shapes[expr.index()].acts);
        // The commonest case by far: two operands of one type, the first of which has it, and no
        // memory.
        if let &[left, right] = exprs
            && !shapes[left.index()].flexible
            && (want(0), want(1)) == (Want::Alike, Want::Alike)
            && !shapes[right.index()].reads
            && !shapes[left.index()].reads
        {
            let left = self.expr(left, hint);
            let right = self.expr(right, left.map_or(hint, |left| Some(self.ty(left).scalar)));
            return Ok(Ids::from_buf_and_len([left?, right?, Id(0), Id(0)], 2));
        }
        let mut checked: SmallVec<[(Option<Check<Id>>, usize); 4]> =
            SmallVec::with_capacity(exprs.len());
        let mut alike = None;
        for (position, &expr) in exprs.iter().enumerate() {
            let shape = self.unit().shapes[expr.index()];
            let id = match want(position) {
                // It waits to learn its type from a later operand.
                Want::Alike if alike.is_none() && shape.flexible && !(shape.reads && acts) => None,
                Want::Alike => Some(
                    self.expr(expr, alike.or(hint))
                        .inspect(|&id| alike = alike.or(Some(self.ty(id).scalar))),
                ),
                Want::Scalar(scalar) => Some(self.expr(expr, Some(scalar))),
                Want::Default => Some(self.expr(expr, None)),
            };
            checked.push((id, self.frame.out.len()));
        }
        let end = self.frame.out.len();
        let waiting = exprs
            .iter()
            .zip(&checked)
            .filter(|(_, checked)| checked.0.is_none());
        let scalar = alike.or(hint).or_else(|| {
            waiting
                .into_iter()
                .find_map(|(&expr, _)| self.default_scalar(&[expr]))
        });
        let mut ids: Ids = smallvec![Id(0); exprs.len()];
        let mut outcome = Ok(());
        for (position, (id, mark)) in checked.into_iter().enumerate().rev() {
            match id.unwrap_or_else(|| self.expr(exprs[position], scalar)) {
                Ok(id) if mark < end && self.module[id].reads => {
                    ids[position] = self.pin_at(mark, id)
                }
                Ok(id) => ids[position] = id,
                Err(reported) => outcome = Err(reported),
            }
        }
        outcome.map(|()| ids)
    }

    fn pin_at(&mut self, mark: usize, id: Id) -> Id {
        let pinned = self.pin(id, "earlier");
        self.frame.out[mark..].rotate_right(1);
        pinned
    }

    /// Emits a hidden variable that holds a value.
    pub(super) fn temporary(&mut self, value: Id, name: &str) -> VarId {
        let var = self
            .module
            .add_var(name.into(), self.ty(value), Some(value));
        self.module[var].is_hidden = true;
        self.emit(StmtKind::Let(var, value), self.module[value].origin.span);
        var
    }

    /// A value that can be used again at no cost, and that no effect changes.
    pub(super) fn pin(&mut self, id: Id, name: &str) -> Id {
        let is_leaf = |id: Id| {
            matches!(
                self.module[id].kind,
                Kind::Const(_) | Kind::Var(_) | Kind::Param(_) | Kind::Builtin(_)
            )
        };
        if is_leaf(id)
            || (matches!(self.module[id].kind, Kind::Swizzle(_))
                && is_leaf(self.module.operands(id)[0]))
        {
            return id;
        }
        let var = self.temporary(id, name);
        self.read(var, self.module[id].origin.span)
    }

    /// Runs an effect here, and gives what stands for its value.
    pub(super) fn effect(&mut self, id: Id, name: &str) -> Id {
        if self.ty(id) != Type::NONE {
            return self.pin(id, name);
        }
        self.emit(StmtKind::Eval(id), self.module[id].origin.span);
        id
    }

    pub(super) fn read(&mut self, var: VarId, span: Span) -> Id {
        self.add(Kind::Var(var), self.module[var].ty, &[], span)
    }

    pub(super) fn on_device(&mut self, what: impl std::fmt::Display, span: Span) -> Check<()> {
        match self.frame.context {
            Context::Device(_) => Ok(()),
            _ => self.fail(
                Code::Misplaced,
                format!("{what} can only be used in a kernel or a function"),
                span,
            ),
        }
    }

    pub(super) fn literal(
        &mut self,
        literal: Literal,
        negated: bool,
        hint: Option<Scalar>,
        span: Span,
    ) -> Check<Id> {
        let (scalar, bits) = match literal {
            Literal::Bool(value) => (Scalar::Bool, value.into()),
            Literal::U32(value) => (Scalar::U32, value.into()),
            Literal::I32(value) => (Scalar::I32, value.cast_unsigned().into()),
            Literal::F32(bits) => (Scalar::F32, bits.into()),
            Literal::F16(bits) => (Scalar::F16, bits.into()),
            Literal::U64(value) => (Scalar::U64, value),
            Literal::Integer(value) => {
                let scalar = hint
                    .filter(|&scalar| scalar != Scalar::Bool)
                    .unwrap_or(Scalar::U32);
                let (most, bits) = match scalar {
                    Scalar::F32 => (u64::MAX, (value as f32).to_bits().into()),
                    Scalar::F16 => (65504, round_to_half(value as f32).to_bits().into()),
                    Scalar::U64 => (u64::MAX, value),
                    Scalar::I32 => (i32::MAX as u64 + u64::from(negated), value),
                    _ => (u32::MAX.into(), value),
                };
                if value > most {
                    let hint = match scalar {
                        Scalar::I32 => "cast it, as in `i32(0xffffffffu)`",
                        Scalar::F16 => "the greatest is 65504",
                        _ => "a u64 literal ends in `u64`",
                    };
                    return self.fail_with(
                        Code::TypeMismatch,
                        format!("{value} does not fit {}", scalar.name()),
                        hint,
                        span,
                    );
                }
                (scalar, bits)
            }
        };
        Ok(self.constant(
            Type::scalar(scalar),
            &[bits as u32, (bits >> 32) as u32][..scalar.words()],
            span,
        ))
    }

    pub(super) fn local(&mut self, name: Name, span: Span) -> Option<Check<Meaning>> {
        let local = self.scope.get(name)?;
        if let Some(facts) = self.facts() {
            facts.uses.push((span, local.span));
        }
        Some(local.meaning)
    }

    fn name(&mut self, name: Name, hint: Option<Scalar>, span: Span) -> Check<Id> {
        let param = match self.local(name, span).transpose()? {
            Some(Meaning::Fixed(var, _) | Meaning::Mutable(var, _)) => {
                return Ok(self.read(var, span));
            }
            Some(Meaning::Param(param)) => param,
            Some(Meaning::Memory(memory, _)) => return self.whole_table(name, memory, span),
            None => match self.global(Namespace::Value, name, span).transpose()? {
                Some(Global::Param(param)) => param,
                Some(Global::Const(var)) => return Ok(self.named_constant(name, var, hint, span)),
                Some(Global::Memory(memory, _)) => return self.whole_table(name, memory, span),
                _ if let Some(builtin) = Builtin::named(self.text(name)) => {
                    return self.builtin(builtin, span);
                }
                _ => return Err(self.unknown_name(name, span)),
            },
        };
        Ok(self.add(Kind::Param(param), self.module[param].ty, &[], span))
    }

    /// A constant made of unsuffixed literals takes its type from its context, as they do.
    fn named_constant(&mut self, name: Name, var: VarId, hint: Option<Scalar>, span: Span) -> Id {
        let id = self.read(var, span);
        let unit = self.unit();
        let ItemKind::Const { ty: None, value } =
            unit.program.items[unit.items[&(Namespace::Value, name)]].kind
        else {
            return id;
        };
        let is_large = self
            .module
            .constant(id)
            .is_some_and(|words| words[0].cast_signed() < 0);
        let fits = match (self.ty(id).scalar, hint) {
            (_, None | Some(Scalar::Bool)) => false,
            (scalar, Some(Scalar::F16)) => self
                .module
                .constant(id)
                .is_some_and(|words| number(scalar, words).abs() <= 65504.0),
            (Scalar::U32, Some(Scalar::I32)) => !is_large,
            (Scalar::U64, Some(Scalar::U32 | Scalar::I32)) => {
                self.module.constant(id).is_some_and(|words| words[1] == 0)
            }
            _ => true,
        };
        match hint {
            Some(scalar) if fits && unit.shapes[value.index()].flexible => self.convert(id, scalar),
            _ => id,
        }
    }

    fn whole_table(&mut self, name: Name, memory: MemoryId, span: Span) -> Check<Id> {
        let (name, Memory { element, space, .. }) = (self.text(name), &self.module[memory]);
        let Space::Table { length, words } = *space else {
            let hint =
                format!("take an element with `{name}[i]`, or its length with `len({name})`");
            return self.fail_with(
                Code::TypeMismatch,
                format!("{} is a buffer, not a value", quoted(name)),
                hint,
                span,
            );
        };
        Ok(self.add(
            Kind::Const(words),
            Type::array(element.ty(), length),
            &[],
            span,
        ))
    }

    pub(super) fn unknown_name(&mut self, name: Name, span: Span) -> Reported {
        let (program, text) = (self.frame.program, self.text(name));
        let globals = program.items.iter().map(|item| item.name.name);
        let known: Vec<&str> = self
            .scope
            .names()
            .chain(globals)
            .take(1000)
            .map(|name| &program[name])
            .collect();
        let error = Diagnostic::error(
            Code::UnknownName,
            format!("nothing is named {}", quoted(text)),
        );
        let error = match &**text {
            "global_id" | "global_invocation_id" | "threadIdx" => {
                error.hint("the ids are `gid`, `wid` and `lid`")
            }
            "default" => error.hint("in a switch, `default` has a block of its own"),
            "fallthrough" => {
                error.hint("no case falls through; list its values, as in `case 1, 2`")
            }
            _ if self.unit().items.contains_key(&(Namespace::Struct, name)) => error.hint(format!(
                "it is a struct; make a value of it with `{text}(…)`"
            )),
            _ => error.suggest(
                text,
                known.into_iter().chain(Builtin::ALL.map(Builtin::name)),
            ),
        };
        self.report(error, span)
    }

    fn builtin(&mut self, builtin: Builtin, span: Span) -> Check<Id> {
        self.on_device(format_args!("`{}`", builtin.name()), span)?;
        Ok(self.add(Kind::Builtin(builtin), builtin.ty(), &[], span))
    }

    fn field(&mut self, base: ExprId, field: Name, span: Span) -> Check<Id> {
        if let ExprKind::Name(name) = self.frame.program[base].kind
            && self.scope.get(name).is_none()
            && !self.unit().items.contains_key(&(Namespace::Value, name))
            && let Some(ty) = self.named_type(self.text(name))
        {
            return self.property(ty, field, span);
        }
        let base = self.expr(base, None)?;
        self.member(base, field, span)
    }

    /// A field of a struct, or components of a vector.
    pub(super) fn member(&mut self, base: Id, field: Name, span: Span) -> Check<Id> {
        if !self.ty(base).is_struct() {
            return self.swizzle(base, field, span);
        }
        let name = self.text(field);
        let start = span.end.saturating_sub(name.len() as u32).max(span.start);
        let number = self.field_number(self.ty(base), name, Span { start, ..span })?;
        let index = self.constant(Type::U32, &[number as u32], span);
        Ok(self.part(base, index, span))
    }

    /// A part of a value. Of a load, that is a load of less.
    pub(super) fn part(&mut self, whole: Id, index: Id, span: Span) -> Id {
        let ty = self.module.step(self.ty(whole), index).part.ty;
        match self.module[whole].kind {
            kind @ Kind::Load(_) => {
                let path: Ids = self
                    .module
                    .operands(whole)
                    .iter()
                    .copied()
                    .chain([index])
                    .collect();
                self.add(kind, ty, &path, span)
            }
            _ => self.add(Kind::Index, ty, &[whole, index], span),
        }
    }

    /// `u32.max`, `T.is_float`.
    fn property(&mut self, ty: Type, field: Name, span: Span) -> Check<Id> {
        let (least, greatest) = match ty.scalar {
            Scalar::Bool => (Literal::Bool(false), Literal::Bool(true)),
            Scalar::U32 => (Literal::U32(0), Literal::U32(u32::MAX)),
            Scalar::I32 => (Literal::I32(i32::MIN), Literal::I32(i32::MAX)),
            Scalar::F32 => (
                Literal::F32(f32::MIN.to_bits()),
                Literal::F32(f32::MAX.to_bits()),
            ),
            Scalar::F16 => (
                Literal::F16((-65504f32).to_bits()),
                Literal::F16(65504f32.to_bits()),
            ),
            Scalar::U64 => (Literal::U64(0), Literal::U64(u64::MAX)),
        };
        let literal = match &**self.text(field) {
            "min" if ty.is_scalar() => least,
            "max" if ty.is_scalar() => greatest,
            "is_float" => Literal::Bool(ty.scalar.is_float()),
            "is_signed" => Literal::Bool(Domain::Signed.contains(ty.scalar)),
            _ => {
                return self.fail(
                    Code::UnknownName,
                    "a scalar type has `min`, `max`, `is_float` and `is_signed`",
                    span,
                );
            }
        };
        self.literal(literal, false, None, span)
    }

    fn swizzle(&mut self, base: Id, field: Name, span: Span) -> Check<Id> {
        let (ty, text) = (self.ty(base), self.text(field));
        let picks = ["xyzw", "rgba"]
            .into_iter()
            .filter(|_| ty.is_vector() && (1..=4).contains(&text.len()))
            .find_map(|letters| {
                let mut picks = [0; 4];
                for (pick, letter) in picks.iter_mut().zip(text.chars()) {
                    *pick = letters[..ty.rows.into()].find(letter)? as u8;
                }
                Some(picks)
            });
        match (picks, self.module[base].kind) {
            (Some(picks), _) => Ok(self.add(
                Kind::Swizzle(picks),
                Type::vector(ty.scalar, text.len() as u8),
                &[base],
                span,
            )),
            (None, Kind::Var(var))
                if let Some(builtin) = Builtin::named(&self.module[var].name) =>
            {
                let hint = format!(
                    "a variable hides the built-in here; write `@{}`",
                    builtin.name()
                );
                self.fail_with(
                    Code::TypeMismatch,
                    format!("{ty} has no component {}", quoted(text)),
                    hint,
                    span,
                )
            }
            (None, _) => self.fail(
                Code::TypeMismatch,
                format!("{ty} has no component {}", quoted(text)),
                span,
            ),
        }
    }

    /// The memory that an expression names, and whether it is writable. Wire files may give a
    /// variable and a buffer the same name, so only a local array or matrix hides one.
    pub(super) fn memory_named(&mut self, expr: ExprId) -> Option<Check<(MemoryId, bool)>> {
        let ExprKind::Name(name) = self.frame.program[expr].kind else {
            return None;
        };
        let local = self.scope.get(name).map(|local| local.meaning);
        match local {
            Some(Ok(Meaning::Memory(memory, writable))) => {
                self.local(name, self.span(expr));
                return Some(Ok((memory, writable)));
            }
            Some(Ok(Meaning::Fixed(var, _) | Meaning::Mutable(var, _)))
                if !self.module[var].ty.is_plain() =>
            {
                return None;
            }
            _ => {}
        }
        match self.global(Namespace::Value, name, self.span(expr))? {
            Ok(Global::Memory(memory, writable)) => Some(Ok((memory, writable))),
            Ok(_) => None,
            Err(reported) => Some(Err(reported)),
        }
    }

    fn load(&mut self, base: ExprId, index: ExprId, span: Span) -> Check<Id> {
        if let Some(memory) = self.memory_named(base) {
            let index = self.index(index)?;
            return self.indexed(Indexed::Memory(memory?.0), index, span);
        }
        let ids = self.operands(&[base, index], None, |_| Want::Default)?;
        let index = self.count(ids[1], "an index")?;
        self.indexed(Indexed::Value(ids[0]), index, span)
    }

    pub(super) fn indexed(&mut self, base: Indexed, index: Id, span: Span) -> Check<Id> {
        match base {
            Indexed::Memory(memory) => {
                match (&self.module[memory].space, self.frame.context) {
                    (Space::Table { .. }, _) => {}
                    (Space::Buffer(_), Context::Run) if self.frame.is_asking => {}
                    (Space::Buffer(_), Context::Run) => {
                        let message = "in `run`, only a condition can read a buffer";
                        let hint =
                            "test it in an `if`, a `while` or an `assert`, or read it in a kernel";
                        return self.fail_with(Code::Misplaced, message, hint, span);
                    }
                    _ => self.on_device("a buffer's contents", span)?,
                }
                Ok(self.add(
                    Kind::Load(memory),
                    self.module[memory].element.ty(),
                    &[index],
                    span,
                ))
            }
            Indexed::Value(base) => match self.ty(base).parts() {
                Some(_) => Ok(self.part(base, index, span)),
                None if self.ty(base).is_struct() => self.fail_with(
                    Code::TypeMismatch,
                    format!("{} cannot be indexed", self.ty(base)),
                    format!("name a field, as in `{}`", self.ty(base).selector(0)),
                    span,
                ),
                None => self.fail(
                    Code::TypeMismatch,
                    format!("{} cannot be indexed", self.ty(base)),
                    span,
                ),
            },
        }
    }

    /// The type that the literals of `[[1, 2], [0.5, -1]]` need, though the first row does not say.
    fn scalar_of_rows(&self, rows: &[ExprId]) -> Option<Scalar> {
        let program = self.frame.program;
        let is_list = |&expr: &ExprId| program[expr].kind == ExprKind::List;
        let mut numbers: Vec<ExprId> = rows.iter().copied().filter(is_list).collect();
        while numbers.first().is_some_and(is_list) {
            numbers = numbers
                .iter()
                .flat_map(|&row| program.operands(row))
                .copied()
                .collect();
        }
        let is_float =
            |&expr: &ExprId| matches!(program[expr].kind, ExprKind::Literal(Literal::F32(_)));
        if numbers.iter().any(is_float) {
            Some(Scalar::F32)
        } else {
            self.default_scalar(&numbers)
        }
    }

    fn array(&mut self, elements: &[ExprId], hint: Option<Scalar>, span: Span) -> Check<Id> {
        self.array_of(Type::U32, elements.len(), span)?;
        let hint = hint.or_else(|| self.scalar_of_rows(elements));
        let mut ids = self.operands(elements, hint, |_| Want::Alike)?;
        let element = self.unify(&mut ids, "the elements of an array", span)?;
        let ty = self.array_of(element, ids.len(), span)?;
        Ok(self.add(Kind::Construct, ty, &ids, span))
    }
}

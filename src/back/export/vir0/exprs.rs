//! Writes names, literals, loads, casts, atomics and calls.

use super::value::{Value, type_tag};
use super::{DEPTH, Write, Writer, cannot, cannot_with};
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::base::limits;
use crate::front::wire::vir0::has_cast;
use crate::ir::*;

/// More levels than the translation of any one operator adds.
const HEADROOM: usize = 16;

/// The ops that vyre 0.4 can call, by prefix.
const CALLABLE: [(&str, &str); 5] = [
    (
        "primitive.bitwise.",
        "and clz ctz extract_bits insert_bits not or popcount popcount_sw reverse_bits rotl rotr \
         shl shr xor",
    ),
    ("primitive.compare.", "eq ge gt le logical_not lt ne select"),
    (
        "primitive.float.f32_",
        "abs add ceil clamp cmp cos div eq floor fma is_finite is_inf is_nan le lt max min mul neg \
         rem round sign sin sqrt sub trunc",
    ),
    (
        "primitive.math.",
        "abs abs_diff add add_sat clamp div gcd lcm max min mod mul neg negate sign sub sub_sat",
    ),
    (
        "rule.",
        "file_size_eq file_size_gt file_size_gte file_size_lt file_size_lte file_size_ne \
         literal_false literal_true pattern_count_gt pattern_count_gte pattern_exists",
    ),
];

impl Writer<'_> {
    pub(super) fn expr(&mut self, id: ExprId) -> Write<Value> {
        // Constants are written out at each use, so a small text can make a deep or a huge file.
        if self.place.expr_depth >= limits::EXPRESSION_DEPTH {
            return Err(Diagnostic::too_deep().at(self.program[id].span).into());
        }
        self.place.expr_depth += 1;
        let value = self.unbounded_expr(id)?;
        self.place.expr_depth -= 1;
        if self.file.len() + value.bytes.len() > limits::SOURCE_BYTES {
            return Err(Diagnostic::too_large("the file").into());
        }
        let is_deep = self.place.nesting + value.height + HEADROOM > DEPTH;
        if is_deep && !self.is_verbatim {
            self.shared(value)
        } else {
            Ok(value)
        }
    }

    pub(super) fn expr_as(&mut self, id: ExprId, ty: Type) -> Write<Value> {
        let value = self.expr(id)?;
        self.converted(value, ty)
    }

    /// Spells out a conversion that our language implies.
    pub(super) fn converted(&self, value: Value, ty: Type) -> Write<Value> {
        if self.is_verbatim {
            Ok(value)
        } else {
            value.into_type(ty)
        }
    }

    pub(super) fn condition(&self, value: Value) -> Write<Value> {
        if value.ty == Type::U32 {
            Ok(value)
        } else {
            self.converted(value, Type::BOOL)
        }
    }

    /// Takes a load or an atomic out of a statement where order matters, since vyre's WGSL may
    /// skip, repeat or move it.
    pub(super) fn in_order(&mut self, access: Value) -> Write<Value> {
        if self.place.is_ordered && !self.is_verbatim {
            self.hoist(access)
        } else {
            Ok(access)
        }
    }

    /// The buffer and the index of `buffer[i]`.
    pub(super) fn element(&mut self, place: ExprId) -> Write<(Name, Value)> {
        let span = self.program[place].span;
        let &[buffer, index] = self.program.operands(place) else {
            return Err(cannot("the parts of a vector", span));
        };
        let name = self.buffer(buffer)?;
        if self
            .declaration(name)
            .is_some_and(|buffer| &self.program[buffer.element.base.name] == "bytes")
        {
            self.byte_access.get_or_insert(span);
        }
        Ok((name, self.expr_as(index, Type::U32)?))
    }

    pub(super) fn element_type(&self, buffer: Name) -> Option<Type> {
        let memory = self
            .facts
            .module
            .memories
            .iter()
            .find(|memory| *memory.name == self.program[buffer])?;
        Some(memory.element.ty())
    }

    pub(super) fn literal(&self, literal: Literal, ty: Type, span: Span) -> Write<Value> {
        let float = |bits| Value::new(&[15], Type::F32).word(bits);
        let signed = |number: i32| match number {
            // vyre's WGSL cannot spell it.
            i32::MIN if !self.is_verbatim => Value::u32(number.cast_unsigned()).cast(Type::I32),
            _ => Ok(Value::i32(number)),
        };
        match (literal, ty) {
            (Literal::Bool(value), _) => Ok(Value::new(&[2, value.into()], Type::BOOL)),
            (Literal::U32(value), _) => Ok(Value::u32(value)),
            (Literal::I32(value), _) => signed(value),
            (Literal::F32(bits), _) => Ok(float(bits)),
            (Literal::F16(_), _) => Err(cannot("f16", span)),
            (Literal::Integer(value), Type::I32) => signed(value as i32),
            (Literal::Integer(value), Type::F32) => Ok(float((value as f32).to_bits())),
            (Literal::Integer(value) | Literal::U64(value), _) => {
                type_tag(ty, span)?;
                let value = u32::try_from(value)
                    .map_err(|_| cannot("a literal of more than 32 bits", span))?;
                Value::u32(value).into_type(ty)
            }
        }
    }

    pub(super) fn op(&mut self, op: Op, operands: &[ExprId], ty: Type, span: Span) -> Write<Value> {
        if op == Op::Len {
            return self.length(operands[0]);
        } else if op.has_effect() {
            return self.atomic(op, operands, span);
        } else if matches!(op, Op::And | Op::Or | Op::Choose)
            && self.place.is_ordered
            && operands[1..].iter().any(|&operand| self.acts(operand))
        {
            return Err(cannot(
                format_args!("`{}` with an effect that it may skip", op.spelling()),
                span,
            ));
        }
        let mut values = Vec::with_capacity(operands.len());
        for &operand in operands {
            values.push(self.expr(operand)?);
        }
        self.operator(op, values, ty, span)
    }

    fn unbounded_expr(&mut self, id: ExprId) -> Write<Value> {
        let Expr { kind, span, .. } = self.program[id];
        let (operands, ty) = (self.program.operands(id), self.type_of(id));
        match (kind, operands) {
            _ if ty.is_struct() || ty.holds(Scalar::F16) => {
                Err(cannot(format_args!("the type {ty}"), span))
            }
            (ExprKind::Field(_), &[base]) if self.type_of(base).is_struct() => Err(cannot(
                format_args!("the type {}", self.type_of(base)),
                span,
            )),
            (ExprKind::Literal(literal), _) => self.literal(literal, ty, span),
            (ExprKind::Name(name), _) => self.named(name, ty, span),
            (ExprKind::Index, _) => self.load(id),
            (ExprKind::Op(op), _) => self.op(op, operands, ty, span),
            (ExprKind::Field(field), &[base]) => self.id(base, field, span),
            (ExprKind::Construct(_) | ExprKind::Bitcast(_), &[value]) => self.cast(id, value),
            (ExprKind::Call(callee), _) => self.call(callee, operands, ty, span),
            (ExprKind::Builtin(builtin), _) => Err(cannot(
                format_args!("`{}` as a value", builtin.name()),
                span,
            )),
            (ExprKind::Opaque(_), _) => Err(cannot("an extension's node", span)),
            _ => Err(cannot(format_args!("a {ty} made of parts"), span)),
        }
    }

    fn declaration(&self, name: Name) -> Option<&Buffer> {
        if let Some(ItemKind::Buffer(buffer)) = self.globals[name.index()] {
            Some(buffer)
        } else {
            None
        }
    }

    fn buffer(&self, name: ExprId) -> Write<Name> {
        match self.program[name].kind {
            ExprKind::Name(buffer)
                if self.facts.types[name.index()].is_none()
                    && self.declaration(buffer).is_some() =>
            {
                Ok(buffer)
            }
            _ => Err(cannot(
                "arrays, or the parts of a vector",
                self.program[name].span,
            )),
        }
    }

    fn length(&self, buffer: ExprId) -> Write<Value> {
        Ok(Value::new(&[5], Type::U32).name(&self.program[self.buffer(buffer)?]))
    }

    fn load(&mut self, place: ExprId) -> Write<Value> {
        let (buffer, index) = self.element(place)?;
        let load = Value::new(&[4], self.type_of(place))
            .name(&self.program[buffer])
            .operand(&index);
        // vyre's interpreter loads a `bool` as a `u32`.
        self.in_order(if load.ty == Type::BOOL && !self.is_verbatim {
            load.cast(Type::BOOL)?
        } else {
            load
        })
    }

    fn named(&mut self, name: Name, ty: Type, span: Span) -> Write<Value> {
        if let Some(local) = self.locals[name.index()]
            .last()
            .filter(|_| !self.place.is_in_constant)
        {
            let value = Value {
                known: local.known,
                is_mistyped: local.is_mistyped,
                ..Value::variable(&local.name, local.first_type)
            };
            return if ty == Type::U32 {
                self.converted(value, ty)
            } else {
                Ok(value)
            };
        }
        match self.globals[name.index()] {
            Some(&ItemKind::Const { value, .. }) => match self.program[value].kind {
                ExprKind::Literal(literal) => self.literal(literal, ty, span),
                _ if self.type_of(value) == ty => {
                    let outer = std::mem::replace(&mut self.place.is_in_constant, true);
                    let value = self.expr(value);
                    self.place.is_in_constant = outer;
                    value
                }
                _ => Err(cannot("a constant that changes its type", span)),
            },
            Some(ItemKind::Param { .. }) => Err(cannot(
                format_args!("the param {}", quoted(&self.program[name])),
                span,
            )),
            _ => Err(cannot(
                format_args!("{} as a value", quoted(&self.program[name])),
                span,
            )),
        }
    }

    fn id(&self, base: ExprId, field: Name, span: Span) -> Write<Value> {
        let program = self.program;
        let builtin = match program[base].kind {
            ExprKind::Builtin(builtin) => Some(builtin),
            ExprKind::Name(name)
                if self.locals[name.index()].is_empty() && self.globals[name.index()].is_none() =>
            {
                Builtin::named(&program[name])
            }
            _ => None,
        };
        match (builtin, program[field].as_bytes()) {
            (
                Some(builtin @ (Builtin::Gid | Builtin::Wid | Builtin::Lid)),
                &[axis @ b'x'..=b'z'],
            ) => Ok(Value {
                is_constant: false,
                ..Value::new(&[6 + builtin as u8, axis - b'x'], Type::U32)
            }),
            (Some(builtin @ Builtin::GroupSize), _) => {
                Err(cannot(format_args!("`{}`", builtin.name()), span))
            }
            _ => {
                let part = format!(".{}", &program[field]);
                Err(cannot(
                    format_args!("{} of anything but `gid`, `wid` or `lid`", quoted(&part)),
                    span,
                ))
            }
        }
    }

    fn cast(&mut self, cast: ExprId, operand: ExprId) -> Write<Value> {
        let Expr { kind, span, .. } = self.program[cast];
        let (from, to) = (self.type_of(operand), self.type_of(cast));
        let crosses_float = (from.scalar == Scalar::F32) != (to.scalar == Scalar::F32);
        if !has_cast(from, to) || (crosses_float && !matches!(kind, ExprKind::Bitcast(_))) {
            return Err(cannot(
                format_args!("this conversion from {from} to {to}"),
                span,
            ));
        }
        type_tag(to, span)?;
        let value = self.expr(operand)?;
        let value = self.typed(value)?;
        if from == Type::BOOL && to == Type::F32 {
            self.converted(value, Type::U32)?.cast(to)
        } else {
            value.cast(to)
        }
    }

    fn atomic(&mut self, op: Op, operands: &[ExprId], span: Span) -> Write<Value> {
        let Some((Family::Atomic, tag)) = op.vir0_tag() else {
            return Err(cannot(format_args!("`{}`", op.spelling()), span));
        };
        let (buffer, index) = self.element(operands[0])?;
        if self
            .declaration(buffer)
            .is_some_and(|buffer| buffer.role == Role::Shared)
        {
            return Err(cannot_with(
                "an atomic on workgroup memory",
                "use an `inout` buffer of `u32`",
                span,
            ));
        } else if let Some(ty) = self.element_type(buffer).filter(|&ty| ty != Type::U32) {
            return Err(cannot_with(
                format_args!("an atomic on {ty}"),
                "use a buffer of `u32`",
                span,
            ));
        }
        let mut atomic = Value::new(&[14, tag], Type::U32)
            .name(&self.program[buffer])
            .operand(&index);
        atomic.bytes.push((op == Op::AtomicCompareExchange).into());
        for &operand in &operands[1..] {
            atomic = atomic.operand(&self.expr_as(operand, Type::U32)?);
        }
        self.in_order(atomic)
    }

    fn call(&mut self, callee: Name, operands: &[ExprId], ty: Type, span: Span) -> Write<Value> {
        let (program, library) = (self.program, self.library);
        let is_own = program
            .function(|name, _| name == &program[callee])
            .is_some();
        let Some(op) = library.get(&program[callee]).filter(|_| !is_own) else {
            return Err(cannot(
                format_args!("a call of the function {}", quoted(&program[callee])),
                span,
            ));
        };
        let mut arguments = Vec::with_capacity(operands.len());
        for &operand in operands {
            let value = self.expr(operand)?;
            arguments.push(if value.ty == Type::BOOL {
                self.converted(value, Type::U32)?
            } else {
                value
            });
        }
        if !is_callable(&op.id) {
            return self.later_op(&op.id, arguments, span);
        }
        let mut call = Value::new(&[11], ty)
            .name(&op.id)
            .word(arguments.len() as u32);
        for argument in &arguments {
            call = call.operand(argument);
        }
        // vyre's validator takes the result of any call for a `u32`.
        if self.is_verbatim || ty == Type::U32 {
            Ok(call)
        } else {
            call.cast(ty)
        }
    }
}

fn is_callable(id: &str) -> bool {
    CALLABLE.iter().any(|(prefix, names)| {
        id.strip_prefix(prefix)
            .is_some_and(|name| names.split(' ').any(|known| known == name))
    })
}

//! An expression in VIR0's encoding.

use super::{Write, cannot};
use crate::front::wire::vir0::ELEMENTS;
use crate::ir::{Element, Family, Op, Span, Type};

#[derive(Clone)]
pub(super) struct Value {
    pub bytes: Vec<u8>,
    pub ty: Type,
    /// Levels, counting the leaves.
    pub height: usize,
    /// The number, if it is a `u32` that is always the same.
    pub known: Option<u32>,
    /// An `i32` or an `f32` that vyre's WGSL takes for a `u32`, as it does the result of any binary
    /// operator.
    pub is_mistyped: bool,
    /// Made of literals alone.
    pub is_constant: bool,
}

pub(super) fn type_tag(ty: impl Into<Element>, span: Span) -> Write<u8> {
    let name = ty.into().to_string();
    match ELEMENTS.iter().position(|known| *known == name) {
        Some(tag) => Ok(tag as u8),
        None => Err(cannot(format_args!("the type {name}"), span)),
    }
}

impl Value {
    pub fn new(tags: &[u8], ty: Type) -> Value {
        let mut bytes = Vec::with_capacity(32);
        bytes.extend(tags);
        Value {
            bytes,
            ty,
            height: 1,
            known: None,
            is_mistyped: false,
            is_constant: true,
        }
    }

    pub fn word(mut self, word: u32) -> Value {
        self.bytes.extend(word.to_le_bytes());
        self
    }

    pub fn name(self, name: &str) -> Value {
        let mut value = self.word(name.len() as u32);
        value.bytes.extend(name.as_bytes());
        value.is_constant = false;
        value
    }

    pub fn operand(mut self, operand: &Value) -> Value {
        self.bytes.extend(&operand.bytes);
        self.height = self.height.max(operand.height + 1);
        self.is_constant &= operand.is_constant;
        self
    }

    pub fn u32(number: u32) -> Value {
        Value {
            known: Some(number),
            ..Value::new(&[0], Type::U32).word(number)
        }
    }

    pub fn i32(number: i32) -> Value {
        Value::new(&[1], Type::I32).word(number.cast_unsigned())
    }

    pub fn variable(name: &str, ty: Type) -> Value {
        Value::new(&[3], ty).name(name)
    }

    pub fn select(condition: &Value, then: &Value, otherwise: &Value) -> Value {
        let is_mistyped = then.is_mistyped || otherwise.is_mistyped;
        Value {
            is_mistyped,
            ..Value::new(&[12], then.ty)
                .operand(condition)
                .operand(then)
                .operand(otherwise)
        }
    }

    /// A unary or binary operator that VIR0 has.
    pub fn op(op: Op, operands: &[&Value], ty: Type) -> Value {
        let (family, tag) = op
            .vir0_tag()
            .expect("the caller has chosen an operator with a tag");
        let mut value = Value::new(&[if family == Family::Binary { 9 } else { 10 }, tag], ty);
        for operand in operands {
            value = value.operand(operand);
        }
        value.is_mistyped = matches!(ty, Type::I32 | Type::F32)
            && (family == Family::Binary || operands[0].is_mistyped);
        if let &[
            &Value {
                known: Some(left), ..
            },
            &Value {
                known: Some(right), ..
            },
        ] = operands
        {
            value.known = exactly(op, left, right);
        }
        value
    }

    /// A binary operator that gives the type of its left side.
    pub fn with(&self, op: Op, right: &Value) -> Value {
        Value::op(op, &[self, right], self.ty)
    }

    pub fn test(&self, op: Op, right: &Value) -> Value {
        Value::op(op, &[self, right], Type::BOOL)
    }

    /// A cast, even to the type that it has.
    pub fn cast(&self, ty: Type) -> Write<Value> {
        let known = self.known.filter(|_| ty == Type::U32);
        Ok(Value {
            known,
            ..Value::new(&[13, type_tag(ty, Span::default())?], ty).operand(self)
        })
    }

    pub fn into_type(self, ty: Type) -> Write<Value> {
        match self.ty {
            own if own == ty => Ok(self),
            Type::I32 if self.is_mistyped => self.cast(Type::I32)?.cast(ty),
            _ => self.cast(ty),
        }
    }
}

/// The result on two `u32`, unless it wraps.
fn exactly(op: Op, left: u32, right: u32) -> Option<u32> {
    match op {
        Op::Add => left.checked_add(right),
        Op::Sub => left.checked_sub(right),
        Op::Mul => left.checked_mul(right),
        Op::Div => left.checked_div(right),
        Op::Rem => left.checked_rem(right),
        Op::Shl => left.checked_mul(1u32.checked_shl(right)?),
        Op::Shr => left.checked_shr(right),
        Op::Min => Some(left.min(right)),
        Op::Max => Some(left.max(right)),
        _ => None,
    }
}

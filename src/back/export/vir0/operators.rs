//! Writes operators, in forms on which vyre's validator, its interpreter and its WGSL agree.

use super::value::Value;
use super::{Write, Writer, cannot};
use crate::base::diagnostic::quoted;
use crate::ir::{Op, Rule, Span, Type};

impl Writer<'_> {
    /// `ty` is the type of the result.
    pub(super) fn operator(
        &mut self,
        op: Op,
        mut operands: Vec<Value>,
        ty: Type,
        span: Span,
    ) -> Write<Value> {
        let op = match op {
            Op::And => Op::Both,
            Op::Or => Op::Either,
            Op::Choose | Op::Pick | Op::Select => return self.choice(op, operands, ty),
            op => op,
        };
        if op.vir0_tag().is_none() && op != Op::Fma {
            return Err(cannot(format_args!("`{}`", op.spelling()), span));
        } else if let Some(wide) = operands.iter().find(|operand| operand.ty.words() > 1) {
            return Err(cannot(
                format_args!("`{}` on {}", op.spelling(), wide.ty),
                span,
            ));
        } else if op == Op::Rem && ty == Type::F32 && !self.is_verbatim {
            return Err(cannot("`%` on f32", span));
        }
        let last = operands.pop().expect("an operator has operands");
        match operands.pop() {
            None => self.unary(op, last, ty),
            Some(second) if op == Op::Fma => Ok(Value::new(&[16], ty)
                .operand(&operands[0])
                .operand(&second)
                .operand(&last)),
            Some(first) if self.is_verbatim => Ok(Value::op(op, &[&first, &last], ty)),
            Some(first) => self.binary(op, first, last, ty),
        }
    }

    /// The ops that stand for operators of vyre 0.6, which 0.4 lacks.
    pub(super) fn later_op(&mut self, id: &str, arguments: Vec<Value>, span: Span) -> Write<Value> {
        let refusal = || {
            cannot(
                format_args!("a call of {}, which vyre cannot make", quoted(id)),
                span,
            )
        };
        let [left, right] = arguments.try_into().map_err(|_| refusal())?;
        let (left, right) = (self.shared(left)?, self.shared(right)?);
        let (zero, most) = (Value::u32(0), Value::u32(u32::MAX));
        match id {
            "primitive.math.div_or_max" => Ok(Value::select(
                &right.test(Op::Eq, &zero),
                &most,
                &left.with(Op::Div, &right),
            )),
            "primitive.math.mul_sat" => {
                let limit = most.with(Op::Div, &right.with(Op::Max, &Value::u32(1)));
                let overflows = left.test(Op::Gt, &limit);
                Ok(Value::select(
                    &overflows,
                    &most,
                    &self.binary(Op::Mul, left, right, Type::U32)?,
                ))
            }
            _ => Err(refusal()),
        }
    }

    fn choice(&mut self, op: Op, operands: Vec<Value>, ty: Type) -> Write<Value> {
        let [mut condition, then, mut otherwise] = operands
            .try_into()
            .ok()
            .expect("a choice has three operands");
        if op == Op::Select {
            // Its condition comes last, and must not overtake an atomic.
            if self.place.is_ordered {
                otherwise = self.hoist(otherwise)?;
            }
            std::mem::swap(&mut condition, &mut otherwise);
        }
        let (mut then, mut otherwise) = (self.converted(then, ty)?, self.converted(otherwise, ty)?);
        // vyre's WGSL must take both sides for one type, and it takes a comparison for a `u32`.
        if ty == Type::BOOL && !self.is_verbatim {
            (then, otherwise) = (then.cast(ty)?, otherwise.cast(ty)?);
        } else if then.is_mistyped != otherwise.is_mistyped {
            (then, otherwise) = (self.typed(then)?, self.typed(otherwise)?);
        }
        Ok(Value::select(
            &self.condition(condition)?,
            &then,
            &otherwise,
        ))
    }

    fn unary(&mut self, op: Op, operand: Value, ty: Type) -> Write<Value> {
        Ok(match (op, ty) {
            // vyre has these for floats alone.
            (Op::Abs, Type::U32) => operand.into_type(ty)?,
            (Op::Abs, Type::I32) => {
                let operand = self.hoist(operand)?;
                operand.with(Op::Max, &Value::i32(0).with(Op::Sub, &operand))
            }
            (Op::Sign, Type::I32) => operand
                .with(Op::Max, &Value::i32(-1))
                .with(Op::Min, &Value::i32(1)),
            // Its WGSL would join two minus signs into one token.
            (Op::Negate, Type::I32) if !self.is_verbatim => Value::i32(0).with(Op::Sub, &operand),
            (Op::Negate, Type::F32) => Value::op(op, &[&self.typed(operand)?], ty),
            (Op::Not, _) => Value::op(op, &[&self.condition(operand)?], ty),
            _ if operand.ty == Type::BOOL => {
                Value::op(op, &[&self.converted(operand, Type::U32)?], ty)
            }
            _ => Value::op(op, &[&operand], ty),
        })
    }

    fn binary(&mut self, op: Op, left: Value, right: Value, ty: Type) -> Write<Value> {
        // vyre's interpreter wants one type on both sides.
        let common = match op.rule() {
            Rule::Logic if left.ty == Type::U32 && right.ty == Type::U32 => Type::U32,
            Rule::Logic => Type::BOOL,
            Rule::Counted(..) => return self.shift(op, left, right),
            _ if matches!(op, Op::Eq | Op::Ne) && left.ty == right.ty => left.ty,
            _ if left.ty == Type::BOOL => Type::U32,
            _ => left.ty,
        };
        let (left, right) = (left.into_type(common)?, right.into_type(common)?);
        Ok(match (op, common) {
            // vyre's validator takes each of these for a `u32`, whatever its operands are.
            (Op::BitAnd | Op::BitOr | Op::BitXor, _) => left
                .into_type(Type::U32)?
                .with(op, &right.into_type(Type::U32)?)
                .into_type(ty)?,
            (Op::Rem, Type::I32) => {
                let left = self.typed(left)?;
                let (left, right, zero) = (self.hoist(left)?, self.hoist(right)?, Value::i32(0));
                let rest = left.with(Op::Sub, &left.with(Op::Div, &right).with(Op::Mul, &right));
                Value::select(&right.test(Op::Eq, &zero), &zero, &self.typed(rest)?)
            }
            (Op::AbsDiff, Type::I32) => {
                let (left, right) = (self.hoist(left)?, self.shared(right)?);
                left.with(Op::Max, &right)
                    .with(Op::Sub, &left.with(Op::Min, &right))
                    .into_type(Type::U32)?
            }
            (Op::AbsDiff, Type::F32) => Value::op(Op::Abs, &[&left.with(Op::Sub, &right)], ty),
            (Op::Div, _) => self.typed(left)?.with(op, &right),
            (Op::Add | Op::Sub | Op::Mul, _) => self.wrapping(op, left, &right)?,
            _ => Value::op(op, &[&left, &right], ty),
        })
    }

    /// WGSL refuses literals that overflow, but lets a variable wrap.
    fn wrapping(&mut self, op: Op, left: Value, right: &Value) -> Write<Value> {
        let result = left.with(op, right);
        let may_wrap = result.is_constant && result.known.is_none() && result.ty != Type::F32;
        Ok(if may_wrap {
            self.hoist(left)?.with(op, right)
        } else {
            result
        })
    }

    /// vyre's interpreter gives 0 for a count of 32 or more, and no count of an `i32` suits both it
    /// and the WGSL.
    fn shift(&mut self, op: Op, value: Value, count: Value) -> Write<Value> {
        let count = match count.known {
            Some(0..32) => count,
            Some(known) => Value::u32(known % 32),
            None => count
                .into_type(Type::U32)?
                .with(Op::BitAnd, &Value::u32(31)),
        };
        if value.ty != Type::I32 {
            return self.wrapping(op, value.into_type(Type::U32)?, &count);
        }
        let bits = self.hoist(value.into_type(Type::U32)?)?;
        if op == Op::Shl {
            return bits.with(op, &count).cast(Type::I32);
        }
        // Flipping a negative number before and after fills it with ones.
        let sign = Value::u32(0).with(Op::Sub, &bits.with(Op::Shr, &Value::u32(31)));
        bits.with(Op::BitXor, &sign)
            .with(op, &count)
            .with(Op::BitXor, &sign)
            .cast(Type::I32)
    }
}

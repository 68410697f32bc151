//! Follows expressions, noting each access and each use of a length.

use super::value::{Shape, Value, both, comparison, counting, range, unknown};
use super::{Access, Count, Counter, Guard, LARGEST, Linear, Surveyor};
use crate::ir::*;

impl Surveyor<'_> {
    /// The guards that hold if a condition is true, and if it is false.
    pub(super) fn outcomes(&mut self, condition: Value) -> [Vec<Guard>; 2] {
        if let Shape::Test { then, otherwise } = condition.shape {
            return [then, otherwise];
        }
        self.consume(&condition);
        [
            unknown(condition.is_positional),
            unknown(condition.is_positional),
        ]
    }

    /// Notes that a value is used in a way that is not followed.
    pub(super) fn consume(&mut self, value: &Value) {
        let mut measure = |buffer| {
            if !self.survey.measured.contains(&buffer) {
                self.survey.measured.push(buffer);
            }
        };
        match &value.shape {
            &Shape::Sought(buffer) => measure(buffer),
            Shape::Test { then, otherwise } => {
                for guard in then.iter().chain(otherwise) {
                    if let &Guard::Within(_, buffer) = guard {
                        measure(buffer);
                    }
                }
            }
            _ => {}
        }
    }

    fn buffer(&self, name: ExprId) -> Option<(Name, &Buffer)> {
        let ExprKind::Name(name) = self.program[name].kind else {
            return None;
        };
        Some((name, self.buffers.get(&name)?))
    }

    pub(super) fn access(&mut self, place: ExprId, is_write: bool) -> Value {
        let data = Value {
            shape: Shape::Other,
            is_positional: false,
        };
        let &[buffer, index] = self.program.operands(place) else {
            return data;
        };
        let index = self.expr(index);
        self.consume(&index);
        let Some((buffer, declared)) = self
            .buffer(buffer)
            .filter(|(_, declared)| declared.role != Role::Shared)
        else {
            return data;
        };
        let is_byte = &self.program[declared.element.base.name] == "bytes";
        let (is_positional, guards) = (index.is_positional, self.guards.clone());
        let index = index
            .linear()
            .filter(|index| index.stride < LARGEST && index.high < LARGEST);
        self.survey.accesses.push(Access {
            buffer,
            index,
            is_positional,
            is_write,
            guards,
        });
        if is_byte {
            Value {
                shape: range(0, 255),
                ..data
            }
        } else {
            data
        }
    }

    pub(super) fn expr(&mut self, id: ExprId) -> Value {
        let program = self.program;
        let shape = match (program[id].kind, program.operands(id)) {
            (ExprKind::Literal(Literal::U32(number)), _) => range(number, number),
            (ExprKind::Name(name), _)
                if let Some(value) = self.variables.get(&name).and_then(|all| all.last()) =>
            {
                return value.clone();
            }
            (ExprKind::Index, _) => return self.access(id, false),
            (ExprKind::Field(axis), &[base])
                if let ExprKind::Builtin(builtin) = program[base].kind =>
            {
                return Value {
                    shape: self.id(builtin, &program[axis]),
                    is_positional: true,
                };
            }
            (ExprKind::Builtin(_), _) => {
                return Value {
                    shape: Shape::Other,
                    is_positional: true,
                };
            }
            (ExprKind::Op(Op::Len), &[buffer]) => match self.buffer(buffer) {
                Some((_, buffer)) if buffer.role == Role::Shared => Shape::Other,
                Some((name, buffer)) if buffer.role.is_writable() && buffer.length.is_none() => {
                    Shape::Sought(name)
                }
                Some((name, _)) => Shape::Count(Count::Length(name)),
                None => Shape::Other,
            },
            (ExprKind::Op(op), &[place, ref rest @ ..]) if op.takes_element() => {
                self.survey.has_atomics = true;
                self.access(place, true);
                self.opaque(rest);
                // It may give a slot in a queue.
                return Value {
                    shape: Shape::Other,
                    is_positional: true,
                };
            }
            (ExprKind::Op(op), &[left, right]) => {
                let (left, right) = (self.expr(left), self.expr(right));
                return self.binary(op, left, right);
            }
            (ExprKind::Op(Op::Not), &[operand]) => {
                let operand = self.expr(operand);
                let is_positional = operand.is_positional;
                let [otherwise, then] = self.outcomes(operand);
                return Value {
                    shape: Shape::Test { then, otherwise },
                    is_positional,
                };
            }
            (_, operands) => return self.opaque(operands),
        };
        Value {
            shape,
            is_positional: false,
        }
    }

    fn opaque(&mut self, operands: &[ExprId]) -> Value {
        let mut is_positional = false;
        for &operand in operands {
            let value = self.expr(operand);
            self.consume(&value);
            is_positional |= value.is_positional;
        }
        Value {
            shape: Shape::Other,
            is_positional,
        }
    }

    fn id(&mut self, builtin: Builtin, axis: &str) -> Shape {
        let counter = match builtin {
            Builtin::Gid => Counter::Gid,
            Builtin::Wid => Counter::Wid,
            _ => Counter::Lid,
        };
        self.survey.tells_groups_apart |= counter != Counter::Lid && axis == "x";
        self.survey.has_more_axes |= counter != Counter::Lid && axis != "x";
        if axis == "x" {
            counting(counter)
        } else {
            Shape::Other
        }
    }

    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let is_positional = left.is_positional || right.is_positional;
        let shape = match op {
            Op::And | Op::Or => {
                let ([left_true, left_false], [right_true, right_false]) =
                    (self.outcomes(left), self.outcomes(right));
                let either = |left: &[Guard], right: &[Guard]| {
                    unknown(!left.is_empty() || !right.is_empty())
                };
                Some(if op == Op::And {
                    Shape::Test {
                        otherwise: either(&left_false, &right_false),
                        then: both(left_true, right_true),
                    }
                } else {
                    Shape::Test {
                        then: either(&left_true, &right_true),
                        otherwise: both(left_false, right_false),
                    }
                })
            }
            _ => {
                let shape =
                    comparison(op, &left, &right).or_else(|| self.arithmetic(op, &left, &right));
                if shape.is_none() {
                    self.consume(&left);
                    self.consume(&right);
                }
                shape
            }
        };
        Value {
            shape: shape.unwrap_or(Shape::Other),
            is_positional,
        }
    }

    fn arithmetic(&self, op: Op, left: &Value, right: &Value) -> Option<Shape> {
        if matches!(op, Op::Add | Op::Mul | Op::BitAnd)
            && left.number().is_some()
            && right.number().is_none()
        {
            return self.arithmetic(op, right, left);
        }
        let (op, number) = match (op, right.number()) {
            (Op::Shl, Some(count)) => (Op::Mul, Some(1 << (count % 32))),
            (Op::Shr, Some(count)) => (Op::Div, Some(1 << (count % 32))),
            other => other,
        };
        match (op, &left.shape, number) {
            (Op::Add, &Shape::Linear(left), _) => {
                self.sum(left, right.linear()?).map(Shape::Linear)
            }
            (Op::Mul, Shape::Linear(left), Some(factor @ 1..)) => Some(Shape::Linear(Linear {
                counter: left.counter,
                stride: left.stride.checked_mul(factor)?,
                low: left.low.checked_mul(factor)?,
                high: left.high.checked_mul(factor)?,
            })),
            (Op::Add | Op::Mul | Op::Div, Shape::Count(count), Some(number @ 1..LARGEST))
                if count.depth() < 4 =>
            {
                Some(Shape::Count(count.clone().by(op, number)))
            }
            (Op::BitAnd, Shape::Other | Shape::Linear(_), Some(mask))
                if left.number().is_none() =>
            {
                Some(range(0, mask))
            }
            (Op::Rem, Shape::Other | Shape::Linear(_), Some(divisor @ 1..))
                if left.number().is_none() =>
            {
                Some(range(0, divisor - 1))
            }
            _ => None,
        }
    }

    fn sum(&self, left: Linear, right: Linear) -> Option<Linear> {
        let (low, high) = (
            left.low.checked_add(right.low)?,
            left.high.checked_add(right.high)?,
        );
        let (counter, stride) = match (left.counter, right.counter) {
            (counter, None) | (None, counter) => (counter, left.stride.max(right.stride)),
            (Some(Counter::Lid), Some(Counter::Wid)) => return self.sum(right, left),
            (Some(Counter::Wid), Some(Counter::Lid))
                if right.stride.checked_mul(self.width) == Some(left.stride) =>
            {
                (Some(Counter::Gid), right.stride)
            }
            _ => return None,
        };
        Some(Linear {
            counter,
            stride,
            low,
            high,
        })
    }
}

//! A number that the host can work out from the lengths of buffers.

use crate::ir::{ExprId, ExprKind, Literal, Name, Op, Program, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    Number(u32),
    Length(Name),
    Op(Op, Box<[Count; 2]>),
}

impl Count {
    pub fn with(self, op: Op, right: Count) -> Count {
        match (op, self, right) {
            (_, Count::Number(left), Count::Number(right))
                if let Some(number) = fold(op, left, right) =>
            {
                Count::Number(number)
            }
            (Op::Add | Op::Sub, left, Count::Number(0))
            | (Op::Mul | Op::Div, left, Count::Number(1)) => left,
            (Op::Min | Op::Max, left, right) if left == right => left,
            (_, left, right) => Count::Op(op, Box::new([left, right])),
        }
    }

    pub fn by(self, op: Op, number: u32) -> Count {
        self.with(op, Count::Number(number))
    }

    /// How many `n` from 0 up have `stride * n + offset` below this. The stride is not 0.
    pub fn steps(self, stride: u32, offset: u32) -> Count {
        if offset < stride {
            return self.by(Op::Add, stride - 1 - offset).by(Op::Div, stride);
        }
        let skipped = offset - (stride - 1);
        self.by(Op::Max, skipped)
            .by(Op::Sub, skipped)
            .by(Op::Div, stride)
    }

    /// Joins counts with `min` or `max`, each one once.
    pub fn join(op: Op, counts: impl IntoIterator<Item = Count>) -> Option<Count> {
        let mut distinct: Vec<Count> = Vec::new();
        for count in counts {
            let is_number = |count: &Count| matches!(count, Count::Number(_));
            if let Some(number) = distinct
                .iter_mut()
                .find(|known| is_number(known) && is_number(&count))
            {
                *number = number.clone().with(op, count);
            } else if !distinct.contains(&count) {
                distinct.push(count);
            }
        }
        distinct
            .into_iter()
            .reduce(|left, right| left.with(op, right))
    }

    pub fn depth(&self) -> usize {
        if let Count::Op(_, operands) = self {
            1 + operands[0].depth().max(operands[1].depth())
        } else {
            0
        }
    }

    pub fn to_expr(&self, program: &mut Program) -> ExprId {
        let (kind, operands) = match self {
            &Count::Number(number) => (
                ExprKind::Literal(Literal::Integer(number.into())),
                Vec::new(),
            ),
            &Count::Length(buffer) => (
                ExprKind::Op(Op::Len),
                vec![program.add_expr(ExprKind::Name(buffer), &[], Span::default())],
            ),
            Count::Op(op, operands) => (
                ExprKind::Op(*op),
                operands
                    .iter()
                    .map(|count| count.to_expr(program))
                    .collect(),
            ),
        };
        program.add_expr(kind, &operands, Span::default())
    }
}

fn fold(op: Op, left: u32, right: u32) -> Option<u32> {
    match op {
        Op::Add => left.checked_add(right),
        Op::Sub => left.checked_sub(right),
        Op::Mul => left.checked_mul(right),
        Op::Div => left.checked_div(right),
        Op::Min => Some(left.min(right)),
        Op::Max => Some(left.max(right)),
        _ => None,
    }
}

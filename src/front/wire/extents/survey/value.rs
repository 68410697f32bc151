//! What is known of a value, and the guards that comparing two gives.

use super::{Count, Counter, Guard, LARGEST, Linear};
use crate::ir::{Name, Op};

/// Guards past this many are not followed.
const GUARDS: usize = 16;

#[derive(Clone)]
pub(super) enum Shape {
    Linear(Linear),
    Count(Count),
    /// The length of a buffer that has none yet.
    Sought(Name),
    /// What holds if it is true, and what if it is false.
    Test {
        then: Vec<Guard>,
        otherwise: Vec<Guard>,
    },
    Other,
}

#[derive(Clone)]
pub(super) struct Value {
    pub shape: Shape,
    pub is_positional: bool,
}

impl Value {
    pub(super) fn linear(&self) -> Option<Linear> {
        if let Shape::Linear(linear) = self.shape {
            Some(linear)
        } else {
            None
        }
    }

    pub(super) fn number(&self) -> Option<u32> {
        self.linear()
            .filter(|linear| linear.counter.is_none() && linear.low == linear.high)
            .map(|linear| linear.low)
    }
}

pub(super) fn range(low: u32, high: u32) -> Shape {
    Shape::Linear(Linear {
        counter: None,
        stride: 0,
        low,
        high,
    })
}

pub(super) fn counting(counter: Counter) -> Shape {
    Shape::Linear(Linear {
        counter: Some(counter),
        stride: 1,
        low: 0,
        high: 0,
    })
}

pub(super) fn unknown(is_positional: bool) -> Vec<Guard> {
    if is_positional {
        vec![Guard::Unknown]
    } else {
        Vec::new()
    }
}

pub(super) fn both(mut guards: Vec<Guard>, more: Vec<Guard>) -> Vec<Guard> {
    for guard in more {
        if guards.len() <= GUARDS {
            guards.push(if guards.len() == GUARDS {
                Guard::Unknown
            } else {
                guard
            });
        }
    }
    guards
}

pub(super) fn comparison(op: Op, left: &Value, right: &Value) -> Option<Shape> {
    let (then, otherwise) = match op {
        Op::Lt => (below(left, right, 0), below(right, left, 1)),
        Op::Le => (below(left, right, 1), below(right, left, 0)),
        Op::Gt => (below(right, left, 0), below(left, right, 1)),
        Op::Ge => (below(right, left, 1), below(left, right, 0)),
        Op::Eq if right.number().is_some() => (below(left, right, 1), None),
        Op::Ne if right.number().is_some() => (None, below(left, right, 1)),
        _ => return None,
    };
    then.as_ref().or(otherwise.as_ref())?;
    let or_unknown = |guard: Option<Guard>| vec![guard.unwrap_or(Guard::Unknown)];
    Some(Shape::Test {
        then: or_unknown(then),
        otherwise: or_unknown(otherwise),
    })
}

/// What `small < large + slack` says.
fn below(small: &Value, large: &Value, slack: u32) -> Option<Guard> {
    let index = small
        .linear()
        .filter(|index| index.low == index.high && index.high.max(index.stride) < LARGEST)?;
    let limit = match &large.shape {
        &Shape::Sought(buffer) => {
            let last = index.high.checked_sub(slack)?;
            return Some(Guard::Within(
                Linear {
                    low: last,
                    high: last,
                    ..index
                },
                buffer,
            ));
        }
        Shape::Count(count) => count.clone(),
        _ => Count::Number(large.number().filter(|&number| number < LARGEST)?),
    };
    let counter = index.counter?;
    Some(Guard::Below(
        counter,
        match index.low.checked_sub(slack) {
            Some(offset) => limit.steps(index.stride, offset),
            None => limit.by(Op::Add, slack).steps(index.stride, index.low),
        },
    ))
}

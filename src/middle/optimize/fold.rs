//! Works out constants, in one forward loop over the nodes.

use smallvec::SmallVec;

use crate::ir::value::Words;
use crate::ir::{Op, Type};
use crate::middle::eval::apply;
use crate::middle::typed::*;

pub(super) fn fold(module: &mut Module) {
    rewrite(module, false);
}

/// Also drops operations that change nothing, such as `x + 0`, and divides by powers of two with
/// shifts.
pub(super) fn simplify(module: &mut Module) {
    rewrite(module, true);
}

/// Only the planner and the debugger need to tell an assertion from any other branch.
fn assertions_to_branches(module: &mut Module, block: &mut [Stmt]) {
    for stmt in block {
        for inner in stmt.blocks_mut() {
            assertions_to_branches(module, inner);
        }
        if let StmtKind::Assert { condition, failure } = &mut stmt.kind {
            let condition = module.add(Kind::Op(Op::Not), Type::BOOL, &[*condition], stmt.origin);
            stmt.kind = StmtKind::If {
                condition,
                then: std::mem::take(failure),
                otherwise: Vec::new(),
            };
        }
    }
}

fn rewrite(module: &mut Module, tidy: bool) {
    if !module.messages.is_empty() {
        super::each_body(module, |module, body, _| {
            assertions_to_branches(module, body)
        });
    }
    for id in (0..module.nodes.len() as u32).map(Id) {
        let Node {
            kind, ty, origin, ..
        } = module[id];
        if let Kind::Var(var) = kind {
            // Keeps a chain of copies one step from its end.
            if let Some(value) = module[var]
                .value
                .filter(|&value| matches!(module[value].kind, Kind::Var(_)))
            {
                module[var].value = Some(if module.constant(value).is_some() {
                    module.resolve(value)
                } else {
                    value
                });
            }
        } else if !module
            .operands(id)
            .iter()
            .any(|&operand| module.constant(operand).is_some())
        {
        } else if let Some(words) = constant_value(module, id) {
            let words = module.add_words(&words);
            module[id] = module.node(Kind::Const(words), ty, &[], origin);
        } else if let Some(operand) =
            settled(module, id).or_else(|| tidy.then(|| unchanged(module, id)).flatten())
        {
            module[id] = module[operand];
        } else if let (Kind::Op(op @ (Op::Div | Op::Rem)), &[value, divisor], true) =
            (kind, module.operands(id), tidy && ty == Type::U32)
            && let Kind::Const(words) = module[divisor].kind
            && let [power] = module[words]
            && power.is_power_of_two()
        {
            let (op, number) = if op == Op::Div {
                (Op::Shr, power.ilog2())
            } else {
                (Op::BitAnd, power - 1)
            };
            let number = module.add_u32(number, origin);
            module[id] = module.node(Kind::Op(op), ty, &[value, number], origin);
        }
    }
}

fn constant_value(module: &Module, id: Id) -> Option<Words> {
    let operands = module.operands(id);
    operands
        .iter()
        .all(|&operand| module.constant(operand).is_some())
        .then(|| {
            let values: SmallVec<[Words; 3]> = operands
                .iter()
                .filter_map(|&operand| module.constant(operand).map(Words::from))
                .collect();
            apply(module, id, &values)
        })?
}

/// The operand that a choice with a constant condition gives.
fn settled(module: &Module, id: Id) -> Option<Id> {
    let (Kind::Op(op), &[first, ref rest @ ..]) = (module[id].kind, module.operands(id)) else {
        return None;
    };
    match (op, module.constant(first)?) {
        (Op::Choose, &[condition]) => Some(rest[usize::from(condition == 0)]),
        (Op::And, [0]) | (Op::Or, [1]) => Some(first),
        (Op::And | Op::Or, _) => Some(rest[0]),
        _ => None,
    }
}

/// The operand that an operation leaves as it is. Floats are left alone, for the sake of `-0.0`.
fn unchanged(module: &Module, id: Id) -> Option<Id> {
    let (Kind::Op(op), &[left, right]) = (module[id].kind, module.operands(id)) else {
        return None;
    };
    // A named constant stays, since the reader may change it.
    let is = |id: Id, value: u32| match module[id].kind {
        Kind::Const(words) => module[words].iter().all(|&word| word == value),
        _ => false,
    };
    let (neutral, commutes) = match op {
        _ if module[left].ty.scalar.is_float() => return None,
        Op::Add | Op::BitOr | Op::BitXor | Op::Or | Op::Either => (0, true),
        Op::Sub | Op::Shl | Op::Shr => (0, false),
        Op::Mul | Op::Div if module[id].ty != Type::U64 => (1, op == Op::Mul),
        Op::And | Op::Both => (1, true),
        Op::Ne if let (Kind::Convert, true) = (module[left].kind, is(right, 0)) => {
            return Some(module.operands(left)[0])
                .filter(|&truth| module[truth].ty == module[id].ty);
        }
        _ => return None,
    };
    if is(right, neutral) {
        Some(left)
    } else {
        (commutes && is(left, neutral)).then_some(right)
    }
}

//! What can be told of an expression before it is checked, which decides the order of checking its operands.

use rustc_hash::FxHashMap;

use crate::ir::*;

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    /// It has no type but the one that its context gives its literals.
    pub flexible: bool,
    /// It may read memory.
    pub reads: bool,
    /// It may have an effect.
    pub acts: bool,
}

pub(super) fn shapes(program: &Program) -> Vec<Shape> {
    let untyped_const = |item: &Item| match item.kind {
        ItemKind::Const { ty: None, value } => Some((item.name.name, value)),
        _ => None,
    };
    let consts: FxHashMap<Name, ExprId> = program.items.iter().filter_map(untyped_const).collect();
    let mut shapes = vec![Shape::default(); program.exprs.len()];
    // The second round is for constants that are declared after their use.
    for _ in 0..if consts.is_empty() { 1 } else { 2 } {
        for (at, expr) in program.exprs.iter().enumerate() {
            let operands = &program[expr.operands];
            let all_flexible = |operands: &[ExprId]| operands.iter().all(|operand| shapes[operand.index()].flexible);
            let flexible = match expr.kind {
                ExprKind::Literal(literal) => matches!(literal, Literal::Integer(_)),
                ExprKind::Name(name) => consts.get(&name).is_some_and(|value| shapes[value.index()].flexible),
                ExprKind::Op(op) if op.arity() == operands.len() => match op.rule() {
                    Rule::Same(domain) => domain != Domain::Float && all_flexible(operands),
                    Rule::Counted(domain, counts) => {
                        domain != Domain::Float && all_flexible(&operands[..operands.len() - counts])
                    }
                    Rule::Choice(0) => all_flexible(&operands[1..]),
                    Rule::Choice(_) => all_flexible(&operands[..2]),
                    _ => false,
                },
                _ => false,
            };
            let acts = matches!(expr.kind, ExprKind::Call(_) | ExprKind::Opaque(_))
                || matches!(expr.kind, ExprKind::Op(op) if op.has_effect());
            let own = Shape { flexible, reads: acts || expr.kind == ExprKind::Index, acts };
            shapes[at] = operands.iter().map(|operand| shapes[operand.index()]).fold(own, |shape, operand| Shape {
                reads: shape.reads | operand.reads,
                acts: shape.acts | operand.acts,
                ..shape
            });
        }
    }
    shapes
}

//! What can be told of an expression before it is checked, which decides the order of checking its
//! operands, and the type of its literals where nothing else does.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::*;

#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    /// It has no type but the one that its context gives its literals.
    pub flexible: bool,
    /// It may read memory.
    pub reads: bool,
    /// It may have an effect.
    pub acts: bool,
    /// It is flexible, and it or a part of it is below zero.
    pub is_negative: bool,
    /// It is flexible, and working it out goes past 32 bits.
    pub is_wide: bool,
}

impl Shape {
    /// The type that keeps its value, where that is not `u32`.
    pub fn default_scalar(self) -> Option<Scalar> {
        match self {
            Shape {
                is_negative: true, ..
            } => Some(Scalar::I32),
            Shape { is_wide: true, .. } => Some(Scalar::U64),
            _ => None,
        }
    }
}

/// `constants` are the values that the host has set.
pub(super) fn shapes(program: &Program, constants: &[(String, String)]) -> Vec<Shape> {
    let consts = untyped_consts(program);
    let set_to = |name: Name| {
        let (_, text) = constants.iter().rfind(|(set, _)| *set == program[name])?;
        text.trim().parse::<i128>().ok()
    };
    let hidden = if consts.is_empty() {
        FxHashSet::default()
    } else {
        local_names(program)
    };
    let mut shapes = vec![Shape::default(); program.exprs.len()];
    // The exact values of the flexible operations and constants that have one.
    let mut values = FxHashMap::default();
    // The second round is for constants that are declared after their use.
    for _ in 0..if consts.is_empty() { 1 } else { 2 } {
        for (at, expr) in program.exprs.iter().enumerate() {
            let operands = &program[expr.operands];
            let mut shape = Shape::default();
            match expr.kind {
                ExprKind::Literal(literal) => {
                    shape.flexible = matches!(literal, Literal::Integer(_))
                }
                ExprKind::Name(name) if let Some(&value) = consts.get(&name) => {
                    shape.flexible = shapes[value.index()].flexible;
                    if !hidden.contains(&name) {
                        shape.is_negative = shapes[value.index()].is_negative;
                        shape.is_wide = shapes[value.index()].is_wide;
                        let known = exact(program, &values, value);
                        values.extend(known.map(|known| (at, set_to(name).unwrap_or(known))));
                    }
                }
                ExprKind::Op(op) => {
                    shape.acts = op.has_effect();
                    if let Some(typed) = op.operands_of_its_type(operands)
                        && typed.iter().all(|operand| shapes[operand.index()].flexible)
                    {
                        let value = apply(op, operands, |operand| exact(program, &values, operand));
                        let parts = || typed.iter().map(|operand| shapes[operand.index()]);
                        shape.flexible = true;
                        shape.is_negative = value.map_or(op == Op::Negate, |value| value < 0)
                            || parts().any(|part| part.is_negative);
                        shape.is_wide = value.is_some_and(|value| {
                            !(i32::MIN.into()..=u32::MAX.into()).contains(&value)
                        }) || parts().any(|part| part.is_wide);
                        values.extend(value.map(|value| (at, value)));
                    }
                }
                ExprKind::Construct(name)
                    if matches!(&program[name], "vec2" | "vec3" | "vec4")
                        && !operands.is_empty()
                        && operands.iter().all(|part| shapes[part.index()].flexible) =>
                {
                    shape.flexible = true;
                    shape.is_negative =
                        operands.iter().any(|part| shapes[part.index()].is_negative);
                }
                ExprKind::Call(_) | ExprKind::Opaque(_) => shape.acts = true,
                _ => {}
            }
            shape.reads = shape.acts || expr.kind == ExprKind::Index;
            for operand in operands {
                shape.reads |= shapes[operand.index()].reads;
                shape.acts |= shapes[operand.index()].acts;
            }
            shapes[at] = shape;
        }
    }
    shapes
}

fn untyped_consts(program: &Program) -> FxHashMap<Name, ExprId> {
    let untyped = |item: &Item| match item.kind {
        ItemKind::Const { ty: None, value } => Some((item.name.name, value)),
        _ => None,
    };
    program.items.iter().filter_map(untyped).collect()
}

/// The names that hide a constant somewhere, so that a use of one may not be of the constant.
fn local_names(program: &Program) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for stmt in &program.stmts {
        if let StmtKind::Let { name, .. } | StmtKind::For { name, .. } = stmt.kind {
            names.insert(name.name);
        }
    }
    for item in &program.items {
        if let ItemKind::Function(Function { params, .. })
        | ItemKind::Kernel(Kernel { params, .. }) = &item.kind
        {
            names.extend(params.iter().map(|(name, _)| name.name));
        }
    }
    names
}

fn exact(program: &Program, values: &FxHashMap<usize, i128>, expr: ExprId) -> Option<i128> {
    match program[expr].kind {
        ExprKind::Literal(Literal::Integer(value)) => Some(value.into()),
        _ => values.get(&expr.index()).copied(),
    }
}

/// An operator on whole numbers that do not wrap.
fn apply(op: Op, operands: &[ExprId], value_of: impl Fn(ExprId) -> Option<i128>) -> Option<i128> {
    let (a, b) = match *operands {
        [x] if op == Op::Negate => return value_of(x)?.checked_neg(),
        [a, b] => (value_of(a)?, value_of(b)?),
        _ => return None,
    };
    match op {
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Div => a.checked_div(b),
        Op::Rem => a.checked_rem(b),
        Op::Shl if (0..64).contains(&b) => a.checked_mul(1 << b),
        Op::Shr if (0..64).contains(&b) => Some(a >> b),
        Op::BitAnd => Some(a & b),
        Op::BitOr => Some(a | b),
        Op::BitXor => Some(a ^ b),
        Op::Min => Some(a.min(b)),
        Op::Max => Some(a.max(b)),
        _ => None,
    }
}

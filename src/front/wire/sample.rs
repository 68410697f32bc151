//! Gives a program from a wire file what such a file cannot hold, so that it runs as it stands.

use super::extents::Extents;
use crate::ir::*;

const TEXT: &str = "let greeting = \"Hello, GPU\"; // 42 ways to say it";
const NUMBERS: [u8; 16] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3];

/// Fills the inputs with a few values, and gives the outputs their lengths and the kernel its grid.
/// What the code does not show is marked `@guessed`.
pub fn add_sample_data(program: &mut Program) {
    let Some(extents) = Extents::of(program) else {
        return;
    };
    let mut items = std::mem::take(&mut program.items);
    for (position, item) in items.iter_mut().enumerate() {
        match &mut item.kind {
            ItemKind::Buffer(buffer) if !buffer.role.is_writable() => {
                buffer.init = Some(contents(program, buffer, position))
            }
            ItemKind::Buffer(buffer) if buffer.length.is_none() => {
                let length = extents.length(item.name.name);
                buffer.length = Some(length.count.to_expr(program));
                buffer.is_guessed = !length.is_certain;
            }
            ItemKind::Kernel(kernel) => {
                let grid = extents.grid();
                let over = grid.count.to_expr(program);
                kernel.over = program.add_exprs(&[over]);
                kernel.is_guessed = !grid.is_certain;
            }
            _ => {}
        }
    }
    program.items = items;
}

fn leaf(program: &mut Program, kind: ExprKind) -> ExprId {
    program.add_expr(kind, &[], Span::default())
}

fn contents(program: &mut Program, buffer: &mut Buffer, position: usize) -> ExprId {
    let element = Type::parse(&program[buffer.element.base.name], |_| None);
    if buffer.length.is_none() && element.is_none() {
        return program.add_string(TEXT.into(), Span::default());
    }
    let Some(element) = element.filter(|element| element.is_scalar() && buffer.length.is_none())
    else {
        buffer.length = buffer.length.or_else(|| {
            Some(leaf(
                program,
                ExprKind::Literal(Literal::Integer(NUMBERS.len() as u64)),
            ))
        });
        return random(program, element);
    };
    let literal = |number: u8| match element.scalar {
        Scalar::Bool => Literal::Bool(number % 2 == 1),
        Scalar::F32 | Scalar::F16 => Literal::F32((f32::from(number) / 2.0).to_bits()),
        _ => Literal::Integer(number.into()),
    };
    let numbers = NUMBERS
        .into_iter()
        .cycle()
        .skip(position * 5)
        .take(NUMBERS.len());
    let values: Vec<ExprId> = numbers
        .map(|number| leaf(program, ExprKind::Literal(literal(number))))
        .collect();
    program.add_expr(ExprKind::List, &values, Span::default())
}

/// Integers stay small, since they may be indices or the bounds of loops.
fn random(program: &mut Program, element: Option<Type>) -> ExprId {
    let mut arguments = Vec::new();
    if matches!(element, Some(Type::U32 | Type::I32)) {
        let (max, limit) = (
            program.names.intern("max"),
            leaf(program, ExprKind::Literal(Literal::Integer(16))),
        );
        arguments.push(program.add_expr(ExprKind::Named(max), &[limit], Span::default()));
    }
    let random = program.names.intern("random");
    program.add_expr(ExprKind::Call(random), &arguments, Span::default())
}

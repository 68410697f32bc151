//! Gives a program from a wire file what such a file cannot hold, so that it runs as it stands.

use crate::ir::*;

const TEXT: &str = "let greeting = \"Hello, GPU\"; // 42 ways to say it";
const NUMBERS: [u8; 16] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3];

/// Fills the inputs with a few values, and sizes the outputs and the grid after the first input.
pub fn add_sample_data(program: &mut Program) {
    let mut items = std::mem::take(&mut program.items);
    let first = |wanted: fn(Role) -> bool| {
        items
            .iter()
            .find(|item| matches!(&item.kind, ItemKind::Buffer(buffer) if wanted(buffer.role)))
            .map(|item| item.name.name)
    };
    let (input, output) = (first(|role| !role.is_writable()), first(Role::is_output));
    let reads_ids = program.exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Builtin(_)));
    for (position, item) in items.iter_mut().enumerate() {
        match &mut item.kind {
            ItemKind::Buffer(buffer) if !buffer.role.is_writable() => {
                buffer.init = Some(contents(program, buffer, position))
            }
            ItemKind::Buffer(buffer) if buffer.length.is_none() => {
                buffer.length = Some(length_of(program, input, NUMBERS.len()))
            }
            ItemKind::Kernel(kernel) => {
                // A kernel that never asks where it is does all of its work in one invocation.
                let over = length_of(program, output.or(input).filter(|_| reads_ids), 1);
                kernel.over = program.add_exprs(&[over]);
            }
            _ => {}
        }
    }
    program.items = items;
}

fn leaf(program: &mut Program, kind: ExprKind) -> ExprId {
    program.add_expr(kind, &[], Span::default())
}

fn length_of(program: &mut Program, buffer: Option<Name>, otherwise: usize) -> ExprId {
    let Some(buffer) = buffer else { return leaf(program, ExprKind::Literal(Literal::Integer(otherwise as u64))) };
    let name = leaf(program, ExprKind::Name(buffer));
    program.add_expr(ExprKind::Op(Op::Len), &[name], Span::default())
}

fn contents(program: &mut Program, buffer: &mut Buffer, position: usize) -> ExprId {
    let element = Type::parse(&program[buffer.element.name], |_| None);
    if buffer.length.is_none() && element.is_none() {
        return program.add_string(TEXT.into(), Span::default());
    }
    let Some(element) = element.filter(|element| element.is_scalar() && buffer.length.is_none()) else {
        buffer.length = buffer.length.or_else(|| Some(length_of(program, None, NUMBERS.len())));
        let random = program.names.intern("random");
        return leaf(program, ExprKind::Call(random));
    };
    let literal = |number: u8| match element.scalar {
        Scalar::Bool => Literal::Bool(number % 2 == 1),
        Scalar::F32 => Literal::F32((f32::from(number) / 2.0).to_bits()),
        _ => Literal::Integer(number.into()),
    };
    let numbers = NUMBERS.into_iter().cycle().skip(position * 5).take(NUMBERS.len());
    let values: Vec<ExprId> = numbers.map(|number| leaf(program, ExprKind::Literal(literal(number)))).collect();
    program.add_expr(ExprKind::List, &values, Span::default())
}

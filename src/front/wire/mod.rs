//! Reads the files of the `vyre` crate: VIR0 (0.4), and the later `VYRE` container (0.6, 0.7).

mod bytes;
mod code;
mod envelope;
mod extents;
mod later;
mod sample;
pub(crate) mod vir0;

pub use envelope::{extract, is_encoded};
use rustc_hash::FxHashMap;
pub use sample::add_sample_data;

use self::bytes::Bytes;
use self::code::Reader;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits;
use crate::ir::{ExprKind, Literal, Op, Program, Type};

/// Reads a binary file. `types_of` gives the type of each expression of a program.
pub fn read(file: &[u8], types_of: impl Fn(&Program) -> Vec<Option<Type>>) -> Result<Program> {
    if file.len() > limits::SOURCE_BYTES {
        return Err(Diagnostic::too_large("the file").into());
    }
    let first = decode(file, FxHashMap::default()).map_err(|error| *error)?;
    if !first.needs_types {
        return Ok(first.program);
    }
    // Some tags mean different things for different types, so learn the types and read again.
    let types = types_of(&first.program);
    let by_offset = first
        .program
        .exprs
        .iter()
        .zip(types)
        .filter_map(|(expr, ty)| Some((expr.span.start, ty?)));
    Ok(decode(file, by_offset.collect())
        .map_err(|error| *error)?
        .program)
}

fn decode(file: &[u8], types: FxHashMap<u32, Type>) -> bytes::Read<Reader<'_>> {
    let mut reader = Reader::new(Bytes::new(file), types);
    match reader.bytes.take(4, "the magic number")? {
        b"VIR0" => reader.vir0_file()?,
        b"VYRE" => reader.later_file(file)?,
        _ => {
            return Err(Diagnostic::error(
                Code::DamagedFile,
                "this is not a vyre file: it begins with neither VIR0 nor VYRE",
            )
            .into());
        }
    }
    reader.bytes.finish("the program")?;
    Ok(reader)
}

/// In a well-typed file, the context of every `u32` literal says that it is one, except directly
/// under a cast.
pub fn drop_needless_suffixes(program: &mut Program) {
    // Arithmetic on literals alone keeps them too, since without them it might be signed, or wider.
    let mut is_plain = vec![false; program.exprs.len()];
    let mut is_needed = vec![false; program.exprs.len()];
    for (at, expr) in program.exprs.iter().enumerate() {
        let operands = &program[expr.operands];
        is_plain[at] = match expr.kind {
            ExprKind::Literal(literal) => matches!(literal, Literal::U32(_)),
            ExprKind::Op(op) => op
                .operands_of_its_type(operands)
                .is_some_and(|typed| typed.iter().all(|operand| is_plain[operand.index()])),
            _ => false,
        };
        is_needed[at] = matches!(
            expr.kind,
            ExprKind::Op(Op::Negate | Op::Add | Op::Sub | Op::Mul | Op::Shl)
        ) && is_plain[at];
    }
    for (at, expr) in program.exprs.iter().enumerate().rev() {
        let is_cast = matches!(expr.kind, ExprKind::Construct(ty) if &program[ty] != "u32");
        for operand in &program[expr.operands] {
            let is_literal = matches!(program[*operand].kind, ExprKind::Literal(_));
            is_needed[operand.index()] |= is_needed[at] || (is_cast && is_literal);
        }
    }
    for (expr, is_needed) in program.exprs.iter_mut().zip(is_needed) {
        if let (ExprKind::Literal(Literal::U32(value)), false) = (expr.kind, is_needed) {
            expr.kind = ExprKind::Literal(Literal::Integer(value.into()));
        }
    }
}

//! The files of the `vyre` crate: VIR0 (0.4) in and out, and the later `VYRE` container (0.6, 0.7) in.

mod bytes;
mod code;
mod envelope;
mod later;
mod sample;
mod vir0;
mod write;

pub use envelope::{extract, is_encoded};
use rustc_hash::FxHashMap;
pub use sample::add_sample_data;
pub use write::{Written, write};

use self::bytes::Bytes;
use self::code::Reader;
use crate::check::analyze;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{ExprKind, Literal, Op, Program};
use crate::library::Library;
use crate::{limits, syntax};

/// Reads a binary file of any supported version. Spans are offsets into it.
pub fn read(file: &[u8], library: &Library) -> Result<Program> {
    if file.len() > limits::SOURCE_BYTES {
        return Err(Diagnostic::too_large("the file").into());
    }
    let first = decode(file, FxHashMap::default()).map_err(|error| *error)?;
    if !first.needs_types {
        return Ok(first.program);
    }
    // Some tags mean different things for different types, so learn the types and read again.
    let types = analyze(&first.program, library).0.types;
    let by_offset = first.program.exprs.iter().zip(types).filter_map(|(expr, ty)| Some((expr.span.start, ty?)));
    Ok(decode(file, by_offset.collect()).map_err(|error| *error)?.program)
}

fn decode(file: &[u8], types: FxHashMap<u32, crate::ir::Type>) -> bytes::Read<Reader<'_>> {
    let mut reader = Reader::new(Bytes::new(file), types);
    match reader.bytes.take(4, "the magic number")? {
        b"VIR0" => reader.vir0_file()?,
        b"VYRE" => reader.later_file(file)?,
        _ => return Err(Diagnostic::error("this is not a vyre file: it begins with neither VIR0 nor VYRE").into()),
    }
    reader.bytes.finish("the program")?;
    Ok(reader)
}

/// The text of a program from [`read`], as a person would have written it.
pub fn text(mut program: Program, library: &Library) -> Result<String> {
    // In a well-typed file, the context of every `u32` literal says that it is one, except directly under a cast.
    if analyze(&program, library).1.is_empty() {
        let mut under_cast = vec![false; program.exprs.len()];
        for (at, expr) in program.exprs.iter().enumerate().rev() {
            let is_cast = matches!(expr.kind, ExprKind::Construct(ty) if &program[ty] != "u32");
            if is_cast || (under_cast[at] && expr.kind == ExprKind::Op(Op::Negate)) {
                program[expr.operands].iter().for_each(|operand| under_cast[operand.index()] = true);
            }
        }
        for (expr, under_cast) in program.exprs.iter_mut().zip(under_cast) {
            if let (ExprKind::Literal(Literal::U32(value)), false) = (expr.kind, under_cast) {
                expr.kind = ExprKind::Literal(Literal::Integer(value.into()));
            }
        }
    }
    syntax::print(&program)
}

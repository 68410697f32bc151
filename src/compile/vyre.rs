//! The files of the `vyre` crate: VIR0 (0.4) in and out, and the later `VYRE` container (0.6, 0.7) in.

pub use crate::back::export::vir0::{Written, write};
use crate::base::diagnostic::Result;
use crate::front::library::Library;
pub use crate::front::wire::{add_sample_data, extract, is_encoded};
use crate::front::{syntax, wire};
use crate::ir::Program;
use crate::middle::check::analyze;

/// Reads a binary file of any supported version. Spans are offsets into it.
pub fn read(file: &[u8], library: &Library) -> Result<Program> {
    wire::read(file, |program| analyze(program, library).0.types)
}

/// The text of a program from [`read`], as a person would have written it.
pub fn text(mut program: Program, library: &Library) -> Result<String> {
    if analyze(&program, library).1.is_empty() {
        wire::drop_needless_suffixes(&mut program);
    }
    syntax::print(&program)
}

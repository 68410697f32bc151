//! The files of the `vyre` crate: VIR0 (0.4) in and out, and the later `VYRE` container (0.6, 0.7)
//! in.

use crate::back::export::vir0::write_checked;
pub use crate::back::export::vir0::{Written, write};
use crate::base::diagnostic::Result;
use crate::front::library::Library;
pub use crate::front::wire::{add_sample_data, extract, is_encoded};
use crate::front::{syntax, wire};
use crate::ir::{ItemKind, Program};
use crate::middle::check::{Facts, analyze};

/// Reads a binary file of any supported version. Spans are offsets into it.
pub fn read(file: &[u8], library: &Library) -> Result<Program> {
    wire::read(file, |program| analyze(program, library).0.types)
}

/// The text of a program from [`read`], as a person would have written it.
pub fn text(mut program: Program, library: &Library) -> Result<String> {
    let (facts, errors) = analyze(&program, library);
    drop_needless_verbatim(&mut program, library, errors.is_empty().then_some(&facts));
    if errors.is_empty() {
        wire::drop_needless_suffixes(&mut program);
    }
    syntax::print(&program)
}

/// Keeps `@verbatim` only where the file would be written back differently without it.
fn drop_needless_verbatim(program: &mut Program, library: &Library, facts: Option<&Facts>) {
    let file_of = |program: &Program| Some(write_checked(program, library, facts?).ok()?.file);
    if !program
        .items
        .iter()
        .any(|item| matches!(&item.kind, ItemKind::Kernel(kernel) if kernel.is_verbatim))
    {
        return;
    }
    let original = file_of(program);
    set_verbatim(program, false);
    if original.is_some() && file_of(program) != original {
        set_verbatim(program, true);
    }
}

fn set_verbatim(program: &mut Program, is_verbatim: bool) {
    for item in &mut program.items {
        if let ItemKind::Kernel(kernel) = &mut item.kind {
            kernel.is_verbatim = is_verbatim;
        }
    }
}

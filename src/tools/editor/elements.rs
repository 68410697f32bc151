//! Carries the arrays and structs of an op over to a program that is to call it.

use super::fields::declared_struct;
use crate::base::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::compile::Compiler;
use crate::front::library::Library;
use crate::front::spelling::{struct_text, structs_in};
use crate::ir::*;
use crate::middle::check::analyze;

/// Whether its name alone does not say what it is.
pub(super) fn is_aggregate(program: &Program, ty: TypeName) -> bool {
    !ty.lengths.is_empty() || program.has_struct(&program[ty.base.name])
}

/// The element of a buffer, unless its program has errors.
pub(super) fn element_of(program: &Program, buffer: &Item, compiler: &Compiler) -> Option<Type> {
    let module = compiler.compile_program(program).ok()?.checked;
    let mut memories = module.memories.iter();
    let memory = memories.find(|memory| *memory.name == program[buffer.name.name])?;
    Some(memory.element.ty())
}

/// Whether two elements differ in nothing but their scalar, outside any struct.
pub(super) fn have_one_shape(a: Type, b: Type) -> bool {
    let ((a, a_lengths), (b, b_lengths)) = (a.dimensions(), b.dimensions());
    a_lengths == b_lengths && (a == b || !(a.is_struct() || b.is_struct()))
}

/// Declarations of the structs in some types, apart from those that the program has.
pub(super) fn missing_structs(
    program: &Program,
    types: Vec<Type>,
    library: &Library,
) -> Result<Vec<String>> {
    let mut declarations = Vec::new();
    for ty in structs_in(types) {
        let name = ty.to_string();
        if !program.has_struct(&name) {
            declarations.push(struct_text(ty));
            continue;
        }
        let facts = analyze(program, library).0;
        let mut items = program.items.iter();
        if !items.any(|item| declared_struct(program, &facts, item) == Some(ty)) {
            let message = format!("the op needs another struct named {}", quoted(&name));
            let error = Diagnostic::error(Code::RefusedEdit, message);
            return Err(error.hint("rename the program's own").into());
        }
    }
    Ok(declarations)
}

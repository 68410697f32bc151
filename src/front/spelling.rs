//! Types and values as source text, for the tools that write some.

use crate::front::syntax::{literal_text, name_text};
use crate::ir::value::{self, Radix, Words};
use crate::ir::{Buffer, ExprKind, Literal, Program, Scalar, Type, TypeName};

/// `u32[2][3]` or `&f32[][N]`, as the source has it.
pub fn written_type(program: &Program, source: &str, ty: TypeName) -> String {
    if ty.is_reference {
        return format!("&{}", written_array(program, source, ty, ""));
    }
    base_text(program, ty) + &written_lengths(program, source, ty)
}

/// `f32[][4]` or `bytes`, with `length` in its first brackets.
pub fn written_buffer(program: &Program, source: &str, buffer: &Buffer, length: &str) -> String {
    written_array(program, source, buffer.element, length)
}

fn written_array(program: &Program, source: &str, element: TypeName, length: &str) -> String {
    match &*base_text(program, element) {
        "bytes" if length.is_empty() => "bytes".into(),
        base => format!(
            "{base}[{length}]{}",
            written_lengths(program, source, element)
        ),
    }
}

fn base_text(program: &Program, ty: TypeName) -> String {
    match &program[ty.base.name] {
        name if program.has_struct(name) => name_text(name).into(),
        name => name.into(),
    }
}

/// `[2][N]`, or nothing.
pub fn written_lengths(program: &Program, source: &str, ty: TypeName) -> String {
    let mut text = String::new();
    for &length in &program[ty.lengths] {
        let written = match program[length].kind {
            // A program that was built has no source.
            ExprKind::Literal(literal) => &literal_text(literal),
            _ => source.get(program[length].span.range()).unwrap_or_default(),
        };
        text.extend(["[", written, "]"]);
    }
    text
}

/// Its name, in backticks where it needs them.
pub fn type_text(ty: Type) -> String {
    let (base, lengths) = ty.dimensions();
    let name = match base.as_struct() {
        Some((name, _)) => name_text(name).into(),
        None => base.to_string(),
    };
    name + &lengths_text(&lengths)
}

pub fn lengths_text(lengths: &[u32]) -> String {
    lengths.iter().map(|length| format!("[{length}]")).collect()
}

/// The structs in some types, each once, and after those that it holds.
pub fn structs_in(types: impl IntoIterator<Item = Type>) -> Vec<Type> {
    fn add(ty: Type, found: &mut Vec<Type>) {
        let base = ty.dimensions().0;
        if let Some((_, fields)) = base.as_struct().filter(|_| !found.contains(&base)) {
            for field in fields {
                add(field.1, found);
            }
            found.push(base);
        }
    }
    let mut found = Vec::new();
    for ty in types {
        add(ty, &mut found);
    }
    found
}

/// `struct Pair { key: u32, value: f32 }`
pub fn struct_text(ty: Type) -> String {
    let (name, fields) = ty.as_struct().unwrap_or_default();
    let fields: Vec<String> = fields
        .iter()
        .map(|(field, ty)| format!("{}: {}", name_text(field), type_text(*ty)))
        .collect();
    format!("struct {} {{ {} }}", name_text(name), fields.join(", "))
}

/// An expression that gives a value, where its type is expected.
pub fn value_text(ty: Type, words: &[u32]) -> String {
    if ty.is_scalar() {
        return match ty.scalar {
            Scalar::F32 => literal_text(Literal::F32(words[0])),
            Scalar::F16 => literal_text(Literal::F16(words[0])),
            _ => value::show(ty, words, Radix::Decimal),
        };
    }
    let parts = if ty.is_matrix() {
        ty.leaves()
    } else {
        ty.each_part().collect()
    };
    let parts: Vec<String> = parts
        .into_iter()
        .map(|part| value_text(part.ty, &words[part.word..]))
        .collect();
    if ty.is_array() {
        format!("[{}]", parts.join(", "))
    } else {
        format!("{}({})", type_text(ty), parts.join(", "))
    }
}

/// An expression in which every number is 1.
pub fn ones_text(ty: Type) -> String {
    match ty {
        Type::BOOL => "true".into(),
        _ if ty.is_scalar() => "1".into(),
        _ if ty.is_vector() => format!("{ty}(1)"),
        _ => {
            let leaves = ty.leaves().into_iter();
            let ones = leaves.filter_map(|leaf| value::parse(leaf.ty.scalar, "1"));
            value_text(ty, &ones.flatten().collect::<Words>())
        }
    }
}

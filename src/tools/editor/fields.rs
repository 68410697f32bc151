//! What the editor says of structs and their fields.

use super::Completion;
use crate::base::diagnostic::counted;
use crate::front::library::Library;
use crate::front::spelling::type_text;
use crate::front::syntax::{self, Highlight, name_text};
use crate::ir::*;
use crate::middle::check::{Facts, analyze};

/// The fields or the components of the value that ends at a dot.
pub(super) fn complete(source: &str, dot: usize, library: &Library) -> Option<Vec<Completion>> {
    let value = &source[value_start(&source[..dot])..dot];
    let ty = type_of(value, source, dot - value.len(), library)?;
    // The ids are offered together with their axes.
    if !ty.is_struct() && (!ty.is_vector() || Builtin::named(value).is_some()) {
        return None;
    }
    let completion = |(index, part): (u32, Part)| Completion {
        label: name_text(&ty.selector(index)[1..]).into(),
        kind: "variable".into(),
        detail: part.ty.to_string(),
        help: String::new(),
    };
    Some((0..).zip(ty.each_part()).map(completion).collect())
}

/// Where the names, dots and brackets at the end of some text begin.
fn value_start(text: &str) -> usize {
    let (mut start, mut depth, mut is_quoted) = (text.len(), 0, false);
    for (at, character) in text.char_indices().rev() {
        match character {
            '`' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || character.is_alphanumeric() || character == '_' => {}
            '.' if !text[..at].ends_with('.') => {}
            _ => break,
        }
        start = at;
    }
    start
}

/// The statement at `at` is unfinished, so the value is checked in one of its own: just before
/// that, or else in a function of its own.
fn type_of(value: &str, source: &str, at: usize, library: &Library) -> Option<Type> {
    let texts: Vec<Span> = syntax::highlight(&source[..at])
        .filter(|token| matches!(token.1, Highlight::Comment | Highlight::String))
        .map(|token| token.0)
        .collect();
    let boundary = source[..at]
        .rmatch_indices([';', '{', '}'])
        .find(|(at, _)| !texts.iter().any(|text| text.range().contains(at)));
    let (before, after) = source.split_at(boundary.map_or(0, |(at, _)| at + 1));
    let trials = [
        (format!("{before} let "), after.into()),
        ("fn `a probe`() { let ".into(), format!("}} {source}")),
    ];
    trials
        .into_iter()
        .find_map(|(head, tail): (String, String)| {
            let parsed = syntax::parse(&format!("{head}`the probe` = {value}; {tail}"));
            let mut values = analyze(&parsed.program, library).0.values.into_iter();
            Some(values.find(|value| value.0.start as usize == head.len())?.1)
        })
}

/// The struct that an item declares, if all its fields are sound.
pub(super) fn declared_struct(program: &Program, facts: &Facts, item: &Item) -> Option<Type> {
    let ItemKind::Struct { fields } = &item.kind else {
        return None;
    };
    let typed = |(name, _): &(Ident, TypeName)| {
        let (_, ty) = facts.values.iter().find(|value| value.0 == name.span)?;
        Some((&program[name.name], *ty))
    };
    let fields: Vec<_> = fields.iter().map(typed).collect::<Option<_>>()?;
    Some(Type::structure(&program[item.name.name], fields))
}

/// A struct's declaration, with where each field lies.
pub(super) fn layout(ty: Type) -> String {
    let (name, fields) = ty.as_struct().unwrap_or_default();
    let mut text = format!(
        "// {}, aligned to {}\nstruct {} {{\n",
        counted(ty.size(), "byte"),
        ty.alignment(),
        name_text(name)
    );
    for ((field, _), part) in fields.iter().zip(ty.each_part()) {
        let (field, ty) = (name_text(field), type_text(part.ty));
        text += &format!("    {field}: {ty}, // at byte {}\n", part.offset);
    }
    text + "}"
}

/// The struct and the field that an expression reads.
pub(super) fn read_by(program: &Program, facts: &Facts, expr: ExprId) -> Option<(Type, Name)> {
    let ExprKind::Field(field) = program[expr].kind else {
        return None;
    };
    let ty = facts.types[program.operands(expr)[0].index()]?;
    ty.is_struct().then_some((ty, field))
}

/// Each field that the program declares, with its struct.
pub(super) fn declared(program: &Program, facts: &Facts) -> Vec<(Type, Ident)> {
    let mut found = Vec::new();
    for item in &program.items {
        if let ItemKind::Struct { fields } = &item.kind
            && let Some(ty) = declared_struct(program, facts, item)
        {
            found.extend(fields.iter().map(|field| (ty, field.0)));
        }
    }
    found
}

/// A field with its type, and a sentence on where it lies.
pub(super) fn describe(ty: Type, field: &str) -> Option<(String, String)> {
    let index = ty.as_struct()?.1.iter().position(|own| own.0 == field)?;
    let part = ty.part(index as u32)?;
    Some((
        format!("{}: {}", name_text(field), type_text(part.ty)),
        format!("A field of `{ty}`, at byte {}.", part.offset),
    ))
}

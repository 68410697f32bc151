//! Completion, hover and go to definition, from the parser and the checker.

use serde::{Deserialize, Serialize};

use super::fields;
use crate::front::library::{Library, Operation};
use crate::front::spelling::written_type;
use crate::front::syntax::{self, Highlight, name_text};
use crate::ir::visit::{Node, Order, Walk};
use crate::ir::*;
use crate::middle::check::{Facts, analyze};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    pub label: String,
    /// `variable`, `constant`, `function`, `type` or `keyword`.
    pub kind: String,
    /// A type, or parameters.
    pub detail: String,
    pub help: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hover {
    pub span: Span,
    pub code: String,
    pub help: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Definition {
    Here(Span),
    /// The id of a library op.
    Op(String),
}

/// What may stand at an offset, and where the word being typed there begins.
pub fn complete(source: &str, offset: u32, library: &Library) -> (u32, Vec<Completion>) {
    let before = &source[..source.floor_char_boundary(offset as usize)];
    let stem = before
        .trim_end_matches(|c: char| c.is_alphanumeric() || "_.".contains(c))
        .len();
    let start = before[stem..]
        .rfind("..")
        .map_or(stem, |dots| stem + dots + 2);
    let is_text = |(span, colour): (Span, Highlight)| {
        matches!(colour, Highlight::Comment | Highlight::String)
            && span.start < offset
            && offset <= span.end
    };
    if syntax::highlight(source)
        .take_while(|token| token.0.start < offset)
        .any(is_text)
    {
        return (offset, Vec::new());
    }
    let word = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    if let Some(value) = word.strip_suffix('.').filter(|value| !value.ends_with('.'))
        && let Some(fields) = fields::complete(source, value.len(), library)
    {
        return (word.len() as u32, fields);
    }
    let (program, mut found) = (syntax::parse(source).program, Vec::new());
    let mut add = |label: &str, kind: &str, detail: String, help: &str| {
        found.push(Completion {
            label: label.into(),
            kind: kind.into(),
            detail,
            help: help.into(),
        })
    };
    if before[..start].trim_end().ends_with("law") {
        for (name, .., help) in LAWS {
            add(name, "function", String::new(), help);
        }
        return (start as u32, found);
    }
    let facts = analyze(&program, library).0;
    for local in locals(&program, offset).into_iter().rev() {
        add(
            &name_text(&program[local.name]),
            "variable",
            local_type(source, &program, &facts, local.span).unwrap_or_default(),
            "",
        );
    }
    for item in &program.items {
        let kind = match item.kind {
            ItemKind::Function(_) | ItemKind::Kernel(_) => "function",
            ItemKind::Const { .. } | ItemKind::Param { .. } => "constant",
            ItemKind::Buffer(_) => "variable",
            ItemKind::Generic { .. } | ItemKind::Struct { .. } => "type",
            _ => continue,
        };
        add(
            &name_text(&program[item.name.name]),
            kind,
            heading(source, &program, item),
            &comment_above(source, item.span),
        );
    }
    for builtin in Builtin::ALL {
        add(
            builtin.name(),
            "constant",
            builtin.ty().to_string(),
            builtin.help(),
        );
        for axis in ["x", "y", "z"]
            .into_iter()
            .filter(|_| builtin.ty().is_vector())
        {
            add(
                &format!("{}.{axis}", builtin.name()),
                "constant",
                "u32".into(),
                builtin.help(),
            );
        }
    }
    for op in Op::ALL {
        if let Form::Call(params) = op.form() {
            add(op.spelling(), "function", format!("({params})"), op.help());
        }
    }
    for op in library.ops() {
        let (signature, name) = (op.signature(), op.short_name().unwrap_or(&op.id));
        add(
            name,
            "function",
            signature[name.len().min(signature.len())..].into(),
            &op.summary(),
        );
    }
    for ty in Type::COMMON {
        add(ty, "type", String::new(), "");
    }
    for word in syntax::KEYWORDS
        .into_iter()
        .chain(syntax::DECLARATIONS)
        .chain(syntax::STATEMENTS)
        .chain(["over", "by"])
    {
        add(word, "keyword", String::new(), "");
    }
    (start as u32, found)
}

/// The parameters and variables in view at an offset, outermost first.
pub(crate) fn locals(program: &Program, offset: u32) -> Vec<Ident> {
    let mut names = Vec::new();
    let Some(item) = program.items.iter().rfind(|item| item.span.start <= offset) else {
        return names;
    };
    let mut blocks = match &item.kind {
        ItemKind::Function(Function { params, body, .. })
        | ItemKind::Kernel(Kernel { params, body, .. }) => {
            names.extend(params.iter().map(|param| param.0));
            vec![*body]
        }
        ItemKind::Run(body) => vec![*body],
        _ => Vec::new(),
    };
    while let Some(block) = blocks.pop() {
        for stmt in program[block]
            .iter()
            .map(|&stmt| program[stmt])
            .filter(|_| block.span.touches(offset))
        {
            match stmt.kind {
                StmtKind::Let { name, .. } if stmt.span.end < offset => names.push(name),
                StmtKind::If {
                    then, otherwise, ..
                } => blocks.extend([then, otherwise]),
                StmtKind::Block(body)
                | StmtKind::While { body, .. }
                | StmtKind::Switch { cases: body, .. }
                | StmtKind::Case { body, .. } => blocks.push(body),
                StmtKind::For { name, body, .. } if body.span.touches(offset) => {
                    names.push(name);
                    blocks.push(body);
                }
                _ => {}
            }
        }
    }
    names
}

/// The type of the reference parameter whose name is at a place.
pub(crate) fn reference_at(program: &Program, name: Span) -> Option<TypeName> {
    program.items.iter().find_map(|item| match &item.kind {
        ItemKind::Function(function) => {
            let (_, ty) = function.params.iter().find(|param| param.0.span == name)?;
            ty.is_reference.then_some(*ty)
        }
        _ => None,
    })
}

fn local_type(source: &str, program: &Program, facts: &Facts, name: Span) -> Option<String> {
    if let Some(ty) = reference_at(program, name) {
        return Some(written_type(program, source, ty));
    }
    let (_, ty) = facts.values.iter().find(|value| value.0 == name)?;
    Some(ty.to_string())
}

/// Each use of a name, with the name in its declaration.
fn uses(facts: &Facts) -> impl Iterator<Item = (Span, Span)> {
    // The checker gives a struct's constructor the place of the whole call.
    facts.uses.iter().map(|&(used, name)| {
        let end = used.end.min(used.start + name.range().len() as u32);
        (Span { end, ..used }, name)
    })
}

/// A declaration without its body or its data.
fn heading(source: &str, program: &Program, item: &Item) -> String {
    let end = match &item.kind {
        ItemKind::Function(Function { body, .. }) | ItemKind::Kernel(Kernel { body, .. }) => {
            body.span.start
        }
        ItemKind::Buffer(Buffer {
            init: Some(init), ..
        }) => program[*init].span.start,
        _ => item.span.end,
    };
    let words: Vec<&str> = source[item.span.start as usize..end as usize]
        .split_whitespace()
        .take(24)
        .collect();
    words.join(" ").trim_end_matches([' ', '=', ';']).into()
}

fn comment_above(source: &str, span: Span) -> String {
    let before = &source[..span.start as usize];
    let lines = before[..before.rfind('\n').unwrap_or(0)]
        .lines()
        .rev()
        .map_while(|line| line.trim().strip_prefix("//"));
    let mut lines: Vec<&str> = lines
        .map(str::trim)
        .take_while(|line| !line.is_empty())
        .collect();
    lines.reverse();
    lines.join(" ")
}

/// The innermost expression at an offset.
fn expr_at(program: &Program, offset: u32) -> Option<ExprId> {
    let item = program
        .items
        .iter()
        .find(|item| item.span.touches(offset))?;
    Walk::items(program, std::slice::from_ref(item)).find_map(|event| match event {
        (Order::Post, Node::Expr(expr))
            if program[expr].span.range().contains(&(offset as usize)) =>
        {
            Some(expr)
        }
        _ => None,
    })
}

fn called_op<'l>(program: &Program, expr: ExprId, library: &'l Library) -> Option<&'l Operation> {
    let ExprKind::Call(callee) = program[expr].kind else {
        return None;
    };
    library
        .get(&program[callee])
        .or_else(|| library.get(program[callee].rsplit_once('.')?.0))
}

pub fn hover(source: &str, offset: u32, library: &Library) -> Option<Hover> {
    let program = &syntax::parse(source).program;
    let facts = analyze(program, library).0;
    let is_here = |span: Span| span.range().contains(&(offset as usize));
    let mut own_fields = fields::declared(program, &facts).into_iter();
    if let Some((ty, Ident { name, span })) = own_fields.find(|field| is_here(field.1.span)) {
        let (code, help) = fields::describe(ty, &program[name])?;
        return Some(Hover { span, code, help });
    }
    let declared = (facts.values.iter().map(|value| value.0))
        .chain(program.items.iter().map(|item| item.name.span))
        .chain(locals(program, offset).into_iter().map(|local| local.span))
        .map(|name| (name, name));
    if let Some((span, name)) = uses(&facts).chain(declared).find(|used| is_here(used.0)) {
        let (code, help) = match program.items.iter().find(|item| item.name.span == name) {
            Some(item) => (
                fields::declared_struct(program, &facts, item)
                    .map_or_else(|| heading(source, program, item), fields::layout),
                comment_above(source, item.span),
            ),
            None => {
                let ty = local_type(source, program, &facts, name)?;
                (format!("{}: {ty}", &source[name.range()]), String::new())
            }
        };
        return Some(Hover { span, code, help });
    }
    let expr = expr_at(program, offset)?;
    let ty = facts.types[expr.index()]
        .filter(|&ty| ty != Type::NONE)
        .map(|ty| ty.to_string());
    let gives = ty.as_ref().map_or(String::new(), |ty| format!(" -> {ty}"));
    let is_float = facts.types[expr.index()].is_some_and(|ty| ty.scalar.is_float());
    let help_on = |op: Op| match op.accuracy().filter(|_| is_float) {
        Some(accuracy) => format!("{} In f32, a GPU is within {accuracy}.", op.help()),
        None => op.help().into(),
    };
    let (code, help) = match program[expr].kind {
        ExprKind::Builtin(builtin) => (
            format!("{}: {}", builtin.name(), builtin.ty()),
            builtin.help().into(),
        ),
        ExprKind::Op(op) if let Form::Call(params) = op.form() => {
            (format!("{}({params}){gives}", op.spelling()), help_on(op))
        }
        ExprKind::Op(op) => (format!("{}{gives}", op.spelling()), help_on(op)),
        _ if let Some((ty, field)) = fields::read_by(program, &facts, expr) => {
            fields::describe(ty, &program[field])?
        }
        ExprKind::Literal(_) | ExprKind::Construct(_)
            if facts.types[expr.index()] == Some(Type::F16) =>
        {
            let help = "A float of 16 bits: about three digits, up to 65504.";
            (ty?, help.into())
        }
        _ if let Some(op) = called_op(program, expr, library) => (op.signature(), op.description()),
        _ => (ty?, String::new()),
    };
    Some(Hover {
        span: program[expr].span,
        code,
        help,
    })
}

pub fn definition(source: &str, offset: u32, library: &Library) -> Option<Definition> {
    let program = &syntax::parse(source).program;
    let facts = analyze(program, library).0;
    if let Some((_, name)) = uses(&facts).find(|(span, _)| span.touches(offset)) {
        return Some(Definition::Here(name));
    }
    let expr = expr_at(program, offset)?;
    if let Some(read) = fields::read_by(program, &facts, expr) {
        let mut own = fields::declared(program, &facts).into_iter();
        let (_, field) = own.find(|(ty, field)| (*ty, field.name) == read)?;
        return Some(Definition::Here(field.span));
    }
    let op = called_op(program, expr, library)?;
    Some(Definition::Op(op.id.to_string()))
}

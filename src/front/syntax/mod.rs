//! The text language: [`parse`] makes a program of it, and [`print`] makes it of a program.

mod expressions;
mod items;
mod layout;
mod lexer;
mod literals;
mod parser;
mod print;
mod print_expr;
mod statements;

pub(crate) use lexer::first_declaration;
pub use lexer::{DECLARATIONS, Highlight, KEYWORDS, STATEMENTS, highlight};
pub(crate) use literals::{literal_text, name_text, string_text};
pub use parser::{Parsed, parse};
pub use print::{format, print};

/// Parses text into a program, or gives all its syntax errors.
pub fn parse_program(source: &str) -> crate::base::diagnostic::Result<crate::ir::Program> {
    parse(source).into_result()
}

/// The comment at the top of some text, without its slashes. Lines are joined, and an empty one
/// ends a paragraph.
pub fn description(source: &str) -> String {
    let lines: Vec<&str> = source
        .lines()
        .map_while(|line| line.strip_prefix("//"))
        .map(str::trim)
        .collect();
    lines
        .split(|line| line.is_empty())
        .map(|paragraph| paragraph.join(" "))
        .collect::<Vec<_>>()
        .join("\n\n")
}

//! Tokens, and the colours that an editor gives them.

use logos::Logos;

use crate::ir::{Builtin, Op, Span, Type};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{feff}\u{a0}]+")]
pub(super) enum Token {
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Comment,
    #[regex(r"[A-Za-z_\u{aa}-\u{fefe}\u{ff00}-\u{10ffff}][A-Za-z0-9_\u{aa}-\u{fefe}\u{ff00}-\u{10ffff}]*")]
    Word,
    #[token("`", |lexer| quoted(lexer, b'`'))]
    QuotedName,
    #[token("\"", |lexer| quoted(lexer, b'"'))]
    String,
    #[token("'", |lexer| quoted(lexer, b'\''))]
    Character,
    #[regex(r"[0-9]", number)]
    #[regex(r"\.[0-9]", number)]
    Number,
    #[regex(r"[-+*/%&|^<>!~]|&&|\|\||<<|>>|[=!<>]=")]
    Operator,
    #[regex(r"([-+*/%&|^]|<<|>>)=")]
    Compound,
    #[token("=")]
    Equals,
    #[token("->")]
    Arrow,
    #[token("..")]
    Until,
    #[token("..=")]
    Through,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("?")]
    Question,
    #[token("@")]
    At,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    Invalid,
    End,
}

/// Words that are never names, unless they are in backticks.
pub const KEYWORDS: [&str; 10] = [
    "let", "var", "if", "else", "for", "break", "continue", "return", "true", "false",
];

/// Words that are keywords only where a declaration begins.
pub const DECLARATIONS: [&str; 17] = [
    "op", "type", "struct", "const", "param", "in", "uniform", "out", "inout", "temp", "shared",
    "fn", "kernel", "vertex", "fragment", "run", "law",
];

/// Words that are keywords only where a statement that has a block begins.
pub const STATEMENTS: [&str; 4] = ["while", "switch", "case", "default"];

/// Block comments nest, as in WGSL. One that never closes is invalid to the end of the text.
fn block_comment(lexer: &mut logos::Lexer<Token>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1, 0);
    while depth > 0 && at < rest.len() {
        (depth, at) = match rest[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    lexer.bump(at);
    depth == 0
}

/// Runs to the closing quote, or is invalid to the end of the line.
fn quoted(lexer: &mut logos::Lexer<Token>, quote: u8) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut escaped = false;
    let end = rest.iter().position(|&byte| {
        let ends = byte == b'\n' || byte == b'\r' || (byte == quote && !escaped);
        escaped = byte == b'\\' && !escaped;
        ends
    });
    let closed = end.is_some_and(|end| rest[end] == quote);
    lexer.bump(end.unwrap_or(rest.len()) + usize::from(closed));
    closed
}

/// Takes all that could be part of a number, so that `12ab` is one bad number and `0..4` is a
/// range.
fn number(lexer: &mut logos::Lexer<Token>) {
    let rest = lexer.remainder().as_bytes();
    let is_decimal = !matches!(rest, [b'x' | b'X' | b'f', ..]);
    let mut previous = 0;
    let continues = |&(at, &byte): &(usize, &u8)| {
        let taken = match byte {
            b'.' => is_decimal && rest.get(at + 1) != Some(&b'.'),
            b'+' | b'-' => is_decimal && matches!(previous, b'e' | b'E'),
            _ => byte.is_ascii_alphanumeric() || byte == b'_',
        };
        previous = byte;
        taken
    };
    lexer.bump(rest.iter().enumerate().take_while(continues).count());
}

pub(super) fn tokens(source: &str) -> impl Iterator<Item = (Token, Span)> {
    Token::lexer(source)
        .spanned()
        .map(|(token, at)| (token.unwrap_or(Token::Invalid), Span::new(at.start, at.end)))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Highlight {
    Comment,
    Keyword,
    Type,
    Number,
    String,
    Builtin,
    Function,
    Attribute,
}

/// Colours source text. WGSL and its kin are near enough to be coloured the same way.
pub fn highlight(source: &str) -> impl Iterator<Item = (Span, Highlight)> {
    let mut tokens = tokens(source).peekable();
    let mut previous = Token::End;
    std::iter::from_fn(move || {
        loop {
            let (token, span) = tokens.next()?;
            let next = tokens.peek().map_or(Token::End, |next| next.0);
            let before = std::mem::replace(&mut previous, token);
            let colour = match token {
                Token::Comment => Some(Highlight::Comment),
                Token::Number => Some(Highlight::Number),
                Token::String | Token::Character => Some(Highlight::String),
                Token::At => Some(Highlight::Attribute),
                Token::Word if before == Token::At => Some(Highlight::Attribute),
                Token::Word => word_colour(&source[span.range()], before, next),
                _ => None,
            };
            if let Some(colour) = colour {
                return Some((span, colour));
            }
        }
    })
}

fn word_colour(word: &str, before: Token, next: Token) -> Option<Highlight> {
    let introduces = matches!(next, Token::Word | Token::QuotedName | Token::Number)
        || word == "run"
        || (word == "in" && next == Token::Operator);
    let is_contextual =
        DECLARATIONS.contains(&word) || matches!(word, "over" | "as" | "by" | "enable");
    let is_statement = STATEMENTS.contains(&word)
        && matches!(
            before,
            Token::Semicolon | Token::OpenBrace | Token::CloseBrace | Token::Comment
        )
        && !matches!(
            next,
            Token::Equals | Token::Compound | Token::Dot | Token::OpenBracket
        );
    if KEYWORDS.contains(&word) || is_statement || (is_contextual && introduces) {
        Some(Highlight::Keyword)
    } else if Type::parse(word, |_| None).is_some()
        || matches!(
            word,
            "bytes" | "array" | "atomic" | "vec2" | "vec3" | "vec4"
        )
    {
        Some(Highlight::Type)
    } else if next == Token::OpenParen {
        let is_builtin = before != Token::Dot && Op::named(word).is_some();
        Some(if is_builtin {
            Highlight::Builtin
        } else {
            Highlight::Function
        })
    } else {
        (before != Token::Dot && Builtin::named(word).is_some()).then_some(Highlight::Builtin)
    }
}

/// The start of a text, up to its first `;`.
pub(crate) fn first_declaration(source: &str) -> &str {
    let end = tokens(source).find(|(token, _)| *token == Token::Semicolon);
    end.map_or(source, |(_, span)| &source[..span.end as usize])
}

//! The parser's state, and how it recovers: it always gives a program, with the errors beside it.

use super::lexer::{self, KEYWORDS, Token};
use super::literals;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::base::limits;
use crate::ir::*;

pub struct Parsed {
    pub program: Program,
    pub errors: Vec<Diagnostic>,
    pub comments: Vec<Span>,
}

impl Parsed {
    pub fn into_result(self) -> Result<Program> {
        if self.errors.is_empty() {
            Ok(self.program)
        } else {
            Err(Error(self.errors))
        }
    }
}

pub fn parse(source: &str) -> Parsed {
    let mut parsed = Parsed {
        program: Program::default(),
        errors: Vec::new(),
        comments: Vec::new(),
    };
    if source.len() > limits::SOURCE_BYTES {
        parsed.errors.push(Diagnostic::too_large("the source"));
        return parsed;
    }
    let mut tokens = Vec::with_capacity(source.len() / 3 + 1);
    for (token, span) in lexer::tokens(source) {
        if token == Token::Comment {
            parsed.comments.push(span)
        } else {
            tokens.push((token, span))
        }
    }
    tokens.push((Token::End, Span::new(source.len(), source.len())));
    let mut parser = Parser {
        source,
        tokens,
        at: 0,
        parsed,
        depth: 0,
        nesting: 0,
        heights: Vec::new(),
        stopped: false,
    };
    parser.items();
    if parser.stopped {
        parser.parsed.program = Program::default();
    }
    resolve_builtins(&mut parser.parsed.program);
    parser.parsed
}

/// Which names a program gives to values of its own. Such a name hides a built-in value of the same
/// name.
pub(super) fn declared_values(program: &Program) -> Vec<bool> {
    let mut declared = vec![false; program.names.iter().len()];
    for item in &program.items {
        match &item.kind {
            ItemKind::Function(Function { params, .. })
            | ItemKind::Kernel(Kernel { params, .. }) => {
                for (param, _) in params {
                    declared[param.name.index()] = true;
                }
            }
            ItemKind::Op { .. } | ItemKind::Struct { .. } => {}
            _ => declared[item.name.name.index()] = true,
        }
    }
    for stmt in &program.stmts {
        if let StmtKind::Let { name, .. } | StmtKind::For { name, .. } = stmt.kind {
            declared[name.name.index()] = true;
        }
    }
    declared
}

/// Turns names and calls into built-ins and casts, wherever the program has not taken the name for
/// itself.
fn resolve_builtins(program: &mut Program) {
    let values = declared_values(program);
    let declared = |wanted: fn(&ItemKind) -> bool| {
        let mut found = vec![false; values.len()];
        for item in program.items.iter().filter(|item| wanted(&item.kind)) {
            found[item.name.name.index()] = true;
        }
        found
    };
    let callables = declared(|kind| matches!(kind, ItemKind::Function(_) | ItemKind::Kernel(_)));
    let types = declared(|kind| matches!(kind, ItemKind::Generic { .. } | ItemKind::Struct { .. }));
    for expr in &mut program.exprs {
        match expr.kind {
            ExprKind::Name(name) if !values[name.index()] => {
                expr.kind =
                    Builtin::named(program.names.text(name)).map_or(expr.kind, ExprKind::Builtin);
            }
            ExprKind::Call(name) if !callables[name.index()] => {
                let text: &str = program.names.text(name);
                if types[name.index()] || is_shape(text) || Type::parse(text, |_| None).is_some() {
                    expr.kind = ExprKind::Construct(name);
                } else if let Some(op) =
                    Op::named(text).filter(|op| matches!(op.form(), Form::Call(_)))
                {
                    expr.kind = ExprKind::Op(op);
                }
            }
            _ => {}
        }
    }
}

/// `vec3` or `mat2x2`: a type that still lacks its scalar.
pub(super) fn is_shape(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        [b'v', b'e', b'c', b'2'..=b'4'] | [b'm', b'a', b't', b'2'..=b'4', b'x', b'2'..=b'4']
    )
}

/// An error has been recorded, and the caller should skip ahead.
pub(super) struct Failed;

pub(super) type Parse<T> = Result<T, Failed>;

pub(super) struct Parser<'s> {
    pub source: &'s str,
    tokens: Vec<(Token, Span)>,
    pub at: usize,
    pub parsed: Parsed,
    /// Expressions and blocks that are open now.
    pub depth: usize,
    pub nesting: usize,
    /// The depth of each finished expression: `a + b + c` is parsed in a loop, yet is deep.
    heights: Vec<u16>,
    /// A limit was passed, and the rest of the text is ignored.
    stopped: bool,
}

impl<'s> Parser<'s> {
    pub fn ahead(&self, distance: usize) -> (Token, &'s str) {
        let (token, span) = self.tokens[(self.at + distance).min(self.tokens.len() - 1)];
        (token, &self.source[span.range()])
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.at].0
    }

    pub fn text(&self) -> &'s str {
        self.ahead(0).1
    }

    pub fn span(&self) -> Span {
        self.tokens[self.at].1
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        Span {
            start: start.start,
            end: self.previous().end.max(start.start),
        }
    }

    fn previous(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].1
    }

    pub fn starts_line(&self) -> bool {
        self.at == 0
            || self.source[self.previous().end as usize..self.span().start as usize]
                .contains(['\n', '\r'])
    }

    pub fn bump(&mut self) -> Span {
        let span = self.span();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    /// Takes the next token if it is spelled so.
    #[inline(always)]
    pub fn eat(&mut self, spelling: &str) -> bool {
        let found = self.source.as_bytes()[self.span().range()] == *spelling.as_bytes();
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, spelling: &str) -> Parse<()> {
        if self.eat(spelling) {
            Ok(())
        } else {
            Err(self.unexpected(&quoted(spelling)))
        }
    }

    /// Takes a `;`. One that is only missing at the end of a line is reported, and parsing goes on.
    pub fn semicolon(&mut self) -> Parse<()> {
        if self.peek() != Token::Semicolon
            && (self.starts_line() || matches!(self.peek(), Token::CloseBrace | Token::End))
        {
            self.report(
                Diagnostic::error(Code::Syntax, "expected `;` after this").at(self.previous()),
            );
            return Ok(());
        }
        if self.peek() == Token::OpenBrace && self.ahead(2).1 == ":" {
            let error = Diagnostic::error(Code::Syntax, "a struct's fields go in parentheses")
                .hint("write it as in `Pair(key: 1, value: 2)`");
            return Err(self.report(error.at(self.span())));
        }
        self.expect(";")
    }

    pub fn ident(&mut self) -> Parse<Ident> {
        let text = self.text();
        let name = match self.peek() {
            Token::Word if KEYWORDS.contains(&text) => {
                let error = Diagnostic::error(
                    Code::Syntax,
                    format!("expected a name, found the keyword `{text}`"),
                );
                return Err(self.report(error.at(self.span())));
            }
            Token::Word if text.is_ascii() || literals::is_plain(text) => self.intern(text),
            Token::Word => {
                let error = Diagnostic::error(
                    Code::Syntax,
                    format!("{} has a character that a name cannot", quoted(text)),
                );
                return Err(self.report(
                    error
                        .at(self.span())
                        .hint("any name can be written in backticks"),
                ));
            }
            Token::QuotedName => {
                let bytes = literals::unescape(text);
                let text = self
                    .lift(bytes.and_then(|bytes| {
                        String::from_utf8(bytes).or(Err("a name must be UTF-8"))
                    }))?;
                self.intern(&text)
            }
            _ => return Err(self.unexpected("a name")),
        };
        Ok(Ident {
            name,
            span: self.bump(),
        })
    }

    pub fn intern(&mut self, text: &str) -> Name {
        self.parsed.program.names.intern(text)
    }

    /// Items up to `close`, with commas between them and perhaps after the last.
    pub fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && self.text() != close {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    pub fn node(&mut self, kind: ExprKind, operands: &[ExprId], start: Span) -> Parse<ExprId> {
        let height = 1 + operands
            .iter()
            .map(|operand| self.heights[operand.index()])
            .max()
            .unwrap_or(0);
        if usize::from(height) > limits::EXPRESSION_DEPTH {
            return Err(self.stop(Diagnostic::too_deep()));
        }
        self.heights.push(height);
        let span = self.since(start);
        Ok(self.parsed.program.add_expr(kind, operands, span))
    }

    /// Places a fault of the next token.
    pub fn lift<T>(&mut self, result: Result<T, &str>) -> Parse<T> {
        result.map_err(|message| {
            self.report(Diagnostic::error(Code::Syntax, message).at(self.span()))
        })
    }

    pub fn unexpected(&mut self, wanted: &str) -> Failed {
        let message = match (self.peek(), self.text()) {
            (Token::End, _) => format!("expected {wanted}, but the text ends"),
            (Token::Invalid, text) if text.starts_with("/*") => {
                "this comment is never closed".into()
            }
            (Token::Invalid, text) if text.starts_with(['"', '\'', '`']) => {
                "this quote is not closed on its line".into()
            }
            (_, text) => format!("expected {wanted}, found {}", quoted(text)),
        };
        let span = if self.peek() == Token::End {
            self.previous()
        } else {
            self.span()
        };
        self.report(Diagnostic::error(Code::Syntax, message).at(span))
    }

    pub fn report(&mut self, error: Diagnostic) -> Failed {
        let errors = &mut self.parsed.errors;
        if !self.stopped && errors.last().is_none_or(|last| last.span != error.span) {
            errors.push(error);
            if errors.len() == limits::DIAGNOSTICS {
                return self.stop(Diagnostic::past_limit(
                    "the number of errors",
                    limits::DIAGNOSTICS,
                ));
            }
        }
        Failed
    }

    pub fn stop(&mut self, error: Diagnostic) -> Failed {
        if !std::mem::replace(&mut self.stopped, true) {
            self.parsed.errors.push(error.at(self.span()));
        }
        self.at = self.tokens.len() - 1;
        Failed
    }
}

//! Parses expressions, by precedence climbing.

use super::lexer::Token;
use super::literals;
use super::parser::{Parse, Parser, is_shape};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::ir::*;

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parse<ExprId> {
        self.nested(|parser| {
            let start = parser.span();
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.expr()?;
            parser.expect(":")?;
            let otherwise = parser.expr()?;
            parser.node(
                ExprKind::Op(Op::Choose),
                &[condition, then, otherwise],
                start,
            )
        })
    }

    /// An expression, or a range of two.
    pub(super) fn expr_or_range(&mut self) -> Parse<ExprId> {
        let start = self.span();
        let from = self.expr()?;
        let inclusive = self.eat("..=");
        if !inclusive && !self.eat("..") {
            return Ok(from);
        }
        let to = self.expr()?;
        self.node(ExprKind::Range { inclusive }, &[from, to], start)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parse<ExprId>) -> Parse<ExprId> {
        // Each level of the tree may also have its parentheses.
        if self.depth > 2 * limits::EXPRESSION_DEPTH {
            return Err(self.stop(Diagnostic::too_deep()));
        }
        self.depth += 1;
        let expr = parse(self);
        self.depth -= 1;
        expr
    }

    fn binary(&mut self, weakest: u8) -> Parse<ExprId> {
        let start = self.span();
        let mut left = self.unary()?;
        let mut compared = false;
        while self.peek() == Token::Operator
            && let Some(op) = Op::named(self.text())
            && let Form::Infix(precedence) = op.form()
            && precedence >= weakest
        {
            let compares = matches!(op.rule(), Rule::Test(_));
            if std::mem::replace(&mut compared, compares) && compares {
                let error = Diagnostic::error(Code::Syntax, "comparisons do not chain")
                    .hint("join them with `&&`");
                self.report(error.at(self.span()));
            }
            self.bump();
            let right = self.nested(|parser| parser.binary(precedence + 1))?;
            left = self.node(ExprKind::Op(op), &[left, right], start)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parse<ExprId> {
        let start = self.span();
        let op = match self.text() {
            "-" => Op::Negate,
            "!" => Op::Not,
            "~" => Op::BitNot,

            _ => return self.postfix(),
        };
        self.bump();
        if op == Op::Negate
            && self.peek() == Token::Number
            && let Ok(literal @ (Literal::I32(_) | Literal::F32(_) | Literal::F16(_))) =
                literals::number(self.text(), true)
        {
            self.bump();
            return self.node(ExprKind::Literal(literal), &[], start);
        }
        let operand = self.nested(Self::unary)?;
        self.node(ExprKind::Op(op), &[operand], start)
    }

    fn postfix(&mut self) -> Parse<ExprId> {
        let start = self.span();
        let mut expr = self.primary()?;
        loop {
            expr = if self.eat(".") {
                let field = self.ident()?;
                self.node(ExprKind::Field(field.name), &[expr], start)?
            } else if self.eat("[") {
                let index = self.expr()?;
                self.expect("]")?;
                self.node(ExprKind::Index, &[expr, index], start)?
            } else {
                return Ok(expr);
            };
        }
    }

    fn primary(&mut self) -> Parse<ExprId> {
        let start = self.span();
        match (self.peek(), self.text()) {
            (Token::OpenParen, _) => {
                self.bump();
                let inner = self.expr()?;
                self.expect(")").map(|()| inner)
            }
            (Token::OpenBracket, _) => {
                self.bump();
                let elements = self.separated("]", |parser| parser.nested(Self::expr))?;
                self.node(ExprKind::List, &elements, start)
            }
            (Token::Word | Token::QuotedName, word) if word != "true" && word != "false" => {
                self.name_or_call()
            }
            _ => {
                let kind = self.leaf()?;
                self.bump();
                self.node(kind, &[], start)
            }
        }
    }

    /// What the next token means alone. It stays out of the frames that a deep expression stacks up.
    #[inline(never)]
    fn leaf(&mut self) -> Parse<ExprKind> {
        let text = self.text();
        match self.peek() {
            Token::Word => Ok(ExprKind::Literal(Literal::Bool(text == "true"))),
            Token::Number => self
                .lift(literals::number(text, false))
                .map(ExprKind::Literal),
            Token::Character => match self.lift(literals::unescape(text))?[..] {
                [byte] => Ok(ExprKind::Literal(Literal::Integer(byte.into()))),
                _ => self.lift(Err("single quotes hold one byte; text takes double quotes")),
            },
            Token::String => {
                let bytes = self.lift(literals::unescape(text))?;
                let strings = &mut self.parsed.program.strings;
                strings.push(bytes);
                Ok(ExprKind::String(strings.len() as u32 - 1))
            }
            Token::At if let Some(builtin) = Builtin::named(self.ahead(1).1) => {
                self.bump();
                Ok(ExprKind::Builtin(builtin))
            }
            Token::Operator if text == "&" && self.ahead(1).0 == Token::Word => {
                let error = Diagnostic::error(Code::Syntax, "expected a value, found `&`")
                    .hint("a buffer is passed by its name alone");
                Err(self.report(error.at(self.span())))
            }
            _ => Err(self.unexpected("a value")),
        }
    }

    fn name_or_call(&mut self) -> Parse<ExprId> {
        let start = self.span();
        let is_templated = self.ahead(1).1 == "<" && self.ahead(2).0 == Token::Word;
        let mut after_path = 1;
        while self.ahead(after_path).0 == Token::Dot && self.ahead(after_path + 1).0 == Token::Word
        {
            after_path += 2;
        }
        let kind =
            if is_templated && self.text() == "bitcast" && matches!(self.ahead(3).1, ">" | "<") {
                self.at += 2;
                let ty = self.type_base()?;
                // In `bitcast<vec2<u32>>`, the inner type has taken both brackets as one token.
                self.eat(">");
                ExprKind::Bitcast(ty.name)
            } else if is_templated && is_shape(self.text()) && self.ahead(3).1 == ">" {
                ExprKind::Construct(self.type_base()?.name)
            } else if self.ahead(after_path).0 == Token::OpenParen {
                ExprKind::Call(self.path()?.name)
            } else {
                let name = self.ident()?.name;
                return self.node(ExprKind::Name(name), &[], start);
            };
        self.expect("(")?;
        // A call is a level and its parentheses at once, and counts as both.
        let args = self.separated(")", |parser| parser.nested(Self::argument))?;
        self.node(kind, &args, start)
    }

    fn argument(&mut self) -> Parse<ExprId> {
        if self.ahead(1).0 != Token::Colon {
            return self.expr();
        }
        let label = self.ident()?;
        self.bump();
        let value = self.expr()?;
        self.node(ExprKind::Named(label.name), &[value], label.span)
    }

    /// Names joined by dots, as one name.
    pub(super) fn path(&mut self) -> Parse<Ident> {
        let first = self.ident()?;
        if self.peek() != Token::Dot {
            return Ok(first);
        }
        let mut path = self.parsed.program[first.name].to_string();
        while self.eat(".") {
            let part = self.ident()?;
            path.extend([".", &self.parsed.program[part.name]]);
        }
        Ok(Ident {
            name: self.intern(&path),
            span: self.since(first.span),
        })
    }

    /// `u32`, `vec3f` or `vec3<f32>`, as one name.
    pub(super) fn type_base(&mut self) -> Parse<Ident> {
        let (start, shape) = (self.span(), self.text());
        if shape == "array" && self.ahead(1).1 == "<" {
            let error = Diagnostic::error(Code::Syntax, "arrays are not written with `array<…>`")
                .hint("write `u32[]` or `u32[8]`");
            return Err(self.report(error.at(start)));
        }
        if !is_shape(shape) || self.ahead(1).1 != "<" {
            return if matches!(self.peek(), Token::Word | Token::QuotedName) {
                self.ident()
            } else {
                Err(self.unexpected("a type"))
            };
        }
        self.at += 2;
        let scalar = self.ident()?;
        if !self.eat(">>") {
            self.expect(">")?;
        }
        let text = format!("{shape}<{}>", &self.parsed.program[scalar.name]);
        Ok(Ident {
            name: self.intern(&text),
            span: self.since(start),
        })
    }

    pub(super) fn type_name(&mut self) -> Parse<TypeName> {
        let start = self.span();
        let is_reference = self.eat("&");
        let base = self.type_base()?;
        if is_reference {
            let is_open = self.text() == "[" && self.ahead(1).0 == Token::CloseBracket;
            if is_open {
                self.at += 2;
            } else if &self.parsed.program[base.name] != "bytes" || self.text() == "[" {
                let message = "a reference is to a buffer or a workgroup array, of any length";
                let error =
                    Diagnostic::error(Code::Syntax, message).hint("write it as in `&u32[]`");
                return Err(self.report(error.at(self.since(start))));
            }
        }
        Ok(TypeName {
            base,
            lengths: self.lengths()?,
            is_reference,
        })
    }

    /// `[2][3]`, or nothing.
    pub(super) fn lengths(&mut self) -> Parse<List<ExprId>> {
        let mut lengths = Vec::new();
        while self.eat("[") {
            if self.peek() == Token::CloseBracket {
                let error = Diagnostic::error(Code::Syntax, "this array needs a length")
                    .hint("give it one; a parameter takes a whole buffer as in `&u32[]`");
                return Err(self.report(error.at(self.span())));
            }
            lengths.push(self.expr()?);
            self.expect("]")?;
        }
        Ok(self.parsed.program.add_exprs(&lengths))
    }
}

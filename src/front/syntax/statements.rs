//! Parses blocks and statements.

use super::lexer::{KEYWORDS, STATEMENTS, Token};
use super::parser::{Failed, Parse, Parser};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::limits;
use crate::ir::*;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parse<Block> {
        let start = self.span();
        self.expect("{")?;
        let stmts = self.deeper(|parser| {
            let mut stmts = Vec::new();
            while !parser.eat("}") {
                if parser.peek() == Token::End || parser.at_declaration() {
                    parser.report(
                        Diagnostic::error(Code::Syntax, "this `{` is never closed").at(start),
                    );
                    break;
                }
                let before = parser.at;
                match parser.statement() {
                    Ok(stmt) => stmts.push(stmt),
                    Err(Failed) => parser.skip_statement(before),
                }
            }
            Ok(stmts)
        })?;
        let span = self.since(start);
        Ok(self.parsed.program.add_block(&stmts, span))
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.nesting >= limits::NESTING {
            return Err(self.stop(Diagnostic::too_nested()));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Skips to where the next statement likely begins. A block on the way is still parsed, for its
    /// errors.
    fn skip_statement(&mut self, failed_from: usize) {
        loop {
            let resumes = self.at > failed_from
                && self.starts_line()
                && (KEYWORDS.contains(&self.text()) || STATEMENTS.contains(&self.text()));
            match self.peek() {
                Token::End | Token::CloseBrace => return,
                Token::Word if (resumes && self.text() != "else") || self.at_declaration() => {
                    return;
                }
                Token::OpenBrace => {
                    if self.block().is_err() || self.text() != "else" {
                        return;
                    }
                }
                token => {
                    self.bump();
                    if token == Token::Semicolon {
                        return;
                    }
                }
            }
        }
    }

    fn statement(&mut self) -> Parse<StmtId> {
        let start = self.span();
        if self.parsed.program.stmts.len() >= limits::STATEMENTS {
            return Err(self.stop(Diagnostic::too_many_statements()));
        }
        let kind = match self.text() {
            "{" => StmtKind::Block(self.block()?),
            "if" => self.branch()?,
            "for" => self.repeat()?,
            "while" if self.opens_block() => {
                self.bump();
                StmtKind::While {
                    condition: self.expr()?,
                    body: self.block()?,
                }
            }
            "switch" if self.opens_block() => {
                self.bump();
                StmtKind::Switch {
                    selector: self.expr()?,
                    cases: self.block()?,
                }
            }
            "case" | "default" if self.opens_block() => self.case()?,
            "loop" | "do" | "struct" if self.opens_block() => return Err(self.refuse_block()),
            "let" | "var" => self.declaration()?,
            "const" if self.ahead(1).0 == Token::Word => {
                return Err(self.report(
                    Diagnostic::error(Code::Syntax, "`const` goes outside kernels")
                        .hint("use `let` here")
                        .at(start),
                ));
            }
            _ => {
                let kind = self.simple_statement()?;
                self.semicolon().map(|()| kind)?
            }
        };
        let span = self.since(start);
        Ok(self.parsed.program.add_stmt(kind, span))
    }

    fn refuse_block(&mut self) -> Failed {
        let start = self.span();
        let error = match self.text() {
            "struct" => Diagnostic::error(Code::Syntax, "`struct` goes outside kernels"),
            word => Diagnostic::error(Code::Syntax, format!("there is no `{word}`"))
                .hint("write `while true`, and leave it with `break`"),
        };
        self.report(error.at(start))
    }

    /// Whether this statement has a block, or should have. One that has none may begin with any
    /// name.
    fn opens_block(&self) -> bool {
        if self.ahead(1).1.starts_with(char::is_alphanumeric) {
            return true;
        }
        let ends = [
            Token::OpenBrace,
            Token::Semicolon,
            Token::CloseBrace,
            Token::End,
        ];
        let mut rest = (1..).map(|distance| self.ahead(distance).0);
        rest.find(|token| ends.contains(token)) == Some(Token::OpenBrace)
    }

    fn case(&mut self) -> Parse<StmtKind> {
        let mut values = Vec::new();
        if !self.eat("default") {
            self.bump();
            values.push(self.expr()?);
            while self.eat(",") {
                values.push(self.expr()?);
            }
        }
        self.eat(":");
        Ok(StmtKind::Case {
            values: self.parsed.program.add_exprs(&values),
            body: self.block()?,
        })
    }

    fn simple_statement(&mut self) -> Parse<StmtKind> {
        if self.eat("break") {
            return Ok(StmtKind::Break);
        }
        if self.eat("continue") {
            return Ok(StmtKind::Continue);
        }
        if self.eat("return") {
            let is_bare = matches!(self.peek(), Token::Semicolon | Token::CloseBrace);
            return Ok(StmtKind::Return(if is_bare {
                None
            } else {
                Some(self.expr()?)
            }));
        }
        if let (Token::Word, sign @ ("+" | "-")) = (self.peek(), self.ahead(1).1)
            && self.ahead(2).1 == sign
        {
            let error = Diagnostic::error(Code::Syntax, format!("there is no `{sign}{sign}`"))
                .hint(format!("write `{sign}= 1`"));
            return Err(self.report(error.at(self.span())));
        }
        let target = self.expr()?;
        let op = match self.peek() {
            Token::Equals => None,
            Token::Compound => Op::named(self.text().trim_end_matches('=')),
            _ => return Ok(StmtKind::Eval(target)),
        };
        self.bump();
        Ok(StmtKind::Assign {
            target,
            op,
            value: self.expr()?,
        })
    }

    /// A declaration whose value is faulty still declares its name, so that its uses raise no
    /// further errors.
    fn declaration(&mut self) -> Parse<StmtKind> {
        let (before, mutable) = (self.at, self.text() == "var");
        self.bump();
        let name = self.ident()?;
        let mut rest = || {
            let ty = if self.eat(":") {
                Some(self.type_name()?)
            } else {
                None
            };
            let value = if mutable && ty.is_some() && self.peek() != Token::Equals {
                None
            } else {
                self.expect("=")?;
                Some(self.expr()?)
            };
            self.semicolon().map(|()| (ty, value))
        };
        let (ty, value) = match rest() {
            Ok(parts) => parts,
            Err(Failed) => {
                self.skip_statement(before);
                (None, Some(self.node(ExprKind::Missing, &[], name.span)?))
            }
        };
        Ok(StmtKind::Let {
            name,
            mutable,
            ty,
            value,
        })
    }

    fn branch(&mut self) -> Parse<StmtKind> {
        self.bump();
        let condition = self.expr()?;
        let then = self.block()?;
        let otherwise = if !self.eat("else") {
            Block {
                stmts: List::EMPTY,
                span: Span {
                    start: then.span.end,
                    end: then.span.end,
                },
            }
        } else if self.text() == "if" {
            let chained = self.deeper(Self::statement)?;
            let span = self.parsed.program[chained].span;
            self.parsed.program.add_block(&[chained], span)
        } else {
            self.block()?
        };
        Ok(StmtKind::If {
            condition,
            then,
            otherwise,
        })
    }

    fn repeat(&mut self) -> Parse<StmtKind> {
        let start = self.bump();
        if self.peek() == Token::OpenParen {
            self.report(
                Diagnostic::error(Code::Syntax, "a loop runs over a range")
                    .hint("write `for i in 0..n { … }`")
                    .at(start),
            );
            while !matches!(
                self.peek(),
                Token::OpenBrace | Token::CloseBrace | Token::End
            ) {
                self.bump();
            }
            return Err(Failed);
        }
        let name = self.ident()?;
        self.expect("in")?;
        let from = self.expr()?;
        if self.peek() == Token::Through {
            let error = Diagnostic::error(Code::Syntax, "a loop's range leaves out its end")
                .hint("write `a..b + 1`");
            return Err(self.report(error.at(self.span())));
        }
        self.expect("..")?;
        let to = self.expr()?;
        if self.text() == "step" {
            let error = Diagnostic::error(Code::Syntax, "a loop's step follows `by`")
                .hint("write `for i in 0..n by 2`");
            return Err(self.report(error.at(self.span())));
        }
        let step = if self.eat("by") {
            Some(self.expr()?)
        } else {
            None
        };
        Ok(StmtKind::For {
            name,
            from,
            to,
            step,
            body: self.block()?,
        })
    }
}

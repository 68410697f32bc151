//! Parses the declarations that make up a file.

use super::lexer::{DECLARATIONS, KEYWORDS, Token};
use super::parser::{Failed, Parse, Parser};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::*;

/// `@name(args)`, before a declaration.
type Attribute = (Ident, Vec<ExprId>);

impl Parser<'_> {
    pub(super) fn items(&mut self) {
        while self.peek() != Token::End {
            let (before, start) = (self.at, self.span());
            match self.item() {
                Ok((name, kind)) => {
                    let span = self.since(start);
                    self.parsed.program.items.push(Item { kind, name, span });
                }
                Err(Failed) => self.skip_item(before),
            }
        }
    }

    /// Whether a declaration begins here. No statement begins with two names, or with `run {`.
    pub(super) fn at_declaration(&self) -> bool {
        match (self.ahead(0), self.ahead(1)) {
            ((Token::At, _), (_, word)) => Builtin::named(word).is_none(),
            ((Token::Word, "run"), (next, _)) => next == Token::OpenBrace,
            ((Token::Word, "const"), _) => self.nesting == 0,
            ((Token::Word, word), (Token::Word | Token::QuotedName, _)) => {
                DECLARATIONS.contains(&word) && self.starts_line()
            }
            _ => false,
        }
    }

    fn skip_item(&mut self, failed_from: usize) {
        // A faulty declaration of a value still declares its name, so that its uses raise no
        // further errors.
        let resume = std::mem::replace(&mut self.at, failed_from);
        let declares = matches!(self.text(), "const" | "param")
            || Role::ALL.iter().any(|role| role.keyword() == self.text());
        if declares && let (Token::Word, name) = self.ahead(1) {
            let name = Ident {
                name: self.intern(name),
                span: self.span(),
            };
            if let Ok(value) = self.node(ExprKind::Missing, &[], name.span) {
                self.parsed.program.items.push(Item {
                    kind: ItemKind::Const { ty: None, value },
                    name,
                    span: name.span,
                });
            }
        }
        self.at = resume;
        while self.peek() != Token::End && (self.at == failed_from || !self.at_declaration()) {
            if self.peek() == Token::OpenBrace {
                let _ = self.block();
            } else {
                self.bump();
            }
        }
    }

    fn attributes(&mut self) -> Parse<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.eat("@") {
            let name = self.ident()?;
            attributes.push((
                name,
                if self.eat("(") {
                    self.separated(")", Self::expr)?
                } else {
                    Vec::new()
                },
            ));
        }
        Ok(attributes)
    }

    /// Reports the attributes that nothing has taken.
    fn refuse_attributes(&mut self, attributes: Vec<Attribute>, owner: &str) {
        for (attribute, _) in attributes {
            let text = &self.parsed.program[attribute.name];
            let error = Diagnostic::error(
                Code::Syntax,
                format!(
                    "{} is not an attribute of {owner}, or is repeated",
                    quoted(text)
                ),
            );
            let known = [
                "workgroup",
                "binding",
                "view",
                "shape",
                "guessed",
                "verbatim",
                "value",
                "location",
                "builtin",
            ];
            self.report(error.at(attribute.span).suggest(text, known));
        }
    }

    fn item(&mut self) -> Parse<(Ident, ItemKind)> {
        let mut attributes = self.attributes()?;
        let word = self.text();
        if !DECLARATIONS.contains(&word) {
            let error = Diagnostic::error(
                Code::Syntax,
                format!("expected a declaration, found {}", quoted(word)),
            )
            .at(self.span());
            let hint = if KEYWORDS.contains(&word) {
                "statements go inside a kernel"
            } else {
                "begin with `in`, `out` or `kernel`"
            };
            return Err(match self.peek() {
                Token::End | Token::Invalid => self.unexpected("a declaration"),
                _ => self.report(error.hint(hint).suggest(word, DECLARATIONS)),
            });
        }
        let keyword = self.bump();
        let name = match word {
            "run" | "law" => Ident {
                name: self.intern(""),
                span: keyword,
            },
            "op" => self.path()?,
            _ => self.ident()?,
        };
        let kind = match word {
            "fn" => self.function(&mut attributes)?,
            "kernel" => self.kernel(&mut attributes)?,
            "vertex" => self.stage(Stage::Vertex)?,
            "fragment" => self.stage(Stage::Fragment)?,
            "run" => ItemKind::Run(self.block()?),
            "struct" => self.structure()?,
            _ => {
                let kind = self.one_line_item(word, &mut attributes)?;
                self.semicolon().map(|()| kind)?
            }
        };
        self.refuse_attributes(attributes, &quoted(word));
        Ok((name, kind))
    }

    fn one_line_item(&mut self, word: &str, attributes: &mut Vec<Attribute>) -> Parse<ItemKind> {
        if let Some(role) = Role::ALL.into_iter().find(|role| role.keyword() == word) {
            return self.buffer(role, attributes);
        }
        Ok(match word {
            "op" => ItemKind::Op {
                short: self.after("as", Self::ident)?,
            },
            "law" => ItemKind::Law(self.expr()?),
            "type" => {
                self.expect("=")?;
                let mut choices = vec![self.type_base()?];
                while self.eat("|") {
                    choices.push(self.type_base()?);
                }
                ItemKind::Generic { choices }
            }
            "const" => {
                let ty = self.after(":", Self::type_name)?;
                self.expect("=")?;
                ItemKind::Const {
                    ty,
                    value: self.expr()?,
                }
            }
            _ => {
                self.expect(":")?;
                let (ty, default) = (self.type_name()?, self.after("=", Self::expr)?);
                ItemKind::Param {
                    ty,
                    default,
                    range: self.after("in", Self::expr_or_range)?,
                }
            }
        })
    }

    fn buffer(&mut self, role: Role, attributes: &mut Vec<Attribute>) -> Parse<ItemKind> {
        self.expect(":")?;
        let mut buffer = Buffer::new(role, self.type_base()?);
        if self.eat("[") {
            buffer.length = if self.peek() == Token::CloseBracket {
                None
            } else {
                Some(self.expr()?)
            };
            self.expect("]")?;
            buffer.element.lengths = self.lengths()?;
        } else if role != Role::Shared && &self.parsed.program[buffer.element.base.name] != "bytes"
        {
            // The checker asks for the length of workgroup memory.
            let error = Diagnostic::error(Code::Syntax, "a buffer is an array")
                .at(buffer.element.base.span);
            self.report(
                error.hint("add `[]`, or a length such as `[1]`; a single input is a `param`"),
            );
        }
        buffer.init = self.after("=", Self::expr_or_range)?;
        buffer.binding = self.number_attribute(attributes, "binding");
        buffer.array = self.number_attribute(attributes, "array");
        buffer.view = self
            .attribute(attributes, "view")
            .and_then(|(name, args)| match args[..] {
                [view] => Some(view),
                _ => self.misused(name, "one view, as in `@view(plot)`"),
            });
        if let Some((name, axes)) = self.attribute(attributes, "shape") {
            if axes.is_empty() || role == Role::Shared {
                self.misused::<()>(
                    name,
                    "the length of each axis of a buffer, as in `@shape(rows, columns)`",
                );
            } else {
                buffer.shape = self.parsed.program.add_exprs(&axes);
            }
        }
        buffer.is_guessed = self.attribute(attributes, "guessed").is_some();
        Ok(ItemKind::Buffer(buffer))
    }

    fn structure(&mut self) -> Parse<ItemKind> {
        self.expect("{")?;
        let fields = self.separated("}", Self::typed_name)?;
        self.eat(";");
        Ok(ItemKind::Struct { fields })
    }

    fn function(&mut self, attributes: &mut Vec<Attribute>) -> Parse<ItemKind> {
        let is_value = self.attribute(attributes, "value").is_some();
        self.expect("(")?;
        let params = self.separated(")", Self::typed_name)?;
        let result = self.after("->", Self::type_name)?;
        Ok(ItemKind::Function(Function {
            is_value,
            params,
            result,
            body: self.block()?,
        }))
    }

    fn kernel(&mut self, attributes: &mut Vec<Attribute>) -> Parse<ItemKind> {
        let size = self
            .attribute(attributes, "workgroup")
            .or_else(|| self.attribute(attributes, "workgroup_size"));
        let workgroup = self
            .parsed
            .program
            .add_exprs(&size.map_or(Vec::new(), |(_, args)| args));
        let params = if self.eat("(") {
            self.separated(")", Self::typed_name)?
        } else {
            Vec::new()
        };
        let is_guessed = self.attribute(attributes, "guessed").is_some();
        let is_verbatim = self.attribute(attributes, "verbatim").is_some();
        Ok(ItemKind::Kernel(Kernel {
            workgroup,
            params,
            over: self.over()?,
            body: self.block()?,
            interface: None,
            is_guessed,
            is_verbatim,
        }))
    }

    fn stage(&mut self, stage: Stage) -> Parse<ItemKind> {
        self.expect("(")?;
        let mut ends = self.separated(")", Self::stage_end)?;
        let inputs = ends.len();
        self.expect("->")?;
        if !self.eat("(") {
            return Err(self.unexpected("named outputs, as in `-> (colour: vec4f)`"));
        }
        ends.extend(self.separated(")", Self::stage_end)?);
        let (ios, params) = ends.into_iter().unzip();
        let interface = Some(Interface { stage, inputs, ios });
        Ok(ItemKind::Kernel(Kernel {
            workgroup: List::EMPTY,
            params,
            over: self.over()?,
            body: self.block()?,
            interface,
            is_guessed: false,
            is_verbatim: false,
        }))
    }

    fn stage_end(&mut self) -> Parse<(Option<Io>, (Ident, TypeName))> {
        let mut attributes = self.attributes()?;
        let io = self
            .number_attribute(&mut attributes, "location")
            .map(Io::Location)
            .or_else(|| {
                let (name, args) = self.attribute(&mut attributes, "builtin")?;
                let spelled = args
                    .first()
                    .filter(|_| args.len() == 1)
                    .and_then(|&arg| self.parsed.program.path(arg));
                let found = Io::BUILTINS
                    .iter()
                    .find(|row| Some(row.1) == spelled.as_deref())
                    .map(|row| row.0);
                found.or_else(|| {
                    self.misused(
                        name,
                        "position, vertex_index, instance_index or front_facing",
                    )
                })
            });
        self.refuse_attributes(attributes, "an input or an output");
        Ok((io, self.typed_name()?))
    }

    fn over(&mut self) -> Parse<List<ExprId>> {
        let mut over = Vec::new();
        while self.eat(if over.is_empty() { "over" } else { "," }) {
            over.push(self.expr()?);
        }
        Ok(self.parsed.program.add_exprs(&over))
    }

    fn typed_name(&mut self) -> Parse<(Ident, TypeName)> {
        let name = self.ident()?;
        self.expect(":")?;
        Ok((name, self.type_name()?))
    }

    /// An optional part that `lead` introduces.
    fn after<T>(&mut self, lead: &str, part: fn(&mut Self) -> Parse<T>) -> Parse<Option<T>> {
        self.eat(lead).then(|| part(self)).transpose()
    }

    fn attribute(&self, attributes: &mut Vec<Attribute>, wanted: &str) -> Option<Attribute> {
        let position = attributes
            .iter()
            .position(|(name, _)| &self.parsed.program[name.name] == wanted)?;
        Some(attributes.remove(position))
    }

    fn number_attribute(&mut self, attributes: &mut Vec<Attribute>, wanted: &str) -> Option<u32> {
        let (name, args) = self.attribute(attributes, wanted)?;
        if let [arg] = args[..]
            && let ExprKind::Literal(Literal::Integer(value)) = self.parsed.program[arg].kind
            && let Ok(value) = u32::try_from(value)
        {
            return Some(value);
        }
        self.misused(name, "one whole number")
    }

    fn misused<T>(&mut self, attribute: Ident, wanted: &str) -> Option<T> {
        let message = format!("`@{}` takes {wanted}", &self.parsed.program[attribute.name]);
        self.report(Diagnostic::error(Code::Syntax, message).at(attribute.span));
        None
    }
}

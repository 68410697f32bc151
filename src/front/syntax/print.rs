//! Prints a program as canonical text, keeping the comments and blank lines of its source.

use super::layout::{Break, Line};
use super::literals::{name_text, path_text, type_text};
use super::parser::{declared_values, parse};
use crate::base::diagnostic::{Diagnostic, Error, Result};
use crate::base::limits;
use crate::ir::visit::{Node, Order, Walk};
use crate::ir::*;

/// The canonical form of source text.
pub fn format(source: &str) -> Result<String> {
    let parsed = parse(source);
    if !parsed.errors.is_empty() {
        return Err(Error(parsed.errors));
    }
    Ok(Printer::print(&parsed.program, source, &parsed.comments))
}

/// The text of a program that was read from a wire file or built.
pub fn print(program: &Program) -> Result<String> {
    // The printer recurses, and a built program has met no limit yet.
    let (mut depth, mut nesting) = (0, 0);
    for (count, (order, node)) in Walk::items(program, &program.items).enumerate() {
        let level = if let Node::Expr(_) = node {
            &mut depth
        } else {
            &mut nesting
        };
        *level = if order == Order::Pre {
            *level + 1
        } else {
            *level - 1
        };
        if depth > limits::EXPRESSION_DEPTH {
            return Err(Diagnostic::too_deep().into());
        } else if nesting > limits::NESTING + 1 {
            return Err(Diagnostic::too_nested().into());
        } else if count > 4 * limits::SOURCE_BYTES {
            return Err(Diagnostic::too_large("the text").into());
        }
    }
    Ok(Printer::print(program, "", &[]))
}

pub(super) struct Printer<'p> {
    pub program: &'p Program,
    /// Empty unless the program's spans are in it.
    pub source: &'p str,
    pub declared: Vec<bool>,
    pub line: Line,
    /// The comments not yet printed.
    comments: &'p [Span],
    /// Where the last thing printed ends in the source.
    position: u32,
    indent: usize,
    out: String,
}

impl<'p> Printer<'p> {
    fn print(program: &'p Program, source: &'p str, comments: &'p [Span]) -> String {
        let (declared, line) = (declared_values(program), Line::default());
        let mut printer = Printer {
            program,
            source,
            declared,
            line,
            comments,
            position: 0,
            indent: 0,
            out: String::new(),
        };
        let stands_apart = |item: &Item| {
            matches!(
                item.kind,
                ItemKind::Function(_)
                    | ItemKind::Kernel(_)
                    | ItemKind::Run(_)
                    | ItemKind::Op { .. }
                    | ItemKind::Struct { .. }
            )
        };
        let mut after_gap = false;
        for item in &program.items {
            if std::mem::replace(&mut after_gap, stands_apart(item)) || after_gap {
                printer.blank_line();
            }
            printer.item(item);
        }
        printer.comments_before(u32::MAX);
        printer.out
    }

    fn item(&mut self, item: &Item) {
        let program = self.program;
        self.begin(item.span.start);
        let name = name_text(&program[item.name.name]);
        match &item.kind {
            ItemKind::Op { short } => {
                self.line
                    .text
                    .extend(["op ", &path_text(&program[item.name.name])]);
                if let Some(short) = short {
                    self.line
                        .text
                        .extend([" as ", &name_text(&program[short.name])]);
                }
            }
            ItemKind::Generic { choices } => {
                let choices: Vec<&str> =
                    choices.iter().map(|choice| &program[choice.name]).collect();
                self.line
                    .text
                    .extend(["type ", &name, " = ", &choices.join(" | ")]);
            }
            ItemKind::Struct { fields } => return self.structure(&name, fields, item.span),
            ItemKind::Const { ty, value } => {
                self.line.text.extend(["const ", &name]);
                self.typed(": ", *ty);
                self.optional(" = ", Some(*value));
            }
            ItemKind::Param { ty, default, range } => {
                self.line.text.extend(["param ", &name]);
                self.typed(": ", Some(*ty));
                self.optional(" = ", *default);
                self.optional(" in ", *range);
            }
            ItemKind::Buffer(buffer) => self.buffer(&name, buffer),
            ItemKind::Law(law) => self.optional("law ", Some(*law)),
            ItemKind::Function(function) => {
                if function.is_value {
                    self.out.push_str("@value\n");
                }
                self.line.text.extend(["fn ", &name]);
                self.params(&function.params, &[]);
                self.typed(" -> ", function.result);
                return self.final_block(function.body);
            }
            ItemKind::Kernel(kernel) => return self.kernel(&name, kernel),
            ItemKind::Run(body) => {
                self.line.push("run");
                return self.final_block(*body);
            }
        }
        self.line.push(";");
        self.end(item.span.end);
    }

    /// A struct that was written on one line stays so.
    fn structure(&mut self, name: &str, fields: &[(Ident, TypeName)], span: Span) {
        self.line.text.extend(["struct ", name, " {"]);
        let written = self
            .source
            .get(span.range())
            .filter(|text| !text.is_empty());
        if written.is_some_and(|text| !text.contains('\n')) {
            for (position, (field, ty)) in fields.iter().enumerate() {
                self.line.push(if position > 0 { ", " } else { " " });
                self.name(field.name);
                self.typed(": ", Some(*ty));
            }
            self.line.push(" }");
            return self.end(span.end);
        }
        let opening = written
            .and_then(|text| text.find('{'))
            .map_or(0, |at| at as u32 + 1);
        self.end(span.start + opening);
        self.indent += 1;
        for (field, ty) in fields {
            self.begin(field.span.start);
            self.name(field.name);
            self.typed(": ", Some(*ty));
            self.line.push(",");
            let last = self.program[ty.lengths]
                .last()
                .map_or(ty.base.span, |&it| self.program[it].span);
            let rest = self.source.get(last.end as usize..).unwrap_or_default();
            let closing = rest.len() - rest.trim_start_matches([']', ',', ' ']).len();
            self.end(last.end + closing as u32);
        }
        self.comments_before(span.end);
        self.indent -= 1;
        self.line.push("}");
        self.end(span.end);
    }

    fn buffer(&mut self, name: &str, buffer: &Buffer) {
        if buffer.is_guessed {
            self.line.push("@guessed ");
        }
        for (attribute, value) in [("binding", buffer.binding), ("array", buffer.array)] {
            if let Some(value) = value {
                self.line.push(&format!("@{attribute}({value}) "));
            }
        }
        if buffer.view.is_some() {
            self.optional("@view(", buffer.view);
            self.line.push(") ");
        }
        if !buffer.shape.is_empty() {
            self.line.push("@shape(");
            self.exprs(&self.program[buffer.shape], 0);
            self.line.push(") ");
        }
        let element = type_text(&self.program[buffer.element.base.name]);
        self.line
            .text
            .extend([buffer.role.keyword(), " ", name, ": ", &element]);
        if element != "bytes" || buffer.length.is_some() || !buffer.element.lengths.is_empty() {
            self.line.push("[");
            self.optional("", buffer.length);
            self.line.push("]");
        }
        self.lengths(buffer.element);
        self.optional(" = ", buffer.init);
    }

    fn kernel(&mut self, name: &str, kernel: &Kernel) {
        let program = self.program;
        if !kernel.workgroup.is_empty() {
            self.line.push("@workgroup(");
            self.exprs(&program[kernel.workgroup], 0);
            self.line.push(")");
            self.end(self.position);
        }
        if kernel.is_verbatim {
            self.line.push("@verbatim ");
        }
        if kernel.is_guessed {
            self.line.push("@guessed ");
        }
        self.line.text.extend([
            kernel
                .interface
                .as_ref()
                .map_or("kernel", |its| its.stage.keyword()),
            " ",
            name,
        ]);
        match &kernel.interface {
            Some(Interface { inputs, ios, .. }) => {
                self.params(&kernel.params[..*inputs], ios);
                self.line.push(" ");
                self.line.joint(0, Break::Fill);
                self.line.push("-> ");
                self.params(&kernel.params[*inputs..], &ios[*inputs..]);
            }
            None if kernel.params.is_empty() => {}
            None => self.params(&kernel.params, &[]),
        }
        self.line
            .push(if kernel.over.is_empty() { "" } else { " over " });
        self.exprs(&program[kernel.over], 0);
        self.final_block(kernel.body);
    }

    fn params(&mut self, params: &[(Ident, TypeName)], ios: &[Option<Io>]) {
        self.line.push("(");
        for (position, (name, ty)) in params.iter().enumerate() {
            self.line.push(if position > 0 { ", " } else { "" });
            self.line.text.extend(
                ios.get(position)
                    .and_then(|io| Some(format!("{} ", (*io)?))),
            );
            self.name(name.name);
            self.typed(": ", Some(*ty));
        }
        self.line.push(")");
    }

    fn typed(&mut self, lead: &str, ty: Option<TypeName>) {
        let Some(ty) = ty else { return };
        let base = type_text(&self.program[ty.base.name]);
        self.line
            .text
            .extend([lead, if ty.is_reference { "&" } else { "" }, &base]);
        if ty.is_reference && (base != "bytes" || !ty.lengths.is_empty()) {
            self.line.push("[]");
        }
        self.lengths(ty);
    }

    fn lengths(&mut self, ty: TypeName) {
        for &length in &self.program[ty.lengths] {
            self.optional("[", Some(length));
            self.line.push("]");
        }
    }

    fn optional(&mut self, lead: &str, expr: Option<ExprId>) {
        if let Some(expr) = expr {
            self.line.push(lead);
            self.expr(expr, 0);
        }
    }

    fn stmt(&mut self, id: StmtId) {
        let Stmt { kind, span } = self.program[id];
        self.begin(span.start);
        match kind {
            StmtKind::Let {
                name,
                mutable,
                ty,
                value,
            } => {
                self.line.push(if mutable { "var " } else { "let " });
                self.name(name.name);
                self.typed(": ", ty);
                self.optional(" = ", value);
            }
            StmtKind::Assign { target, op, value } => {
                self.expr(target, 64);
                self.optional(&format!(" {}= ", op.map_or("", Op::spelling)), Some(value));
            }
            StmtKind::If { .. } => return self.branch(id),
            StmtKind::While { condition, body } => {
                self.optional("while ", Some(condition));
                return self.final_block(body);
            }
            StmtKind::Switch { selector, cases } => {
                self.optional("switch ", Some(selector));
                return self.final_block(cases);
            }
            StmtKind::Case { values, body } => {
                self.line.push(if values.is_empty() {
                    "default"
                } else {
                    "case "
                });
                self.exprs(&self.program[values], 0);
                return self.final_block(body);
            }
            StmtKind::For {
                name,
                from,
                to,
                step,
                body,
            } => {
                self.line
                    .text
                    .extend(["for ", &name_text(&self.program[name.name]), " in "]);
                self.range(from, to, false);
                self.optional(" by ", step);
                return self.final_block(body);
            }
            StmtKind::Block(body) => return self.final_block(body),
            StmtKind::Break => self.line.push("break"),
            StmtKind::Continue => self.line.push("continue"),
            StmtKind::Return(value) => {
                self.line.push("return");
                self.optional(" ", value);
            }
            StmtKind::Eval(value) => self.expr(value, 0),
        }
        self.line.push(";");
        self.end(span.end);
    }

    fn branch(&mut self, mut id: StmtId) {
        while let StmtKind::If {
            condition,
            then,
            otherwise,
        } = self.program[id].kind
        {
            self.optional("if ", Some(condition));
            self.block(then);
            let has_comment = self
                .comments
                .first()
                .is_some_and(|comment| comment.start < otherwise.span.end);
            match self.program[otherwise] {
                [] if !has_comment => return self.end(otherwise.span.end),
                [only] if matches!(self.program[only].kind, StmtKind::If { .. }) => {
                    self.line.push(" else ");
                    id = only;
                }
                _ => {
                    self.line.push(" else");
                    return self.final_block(otherwise);
                }
            }
        }
    }

    fn final_block(&mut self, block: Block) {
        self.block(block);
        self.end(block.span.end);
    }

    /// Prints up to the closing brace, and leaves that line open.
    fn block(&mut self, block: Block) {
        self.line
            .push(if self.line.text.is_empty() { "{" } else { " {" });
        if block.stmts.is_empty()
            && self
                .comments
                .first()
                .is_none_or(|comment| comment.start >= block.span.end)
        {
            return self.line.push("}");
        }
        self.end(block.span.start + 1);
        self.indent += 1;
        for &stmt in &self.program[block] {
            self.stmt(stmt);
        }
        self.comments_before(block.span.end);
        self.indent -= 1;
        self.line.push("}");
    }

    fn begin(&mut self, start: u32) {
        self.comments_before(start);
        self.keep_gap(start);
    }

    /// Writes the open line. Comments from inside it go above it, and one that followed it stays
    /// beside it.
    fn end(&mut self, end: u32) {
        while let Some(comment) = self.take_comment(end) {
            self.comment(comment);
        }
        std::mem::take(&mut self.line).write(&mut self.out, self.indent);
        self.position = end;
        let is_beside = |printer: &Self, comment: Span| {
            printer
                .gap(comment.start)
                .is_some_and(|gap| gap.trim_matches([' ', '\t']).is_empty())
        };
        while let Some(&comment) = self
            .comments
            .first()
            .filter(|&&comment| is_beside(self, comment))
        {
            self.out.extend([" ", &self.comment_text(comment)]);
            (self.comments, self.position) = (&self.comments[1..], comment.end);
        }
        self.out.push('\n');
    }

    fn comments_before(&mut self, limit: u32) {
        while let Some(comment) = self.take_comment(limit) {
            self.keep_gap(comment.start);
            self.comment(comment);
        }
    }

    fn take_comment(&mut self, before: u32) -> Option<Span> {
        self.comments
            .first()
            .filter(|comment| comment.start < before)?;
        self.comments.split_off_first().copied()
    }

    fn comment(&mut self, comment: Span) {
        self.out.extend([
            &"    ".repeat(self.indent),
            &self.comment_text(comment),
            "\n",
        ]);
        self.position = comment.end;
    }

    fn comment_text(&self, comment: Span) -> String {
        self.source[comment.range()]
            .trim_end()
            .replace("\r\n", "\n")
    }

    fn gap(&self, until: u32) -> Option<&'p str> {
        self.source.get(self.position as usize..until as usize)
    }

    fn keep_gap(&mut self, until: u32) {
        if self
            .gap(until)
            .is_some_and(|gap| gap.matches('\n').nth(1).is_some())
        {
            self.blank_line();
        }
    }

    fn blank_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with("\n\n") && !self.out.ends_with("{\n") {
            self.out.push('\n');
        }
    }
}

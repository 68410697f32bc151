//! Prints expressions, with the parentheses that WGSL would need.

use super::layout::Break;
use super::literals::{literal_text, name_text, path_text, string_text, type_text};
use super::print::Printer;
use crate::ir::*;

/// Joints inside brackets are tighter than any outside them.
const BRACKET: usize = 16;

impl Printer<'_> {
    pub(super) fn expr(&mut self, id: ExprId, tightness: usize) {
        let program = self.program;
        let operands = program.operands(id);
        let spelling = self
            .source
            .get(program[id].span.range())
            .filter(|text| !text.is_empty() && !text.starts_with('-'));
        match program[id].kind {
            ExprKind::Literal(_) | ExprKind::String(_) if let Some(spelling) = spelling => {
                self.line.push(spelling)
            }
            ExprKind::Literal(literal) => self.line.push(&literal_text(literal)),
            ExprKind::String(string) => self
                .line
                .push(&string_text(&program.strings[string as usize])),
            ExprKind::Name(name) => self.name(name),
            ExprKind::Builtin(builtin) => {
                let is_hidden = program
                    .names
                    .find(builtin.name())
                    .is_some_and(|name| self.declared[name.index()]);
                self.line
                    .text
                    .extend([if is_hidden { "@" } else { "" }, builtin.name()]);
            }
            ExprKind::Field(field) => {
                self.tight_operand(operands[0], tightness);
                self.line.push(".");
                self.name(field);
            }
            ExprKind::Index => {
                self.tight_operand(operands[0], tightness);
                self.line.push("[");
                self.expr(operands[1], tightness + 2 * BRACKET);
                self.line.push("]");
            }
            ExprKind::Op(op) => self.op(op, operands, tightness),
            ExprKind::Call(callee) => self.call(&path_text(&program[callee]), operands, tightness),
            ExprKind::Construct(ty) => self.call(&type_text(&program[ty]), operands, tightness),
            ExprKind::Bitcast(ty) => {
                self.call(&format!("bitcast<{}>", &program[ty]), operands, tightness)
            }
            ExprKind::Opaque(extension) => {
                self.call(
                    &path_text(program.extensions[extension as usize].name()),
                    operands,
                    tightness,
                );
            }
            ExprKind::List if operands.is_empty() => self.line.push("[]"),
            ExprKind::List => {
                self.line.push("[");
                self.line.joint(tightness + BRACKET, Break::Open);
                self.exprs(operands, tightness + BRACKET);
                self.line.joint(tightness + BRACKET, Break::Close);
                self.line.push("]");
            }
            ExprKind::Range { inclusive } => self.range(operands[0], operands[1], inclusive),
            ExprKind::Named(label) => {
                self.name(label);
                self.line.push(": ");
                self.expr(operands[0], tightness);
            }
            ExprKind::Missing => self.line.push("?"),
        }
    }

    pub(super) fn name(&mut self, name: Name) {
        self.line.push(&name_text(&self.program[name]));
    }

    pub(super) fn range(&mut self, from: ExprId, to: ExprId, inclusive: bool) {
        let ends_in_dot = |printer: &Self| printer.line.text.ends_with('.');
        self.operand(from, self.op_of(from) == Some(Op::Choose), 0);
        self.line.push(if ends_in_dot(self) { " .." } else { ".." });
        self.line.push(if inclusive { "=" } else { "" });
        self.operand(to, self.op_of(to) == Some(Op::Choose), 0);
    }

    pub(super) fn exprs(&mut self, exprs: &[ExprId], tightness: usize) {
        for (position, &expr) in exprs.iter().enumerate() {
            if position > 0 {
                self.line.push(", ");
                self.line.joint(tightness, Break::Fill);
            }
            self.expr(expr, tightness + 1);
        }
    }

    fn call(&mut self, callee: &str, args: &[ExprId], tightness: usize) {
        self.line.text.extend([callee, "("]);
        self.exprs(args, tightness + BRACKET);
        self.line.push(")");
    }

    fn op(&mut self, op: Op, operands: &[ExprId], tightness: usize) {
        match (op.form(), operands) {
            (Form::Infix(precedence), &[left, right]) => {
                self.operand(
                    left,
                    self.op_of(left)
                        .is_some_and(|inner| op.encloses(inner, true)),
                    tightness,
                );
                self.line.push(" ");
                self.line
                    .joint(tightness + 1 + usize::from(precedence), Break::Fill);
                self.line.text.extend([op.spelling(), " "]);
                self.operand(
                    right,
                    self.op_of(right)
                        .is_some_and(|inner| op.encloses(inner, false)),
                    tightness,
                );
            }
            (Form::Prefix, &[operand]) => {
                self.line.push(op.spelling());
                // `-5i` is one literal, so the negation of one is `-(5i)`.
                let absorbs = matches!(
                    self.program[operand].kind,
                    ExprKind::Literal(Literal::I32(_) | Literal::F32(_) | Literal::F16(_))
                );
                let is_compound = self
                    .op_of(operand)
                    .is_some_and(|inner| inner.form() != Form::Prefix || inner == op);
                self.operand(
                    operand,
                    is_compound || (absorbs && op == Op::Negate),
                    tightness,
                );
            }
            (Form::Ternary, &[condition, then, otherwise]) => {
                self.operand(
                    condition,
                    self.op_of(condition) == Some(Op::Choose),
                    tightness,
                );
                self.line.push(" ");
                self.line.joint(tightness + 1, Break::Fill);
                self.line.push("? ");
                self.operand(then, self.op_of(then) == Some(Op::Choose), tightness);
                self.line.push(" ");
                self.line.joint(tightness, Break::Always);
                self.line.push(": ");
                self.expr(otherwise, tightness);
            }
            _ => self.call(op.spelling(), operands, tightness),
        }
    }

    /// The operator at the top of an expression, unless it is written like a call.
    fn op_of(&self, expr: ExprId) -> Option<Op> {
        match self.program[expr].kind {
            ExprKind::Op(op) if !matches!(op.form(), Form::Call(_)) => Some(op),
            _ => None,
        }
    }

    fn tight_operand(&mut self, expr: ExprId, tightness: usize) {
        let is_literal = matches!(self.program[expr].kind, ExprKind::Literal(_));
        self.operand(expr, is_literal || self.op_of(expr).is_some(), tightness);
    }

    fn operand(&mut self, expr: ExprId, enclosed: bool, tightness: usize) {
        if !enclosed {
            return self.expr(expr, tightness);
        }
        self.line.push("(");
        self.expr(expr, tightness + BRACKET);
        self.line.push(")");
    }
}

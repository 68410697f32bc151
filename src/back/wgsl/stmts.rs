//! Writes statements.

use super::exprs::Top;
use super::words::to_word;
use super::{Global, Status, Writer};
use crate::ir::{Form, Op, Scalar, Type};
use crate::middle::typed::*;

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        let outer = self.namer.mark();
        self.indent += 1;
        for stmt in block {
            self.stmt(stmt);
        }
        self.indent -= 1;
        self.namer.restore(outer);
    }

    pub(super) fn stmt(&mut self, stmt: &Stmt) {
        self.spills.names.clear();
        if let StmtKind::If { .. } = stmt.kind {
            return self.branch(stmt);
        }
        for root in stmt.roots() {
            self.spill_operands(root);
        }
        match stmt.kind {
            StmtKind::For { .. } | StmtKind::Loop { .. } => self.repeat(stmt),
            StmtKind::Switch {
                selector,
                ref cases,
            } => self.switch(selector, cases, stmt.origin),
            StmtKind::AssignPart { part, value, .. } => self.assign_part(part, value, stmt.origin),
            _ => self.one_line(stmt),
        }
    }

    fn one_line(&mut self, stmt: &Stmt) {
        let module = self.module;
        self.line(stmt.origin);
        match stmt.kind {
            StmtKind::Let(var, value) => {
                let name = self.declare(var);
                self.out.code.extend([
                    if module[var].is_assigned {
                        "var "
                    } else {
                        "let "
                    },
                    &name,
                    " = ",
                ]);
                self.expr(value);
            }
            StmtKind::Assign(var, value) => self.assign(var, value),
            StmtKind::Eval(action) if module[action].kind == Kind::Op(Op::Barrier) => {
                self.push("workgroupBarrier();\n");
                self.line(stmt.origin);
                self.push("storageBarrier()");
            }
            StmtKind::Eval(action) => {
                // WGSL lets no built-in's value go unused, but an atomic's.
                if matches!(module[action].kind, Kind::UniformLoad(_)) {
                    self.push("_ = ");
                }
                self.expr(action);
            }
            StmtKind::Break => self.push("break"),
            StmtKind::Continue => self.push("continue"),
            StmtKind::Return(None) => self.push("return"),
            StmtKind::Return(Some(value)) => {
                self.push("return ");
                self.expr(value);
            }
            _ => unreachable!("folding makes an assertion a branch, and the rest have blocks"),
        }
        self.push(";\n");
    }

    /// Writes `x = x + y` as `x += y`.
    fn assign(&mut self, var: VarId, value: Id) {
        let name = self.vars[var.index()].clone().unwrap_or_default();
        self.out.code.extend([&name, " = "]);
        let start = self.out.code.len();
        let top = self
            .expr(value)
            .filter(|op| matches!(op.form(), Form::Infix(4..)));
        let updates = self
            .module
            .operands(value)
            .first()
            .is_some_and(|&left| self.module[left].kind == Kind::Var(var));
        if let Some(op) = top.filter(|&op| {
            updates
                && self.module[value].kind == Kind::Op(op)
                && self.out.code[start..].starts_with(&*name)
        }) {
            let repeated = start - 2..start + name.len() + op.spelling().len() + 1;
            self.out
                .code
                .replace_range(repeated, &format!("{}=", op.spelling()));
        }
    }

    pub(super) fn log(&mut self, message: MessageId, values: &[Id]) -> Top {
        let log = Log::of(&self.module[message]);
        let name = self.global(Global::Log(log), |_| {
            if log == Log::Failures {
                "fail"
            } else {
                "print"
            }
        });
        let (invocation, room) = (
            self.own("invocation"),
            self.layout.status.record_words - Status::RECORD_HEADER,
        );
        self.put(format_args!("{name}({invocation}, {}u, array(", message.0));
        let mut words = Vec::with_capacity(room);
        for &value in values {
            let start = self.out.code.len();
            self.tight(value);
            let text = self.out.code.split_off(start);
            self.words_of(text, self.module[value].ty, &mut words);
        }
        words.resize(room, "0u".into());
        self.put(format_args!("{}))", words.join(", ")));
        None
    }

    /// An expression for each word of a value.
    fn words_of(&mut self, value: String, ty: Type, words: &mut Vec<String>) {
        let ty = if ty == Type::U64 {
            Type::vector(Scalar::U32, 2)
        } else {
            ty
        };
        if ty.is_scalar() {
            return words.push(to_word(ty.scalar, &value));
        }
        for (index, part) in (0..).zip(ty.each_part()) {
            let selector = self.selector(ty, index);
            self.words_of(format!("{value}{selector}"), part.ty, words);
        }
    }
}

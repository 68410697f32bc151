//! Writes statements.

use super::exprs::Top;
use super::literals::Wgsl;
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

    fn nested(&mut self, block: &[Stmt]) {
        self.push(" {\n");
        self.block(block);
        self.indentation();
        self.push("}");
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let module = self.module;
        self.spills.names.clear();
        match &stmt.kind {
            StmtKind::If { .. } => return self.branch(stmt),
            StmtKind::AssignPart { part, .. } if self.index_range(*part).0 == Some(false) => return,
            _ => {
                for root in stmt.roots() {
                    self.spill_operands(root);
                }
            }
        }
        if let StmtKind::For {
            var,
            from,
            to,
            body,
        } = &stmt.kind
        {
            return self.repeat(*var, *from, *to, body, stmt.origin);
        }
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
            StmtKind::AssignPart { part, value, .. } => {
                let (known, length) = self.index_range(part);
                if known.is_none() {
                    self.push("if ");
                    self.below(module.operands(part)[1], length);
                    self.push(" { ");
                }
                self.part(part);
                self.push(" = ");
                self.expr(value);
                return self.push(if known.is_none() { "; }\n" } else { ";\n" });
            }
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
            StmtKind::If { .. } | StmtKind::For { .. } => {}
            StmtKind::Assert { .. } => unreachable!("folding makes it a branch"),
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

    fn branch(&mut self, stmt: &Stmt) {
        // Nothing can stand between `else` and `if`, so the `let`s of a whole chain come first.
        let chain = || {
            std::iter::successors(Some(stmt), |stmt| match stmt.blocks()[1] {
                [
                    next @ Stmt {
                        kind: StmtKind::If { .. },
                        ..
                    },
                ] => Some(next),
                _ => None,
            })
        };
        for condition in chain().flat_map(Stmt::roots) {
            self.spill_operands(condition);
        }
        let (spilled, mut last) = (self.spills.names.clone(), stmt);
        for (position, link) in chain().enumerate() {
            if position == 0 {
                self.line(link.origin);
            } else {
                let line = self.out.code.rfind('\n').map_or(0, |end| end + 1);
                self.out.marks.push((line as u32, link.origin));
                self.spills.names.clone_from(&spilled);
            }
            self.push(if position == 0 { "if " } else { " else if " });
            for condition in link.roots() {
                _ = self.expr(condition);
            }
            self.nested(link.blocks()[0]);
            last = link;
        }
        if !last.blocks()[1].is_empty() {
            self.push(" else");
            self.nested(last.blocks()[1]);
        }
        self.push("\n");
    }

    fn repeat(&mut self, var: VarId, from: Id, to: Id, body: &[Stmt], origin: Origin) {
        let module = self.module;
        // The end is worked out once.
        let is_steady = module[to].operands.is_empty()
            && !matches!(module[to].kind, Kind::Var(end) if module[end].is_assigned);
        let end = (!is_steady).then(|| self.name_value(to, &format!("{}_end", module[var].name)));
        let (outer, name) = (self.namer.mark(), self.declare(var));
        self.line(origin);
        self.put(format_args!("for (var {name} = "));
        self.expr(from);
        self.put(format_args!("; {name} < "));
        match end {
            Some(end) => self.push(&end),
            None => drop(self.expr(to)),
        }
        self.put(format_args!("; {name}++)"));
        self.nested(body);
        self.push("\n");
        self.namer.restore(outer);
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
            words_of(
                self.out.code.split_off(start),
                self.module[value].ty,
                &mut words,
            );
        }
        words.resize(room, "0u".into());
        self.put(format_args!("{}))", words.join(", ")));
        None
    }
}

/// An expression for each word of a value.
fn words_of(value: String, ty: Type, words: &mut Vec<String>) {
    match ty.parts().or((ty == Type::U64).then_some((Type::U32, 2))) {
        Some((part, count)) => {
            for index in 0..count {
                words_of(format!("{value}[{index}]"), part, words);
            }
        }
        None if ty.scalar == Scalar::U32 => words.push(value),
        None if ty.scalar == Scalar::Bool => words.push(format!("u32({value})")),
        None => words.push(format!("bitcast<{}>({value})", Wgsl(Type::U32))),
    }
}

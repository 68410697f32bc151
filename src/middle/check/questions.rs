//! Conditions in `run` that read a buffer. The host cannot see one, so a kernel of one invocation
//! works the condition out, and the host waits for its answer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lengths::single_invocation;
use super::{Check, Checker, Context};
use crate::base::diagnostic::{Code, quoted};
use crate::ir::{ExprId, ExprKind, Op, Role, Span, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    /// The condition of an `if` or a `while`.
    pub(super) fn branch_condition(&mut self, expr: ExprId) -> Check<Id> {
        let (program, span) = (self.frame.program, self.span(expr));
        if self.frame.context != Context::Run || !self.unit().shapes[expr.index()].reads {
            return self.condition(expr);
        }
        // In `step % 10 == 0 && error[0] < 1e-6`, the host decides alone nine times in ten.
        if let (ExprKind::Op(op @ (Op::And | Op::Or)), &[left, right]) =
            (program[expr].kind, program.operands(expr))
            && !self.unit().shapes[left.index()].reads
        {
            let left = self.condition(left);
            let (before, right) = self.detached(|checker| checker.branch_condition(right));
            return self.short_circuit(op, left?, (before, right?), span);
        }
        let (mut body, condition) = self.asking(|checker| checker.condition(expr));
        let condition = condition?;
        let origin = self.origin(span);
        body.push(Stmt {
            kind: StmtKind::Eval(condition),
            origin,
        });
        let needs_device = self.needs_device(&body);
        body.pop();
        if !needs_device {
            self.frame.out.extend(body);
            return Ok(condition);
        }
        self.ask_device(body, condition, span)
    }

    /// The value that a condition has on the device, after `body`.
    pub(super) fn ask_device(
        &mut self,
        mut body: Vec<Stmt>,
        condition: Id,
        span: Span,
    ) -> Check<Id> {
        let origin = self.origin(span);
        let memory = self.answer_buffer(span)?;
        let first = self.zero(Type::U32, span);
        let store = self.add(Kind::Store(memory), Type::NONE, &[first, condition], span);
        body.push(Stmt {
            kind: StmtKind::Eval(store),
            origin,
        });
        self.hand_to_device("condition", body, span)?;
        let answer = self.add(Kind::Answer(memory), Type::BOOL, &[], span);
        Ok(self.effect(answer, "answer"))
    }

    /// Checks an assertion of `run`, which the device judges if the host cannot.
    pub(super) fn assert_in_run(
        &mut self,
        check: impl FnOnce(&mut Self) -> Check<()>,
        span: Span,
    ) -> Check<()> {
        let (body, checked) = self.asking(check);
        checked?;
        if self.needs_device(&body) {
            return self.hand_to_device("assertion", body, span);
        }
        self.frame.out.extend(body);
        Ok(())
    }

    /// A condition only looks, since the host may skip a part of it.
    pub(super) fn refuse_writes(&mut self, function: FunctionId, span: Span) -> Check<()> {
        let (module, callee) = (&self.module, &self.module[function]);
        let is_changed = |&&(memory, access): &&(MemoryId, Access)| {
            access.any(Access::WRITE | Access::TRUNCATE) && module[memory].buffer().is_some()
        };
        let Some(&(memory, _)) = callee.usage.memories.iter().find(is_changed) else {
            return Ok(());
        };
        let message = format!(
            "this call changes {}, but a condition or an assertion in `run` only reads",
            quoted(&module[memory].name)
        );
        let hint = "call it in a kernel, and test what that leaves in a buffer";
        self.fail_with(Code::Misplaced, message, hint, span)
    }

    fn asking<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let outer = std::mem::replace(&mut self.frame.is_asking, true);
        let checked = self.detached(check);
        self.frame.is_asking = outer;
        checked
    }

    fn needs_device(&self, body: &[Stmt]) -> bool {
        let module = &self.module;
        let mut needs = false;
        module.each_node_in(body, &mut |id| {
            needs |= match module[id].kind {
                Kind::Load(memory) => module[memory].buffer().is_some(),
                Kind::Call(callee) => module[callee].usage.phase() == Phase::Device,
                _ => false,
            };
        });
        needs
    }

    /// Runs statements in a kernel. Each variable of `run` that they read becomes a param.
    pub(super) fn hand_to_device(&mut self, name: &str, body: Vec<Stmt>, span: Span) -> Check<()> {
        let mut own = FxHashSet::default();
        each_stmt(&body, &mut |stmt| own.extend(stmt.declared_or_assigned()));
        let mut reads = Vec::new();
        self.module
            .each_node_in(&body, &mut |id| match self.module[id].kind {
                Kind::Var(var) if !self.module[var].is_global && !own.contains(&var) => {
                    reads.push((id, var))
                }
                _ => {}
            });
        let mut params = FxHashMap::default();
        for (id, var) in reads {
            if let std::collections::hash_map::Entry::Vacant(entry) = params.entry(var) {
                let Var { name, ty, .. } = self.module[var].clone();
                let param = *entry.insert(self.new_param(name, ty, span)?);
                let value = self.read(var, span);
                self.perform(Kind::Set(param), &[value], span);
            }
            self.module[id].kind = Kind::Param(params[&var]);
        }
        let origin = self.origin(span);
        let dispatch = single_invocation(&mut self.module, name.into(), body, origin);
        if let Some(kernel) = self.module.kernels.last().cloned() {
            self.kernel_limits(&kernel, span);
        }
        self.frame.out.push(dispatch);
        Ok(())
    }

    fn answer_buffer(&mut self, span: Span) -> Check<MemoryId> {
        if let Some(memory) = self.answer {
            return Ok(memory);
        }
        let length = Some(self.constant(Type::U32, &[1], span));
        let buffer = Buffer {
            role: Role::Temp,
            binding: 0,
            length,
            init: None,
            view: None,
        };
        let memory = self.add_memory(Memory {
            name: "answer".into(),
            element: Type::BOOL.into(),
            space: Space::Buffer(buffer),
            origin: self.origin(span),
        })?;
        Ok(*self.answer.insert(memory))
    }
}

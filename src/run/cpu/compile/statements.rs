//! Statements and calls, whose control flow becomes masks.

use smallvec::SmallVec;

use super::{Compiler, Region, Value};
use crate::base::limits::WHILE_PASSES;
use crate::ir::Op;
use crate::middle::eval::{Machine, Prim, scalar_op};
use crate::middle::typed::*;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    /// Compiles a kernel's or a function's body under the current mask, and gives the mask that
    /// `return` clears.
    pub(super) fn body(&mut self, body: &[Stmt]) -> Register {
        let mask = self.copy(&[self.mask()], true)[0];
        self.block(body, mask, Region::Function);
        mask
    }

    /// Says whether lanes may have left the block early.
    fn block(&mut self, block: &[Stmt], mask: Register, region: Region) -> bool {
        let learned = self.learned.len();
        let scope = self.points.scope;
        let mut skips = Vec::new();
        self.masks.push((mask, region));
        let mut announced = 0;
        for (at, stmt) in block.iter().enumerate() {
            if at == announced {
                announced += self.announce(&block[at..]);
            }
            if self.stmt(stmt) {
                skips.push(self.skip_if_none(mask));
            }
        }
        self.masks.pop();
        self.forget(learned);
        self.points.scope = scope;
        for &skip in skips.iter() {
            self.land(skip);
        }
        !skips.is_empty()
    }

    /// Says whether lanes may have left.
    fn stmt(&mut self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            &StmtKind::Let(var, value) => {
                let value = self.value(value);
                let registers = if self.module[var].is_assigned {
                    self.copy(&value, true)
                } else {
                    self.freeze(&value)
                };
                self.vars.insert(var, (registers, self.mask()));
                self.declare(var, stmt.origin);
            }
            &StmtKind::Assign(var, value) => {
                let (value, (targets, declared)) = (self.value(value), self.vars[&var].clone());
                self.assign(&targets, Some(declared), &value);
            }
            &StmtKind::AssignPart { var, part, value } => self.assign_part(var, part, value),
            &StmtKind::Eval(action) => {
                self.dropped = Some(action);
                self.value(action);
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => return self.branch(*condition, then, otherwise),
            StmtKind::Assert { condition, failure } => {
                return self.branch(*condition, &[], failure);
            }
            StmtKind::For {
                var,
                from,
                to,
                body,
            } => return self.repeat(stmt, *var, [*from, *to], body),
            StmtKind::Loop {
                head,
                body,
                overrun,
            } => return self.open_loop(stmt, [head, body], *overrun),
            StmtKind::Switch { selector, cases } => return self.switch(*selector, cases),
            StmtKind::Break => return self.leave(Region::Breakable),
            StmtKind::Continue => return self.leave(Region::Iteration),
            StmtKind::Return(value) => {
                let value = value
                    .map(|value| self.shown_value(value))
                    .unwrap_or_default();
                self.assign(&self.result.clone(), None, &value);
                return self.leave(Region::Function);
            }
        }
        if let Some(var) = stmt.declared_or_assigned() {
            self.show_var(var, self.mask());
        }
        false
    }

    /// Takes the running lanes out of every mask up to the innermost of a region.
    fn leave(&mut self, region: Region) -> bool {
        let outermost = self
            .masks
            .iter()
            .rposition(|mask| mask.1 == region)
            .unwrap_or(0);
        self.remove_lanes(self.mask(), outermost);
        true
    }

    fn remove_lanes(&mut self, leaving: Register, outermost: usize) {
        for at in outermost..self.masks.len() {
            self.emit(
                Action::Prim(Prim::AndNot),
                self.masks[at].0,
                &[self.masks[at].0, leaving],
            );
        }
    }

    fn switch(&mut self, selector: Id, cases: &[Case]) -> bool {
        let selector = self.shown_value(selector);
        let selector = self.freeze(&selector)[0];
        let mut is_taken = self.constant(0);
        let mut leaves = false;
        for case in cases {
            let mut is_chosen = self.constant(0);
            for &value in &case.values {
                let is_equal = self.with(Prim::Eq, selector, value);
                is_chosen = self.prim(Prim::Or, &[is_chosen, is_equal]);
            }
            let mask = match case.values[..] {
                [] => self.fresh(Action::Prim(Prim::AndNot), &[self.mask(), is_taken], true),
                _ => self.fresh(Action::Prim(Prim::And), &[self.mask(), is_chosen], true),
            };
            is_taken = self.prim(Prim::Or, &[is_taken, is_chosen]);
            let skip = self.skip_if_none(mask);
            leaves |= self.block(&case.body, mask, Region::Breakable);
            self.land(skip);
        }
        leaves
    }

    /// A lane that passes the limit ends altogether, so that no outer loop can keep the run going.
    fn open_loop(
        &mut self,
        stmt: &Stmt,
        [head, body]: [&[Stmt]; 2],
        overrun: Option<MessageId>,
    ) -> bool {
        let zero = self.constant(0);
        let passes = self.copy(&[zero], true)[0];
        let running = self.copy(&[self.mask()], true)[0];
        self.masks.push((running, Region::Breakable));
        let beyond = self.begin_loop();
        let start = self.instructions.len() as u32;
        let testing = self.copy(&[running], true)[0];
        self.block(head, testing, Region::Iteration);
        let exit = self.exit_if_none(stmt, [running, beyond, running]);
        self.emit(Action::Prim(Prim::Add), passes, &[passes, running]);
        let limit = self.constant(WHILE_PASSES);
        let is_over = self.fresh(Action::Prim(Prim::Lt), &[limit, passes], false);
        let skip = self.skip_if_none(is_over);
        if let Some(message) = overrun {
            self.emit(Action::Log(message), 0, &[is_over]);
            self.pause(Event::Logged(message), is_over, &[]);
        }
        self.remove_lanes(is_over, 1);
        self.land(skip);
        let iteration = self.copy(&[running], true)[0];
        self.block(body, iteration, Region::Iteration);
        self.masks.pop();
        self.emit(Action::Jump(start), 0, &[]);
        self.land(exit);
        true
    }

    fn branch(&mut self, condition: Id, then: &[Stmt], otherwise: &[Stmt]) -> bool {
        let condition = self.shown_value(condition)[0];
        let arms = [(Prim::And, then), (Prim::AndNot, otherwise)]
            .into_iter()
            .filter(|arm| !arm.1.is_empty());
        let arms: SmallVec<[_; 2]> = arms
            .map(|(prim, block)| {
                (
                    self.fresh(Action::Prim(prim), &[self.mask(), condition], true),
                    block,
                )
            })
            .collect();
        arms.into_iter().fold(false, |left, (mask, block)| {
            let skip = self.skip_if_none(mask);
            let leaves = self.block(block, mask, Region::Branch);
            self.land(skip);
            left | leaves
        })
    }

    fn repeat(&mut self, stmt: &Stmt, var: VarId, bounds: [Id; 2], body: &[Stmt]) -> bool {
        let [from, to] = bounds.map(|bound| self.value(bound));
        let counter = self.copy(&from, true);
        let end = self.freeze(&to)[0];
        let running = self.copy(&[self.mask()], true)[0];
        self.vars.insert(var, (counter.clone(), running));
        let scope = self.declare(var, stmt.origin);
        let beyond = self.begin_loop();
        let head = self.instructions.len() as u32;
        let below = scalar_op(self, Op::Lt, self.module[var].ty.scalar, &[counter[0], end]);
        self.emit(Action::Prim(Prim::And), running, &[running, below]);
        let exit = self.exit_if_none(stmt, [running, beyond, below]);
        let iteration = self.copy(&[running], true)[0];
        self.masks.push((running, Region::Breakable));
        self.show_var(var, running);
        let leaves = self.block(body, iteration, Region::Iteration);
        // With a step, the counter is hidden, and each pass begins with a pause of its own.
        if !self.module[var].is_hidden {
            self.announce(std::slice::from_ref(stmt));
        }
        self.masks.pop();
        self.points.scope = scope;
        let one = self.constant(1);
        self.emit(Action::Prim(Prim::Add), counter[0], &[counter[0], one]);
        self.emit(Action::Jump(head), 0, &[]);
        self.land(exit);
        leaves
    }

    pub(super) fn call(&mut self, id: Id, callee: &Function, args: &[Value]) -> Value {
        let mask = self.mask();
        self.vars.extend(
            callee
                .params
                .iter()
                .zip(args)
                .map(|(&param, arg)| (param, (arg.clone(), mask))),
        );
        // The commonest function only works out a formula, and needs no mask or copy of its own.
        if let Some((
            Stmt {
                kind: StmtKind::Return(Some(value)),
                ..
            },
            lets,
        )) = callee.body.split_last()
            && !DETAILED
            && lets
                .iter()
                .all(|stmt| matches!(stmt.kind, StmtKind::Let(..)))
        {
            for stmt in lets {
                _ = self.stmt(stmt);
            }
            return self.value(*value);
        }
        let zeros = vec![self.constant(0); callee.result.words()];
        let result = self.copy(&zeros, true);
        let outer = std::mem::replace(&mut self.result, result);
        let caller = self.enter(callee, self.module[id].origin);
        self.body(&callee.body);
        (self.points.frame, self.points.scope) = caller;
        std::mem::replace(&mut self.result, outer)
    }

    /// Emits a jump whose target [`Compiler::land`] gives later.
    pub(super) fn skip_if_none(&mut self, mask: Register) -> usize {
        self.emit(Action::JumpIfNone(0), 0, &[mask]);
        self.instructions.len() - 1
    }

    fn land(&mut self, jump: usize) {
        let here = self.instructions.len() as u32;
        if let Action::JumpIfNone(target) | Action::EndLoop(target) =
            &mut self.instructions[jump].action
        {
            *target = here;
        }
    }
}

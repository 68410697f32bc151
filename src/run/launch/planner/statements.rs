//! Follows the statements of `run`. The open blocks are a stack of plain data, so that planning can
//! stop at a question and go on once the device has answered.

use super::*;
use crate::base::limits;
use crate::ir::value::number;
use crate::middle::eval::assign_part;

/// Steps of `run`, which bound the time that planning takes.
const STEPS: usize = 20 * limits::PASSES;

/// An open block: which of its statement's blocks it is, and how far it has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    block: usize,
    next: usize,
    /// Of a `for`: the values that its counter has yet to take.
    counters: std::ops::Range<i64>,
}

impl<'m> Planner<'m, '_> {
    /// Goes on to the end of `run`, or to a question. That is the slot which will hold the answer,
    /// and the variable that takes it.
    pub(super) fn follow(&mut self) -> Planned<Option<(Slot, VarId)>> {
        while !self.stack.is_empty() {
            let (owners, block) = self.open_blocks();
            let top = self.stack.len() - 1;
            let Some(stmt) = block.get(self.stack[top].next) else {
                self.end_block(owners.last().copied());
                if let Some(owner) = owners.last() {
                    self.enforce_limits(owner, &owners)?;
                }
                continue;
            };
            self.stack[top].next += 1;
            if let StmtKind::Let(var, value) = stmt.kind
                && let Kind::Answer(memory) = self.module[value].kind
            {
                return Ok(Some((self.bound(memory, stmt.origin)?.slot, var)));
            }
            self.stmt(stmt, &owners)?;
            self.enforce_limits(stmt, &owners)?;
        }
        Ok(None)
    }

    /// The statements whose blocks are open, outermost first, and the innermost block.
    fn open_blocks(&self) -> (Vec<&'m Stmt>, &'m [Stmt]) {
        let mut block = &self.module.run[..];
        let mut owners = Vec::new();
        for (outer, inner) in self.stack.iter().zip(&self.stack[1..]) {
            let owner = &block[outer.next - 1];
            block = owner.blocks().nth(inner.block).unwrap_or_default();
            owners.push(owner);
        }
        (owners, block)
    }

    /// Within a `while`, that is the likely cause.
    fn enforce_limits(&self, stmt: &Stmt, owners: &[&Stmt]) -> Planned<()> {
        let (what, limit) = match self {
            _ if self.steps > STEPS => ("the number of steps in `run`", STEPS),
            _ if self.passes > limits::PASSES => ("the number of passes", limits::PASSES),
            _ => return Ok(()),
        };
        let (error, origin) = match owners
            .iter()
            .rfind(|owner| matches!(owner.kind, StmtKind::Loop { .. }))
        {
            Some(endless) => {
                let error = Diagnostic::past_limit(&format!("in this `while`, {what}"), limit);
                (
                    Diagnostic {
                        code: Code::EndlessLoop,
                        ..error
                    },
                    endless.origin,
                )
            }
            None => (Diagnostic::past_limit(what, limit), stmt.origin),
        };
        Err(error.at(self.module.user_span(origin)))
    }

    fn enter(&mut self, block: usize) {
        self.stack.push(Frame {
            block,
            ..Frame::default()
        });
    }

    /// Leaves the innermost block, and begins its loop's next if there is one.
    fn end_block(&mut self, owner: Option<&Stmt>) {
        let Frame {
            block, counters, ..
        } = self.stack.pop().unwrap_or_default();
        match owner.map(|owner| &owner.kind) {
            Some(&StmtKind::For { var, .. }) => self.next_pass(var, counters),
            Some(StmtKind::Loop { .. }) => {
                self.steps += 1;
                self.enter(1 - block);
            }
            _ => {}
        }
    }

    fn next_pass(&mut self, counter: VarId, mut counters: std::ops::Range<i64>) {
        if let Some(value) = counters.next() {
            self.steps += 1;
            self.state
                .vars
                .insert(counter, (Words::from_elem(value as u32, 1), false));
            self.stack.push(Frame {
                block: 0,
                next: 0,
                counters,
            });
        }
    }

    /// The checker has given the device each condition that names a shortened length itself.
    fn deciding_word(&mut self, id: Id) -> Planned<u32> {
        let word = self.run_value(id)?[0];
        if self.state.estimated {
            return Err(self.needs_true_length(self.module[id].origin));
        }
        Ok(word)
    }

    pub(super) fn needs_true_length(&self, origin: Origin) -> Diagnostic {
        let message =
            "this needs a length that a kernel has shortened, which only the device knows";
        self.error(Code::Misplaced, message, origin)
            .hint("call `len` inside the kernel, or in the condition of an `if`, a `while` or an `assert`")
    }

    fn stmt(&mut self, stmt: &Stmt, owners: &[&Stmt]) -> Planned<()> {
        self.steps += 1;
        match stmt.kind {
            StmtKind::Let(var, value) | StmtKind::Assign(var, value) => {
                let value = self.run_value(value)?;
                self.state.vars.insert(var, (value, self.state.estimated));
            }
            StmtKind::AssignPart { var, part, value } => {
                let steps = self.module.path_in_value(part).1.into_iter();
                let path = steps
                    .map(|step| Ok(self.run_value(step.index)?[0]))
                    .collect::<Planned<Words>>()?;
                let value = self.run_value(value)?;
                if let Some((whole, is_estimated)) = self.state.vars.get_mut(&var) {
                    assign_part(self.module[var].ty, whole, &path, &value);
                    *is_estimated |= self.state.estimated;
                }
            }
            StmtKind::Eval(action) => self.action(action)?,
            StmtKind::If { condition, .. } => {
                let holds = self.deciding_word(condition)? != 0;
                self.enter(usize::from(!holds));
            }
            StmtKind::Assert { condition, .. } if self.module[condition].phase == Phase::Device => {
                if self.deciding_word(condition)? == 0 {
                    self.enter(0);
                }
            }
            // It reads no variable. If it is about a shortened length, the next pass judges it.
            StmtKind::Assert { condition, .. } => {
                if self.run_value(condition)?[0] == 0 && !self.state.estimated {
                    self.enter(0);
                }
            }
            StmtKind::Switch {
                selector,
                ref cases,
            } => {
                let value = self.deciding_word(selector)?;
                self.enter(Case::selected(cases, value));
            }
            StmtKind::For { var, from, to, .. } => {
                let scalar = self.module[var].ty.scalar;
                let first = number(scalar, &self.run_value(from)?) as i64;
                let end = number(scalar, &self.run_value(to)?) as i64;
                self.next_pass(var, first..end);
            }
            StmtKind::Loop { .. } => self.enter(0),
            StmtKind::Continue => {
                let depth = owners
                    .iter()
                    .rposition(|owner| owner.is_loop())
                    .unwrap_or(0);
                self.stack.truncate(depth + 2);
                self.end_block(owners.get(depth).copied());
            }
            StmtKind::Break | StmtKind::Return(_) => {
                let is_target = |owner: &&Stmt| {
                    owner.is_loop() || matches!(owner.kind, StmtKind::Switch { .. })
                };
                self.stack.truncate(
                    owners
                        .iter()
                        .rposition(is_target)
                        .map_or(0, |depth| depth + 1),
                );
            }
        }
        Ok(())
    }
}

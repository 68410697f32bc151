//! Follows the statements of `run`.

use super::*;
use crate::base::diagnostic::{counted, quoted};
use crate::base::limits;
use crate::ir::value::number;

/// Steps of `run`, which bound the time that planning takes.
const STEPS: usize = 20 * limits::PASSES;

pub(super) enum Next {
    Statement,
    Iteration,
    AfterLoop,
}

impl Planner<'_, '_> {
    pub(super) fn block(&mut self, block: &[Stmt]) -> Planned<Next> {
        for stmt in block {
            if let next @ (Next::Iteration | Next::AfterLoop) = self.stmt(stmt)? {
                return Ok(next);
            }
        }
        Ok(Next::Statement)
    }

    fn step(&mut self, origin: Origin) -> Planned<()> {
        self.steps += 1;
        if self.steps > STEPS {
            Err(
                Diagnostic::past_limit("the number of steps in `run`", STEPS)
                    .at(self.module.user_span(origin)),
            )
        } else {
            Ok(())
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Planned<Next> {
        self.step(stmt.origin)?;
        match &stmt.kind {
            &StmtKind::Let(var, value) | &StmtKind::Assign(var, value) => {
                let value = self.run_value(value)?;
                self.state.vars.insert(var, (value, self.state.estimated));
            }
            &StmtKind::AssignPart { var, part, value } => {
                let (index, value) = (
                    self.run_value(self.module.operands(part)[1])?[0],
                    self.run_value(value)?,
                );
                if let Some((whole, is_estimated)) = self.state.vars.get_mut(&var)
                    && let Some(part) = whole.chunks_mut(value.len()).nth(index as usize)
                {
                    part.copy_from_slice(&value);
                    *is_estimated |= self.state.estimated;
                }
            }
            &StmtKind::Eval(action) => self.action(action)?,
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = self.run_value(*condition)?[0] != 0;
                return self.block(if holds { then } else { otherwise });
            }
            // One about a length that only the device knows is judged there.
            StmtKind::Assert { condition, failure } => {
                if self.run_value(*condition)?[0] == 0 && !self.state.estimated {
                    return self.block(failure);
                }
            }
            StmtKind::For {
                var,
                from,
                to,
                body,
            } => {
                let scalar = self.module[*var].ty.scalar;
                for counter in number(scalar, &self.run_value(*from)?) as i64
                    ..number(scalar, &self.run_value(*to)?) as i64
                {
                    self.step(stmt.origin)?;
                    self.state
                        .vars
                        .insert(*var, (Words::from_elem(counter as u32, 1), false));
                    if let Next::AfterLoop = self.block(body)? {
                        break;
                    }
                }
            }
            StmtKind::Continue => return Ok(Next::Iteration),
            StmtKind::Break | StmtKind::Return(_) => return Ok(Next::AfterLoop),
        }
        Ok(Next::Statement)
    }

    fn action(&mut self, id: Id) -> Planned<()> {
        let (module, origin) = (self.module, self.module[id].origin);
        let values = module
            .operands(id)
            .iter()
            .map(|&operand| self.run_value(operand))
            .collect::<Planned<Vec<_>>>()?;
        match module[id].kind {
            Kind::Set(_) if self.state.estimated => {
                let error = self.error(
                    Code::Misplaced,
                    "this needs a length that a kernel has shortened, which only the device knows",
                    origin,
                );
                return Err(error.hint("call `len` inside the kernel"));
            }
            Kind::Set(param) => {
                let measured = self.shapes.measure(module, &module[param])?;
                self.set(
                    param,
                    measured
                        .map_or_else(|| values[0].clone(), |length| Words::from_elem(length, 1)),
                    origin,
                )?;
            }
            Kind::Shape(memory) => {
                let length = self.state.buffers[memory.index()]
                    .filter(|bound| !bound.is_shortened)
                    .map(|bound| bound.length);
                let declared = self.shapes.declare(module, memory, values.concat(), length);
                declared.map_err(|fault| self.error(Code::InvalidInput, fault, origin))?;
            }
            Kind::Dispatch(kernel) => {
                let dispatch = self.dispatch(kernel, origin)?;
                self.plan.commands.push(Command::Dispatch(dispatch));
            }
            Kind::Swap(a, b) => {
                let (first, second) = (self.bound(a, origin)?, self.bound(b, origin)?);
                self.state.buffers[a.index()] = Some(Bound {
                    memory: a,
                    ..second
                });
                self.state.buffers[b.index()] = Some(Bound { memory: b, ..first });
                self.rooms.swap(a.index(), b.index());
            }
            Kind::Clear(memory) => {
                let slot = self.bound(memory, origin)?.slot;
                self.plan.commands.push(Command::Clear(slot));
            }
            Kind::Reset(memory, init) => {
                self.shapes.forget(memory);
                let (fill, room) = (
                    self.fill(memory, init)?,
                    self.rooms[memory.index()].map(u64::from),
                );
                let length = module
                    .operands(id)
                    .first()
                    .map(|&length| self.count(length))
                    .transpose()?
                    .or(fill.1)
                    .or(room);
                // An op may leave the length of an output to another op that it calls.
                let Some(length) =
                    length.or(self.state.buffers[memory.index()].map(|bound| bound.length.into()))
                else {
                    return Ok(());
                };
                if let Some(room) =
                    room.filter(|&room| length > room && module[memory].origin.file == 0)
                {
                    let message = format!(
                        "{} needs room for {}, but has {room}",
                        quoted(&module[memory].name),
                        counted(length, "element")
                    );
                    return Err(self
                        .error(Code::InvalidInput, message, origin)
                        .hint("leave its length out, and the op sets it"));
                }
                self.reset(memory, Some(length), fill, origin)?;
            }
            Kind::Log(message) => {
                return Err(self.error(
                    Code::Failed,
                    module[message].render(&values.concat()),
                    origin,
                ));
            }
            _ => {}
        }
        Ok(())
    }
}

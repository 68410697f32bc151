//! The calls of `run`: kernels, swaps, and what an op does to its buffers.

use super::*;
use crate::base::diagnostic::{counted, quoted};

impl Planner<'_, '_> {
    pub(super) fn action(&mut self, id: Id) -> Planned<()> {
        let (module, origin) = (self.module, self.module[id].origin);
        let values = module
            .operands(id)
            .iter()
            .map(|&operand| self.run_value(operand))
            .collect::<Planned<Vec<_>>>()?;
        match module[id].kind {
            Kind::Set(_) if self.state.estimated => return Err(self.needs_true_length(origin)),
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

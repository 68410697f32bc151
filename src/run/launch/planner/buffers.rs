//! Gives a buffer its length and its contents.

use super::*;
use crate::base::diagnostic::{counted, quoted};
use crate::base::limits;
use crate::ir::value::number;
use crate::run::launch::fill::Spread;

impl<'i> Planner<'_, 'i> {
    /// A buffer's contents, with their length if they have one of their own.
    pub(super) fn fill(
        &mut self,
        id: MemoryId,
        init: Option<InitId>,
    ) -> Planned<(Fill<'i>, Option<u64>)> {
        let (module, element) = (self.module, self.module[id].element);

        let Some(init) = init else {
            return Ok((Fill::Zero, None));
        };
        Ok(match module[init] {
            Init::Bytes(ref text) => (
                Fill::Data(text.clone().into()),
                Some((text.len() / element.bytes()) as u64),
            ),
            Init::Table(words) => (
                Fill::Data(element.encode(&module[words]).into()),
                module.known_length(id).map(u64::from),
            ),
            Init::List(ref values) => {
                let words = values
                    .iter()
                    .map(|&value| self.value(value))
                    .collect::<Planned<Vec<_>>>()?;
                (
                    Fill::Data(element.encode(&words.concat()).into()),
                    Some(values.len() as u64),
                )
            }
            // A page loads the crate that builds these only when it meets one, and passes the table
            // as data.
            #[cfg(any(not(feature = "formats"), target_arch = "wasm32"))]
            Init::Patterns(_) => {
                return Err(self.error(
                    Code::MissingInput,
                    "the table for these patterns must be given as data",
                    module[id].origin,
                ));
            }
            #[cfg(all(feature = "formats", not(target_arch = "wasm32")))]
            Init::Patterns(Patterns {
                ref patterns,
                literal,
            }) => {
                let table = crate::run::launch::patterns::table(patterns, literal)
                    .map_err(|error| error.at(module.user_span(module[id].origin)))?;
                (
                    Fill::Data(bytemuck::cast_slice(&table).to_vec().into()),
                    Some(table.len() as u64),
                )
            }
            Init::Fill(value) => (Fill::Repeat(element.encode(&self.value(value)?)), None),
            Init::Range {
                from,
                to,
                inclusive,
            } => {
                let (from, to) = (self.value(from)?, self.value(to)?);
                let span = number(element.ty().scalar, &to) - number(element.ty().scalar, &from);
                let count = if inclusive {
                    span.floor() + 1.0
                } else {
                    span.ceil()
                } as u64;
                (
                    Fill::Count {
                        from: from[0],
                        count: count as u32,
                    },
                    Some(count),
                )
            }
            Init::Random { seed, min, max } => {
                let (low, high) = (
                    min.map(|min| self.value(min)).transpose()?,
                    max.map(|max| self.value(max)).transpose()?,
                );
                let spreads = Spread::each(element, low.as_deref(), high.as_deref());
                if !spreads.iter().all(|(_, spread)| spread.is_valid(element)) {
                    return Err(self.error(
                        Code::InvalidDeclaration,
                        "`random` needs a `min` below its `max`, and both must fit the buffer",
                        module[id].origin,
                    ));
                }
                (
                    Fill::Random {
                        seed: self.value(seed)?[0],
                        min: low,
                        max: high,
                    },
                    None,
                )
            }
        })
    }

    pub(super) fn reset(
        &mut self,
        id: MemoryId,
        length: Option<u64>,
        (fill, own): (Fill<'i>, Option<u64>),
        origin: Origin,
    ) -> Planned<()> {
        let memory = &self.module[id];
        let (name, Some(length)) = (quoted(&memory.name), length.or(own)) else {
            return Err(self.lacking(Kind::Len(id)));
        };
        let bytes = length.saturating_mul(memory.element.bytes() as u64);
        if let Some(own) = own.filter(|&own| own > length) {
            return Err(self.error(
                Code::InvalidInput,
                format!(
                    "{name} has room for {}, but is given {own}",
                    counted(length, "element")
                ),
                origin,
            ));
        } else if bytes > limits::BUFFER_BYTES {
            let error =
                Diagnostic::past_limit(&format!("the size of {name}, {bytes} bytes,"), "4 GiB");
            return Err(error.at(self.module.user_span(origin)));
        }
        let slot = self.state.buffers[id.index()].map_or(id.index(), |bound| bound.slot);
        self.state.buffers[id.index()] = Some(Bound {
            memory: id,
            slot,
            length: length as u32,
            is_shortened: false,
        });
        // Contents that nothing has seen need never be written.
        self.overwritten
            .extend(self.unseen.insert(slot, self.plan.commands.len()));
        self.plan.commands.push(Command::Fill {
            slot,
            length: length as u32,
            fill,
            is_for_op: origin.file != 0,
        });
        Ok(())
    }

    /// A buffer as it is now. One whose length had to wait for an op starts here.
    pub(super) fn bound(&mut self, memory: MemoryId, origin: Origin) -> Planned<Bound> {
        if self.state.buffers[memory.index()].is_none() {
            self.start_buffer(memory)?;
        }
        self.state.buffers[memory.index()]
            .ok_or_else(|| self.error(Code::MissingInput, "this buffer has no length yet", origin))
    }
}

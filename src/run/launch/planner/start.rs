//! What the inputs and the declarations settle before `run` begins.

use super::*;
use crate::base::diagnostic::{counted, quoted};
use crate::ir::Type;
use crate::ir::value::{self, Radix, number};

impl Planner<'_, '_> {
    /// Sets the params, and fills each buffer whose length is known by now.
    pub(super) fn start(&mut self) -> Vec<Diagnostic> {
        let module = self.module;
        let mut errors = self.unknown_names();
        let public = || {
            (0..)
                .map(ParamId)
                .zip(&module.params)
                .filter(|(_, param)| param.is_public)
        };
        // A default may name a param or a length that is declared after it, so go round while there
        // is progress.
        let mut waiting: Vec<Kind> = public().map(|(id, _)| Kind::Param(id)).collect();
        waiting.extend(
            module
                .buffers()
                .filter(|(_, memory, _)| memory.origin.file == 0)
                .map(|(id, ..)| Kind::Len(id)),
        );
        loop {
            let before = waiting.len();
            waiting.retain(|&what| {
                self.state.missing = None;
                let started = match what {
                    Kind::Param(param) => self.start_param(param),
                    Kind::Len(memory) => self.start_buffer(memory),
                    _ => Ok(()),
                };
                errors.extend(started.err().filter(|_| self.state.missing.is_none()));
                self.state.missing.is_some()
            });
            if waiting.len() == before {
                break;
            }
        }
        // Any other buffer may still get its length from an op.
        for what in waiting {
            match what {
                Kind::Param(param) if errors.is_empty() || module[param].default.is_none() => {
                    errors.extend(self.start_param(param).err())
                }
                Kind::Len(memory)
                    if module[memory].buffer().is_some_and(|buffer| {
                        !buffer.role.is_writable() && buffer.length.is_none()
                    }) =>
                {
                    errors.extend(self.start_buffer(memory).err());
                }
                _ => {}
            }
        }
        self.plan.params = public()
            .filter_map(|(id, _)| Some((id, self.state.params[id.index()].clone()?)))
            .collect();
        errors
    }

    fn unknown_names(&self) -> Vec<Diagnostic> {
        let buffers: Vec<&str> = self
            .module
            .buffers()
            .filter(|(_, _, buffer)| buffer.role.is_public())
            .map(|(_, memory, _)| &*memory.name)
            .collect();
        let public = || self.module.params.iter().filter(|param| param.is_public);
        let fields: Vec<_> = public()
            .flat_map(|param| value::fields(&param.name, param.ty))
            .collect();
        let params: Vec<&str> = public()
            .map(|param| &*param.name)
            .chain(fields.iter().map(|(path, _)| &**path))
            .collect();
        let given_buffers = self
            .inputs
            .data
            .keys()
            .chain(self.inputs.sizes.keys())
            .map(|name| ("buffer", name, &buffers));
        let given = given_buffers.chain(
            self.inputs
                .params
                .keys()
                .map(|name| ("param", name, &params)),
        );
        let unknown = given.filter(|(_, name, known)| !known.contains(&name.as_str()));
        unknown
            .map(|(what, name, known)| {
                Diagnostic::error(
                    Code::UnknownName,
                    format!("the program has no {what} {}", quoted(name)),
                )
                .suggest(name, known.iter().copied())
            })
            .collect()
    }

    fn start_param(&mut self, id: ParamId) -> Planned<()> {
        let param = &self.module[id];
        let given = match self.inputs.params.get(&*param.name) {
            Some(text) => Some(text.clone()),
            None => self
                .shapes
                .measure(self.module, param)?
                .map(|length| length.to_string()),
        };
        let fields = value::fields(&param.name, param.ty);
        let set: Vec<_> = fields
            .iter()
            .filter_map(|(path, part)| Some((path, part, self.inputs.params.get(path)?)))
            .collect();
        let mut value = match (&given, param.default) {
            (Some(text), _) => self.parse(text, param.ty, &param.name, param.origin)?,
            (None, Some(default)) => self.value(default)?,
            (None, None) if set.len() == fields.len() => Words::from_elem(0, param.ty.words()),
            (None, None) => return Err(self.lacking(Kind::Param(id))),
        };
        for (path, part, text) in set {
            let words = self.parse(text, part.ty, path, param.origin)?;
            value[part.word..][..words.len()].copy_from_slice(&words);
        }
        self.set(id, value, param.origin)
    }

    fn parse(&self, text: &str, ty: Type, name: &str, origin: Origin) -> Planned<Words> {
        value::parse_parts(ty, text).ok_or_else(|| {
            let message = format!(
                "{} is not the {ty} that the param {} needs",
                quoted(text),
                quoted(name)
            );
            let error = self.error(Code::InvalidInput, message, origin);
            match value::fields(name, ty).first() {
                Some((field, _)) if ty.is_struct() => error.hint(format!(
                    "give all its numbers, or set one field, such as {}",
                    quoted(field)
                )),
                _ if !ty.is_scalar() => error.hint("give its components, with commas between them"),
                _ => error,
            }
        })
    }

    pub(super) fn set(&mut self, id: ParamId, value: Words, origin: Origin) -> Planned<()> {
        let param = &self.module[id];
        if let Some(ParamRange {
            low,
            high,
            inclusive,
        }) = param.range
        {
            let words = [self.value(low)?[0], value[0], self.value(high)?[0]];
            let [low, given, high] = words.map(|word| number(param.ty.scalar, &[word]));
            if !(low <= given && (given < high || (inclusive && given == high))) {
                let [low, given, high] =
                    words.map(|word| value::show(param.ty, &[word], Radix::Decimal));
                let range = format!("{low}..{}{high}", if inclusive { "=" } else { "" });
                return Err(self.error(
                    Code::InvalidInput,
                    format!(
                        "the param {} is {given}, outside its range of {range}",
                        quoted(&param.name)
                    ),
                    origin,
                ));
            }
        }
        self.state.params[id.index()] = Some(value);
        Ok(())
    }

    pub(super) fn start_buffer(&mut self, id: MemoryId) -> Planned<()> {
        let memory = &self.module[id];
        let Some(buffer) = memory.buffer() else {
            return Ok(());
        };
        let name = Some(&*memory.name).filter(|_| buffer.role.is_public());
        let (data, size) = (
            name.and_then(|name| self.inputs.data.get(name)),
            name.and_then(|name| self.inputs.sizes.get(name)),
        );
        let length = match size.copied().or(data.map(|data| data.len() as u64)) {
            Some(bytes) => Some(self.elements(id, bytes)?),
            None => buffer
                .length
                .map(|length| self.value(length).and_then(|_| self.count(length)))
                .transpose()?,
        };
        let fill = match data {
            Some(data) => (
                Fill::Data(data.into()),
                Some(self.elements(id, data.len() as u64)?),
            ),
            None => self.fill(id, buffer.init)?,
        };
        self.reset(id, length, fill, memory.origin)?;
        self.rooms[id.index()] = self.state.buffers[id.index()].map(|bound| bound.length);
        Ok(())
    }

    fn elements(&self, id: MemoryId, bytes: u64) -> Planned<u64> {
        let Memory {
            name,
            element,
            origin,
            ..
        } = &self.module[id];
        let size = element.bytes() as u64;
        if bytes.is_multiple_of(size) {
            return Ok(bytes / size);
        }
        let message = format!(
            "{} is given {}, but each {element} takes {size}",
            quoted(name),
            counted(bytes, "byte")
        );
        let error = self.error(Code::InvalidInput, message, *origin);
        Err(if element.has_padding() {
            error.hint("that counts the padding which WGSL gives it")
        } else {
            error
        })
    }
}

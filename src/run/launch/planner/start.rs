//! What the inputs and the declarations settle before `run` begins.

use super::*;
use crate::base::diagnostic::{counted, quoted};
use crate::ir::value::{self, Radix, number};
use crate::ir::{Part, Type};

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
        let given = self.inputs.data.keys().chain(self.inputs.sizes.keys());
        let of_buffers = given
            .filter(|name| !buffers.contains(&name.as_str()))
            .map(|name| {
                let message = format!("the program has no buffer {}", quoted(name));
                Diagnostic::error(Code::UnknownName, message).suggest(name, buffers.iter().copied())
            });
        let of_params = self
            .inputs
            .params
            .keys()
            .filter_map(|path| self.unknown_param(path));
        of_buffers.chain(of_params).collect()
    }

    fn unknown_param(&self, path: &str) -> Option<Diagnostic> {
        let public = || self.module.params.iter().filter(|param| param.is_public);
        if public().any(|param| part_named(param, path).is_some()) {
            return None;
        }
        let is_owner = |param: &&Param| {
            path.strip_prefix(&*param.name)
                .is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let message = match public().find(is_owner) {
            Some(Param { name, ty, .. }) => {
                format!(
                    "the param {}, of type {ty}, has no part {}",
                    quoted(name),
                    quoted(path)
                )
            }
            None => format!("the program has no param {}", quoted(path)),
        };
        let fields: Vec<_> = public()
            .flat_map(|param| value::fields(&param.name, param.ty))
            .collect();
        let known = public()
            .map(|param| &*param.name)
            .chain(fields.iter().map(|(path, _)| &**path));
        Some(Diagnostic::error(Code::UnknownName, message).suggest(path, known))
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
        // In the order of their paths, so that a part comes after what holds it.
        let texts = self.inputs.params.iter();
        let set: Vec<_> = texts
            .filter(|(path, _)| **path != *param.name)
            .filter_map(|(path, text)| Some((path, part_named(param, path)?, text)))
            .collect();
        let is_set = |word: usize| {
            set.iter()
                .any(|(_, part, _)| (part.word..part.word + part.ty.words()).contains(&word))
        };
        let mut value = match (&given, param.default) {
            (Some(text), _) => self.parse(text, param.ty, &param.name, param.origin)?,
            (None, Some(default)) => self.value(default)?,
            (None, None) if (0..param.ty.words()).all(is_set) => {
                Words::from_elem(0, param.ty.words())
            }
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

/// The part of a param that a path such as `lights[1].colour.x` leads to, or the whole of it.
fn part_named(param: &Param, path: &str) -> Option<Part> {
    part_at(param.ty, path.strip_prefix(&*param.name)?)
}

fn part_at(ty: Type, selectors: &str) -> Option<Part> {
    if selectors.is_empty() {
        return Some(Part::whole(ty));
    }
    (0..).zip(ty.each_part()).find_map(|(index, part)| {
        let rest = selectors.strip_prefix(&ty.selector(index))?;
        Some(part.then(part_at(part.ty, rest)?))
    })
}

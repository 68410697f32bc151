//! Writes the functions through which an access goes when its index is not proved in range, or it
//! takes several steps.

use super::memory::{Action, Helper, Route};
use super::views::{Mode, load_word};
use super::wide::{Wide, wide_store};
use super::words::Address;
use super::{Field, Name, Writer};
use crate::ir::{Element, Op, Type};
use crate::middle::typed::*;

/// The parameters of a helper that say where it goes.
struct Place {
    /// Each index, with its condition for being in range.
    indices: Vec<(Name, String)>,
    /// What is there.
    ty: Type,
}

impl Writer<'_> {
    pub(super) fn write_helper(&mut self, name: &str, helper: Helper) {
        self.push("\n");
        let outer = self.namer.mark();
        match helper {
            Helper::Access {
                memory,
                mode,
                action,
                route,
            } => self.write_access(name, memory, mode, action, &route),
            Helper::Param(param, route) => self.write_param_reader(name, param, &route),
            Helper::OrZero(ty) => {
                let [value, inside] = ["value", "inside"].map(|name| self.namer.local(name));
                self.signature(
                    name,
                    &[(value.clone(), ty), (inside.clone(), Type::BOOL)],
                    ty,
                );
                self.guarded(&inside, &[], Some((&value, ty)));
            }
            Helper::Pure(extension) => self.write_extension(name, extension, None),
        }
        self.namer.restore(outer);
    }

    fn write_access(
        &mut self,
        name: &str,
        memory: MemoryId,
        mode: Mode,
        action: Action,
        route: &Route,
    ) {
        let (element, view) = (self.module[memory].element, self.view(memory, mode));
        let length = match self.module[memory].fixed_length() {
            Some(length) => format!("{length}u"),
            None => self.field(Field::Length(memory)),
        };
        let index = self.namer.local("i");
        let within = match action {
            Action::Opaque(extension) => {
                return self.write_extension(name, extension, Some((index, view, length)));
            }
            Action::LoadWide(words) | Action::StoreWide(words) => {
                let breadth = usize::from(words) * 4 / element.bytes();
                format!("{index} < {length} / {breadth}u + u32({length} % {breadth}u != 0u)")
            }
            _ => format!("{index} < {length}"),
        };
        let mut place = self.place(element.ty(), route);
        place.indices.insert(0, (index, within));
        let ty = place.ty;
        let (values, result): (&[_], _) = match action {
            Action::LoadWide(words) => (&[], Type::vector(ty.scalar, words)),
            Action::StoreWide(words) => (&[("value", Type::vector(ty.scalar, words))], Type::NONE),
            Action::Store => (&[("value", ty)], Type::NONE),
            Action::Atomic(Op::AtomicCompareExchange) => (&[("expected", ty), ("value", ty)], ty),
            Action::Atomic(_) => (&[("value", ty)], ty),
            _ => (&[], ty),
        };
        let values: Vec<_> = values
            .iter()
            .map(|&(name, ty)| (self.namer.local(name), ty))
            .collect();
        self.signature(name, &[&place.parameters()[..], &values].concat(), result);
        let values: Vec<&str> = values.iter().map(|(name, _)| &**name).collect();
        // A barrier must stay outside any condition.
        let is_steady = mode.is_read_only() || action == Action::UniformLoad;
        self.within_bounds(&place, is_steady, result, |writer, indices| {
            let wide = |words| Wide {
                view: &view,
                mode,
                index: &indices[0],
                length: &length,
                element,
                words,
            };
            match action {
                Action::LoadWide(words) => writer.wide_load(&wide(words)),
                Action::StoreWide(words) => wide_store(&wide(words), values[0]),
                _ if element == Element::Byte => byte_access(&view, mode, &indices[0], &values),
                _ if mode.has_quads() => vec![load_word(&view, mode, &indices[0])],
                _ if mode.has_words() => {
                    let stored = writer.stored_element(memory, mode).ty();
                    let start = Address::start(&view, mode, stored).element(stored, &indices[0]);
                    let at = follow(start, route, &indices[1..]);
                    match action {
                        Action::Atomic(op)
                            if ty == Type::F32 && writer.module.is_only_summed(memory) =>
                        {
                            writer.add_by_exchange(op, &at, values[0])
                        }
                        _ => writer.word_access(action, ty, &at, &values),
                    }
                }
                _ => {
                    let path = writer.selectors(element.ty(), route, &indices[1..]);
                    writer.typed_access(
                        mode,
                        action,
                        &format!("{view}[{}]{path}", indices[0]),
                        &values,
                    )
                }
            }
        });
    }

    fn write_param_reader(&mut self, name: &str, param: ParamId, route: &Route) {
        let (whole, view) = (self.module[param].ty, self.field(Field::Param(param)));
        let place = self.place(whole, route);
        self.signature(name, &place.parameters(), place.ty);
        self.within_bounds(&place, true, place.ty, |writer, indices| {
            let start = Address::start(&view, Mode::ReadQuads, whole);
            writer.load_from_words(place.ty, &follow(start, route, indices), false)
        });
    }

    fn place(&mut self, mut ty: Type, route: &Route) -> Place {
        let mut indices = Vec::new();
        for fixed in route {
            if fixed.is_none() {
                let index = self.namer.local("j");
                indices.push((index.clone(), format!("{index} < {}u", ty.part_count())));
            }
            ty = ty.part(fixed.unwrap_or(0)).map_or(ty, |part| part.ty);
        }
        Place { indices, ty }
    }

    fn selectors(&mut self, mut ty: Type, route: &Route, indices: &[Name]) -> String {
        let mut indices = indices.iter();
        let mut path = String::new();
        for fixed in route {
            match (fixed, fixed.is_none().then(|| indices.next()).flatten()) {
                (_, Some(index)) => path += &format!("[{index}]"),
                (fixed, None) => path += &self.selector(ty, fixed.unwrap_or(0)),
            }
            ty = ty.part(fixed.unwrap_or(0)).map_or(ty, |part| part.ty);
        }
        path
    }

    /// Writes the body of a helper. `access` gives its statements for some indices, and then the
    /// expression for its value, if it has one.
    ///
    /// Memory that nothing writes can be read at any valid index without a race, so a steady load
    /// needs no branch.
    fn within_bounds(
        &mut self,
        place: &Place,
        is_steady: bool,
        result: Type,
        access: impl FnOnce(&mut Self, &[Name]) -> Vec<String>,
    ) {
        let (mut indices, conditions): (Vec<Name>, Vec<String>) =
            place.indices.iter().cloned().unzip();
        let mut within = conditions.join(" && ");
        if is_steady && !indices.is_empty() {
            let inside = self.namer.local("inside");
            self.put(format_args!("    let {inside} = {within};\n"));
            for index in &mut indices {
                let safe = self.namer.local("at");
                self.put(format_args!(
                    "    let {safe} = select(0u, {index}, {inside});\n"
                ));
                *index = safe;
            }
            within = inside.to_string();
        }
        let mut steps = access(self, &indices);
        let found = steps.pop_if(|_| result != Type::NONE);
        let Some(found) = found.as_deref().filter(|_| is_steady) else {
            return self.guarded(
                &within,
                &steps,
                found.as_deref().map(|found| (found, result)),
            );
        };
        for step in steps {
            self.put(format_args!("    {step}\n"));
        }
        if indices.is_empty() {
            self.put(format_args!("    return {found};\n}}\n"));
        } else if result.is_plain() {
            let zero = self.spelled(result);
            self.put(format_args!(
                "    return select({zero}(), {found}, {within});\n}}\n"
            ));
        } else {
            let value = self.namer.local("found");
            self.put(format_args!("    let {value} = {found};\n"));
            self.guarded(&within, &[], Some((&value, result)));
        }
    }

    /// Ends a function with steps under a condition, and one `return`: SwiftShader takes
    /// exponential time to compile a loop that calls functions with several.
    fn guarded(&mut self, condition: &str, steps: &[String], found: Option<(&str, Type)>) {
        let result = self.namer.local("result");
        if let Some((_, ty)) = found {
            let zero = self.spelled(ty);
            self.put(format_args!("    var {result} = {zero}();\n"));
        }
        self.put(format_args!("    if {condition} {{\n"));
        for step in steps {
            self.put(format_args!("        {step}\n"));
        }
        match found {
            Some((found, _)) => self.put(format_args!(
                "        {result} = {found};\n    }}\n    return {result};\n}}\n"
            )),
            None => self.push("    }\n}\n"),
        }
    }

    fn typed_access(
        &mut self,
        mode: Mode,
        action: Action,
        place: &str,
        values: &[&str],
    ) -> Vec<String> {
        if action == Action::Atomic(Op::AtomicCompareExchange) {
            return self.compare_exchange(&format!("&{place}"), values[0], values[1]);
        }
        let start = self.out.code.len();
        self.plain_access(
            mode,
            action,
            |writer| writer.push(place),
            |writer| writer.push(values[0]),
        );
        vec![self.out.code.split_off(start) + if action == Action::Store { ";" } else { "" }]
    }

    fn word_access(
        &mut self,
        action: Action,
        ty: Type,
        at: &Address,
        values: &[&str],
    ) -> Vec<String> {
        match action {
            Action::Store => self.store_to_words(ty, values[0], at),
            Action::Atomic(op) => self.atomic_on_word(op, at, values),
            _ => self.load_from_words(ty, at, action == Action::UniformLoad),
        }
    }
}

impl Place {
    fn parameters(&self) -> Vec<(Name, Type)> {
        self.indices
            .iter()
            .map(|(name, _)| (name.clone(), Type::U32))
            .collect()
    }
}

/// Where a route leads, with some indices for its open steps.
fn follow<'v>(start: Address<'v>, route: &Route, indices: &[Name]) -> Address<'v> {
    let mut indices = indices.iter();
    route.iter().fold(start, |at, fixed| {
        let Some(part) = at.stored.part(fixed.unwrap_or(0)) else {
            return at;
        };
        match fixed.is_none().then(|| indices.next()).flatten() {
            Some(index) => at.element(part.ty, index),
            None => at.part(part),
        }
    })
}

fn byte_access(view: &str, mode: Mode, index: &str, values: &[&str]) -> Vec<String> {
    let (word, shift) = (format!("{index} / 4u"), format!("({index} % 4u * 8u)"));
    match values {
        [value] => vec![
            format!("atomicAnd(&{view}[{word}], ~(255u << {shift}));"),
            format!("atomicOr(&{view}[{word}], ({value} & 255u) << {shift});"),
        ],
        _ => vec![format!(
            "({} >> {shift}) & 255u",
            load_word(view, mode, &word)
        )],
    }
}

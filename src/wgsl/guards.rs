//! Writes the functions through which an access goes when its index is not proved in range, or it takes several steps.

use super::memory::{Action, Helper, Mode};
use super::{Field, Name, Writer};
use crate::ir::{Element, Op, Type};
use crate::typed::*;

impl Writer<'_> {
    pub(super) fn write_helper(&mut self, name: &str, helper: Helper) {
        self.push("\n");
        let (memory, mode, action) = match helper {
            Helper::Access { memory, mode, action } => (memory, mode, action),
            Helper::Pure(extension) => return self.write_extension(name, extension, None),
        };
        let (element, view) = (self.module[memory].element, self.view(memory, mode));
        let length = self.module[memory]
            .fixed_length()
            .map_or_else(|| self.field(Field::Length(memory)), |length| format!("{length}u"));
        let (outer, index, ty) = (self.namer.mark(), self.namer.local("i"), element.ty());
        let (values, result): (&[_], _) = match action {
            Action::Opaque(extension) => {
                self.write_extension(name, extension, Some((index, view, length)));
                return self.namer.restore(outer);
            }
            Action::Load | Action::UniformLoad => (&[], ty),
            Action::LoadWide(words) => (&[], Type::vector(ty.scalar, words)),
            Action::Store => (&[("value", ty)], Type::NONE),
            Action::StoreWide(words) => (&[("value", Type::vector(ty.scalar, words))], Type::NONE),
            Action::Atomic(Op::AtomicCompareExchange) => (&[("expected", ty), ("value", ty)], ty),
            Action::Atomic(_) => (&[("value", ty)], ty),
        };
        let parameters: Vec<_> = [(index.clone(), Type::U32)]
            .into_iter()
            .chain(values.iter().map(|&(name, ty)| (self.namer.local(name), ty)))
            .collect();
        self.signature(name, &parameters, result);
        let value = &parameters[parameters.len() - 1].0;
        match action {
            Action::LoadWide(words) | Action::StoreWide(words) => {
                let stored = (result == Type::NONE).then_some(&**value);
                self.wide_access(&Wide { view: &view, mode, index: &index, length: &length, element, words }, stored);
            }
            Action::UniformLoad => {
                // The workgroup still meets when the index is out of bounds.
                let loaded = self.namer.local("loaded");
                self.put(format_args!(
                    "    let {loaded} = workgroupUniformLoad(&{view}[min({index}, {length} - 1u)]);\n"
                ));
                self.guard(&index, &length, result);
                self.put(format_args!("    return {loaded};\n"));
            }
            _ => {
                self.guard(&index, &length, result);
                self.element_access(memory, mode, action, &parameters);
            }
        }
        self.push("}\n");
        self.namer.restore(outer);
    }

    fn element_access(&mut self, memory: MemoryId, mode: Mode, action: Action, parameters: &[(Name, Type)]) {
        let (view, index, value) = (self.view(memory, mode), &parameters[0].0, &parameters[parameters.len() - 1].0);
        let (word, shift) = (format!("{index} / 4u"), format!("({index} % 4u * 8u)"));
        match (self.module[memory].element, action) {
            (Element::Byte, Action::Load) => {
                self.put(format_args!("    return ({} >> {shift}) & 255u;\n", load_word(&view, mode, &word)))
            }
            (Element::Byte, _) => {
                self.put(format_args!("    atomicAnd(&{view}[{word}], ~(255u << {shift}));\n"));
                self.put(format_args!("    atomicOr(&{view}[{word}], ({value} & 255u) << {shift});\n"));
            }
            _ if mode.has_quads() => self.put(format_args!("    return {};\n", load_word(&view, mode, index))),
            (_, Action::Atomic(Op::AtomicCompareExchange)) => {
                // WGSL's exchange may fail although the values match, and only then is it tried again.
                let (attempt, expected) = (self.namer.local("attempt"), &parameters[1].0);
                let exchange = format!("atomicCompareExchangeWeak(&{view}[{index}], {expected}, {value})");
                self.put(format_args!("    var {attempt} = {exchange};\n"));
                self.put(format_args!("    while !{attempt}.exchanged && {attempt}.old_value == {expected} {{\n"));
                self.put(format_args!("        {attempt} = {exchange};\n    }}\n    return {attempt}.old_value;\n"));
            }
            _ => {
                self.push(if action == Action::Store { "    " } else { "    return " });
                self.plain_access(memory, mode, action, |writer, position| writer.push(&parameters[position].0));
                self.push(";\n");
            }
        }
    }

    /// A buffer's allocation is padded to whole parts, so a store may run past its length. A load masks what it finds there.
    fn wide_access(&mut self, &Wide { view, mode, index, length, element, words }: &Wide, stored: Option<&str>) {
        let (ty, per_word) = (Type::vector(element.ty().scalar, words), 4 / element.bytes());
        let (breadth, whole) = (usize::from(words) * per_word, (words == 4) == mode.has_quads());
        let word_index = |word: u8| if words == 1 { index.into() } else { format!("4u * {index} + {word}u") };
        self.put(format_args!("    if {index} >= {length} / {breadth}u + u32({length} % {breadth}u != 0u) {{ return"));
        let Some(value) = stored else {
            let parts =
                || (0..words).map(|word| load_word(view, mode, &word_index(word))).collect::<Vec<_>>().join(", ");
            let loaded =
                if whole && mode != Mode::Atomic { format!("{view}[{index}]") } else { format!("{ty}({})", parts()) };
            let [part, left] = ["part", "left"].map(|name| self.namer.local(name));
            self.put(format_args!(
                " {ty}(); }}\n    let {part} = {loaded};\n    let {left} = {length} - {index} * {breadth}u;\n"
            ));
            self.put(format_args!("    if {left} >= {breadth}u {{ return {part}; }}\n"));
            return match (element, words) {
                (Element::Byte, 1) => self.put(format_args!("    return {part} & ~(0xffffffffu << ({left} * 8u));\n")),
                (Element::Byte, _) => self.put(format_args!(
                    "    let kept = min(max(vec4u({left}), vec4u(0, 4, 8, 12)) - vec4u(0, 4, 8, 12), vec4u(4)) * 4u;\n    return {part} & ~((vec4u(0xffffffffu) << kept) << kept);\n"
                )),
                _ => self.put(format_args!("    return select({ty}(), {part}, vec4u(0, 1, 2, 3) < vec4u({left}));\n")),
            };
        };
        self.push("; }\n");
        for word in 0..if whole { 1 } else { words } {
            let (at, value) =
                if whole { (index.into(), value.into()) } else { (word_index(word), format!("{value}[{word}]")) };
            match mode {
                Mode::Atomic => self.put(format_args!("    atomicStore(&{view}[{at}], {value});\n")),
                _ => self.put(format_args!("    {view}[{at}] = {value};\n")),
            }
        }
    }

    fn guard(&mut self, index: &str, length: &str, result: Type) {
        self.put(format_args!("    if {index} >= {length} {{ return"));
        if result != Type::NONE {
            self.push(" ");
            self.literal(result, &vec![0; result.words()]);
        }
        self.push("; }\n");
    }

    fn write_extension(&mut self, name: &str, extension: u32, element: Option<(Name, Name, String)>) {
        let extension = &self.module.extensions[extension as usize];
        // The body is the extension's own, and so are the names in it. They get a block to themselves, where they
        // cannot hide the buffer.
        let own = extension.params().iter().map(|&(name, ty)| (Name::from(name), ty));
        let Some((index, view, length)) = element else {
            self.signature(name, &own.collect::<Vec<_>>(), extension.result());
            return self.put(format_args!("    {}\n}}\n", extension.wgsl("").trim().replace('\n', "\n    ")));
        };
        let passed: Vec<_> = own.clone().map(|(_, ty)| (self.namer.local("passed"), ty)).collect();
        self.signature(name, &[&[(index.clone(), Type::U32)], &passed[..]].concat(), extension.result());
        self.guard(&index, &length, extension.result());
        let element = self.namer.local("extension_element");
        self.put(format_args!("    let {element} = &{view}[{index}];\n    {{\n"));
        for ((name, _), (passed, _)) in own.zip(&passed) {
            self.put(format_args!("        let {name} = {passed};\n"));
        }
        self.put(format_args!(
            "        {}\n    }}\n}}\n",
            extension.wgsl(&format!("(*{element})")).trim().replace('\n', "\n        ")
        ));
    }
}

struct Wide<'a> {
    view: &'a str,
    mode: Mode,
    index: &'a str,
    length: &'a str,
    element: Element,
    words: u8,
}

/// The word with some index, however the buffer is declared.
fn load_word(view: &str, mode: Mode, index: &str) -> String {
    match mode {
        Mode::Atomic => format!("atomicLoad(&{view}[{index}])"),
        Mode::ReadQuads | Mode::WriteQuads => format!("{view}[{index} / 4u][{index} % 4u]"),
        Mode::Read | Mode::Write => format!("{view}[{index}]"),
    }
}

//! Writes the functions through which an access goes when its index is not proved in range, or it
//! takes several steps.

use super::literals::Wgsl;
use super::memory::{Action, Helper, Mode};
use super::{Field, Name, Writer};
use crate::ir::{Element, Op, Type};
use crate::middle::typed::*;

impl Writer<'_> {
    pub(super) fn write_helper(&mut self, name: &str, helper: Helper) {
        self.push("\n");
        let (memory, mode, action) = match helper {
            Helper::Access {
                memory,
                mode,
                action,
            } => (memory, mode, action),
            Helper::Pure(extension) => return self.write_extension(name, extension, None),
        };
        let (element, view) = (self.module[memory].element, self.view(memory, mode));
        let length = self.module[memory].fixed_length().map_or_else(
            || self.field(Field::Length(memory)),
            |length| format!("{length}u"),
        );
        let outer = self.namer.mark();
        let index = self.namer.local("i");
        let ty = element.ty();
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
            .chain(
                values
                    .iter()
                    .map(|&(name, ty)| (self.namer.local(name), ty)),
            )
            .collect();
        self.signature(name, &parameters, result);
        let value = &parameters[parameters.len() - 1].0;
        // Memory that nothing writes can be read at any valid index without a race, so its loads
        // need no branch.
        let is_steady =
            matches!(mode, Mode::Read | Mode::ReadQuads) || action == Action::UniformLoad;
        let within = match action {
            Action::LoadWide(words) | Action::StoreWide(words) => {
                let breadth = usize::from(words) * 4 / element.bytes();
                format!("{index} < {length} / {breadth}u + u32({length} % {breadth}u != 0u)")
            }
            _ => format!("{index} < {length}"),
        };
        let (inside, safe) = (self.namer.local("inside"), self.namer.local("at"));
        if is_steady {
            self.put(format_args!(
                "    let {inside} = {within};\n    let {safe} = select(0u, {index}, {inside});\n"
            ));
        }
        let at = if is_steady { &safe } else { &index };
        let wide = |words| Wide {
            view: &view,
            mode,
            index: at,
            length: &length,
            element,
            words,
        };
        let mut steps = match action {
            Action::LoadWide(words) => self.wide_load(&wide(words)),
            Action::StoreWide(words) => wide_store(&wide(words), value),
            _ => self.element_access(memory, mode, action, at, &parameters),
        };
        match steps.pop_if(|_| result != Type::NONE) {
            Some(found) if is_steady && result.is_plain() => {
                steps.push(format!(
                    "return select({}(), {found}, {inside});",
                    Wgsl(result)
                ));
                for step in steps {
                    self.put(format_args!("    {step}\n"));
                }
            }
            // A barrier must stay outside the condition.
            Some(found) if is_steady => {
                let loaded = self.namer.local("loaded");
                self.put(format_args!("    let {loaded} = {found};\n"));
                self.guarded(&inside, &[], Some((&loaded, result)));
            }
            found => self.guarded(
                &within,
                &steps,
                found.as_deref().map(|found| (found, result)),
            ),
        }
        self.push("}\n");
        self.namer.restore(outer);
    }

    /// Writes steps under a condition, with one `return` at the end: SwiftShader takes exponential
    /// time to compile a loop that calls functions with several.
    fn guarded(&mut self, condition: &str, steps: &[String], found: Option<(&str, Type)>) {
        let result = self.namer.local("result");
        if let Some((_, ty)) = found {
            self.put(format_args!("    var {result} = {}();\n", Wgsl(ty)));
        }
        self.put(format_args!("    if {condition} {{\n"));
        for step in steps {
            self.put(format_args!("        {step}\n"));
        }
        match found {
            Some((found, _)) => self.put(format_args!(
                "        {result} = {found};\n    }}\n    return {result};\n"
            )),
            None => self.push("    }\n"),
        }
    }

    /// The statements of an access, and then the expression for its value, if it has one.
    fn element_access(
        &mut self,
        memory: MemoryId,
        mode: Mode,
        action: Action,
        index: &str,
        parameters: &[(Name, Type)],
    ) -> Vec<String> {
        let (view, value) = (self.view(memory, mode), &parameters[parameters.len() - 1].0);
        let (word, shift) = (format!("{index} / 4u"), format!("({index} % 4u * 8u)"));
        match (self.module[memory].element, action) {
            (Element::Byte, Action::Load) => vec![format!(
                "({} >> {shift}) & 255u",
                load_word(&view, mode, &word)
            )],
            (Element::Byte, _) => {
                vec![
                    format!("atomicAnd(&{view}[{word}], ~(255u << {shift}));"),
                    format!("atomicOr(&{view}[{word}], ({value} & 255u) << {shift});"),
                ]
            }
            _ if mode.has_quads() => vec![load_word(&view, mode, index)],
            (_, Action::Atomic(Op::AtomicCompareExchange)) => {
                // WGSL's exchange may fail although the values match, and only then is it tried
                // again.
                let (attempt, expected) = (self.namer.local("attempt"), &parameters[1].0);
                let exchange = format!(
                    "{attempt} = atomicCompareExchangeWeak(&{view}[{index}], {expected}, {value});"
                );
                let again =
                    format!("while !{attempt}.exchanged && {attempt}.old_value == {expected} {{");
                vec![
                    format!("var {exchange}"),
                    again,
                    format!("    {exchange}"),
                    "}".into(),
                    format!("{attempt}.old_value"),
                ]
            }
            _ => {
                let start = self.out.code.len();
                self.plain_access(memory, mode, action, |writer, position| {
                    writer.push([index, value][position])
                });
                vec![
                    self.out.code.split_off(start) + if action == Action::Store { ";" } else { "" },
                ]
            }
        }
    }

    /// A buffer's allocation is padded to whole parts, so a load masks what it finds past the
    /// length.
    fn wide_load(
        &mut self,
        wide @ &Wide {
            view,
            mode,
            index,
            length,
            element,
            words,
        }: &Wide,
    ) -> Vec<String> {
        let (ty, breadth) = (
            Type::vector(element.ty().scalar, words),
            usize::from(words) * 4 / element.bytes(),
        );
        let parts = || {
            (0..words)
                .map(|word| load_word(view, mode, &wide.word_index(word)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let loaded = if wide.is_whole() && mode != Mode::Atomic {
            format!("{view}[{index}]")
        } else {
            format!("{ty}({})", parts())
        };
        let [part, left] = ["part", "left"].map(|name| self.namer.local(name));
        let masked = match (element, words) {
            (Element::Byte, 1) => {
                format!("{part} & ~((0xffffffffu << ({left} * 4u)) << ({left} * 4u))")
            }
            (Element::Byte, _) => {
                let kept = format!(
                    "(min(max(vec4u({left}), vec4u(0, 4, 8, 12)) - vec4u(0, 4, 8, 12), vec4u(4)) * \
                     4u)"
                );
                format!("{part} & ~((vec4u(0xffffffffu) << {kept}) << {kept})")
            }
            _ => format!("select({ty}(), {part}, vec4u(0, 1, 2, 3) < vec4u({left}))"),
        };
        vec![
            format!("let {part} = {loaded};"),
            format!("let {left} = min({length} - {index} * {breadth}u, {breadth}u);"),
            masked,
        ]
    }

    fn write_extension(
        &mut self,
        name: &str,
        extension: u32,
        element: Option<(Name, Name, String)>,
    ) {
        let extension = &self.module.extensions[extension as usize];
        // The body is the extension's own, and so are the names in it. They get a block to
        // themselves, where they cannot hide the buffer.
        let own = extension
            .params()
            .iter()
            .map(|&(name, ty)| (Name::from(name), ty));
        let Some((index, view, length)) = element else {
            self.signature(name, &own.collect::<Vec<_>>(), extension.result());
            return self.put(format_args!(
                "    {}\n}}\n",
                extension.wgsl("").trim().replace('\n', "\n    ")
            ));
        };
        let passed: Vec<_> = own
            .clone()
            .map(|(_, ty)| (self.namer.local("passed"), ty))
            .collect();
        self.signature(
            name,
            &[&[(index.clone(), Type::U32)], &passed[..]].concat(),
            extension.result(),
        );
        let nothing = if extension.result() == Type::NONE {
            String::new()
        } else {
            format!(" {}()", Wgsl(extension.result()))
        };
        self.put(format_args!(
            "    if {index} >= {length} {{ return{nothing}; }}\n"
        ));
        let element = self.namer.local("extension_element");
        self.put(format_args!(
            "    let {element} = &{view}[{index}];\n    {{\n"
        ));
        for ((name, _), (passed, _)) in own.zip(&passed) {
            self.put(format_args!("        let {name} = {passed};\n"));
        }
        self.put(format_args!(
            "        {}\n    }}\n}}\n",
            extension
                .wgsl(&format!("(*{element})"))
                .trim()
                .replace('\n', "\n        ")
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

impl Wide<'_> {
    /// Whether a part is one element of the array as it is declared.
    fn is_whole(&self) -> bool {
        (self.words == 4) == self.mode.has_quads()
    }

    fn word_index(&self, word: u8) -> String {
        if self.words == 1 {
            self.index.into()
        } else {
            format!("4u * {} + {word}u", self.index)
        }
    }
}

/// The allocation is padded to whole parts, so a store may run past the length.
fn wide_store(wide: &Wide, value: &str) -> Vec<String> {
    let store = |at: &str, value: &str| match wide.mode {
        Mode::Atomic => format!("atomicStore(&{}[{at}], {value});", wide.view),
        _ => format!("{}[{at}] = {value};", wide.view),
    };
    if wide.is_whole() {
        vec![store(wide.index, value)]
    } else {
        (0..4)
            .map(|word| store(&wide.word_index(word), &format!("{value}[{word}]")))
            .collect()
    }
}

/// The word with some index, however the buffer is declared.
fn load_word(view: &str, mode: Mode, index: &str) -> String {
    match mode {
        Mode::Atomic => format!("atomicLoad(&{view}[{index}])"),
        Mode::ReadQuads | Mode::WriteQuads => format!("{view}[{index} / 4u][{index} % 4u]"),
        Mode::Read | Mode::Write => format!("{view}[{index}]"),
    }
}

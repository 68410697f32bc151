//! Writes loads and stores of a word of bytes, or of 16 bytes of any buffer.

use super::Writer;
use super::views::{Mode, load_word, store_word};
use super::words::{from_word, to_word};
use crate::ir::{Element, Type};

impl Writer<'_> {
    /// A buffer's allocation is padded to whole parts, so a load masks what it finds past the
    /// length.
    pub(super) fn wide_load(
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
                .map(|word| {
                    if mode.has_words() {
                        from_word(ty.scalar, &word)
                    } else {
                        word
                    }
                })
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
}

pub(super) struct Wide<'a> {
    pub view: &'a str,
    pub mode: Mode,
    pub index: &'a str,
    pub length: &'a str,
    pub element: Element,
    pub words: u8,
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
pub(super) fn wide_store(wide: &Wide, value: &str) -> Vec<String> {
    let store = |at: &str, value: &str| match wide.mode.has_words() {
        true => store_word(
            wide.view,
            wide.mode,
            at,
            &to_word(wide.element.ty().scalar, value),
        ),
        false => store_word(wide.view, wide.mode, at, value),
    };
    if wide.is_whole() {
        vec![store(wide.index, value)]
    } else {
        (0..4)
            .map(|word| store(&wide.word_index(word), &format!("{value}[{word}]")))
            .collect()
    }
}

//! How each kernel declares the memory that it uses.

use super::{Global, Name, Writer};
use crate::ir::{Element, Scalar, Type};
use crate::middle::typed::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Read,
    Write,
    /// One atomic use makes every access atomic.
    Atomic,
    /// As vectors of four, unless a smaller store would then touch its neighbours.
    ReadQuads,
    WriteQuads,
    /// As plain words, where WGSL cannot hold the element or would not do as we promise.
    ReadWords,
    WriteWords,
    /// Also for a store of less than a word, whose neighbours may be another invocation's.
    AtomicWords,
}

impl Mode {
    const ALL: [Mode; 8] = {
        use Mode::*;
        [
            Read,
            Write,
            Atomic,
            ReadQuads,
            WriteQuads,
            ReadWords,
            WriteWords,
            AtomicWords,
        ]
    };

    pub fn has_quads(self) -> bool {
        matches!(self, Mode::ReadQuads | Mode::WriteQuads)
    }

    pub fn has_words(self) -> bool {
        matches!(self, Mode::ReadWords | Mode::WriteWords | Mode::AtomicWords)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Mode::Atomic | Mode::AtomicWords)
    }

    pub fn is_read_only(self) -> bool {
        matches!(self, Mode::Read | Mode::ReadQuads | Mode::ReadWords)
    }

    fn suffix(self) -> &'static str {
        match self {
            Mode::Read | Mode::ReadWords => "_in",
            Mode::Write => "_out",
            Mode::Atomic | Mode::AtomicWords => "_atomic",
            Mode::ReadQuads => "_quads_in",
            Mode::WriteQuads => "_quads_out",
            Mode::WriteWords => "_words",
        }
    }
}

impl<'m> Writer<'m> {
    /// Names the buffers before anything else, so that they keep the user's names.
    pub(super) fn name_views(&mut self) {
        for kernel in &self.module.kernels {
            self.kernel = Some(kernel);
            for &(memory, _) in kernel
                .usage
                .memories
                .iter()
                .filter(|used| used.1.any(Access::DATA))
            {
                self.view(memory, self.mode(memory));
            }
        }
    }

    /// In the kernel being written.
    pub(super) fn mode(&self, id: MemoryId) -> Mode {
        let memory = &self.module[id];
        let (Some(kernel), false) = (self.kernel, matches!(memory.space, Space::Table { .. }))
        else {
            return Mode::Read;
        };
        let (access, ty) = (kernel.usage.access(id), memory.element.ty());
        let is_buffer = memory.buffer().is_some();
        let has_halves = is_buffer && ty.holds(Scalar::F16);
        // WGSL lets a store to one component rewrite its whole vector.
        let is_linear = kernel.over.len() == 1 && kernel.workgroup[1..] == [1, 1];
        let shares_vectors = access.any(if is_linear {
            Access::FOREIGN_COMPONENT
        } else {
            Access::COMPONENT
        });
        // WGSL allows no `bool` in a buffer, and NVIDIA's driver packs those of workgroup memory so
        // that neighbouring stores undo each other.
        let needs_words = ty.holds(Scalar::Bool) || shares_vectors || (has_halves && !self.has_f16);
        let has_small_parts = memory.element == Element::Byte || (has_halves && needs_words);
        let is_written = access.any(Access::STORE) || !is_buffer;
        if access.any(Access::ATOMIC) || (has_small_parts && access.any(Access::STORE_ELEMENT)) {
            if matches!(ty, Type::U32 | Type::I32) {
                Mode::Atomic
            } else {
                Mode::AtomicWords
            }
        } else if needs_words {
            if is_written {
                Mode::WriteWords
            } else {
                Mode::ReadWords
            }
        } else if access.any(Access::QUAD | Access::STORE_QUAD)
            && !access.any(Access::STORE_ELEMENT | Access::STORE_WORD)
        {
            if is_written {
                Mode::WriteQuads
            } else {
                Mode::ReadQuads
            }
        } else if is_written {
            Mode::Write
        } else {
            Mode::Read
        }
    }

    /// No host sees workgroup memory, so an `f16` there need not be packed by hand.
    pub(super) fn stored_element(&self, memory: MemoryId, mode: Mode) -> Element {
        let Memory { element, space, .. } = &self.module[memory];
        let is_widened =
            matches!(space, Space::Shared { .. }) && (mode.has_words() || !self.has_f16);
        match element {
            Element::Value(ty) if is_widened && ty.holds(Scalar::F16) => ty
                .map(&|scalar| {
                    if scalar == Scalar::F16 {
                        Scalar::F32
                    } else {
                        scalar
                    }
                })
                .into(),
            _ => *element,
        }
    }

    pub(super) fn view(&mut self, memory: MemoryId, mode: Mode) -> Name {
        self.global(Global::View(memory, mode), |writer| {
            let is_named = |other| writer.named.contains_key(&Global::View(memory, other));
            let suffix = if Mode::ALL.into_iter().any(is_named) {
                mode.suffix()
            } else {
                ""
            };
            format!("{}{suffix}", writer.module[memory].name)
        })
    }

    pub(super) fn write_view(&mut self, name: &str, id: MemoryId, mode: Mode) {
        let module = self.module;
        let memory = &module[id];
        let ty = if mode.has_words() {
            Type::U32
        } else {
            memory.element.ty()
        };
        let element = match mode {
            Mode::Atomic | Mode::AtomicWords => format!("atomic<{ty}>"),
            Mode::ReadQuads | Mode::WriteQuads => Type::vector(ty.scalar, 4).to_string(),
            _ => self.spelled(ty),
        };
        self.line(memory.origin);
        match memory.space {
            Space::Buffer(Buffer { binding, .. }) => {
                let access = if mode.is_read_only() {
                    "read"
                } else {
                    "read_write"
                };
                self.put(format_args!(
                    "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>"
                ));
            }
            Space::Shared { mut length } => {
                if mode.has_words() || memory.element == Element::Byte {
                    length = (length * self.stored_element(id, mode).bytes() as u32).div_ceil(4);
                }
                self.put(format_args!(
                    "var<workgroup> {name}: array<{element}, {length}>"
                ));
            }
            Space::Table { length, words } => {
                self.put(format_args!("const {name} = "));
                self.literal(Type::array(ty, length), &module[words]);
            }
        }
        self.push(";\n");
    }
}

/// The word with some index, however its memory is declared.
pub(super) fn load_word(view: &str, mode: Mode, index: &str) -> String {
    let is_compound = index.contains(' ');
    match mode {
        _ if mode.is_atomic() => format!("atomicLoad(&{view}[{index}])"),
        _ if mode.has_quads() && is_compound => format!("{view}[({index}) / 4u][({index}) % 4u]"),
        _ if mode.has_quads() => format!("{view}[{index} / 4u][{index} % 4u]"),
        _ => format!("{view}[{index}]"),
    }
}

pub(super) fn store_word(view: &str, mode: Mode, index: &str, word: &str) -> String {
    if mode.is_atomic() {
        format!("atomicStore(&{view}[{index}], {word});")
    } else {
        format!("{view}[{index}] = {word};")
    }
}

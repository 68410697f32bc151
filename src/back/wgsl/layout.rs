//! What a host must bind for a shader. The GPU runner and exported pages both follow it.

use crate::ir::{Builtin, Scalar, Type};
use crate::middle::typed::*;

const GRID: Type = Type::vector(Scalar::U32, 3);

/// Everything is in bind group 0.
#[derive(Clone, Debug)]
pub struct Layout {
    /// By kernel.
    pub entries: Vec<Entry>,
    /// The binding of the uniform that describes each dispatch.
    pub launch_binding: u32,
    /// The members of that uniform.
    pub fields: Vec<Member>,
    pub status: Status,
    pub textures: Option<Textures>,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub field: Field,
    /// In words.
    pub offset: usize,
    /// It is laid out as in a buffer.
    pub ty: Type,
}

/// The bindings of what stages sample.
#[derive(Clone, Debug)]
pub struct Textures {
    pub sampler: u32,
    pub images: Vec<(MemoryId, u32)>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub buffers: Vec<Binding>,
    /// Whether the status buffer is bound too.
    pub reports: bool,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub shared_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub memory: MemoryId,
    pub number: u32,
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// The position in the whole grid of this dispatch's first workgroup.
    FirstGroup,
    /// The size of the whole grid.
    Groups,
    /// How many passes came before.
    Pass,
    /// A buffer's true length: its binding may be padded.
    Length(MemoryId),
    /// Which of the status buffer's lengths is a buffer's, now that it may have been swapped.
    Slot(MemoryId),
    Param(ParamId),
}

/// The buffer through which kernels report to the host: for each log a count and a bound (a pass
/// and an invocation, below which records are taken), then a length for each slot, then the records
/// of each log.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub binding: u32,
    pub slots: usize,
    /// A record is a pass, an invocation, a message and the message's values. 0 where nothing is
    /// logged.
    pub record_words: usize,
}

impl Layout {
    pub(super) fn new(module: &Module) -> Layout {
        let mut free = module.free_bindings();
        let [launch_binding, binding] = [(); 2].map(|()| free.next().unwrap_or_default());
        let record_words = module
            .messages
            .iter()
            .map(|message| Status::RECORD_HEADER + message.words().max(1))
            .max()
            .unwrap_or(0);
        let is_sampled = |memory| {
            module
                .kernels
                .iter()
                .any(|kernel| kernel.usage.access(memory).any(Access::SAMPLE))
        };
        let (sampler, sampled) = (
            free.next(),
            module
                .buffers()
                .map(|buffer| buffer.0)
                .filter(|&memory| is_sampled(memory)),
        );
        let images: Vec<_> = sampled.zip(free).collect();
        let textures = sampler
            .filter(|_| !images.is_empty())
            .map(|sampler| Textures { sampler, images });
        let has_grid = module
            .kernels
            .iter()
            .any(|kernel| kernel.interface.is_none());
        let mut fields = Vec::from_iter(has_grid.then_some(Member {
            field: Field::FirstGroup,
            offset: 0,
            ty: GRID,
        }));
        if module.kernels.iter().any(|kernel| {
            kernel.usage.uses(Builtin::Groups) || kernel.usage.uses(Builtin::Invocation)
        }) {
            fields.push(Member {
                field: Field::Groups,
                offset: 4,
                ty: GRID,
            });
        }
        Layout {
            entries: Vec::new(),
            launch_binding,
            fields,
            textures,
            status: Status {
                binding,
                slots: module.memories.len().max(1),
                record_words,
            },
        }
    }

    pub(super) fn add_field(&mut self, module: &Module, field: Field) {
        let ty = match field {
            Field::FirstGroup | Field::Groups => return,
            Field::Param(param) => module[param].ty,
            _ => Type::U32,
        };
        let offset = self
            .launch_words()
            .next_multiple_of(declared_type(ty).alignment() / 4);
        self.fields.push(Member { field, offset, ty });
    }

    pub(super) fn add_entry(
        &mut self,
        module: &Module,
        kernel: &Kernel,
        name: String,
        shared_bytes: u64,
    ) {
        let bound = kernel
            .usage
            .memories
            .iter()
            .filter(|(_, access)| access.any(Access::DATA))
            .filter_map(|&(memory, access)| {
                Some(Binding {
                    memory,
                    number: module[memory].buffer()?.binding,
                    writable: access.any(Access::WRITE),
                })
            });
        self.entries.push(Entry {
            name,
            buffers: bound.collect(),
            reports: kernel.usage.reports(),
            shared_bytes,
        });
    }

    /// The size of the launch uniform, without its final padding.
    pub fn launch_words(&self) -> usize {
        self.fields
            .last()
            .map_or(0, |last| last.offset + declared_type(last.ty).size() / 4)
    }
}

/// Whether a uniform cannot hold a type as a buffer would, on every device.
pub(super) fn is_kept_as_words(ty: Type) -> bool {
    let is_word = matches!(ty.scalar, Scalar::U32 | Scalar::I32 | Scalar::F32);
    ty.is_aggregate() || !(is_word || ty == Type::BOOL)
}

/// The type of the member that holds a value.
pub(super) fn declared_type(ty: Type) -> Type {
    match ty {
        Type::BOOL => Type::U32,
        _ if is_kept_as_words(ty) => {
            Type::array(Type::vector(Scalar::U32, 4), ty.size().div_ceil(16) as u32)
        }
        _ => ty,
    }
}

impl Status {
    pub const RECORD_HEADER: usize = 3;

    /// The offset in words of a log's count. Its bound follows.
    pub fn count(&self, log: Log) -> usize {
        3 * log as usize
    }

    pub fn length(&self, slot: usize) -> usize {
        6 + slot
    }

    pub fn records(&self, log: Log) -> usize {
        self.length(self.slots) + log.first_record() * self.record_words
    }

    pub fn words(&self) -> usize {
        self.records(Log::Prints) + Log::Prints.capacity() * self.record_words
    }
}

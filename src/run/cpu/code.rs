//! The register form. A register holds one word for each lane, and a lane is an invocation.
//!
//! Control flow is by masks: registers that hold 1 for the lanes that are running. Only what has an
//! effect heeds its mask, and jumps only skip code that no lane needs.

use smallvec::SmallVec;

use crate::ir::{Builtin, Op, Scalar};
use crate::middle::eval::Prim;
use crate::middle::eval::bound::Site;
use crate::middle::typed::*;

pub(super) type Register = u32;

pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    /// The first registers, which the machine fills.
    pub inputs: Vec<Input>,
    pub registers: usize,
    pub ordered: Vec<Ordered>,
}

/// Memory whose atomics can tell in which order they come: by the old value, or else by what they
/// leave.
#[derive(Clone, Copy)]
pub(super) struct Ordered {
    pub memory: MemoryId,
    pub commutes: bool,
}

pub(super) struct Instruction {
    pub action: Action,
    /// 0 for an action that gives nothing.
    pub result: Register,
    pub args: SmallVec<[Register; 4]>,
    /// With checks: the node that it is a part of, and the lanes that run it.
    pub site: Site,
    pub mask: Register,
}

/// Each comment lists the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Prim(Prim),
    /// A shift by the same count in every lane.
    ShiftAll(Prim),
    Jump(u32),
    /// mask
    JumpIfNone(u32),
    /// With checks, in place of a loop's `JumpIfNone`: mask, a count of passes beyond the CPU's,
    /// whether the loop's end is still ahead, then all that the loop changes.
    EndLoop(u32),
    /// address, counted in the width.
    Load(MemoryId, Width),
    /// mask, address, value
    Store(MemoryId, Width),
    /// mask, the address of a word, values
    Atomic(MemoryId, Op, Scalar),
    /// index, then the registers to choose from.
    Pick,
    /// mask, index, value, then the registers to write one of.
    Put,
    /// value, and perhaps a lane. With the word of a ballot to give.
    Subgroup(Op, Scalar, u8),
    /// mask, length
    Truncate(MemoryId),
    /// mask, values
    Log(MessageId),
    /// mask, the node's operands, then the registers for its result.
    Opaque(Id),
    /// With checks: mask.
    Barrier(Op),
    /// With checks: mask, index, the first of so many cells. Shows an access to the race finder, and
    /// gives a tag for the lanes that are out of bounds.
    Watch(Id, u32),
    /// With checks: the lanes in which the node divides by zero, or has an index past its array.
    /// Says whether the node writes, and gives a tag for those lanes.
    Suspect(Id, bool),
    /// With checks: value, tag. A copy that has the tag's marks too.
    Tag,
    /// With checks: value. A copy that is open.
    Doubt,
    /// For the debugger: mask, then what the point with this number shows.
    Pause(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Width {
    Byte,
    Half,
    Word,
}

impl Code {
    pub fn ordered(&self, memory: MemoryId) -> Option<Ordered> {
        self.ordered
            .iter()
            .copied()
            .find(|ordered| ordered.memory == memory)
    }
}

impl Width {
    pub fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The cells of some memory that the race finder tells apart, unless those are whole elements.
    pub fn of_cells(memory: &Memory, access: Access) -> Option<Width> {
        let has_halves = memory.element.ty().holds(Scalar::F16);
        access
            .any(Access::PART)
            .then_some(if has_halves { Width::Half } else { Width::Word })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Input {
    /// The lanes that hold an invocation.
    Active,
    Const(u32),
    /// One word of it.
    Param(ParamId, u16),
    Length(MemoryId),
    Builtin(Builtin, u8),
}

impl Input {
    pub fn is_uniform(self) -> bool {
        matches!(self, Input::Const(_) | Input::Param(..) | Input::Length(_))
    }
}

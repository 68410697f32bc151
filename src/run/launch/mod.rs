//! Plans a run before anything is allocated: every buffer's size, and every pass in order.
//!
//! The CPU engine, the GPU runner and exported pages all follow the one [`Plan`].

mod cost;
mod fill;
mod inputs;
#[cfg(feature = "formats")]
pub mod patterns;
mod planner;
mod shapes;
mod uniform;

pub use cost::Cost;
pub use fill::Fill;
pub(crate) use fill::random;
pub use inputs::Inputs;

use crate::base::diagnostic::Result;
use crate::ir::value::Words;
use crate::middle::typed::*;

/// The grid of the mesh that a vertex stage without `over` takes. A cell has two triangles.
pub(crate) const TORUS_CELLS: [u16; 2] = [64, 32];

/// Device storage. Slot `n` starts as the storage of memory `n`, and `swap` exchanges the slots of
/// two buffers.
pub type Slot = usize;

#[derive(Clone, Debug, Default)]
pub struct Plan<'i> {
    /// The bytes that each slot needs. Those of workgroup memory and of tables are 0.
    pub(crate) slots: Vec<u64>,
    pub(crate) commands: Vec<Command<'i>>,
    /// Where each of the program's buffers is at the end.
    pub(crate) buffers: Vec<Bound>,
    /// The values of the program's own params.
    pub(crate) params: Vec<(ParamId, Words)>,
    /// What each stage sees once the commands have run. A fragment's grid is its picture.
    pub(crate) stages: Vec<Dispatch>,
    /// The widths that `@view` gives.
    pub(crate) widths: Vec<(MemoryId, u32)>,
    /// Of the outputs that have one.
    pub(crate) shapes: Vec<(MemoryId, Vec<u32>)>,
    /// What follows the commands so far depends on this. Until it is answered, the plan has no
    /// outputs or stages.
    pub(crate) question: Option<Box<planner::Question<'i>>>,
}

#[derive(Clone, Debug)]
pub enum Command<'i> {
    /// Gives a slot its contents and its length.
    Fill {
        slot: Slot,
        length: u32,
        fill: Fill<'i>,
        is_for_op: bool,
    },
    /// Zeroes a slot, and leaves its length as it is.
    Clear(Slot),
    Dispatch(Dispatch),
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub kernel: KernelId,
    pub groups: [u32; 3],
    /// The invocations that `over` asks for along each axis. Where it does not say, all are wanted.
    pub wanted: [u64; 3],
    /// The buffers that the kernel names, in the order of their ids.
    pub buffers: Vec<Bound>,
    pub params: Vec<(ParamId, Words)>,
}

/// A buffer at one moment of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    pub memory: MemoryId,
    pub slot: Slot,
    /// In elements.
    pub length: u32,
    /// A kernel may have shortened it, so `length` is only the most that it can be.
    pub is_shortened: bool,
}

impl<'i> Plan<'i> {
    pub fn new(module: &Module, inputs: &'i Inputs) -> Result<Plan<'i>> {
        planner::plan(module, inputs)
    }

    /// Adds the commands that follow from the answer to its question.
    pub(crate) fn resume(&mut self, module: &Module, answer: bool) -> Result<()> {
        *self = planner::resume(module, std::mem::take(self), answer)?;
        Ok(())
    }

    /// The buffers that the host reads back.
    pub(crate) fn outputs(&self, module: &Module) -> impl Iterator<Item = &Bound> {
        self.buffers.iter().filter(|bound| {
            module[bound.memory]
                .buffer()
                .is_some_and(|buffer| buffer.role.is_output())
        })
    }

    pub(crate) fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.commands.iter().filter_map(|command| {
            if let Command::Dispatch(dispatch) = command {
                Some(dispatch)
            } else {
                None
            }
        })
    }
}

impl Dispatch {
    /// The buffers that this pass may shorten, and that none has before.
    pub fn first_shortened(&self, module: &Module) -> impl Iterator<Item = &Bound> {
        let usage = &module[self.kernel].usage;
        self.buffers
            .iter()
            .filter(|bound| !bound.is_shortened && usage.access(bound.memory).any(Access::TRUNCATE))
    }

    pub fn workgroups(&self) -> u64 {
        self.groups.iter().map(|&count| u64::from(count)).product()
    }

    /// The largest box that one dispatch can run from workgroup number `first`, with at most `most`
    /// workgroups: its position and its size.
    pub fn slice(&self, first: u64, most: u64) -> ([u32; 3], [u32; 3]) {
        const WIDEST: u32 = 65_535;
        let at = position(first as u32, self.groups);
        let mut size = [1; 3];
        let mut most = most.max(1);
        for axis in 0..3 {
            size[axis] = (self.groups[axis] - at[axis])
                .min(WIDEST)
                .min(most.try_into().unwrap_or(u32::MAX));
            if size[axis] < self.groups[axis] {
                break;
            }
            most /= u64::from(size[axis]);
        }
        (at, size)
    }

    pub fn buffer(&self, memory: MemoryId) -> Option<&Bound> {
        self.buffers.iter().find(|bound| bound.memory == memory)
    }

    pub fn param(&self, param: ParamId) -> &[u32] {
        self.params
            .iter()
            .find(|value| value.0 == param)
            .map_or(&[], |value| &value.1)
    }

    /// The `gid` of an invocation, from its number.
    pub fn gid(&self, kernel: &Kernel, invocation: u32) -> [u32; 3] {
        let (wid, lid) = (
            position(invocation / kernel.invocations(), self.groups),
            position(invocation % kernel.invocations(), kernel.workgroup),
        );
        std::array::from_fn(|axis| wid[axis] * kernel.workgroup[axis] + lid[axis])
    }

    /// The number of the invocation with a `gid`, if the grid has one.
    pub fn invocation(&self, kernel: &Kernel, gid: [u32; 3]) -> Option<u32> {
        let wid: [u32; 3] = std::array::from_fn(|axis| gid[axis] / kernel.workgroup[axis]);
        let lid: [u32; 3] = std::array::from_fn(|axis| gid[axis] % kernel.workgroup[axis]);
        let number = |at: [u32; 3], size: [u32; 3]| (at[2] * size[1] + at[1]) * size[0] + at[0];
        (0..3).all(|axis| wid[axis] < self.groups[axis]).then(|| {
            number(wid, self.groups) * kernel.invocations() + number(lid, kernel.workgroup)
        })
    }
}

/// The position in a box of the item with a number, counting along x first.
pub(crate) fn position(number: u32, size: [u32; 3]) -> [u32; 3] {
    [
        number % size[0],
        number / size[0] % size[1],
        number / size[0] / size[1],
    ]
}

//! The race finder. It remembers who last touched each cell, and judges every access against that.
//! A cell is an element or, in a kernel that reaches parts of elements, a word or an `f16`.
//!
//! Two accesses are ordered if one invocation makes both, or if a barrier lies between them in one
//! workgroup. Two that are not ordered race, unless both only read or both are atomic. That does
//! not depend on the order in which the engine happens to run invocations, so one run finds every
//! race that its data leads to.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::Width;
use super::findings::races::{Actor, Races, Spot};
use super::findings::{Finding, Moment, never_written};
use super::memory::{Storage, zeroed};
use super::track::Contended;
use crate::base::diagnostic::Result;
use crate::ir::{Op, Role};
use crate::middle::typed::*;
use crate::run::launch::{Bound, Plan};

/// An invocation, and one more than the number of a [`Visit`]. Zero is no access.
type Trace = [u32; 2];

/// A node, with how many barriers its workgroup had passed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Visit {
    node: Id,
    epoch: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Write,
    Read,
    AtomicRead,
    AtomicWrite,
}

/// What is remembered of each cell. Of touches that may meet, two from unordered invocations are
/// enough to clash with any later one.
const PLANES: [Touch; 7] = {
    use Touch::*;
    [
        Write,
        Read,
        Read,
        AtomicRead,
        AtomicRead,
        AtomicWrite,
        AtomicWrite,
    ]
};

impl Touch {
    fn of(kind: Kind, access: Access) -> Touch {
        match kind {
            Kind::Atomic(_, Op::AtomicLoad) => Touch::AtomicRead,
            _ if access.any(Access::ATOMIC) => Touch::AtomicWrite,
            _ if access.any(Access::STORE) => Touch::Write,
            _ => Touch::Read,
        }
    }

    fn first_plane(self) -> usize {
        (2 * self as usize).saturating_sub(1)
    }

    fn is_atomic(self) -> bool {
        matches!(self, Touch::AtomicRead | Touch::AtomicWrite)
    }

    fn writes(self) -> bool {
        matches!(self, Touch::Write | Touch::AtomicWrite)
    }
}

/// What one access reaches in a slot of `length` elements.
pub(super) struct Reach<'a> {
    pub node: Id,
    pub slot: usize,
    pub length: u32,
    /// Its atomics can tell in which order they come.
    pub is_ordered: bool,
    pub mask: &'a [u32],
    /// By lane: the element, and the first of `cells` cells.
    pub indices: &'a [u32],
    pub firsts: &'a [u32],
    pub cells: u32,
}

pub(super) struct Watcher {
    /// By slot. A plane takes no memory until an access of its kind.
    planes: Vec<[Vec<Trace>; PLANES.len()]>,
    /// By slot, for outputs that start at zero: whether each element has been written.
    written: Vec<Written>,
    visits: Vec<Visit>,
    numbers: FxHashMap<Visit, u32>,
    /// The visits of earlier passes, whose traces mean nothing now.
    expired: u32,
    /// Barriers passed that order buffers, and that order workgroup memory.
    epochs: [u32; 2],
    pub races: Races,
    pub contended: Contended,
}

enum Written {
    Unfilled,
    Tracked(Vec<bool>),
    Ignored,
}

impl Watcher {
    pub fn new(module: &Module) -> Watcher {
        let written = |memory: &Memory| match memory.buffer() {
            Some(buffer) if buffer.role == Role::Out => Written::Unfilled,
            _ => Written::Ignored,
        };
        Watcher {
            planes: vec![Default::default(); module.memories.len()],
            written: module.memories.iter().map(written).collect(),
            visits: Vec::new(),
            numbers: FxHashMap::default(),
            expired: 0,
            epochs: [0; 2],
            races: Races::default(),
            contended: Contended::default(),
        }
    }

    pub fn filled(&mut self, slot: usize, length: u32, is_blank: bool) {
        self.written[slot] = match (&self.written[slot], is_blank) {
            (Written::Unfilled, true) => {
                zeroed(length.into()).map_or(Written::Ignored, Written::Tracked)
            }
            _ => Written::Ignored,
        };
    }

    pub fn cleared(&mut self, slot: usize) {
        self.written[slot] = Written::Ignored;
    }

    pub fn begin_pass(&mut self) {
        self.expired += self.visits.len() as u32;
        self.visits.clear();
        self.numbers.clear();
    }

    pub fn begin_batch(&mut self) {
        self.epochs = [0; 2];
    }

    pub fn barrier(&mut self, op: Op, mask: &[u32]) {
        let orders = [op != Op::WorkgroupBarrier, op != Op::StorageBarrier];
        for (epoch, is_ordered) in self.epochs.iter_mut().zip(orders) {
            *epoch += mask[0] & u32::from(is_ordered);
        }
    }

    pub fn access(&mut self, now: &Moment, reach: &Reach) -> Result<()> {
        let &Reach {
            node,
            slot,
            length,
            is_ordered,
            mask,
            indices,
            firsts,
            cells,
        } = reach;
        let module = now.module;
        let kernel = &module[now.dispatch.kernel];
        let Some((memory, access)) = module.access(node) else {
            return Ok(());
        };
        let lanes = || {
            let all = (now.first..=u32::MAX).zip(indices).zip(mask);
            all.filter(|(_, running)| **running != 0)
                .map(|((me, &index), _)| (me, index))
        };

        if !kernel.usage.access(memory).any(Access::WRITE) {
            return Ok(());
        }
        let within = || lanes().filter(|&(_, index)| index < length);
        let touch = Touch::of(module[node].kind, access);
        match (&mut self.written[slot], touch) {
            (Written::Tracked(written), Touch::Write) => {
                for (_, index) in within() {
                    written[index as usize] = true;
                }
            }
            // A counter that stays at zero has been given its value.
            (written, Touch::AtomicWrite) => *written = Written::Ignored,
            _ => {}
        }

        let is_shared = module[memory].buffer().is_none();
        let epoch = self.epochs[usize::from(is_shared)];
        let visit = self.number(Visit { node, epoch });
        let stride = module[memory].element.bytes();
        let cell_bytes = Width::of_cells(&module[memory], kernel.usage.access(memory))
            .map_or(stride, Width::bytes);
        let all_cells = u64::from(length) * (stride / cell_bytes) as u64;
        let mut planes = std::mem::take(&mut self.planes[slot]);
        for (plane, _) in planes
            .iter_mut()
            .zip(PLANES)
            .filter(|&(_, kind)| kind == touch)
        {
            if (plane.len() as u64) < all_cells {
                *plane = zeroed(all_cells)?;
            }
        }
        let (own, size) = (touch.first_plane(), kernel.invocations());
        let conflicts = |&plane: &usize| {
            !planes[plane].is_empty() && (touch.writes() || PLANES[plane].writes())
        };
        let (meeting, clashing): (SmallVec<[usize; 7]>, SmallVec<[usize; 7]>) = (0..PLANES.len())
            .filter(conflicts)
            .partition(|&plane| touch.is_atomic() && PLANES[plane].is_atomic());
        let mut contended = self.contended.remove(&slot).unwrap_or_default();
        let touched = within().flat_map(|(me, index)| {
            let first = firsts[me.wrapping_sub(now.first) as usize] as usize;
            (first..first + cells as usize).map(move |cell| (me, index, cell))
        });
        // One access counts once, however many of its cells clash.
        let mut reported = None;
        for (me, index, cell) in touched {
            let unordered = |watcher: &Watcher, plane: usize| {
                let &[other, visit] = planes[plane].get(cell)?;
                if visit <= watcher.expired || other == me {
                    return None;
                }
                // A kernel with barriers or workgroup memory runs one workgroup at a time.
                let is_same_group = other.wrapping_sub(now.first) < size;
                let is_unordered = if is_same_group {
                    watcher.visit(visit).epoch == epoch
                } else {
                    !is_shared
                };
                is_unordered.then_some((other, visit))
            };
            for &plane in &clashing {
                if let Some((other, visit)) = unordered(self, plane)
                    && reported.is_none_or(|(by, at)| by != me || at == cell)
                {
                    let there = Actor {
                        node: self.visit(visit).node,
                        invocation: other,
                    };
                    let offset = (cell_bytes < stride).then_some(cell * cell_bytes % stride);
                    self.races.record(
                        now,
                        Actor {
                            node,
                            invocation: me,
                        },
                        there,
                        Spot {
                            memory,
                            index,
                            offset,
                        },
                    );
                    reported = Some((me, cell));
                }
            }
            if is_ordered
                && meeting
                    .iter()
                    .any(|&plane| unordered(self, plane).is_some())
            {
                contended.resize(contended.len().max(length as usize), false);
                contended[index as usize] = true;
            }
            let is_second = touch != Touch::Write && unordered(self, own).is_some();
            planes[own + usize::from(is_second)][cell] = [me, visit];
        }
        if !contended.is_empty() {
            self.contended.insert(slot, contended);
        }
        self.planes[slot] = planes;
        Ok(())
    }

    fn number(&mut self, visit: Visit) -> u32 {
        *self.numbers.entry(visit).or_insert_with(|| {
            self.visits.push(visit);
            self.expired + self.visits.len() as u32
        })
    }

    fn visit(&self, number: u32) -> Visit {
        self.visits[(number - self.expired - 1) as usize]
    }

    pub fn never_written(&self, module: &Module, plan: &Plan, storage: &[Storage]) -> Vec<Finding> {
        let of_output = |bound: &Bound| match &self.written[bound.slot] {
            Written::Tracked(written) => never_written(
                &module[bound.memory],
                &written[..storage[bound.slot].length as usize],
            ),
            _ => None,
        };
        plan.outputs(module).filter_map(of_output).collect()
    }
}

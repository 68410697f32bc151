//! Tracks what goes to and from memory, and to the logs.

use super::cells::Cell;
use super::notes::Fault;
use super::{Doubt, Ran, Step, Tracked};
use crate::ir::{Op, Scalar};
use crate::middle::eval::bound::{Blame, Bound, Measure};
use crate::middle::eval::{Machine, Prim};
use crate::middle::typed::*;
use crate::run::cpu::atomics::updated;
use crate::run::cpu::code::{Input, Width};

/// How a workgroup has used an array of its memory so far.
#[derive(Default)]
pub(in crate::run::cpu) struct Filling {
    /// By byte. A scalar has that of its first.
    uses: Vec<Use>,
    /// Data has been stored where nothing was read before. An array of sums or of flags, which is
    /// meant to start at zero, has no such store.
    is_filled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Untouched,
    Read,
    Written,
}

impl Step<'_, '_> {
    /// The lanes of an access whose element is out of bounds.
    pub(super) fn strays(&mut self, node: Id) -> Ran {
        let (module, args) = (self.now.module, &self.instruction.args);
        let Some((memory, access)) = module.access(node) else {
            return Ran::NotYet;
        };
        let length = self.storage[self.slots[memory.index()]].length;
        let lanes = || {
            self.registers
                .get(args[0])
                .iter()
                .zip(self.registers.get(args[1]))
        };
        let has_strays = lanes().fold(0, |any, (running, &index)| {
            any | running & u32::from(index >= length)
        }) != 0;
        let mut faults = Vec::new();
        // A wide access is meant to hang over the end.
        if has_strays && module.breadth(node) == 1 {
            let strays = lanes()
                .enumerate()
                .filter(|&(_, (&running, &index))| running != 0 && index >= length);
            faults.extend(
                strays.map(|(lane, (_, &index))| (lane, Fault::OutOfBounds { index, length })),
            );
        }
        let is_write =
            access.any(Access::WRITE) && module[node].kind != Kind::Atomic(memory, Op::AtomicLoad);
        self.flag(node, is_write, faults.into_iter());
        Ran::NotYet
    }

    /// Whether a read of some memory could find that its array is not filled yet.
    fn may_be_unfilled(&self, memory: MemoryId) -> bool {
        let module = self.now.module;
        let access = module[self.now.dispatch.kernel].usage.access(memory);
        matches!(module[memory].space, Space::Shared { .. })
            && module[memory].origin.file == 0
            && access.any(Access::STORE)
            && !access.any(Access::ATOMIC)
    }

    pub(super) fn load(&mut self, memory: MemoryId, width: Width) -> Ran {
        let (result, address) = (self.instruction.result, self.instruction.args[0]);
        let cells = &self.storage[self.slots[memory.index()]].cells;
        if cells.is_clean() && self.shadows.are_clean(&[address]) {
            self.shadows.clear(result);
        } else {
            let addresses = self.registers.get(address);
            let mut marks = vec![0; addresses.len()];
            self.shadows.bounds.write(result, |plane, lanes| {
                let each = addresses.iter().zip(plane.get(address)).zip(&mut marks);
                lanes.extend(each.map(|((&address, own), mark)| {
                    let cell = cells.load(width, address);
                    *mark = cell.mark;
                    if own.is_exact() {
                        cell.bound()
                    } else {
                        Bound::open(own.blame)
                    }
                }));
            });
            let notes = &mut self.tracker.leeway.notes;
            self.shadows.marks.write(result, |plane, lanes| {
                lanes.extend(
                    marks
                        .iter()
                        .zip(plane.get(address))
                        .map(|(&mark, &own)| notes.union(mark, own)),
                );
            });
        }
        if self.may_be_unfilled(memory) {
            self.note_unwritten(memory, width);
        }
        Ran::NotYet
    }

    fn filling(&mut self, slot: usize) -> Filling {
        let mut filling = self.tracker.fillings.remove(&slot).unwrap_or_default();
        filling
            .uses
            .resize(self.storage[slot].live().len(), Use::Untouched);
        filling
    }

    fn note_unwritten(&mut self, memory: MemoryId, width: Width) {
        let slot = self.slots[memory.index()];
        let mut filling = self.filling(slot);
        let mut unwritten = Vec::new();
        let lanes = self
            .registers
            .get(self.instruction.mask)
            .iter()
            .zip(self.registers.get(self.instruction.args[0]));
        for (lane, (&running, &address)) in lanes.enumerate() {
            let offset = (address as usize).saturating_mul(width.bytes());
            if let Some(used) = filling
                .uses
                .get_mut(offset)
                .filter(|used| running != 0 && **used != Use::Written)
            {
                *used = Use::Read;
                unwritten.extend(filling.is_filled.then_some((lane, offset)));
            }
        }
        for (lane, offset) in unwritten {
            let index = (offset / self.now.module[memory].element.bytes()) as u32;
            let mark = self.note(self.instruction.site.node, Fault::Unwritten { index }, lane);
            self.shadows.marks.set(self.instruction.result, lane, mark);
        }
        self.tracker.fillings.insert(slot, filling);
    }

    fn note_written(&mut self, slot: usize, width: Width) {
        let args = &self.instruction.args;
        let is_data = !matches!(
            self.code.inputs.get(args[2] as usize),
            Some(Input::Const(_))
        );
        let mut filling = self.filling(slot);
        for lane in self.registers.running(args[0]) {
            let offset = (self.registers.get(args[1])[lane] as usize).saturating_mul(width.bytes());
            if let Some(used) = filling.uses.get_mut(offset) {
                filling.is_filled |= is_data && *used == Use::Untouched;
                *used = Use::Written;
            }
        }
        self.tracker.fillings.insert(slot, filling);
    }

    pub(super) fn store(&mut self, memory: MemoryId, width: Width) -> Ran {
        let slot = self.slots[memory.index()];
        if self.may_be_unfilled(memory) {
            self.note_written(slot, width);
        }
        if self.storage[slot].cells.is_clean() && self.shadows.are_clean(&self.instruction.args) {
            return Ran::NotYet;
        }
        for lane in 0..self.registers.lanes() {
            let mask = self.arg(0, lane);
            if mask.may_run() {
                let (address, value) = (self.arg(1, lane), self.arg(2, lane));
                self.write(slot, width, [mask, address, value], lane);
            }
        }
        Ran::Yes
    }

    fn read(&self, slot: usize, width: Width, address: u32) -> Tracked {
        let mut bits = [0];
        self.storage[slot].load(width, &[address], &mut bits);
        self.storage[slot]
            .cells
            .load(width, address)
            .tracked(bits[0])
    }

    /// Stores in one lane, and gives what the cell then holds.
    fn write(
        &mut self,
        slot: usize,
        width: Width,
        [mask, address, value]: [Tracked; 3],
        lane: usize,
    ) -> Tracked {
        let at = address.near.bits;
        let mut new = match mask.is_exact() {
            true => Tracked {
                mark: self.tracker.leeway.notes.union(mask.mark, value.mark),
                ..value
            },
            false => self.either_stored(width, [mask, value, self.read(slot, width, at)], lane),
        };
        if self.shadows.open_loops > 0 {
            new = new.resting_on(mask);
        }
        new.mark = self.tracker.leeway.notes.union(new.mark, address.mark);
        let storage = &mut self.storage[slot];
        storage.store(width, &[1], &[at], &[new.near.bits]);
        storage.cells.store(width, at, new);
        if !address.is_exact() {
            storage.cells.open_around(width, address.near);
        }
        new
    }

    fn either_stored(
        &mut self,
        width: Width,
        [mask, value, old]: [Tracked; 3],
        lane: usize,
    ) -> Tracked {
        let mut lane = self.lane(lane);
        if width != Width::Half {
            return lane.prim(Prim::Select, &[mask, value, old]);
        }
        let [value, old] = [value, old].map(|bits| lane.prim(Prim::FromHalfBits, &[bits]));
        let either = lane.prim(Prim::Select, &[mask, value, old]);
        lane.prim(Prim::ToHalfBits, &[either])
    }

    pub(super) fn atomic(&mut self, memory: MemoryId, op: Op, scalar: Scalar) -> Ran {
        let (slot, args) = (self.slots[memory.index()], &self.instruction.args);
        self.shadows.clear(self.instruction.result);
        let is_sure = !scalar.is_float() && !matches!(self.tracker.doubt, Doubt::Order(_));
        if is_sure && self.storage[slot].cells.is_clean() && self.shadows.are_clean(args) {
            return Ran::NotYet;
        }
        let is_sum = scalar.is_float() && matches!(op, Op::AtomicAdd | Op::AtomicSub);
        for lane in 0..self.registers.lanes() {
            let (mask, address) = (self.arg(0, lane), self.arg(1, lane));
            let at = address.near.bits;
            let is_within = (at as usize) < self.storage[slot].live().len() / 4;
            if !mask.may_run() || (!is_within && address.is_exact()) {
                self.set_result(lane, Tracked::default());
                continue;
            }
            let mut old = self.read(slot, Width::Word, at);
            let doubt = self.doubt_at(
                memory,
                at as usize * 4 / self.now.module[memory].element.bytes(),
            );
            self.set_result(lane, old.resting_on(address).within(doubt));
            if op == Op::AtomicLoad {
                continue;
            }
            let sum = self
                .tracker
                .sums
                .get(&(slot, at))
                .filter(|sum| is_sum && sum.radius == old.near.bound.radius);
            old.near.bound = sum.copied().unwrap_or(old.near.bound);
            let values = [self.arg(2, lane), self.arg(args.len() - 1, lane)];
            let value = updated(&mut self.lane(lane), op, scalar, old, values);
            let commutes = self
                .code
                .ordered(memory)
                .is_none_or(|ordered| ordered.commutes);
            let new = self.write(
                slot,
                Width::Word,
                [mask, address, value.within(doubt.filter(|_| !commutes))],
                lane,
            );
            if is_sum {
                self.tracker.sums.insert((slot, at), new.near.bound);
            }
        }
        Ran::Yes
    }

    /// For an extension that changes an element by no more than a `bound` says. Gives the bound of
    /// what it makes of that element.
    pub(super) fn update_element(
        &mut self,
        memory: MemoryId,
        index: Tracked,
        bound: Bound,
    ) -> Bound {
        let stride = self.now.module[memory].element.bytes();
        let cells = &mut self.storage[self.slots[memory.index()]].cells;
        let first = (index.near.bits as usize).saturating_mul(stride);
        let offsets = || (first..first.saturating_add(stride)).step_by(4);
        let held = offsets()
            .map(|offset| cells.at(offset).bound())
            .fold(Bound::EXACT, Bound::wider);
        let bound = if held.is_exact() {
            bound
        } else {
            Bound::open(held.blame)
        };
        for offset in offsets() {
            cells.set(offset, Cell::of(bound, 0));
        }
        if !index.is_exact() {
            cells.open(index.near.bound.blame);
        }
        bound
    }

    pub(super) fn truncate(&mut self, memory: MemoryId) -> Ran {
        for lane in 0..self.registers.lanes() {
            let (mask, length) = (self.arg(0, lane), self.arg(1, lane));
            let widest = mask.near.bound.wider(length.near.bound);
            if mask.may_run() && !widest.is_exact() {
                self.storage[self.slots[memory.index()]].cells.length = Some(widest.blame);
            }
            if mask.near.bits != 0 {
                self.tracker.leeway.notes.reach(mask.mark);
                self.tracker.leeway.notes.reach(length.mark);
            }
        }
        Ran::NotYet
    }

    /// Gives what is tracked of the line of each lane that writes one.
    pub fn log(&mut self, log: Log) -> Vec<Cell> {
        let mut lines = Vec::new();
        for lane in 0..self.registers.lanes() {
            let mask = self.arg(0, lane);
            if !mask.is_exact() {
                self.tracker.leeway.unsure_logs[log as usize].get_or_insert(mask.near.bound.blame);
            }
            if mask.near.bits == 0 {
                continue;
            }
            self.tracker.leeway.surely_fails |= log == Log::Failures && mask.is_exact();
            let (mut widest, mut mark) = (Bound::EXACT, mask.mark);
            for position in 1..self.instruction.args.len() {
                let value = self.arg(position, lane);
                widest = widest.wider(value.near.bound);
                mark = self.tracker.leeway.notes.union(mark, value.mark);
            }
            self.tracker.leeway.notes.reach(mark);
            lines.push(Cell::of(widest, mark));
        }
        lines
    }

    /// Open, if the run doubts the order in which atomics come to an element.
    pub(super) fn doubt_at(&self, memory: MemoryId, index: usize) -> Option<Bound> {
        let Doubt::Order(contended) = self.tracker.doubt else {
            return None;
        };
        self.code.ordered(memory)?;
        let is_contended = *contended.get(&self.slots[memory.index()])?.get(index)?;
        is_contended
            .then(|| Bound::open(Blame::decision(self.instruction.site.node, Measure::Whole)))
    }
}

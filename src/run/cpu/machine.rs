//! Runs one pass, a batch of workgroups at a time.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::atomics::atomic;
use super::code::*;
use super::findings::Moment;
use super::lanes::Registers;
use super::subgroups::Membership;
use super::track::{Ran, Shadows, Step};
use super::watch::Reach;
use super::{Options, Schedule, World};
use crate::base::diagnostic::Result;
use crate::base::sorting::Sorting;
use crate::ir::Builtin;
use crate::middle::eval::Prim;
use crate::middle::eval::bound::Bound;
use crate::middle::typed::*;
use crate::run::launch::{Dispatch, Fill, position};
use crate::run::outcome::Record;

/// The fuel that working out one bound takes.
const TRACKING_COST: i64 = 15;

pub(super) struct Machine<'r> {
    module: &'r Module,
    pub code: Rc<Code>,
    pub dispatch: Dispatch,
    kernel: &'r Kernel,
    pub pass: u32,
    subgroups: Membership,
    pub registers: Registers,
    pub shadows: Shadows,
    schedule: Schedule,
    /// The lanes, in the order in which they take their turns.
    lane_order: Vec<usize>,
    /// By memory.
    pub slots: Vec<usize>,
    shared: Vec<usize>,
    /// The `lid` of each invocation of a workgroup, by axis.
    lids: [Vec<u32>; 3],
    pub groups_in_batch: u64,
    /// How many times each batch runs, each with a share of its lanes.
    turns: usize,
    /// The batches that have ended, then the turns of this one, and its next instruction once a turn
    /// has begun.
    pub batch: u64,
    turn: usize,
    pub counter: Option<usize>,
}

impl<'r> Machine<'r> {
    pub fn new(
        module: &'r Module,
        code: Rc<Code>,
        dispatch: Dispatch,
        pass: u32,
        options: Options,
        world: &mut World,
    ) -> Result<Machine<'r>> {
        let kernel = &module[dispatch.kernel];
        let mut slots: Vec<usize> = (0..module.memories.len()).collect();
        for bound in &dispatch.buffers {
            slots[bound.memory.index()] = bound.slot;
        }
        let used = kernel.usage.memories.iter().map(|used| used.0);
        let shared: Vec<usize> = used
            .filter(|&memory| matches!(module[memory].space, Space::Shared { .. }))
            .map(MemoryId::index)
            .collect();
        for &slot in &shared {
            let storage = &mut world.storage[slot];
            storage.fill(storage.length, &Fill::Zero)?;
        }
        // Workgroups whose invocations never meet can share a batch. Lanes wait on each other's
        // loops, so those get fewer. With checks the code has no say, so that the debugger's
        // batches are those of the race finder.
        let cooperates =
            kernel.usage.barriers || kernel.usage.uses_subgroups() || !shared.is_empty();
        let wanted = if cooperates || options.schedule.turns.is_some() {
            1
        } else if kernel.usage.loops || (code.registers > 256 && !options.checks) {
            128
        } else {
            512
        };
        let groups_in_batch = u64::from(wanted / kernel.invocations())
            .min(dispatch.workgroups())
            .max(1);
        let lanes = groups_in_batch as usize * kernel.invocations() as usize;
        let registers = Registers::new(code.registers, lanes)?;
        let shadows = Shadows::new(
            if options.checks { code.registers } else { 0 },
            registers.lanes(),
        );
        let lids = [0, 1, 2].map(|axis| {
            (0..kernel.invocations())
                .map(|number| position(number, kernel.workgroup)[axis])
                .collect()
        });
        let mut machine = Machine {
            module,
            code,
            subgroups: Membership::new(
                options.subgroups,
                dispatch.kernel.index(),
                kernel.invocations() as usize,
            )?,
            dispatch,
            kernel,
            pass,
            lane_order: options.schedule.order.lanes(registers.lanes()),
            registers,
            shadows,
            schedule: options.schedule,
            turns: options
                .schedule
                .turns
                .filter(|_| !cooperates)
                .unwrap_or(1)
                .min(lanes),
            slots,
            shared,
            lids,
            groups_in_batch,
            batch: 0,
            turn: 0,
            counter: None,
        };
        machine.fill_steady_inputs(world);
        if let Some(watcher) = &mut world.watcher {
            watcher.begin_pass();
        }
        Ok(machine)
    }

    pub fn invocations(&self) -> u64 {
        self.dispatch.workgroups() * u64::from(self.kernel.invocations())
    }

    fn batches(&self) -> u64 {
        self.dispatch.workgroups().div_ceil(self.groups_in_batch)
    }

    fn first_group(&self) -> u64 {
        self.schedule.order.at(self.batch, self.batches()) * self.groups_in_batch
    }

    /// The number of the batch's first invocation.
    pub fn first(&self) -> u64 {
        self.first_group() * u64::from(self.kernel.invocations())
    }

    /// The invocations that have ended.
    pub fn finished(&self) -> u64 {
        self.batch * self.groups_in_batch * u64::from(self.kernel.invocations())
    }

    fn fill_steady_inputs(&mut self, world: &World) {
        for (register, &input) in (0..).zip(&self.code.inputs) {
            let lanes = self.registers.get_mut(register);
            match input {
                Input::Const(bits) => lanes.fill(bits),
                Input::Param(param, word) => lanes.fill(
                    self.dispatch
                        .param(param)
                        .get(usize::from(word))
                        .map_or(0, |&bits| bits),
                ),
                Input::Length(memory) if let Some(bound) = self.dispatch.buffer(memory) => {
                    lanes.fill(if bound.is_shortened {
                        world.storage[bound.slot].length
                    } else {
                        bound.length
                    });
                    if let Some(blame) = world.storage[bound.slot].cells.length {
                        let count = lanes.len();
                        self.shadows.bounds.write(register, |_, bounds| {
                            bounds.resize(count, Bound::open(blame))
                        });
                    }
                }
                Input::Builtin(Builtin::Groups, axis) => {
                    lanes.fill(self.dispatch.groups[usize::from(axis)])
                }
                Input::Builtin(Builtin::GroupSize, axis) => {
                    lanes.fill(self.kernel.workgroup[usize::from(axis)])
                }
                Input::Builtin(Builtin::LocalIndex, _) => {
                    for (lane, number) in
                        lanes.iter_mut().zip((0..self.kernel.invocations()).cycle())
                    {
                        *lane = number;
                    }
                }
                Input::Builtin(Builtin::SubgroupSize, _) => lanes.fill(self.subgroups.size),
                Input::Builtin(Builtin::Lane, _) => {
                    for (lane, &member) in self
                        .subgroups
                        .members
                        .iter()
                        .flat_map(|members| members.iter().enumerate())
                    {
                        lanes[member] = lane as u32;
                    }
                }
                Input::Builtin(Builtin::Lid, axis) => lanes
                    .iter_mut()
                    .zip(self.lids[usize::from(axis)].iter().cycle())
                    .for_each(|(lane, &id)| *lane = id),
                _ => {}
            }
        }
    }

    fn begin_batch(&mut self, world: &mut World) {
        let size = self.kernel.invocations() as usize;
        let (first, first_group) = (self.first() as u32, self.first_group());
        let groups = self.dispatch.groups;
        let used = self
            .groups_in_batch
            .min(self.dispatch.workgroups() - first_group) as usize
            * size;
        for (register, &input) in (0..).zip(&self.code.inputs) {
            let (lanes, spare) = self.registers.get_mut(register).split_at_mut(used);
            match input {
                Input::Active if self.turns > 1 => {
                    let order = self.lane_order.iter().filter(|&&lane| lane < used);
                    for (position, &lane) in order.enumerate() {
                        lanes[lane] = u32::from(position * self.turns / used == self.turn);
                    }
                }
                Input::Active => {
                    lanes.fill(1);
                    spare.fill(0);
                }
                Input::Builtin(Builtin::Invocation, _) => lanes
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(lane, number)| *lane = first + number),
                Input::Builtin(builtin @ (Builtin::Wid | Builtin::Gid), axis) => {
                    let axis = usize::from(axis);
                    for (lanes, group) in lanes.chunks_mut(size).zip(first_group..) {
                        let wid = position(group as u32, groups)[axis];
                        let corner = wid * self.kernel.workgroup[axis];
                        match builtin {
                            Builtin::Wid => lanes.fill(wid),
                            _ => lanes
                                .iter_mut()
                                .zip(&self.lids[axis])
                                .for_each(|(lane, lid)| *lane = corner + lid),
                        }
                    }
                }
                _ => {}
            }
        }
        for &slot in &self.shared {
            world.storage[slot].clear();
        }
        if let Some(tracker) = &mut world.tracker {
            tracker.fillings.clear();
            if !self.shared.is_empty() {
                tracker
                    .sums
                    .retain(|(slot, _), _| !self.shared.contains(slot));
            }
        }
        if let Some(watcher) = &mut world.watcher {
            watcher.begin_batch();
        }
    }

    /// Breaks when the pass has ended, and otherwise returns when the fuel has, or at a pause.
    pub fn run(&mut self, world: &mut World<'r>, fuel: &mut i64) -> Result<ControlFlow<()>> {
        let (code, lanes) = (self.code.clone(), self.registers.lanes() as i64);
        while self.batch < self.batches() {
            let first = self.first() as u32;
            let mut counter = self.counter.take().unwrap_or_else(|| {
                self.begin_batch(world);
                0
            });
            while let Some(instruction) = code.instructions.get(counter) {
                if *fuel <= 0 {
                    self.counter = Some(counter);
                    return Ok(ControlFlow::Continue(()));
                }
                (counter, *fuel) = (counter + 1, *fuel - lanes);
                if self
                    .step(instruction, first, world)
                    .is_some_and(|mut step| step.track() == Ran::Yes)
                {
                    *fuel -= TRACKING_COST * lanes;
                    continue;
                }
                let (args, is_tracked) = (&instruction.args, world.tracker.is_some());
                match instruction.action {
                    Action::Prim(prim) => self.registers.prim(prim, instruction.result, args),
                    Action::Jump(target) => counter = target as usize,
                    Action::JumpIfNone(target) => {
                        if self.registers.is_clear(args[0])
                            && !(is_tracked && self.shadows.is_unsure(args[0]))
                        {
                            counter = target as usize;
                        }
                    }
                    Action::EndLoop(target) => {
                        if self.registers.is_clear(args[0])
                            && !self.shadows.repeats(&mut self.registers, args)
                        {
                            counter = target as usize;
                        }
                    }
                    Action::Pause(_) => {
                        (self.counter, *fuel) = (Some(counter), 0);
                        return Ok(ControlFlow::Continue(()));
                    }
                    _ => self.execute(instruction, first, world)?,
                }
            }
            self.turn = (self.turn + 1) % self.turns;
            self.batch += u64::from(self.turn == 0);
            // Every later workgroup might run its loop to the limit too.
            if self.kernel.usage.open_loops && !world.logs[Log::Failures as usize].is_empty() {
                break;
            }
        }
        for &slot in &self.slots {
            world.storage[slot].length = world.storage[slot].next_length;
            world.storage[slot].cells.end_pass();
        }
        if let Some(tracker) = &mut world.tracker {
            tracker.sums.clear();
        }
        Ok(ControlFlow::Break(()))
    }

    /// An instruction as the tracker sees it, if there is one.
    #[inline(always)]
    fn step<'s>(
        &'s mut self,
        instruction: &'s Instruction,
        first: u32,
        world: &'s mut World<'r>,
    ) -> Option<Step<'s, 'r>> {
        Some(Step {
            tracker: world.tracker.as_mut()?,
            instruction,
            code: &self.code,
            now: Moment {
                module: self.module,
                dispatch: &self.dispatch,
                pass: self.pass,
                first,
            },
            registers: &mut self.registers,
            shadows: &mut self.shadows,
            storage: &mut world.storage,
            slots: &self.slots,
            subgroups: &self.subgroups,
        })
    }

    fn log(
        &mut self,
        instruction: &Instruction,
        message: MessageId,
        first: u32,
        world: &mut World<'r>,
    ) {
        let (log, args) = (Log::of(&self.module[message]), &instruction.args);
        let mut widest = self
            .step(instruction, first, world)
            .map(|mut step| step.log(log))
            .unwrap_or_default()
            .into_iter();
        let records = &mut world.logs[log as usize];
        if records.len() >= log.capacity() {
            records.order_by(|record| record.key);
            records.truncate(log.kept() + 1);
        }
        records.extend(self.registers.running(args[0]).map(|lane| {
            Record {
                key: (self.pass, first + lane as u32),
                message,
                words: args[1..]
                    .iter()
                    .map(|&word| self.registers.get(word)[lane])
                    .collect(),
                widest: widest.next().unwrap_or_default(),
            }
        }));
    }

    fn execute(
        &mut self,
        instruction: &Instruction,
        first: u32,
        world: &mut World<'r>,
    ) -> Result<()> {
        let result = instruction.result;
        let args = &instruction.args[..];
        let (registers, slots) = (&mut self.registers, &self.slots);
        match instruction.action {
            Action::ShiftAll(prim) => registers.shift_all(prim, result, args),
            Action::Tag | Action::Doubt => registers.prim(Prim::Copy, result, args),
            Action::Pick => registers.pick(result, args[0], &args[1..]),
            Action::Put => registers.put([args[0], args[1], args[2]], &args[3..]),
            Action::Subgroup(op, scalar, word) => {
                let sources = registers.get(args[args.len() - 1]).to_vec();
                let (values, results) = registers.pair(args[0], result);
                self.subgroups
                    .apply(op, scalar, word, values, &sources, results);
            }
            Action::Load(memory, width) => {
                let (addresses, results) = registers.pair(args[0], result);
                world.storage[slots[memory.index()]].load(width, addresses, results);
            }
            Action::Store(memory, width) => {
                let [mask, addresses, values] =
                    [0, 1, 2].map(|position| registers.get(args[position]));
                world.storage[slots[memory.index()]].store(width, mask, addresses, values);
            }
            Action::Atomic(memory, op, scalar) => {
                let words = world.storage[slots[memory.index()]]
                    .live_mut()
                    .as_chunks_mut()
                    .0;
                atomic(
                    registers,
                    words,
                    (op, scalar),
                    result,
                    args,
                    &self.lane_order,
                );
            }
            Action::Truncate(memory) => {
                let length = &mut world.storage[slots[memory.index()]].next_length;
                *length = registers
                    .running(args[0])
                    .map(|lane| registers.get(args[1])[lane])
                    .fold(*length, u32::min);
            }
            Action::Log(message) => self.log(instruction, message, first, world),
            Action::Opaque(id) => self.opaque(id, args, world),
            Action::Barrier(op) if let Some(watcher) = &mut world.watcher => {
                watcher.barrier(op, registers.get(args[0]))
            }
            Action::Watch(node, cells)
                if let Some(watcher) = &mut world.watcher
                    && let Some((memory, _)) = self.module.access(node) =>
            {
                let now = Moment {
                    module: self.module,
                    dispatch: &self.dispatch,
                    pass: self.pass,
                    first,
                };
                let slot = slots[memory.index()];
                let [mask, indices, firsts] =
                    [0, 1, 2].map(|position| registers.get(args[position]));
                let (length, is_ordered) = (
                    world.storage[slot].length,
                    self.code.ordered(memory).is_some(),
                );
                watcher.access(
                    &now,
                    &Reach {
                        node,
                        slot,
                        length,
                        is_ordered,
                        mask,
                        indices,
                        firsts,
                        cells,
                    },
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    fn opaque(&mut self, id: Id, args: &[Register], world: &mut World) {
        let Kind::Opaque(extension, memory) = self.module[id].kind else {
            return;
        };
        let (operands, results) = args[1..].split_at(args.len() - 1 - self.module[id].ty.words());
        let extension = &self.module.extensions[extension as usize];
        for &lane in &self.lane_order {
            let values: Vec<u32> = operands
                .iter()
                .map(|&word| self.registers.get(word)[lane])
                .collect();
            let mut result = vec![0; results.len()];
            match memory {
                _ if self.registers.get(args[0])[lane] == 0 => {}
                None => extension.evaluate(&mut [], &values, &mut result),
                Some(memory) => {
                    let element = self.module[memory].element;
                    if let Some(bytes) =
                        world.storage[self.slots[memory.index()]].element_mut(values[0])
                    {
                        let mut words = element.decode(bytes);
                        extension.evaluate(&mut words, &values[1..], &mut result);
                        bytes.copy_from_slice(&element.encode(&words));
                    }
                }
            }
            for (&register, word) in results.iter().zip(result) {
                self.registers.get_mut(register)[lane] = word;
            }
        }
    }
}

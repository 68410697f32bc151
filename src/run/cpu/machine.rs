//! Runs one pass, a batch of workgroups at a time.

use std::ops::ControlFlow;
use std::rc::Rc;

use super::atomics::atomic;
use super::code::*;
use super::findings::Moment;
use super::lanes::Registers;
use super::subgroups::Membership;
use super::watch::Reach;
use super::{Options, World};
use crate::base::diagnostic::Result;
use crate::ir::Builtin;
use crate::middle::typed::*;
use crate::run::launch::{Dispatch, Fill, position};
use crate::run::outcome::Record;

pub(super) struct Machine<'r> {
    module: &'r Module,
    pub code: Rc<Code>,
    pub dispatch: Dispatch,
    kernel: &'r Kernel,
    pub pass: u32,
    subgroups: Membership,
    pub registers: Registers,
    /// By memory.
    pub slots: Vec<usize>,
    shared: Vec<usize>,
    /// The `lid` of each invocation of a workgroup, by axis.
    lids: [Vec<u32>; 3],
    pub groups_in_batch: u64,
    /// The batch's first workgroup, and its next instruction once it has begun.
    pub first_group: u64,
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
        let wanted = if cooperates {
            1
        } else if kernel.usage.loops || (code.registers > 256 && !options.checks) {
            128
        } else {
            512
        };
        let groups_in_batch = u64::from(wanted / kernel.invocations())
            .min(dispatch.workgroups())
            .max(1);
        let registers = Registers::new(
            code.registers,
            groups_in_batch as usize * kernel.invocations() as usize,
        )?;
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
            registers,
            slots,
            shared,
            lids,
            groups_in_batch,
            first_group: 0,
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

    /// Also the number of the batch's first invocation.
    pub fn finished(&self) -> u64 {
        self.first_group * u64::from(self.kernel.invocations())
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
        let first = self.finished() as u32;
        let groups = self.dispatch.groups;
        let used = self
            .groups_in_batch
            .min(self.dispatch.workgroups() - self.first_group) as usize
            * size;
        for (register, &input) in (0..).zip(&self.code.inputs) {
            let (lanes, spare) = self.registers.get_mut(register).split_at_mut(used);
            match input {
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
                    for (lanes, group) in lanes.chunks_mut(size).zip(self.first_group..) {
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
            world.storage[slot].bytes.to_mut().fill(0);
        }
        if let Some(watcher) = &mut world.watcher {
            watcher.begin_batch();
        }
    }

    /// Breaks when the pass has ended, and otherwise returns when the fuel has, or at a pause.
    pub fn run(&mut self, world: &mut World, fuel: &mut i64) -> Result<ControlFlow<()>> {
        let (code, lanes) = (self.code.clone(), self.registers.lanes() as i64);
        while self.first_group < self.dispatch.workgroups() {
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
                match instruction.action {
                    Action::Prim(prim) => {
                        self.registers
                            .prim(prim, instruction.result, &instruction.args)
                    }
                    Action::Jump(target) => counter = target as usize,
                    Action::JumpIfNone(target) if self.registers.is_clear(instruction.args[0]) => {
                        counter = target as usize
                    }
                    Action::JumpIfNone(_) => {}
                    Action::Pause(_) => {
                        (self.counter, *fuel) = (Some(counter), 0);
                        return Ok(ControlFlow::Continue(()));
                    }
                    _ => self.execute(instruction, world)?,
                }
            }
            self.first_group += self.groups_in_batch;
            // Every later workgroup might run its loop to the limit too.
            if self.kernel.usage.open_loops && !world.logs[Log::Failures as usize].is_empty() {
                break;
            }
        }
        for &slot in &self.slots {
            world.storage[slot].length = world.storage[slot].next_length;
        }
        Ok(ControlFlow::Break(()))
    }

    fn execute(&mut self, instruction: &Instruction, world: &mut World) -> Result<()> {
        let result = instruction.result;
        let args = &instruction.args[..];
        let first = self.finished() as u32;
        let (registers, slots) = (&mut self.registers, &self.slots);
        match instruction.action {
            Action::ShiftAll(prim) => registers.shift_all(prim, result, args),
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
                atomic(registers, words, op, scalar, result, args);
            }
            Action::Truncate(memory) => {
                let length = &mut world.storage[slots[memory.index()]].next_length;
                *length = registers
                    .running(args[0])
                    .map(|lane| registers.get(args[1])[lane])
                    .fold(*length, u32::min);
            }
            Action::Log(message) => {
                let log = Log::of(&self.module[message]);
                let records = &mut world.logs[log as usize];
                if records.len() >= log.capacity() {
                    records.sort_by_key(|record| record.key);
                    records.truncate(log.kept() + 1);
                }
                records.extend(registers.running(args[0]).map(|lane| {
                    let words = args[1..]
                        .iter()
                        .map(|&word| registers.get(word)[lane])
                        .collect();
                    Record {
                        key: (self.pass, first + lane as u32),
                        message,
                        words,
                    }
                }));
            }
            Action::Opaque(id) => self.opaque(id, args, world),
            Action::Barrier(_) | Action::Watch(..) | Action::Suspect(_)
                if let Some(watcher) = &mut world.watcher =>
            {
                let now = Moment {
                    module: self.module,
                    dispatch: &self.dispatch,
                    pass: self.pass,
                    first,
                    mask: registers.get(args[0]),
                };
                match instruction.action {
                    Action::Watch(node, cells)
                        if let Some((memory, _)) = self.module.access(node) =>
                    {
                        let slot = slots[memory.index()];
                        let (indices, firsts) = (registers.get(args[1]), registers.get(args[2]));
                        let length = world.storage[slot].length;
                        watcher.access(
                            &now,
                            &Reach {
                                node,
                                slot,
                                length,
                                indices,
                                firsts,
                                cells,
                            },
                        )?;
                    }
                    Action::Suspect(id) => watcher.reporter.suspect(&now, id),
                    Action::Barrier(op) => watcher.barrier(&now, op),
                    _ => {}
                }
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
        for lane in 0..self.registers.lanes() {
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

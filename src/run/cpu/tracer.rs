//! A run that pauses, for the debugger. It goes from batch to batch at full speed, and in detail
//! through those asked for.

use std::rc::Rc;

use super::code::{Action, Code, Register};
use super::compile::compile_pausing;
use super::lanes::Registers;
use super::machine::Machine;
use super::memory::Storage;
use super::points::{Event, Point, Points};
use super::track::Shadows;
use super::{Options, Run};
use crate::base::diagnostic::{Code as Problem, Result};
use crate::middle::eval::bound::Measure;
use crate::middle::typed::*;
use crate::run::launch::{Dispatch, Plan};
use crate::run::outcome::Invocation;

type Traced = (Rc<Code>, Rc<Points>);

pub(crate) struct Tracer<'r> {
    run: Run<'r>,
    /// By kernel: the brief code, and the detailed code once it has been needed.
    codes: Vec<[Option<Traced>; 2]>,
    is_detailed: bool,
}

/// All that a batch changes.
pub(crate) struct Saved<'r> {
    registers: Registers,
    shadows: Shadows,
    counter: Option<usize>,
    storage: Vec<(usize, Storage<'r>)>,
}

impl<'r> Tracer<'r> {
    pub fn new(module: &'r Module, plan: &'r Plan<'r>, subgroup_size: u32) -> Tracer<'r> {
        let mut run = Run::new(module, plan, Options::bounding(subgroup_size.into()));
        let mut codes = vec![[None, None]; module.kernels.len()];
        // After a question, any kernel may come.
        let planned = plan.dispatches().map(|dispatch| dispatch.kernel);
        let kernels = (0..).map(KernelId).zip(&module.kernels);
        let later =
            kernels.filter(|(_, kernel)| plan.question.is_some() && kernel.interface.is_none());
        for kernel in planned.chain(later.map(|(id, _)| id)) {
            let compile = || compile_pausing::<false>(module, &module[kernel], run.options);
            let brief = codes[kernel.index()][0].get_or_insert_with(|| shared(compile()));
            run.codes[kernel.index()] = Some(brief.0.clone());
        }
        run.world.watcher = None;
        Tracer {
            run,
            codes,
            is_detailed: false,
        }
    }

    /// Runs to the start of the next batch. Says whether there is one.
    pub fn next_batch(&mut self) -> Result<bool> {
        while self.run.advance(u64::MAX)?.is_continue() {
            // A new pass starts with its brief code.
            let (code, kernel) = (&self.machine().code, self.dispatch().kernel.index());
            self.is_detailed = self.codes[kernel][1]
                .as_ref()
                .is_some_and(|detailed| Rc::ptr_eq(&detailed.0, code));
            if let Event::Begin = self.point().event {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// At the start of a batch, chooses whether it and the rest of its pass pause at every event.
    pub fn set_detailed(&mut self, wanted: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_detailed, wanted) == wanted {
            return Ok(());
        }
        let (module, options, dispatch) =
            (self.run.module, self.run.options, self.dispatch().clone());
        let &Machine { pass, batch, .. } = self.machine();
        let compile = || {
            shared(compile_pausing::<true>(
                module,
                &module[dispatch.kernel],
                options,
            ))
        };
        let code = self.codes[dispatch.kernel.index()][usize::from(wanted)]
            .get_or_insert_with(compile)
            .0
            .clone();
        self.run
            .machine
            .insert(Machine::new(
                module,
                code,
                dispatch,
                pass,
                options,
                &mut self.run.world,
            )?)
            .batch = batch;
        self.next_event().map(drop)
    }

    /// Runs to the next pause within the batch, which must not have ended.
    pub fn next_event(&mut self) -> Result<Event> {
        self.run.advance(u64::MAX).map(|_| self.point().event)
    }

    fn machine(&self) -> &Machine<'r> {
        self.run.machine.as_ref().expect("a pause is within a pass")
    }

    pub fn dispatch(&self) -> &Dispatch {
        &self.machine().dispatch
    }

    pub fn pass(&self) -> u32 {
        self.machine().pass
    }

    /// The numbers of the batch's invocations, from that of lane 0.
    pub fn invocations(&self) -> std::ops::Range<u64> {
        let (machine, size) = (
            self.machine(),
            self.run.module[self.dispatch().kernel].invocations(),
        );
        machine.first()
            ..machine
                .invocations()
                .min(machine.first() + machine.groups_in_batch * u64::from(size))
    }

    pub fn points(&self) -> &Rc<Points> {
        let code = &self.codes[self.dispatch().kernel.index()][usize::from(self.is_detailed)];
        &code.as_ref().expect("it is running").1
    }

    fn pause(&self) -> (usize, &[Register]) {
        let machine = self.machine();
        let instruction = &machine.code.instructions[machine.counter.unwrap_or(1) - 1];
        let Action::Pause(point) = instruction.action else {
            unreachable!("the fuel never runs out")
        };
        (point as usize, &instruction.args)
    }

    pub fn point_number(&self) -> usize {
        self.pause().0
    }

    pub fn point(&self) -> &Point {
        &self.points().list[self.point_number()]
    }

    /// For each lane, whether the pause is for it.
    pub fn mask(&self) -> &[u32] {
        self.machine().registers.get(self.pause().1[0])
    }

    /// At an access, each lane's index.
    pub fn indices(&self) -> &[u32] {
        self.machine().registers.get(self.pause().1[1])
    }

    /// At an access, each lane's offset in its element.
    pub fn offsets(&self) -> &[u32] {
        self.machine().registers.get(self.pause().1[2])
    }

    /// What the pause shows of one lane.
    pub fn shown(&self, lane: usize) -> impl Iterator<Item = u32> {
        self.pause().1[1..]
            .iter()
            .map(move |&register| self.machine().registers.get(register)[lane])
    }

    /// How far a device's floats may lie from those of [`Tracer::shown`].
    pub fn shown_radii(&self, lane: usize) -> Vec<f32> {
        self.radii(&self.pause().1[1..], lane).collect()
    }

    fn kept_registers(&self, from: usize) -> &[Register] {
        let end = self.machine().code.instructions.last();
        end.map_or(&[], |end| &end.args[1 + from..])
    }

    /// One lane of the kept registers, from some position on.
    pub fn kept(&self, from: usize, lane: usize) -> impl Iterator<Item = u32> {
        self.kept_registers(from)
            .iter()
            .map(move |&register| self.machine().registers.get(register)[lane])
    }

    /// How far a device's floats may lie from those of [`Tracer::kept`].
    pub fn kept_radii(&self, from: usize, lane: usize) -> impl Iterator<Item = f32> {
        self.radii(self.kept_registers(from), lane)
    }

    fn radii(&self, registers: &[Register], lane: usize) -> impl Iterator<Item = f32> {
        let bounds = &self.machine().shadows.bounds;
        registers
            .iter()
            .map(move |&register| bounds.get(register)[lane].radius_as(Measure::Float))
    }

    /// The first few faults at each place so far, in order: the kind, the node and who met it.
    pub fn faults(&self, from: usize) -> impl Iterator<Item = (Problem, Id, &Invocation)> {
        let tracker = self.run.world.tracker.iter();
        tracker
            .flat_map(move |tracker| &tracker.leeway.notes.events[from..])
            .map(|event| (event.fault.code(), event.node, &event.by))
    }

    pub fn slot(&self, memory: MemoryId) -> usize {
        self.machine().slots[memory.index()]
    }

    pub fn contents(&self, memory: MemoryId) -> &[u8] {
        self.run.world.storage[self.slot(memory)].live()
    }

    pub fn save(&self) -> Saved<'r> {
        let (machine, usage) = (
            self.machine(),
            &self.run.module[self.dispatch().kernel].usage,
        );
        let written = usage
            .memories
            .iter()
            .filter(|used| used.1.any(Access::WRITE))
            .map(|used| self.slot(used.0));
        let storage = written
            .map(|slot| (slot, self.run.world.storage[slot].clone()))
            .collect();
        Saved {
            registers: machine.registers.clone(),
            shadows: machine.shadows.clone(),
            counter: machine.counter,
            storage,
        }
    }

    /// Goes back to a moment of the same batch.
    pub fn restore(&mut self, saved: &Saved<'r>) {
        if let Some(machine) = &mut self.run.machine {
            (machine.registers, machine.counter) = (saved.registers.clone(), saved.counter);
            machine.shadows = saved.shadows.clone();
        }
        // Lengths that were shortened and records that were logged may stay, since the batch will
        // do the same again.
        for (slot, storage) in &saved.storage {
            let current = &mut self.run.world.storage[*slot];
            current.bytes.clone_from(&storage.bytes);
            current.cells.clone_from(&storage.cells);
        }
    }
}

impl Saved<'_> {
    pub fn bytes(&self) -> usize {
        let storage = self
            .storage
            .iter()
            .map(|(_, storage)| storage.bytes.len() + storage.cells.bytes());
        self.registers.bytes() + self.shadows.bytes() + storage.sum::<usize>()
    }
}

fn shared((code, points): (Code, Points)) -> (Rc<Code>, Rc<Points>) {
    (code.into(), points.into())
}

//! The CPU engine. A kernel is compiled to a register form, and each instruction runs over many
//! invocations at once.

mod allocate;
mod atomics;
mod code;
mod compile;
mod findings;
mod lanes;
mod machine;
mod memory;
pub(crate) mod points;
mod schedule;
mod subgroups;
mod tracer;
mod track;
mod watch;

use std::borrow::Cow;
use std::ops::ControlFlow;

use self::code::Code;
pub use self::findings::{Finding, Findings};
use self::machine::Machine;
use self::memory::Storage;
pub(crate) use self::schedule::{Order, Schedule};
pub use self::subgroups::{Lanes, Subgroups};
pub(crate) use self::tracer::{Saved, Tracer};
use self::track::Tracker;
pub(crate) use self::track::notes::Fault;
pub(crate) use self::track::{Cell, Cells, Doubt, Leeway};
use self::watch::Watcher;
use crate::base::diagnostic::Result;
use crate::base::sorting::Sorting;
use crate::middle::typed::{Log, Module};
use crate::run::launch::{Command, Fill, Plan, Slot};
use crate::run::outcome::{Outcome, Record};

/// About what planning on from an answer takes, in operations.
const QUESTION_FUEL: i64 = 10_000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options<'d> {
    /// Looks for data races, and notes what is allowed but suspect.
    pub checks: bool,
    /// With checks, bounds every value too. For floats that takes several times as long.
    pub bounds: bool,
    pub subgroups: Subgroups,
    pub schedule: Schedule,
    pub doubt: Doubt<'d>,
}

/// A run in progress. It can be left at any point, so a caller can show progress or stop it.
pub(crate) struct Run<'r> {
    module: &'r Module,
    /// It grows with each answer to a question.
    plan: Cow<'r, Plan<'r>>,
    options: Options<'r>,
    /// By slot: the cells of data that is not exact to begin with.
    pub given: Vec<(Slot, Cells)>,
    /// By kernel, once it has been needed.
    codes: Vec<Option<std::rc::Rc<Code>>>,
    world: World<'r>,
    answers: Vec<bool>,
    /// The next command, and the pass under way.
    next: usize,
    machine: Option<Machine<'r>>,
    pub passes: u32,
    invocations: u64,
    finished_invocations: u64,
}

impl Options<'_> {
    pub fn bounding(subgroups: Subgroups) -> Self {
        Options {
            checks: true,
            bounds: true,
            subgroups,
            ..Options::default()
        }
    }
}

pub struct Finished<'r> {
    pub outcome: Outcome,
    /// Without checks, there are none.
    pub findings: Findings,
    /// With the answers that this run gave.
    pub plan: Cow<'r, Plan<'r>>,
}

impl<'i> Plan<'i> {
    /// The whole plan of a run on the CPU, where `run` has conditions that read buffers. The
    /// debugger needs this to see past the first.
    pub fn settled(self, module: &Module, subgroups: impl Into<Subgroups>) -> Result<Plan<'i>> {
        if self.question.is_none() {
            return Ok(self);
        }
        let mut run = Run::new(
            module,
            &self,
            Options {
                checks: false,
                subgroups: subgroups.into(),
                ..Options::default()
            },
        );
        while run.advance(u64::MAX)?.is_continue() {}
        let answers = run.answers;
        let mut plan = self;
        answers
            .into_iter()
            .try_for_each(|answer| plan.resume(module, answer))
            .map(|()| plan)
    }
}

/// What outlasts a pass.
struct World<'r> {
    /// By slot.
    storage: Vec<Storage<'r>>,
    logs: [Vec<Record>; 2],
    watcher: Option<Watcher>,
    tracker: Option<Tracker<'r>>,
}

impl<'r> Run<'r> {
    pub fn new(module: &'r Module, plan: &'r Plan<'r>, options: Options<'r>) -> Run<'r> {
        let storage = module
            .memories
            .iter()
            .map(|memory| Storage::new(module, memory))
            .collect();
        let world = World {
            storage,
            logs: Default::default(),
            watcher: options.checks.then(|| Watcher::new(module)),
            tracker: options.checks.then(|| Tracker {
                has_bounds: options.bounds,
                doubt: options.doubt,
                ..Tracker::default()
            }),
        };
        let codes = vec![None; module.kernels.len()];
        let invocations = invocations(module, &plan.commands);
        Run {
            module,
            plan: Cow::Borrowed(plan),
            answers: Vec::new(),
            given: Vec::new(),
            options,
            codes,
            world,
            next: 0,
            machine: None,
            passes: 0,
            invocations,
            finished_invocations: 0,
        }
    }

    /// Runs for about `fuel` operations, which take under a nanosecond each. Breaks when the run
    /// has ended.
    pub fn advance(&mut self, fuel: u64) -> Result<ControlFlow<()>> {
        let mut fuel = i64::try_from(fuel).unwrap_or(i64::MAX);
        while fuel > 0 {
            if let Some(machine) = &mut self.machine {
                if machine.run(&mut self.world, &mut fuel)?.is_break() {
                    self.finished_invocations += machine.invocations();
                    (self.machine, self.passes) = (None, self.passes + 1);
                }
                continue;
            }
            if !self.world.logs[0].is_empty() {
                return Ok(ControlFlow::Break(()));
            }
            let Some(command) = self.plan.commands.get(self.next) else {
                let Some(question) = &self.plan.question else {
                    return Ok(ControlFlow::Break(()));
                };
                let answer = self.world.storage[question.slot].live() != [0; 4];
                if let Some(tracker) = &mut self.world.tracker {
                    tracker.answered(self.world.storage[question.slot].cells.at(0));
                }
                self.answers.push(answer);
                self.plan.to_mut().resume(self.module, answer)?;
                self.invocations += invocations(self.module, &self.plan.commands[self.next..]);
                fuel -= QUESTION_FUEL;
                continue;
            };
            self.next += 1;
            match command {
                Command::Fill {
                    slot,
                    length,
                    fill,
                    is_for_op,
                } => {
                    self.world.storage[*slot].fill(*length, fill)?;
                    if let Some(position) = self.given.iter().position(|given| given.0 == *slot) {
                        self.world.storage[*slot].cells = self.given.swap_remove(position).1;
                    }
                    if let Some(watcher) = &mut self.world.watcher {
                        watcher.filled(*slot, *length, matches!(fill, Fill::Zero) && !is_for_op);
                    }
                    fuel -= i64::from(*length);
                }
                Command::Clear(slot) => {
                    self.world.storage[*slot].clear();
                    if let Some(watcher) = &mut self.world.watcher {
                        watcher.cleared(*slot);
                    }
                    fuel -= i64::from(self.world.storage[*slot].length);
                }
                Command::Dispatch(dispatch) => {
                    let compile = || {
                        compile::compile(self.module, &self.module[dispatch.kernel], self.options)
                            .into()
                    };
                    let code = self.codes[dispatch.kernel.index()]
                        .get_or_insert_with(compile)
                        .clone();
                    self.machine = Some(Machine::new(
                        self.module,
                        code,
                        dispatch.clone(),
                        self.passes,
                        self.options,
                        &mut self.world,
                    )?);
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The share of all invocations that have ended.
    pub fn progress(&self) -> f32 {
        (self.finished_invocations + self.machine.as_ref().map_or(0, Machine::finished)) as f32
            / self.invocations.max(1) as f32
    }

    /// Runs to the end.
    pub fn finish(mut self) -> Result<Finished<'r>> {
        while self.advance(u64::MAX)?.is_continue() {}
        let findings = self.findings();
        let World {
            mut storage, logs, ..
        } = self.world;
        let outcome = Outcome::new(self.module, &self.plan, logs, |bound| {
            storage[bound.slot].take()
        });
        Ok(Finished {
            outcome,
            findings: findings.unwrap_or_default(),
            plan: self.plan,
        })
    }

    fn findings(&mut self) -> Option<Findings> {
        let (
            module,
            World {
                storage,
                logs,
                watcher,
                tracker,
            },
        ) = (self.module, &mut self.world);
        let (watcher, tracker) = (watcher.take()?, tracker.take()?);
        for log in logs.iter_mut() {
            log.order_by(|record| record.key);
        }
        let is_complete = logs[Log::Failures as usize].is_empty();
        let outputs = self.plan.outputs(module).filter(|_| is_complete);
        let leeway = tracker.finish(
            outputs
                .map(|bound| storage[bound.slot].take_cells())
                .collect(),
            logs,
        );

        let reaching = leeway.notes.reaching().into_iter();
        let mut notes: Vec<Finding> = reaching
            .map(|(event, count)| findings::describe(module, event, count))
            .collect();
        if is_complete {
            notes.extend(watcher.never_written(module, &self.plan, storage));
        }
        let mut findings = Findings {
            leeway: leeway.into(),
            contended: watcher.contended,
            ..Findings::default()
        };
        findings.add(
            watcher
                .races
                .list
                .into_iter()
                .map(Finding::with_count_shown)
                .collect(),
        );
        findings.add(notes);
        Some(findings)
    }
}

fn invocations(module: &Module, commands: &[Command]) -> u64 {
    let of_command = |command: &Command| match command {
        Command::Dispatch(pass) => pass.workgroups() * u64::from(module[pass.kernel].invocations()),
        _ => 0,
    };
    commands.iter().map(of_command).sum()
}

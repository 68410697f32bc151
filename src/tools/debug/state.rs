//! What the debugger shows at a position, as plain data.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::bounds::show_bounded;
use super::cursor::Cursor;
use super::{Debugger, Element, Position};
use crate::base::diagnostic::Result;
use crate::ir::value::{Radix, Words, show, show_element};
use crate::ir::{Op, Span, Type};
use crate::middle::typed::*;
use crate::run::cpu::points::Event;

/// How many statements ahead the debugger looks, for what the current one does and for where other
/// invocations wait.
const HORIZON: u64 = 4096;
/// The most elements of one piece of workgroup memory that are shown.
const SHOWN: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub position: Position,
    /// The statement that is about to run. There is none once the invocation has ended.
    pub step: Option<Step>,
    pub activity: Activity,
    /// The open calls, outermost first, each with where it stands.
    pub stack: Vec<(String, Place)>,
    pub locals: Vec<Local>,
    pub shared: Vec<(String, Vec<String>)>,
    /// The whole workgroup, along x first.
    pub lanes: Vec<Lane>,
    pub workgroup: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub place: Place,
    /// How many calls are open.
    pub depth: usize,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The library op whose source `span` is in, unless that is the program's own.
    pub op: Option<String>,
    pub span: Span,
    /// Where the program's own text leads there.
    pub own: Span,
}

/// One thing that a statement does: `xs[3] → 17`, `total = 20` or `ys[3] ← 20`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub text: String,
    pub reads: Option<Element>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Local {
    pub name: String,
    pub ty: String,
    pub value: String,
    /// The value with a bound after each inexact float, as in `0.30000001 ± 3e-8`.
    pub bounded: String,
    pub declared: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub gid: [u32; 3],
    pub activity: Activity,
    /// Of the chosen local, where this invocation has it.
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Active,
    /// It skips this statement.
    Diverged,
    /// A barrier is the next that it runs.
    Waiting,
    Finished,
}

impl Debugger<'_> {
    /// `watched` names the local whose value is given for the whole workgroup. By default that is
    /// the newest.
    pub fn state(&mut self, watched: Option<&str>) -> Result<State> {
        self.cursor.go_to(self.position.tick)?;
        let (cursor, module) = (&self.cursor, self.program.module);
        let (kernel, declared) = (
            &module[cursor.tracer.dispatch().kernel],
            cursor.declarations(),
        );
        let shown = |local: (VarId, Origin, usize), lane| {
            Some(show(
                module[local.0].ty,
                &cursor.value(local, lane)?,
                Radix::Decimal,
            ))
        };
        let local = |&local: &(VarId, Origin, usize)| Local {
            name: module[local.0].name.to_string(),
            ty: module[local.0].ty.to_string(),
            value: shown(local, cursor.lane).unwrap_or_default(),
            bounded: cursor.bounded(local).unwrap_or_default(),
            declared: Place::of(module, local.1),
        };
        let watched = declared
            .iter()
            .find(|local| Some(&*module[local.0].name) == watched)
            .or(declared.last());
        let (size, frames) = (
            kernel.invocations() as usize,
            &cursor.tracer.points().frames,
        );
        let group = cursor.lane / size * size..cursor.lane / size * size + size;
        let lane = |lane| Lane {
            gid: cursor.gid(lane),
            activity: Activity::Diverged,
            value: watched.and_then(|&local| shown(local, lane)),
        };
        let contents = |&(memory, _): &(MemoryId, Access)| {
            let Space::Shared { length } = module[memory].space else {
                return None;
            };
            let element = |index| {
                show_element(
                    module[memory].element,
                    cursor.tracer.contents(memory),
                    index,
                )
            };
            Some((
                module[memory].name.to_string(),
                (0..SHOWN.min(length as usize)).map(element).collect(),
            ))
        };
        let step = cursor.step();
        let here = if let Event::Statement { origin, .. } = cursor.tracer.point().event {
            Some((cursor.tracer.point().frame, origin))
        } else {
            None
        };
        let calls = std::iter::successors(here, |&(frame, _)| frames[frame].caller);
        let mut state = State {
            position: self.position,
            step,
            activity: Activity::Active,
            stack: calls
                .map(|(frame, origin)| (frames[frame].name.to_string(), Place::of(module, origin)))
                .collect(),
            locals: declared.iter().map(local).collect(),
            shared: kernel.usage.memories.iter().filter_map(contents).collect(),
            lanes: group.clone().map(lane).collect(),
            workgroup: kernel.workgroup,
        };
        state.stack.reverse();
        self.look_ahead(&mut state, group)?;
        state.activity = state.lanes[self.cursor.lane % size].activity;
        Ok(state)
    }

    /// Fills in what the statement will do, and what each invocation does next.
    fn look_ahead(&mut self, state: &mut State, group: std::ops::Range<usize>) -> Result<()> {
        let (cursor, start) = (&mut self.cursor, self.position.tick);
        let has_returned =
            |lane| (cursor.tracer.kept(0, lane).next() == Some(0)).then_some(Activity::Finished);
        let mut activities: Vec<_> = group.clone().map(has_returned).collect();
        let depth = cursor.depth();
        let mut is_within = cursor.is_running();
        let mut effects = Vec::new();
        while cursor.tick < start + HORIZON && (is_within || activities.contains(&None)) {
            let Event::Statement { barrier, .. } = cursor.tracer.point().event else {
                for activity in activities.iter_mut() {
                    _ = activity.get_or_insert(Activity::Finished);
                }
                break;
            };
            let next = if barrier.is_some() {
                Activity::Waiting
            } else if cursor.tick == start {
                Activity::Active
            } else {
                Activity::Diverged
            };
            let running = activities
                .iter_mut()
                .zip(&cursor.tracer.mask()[group.clone()])
                .filter(|lane| *lane.1 != 0);
            for lane in running {
                _ = lane.0.get_or_insert(next);
            }
            cursor.advance(|at| {
                effects.extend(at.effect().filter(|_| is_within && at.depth() == depth))
            })?;
            is_within &= !cursor.has_ended() && cursor.depth() > depth;
        }
        state.step = state.step.take().map(|step| Step { effects, ..step });
        for (lane, activity) in state.lanes.iter_mut().zip(activities) {
            lane.activity = activity.unwrap_or(Activity::Diverged);
        }
        Ok(())
    }

    /// Runs the invocation to its end, and gives each statement with what it did. One that calls a
    /// function is given before that, and again after it.
    pub fn trace<B>(
        &mut self,
        mut give: impl FnMut(Step) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        self.cursor.go_to(self.position.tick)?;
        // By depth.
        let mut open: Vec<Option<Step>> = Vec::new();
        while !self.cursor.has_ended() {
            let mut steps = Vec::from_iter(self.cursor.step().filter(|_| self.cursor.is_running()));
            if let Some(step) = steps.first() {
                open.resize(step.depth, None);
                open.push(Some(step.clone()));
            }
            self.cursor.advance(|at| {
                let Some(effect) = at.effect() else { return };
                if steps.last().is_none_or(|step| step.depth != at.depth()) {
                    steps.extend(open.get(at.depth()).cloned().flatten());
                }
                if let Some(step) = steps.last_mut() {
                    step.effects.push(effect.clone());
                }
            })?;
            self.position.tick = self.cursor.tick;
            if let stopped @ ControlFlow::Break(_) = steps.into_iter().try_for_each(&mut give) {
                return Ok(stopped);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Cursor<'_> {
    fn step(&self) -> Option<Step> {
        let Event::Statement { origin, .. } = self.tracer.point().event else {
            return None;
        };
        Some(Step {
            place: Place::of(self.module, origin),
            depth: self.depth(),
            effects: Vec::new(),
        })
    }

    /// What the pause shows that the invocation has done.
    fn effect(&self) -> Option<Effect> {
        let (module, words) = (
            self.module,
            self.is_running()
                .then(|| self.tracer.shown(self.lane).collect::<Words>())?,
        );
        let radii = self.tracer.shown_radii(self.lane);
        let value = |ty: Type, from: usize| show_bounded(ty, &words[from..], &radii[from..]);
        let mut reads = None;
        let text = match self.tracer.point().event {
            Event::Assigned(var) => {
                format!("{} = {}", module[var].name, value(module[var].ty, 0))
            }
            Event::Gave(id) => value(module[id].ty, 0),
            Event::Logged(message) => {
                let verb = if module[message].purpose == Purpose::Print {
                    "prints"
                } else {
                    "fails"
                };
                format!("{verb}: {}", module[message].render(&words))
            }
            Event::Noted(id) => match module[id].kind {
                Kind::Op(_) => "divides by zero".into(),
                _ => "an index is out of bounds".into(),
            },
            // That has been noted.
            Event::Access(_) if words[1] == u32::MAX => return None,
            Event::Access(id) => {
                let ((memory, access), breadth) = (module.access(id)?, module.breadth(id));
                let (first, bytes) = (
                    words[0].saturating_mul(breadth),
                    self.tracer.contents(memory),
                );
                let Memory {
                    name,
                    element,
                    space,
                    ..
                } = &module[memory];
                let is_within = (first as usize) < bytes.len() / element.bytes();
                let reached = module.accessed_type(id, memory);
                let place = if breadth == 1 {
                    format!(
                        "{name}[{first}]{}",
                        element.ty().path_to(words[1] as usize, Some(reached))
                    )
                } else {
                    format!("{name}[{first}..{}]", first.saturating_add(breadth))
                };
                let (is_store, operands) = (module[id].ty == Type::NONE, module.operands(id));
                let shown = value(
                    module[if is_store {
                        operands[operands.len() - 1]
                    } else {
                        id
                    }]
                    .ty,
                    2,
                );
                let is_update = access.any(Access::WRITE)
                    && !is_store
                    && module[id].kind != Kind::Atomic(memory, Op::AtomicLoad);
                reads = (is_within && !is_store && !matches!(space, Space::Table { .. }))
                    .then_some(Element {
                        memory: memory.0,
                        index: first,
                        bytes: [words[1], words[1] + reached.size() as u32],
                    });
                match (is_within, is_store) {
                    (false, _) => format!("{place} is out of bounds"),
                    (_, true) => format!("{place} ← {shown}"),
                    _ if is_update => format!("{place} was {shown}"),
                    _ => format!("{place} → {shown}"),
                }
            }
            _ => return None,
        };
        Some(Effect { text, reads })
    }
}

impl Place {
    fn of(module: &Module, origin: Origin) -> Place {
        Place {
            op: module.linked_op(origin).map(|op| op.id.clone()),
            span: origin.span,
            own: module.user_span(origin),
        }
    }
}

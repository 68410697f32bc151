//! Moves through one batch, a statement at a time, forward and back.

use super::bounds::show_bounded;
use super::{Position, Program};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ir::value::Words;
use crate::middle::typed::*;
use crate::run::cpu::points::Event;
use crate::run::cpu::{Saved, Tracer};

/// Checkpoints are thinned out to stay within both of these, but there may always be two.
const CHECKPOINTS: usize = 256;
const CHECKPOINT_BYTES: usize = 64 << 20;

pub(super) struct Cursor<'r> {
    pub tracer: Tracer<'r>,
    pub module: &'r Module,
    /// That of the invocation being debugged.
    pub lane: usize,
    /// It is paused before this statement of the batch, or at the end.
    pub tick: u64,
    /// Checkpoint `n` is at tick `n * interval`.
    checkpoints: Vec<Saved<'r>>,
    interval: u64,
}

impl<'r> Cursor<'r> {
    /// At the first statement of the batch that holds a position.
    pub fn at(program: Program<'r>, position: Position) -> Result<Cursor<'r>> {
        let tracer = Tracer::new(program.module, program.plan, program.subgroup_size);
        let mut cursor = Cursor {
            tracer,
            module: program.module,
            lane: 0,
            tick: 0,
            checkpoints: Vec::new(),
            interval: 0,
        };
        cursor
            .run_on_to(position.pass, program.invocation(position)?.1)
            .map(|()| cursor)
    }

    /// Goes to the first statement of a later batch. After an error, the cursor is nowhere.
    pub fn run_on_to(&mut self, pass: u32, invocation: u32) -> Result<()> {
        self.checkpoints.clear();
        while self.tracer.next_batch()? {
            let is_there = self.tracer.pass() == pass
                && self.tracer.invocations().contains(&invocation.into());
            self.tracer.set_detailed(is_there)?;
            if is_there {
                self.tracer.next_event()?;
                (self.checkpoints, self.tick, self.interval) = (vec![self.tracer.save()], 0, 256);
                return Ok(());
            }
        }
        Err(Diagnostic::error(
            Code::NotReached,
            format!("the run fails before pass {pass}"),
        )
        .into())
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.tracer.point().event, Event::End)
    }

    /// Whether the pause is for the invocation being debugged.
    pub fn is_running(&self) -> bool {
        !self.has_ended() && self.tracer.mask()[self.lane] != 0
    }

    /// How many calls are open.
    pub fn depth(&self) -> usize {
        self.tracer.points().frames[self.tracer.point().frame].depth
    }

    /// Runs the statement, and shows `see` each event on the way. Says whether another statement
    /// follows.
    pub fn advance(&mut self, mut see: impl FnMut(&Cursor)) -> Result<bool> {
        if self.has_ended() {
            return Ok(false);
        }
        while !matches!(
            self.tracer.next_event()?,
            Event::Statement { .. } | Event::End
        ) {
            see(self);
        }
        self.tick += 1;
        if self.tick == self.checkpoints.len() as u64 * self.interval {
            self.checkpoints.push(self.tracer.save());
            if self.checkpoints.len()
                > (CHECKPOINT_BYTES / self.checkpoints[0].bytes()).clamp(2, CHECKPOINTS)
            {
                let mut numbers = 0..;
                self.checkpoints
                    .retain(|_| numbers.next().is_some_and(|number| number % 2 == 0));
                self.interval *= 2;
            }
        }
        Ok(!self.has_ended())
    }

    pub fn go_to(&mut self, tick: u64) -> Result<()> {
        let nearest = (tick / self.interval).min(self.checkpoints.len() as u64 - 1);
        if !(nearest * self.interval..=tick).contains(&self.tick) {
            self.tracer.restore(&self.checkpoints[nearest as usize]);
            self.tick = nearest * self.interval;
        }
        while self.tick < tick && self.advance(|_| {})? {}
        Ok(())
    }

    /// Goes to the latest earlier statement that `stops`, or else to the start.
    pub fn go_back(&mut self, stops: &mut dyn FnMut(&Cursor) -> Result<bool>) -> Result<()> {
        let (mut end, mut found) = (self.tick, None);
        while end > 0 && found.is_none() {
            let start = (end - 1) / self.interval * self.interval;
            for tick in start..end {
                self.go_to(tick)?;
                found = if stops(self)? { Some(tick) } else { found };
            }
            end = start;
        }
        self.go_to(found.unwrap_or(0))
    }

    /// The variables in view, oldest first, each with its declaration and its place among the kept
    /// registers.
    pub fn declarations(&self) -> Vec<(VarId, Origin, usize)> {
        let (declarations, mut found) = (
            &self.tracer.points().declarations,
            Vec::<(VarId, Origin, usize)>::new(),
        );
        let mut names = rustc_hash::FxHashSet::default();
        for at in std::iter::successors(self.tracer.point().scope, |&at| declarations[at].outer) {
            let declared = &declarations[at];
            found.extend(names.insert(&self.module[declared.var].name).then_some((
                declared.var,
                declared.origin,
                declared.kept,
            )));
        }
        found.reverse();
        found
    }

    /// A variable's value in a lane, unless that lane has not come to it.
    pub fn value(&self, (var, _, kept): (VarId, Origin, usize), lane: usize) -> Option<Words> {
        let mut words = self.tracer.kept(kept, lane);
        (words.next() == Some(1)).then(|| words.take(self.module[var].ty.words()).collect())
    }

    /// A variable's value in the invocation being debugged, with its bounds.
    pub fn bounded(&self, local: (VarId, Origin, usize)) -> Option<String> {
        let ((var, _, kept), words) = (local, self.value(local, self.lane)?);
        let radii = self.tracer.kept_radii(kept + 1, self.lane);
        let radii: Vec<f32> = radii.take(words.len()).collect();
        Some(show_bounded(self.module[var].ty, &words, &radii))
    }

    pub fn gid(&self, lane: usize) -> [u32; 3] {
        let dispatch = self.tracer.dispatch();
        dispatch.gid(
            &self.module[dispatch.kernel],
            (self.tracer.invocations().start + lane as u64) as u32,
        )
    }
}

//! The debugger's session: a worker that holds the program, and the stop that it is at.

mod clicks;
mod controls;
mod panels;

use std::collections::VecDeque;
use std::rc::Rc;

use js_sys::Array;
use leptos::prelude::*;
use warpline::debug::{Breakpoint, LineProfile, Motion, Position};
use warpline::editor::Positions;
use warpline::ir::Span;
use warpline::{Code, Diagnostic, Result};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

pub use self::clicks::clicked;
use super::host;
use crate::protocol::{Case, Goal, Stop, Studio};
use crate::rpc::{Remote, Script, from_js, to_js};

#[derive(Clone, Copy)]
pub struct Debugging {
    is_open: RwSignal<bool>,
    /// Each pass's kernel and grid.
    /// The kernel and the grid of each.
    passes: RwSignal<Vec<(String, [u64; 3])>>,
    stop: RwSignal<Option<Stop>>,
    /// Both accesses of the race that was last opened.
    race: RwSignal<Vec<Stop>>,
    watched: RwSignal<Option<String>>,
    /// Each one's line and condition.
    breakpoints: RwSignal<Vec<(u32, String)>>,
    is_profiled: RwSignal<bool>,
    is_busy: RwSignal<bool>,
    /// The text has changed since the stop.
    is_stale: RwSignal<bool>,
    fault: RwSignal<Option<String>>,
    /// The text that the worker has.
    source: RwSignal<String>,
    internals: StoredValue<Internals, LocalStorage>,
}

struct Internals {
    worker: Rc<Remote>,
    /// What the worker was given, and how often it had been ended by then.
    given: Option<(Case, u32)>,
    waiting: VecDeque<Goal>,
    profile: Option<Vec<LineProfile>>,
}

impl Debugging {
    pub fn new() -> Debugging {
        let internals = StoredValue::new_local(Internals {
            worker: Remote::new(Script::Tools, drop),
            given: None,
            waiting: VecDeque::new(),
            profile: None,
        });
        let own = Debugging {
            is_open: RwSignal::default(),
            passes: RwSignal::default(),
            stop: RwSignal::default(),
            race: RwSignal::default(),
            watched: RwSignal::default(),
            breakpoints: RwSignal::default(),
            is_profiled: RwSignal::default(),
            is_busy: RwSignal::default(),
            is_stale: RwSignal::default(),
            fault: RwSignal::default(),
            source: RwSignal::default(),
            internals,
        };
        let changed = move || {
            own.breakpoints
                .set(from_js(host::breakpoints()).unwrap_or_default())
        };
        host::watch_breakpoints(&Closure::<dyn Fn()>::new(changed).into_js_value());
        own
    }

    pub fn toggle(self) {
        if self.is_open.get_untracked() {
            self.close()
        } else {
            self.go(Goal::At(Position::default()))
        }
    }

    pub fn close(self) {
        self.halt();
        self.is_open.set(false);
        self.is_profiled.set(false);
        self.stop.set(None);
        self.race.set(Vec::new());
        host::mark(0, &Array::new(), None);
        host::profile(&Array::new());
    }

    /// Ends the worker, since a step may never end.
    fn halt(self) {
        self.internals
            .update_value(|internals| internals.waiting.clear());
        self.worker()
            .end(Diagnostic::error(Code::Stopped, "stopped"));
    }

    pub fn outdate(self) {
        if self.is_open.get_untracked()
            && self.source.with_untracked(|source| *source != host::text())
        {
            self.is_stale.set(true);
            host::mark(0, &Array::new(), Some(linked(self.position())));
            host::profile(&Array::new());
        }
    }

    /// After a run, comes to the same position in the program as it now stands.
    pub fn follow(self) {
        // A position that was refused stays explained until the text changes.
        let is_refused = self.stop.with_untracked(Option::is_none)
            && self.fault.with_untracked(Option::is_some)
            && !self.is_stale.get_untracked();
        if self.is_open.get_untracked() && !self.is_busy.get_untracked() && !is_refused {
            self.go(Goal::At(self.position()));
        }
    }

    /// Goes to a position from a link.
    pub fn restore(self, position: &str) {
        let numbers: Vec<u64> = position
            .split('.')
            .filter_map(|number| number.parse().ok())
            .collect();
        if let [pass, x, y, z, tick] = numbers[..] {
            self.go(Goal::At(Position {
                pass: pass as u32,
                gid: [x, y, z].map(|axis| axis as u32),
                tick,
            }));
        }
    }

    fn position(self) -> Position {
        self.stop.with_untracked(|stop| {
            stop.as_ref()
                .map_or(Position::default(), |stop| stop.state.position)
        })
    }

    fn worker(self) -> Rc<Remote> {
        self.internals
            .with_value(|internals| internals.worker.clone())
    }

    fn step(self, motion: Motion) {
        let text = host::text();
        let starts: Vec<usize> = [0]
            .into_iter()
            .chain(text.match_indices('\n').map(|end| end.0 + 1))
            .chain([text.len()])
            .collect();
        let placed = |(line, condition): (u32, String)| {
            let span = Span::new(*starts.get(line as usize - 1)?, *starts.get(line as usize)?);
            Some(Breakpoint { span, condition })
        };
        self.go(Goal::Step(
            motion,
            self.breakpoints
                .get_untracked()
                .into_iter()
                .filter_map(placed)
                .collect(),
        ));
    }

    /// Goals are taken in turn, so that no press of a key is lost.
    pub fn go(self, goal: Goal) {
        crate::pacing::refresh(self.is_open, true);
        self.internals
            .update_value(|internals| internals.waiting.push_back(goal));
        if self.is_busy.get_untracked() {
            return;
        }
        self.is_busy.set(true);
        spawn_local(async move {
            while let Some(goal) = self
                .internals
                .try_update_value(|internals| internals.waiting.pop_front())
                .flatten()
            {
                self.fault.set(
                    self.reach(goal)
                        .await
                        .err()
                        .map(|error| error.0[0].message.clone()),
                );
            }
            self.is_busy.set(false);
        });
    }

    async fn reach(self, goal: Goal) -> Result<()> {
        let (worker, watched) = (self.worker(), self.watched.get_untracked());
        if self.renew().await? && self.stop.with_untracked(Option::is_some) {
            // The position may not exist any more, and the start is then as good as any.
            let at = |position| {
                worker.call::<_, Vec<Stop>>(&Studio::Move(Goal::At(position), watched.clone()))
            };
            let before = self.position();
            let stops = if let Ok(stops) = at(before).await {
                stops
            } else {
                at(Position::default()).await?
            };
            self.show(stops);
            if matches!(goal, Goal::At(position) if position == before) {
                return self.count().await;
            }
        }
        self.show(worker.call(&Studio::Move(goal, watched)).await?);
        self.count().await
    }

    /// Gives a new worker the program, unless the one there is has it as it stands. Says whether it
    /// did.
    async fn renew(self) -> Result<bool> {
        let case: Case = from_js(JsFuture::from(host::job()).await.unwrap_or_default())
            .map_err(|_| Diagnostic::error(Code::Host, "the program's data is not ready"))?;
        let worker = self.worker();
        let wanted = (case.clone(), worker.crashes.get());
        if self
            .internals
            .with_value(|internals| internals.given.as_ref() == Some(&wanted))
        {
            crate::pacing::refresh(self.is_stale, false);
            return Ok(false);
        }
        worker.end(Diagnostic::error(Code::Stopped, "stopped"));
        self.passes
            .set(worker.call(&Studio::Debug(case.clone())).await?);
        self.race.set(Vec::new());
        self.source.set(case.job.source.clone());
        self.is_stale.set(false);
        self.internals.update_value(|internals| {
            internals.given = Some((case, worker.crashes.get()));
            internals.profile = None;
        });
        Ok(true)
    }

    fn show(self, stops: Vec<Stop>) {
        let (state, positions) = (
            &stops[0].state,
            self.source.with_untracked(|source| Positions::new(source)),
        );
        let own = state
            .locals
            .iter()
            .filter(|local| local.declared.op.is_none() && !local.value.is_empty());
        let notes: Vec<_> = own
            .map(|local| {
                (
                    positions.line(local.declared.span.start),
                    format!("{} = {}", local.name, local.bounded),
                )
            })
            .collect();
        let line = state
            .step
            .as_ref()
            .map_or(0, |step| positions.line(step.place.own.start));
        if self.source.with_untracked(|source| *source == host::text()) {
            host::mark(line, &to_js(&notes), Some(linked(state.position)));
        }
        self.stop.set(Some(stops[0].clone()));
        if stops.len() > 1 {
            self.race.set(stops);
        }
    }

    fn toggle_profile(self) {
        self.is_profiled
            .update(|is_profiled| *is_profiled = !*is_profiled);
        self.go(Goal::At(self.position()));
    }

    /// Shows the profile if it is wanted, and works it out the first time.
    async fn count(self) -> Result<()> {
        let is_wanted = self.is_profiled.get_untracked();
        if is_wanted
            && self
                .internals
                .with_value(|internals| internals.profile.is_none())
        {
            let lines = self.worker().call(&Studio::Profile).await?;
            self.internals
                .update_value(|internals| internals.profile = Some(lines));
        }
        self.internals.with_value(|internals| {
            host::profile(&to_js(
                &internals
                    .profile
                    .as_deref()
                    .filter(|_| is_wanted)
                    .unwrap_or_default(),
            ))
        });
        Ok(())
    }
}

/// A position as a link holds it.
fn linked(
    Position {
        pass,
        gid: [x, y, z],
        tick,
    }: Position,
) -> String {
    format!("{pass}.{x}.{y}.{z}.{tick}")
}

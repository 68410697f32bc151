//! What a checked run finds: races, notes, and how far a device's results may lie from its own.

mod notes;
pub(super) mod races;
mod remedies;

use serde::{Deserialize, Serialize};

pub(super) use self::notes::{describe, never_written};
use super::track::{Contended, Leeway};
use crate::base::diagnostic::{Code, Diagnostic, Severity, counted};
use crate::base::sorting::Sorting;
use crate::middle::typed::*;
use crate::run::check::Variation;
use crate::run::launch::Dispatch;
use crate::run::outcome::Invocation;

/// The races that are listed, and the notes.
const LISTED: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Races, which are errors, and then notes. Each stands for all that happened at one place.
    pub list: Vec<Finding>,
    /// For each output of floats with a wide bound, the line that widens it most. This is advice,
    /// and says nothing against the program.
    pub precision: Vec<Finding>,
    pub(crate) leeway: Box<Leeway>,
    pub(crate) contended: Contended,
    /// What other orders and other subgroups have changed.
    pub(crate) variations: Vec<Variation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// Who was at the diagnostic's place the first time, and for a race who was at the related one.
    pub invocations: Vec<Invocation>,
    /// The buffer and the index.
    pub element: Option<(String, u32)>,
    pub count: u64,
}

/// Where the engine is.
pub(super) struct Moment<'a> {
    pub module: &'a Module,
    pub dispatch: &'a Dispatch,
    pub pass: u32,
    /// The number of the invocation in lane 0.
    pub first: u32,
}

impl Findings {
    pub fn has_race(&self) -> bool {
        self.list
            .first()
            .is_some_and(|first| first.diagnostic.code == Code::Race)
    }

    /// Lists the first few findings of one kind, in the order of the text, and counts the rest.
    pub(crate) fn add(&mut self, mut found: Vec<Finding>) {
        found.order_by(|finding| finding.diagnostic.span);
        let rest = found.split_off(found.len().min(LISTED));
        self.list.extend(found);
        if let Some(next) = rest.first() {
            let kind = if next.diagnostic.severity == Severity::Note {
                "more note"
            } else {
                "more race"
            };
            let message = format!("not listed: {}, from here on", counted(rest.len(), kind));
            self.list.push(Finding {
                diagnostic: Diagnostic {
                    span: next.diagnostic.span,
                    ..Diagnostic::note(Code::Summary, message)
                },
                invocations: Vec::new(),
                element: None,
                count: rest.len() as u64,
            });
        }
    }
}

impl Finding {
    pub(super) fn with_count_shown(mut self) -> Finding {
        if self.count > 1 {
            self.diagnostic.message += &format!(" ({} times)", self.count);
        }
        self
    }
}

impl Moment<'_> {
    pub fn invocation(&self, number: u32) -> Invocation {
        let kernel = &self.module[self.dispatch.kernel];
        Invocation {
            pass: self.pass,
            kernel: kernel.name.to_string(),
            gid: self.dispatch.gid(kernel, number),
        }
    }

    /// Whether a lane's invocation only rounds the grid up to whole workgroups.
    pub fn is_spare(&self, lane: usize) -> bool {
        let gid = self
            .dispatch
            .gid(&self.module[self.dispatch.kernel], self.first + lane as u32);
        gid.into_iter()
            .zip(self.dispatch.wanted)
            .any(|(id, wanted)| u64::from(id) >= wanted)
    }
}

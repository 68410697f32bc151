//! What tracking says of a finished run: how a correct device's outcome may differ from it.

use rustc_hash::FxHashMap;

use super::notes::Notes;
use super::{Cell, Cells, Tracker};
use crate::middle::eval::bound::Blame;
use crate::run::launch::Slot;
use crate::run::outcome::Record;

#[derive(Clone, Debug, Default)]
pub(crate) struct Leeway {
    /// By output. One that is missing is exact.
    pub buffers: Vec<Cells>,
    /// By log and line: that of its widest value.
    pub lines: [Vec<Cell>; 2],
    /// By log: some line of it may be written or not.
    pub unsure_logs: [Option<Blame>; 2],
    pub surely_fails: bool,
    /// Some comparison, or some step of `floor` or its kin, may go either way.
    pub has_close_call: bool,
    /// A condition in `run` may go either way, and then anything may differ.
    pub unsure_answer: Option<Blame>,
    pub notes: Notes,
}

/// By slot: the elements at which the atomics of different invocations met, where their order may
/// matter.
pub(crate) type Contended = FxHashMap<Slot, Vec<bool>>;

/// What a run does not take as given, to learn which results rest on it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Doubt<'d> {
    #[default]
    Nothing,
    /// Treats as open what the order of these atomics decides.
    Order(&'d Contended),
    /// Treats as open all that the user's own code learns from its subgroup.
    Subgroups,
    /// Moves each float to one end of its bound: up with a seed of 0, and otherwise at random.
    Rounding(u32),
}

impl Leeway {
    pub fn cells(&self, output: usize) -> &Cells {
        static EXACT: Cells = Cells::NONE;
        self.buffers.get(output).unwrap_or(&EXACT)
    }
}

impl Tracker<'_> {
    /// Given what is tracked of the answer to a question.
    pub fn answered(&mut self, answer: Cell) {
        self.leeway.notes.reach(answer.mark);
        if answer.radius > 0.0 {
            self.leeway.unsure_answer.get_or_insert(answer.blame);
        }
    }
    /// `buffers` are the cells of the outputs, and `logs` are in order.
    pub fn finish(self, buffers: Vec<Cells>, logs: &[Vec<Record>; 2]) -> Leeway {
        let mut leeway = self.leeway;
        let mut latest = 0;
        for mark in buffers.iter().flat_map(Cells::marks) {
            if std::mem::replace(&mut latest, mark) != mark {
                leeway.notes.reach(mark);
            }
        }
        let lines = logs
            .each_ref()
            .map(|log| log.iter().map(|record| record.widest).collect());
        Leeway {
            buffers,
            lines,
            ..leeway
        }
    }
}

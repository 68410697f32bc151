//! Judges the log and how the run ends, which are both lines of text.

use super::scalars::{Field, Ruling};
use super::{Difference, EXAMPLES, Judge};
use crate::middle::eval::bound::{Blame, Bound, Measure};
use crate::middle::typed::Log;
use crate::run::cpu::{Cell, Leeway};
use crate::run::outcome::Outcome;

/// A line that is not the same in two outcomes.
pub(crate) struct Line {
    pub log: Log,
    pub index: usize,
    pub ruling: Ruling,
    pub cell: Cell,
}

fn text(outcome: &Outcome, log: Log, index: usize) -> Option<&str> {
    match log {
        Log::Failures => outcome
            .failure
            .as_ref()
            .filter(|_| index == 0)
            .map(|failure| &*failure.diagnostic.message),
        Log::Prints => outcome.log.get(index).map(|line| &*line.text),
    }
}

/// The lines of both logs that differ.
pub(crate) fn rule_on_logs(found: &Outcome, expected: &Outcome, leeway: &Leeway) -> Vec<Line> {
    let prints = (0..found.log.len().max(expected.log.len())).map(|index| (Log::Prints, index));
    let lines = [(Log::Failures, 0)]
        .into_iter()
        .chain(prints)
        .filter_map(|(log, index)| {
            let [a, b] = [found, expected].map(|outcome| text(outcome, log, index));
            let cell = leeway.line(log, index);
            let (ruling, cell) = match (a, b) {
                _ if a == b => return None,
                (Some(a), Some(b)) => (rule_on_texts(a, b, cell.bound()), cell),
                _ => (Ruling::Beyond, cell),
            };
            let must_fail = log == Log::Failures && a.is_none() && leeway.surely_fails;
            Some(
                match leeway
                    .unsure_lines(log)
                    .filter(|_| ruling == Ruling::Beyond && !must_fail)
                {
                    Some(blame) => Line {
                        log,
                        index,
                        ruling: Ruling::Unsure,
                        cell: Cell {
                            mark: cell.mark,
                            ..Cell::open(Some(blame))
                        },
                    },
                    None => Line {
                        log,
                        index,
                        ruling,
                        cell,
                    },
                },
            )
        });
    lines.collect()
}

/// Each number in a line may be off by its widest bound.
fn rule_on_texts(found: &str, expected: &str, bound: Bound) -> Ruling {
    if bound.is_exact() {
        return Ruling::Beyond;
    } else if bound.blame.measure() != Measure::Float {
        return Ruling::Unsure;
    }
    let [a, b] = [found, expected].map(|line| {
        line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+-.".contains(letter))
            .collect::<Vec<_>>()
    });
    let rule = |(a, b): (&&str, &&str)| match [a, b]
        .map(|word| word.trim_end_matches('.').parse::<f32>())
    {
        _ if a == b => Ruling::Same,
        [Ok(a), Ok(b)] => Field::of_size(b.abs()).rule(a.to_bits(), b.to_bits(), bound),
        // A number that runs into its text cannot be told from it.
        _ => Ruling::Unsure,
    };
    let gravest = a
        .iter()
        .zip(&b)
        .map(rule)
        .max()
        .filter(|_| a.len() == b.len());
    gravest.unwrap_or(Ruling::Beyond)
}

impl Leeway {
    /// Why a log may have other lines. A failure ends the prints.
    pub(crate) fn unsure_lines(&self, log: Log) -> Option<Blame> {
        self.unsure_logs[log as usize].or(self.unsure_logs[Log::Failures as usize])
    }

    pub(crate) fn line(&self, log: Log, index: usize) -> Cell {
        self.lines[log as usize]
            .get(index)
            .copied()
            .unwrap_or_default()
    }

    /// Why a line may be another.
    pub(crate) fn doubt_of(&self, line: &Line) -> Option<Blame> {
        let own = self.line(line.log, line.index);
        (own.radius > line.cell.radius)
            .then_some(own.blame)
            .or(self.unsure_lines(line.log))
            .or(self.unsure_answer)
    }
}

impl Judge<'_> {
    pub(super) fn logs(&mut self, gpu: &Outcome, cpu: &Outcome) {
        let (rounded, others): (Vec<Line>, Vec<Line>) =
            rule_on_logs(gpu, cpu, &self.findings.leeway)
                .into_iter()
                .partition(|line| line.ruling <= Ruling::Rounded);
        self.verdict.rounded += rounded.len();
        for (log, what, absent) in [
            (Log::Failures, "how the run ends", "no failure"),
            (Log::Prints, "the log", "nothing"),
        ] {
            let lines = || others.iter().filter(|line| line.log == log);
            let reasons = lines().map(|line| {
                self.reason(line.ruling, line.cell, |variation| {
                    variation
                        .doubted
                        .doubt_of(line)
                        .filter(|_| variation.changes_logs)
                })
            });
            if let Some(reason) = reasons.max_by_key(|reason| reason.judgement) {
                let show = |outcome, line: &Line| {
                    text(outcome, log, line.index).unwrap_or(absent).to_string()
                };
                let examples = lines()
                    .take(EXAMPLES)
                    .map(|line| (line.index, show(gpu, line), show(cpu, line)))
                    .collect();
                self.add(
                    reason,
                    Difference::new(None, format!("{what} differs"), lines().count(), examples),
                );
            }
        }
    }
}

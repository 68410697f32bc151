//! Judges each element of a GPU's result by the CPU's, and by what a check has found that a correct
//! device may do differently.

mod buffers;
mod lines;
pub(crate) mod scalars;
mod tolerance;

use serde::{Deserialize, Serialize};

pub(crate) use self::buffers::permutation;
pub(crate) use self::lines::{Line, rule_on_logs};
use self::scalars::Ruling;
pub use self::tolerance::{
    ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, Tolerance, compare, floats_match,
};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::sorting::Sorting;
use crate::ir::Span;
use crate::middle::eval::bound::Blame;
use crate::middle::typed::{Id, Module};
use crate::run::check::Variation;
use crate::run::cpu::{Cell, Fault, Findings};
use crate::run::outcome::Outcome;

const EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub judgement: Judgement,
    /// The gravest first. A buffer has one for each judgement and cause among its elements.
    pub differences: Vec<Difference>,
    /// The elements and lines that differ by no more than rounding. They are right.
    pub rounded: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Judgement {
    /// WGSL allows this program to give it.
    #[default]
    Right,
    /// It differs where the check cannot tell.
    Undecided,
    /// No correct device gives it, or it differs where WGSL defines no result.
    Wrong,
    Race,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Race,
    AtomicOrder,
    Subgroups,
    Rounding,
    /// Devices place triangles, and blend their corners, to different precisions.
    Rasterising,
    NotFinite,
    UndefinedValue,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// The buffer, unless it is the log or the failure that differs.
    pub buffer: Option<String>,
    pub summary: String,
    pub count: usize,
    /// The first differing elements: an index, the GPU's value and the CPU's.
    pub examples: Vec<(usize, String, String)>,
    pub judgement: Judgement,
    /// Why the two differ, where that is known, and the place that makes it so.
    pub cause: Option<Cause>,
    pub span: Option<Span>,
}

/// What is made of one difference.
#[derive(Clone, Copy)]
struct Reason {
    judgement: Judgement,
    cause: Option<Cause>,
    node: Option<Id>,
}

struct Judge<'j> {
    module: &'j Module,
    findings: &'j Findings,
    verdict: Verdict,
}

impl Verdict {
    /// `module` and `findings` are those of the CPU's run, with checks. An output that `gpu` lacks
    /// is not judged.
    pub fn of(module: &Module, gpu: &Outcome, cpu: &Outcome, findings: &Findings) -> Verdict {
        let mut judge = Judge {
            module,
            findings,
            verdict: Verdict::default(),
        };
        for (position, expected) in cpu.buffers.iter().enumerate() {
            if let Some(found) = gpu.buffers.iter().find(|found| found.name == expected.name) {
                judge.buffer(position, found, expected);
            }
        }
        judge.logs(gpu, cpu);

        let mut verdict = judge.verdict;
        verdict
            .differences
            .order_by(|difference| std::cmp::Reverse(difference.judgement));
        verdict.judgement = match verdict.differences.first() {
            _ if findings.has_race() => Judgement::Race,
            gravest => gravest.map_or(Judgement::Right, |gravest| gravest.judgement),
        };
        verdict
    }

    pub fn is_wrong(&self) -> bool {
        self.differences.iter().any(Difference::is_wrong)
    }
}

impl Judge<'_> {
    /// For a value that is not right by its `cell`. `explain` says where a variation makes it open.
    fn reason(
        &self,
        ruling: Ruling,
        cell: Cell,
        explain: impl Fn(&Variation) -> Option<Blame>,
    ) -> Reason {
        let Findings {
            leeway, variations, ..
        } = self.findings;
        let judgement = if ruling == Ruling::Beyond {
            Judgement::Wrong
        } else {
            Judgement::Undecided
        };
        let reason = |judgement, cause, node| Reason {
            judgement,
            cause: Some(cause),
            node: Some(node),
        };
        if self.findings.has_race() {
            Reason {
                judgement: Judgement::Race,
                cause: Some(Cause::Race),
                node: None,
            }
        } else if let Some(event) = leeway.notes.undefined(cell.mark) {
            let cause = if event.fault == Fault::Undefined {
                Cause::UndefinedValue
            } else {
                Cause::NotFinite
            };
            reason(judgement, cause, event.node)
        } else if let Some((cause, blame)) = variations
            .iter()
            .find_map(|variation| Some((variation.cause, explain(variation)?)))
        {
            reason(Judgement::Undecided, cause, blame.node())
        } else if let Some(blame) = leeway
            .unsure_answer
            .or((ruling != Ruling::Beyond).then_some(cell.blame))
        {
            let cause = if blame.node() == Blame::RASTER.node() {
                Cause::Rasterising
            } else {
                Cause::Rounding
            };
            reason(Judgement::Undecided, cause, blame.node())
        } else {
            Reason {
                judgement,
                cause: None,
                node: None,
            }
        }
    }

    fn add(&mut self, reason: Reason, difference: Difference) {
        let Reason {
            judgement,
            cause,
            node,
        } = reason;
        let span = node.and_then(|node| self.module.span_of(node));
        self.verdict.differences.push(Difference {
            judgement,
            cause,
            span,
            ..difference
        });
    }
}

impl Difference {
    /// It is wrong, until it is given a reason.
    fn new(
        buffer: Option<&str>,
        summary: String,
        count: usize,
        examples: Vec<(usize, String, String)>,
    ) -> Difference {
        Difference {
            buffer: buffer.map(Into::into),
            summary,
            count,
            examples,
            judgement: Judgement::Wrong,
            cause: None,
            span: None,
        }
    }

    pub fn is_wrong(&self) -> bool {
        self.judgement >= Judgement::Wrong
    }

    /// An error if it is wrong, and otherwise a note.
    pub fn diagnostic(&self) -> Diagnostic {
        let message = self.to_string();
        let plain = if self.is_wrong() {
            Diagnostic::error(Code::Difference, message)
        } else {
            Diagnostic::note(Code::Difference, message)
        };
        let examples = self
            .examples
            .iter()
            .map(|(index, gpu, cpu)| format!("[{index}] is {gpu} on the GPU and {cpu} on the CPU"));
        Diagnostic {
            span: self.span,
            ..plain.hint(examples.collect::<Vec<_>>().join("\n"))
        }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.judgement == Judgement::Undecided {
            f.write_str("undecided: ")?;
        }
        f.write_str(&self.summary)?;
        f.write_str(match (self.cause, self.judgement) {
            (None, _) => "",
            (Some(Cause::Race), _) => ", because of a data race",
            (Some(Cause::NotFinite), _) => {
                ", after an infinity or a NaN, for which WGSL defines no result"
            }
            (Some(Cause::UndefinedValue), _) => ", after a value that WGSL leaves undefined",
            (Some(Cause::AtomicOrder), Judgement::Right) => ", as the order of atomics allows",
            (Some(Cause::Subgroups), Judgement::Right) => ", as other subgroups allow",
            (Some(Cause::AtomicOrder), _) => ", which the order of atomics may explain",
            (Some(Cause::Subgroups), _) => ", which other subgroups may explain",
            (Some(Cause::Rounding), _) => ", which float rounding may explain",
            (Some(Cause::Rasterising), _) => ", which the placing of triangles may explain",
        })
    }
}

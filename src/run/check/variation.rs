//! Runs a program under other orders and other subgroups, to learn which results change.
//!
//! Those runs are plain ones. Where something changes, one more checked run treats the source as
//! open, which shows every element that rests on it, and the line.

use super::{Ran, kernels, run};
use crate::base::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::base::sorting::Sorting;
use crate::ir::value::show_element;
use crate::ir::{Builtin, Rule};
use crate::middle::eval::bound::Blame;
use crate::middle::typed::{Kind, Module, Node};
use crate::run::cpu::{
    Doubt, Finding, Findings, Lanes, Leeway, Options, Order, Run, Schedule, Subgroups,
};
use crate::run::draw::Rest;
use crate::run::launch::Plan;
use crate::run::outcome::{Outcome, Output};
use crate::run::verdict::scalars::{Field, Ruling};
use crate::run::verdict::{Cause, Line, permutation, rule_on_logs};

/// Another run is given up once it has taken this many times the work of the first.
const PATIENCE: u64 = 50;

const SCHEDULES: [Schedule; 4] = [
    Schedule {
        order: Order::Backward,
        turns: None,
    },
    Schedule {
        order: Order::Shuffled(1),
        turns: None,
    },
    Schedule {
        order: Order::Forward,
        turns: Some(2),
    },
    Schedule {
        order: Order::Shuffled(2),
        turns: Some(5),
    },
];

#[derive(Clone, Debug)]
pub(crate) struct Variation {
    pub cause: Cause,
    /// By output, without the pictures.
    changes: Vec<Change>,
    pub changes_logs: bool,
    /// Of the run that treats the source as open.
    pub doubted: Leeway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Nothing,
    /// It holds the same elements as often.
    Order,
    Values,
}

/// The first run that changed an output most.
#[derive(Clone)]
struct Witness {
    change: Change,
    setting: String,
    index: usize,
    /// Where in the output that element differs, in bytes, unless one run lacks it.
    place: Option<usize>,
    shown: String,
}

impl Variation {
    pub fn change(&self, output: usize) -> Change {
        // A picture is drawn from the buffers.
        let of_picture = || {
            if self.changes.iter().any(|&change| change != Change::Nothing) {
                Change::Values
            } else {
                Change::Nothing
            }
        };
        self.changes.get(output).copied().unwrap_or_else(of_picture)
    }
}

pub(super) fn is_called_for(module: &Module, findings: &Findings) -> bool {
    !findings.contended.is_empty() || module.nodes.iter().any(is_users_subgroup)
}

/// Adds to the findings of a checked run with some `subgroups`.
pub(super) async fn vary(
    module: &Module,
    plan: &Plan<'_>,
    subgroups: Subgroups,
    first: &mut Ran,
    rest: &mut impl Rest,
) -> Result<()> {
    let contended = std::mem::take(&mut first.findings.contended);
    let plain = Options {
        subgroups,
        ..Options::default()
    };
    let mut kinds = Vec::new();
    if !contended.is_empty() {
        let others =
            SCHEDULES.map(|schedule| (Options { schedule, ..plain }, "in another order".into()));
        kinds.push((
            Cause::AtomicOrder,
            Doubt::Order(&contended),
            others.to_vec(),
        ));
    }
    if module.nodes.iter().any(is_users_subgroup) {
        kinds.push((
            Cause::Subgroups,
            Doubt::Subgroups,
            other_subgroups(subgroups),
        ));
    }

    for (cause, doubt, others) in kinds {
        let most = first.work * PATIENCE;
        let mut changed = Changed {
            buffers: Vec::new(),
            line: None,
        };
        for (options, setting) in others {
            match kernels(Run::new(module, plan, options), |work, _| work < most, rest).await {
                Ok((other, _)) => changed.add(module, first, &other.outcome, &setting),
                Err(error) if error.has(Code::Stopped) => return Err(error),
                // It has told us nothing.
                Err(_) => {}
            }
        }
        if changed.line.is_some() || changed.buffers.iter().any(Option::is_some) {
            let doubting = Options {
                doubt,
                ..Options::bounding(subgroups)
            };
            let doubted = *run(module, plan, doubting, |_, _| true, rest)
                .await?
                .findings
                .leeway;
            let notes = changed.notes(module, cause, &first.outcome, &doubted);
            first.findings.add(notes);
            let changes = changed.buffers.iter().map(|witness| {
                witness
                    .as_ref()
                    .map_or(Change::Nothing, |witness| witness.change)
            });
            first.findings.variations.push(Variation {
                cause,
                changes: changes.collect(),
                changes_logs: changed.line.is_some(),
                doubted,
            });
        }
    }
    Ok(())
}

/// An op gives the same with any subgroups.
fn is_users_subgroup(node: &Node) -> bool {
    node.origin.file == 0
        && match node.kind {
            Kind::Op(op) => matches!(op.rule(), Rule::Subgroup(_)),
            kind => matches!(kind, Kind::Builtin(Builtin::Lane | Builtin::SubgroupSize)),
        }
}

fn other_subgroups(own: Subgroups) -> Vec<(Options<'static>, String)> {
    let sizes = [4, 16, 32, 128].map(|size| (size.into(), format!("with subgroups of {size}")));
    let layouts = [Lanes::Reversed, Lanes::Interleaved, Lanes::Partial].map(|lanes| {
        (
            Subgroups {
                size: own.size.max(4),
                lanes,
            },
            "with lanes laid out another way".to_string(),
        )
    });
    let others = sizes
        .into_iter()
        .chain(layouts)
        .filter(|(subgroups, _)| *subgroups != own);
    others
        .map(|(subgroups, setting)| {
            (
                Options {
                    subgroups,
                    ..Options::default()
                },
                setting,
            )
        })
        .collect()
}

/// What the runs of one kind have changed so far.
struct Changed {
    buffers: Vec<Option<Witness>>,
    line: Option<(Line, String)>,
}

impl Changed {
    fn add(&mut self, module: &Module, first: &Ran, other: &Outcome, setting: &str) {
        let Ran {
            outcome, findings, ..
        } = first;
        let outputs = outcome
            .buffers
            .iter()
            .filter(|output| !module.has_picture(&output.name));
        self.buffers.resize(outputs.count(), None);
        for (position, (found, expected)) in other.buffers.iter().zip(&outcome.buffers).enumerate()
        {
            let known = self.buffers[position]
                .as_ref()
                .map_or(Change::Nothing, |witness| witness.change);
            if known != Change::Values
                && let Some(witness) = witness(found, expected, &findings.leeway, position, setting)
                && witness.change > known
            {
                self.buffers[position] = Some(witness);
            }
        }
        if self.line.is_none() {
            let mut lines = rule_on_logs(other, outcome, &findings.leeway).into_iter();
            self.line = lines
                .find(|line| line.ruling == Ruling::Beyond)
                .map(|line| (line, setting.into()));
        }
    }

    /// One for each place that a change comes from.
    fn notes(
        &self,
        module: &Module,
        cause: Cause,
        outcome: &Outcome,
        doubted: &Leeway,
    ) -> Vec<Finding> {
        let (code, title, remedy) = match cause {
            Cause::AtomicOrder => (
                Code::DependsOnOrder,
                "depends on order",
                "a GPU runs invocations in any order, so use only what every order gives",
            ),
            _ => (
                Code::DependsOnSubgroups,
                "depends on subgroups",
                "devices have subgroups of 4 to 128 lanes in any layout; the `workgroup` ops give the same on all",
            ),
        };
        let note = |what: String, hint: &str, blame: Option<Blame>, element| {
            let span = blame.and_then(|blame| module.span_of(blame.node()));
            let diagnostic = Diagnostic {
                span,
                ..Diagnostic::note(code, format!("{title}: {what}")).hint(hint)
            };
            Finding {
                diagnostic,
                invocations: Vec::new(),
                element,
                count: 1,
            }
        };
        let mut witnesses: Vec<_> = self
            .buffers
            .iter()
            .enumerate()
            .filter_map(|(position, witness)| Some((position, witness.as_ref()?)))
            .collect();
        witnesses.order_by(|(_, witness)| std::cmp::Reverse(witness.change));
        let of_buffers = witnesses.into_iter().map(
            |(
                position,
                Witness {
                    change,
                    setting,
                    index,
                    place,
                    shown,
                },
            )| {
                let (output, cells) = (&outcome.buffers[position], doubted.cells(position));
                let cell = place
                    .map(|place| cells.at(place))
                    .filter(|cell| cell.radius > 0.0);
                let blame = cell
                    .map(|cell| cell.blame)
                    .or(cells.length)
                    .or(doubted.unsure_answer);
                let element = Some((output.name.clone(), *index as u32));
                if *change == Change::Order {
                    let what = format!(
                        "{} always holds the same elements, but not in the same places",
                        quoted(&output.name)
                    );
                    return note(
                        what,
                        "that is right for a list whose order does not matter; otherwise sort it",
                        blame,
                        element,
                    );
                }
                let name = quoted(&format!("{}[{index}]", output.name));
                note(
                    format!(
                        "{name} is {} here, and {shown} {setting}",
                        show(output, *index)
                    ),
                    remedy,
                    blame,
                    element,
                )
            },
        );
        let of_logs = self.line.iter().map(|(line, setting)| {
            note(
                format!("the log or the ending changes {setting}"),
                remedy,
                doubted.doubt_of(line),
                None,
            )
        });
        let mut places = rustc_hash::FxHashSet::default();
        of_buffers
            .chain(of_logs)
            .filter(|note| places.insert(note.diagnostic.span))
            .collect()
    }
}

fn show(output: &Output, index: usize) -> String {
    if index < output.length() {
        show_element(output.element, &output.bytes, index)
    } else {
        "missing".into()
    }
}

/// Unless every element is within its bound.
fn witness(
    found: &Output,
    expected: &Output,
    leeway: &Leeway,
    position: usize,
    setting: &str,
) -> Option<Witness> {
    if found.bytes == expected.bytes {
        return None;
    }
    let (fields, cells) = (Field::all(expected), leeway.cells(position));
    let common = found.length().min(expected.length());
    let beyond = |index: usize| {
        let is_beyond = |field: &&Field| {
            let ([a, b], cell) = (
                [found, expected].map(|output| field.word(output, index)),
                cells.at(field.place(index)),
            );
            field.rule(a, b, cell.bound()) == Ruling::Beyond
                && leeway.notes.undefined(cell.mark).is_none()
        };
        Some((index, Some(fields.iter().find(is_beyond)?.place(index))))
    };
    let is_resized = found.length() != expected.length() && cells.length.is_none();
    let (index, place) = (0..common)
        .find_map(beyond)
        .or(is_resized.then_some((common, None)))?;
    let is_list = permutation(found, expected, &fields, cells) <= Ruling::Rounded;
    let change = if is_list {
        Change::Order
    } else {
        Change::Values
    };
    Some(Witness {
        change,
        setting: setting.into(),
        index,
        place,
        shown: show(found, index),
    })
}

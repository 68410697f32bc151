//! Runs on the CPU from start to end: a plain or a checked one, and then those with other roundings,
//! orders and subgroups that the check calls for.

mod conditioning;
mod precision;
mod variation;

pub(crate) use self::variation::{Change, Variation};
use super::cpu::{Findings, Finished, Options, Run, Subgroups};
use super::draw::{self, Rest};
use super::launch::Plan;
use super::outcome::Outcome;
use crate::base::diagnostic::{Code, Diagnostic, Result};
use crate::middle::typed::Module;

/// Operations between one rest and the next, which take about a millisecond.
const FUEL: u64 = 2_000_000;

pub(crate) struct Ran {
    pub outcome: Outcome,
    pub findings: Findings,
    /// The operations that its kernels took, or a little more.
    pub work: u64,
}

/// Runs the kernels, and draws the pictures. It ends with [`Code::OverBudget`] once it may not go on
/// after so much work and so many passes.
pub(crate) async fn run(
    module: &Module,
    plan: &Plan<'_>,
    options: Options<'_>,
    may_go_on: impl Fn(u64, u32) -> bool,
    rest: &mut impl Rest,
) -> Result<Ran> {
    let (
        Finished {
            mut outcome,
            mut findings,
            plan,
        },
        work,
    ) = kernels(Run::new(module, plan, options), may_go_on, rest).await?;
    if options.checks {
        findings.precision = precision::notes(module, &outcome, &findings.leeway);
    }
    draw::on_cpu(
        module,
        &plan,
        &mut outcome,
        options.checks.then_some(&mut findings.leeway),
        rest,
    )
    .await?;
    Ok(Ran {
        outcome,
        findings,
        work,
    })
}

/// Most programs need no other run, and one with a race has no result to compare.
pub(crate) fn calls_for_more(module: &Module, findings: &Findings) -> bool {
    !findings.has_race()
        && (conditioning::is_called_for(findings) || variation::is_called_for(module, findings))
}

/// Adds to the findings of a checked run that calls for more.
pub(crate) async fn go_on(
    module: &Module,
    plan: &Plan<'_>,
    subgroups: Subgroups,
    first: &mut Ran,
    rest: &mut impl Rest,
) -> Result<()> {
    if conditioning::is_called_for(&first.findings) {
        conditioning::narrow(module, plan, subgroups, first, rest).await?;
    }
    variation::vary(module, plan, subgroups, first, rest).await
}

/// Also gives the work that they took.
pub(crate) async fn kernels<'r>(
    mut run: Run<'r>,
    may_go_on: impl Fn(u64, u32) -> bool,
    rest: &mut impl Rest,
) -> Result<(Finished<'r>, u64)> {
    let mut work = FUEL;
    while run.advance(FUEL)?.is_continue() {
        if !may_go_on(work, run.passes) {
            return Err(Diagnostic::error(
                Code::OverBudget,
                "this run is too long to make unasked",
            )
            .into());
        } else if rest(run.progress()).await.is_break() {
            return Err(Diagnostic::stopped().into());
        }
        work += FUEL;
    }
    Ok((run.finish()?, work))
}

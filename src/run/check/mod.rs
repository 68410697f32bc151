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

/// A run of no more operations gets its bounds, for what they say of its precision, even where there
/// is no difference to judge.
const ALWAYS_BOUNDED: u64 = 100_000_000;

pub(crate) struct Ran {
    pub outcome: Outcome,
    pub findings: Findings,
    /// The operations that it took, or a little more.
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
        mut work,
    ) = kernels(Run::new(module, plan, options), may_go_on, rest).await?;
    if options.bounds {
        findings.precision = precision::notes(module, &outcome, &findings.leeway);
    }
    draw::on_cpu(
        module,
        &plan,
        &mut outcome,
        options.bounds.then_some(&mut *findings.leeway),
        &mut async |done| {
            work += FUEL;
            rest(done).await
        },
    )
    .await?;
    findings.leeway.lacks_bounds |= !options.bounds && module.stage_pairs().next().is_some();
    Ok(Ran {
        outcome,
        findings,
        work,
    })
}

/// Whether a checked run needs others. It needs none for most programs, unless a device has `found`
/// something else.
pub(crate) fn calls_for_more(module: &Module, first: &Ran, found: Option<&Outcome>) -> bool {
    let findings = &first.findings;
    let is_varied =
        conditioning::is_called_for(findings) || variation::is_called_for(module, findings);
    (is_varied && !findings.has_race())
        || (findings.leeway.lacks_bounds
            && (first.work <= ALWAYS_BOUNDED || found.is_some_and(|found| *found != first.outcome)))
}

/// Completes the findings of a checked run that calls for more.
pub(crate) async fn go_on(
    module: &Module,
    plan: &Plan<'_>,
    subgroups: Subgroups,
    first: &mut Ran,
    rest: &mut impl Rest,
) -> Result<()> {
    if first.findings.leeway.lacks_bounds {
        *first = run(
            module,
            plan,
            Options::bounding(subgroups),
            |_, _| true,
            rest,
        )
        .await?;
    }
    // A program with a race has no one result to compare.
    if first.findings.has_race() {
        return Ok(());
    } else if conditioning::is_called_for(&first.findings) {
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

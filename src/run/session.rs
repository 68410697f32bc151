//! From a compiled program to a verdict. The command, the page and the plain `run_on_cpu` all come
//! this way.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::check::{self, Ran};
use super::cpu::{self, Findings, Subgroups};
use super::draw::{self, Rest};
#[cfg(feature = "gpu")]
use super::gpu::{Gpu, Repeats, Timing};
use super::launch::{Cost, Inputs, Plan};
use super::outcome::{Outcome, Output};
use super::verdict::Verdict;
use crate::base::diagnostic::{Code, Diagnostic, Error, Result, quoted};
use crate::compile::Compiled;
use crate::ir::value::{Radix, fields, show};
use crate::middle::typed::Guess;

/// A program with its inputs, ready to run on any device, any number of times.
pub struct Session {
    compiled: Arc<Compiled>,
    inputs: Arc<Inputs>,
    cost: Cost,
    params: Vec<(String, String)>,
    /// Whether a run looks for races, and compares a GPU's result with the CPU's. It starts on.
    pub checks: bool,
    /// Nobody has asked for the run, so unless it is [small](Cost::is_small) it is tried on the CPU
    /// first, and ends with [`Code::OverBudget`] if it grows long.
    pub is_unasked: bool,
    /// For a run on the CPU alone. A check of a GPU's result takes that GPU's size.
    pub subgroups: Subgroups,
    /// Asks for a GPU's kernels to be timed too.
    #[cfg(feature = "gpu")]
    pub timing: Option<Repeats>,
}

/// Follows a run, and may stop it. `()` lets it be.
pub trait Observer {
    /// Told the share of a step that is done. Breaking in [`Step::Check`] ends only the check.
    fn progress(&mut self, _step: Step, _done: f32) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Awaited between stretches of work on the CPU, so that an event loop can have its turn.
    fn pause(&mut self) -> impl Future<Output = ()> {
        async {}
    }

    /// Given the outputs as soon as they are there, before any timing or check that follows.
    fn results(&mut self, _outcome: &Arc<Outcome>) {}
}

impl Observer for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Gpu,
    /// The run itself, or the trial of a kernel that a GPU could not be made to leave.
    Cpu,
    /// The CPU's run after the GPU's.
    Check,
}

pub struct Report {
    pub outcome: Arc<Outcome>,
    pub check: Check,
    /// A GPU is not given a run in which the CPU has found an endless loop.
    pub is_from_gpu: bool,
    /// A note for each size and grid that is only a guess.
    pub guesses: Vec<Diagnostic>,
    #[cfg(feature = "gpu")]
    pub timing: Option<Timing>,
}

pub enum Check {
    Off,
    Stopped,
    /// The CPU could not run the program, though the GPU could.
    Failed(Error),
    /// There is a verdict where there was a GPU's result to judge.
    Done {
        findings: Findings,
        verdict: Option<Verdict>,
    },
}

impl Session {
    /// Plans the run, so that what the inputs lack is known before a device is opened.
    pub fn new(
        compiled: impl Into<Arc<Compiled>>,
        inputs: impl Into<Arc<Inputs>>,
    ) -> Result<Session> {
        let (compiled, inputs) = (compiled.into(), inputs.into());
        let module = &compiled.checked;
        let plan = Plan::new(module, &inputs)?;
        let cost = Cost::of(module, &plan);
        let shown = plan.params.iter().flat_map(|(id, value)| {
            let fields = fields(&module[*id].name, module[*id].ty).into_iter();
            fields.map(|(path, part)| (path, show(part.ty, &value[part.word..], Radix::Decimal)))
        });
        let params = shown.collect();
        drop(plan);
        Ok(Session {
            compiled,
            inputs,
            cost,
            params,
            checks: true,
            is_unasked: false,
            subgroups: Subgroups::default(),
            #[cfg(feature = "gpu")]
            timing: None,
        })
    }

    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// The most work that a run can take.
    pub fn cost(&self) -> &Cost {
        &self.cost
    }

    /// Each param's name, and the value that it has in a run.
    pub fn params(&self) -> &[(String, String)] {
        &self.params
    }

    pub async fn run_on_cpu(&self, observer: &mut impl Observer) -> Result<Report> {
        let ran = self.trial(self.subgroups, observer).await?;
        Ok(self.report_of_cpu(ran, self.subgroups, observer).await)
    }

    /// Checks the program on the CPU, and judges by that what some GPU with these
    /// [subgroups](Session::subgroups) has left in some of its outputs.
    pub async fn judge(
        &self,
        observed: Vec<Output>,
        observer: &mut impl Observer,
    ) -> Result<Report> {
        let ran = on_cpu(
            &self.compiled,
            &self.inputs,
            checking(self.subgroups),
            Step::Cpu,
            false,
            observer,
        )
        .await?;
        let outcome = Arc::new(ran.outcome.clone());
        let found = Outcome {
            buffers: observed,
            ..ran.outcome.clone()
        };
        let check = self
            .conclude(Ok(ran), self.subgroups, Some(&found), observer)
            .await;
        Ok(Report {
            is_from_gpu: false,
            ..self.report(outcome, check)
        })
    }

    fn needs_budget(&self) -> bool {
        self.is_unasked && !self.cost.is_small()
    }

    async fn trial(&self, subgroups: Subgroups, observer: &mut impl Observer) -> Result<Ran> {
        let options = cpu::Options {
            checks: self.checks,
            ..checking(subgroups)
        };
        on_cpu(
            &self.compiled,
            &self.inputs,
            options,
            Step::Cpu,
            self.needs_budget(),
            observer,
        )
        .await
    }

    async fn report_of_cpu(
        &self,
        mut ran: Ran,
        subgroups: Subgroups,
        observer: &mut impl Observer,
    ) -> Report {
        let needs_more =
            self.checks && check::calls_for_more(&self.compiled.checked, &ran.findings);
        let outcome = Arc::new(if needs_more {
            ran.outcome.clone()
        } else {
            std::mem::take(&mut ran.outcome)
        });
        observer.results(&outcome);
        let check = if self.checks {
            self.conclude(Ok(ran), subgroups, None, observer).await
        } else {
            Check::Off
        };
        Report {
            is_from_gpu: false,
            ..self.report(outcome, check)
        }
    }

    /// Makes the other runs that a checked one calls for, and judges what a GPU has `found`.
    async fn conclude(
        &self,
        ran: Result<Ran>,
        subgroups: Subgroups,
        found: Option<&Outcome>,
        observer: &mut impl Observer,
    ) -> Check {
        let varied = async { vary(&self.compiled, &self.inputs, subgroups, ran?, observer).await };
        match varied.await {
            Ok(Ran {
                outcome, findings, ..
            }) => {
                let verdict = found
                    .map(|found| Verdict::of(&self.compiled.checked, found, &outcome, &findings));
                Check::Done { findings, verdict }
            }
            Err(error) if error.has(Code::Stopped) => Check::Stopped,
            Err(error) => Check::Failed(error),
        }
    }

    #[cfg(feature = "gpu")]
    pub async fn run_on_gpu(&self, gpu: &Gpu, observer: &mut impl Observer) -> Result<Report> {
        let (compiled, inputs) = (&*self.compiled, &*self.inputs);
        let needs_trial = (self.checks && !self.cost.is_stoppable()) || self.needs_budget();
        let size = if (self.checks || needs_trial) && compiled.uses_subgroups() {
            gpu.subgroup_size().await?
        } else {
            1
        };
        let subgroups = Subgroups::from(size);
        // Nothing can stop a workgroup on a GPU. So one that might never end goes to the CPU first,
        // which can be stopped.
        let mut expected = None;
        if needs_trial {
            let ran = self.trial(subgroups, observer).await?;
            if ran
                .outcome
                .failure
                .as_ref()
                .is_some_and(|failure| failure.diagnostic.code == Code::EndlessLoop)
            {
                return Ok(self.report_of_cpu(ran, subgroups, observer).await);
            }
            expected = self.checks.then_some(ran);
        }

        let mut job = gpu.prepare(compiled, inputs).await?;
        let mut outcome = job
            .run(&mut |done| observer.progress(Step::Gpu, done))
            .await?;
        job.draw(&mut outcome).await?;
        let outcome = Arc::new(outcome);
        observer.results(&outcome);
        let mut timing = None;
        if let Some(Repeats { most, budget }) = self.timing.filter(|_| outcome.failure.is_none()) {
            timing = Some(
                job.time(most, budget, &mut |done| observer.progress(Step::Gpu, done))
                    .await?,
            );
        }
        drop(job);

        let expected = match expected {
            Some(expected) => Ok(expected),
            None if self.checks => {
                on_cpu(
                    compiled,
                    inputs,
                    checking(subgroups),
                    Step::Check,
                    false,
                    observer,
                )
                .await
            }
            None => {
                return Ok(Report {
                    timing,
                    ..self.report(outcome, Check::Off)
                });
            }
        };
        let check = self
            .conclude(expected, subgroups, Some(&outcome), observer)
            .await;
        Ok(Report {
            timing,
            ..self.report(outcome, check)
        })
    }

    fn report(&self, outcome: Arc<Outcome>, check: Check) -> Report {
        Report {
            outcome,
            check,
            is_from_gpu: true,
            guesses: self.compiled.guesses(&self.inputs),
            #[cfg(feature = "gpu")]
            timing: None,
        }
    }
}

impl Compiled {
    /// A note for each `@guessed` size and grid that the inputs do not replace.
    pub fn guesses(&self, inputs: &Inputs) -> Vec<Diagnostic> {
        self.checked
            .guesses
            .iter()
            .filter_map(|&guess| self.note_on(guess, inputs))
            .collect()
    }

    fn note_on(&self, guess: Guess, inputs: &Inputs) -> Option<Diagnostic> {
        let module = &self.checked;
        let (message, origin) = match guess {
            Guess::Grid(_) if inputs.groups.is_some() => return None,
            Guess::Grid(origin) => (
                "this kernel's grid is a guess, so it may do too little or too much".into(),
                origin,
            ),
            Guess::Length(memory) => {
                let name = &*module[memory].name;
                if inputs.data.contains_key(name) || inputs.sizes.contains_key(name) {
                    return None;
                }
                (
                    format!(
                        "the length of {} is a guess, so it may be cut short or padded",
                        quoted(name)
                    ),
                    module[memory].origin,
                )
            }
        };
        Some(
            Diagnostic::note(Code::Guessed, message)
                .at(module.user_span(origin))
                .hint("make it right, and remove `@guessed`"),
        )
    }

    pub fn run_on_cpu(&self, inputs: &Inputs) -> Result<Outcome> {
        draw::at_once(on_cpu(
            self,
            inputs,
            cpu::Options::default(),
            Step::Cpu,
            false,
            &mut (),
        ))
        .map(|ran| ran.outcome)
    }

    /// Runs on the CPU, looking for data races and for what is allowed but suspect.
    pub fn check_on_cpu(
        &self,
        inputs: &Inputs,
        subgroups: impl Into<Subgroups>,
    ) -> Result<(Outcome, Findings)> {
        let subgroups = subgroups.into();
        let ran = draw::at_once(on_cpu(
            self,
            inputs,
            checking(subgroups),
            Step::Cpu,
            false,
            &mut (),
        ))?;
        let Ran {
            outcome, findings, ..
        } = draw::at_once(vary(self, inputs, subgroups, ran, &mut ()))?;
        Ok((outcome, findings))
    }
}

fn checking(subgroups: Subgroups) -> cpu::Options<'static> {
    cpu::Options {
        checks: true,
        subgroups,
        ..cpu::Options::default()
    }
}

fn rest(step: Step, observer: &mut impl Observer) -> impl Rest {
    async move |done: f32| {
        observer.pause().await;
        observer.progress(step, done)
    }
}

async fn vary(
    compiled: &Compiled,
    inputs: &Inputs,
    subgroups: Subgroups,
    mut ran: Ran,
    observer: &mut impl Observer,
) -> Result<Ran> {
    let module = &compiled.checked;
    if check::calls_for_more(module, &ran.findings) {
        let plan = Plan::new(module, inputs)?;
        check::go_on(
            module,
            &plan,
            subgroups,
            &mut ran,
            &mut rest(Step::Check, observer),
        )
        .await?;
    }
    Ok(ran)
}

async fn on_cpu(
    compiled: &Compiled,
    inputs: &Inputs,
    options: cpu::Options<'_>,
    step: Step,
    must_stay_small: bool,
    observer: &mut impl Observer,
) -> Result<Ran> {
    // A check runs the program as it was written, so that it also tests the optimiser.
    let module = if options.checks {
        &compiled.checked
    } else {
        compiled.optimised_for_cpu()
    };
    let plan = Plan::new(module, inputs)?;
    let may_go_on = |work, passes| !must_stay_small || Cost::is_small_trial(work, passes);
    check::run(module, &plan, options, may_go_on, &mut rest(step, observer)).await
}

//! Runs programs. A [`Session`] does the work, and this tells the page how it goes.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use warpline::editor::Positions;
use warpline::gpu::{Gpu, Repeats};
use warpline::session::{self, Observer, Step};
use warpline::{Code, Diagnostic, Inputs, Outcome, Result, Session};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_time::Instant;

use super::{fetched, outputs};
use crate::protocol::*;
use crate::rpc::emit;

/// How long a check goes on unless it was asked for.
const CHECK_TIME: Duration = Duration::from_secs(5);
/// How long the CPU works before it lets messages in.
const STRETCH: Duration = Duration::from_millis(30);
/// The most nodes, some 2,000 lines, that go to the GPU unasked. The browser cannot draw while it
/// compiles shaders.
const SMALL_PROGRAM: usize = 20_000;

thread_local! {
    static INPUTS: RefCell<Arc<Inputs>> = RefCell::default();
    static GPU: RefCell<Option<Rc<Gpu>>> = RefCell::default();
    /// The program that last ran to its end.
    static FINISHED: RefCell<String> = RefCell::default();
    static STOPPED: Cell<bool> = Cell::default();
    static CHECK_STOPPED: Cell<bool> = Cell::default();
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &js_sys::Function);
}

pub fn load(data: Data) {
    INPUTS.with_borrow_mut(|inputs| data.add_to(Arc::make_mut(inputs)));
}

pub fn unload(buffer: &str) {
    INPUTS.with_borrow_mut(|inputs| {
        let inputs = Arc::make_mut(inputs);
        inputs.data.remove(buffer);
        inputs.shapes.remove(buffer);
    });
}

pub fn stop(only_check: bool) {
    CHECK_STOPPED.set(true);
    STOPPED.set(STOPPED.get() || !only_check);
}

/// The page sends one run at a time.
pub async fn run(job: &Job) -> Result<Ending> {
    STOPPED.set(false);
    CHECK_STOPPED.set(false);
    let compiled = fetched::compile(&job.source, job.level).await?;
    let is_slow_to_compile = job.mode != Mode::Cpu && compiled.size() > SMALL_PROGRAM;
    let inputs = INPUTS.with_borrow_mut(|inputs| {
        Arc::make_mut(inputs).params = job.params.clone();
        inputs.clone()
    });
    let mut session = Session::new(compiled, inputs)?;
    if job.demand == Demand::Edit && (is_slow_to_compile || !session.cost().may_be_small()) {
        return Ok(Ending::Waiting);
    }
    // An animation's frames would otherwise each wait for a trial on the CPU.
    let is_tried = job.mode == Mode::Gpu && FINISHED.with_borrow(|source| *source == job.source);
    session.is_unasked = job.demand == Demand::Edit && !is_tried;

    let (gpu, device) = match job.mode {
        Mode::Cpu => (None, Device::Cpu),
        Mode::Gpu | Mode::Checked => match open_gpu().await {
            Ok(gpu) => (Some(gpu.clone()), Device::Gpu(gpu.name().into())),
            Err(mut error) => (None, Device::Fallback(error.0.remove(0))),
        },
    };
    emit(&Event::Device(device));
    session.checks = gpu.is_none() || job.mode == Mode::Checked;
    session.timing = (job.demand == Demand::Time).then_some(Repeats {
        most: 31,
        budget: Duration::from_secs(2),
    });

    match observe(&session, job, gpu.as_deref()).await {
        Err(mut error) if gpu.is_some_and(|gpu| gpu.is_lost()) || error.has(Code::DeviceLost) => {
            GPU.take();
            Ok(Ending::Lost(error.0.remove(0)))
        }
        Err(_) if STOPPED.get() => Ok(Ending::Stopped),
        Err(error) if error.has(Code::OverBudget) => Ok(Ending::Waiting),
        report => {
            let report = report?;
            FINISHED.set(job.source.clone());
            Ok(Ending::Done(report))
        }
    }
}

async fn open_gpu() -> Result<Rc<Gpu>> {
    if let Some(gpu) = GPU.with_borrow(Clone::clone).filter(|gpu| !gpu.is_lost()) {
        return Ok(gpu);
    }
    let gpu = Rc::new(Gpu::new().await?);
    GPU.set(Some(gpu.clone()));
    Ok(gpu)
}

async fn observe(session: &Session, job: &Job, gpu: Option<&Gpu>) -> Result<Report> {
    let subgroup_size = match gpu {
        Some(gpu) if session.compiled().uses_subgroups() => Some(gpu.subgroup_size().await?),
        _ => None,
    };
    let mut reporter = Reporter {
        session,
        positions: Positions::new(&job.source),
        subgroup_size,
        check_time: (job.demand != Demand::Check).then_some(CHECK_TIME),
        check_began: None,
        rested: Instant::now(),
        has_news: false,
    };
    let report = match gpu {
        Some(gpu) => session.run_on_gpu(gpu, &mut reporter).await?,
        None => session.run_on_cpu(&mut reporter).await?,
    };
    if gpu.is_some() && !report.is_from_gpu {
        emit(&Event::Device(Device::Cpu));
    }
    Ok(reporter.summary(report))
}

struct Reporter<'s> {
    session: &'s Session,
    positions: Positions,
    subgroup_size: Option<u32>,
    check_time: Option<Duration>,
    check_began: Option<Instant>,
    rested: Instant,
    /// The CPU has rested since the page was last told how far it is.
    has_news: bool,
}

impl Observer for Reporter<'_> {
    fn progress(&mut self, step: Step, done: f32) -> ControlFlow<()> {
        if std::mem::take(&mut self.has_news) || step == Step::Gpu {
            emit(&Event::Progress {
                on_cpu: step != Step::Gpu,
                done,
            });
        }
        let is_check_over = step == Step::Check && {
            let began = *self.check_began.get_or_insert_with(Instant::now);
            self.check_time
                .is_some_and(|time| began.elapsed() > time || CHECK_STOPPED.get())
        };
        if STOPPED.get() || is_check_over {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    async fn pause(&mut self) {
        if self.rested.elapsed() > STRETCH {
            let _ = JsFuture::from(js_sys::Promise::new(&mut |resolve, _| {
                set_timeout(&resolve)
            }))
            .await;
            self.rested = Instant::now();
            self.has_news = true;
        }
    }

    fn results(&mut self, outcome: &Arc<Outcome>) {
        let buffer = |output: &warpline::Output| Buffer {
            name: output.name.clone(),
            element: output.element,
            length: output.length(),
            shape: output.shape.clone(),
            view: output.view.map(|(view, _)| view),
        };
        outputs::keep(outcome.clone());
        emit(&Event::Results(Results {
            buffers: outcome.buffers.iter().map(buffer).collect(),
            log: outcome
                .log
                .iter()
                .map(|line| (line.by.to_string(), line.text.clone()))
                .collect(),
            log_is_cut: outcome.log_is_cut,
            failure: outcome
                .failure
                .as_ref()
                .map(|failure| self.positions.diagnostic(failure.with_invocation())),
            params: self.session.params().to_vec(),
            changes: outputs::changes_since_pin(),
            comparisons: outputs::comparisons(),
            subgroup_size: self.subgroup_size,
        }));
    }
}

impl Reporter<'_> {
    fn summary(&self, report: session::Report) -> Report {
        let (mut notes, mut advice) = (report.guesses, Vec::new());
        let check = match report.check {
            session::Check::Off => Check::GpuOnly,
            session::Check::Stopped if CHECK_STOPPED.get() => Check::Stopped,
            session::Check::Stopped => Check::TooLong,
            session::Check::Failed(error) => Check::Failed(error.to_string()),
            session::Check::Done { findings, verdict } => {
                notes.extend(findings.list.into_iter().map(|found| found.diagnostic));
                advice.extend(findings.precision.into_iter().map(|found| found.diagnostic));
                verdict.map_or(Check::CpuOnly, |mut verdict| {
                    for difference in &mut verdict.differences {
                        difference.span = difference.span.map(|span| self.positions.span(span));
                    }
                    Check::Compared(verdict)
                })
            }
        };
        let placed = |all: Vec<Diagnostic>| {
            all.into_iter()
                .map(|one| self.positions.diagnostic(one))
                .collect()
        };
        Report {
            check,
            findings: placed(notes),
            advice: placed(advice),
            timing: report.timing,
        }
    }
}

//! Runs programs, and keeps their outputs: the page asks only for the part that it shows.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use warpline::cpu::{self, Findings};
use warpline::editor::Positions;
use warpline::gpu::Gpu;
use warpline::launch::{Cost, Plan};
use warpline::ir::value::{Radix, show};
use warpline::verify::{Verdict, compare};
use warpline::{Compiled, Inputs, Outcome, Result};
use wasm_bindgen::prelude::*;
use web_time::Instant;

use crate::protocol::*;
use crate::rpc::{Bytes, emit, to_js};

/// How long a check goes on unless it was asked for.
const CHECK_TIME: Duration = Duration::from_secs(5);
/// The most nodes, some 2,000 lines, that go to the GPU unasked. The browser cannot draw while it compiles shaders.
const SMALL_PROGRAM: usize = 20_000;
const TEXT_SHOWN: usize = 1 << 17;

thread_local! {
    static INPUTS: RefCell<Rc<Inputs>> = RefCell::default();
    static GPU: RefCell<Option<Rc<Gpu>>> = RefCell::default();
    static LATEST: RefCell<Rc<Outcome>> = RefCell::default();
    static PINNED: RefCell<Option<Rc<Outcome>>> = RefCell::default();
    static STOPPED: Cell<bool> = Cell::default();
    static CHECK_STOPPED: Cell<bool> = Cell::default();
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &js_sys::Function);
}

pub fn load(buffer: String, data: Option<Vec<u8>>) {
    INPUTS.with_borrow_mut(|inputs| match data {
        Some(data) => Rc::make_mut(inputs).data.insert(buffer, data),
        None => Rc::make_mut(inputs).data.remove(&buffer),
    });
}

pub fn stop(only_check: bool) {
    CHECK_STOPPED.set(true);
    STOPPED.set(STOPPED.get() || !only_check);
}

pub fn pin(keep: bool) {
    PINNED.set(keep.then(|| LATEST.with_borrow(Rc::clone)));
}

pub fn look(buffer: &str, look: Look) -> Result<JsValue> {
    let outcome = LATEST.with_borrow(Rc::clone);
    let output = outcome.buffer(buffer)?;
    Ok(match look {
        Look::Rows { as_hex, columns, position } => to_js(&output.rows(as_hex, columns, position)),
        Look::Text => {
            let text = String::from_utf8_lossy(&output.bytes[..output.bytes.len().min(TEXT_SHOWN)]).replace('\0', "␀");
            to_js(&if output.bytes.len() > TEXT_SHOWN { text + "\n… Download it for the rest." } else { text })
        }
        Look::Plot { from, to } => to_js(&output.plot(from..to, 800)),
        Look::Histogram => to_js(&output.histogram(64)),
        Look::Picture { as_heat, width, longest } => {
            let picture = output.picture(
                as_heat,
                width.or(output.view.and_then(|view| view.1).map(|width| width as usize)),
                longest,
            );
            to_js(&Picture {
                pixels: Bytes::new(&picture.pixels),
                width: picture.width,
                step: picture.step,
                row: picture.row,
            })
        }
        Look::Bytes => to_js(&Bytes::new(&output.bytes)),
    })
}

/// The page sends one run at a time.
pub async fn run<const DRAWS: bool>(job: &Job) -> Result<Ending> {
    STOPPED.set(false);
    CHECK_STOPPED.set(false);
    let compiled = super::shelf::compile(&job.source, job.level).await?;
    let inputs = INPUTS.with_borrow_mut(|inputs| {
        Rc::make_mut(inputs).params = job.params.clone();
        inputs.clone()
    });
    let plan = Plan::new(&compiled.checked, &inputs)?;
    let cost = Cost::of(&compiled.checked, &plan);
    let is_slow_to_compile = job.mode != Mode::Cpu && compiled.checked.nodes.len() > SMALL_PROGRAM;
    if job.urge == Urge::Edit && (is_slow_to_compile || !cost.is_small()) {
        return Ok(Ending::Waiting);
    }
    let params = plan.params.iter().map(|(id, value)| {
        (compiled.checked[*id].name.to_string(), show(compiled.checked[*id].ty, value, Radix::Decimal))
    });
    let run = Run::<DRAWS> {
        job,
        compiled: &compiled,
        inputs: &inputs,
        positions: Positions::new(&job.source),
        params: params.collect(),
    };
    let gpu = if job.mode == Mode::Cpu { None } else { gpu().await };
    let Some(gpu) = gpu else {
        emit(&Event::Device(if job.mode == Mode::Cpu { Device::Cpu } else { Device::Fallback }));
        let Some((outcome, findings)) = run.on_cpu(cpu::Options::default().subgroup_size, None).await? else {
            return Ok(Ending::Stopped);
        };
        run.publish(outcome);
        return Ok(run.report(Check::CpuOnly, findings, None));
    };
    emit(&Event::Device(Device::Gpu(gpu.name().into())));
    match run.on_gpu(&gpu, &cost).await {
        Err(mut error) if gpu.is_lost() || error.to_string().contains("device was lost") => {
            GPU.take();
            Ok(Ending::Lost(error.0.remove(0)))
        }
        Err(_) if STOPPED.get() => Ok(Ending::Stopped),
        ending => ending,
    }
}

pub async fn gpu() -> Option<Rc<Gpu>> {
    if GPU.with_borrow(|gpu| gpu.as_ref().is_none_or(|gpu| gpu.is_lost())) {
        GPU.set(Gpu::new().await.ok().map(Rc::new));
    }
    GPU.with_borrow(Clone::clone)
}

fn progress(on_cpu: bool, done: f32) -> ControlFlow<()> {
    emit(&Event::Progress { on_cpu, done });
    if STOPPED.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// Work that is not wanted is not linked either, as it would be under a plain `if`: a future keeps all its states.
fn when<'w, const WANTED: bool>(
    work: impl Future<Output = Result<()>> + 'w,
) -> Pin<Box<dyn Future<Output = Result<()>> + 'w>> {
    if WANTED { Box::pin(work) } else { Box::pin(std::future::ready(Ok(()))) }
}

struct Run<'r, const DRAWS: bool> {
    job: &'r Job,
    compiled: &'r Compiled,
    inputs: &'r Inputs,
    positions: Positions,
    params: Vec<(String, String)>,
}

impl<const DRAWS: bool> Run<'_, DRAWS> {
    async fn on_gpu(&self, gpu: &Gpu, cost: &Cost) -> Result<Ending> {
        let is_checked = self.job.mode == Mode::Checked;
        let subgroup_size = if is_checked && self.compiled.uses_subgroups() { gpu.subgroup_size().await? } else { 1 };
        // Nothing can stop a workgroup on a GPU. So one that might never end goes to the CPU first, which can be stopped.
        let mut expected = None;
        if is_checked && !cost.is_stoppable() {
            let Some(ended) = self.on_cpu(subgroup_size, None).await? else { return Ok(Ending::Stopped) };
            expected = Some(ended);
        }
        let mut job = gpu.prepare(self.compiled, self.inputs).await?;
        let mut outcome = job.run(&mut |done| progress(false, done)).await?;
        when::<DRAWS>(job.draw(&mut outcome)).await?;
        let outcome = self.publish(outcome);
        let timing = match self.job.urge {
            Urge::Time => Some(job.time(31, Duration::from_secs(2), &mut |done| progress(false, done)).await?),
            _ => None,
        };
        drop(job);
        let expected = match expected {
            None if !is_checked => return Ok(self.report(Check::GpuOnly, Findings::default(), timing)),
            None => self.on_cpu(subgroup_size, (self.job.urge != Urge::Check).then_some(CHECK_TIME)).await,
            ended => Ok(ended),
        };
        let (check, findings) = match expected {
            Ok(Some((expected, findings))) => (
                Check::Compared(Verdict::of(&self.compiled.checked, &outcome, &expected, &findings).differences),
                findings,
            ),
            Ok(None) => (if CHECK_STOPPED.get() { Check::Stopped } else { Check::TooLong }, Findings::default()),
            Err(error) => (Check::Failed(error.to_string()), Findings::default()),
        };
        Ok(self.report(check, findings, timing))
    }

    /// Gives nothing if it is stopped, or runs out of time.
    async fn on_cpu(&self, subgroup_size: u32, time: Option<Duration>) -> Result<Option<(Outcome, Findings)>> {
        let (module, started) = (&self.compiled.checked, Instant::now());
        let plan = Plan::new(module, self.inputs)?;
        let mut run = cpu::Run::new(module, &plan, cpu::Options { checks: true, subgroup_size });
        let (mut rested, mut is_stopped) = (started, false);
        let mut rest = async |done: f32| {
            if rested.elapsed() > Duration::from_millis(30) {
                // Lets messages in.
                let _ =
                    wasm_bindgen_futures::JsFuture::from(js_sys::Promise::new(&mut |resolve, _| set_timeout(&resolve)))
                        .await;
                rested = Instant::now();
                is_stopped = progress(true, done).is_break()
                    || time.is_some_and(|time| started.elapsed() > time || CHECK_STOPPED.get());
            }
            if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        while run.advance(2_000_000)?.is_continue() {
            if rest(run.progress()).await.is_break() {
                return Ok(None);
            }
        }
        let (mut outcome, findings) = run.finish()?;
        let drawn = when::<DRAWS>(warpline::draw::on_cpu(module, &plan, &mut outcome, rest)).await;
        if is_stopped { Ok(None) } else { drawn.map(|()| Some((outcome, findings))) }
    }

    fn publish(&self, outcome: Outcome) -> Rc<Outcome> {
        let outcome = Rc::new(outcome);
        LATEST.set(outcome.clone());
        let changes = |pinned: &Rc<Outcome>| {
            let change = |output: &warpline::Output| match pinned.buffer(&output.name) {
                Ok(before) if before.element == output.element => {
                    compare(output, before).map(|difference| difference.summary)
                }
                _ => Some(format!("`{}` is new", output.name)),
            };
            let gone = pinned
                .buffers
                .iter()
                .filter(|before| outcome.buffer(&before.name).is_err())
                .map(|before| format!("`{}` is gone", before.name));
            outcome.buffers.iter().filter_map(change).chain(gone).collect()
        };
        let buffer = |output: &warpline::Output| Buffer {
            name: output.name.clone(),
            element: output.element,
            length: output.length(),
            view: output.view.map(|view| view.0),
        };
        emit(&Event::Results(Results {
            buffers: outcome.buffers.iter().map(buffer).collect(),
            log: outcome.log.iter().map(|line| (line.by.to_string(), line.text.clone())).collect(),
            log_is_cut: outcome.log_is_cut,
            failure: outcome.failure.clone().map(|failure| {
                self.positions.diagnostic(
                    failure.diagnostic.hint(format!("in invocation {} of `{}`", failure.by, failure.by.kernel)),
                )
            }),
            params: self.params.clone(),
            changes: PINNED.with_borrow(|pinned| pinned.as_ref().map(changes)),
        }));
        outcome
    }

    fn report(&self, check: Check, findings: Findings, timing: Option<warpline::gpu::Timing>) -> Ending {
        let findings =
            findings.list.into_iter().take(100).map(|finding| self.positions.diagnostic(finding.diagnostic)).collect();
        Ending::Done(Report { check, findings, timing })
    }
}

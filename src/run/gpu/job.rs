//! Follows a plan on a device, in submissions short enough to stop between.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use wgpu::BufferUsages as Usage;

use super::pacing::Pacing;
use super::pipelines::Pipelines;
use super::status::Logs;
use super::timing::Sample;
use super::{Gpu, Progress};
use crate::back::Lowered;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::middle::typed::{Access, KernelId, Log, Memory, MemoryId, Module, Purpose};
use crate::run::launch::Inputs;
use crate::run::launch::{Command, Cost, Dispatch, Fill, Plan, Slot};
use crate::run::outcome::Outcome;

/// Dispatches in one submission, each with its own part of the launch buffer.
const DISPATCHES: usize = 512;

/// A program and its data on a device. Inputs that nothing writes stay there from one run to the
/// next.
pub struct Job<'j> {
    pub(super) gpu: &'j Gpu,
    pub(super) lowered: &'j Lowered,
    /// As far as the host can tell by itself, and as the latest run completed it.
    first_plan: Arc<Plan<'j>>,
    pub(super) plan: Arc<Plan<'j>>,
    pub cost: Cost,
    pipelines: Arc<Pipelines>,
    slots: Vec<wgpu::Buffer>,
    /// By slot: nothing changes it after its first contents, and those are there.
    is_steady: Vec<bool>,
    has_run: bool,
    status: wgpu::Buffer,
    /// The lengths in `status` as they were when the current pass began.
    lengths: wgpu::Buffer,
    launches: wgpu::Buffer,
    /// Words from one dispatch's launch uniform to the next.
    stride: usize,
    groups: FxHashMap<(KernelId, Vec<Slot>), wgpu::BindGroup>,
    logs: Logs,
    pacing: Pacing,
    batch: Batch,
    timer: Option<Timer>,
}

/// What has been recorded and not yet submitted.
#[derive(Default)]
struct Batch {
    encoder: Option<wgpu::CommandEncoder>,
    launches: Vec<u32>,
    kernels: Vec<KernelId>,
    work: f64,
}

/// How far a run has come in its plan.
#[derive(Default)]
struct Done {
    commands: usize,
    passes: u32,
}

impl Done {
    /// With a share of the next pass. Where the end is not known, this only comes nearer to it.
    fn share(&self, cost: &Cost, within: f32) -> f32 {
        let passes = self.passes as f32 + within;
        passes
            / if cost.is_unfinished {
                passes + 100.0
            } else {
                cost.passes as f32
            }
    }
}

struct Timer {
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    sample: Sample,
}

impl<'j> Job<'j> {
    pub(super) async fn new(
        gpu: &'j Gpu,
        lowered: &'j Lowered,
        inputs: &'j Inputs,
    ) -> Result<Job<'j>> {
        let module = &lowered.module;
        let layout = &lowered.shader.layout;
        let limits = gpu.device.limits();
        let plan = Arc::new(Plan::new(module, inputs)?);
        gpu.check_sizes(module, &plan)?;
        let pipelines = gpu.pipelines(lowered).await?;
        let stride = layout
            .launch_words()
            .max(1)
            .next_multiple_of(limits.min_uniform_buffer_offset_alignment as usize / 4);
        let (storage, status_bytes) = (
            Usage::STORAGE | Usage::COPY_SRC,
            4 * layout.status.words() as u64,
        );
        let slot = |(memory, &bytes)| gpu.slot(memory, bytes);
        gpu.scoped(async {
            Ok(Job {
                cost: Cost::of(module, &plan),
                slots: module.memories.iter().zip(&plan.slots).map(slot).collect(),
                is_steady: steady_slots(lowered, &plan),
                status: gpu.buffer(status_bytes, storage),
                lengths: gpu.buffer(4 * layout.status.slots as u64, Usage::COPY_SRC),
                launches: gpu.buffer(
                    (4 * stride * (DISPATCHES + module.memories.len())) as u64,
                    Usage::UNIFORM | Usage::COPY_SRC,
                ),
                pacing: Pacing::new(gpu.is_software()),
                first_plan: plan.clone(),
                plan: plan.clone(),
                gpu,
                lowered,
                pipelines,
                stride,
                has_run: false,
                groups: FxHashMap::default(),
                logs: Logs::default(),
                batch: Batch::default(),
                timer: None,
            })
        })
        .await
    }

    /// Runs the kernels, and reads the outputs back.
    pub async fn run(&mut self, progress: Progress<'_>) -> Result<Outcome> {
        let (gpu, Lowered { module, shader, .. }) = (self.gpu, self.lowered);
        let (status, mut words) = (shader.layout.status, Vec::new());
        self.logs = Logs::default();
        for _ in 0..Log::RUNS {
            self.execute(progress).await?;
            if !shader.layout.entries.iter().any(|entry| entry.reports) {
                break;
            }
            words = bytemuck::pod_collect_to_vec(
                &gpu.scoped(gpu.read(&self.status, self.status.size()))
                    .await?,
            );
            let is_complete = self.logs.read(module, &status, &words);
            let mut failures = self.logs.records[Log::Failures as usize]
                .iter()
                .map(|record| &module[record.message]);
            if let Some(message) = failures.find(|message| message.purpose == Purpose::CutShort) {
                let error = Diagnostic::error(Code::CutShort, message.render(&[]))
                    .at(module.user_span(message.origin));
                return Err(error.hint(super::RUN_ELSEWHERE).into());
            }
            if is_complete {
                break;
            }
        }
        let plan = self.plan.clone();
        let mut contents = Vec::new();
        for bound in plan
            .outputs(module)
            .filter(|_| self.logs.records[0].is_empty())
        {
            let length = if bound.is_shortened {
                words[status.length(bound.slot)]
            } else {
                bound.length
            };
            contents.push(
                gpu.scoped(gpu.read(
                    &self.slots[bound.slot],
                    u64::from(length) * module[bound.memory].element.bytes() as u64,
                ))
                .await?,
            );
        }
        let mut contents = contents.into_iter();
        Ok(Outcome::new(
            module,
            &plan,
            std::mem::take(&mut self.logs.records),
            |_| contents.next().unwrap_or_default(),
        ))
    }

    /// Runs the program, and leaves its outputs on the device.
    pub async fn execute(&mut self, progress: Progress<'_>) -> Result<()> {
        let (gpu, module) = (self.gpu, &self.lowered.module);
        self.batch = Batch::default();
        gpu.scoped(async {
            gpu.queue
                .write_buffer(&self.status, 0, bytemuck::cast_slice(&self.logs.header()));
            let mut plan = self.first_plan.clone();
            let mut done = Done::default();
            while self.follow(&plan, &mut done, progress).await?.is_continue()
                && let Some(question) = &plan.question
                && !self.has_failed(done.passes, 0).await?
            {
                let answer = gpu.read(&self.slots[question.slot], 4).await? != [0; 4];
                Arc::make_mut(&mut plan).resume(module, answer)?;
                self.take_in(&plan, done.commands)?;
                if progress(done.share(&self.cost, 0.0)).is_break() {
                    return Err(Diagnostic::stopped().into());
                }
            }
            (self.plan, self.has_run) = (plan, true);
            Ok(())
        })
        .await
    }

    /// Runs the commands that are left. Breaks if the run has failed, and so is not worth finishing.
    async fn follow(
        &mut self,
        plan: &Plan<'_>,
        done: &mut Done,
        progress: Progress<'_>,
    ) -> Result<ControlFlow<()>> {
        for command in &plan.commands[done.commands..] {
            match command {
                Command::Fill { slot, .. } if self.has_run && self.is_steady[*slot] => {}
                Command::Fill {
                    slot, length, fill, ..
                } => self.fill(*slot, *length, fill).await?,
                Command::Clear(slot) => {
                    encoder(self.gpu, &mut self.batch).clear_buffer(&self.slots[*slot], 0, None)
                }
                Command::Dispatch(dispatch) => {
                    let ends = [0.0, 1.0].map(|within| done.share(&self.cost, within));
                    let mut progress =
                        |within: f32| progress(ends[0] + within * (ends[1] - ends[0]));
                    if self
                        .dispatch(dispatch, done.passes, &mut progress)
                        .await?
                        .is_break()
                    {
                        return Ok(ControlFlow::Break(()));
                    }
                    done.passes += 1;
                }
            }
            done.commands += 1;
        }
        self.submit().await.map(|_| ControlFlow::Continue(()))
    }

    /// Gets ready for the commands that an answer has added.
    fn take_in(&mut self, plan: &Plan, first: usize) -> Result<()> {
        let module = &self.lowered.module;
        let is_new = |command: &Command| matches!(command, Command::Dispatch(dispatch) if self.cost.invocation[dispatch.kernel.index()] == 0.0);
        if plan.commands[first..].iter().any(is_new) {
            self.cost.invocation = Cost::of(module, plan).invocation;
        }
        self.gpu.check_sizes(module, plan)
    }

    /// Whether the run has failed before some invocation of some pass. All of that has been submitted.
    async fn has_failed(&self, pass: u32, invocation: u64) -> Result<bool> {
        let Lowered { module, shader, .. } = self.lowered;
        if !module
            .messages
            .iter()
            .any(|message| Log::of(message) == Log::Failures)
        {
            return Ok(false);
        }
        let is_known = self
            .logs
            .known_failure()
            .is_some_and(|at| (at.0, at.1.into()) < (pass, invocation));
        let count = 4 * shader.layout.status.count(Log::Failures);
        Ok(is_known || self.gpu.read(&self.status, count as u64 + 4).await?[count..] != [0; 4])
    }

    pub(super) fn has_timestamps(&self) -> bool {
        self.gpu
            .device
            .features()
            .contains(wgpu::Features::TIMESTAMP_QUERY)
    }

    pub(super) async fn sample(&mut self, progress: Progress<'_>) -> Result<Sample> {
        let queries = self.has_timestamps().then(|| {
            let count = 2 * DISPATCHES as u32;
            let set = self.gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count,
            });
            (
                set,
                self.gpu
                    .buffer(8 * u64::from(count), Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            )
        });
        self.timer = Some(Timer {
            queries,
            sample: vec![0.0; self.lowered.module.kernels.len() + 1],
        });
        let executed = self.execute(progress).await;
        executed.and(Ok(self
            .timer
            .take()
            .map(|timer| timer.sample)
            .unwrap_or_default()))
    }

    async fn fill(&mut self, slot: Slot, length: u32, fill: &Fill<'_>) -> Result<()> {
        let (gpu, element) = (self.gpu, self.lowered.module.memories[slot].element);
        let size = length as usize * element.bytes();
        if size as u64 > self.slots[slot].size() {
            self.slots[slot] = gpu.slot(&self.lowered.module.memories[slot], size as u64);
            self.groups.clear();
        }
        if let Fill::Zero = fill {
            encoder(gpu, &mut self.batch).clear_buffer(
                &self.slots[slot],
                0,
                Some(size.next_multiple_of(4) as u64),
            );
            return Ok(());
        }
        // A write takes effect before all of the next submission, so what must come first goes now.
        if !self.batch.kernels.is_empty() || !self.is_steady[slot] {
            self.submit().await?;
        }
        match fill {
            Fill::Data(data) if data.len() == size => gpu.write(&self.slots[slot], data).await,
            _ => {
                let mut bytes = vec![0; size];
                fill.write(element, &mut bytes);
                gpu.write(&self.slots[slot], &bytes).await
            }
        }
    }

    async fn dispatch(
        &mut self,
        dispatch: &Dispatch,
        pass: u32,
        progress: Progress<'_>,
    ) -> Result<ControlFlow<()>> {
        let (gpu, kernel) = (self.gpu, &self.lowered.module[dispatch.kernel]);
        self.prepare_lengths(dispatch);
        // A loop of unknown length counts as a long one, and the budget then grows to fit.
        let group_work = self.cost.invocation[dispatch.kernel.index()].min(1e5)
            * f64::from(kernel.invocations());
        // Fewer workgroups than fill a real GPU would take it just as long.
        let fewest = if gpu.is_software() {
            1
        } else {
            u64::from((1 << 17) / kernel.invocations())
        };
        let (mut first, all) = (0, dispatch.workgroups());
        loop {
            if first < all {
                let (at, size) = dispatch.slice(
                    first,
                    (((self.pacing.budget - self.batch.work) / group_work) as u64).max(fewest),
                );
                self.record(dispatch, pass, at, size);
                let count: u64 = size.iter().map(|&count| u64::from(count)).product();
                (first, self.batch.work) =
                    (first + count, self.batch.work + count as f64 * group_work);
            }
            let is_full = self.batch.work + group_work > self.pacing.budget;
            let is_timed_alone = self
                .timer
                .as_ref()
                .is_some_and(|timer| timer.queries.is_none());
            if is_full || is_timed_alone || self.batch.launches.len() >= DISPATCHES * self.stride {
                let (work, took) = (self.batch.work, self.submit().await?);
                if is_full {
                    // The wait may be the host's and not the work's.
                    if took > self.pacing.patience() {
                        self.pacing.latency = gpu.submit_and_wait([]).await?;
                    }
                    self.pacing.learn(work, took);
                }
                if progress(first as f32 / all.max(1) as f32).is_break() {
                    return Err(Diagnostic::stopped().into());
                }
                // Every later workgroup might run its loop to the limit too.
                let invocations = first * u64::from(kernel.invocations());
                if kernel.usage.open_loops && self.has_failed(pass, invocations).await? {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if first >= all {
                return Ok(ControlFlow::Continue(()));
            }
        }
    }

    /// Gives the device the lengths that a pass may shorten, and sets aside those that it reads.
    fn prepare_lengths(&mut self, dispatch: &Dispatch) {
        let status = self.lowered.shader.layout.status;
        for bound in dispatch.first_shortened(&self.lowered.module) {
            let at = self.batch.launches.len();
            self.batch.launches.resize(at + self.stride, bound.length);
            encoder(self.gpu, &mut self.batch).copy_buffer_to_buffer(
                &self.launches,
                4 * at as u64,
                &self.status,
                4 * status.length(bound.slot) as u64,
                4,
            );
        }
        if dispatch.buffers.iter().any(|bound| bound.is_shortened) {
            encoder(self.gpu, &mut self.batch).copy_buffer_to_buffer(
                &self.status,
                4 * status.length(0) as u64,
                &self.lengths,
                0,
                self.lengths.size(),
            );
        }
    }

    fn record(&mut self, dispatch: &Dispatch, pass: u32, at: [u32; 3], size: [u32; 3]) {
        let layout = &self.lowered.shader.layout;
        let start = self.batch.launches.len();
        let query = 2 * self.batch.kernels.len() as u32;
        self.batch
            .launches
            .extend(dispatch.uniform(layout, pass, at));
        self.batch.launches.resize(start + self.stride, 0);
        self.batch.kernels.push(dispatch.kernel);
        let (group, encoder) = (
            self.bind_group(dispatch),
            encoder(self.gpu, &mut self.batch),
        );
        for (slot, offset) in dispatch.device_lengths(layout) {
            encoder.copy_buffer_to_buffer(
                &self.lengths,
                4 * slot as u64,
                &self.launches,
                4 * (start + offset) as u64,
                4,
            );
        }
        let timestamp_writes = self
            .timer
            .as_ref()
            .and_then(|timer| timer.queries.as_ref())
            .map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(query),
                end_of_pass_write_index: Some(query + 1),
            });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes,
        });
        pass.set_pipeline(&self.pipelines.kernel(dispatch.kernel).0);
        pass.set_bind_group(0, &group, &[4 * start as u32]);
        pass.dispatch_workgroups(size[0], size[1], size[2]);
    }

    fn bind_group(&mut self, dispatch: &Dispatch) -> wgpu::BindGroup {
        let layout = &self.lowered.shader.layout;
        let entry = &layout.entries[dispatch.kernel.index()];
        let slot = |memory: MemoryId| dispatch.buffer(memory).map_or(0, |bound| bound.slot);
        let create = || {
            let launch = wgpu::BufferBinding {
                buffer: &self.launches,
                offset: 0,
                size: wgpu::BufferSize::new(4 * self.stride as u64),
            };
            let buffers = entry.buffers.iter().map(|binding| {
                (
                    binding.number,
                    self.slots[slot(binding.memory)].as_entire_binding(),
                )
            });
            let status = entry
                .reports
                .then(|| (layout.status.binding, self.status.as_entire_binding()));
            let resources = buffers
                .chain(status)
                .chain([(layout.launch_binding, wgpu::BindingResource::Buffer(launch))]);
            let entries: Vec<_> = resources
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
            let layout = &self.pipelines.kernel(dispatch.kernel).1;
            self.gpu
                .device
                .create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries: &entries,
                })
        };
        let slots = entry
            .buffers
            .iter()
            .map(|binding| slot(binding.memory))
            .collect();
        self.groups
            .entry((dispatch.kernel, slots))
            .or_insert_with(create)
            .clone()
    }

    /// Submits the batch, waits for it, and gives the time that took.
    async fn submit(&mut self) -> Result<Duration> {
        let (gpu, batch) = (self.gpu, std::mem::take(&mut self.batch));
        let Some(mut encoder) = batch.encoder else {
            return Ok(Duration::ZERO);
        };
        let count = 2 * batch.kernels.len() as u32;
        if let Some(Timer {
            queries: Some((set, resolved)),
            ..
        }) = self.timer.as_ref().filter(|_| count > 0)
        {
            encoder.resolve_query_set(set, 0..count, resolved, 0);
        }
        gpu.queue
            .write_buffer(&self.launches, 0, bytemuck::cast_slice(&batch.launches));
        let took = gpu.submit_and_wait([encoder.finish()]).await?;
        if let Some(Timer { queries, sample }) = self.timer.as_mut().filter(|_| count > 0) {
            let (stamps, period): (Vec<u64>, f64) = match queries {
                Some((_, resolved)) => (
                    bytemuck::pod_collect_to_vec(&gpu.read(resolved, 8 * u64::from(count)).await?),
                    gpu.queue.get_timestamp_period().into(),
                ),
                None => (vec![0, took.as_nanos() as u64], 1.0),
            };
            // A browser coarsens its timestamps, and a difference may come out below zero.
            let seconds = |from: u64, to: u64| to.saturating_sub(from) as f64 * period / 1e9;
            for (kernel, pair) in batch.kernels.iter().zip(stamps.chunks(2)) {
                sample[kernel.index()] += seconds(pair[0], pair[1]);
            }
            sample[self.lowered.module.kernels.len()] +=
                seconds(stamps[0], stamps[stamps.len() - 1]);
        }
        Ok(took)
    }
}

// A browser would otherwise keep the memory until its next garbage collection.
impl Drop for Job<'_> {
    fn drop(&mut self) {
        for buffer in self
            .slots
            .iter()
            .chain([&self.status, &self.lengths, &self.launches])
        {
            buffer.destroy();
        }
    }
}

impl Gpu {
    fn largest_buffer(&self) -> u64 {
        let limits = self.device.limits();
        limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size)
    }

    fn check_sizes(&self, module: &Module, plan: &Plan) -> Result<()> {
        let most = self.largest_buffer();
        let Some((memory, bytes)) = module
            .memories
            .iter()
            .zip(&plan.slots)
            .find(|(_, bytes)| **bytes > most)
        else {
            return Ok(());
        };
        let name = quoted(&memory.name);
        let message =
            format!("{name} needs {bytes} bytes, and this device allows {most} in one buffer");
        Err(Diagnostic::error(Code::DeviceLimit, message)
            .at(module.user_span(memory.origin))
            .into())
    }

    /// A binding holds at least one whole element, and whole vectors.
    fn slot(&self, memory: &Memory, bytes: u64) -> wgpu::Buffer {
        let size = bytes
            .max(memory.element.bytes() as u64)
            .next_multiple_of(64);
        self.buffer(
            size.min(self.largest_buffer()),
            Usage::STORAGE | Usage::COPY_SRC,
        )
    }
}

fn encoder<'b>(gpu: &Gpu, batch: &'b mut Batch) -> &'b mut wgpu::CommandEncoder {
    batch
        .encoder
        .get_or_insert_with(|| gpu.device.create_command_encoder(&Default::default()))
}

fn steady_slots(lowered: &Lowered, plan: &Plan) -> Vec<bool> {
    // After a question, anything that can be written may be.
    let may_change =
        |memory: &Memory| 2 * u32::from(plan.question.is_some() && memory.is_writable());
    let mut changes: Vec<u32> = lowered.module.memories.iter().map(may_change).collect();
    for command in &plan.commands {
        match command {
            Command::Fill { slot, .. } | Command::Clear(slot) => changes[*slot] += 1,
            Command::Dispatch(dispatch) => {
                let usage = &lowered.module[dispatch.kernel].usage;
                for bound in dispatch
                    .buffers
                    .iter()
                    .filter(|bound| usage.access(bound.memory).any(Access::WRITE))
                {
                    changes[bound.slot] += 1;
                }
            }
        }
    }
    changes.into_iter().map(|changes| changes <= 1).collect()
}

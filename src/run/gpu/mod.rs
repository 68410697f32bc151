//! Runs programs on wgpu, natively and in a browser.

mod draw;
mod job;
mod pacing;
mod pipelines;
mod probes;
#[cfg(not(target_arch = "wasm32"))]
mod staging;
mod status;
mod timing;
mod transfer;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock};

pub use self::job::Job;
use self::pipelines::Pipelines;
pub use self::timing::{KernelTime, Repeats, Timing};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result};
use crate::compile::Compiled;
use crate::middle::optimize::Features;
use crate::run::launch::Inputs;
use crate::run::outcome::Outcome;

const RUN_ELSEWHERE: &str = "run it on the CPU, or on another driver";

/// A device. Methods that wait on it are `async`, since a browser cannot block; natively,
/// [`block_on`] drives them.
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    info: wgpu::AdapterInfo,
    lost: Arc<OnceLock<String>>,
    features: Features,
    subgroup_size: OnceLock<u32>,
    cuts_loops: OnceLock<bool>,
    /// Of the shaders run most recently, the latest last.
    pipelines: Mutex<Vec<Arc<Pipelines>>>,
    #[cfg(not(target_arch = "wasm32"))]
    staging: staging::Spares,
}

#[cfg(not(target_arch = "wasm32"))]
pub use pollster::block_on;

/// Told the share of a run that is done, between submissions. It may stop the run.
pub type Progress<'p> = &'p mut dyn FnMut(f32) -> ControlFlow<()>;

impl Gpu {
    /// Opens the fastest adapter, which may be a software one, with all that it can do.
    pub async fn new() -> Result<Gpu> {
        let wanted = wgpu::InstanceDescriptor::new_without_display_handle();
        let wanted = if cfg!(target_family = "wasm") {
            wanted
        } else {
            wanted.with_env()
        };
        // Debug builds would otherwise ask for validation layers and debug information in every
        // shader.
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wanted
        });
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = instance
            .request_adapter(&options)
            .await
            .map_err(|_| Diagnostic::error(Code::NoAdapter, "no GPU adapter was found"))?;
        let required_features = adapter.features()
            & (wgpu::Features::SUBGROUP
                | wgpu::Features::SHADER_F16
                | wgpu::Features::TIMESTAMP_QUERY);
        let wanted = wgpu::DeviceDescriptor {
            required_features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&wanted).await.map_err(|error| {
            Diagnostic::error(
                Code::DeviceError,
                format!("the GPU could not be opened: {error}"),
            )
        })?;
        let lost = Arc::new(OnceLock::new());
        let note = lost.clone();
        device.set_device_lost_callback(move |_, reason| drop(note.set(reason)));
        // Every run is inside error scopes. This only keeps a stray error after a loss from being a
        // panic.
        device.on_uncaptured_error(Arc::new(drop));
        Ok(Gpu {
            features: Features {
                subgroups: device.features().contains(wgpu::Features::SUBGROUP),
                f16: device.features().contains(wgpu::Features::SHADER_F16),
            },
            subgroup_size: OnceLock::new(),
            cuts_loops: OnceLock::new(),
            device,
            queue,
            info: adapter.get_info(),
            lost,
            pipelines: Mutex::default(),
            #[cfg(not(target_arch = "wasm32"))]
            staging: Default::default(),
        })
    }

    pub fn name(&self) -> &str {
        match &*self.info.name {
            "" if self.is_software() => "software adapter",
            "" => "GPU",
            name => name,
        }
    }

    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    /// A lost device never comes back; open a new one.
    pub fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// Ends the device, as a driver's reset would.
    pub fn destroy(&self) {
        self.device.destroy();
        let _ = self.lost.set("it was destroyed".into());
    }

    pub fn has_subgroups(&self) -> bool {
        self.features.subgroups
    }

    pub fn features(&self) -> Features {
        self.features
    }

    /// Runs programs as a device without `f16` would.
    pub fn without_f16(self) -> Gpu {
        Gpu {
            features: Features {
                f16: false,
                ..self.features
            },
            ..self
        }
    }

    /// Runs programs as a device without subgroups would.
    pub fn without_subgroups(self) -> Gpu {
        Gpu {
            features: Features {
                subgroups: false,
                ..self.features
            },
            subgroup_size: OnceLock::from(1),
            ..self
        }
    }

    /// Runs a program's kernels, and then draws its stages.
    pub async fn run(&self, compiled: &Compiled, inputs: &Inputs) -> Result<Outcome> {
        let mut job = self.prepare(compiled, inputs).await?;
        let mut outcome = job.run(&mut |_| ControlFlow::Continue(())).await?;
        job.draw(&mut outcome).await.map(|()| outcome)
    }

    /// Compiles the shader and makes the buffers, for one run or for many.
    pub async fn prepare<'j>(
        &'j self,
        compiled: &'j Compiled,
        inputs: &'j Inputs,
    ) -> Result<Job<'j>> {
        let lowered = match self.is_software() {
            true => compiled.lowered_for(self.features),
            false => compiled.lowered_for_hardware(self.features),
        };
        let module = &lowered.module;
        let job = Job::new(self, lowered, inputs).await?;
        if job.cost.long_loops().next().is_none() || !self.cuts_loops().await? {
            return Ok(job);
        }
        // A stage has no way to report what happened.
        if let Some(stage) = job
            .cost
            .long_loops()
            .find(|&kernel| module[kernel].interface.is_some())
        {
            let message = "this driver ends an invocation's loops after 65,535 passes, and this \
                stage may make more";
            return Err(Diagnostic::error(Code::CutShort, message)
                .at(module[stage].origin.span)
                .hint(RUN_ELSEWHERE)
                .into());
        }
        drop(job);
        Job::new(self, lowered.with_loop_watch(), inputs).await
    }

    /// WebGPU reports errors late, and leaves zeros behind. So no result counts until every scope
    /// has come back clean.
    async fn scoped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        use wgpu::ErrorFilter::*;
        let scopes =
            [Internal, OutOfMemory, Validation].map(|filter| self.device.push_error_scope(filter));
        let result = work.await;
        let popped: Vec<_> = scopes.into_iter().rev().map(|scope| scope.pop()).collect();
        let mut fault = None;
        for scope in popped {
            fault = fault.or(scope.await);
        }
        match (self.lost.get(), fault) {
            (Some(reason), _) => Err(lost(reason)),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => {
                Err(Diagnostic::error(Code::OutOfMemory, "the GPU is out of memory").into())
            }
            // The work's own error has a place in the source.
            (_, Some(fault)) => Err(result
                .err()
                .filter(|own| own.0[0].span.is_some())
                .unwrap_or_else(|| {
                    Diagnostic::error(
                        Code::DeviceError,
                        format!("the GPU refused the run: {fault}"),
                    )
                    .into()
                })),
            (None, None) => result,
        }
    }

    /// Gives the time that it took.
    async fn submit_and_wait(
        &self,
        commands: impl IntoIterator<Item = wgpu::CommandBuffer>,
    ) -> Result<std::time::Duration> {
        let started = web_time::Instant::now();
        self.queue.submit(commands);
        self.wait(|done| {
            self.queue
                .on_submitted_work_done(|| done.send(()).unwrap_or_default())
        })
        .await?;
        Ok(started.elapsed())
    }

    /// Waits for something that the device signals.
    async fn wait<T: Send + 'static>(
        &self,
        start: impl FnOnce(futures_channel::oneshot::Sender<T>),
    ) -> Result<T> {
        let (sender, receiver) = futures_channel::oneshot::channel();
        start(sender);
        // A browser calls back by itself.
        #[cfg(not(target_arch = "wasm32"))]
        self.device
            .poll(wgpu::PollType::wait_indefinitely())
            .map_err(|error| lost(&error.to_string()))?;
        receiver.await.map_err(|_| lost("it gave no answer"))
    }

    fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }
}

fn lost(reason: &str) -> Error {
    let error = Diagnostic::error(
        Code::DeviceLost,
        format!("the GPU device was lost: {}", reason.trim()),
    );
    error
        .hint("a system resets its GPU when one workgroup runs for seconds")
        .into()
}

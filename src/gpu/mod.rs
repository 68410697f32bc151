//! Runs programs on wgpu, natively and in a browser.

mod draw;
mod job;
mod pipelines;
#[cfg(not(target_arch = "wasm32"))]
mod staging;
mod status;
mod timing;
mod transfer;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock};

pub use self::job::Job;
use self::pipelines::Pipelines;
pub use self::timing::{KernelTime, Timing};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::{Compiled, Compiler, Inputs, Library, Outcome};

/// A device. Methods that wait on it are `async`, since a browser cannot block; natively, [`block_on`] drives them.
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    info: wgpu::AdapterInfo,
    lost: Arc<OnceLock<String>>,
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
        let wanted = if cfg!(target_family = "wasm") { wanted } else { wanted.with_env() };
        // Debug builds would otherwise ask for validation layers and debug information in every shader.
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { flags: wgpu::InstanceFlags::empty(), ..wanted });
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter =
            instance.request_adapter(&options).await.map_err(|_| Diagnostic::error("no GPU adapter was found"))?;
        let required_features = adapter.features() & (wgpu::Features::SUBGROUP | wgpu::Features::TIMESTAMP_QUERY);
        let wanted =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = adapter
            .request_device(&wanted)
            .await
            .map_err(|error| Diagnostic::error(format!("the GPU could not be opened: {error}")))?;
        let lost = Arc::new(OnceLock::new());
        let note = lost.clone();
        device.set_device_lost_callback(move |_, reason| drop(note.set(reason)));
        // Every run is inside error scopes. This only keeps a stray error after a loss from being a panic.
        device.on_uncaptured_error(Arc::new(drop));
        Ok(Gpu {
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
        self.device.features().contains(wgpu::Features::SUBGROUP)
    }

    /// The size that kernels see. An adapter only states a range, so this asks a kernel.
    pub async fn subgroup_size(&self) -> Result<u32> {
        let probe = Compiler::new(&Library::default())
            .compile("out size: u32[1]; kernel probe over 1 { atomic_max(size[0], subgroup_size); }")?;
        let inputs = Inputs::new();
        Ok(self.prepare(&probe, &inputs).await?.run(&mut |_| ControlFlow::Continue(())).await?.get("size")?[0])
    }

    /// Runs a program's kernels, and then draws its stages.
    pub async fn run(&self, compiled: &Compiled, inputs: &Inputs) -> Result<Outcome> {
        let mut job = self.prepare(compiled, inputs).await?;
        let mut outcome = job.run(&mut |_| ControlFlow::Continue(())).await?;
        job.draw(&mut outcome).await.map(|()| outcome)
    }

    /// Compiles the shader and makes the buffers, for one run or for many.
    pub async fn prepare<'j>(&'j self, compiled: &'j Compiled, inputs: &'j Inputs) -> Result<Job<'j>> {
        Job::new(self, compiled.lowered(self.has_subgroups()), inputs).await
    }

    /// WebGPU reports errors late, and leaves zeros behind. So no result counts until every scope has come back clean.
    async fn scoped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        use wgpu::ErrorFilter::*;
        let scopes = [Internal, OutOfMemory, Validation].map(|filter| self.device.push_error_scope(filter));
        let result = work.await;
        let popped: Vec<_> = scopes.into_iter().rev().map(|scope| scope.pop()).collect();
        let mut fault = None;
        for scope in popped {
            fault = fault.or(scope.await);
        }
        match (self.lost.get(), fault) {
            (Some(reason), _) => Err(lost(reason)),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => Err(Diagnostic::error("the GPU is out of memory").into()),
            // The work's own error has a place in the source.
            (_, Some(fault)) => Err(result
                .err()
                .filter(|own| own.0[0].span.is_some())
                .unwrap_or_else(|| Diagnostic::error(format!("the GPU refused the run: {fault}")).into())),
            (None, None) => result,
        }
    }

    /// Waits for something that the device signals.
    async fn wait<T: Send + 'static>(&self, start: impl FnOnce(futures_channel::oneshot::Sender<T>)) -> Result<T> {
        let (sender, receiver) = futures_channel::oneshot::channel();
        start(sender);
        // A browser calls back by itself.
        #[cfg(not(target_arch = "wasm32"))]
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| lost(&error.to_string()))?;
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
    let error = Diagnostic::error(format!("the GPU device was lost: {}", reason.trim()));
    error.hint("a system resets its GPU when one workgroup runs for seconds").into()
}

//! Compiles a shader for a device, with explicit layouts, after checking that the device can run
//! it.

use std::sync::{Arc, OnceLock};

use super::Gpu;
use crate::back::Lowered;
use crate::back::wgsl::{Entry, Layout};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, quoted};
use crate::middle::typed::{Access, KernelId};

const CACHED_SHADERS: usize = 8;
/// SwiftShader ends the process when an invocation's arrays take a little more.
const SOFTWARE_STACK_BYTES: u64 = 100 << 10;

pub(super) struct Pipelines {
    code: String,
    pub module: wgpu::ShaderModule,
    /// By kernel. A stage has none.
    kernels: Vec<Option<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>>,
    /// By kernel, for each fragment stage that has been drawn: without a mesh, and with one. The
    /// code does not say which.
    pub drawings: Vec<[OnceLock<wgpu::RenderPipeline>; 2]>,
}

impl Pipelines {
    pub fn kernel(&self, kernel: KernelId) -> &(wgpu::ComputePipeline, wgpu::BindGroupLayout) {
        self.kernels[kernel.index()]
            .as_ref()
            .expect("no stage is dispatched")
    }
}

impl Gpu {
    pub(super) async fn pipelines(&self, lowered: &Lowered) -> Result<Arc<Pipelines>> {
        let cache = || {
            self.pipelines
                .lock()
                .unwrap_or_else(std::sync::PoisonError::into_inner)
        };
        if let Some(known) = cache()
            .iter()
            .find(|known| known.code == lowered.shader.code)
        {
            return Ok(known.clone());
        }
        self.check_limits(lowered)?;
        let compiled = Arc::new(self.scoped(self.compile(lowered)).await?);
        let mut cache = cache();
        cache.push(compiled.clone());
        if cache.len() > CACHED_SHADERS {
            cache.remove(0);
        }
        Ok(compiled)
    }

    fn check_limits(&self, Lowered { module, shader, .. }: &Lowered) -> Result<()> {
        let limits = self.device.limits();
        for (kernel, entry) in module.kernels.iter().zip(&shader.layout.entries) {
            let needs = [
                (
                    "invocations in a workgroup",
                    kernel.invocations().into(),
                    limits.max_compute_invocations_per_workgroup,
                ),
                (
                    "invocations along x",
                    kernel.workgroup[0].into(),
                    limits.max_compute_workgroup_size_x,
                ),
                (
                    "invocations along y",
                    kernel.workgroup[1].into(),
                    limits.max_compute_workgroup_size_y,
                ),
                (
                    "invocations along z",
                    kernel.workgroup[2].into(),
                    limits.max_compute_workgroup_size_z,
                ),
                (
                    "bytes of workgroup memory",
                    entry.shared_bytes,
                    limits.max_compute_workgroup_storage_size,
                ),
                (
                    "buffers",
                    entry.buffers.len() as u64 + u64::from(entry.reports),
                    limits.max_storage_buffers_per_shader_stage,
                ),
                (
                    "textures",
                    kernel
                        .usage
                        .memories
                        .iter()
                        .filter(|used| used.1.any(Access::SAMPLE))
                        .count() as u64,
                    limits.max_sampled_textures_per_shader_stage,
                ),
            ];
            let copied = kernel
                .usage
                .variable_bytes
                .saturating_add(kernel.usage.table_bytes);
            if self.is_software() && copied > SOFTWARE_STACK_BYTES {
                let what = format!(
                    "with a copy of a table at each use, the size of this kernel's variables, \
                     {copied} bytes,"
                );
                let error = Diagnostic::past_limit(&what, SOFTWARE_STACK_BYTES)
                    .at(module.user_span(kernel.origin));
                return Err(Diagnostic {
                    code: Code::DeviceLimit,
                    ..error
                }
                .hint("use -O2, or put the tables in buffers")
                .into());
            }
            if let Some((what, needed, most)) =
                needs.into_iter().find(|need| need.1 > u64::from(need.2))
            {
                let message = format!(
                    "{} needs {needed} {what}, and this device allows {most}",
                    quoted(&kernel.name)
                );
                return Err(Diagnostic::error(Code::DeviceLimit, message)
                    .at(module.user_span(kernel.origin))
                    .into());
            }
        }
        Ok(())
    }

    async fn compile(&self, lowered: &Lowered) -> Result<Pipelines> {
        let shader = &lowered.shader;
        let compiled = self.shader_module(lowered);
        let messages = compiled.get_compilation_info().await.messages;
        if let Some(error) = messages
            .iter()
            .find(|message| message.message_type == wgpu::CompilationMessageType::Error)
        {
            let message = format!("the device's compiler refused the WGSL: {}", error.message);
            return Err(lowered
                .blame(message, error.location.map(|location| location.offset))
                .into());
        }
        let entries = lowered.module.kernels.iter().zip(&shader.layout.entries);
        let kernels: Vec<_> = entries
            .map(|(kernel, entry)| {
                kernel
                    .interface
                    .is_none()
                    .then(|| self.pipeline(&compiled, &shader.layout, entry))
            })
            .collect();
        let drawings = kernels.iter().map(|_| Default::default()).collect();
        Ok(Pipelines {
            code: shader.code.clone(),
            module: compiled,
            kernels,
            drawings,
        })
    }

    #[allow(unsafe_code)]
    fn shader_module(&self, Lowered { module, shader, .. }: &Lowered) -> wgpu::ShaderModule {
        let code = if cfg!(target_arch = "wasm32") {
            shader.code.clone()
        } else {
            shader.code_for_naga()
        };
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(code.into()),
        };
        let is_foreign = !module.extensions.is_empty();
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: is_foreign,
            force_loop_bounding: is_foreign,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: the lowering guards every access that it has not proved in range, and every loop
        // is bounded. Only the WGSL of an extension is not ours, and a shader with any keeps wgpu's
        // checks.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }

    fn pipeline(
        &self,
        module: &wgpu::ShaderModule,
        layout: &Layout,
        entry: &Entry,
    ) -> (wgpu::ComputePipeline, wgpu::BindGroupLayout) {
        let storage = entry
            .buffers
            .iter()
            .map(|binding| (binding.number, binding.writable))
            .chain(entry.reports.then_some((layout.status.binding, true)));
        let kinds = storage.map(|(number, writable)| {
            (
                number,
                wgpu::BufferBindingType::Storage {
                    read_only: !writable,
                },
            )
        });
        let describe = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == wgpu::BufferBindingType::Uniform,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = kinds
            .chain([(layout.launch_binding, wgpu::BufferBindingType::Uniform)])
            .map(describe)
            .collect();
        let (group, groups) = layouts(&self.device, &entries);
        let pipeline = self
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&groups),
                module,
                entry_point: Some(&entry.name),
                compilation_options: Default::default(),
                cache: None,
            });
        (pipeline, group)
    }
}

/// The layout of one bind group, and that of a pipeline which has only it.
pub(super) fn layouts(
    device: &wgpu::Device,
    entries: &[wgpu::BindGroupLayoutEntry],
) -> (wgpu::BindGroupLayout, wgpu::PipelineLayout) {
    let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries,
    });
    let groups = wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&group)],
        ..Default::default()
    };
    let groups = device.create_pipeline_layout(&groups);
    (group, groups)
}

//! Draws a program's stages with a render pipeline.

use wgpu::{
    BindingResource, BindingType, BufferUsages, ShaderStages, TextureFormat, TextureUsages,
};

use super::pipelines::layouts;
use super::{Gpu, Job};
use crate::back::Lowered;
use crate::back::wgsl::Layout;
use crate::base::diagnostic::Result;
use crate::ir::Io;
use crate::middle::typed::{Access, KernelId};
use crate::run::draw::{Drawing, Feed, Scene, Texture, mesh};
use crate::run::outcome::Outcome;

const PIXELS: TextureFormat = TextureFormat::Rgba8Unorm;
const DEPTHS: TextureFormat = TextureFormat::Depth32Float;

impl Job<'_> {
    /// Adds the pictures of the program's stages to the outcome of [`Job::run`].
    pub async fn draw(&self, outcome: &mut Outcome) -> Result<()> {
        let (scene, mut pictures) = (
            Scene::new(&self.lowered.module, &self.plan, outcome),
            Vec::new(),
        );
        for drawing in scene.drawings()? {
            let mut painter = Painter {
                gpu: self.gpu,
                buffers: Vec::new(),
                textures: Vec::new(),
            };
            pictures.push(
                drawing.picture(
                    self.gpu
                        .scoped(painter.draw(self.lowered, &scene, &drawing))
                        .await?,
                ),
            );
        }
        outcome.buffers.extend(pictures);
        Ok(())
    }
}

/// Owns what one drawing allocates.
struct Painter<'g> {
    gpu: &'g Gpu,
    buffers: Vec<wgpu::Buffer>,
    textures: Vec<wgpu::Texture>,
}

enum Resource {
    Buffer(wgpu::Buffer, wgpu::BufferBindingType),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Painter<'_> {
    async fn draw(
        &mut self,
        lowered: &Lowered,
        scene: &Scene<'_>,
        drawing: &Drawing<'_>,
    ) -> Result<Vec<u8>> {
        let gpu = self.gpu;
        let layout = &lowered.shader.layout;
        let pipelines = self.gpu.pipelines(lowered).await?;
        let resources = self.resources(layout, scene, drawing)?;
        let pipeline = pipelines.drawings[drawing.fragment.index()]
            [usize::from(!drawing.mesh.is_empty())]
        .get_or_init(|| pipeline(&gpu.device, &pipelines.module, lowered, drawing, &resources));
        let entries: Vec<_> = resources
            .iter()
            .map(|(binding, resource)| resource.entry(*binding))
            .collect();
        let descriptor = wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        };
        let picture = self.texture(
            drawing.size,
            PIXELS,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        );
        let depths = self.texture(drawing.size, DEPTHS, TextureUsages::RENDER_ATTACHMENT);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &picture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depths.create_view(&Default::default()),
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(1.0),
                    store: wgpu::StoreOp::Discard,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &gpu.device.create_bind_group(&descriptor), &[]);
        if !drawing.mesh.is_empty() {
            pass.set_vertex_buffer(
                0,
                self.buffer(bytemuck::cast_slice(&drawing.mesh), BufferUsages::VERTEX)
                    .slice(..),
            );
        }
        pass.draw(0..drawing.vertices, 0..drawing.instances);
        drop(pass);
        let row = (4 * drawing.size[0]).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let copy = gpu.buffer(u64::from(row * drawing.size[1]), BufferUsages::COPY_SRC);
        self.buffers.push(copy.clone());
        let destination = wgpu::TexelCopyBufferInfo {
            buffer: &copy,
            layout: rows_of(row),
        };
        encoder.copy_texture_to_buffer(picture.as_image_copy(), destination, picture.size());
        gpu.queue.submit([encoder.finish()]);
        let padded = gpu.read(&copy, copy.size()).await?;
        Ok(padded
            .chunks(row as usize)
            .map(|row| &row[..4 * drawing.size[0] as usize])
            .collect::<Vec<_>>()
            .concat())
    }

    /// What both stages bind, by binding number.
    fn resources(
        &mut self,
        layout: &Layout,
        scene: &Scene,
        drawing: &Drawing,
    ) -> Result<Vec<(u32, Resource)>> {
        let (mut launch, mut resources) = (
            scene.launch(drawing.fragment),
            Vec::<(u32, Resource)>::new(),
        );
        if let Some(other) = drawing.vertex.map(|vertex| scene.launch(vertex)) {
            launch.buffers.extend(other.buffers);
            launch.params.extend(other.params);
        }
        let uniform = self.buffer(
            bytemuck::cast_slice(&launch.uniform(layout, 0, [0; 3])),
            BufferUsages::UNIFORM,
        );
        resources.push((
            layout.launch_binding,
            Resource::Buffer(uniform, wgpu::BufferBindingType::Uniform),
        ));
        let stages = drawing.vertex.into_iter().chain([drawing.fragment]);
        for binding in stages
            .clone()
            .flat_map(|stage| &layout.entries[stage.index()].buffers)
        {
            if resources.iter().all(|known| known.0 != binding.number) {
                let buffer = self.buffer(&scene.contents(binding.memory), BufferUsages::STORAGE);
                let kind = wgpu::BufferBindingType::Storage { read_only: true };
                resources.push((binding.number, Resource::Buffer(buffer, kind)));
            }
        }
        let Some(textures) = &layout.textures else {
            return Ok(resources);
        };
        for &(memory, binding) in &textures.images {
            if stages
                .clone()
                .any(|stage| scene.module[stage].usage.access(memory).any(Access::SAMPLE))
            {
                let Texture {
                    pixels,
                    slack: _,
                    size,
                } = scene.texture(memory)?;
                let texture = self.texture(
                    size,
                    PIXELS,
                    TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST,
                );
                self.gpu.queue.write_texture(
                    texture.as_image_copy(),
                    &pixels,
                    rows_of(4 * size[0]),
                    texture.size(),
                );
                resources.push((
                    binding,
                    Resource::Texture(texture.create_view(&Default::default())),
                ));
            }
        }
        let sampler = self.gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        resources.push((textures.sampler, Resource::Sampler(sampler)));
        Ok(resources)
    }

    /// A binding holds at least one whole element, and whole vectors.
    fn buffer(&mut self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        let mut padded = contents.to_vec();
        padded.resize(contents.len().max(1).next_multiple_of(64), 0);
        let buffer = self.gpu.buffer(padded.len() as u64, usage);
        self.gpu.queue.write_buffer(&buffer, 0, &padded);
        self.buffers.push_mut(buffer).clone()
    }

    fn texture(
        &mut self,
        [width, height]: [u32; 2],
        format: TextureFormat,
        usage: TextureUsages,
    ) -> wgpu::Texture {
        let texture = self.gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width,
                height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        self.textures.push_mut(texture).clone()
    }
}

// A browser would otherwise keep the memory until its next garbage collection.
impl Drop for Painter<'_> {
    fn drop(&mut self) {
        for buffer in &self.buffers {
            buffer.destroy();
        }
        for texture in &self.textures {
            texture.destroy();
        }
    }
}

impl Resource {
    fn entry(&self, binding: u32) -> wgpu::BindGroupEntry<'_> {
        let resource = match self {
            Resource::Buffer(buffer, _) => buffer.as_entire_binding(),
            Resource::Texture(view) => BindingResource::TextureView(view),
            Resource::Sampler(sampler) => BindingResource::Sampler(sampler),
        };
        wgpu::BindGroupEntry { binding, resource }
    }

    fn layout_entry(&self, binding: u32, visibility: ShaderStages) -> wgpu::BindGroupLayoutEntry {
        let ty = match *self {
            Resource::Buffer(_, ty) => BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            Resource::Texture(_) => BindingType::Texture {
                sample_type: wgpu::TextureSampleType::Float { filterable: true },
                view_dimension: wgpu::TextureViewDimension::D2,
                multisampled: false,
            },
            Resource::Sampler(_) => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        };
        wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: None,
        }
    }
}

/// A buffer or a texture counts against the limits of each stage that sees it.
fn sees(Lowered { module, shader, .. }: &Lowered, stage: KernelId, binding: u32) -> bool {
    let (layout, usage) = (&shader.layout, &module[stage].usage);
    let is_its_texture =
        |image: &(_, u32)| image.1 == binding && usage.access(image.0).any(Access::SAMPLE);
    binding == layout.launch_binding
        || layout.entries[stage.index()]
            .buffers
            .iter()
            .any(|buffer| buffer.number == binding)
        || layout.textures.iter().any(|textures| {
            textures.sampler == binding || textures.images.iter().any(is_its_texture)
        })
}

fn rows_of(bytes: u32) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        bytes_per_row: Some(bytes),
        ..Default::default()
    }
}

fn pipeline(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    lowered: &Lowered,
    drawing: &Drawing,
    resources: &[(u32, Resource)],
) -> wgpu::RenderPipeline {
    let (layout, stages) = (
        &lowered.shader.layout,
        [drawing.vertex, Some(drawing.fragment)],
    );
    let entry = |(binding, resource): &(u32, Resource)| {
        let [vertex, fragment] =
            stages.map(|stage| stage.is_some_and(|stage| sees(lowered, stage, *binding)));
        let mut visibility = ShaderStages::NONE;
        visibility.set(ShaderStages::VERTEX, vertex);
        visibility.set(ShaderStages::FRAGMENT, fragment);
        resource.layout_entry(*binding, visibility)
    };
    let entries: Vec<_> = resources.iter().map(entry).collect();
    let (vertex_module, vertex_name) = match drawing.vertex {
        Some(vertex) => (module.clone(), &*layout.entries[vertex.index()].name),
        None => {
            let source = wgpu::ShaderSource::Wgsl(quad_stage(drawing).into());
            (
                device.create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: None,
                    source,
                }),
                "quad",
            )
        }
    };
    let mesh = [Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<mesh::Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4],
    })];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&layouts(device, &entries).1),
        vertex: wgpu::VertexState {
            module: &vertex_module,
            entry_point: Some(vertex_name),
            compilation_options: Default::default(),
            buffers: if drawing.mesh.is_empty() { &[] } else { &mesh },
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(&layout.entries[drawing.fragment.index()].name),
            compilation_options: Default::default(),
            targets: &[Some(PIXELS.into())],
        }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTHS,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::LessEqual),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

/// The vertex stage for a fragment stage that has none. It passes the quad's attributes on.
fn quad_stage(drawing: &Drawing) -> String {
    let (mut members, mut values) = (format!("{} clip: vec4f", Io::Position), String::from("at0"));
    for (number, Feed { io, ty, from }) in drawing.fed.iter().enumerate() {
        members += &format!(", {io} fed{number}: {ty}");
        values += &format!(", at{from}.{}", &"xyz"[..ty.words()]);
    }
    let inputs = "@location(0) at0: vec4f, @location(1) at1: vec4f, @location(2) at2: vec4f";
    format!(
        "struct Fed {{ {members} }} @vertex fn quad({inputs}) -> Fed {{ return Fed({values}); }}"
    )
}

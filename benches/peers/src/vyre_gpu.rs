//! Times the WGSL that vyre makes, on plain wgpu.

use warpline::gpu::block_on;
use wgpu::BufferUsages as Usage;
use wgpu::util::DeviceExt;

const ROW: u32 = 32_768;

/// Gives the last buffer and the median seconds. vyre's shaders cannot read packed bytes, so each
/// byte is a word.
pub fn time(file: &[u8], buffers: &[&[u32]], invocations: usize) -> (Vec<u32>, f64) {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = block_on(instance.request_adapter(&options)).unwrap();
    let wanted = wgpu::DeviceDescriptor {
        required_features: wgpu::Features::TIMESTAMP_QUERY,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = block_on(adapter.request_device(&wanted)).unwrap();
    // Its ids are folded into two dimensions, to fit the dispatch limit.
    let wgsl =
        vyre::lower::wgsl::lower_anonymous(&vyre::Program::from_wire(file).unwrap()).unwrap();
    let wgsl = wgsl.replace(
        "_vyre_gid.x",
        &format!("(_vyre_gid.x + _vyre_gid.y * {}u)", ROW * 64),
    );
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(wgsl.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let create = |words: &[u32], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(words),
            usage,
        })
    };
    let buffers: Vec<_> = buffers
        .iter()
        .map(|words| create(words, Usage::STORAGE | Usage::COPY_SRC))
        .collect();
    let entries: Vec<_> = (0..)
        .zip(&buffers)
        .map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        })
        .collect();
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });
    let query_set = &device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 44,
    });
    let (resolved, mut encoder) = (
        create(&[0; 88], Usage::QUERY_RESOLVE | Usage::COPY_SRC),
        device.create_command_encoder(&Default::default()),
    );
    let groups = invocations.div_ceil(64) as u32;
    for repeat in 0..22 {
        let stamps = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(2 * repeat),
            end_of_pass_write_index: Some(2 * repeat + 1),
        };
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(stamps),
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(groups.min(ROW), groups.div_ceil(ROW), 1);
    }
    encoder.resolve_query_set(query_set, 0..44, &resolved, 0);
    queue.submit([encoder.finish()]);
    let read = |source: &wgpu::Buffer| {
        let staging = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: source.size(),
            usage: Usage::MAP_READ | Usage::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(source, 0, &staging, 0, source.size());
        queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        staging.get_mapped_range(..).unwrap().to_vec()
    };
    let mut ticks: Vec<u64> = bytemuck::pod_collect_to_vec::<u8, u64>(&read(&resolved))
        .chunks(2)
        .skip(1)
        .map(|pair| pair[1] - pair[0])
        .collect();
    ticks.sort_unstable();
    (
        bytemuck::pod_collect_to_vec(&read(&buffers[buffers.len() - 1])),
        ticks[10] as f64 * f64::from(queue.get_timestamp_period()) / 1e9,
    )
}

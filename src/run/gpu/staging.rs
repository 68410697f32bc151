//! Large transfers, a chunk at a time through a kept buffer.
//!
//! A plain transfer maps fresh memory of its whole size, and copies on one thread.

use std::sync::{Mutex, PoisonError};

use wgpu::{BufferUsages as Usage, COPY_BUFFER_ALIGNMENT as WORD};

use super::{Gpu, lost};
use crate::base::diagnostic::Result;

pub const CHUNK: usize = 16 << 20;
/// The bytes that a thread copies at a time.
const PART: usize = 1 << 20;

/// Unmapped buffers of one chunk each. A transfer takes one out, so that threads which share a
/// device never share one.
#[derive(Default)]
pub struct Spares(Mutex<Vec<wgpu::Buffer>>);

impl Spares {
    fn take(&self, gpu: &Gpu, usage: Usage) -> wgpu::Buffer {
        let mut spares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spares
            .iter()
            .position(|spare| spare.usage() == usage)
            .map(|at| spares.swap_remove(at));
        let wanted = wgpu::BufferDescriptor {
            label: None,
            size: CHUNK as u64,
            usage,
            mapped_at_creation: false,
        };
        kept.unwrap_or_else(|| gpu.device.create_buffer(&wanted))
    }

    fn keep(&self, buffer: wgpu::Buffer) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(buffer);
    }
}

impl Gpu {
    /// Writes the whole chunks of `data`, and gives how many bytes those are.
    pub(super) async fn write_chunks(&self, target: &wgpu::Buffer, data: &[u8]) -> Result<usize> {
        for (number, chunk) in data.chunks_exact(CHUNK).enumerate() {
            let staging = self.staging.take(self, Usage::MAP_WRITE | Usage::COPY_SRC);
            self.map(&staging, wgpu::MapMode::Write).await?;
            let mut view = staging
                .get_mapped_range_mut(..)
                .map_err(|_| lost("a buffer could not be written"))?;
            let mut rest = view.slice(..);
            let parts = chunk
                .chunks(PART)
                .filter_map(|from| Some((from, rest.split_off(..from.len())?)));
            in_parallel(parts, |(from, mut to)| to.copy_from_slice(from));
            drop(view);
            staging.unmap();
            self.copy(
                (&staging, 0),
                (target, (number * CHUNK) as u64),
                CHUNK as u64,
            );
            self.staging.keep(staging);
        }
        Ok(data.len() / CHUNK * CHUNK)
    }

    pub(super) async fn read_chunks(&self, source: &wgpu::Buffer, bytes: usize) -> Result<Vec<u8>> {
        let (mut contents, staging) = (
            vec![0; bytes],
            self.staging.take(self, Usage::MAP_READ | Usage::COPY_DST),
        );
        for (number, chunk) in contents.chunks_mut(CHUNK).enumerate() {
            let padded = (chunk.len() as u64).next_multiple_of(WORD);
            let view = self
                .fetch(source, (number * CHUNK) as u64, &staging, padded)
                .await?;
            let parts = view[..chunk.len()].chunks(PART).zip(chunk.chunks_mut(PART));
            in_parallel(parts, |(from, to)| to.copy_from_slice(from));
            drop(view);
            staging.unmap();
        }
        self.staging.keep(staging);
        Ok(contents)
    }
}

fn in_parallel<T: Send>(parts: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    rayon::in_place_scope(|scope| {
        for part in parts {
            scope.spawn(|_| work(part));
        }
    });
}

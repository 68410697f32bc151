//! Moves bytes between the host and the device.

use wgpu::COPY_BUFFER_ALIGNMENT as WORD;

use super::{Gpu, lost};
use crate::base::diagnostic::Result;

impl Gpu {
    /// Writes the start of a buffer, padded to a word. It takes effect before the next submission.
    pub(super) async fn write(&self, target: &wgpu::Buffer, data: &[u8]) -> Result<()> {
        #[cfg(not(target_arch = "wasm32"))]
        let done = self.write_chunks(target, data).await?;
        #[cfg(target_arch = "wasm32")]
        let done = 0;
        let (words, rest) = data[done..].as_chunks::<{ WORD as usize }>();
        self.queue
            .write_buffer(target, done as u64, words.as_flattened());
        if !rest.is_empty() {
            let mut last = [0; WORD as usize];
            last[..rest.len()].copy_from_slice(rest);
            self.queue
                .write_buffer(target, (data.len() - rest.len()) as u64, &last);
        }
        Ok(())
    }

    /// Copies the first bytes of a buffer to the host.
    pub(super) async fn read(&self, source: &wgpu::Buffer, bytes: u64) -> Result<Vec<u8>> {
        #[cfg(not(target_arch = "wasm32"))]
        if bytes >= super::staging::CHUNK as u64 {
            return self.read_chunks(source, bytes as usize).await;
        }
        let staging = self.buffer(
            bytes.max(1).next_multiple_of(WORD),
            wgpu::BufferUsages::MAP_READ,
        );
        let contents =
            self.fetch(source, 0, &staging, staging.size()).await?[..bytes as usize].to_vec();
        staging.destroy();
        Ok(contents)
    }

    /// Copies part of a buffer into one that the host can read, and maps that.
    pub(super) async fn fetch(
        &self,
        source: &wgpu::Buffer,
        from: u64,
        staging: &wgpu::Buffer,
        bytes: u64,
    ) -> Result<wgpu::BufferView> {
        self.copy((source, from), (staging, 0), bytes);
        self.map(staging, wgpu::MapMode::Read).await?;
        staging
            .get_mapped_range(..)
            .map_err(|_| lost("a buffer could not be read"))
    }

    pub(super) fn copy(
        &self,
        (source, from): (&wgpu::Buffer, u64),
        (target, to): (&wgpu::Buffer, u64),
        bytes: u64,
    ) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(source, from, target, to, bytes);
        self.queue.submit([encoder.finish()]);
    }

    pub(super) async fn map(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode) -> Result<()> {
        let mapped = self
            .wait(|done| buffer.map_async(mode, .., |result| drop(done.send(result))))
            .await?;
        mapped.map_err(|_| lost("a buffer could not be mapped"))
    }
}

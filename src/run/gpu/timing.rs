//! Times a job's kernels, as the median of repeated runs.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::{Job, Progress};
use crate::base::diagnostic::Result;
use crate::middle::typed::Access;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub kernels: Vec<KernelTime>,
    /// From the start of the first pass to the end of the last.
    pub seconds: f64,
    pub repeats: usize,
    /// What measured it.
    pub clock: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelTime {
    pub name: String,
    pub passes: usize,
    /// Over all its passes.
    pub seconds: f64,
    /// The size of each buffer that a pass reads, plus that of each that it writes.
    pub bytes: u64,
}

/// How long timing goes on: up to `most` runs while `budget` lasts, but at least three.
#[derive(Clone, Copy, Debug)]
pub struct Repeats {
    pub most: usize,
    pub budget: std::time::Duration,
}

impl KernelTime {
    pub fn gigabytes_per_second(&self) -> f64 {
        self.bytes as f64 / self.seconds / 1e9
    }
}

/// Seconds by kernel, and then for the whole run.
pub(super) type Sample = Vec<f64>;

impl Job<'_> {
    /// Runs once to warm up, and then up to `most` times while `budget` lasts, but at least three.
    pub async fn time(
        &mut self,
        most: usize,
        budget: std::time::Duration,
        progress: Progress<'_>,
    ) -> Result<Timing> {
        let module = &self.lowered.module;
        self.execute(progress).await?;
        let (started, mut samples) = (web_time::Instant::now(), Vec::new());
        while samples.len() < most.max(1) && (samples.len() < 3 || started.elapsed() < budget) {
            let done = samples.len() as f32 / most as f32;
            samples.push(
                self.sample(&mut |_| -> ControlFlow<()> { progress(done) })
                    .await?,
            );
        }
        let median = |position: usize| {
            let mut seconds: Vec<f64> = samples.iter().map(|sample| sample[position]).collect();
            seconds.sort_by(f64::total_cmp);
            seconds[seconds.len() / 2]
        };
        let named = |(position, kernel): (usize, &crate::middle::typed::Kernel)| KernelTime {
            name: kernel.name.to_string(),
            seconds: median(position),
            ..Default::default()
        };
        let mut kernels: Vec<KernelTime> = module.kernels.iter().enumerate().map(named).collect();
        for dispatch in self.plan.dispatches() {
            let time = &mut kernels[dispatch.kernel.index()];
            time.passes += 1;
            for bound in &dispatch.buffers {
                let (access, memory) = (
                    module[dispatch.kernel].usage.access(bound.memory),
                    &module[bound.memory],
                );
                let crossings =
                    u64::from(access.any(Access::LOAD)) + u64::from(access.any(Access::WRITE));
                time.bytes += crossings * u64::from(bound.length) * memory.element.bytes() as u64;
            }
        }
        kernels.retain(|kernel| kernel.passes > 0);
        let clock = if self.has_timestamps() {
            "GPU timestamps"
        } else {
            "the host's clock"
        };
        Ok(Timing {
            kernels,
            seconds: median(module.kernels.len()),
            repeats: samples.len(),
            clock: clock.into(),
        })
    }
}

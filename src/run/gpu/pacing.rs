//! Decides how much work one submission holds: enough to keep the device busy, and little enough to
//! stop between.

use std::time::Duration;

/// What a submission should take, on a host that answers at once.
const PATIENCE: Duration = Duration::from_millis(60);
/// Well below the two seconds after which Windows resets a GPU.
const MOST_PATIENCE: Duration = Duration::from_millis(600);

pub(super) struct Pacing {
    /// In operations.
    pub budget: f64,
    /// How long the host takes to answer an empty submission. Firefox takes 100 ms.
    pub latency: Duration,
}

impl Pacing {
    pub fn new(is_software: bool) -> Pacing {
        Pacing {
            budget: if is_software { 2e7 } else { 2e9 },
            latency: Duration::ZERO,
        }
    }

    pub fn patience(&self) -> Duration {
        (4 * self.latency)
            .clamp(PATIENCE, MOST_PATIENCE)
            .max(2 * self.latency)
    }

    pub fn learn(&mut self, work: f64, took: Duration) {
        self.budget = work * self.patience().div_duration_f64(took).clamp(0.25, 8.0);
    }
}

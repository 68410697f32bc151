//! The order in which invocations run. Only atomics can tell one from another.

use crate::base::sorting::Sorting;

/// By default, batches of workgroups go in order, and the lanes of each in step and in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Schedule {
    pub order: Order,
    /// Runs one workgroup at a time. Unless its invocations must meet, it runs in this many turns,
    /// each to its end.
    pub turns: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
    #[default]
    Forward,
    Backward,
    Shuffled(u64),
}

impl Order {
    /// Which of `count` things comes at some position.
    pub fn at(self, position: u64, count: u64) -> u64 {
        match self {
            Order::Forward => position,
            Order::Backward => count - 1 - position,
            // A prime above any count has no factor in common with it, so each thing comes once.
            Order::Shuffled(seed) => {
                const PRIMES: [u128; 2] = [0x9e37_79b9_7f4a_7c55, 0xffff_ffff_ffff_ffc5];
                let step = PRIMES[seed as usize % 2] % u128::from(count);
                ((u128::from(position) * step + u128::from(count * seed / 7)) % u128::from(count))
                    as u64
            }
        }
    }

    /// The lanes of a batch, in the order in which they take their turns.
    pub fn lanes(self, count: usize) -> Vec<usize> {
        let mut lanes: Vec<usize> = (0..count).collect();
        match self {
            Order::Forward => {}
            Order::Backward => lanes.reverse(),
            Order::Shuffled(seed) => {
                lanes.order_by(|&lane| crate::run::launch::random(seed as u32, lane as u64))
            }
        }
        lanes
    }
}

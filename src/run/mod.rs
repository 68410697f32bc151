//! Running a compiled program, on the CPU or a GPU, and judging the result.

pub(crate) mod check;
pub mod cpu;
pub mod draw;
#[cfg(feature = "gpu")]
pub mod gpu;
pub mod launch;
pub mod outcome;
pub mod session;
pub mod verdict;

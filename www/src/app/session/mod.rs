//! From an edit to its WGSL, and on to a run.

mod compiling;
mod running;
mod supplying;

pub use self::compiling::{compile, list};
pub use self::running::{clock, job, rerun, start, stop};
pub use self::supplying::{all_data, data};

//! The native harness. It needs a wgpu adapter, and fails without one.

#[path = "../common/agree.rs"]
mod agree;
#[path = "../common/generator.rs"]
mod generator;
#[path = "../common/gpu.rs"]
mod gpu;

mod exactness;

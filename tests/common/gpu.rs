//! The one device that a test binary shares.

use std::sync::LazyLock;

use warpline::gpu::{Gpu, block_on};

pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| {
        block_on(Gpu::new()).expect("the tests need an adapter; `./dev test` installs one")
    });
    &GPU
}

pub fn gpu_without_subgroups() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| block_on(Gpu::new()).unwrap().without_subgroups());
    &GPU
}

pub fn gpu_without_f16() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| block_on(Gpu::new()).unwrap().without_f16());
    &GPU
}

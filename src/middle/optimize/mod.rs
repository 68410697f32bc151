//! Passes over a typed module. None changes what a race-free program computes.

mod barriers;
mod bounds;
mod coarsen;
mod copy;
mod elementwise;
mod fold;
mod fuse;
mod loop_watch;
mod prune;
mod share;
mod subgroups;
mod tables;
#[cfg(all(test, feature = "targets"))]
mod tests;
mod unroll;

pub use self::loop_watch::watch_loops;

use crate::middle::typed::{KernelId, Module, Stmt, Usage};
use crate::middle::verify::{self, Stage};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Level {
    /// Line for line.
    O0,
    /// Tidied, and still easy to read.
    #[default]
    O1,
    /// Reshaped for speed.
    O2,
}

/// What a GPU may lack. A shader for one that does has other means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub subgroups: bool,
    pub f16: bool,
}

impl Features {
    pub const ALL: Features = Features {
        subgroups: true,
        f16: true,
    };
    /// For a shader that other people's browsers will run, many of which lack `f16`.
    pub const OF_PAGES: Features = Features {
        subgroups: true,
        f16: false,
    };
}

/// What will run the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Gpu { has_subgroups: bool },
    Cpu,
}

pub struct Pass {
    pub name: &'static str,
    /// The lowest level at which it runs.
    pub level: Level,
    /// The CPU engine has wide lanes of its own, and would only be slowed by it.
    pub is_for_gpu: bool,
    run: fn(&mut Module),
}

impl Pass {
    pub fn apply(&self, module: &mut Module) {
        (self.run)(module);
        verify::expect_sound(module, Stage::Folded, self.name);
    }
}

/// The storage buffers that every device gives a kernel. No pass takes one beyond that.
pub const BINDINGS: usize = 8;
/// The variables that every device gives an invocation. No pass copies arrays beyond that.
const VARIABLE_BYTES: u64 = 8 << 10;

/// In order. WGSL would work out constant expressions by its own rules, some of which are errors,
/// so every level folds.
pub const PASSES: &[Pass] = {
    const fn pass(
        name: &'static str,
        level: Level,
        is_for_gpu: bool,
        run: fn(&mut Module),
    ) -> Pass {
        Pass {
            name,
            level,
            is_for_gpu,
            run,
        }
    }
    &[
        pass("fold constants", Level::O0, false, fold::fold),
        pass(
            "simplify and reduce strength",
            Level::O1,
            false,
            fold::simplify,
        ),
        pass("remove dead code", Level::O1, false, prune::prune),
        pass("unroll short loops", Level::O2, false, |module| {
            tidied(module, unroll::unroll)
        }),
        pass("fuse element-wise passes", Level::O2, false, |module| {
            tidied(module, fuse::fuse)
        }),
        pass(
            "share common subexpressions",
            Level::O1,
            false,
            share::share,
        ),
        pass("tabulate functions of a byte", Level::O2, false, |module| {
            tidied(module, tables::tabulate)
        }),
        pass("coarsen element-wise kernels", Level::O2, true, |module| {
            tidied(module, coarsen::coarsen)
        }),
        pass("prove bounds", Level::O1, true, bounds::prove_bounds),
        pass(
            "narrow barriers",
            Level::O1,
            true,
            barriers::narrow_barriers,
        ),
        pass(
            "move large tables to buffers",
            Level::O2,
            true,
            tables::move_tables_to_buffers,
        ),
    ]
};

pub fn optimize(module: &mut Module, level: Level, device: Device) {
    if device
        == (Device::Gpu {
            has_subgroups: false,
        })
    {
        subgroups::remove_subgroups(module);
    }
    // Simplifying folds too.
    for pass in &PASSES[usize::from(level > Level::O0)..] {
        if pass.level <= level && !(pass.is_for_gpu && device == Device::Cpu) {
            pass.apply(module);
        }
    }
}

/// Runs a pass that leaves constants and dead code behind.
fn tidied(module: &mut Module, pass: fn(&mut Module)) {
    let before = (module.nodes.len(), module.memories.len());
    pass(module);
    if (module.nodes.len(), module.memories.len()) != before {
        fold::simplify(module);
        prune::prune(module);
    }
}

/// Rewrites each function and then each kernel, which comes with its id.
fn each_body(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Module, &mut Vec<Stmt>, Option<KernelId>),
) {
    for at in 0..module.functions.len() {
        let mut body = std::mem::take(&mut module.functions[at].body);
        rewrite(module, &mut body, None);
        module.functions[at].body = body;
    }
    for kernel in (0..module.kernels.len() as u32).map(KernelId) {
        let mut body = std::mem::take(&mut module[kernel].body);
        rewrite(module, &mut body, Some(kernel));
        module[kernel].body = body;
    }
}

/// Works out anew what each function and kernel uses. Until then that may be more than the truth,
/// which is safe.
fn renew_usage(module: &mut Module) {
    for at in 0..module.functions.len() {
        module.functions[at].usage = Usage::of(module, &module.functions[at].body);
    }
    for at in 0..module.kernels.len() {
        module.kernels[at].usage = Usage::of(module, &module.kernels[at].body);
    }
}

//! Passes over a typed module. None changes what a race-free program computes.

mod bounds;
mod fold;
mod prune;
mod subgroups;

use crate::typed::{Module, Stmt, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Level {
    /// Line for line.
    O0,
    /// Tidied, and still easy to read.
    #[default]
    O1,
    /// Reshaped for speed.
    O2,
}

pub struct Pass {
    pub name: &'static str,
    /// The lowest level at which it runs.
    pub level: Level,
    pub run: fn(&mut Module),
}

/// In order. WGSL would work out constant expressions by its own rules, some of which are errors, so every level folds.
pub const PASSES: &[Pass] = &[
    Pass { name: "fold constants", level: Level::O0, run: fold::fold },
    Pass { name: "simplify", level: Level::O1, run: fold::simplify },
    Pass {
        name: "remove dead code",
        level: Level::O1,
        run: |module| each_body(module, |module, body, _| prune::prune(module, body)),
    },
    Pass {
        name: "prove bounds",
        level: Level::O1,
        run: |module| each_body(module, |module, body, size| bounds::prove_bounds(module, body, size)),
    },
];

/// `has_subgroups` says whether the device that will run it has them.
pub fn optimize(module: &mut Module, level: Level, has_subgroups: bool) {
    if !has_subgroups {
        subgroups::remove_subgroups(module);
    }
    PASSES.iter().filter(|pass| pass.level <= level).for_each(|pass| (pass.run)(module));
}

/// Rewrites each function and then each kernel, which comes with its workgroup size, and renews what they use.
fn each_body(module: &mut Module, mut rewrite: impl FnMut(&mut Module, &mut Vec<Stmt>, Option<[u32; 3]>)) {
    for at in 0..module.functions.len() {
        let mut body = std::mem::take(&mut module.functions[at].body);
        rewrite(module, &mut body, None);
        (module.functions[at].usage, module.functions[at].body) = (Usage::of(module, &body), body);
    }
    for at in 0..module.kernels.len() {
        let (mut body, workgroup) = (std::mem::take(&mut module.kernels[at].body), module.kernels[at].workgroup);
        rewrite(module, &mut body, Some(workgroup));
        (module.kernels[at].usage, module.kernels[at].body) = (Usage::of(module, &body), body);
    }
}

//! Runs an op in every way that it must work, and checks that they all agree.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use warpline::gpu::block_on;
use warpline::ir::Scalar;
use warpline::{Compiled, Compiler, Inputs, Lanes, Library, Outcome, Subgroups};

use crate::agree::nearly_equal;
use crate::gpu::{gpu, gpu_without_subgroups};

pub struct Op(Arc<Compiled>, &'static str);

pub fn op(id: &'static str) -> Op {
    compiled(id, None)
}

pub fn generic_op(id: &'static str, scalar: Scalar) -> Op {
    compiled(id, Some(scalar))
}

fn compiled(id: &'static str, scalar: Option<Scalar>) -> Op {
    type Cache = HashMap<(&'static str, Option<Scalar>), Arc<Compiled>>;
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let source = &Library::standard()
        .get(id)
        .unwrap_or_else(|| panic!("no op {id}"))
        .source;
    let compiler = scalar
        .into_iter()
        .fold(Compiler::default(), |compiler, scalar| {
            compiler.with_type("T", scalar)
        });
    let compiled = Arc::new(
        compiler
            .compile(source)
            .unwrap_or_else(|error| panic!("{id}: {error}")),
    );
    Op(
        CACHE
            .lock()
            .unwrap()
            .entry((id, scalar))
            .or_insert(compiled)
            .clone(),
        id,
    )
}

impl Op {
    /// Runs on the GPU, with subgroups and without, and on the CPU with the race finder, in each
    /// layout of lanes.
    pub fn run(&self, inputs: &Inputs) -> Outcome {
        if !self.0.uses_subgroups() {
            return self.run_large(inputs);
        }
        let layouts = [4, 8, 32, 16, 64]
            .into_iter()
            .zip(Lanes::ALL)
            .map(|(size, lanes)| Subgroups { size, lanes });
        let outcome = self.run_with(inputs, layouts);
        let without = block_on(gpu_without_subgroups().run(&self.0, inputs)).unwrap();
        nearly_equal(&without, &outcome)
            .unwrap_or_else(|fault| panic!("{} without subgroups: {fault}", self.1));
        outcome
    }

    /// For large inputs: on the GPU, and on the CPU with the race finder in one layout.
    pub fn run_large(&self, inputs: &Inputs) -> Outcome {
        self.run_with(inputs, [Subgroups::default()])
    }

    /// Only floats may differ, and only by rounding. The tests bound that against their own
    /// references.
    fn run_with(&self, inputs: &Inputs, layouts: impl IntoIterator<Item = Subgroups>) -> Outcome {
        let outcome = block_on(gpu().run(&self.0, inputs))
            .unwrap_or_else(|error| panic!("{}: {error}", self.1));
        for subgroups in layouts {
            let (expected, findings) = self.0.check_on_cpu(inputs, subgroups).unwrap();
            assert!(
                !findings.has_race(),
                "{}, {subgroups:?}: {}",
                self.1,
                findings.list[0].diagnostic
            );
            nearly_equal(&outcome, &expected)
                .unwrap_or_else(|fault| panic!("{}, {subgroups:?}: {fault}", self.1));
        }
        outcome
    }
}

/// The message with which a run failed.
pub fn failure(outcome: &Outcome) -> &str {
    &outcome
        .failure
        .as_ref()
        .expect("the run should have failed")
        .diagnostic
        .message
}

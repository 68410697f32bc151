//! Runs an op in every way that it must work, and checks that they all agree.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use warpline::gpu::block_on;
use warpline::ir::Scalar;
use warpline::launch::Plan;
use warpline::verify::Verdict;
use warpline::{Compiled, Compiler, Inputs, Library, Outcome, cpu};

use crate::gpu::gpu;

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
    let source = &Library::standard().get(id).unwrap_or_else(|| panic!("no op {id}")).source;
    let compiler = scalar.into_iter().fold(Compiler::default(), |compiler, scalar| compiler.with_type("T", scalar));
    let compiled = Arc::new(compiler.compile(source).unwrap_or_else(|error| panic!("{id}: {error}")));
    Op(CACHE.lock().unwrap().entry((id, scalar)).or_insert(compiled).clone(), id)
}

impl Op {
    /// Runs on the GPU, and on the CPU with the race finder at subgroup sizes 4, 8 and 32 and without subgroups.
    pub fn run(&self, inputs: &Inputs) -> Outcome {
        let sizes: &[u32] = if self.0.uses_subgroups() { &[4, 8, 32] } else { &[32] };
        let outcome = self.run_at(inputs, sizes);
        if self.0.uses_subgroups() {
            let module = &self.0.lowered(false).module;
            let plan = Plan::new(module, inputs).unwrap();
            let (without, findings) =
                cpu::Run::new(module, &plan, cpu::Options { checks: true, subgroup_size: 1 }).finish().unwrap();
            self.agree(&outcome, &without, &findings, "without subgroups");
        }
        outcome
    }

    /// For large inputs: on the GPU, and on the CPU with the race finder at one subgroup size.
    pub fn run_large(&self, inputs: &Inputs) -> Outcome {
        self.run_at(inputs, &[32])
    }

    fn run_at(&self, inputs: &Inputs, sizes: &[u32]) -> Outcome {
        let outcome = block_on(gpu().run(&self.0, inputs)).unwrap_or_else(|error| panic!("{}: {error}", self.1));
        for &size in sizes {
            let (expected, findings) = self.0.check_on_cpu(inputs, size).unwrap();
            self.agree(&outcome, &expected, &findings, &format!("subgroup size {size}"));
        }
        outcome
    }

    /// Only floats may differ, and only by rounding. The tests bound that against their own references.
    fn agree(&self, gpu: &Outcome, cpu: &Outcome, findings: &cpu::Findings, how: &str) {
        assert!(!findings.has_race(), "{}, {how}: {}", self.1, findings.list[0].diagnostic);
        for difference in Verdict::of(&self.0.checked, gpu, cpu, findings).differences {
            let output = difference.buffer.as_ref().map(|name| cpu.buffer(name).unwrap());
            let is_float = output.is_some_and(|output| output.element.ty().scalar == Scalar::F32);
            let is_near = difference.examples.iter().all(|(_, a, b)| matches!((a.parse::<f32>(), b.parse::<f32>()), (Ok(a), Ok(b)) if (a - b).abs() <= 1e-3 * (1.0 + a.abs())));
            assert!(
                is_float && is_near && !difference.is_wrong(),
                "{}, {how}: {difference}: {:?}",
                self.1,
                difference.examples
            );
        }
    }
}

/// The message with which a run failed.
pub fn failure(outcome: &Outcome) -> &str {
    &outcome.failure.as_ref().expect("the run should have failed").diagnostic.message
}

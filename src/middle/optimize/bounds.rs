//! Marks the indices, divisors and shift counts that need no guard.

use crate::middle::typed::proof::Prover;
use crate::middle::typed::*;

pub(super) fn prove_bounds(module: &mut Module) {
    let mut prover = Prover::new(module);
    let mut proofs = Vec::new();
    for function in &module.functions {
        proofs.append(&mut prover.prove(&function.body, None));
    }
    for kernel in &module.kernels {
        proofs.append(&mut prover.prove(&kernel.body, Some(kernel.workgroup)));
    }
    // A node that two statements share must be in range at both.
    for holds in [true, false] {
        for proof in proofs.iter().filter(|proof| proof.holds == holds) {
            module[proof.node].in_bounds = holds;
        }
    }
}

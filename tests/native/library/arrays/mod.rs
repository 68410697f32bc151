//! Reductions, scans, sorts, statistics, data movement and matrices, against the standard library.

mod every_type;
mod halves;
mod matrices;
mod number;
mod scheduling;
mod statistics;
mod workgroups;

use fastrand::Rng;
use warpline::{Compiled, Compiler, Inputs, Library, Outcome};

use self::number::Number;
use super::harness::{Op, failure, generic_op, op};

const MILLION: usize = 1_000_003;

/// The smallest lengths, those on and beside each edge, and a million.
fn lengths(edges: &[usize]) -> impl Iterator<Item = usize> {
    [0, 1, 2]
        .into_iter()
        .chain(edges.iter().flat_map(|edge| edge - 1..=edge + 1))
        .chain([MILLION])
}

fn random<T>(length: usize, mut next: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(length as u64);
    (0..length).map(|_| next(&mut rng)).collect()
}

/// Any bits at all: as floats, that includes NaNs and subnormals.
fn any_bits<T: Number>(length: usize) -> Vec<T> {
    random(length, |rng| bytemuck::cast(rng.u32(..)))
}

fn running_totals<T: Number>(xs: &[T]) -> Vec<T> {
    let mut totals = vec![T::zeroed()];
    xs.iter()
        .for_each(|&x| totals.push(totals[totals.len() - 1].plus(x)));
    totals
}

fn run(op: &Op, inputs: &Inputs) -> Outcome {
    if inputs.data.values().any(|data| data.len() > 100_000) {
        op.run_large(inputs)
    } else {
        op.run(inputs)
    }
}

fn run_for<T: Number>(id: &'static str, inputs: &Inputs) -> Outcome {
    run(&generic_op(id, T::SCALAR), inputs)
}

/// A software adapter takes seconds to compile or run some ops, so cases that add little get only
/// the CPU.
fn run_sparingly<T: Number>(id: &'static str, inputs: &Inputs, everywhere: bool) -> Outcome {
    if everywhere {
        generic_op(id, T::SCALAR).run_large(inputs)
    } else {
        compile_for::<T>(source(id)).run_on_cpu(inputs).unwrap()
    }
}

/// Compares by the bits, and names the first difference.
#[track_caller]
fn expect<T: Number>(outcome: &Outcome, name: &str, expected: &[T]) {
    let found: Vec<T> = outcome.get(name).unwrap();
    assert_eq!(found.len(), expected.len(), "the length of {name}");
    if let Some(i) = (0..found.len()).find(|&i| found[i].order(&expected[i]).is_ne()) {
        panic!(
            "{name}[{i}] of {} is {:?}, not {:?}",
            found.len(),
            found[i],
            expected[i]
        );
    }
}

fn source(id: &str) -> &'static str {
    &Library::standard().get(id).unwrap().source
}

fn compile_for<T: Number>(source: &str) -> Compiled {
    Compiler::default()
        .with_type("T", T::SCALAR)
        .compile(source)
        .unwrap()
}

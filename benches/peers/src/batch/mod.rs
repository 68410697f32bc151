//! The library's batch ops, beside CPU code on all cores.

mod compression;
mod hashes;
mod networks;
mod texts;

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use warpline::gpu::{Gpu, block_on};
use warpline::{Inputs, Library};

use crate::measure::median;

pub fn report(size: usize) {
    println!(
        "\n| {size} bytes | On the device, ms | End to end, ms | CPU on all cores, ms | Ratio on \
         the device | End to end |\n|---|---|---|---|---|---|"
    );
    [
        hashes::report,
        texts::report,
        networks::report,
        compression::report,
    ]
    .iter()
    .for_each(|report| report(size));
}

/// Times a program, and CPU code that gives the same first output in pieces.
fn compare<T: bytemuck::Pod>(
    name: &str,
    source: &str,
    inputs: Inputs,
    cpu: impl Fn() -> Vec<Vec<T>>,
) {
    let (compiled, inputs) = (
        Arc::new(warpline::compile(source).unwrap()),
        Arc::new(inputs),
    );
    let (outcome, ours) = crate::on_gpu(compiled.clone(), inputs.clone());
    let expected: Vec<u8> = bytemuck::pod_collect_to_vec(&cpu().concat());
    assert!(
        outcome.buffers[0].bytes == expected,
        "a wrong result from {name}"
    );
    // A device of its own, for the reason that `on_gpu` gives. The first run compiles the shader.
    let gpu = block_on(Gpu::new()).unwrap();
    let mut wholes = [0; 4].map(|_| {
        let started = Instant::now();
        let outcome = block_on(gpu.run(&compiled, &inputs)).unwrap();
        let took = started.elapsed().as_secs_f64();
        assert!(
            outcome.buffers[0].bytes == expected,
            "a wrong result from {name}"
        );
        took
    });
    wholes[1..].sort_by(f64::total_cmp);
    let [ours, whole, theirs] = [ours, wholes[2], median(&cpu)].map(|seconds| seconds * 1e3);
    println!(
        "| `{name}` | {ours:.2} | {whole:.1} | {theirs:.1} | {:.1}x | {:.2}x |",
        theirs / ours,
        theirs / whole
    );
}

fn compare_op<T: bytemuck::Pod>(id: &str, inputs: Inputs, cpu: impl Fn() -> Vec<Vec<T>>) {
    compare(
        id,
        &Library::standard().get(id).unwrap().source,
        inputs,
        cpu,
    );
}

/// For an op that takes `data` and `offsets`, and gives a result for each record.
fn compare_records(
    id: &str,
    records: &[&[u8]],
    inputs: Inputs,
    each: impl Fn(&[u8], &mut Vec<u8>) + Sync,
) {
    let inputs = inputs
        .with("data", &records.concat())
        .with("offsets", &offsets(records));
    compare_op(id, inputs, || {
        on_all_cores(records, |record, out| each(record, out))
    });
}

/// Applies a function to each item, and gives each core's results.
fn on_all_cores<I: Sync, T: Send>(
    items: &[I],
    each: impl Fn(&I, &mut Vec<T>) + Sync,
) -> Vec<Vec<T>> {
    let work = |items: &[I]| {
        let mut out = Vec::new();
        items.iter().for_each(|item| each(item, &mut out));
        out
    };
    items
        .par_chunks(items.len().div_ceil(rayon::current_num_threads()))
        .map(work)
        .collect()
}

fn offsets(records: &[&[u8]]) -> Vec<u32> {
    let ends = records.iter().scan(0, |end, record| {
        *end += record.len() as u32;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

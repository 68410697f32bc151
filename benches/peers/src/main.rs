//! Times Warpline beside its peers, checks every timed output, and prints Markdown tables.

mod batch;
mod compiler;
mod debugger;
mod graphs;
mod kernels;
mod measure;
mod vyre_files;
mod vyre_gpu;

use std::sync::Arc;
use std::time::Duration;

use warpline::gpu::{Gpu, Repeats, block_on};
use warpline::{Compiled, Inputs, Outcome, Session};

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["compiler"] => compiler::report(),
        ["files"] => vyre_files::report(),
        ["graphs"] => graphs::report(),
        ["debugger"] => debugger::report(),
        ["synthetic", statements, path] => {
            std::fs::write(path, measure::synthetic(statements.parse().unwrap())).unwrap()
        }
        ["gpu", ref parts @ ..] => {
            let gpu = block_on(Gpu::new()).unwrap();
            println!("On {}.", gpu.name());
            let wanted = |part| parts.is_empty() || parts.contains(&part);
            // A software adapter only shows that the benchmark works.
            let sizes = if gpu.is_software() {
                [1 << 16, 30_001]
            } else {
                [1 << 25, 30_000_001]
            };
            for items in sizes.into_iter().filter(|_| wanted("kernels")) {
                kernels::report(&gpu, items);
            }
            if wanted("batch") {
                batch::report(sizes[0] * 8);
            }
        }
        _ => eprintln!(
            "usage: peers compiler | graphs | debugger | files | gpu [kernels|batch] | synthetic \
             STATEMENTS PATH"
        ),
    }
}

/// The outputs of a run, and the median GPU seconds from its first pass to its last.
fn on_gpu(
    compiled: impl Into<Arc<Compiled>>,
    inputs: impl Into<Arc<Inputs>>,
) -> (Arc<Outcome>, f64) {
    // An H100 slows to a sixth some seconds after a device opens, and short runs do not wake it.
    // Each peer opens its own.
    let gpu = block_on(Gpu::new()).unwrap();
    let mut session = Session::new(compiled, inputs).unwrap();
    session.checks = false;
    session.timing = Some(Repeats {
        most: 21,
        budget: Duration::from_secs(3),
    });
    let report = block_on(session.run_on_gpu(&gpu, &mut ())).unwrap();
    (report.outcome, report.timing.unwrap().seconds)
}

fn random_bytes(count: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn random_words(count: usize, seed: u64) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&random_bytes(4 * count, seed))
}

/// Source code, as text of any length.
fn text(length: usize) -> Vec<u8> {
    [
        include_str!("compiler.rs"),
        include_str!("kernels.rs"),
        include_str!("main.rs"),
    ]
    .concat()
    .bytes()
    .cycle()
    .take(length)
    .collect()
}

/// One of vyre's own programs, as its file.
fn vyre_file(id: &str) -> Vec<u8> {
    vyre::ops::registry::lookup_program(id)
        .unwrap()
        .to_wire()
        .unwrap()
}

/// The class that vyre's tokenizer gives a byte.
fn class(byte: u8) -> u32 {
    match byte {
        b'"' | b'\'' | b'`' => 0,
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => 1,
        b'0'..=b'9' => 2,
        b' ' | b'\n' | b'\r' | b'\t' => 6,
        _ if b"+-*/%=!<>|&^~?:;,.(){}[]".contains(&byte) => 5,
        _ => 7,
    }
}

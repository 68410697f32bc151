//! How soon the debugger reaches a far invocation, and what a million steps cost in memory.

use std::time::Instant;

use warpline::debug::{Debugger, Motion, Position, Program};
use warpline::launch::Plan;
use warpline::{Compiler, Inputs};

const SCALE: &str = "in xs: u32[2000000] = 0..2000000; out ys: u32[len(xs)];
    kernel scale over len(xs) { let y = xs[gid.x] * 3; ys[gid.x] = y; }";
const TALLY: &str = "out ys: u32[64];
    kernel tally over 64 { var total = 0; for k in 0..2000000 { total += 1; ys[gid.x] = total; } }";

/// Opens a program at an invocation, and gives the debugger and the milliseconds that all this
/// took.
fn debug(source: &str, x: u32, work: impl FnOnce(&mut Debugger, f64)) {
    let (started, compiler, inputs) = (Instant::now(), Compiler::default(), Inputs::new());
    let compiled = compiler.compile(source).unwrap();
    let plan = Plan::new(&compiled.checked, &inputs).unwrap();
    let program = Program {
        source,
        compiler: &compiler,
        module: &compiled.checked,
        plan: &plan,
        subgroup_size: 32,
    };
    let mut debugger = Debugger::new(
        program,
        Position {
            gid: [x, 0, 0],
            ..Position::default()
        },
    )
    .unwrap();
    work(&mut debugger, started.elapsed().as_secs_f64() * 1e3);
}

fn local(debugger: &mut Debugger, name: &str) -> String {
    debugger
        .state(None)
        .unwrap()
        .locals
        .into_iter()
        .find(|local| local.name == name)
        .unwrap()
        .value
}

pub fn report() {
    println!("\n| Steps | Seconds so far | A step back, ms | Resident, MB |\n|---|---|---|---|");
    debug(TALLY, 5, |debugger, _| {
        let started = Instant::now();
        for step in 1..=3_000_000 {
            debugger.step(Motion::Into, &[]).unwrap();
            if [3_000, 300_000, 1_000_002, 3_000_000].contains(&step) {
                let (seconds, before) = (started.elapsed().as_secs_f64(), Instant::now());
                debugger.step(Motion::Back, &[]).unwrap();
                let back = before.elapsed().as_secs_f64() * 1e3;
                debugger.step(Motion::Into, &[]).unwrap();
                // A round of the loop takes three steps.
                assert_eq!(local(debugger, "total"), (step / 3).to_string());
                let resident = memory_stats::memory_stats().unwrap().physical_mem as f64 / 1e6;
                println!("| {step} | {seconds:.2} | {back:.2} | {resident:.1} |");
            }
        }
    });
    debug(SCALE, 1_000_000, |debugger, milliseconds| {
        debugger.step(Motion::Over, &[]).unwrap();
        assert_eq!(local(debugger, "y"), "3000000");
        println!("\nFrom the text to invocation 1,000,000: {milliseconds:.1} ms.");
    });
}

//! What the benchmarks of both versions of vyre share.

use std::time::{Duration, Instant};

use warpline::{Library, wire};

/// The median seconds of some work, repeated for about half a second.
pub fn median<T>(mut work: impl FnMut() -> T) -> f64 {
    let started = Instant::now();
    std::hint::black_box(work());
    let batch = (2e-4 / started.elapsed().as_secs_f64()).ceil() as usize;
    let mut samples = Vec::new();
    while samples.len() < 3 || started.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        (0..batch).for_each(|_| drop(std::hint::black_box(work())));
        samples.push(start.elapsed().as_secs_f64() / batch as f64);
    }
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// A wire file of arithmetic on earlier values, with loads, stores and branches.
pub fn synthetic(statements: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut source = String::from("in xs: u32[]; out ys: u32[]; kernel main { let v0 = gid.x;");
    let (mut values, mut written) = (1usize, 1);
    while written < statements {
        let (a, b, op) = (
            values - 1,
            rng.usize(values.saturating_sub(20)..values),
            rng.choice(["+", "^", "*", "|", "-"]).unwrap(),
        );
        let (text, lets, count) = match rng.u32(..10) {
            0 => (format!("ys[v0 + {written}] = v{a} {op} v{b};"), 0, 1),
            1 => (format!("if v{a} < v{b} {{ ys[v{b}] = v{a}; }}"), 0, 2),
            2 => (format!("let v{values} = xs[v{b}] {op} v{a};"), 1, 1),
            _ => (
                format!("let v{values} = (v{a} {op} v{b}) + {};", rng.u32(1..1000)),
                1,
                1,
            ),
        };
        (source, values, written) = (source + &text, values + lets, written + count);
    }
    to_wire(&(source + "}"))
}

pub fn to_wire(source: &str) -> Vec<u8> {
    wire::write(&warpline::parse(source).unwrap(), Library::standard())
        .unwrap()
        .file
}

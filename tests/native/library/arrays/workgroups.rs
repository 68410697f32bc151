//! Sums, scans and extremes across a workgroup, for each type of number and many shapes.

use half::f16;
use warpline::gpu::block_on;
use warpline::ir::Scalar;
use warpline::{Lanes, Subgroups};

use super::*;
use crate::gpu::gpu;

/// Every device runs these.
const PORTABLE: [[usize; 3]; 3] = [[256, 1, 1], [37, 1, 1], [5, 6, 7]];
/// These are tried on the CPU alone. They lie on each side of where another turn begins.
const OTHERS: [[usize; 3]; 11] = [
    [1, 1, 1],
    [3, 1, 1],
    [16, 16, 1],
    [257, 1, 1],
    [512, 1, 1],
    [27, 19, 1],
    [16, 16, 3],
    [769, 1, 1],
    [31, 11, 3],
    [1024, 1, 1],
    [32, 32, 1],
];

/// Two workgroups each call every op several times, in a loop.
const CALLS: &str = "
    type T = u32 | i32 | u64 | f32 | f16;
    const SIZE = X * Y * Z;
    in xs: T[4 * SIZE];
    out before: T[len(xs)]; out after: T[len(xs)]; out sums: T[len(xs)];
    out greatest: T[len(xs)]; out least: T[len(xs)];
    @workgroup(X, Y, Z)
    kernel each over 2 * X, Y, Z {
        let own = (lid.z * Y + lid.y) * X + lid.x;
        for round in 0..2 {
            let i = (2 * round + wid.x) * SIZE + own;
            before[i] = workgroup.totals(xs[i]).before;
            after[i] = workgroup.totals.at(SIZE - 1 - own, xs[i]).before;
            sums[i] = workgroup.sum(xs[i]);
            greatest[i] = workgroup.max(xs[i]);
            least[i] = workgroup.min(xs[i]);
        }
    }";

/// A type of number, worked out in Rust as an `N`.
struct Numbers<N, const BYTES: usize> {
    scalar: Scalar,
    draw: fn(&mut Rng) -> N,
    plus: fn(N, N) -> N,
    bytes: fn(N) -> [u8; BYTES],
}

impl<N: Copy + Default + PartialOrd, const BYTES: usize> Numbers<N, BYTES> {
    fn check(&self) {
        for shape in PORTABLE.into_iter().chain(OTHERS) {
            self.check_shape(shape);
        }
    }

    fn check_shape(&self, shape @ [x, y, z]: [usize; 3]) {
        let source = format!("const X = {x}; const Y = {y}; const Z = {z}; {CALLS}");
        let compiler = Compiler::default().with_type("T", self.scalar);
        let compiled = compiler.compile(&source).unwrap();
        let xs = random(4 * x * y * z, self.draw);
        let inputs = Inputs::new().with("xs", &self.encode(xs.iter().copied()));
        let mut outcomes = vec![without_race(&compiled, &inputs, Subgroups::default())];
        if PORTABLE.contains(&shape) {
            outcomes.push(block_on(gpu().run(&compiled, &inputs)).unwrap());
        }
        for name in ["before", "after", "sums", "greatest", "least"] {
            let groups = xs.chunks(x * y * z);
            let expected = self.encode(groups.flat_map(|group| {
                (0..group.len()).map(move |own| self.reference(name, group, own))
            }));
            for outcome in &outcomes {
                let found = outcome.get::<u8>(name).unwrap();
                assert!(found == expected, "{name} in {shape:?}");
            }
        }
    }

    fn reference(&self, name: &str, group: &[N], own: usize) -> N {
        let sum = |xs: &[N]| xs.iter().copied().fold(N::default(), self.plus);
        let order = |a: &&N, b: &&N| a.partial_cmp(b).unwrap();
        match name {
            "before" => sum(&group[..own]),
            "after" => sum(&group[own + 1..]),
            "sums" => sum(group),
            "greatest" => *group.iter().max_by(order).unwrap(),
            _ => *group.iter().min_by(order).unwrap(),
        }
    }

    fn encode(&self, numbers: impl Iterator<Item = N>) -> Vec<u8> {
        numbers.flat_map(self.bytes).collect()
    }
}

fn without_race(compiled: &Compiled, inputs: &Inputs, subgroups: Subgroups) -> Outcome {
    let (outcome, findings) = compiled.check_on_cpu(inputs, subgroups).unwrap();
    assert!(!findings.has_race(), "{}", findings.list[0].diagnostic);
    outcome
}

#[test]
fn of_u32() {
    let numbers = Numbers {
        scalar: Scalar::U32,
        draw: u32::summand,
        plus: u32::wrapping_add,
        bytes: u32::to_le_bytes,
    };
    numbers.check();
}

#[test]
fn of_i32() {
    let numbers = Numbers {
        scalar: Scalar::I32,
        draw: i32::summand,
        plus: i32::wrapping_add,
        bytes: i32::to_le_bytes,
    };
    numbers.check();
}

#[test]
fn of_u64() {
    let numbers = Numbers {
        scalar: Scalar::U64,
        // Many share a high word, so that the low one decides.
        draw: |rng| (rng.u64(..4) << 62) | rng.u64(..1 << 32),
        plus: u64::wrapping_add,
        bytes: u64::to_le_bytes,
    };
    numbers.check();
}

#[test]
fn of_f32() {
    let numbers = Numbers {
        scalar: Scalar::F32,
        draw: |rng| f32::from(rng.i16(-3000..1000)) / 4.0,
        plus: f32::plus,
        bytes: f32::to_le_bytes,
    };
    numbers.check();
}

/// The sums go far past 2,048, where adding in `f16` would round at each step.
#[test]
fn of_f16() {
    let numbers = Numbers {
        scalar: Scalar::F16,
        draw: |rng| f32::from(rng.i8(-100..30)),
        plus: f32::plus,
        bytes: |x| f16::from_f32(x).to_le_bytes(),
    };
    numbers.check();
}

#[test]
fn each_op_works_on_whole_buffers() {
    // The last workgroup is not full.
    let xs = random(600, |rng| rng.i32(1..1000));
    let check = |id, name, size, of_group: fn(&[i32]) -> Vec<i32>| {
        let expected: Vec<_> = xs.chunks(size).flat_map(of_group).collect();
        let outcome = run_for::<i32>(id, &Inputs::new().with("xs", &xs));
        expect(&outcome, name, &expected);
    };
    for id in ["workgroup.scan", "workgroup.totals"] {
        check(id, "before", 256, |xs| {
            running_totals(xs)[..xs.len()].to_vec()
        });
    }
    check("workgroup.sum", "sums", 256, |xs| {
        vec![xs.iter().sum(); xs.len()]
    });
    check("workgroup.max", "greatest", 64, |xs| {
        vec![*xs.iter().max().unwrap(); xs.len()]
    });
    check("workgroup.min", "least", 64, |xs| {
        vec![*xs.iter().min().unwrap(); xs.len()]
    });
}

#[test]
fn extremes_skip_nans_and_order_zeros() {
    const INFINITY: f32 = f32::INFINITY;
    for (xs, least, greatest) in [
        (&[f32::NAN, -2.0, -f32::NAN, -1.5][..], -2.0, -1.5),
        (&[0.0, -0.0], -0.0, 0.0),
        (&[f32::NAN, -INFINITY], -INFINITY, -INFINITY),
        (&[INFINITY, 1e-40], 1e-40, INFINITY),
    ] {
        let inputs = Inputs::new().with("xs", xs);
        let outcome = run_for::<f32>("workgroup.min", &inputs);
        expect(&outcome, "least", &vec![least; xs.len()]);
        let outcome = run_for::<f32>("workgroup.max", &inputs);
        expect(&outcome, "greatest", &vec![greatest; xs.len()]);
    }
    let inputs = Inputs::new().with("xs", &[f32::NAN]);
    for (id, name) in [("workgroup.min", "least"), ("workgroup.max", "greatest")] {
        let outcome = run_for::<f32>(id, &inputs);
        assert!(outcome.get::<f32>(name).unwrap()[0].is_nan(), "{id}");
    }
}

#[test]
fn barriers_may_depend_on_extremes_in_any_layout() {
    let source = "
        in xs: u32[100];
        out totals: vec2u[100];
        @workgroup(100)
        kernel each over 100 {
            let x = xs[lid.x];
            for _ in workgroup.min(x)..workgroup.max(x) + workgroup.max.by_subgroups(x) {
                let both: vec2u = workgroup.scan(x) + workgroup.scan.at(99 - lid.x, x);
                totals[lid.x] += both;
            }
        }";
    let compiled = warpline::compile(source).unwrap();
    let mut xs = [3u32; 100];
    (xs[41], xs[98]) = (2, 4);
    let (passes, sum) = (4 + 4 - 2, 300);
    let expected = xs.map(|x| [passes * (sum - x), passes * 2 * sum]);
    let inputs = Inputs::new().with("xs", &xs);
    let mut outcomes = vec![block_on(gpu().run(&compiled, &inputs)).unwrap()];
    for size in [1, 2, 4, 8, 16, 32, 64, 128] {
        for lanes in Lanes::ALL {
            outcomes.push(without_race(&compiled, &inputs, Subgroups { size, lanes }));
        }
    }
    for outcome in outcomes {
        expect(&outcome, "totals", expected.as_flattened());
    }
}

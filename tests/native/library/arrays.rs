//! Reductions, scans, sorts, statistics, data movement and matrices, against the standard library.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use warpline::gpu::block_on;
use warpline::ir::Scalar;
use warpline::{Compiled, Compiler, Inputs, Library, Outcome};

use super::harness::{Op, failure, generic_op, op};
use crate::gpu::gpu;

const MILLION: usize = 1_000_003;

trait Number: bytemuck::Pod + PartialOrd + Debug {
    const SCALAR: Scalar;
    /// The least and the greatest.
    const ENDS: [Self; 2];
    /// Whole floats that are small enough to add up exactly, in any order.
    fn summand(rng: &mut Rng) -> Self;
    fn plus(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! integer {
    ($ty:ident, $scalar:ident) => {
        impl Number for $ty {
            const SCALAR: Scalar = Scalar::$scalar;
            const ENDS: [Self; 2] = [$ty::MIN, $ty::MAX];
            fn summand(rng: &mut Rng) -> Self {
                rng.$ty(..)
            }
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    };
}

integer!(u32, U32);
integer!(i32, I32);

impl Number for f32 {
    const SCALAR: Scalar = Scalar::F32;
    const ENDS: [Self; 2] = [f32::NEG_INFINITY, f32::INFINITY];
    fn summand(rng: &mut Rng) -> Self {
        f32::from(rng.i8(-7..=8))
    }
    fn plus(self, other: Self) -> Self {
        self + other
    }
    fn order(&self, other: &Self) -> Ordering {
        self.total_cmp(other)
    }
}

macro_rules! for_each_type {
    ($($check:ident),*) => {$(
        #[test]
        fn $check() {
            checks::$check::<u32>();
            checks::$check::<i32>();
            checks::$check::<f32>();
        }
    )*};
}

for_each_type!(
    sums, scans, extremes, counts, sorts, partitions, moves, transposes
);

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

/// A software adapter takes seconds to compile or run some ops, so cases that add little get only the CPU.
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

/// On the GPU, and with the race finder at each of some subgroup sizes.
fn outcomes(compiled: &Compiled, inputs: &Inputs, subgroup_sizes: &[u32]) -> Vec<Outcome> {
    let on_cpu = subgroup_sizes.iter().map(|&size| {
        let (outcome, findings) = compiled.check_on_cpu(inputs, size).unwrap();
        assert!(
            !findings.has_race(),
            "subgroup size {size}: {}",
            findings.list[0].diagnostic
        );
        outcome
    });
    on_cpu
        .chain([block_on(gpu().run(compiled, inputs)).unwrap()])
        .collect()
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

/// An op with one piece of its text replaced.
fn altered<T: Number>(id: &str, from: &str, to: &str) -> Compiled {
    assert_eq!(
        source(id).matches(from).count(),
        1,
        "{id} should say `{from}` once"
    );
    compile_for::<T>(&source(id).replace(from, to))
}

mod checks {
    use super::*;

    pub fn sums<T: Number>() {
        for length in lengths(&[256, 4096]).chain([256 * 4096 + 1]) {
            let xs = random(length, T::summand);
            let outcome = run_for::<T>("reduce.sum", &Inputs::new().with("xs", &xs));
            expect(&outcome, "result", &running_totals(&xs)[length..]);
        }
    }

    pub fn scans<T: Number>() {
        for length in lengths(&[4, 256, 1024, 8192]) {
            let xs = random(length, T::summand);
            let (inputs, totals) = (Inputs::new().with("xs", &xs), running_totals(&xs));
            expect(
                &run_for::<T>("scan.inclusive", &inputs),
                "totals",
                &totals[1..],
            );
            expect(
                &run_for::<T>("scan.exclusive", &inputs),
                "totals",
                &totals[..length],
            );
        }
    }

    pub fn extremes<T: Number>() {
        for length in lengths(&[256, 4096]) {
            // Each value comes twice, so that the first index must be chosen.
            let xs: Vec<T> = any_bits(length.div_ceil(2))
                .into_iter()
                .cycle()
                .take(length)
                .collect();
            let numbers = || (0..).zip(&xs).filter(|(_, x)| x.partial_cmp(x).is_some());
            let least = numbers().min_by(|a, b| a.1.order(b.1));
            let greatest = numbers().min_by(|a, b| b.1.order(a.1));
            let inputs = Inputs::new().with("xs", &xs);
            for (value, index, best, none) in [
                ("reduce.min", "reduce.argmin", least, T::ENDS[1]),
                ("reduce.max", "reduce.argmax", greatest, T::ENDS[0]),
            ] {
                expect(
                    &run_for::<T>(value, &inputs),
                    "result",
                    &[best.map_or(none, |best| *best.1)],
                );
                expect(
                    &run_for::<T>(index, &inputs),
                    "result",
                    &[best.map_or(u32::MAX, |best| best.0)],
                );
            }
        }
        for (end, id) in T::ENDS
            .into_iter()
            .flat_map(|end| [(end, "reduce.argmin"), (end, "reduce.argmax")])
        {
            expect(
                &run_for::<T>(id, &Inputs::new().with("xs", &[end; 3])),
                "result",
                &[0],
            );
        }
    }

    pub fn counts<T: Number>() {
        for length in lengths(&[4, 1024, 4096]) {
            let mut xs: Vec<T> = any_bits(length);
            let check = |id, xs: &[T], expected: usize| {
                expect(
                    &run_for::<T>(id, &Inputs::new().with("xs", xs)),
                    "result",
                    &[expected as u32],
                );
            };
            check("reduce.all", &xs, 1);
            xs.iter_mut()
                .rev()
                .step_by(3)
                .for_each(|x| *x = T::zeroed());
            check(
                "reduce.count",
                &xs,
                xs.iter().filter(|&&x| x != T::zeroed()).count(),
            );
            check("reduce.any", &xs, (length > 1).into());
            if length < MILLION {
                check("reduce.all", &xs, (length == 0).into());
            }
        }
    }

    pub fn sorts<T: Number>() {
        let edges: &[usize] = if T::SCALAR == Scalar::U32 {
            &[240, 256, 3840, 4 * 3840]
        } else {
            &[3840]
        };
        for length in lengths(edges) {
            // Half of the keys come from a few, among them the one that pads the last tile.
            let few = [
                T::ENDS[0],
                T::ENDS[1],
                bytemuck::cast(0u32),
                bytemuck::cast(i32::MIN),
                bytemuck::cast(i32::MAX),
            ];
            let keys = random(length, |rng| {
                if rng.bool() {
                    few[rng.usize(..5)]
                } else {
                    bytemuck::cast(rng.u32(..))
                }
            });
            let values: Vec<u32> = (0..length as u32).collect();
            let mut order = values.clone();
            order.sort_by(|&a, &b| keys[a as usize].order(&keys[b as usize]));
            let sorted: Vec<T> = order.iter().map(|&i| keys[i as usize]).collect();
            let inputs = Inputs::new().with("keys", &keys);
            expect(
                &run_sparingly::<T>("sort.radix", &inputs, T::SCALAR == Scalar::U32),
                "sorted",
                &sorted,
            );
            let outcome = run_sparingly::<T>(
                "sort.pairs",
                &inputs.with("values", &values),
                length < MILLION,
            );
            expect(&outcome, "sorted_keys", &sorted);
            expect(&outcome, "sorted_values", &order);
        }
    }

    pub fn partitions<T: Number>() {
        let cases = lengths(&[4, 1024]).map(|length| random(length, |rng| rng.u32(..3) << 30));
        for keep in cases.chain([vec![0; 1500], vec![1; 1500]]) {
            let xs: Vec<T> = any_bits(keep.len());
            let part = |is_kept| {
                xs.iter()
                    .zip(&keep)
                    .filter(move |pair| (*pair.1 != 0) == is_kept)
                    .map(|pair| *pair.0)
            };
            let inputs = Inputs::new().with("xs", &xs).with("keep", &keep);
            let outcome = run_sparingly::<T>(
                "data.compact",
                &inputs,
                xs.len() < MILLION || T::SCALAR == Scalar::U32,
            );
            expect(&outcome, "kept", &part(true).collect::<Vec<_>>());
            let outcome = run_sparingly::<T>("data.partition", &inputs, xs.len() < MILLION);
            expect(
                &outcome,
                "result",
                &part(true).chain(part(false)).collect::<Vec<_>>(),
            );
            expect(&outcome, "count", &[part(true).count() as u32]);
        }
    }

    pub fn moves<T: Number>() {
        for length in lengths(&[256]) {
            let (xs, indices): (Vec<T>, _) = (
                any_bits(length),
                random(length, |rng| rng.u32(..length as u32)),
            );
            let inputs = Inputs::new().with("xs", &xs).with("indices", &indices);
            let gathered: Vec<T> = indices.iter().map(|&i| xs[i as usize]).collect();
            expect(&run_for::<T>("data.gather", &inputs), "result", &gathered);
            let mut scattered = vec![T::zeroed(); length + 5];
            indices
                .iter()
                .zip(&xs)
                .for_each(|(&i, &x)| scattered[i as usize] = x);
            expect(
                &run_for::<T>("data.scatter", &inputs),
                "result",
                &scattered[..length],
            );
            expect(
                &run_for::<T>("data.scatter", &inputs.set("count", length + 5)),
                "result",
                &scattered,
            );
            for value in [&T::ENDS[..1], &T::ENDS] {
                let inputs = Inputs::new().with("value", value).set("count", length);
                expect(
                    &run_for::<T>("data.broadcast", &inputs),
                    "result",
                    &value.repeat(length),
                );
            }
        }
    }

    pub fn transposes<T: Number>() {
        for (rows, columns) in [
            (0, 0),
            (0, 3),
            (1, 1),
            (1, 70),
            (70, 1),
            (31, 33),
            (32, 32),
            (33, 31),
            (1001, 999),
        ] {
            let a: Vec<T> = any_bits(rows * columns);
            let expected: Vec<T> = (0..a.len())
                .map(|i| a[i % rows * columns + i / rows])
                .collect();
            let inputs = Inputs::new().with("a", &a);
            let inputs = if rows == columns {
                inputs
            } else {
                inputs.set("rows", rows)
            };
            expect(
                &run_for::<T>("matrix.transpose", &inputs),
                "transposed",
                &expected,
            );
        }
    }
}

#[test]
fn special_floats() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let on = |id, xs: &[f32]| run_for::<f32>(id, &Inputs::new().with("xs", xs));
    expect(&on("reduce.sum", &[1.0, inf, 2.0]), "result", &[inf]);
    expect(
        &on("reduce.min", &[1.0, -nan, -inf, inf]),
        "result",
        &[-inf],
    );
    expect(&on("reduce.max", &[1.0, nan, -inf, inf]), "result", &[inf]);
    expect(&on("reduce.max", &[nan]), "result", &[-inf]);
    expect(&on("reduce.argmin", &[nan]), "result", &[u32::MAX]);
    expect(&on("reduce.argmin", &[1.0, 0.0, -0.0]), "result", &[1]);
    expect(
        &on("reduce.count", &[0.0, -0.0, nan, 1e-45, inf]),
        "result",
        &[3],
    );
    expect(&on("reduce.any", &[0.0, -0.0]), "result", &[0]);
    let mut xs = vec![1.0; 9000];
    xs[4001] = inf;
    expect(
        &on("scan.exclusive", &xs),
        "totals",
        &running_totals(&xs)[..xs.len()],
    );
}

#[test]
fn extremes_in_more_tiles_than_one_workgroup_holds() {
    let xs: Vec<u32> = (0..=256 * 4096).collect();
    expect(
        &run_for::<u32>("reduce.argmax", &Inputs::new().with("xs", &xs)),
        "result",
        &[256 * 4096],
    );
}

/// Holding posts back makes a workgroup look as it does to others when a device leaves it waiting.
#[test]
fn scans_survive_late_workgroups() {
    fn check<T: Number>(tiles: usize, posts_if: &str) {
        let compiled = altered::<T>(
            "scan.sums",
            "if lid.x < 2 {",
            &format!("if lid.x < 2 && ({posts_if}) {{"),
        );
        let xs = random(tiles * 8192 - 5, T::summand);
        for outcome in outcomes(&compiled, &Inputs::new().with("xs", &xs), &[32]) {
            expect(&outcome, "totals", &running_totals(&xs)[1..]);
        }
    }
    check::<u32>(5, "false");
    check::<f32>(20, "tile % 4 != 1 && (kind == SUM || tile % 8 == 2)");
    // Halves of different kinds, as when a post is caught changing.
    check::<i32>(5, "kind == SUM || lid.x == 0");
    // Only sums, so the look-back crosses whole windows.
    check::<u32>(131, "kind == SUM || tile == 1");
    check::<u32>(67, "kind == SUM");
}

#[test]
fn sums_survive_unseen_posts() {
    let post = "atomic_store(posts[wid.x], POSTED | (bits & 0xffff));";
    let compiled = altered::<u32>(
        "reduce.sum",
        post,
        &format!("if wid.x % 3 == 1 {{ {post} }}"),
    );
    let xs: Vec<u32> = any_bits(40_000);
    for outcome in outcomes(&compiled, &Inputs::new().with("xs", &xs), &[4, 32]) {
        expect(&outcome, "result", &running_totals(&xs)[xs.len()..]);
    }
}

#[test]
fn ops_follow_a_shortened_input_at_every_subgroup_size() {
    let source = "
        in xs: u32[]; in keep: u32[];
        temp kept: u32[];
        out totals: u32[]; out sorted: u32[]; out carried: u32[]; out picked: u32[]; out placed: u32[];
        out again: u32[]; out ranked: u32[]; out sum: u32[1]; out least: u32[1]; out greatest_at: u32[1]; out all_set: u32[1];
        run {
            data.compact(xs, keep, kept);
            scan.inclusive(kept, totals);
            reduce.sum(kept, sum);
            reduce.min(kept, least);
            reduce.argmax(kept, greatest_at);
            reduce.all(kept, all_set);
            sort.pairs(kept, totals, sorted, carried);
            data.gather(xs, kept, picked);
            data.scatter(totals, kept, placed, count: len(xs));
            data.compact(totals, kept, again);
            sort.radix(again, ranked);
        }";
    let compiled = warpline::compile(source).unwrap();
    let xs = random(20_000, |rng| rng.u32(1..20_000));
    for (percent, sizes) in [
        (0, &[32][..]),
        (1, &[32]),
        (45, &[1, 2, 4, 8, 16, 32, 64, 128]),
    ] {
        let keep = random(xs.len(), |rng| u32::from(rng.u32(..100) < percent));
        let kept: Vec<u32> = xs
            .iter()
            .zip(&keep)
            .filter(|pair| *pair.1 != 0)
            .map(|pair| *pair.0)
            .collect();
        let (totals, mut sorted, mut placed) =
            (running_totals(&kept), kept.clone(), vec![0; xs.len()]);
        sorted.sort_unstable();
        let mut pairs: Vec<_> = kept.iter().zip(&totals[1..]).collect();
        pairs.sort_by_key(|pair| pair.0);
        let carried: Vec<u32> = pairs.iter().map(|pair| *pair.1).collect();
        kept.iter()
            .zip(&totals[1..])
            .for_each(|(&i, &total)| placed[i as usize] = total);
        let greatest_at = kept
            .iter()
            .position(|x| Some(x) == sorted.last())
            .map_or(u32::MAX, |i| i as u32);
        for outcome in outcomes(
            &compiled,
            &Inputs::new().with("xs", &xs).with("keep", &keep),
            sizes,
        ) {
            expect(&outcome, "totals", &totals[1..]);
            expect(&outcome, "sum", &totals[kept.len()..]);
            expect(
                &outcome,
                "least",
                &[sorted.first().copied().unwrap_or(u32::MAX)],
            );
            expect(&outcome, "greatest_at", &[greatest_at]);
            expect(&outcome, "all_set", &[1]);
            expect(&outcome, "sorted", &sorted);
            expect(&outcome, "carried", &carried);
            expect(
                &outcome,
                "picked",
                &kept.iter().map(|&i| xs[i as usize]).collect::<Vec<_>>(),
            );
            expect(&outcome, "placed", &placed);
            expect(&outcome, "again", &totals[1..]);
            expect(&outcome, "ranked", &totals[1..]);
        }
    }
}

#[test]
fn workgroup_ops() {
    let xs: Vec<u32> = any_bits(600);
    let inputs = Inputs::new().with("xs", &xs);
    let each = |size, f: fn(&[u32]) -> Vec<u32>| xs.chunks(size).flat_map(f).collect::<Vec<_>>();
    expect(
        &op("workgroup.scan").run(&inputs),
        "before",
        &each(256, |xs| running_totals(xs)[..xs.len()].to_vec()),
    );
    expect(
        &op("workgroup.sum").run(&inputs),
        "sums",
        &each(256, |xs| vec![running_totals(xs)[xs.len()]; xs.len()]),
    );
    expect(
        &op("workgroup.max").run(&inputs),
        "greatest",
        &each(64, |xs| vec![*xs.iter().max().unwrap(); xs.len()]),
    );
}

#[test]
fn histograms_and_entropy() {
    let skewed =
        lengths(&[16, 4096, 65536]).map(|length| random(length, |rng| rng.u8(..) & rng.u8(..)));
    for data in skewed.chain([vec![0; 70_000], (0..=255).collect()]) {
        let (inputs, mut counts) = (Inputs::new().with("data", &data), [0u32; 256]);
        data.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        expect(
            &run(&op("stats.byte_histogram"), &inputs),
            "counts",
            &counts,
        );
        let shares = counts
            .iter()
            .filter(|&&count| count > 0)
            .map(|&count| f64::from(count) / data.len() as f64);
        let expected: f64 = shares.map(|share| -share * share.log2()).sum();
        let found = run(&op("stats.entropy"), &inputs)
            .get::<f32>("result")
            .unwrap()[0];
        assert!(
            (f64::from(found) - expected).abs() < 1e-4,
            "{} bytes: {found}, not {expected}",
            data.len()
        );
    }
}

#[test]
fn histograms_of_words() {
    for (length, bins) in [
        (0, 4),
        (1, 0),
        (4095, 1),
        (4096, 1024),
        (4097, 1025),
        (70_001, 3000),
    ] {
        let xs: Vec<u32> = (0..length)
            .map(|at: u32| at.wrapping_mul(2_654_435_761) % 3001 * u32::from(!at.is_multiple_of(3)))
            .collect();
        let counts: Vec<u32> = (0..bins)
            .map(|bin| xs.iter().filter(|&&x| x == bin).count() as u32)
            .collect();
        expect(
            &run(
                &op("stats.histogram"),
                &Inputs::new().with("xs", &xs).set("bins", bins),
            ),
            "counts",
            &counts,
        );
    }
}

#[test]
fn products() {
    let edges = [
        (127, 15, 129),
        (128, 16, 128),
        (129, 17, 127),
        (17, 33, 65),
        (1, 8193, 2),
        (1000, 2, 1001),
    ];
    for (rows, inner, columns) in [(0, 0, 0), (0, 2, 3), (2, 0, 3), (1, 1, 1), (20, 20, 20)]
        .into_iter()
        .chain(edges)
    {
        let mut a = random(rows * inner + inner * columns, f32::summand);
        let b = a.split_off(rows * inner);
        let cell = |i: usize| {
            (0..inner).fold(0.0, |sum, k| {
                sum + a[i / columns * inner + k] * b[k * columns + i % columns]
            })
        };
        let mut inputs = Inputs::new().with("a", &a).with("b", &b);
        if rows != inner {
            inputs = inputs.set("rows", rows);
            if rows * inner == 0 {
                inputs = inputs.set("inner", inner).set("columns", columns);
            }
        }
        expect(
            &op("matrix.multiply").run(&inputs),
            "product",
            &(0..rows * columns).map(cell).collect::<Vec<f32>>(),
        );
    }
    // An infinity stays within its own row.
    let inputs = Inputs::new()
        .with("a", &[1.0, f32::INFINITY])
        .with("b", &[2f32])
        .set("rows", 2);
    expect(
        &op("matrix.multiply").run(&inputs),
        "product",
        &[2.0, f32::INFINITY],
    );
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let with = |first, second| {
        Inputs::new()
            .with(first, &[0u32; 4])
            .with(second, &[0u32; 3])
    };
    for (id, inputs, message) in [
        (
            "data.compact",
            with("xs", "keep"),
            "there are 4 elements, but 3 flags",
        ),
        (
            "data.scatter",
            with("xs", "indices"),
            "there are 4 elements, but 3 indices",
        ),
        (
            "data.broadcast",
            Inputs::new()
                .with("value", &[1, 2])
                .set("count", 1u32 << 31),
            "2 * 2147483648 is past the limit",
        ),
        (
            "sort.pairs",
            with("keys", "values"),
            "there are 4 keys, but 3 values",
        ),
        (
            "matrix.transpose",
            Inputs::new().with("a", &[0f32; 5]),
            "`a` has 5 elements, not 2 × 2",
        ),
        (
            "matrix.multiply",
            with("a", "b"),
            "`b` has 3 elements, not 2 × 1",
        ),
        (
            "matrix.multiply",
            with("b", "a"),
            "`a` has 3 elements, not 2 × 1",
        ),
    ] {
        let compiled = warpline::compile(source(id)).unwrap();
        let error = compiled.run_on_cpu(&inputs).unwrap_err().to_string();
        assert!(error.contains(message), "{id}: {error}");
    }
    let outside =
        op("data.scatter").run(&Inputs::new().with("xs", &[5, 6]).with("indices", &[1, 2]));
    assert_eq!(failure(&outside), "index 2 at 1 is outside a result of 2");
}

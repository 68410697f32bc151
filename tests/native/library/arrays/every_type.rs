//! The generic ops, on each type of number.

use warpline::ir::Scalar;

use super::*;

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

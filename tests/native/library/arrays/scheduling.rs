//! Ops whose workgroups and subgroups work together, however a device arranges them.

use warpline::gpu::block_on;

use super::*;
use crate::gpu::gpu;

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
        out totals: u32[]; out sorted: u32[]; out carried: u32[]; out picked: u32[]; \
            out placed: u32[];
        out again: u32[]; out ranked: u32[]; out sum: u32[1]; out least: u32[1]; \
            out greatest_at: u32[1]; out all_set: u32[1];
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

/// An op with one piece of its text replaced.
fn altered<T: Number>(id: &str, from: &str, to: &str) -> Compiled {
    assert_eq!(
        source(id).matches(from).count(),
        1,
        "{id} should say `{from}` once"
    );
    compile_for::<T>(&source(id).replace(from, to))
}

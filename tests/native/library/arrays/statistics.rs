//! Extremes, histograms and entropy, and floats that are no ordinary numbers.

use super::*;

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

//! Products of matrices, and shapes that do not fit.

use super::*;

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

//! The shapes of buffers, and views of them.

use super::*;

#[test]
fn shapes_reach_params_ops_and_outputs() {
    let run = |source: &str, inputs: &Inputs| warpline::compile(source).unwrap().run_on_cpu(inputs);
    let four = [1.0f32, 2.0, 3.0, 4.0];
    let product = "in a: f32[]; in b: f32[]; out c: f32[]; run { matrix.multiply(a, b, c); }";
    let pair = Inputs::new()
        .with("a", &four)
        .with("b", &four)
        .shaped("a", &[1, 4]);
    let outcome = run(product, &pair.clone().shaped("b", &[4, 1])).unwrap();
    assert_eq!(
        (outcome.get::<f32>("c").unwrap(), &outcome.buffers[0].shape),
        (vec![30.0], &Some(vec![1, 1]))
    );
    let mismatched = pair.shaped("b", &[2, 2]);
    assert!(
        run(product, &mismatched)
            .unwrap_err()
            .to_string()
            .contains("`a` is 1 × 4 and `b` is 2 × 2")
    );

    let sizes = "param rows: u32; param width: u32 = 9; in a: f32[]; in b: f32[] = [0]; out like: \
        f32[len(a)]; inout sizes: u32[] = [rows, width];";
    let wide = Inputs::new().with("a", &[0f32; 6]).shaped("a", &[2, 3]);
    let outcome = run(sizes, &wide).unwrap();
    assert_eq!(
        (
            outcome.get::<u32>("sizes").unwrap(),
            &outcome.buffers[0].shape
        ),
        (vec![2, 3], &Some(vec![2, 3]))
    );
    assert!(
        run(sizes, &mismatched)
            .unwrap_err()
            .to_string()
            .contains("`rows` would be both 1 and 2")
    );
    let flipped = run(
        "in a: f32[]; out t: f32[]; run { matrix.transpose(a, t); }",
        &wide,
    )
    .unwrap();
    assert_eq!(flipped.buffers[0].shape, Some(vec![3, 2]));
    assert!(
        run("@shape(3, 2) in a: f32[];", &wide)
            .unwrap_err()
            .to_string()
            .contains("`a` is 2 × 3, not 3 × 2")
    );
}

#[test]
fn views_summarise_a_buffer() {
    let numbers: Vec<i32> = (0..10_000)
        .map(|index| if index == 7777 { -5 } else { index % 10 })
        .collect();
    let output = Output {
        name: "y".into(),
        element: Element::Value(Type::I32),
        bytes: bytemuck::cast_slice(&numbers).into(),
        view: None,
        shape: None,
    };
    let plot = output.plot(0..usize::MAX, 4);
    assert_eq!(
        (&plot.series[0][..], plot.y),
        (
            &[(0.0, 9.0), (0.0, 9.0), (0.0, 9.0), (-5.0, 9.0)][..],
            (-5.0, 9.0)
        )
    );
    assert_eq!(
        output.histogram(3).series[0],
        [(1.0, 1.0), (5000.0, 5000.0), (4999.0, 4999.0)]
    );
    let rows = output.rows(false, 20, 0.5);
    assert_eq!(
        (
            rows.first * rows.step,
            rows.lines[0].split_whitespace().collect::<Vec<_>>()
        ),
        (5000, vec!["0", "1", "2", "3"])
    );
    let picture = output.picture(true, Some(100), 50);
    assert_eq!((picture.width, picture.pixels.len()), (50, 50 * 50 * 4));
    let empty = Output {
        bytes: Vec::new(),
        ..output
    };
    assert!(
        empty.plot(0..9, 9).series[0].is_empty()
            && empty.rows(true, 80, 1.0).lines.is_empty()
            && empty.picture(true, None, 9).pixels.is_empty()
    );
}

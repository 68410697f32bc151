//! The generic ops on `f16`, against the `half` crate. The numbers go by their bits.

use half::f16;
use warpline::ir::Scalar;

use super::*;

const NAN: u16 = 0x7e00;

/// Any but NaNs, whose bits a device need not keep.
fn numbers(length: usize) -> Vec<u16> {
    random(length, |rng| rng.u16(..=0x7c00) | (rng.u16(..2) << 15))
}

fn order(a: &u16, b: &u16) -> std::cmp::Ordering {
    f16::from_bits(*a).total_cmp(&f16::from_bits(*b))
}

fn output<T: bytemuck::Pod>(id: &'static str, inputs: &Inputs, name: &str) -> Vec<T> {
    let outcome = generic_op(id, Scalar::F16).run_large(inputs);
    outcome.get(name).unwrap()
}

#[test]
fn extremes() {
    let mut xs = numbers(5001);
    let least = xs.iter().copied().min_by(order).unwrap();
    let greatest = xs.iter().copied().max_by(order).unwrap();
    xs.splice(0..0, [NAN, NAN | 0x8000]);
    let inputs = Inputs::new().with("xs", &xs);
    let no_numbers = Inputs::new().with("xs", &[NAN]);
    for (value, index, best, none) in [
        ("reduce.min", "reduce.argmin", least, f16::INFINITY),
        ("reduce.max", "reduce.argmax", greatest, f16::NEG_INFINITY),
    ] {
        let at = xs.iter().position(|&x| x == best).unwrap() as u32;
        assert_eq!(output::<u16>(value, &inputs, "result"), [best]);
        assert_eq!(output::<u32>(index, &inputs, "result"), [at]);
        assert_eq!(
            output::<u16>(value, &no_numbers, "result"),
            [none.to_bits()]
        );
    }
}

#[test]
fn sorts() {
    let mut keys = numbers(4001);
    keys.extend([0, 0x8000, 0x7c00, 0xfc00]);
    let inputs = Inputs::new().with("keys", &keys);
    keys.sort_by(order);
    assert!(output::<u16>("sort.radix", &inputs, "sorted") == keys);
}

#[test]
fn moves() {
    let (rows, columns) = (33, 35);
    let xs = numbers(rows * columns);
    let indices: Vec<_> = (0..xs.len() as u32).rev().collect();
    let reversed: Vec<_> = xs.iter().copied().rev().collect();
    let inputs = Inputs::new().with("xs", &xs).with("indices", &indices);
    assert_eq!(output::<u16>("data.gather", &inputs, "result"), reversed);
    assert_eq!(output::<u16>("data.scatter", &inputs, "result"), reversed);

    let inputs = Inputs::new().with("value", &xs[..3]).set("count", 101);
    let repeated = output::<u16>("data.broadcast", &inputs, "result");
    assert_eq!(repeated, xs[..3].repeat(101));

    let inputs = Inputs::new().with("a", &xs).set("rows", rows);
    let expected: Vec<_> = (0..xs.len())
        .map(|i| xs[i % rows * columns + i / rows])
        .collect();
    let transposed = output::<u16>("matrix.transpose", &inputs, "transposed");
    assert_eq!(transposed, expected);
}

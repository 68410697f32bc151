//! Every op under `primitive` and `rule`, against the standard library.

use std::collections::BTreeSet;

use fastrand::Rng;
use warpline::{Inputs, Library, Outcome};

use super::harness::op;

/// What an op is tried on, and how closely it must agree.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Any bits, exactly.
    Bits,
    /// Floats, with a result that is not one.
    Test,
    /// Floats, within this error, which is relative for results above 1.
    Float(f32),
}

/// Takes the bits of one element of each input, and gives those of the result.
type Reference = Box<dyn Fn(&[u32]) -> u32>;

struct Row {
    id: &'static str,
    kind: Kind,
    reference: Reference,
}

fn bits<const N: usize, R: Into<u32>>(
    id: &'static str,
    f: impl Fn([u32; N]) -> R + 'static,
) -> Row {
    Row {
        id,
        kind: Kind::Bits,
        reference: Box::new(move |args| f(args.try_into().unwrap()).into()),
    }
}

fn test<R: Into<u32>>(id: &'static str, f: impl Fn([f32; 2]) -> R + 'static) -> Row {
    Row {
        kind: Kind::Test,
        ..bits(id, move |args| f(args.map(f32::from_bits)))
    }
}

fn float<const N: usize>(
    id: &'static str,
    error: f32,
    f: impl Fn([f32; N]) -> f32 + 'static,
) -> Row {
    Row {
        kind: Kind::Float(error),
        ..bits(id, move |args| f(args.map(f32::from_bits)).to_bits())
    }
}

/// Counts the common twos and then subtracts, where the op divides.
fn gcd(a: u32, b: u32) -> u32 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let (mut x, mut y) = (a >> a.trailing_zeros(), b);
    while y != 0 {
        y >>= y.trailing_zeros();
        (x, y) = (x.min(y), x.abs_diff(y));
    }
    x << (a | b).trailing_zeros()
}

/// The offset and the mask of a packed field.
fn field(packed: u32) -> (u32, u32) {
    let (offset, width) = (packed % 32, packed / 32 % 32);
    (offset, ((1 << width) - 1) << offset)
}

fn table() -> Vec<Row> {
    vec![
        bits("primitive.bitwise.and", |[a, b]| a & b),
        bits("primitive.bitwise.clz", |[a]| a.leading_zeros()),
        bits("primitive.bitwise.ctz", |[a]| a.trailing_zeros()),
        bits("primitive.bitwise.extract_bits", |[a, packed]| {
            (a & field(packed).1) >> field(packed).0
        }),
        bits("primitive.bitwise.insert_bits", |[packed, a]| {
            let (offset, mask) = field(packed);
            (a & !mask) | (((packed / 1024) << offset) & mask)
        }),
        bits("primitive.bitwise.not", |[a]| !a),
        bits("primitive.bitwise.or", |[a, b]| a | b),
        bits("primitive.bitwise.popcount", |[a]| a.count_ones()),
        bits("primitive.bitwise.popcount_sw", |[a]| a.count_ones()),
        bits("primitive.bitwise.reverse_bits", |[a]| a.reverse_bits()),
        bits("primitive.bitwise.rotl", |[a, b]| a.rotate_left(b)),
        bits("primitive.bitwise.rotr", |[a, b]| a.rotate_right(b)),
        bits("primitive.bitwise.shl", |[a, b]| a.wrapping_shl(b)),
        bits("primitive.bitwise.shr", |[a, b]| a.wrapping_shr(b)),
        bits("primitive.bitwise.xor", |[a, b]| a ^ b),
        bits("primitive.compare.eq", |[a, b]| a == b),
        bits("primitive.compare.ge", |[a, b]| a >= b),
        bits("primitive.compare.gt", |[a, b]| a > b),
        bits("primitive.compare.le", |[a, b]| a <= b),
        bits("primitive.compare.logical_not", |[a]| a == 0),
        bits("primitive.compare.lt", |[a, b]| a < b),
        bits("primitive.compare.ne", |[a, b]| a != b),
        bits("primitive.compare.select", |[a, condition]| {
            a * condition.min(1)
        }),
        float("primitive.float.f32_abs", 0.0, |[a]| a.abs()),
        float("primitive.float.f32_add", 2e-7, |[a, b]| a + b),
        float("primitive.float.f32_ceil", 0.0, |[a]| a.ceil()),
        float("primitive.float.f32_clamp", 0.0, |[a, low, high]| {
            a.min(high).max(low)
        }),
        test("primitive.float.f32_cmp", |[a, b]| {
            a.partial_cmp(&b)
                .map_or(0, |order| order as i32)
                .cast_unsigned()
        }),
        float("primitive.float.f32_cos", 5e-4, |[a]| a.cos()),
        float("primitive.float.f32_div", 4e-7, |[a, b]| a / b),
        test("primitive.float.f32_eq", |[a, b]| a == b),
        float("primitive.float.f32_floor", 0.0, |[a]| a.floor()),
        float("primitive.float.f32_fma", 2e-7, |[a, b, c]| a.mul_add(b, c)),
        bits("primitive.float.f32_is_finite", |[a]| {
            f32::from_bits(a).is_finite()
        }),
        bits("primitive.float.f32_is_inf", |[a]| {
            f32::from_bits(a).is_infinite()
        }),
        bits("primitive.float.f32_is_nan", |[a]| {
            f32::from_bits(a).is_nan()
        }),
        test("primitive.float.f32_le", |[a, b]| a <= b),
        test("primitive.float.f32_lt", |[a, b]| a < b),
        float("primitive.float.f32_max", 0.0, |[a, b]| a.max(b)),
        float("primitive.float.f32_min", 0.0, |[a, b]| a.min(b)),
        float("primitive.float.f32_mul", 2e-7, |[a, b]| a * b),
        float("primitive.float.f32_neg", 0.0, |[a]| -a),
        float("primitive.float.f32_rem", 0.0, |[a, b]| a % b),
        float("primitive.float.f32_round", 0.0, |[a]| a.round_ties_even()),
        float("primitive.float.f32_sign", 0.0, |[a]| {
            if a == 0.0 { 0.0 } else { a.signum() }
        }),
        float("primitive.float.f32_sin", 5e-4, |[a]| a.sin()),
        float("primitive.float.f32_sqrt", 1e-6, |[a]| a.sqrt()),
        float("primitive.float.f32_sub", 2e-7, |[a, b]| a - b),
        float("primitive.float.f32_trunc", 0.0, |[a]| a.trunc()),
        bits("primitive.math.abs", |[a]| a.cast_signed().unsigned_abs()),
        bits("primitive.math.abs_diff", |[a, b]| a.abs_diff(b)),
        bits("primitive.math.add", |[a, b]| a.wrapping_add(b)),
        bits("primitive.math.add_sat", |[a, b]| a.saturating_add(b)),
        bits("primitive.math.clamp", |[a, bounds]| {
            a.clamp(bounds % 65536, (bounds / 65536) | (bounds % 65536))
        }),
        bits("primitive.math.div", |[a, b]| a.checked_div(b).unwrap_or(0)),
        bits("primitive.math.div_or_max", |[a, b]| {
            a.checked_div(b).unwrap_or(u32::MAX)
        }),
        bits("primitive.math.gcd", |[a, b]| gcd(a, b)),
        bits("primitive.math.lcm", |[a, b]| {
            (u64::from(a) * u64::from(b) / u64::from(gcd(a, b).max(1))) as u32
        }),
        bits("primitive.math.max", |[a, b]| a.max(b)),
        bits("primitive.math.min", |[a, b]| a.min(b)),
        bits("primitive.math.mod", |[a, b]| a.checked_rem(b).unwrap_or(0)),
        bits("primitive.math.mul", |[a, b]| a.wrapping_mul(b)),
        bits("primitive.math.mul_sat", |[a, b]| a.saturating_mul(b)),
        bits("primitive.math.neg", |[a]| {
            a.cast_signed().wrapping_neg().cast_unsigned()
        }),
        bits("primitive.math.negate", |[a]| a.wrapping_neg()),
        bits("primitive.math.sign", |[a]| {
            a.cast_signed().signum().cast_unsigned()
        }),
        bits("primitive.math.sub", |[a, b]| a.wrapping_sub(b)),
        bits("primitive.math.sub_sat", |[a, b]| a.saturating_sub(b)),
        bits("rule.file_size_eq", |[_, _, _, _, size, threshold]| {
            size == threshold
        }),
        bits("rule.file_size_gt", |[_, _, _, _, size, threshold]| {
            size > threshold
        }),
        bits("rule.file_size_gte", |[_, _, _, _, size, threshold]| {
            size >= threshold
        }),
        bits("rule.file_size_lt", |[_, _, _, _, size, threshold]| {
            size < threshold
        }),
        bits("rule.file_size_lte", |[_, _, _, _, size, threshold]| {
            size <= threshold
        }),
        bits("rule.file_size_ne", |[_, _, _, _, size, threshold]| {
            size != threshold
        }),
        bits("rule.literal_false", |[_, _, _, _, _, _]| false),
        bits("rule.literal_true", |[_, _, _, _, _, _]| true),
        bits("rule.pattern_count_gt", |[_, _, _, count, _, threshold]| {
            count > threshold
        }),
        bits(
            "rule.pattern_count_gte",
            |[_, _, _, count, _, threshold]| count >= threshold,
        ),
        bits("rule.pattern_exists", |[_, _, state, _, _, _]| state != 0),
    ]
}

impl Row {
    fn source(&self) -> &'static str {
        &Library::standard().get(self.id).unwrap().source
    }

    /// The names of the input buffers, in order.
    fn names(&self) -> Vec<&'static str> {
        self.source()
            .lines()
            .filter_map(|line| Some(line.strip_prefix("in ")?.split_once(':')?.0))
            .collect()
    }

    /// Every combination of edge values, one case after another. An op with many inputs gets fewer
    /// values.
    fn edges(&self) -> Vec<u32> {
        // Zero, the largest, the sign's edge, shift counts, the slowest for Euclid, and an infinity
        // and a NaN.
        let words = [
            0,
            1,
            u32::MAX,
            1 << 31,
            (1 << 31) - 1,
            2,
            31,
            32,
            33,
            1023,
            0xffff,
            1 << 16,
            u32::MAX - 1,
        ];
        let more = [
            1_836_311_903,
            2_971_215_073,
            0x7f80_0000,
            0xff80_0000,
            0x7f80_0001,
        ];
        let floats = [
            0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.5, -2.5, 3.0, 0.125,
        ]
        .map(f32::to_bits);
        let values = if self.kind == Kind::Bits {
            [&words[..], &more].concat()
        } else {
            floats.to_vec()
        };
        let arity = self.names().len();
        combinations(&values[..if arity > 3 { 4 } else { values.len() }], arity)
    }

    fn random(&self, length: usize) -> Vec<u32> {
        let mut rng = Rng::with_seed(length as u64);
        let mut word = || match self.kind {
            Kind::Bits => rng.u32(..) >> (rng.u32(..64).saturating_sub(32)),
            // WGSL bounds the error of a sine only up to pi. With so few digits, a product is
            // exact.
            _ => (rng.i32(-3216..=3216) as f32 / 1024.0).to_bits(),
        };
        (0..length * self.names().len()).map(|_| word()).collect()
    }

    /// Whether a device may give anything: where the result is not finite, or a rounded quotient
    /// decides it.
    fn is_open(&self, case: &[u32]) -> bool {
        let result = f32::from_bits((self.reference)(case));
        matches!(self.kind, Kind::Float(_))
            && (!result.is_finite() || (self.id.ends_with("rem") && result == 0.0))
    }

    /// Swaps each case that a device is free to get wrong for one that it is not.
    fn settled(&self, mut cases: Vec<u32>) -> Vec<u32> {
        let safe = [2.5, 1.5, 1.0].map(f32::to_bits);
        for case in cases
            .chunks_mut(self.names().len())
            .filter(|case| self.is_open(case))
        {
            case.copy_from_slice(&safe[..case.len()]);
        }
        cases
    }

    fn check(&self, cases: &[u32], run: impl Fn(&Inputs) -> Outcome) {
        let names = self.names();
        let column = |at| {
            cases
                .chunks(names.len())
                .map(|case| case[at])
                .collect::<Vec<_>>()
        };
        let inputs = names
            .iter()
            .enumerate()
            .fold(Inputs::new(), |inputs, (at, name)| {
                inputs.with(name, &column(at))
            });
        let results = run(&inputs).get::<u32>("result").unwrap();
        assert_eq!(results.len() * names.len(), cases.len(), "{}", self.id);
        for (case, result) in cases.chunks(names.len()).zip(results) {
            let expected = (self.reference)(case);
            let (a, b) = (f32::from_bits(result), f32::from_bits(expected));
            let is_near = |error: f32| {
                (a.is_nan() && b.is_nan()) || (a - b).abs() <= error * b.abs().clamp(1.0, f32::MAX)
            };
            let agrees =
                result == expected || matches!(self.kind, Kind::Float(error) if is_near(error));
            assert!(
                agrees,
                "{} of {case:x?} is {result:x}, not {expected:x}",
                self.id
            );
        }
    }
}

fn combinations(values: &[u32], arity: usize) -> Vec<u32> {
    let case = |number: usize| {
        (0..arity as u32).map(move |at| values[number / values.len().pow(at) % values.len()])
    };
    (0..values.len().pow(arity as u32)).flat_map(case).collect()
}

#[test]
fn no_op_is_missing_from_the_table() {
    let ids = Library::standard().ops().map(|op| &*op.id);
    let ops: BTreeSet<_> = ids
        .filter(|id| id.starts_with("primitive.") || id.starts_with("rule."))
        .collect();
    assert_eq!(ops, table().iter().map(|row| row.id).collect());
}

#[test]
fn edge_values_and_short_lengths() {
    for row in table() {
        let op = op(row.id);
        for cases in [0, 1, 63, 64, 65]
            .map(|length| row.random(length))
            .into_iter()
            .chain([row.edges()])
        {
            row.check(&row.settled(cases), |inputs| op.run(inputs));
        }
    }
}

#[test]
fn a_million_random_values() {
    for row in table() {
        row.check(&row.settled(row.random(1_000_000)), |inputs| {
            op(row.id).run_large(inputs)
        });
    }
}

/// A device may assume that these never occur, but the CPU follows IEEE 754.
#[test]
fn extreme_floats_on_the_cpu() {
    let values = [
        0.0,
        1.0,
        -1.0,
        1e-40,
        f32::MAX,
        f32::MIN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
    ];
    // The remainder is exact only for small quotients, `fma` may round twice, and WGSL gives a NaN
    // no sign.
    let is_ieee = |row: &Row| {
        row.kind != Kind::Bits
            && !["rem", "fma", "sign"]
                .iter()
                .any(|end| row.id.ends_with(end))
    };
    for row in table().into_iter().filter(is_ieee) {
        let compiled = warpline::compile(row.source()).unwrap();
        let cases = combinations(&values.map(f32::to_bits), row.names().len());
        row.check(&cases, |inputs| compiled.run_on_cpu(inputs).unwrap());
    }
}

/// Calling an op takes another path through the compiler than running it.
#[test]
fn every_op_can_be_called_from_a_kernel() {
    for row in table() {
        let lines = row
            .source()
            .lines()
            .map(|line| line.trim_start_matches("@view(hex) "));
        let buffers: String = lines
            .filter(|line| line.starts_with("in ") || line.starts_with("out "))
            .collect();
        let args: Vec<_> = row
            .names()
            .iter()
            .map(|name| format!("{name}[gid.x]"))
            .collect();
        let call = format!("{}({})", row.id, args.join(", "));
        let source =
            format!("{buffers} kernel call over len(result) {{ result[gid.x] = {call}; }}");
        let compiled =
            warpline::compile(&source).unwrap_or_else(|error| panic!("{}: {error}", row.id));
        row.check(&row.settled(row.edges()), |inputs| {
            compiled.run_on_cpu(inputs).unwrap()
        });
    }
}

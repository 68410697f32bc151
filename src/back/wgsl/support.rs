//! Small functions for what WGSL lacks or leaves undefined. A shader gets only those that it uses.

use super::{Global, Name, Writer};
use crate::ir::{Scalar, Type};

/// A function's stem, its scalar if it is for only one, and its text after the name.
///
/// `T` is the type that it is for, and `U`, `I` and `B` that shape of `u32`, `i32` and `bool`.
/// `N` counts its columns. `$stem` calls another for `T`, `$stem_u32` for `u32`, and `$stem_column`
/// for a column.
const TEMPLATES: &[(&str, Option<Scalar>, &str)] = &[
    (
        "add",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nlet sum = a + b;\nreturn T(sum.x, sum.y + u32(sum.x < a.x));",
    ),
    (
        "sub",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn T(a.x - b.x, a.y - b.y - u32(a.x < b.x));",
    ),
    (
        "mul",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn T(a.x * b.x, $mul_high_u32(a.x, b.x) + a.x * b.y + a.y * \
         b.x);",
    ),
    (
        "div",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn $divide(a, b).xy;",
    ),
    (
        "rem",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn $divide(a, b).zw;",
    ),
    (
        "divide",
        Some(Scalar::U64),
        "(a: T, b: T) -> vec4u {
var quotient = a;
var rest = T();
for (var bit = 0u; bit < 64u; bit++) {
    let overflows = rest.y >= 0x80000000u;
    rest = $shl(rest, 1u) | T(quotient.y >> 31u, 0u);
    quotient = $shl(quotient, 1u);
    if overflows || $ge(rest, b) {
        rest = $sub(rest, b);
        quotient.x |= 1u;
    }
}
return select(vec4u(quotient, rest), vec4u(), all(b == T()));",
    ),
    (
        "negate",
        Some(Scalar::U64),
        "(a: T) -> T {\nreturn $sub(T(), a);",
    ),
    (
        "shl",
        Some(Scalar::U64),
        "(a: T, count: u32) -> T {
let n = count & 31u;
let shifted = T(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n)));
return select(shifted, T(0u, shifted.x), (count & 32u) != 0u);",
    ),
    (
        "shr",
        Some(Scalar::U64),
        "(a: T, count: u32) -> T {
let n = count & 31u;
let shifted = T((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n);
return select(shifted, T(shifted.y, 0u), (count & 32u) != 0u);",
    ),
    (
        "eq",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn all(a == b);",
    ),
    (
        "ne",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn any(a != b);",
    ),
    (
        "lt",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn a.y < b.y || (a.y == b.y && a.x < b.x);",
    ),
    (
        "gt",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn $lt(b, a);",
    ),
    (
        "le",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn !$lt(b, a);",
    ),
    (
        "ge",
        Some(Scalar::U64),
        "(a: T, b: T) -> bool {\nreturn !$lt(a, b);",
    ),
    (
        "min",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn select(b, a, $lt(a, b));",
    ),
    (
        "max",
        Some(Scalar::U64),
        "(a: T, b: T) -> T {\nreturn select(a, b, $lt(a, b));",
    ),
    (
        "clamp",
        Some(Scalar::U64),
        "(x: T, low: T, high: T) -> T {\nreturn $min($max(x, low), high);",
    ),
    (
        "bool_from",
        Some(Scalar::U64),
        "(a: T) -> bool {\nreturn (a.x | a.y) != 0u;",
    ),
    (
        "f32_from",
        Some(Scalar::U64),
        "(a: T) -> f32 {\nreturn f32(a.y) * 4294967296.0f + f32(a.x);",
    ),
    (
        "u64_from",
        Some(Scalar::I32),
        "(a: T) -> vec2u {\nreturn bitcast<vec2u>(vec2i(a, a >> 31u));",
    ),
    (
        "u64_from",
        Some(Scalar::F32),
        "(x: T) -> vec2u {
let high = $u32_from(x * 0x1p-32f);
let low = $u32_from(x - f32(high) * 4294967296.0f);
return vec2u(select(low, high, high == 0xffffffffu), high);",
    ),
    (
        "u32_from",
        Some(Scalar::F32),
        "(x: T) -> U {
let saturated = select(U(max(x, T())), U(0xffffffffu), x >= T(4294967296.0f));
return select(saturated, U(), $is_nan(x));",
    ),
    (
        "i32_from",
        Some(Scalar::F32),
        "(x: T) -> I {
let saturated = select(I(x), I(2147483647i), x >= T(2147483648.0f));
return select(saturated, I(), $is_nan(x));",
    ),
    (
        "from_bits",
        None,
        "(bits: U) -> T {\nreturn bitcast<T>(bits);",
    ),
    (
        "is_nan",
        None,
        "(x: T) -> B {\nreturn (bitcast<U>(x) & U(0x7fffffffu)) > U(0x7f800000u);",
    ),
    (
        "is_inf",
        None,
        "(x: T) -> B {\nreturn (bitcast<U>(x) & U(0x7fffffffu)) == U(0x7f800000u);",
    ),
    (
        "is_finite",
        None,
        "(x: T) -> B {\nreturn (bitcast<U>(x) & U(0x7fffffffu)) < U(0x7f800000u);",
    ),
    // By magnitudes, since NVIDIA's driver loses the sign of a vector's constant divisor of -1.
    (
        "div",
        Some(Scalar::I32),
        "(a: T, b: T) -> T {\nlet size = T(select(U(abs(a)) / U(abs(b)), U(), b == T()));\n\
         return select(size, -size, (a ^ b) < T());",
    ),
    (
        "div",
        None,
        "(a: T, b: T) -> T {\nreturn select(a / b, T(), b == T());",
    ),
    (
        "rem",
        Some(Scalar::U32),
        "(a: T, b: T) -> T {\nreturn select(a % b, T(), b == T());",
    ),
    (
        "rem",
        Some(Scalar::I32),
        "(a: T, b: T) -> T {\nreturn select(a - b * $div(a, b), T(), b == T());",
    ),
    (
        "rem",
        Some(Scalar::F32),
        "(a: T, b: T) -> T {\nreturn a - b * trunc(a / b);",
    ),
    (
        "abs_diff",
        Some(Scalar::I32),
        "(a: T, b: T) -> U {\nreturn U(max(a, b)) - U(min(a, b));",
    ),
    (
        "abs_diff",
        None,
        "(a: T, b: T) -> T {\nreturn max(a, b) - min(a, b);",
    ),
    (
        "mul_high",
        None,
        "(a: T, b: T) -> T {
let half = T(16u);
let mask = T(0xffffu);
let middle = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half);
let other = (a & mask) * (b >> half) + (middle & mask);
return (a >> half) * (b >> half) + (middle >> half) + (other >> half);",
    ),
    // By bits, since WGSL lets its own conversions round either way, and flush what is subnormal.
    (
        "round_half",
        None,
        "(x: T) -> T {
let size = bitcast<U>(x) & U(0x7fffffffu);
let normal = (size + U(0xfffu) + ((size >> U(13u)) & U(1u))) & U(0xffffe000u);
let tiny = bitcast<U>(round(bitcast<T>(size) * 0x1p24f) * 0x1p-24f);
let finite = select(normal, tiny, size < U(0x38800000u));
let rounded = select(finite, max(size, U(0x7f800000u)), size >= U(0x477ff000u));
return bitcast<T>(rounded | (bitcast<U>(x) ^ size));",
    ),
    (
        "round_columns",
        None,
        "(m: T) -> T {
var rounded = m;
for (var k = 0u; k < N; k++) {
    rounded[k] = $round_half_column(m[k]);
}
return rounded;",
    ),
    (
        "pack2x16float",
        None,
        "(v: T) -> u32 {\nreturn $pack_halves($round_half(v));",
    ),
    // WGSL's own clamps wrongly on SwiftShader, where some of its operands are constants.
    (
        "pack4x_i8_clamp",
        None,
        "(v: vec4i) -> u32 {\nreturn pack4xI8(clamp(v, vec4i(-128i), vec4i(127i)));",
    ),
    // Where lavapipe can work the word out beforehand, it gives 0 for the upper half.
    (
        "unpack2x16float",
        None,
        "(bits: u32) -> vec2f {\n\
         return vec2f(unpack2x16float(bits).x, unpack2x16float(bits >> 16u).x);",
    ),
    // Of values that are already rounded. WGSL's own may make anything of an infinity.
    (
        "pack_halves",
        None,
        "(v: T) -> u32 {
let size = bitcast<U>(v) & U(0x7fffffffu);
let normal = min((size - U(0x38000000u)) >> U(13u), U(0x7c00u));
let number = select(normal, U(bitcast<T>(size) * 0x1p24f), size < U(0x38800000u));
let half = select(number, U(0x7e00u) | ((size >> U(13u)) & U(0x3ffu)), size > U(0x7f800000u));
let bits = half | ((bitcast<U>(v) >> U(16u)) & U(0x8000u));
return bits.x | (bits.y << 16u);",
    ),
    (
        "clamp",
        None,
        "(x: T, low: T, high: T) -> T {\nreturn min(max(x, low), high);",
    ),
    (
        "smoothstep",
        None,
        "(low: T, high: T, x: T) -> T {\nlet t = saturate((x - low) / (high - low));\n\
         return t * t * (3.0f - 2.0f * t);",
    ),
    (
        "tanh",
        None,
        "(x: T) -> T {\nreturn tanh(clamp(x, T(-15.0f), T(15.0f)));",
    ),
    (
        "ldexp",
        None,
        "(x: T, exponent: I) -> T {\nreturn ldexp(x, exponent);",
    ),
    (
        "extract_bits",
        None,
        "(x: T, offset: u32, count: u32) -> T {\nreturn extractBits(x, offset, count);",
    ),
    (
        "insert_bits",
        None,
        "(x: T, bits: T, offset: u32, count: u32) -> T {\n\
         return insertBits(x, bits, offset, count);",
    ),
];

pub(super) fn is_stem(stem: &str) -> bool {
    TEMPLATES.iter().any(|template| template.0 == stem)
}

impl Writer<'_> {
    pub(super) fn support(&mut self, stem: &'static str, ty: Type) -> Name {
        self.global(Global::Support(stem, ty), |_| format!("{stem}_{ty}"))
    }

    pub(super) fn write_support(&mut self, name: &str, stem: &str, ty: Type) {
        let fits = |template: &&(&str, Option<Scalar>, &str)| {
            template.0 == stem && template.1.is_none_or(|scalar| scalar == ty.scalar)
        };
        let (_, _, template) = TEMPLATES
            .iter()
            .find(fits)
            .expect("only stems of the table are asked for");
        self.put(format_args!("\nfn {name}"));
        for piece in
            template.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"_$".contains(c))
        {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            let mut shape = |scalar| self.spelled(ty.of(scalar));
            let replaced = match word {
                "T" => shape(ty.scalar),
                "U" => shape(Scalar::U32),
                "I" => shape(Scalar::I32),
                "B" => shape(Scalar::Bool),
                "N" => format!("{}u", ty.columns),
                _ if let Some(callee) = word
                    .strip_prefix('$')
                    .and_then(|it| it.strip_suffix("_column")) =>
                {
                    self.support(callee, Type::vector(ty.scalar, ty.rows))
                        .to_string()
                }
                _ if let Some(callee) = word.strip_prefix('$') => {
                    let (callee, ty) = callee
                        .strip_suffix("_u32")
                        .map_or((callee, ty), |callee| (callee, Type::U32));
                    self.support(callee, ty).to_string()
                }
                _ => word.into(),
            };
            self.push(&replaced);
            self.push(&piece[word.len()..].replace('\n', "\n    "));
        }
        self.push("\n}\n");
    }
}

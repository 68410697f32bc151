//! Random programs of floats that devices round differently. They have no races, and keep each
//! operand in its function's domain, so WGSL defines their results unless one overflows.

use fastrand::Rng;

/// `A`, `B` and `C` stand for floats, `V` for a vector of three, `T` for a test and `N` for a small
/// integer.
#[rustfmt::skip]
const FLOATS: &[&str] = &[
    "(A + B)", "(A - B)", "(A * B)", "(A + B + C)", "(A * B + C)", "(A * B - C * A)", "(-A)",
    "(A / (abs(B) + 0.01))", "(A / 3.0)", "(A % (abs(B) + 0.7))", "fma(A, B, C)", "abs(A)", "sign(A)",
    "min(A, B)", "max(A, B)", "clamp(A, -0.7, 1.3)", "saturate(A)", "mix(A, B, saturate(C))",
    "mix(A, B, 0.3)", "floor(A)", "ceil(A * 3.0)", "round(A)", "trunc(A)", "fract(A)", "step(A, B)",
    "smoothstep(-0.3, 1.1, A)", "sqrt(abs(A))", "inverse_sqrt(abs(A) + 0.001)",
    "pow(min(abs(A), 50.0) + 0.1, clamp(B, -3.0, 3.0))", "pow(abs(A) + 0.01, 0.4545)",
    "exp(clamp(A, -100.0, 9.0))", "exp2(clamp(A, -20.0, 12.0))", "log(abs(A) + 0.001)",
    "log2(abs(A) + 1.0)", "ldexp(A, i32(N) - 3)", "sin(A)", "cos(A)", "sin(A * 100.0)",
    "tan(clamp(A, -1.5, 1.5))", "asin(clamp(A, -1.0, 1.0))", "acos(clamp(A, -1.0, 1.0))", "atan(A)",
    "atan2(A, abs(B) + 0.01)", "atan2(abs(A) + 0.01, B)", "sinh(clamp(A, -8.0, 8.0))",
    "cosh(clamp(A, -8.0, 8.0))", "tanh(A)", "asinh(clamp(A, -30.0, 30.0))",
    "acosh(min(abs(A), 1000.0) + 1.0)", "atanh(clamp(A, -0.99, 0.99))", "degrees(A)", "radians(A)",
    "dot(V, V)", "length(V)", "distance(V, V)", "V.x", "V.z", "determinant(mat3x3f(V, V, V))",
    "(T ? A : B)", "select(A, B, T)", "f32(N)", "(f32(i * 2654435761) / 4000000000.0)", "xs[N]",
    "quantize_to_f16(clamp(A, -60000.0, 60000.0))", "f32(narrow(A) * narrow(B) + narrow(C))",
    "f32(narrow(A) - narrow(B))", "f32(sqrt(abs(narrow(A))))", "f32(narrow(A) / (abs(narrow(B)) + 1.0))",
    "unpack4x8unorm(pack4x8unorm(vec4f(V, A))).w", "unpack2x16snorm(pack2x16snorm(vec2f(A, B))).x",
    "shaped(A, B)", "(A * 1e-20 * 1e-20)",
];

#[rustfmt::skip]
const VECTORS: &[&str] = &[
    "vec3f(A, B, C)", "vec3f(A, B, C)", "(V * A)", "(V + V)", "cross(V, V)", "sin(V)",
    "normalize(abs(V) + 0.01)", "reflect(V, vec3f(0.6, 0.0, 0.8))", "(mat3x3f(V, V, V) * V)",
    "refract(normalize(abs(V) + 0.01), vec3f(0.0, -0.6, -0.8), 0.9)", "face_forward(V, V, V)",
    "mix(V, V, 0.7)",
];

const TESTS: &[&str] = &[
    "(A < B)",
    "(A >= 0.5)",
    "(A * 3.0 / 3.0 == A)",
    "(A + B > B + 0.1)",
    "(T && T)",
    "(T || i % 3 == 0)",
];
const INTEGERS: &[&str] = &[
    "(i % 8)",
    "u32(saturate(A) * 7.0)",
    "(u32(abs(A)) % 8)",
    "(T ? 1 : 5)",
    "u32(clamp(i32(A), 0, 7))",
];

/// `$` is a variable, and `#` a row of the outputs that nothing else writes.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "$ = A;", "$ += A;", "if T { $ = A; } else { $ *= 0.9; }", "if T { floats[#] = A; }",
    "for k in 0..12 { $ = $ * 0.5 + xs[(i + k) % 64] * 0.3; }",
    "for k in 0..200 { $ += xs[(i * 7 + k) % 64] * 0.01; }",
    "for k in 0..N { $ += 0.1; }", "for k in 0..9 { if T { break; } $ = $ * 0.7 + 0.1; }",
    "{ var z = min(abs(A), 100.0); while z > 0.1 { z *= 0.3; wholes[#] += 1; } $ += z; }",
    "switch N { case 0, 1 { $ = A; } case 5 { $ -= 0.1; } default {} }",
    "{ var own: f32[8]; own[N] = A; $ += own[N]; }",
    "tile[lid.x] = A; barrier(); $ = tile[lid.x ^ 1] + tile[(lid.x + 5) % 32]; barrier();",
    "floats[#] = A;", "floats[#] = A;", "wholes[#] = N;", "wholes[#] = pack4x8unorm(vec4f(V, 1.0));",
    "halves[#] = narrow(A);", "atomic_add(sums[N], A);", "atomic_max(most[i % 2], A);",
    "atomic_add(counts[N], 1);", "if i == 3 { print(\"{} at {}\", A, N); }",
];

const VARIABLES: [&str; 4] = ["p", "q", "r", "s"];
const ROWS: usize = 8;

struct Writer {
    rng: Rng,
    rows: usize,
}

pub fn program(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        rows: 0,
    };
    let [near, far] =
        [["1.0", "3.0", "0.01"], ["1.0", "40.0", "1000.0"]].map(|sizes| writer.pick(&sizes));
    let body: Vec<String> = (0..ROWS).map(|_| writer.fill(STATEMENTS, 3)).collect();
    let body = body.join("\n    ");
    format!(
        "in xs: f32[64] = random(min: -{near}, max: {near}, seed: {seed});
in ys: f32[64] = random(min: -{far}, max: {far}, seed: 1{seed});

out floats: f32[64 * {ROWS}];
out wholes: u32[64 * {ROWS}];
out halves: f16[64 * {ROWS}];
out last: vec4f[64];
out sums: f32[8];
out most: f32[2];
out counts: u32[8];
shared tile: f32[32];

fn narrow(x: f32) -> f16 {{
    return f16(clamp(x, -100.0, 100.0));
}}

fn shaped(x: f32, y: f32) -> f32 {{
    if x < y {{
        return x * 0.1;
    }}
    return y + 0.1;
}}

@workgroup(32)
kernel round_off over 64 {{
    let i = gid.x;
    var p = xs[i];
    var q = ys[i];
    var r = xs[63 - i] * 0.7;
    var s = f32(i) * 0.1;
    {body}
    last[i] = vec4f(p, q, r, s);
}}
"
    )
}

impl Writer {
    fn pick<'t>(&mut self, choices: &[&'t str]) -> &'t str {
        choices[self.rng.usize(..choices.len())]
    }

    /// One of some patterns, in which a letter that comes twice stands for the same float.
    fn fill(&mut self, patterns: &[&str], depth: usize) -> String {
        let (pattern, variable) = (self.pick(patterns), self.pick(&VARIABLES));
        let floats = ['A', 'B', 'C'].map(|letter| {
            if pattern.contains(letter) {
                self.float(depth)
            } else {
                String::new()
            }
        });
        let row = self.rows;
        self.rows += usize::from(pattern.contains('#'));
        let part = |letter: char| match letter {
            'A'..='C' => floats[letter as usize - 'A' as usize].clone(),
            'V' => self.fill(
                if depth < 2 { &VECTORS[..1] } else { VECTORS },
                depth.saturating_sub(1),
            ),
            'T' => self.fill(
                if depth < 2 { &TESTS[..4] } else { TESTS },
                depth.saturating_sub(1),
            ),
            'N' => self.fill(INTEGERS, depth.saturating_sub(1)),
            '$' => variable.into(),
            '#' => format!("{row} * 64 + i"),
            _ => letter.into(),
        };
        pattern.chars().map(part).collect()
    }

    fn float(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.u8(..4) == 0 {
            return self.pick(&["p", "q", "r", "s", "xs[i]", "ys[i]"]).into();
        }
        self.fill(FLOATS, depth - 1)
    }
}

//! The GPU and the interpreter agree, at every level.

use std::collections::{BTreeMap, BTreeSet};

use warpline::editor::Listing;
use warpline::gpu::block_on;
use warpline::ir::{Domain, Op, Rule};
use warpline::{Compiler, Inputs, Level};

use crate::gpu::{gpu, gpu_without_f16};
use crate::{agree, generator};

const QUICK_SEEDS: std::ops::Range<u64> = 0..240;

/// `WARPLINE_SEEDS=0..20000` asks for more than the quick run.
pub fn seeds() -> std::ops::Range<u64> {
    std::env::var("WARPLINE_SEEDS").map_or(QUICK_SEEDS, |range| generator::seeds(&range))
}

#[test]
fn written_cases_give_their_results() {
    block_on(agree::written_cases(gpu()));
}

#[test]
fn limits_hold_on_both_sides() {
    block_on(agree::limits(gpu()));
}

#[test]
fn random_programs_agree() {
    let threads = std::thread::available_parallelism().unwrap().get();
    println!("{} programs on {}", seeds().count(), gpu().name());
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || {
                block_on(agree::random_programs(
                    gpu(),
                    seeds().skip(thread).step_by(threads),
                ))
            });
        }
    });
}

/// A device with no `f16` of its own has done all this already.
#[test]
fn programs_agree_without_f16() {
    block_on(agree::written_cases(gpu_without_f16()));
    let step = if gpu().features().f16 { 5 } else { 49 };
    block_on(agree::random_programs(
        gpu_without_f16(),
        seeds().step_by(step),
    ));
}

#[test]
fn random_programs_use_every_feature() {
    let sources: Vec<String> = QUICK_SEEDS.map(generator::program).collect();
    let mut patterns = vec![
        r"struct \w+ \{.*: S\d",
        r"struct \w+ \{.*\]",
        r"S\d\(\w+: ",
        r"fn \w+\(old: S\d",
        r"kernel \w+\(given: S\d",
        r"from: &S\d",
        r"random\(min: S\d",
        r"shared \w+: \w+\[SIZE\]\[",
        r"\]\.\w+\[(me|sum) % \d\]",
        r"case \d+ \{ team\[.*\]\.\w+ \+?= \(f16",
        r"case \d+ \{ board\[.*\]\.[xyzw] ",
        r"atomic_add\(totals\[.*\]\.\S+, \(f32",
        r"atomic_(min|max)\(tally\[.*\]\.\S+, \(f32",
        r"atomic_exchange\(team",
        r"workgroup_uniform_load\(board",
        r"while left\d+ > 0 \{.*\n.*barrier",
        r"while .*\n(.*\n)?.*; while ",
        r"switch \(wid.*\n.*\n.*barrier",
        r"(case|default).*\nif .*\{ break",
        r"(case|default).*\nif .*continue",
        r" by -\d",
        r" by \(sum",
        r" by \(i32\(sum",
        r"peek\(xs",
        r"peek\(TABLE",
        r"peek_byte\(text",
        r"poke\(own",
        r"pass_round\(tile",
        r"halves\[me\] =",
        r"mat2x2h\(",
        r"bitcast<vec4h>",
        r"storage_barrier",
        r"group_size",
        r"while turns < 9",
        r"\{ note\(turns\); swap",
        r"if .*(now|next|gauge).* \{ (break|continue)",
    ]
    .into_iter()
    .map(String::from)
    .collect::<Vec<_>>();
    for kind in [
        "in", "uniform", "out", "inout", "temp", "shared", "var", "const", "param",
    ] {
        patterns.push(format!(r"\b{kind} \w+: S\d"));
    }
    for ty in ["mat", "vec3", "bool", "u64", "f16"] {
        patterns.push(format!(r"struct \w+ \{{.*: {ty}"));
    }
    for op in Op::ALL.iter().map(|op| op.spelling()) {
        if op.contains("pack") && !op.contains("4x8unorm") || op.contains("f16") {
            patterns.push(format!(r"\b{op}\("));
        }
    }
    patterns.retain(|pattern| {
        let pattern = regex::Regex::new(pattern).unwrap();
        !sources.iter().any(|source| pattern.is_match(source))
    });
    assert!(patterns.is_empty(), "no program has {patterns:#?}");
}

#[test]
fn random_programs_both_trigger_and_miss_every_pass() {
    let mut fired: BTreeMap<String, usize> = BTreeMap::new();
    for seed in 0..600 {
        let listing = Listing::passes(warpline::compile(&generator::program(seed)).unwrap());
        for title in listing
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("// "))
            .skip(1)
        {
            let unchanged = title.strip_suffix(": no change");
            *fired.entry(unchanged.unwrap_or(title).into()).or_default() +=
                usize::from(unchanged.is_none());
        }
    }
    assert_eq!(fired.len(), 10, "{fired:#?}");
    println!("of 600 programs: {fired:#?}");
    assert!(
        fired
            .iter()
            .all(|(name, count)| *count >= 8 && (*count < 595 || !name.contains("element-wise"))),
        "{fired:#?}"
    );
}

/// The compiler says which types a kind of memory may hold, so one that it comes to allow is missed
/// here at once.
#[test]
fn random_programs_reach_every_type_in_every_kind_of_memory() {
    let declaration = regex::Regex::new(
        r"\b(in|uniform|out|inout|temp|shared|var|const|param) (\w+): ([\w<>]+)(\[?)",
    )
    .unwrap();
    let mut reached = BTreeSet::new();
    for source in QUICK_SEEDS.map(generator::program) {
        let compiled = Compiler::default()
            .level(Level::O1)
            .compile(&source)
            .unwrap();
        let wgsl = compiled.wgsl();
        for found in declaration.captures_iter(&source) {
            let (_, [kind, name, ty, bracket]) = found.extract();
            // Once to declare it, and again to use it. Some matrices are passed as their columns,
            // from `name_0` on.
            let words = wgsl.split(|c: char| !c.is_alphanumeric() && c != '_');
            let is_used = words
                .filter(|word| word.trim_end_matches("_0") == name)
                .count()
                > 1;
            if is_used && (kind == "param" || !bracket.is_empty()) {
                reached.insert(format!("{kind} {ty}"));
            }
        }
    }
    let mut missed = Vec::new();
    for kind in [
        "in", "uniform", "out", "inout", "temp", "shared", "var", "const", "param",
    ] {
        let is_allowed = |ty: &String| {
            let source = match kind {
                "var" => format!("kernel k over 1 {{ var m: {ty}[2]; }}"),
                "const" => format!("const m: {ty}[2] = [{ty}(), {ty}()]; kernel k over 1 {{}}"),
                "param" => format!("param m: {ty}; kernel k over 1 {{}}"),
                _ => format!("{kind} m: {ty}[2]; kernel k over 1 {{}}"),
            };
            warpline::compile(&source).is_ok()
        };
        let allowed: Vec<String> = generator::memory::elements()
            .iter()
            .map(ToString::to_string)
            .filter(is_allowed)
            .collect();
        assert!(allowed.len() > 5, "{kind} holds only {allowed:?}");
        missed.extend(
            allowed
                .iter()
                .map(|ty| format!("{kind} {ty}"))
                .filter(|pair| !reached.contains(pair)),
        );
    }
    assert!(missed.is_empty(), "no program has {missed:?}");
}

/// Against `std`'s f64 functions, within WGSL's accuracy.
#[test]
fn float_builtins_are_accurate() {
    type Reference = fn(f64, f64, f64) -> f64;
    let references: &[(&str, Reference)] = &[
        ("a / b", |a, b, _| a / b),
        ("(a + 7) % (b + 9) + 0.0", |a, b, _| (a + 7.0) % (b + 9.0)),
        ("sqrt(a)", |a, _, _| a.sqrt()),
        ("inverse_sqrt(a)", |a, _, _| 1.0 / a.sqrt()),
        ("pow(a, b)", |a, b, _| a.powf(b)),
        ("exp(a)", |a, _, _| a.exp()),
        ("exp2(a)", |a, _, _| a.exp2()),
        ("log(a)", |a, _, _| a.ln()),
        ("log2(a)", |a, _, _| a.log2()),
        ("sin(a)", |a, _, _| a.sin()),
        ("cos(a)", |a, _, _| a.cos()),
        ("tan(a)", |a, _, _| a.tan()),
        ("asin(a)", |a, _, _| a.asin()),
        ("acos(a)", |a, _, _| a.acos()),
        ("atan(a)", |a, _, _| a.atan()),
        ("atan2(a, -b)", |a, b, _| a.atan2(-b)),
        ("sinh(a)", |a, _, _| a.sinh()),
        ("cosh(a)", |a, _, _| a.cosh()),
        ("tanh(a)", |a, _, _| a.tanh()),
        ("asinh(a)", |a, _, _| a.asinh()),
        ("acosh(a + 1)", |a, _, _| (a + 1.0).acosh()),
        ("atanh(a)", |a, _, _| a.atanh()),
        ("degrees(a)", |a, _, _| a.to_degrees()),
        ("radians(a)", |a, _, _| a.to_radians()),
        ("ldexp(a, -3)", |a, _, _| a / 8.0),
        ("abs_diff(a, b)", |a, b, _| (a - b).abs()),
        ("mix(a, b, c)", |a, b, c| a + (b - a) * c),
        ("smoothstep(0, 2, a)", |a, _, _| {
            3.0 * (a / 2.0).powi(2) - 2.0 * (a / 2.0).powi(3)
        }),
        ("length(vec2f(a, b))", |a, b, _| a.hypot(b)),
        ("distance(vec2f(a, b), vec2f(c))", |a, b, c| {
            (a - c).hypot(b - c)
        }),
        ("normalize(vec2f(a, b)).y", |a, b, _| b / a.hypot(b)),
        (
            "refract(vec2f(sin(a), -cos(a)), vec2f(0, 1), b).y",
            |a, b, _| -(1.0 - (b * a.sin()).powi(2)).sqrt(),
        ),
        ("face_forward(vec2f(a), vec2f(b), vec2f(c)).x", |a, _, _| -a),
        (
            "determinant(mat3x3f(a, 1, 0, b, 2, 1, c, 0, 3))",
            |a, b, c| 6.0 * a - 3.0 * b + c,
        ),
        (
            "unpack4x8unorm(pack4x8unorm(vec4f(a, 0.2, 0, 0))).y",
            |_, _, _| 0.2,
        ),
        ("f32(u64(a * 1e12)) * 1e-12", |a, _, _| a),
    ];
    let exact_in_generator = [
        Op::Floor,
        Op::Ceil,
        Op::Round,
        Op::Trunc,
        Op::Fract,
        Op::Saturate,
        Op::Step,
        Op::Fma,
        Op::QuantizeToF16,
    ];
    for op in Op::ALL
        .iter()
        .filter(|op| op.rule() == Rule::Same(Domain::Float) && !exact_in_generator.contains(op))
    {
        assert!(
            references
                .iter()
                .any(|reference| reference.0.starts_with(&format!("{}(", op.spelling()))),
            "no reference for {op:?}"
        );
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let xs: Vec<f32> = (0..600).map(|_| 0.05 + 0.9 * rng.f32()).collect();
    for (code, reference) in references {
        let source = format!(
            "in xs: f32[]; out ys: f32[200]; kernel k over 200 {{ let a = xs[gid.x]; \
             let b = xs[gid.x + 200]; let c = xs[gid.x + 400]; ys[gid.x] = {code}; }}"
        );
        let (compiled, inputs) = (
            Compiler::default().compile(&source).unwrap(),
            Inputs::new().with("xs", &xs),
        );
        for (outcome, tolerance) in [
            (compiled.run_on_cpu(&inputs), 2e-6),
            (block_on(gpu().run(&compiled, &inputs)), 2e-3),
        ] {
            for (at, found) in outcome
                .unwrap()
                .get::<f32>("ys")
                .unwrap()
                .into_iter()
                .enumerate()
            {
                let expected = reference(xs[at].into(), xs[at + 200].into(), xs[at + 400].into());
                assert!(
                    (f64::from(found) - expected).abs() <= tolerance * (1.0 + expected.abs()),
                    "{code}: {found}, not {expected}"
                );
            }
        }
    }
}

//! Has vyre parse, validate and interpret the VIR0 files that Warpline writes, and compares with
//! Warpline's CPU engine.

use fastrand::Rng;
use vyre_reference::value::Value;
use warpline::{Code, Inputs, Library, wire};

/// vyre's interpreter launches one invocation for each element of the longest buffer.
const LENGTH: usize = 16;
const HEADER: &str = "in a: u32[]; in b: u32[]; in p: i32[]; in q: i32[]; in f: f32[]; \
    inout y: u32[]; inout z: i32[]; inout flags: bool[]; shared tile: u32[16]; \
    const PASSES = 1 + 3; @workgroup(16) kernel k { let g = gid.x;";

/// Each breaks a rule of vyre's if it is written as it stands.
const TRANSLATED: [&str; 20] = [
    "var x = 1; if g == 0 { let x = x + 4; z[g] = i32(x); } x += 2; y[g] = x;",
    "for g in 0..g { for g in g..3 { y[gid.x] += g; } }",
    "let PASSES = g; { let PASSES = PASSES + 1; y[g] = PASSES; }",
    "var n = 4; for i in 0..n { n += 1; } y[g] = n;",
    "y[g] = 3; for i in 0..y[g] { atomic_add(y[g], 1); }",
    "for i in 0..atomic_add(y[g], 2) + 2 { z[g] += 1; }",
    "tile[g] = a[g]; for i in 0..PASSES { workgroup_barrier(); let v = tile[g ^ (1 << i)]; \
     barrier(); tile[g] += v; } y[g] = tile[g];",
    "z[g] = abs(p[g]); y[g] = abs(a[g]);",
    "z[g] = sign(p[g]) + p[g] % q[g]; y[g] = abs_diff(p[g], q[g]);",
    "let v = p[g] & q[g]; z[g] = (v >> b[g]) ^ (v << q[g]);",
    "if p[g] { y[g] = 1; return; y[g] = 2; } y[g] = 3;",
    "for i in false..true { y[g] = ~(a[g] < b[g]) + atomic_add(y[g], true); }",
    "var seen = a[g] > 9; seen |= b[g]; flags[g] = seen; y[g] = seen;",
    "var seen = false; for i in 0..2 { y[g] += seen; seen = b[g]; }",
    "y[g] = select(y[g], atomic_add(y[g], 5), atomic_add(y[g], 1) > 0);",
    "y[atomic_add(y[g], 1) + g] += y[g];",
    "y[g] = y[g] + primitive.math.gcd(atomic_add(y[g], 6) + 4, y[g]);",
    "y[g] = primitive.math.mul_sat(a[g], b[g]) ^ primitive.math.div_or_max(a[g], b[g]);",
    "let v = f[g] * f[g]; y[g] = -v / f[3] < (g > 4 ? v : f[1]) / abs_diff(f[g], f[0] + f[1]);",
    "let v = primitive.math.neg(p[g]); z[g] = v + primitive.math.sign(v);",
];

const REFUSED: [&str; 4] = [
    "atomic_add(z[0], 1);",
    "atomic_add(tile[0], 1);",
    "if len(a) > 1 { barrier(); }",
    "for i in 0..len(a) { barrier(); }",
];

pub fn report() {
    let programs = programs();
    let mut faults = 0;
    for source in &programs {
        if let Err(fault) = compare(source) {
            faults += 1;
            println!("{fault:.400}\n    {:.400}", &source[HEADER.len()..]);
        }
    }
    for body in REFUSED {
        let written = wire::write(
            &warpline::parse(&program(body)).unwrap(),
            Library::standard(),
        );
        if !written.is_err_and(|error| error.has(Code::Unsupported)) {
            faults += 1;
            println!("not refused\n    {body}");
        }
    }
    println!(
        "{} files run by vyre, {} programs to refuse, {faults} faults.",
        programs.len(),
        REFUSED.len()
    );
    assert_eq!(faults, 0);
}

pub fn programs() -> Vec<String> {
    let mut bodies: Vec<String> = TRANSLATED.map(String::from).into();
    bodies.push(format!("y[g] = a[g]{};", " * 3 + b[g]".repeat(400)));
    bodies.push(format!(
        "y[g] = y[g] + atomic_add(y[g], 1){};",
        " + y[g]".repeat(400)
    ));
    bodies.push(format!(
        "{} y[g] = a[g]{}; {}",
        "{".repeat(60),
        " + b[g]".repeat(220),
        "}".repeat(60)
    ));
    bodies.extend(calls());
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (word, signed, truth) = (unsigned(rng, 4), signed(rng, 4), truth(rng, 3));
        bodies.push(format!(
            "y[g] = {word}; z[g] = {signed}; flags[g] = {truth};"
        ));
    }
    bodies.iter().map(|body| program(body)).collect()
}

fn program(body: &str) -> String {
    format!("{HEADER} {body} }}")
}

/// A call of each op on `u32` that vyre has. Its interpreter passes floats wrongly.
fn calls() -> Vec<String> {
    let mut bodies = Vec::new();
    for op in Library::standard()
        .ops()
        .filter(|op| op.id.starts_with("primitive.") || op.id.starts_with("rule."))
    {
        let Some(spec) = vyre::ops::registry::lookup(&op.id) else {
            continue;
        };
        if spec
            .inputs()
            .iter()
            .all(|ty| *ty == vyre::ir::DataType::U32)
        {
            let arguments: Vec<&str> = ["a[g]", "b[g] % 32"]
                .into_iter()
                .cycle()
                .take(spec.inputs().len())
                .collect();
            bodies.push(format!("y[g] = {}({});", op.id, arguments.join(", ")));
        }
    }
    bodies
}

fn compare(source: &str) -> Result<(), String> {
    let edges = [
        0,
        1,
        2,
        7,
        31,
        32,
        33,
        100,
        1 << 16,
        0x7fff_ffff,
        1 << 31,
        0xdead_beef,
        !6,
        !1,
        !0,
        12,
    ];
    let turned = |step: usize| {
        (0..LENGTH)
            .map(|at| edges[(at * step + step / 2) % LENGTH])
            .collect::<Vec<u32>>()
    };
    let floats = (0..LENGTH).map(|at| (at as f32 - 5.5).to_bits()).collect();
    let zeros = vec![0; LENGTH];
    let names = ["a", "b", "p", "q", "f", "y", "z", "flags"];
    let contents = [
        turned(1),
        turned(3),
        turned(5),
        turned(7),
        floats,
        zeros.clone(),
        zeros.clone(),
        zeros,
    ];
    let (mut inputs, mut values) = (Inputs::new().groups([1, 1, 1]), Vec::new());
    for (name, words) in names.iter().zip(&contents) {
        inputs = inputs.with(name, words);
        values.push(Value::Bytes(inputs.data[*name].clone()));
    }
    let ours = warpline::compile(source)
        .and_then(|compiled| compiled.run_on_cpu(&inputs))
        .map_err(text)?;
    let written = warpline::parse(source)
        .and_then(|program| wire::write(&program, Library::standard()))
        .map_err(text)?;
    // Its interpreter validates first.
    let theirs = vyre_reference::run(
        &vyre::Program::from_wire(&written.file).map_err(text)?,
        &values,
    )
    .map_err(text)?;
    for (name, value) in names[5..].iter().zip(theirs) {
        let (ours, theirs) = (&ours.buffer(name).map_err(text)?.bytes, value.to_bytes());
        if *ours != theirs {
            return Err(format!("{name} differs: {ours:?} against {theirs:?}"));
        }
    }
    Ok(())
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn pick(rng: &mut Rng, choices: &str) -> String {
    rng.choice(choices.split(' ').collect::<Vec<_>>())
        .unwrap()
        .into()
}

fn unsigned(rng: &mut Rng, depth: u32) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        return pick(rng, "a[g] b[g] g y[g] 5u 40u 0xfffffff0u");
    };
    match rng.u32(..10) {
        0 => format!("u32({})", signed(rng, depth)),
        1 => format!(
            "({} {} {})",
            truth(rng, depth),
            pick(rng, "+ * & | ^ <<"),
            unsigned(rng, depth)
        ),
        2 => format!(
            "{}({})",
            pick(rng, "abs ~ count_one_bits reverse_bits"),
            unsigned(rng, depth)
        ),
        3 => format!("abs_diff({}, {})", signed(rng, depth), signed(rng, depth)),
        4 => format!(
            "atomic_{}(y[g], {})",
            pick(rng, "add xor max exchange"),
            unsigned(rng, depth)
        ),
        5 => format!(
            "select({}, {}, {})",
            unsigned(rng, depth),
            truth(rng, depth),
            signed(rng, depth)
        ),
        _ => format!(
            "({} {} {})",
            unsigned(rng, depth),
            pick(rng, "+ - * / % & | ^ << >>"),
            unsigned(rng, depth)
        ),
    }
}

fn signed(rng: &mut Rng, depth: u32) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        return pick(rng, "p[g] q[g] 3i (-1i)");
    };
    match rng.u32(..7) {
        0 => format!("i32({})", unsigned(rng, depth)),
        1 => format!(
            "{}({})",
            pick(rng, "abs sign - ~ count_leading_zeros"),
            signed(rng, depth)
        ),
        2 => format!(
            "{}({}, {})",
            pick(rng, "min max"),
            signed(rng, depth),
            signed(rng, depth)
        ),
        _ => format!(
            "({} {} {})",
            signed(rng, depth),
            pick(rng, "+ - * / % & | ^ << >>"),
            signed(rng, depth)
        ),
    }
}

fn truth(rng: &mut Rng, depth: u32) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        return pick(rng, "true false flags[g]");
    };
    match rng.u32(..5) {
        0 => format!(
            "({} {} {})",
            signed(rng, depth),
            pick(rng, "< >= =="),
            signed(rng, depth)
        ),
        1 => format!(
            "({} {} {})",
            truth(rng, depth),
            pick(rng, "& | ^ == != <"),
            truth(rng, depth)
        ),
        2 => format!(
            "{}({}, {})",
            pick(rng, "both either"),
            unsigned(rng, depth),
            signed(rng, depth)
        ),
        3 => format!("(!{})", signed(rng, depth)),
        _ => format!(
            "({} {} {})",
            unsigned(rng, depth),
            pick(rng, "< !="),
            truth(rng, depth)
        ),
    }
}

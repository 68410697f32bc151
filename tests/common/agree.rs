//! Checks that run the same natively and in a browser.

use warpline::gpu::Gpu;
use warpline::ir::value::show_element;
use warpline::{Compiler, Inputs, Level, Outcome, Session};

pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

/// Programs with the results that the language's rules give. A line of dashes parts one from the
/// next.
pub const CASES: [&str; 5] = [
    include_str!("../cases/meaning.warp"),
    include_str!("../cases/language.warp"),
    include_str!("../cases/traps.warp"),
    include_str!("../cases/structs.warp"),
    include_str!("../cases/control.warp"),
];

/// Requires the GPU and the CPU, at every level, to give just what the plain interpreter does,
/// which must find no race.
pub async fn everywhere(gpu: &Gpu, source: &str, inputs: &Inputs) -> Result<Outcome, String> {
    let compile = |level| {
        Compiler::default()
            .level(level)
            .compile(source)
            .map_err(|error| format!("{error}"))
    };
    let plain = compile(Level::O0)?;
    let subgroup_size = if plain.uses_subgroups() {
        gpu.subgroup_size().await.unwrap()
    } else {
        32
    };
    let (expected, findings) = plain
        .check_on_cpu(inputs, subgroup_size)
        .map_err(|error| error.to_string())?;
    if findings.has_race() {
        return Err(findings.list[0].diagnostic.to_string());
    }
    for level in LEVELS {
        let mut session =
            Session::new(compile(level)?, inputs.clone()).map_err(|error| error.to_string())?;
        session.checks = false;
        session.subgroups = subgroup_size.into();
        for (device, report) in [
            ("CPU", session.run_on_cpu(&mut ()).await),
            ("GPU", session.run_on_gpu(gpu, &mut ()).await),
        ] {
            let outcome = report
                .map_err(|error| format!("{device} at {level:?}: {error}"))?
                .outcome;
            if *outcome != expected {
                let buffers = outcome
                    .buffers
                    .iter()
                    .zip(&expected.buffers)
                    .filter_map(|(found, expected)| warpline::verify::compare(found, expected));
                return Err(format!(
                    "{device} at {level:?} differs: {:?}, {:?}",
                    buffers.collect::<Vec<_>>(),
                    outcome.failure
                ));
            }
        }
    }
    Ok(expected)
}

pub async fn random_programs(gpu: &Gpu, seeds: impl Iterator<Item = u64>) {
    let mut faults = Vec::new();
    for seed in seeds {
        if let Err(fault) = everywhere(gpu, &crate::generator::program(seed), &Inputs::new()).await
        {
            faults.push(format!("seed {seed}: {fault}"));
        }
    }
    assert!(
        faults.is_empty(),
        "{} programs disagree:\n{}",
        faults.len(),
        faults[..faults.len().min(12)].join("\n")
    );
}

/// Requires two outcomes to be equal, but that each float may be off by a thousandth of one more
/// than its size.
pub fn nearly_equal(found: &Outcome, expected: &Outcome) -> Result<(), String> {
    let rest = |outcome: &Outcome| {
        let lengths: Vec<usize> = outcome
            .buffers
            .iter()
            .map(|buffer| buffer.length())
            .collect();
        (lengths, outcome.log.clone(), outcome.failure.clone())
    };
    if rest(found) != rest(expected) {
        return Err(format!("found {:?}, not {:?}", rest(found), rest(expected)));
    }
    for (found, expected) in found
        .buffers
        .iter()
        .zip(&expected.buffers)
        .filter(|(a, b)| a.bytes != b.bytes)
    {
        let floats = |bytes: &[u8]| {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| f32::from_le_bytes(word))
                .collect::<Vec<_>>()
        };
        let is_near = |(a, b): (f32, f32)| {
            a == b
                || (a.is_nan() && b.is_nan())
                || (a - b).abs() <= 1e-3 * (1.0 + a.abs().min(b.abs()))
        };
        let is_float = expected.element.ty().scalar == warpline::ir::Scalar::F32;
        if !is_float
            || !floats(&found.bytes)
                .into_iter()
                .zip(floats(&expected.bytes))
                .all(is_near)
        {
            return Err(format!("{:?}", warpline::verify::compare(found, expected)));
        }
    }
    Ok(())
}

/// Each case states its results in lines such as `// => name: 1, 2`, `// => prints: text` and
/// `// => fails: why`.
pub async fn written_cases(gpu: &Gpu) {
    let mut faults = Vec::new();
    for case in CASES.iter().flat_map(|file| file.split("// ----\n")) {
        let (title, mut found) = (case.lines().next().unwrap(), Vec::new());
        let expected: Vec<&str> = case
            .lines()
            .filter_map(|line| line.strip_prefix("// => "))
            .collect();
        match everywhere(gpu, case, &Inputs::new()).await {
            Ok(outcome) => {
                for output in &outcome.buffers {
                    let values: Vec<String> = (0..output.length())
                        .map(|index| show_element(output.element, &output.bytes, index))
                        .collect();
                    found.push(
                        format!("{}: {}", output.name, values.join(", "))
                            .trim_end()
                            .to_string(),
                    );
                }
                found.extend(
                    outcome
                        .log
                        .iter()
                        .map(|line| format!("prints: {}", line.text)),
                );
                found.extend(
                    outcome
                        .failure
                        .map(|failure| format!("fails: {}", failure.diagnostic.message)),
                );
            }
            Err(fault) => found.push(fault),
        }
        if expected.is_empty() || found != expected {
            faults.push(format!(
                "{title}\n  expected {expected:?}\n  found    {found:?}"
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The deepest programs that the limits allow compile and run, and those beyond them are refused by
/// name.
pub async fn limits(gpu: &Gpu) {
    let kernel = |body: String| {
        format!(
            "in xs: u32[] = [0, 1]; out y: u32[1]; @workgroup(1) kernel k over 1 {{ let x = xs[1]; \
             var a: u32[2]; {body} }}"
        )
    };
    let nested = |open: &str, inner: &str, close: &str, depth: usize| {
        format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
    };
    let depth = if cfg!(target_arch = "wasm32") {
        256
    } else {
        1024
    };
    let deep = format!(
        "a[x] = {}; y[0] = a[x];",
        nested("xs[min(1, 2 - (", "x", "))]", 80)
    );
    let (sums, choices) = (depth - 1, depth - 4);
    let cases = |count: u32| {
        let values: Vec<String> = (0..count).map(|value| value.to_string()).collect();
        values.join(", ")
    };
    let allowed = [
        (
            format!("y[0] = {};", nested("(x + ", "x", ")", sums)),
            depth as u32,
        ),
        (
            format!("y[0] = {};", nested("min(1, ", "x", ")", choices)),
            1,
        ),
        (format!("y[0] = x{};", " + x".repeat(sums)), depth as u32),
        (
            format!("y[0] = {};", nested("x == 0 ? 0 : ", "7", "", choices)),
            7,
        ),
        (nested("if x { ", &deep, "}", 61), 1),
        (nested("for i in 0..x { ", &deep, "}", 61), 1),
        (
            nested("if x == 0 { y[0] = 2; } else ", "{ y[0] = 3; }", "", 120),
            3,
        ),
        (
            nested(
                "while y[0] == 0 { ",
                "if x { a[x] = xs[x]; y[0] = a[x]; }",
                "}",
                30,
            ),
            1,
        ),
        (
            nested(
                "switch x { case 1 { ",
                &nested("if x { ", &deep, "}", 1),
                "} }",
                30,
            ),
            1,
        ),
        (
            nested(
                "for i in 0..x by x { ",
                &nested("while y[0] == 0 { ", &deep, "}", 1),
                "}",
                58,
            ),
            1,
        ),
        (
            format!("switch x {{ case {} {{ y[0] = 5; }} }}", cases(1022)),
            5,
        ),
        (nested("{", "y[0] = 4;", "}", 250), 4),
    ];
    for (body, expected) in allowed {
        let outcome = everywhere(gpu, &kernel(body.clone()), &Inputs::new())
            .await
            .unwrap_or_else(|fault| panic!("{}: {fault}", &body[..40]));
        assert_eq!(outcome.get::<u32>("y").unwrap(), [expected]);
        let formatted = warpline::syntax::format(&kernel(body)).unwrap();
        assert_eq!(warpline::syntax::format(&formatted).unwrap(), formatted);
    }
    let doubling: String = (1..40)
        .map(|n| format!("fn f{n}() {{ f{0}(); f{0}(); }}", n - 1))
        .collect();
    let chain: String = (1..5000)
        .map(|n| format!("fn f{}() {{ f{n}(); }}", n - 1))
        .collect();
    let refused = [
        (
            kernel(format!("y[0] = {};", nested("(", "x", ")", 100_000))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = {};", nested("-", "x", "", 100_000))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = {};", nested("xs[", "x", "]", 100_000))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = {};", nested("min(1, ", "x", ")", 100_000))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = {};", nested("[", "x", "]", 100_000))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = x{};", " + x".repeat(depth))),
            "depth is past the limit",
        ),
        (
            kernel(format!("y[0] = x{};", " + x".repeat(100_000))),
            "depth is past the limit",
        ),
        (
            kernel(nested("if x { ", "", "}", 62)),
            "nesting of blocks is past the limit",
        ),
        (
            kernel(nested("{", "", "}", 100_000)),
            "nesting of blocks is past the limit",
        ),
        (
            kernel(nested("if x {} else ", "{}", "", 100_000)),
            "nesting of blocks is past the limit",
        ),
        (
            kernel(nested("while x { ", "", "}", 31)),
            "nesting of blocks",
        ),
        (
            kernel(nested("while x { ", "", "}", 100_000)),
            "nesting of blocks",
        ),
        (
            kernel(nested("switch x { default { ", "", "} }", 31)),
            "nesting of blocks",
        ),
        (
            kernel(nested("switch x { default { ", "", "} }", 100_000)),
            "nesting of blocks",
        ),
        (
            kernel(format!("switch x {{ case {} {{}} }}", cases(1023))),
            "values in this switch",
        ),
        (
            kernel(format!("switch x {{ case {} {{}} }}", cases(200_000))),
            "values in this switch",
        ),
        (kernel("y[0] = 1;".repeat(200_001)), "number of statements"),
        (
            format!("fn f0() {{ barrier(); }} {doubling}"),
            "number of statements",
        ),
        (chain, "depth of calls"),
        (" ".repeat((16 << 20) + 1), "16 MiB"),
        (
            "@workgroup(1025) kernel k {}".into(),
            "past the limit of 1024",
        ),
        ("@workgroup(64, 32) kernel k {}".into(), "2048 invocations"),
        (
            "shared s: u32[4000000000]; kernel k { s[0] = 1; }".into(),
            "workgroup memory",
        ),
        ("kernel k { var a: u32[100000]; }".into(), "array's length"),
    ];
    for (source, wanted) in refused {
        let error = warpline::compile(&source).expect_err(wanted).to_string();
        assert!(error.contains(wanted), "{wanted}: {error}");
    }
    // A header with no buffers, then one `let` of a deep value, deep blocks, or a count with
    // nothing behind it.
    let wire = |body: Vec<u8>| {
        [
            &b"VIR0\x01\0\0\0\0\0\0\x01\0\0\0\x01\0\0\0\x01\0\0\0"[..],
            &body,
        ]
        .concat()
    };
    let damaged = [
        (
            wire(
                [
                    &b"\x01\0\0\0\0\x01\0\0\0x"[..],
                    &b"\x0a\x00".repeat(100_000),
                ]
                .concat(),
            ),
            "depth is past the limit",
        ),
        (wire(b"\x01\0\0\0\x06".repeat(100_000)), "nesting of blocks"),
        (
            wire(b"\xff\xff\xff\xff".to_vec()),
            "count of statements is 4294967295",
        ),
        (
            wire([b"\x00\x00\x01\0\x06".repeat(200), vec![5; 70_000]].concat()),
            "cut off",
        ),
        (wire(b"\x01\0\0\0\x63".to_vec()), "unknown statement tag 99"),
        (b"VIR0\x02\0".to_vec(), "version 2"),
        (b"VYRE\x09\0\x04\0".to_vec(), "version 9"),
    ];
    for (file, wanted) in damaged {
        let error = warpline::wire::read(&file, warpline::Library::standard())
            .expect_err(wanted)
            .to_string();
        assert!(error.contains(wanted), "{wanted}: {error}");
    }
}

//! What VIR0 files are written as, and how a file without sizes is made to run. `benches/peers`
//! asks vyre itself.

use warpline::{Code, Inputs, Library, Source, wire};

const BUFFERS: &str = "inout y: u32[]; inout z: i32[]; shared tile: u32[4];";

fn file_of(source: &str) -> warpline::Result<Vec<u8>> {
    Ok(wire::write(&warpline::parse(source)?, Library::standard())?.file)
}

fn text_of(file: &[u8]) -> String {
    Source::read(file, Library::standard())
        .unwrap()
        .into_text(Library::standard())
        .unwrap()
}

fn kernel(body: &str) -> String {
    format!("{BUFFERS} @workgroup(1) kernel k {{ {body} }}")
}

/// The text of the file, which must leave `expected` in `y[0]`.
fn translated(body: &str, expected: u32) -> String {
    let text = text_of(&file_of(&kernel(body)).unwrap());
    let inputs = Inputs::new()
        .with("y", &[3u32, 10])
        .with("z", &[-7i32, 2, i32::MIN])
        .groups([1, 1, 1]);
    let outcome = warpline::compile(&text)
        .unwrap()
        .run_on_cpu(&inputs)
        .unwrap();
    assert_eq!(outcome.get::<u32>("y").unwrap()[0], expected, "{text}");
    text
}

#[test]
fn what_vyre_would_refuse_is_put_another_way() {
    for (body, expected, gone) in [
        (
            "var x = 1; if y[0] == 3 { let x = 5; y[1] = x; } x += 1; y[0] = x * y[1];",
            10,
            "let x =",
        ),
        ("var n = 4; for i in 0..n { n += 1; } y[0] = n;", 8, "0..n"),
        ("for i in 0..y[0] { y[0] += 1; }", 6, "0..y[0]"),
        (
            "for i in 1..4 { tile[0] += i; barrier(); } y[0] = tile[0];",
            6,
            "for ",
        ),
        ("y[0] = u32(abs(z[0])) + abs(y[1]);", 17, "abs("),
        ("y[0] = u32(abs(z[2]));", i32::MIN.unsigned_abs(), "abs("),
        ("y[0] = u32(sign(z[0]));", u32::MAX, "sign("),
        ("y[0] = u32(z[0] % z[1]);", (-7 % 2i32).cast_unsigned(), "%"),
        (
            "y[0] = u32(z[0] >> 33);",
            (-7i32 >> 1).cast_unsigned(),
            "33",
        ),
        (
            "y[0] = primitive.math.mul_sat(y[1], 1 << 30);",
            u32::MAX,
            "mul_sat",
        ),
        (
            "y[0] = primitive.math.div_or_max(y[1], y[0]);",
            3,
            "div_or_max",
        ),
        (
            "y[0] = y[1] * 100 + primitive.math.gcd(atomic_add(y[1], 5), y[1]);",
            1005,
            "gcd(atomic",
        ),
        ("y[0] = 1; return; y[0] = 77;", 1, "77"),
    ] {
        let text = translated(body, expected);
        assert!(!text.contains(gone), "{text}");
    }
}

#[test]
fn a_deep_expression_is_cut_into_parts() {
    let check = || {
        let text = translated(&format!("y[0] = y[0]{};", " + y[1]".repeat(600)), 6003);
        assert!(
            text.split(';')
                .all(|statement| statement.matches('+').count() < 254)
        );
    };
    std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn what_vyre_cannot_do_is_refused_in_its_place() {
    let nested = format!("{} y[0] = 1; {}", "{".repeat(65), "}".repeat(65));
    for (body, wanted, place) in [
        ("atomic_add(z[0], 1);", "an atomic on i32", "atomic_add"),
        ("atomic_add(tile[0], 1);", "workgroup memory", "atomic_add"),
        ("if len(y) > 1 { barrier(); }", "a barrier", "barrier"),
        ("for i in 0..len(y) { barrier(); }", "a barrier", "barrier"),
        (
            "for i in 0..0x100000 { barrier(); }",
            "100000 statements",
            "",
        ),
        (
            "y[0] = bitcast<u32>(bitcast<f32>(y[0]) % 2.0);",
            "`%` on f32",
            "bitcast<f32>",
        ),
        (nested.as_str(), "64 blocks", "y[0]"),
    ] {
        let source = kernel(body);
        let error = file_of(&source).unwrap_err();
        assert!(
            error.has(Code::Unsupported) && error.to_string().contains(wanted),
            "{wanted}: {error}"
        );
        assert!(
            source[error.0[0].span.unwrap().range()].starts_with(place),
            "{wanted}"
        );
    }
}

#[test]
fn a_file_that_would_be_translated_is_marked_and_comes_back_unchanged() {
    let plain = kernel("var n = 4; for i in 0..n { n += 1; }");
    let file = file_of(&plain.replace("kernel", "@verbatim kernel")).unwrap();
    let text = text_of(&file);
    assert!(
        text.contains("@verbatim") && text.contains("0..n"),
        "{text}"
    );
    assert_eq!(file_of(&text).unwrap(), file);
    assert!(!text_of(&file_of(&plain).unwrap()).contains("@verbatim"));
}

/// What a file leaves in `y`, given only `x`, and whether that rests on a guess.
fn dropped(body: &str, x: &[u32]) -> (Vec<u32>, bool) {
    let file = file_of(&format!(
        "in x: u32[]; out y: u32[]; kernel k {{ let g = gid.x; {body} }}"
    ))
    .unwrap();
    let text = Source::read(&file, Library::standard())
        .unwrap()
        .into_runnable_text(Library::standard())
        .unwrap();
    let (compiled, inputs) = (
        warpline::compile(&text).unwrap(),
        Inputs::new().with("x", x),
    );
    (
        compiled.run_on_cpu(&inputs).unwrap().get("y").unwrap(),
        !compiled.guesses(&inputs).is_empty(),
    )
}

#[test]
fn sizes_and_grids_follow_from_guards_and_indices() {
    let x: Vec<u32> = (0..200).collect();
    let cases: [(&str, Vec<u32>); 8] = [
        ("if g < len(y) { y[g] = x[g]; }", x.clone()),
        ("if g < len(x) { atomic_add(y[x[g] & 3], 1); }", vec![50; 4]),
        (
            "if g >= len(x) { return; } y[2 * g] = x[g]; y[2 * g + 1] = 9;",
            x.iter().flat_map(|&n| [n, 9]).collect(),
        ),
        (
            "if g * 3 + 2 < len(x) { y[g] = x[g * 3 + 2]; }",
            x.chunks_exact(3).map(|three| three[2]).collect(),
        ),
        (
            "if g + 1 < len(x) { y[g] = x[g + 1] - x[g]; }",
            vec![1; 199],
        ),
        (
            "if g < len(x) / 2 { for k in 0..3 { y[g * 3 + k] = k; } }",
            [0, 1, 2].repeat(100),
        ),
        (
            "if g == 0 { for i in 0..len(x) { y[i + 1] = x[i] + 1; } }",
            (0..=200).collect(),
        ),
        ("if g < 70 { y[g] = 1; }", vec![1; 70]),
    ];
    for (body, expected) in cases {
        assert_eq!(dropped(body, &x), (expected, false), "{body}");
    }
}

#[test]
fn what_the_code_does_not_show_is_marked_as_a_guess() {
    for body in [
        "if g < len(y) { y[g] = x[0]; }",
        "if g < len(y) { y[g] = x[g / 2]; }",
        "if g < len(y) { y[g] = x[g] + len(y); }",
        "if g < len(x) { y[x[g]] = g; }",
        "if g < x[0] { y[g] = x[g]; }",
        "if g < len(x) && g % 2 == 0 { y[g] = x[g]; }",
        "if g < len(x) { y[g] = gid.y; }",
        "y[g] = x[g];",
        "atomic_add(y[0], 1);",
    ] {
        assert!(dropped(body, &[4, 1, 2]).1, "{body}");
    }
}

#[test]
fn what_vir0_has_no_form_for_is_refused_by_name() {
    let cases = [
        ("in g: u32[][4];", "", "the type u32[4]", "u32[]"),
        ("in g: vec3f[];", "", "the type vec3f", "vec3f"),
        ("in g: f16[];", "", "the type f16", "f16"),
        ("shared g: S[2];", "", "the type S", "S[2]"),
        ("", "var s: S;", "the type S", "var s"),
        ("", "y[0] = S(1).a;", "the type S", "S(1)"),
        ("param p: S = S();", "y[0] = p.a;", "the type S", "p.a"),
        ("", "var g: u32[2][2];", "arrays", "var g"),
        (
            "const G = [[1, 2]];",
            "y[0] = G[0][y[1]];",
            "arrays",
            "G[0]",
        ),
        ("", "let h: f16 = 0.1;", "the type f16", "let h"),
        (
            "const H: f16 = 0.1;",
            "y[0] = H < 0.1;",
            "the type f16",
            "H <",
        ),
        ("", "y[0] = u32(f16(y[1]));", "the type f16", "f16(y"),
        (
            "inout f: f32[];",
            "atomic_add(f[0], 1.0);",
            "an atomic on f32",
            "atomic_add",
        ),
        (
            "",
            "y[0] = dot4_u8_packed(y[0], 1);",
            "`dot4_u8_packed`",
            "dot4",
        ),
        ("", "y[0] = local_index;", "`local_index`", "local_index"),
        ("", "y[0] = group_size.x;", "`group_size`", "group_size"),
        ("", "while y[0] > 0 { y[0] -= 1; }", "`while`", "while"),
        ("", "switch y[0] { default { } }", "`switch`", "switch"),
        ("", "for i in 0..4 by 2 { }", "a loop with a step", "for"),
        (
            "fn at(xs: &u32[]) -> u32 { return xs[0]; }",
            "y[0] = at(y);",
            "`at`",
            "at(y)",
        ),
        ("run { if y[0] > 0 { k(); } }", "", "a `run` block", "run"),
    ];
    for (declarations, body, wanted, place) in cases {
        let source = format!("struct S {{ a: u32 }} {declarations} {}", kernel(body));
        let error = file_of(&source).unwrap_err();
        let found = &source[error.0[0].span.unwrap().start as usize..];
        assert!(
            error.has(Code::Unsupported)
                && error.to_string().contains(wanted)
                && found.starts_with(place),
            "{error} at {found}"
        );
    }
    assert!(translated("y[0] = 4; storage_barrier();", 4).contains(" barrier();"));
}

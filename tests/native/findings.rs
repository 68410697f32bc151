//! Races, and the notes of a check.

use expect_test::expect;
use warpline::Inputs;

pub const COUNT: &str = "in text: bytes = \"hello, world\"; out counts: u32[256];
    kernel count over len(text) { let i = gid.x; if i < len(text) { atomic_add(counts[text[i]], \
        1); } }";
pub const SUM: &str =
    "in xs: u32[] = [3, 1, 4, 1, 5, 9, 2, 6]; out sums: u32[(len(xs) + 63) / 64]; \
     shared tile: u32[64];
    kernel sum over len(xs) { tile[lid.x] = xs[gid.x]; barrier();
    if lid.x == 0 { var total = 0; for k in 0..64 { total += tile[k]; } sums[wid.x] = total; } }";

fn findings(source: &str) -> String {
    let (_, findings) = warpline::compile(source)
        .unwrap()
        .check_on_cpu(&Inputs::new(), 32)
        .unwrap();
    findings
        .list
        .iter()
        .map(|finding| {
            format!(
                "[{}] {}\n",
                &source[finding.diagnostic.span.unwrap().range()],
                finding.diagnostic
            )
        })
        .collect()
}

fn races(body: &str) -> bool {
    findings(&format!(
        "inout y: u32[300]; inout b: bytes[300]; shared s: u32[4]; \
         @workgroup(4) kernel k over 8 {{ {body} }}"
    ))
    .contains("data race")
}

#[test]
fn a_race_names_both_accesses_and_the_cure() {
    let across =
        "out y: u32[128]; kernel k over 128 { y[gid.x] = 1; barrier(); print(y[127 - gid.x]); }";
    let sources = [
        COUNT.replace("atomic_add(counts[text[i]], 1)", "counts[text[i]] += 1"),
        SUM.replace("barrier();", ""),
        across.into(),
    ];
    expect![[r#"
        [counts[text[i]]] data race on `counts[108]`: invocation 2 writes it while invocation 10, of the same workgroup, reads it (6 times) (change it in one step with an atomic, such as `atomic_add`)
        [counts[text[i]]] data race on `counts[108]`: invocation 3 writes it while invocation 2, of the same workgroup, writes it (3 times) (give each invocation an element of its own, or use an atomic)
        [counts] never written: 247 of 256 elements in `counts`, from index 0
        [tile[k]] data race on `tile[1]`: invocation 0 reads it while invocation 1, of the same workgroup, writes it (63 times) (put a `barrier();` between the two)
        [xs[gid.x]] out of bounds: invocation 8 reads `xs[8]` of 8 elements, which gives 0 (56 times)
        [y[gid.x]] data race on `y[64]`: invocation 64 writes it while invocation 63, of another workgroup, reads it (128 times) (a barrier does not reach across workgroups, so do the second access in a separate kernel)
    "#]].assert_eq(&sources.map(|source| findings(&source)).concat());
}

#[test]
fn notes_are_not_failures() {
    assert_eq!(findings(COUNT), "");
    let source = "out y: u32[6]; @workgroup(4) kernel k over 4 { var a: u32[2]; \
        y[gid.x] = 8 / gid.x + a[gid.x] + (gid.x > 9 ? y[99] : 0); }";
    expect![[r#"
        [xs[gid.x]] out of bounds: invocation 8 reads `xs[8]` of 8 elements, which gives 0 (56 times)
        [y] never written: 2 of 6 elements in `y`, from index 4
        [8 / gid.x] division by zero: invocation 0 gets 0
        [a[gid.x]] out of bounds: invocation 2 has an index past the end, so it reads 0 or writes nothing (2 times)
    "#]]
    .assert_eq(&(findings(SUM) + &findings(source)));
}

#[test]
fn races_are_told_from_what_only_looks_like_one() {
    let racy = [
        "y[0] = 1;",
        "y[gid.x] = y[gid.x + 1];",
        "y[gid.x + 1] = 1; let x = y[gid.x];",
        "if lid.x == 0 { y[0] = 1; }",
        "if gid.x == 7 { y[0] = 1; } else if gid.x == 0 { let x = y[0]; }",
        "let x = y[0]; barrier(); if gid.x == 7 { y[0] = 1; }",
        "let x = s[0]; if lid.x == 3 { s[0] = 1; }",
        "atomic_add(y[0], 1); let x = y[0];",
        "b[gid.x / 2] = 1;",
        "y[gid.x] = 1; workgroup_barrier(); let x = y[gid.x ^ 1];",
        "store4(y, gid.x, vec4u()); if gid.x == 0 { y[7] = 1; }",
        "for i in 0..2 { s[lid.x] = i; barrier(); let x = s[lid.x ^ 1]; }",
        "s[lid.x] = 1; if wid.x == 0 { barrier(); } let x = s[lid.x ^ 1];",
    ];
    let clean = [
        "b[gid.x] = b[gid.x] + 1;",
        "atomic_add(y[0], 1); let x = atomic_load(y[0]);",
        "y[gid.x + 1] = y[0];",
        "y[gid.x] = 1; barrier(); let x = y[gid.x ^ 1];",
        "if lid.x == 0 { s[0] = 1; }",
        "s[lid.x] = 1; let x = lid.x == 0 ? s[0] : 0; let z = lid.x == 1 && s[1] > 0;",
        "atomic_add(s[0], 1); barrier(); let x = s[0];",
        "y[300] = 1;",
    ];
    racy.iter().for_each(|body| assert!(races(body), "{body}"));
    clean
        .iter()
        .for_each(|body| assert!(!races(body), "{body}"));
    assert!(
        !findings(
            "out y: u32[64]; kernel a over 64 { y[gid.x] = 1; } \
             kernel b over 64 { y[63 - gid.x] += 1; }"
        )
        .contains("race")
    );
}

#[test]
fn a_note_is_given_only_where_its_fault_reaches_a_result() {
    let codes = |body: &str| {
        let source = format!(
            "in x: f32[] = [-2.0, 0.0, 100.0, 3.0, 5.0]; out y: f32[5] = 0.0; shared tile: f32[8];
            @workgroup(8) kernel k over 5 {{ let i = gid.x; let v = x[i]; {body} }}"
        );
        let (_, findings) = warpline::compile(&source)
            .unwrap()
            .check_on_cpu(&Inputs::new(), 32)
            .unwrap();
        let shown = findings.list.iter().map(|finding| {
            let code = serde_json::json!(finding.diagnostic.code);
            format!(
                "{} at {}",
                code.as_str().unwrap(),
                &source[finding.diagnostic.span.unwrap().range()]
            )
        });
        shown.collect::<Vec<_>>().join(", ")
    };
    let least = "barrier(); var m = tile[0]; for k in 1..8 { m = min(m, tile[k]); } y[i] = m;";
    let cases = [
        ("y[i] = v;".into(), ""),
        ("y[i] = x[i + 1];".into(), "out-of-bounds at x[i + 1]"),
        ("y[i + 1] = v;".into(), "out-of-bounds at y[i + 1]"),
        (
            "let before = x[i - 1]; y[i] = i > 0 ? before : v;".into(),
            "",
        ),
        ("y[i] = 1.0 + 2.0 * exp(v);".into(), "not-finite at exp(v)"),
        ("y[i] = 1.0 / (1.0 + exp(v));".into(), ""),
        ("y[i] = sqrt(v) + 1.0;".into(), "not-finite at sqrt(v)"),
        ("y[i] = select(0.0, log(v), v > 0.0);".into(), ""),
        (
            "y[i] = pow(v, 2.0);".into(),
            "undefined-value at pow(v, 2.0)",
        ),
        ("y[i] = pow(abs(v), 2.0);".into(), ""),
        (
            "y[i] = subgroup_shuffle(v, 200);".into(),
            "undefined-value at subgroup_shuffle(v, 200)",
        ),
        (
            format!("if i < 5 {{ tile[i] = v + 3.0; }} {least}"),
            "unwritten-read at tile[k]",
        ),
        (format!("tile[i] = i < 5 ? v : 1000.0; {least}"), ""),
        (
            "if i < 5 { tile[i] = v; } barrier(); y[i] = tile[i];".into(),
            "",
        ),
        (
            "y[i] = subgroup_add(i < 5 ? v : 0.0);".into(),
            "depends-on-subgroups at subgroup_add(i < 5 ? v : 0.0)",
        ),
        ("y[i] = workgroup.sum(i < 5 ? v : 0.0);".into(), ""),
        ("if i < 5 { atomic_add(y[0], v * 0.1); }".into(), ""),
        (
            "if i < 5 { atomic_store(y[0], v); }".into(),
            "depends-on-order at atomic_store(y[0], v)",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(codes(&body), expected, "{body}");
    }
}

#[test]
fn many_notes_are_counted_and_not_listed() {
    let reads: String = (0..2000)
        .map(|line| format!("y[{line}] = x[{line} + 1];\n"))
        .collect();
    let listed = findings(&format!(
        "in x: u32[] = [1]; out y: u32[2000]; @workgroup(1) kernel k over 1 {{ {reads} }}"
    ));
    assert_eq!(listed.lines().count(), 51);
    assert!(listed.contains("not listed: 1950 more notes"), "{listed}");
}

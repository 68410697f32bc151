//! Each race's hint, followed to the letter, gives a program that compiles, has no race and is right.

use warpline::{Code, Inputs};

/// `frame` has `BODY` where the `racy` code stands, or the `mended` code. It leaves `y[0]`.
fn follow(frame: &str, racy: &str, advice: &[&str], mended: &str, expected: u32) {
    let check = |body: &str| {
        let compiled = warpline::compile(&frame.replace("BODY", body));
        compiled.unwrap().check_on_cpu(&Inputs::new(), 32).unwrap()
    };
    let (_, findings) = check(racy);
    let races = findings.list.iter().map(|finding| &finding.diagnostic);
    let hints: Vec<String> = races
        .filter(|diagnostic| diagnostic.code == Code::Race)
        .filter_map(|race| race.hint.clone())
        .collect();
    let has_advice = |hint: &String| advice.iter().all(|part| hint.contains(part));
    assert!(hints.iter().any(has_advice), "{racy}: {hints:#?}");
    if advice[0].starts_with("no atomic") {
        assert!(
            hints.iter().all(|hint| !hint.contains("an atomic")),
            "{hints:#?}"
        );
    }
    let (outcome, findings) = check(mended);
    assert!(!findings.has_race(), "{mended}");
    assert_eq!(outcome.get::<u32>("y").unwrap()[0], expected, "{mended}");
}

const TILE: &str = "out y: u32[1]; shared t: u32[8];
    @workgroup(8) kernel k over 8 { let i = lid.x; t[i] = i + 1; barrier(); BODY }";
const SPLIT: &str = "read into a `let`, call `barrier();`, write, and call `barrier();` again";

#[test]
fn a_race_within_a_statement_is_split_around_the_if() {
    let advice = [SPLIT, "keep both outside the `if`"];
    follow(
        TILE,
        "for round in 0..3 { let d = 1 << round; if i >= d { t[i] += t[i - d]; } barrier(); }",
        &advice,
        "for round in 0..3 { let d = 1 << round;
            let before = i >= d ? t[i - d] : 0; barrier(); if i >= d { t[i] += before; } barrier(); }
        if i == 7 { y[0] = t[7]; }",
        36,
    );
    follow(
        TILE,
        "for round in 0..3 { let half = 4 >> round; if i < half { t[i] += t[i + half]; } }",
        &advice,
        "for round in 0..3 { let half = 4 >> round;
            let other = i < half ? t[i + half] : 0; barrier(); if i < half { t[i] += other; } barrier(); }
        if i == 0 { y[0] = t[0]; }",
        36,
    );
    follow(
        TILE,
        "for round in 0..3 { t[i] += t[i ^ (1 << round)]; barrier(); }",
        &[SPLIT],
        "for round in 0..3 { let other = t[i ^ (1 << round)]; barrier(); t[i] += other; barrier(); }
        if i == 0 { y[0] = t[0]; }",
        36,
    );
}

#[test]
fn a_barrier_goes_where_every_invocation_reaches_it() {
    follow(
        TILE,
        "if i < 4 { t[i] = 10 * i; if i == 0 { y[0] = t[3]; } }",
        &["between the two", "outside the `if`"],
        "if i < 4 { t[i] = 10 * i; } barrier(); if i == 0 { y[0] = t[3]; }",
        30,
    );
    follow(
        TILE,
        "if i >= 4 { return; } t[i] = 10 * i; if i == 0 { y[0] = t[3]; }",
        &["between the two", "leave early"],
        "if i < 4 { t[i] = 10 * i; } barrier(); if i == 0 { y[0] = t[3]; }",
        30,
    );
    follow(
        TILE,
        "var held = i; for _ in 0..3 { t[i] = held; held = t[(i + 1) % 8]; }",
        &["between the two, and another after both"],
        "var held = i; for _ in 0..3 { t[i] = held; barrier(); held = t[(i + 1) % 8]; barrier(); }
        if i == 0 { y[0] = held; }",
        3,
    );
}

#[test]
fn a_racy_sum_is_told_of_what_takes_its_type() {
    let frame = |ty: &str, total: &str| {
        format!(
            "out y: u32[1]; temp sum: {ty}[1]; temp wide: f32[1]; temp terms: u64[8];
            @workgroup(8) kernel add over 8 {{ let x = {ty}(gid.x); BODY }}
            @workgroup(1) kernel finish over 1 {{ {total} }}"
        )
    };
    let racy = "sum[0] += x;";
    follow(
        &frame("f32", "y[0] = u32(sum[0]);"),
        racy,
        &["such as `atomic_add`"],
        "atomic_add(sum[0], x);",
        28,
    );
    follow(
        &frame("f32", "y[0] = u32(sum[0]);"),
        "sum[0] = max(sum[0], x);",
        &["`atomic_max`"],
        "atomic_max(sum[0], x);",
        7,
    );
    follow(
        &frame("f16", "sum[0] = f16(wide[0]); y[0] = u32(sum[0]);"),
        racy,
        &["no atomic takes an f16", "an f32 with `atomic_add`"],
        "atomic_add(wide[0], f32(x));",
        28,
    );
    follow(
        &frame(
            "u64",
            "for k in 0..8 { sum[0] += terms[k]; } y[0] = u32(sum[0]);",
        ),
        racy,
        &["no atomic takes a u64", "a later kernel"],
        "terms[gid.x] = x;",
        28,
    );
    follow(
        &frame("vec2u", "y[0] = sum[0].x + sum[0].y;"),
        racy,
        &["`atomic_add(xs[i].x, …)`"],
        "atomic_add(sum[0].x, x.x); atomic_add(sum[0].y, x.y);",
        56,
    );
}

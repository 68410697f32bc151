//! The race finder, and the verdict on a difference.

use expect_test::expect;
use warpline::verify::{Cause, Verdict};
use warpline::{Inputs, Outcome};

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
        [tile[k]] data race on `tile[1]`: invocation 0 reads it while invocation 1, of the same workgroup, writes it (63 times) (put a `barrier();` between the two; every invocation must reach a barrier, so keep it outside the `if`)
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
fn a_difference_is_excused_only_by_a_cause_that_reaches_it() {
    let source = "in x: f32[64] = random(); out n: u32[1]; out list: u32[64]; out steps: u32[64]; \
        out own: u32[64]; out exact: u32[64]; out near: f32[64];
        kernel k over 64 {
            list[atomic_add(n[0], 1)] = gid.x;
            if x[gid.x] * x[gid.x] > 0.25 { steps[gid.x] = 1; }
            exact[gid.x] = atomic_add(own[gid.x], 1) + gid.x;
            near[gid.x] = sqrt(x[gid.x]) + 1;
        }";
    let compiled = warpline::compile(source).unwrap();
    let (cpu, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
    let judge = |name: &str, byte: usize| {
        let mut gpu: Outcome = cpu.clone();
        gpu.buffers
            .iter_mut()
            .find(|buffer| buffer.name == name)
            .unwrap()
            .bytes[byte] ^= 1;
        Verdict::of(&compiled.checked, &gpu, &cpu, &findings)
            .differences
            .pop()
            .map(|difference| (difference.cause, difference.count, difference.examples[0].0))
    };
    assert_eq!(judge("list", 8), Some((Some(Cause::AtomicOrder), 1, 2)));
    assert_eq!(judge("steps", 0), Some((Some(Cause::Rounding), 1, 0)));
    assert_eq!(judge("near", 0), None);
    assert_eq!(judge("near", 2), Some((Some(Cause::Rounding), 1, 0)));
    for name in ["n", "own", "exact"] {
        assert_eq!(judge(name, 0), Some((None, 1, 0)), "{name}");
    }
}

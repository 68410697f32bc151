//! The wording and the places of errors.

use expect_test::expect;
use warpline::Code;

/// Each error, with the text that it points at.
pub fn errors(source: &str) -> String {
    let errors = warpline::compile(source)
        .err()
        .map_or(Vec::new(), |error| error.0);
    errors
        .iter()
        .map(|error| {
            format!(
                "[{}] {error}\n",
                error.span.map_or("", |span| &source[span.range()])
            )
        })
        .collect()
}

fn in_kernel(body: &str) -> String {
    errors(&format!(
        "in xs: u32[]; inout ys: u32[]; shared tile: u32[4];\nfn wait() {{ barrier(); }}\n\
         kernel k {{\n{body}\n}}"
    ))
}

#[test]
fn the_parser_recovers_and_the_checker_goes_on() {
    let source = "in xs: u32[] = [1, 2;\nout ys: u32[len(xs)];\nkernal a {}\n\
        kernel b over 4 {\n let x = (1 + ;\n ys[x] = 1\n ys[0] = totl;\n let total = 1.5;\n ys[1] \
        = totl;\n for (var i = 0; i < 4; i++) { ys[i] = \"; }\n }\n loop { }\n ys[2] = 1 < 2 \
        < 3;\n";
    expect![[r#"
        [;] expected `,` or `]`, found `;`
        [kernal] expected a declaration, found `kernal` (did you mean `kernel`?)
        [{] this `{` is never closed
        [;] expected a value, found `;`
        [1] expected `;` after this
        [totl] nothing is named `totl`
        [totl] nothing is named `totl` (did you mean `total`?)
        [for] a loop runs over a range (write `for i in 0..n { … }`)
        ["; }] this quote is not closed on its line
        [loop] there is no `loop` (write `while true`, and leave it with `break`)
        [<] comparisons do not chain (join them with `&&`)
    "#]]
    .assert_eq(&errors(source));
}

#[test]
fn types_do_not_mix() {
    let body = "let a = 1u + 1i; ys[0] = 1.5; xs[0] = 1; let b = 1; b = 2; let c = sqrt(2u); if \
        1.5 {} let d: i32 = 3000000000; let e = vec2f(1, 2).z; ys[1.5] = 1; atomic_add(b, 1); \
        min(1, 2); let f = mni(1, 2); let g = vec3u(1, 2); break; print(\"{}\");";
    expect![[r#"
        [1u + 1i] the operands of `+` must have one type, but are u32 and i32 (convert one, as in `u32(…)`)
        [1.5] expected u32, found f32 (convert it with `u32(…)`)
        [xs] `xs` is read-only (declare it `inout` or `out`)
        [b] `b` is a `let`, and cannot be assigned to (declare it with `var`)
        [sqrt(2u)] `sqrt` works on f32 or f16, not u32 (convert it with `f32(…)`)
        [1.5] a condition is a bool or an integer, not f32 (compare it, as in `x != 0.0`)
        [3000000000] 3000000000 does not fit i32 (cast it, as in `i32(0xffffffffu)`)
        [vec2f(1, 2).z] vec2f has no component `z`
        [1.5] an index is a u32 or an i32, not f32 (convert it with `u32(…)`)
        [b] `atomic_add` works on an element of a buffer, as in `counts[i]`
        [min(1, 2);] this value is not used (store it, or name it with `let`)
        [mni] no function, kernel or op is named `mni` (did you mean `min`?)
        [vec3u(1, 2)] vec3u is made of 3 components, but 2 are given
        [break;] this is not inside a loop
        [print("{}")] this message has 1 hole, and 0 values
    "#]]
    .assert_eq(&in_kernel(body));
}

#[test]
fn declarations_are_judged() {
    let source = "const A = B; const B = A; in q: flaot[]; @binding(0) in r: u32[]; \
        in r: u32[]; fn f() -> u32 { return f(); } fn g(x: u32) -> u32 { if x { return 1; } } \
        out o: u32[r[0]]; law comutative(g); out t: f32[]; in w: bytes; run { scan.inclusiv(r, o); \
        scan.inclusive(r, t); scan.inclusive(o, o); scan.inclusive(w, o); scan.inclusive(r); }";
    expect![[r#"
        [A] `A` is defined by way of itself
        [flaot] `flaot` is not a type of value
        [r] `r` is declared twice
        [f] `f` calls itself (nothing recurses; use a loop)
        [g] `g` can reach its end without returning a u32
        [r[0]] a buffer's contents can only be used in a kernel or a function
        [comutative(g)] there is no law `comutative` (did you mean `commutative`?)
        [scan.inclusiv] no function, kernel or op is named `scan.inclusiv` (did you mean `scan.inclusive`?)
        [t] `scan.inclusive` needs a buffer of u32 for `totals`, not one of f32
        [o] `scan.inclusive` writes to `totals`, so it cannot also be another argument (add a `temp`)
        [w] `scan.inclusive` needs a buffer of u32 for `xs`, not one of bytes
        [scan.inclusive(r)] `scan.inclusive` needs a buffer for `totals` (it takes `scan.inclusive(xs, totals)`)
    "#]]
    .assert_eq(&errors(source));
}

#[test]
fn barriers_need_uniform_control_flow() {
    let refused = [
        "if lid.x == 0 { barrier(); }",
        "if gid.x >= len(xs) { return; } barrier();",
        "for i in 0..xs[lid.x] { wait(); }",
        "if tile[0] > 0 { barrier(); }",
        "ys[1] = 1; if ys[0] > 0 { barrier(); }",
        "for i in 0..4 { barrier(); if lid.x == i { break; } }",
        "for i in 0..4 { if lid.x == i { continue; } barrier(); }",
        "var n = 1; for i in 0..4 { if n > 0 { barrier(); } n = lid.x; }",
        "var n = 0; if lid.x > 0 { n = 1; } if n > 0 { barrier(); }",
        "let x = lid.x > 0 && subgroup_any(true);",
        "if atomic_add(ys[0], 1) > 0 { barrier(); }",
        "let x = workgroup_uniform_load(tile[lid.x]);",
        "while xs[lid.x] { barrier(); }",
        "while true { wait(); if local_index == 0 { break; } }",
        "for i in 0..4 by lid.x { barrier(); }",
        "for i in 0..4 { switch lid.x { case 0 { continue; } } barrier(); }",
    ];
    let allowed = [
        "if wid.x == 0 { barrier(); }",
        "var n = group_size.x; while n > 1 { barrier(); n /= 2; }",
        "var n = lid.x; while n > 1 { n /= 2; } barrier();",
        "switch wid.x { case 0 { barrier(); } }",
        "for i in 0..4 { switch lid.x { case 0 { break; } } barrier(); }",
        "for i in 0..len(xs) + xs[wid.x] + ys[0] { wait(); }",
        "if lid.x == 0 { tile[0] = 1; } barrier();",
        "for i in 0..4 { if lid.x == i { break; } } barrier();",
        "var n = 2; for i in 0..n { barrier(); } n = lid.x;",
        "var n = lid.x; n = 2; if n > 0 { barrier(); }",
        "if workgroup_uniform_load(tile[0]) > 0 { barrier(); }",
    ];
    refused.iter().for_each(|body| {
        assert!(
            in_kernel(body).contains("only part of a workgroup"),
            "{body}"
        )
    });
    allowed
        .iter()
        .for_each(|body| assert_eq!(in_kernel(body), "", "{body}"));
}

fn codes(source: &str) -> Vec<Code> {
    warpline::compile(source).err().map_or(Vec::new(), |error| {
        error.0.iter().map(|error| error.code).collect()
    })
}

#[test]
fn a_negative_literal_never_turns_huge_unseen() {
    let kernel =
        |body| format!("in xs: u32[]; out y: f32[1]; kernel k {{ let n = xs[0]; {body} }}");
    for body in [
        "if n > -1 {}",
        "for d in -1..n {}",
        "let m = max(n, -1);",
        "y[0] = f32(-n);",
        "let q = n / -2;",
        "var best = 0; best = -1;",
        "y[0] = f32(n > 1 ? -1 : n);",
        "for d in -n / 2..2 {}",
        "y[0] = f32(max(-n, 0));",
        "y[0] = f32(1 + -n);",
        "let lo = -n; for d in lo..2 {}",
        "y[0] = f32(n * -2);",
        "y[0] = f32(-n + 1);",
        "let g = gcd(-4, 6);",
        "if n < 1 << 32 {}",
        "if n < 100000 * 100000 {}",
        "let m = n & ((1 << 32) - 1);",
    ] {
        assert_eq!(codes(&kernel(body)), [Code::TypeMismatch], "{body}");
    }
    for body in [
        "let m = n + -1;",
        "var best: u32 = 0; best = -1;",
        "var sum = 0; sum += -1;",
        "if n == -1u {}",
        "if i32(n) > -1 {}",
        "let none: u32 = -1; let m = min(n, none);",
        "y[0] = f32(n & -n);",
        "y[0] = f32(u32(-n)) + f32(-n % 16);",
        "y[0] = f32(-n + gid.x);",
        "if u64(n) < 1 << 32 {}",
    ] {
        assert_eq!(codes(&kernel(body)), [], "{body}");
    }
}

#[test]
fn variables_have_a_limit() {
    let array = |at| {
        format!("var b{at}: vec4f[2047]; b{at}[x[0]] = vec4f(1); y[gid.x] += u32(b{at}[x[1]].x);")
    };
    let kernel = |count| {
        format!(
            "in x: u32[]; out y: u32[64]; kernel k {{ {} }}",
            (0..count).map(array).collect::<String>()
        )
    };
    assert_eq!(codes(&kernel(2)), []);
    assert_eq!(codes(&kernel(8)), [Code::PastLimit]);
    assert!(errors(&kernel(8)).contains("the limit of 65536"));
}

#[test]
fn the_depth_of_calls_does_not_depend_on_their_order() {
    let deepest = |is_reversed: bool| {
        let chain = |depth: usize| {
            let mut items = vec!["fn f0() -> u32 { return 1; }".to_string()];
            items.extend(
                (1..depth).map(|at| format!("fn f{at}() -> u32 {{ return f{}() + 1; }}", at - 1)),
            );
            items.push(format!(
                "out y: u32[1]; kernel k {{ y[0] = f{}(); }}",
                depth - 1
            ));
            if is_reversed {
                items.reverse();
            }
            items.join("\n")
        };
        (1..500)
            .find(|&depth| codes(&chain(depth)).contains(&Code::PastLimit))
            .unwrap()
    };
    assert_eq!(deepest(false), deepest(true));
}

#[test]
fn a_faulty_declaration_gets_one_error_that_names_the_cause() {
    let source = "struct S { a: u32 } shared s: S; in xs: u64[] = 1..=256;";
    expect![[r#"
        [s] workgroup memory needs a length (it is an array, so one value is `S[1]`)
        [1..=256] a range fills a buffer of u32, i32, f32 or f16, not one of u64 (list the values, use `random()`, or fill it in a kernel)
    "#]]
    .assert_eq(&errors(source));
}

#[test]
fn a_condition_in_run_only_reads() {
    let source = "out y: u32[4];
        fn bump() -> u32 { y[0] += 1; return y[0]; }
        fn outer() -> u32 { return bump(); }
        fn cut(xs: &u32[]) -> bool { truncate(xs, 1); return true; }
        fn look() -> u32 { return y[0]; }
        run { while outer() < 3 {} assert(cut(y)); if look() == 0 {} }";
    expect![[r#"
        [outer()] this call changes `y`, but a condition or an assertion in `run` only reads (call it in a kernel, and test what that leaves in a buffer)
        [cut(y)] this call changes `y`, but a condition or an assertion in `run` only reads (call it in a kernel, and test what that leaves in a buffer)
    "#]]
    .assert_eq(&errors(source));
}

#[test]
fn no_decision_in_run_rests_on_an_upper_bound() {
    for decision in [
        "let n = len(y); if n == 1 { cut(); }",
        "let n = len(y); assert(n == 1);",
        "switch len(y) { case 1 { cut(); } }",
    ] {
        let source = format!(
            "out y: u32[4]; @workgroup(1) kernel cut over 1 {{ truncate(y, 1); }} run {{ cut(); {decision} }}"
        );
        let ran = warpline::compile(&source)
            .unwrap()
            .run_on_cpu(&warpline::Inputs::new());
        assert!(
            ran.is_err_and(|error| error.has(Code::Misplaced)),
            "{decision}"
        );
    }
}

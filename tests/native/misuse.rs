//! The errors for wrong uses of structs, loops, switches, references and halves.

use expect_test::expect;

use crate::diagnostics::errors;

const DECLARATIONS: &str = "struct Pair { key: u32, value: f32 }
    in xs: u32[]; inout ys: u32[]; inout ps: Pair[]; inout hs: f16[];
    fn first(of: &u32[]) -> u32 { return of[0]; }
    fn put(to: &u32[]) { to[0] = 1; }";

/// Each is compiled alone, and must be refused.
fn items(sources: &[impl AsRef<str>]) -> String {
    let mut text = String::new();
    for source in sources.iter().map(AsRef::as_ref) {
        let found = errors(&format!("{DECLARATIONS}\n{source}"));
        assert_ne!(found, "", "{source}");
        text += &found;
    }
    text
}

fn statements(bodies: &[&str]) -> String {
    let kernel = |body| format!("kernel k {{ {body} }}");
    items(&bodies.iter().map(kernel).collect::<Vec<_>>())
}

#[test]
fn declaring_structs() {
    expect![[r#"
        [a] `a` is declared twice
        [P] a struct has at least one field
        [P] `P` holds itself
        []] this array needs a length (give it one; a parameter takes a whole buffer as in `&u32[]`)
        [u32] only a parameter of a function can be a reference (use the buffer by its name)
        [bytes] `bytes` is not a type of value (a buffer can be `bytes`, and each of its elements is read as a `u32`)
        [vec2f] `vec2f` is already a type
        [first] `first` is already a function or a kernel
        [struct] `struct` goes outside kernels
        [0] expected Pair, found u32
        [w] the size of the arrays and structs in params, 8000 bytes, is past the limit of 4096 (use an `in` buffer)
    "#]].assert_eq(&items(&[
        "struct P { a: u32, a: f32 }",
        "struct P {}",
        "struct P { q: Q } struct Q { p: P[2] }",
        "struct P { a: u32[] }",
        "struct P { a: &u32[] }",
        "struct P { a: bytes }",
        "struct vec2f { a: u32 }",
        "struct first { a: u32 }",
        "kernel k { struct P {} }",
        "in w: Pair[2] = random(min: 0, max: Pair());",
        "param w: f32[2000];",
    ]));
}

#[test]
fn using_structs_and_arrays() {
    expect![[r#"
        [Pair(1)] Pair has 2 fields, but is given 1 (give `key`, `value`, or write `Pair()` for zeros)
        [key: 2] this field is given twice
        [valeu: 2] Pair has no field `valeu` (did you mean `value`?)
        [Pair] nothing is named `Pair` (it is a struct; make a value of it with `Pair(…)`)
        [Pair() == Pair()] `==` works on bool, u32, i32, f32, u64 or f16, not Pair (use its fields, one at a time)
        [kye] Pair has no field `kye` (did you mean `key`?)
        [ps] `ps` is a buffer, not a value (take an element with `ps[i]`, or its length with `len(ps)`)
        [ps[0][0]] Pair cannot be indexed (name a field, as in `.key`)
        [p] `p` is a `let`, and cannot be assigned to (declare it with `var`)
        [ps[0] += 1;] the operands of `+` must have one type, but are Pair and u32
        [ps[0]] a condition is a bool or an integer, not Pair (test one of its parts)
        [atomic_add(ps[0], 1)] `atomic_add` works on u32, i32 or f32, not Pair (name one number in it, as in `xs[i].x`)
        [atomic_or(ps[0].value, 1)] `atomic_or` works on u32 or i32, not f32
        [[[1, 2], [3, 4], [5, 6]]] expected u32[2][3], found u32[3][2]
        [[[1, 2], [3]]] the elements of an array must have one type, but are u32[2] and u32[1]
    "#]].assert_eq(&statements(&[
        "let p = Pair(1);",
        "let p = Pair(key: 1, key: 2);",
        "let p = Pair(key: 1, valeu: 2);",
        "let p = Pair;",
        "let p = Pair() == Pair();",
        "let p = ps[0].kye;",
        "let p = ps.key;",
        "let p = ps[0][0];",
        "let p = Pair(); p.key = 1;",
        "ps[0] += 1;",
        "if ps[0] {}",
        "atomic_add(ps[0], 1);",
        "atomic_or(ps[0].value, 1);",
        "var g: u32[2][3] = [[1, 2], [3, 4], [5, 6]];",
        "let g = [[1, 2], [3]];",
    ]));
    let braces = statements(&["let p = Pair { key: 1, value: 2 };"]);
    assert!(
        braces.starts_with("[{] a struct's fields go in parentheses"),
        "{braces}"
    );
}

#[test]
fn loops() {
    expect![[r#"
        [1.5] a condition is a bool or an integer, not f32 (compare it, as in `x != 0.0`)
        [ys] expected `{`, found `ys`
        [loop] there is no `loop` (write `while true`, and leave it with `break`)
        [do] there is no `do` (write `while true`, and leave it with `break`)
        [barrier()] only part of a workgroup may reach this barrier (move it out of the condition, and do not leave early before it)
        [0] a step of 0 would never reach the end
        [0.5] a step is a u32 or an i32, not f32 (count with integers, and scale the counter)
        [step] a loop's step follows `by` (write `for i in 0..n by 2`)
        [-xs[0]] this goes below zero, but is a u32 here, so it would be huge (convert the unsigned value, as in `i32(n)`; if it is meant to wrap, write `-1u` or `0u - n`)
    "#]].assert_eq(&statements(&[
        "while 1.5 {}",
        "while xs[0] ys[0] = 1;",
        "loop { break; }",
        "do {}",
        "var n = 0; while n < 3 { barrier(); n += lid.x; }",
        "for i in 0..4 by 0 {}",
        "for i in 0..4 by 0.5 {}",
        "for i in 0..4 step 2 {}",
        "for i in 4..0 by -xs[0] {}",
    ]));
}

#[test]
fn switches() {
    expect![[r#"
        [1.5] a switch is on a u32 or an i32, not f32 (use `if`)
        [1] this value already has a case
        [default ] a switch has only one `default`
        [xs[1]] a case must be constant (use `if`, or declare it with `const`)
        [1i] expected u32, found i32 (convert it with `u32(…)`)
        [ys] expected `{`, found `ys`
        [default] nothing is named `default` (in a switch, `default` has a block of its own)
        [ys[0] = 1;] a switch holds only cases (write `case 1, 2 { … }` or `default { … }`)
        [continue;] this is not inside a loop
        [fallthrough] nothing is named `fallthrough` (no case falls through; list its values, as in `case 1, 2`)
        [storage_barrier()] only part of a workgroup may reach this barrier (move it out of the condition, and do not leave early before it)
        [barrier()] only part of a workgroup may reach this barrier (move it out of the condition, and do not leave early before it)
        [case 1 {}] this is not directly inside a switch
    "#]].assert_eq(&statements(&[
        "switch 1.5 { default {} }",
        "switch xs[0] { case 1 {} case 2, 1 {} }",
        "switch xs[0] { default {} default {} }",
        "switch xs[0] { case xs[1] {} }",
        "switch xs[0] { case 1i {} }",
        "switch xs[0] { case 1: ys[0] = 1; }",
        "switch xs[0] { case 1, default {} }",
        "switch xs[0] { ys[0] = 1; }",
        "switch xs[0] { case 1 { continue; } }",
        "switch xs[0] { case 1 { fallthrough; } }",
        "switch lid.x { case 0 { storage_barrier(); } }",
        "switch wid.x { default { if lid.x { break; } barrier(); } }",
        "case 1 {}",
    ]));
    expect![[r#"
        [f] `f` can reach its end without returning a u32
        [g] `g` can reach its end without returning a u32
    "#]]
    .assert_eq(&items(&[
        "fn f(x: u32) -> u32 { switch x { case 1 { return 1; } } }",
        "fn g(x: u32) -> u32 { switch x { default { if x { break; } return 1; } } }",
    ]));
}

#[test]
fn references() {
    expect![[r#"
        [ps] expected a buffer of u32, found one of Pair
        [&] expected a value, found `&` (a buffer is passed by its name alone)
        [own] expected a buffer, workgroup memory or a constant table, found u32[2] (pass one by its name; a parameter without `&` takes an array by value)
        [to] `to` stands for `xs`, which is read-only (declare it `inout` or `out`)
        [u32] only a parameter of a function can be a reference (use the buffer by its name)
        [&u32] a reference is to a buffer or a workgroup array, of any length (write it as in `&u32[]`)
        []] this array needs a length (give it one; a parameter takes a whole buffer as in `&u32[]`)
        [x] `x` is a whole buffer, and cannot be assigned to (assign to an element, as in `xs[i] = …`)
        [f(x)] `f` calls itself (nothing recurses; use a loop)
        [nothing] nothing is named `nothing`
    "#]].assert_eq(&items(&[
        "kernel k { let a = first(ps); }",
        "kernel k { let a = first(&xs); }",
        "kernel k { var own: u32[2]; let a = first(own); }",
        "kernel k { put(xs); }",
        "kernel k { let r: &u32[] = xs; }",
        "fn f(x: &u32) {}",
        "fn f(x: u32[]) {}",
        "fn f(x: &u32[]) { x = 1; }",
        "fn f(x: &u32[]) { f(x); }",
        "fn uncalled(x: &u32[]) { x[0] = nothing; }",
    ]));
}

#[test]
fn halves_and_built_ins() {
    expect![[r#"
        [65520.0] this does not fit an f16 (the greatest is 65504; convert the other value with `f32(…)`)
        [70000h] this does not fit an f16
        [70000] 70000 does not fit f16 (the greatest is 65504)
        [ps[0].value] expected f16, found f32 (convert it with `f16(…)`)
        [hs[0] + ps[0].value] the operands of `+` must have one type, but are f16 and f32 (convert one, as in `f32(…)`)
        [bitcast<u32>(hs[0])] the bits of f16 cannot be read as u32 (a `vec2h` has the bits of a `u32`)
        [atomic_add(hs[0], 1)] `atomic_add` works on u32, i32 or f32, not f16 (gather in an f32, and convert the total)
        [vec3f(1, 2, 3)] expected vec2f, found vec3f
        [quantize_to_f16(1u)] `quantize_to_f16` works on f32 or f16, not u32 (convert it with `f32(…)`)
        [group_size.x] an array's length must be constant (it can use literals, constants and functions without loops)
    "#]].assert_eq(&statements(&[
        "hs[0] = 65520.0;",
        "hs[0] = 70000h;",
        "hs[0] = 70000;",
        "hs[0] = ps[0].value;",
        "let a = hs[0] + ps[0].value;",
        "let a = bitcast<u32>(hs[0]);",
        "atomic_add(hs[0], 1);",
        "let a = pack2x16float(vec3f(1, 2, 3));",
        "let a = quantize_to_f16(1u);",
        "var a: u32[group_size.x];",
    ]));
}

#[test]
fn stages_and_run() {
    expect![[r#"
        [f] a stage cannot fail, so it has no `while`; use `for` with `break`
        [ys[0]] in `run`, only a condition can read a buffer (test it in an `if`, a `while` or an `assert`, or read it in a kernel)
        [ys[0]] in `run`, only a condition can read a buffer (test it in an `if`, a `while` or an `assert`, or read it in a kernel)
        [gid] `gid` can only be used in a kernel or a function
        [ys[0]] `atomic_add` can only be used in a kernel or a function
    "#]].assert_eq(&items(&[
        "fragment f() -> (c: vec4f) { while true {} }",
        "run { let a = ys[0]; }",
        "run { for i in 0..ys[0] {} }",
        "run { if gid.x > ys[0] {} }",
        "run { if atomic_add(ys[0], 1) {} }",
    ]));
}

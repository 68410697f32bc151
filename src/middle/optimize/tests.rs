//! What each pass does to a small program, as a diff of its WGSL, and what the verifier says when a
//! pass goes wrong.
//!
//! `UPDATE_EXPECT=1` rewrites the expected text.

use expect_test::{Expect, expect};

use super::*;
use crate::back::wgsl::lower;
use crate::front::library::Library;
use crate::front::syntax::parse_program;
use crate::ir::Type;
use crate::middle::check::check;
use crate::middle::typed::{Id, Kind, StmtKind};

const BUFFERS: &str = "in xs: u32[]; out ys: u32[len(xs)];";

/// A program whose one kernel has this body, and calls `gid.x` `i`.
fn kernel(body: &str) -> String {
    format!("{BUFFERS} kernel k over len(xs) {{ let i = gid.x; {body} }}")
}

/// The pass whose name begins so, and a program's module as that pass finds it.
fn before(name: &str, source: &str) -> (&'static Pass, Module) {
    let mut module = check(
        &parse_program(source).unwrap(),
        Library::standard(),
        Default::default(),
    )
    .unwrap();
    let position = PASSES
        .iter()
        .position(|pass| pass.name.starts_with(name))
        .unwrap();
    for pass in &PASSES[..position] {
        pass.apply(&mut module);
    }
    (&PASSES[position], module)
}

/// The kernels of a module's WGSL, and the memory that they use. The functions that guard accesses
/// would only be noise.
fn kernels(module: &Module) -> String {
    let (mut text, mut is_in_kernel) = (String::new(), false);
    for line in lower(module, true).code.lines() {
        is_in_kernel |= line.starts_with("@compute");
        if is_in_kernel || line.contains("var<storage") || line.starts_with("const ") {
            text.extend([line, "\n"]);
        }
        is_in_kernel &= line != "}";
    }
    text
}

/// The lines that a pass takes away and adds, with their neighbours.
fn diff(name: &str, source: &str) -> String {
    let (pass, mut module) = before(name, source);
    let old = kernels(&module);
    pass.apply(&mut module);
    let diff = similar::TextDiff::from_lines(&old, &kernels(&module))
        .unified_diff()
        .context_radius(1)
        .to_string();
    diff.lines()
        .skip(1)
        .flat_map(|line| [if line.starts_with("@@") { "..." } else { line }, "\n"])
        .collect()
}

#[track_caller]
fn changes(name: &str, source: &str, expected: Expect) {
    let diff = diff(name, source);
    assert!(!diff.is_empty(), "the pass changed nothing");
    expected.assert_eq(&diff);
}

#[track_caller]
fn leaves_alone(name: &str, source: &str) {
    assert_eq!(diff(name, source), "");
}

#[test]
fn folding_works_out_constants_by_our_rules() {
    let body = "ys[i] = i + (2 + 3 * 4); ys[i] ^= 7 / 0 + (1u << 33); ys[i] |= true ? i : 9;";
    changes(
        "fold",
        &kernel(body),
        expect![[r#"
                 let i = gid.x;
            -    store_ys(i, i + (2u + 3u * 4u));
            -    store_ys(i, load_ys(i) ^ (div_u32(7u, 0u) + (1u << 1u)));
            -    store_ys(i, load_ys(i) | select(9u, i, true));
            +    store_ys(i, i + 14u);
            +    store_ys(i, load_ys(i) ^ 2u);
            +    store_ys(i, load_ys(i) | i);
             }
        "#]],
    );
    leaves_alone("fold", &kernel("ys[i] = i + 0;"));
}

#[test]
fn simplifying_drops_and_weakens_integer_operations() {
    changes(
        "simplify",
        &kernel("let a = (i + 0) * 1; let b = a / 8; let c = a % 8; ys[i] = b ^ c;"),
        expect![[r#"
             let i = gid.x;
        -    let a = (i + 0u) * 1u;
        -    let b = a / 8u;
        -    let c = a % 8u;
        +    let a = i;
        +    let b = a >> 3u;
        +    let c = a & 7u;
             store_ys(i, b ^ c);
    "#]],
    );
    leaves_alone("simplify", &kernel("ys[i] = u32(i32(i) / 8) + i / 7;"));
    leaves_alone(
        "simplify",
        &kernel("ys[i] = bitcast<u32>(bitcast<f32>(xs[i]) + 0.0);"),
    );
}

#[test]
fn pruning_drops_what_is_dead_but_keeps_its_effects() {
    let body = "let unused = xs[i] * 3; let old = atomic_add(ys[0], 1); \
        if 1 > 2 { atomic_add(ys[1], i); }";
    changes(
        "remove dead",
        &kernel(body),
        expect![[r#"
            -@group(0) @binding(0) var<storage, read> xs: array<u32>;
             @group(0) @binding(1) var<storage, read_write> ys: array<atomic<u32>>;
             @compute @workgroup_size(64)
            -fn k(@builtin(global_invocation_id) slice_gid: vec3u) {
            -    let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
            -    let i = gid.x;
            -    let unused = load_xs(i) * 3u;
            -    let old = atomic_add_ys(0u, 1u);
            -    if false {
            -        atomic_add_ys(1u, i);
            -    }
            +fn k() {
            +    atomic_add_ys(0u, 1u);
             }
        "#]],
    );
    leaves_alone(
        "remove dead",
        &kernel("var last = 0; for k in 0..i { ys[i] += last; last = k; }"),
    );
}

#[test]
fn only_hardware_gets_many_branches_in_one_loop() {
    let body = "for a in 0..xs[0] { for k in 0..8 { if xs[k] > a { ys[i] += k; } } }";
    let (pass, mut module) = before("unroll", &kernel(body));
    for (takes_any_loop, loops) in [(false, 2), (true, 1)] {
        module.takes_any_loop = takes_any_loop;
        pass.apply(&mut module);
        assert_eq!(kernels(&module).matches("for (").count(), loops);
    }
}

#[test]
fn unrolling_writes_out_a_short_loop() {
    changes(
        "unroll",
        &kernel("var sum = 0; for k in 1..4 { sum += xs[i + k]; } ys[i] = sum;"),
        expect![[r#"
             var sum = 0u;
        -    for (var k_2 = 1u; k_2 < 4u; k_2++) {
        -        sum += load_xs(i + k_2);
        -    }
        +    let k_2 = 1u;
        +    sum += load_xs(i + k_2);
        +    let k_3 = 2u;
        +    sum += load_xs(i + k_3);
        +    let k_4 = 3u;
        +    sum += load_xs(i + k_4);
             store_ys(i, sum);
    "#]],
    );
    leaves_alone("unroll", &kernel("for k in 0..9 { ys[i] += k; }"));
    leaves_alone(
        "unroll",
        &kernel("for k in 0..3 { if xs[k] == 0 { break; } ys[i] += k; }"),
    );
}

#[test]
fn fusing_turns_a_temp_into_a_variable() {
    let passes = |index: &str| {
        format!(
            "{BUFFERS} temp doubled: u32[len(xs)];
            kernel double over len(xs) {{ doubled[gid.x] = xs[gid.x] * 2; }}
            kernel add over len(xs) {{ ys[gid.x] = doubled[{index}] + 1; }}"
        )
    };
    changes(
        "fuse",
        &passes("gid.x"),
        expect![[r#"
             @group(0) @binding(1) var<storage, read_write> ys: array<u32>;
            -@group(0) @binding(2) var<storage, read_write> doubled: array<u32>;
            -@group(0) @binding(2) var<storage, read> doubled_in: array<u32>;
            -@compute @workgroup_size(64)
            -fn double(@builtin(global_invocation_id) slice_gid: vec3u) {
            -    let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
            -    store_doubled(gid.x, load_xs(gid.x) * 2u);
            -}
             @compute @workgroup_size(64)
            -fn add(@builtin(global_invocation_id) slice_gid: vec3u) {
            +fn double_add(@builtin(global_invocation_id) slice_gid: vec3u) {
                 let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
            -    store_ys(gid.x, load_doubled_in(gid.x) + 1u);
            +    var doubled = 0u;
            +    doubled = select(0u, load_xs(gid.x) * 2u, gid.x < launch.doubled_len);
            +    store_ys(gid.x, doubled + 1u);
             }
        "#]],
    );
    leaves_alone("fuse", &passes("gid.x + 1"));
}

#[test]
fn sharing_reuses_a_value_that_is_in_view_and_cannot_have_changed() {
    changes(
        "share",
        &kernel("let next = i + 1; ys[i + 1] = xs[i] * xs[i] + next;"),
        expect![[r#"
                 let next = i + 1u;
            -    store_ys(i + 1u, load_xs(i) * load_xs(i) + next);
            +    let xs_value = load_xs(i);
            +    store_ys(next, xs_value * xs_value + next);
             }
        "#]],
    );
    leaves_alone("share", &kernel("ys[i] = ys[i] + 1; ys[i] = ys[i] * 3;"));
    leaves_alone(
        "share",
        &kernel("if i > 3 { ys[i] = xs[i]; } ys[i] += xs[i];"),
    );
}

#[test]
fn tabulating_replaces_a_costly_function_of_a_byte() {
    let of_byte = |value: &str| {
        format!(
            "in text: bytes; out ys: u32[len(text)]; kernel k over len(text) {{ let c = \
             text[gid.x]; ys[gid.x] = {value}; }}"
        )
    };
    let costly = "(((((c * 3 + 1) * 5 + 2) * 7 + 3) * 9 + 4) * 11 + 5) * 13 + 6";
    changes(
        "tabulate",
        &of_byte(costly),
        expect![[r#"
             @group(0) @binding(1) var<storage, read_write> ys: array<u32>;
            +const by_byte = array<u32, 256>(
             @compute @workgroup_size(64)
            ...
                 let c = load_text(gid.x);
            -    store_ys(gid.x, (((((c * 3u + 1u) * 5u + 2u) * 7u + 3u) * 9u + 4u) * 11u + 5u) * 13u + 6u);
            +    store_ys(gid.x, load_by_byte(c));
             }
        "#]],
    );
    leaves_alone("tabulate", &of_byte("c * 3 + 1"));
    leaves_alone("tabulate", &of_byte(&costly.replace("+ 2", "+ gid.x")));
}

#[test]
fn coarsening_gives_an_invocation_several_elements() {
    changes(
        "coarsen",
        &kernel("ys[i] = xs[i] + 1;"),
        expect![[r#"
            -@group(0) @binding(0) var<storage, read> xs: array<u32>;
            -@group(0) @binding(1) var<storage, read_write> ys: array<u32>;
            -@compute @workgroup_size(64)
            +@group(0) @binding(0) var<storage, read> xs: array<vec4u>;
            +@group(0) @binding(1) var<storage, read_write> ys: array<vec4u>;
            +@compute @workgroup_size(256)
             fn k(@builtin(global_invocation_id) slice_gid: vec3u) {
            -    let gid = slice_gid + launch.first_group * vec3u(64, 1, 1);
            -    let i = gid.x;
            -    store_ys(i, load_xs(i) + 1u);
            +    let gid = slice_gid + launch.first_group * vec3u(256, 1, 1);
            +    let first = gid.x * 4u;
            +    if first > launch.last_gid {
            +        return;
            +    }
            +    let xs_part = load4_xs(gid.x);
            +    var ys_0 = 0u;
            +    var ys_1 = 0u;
            +    var ys_2 = 0u;
            +    var ys_3 = 0u;
            +    if first + 3u > launch.last_gid {
            +        let ys_part = load4_ys(gid.x);
            +        ys_0 = ys_part.x;
            +        ys_1 = ys_part.y;
            +        ys_2 = ys_part.z;
            +        ys_3 = ys_part.w;
            +    }
            +    ys_0 = xs_part.x + 1u;
            +    let own = first + 1u;
            +    if own <= launch.last_gid {
            +        ys_1 = xs_part.y + 1u;
            +    }
            +    let own_2 = first + 2u;
            +    if own_2 <= launch.last_gid {
            +        ys_2 = xs_part.z + 1u;
            +    }
            +    let own_3 = first + 3u;
            +    if own_3 <= launch.last_gid {
            +        ys_3 = xs_part.w + 1u;
            +    }
            +    store4_ys(gid.x, vec4u(ys_0, ys_1, ys_2, ys_3));
             }
        "#]],
    );
    leaves_alone("coarsen", &kernel("ys[i] = xs[i] + lid.x;"));
}

#[test]
fn proving_bounds_drops_the_guards_that_cannot_matter() {
    changes(
        "prove",
        &kernel("if i < len(xs) { ys[i] = xs[i] / (lid.x + 1); }"),
        expect![[r#"
                 if i < launch.xs_len {
            -        store_ys(i, div_u32(load_xs(i), lid.x + 1u));
            +        store_ys(i, xs[i] / (lid.x + 1u));
                 }
        "#]],
    );
    leaves_alone(
        "prove",
        &kernel("if i <= len(xs) { ys[i] = xs[i] / lid.x; }"),
    );
}

#[test]
fn a_barrier_is_narrowed_unless_a_written_buffer_is_on_both_sides() {
    let around = |first: &str| {
        format!(
            "shared tile: u32[64]; {}",
            kernel(&format!("{first} barrier(); ys[i] = tile[0];"))
        )
    };
    changes(
        "narrow",
        &around("tile[lid.x] = xs[i];"),
        expect![[r#"
             workgroupBarrier();
        -    storageBarrier();
             store_ys(i, tile[0u]);
    "#]],
    );
    leaves_alone("narrow", &around("tile[lid.x] = ys[i ^ 1];"));
}

#[test]
fn only_a_large_table_moves_to_a_buffer() {
    let table = |length: usize| {
        format!(
            "const T = [{}]; {}",
            vec!["7"; length].join(", "),
            kernel("ys[lid.x] = T[i % 64];")
        )
    };
    changes(
        "move large",
        &table(65),
        expect![[r#"
             @group(0) @binding(1) var<storage, read_write> ys: array<u32>;
            -const T = array<u32, 65>(
            +@group(0) @binding(2) var<storage, read> T: array<u32>;
             @compute @workgroup_size(64)
        "#]],
    );
    leaves_alone("move large", &table(64));
}

/// What the verifier says once a fault is planted in the output of a pass, which was sound until
/// then.
#[track_caller]
fn caught(name: &str, source: &str, plant: impl FnOnce(&mut Module), expected: Expect) {
    let (pass, mut module) = before(name, source);
    pass.apply(&mut module);
    assert_eq!(verify::verify(&module, Stage::Folded), Ok(()));
    plant(&mut module);
    expected
        .assert_eq(&verify::verify(&module, Stage::Folded).expect_err("the fault slipped through"));
}

/// The first node of the first kernel that is wanted.
fn find(module: &Module, is_wanted: impl Fn(Id) -> bool) -> Id {
    let mut nodes = Vec::new();
    module.each_node_in(&module.kernels[0].body, &mut |id| nodes.push(id));
    nodes
        .into_iter()
        .find(|&id| is_wanted(id))
        .expect("the kernel has such a node")
}

fn mark_load_in_bounds(module: &mut Module) {
    let load = find(module, |id| matches!(module[id].kind, Kind::Load(_)));
    module[load].in_bounds = true;
}

#[test]
fn the_verifier_catches_a_bound_that_is_off_by_one() {
    caught(
        "prove",
        &kernel("if i <= len(xs) { ys[i] = xs[i] + lid.x; }"),
        mark_load_in_bounds,
        expect!["in `k`, a node is marked in bounds without a proof"],
    );
}

#[test]
fn the_verifier_catches_a_shared_value_that_is_declared_too_late() {
    let declare_after_use = |module: &mut Module| {
        let body = &mut module.kernels[0].body;
        let shared = body
            .iter()
            .rposition(|stmt| matches!(stmt.kind, StmtKind::Let(..)))
            .unwrap();
        body.swap(shared, shared + 1);
    };
    caught(
        "share",
        &kernel("ys[i] = xs[i] * xs[i];"),
        declare_after_use,
        expect!["in `k`, a variable is read out of view"],
    );
}

#[test]
fn the_verifier_catches_a_fold_to_the_wrong_type_under_any_operator() {
    let make_signed = |module: &mut Module| {
        let folded = find(module, |id| module.constant(id) == Some(&[5]));
        module[folded].ty = Type::I32;
    };
    let uses = [
        "i + #",
        "i * #",
        "abs_diff(i, #)",
        "u32(i < #)",
        "# << i",
        "i << #",
        "i > 9 ? # : i",
        "vec2u(i, #)[i]",
        "vec2u(i)[#]",
        "subgroup_add(#)",
        "atomic_add(ys[0], #)",
    ];
    for value in uses {
        let (pass, mut module) = before(
            "fold",
            &kernel(&format!("ys[i] = {};", value.replace('#', "(2u + 3u)"))),
        );
        pass.apply(&mut module);
        make_signed(&mut module);
        let fault = verify::verify(&module, Stage::Folded).expect_err(value);
        assert!(fault.contains("type"), "{value}: {fault}");
    }
}

#[test]
fn the_verifier_catches_an_unrolled_copy_that_keeps_its_variable() {
    let repeat_declaration = |module: &mut Module| {
        let body = &mut module.kernels[0].body;
        let copies: Vec<usize> = (0..body.len())
            .filter(|&at| matches!(body[at].kind, StmtKind::Let(..)))
            .collect();
        body[copies[2]] = body[copies[1]].clone();
    };
    caught(
        "unroll",
        &kernel("for k in 0..2 { let x = xs[k]; ys[i] += x; }"),
        repeat_declaration,
        expect!["in `k`, a variable is declared twice"],
    );
}

#[test]
fn the_verifier_catches_a_usage_that_pruning_left_too_small() {
    let forget_barrier = |module: &mut Module| module.kernels[0].usage.barriers = false;
    caught(
        "remove dead",
        &kernel("barrier(); ys[i] = 1;"),
        forget_barrier,
        expect!["in `k`, the usage leaves something out"],
    );
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(
    expected = "unsound after careless proofs: in `k`, a node is marked in bounds without a proof"
)]
fn a_faulty_pass_is_named_as_soon_as_it_has_run() {
    let (real, mut module) = before("prove", &kernel("ys[i] = xs[i] + lid.x;"));
    let run = |module: &mut Module| {
        bounds::prove_bounds(module);
        mark_load_in_bounds(module);
    };
    Pass {
        name: "careless proofs",
        run,
        ..*real
    }
    .apply(&mut module);
}

//! Layouts and halves, against independent implementations.

use half::f16;
use naga::proc::Layouter;
use naga::{Handle, TypeInner};
use warpline::gpu::block_on;
use warpline::ir::{Scalar, Type};
use warpline::{Code, Inputs};

use crate::agree::everywhere;
use crate::generator::records::Types;
use crate::gpu::{gpu, gpu_without_f16};

/// A type as a WGSL host would store it. Its structs are added to the text.
fn spelled(ty: Type, text: &mut String) -> String {
    if let Some((element, length)) = ty.as_array() {
        return format!("array<{}, {length}>", spelled(element, text));
    }
    let Some((_, fields)) = ty.as_struct() else {
        return match ty.scalar {
            Scalar::U64 => "vec2u".into(),
            Scalar::Bool => ty.of(Scalar::U32).to_string(),
            _ => ty.to_string(),
        };
    };
    let mut members = String::new();
    for (number, &(_, ty)) in fields.iter().enumerate() {
        members += &format!("m{number}: {},", spelled(ty, text));
    }
    let name = format!("S{}", text.len());
    *text += &format!("struct {name} {{ {members} }}");
    name
}

fn compare(ty: Type, theirs: Handle<naga::Type>, module: &naga::Module, layouts: &Layouter) {
    let layout = layouts[theirs];
    assert_eq!(
        [ty.size(), ty.alignment(), ty.stride()].map(|bytes| bytes as u32),
        [layout.size, layout.alignment * 1, layout.to_stride()],
        "{ty}"
    );
    let parts: Vec<(Handle<naga::Type>, u32)> = match &module.types[theirs].inner {
        TypeInner::Struct { members, .. } => members.iter().map(|it| (it.ty, it.offset)).collect(),
        TypeInner::Array { base, stride, .. } => (0..ty.part_count())
            .map(|at| (*base, at * stride))
            .collect(),
        _ => return,
    };
    assert_eq!(parts.len(), ty.each_part().count());
    for (part, (theirs, offset)) in ty.each_part().zip(parts) {
        assert_eq!(part.offset, offset as usize, "{ty}");
        compare(part.ty, theirs, module, layouts);
    }
}

#[test]
fn layouts_are_those_of_naga() {
    for seed in 0..3000 {
        let ty = Types::new(seed).aggregate(100, 3);
        let mut text = "enable f16;".to_string();
        let name = spelled(ty, &mut text);
        text += &format!("@group(0) @binding(0) var<storage> it: {name};");
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let mut layouts = Layouter::default();
        layouts.update(module.to_ctx()).unwrap();
        let (_, variable) = module.global_variables.iter().next().unwrap();
        compare(ty, variable.ty, &module, &layouts);
    }
}

/// A device with `f16` of its own may round either way, so only the others are held to this.
#[test]
fn halves_round_to_the_nearest_and_ties_to_even() {
    let mut xs = vec![65519.99, 65520.0, 1e9, f32::INFINITY, 1e-30];
    for bits in 0..f16::MAX.to_bits() {
        let [low, high] = [bits, bits + 1].map(|bits| f16::from_bits(bits).to_f32());
        let tie = low.midpoint(high);
        xs.extend([low, tie.next_down(), tie, tie.next_up()]);
    }
    xs.extend(xs.clone().iter().map(|x| -x));
    let source = "in xs: f32[]; out stored: f16[len(xs)]; out widened: f32[len(xs)];
        kernel k over len(xs) { let h = f16(xs[gid.x]); stored[gid.x] = h; widened[gid.x] = f32(h); }";
    let (compiled, inputs) = (
        warpline::compile(source).unwrap(),
        Inputs::new().with("xs", &xs),
    );
    let emulated = block_on(gpu_without_f16().run(&compiled, &inputs));
    for outcome in [compiled.run_on_cpu(&inputs), emulated].map(Result::unwrap) {
        let stored = &outcome.buffer("stored").unwrap().bytes;
        let widened = outcome.get::<f32>("widened").unwrap();
        for (at, &x) in xs.iter().enumerate() {
            let expected = f16::from_f32(x);
            assert_eq!(stored[2 * at..][..2], expected.to_le_bytes(), "{x:e}");
            assert_eq!(widened[at].to_bits(), expected.to_f32().to_bits(), "{x:e}");
        }
    }
}

#[test]
fn arithmetic_on_halves_rounds_each_result() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut half = || f16::from_bits(rng.u16(1..0x7c00) | rng.u16(..2) << 15);
    let pairs: Vec<[f16; 2]> = (0..20_000).map(|_| [half(), half()]).collect();
    let bits: Vec<u16> = pairs
        .as_flattened()
        .iter()
        .map(|half| half.to_bits())
        .collect();
    let source = "in xs: vec2h[]; out ys: f32[len(xs)][3];
        kernel k over len(xs) { let x = xs[gid.x];
            ys[gid.x] = [f32(x.x + x.y), f32(x.x - x.y), f32(x.x * x.y)]; }";
    let (compiled, inputs) = (
        warpline::compile(source).unwrap(),
        Inputs::new().with("xs", &bits),
    );
    let emulated = block_on(gpu_without_f16().run(&compiled, &inputs));
    for outcome in [compiled.run_on_cpu(&inputs), emulated].map(Result::unwrap) {
        let ys: Vec<f32> = bytemuck::pod_collect_to_vec(&outcome.buffers[0].bytes);
        for (&[a, b], found) in pairs.iter().zip(ys.chunks(3)) {
            assert_eq!(found, [a + b, a - b, a * b].map(f16::to_f32), "{a} and {b}");
        }
    }
}

#[test]
fn structs_have_limits() {
    let wide = |count: u32| {
        let fields: String = (0..count).map(|at| format!("f{at}: u32, ")).collect();
        format!(
            "struct S {{ {fields} }} inout s: S[2]; out y: u32[1]; @workgroup(1) kernel k over 1 \
             {{ s[0].f254 = 7; s[1] = s[0]; y[0] = s[1].f254; }}"
        )
    };
    let deep = |depth: usize| {
        let structs: String = (1..depth)
            .map(|at| format!("struct S{at} {{ a: S{} }}", at + 1))
            .collect();
        let path = ".a".repeat(depth);
        format!(
            "{structs} struct S{depth} {{ a: mat2x2f }} inout s: S1[2]; out y: u32[1]; \
             @workgroup(1) kernel k over 1 {{ s[0]{path}[1].y = 7; s[1] = s[0]; \
             y[0] = u32(s[1]{path}[1].y); }}"
        )
    };
    let large = |rows: u32| {
        format!(
            "struct S {{ a: u32[{rows}][1024] }} inout s: S[2]; out y: u32[1]; @workgroup(1) \
             kernel k over 1 {{ s[1].a[15][1023] = 7; y[0] = s[1].a[15][1023]; }}"
        )
    };
    for source in [wide(255), deep(12), large(16)] {
        let outcome = block_on(everywhere(gpu(), &source, &Inputs::new())).unwrap();
        assert_eq!(outcome.get::<u32>("y").unwrap(), [7]);
    }
    let doubling: String = (0..60)
        .map(|at| format!("struct S{} {{ a: S{at}, b: S{at} }}", at + 1))
        .collect();
    for source in [
        wide(256),
        wide(100_000),
        deep(13),
        deep(20_000),
        large(17),
        format!("struct S0 {{ a: u32 }} {doubling}"),
        format!("param p: u32{};", "[1]".repeat(100_000)),
        format!("param p: u32{};", "[2047]".repeat(12)),
    ] {
        let error = warpline::compile(&source).unwrap_err();
        assert!(error.has(Code::PastLimit), "{error}");
    }
}

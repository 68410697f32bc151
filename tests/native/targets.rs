//! Structs, halves and the rest, in the other shading languages.

use std::process::Command;

use warpline::export::Target;

const PROGRAMS: [&str; 3] = [
    "struct Walk { peak: vec3f, steps: u32 }
    in starts: u32[] = [6, 7, 27];
    out walks: Walk[len(starts)]; out total: f32[1]; out halves: f16[len(starts)];
    fn at(xs: &u32[], i: u32) -> u32 { return xs[i]; }
    kernel walk over len(starts) {
        var n = at(starts, gid.x);
        while n > 1 {
            switch n % 2 { case 0 { n /= 2; } default { n = 3 * n + 1; } }
            walks[gid.x].steps += 1;
            walks[gid.x].peak.x = max(walks[gid.x].peak.x, f32(n));
        }
        var seen: u32[2][3];
        for k in 0..6 by 2 { seen[1][k / 2] = k; }
        atomic_add(total[0], f32(seen[1][2]));
        halves[gid.x] = f16(walks[gid.x].steps);
    }
    run { while total[0] < 1.0 { walk(); } }",
    "struct Inner { a: f16, v: vec3h, wide: u64, is_on: bool }
    struct P { at: vec3f, inner: Inner, m: mat3x3f, n: mat2x2f, h: mat2x2h, xs: u32[2][3] }
    param q: P = P();
    in old: P[2] = P(); out new: P[2]; out points: vec3f[2];
    shared tile: f32[4][4]; shared near: Inner[2];
    kernel k over 2 {
        let i = gid.x;
        new[i] = old[i];
        new[i].inner.v.y = q.inner.a + near[1].a;
        new[i].xs[1][i] = local_index + group_size.x;
        near[i].a = 1.5h;
        atomic_max(tile[i][2], 3.0);
        storage_barrier();
        atomic_add(new[0].at.x, tile[0][2]);
        points[i] = q.m * old[i].at;
    }",
    "inout xs: u32[] = [1, 2]; out hs: vec4h[2];
    kernel k over 1 {
        let x = xs[gid.x];
        let v = quantize_to_f16(unpack4x8snorm(x));
        let w = unpack2x16unorm(x) + unpack2x16snorm(x) + unpack2x16float(x);
        xs[0] = pack4x8snorm(v) + pack2x16unorm(w) + pack2x16snorm(w) + pack2x16float(w)
            + pack4x_u8(unpack4x_u8(x)) + pack4x_u8_clamp(vec4u(x)) + pack4x_i8(unpack4x_i8(x))
            + pack4x_i8_clamp(vec4i(x)) + dot4_u8_packed(x, x) + u32(dot4_i8_packed(x, x));
        hs[0] = vec4h(v) * 2.0 + sqrt(hs[1]);
        xs[1] = bitcast<u32>(hs[1].xy);
    }",
];

#[test]
fn halves_are_native_only_where_the_target_has_them() {
    for source in PROGRAMS {
        let lowered = warpline::compile(source).unwrap().into_lowered();
        let translated = |target| {
            let translated = lowered.translate(target);
            translated.unwrap_or_else(|error| panic!("{target:?}: {error}\n{source}"))
        };
        let has_half = |target| {
            let text = String::from_utf8(translated(target)).unwrap();
            let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| ["half", "half4", "float16_t"].contains(&word))
        };
        assert_eq!(
            [Target::Msl, Target::Hlsl, Target::Glsl].map(has_half),
            [true, false, false]
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, translated(Target::Spirv)).unwrap();
        let checked = Command::new("spirv-val")
            .args(["--target-env", "vulkan1.1"])
            .arg(file.path())
            .status();
        assert!(checked.unwrap().success(), "{source}");
    }
}

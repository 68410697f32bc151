//! Vertex and fragment stages, drawn by the GPU and by the CPU, against pixels worked out by hand.

use warpline::Output;
use warpline::gpu::block_on;
use warpline::verify::{Judgement, Verdict};
use warpline::{Compiler, Inputs};

use crate::agree::LEVELS;
use crate::gpu::gpu;

pub fn bytes(floats: &[f32]) -> &[u8] {
    bytemuck::cast_slice(floats)
}

/// Requires all but `spared` pixels to be within 2 of 255 of a colour from 0 to 1.
#[track_caller]
pub fn assert_pixels(picture: &Output, spared: usize, expected: impl Fn(usize, usize) -> [f64; 4]) {
    let width = picture.view.unwrap().1.unwrap() as usize;
    let pixels = picture
        .bytes
        .chunks(4)
        .enumerate()
        .map(|(at, pixel)| (at % width, at / width, pixel));
    let wrong: Vec<_> = pixels
        .filter(|&(x, y, pixel)| {
            pixel
                .iter()
                .zip(expected(x, y))
                .any(|(&found, level)| (f64::from(found) - 255.0 * level).abs() > 2.0)
        })
        .collect();
    assert!(
        !picture.bytes.is_empty() && wrong.len() <= spared,
        "{} differ, such as {:?}",
        wrong.len(),
        wrong[0]
    );
}

#[track_caller]
fn draws(source: &str, spared: usize, expected: impl Fn(usize, usize) -> [f64; 4]) {
    for level in LEVELS {
        let compiled = Compiler::default().level(level).compile(source).unwrap();
        for outcome in [
            compiled.run_on_cpu(&Inputs::new()),
            block_on(gpu().run(&compiled, &Inputs::new())),
        ] {
            assert_pixels(
                outcome.unwrap().buffer("picture").unwrap(),
                spared,
                &expected,
            );
        }
    }
}

#[test]
fn a_fragment_alone_covers_a_quad() {
    let source =
        "fragment picture(uv: vec2f, @builtin(position) at: vec4f, normal: vec3f) -> (colour: \
         vec4f) over 50, 20 {
        colour.a = normal.z;
        if at.x > 40.0 { return; }
        colour = vec4f(uv, at.y / 40.0, 1.0);
    }";
    let inside = |x: f64, y: f64| [x / 50.0, y / 20.0, y / 40.0, 1.0];
    draws(source, 0, |x, y| {
        if x < 40 {
            inside(x as f64 + 0.5, y as f64 + 0.5)
        } else {
            [0.0, 0.0, 0.0, 1.0]
        }
    });
}

#[test]
fn a_stage_reads_what_the_kernels_left() {
    let source = "param tint: vec3f = vec3f(1, 0.5, 0);
        param twist: mat3x3f = mat3x3f(0, 1, 0, 1, 0, 0, 0, 0, 1);
        in scale: f32[] = [0.125];
        out levels: f32[8];
        kernel fill over 8 { levels[gid.x] = f32(gid.x); truncate(levels, 6); }
        fragment picture(@builtin(position) at: vec4f) -> (colour: vec4f) over 8, 1 {
            colour = vec4f(twist * tint * levels[u32(at.x)] * scale[0], f32(len(levels)) / 8.0);
        }";
    draws(source, 0, |x, _| {
        if x < 6 {
            [x as f64 / 16.0, x as f64 / 8.0, 0.0, 0.75]
        } else {
            [0.0, 0.0, 0.0, 0.75]
        }
    });
}

#[test]
fn the_nearest_instance_wins_and_integers_are_flat() {
    // Instance 0 is the nearest, on the left half of the lower triangle. Instance 1 runs clockwise.
    let source = "vertex place(@builtin(vertex_index) k: u32, @builtin(instance_index) copy: u32)
            -> (@builtin(position) clip: vec4f, id: u32) over 4, 2 {
            let corner = [vec2f(-1, -1), vec2f(f32(copy), -1), vec2f(-1, 1)][copy == 0 ? k : 2 - k];
            clip = vec4f(corner, 0.25 + 0.5 * f32(copy), 1);
            id = 1 + k + copy;
        }
        fragment picture(id: u32, @builtin(front_facing) front: bool) -> (colour: vec4f) over 32, \
            31 {
            colour = vec4f(f32(id) / 4.0, f32(front), 0, 1);
        }";
    draws(source, 2, |x, y| {
        match (x as f64 + 0.5) / 32.0 / ((y as f64 + 0.5) / 31.0) {
            ..0.5 => [0.25, 1.0, 0.0, 1.0],
            ..1.0 => [0.5, 0.0, 0.0, 1.0],
            _ => [0.0; 4],
        }
    });
}

#[test]
fn a_floor_that_passes_behind_the_eye_is_seen_in_perspective() {
    let source = "vertex place(@builtin(vertex_index) k: u32) -> (@builtin(position) clip: vec4f, \
        away: f32) over 3 {
            let floor = [vec2f(-100, 8), vec2f(0, -4), vec2f(100, 8)][k];
            clip = vec4f(floor.x, -1, floor.y - 0.5, floor.y);
            away = floor.y;
        }
        fragment picture(away: f32) -> (colour: vec4f) over 16, 64 { colour = vec4f(away / 8.0, 0, \
            0, 1); }";
    // A floor one unit below the eye is 1 / drop away.
    draws(source, 0, |_, y| match (y as f64 + 0.5) / 32.0 - 1.0 {
        ..0.125 => [0.0; 4],
        drop => [1.0 / drop / 8.0, 0.0, 0.0, 1.0],
    });
}

#[test]
fn the_mesh_is_a_torus_whose_outside_faces_front() {
    let source =
        "vertex place(position: vec3f, normal: vec3f) -> (@builtin(position) clip: vec4f, up: f32) {
            clip = vec4f(position.xy, 0.5 - position.z, 1);
            up = normal.z;
        }
        fragment picture(up: f32, @builtin(front_facing) front: bool) -> (colour: vec4f) over 64, \
            64 {
            colour = vec4f(f32(up > 0.0), f32(front), 0, 1);
        }";
    let is_ring = |x: usize, y: usize| {
        (0.4..1.0).contains(&((x as f64 - 31.5).hypot(y as f64 - 31.5) / 32.0))
    };
    draws(source, 16, |x, y| {
        if is_ring(x, y) {
            [1.0, 1.0, 0.0, 1.0]
        } else {
            [0.0; 4]
        }
    });
}

#[test]
fn a_verdict_allows_a_channel_to_round_either_way_and_no_more() {
    let compiled = warpline::compile(
        "fragment picture() -> (colour: vec4f) over 3, 1 { colour = vec4f(0.5); }",
    )
    .unwrap();
    let (cpu, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
    let mut other = cpu.clone();
    (other.buffers[0].bytes[0], other.buffers[0].bytes[5]) = (127, 131);
    let difference = &Verdict::of(&compiled.checked, &other, &cpu, &findings).differences[0];
    assert_eq!(
        (difference.count, &*difference.examples[0].1),
        (1, "rgba(128, 131, 128, 128)")
    );
    assert!(difference.is_wrong());
}

#[test]
fn only_the_edges_of_a_triangle_are_left_open() {
    let source =
        "vertex corner(@builtin(vertex_index) n: u32) -> (@builtin(position) at: vec4f) over 3 {
            at = vec4f(n == 1 ? 1.0 : -1.0, n == 2 ? 1.0 : -1.0, 0.5, 1.0);
        }
        fragment picture() -> (colour: vec4f) over 8, 8 { colour = vec4f(1.0); }";
    let compiled = warpline::compile(source).unwrap();
    let (cpu, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
    for pixel in 0..64 {
        let mut other = cpu.clone();
        other.buffers[0].bytes[4 * pixel] ^= 255;
        let expected = if pixel % 8 == pixel / 8 {
            Judgement::Undecided
        } else {
            Judgement::Wrong
        };
        assert_eq!(
            Verdict::of(&compiled.checked, &other, &cpu, &findings).judgement,
            expected,
            "{pixel}"
        );
    }
}

#[test]
fn a_race_behind_a_picture_is_not_excused() {
    let source = "out last: f32[1]; kernel k over 64 { last[0] = f32(gid.x); }
        fragment picture() -> (colour: vec4f) over 1, 1 { colour = vec4f(last[0] / 64.0); }";
    let compiled = warpline::compile(source).unwrap();
    let (cpu, findings) = compiled.check_on_cpu(&Inputs::new(), 32).unwrap();
    let mut other = cpu.clone();
    other.buffers[1].bytes[0] ^= 128;
    assert!(Verdict::of(&compiled.checked, &other, &cpu, &findings).is_wrong());
}

#[test]
fn faulty_stages_are_refused_by_their_cause() {
    let fragment = |rest: &str| format!("fragment f() -> (c: vec4f) {rest}");
    let faults = [
        ("vertex v() -> (c: vec4f) {}".into(), "must give a position"),
        (
            "vertex v(@builtin(front_facing) a: bool) -> (@builtin(position) p: vec4f) {}".into(),
            "not an input of a vertex",
        ),
        (
            "vertex v() -> (@builtin(position) p: vec3f) {}".into(),
            "is vec4f, not vec3f",
        ),
        (
            "fragment f(a: f32, @location(0) b: f32) -> (c: vec4f) {}".into(),
            "`@location(0)` is used twice",
        ),
        ("fragment f(a: bool) -> (c: vec4f) {}".into(), "not bool"),
        ("fragment f() -> vec4f {}".into(), "named outputs"),
        ("fragment f() -> (c: f32) {}".into(), "needs a vec4f"),
        (
            "fragment f(a: f32) -> (c: vec4f) {}".into(),
            "without a vertex stage",
        ),
        (
            "vertex v() -> (@builtin(position) p: vec4f, a: f32) {} \
             fragment f(a: vec2f) -> (c: vec4f) {}"
                .into(),
            "`v` does not give",
        ),
        (
            fragment(
                "{} vertex v(@location(3) a: f32) -> (@builtin(position) p: vec4f) {} \
                 fragment g() -> (c: vec4f) {}",
            ),
            "nothing gives the f32",
        ),
        (fragment("{ xs[0] = 1; } out xs: u32[1];"), "cannot write"),
        (fragment("{ c.x = f32(gid.x); }"), "has no `gid`"),
        (
            fragment("{ c.x = t[0]; } temp t: f32[1];"),
            "`t` is neither",
        ),
        (
            fragment("{ c = sample(t, vec2f()); } in t: u32[4];"),
            "with a width",
        ),
        (
            fragment("{ c = sample(t, vec2f()); } @view(image(3)) in t: u32[4];"),
            "not a whole number of rows",
        ),
        (fragment("over 5000, 1 {}"), "1 to 4096 pixels"),
        (fragment("{} run { f(); }"), "never called"),
        (
            "@view(image(1)) in t: u32[1]; out c: vec4f[1]; \
             kernel k over 1 { c[0] = sample(t, vec2f()); }"
                .to_string(),
            "only a vertex or a fragment",
        ),
    ];
    for (source, cause) in faults {
        let error = warpline::compile(&source)
            .and_then(|compiled| compiled.run_on_cpu(&Inputs::new()))
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{source}: {error}");
    }
}

const COVER: &str =
    "vertex cover(@builtin(vertex_index) k: u32) -> (@builtin(position) clip: vec4f) OVER {
    clip = vec4f([vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3)][k % 3], DEPTH, 1);
}";

/// Both programs have the same WGSL, and so one cached shader.
#[test]
fn a_vertex_stage_may_leave_the_mesh() {
    for over in ["", "over 3"] {
        let vertex = COVER.replace("OVER", over).replace("DEPTH", "0");
        draws(
            &format!("{vertex} fragment picture() -> (c: vec4f) over 2, 2 {{ c = vec4f(1); }}"),
            0,
            |_, _| [1.0; 4],
        );
    }
}

#[test]
fn each_stage_has_its_own_share_of_buffers() {
    let buffers: String = (0..16)
        .map(|k| format!("in b{k}: f32[] = [0.0625];"))
        .collect();
    let sum = |from| {
        (from..from + 8)
            .map(|k| format!("b{k}[0]"))
            .collect::<Vec<_>>()
            .join(" + ")
    };
    let vertex = COVER.replace("OVER", "over 3").replace("DEPTH", &sum(0));
    let fragment = format!(
        "fragment picture() -> (c: vec4f) over 2, 2 {{ c = vec4f({}); }}",
        sum(8)
    );
    draws(&[buffers, vertex, fragment].concat(), 0, |_, _| [0.5; 4]);
}

#[test]
fn front_facing_takes_a_location() {
    let stage = |count| {
        let inputs: String = (0..count).map(|k| format!("a{k}: vec2f, ")).collect();
        warpline::compile(&format!(
            "fragment f({inputs}@builtin(front_facing) front: bool) -> (c: vec4f) {{}}"
        ))
    };
    assert!(stage(15).is_ok());
    assert!(
        stage(16)
            .err()
            .unwrap()
            .to_string()
            .contains("at most 15 locations")
    );
}

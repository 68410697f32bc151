//! What the generated code looks like, and that other tools take it.

use std::process::Command;

use expect_test::expect_file;
use warpline::export::{Target, disassemble};
use warpline::library::EXAMPLES;
use warpline::{Compiler, Level, Library};

use crate::findings::{COUNT, SUM};

#[test]
fn wgsl_reads_well() {
    let upper = include_str!("../../benches/kernels/grey.warp");
    let shaders =
        [(COUNT, Level::O0), (SUM, Level::O1), (upper, Level::O2)].map(|(source, level)| {
            Compiler::default()
                .level(level)
                .compile(source)
                .unwrap()
                .wgsl()
                .to_string()
        });
    expect_file!["../cases/expected.wgsl"].assert_eq(&shaders.join("\n// ----\n\n"));
}

#[test]
fn the_source_map_leads_back_to_the_statement() {
    let lowered = Compiler::default()
        .level(Level::O1)
        .compile(SUM)
        .unwrap()
        .into_lowered();
    let blamed = lowered.blame(
        String::new(),
        lowered.wgsl().find("total += ").map(|offset| offset as u32),
    );
    assert_eq!(&SUM[blamed.span.unwrap().range()], "total += tile[k];");
}

#[test]
fn every_example_and_op_is_valid_spirv() {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in EXAMPLES
        .iter()
        .copied()
        .chain(Library::standard().ops().map(|op| (&*op.id, &*op.source)))
    {
        let path = folder.path().join("module.spv");
        let lowered = Compiler::default()
            .level(Level::O1)
            .compile(source)
            .unwrap()
            .into_lowered();
        std::fs::write(
            &path,
            lowered
                .translate(Target::Spirv)
                .unwrap_or_else(|error| panic!("{name}: {error}")),
        )
        .unwrap();
        let checked = Command::new("spirv-val")
            .args(["--target-env", "vulkan1.1"])
            .arg(&path)
            .output()
            .expect("`./dev test` installs spirv-val");
        assert!(
            checked.status.success(),
            "{name}: {}",
            String::from_utf8_lossy(&checked.stderr)
        );
    }
}

#[test]
fn every_example_becomes_every_target() {
    for (name, source) in EXAMPLES {
        let lowered = Compiler::default()
            .level(Level::O1)
            .compile(source)
            .unwrap()
            .into_lowered();
        let text = |target| {
            String::from_utf8(
                lowered
                    .translate(target)
                    .unwrap_or_else(|error| panic!("{name}: {error}")),
            )
            .unwrap()
        };
        let signs = match lowered.wgsl().contains("@fragment") {
            true => [
                "fragment ",
                "SV_Target0",
                "out vec4",
                "OpEntryPoint Fragment",
            ],
            false => [
                "kernel void",
                "[numthreads(",
                "local_size_x",
                "OpEntryPoint GLCompute",
            ],
        };
        let spirv = disassemble(&lowered.translate(Target::Spirv).unwrap()).unwrap();
        let texts = [
            text(Target::Msl),
            text(Target::Hlsl),
            text(Target::Glsl),
            spirv,
        ];
        assert!(
            texts
                .iter()
                .zip(signs)
                .all(|(text, sign)| text.contains(sign)),
            "{name}"
        );
    }
}

#[test]
fn each_target_gets_bindings_that_it_has() {
    let translate = |source: &str, target| {
        let translated = warpline::compile(source)
            .unwrap()
            .into_lowered()
            .translate(target);
        translated
            .map(|text| String::from_utf8(text).unwrap())
            .map_err(|error| error.to_string())
    };
    let textured = "@view(image(1)) in photo: u32[]; fragment f(uv: vec2f) -> (c: vec4f) { c = \
        sample(photo, uv); }";
    let metal = translate(textured, Target::Msl).unwrap();
    assert!(
        metal.contains("photo [[texture(0)]]") && metal.contains("[[sampler(0)]]"),
        "{metal}"
    );
    let bound =
        |number| format!("@binding({number}) out y: u32[1]; kernel k over 1 {{ y[0] = 1; }}");
    assert!(
        translate(&bound(29), Target::Msl)
            .unwrap()
            .contains("[[buffer(29)]]")
    );
    assert_eq!(
        translate(&bound(30), Target::Msl).unwrap_err(),
        "in MSL, binding 30 is past the limit of 29"
    );
    assert_eq!(
        translate(&bound(999), Target::Glsl).unwrap_err(),
        "in GLSL, binding 999 is past the limit of 254"
    );
}

/// std140 would pad each column of a `mat2` to 16 bytes, so its columns must be members of their
/// own.
#[test]
fn glsl_params_lie_where_the_other_targets_have_them() {
    let source = "param m: mat2x2f = mat2x2f(1, 2, 3, 4); param q: f32 = 9; out y: f32[1];
        @workgroup(1) kernel k over 1 { y[0] = m[1].y + q; }";
    let glsl = warpline::compile(source)
        .unwrap()
        .into_lowered()
        .translate(warpline::export::Target::Glsl)
        .unwrap();
    let glsl = String::from_utf8(glsl).unwrap();
    let members: Vec<&str> = glsl
        .split("struct ")
        .skip(1)
        .flat_map(|rest| rest.split('}').next().unwrap().lines())
        .collect();
    assert!(
        members.iter().all(|member| !member.contains("mat2")),
        "{glsl}"
    );
    assert_eq!(
        members
            .iter()
            .filter(|member| member.trim().starts_with("vec2 "))
            .count(),
        2,
        "{glsl}"
    );
}

//! The command line, as a process.

use std::io::Write;

use crate::findings::{COUNT, SUM};
use crate::shell::Shell;

#[test]
fn the_status_tells_a_fault_from_bad_usage() {
    let shell = Shell::with(&[]);
    assert_eq!(shell.run("check -", SUM).status, 0);
    let faulty = shell.run("check -", "kernel k {\n  let x = y;\n}");
    assert!(
        faulty.status == 1 && faulty.err.contains("<stdin>:2:11"),
        "{}",
        faulty.err
    );
    for (args, status) in [
        ("check missing.warp", 1),
        ("run - --on tpu", 2),
        ("emit -", 2),
        ("op scan.inclusiv -", 2),
        ("op data.gather -", 2),
        ("run - --groups 1,1,1,1", 2),
    ] {
        assert_eq!(shell.run(args, SUM).status, status, "{args}");
    }
}

#[test]
fn a_program_goes_through_each_of_its_forms() {
    let shell = Shell::with(&[
        ("sum.warp", SUM.as_bytes()),
        ("xs.bin", &[1, 0, 0, 0, 2, 0, 0, 0]),
    ]);
    let link = shell
        .run("link sum.warp --base https://example.org/play/", "")
        .out;
    assert!(link.starts_with("https://example.org/play/#v1."));
    assert_eq!(
        shell.run("run - --on gpu", &link).out,
        "sums: u32[1] = [31]\n"
    );
    assert!(
        shell
            .run("emit sum.warp --to vir0 -o sum.vir", "")
            .err
            .contains("left out")
    );
    assert_eq!(
        shell
            .run("emit - --to vir0", shell.run("fmt sum.vir", "").out)
            .bytes,
        shell.read("sum.vir")
    );
    assert!(
        shell
            .run("run sum.vir --in xs=xs.bin --size sums=4", "")
            .err
            .contains("--groups")
    );
    let ran = shell.run(
        "run sum.vir --in xs=xs.bin --size sums=4 --groups 1,1,1 --on cpu --json",
        "",
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&ran.out).unwrap()["buffers"]["sums"],
        "03000000"
    );
    assert!(
        shell
            .run("bench sum.warp --repeats 3", "")
            .out
            .contains("GB/s")
    );
    assert_eq!(
        shell.run("emit sum.vir --to spirv", "").bytes[..4],
        0x0723_0203u32.to_le_bytes()
    );
}

#[test]
fn both_fails_on_a_race() {
    let shell = Shell::with(&[]);
    for (clean, racy) in [
        (SUM, SUM.replace("barrier();", "")),
        (
            COUNT,
            COUNT.replace("atomic_add(counts[text[i]], 1)", "counts[text[i]] += 1"),
        ),
    ] {
        let (clean, racy) = (
            shell.run("run - --on both", clean),
            shell.run("run - --on both", racy),
        );
        assert!(
            clean.status == 0
                && clean.err.contains("matches the CPU")
                && racy.status == 1
                && racy.err.contains("data race"),
            "{}",
            racy.err
        );
    }
}

#[test]
fn every_case_is_run_and_judged() {
    let case = |expected| {
        format!(
            r#"{{"program": "p.warp", "workgroups": [1, 1, 1], "inputs": {{"xs": "0200000003000000"}}, "expect": {{"sums": "{expected}"}}}}"#
        )
    };
    let shell = Shell::with(&[
        ("p.warp", SUM.as_bytes()),
        ("wrong.json", case("06000000").as_bytes()),
        ("right.json", case("05000000").as_bytes()),
    ]);
    let ran = shell.run("run wrong.json right.json --on gpu", "");
    assert_eq!(
        (ran.status, &*ran.out),
        (
            1,
            "FAILED wrong.json\nok     right.json\n1 passed, 1 failed\n"
        )
    );
    assert_eq!(
        shell
            .run("run right.json right.json --json --on cpu", "")
            .out
            .lines()
            .count(),
        2
    );
}

#[test]
fn ops_are_filters() {
    let data: Vec<u8> = (0..10_000u32)
        .map(|index| (index * index / 7) as u8)
        .collect();
    let shell = Shell::with(&[("prices.csv", b"day,price\nmon,1.5\ntue,2\n")]);
    assert_eq!(
        shell
            .run(
                "op decode.base64 -",
                data_encoding::BASE64_MIME.encode(&data)
            )
            .bytes,
        data
    );
    let bad = shell.run("op decode.base64 -", "QUJD!A==");
    assert!(
        bad.status == 1 && bad.bytes.is_empty() && bad.err.contains("offset 4"),
        "{}",
        bad.err
    );
    assert!(
        shell
            .run("op scan.inclusive prices.csv", "")
            .err
            .contains("row 2, column 2")
    );
    shell.run("op scan.inclusive prices.csv --set T=f32 -o totals.npy", "");
    shell.run("op reduce.max totals.npy -o most.csv", "");
    assert_eq!(shell.read("most.csv"), b"3.5\n");
    assert!(
        shell.run("ops", "").out.contains("sort.radix")
            && shell.run("ops gcd", "").out.contains("law commutative")
    );
    let refuted = shell.run(
        "laws -",
        "fn sub(a: u32, b: u32) -> u32 { return a - b; } law commutative(sub);",
    );
    assert!(refuted.status == 1 && refuted.out.contains("sub(1, 0) is 1"));
}

#[test]
fn images_go_out_and_come_back() {
    let shell = Shell::with(&[]);
    shell.run(
        "run - --on cpu --out p=p.png",
        "@view(image(3)) inout p: u32[] = [1, 2, 3, 4, 5, 0xff000006];",
    );
    let ran = shell.run(
        "run - --on cpu --in p=p.png",
        "param width: u32; param height: u32; inout p: u32[]; inout size: u32[] = [width, height];",
    );
    assert_eq!(
        ran.out,
        "p: u32[6] = [1, 2, 3, 4, 5, 4278190086]\nsize: u32[2] = [3, 2]\n"
    );
}

#[test]
fn trace_prints_the_steps_of_one_invocation() {
    let (shell, program) = (
        Shell::with(&[]),
        "in xs: u32[] = [5, 6];\nout ys: u32[2];\nkernel k over 2 {\nlet y = xs[gid.x] * 7;\n\
         ys[gid.x] = y;\n}",
    );
    let ran = shell.run("trace - --at 1", program);
    let lines: Vec<_> = ran
        .out
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        lines,
        [
            "pass 0: k at (1, 0, 0)",
            "4 let y = xs[gid.x] * 7; xs[1] → 6, y = 42",
            "5 ys[gid.x] = y; ys[1] ← 42"
        ]
    );
    let missing = shell.run("trace - --at 0,1", program);
    assert!(
        missing.status == 1 && missing.err.contains("none is at (0, 1, 0)"),
        "{}",
        missing.err
    );
}

#[test]
fn a_batch_op_takes_a_file_as_one_record() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(&[7; 100]).unwrap();
    let (shell, packed) = (Shell::with(&[]), packed.finish().unwrap());
    // The check value of CRC-32.
    assert_eq!(
        shell.run("op hash.crc32 - --on cpu", "123456789").bytes,
        0xcbf43926u32.to_le_bytes()
    );
    assert_eq!(
        shell
            .run("op compression.gzip_decompress - --on cpu", &packed)
            .bytes,
        [7; 100]
    );
    let ran = shell.run(
        "op compression.gzip_decompress - --on cpu --set limit=99",
        &packed,
    );
    assert!(
        ran.status == 1
            && ran
                .err
                .contains("record 0 is longer than the `limit` of 99 bytes"),
        "{}",
        ran.err
    );
}

#[test]
fn set_reaches_constants_and_the_fields_of_params() {
    let source = "struct Light { at: vec2f, is_on: bool } struct Scene { light: Light, fog: f16 }
        param scene: Scene = Scene(Light(vec2f(1, 2), false), 3);
        const COUNT = 1; const TWICE = COUNT * 2;
        out y: f32[TWICE];
        @workgroup(1) kernel k over 1 {
            y[0] = scene.light.is_on ? scene.light.at.y : scene.light.at.x;
            y[TWICE - 1] = f32(scene.fog);
        }";
    let run = |settings: &str| Shell::with(&[]).run(&format!("run - --on both {settings}"), source);
    for (settings, expected) in [
        ("--set COUNT=2", "y: f32[4] = [1.0, 0.0, 0.0, 3.0]\n"),
        ("--set scene.fog=0.5", "y: f32[2] = [1.0, 0.5]\n"),
        (
            "--set scene.light.is_on=true --set scene.light.at=7,8",
            "y: f32[2] = [8.0, 3.0]\n",
        ),
    ] {
        assert_eq!(run(settings).out, expected);
    }
    for (settings, expected) in [
        ("--set COUNT=1.5", "`1.5` is not the u32"),
        ("--set COUNT=-1", "`-1` is not the u32"),
        ("--set scene.fog=70000", "`70000` is not the f16"),
        ("--set scene.fgo=1", "did you mean `scene.fog`?"),
        ("--set scene=1", "set one field"),
    ] {
        let ran = run(settings);
        assert!(ran.status != 0 && ran.err.contains(expected), "{}", ran.err);
    }
}

#[test]
fn set_reaches_any_part_of_a_param() {
    let source =
        "struct S { a: u32, at: vec2u } param p: S[2] = [S(1, vec2u(2, 3)), S(4, vec2u(5, 6))];
        out y: u32[3];
        @workgroup(1) kernel k over 1 { y[0] = p[0].a; y[1] = p[1].a; y[2] = p[1].at.y; }";
    let run = |settings: &str| Shell::with(&[]).run(&format!("run - --on cpu {settings}"), source);
    assert_eq!(run("--set p[1].a=40").out, "y: u32[3] = [1, 40, 6]\n");
    assert_eq!(
        run("--set p[1].at.y=9 --set p[1]=7,7,7").out,
        "y: u32[3] = [1, 7, 9]\n"
    );
    let past = run("--set p[2].a=1");
    assert!(
        past.status == 1 && past.err.contains("has no part `p[2].a`"),
        "{}",
        past.err
    );
}

#[test]
fn vir0_names_the_constant_that_it_cannot_set() {
    let source = "const N = 3; out y: u32[1]; kernel k over 1 { y[0] = N; }";
    let ran = Shell::with(&[]).run("emit - --to vir0 --set N=5", source);
    assert!(
        ran.status == 2 && ran.err.contains("change `N` there") && !ran.err.contains("params"),
        "{}",
        ran.err
    );
}

#[test]
fn groups_are_not_for_the_kernel_of_a_condition() {
    let source = "out y: u32[4]; @workgroup(1) kernel k over 1 { y[gid.x] += 1; }
        run { k(); if y[0] == 1 { k(); } }";
    let ran = Shell::with(&[]).run("run - --check --groups 2", source);
    assert_eq!((ran.status, &*ran.out), (0, "y: u32[4] = [2, 2, 0, 0]\n"));
}

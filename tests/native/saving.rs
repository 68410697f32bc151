//! What the command does to files, and what it says of them.

use std::io::Write;

use crate::findings::SUM;
use crate::shell::Shell;

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn names(shell: &Shell) -> Vec<String> {
    let entries = std::fs::read_dir(shell.0.path()).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_decompressor_finds_its_size_and_may_replace_its_input() {
    let text: Vec<u8> = (0..20_000)
        .flat_map(|line| format!("{line}\n").into_bytes())
        .collect();
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    lz4.write_all(&text).unwrap();
    let shell = Shell::with(&[
        ("n.gz", &gzip(&text)),
        ("n.txt.lz4", &lz4.finish().unwrap()),
    ]);
    let ran = shell.run("op compression.gzip_decompress n.gz -o n.gz", "");
    assert!(
        ran.status == 0 && ran.err.contains("written as they are"),
        "{}",
        ran.err
    );
    assert_eq!(shell.read("n.gz"), text);
    assert_eq!(
        shell
            .run("op compression.lz4_decompress n.txt.lz4 -o n.txt", "")
            .status,
        0
    );
    assert_eq!(shell.read("n.txt"), text);
}

#[test]
fn a_file_is_replaced_only_by_a_whole_good_result() {
    let mut damaged = gzip(b"some words, and some more words");
    damaged.truncate(20);
    let shell = Shell::with(&[
        ("n.gz", &damaged),
        ("kept.csv", b"old"),
        ("kept.xlsx", b"old"),
    ]);
    assert_eq!(
        shell
            .run("op compression.gzip_decompress n.gz -o n.gz", "")
            .status,
        1
    );
    assert_eq!(shell.read("n.gz"), damaged);
    let failing = "out y: u32[1]; kernel k over 1 { assert(gid.x > 0); }";
    assert_eq!(shell.run("run - --out y=kept.csv", failing).status, 1);
    assert_eq!(
        shell
            .run(
                "run - --check --out y=kept.csv",
                "out y: u32[1]; kernel k over 64 { y[0] = gid.x; }"
            )
            .status,
        1
    );
    assert_ne!(shell.run("run - --out sums=kept.xlsx", SUM).status, 0);
    assert_eq!(
        [shell.read("kept.csv"), shell.read("kept.xlsx")],
        [b"old", b"old"]
    );
    assert_eq!(names(&shell), ["kept.csv", "kept.xlsx", "n.gz"]);
}

#[test]
fn a_closed_pipe_loses_neither_the_file_nor_the_verdict() {
    for (value, status) in [("7", 0), ("gid.x", 1)] {
        let source = format!(
            "out a: u32[10000] = 1000000..1010000; out a2: u32[10000] = 1000000..1010000; \
             out b: u32[1];
            kernel k over 64 {{ if gid.x == 0 || {status} == 1 {{ b[0] = {value}; }} }}"
        );
        let shell = Shell::with(&[("p.warp", source.as_bytes())]);
        let mut child = shell
            .command("run p.warp --check --out b=b.csv")
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        assert_eq!(
            child.wait_with_output().unwrap().status.code(),
            Some(status)
        );
        let saved: u32 = String::from_utf8(shell.read("b.csv"))
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        assert!(if status == 0 { saved == 7 } else { saved < 64 });
    }
}

#[test]
fn a_slip_in_a_case_file_does_not_pass() {
    let shell = Shell::with(&[
        ("p.warp", SUM.as_bytes()),
        (
            "slip.json",
            br#"{"program": "p.warp", "expected": {"sums": "00000000"}}"#,
        ),
        ("bare.json", br#"{"program": "p.warp"}"#),
    ]);
    let ran = shell.run("run slip.json --on cpu", "");
    assert!(
        ran.status == 1 && ran.err.contains("`expect`"),
        "{}",
        ran.err
    );
    assert!(
        shell
            .run("run bare.json bare.json --on cpu", "")
            .out
            .contains("0 passed")
    );
}

#[test]
fn what_was_read_is_said_and_a_choice_settles_a_doubt() {
    let shell = Shell::with(&[
        ("p.csv", b",price,cost\n0,1.5,4\n1,2,5\n"),
        ("m.csv", b"1,2,3\n4,5,6\n"),
    ]);
    let refused = shell.run("op scan.inclusive p.csv", "");
    assert!(
        refused.status != 0 && refused.err.contains("--column"),
        "{}",
        refused.err
    );
    let ran = shell.run(
        "op scan.inclusive p.csv --set T=f32 --column xs=price -o s.csv",
        "",
    );
    assert!(
        shell.read("s.csv") == b"1.5\n3.5\n"
            && ran.err.contains("2 elements of f32, from column `price`"),
        "{}",
        ran.err
    );
    assert_eq!(
        shell.run("op matrix.transpose m.csv -o t.csv", "").status,
        0
    );
    assert_eq!(shell.read("t.csv"), b"1.0,4.0\n2.0,5.0\n3.0,6.0\n");
}

#[test]
fn a_guess_is_named_until_the_user_replaces_it() {
    let source = "@guessed out y: u32[4]; @guessed kernel k over 4 { y[gid.x] = 1; }";
    let shell = Shell::with(&[]);
    let guessed = shell.run("run - --on both", source).err;
    assert!(
        guessed.contains("the length of `y` is a guess") && guessed.contains("grid is a guess"),
        "{guessed}"
    );
    assert!(
        !shell
            .run("run - --on both --size y=16 --groups 1,1,1", source)
            .err
            .contains("is a guess")
    );
}

#[test]
fn shapes_that_an_op_cannot_pair_are_refused() {
    let shell = Shell::with(&[
        ("row.csv", b"1,2,3,4\n"),
        ("column.csv", b"1\n2\n3\n4\n"),
        ("short.csv", b"1\n2\n"),
    ]);
    assert_eq!(
        shell
            .run("op matrix.multiply row.csv column.csv -o dot.csv", "")
            .status,
        0
    );
    assert_eq!(shell.read("dot.csv"), b"30.0\n");
    let ran = shell.run("op primitive.math.add short.csv column.csv", "");
    assert!(
        ran.status == 1 && ran.err.contains("`a` has 2 elements and `b` has 4"),
        "{}",
        ran.err
    );
}

#[test]
#[cfg(unix)]
fn each_path_gets_what_was_meant_for_it() {
    const TWO: &str = "out a: u32[] = [1]; out b: u32[] = [2];";
    let shell = Shell::with(&[("kept.csv", b"old\n"), ("two.warp", TWO.as_bytes())]);
    std::fs::create_dir(shell.0.path().join("sub")).unwrap();
    assert_eq!(
        shell
            .run("run - --out a=v.csv --out b=sub/../v.csv", TWO)
            .status,
        1
    );
    assert_eq!(
        shell.run("run - --out a=kept.csv --out b=sub", TWO).status,
        1
    );
    std::os::unix::fs::symlink("new.csv", shell.0.path().join("link.csv")).unwrap();
    assert_eq!(shell.run("run - --out a=link.csv", TWO).status, 0);
    assert_eq!(shell.read("new.csv"), b"1\n");
    let log = std::fs::File::options()
        .append(true)
        .open(shell.0.path().join("kept.csv"))
        .unwrap();
    assert!(
        shell
            .command("run two.warp --out a=/dev/stdout")
            .stdout(log)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(shell.read("kept.csv").starts_with(b"old\n\x01\0\0\0"));
}

#[test]
fn a_stream_or_a_name_gets_only_what_it_promises() {
    let shell = Shell::with(&[("kept.csv", b"old")]);
    assert_eq!(shell.run("emit - --to wgsl -o kept.csv", SUM).status, 2);
    assert_eq!(shell.run("emit - --to wgsl -o sum.spv", SUM).status, 2);
    assert_eq!(shell.run("emit - --to spirv -o sum.spv", SUM).status, 0);
    assert_eq!(shell.read("kept.csv"), b"old");
    let talking = "out y: u32[1]; @workgroup(1) kernel k over 1 { y[0] = 7; print(1); }";
    assert_eq!(
        shell.run("run - --out y=/dev/stdout", talking).bytes,
        [7, 0, 0, 0]
    );
    assert_eq!(shell.run("run - --out y=- --json", talking).status, 2);
}

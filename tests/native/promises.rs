//! What users stored with a release still opens. `tests/stored` has a folder for each, whose files
//! never change.

use warpline::link::Link;

use crate::shell::Shell;

const PROGRAM: &str = include_str!("../stored/9c20c79/tally.warp");
const LINK: &str = include_str!("../stored/9c20c79/tally.link");
const CASE: &str = include_str!("../stored/9c20c79/tally.json");

#[test]
fn a_link_gives_its_program_whole() {
    assert_eq!(Link::read(LINK.trim()).unwrap().unwrap().source, PROGRAM);
}

#[test]
fn a_program_and_its_link_give_what_they_gave() {
    let mut counts = [0; 4];
    for letter in "the quick brown fox".bytes() {
        counts[usize::from(letter % 4)] += 1;
    }
    for stored in [PROGRAM, LINK] {
        let ran = Shell::with(&[]).run("run - --on both", stored);
        assert!(
            ran.status == 0 && ran.out.starts_with(&format!("counts: u32[4] = {counts:?}")),
            "{}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
fn a_case_passes() {
    let shell = Shell::with(&[
        ("tally.warp", PROGRAM.as_bytes()),
        ("tally.json", CASE.as_bytes()),
    ]);
    let ran = shell.run("run tally.json --on both", "");
    assert!(
        ran.status == 0 && ran.out.contains("1 passed"),
        "{}{}",
        ran.out,
        ran.err
    );
}

//! `match.dfa_scan` against `regex`, edit distance against `strsim`, and the lexer and escapes
//! against plain Rust.

use fastrand::Rng;
use regex::bytes::{Regex, RegexBuilder};
use warpline::gpu::block_on;
use warpline::{Inputs, Outcome};

use super::harness::{failure, op};
use crate::gpu::gpu;

/// Random pieces, cut to a length.
fn drawn(pieces: &[&str], length: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(length as u64);
    std::iter::repeat_with(|| pieces[rng.usize(..pieces.len())])
        .flat_map(str::bytes)
        .take(length)
        .collect()
}

fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().unwrap()
}

fn table(patterns: &[&str], literal: bool) -> Result<Vec<u32>, String> {
    let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
    warpline::launch::pattern_table(&patterns, literal).map_err(|error| error.message)
}

fn found(patterns: &[&str], text: &[u8]) -> Vec<[u32; 3]> {
    let groups: Vec<_> = patterns
        .iter()
        .enumerate()
        .map(|(k, pattern)| format!("(?<p{k}>{pattern})"))
        .collect();
    let triple = |captures: regex::bytes::Captures| {
        let (k, hit) = (0..patterns.len())
            .find_map(|k| Some((k, captures.name(&format!("p{k}"))?)))
            .unwrap();
        [hit.start(), hit.end(), k].map(|number| number as u32)
    };
    regex(&groups.join("|"))
        .captures_iter(text)
        .map(triple)
        .collect()
}

fn scan(table: &[u32], text: &[u8]) -> Outcome {
    op("match.dfa_scan").run_large(&Inputs::new().with("text", text).with("table", table))
}

#[track_caller]
fn assert_scans(patterns: &[&str], text: &[u8]) {
    let matches = scan(&table(patterns, false).unwrap(), text)
        .get::<[u32; 3]>("matches")
        .unwrap();
    assert_eq!(
        matches,
        found(patterns, text),
        "{patterns:?} in {} bytes",
        text.len()
    );
}

#[test]
fn scan_at_the_edges_of_chunks() {
    for length in [
        0,
        1,
        7,
        8,
        9,
        15,
        16,
        17,
        255,
        256,
        257,
        512,
        1791,
        1792,
        2048,
        64 * 256 + 1,
    ] {
        assert_scans(
            &["a+b?", "[0-9]+"],
            &drawn(&["a", "b", "1", " ", "aaaaaaaa"], length),
        );
        assert_scans(&["(?s).+"], &drawn(&["a", "\0"], length));
    }
}

#[test]
fn scan_follows_regex() {
    let text = drawn(
        &[
            "a", "b", "c", "ab", "A", " ", "\n", "\r\n", "é", "É", "\0", "12",
        ],
        3000,
    );
    let sets: [&[&str]; 9] = [
        &["a", "ab", "abc"],
        &["abc", "ab", "b+"],
        &["a.*?c", "(ab)+c?"],
        &[r"\bab?\b", r"\Bc"],
        &["(?m)^a+", "(?m)b$", r"\A.", r"(?s).\z"],
        &["(?mR)c$", r"\d{3,5}"],
        &["(?iu)é+a", r"(?u)\w\d"],
        &[r"\x00+", r"\xc3"],
        &["never"],
    ];
    sets.iter()
        .for_each(|patterns| assert_scans(patterns, &text));
}

/// Here a chunk's state depends on text that is any distance away, so no guess settles.
#[test]
fn scan_needs_no_luck() {
    let run = "a".repeat(9000);
    assert_scans(&["aaa"], run.as_bytes());
    assert_scans(&["ba*"], format!("b{run}b{run}").as_bytes());
    assert_scans(
        &["a(aa)*b", "aaaaa"],
        format!("{}b{}", &run[..5000], &run[..999]).as_bytes(),
    );
    assert_scans(
        &["\"[^\"]*\""],
        &drawn(&["\"", "text ", &run[..700]], 30_000),
    );
    assert_scans(&["\"[^\"]*\"", "x+"], &drawn(&["\"", "text "], 20_000));
}

#[test]
fn scan_takes_literals_as_they_are() {
    let text = drawn(&["a.", "ab", "(", "é", "\\d", "1"], 1000);
    let matches = scan(&table(&["a.", "(é", "\\d"], true).unwrap(), &text)
        .get::<[u32; 3]>("matches")
        .unwrap();
    assert_eq!(matches, found(&[r"a\.", r"\(é", r"\\d"], &text));
    assert_eq!(
        scan(&table(&[], true).unwrap(), &text)
            .get::<u32>("matches")
            .unwrap(),
        [0u32; 0]
    );
}

#[test]
fn scan_fails_by_name() {
    let inputs = Inputs::new().with("text", b"1 2 3");
    assert_eq!(
        op("match.dfa_scan")
            .run(&inputs.clone().set("limit", 3))
            .get::<u32>("matches")
            .unwrap()
            .len(),
        9
    );
    let outcome = op("match.dfa_scan").run(&inputs.set("limit", 2));
    assert!(failure(&outcome).ends_with("there are 3 matches, past the `limit` of 2"));
    assert!(
        failure(&scan(&[1, 2, 3], b"text")).ends_with("must come from `patterns` or `literals`")
    );
}

#[test]
fn bad_patterns_are_named() {
    for (pattern, message) in [
        ("(a", "pattern 1, `(a`, is invalid: unclosed group"),
        ("a*", "pattern 1, `a*`, can match the empty string"),
        (
            r"(?u)a\b",
            r"pattern 1, `(?u)a\\b`, has a Unicode word boundary; write `(?-u:\b)`",
        ),
        (
            "[ab]*a[ab]{14}",
            "the table for pattern 1, `[ab]*a[ab]{14}`, is past the limit of 8192 states",
        ),
        (
            "[ab]{14}a",
            "the table for pattern 1, `[ab]{14}a`, is past the limit of 8192 states",
        ),
        (
            "a{999}{999}",
            "the table for pattern 1, `a{999}{999}`, is past the limit of 8192 states",
        ),
    ] {
        assert_eq!(table(&["x", pattern], false).unwrap_err(), message);
    }
    assert!(
        table(&["a{5000}", "b{5000}"], false)
            .unwrap_err()
            .contains("these 2 patterns together")
    );
    assert!(
        table(&[""], true)
            .unwrap_err()
            .ends_with("can match the empty string")
    );
}

/// Takes one token at a time, where the op steps through states.
fn lexed(source: &[u8]) -> Vec<u8> {
    let string = |quote, banned| format!(r"{quote}(\\\r*(?s:.)?|[^{quote}\\{banned}])*{quote}?");
    let strings = [string('"', r"\r\n"), string('\'', r"\r\n"), string('`', "")].join("|");
    let rest = [
        r"[A-Za-z_]",
        r"\d",
        r"//[^\r\n]*|/\*(?s:.*?)(\*/|\z)",
        r"[^\s\S]",
        r"[[:punct:]--[#$@\\]]",
        r"[ \t\r\n]",
    ];
    let (mut classes, escape) = (vec![7; source.len()], regex(r"\\\r*(?s:.)?"));
    for [start, end, class] in found(&[&[&*strings], &rest[..]].concat(), source) {
        let token = start as usize..end as usize;
        classes[token.clone()].fill(class as u8);
        if class == 0 {
            escape
                .find_iter(&source[token.clone()])
                .for_each(|hit| classes[token.clone()][hit.range()].fill(4));
        }
    }
    classes
}

#[test]
fn lex_tracks_strings_and_comments() {
    let pieces = [
        "/", "*", "/*", "*/", "\"", "'", "`", "\\", "\n", "\r\n", "x", "1", " ", "+", "é",
    ];
    let lengths = (0..=18).chain([
        63,
        64,
        65,
        128,
        129,
        7 * 64,
        256 * 64 - 1,
        256 * 64,
        256 * 64 + 1,
        50_001,
    ]);
    let long = ["/*", "`", "//", "'"]
        .map(|opening| format!("{opening}{}'\n`*/x", "\\".repeat(1001)).into_bytes());
    for source in lengths
        .map(|length| drawn(&pieces, length))
        .chain(long)
        .chain([(0..=255).rev().collect()])
    {
        let classes = op("string.lex")
            .run(&Inputs::new().with("source", &source))
            .get::<u8>("classes")
            .unwrap();
        assert_eq!(classes, lexed(&source), "{}", source.escape_ascii());
    }
}

fn measure(a: &[Vec<u8>], b: &[Vec<u8>]) -> Outcome {
    let inputs = [("a", a), ("b", b)]
        .into_iter()
        .fold(Inputs::new(), |inputs, (name, records)| {
            let offsets: Vec<_> = (0..=records.len())
                .map(|end| records[..end].concat().len() as u32)
                .collect();
            inputs
                .with(name, &records.concat())
                .with(&format!("{name}_offsets"), &offsets)
        });
    op("string.edit_distance").run(&inputs)
}

#[test]
fn edit_distance_follows_strsim() {
    let lengths = [0, 1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 200];
    let pairs = lengths
        .iter()
        .flat_map(|&a| lengths.map(|b| (a, b)))
        .chain([(2048, 2047), (1, 2048)]);
    let (mut rng, mut a, mut b) = (Rng::with_seed(1), Vec::new(), Vec::new());
    for (left, right) in pairs {
        // Two letters, which differ in one bit.
        let (letter, bit) = (rng.u8(..), rng.u8(..8));
        a.push((0..left).map(|_| letter ^ (rng.u8(..2) << bit)).collect());
        b.push((0..right).map(|_| letter ^ (rng.u8(..2) << bit)).collect());
    }
    let expected: Vec<_> = a
        .iter()
        .zip(&b)
        .map(|(a, b)| strsim::generic_levenshtein(a, b) as u32)
        .collect();
    assert_eq!(measure(&a, &b).get::<u32>("distances").unwrap(), expected);
    assert_eq!(
        measure(&[], &[]).get::<u32>("distances").unwrap(),
        [0u32; 0]
    );
    let too_long = measure(&[vec![], vec![0; 2049]], &[vec![], vec![]]);
    assert!(
        failure(&too_long).ends_with("pair 1 has a record of 2049 bytes, past the limit of 2048")
    );
    assert!(failure(&measure(&a[..2], &b[..3])).ends_with("`a` has 2 records, but `b` has 3"));
}

/// The text, or the offset of the first bad escape.
fn unescaped(text: &[u8]) -> Result<Vec<u8>, usize> {
    let escape = regex(
        r"\\(\\|x[[:xdigit:]]{2}|u\{[[:xdigit:]]{1,6}\}|u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|[ux])",
    );
    let (mut data, mut done) = (Vec::new(), 0);
    for hit in escape
        .find_iter(text)
        .filter(|hit| hit.as_bytes() != br"\\")
    {
        let digits = str::from_utf8(hit.as_bytes())
            .unwrap()
            .split(['\\', 'u', 'x', '{', '}']);
        let character = match digits
            .flat_map(|digits| u32::from_str_radix(digits, 16))
            .collect::<Vec<_>>()[..]
        {
            [point] => char::from_u32(point),
            [high, low] => char::decode_utf16([high as u16, low as u16])
                .next()
                .and_then(Result::ok),
            _ => None,
        };
        data.extend(&text[done..hit.start()]);
        data.extend(character.ok_or(hit.start())?.to_string().bytes());
        done = hit.end();
    }
    Ok([&data, &text[done..]].concat())
}

#[track_caller]
fn assert_unescapes(text: &[u8]) {
    let outcome = op("decode.unicode").run(&Inputs::new().with("text", text));
    match unescaped(text) {
        Ok(data) => assert_eq!(
            outcome.get::<u8>("data").unwrap(),
            data,
            "{}",
            text.escape_ascii()
        ),
        Err(at) => assert!(
            failure(&outcome).ends_with(&format!("at offset {at}")),
            "{}",
            text.escape_ascii()
        ),
    }
}

#[test]
fn unicode_escapes_become_utf8() {
    let escapes = r"\x00 \x7F \x80 \xff \u07ff \u0800 \uD7FF \ue000 \uffff \u{0} \u{10000} \u{10FFFF} \ud800\udc00 \uDBFF\uDFFF \x5c \\ \n u0041 é";
    let pieces: Vec<_> = escapes
        .split(' ')
        .chain(["a stretch with no escape, of more than 32 bytes"])
        .collect();
    for length in [0, 1, 15, 16, 17, 4095, 4096, 4097, 20_000] {
        let text = drawn(&pieces, length);
        assert_unescapes(&text[..unescaped(&text).err().unwrap_or(length)]);
    }
    for before in 4083..=4096 {
        assert_unescapes(
            format!(
                r"{}\ud83e\udd80.",
                "\\".repeat(before & !1) + &" ".repeat(before & 1)
            )
            .as_bytes(),
        );
    }
    assert_unescapes(format!(r"{}u0041 \", "\\".repeat(100)).as_bytes());
}

#[test]
fn the_first_bad_escape_is_named() {
    let bad = r"\x \x4 \xg0 \u \u123 \u12g4 \u{} \u{12 \u{0000041} \u{110000} \u{d800} \ud800 \udc00 \ud800\u0041 \ud800\ud800 \ud800\udc0";
    for (before, escape) in bad.split(' ').enumerate() {
        let text = format!("{}{escape}", ".".repeat(before));
        assert_eq!(unescaped(text.as_bytes()), Err(before));
        assert_unescapes(text.as_bytes());
    }
    assert_unescapes(format!(r"{0}\ud800\udc00\udc00{0}\x", " ".repeat(4090)).as_bytes());
}

/// What an earlier op cut off is still in the buffer, and must not be read.
#[test]
fn inputs_may_be_shortened() {
    let source = r#"
        inout text: bytes; in table: u32[] = patterns("[0-9]+$");
        out matches: u32[]; out classes: bytes; out data: bytes;
        kernel cut over 1 { truncate(text, 9); }
        run { cut(); match.dfa_scan(text, table, matches); string.lex(text, classes); decode.unicode(text, data); }"#;
    let text = format!(r"\x41 / 12{}", r"3\x".repeat(2000));
    let inputs = Inputs::new().with("text", text.as_bytes());
    let outcome = block_on(gpu().run(&warpline::compile(source).unwrap(), &inputs)).unwrap();
    assert_eq!(outcome.get::<u32>("matches").unwrap(), [7, 9, 0]);
    assert_eq!(
        outcome.get::<u8>("classes").unwrap(),
        lexed(&text.as_bytes()[..9])
    );
    assert_eq!(outcome.get::<u8>("data").unwrap(), b"A / 12");
}

//! Classes of bytes, depths of braces, and lines.

use super::*;

pub(super) fn classes(source: &[u8]) -> Vec<u8> {
    words(source.iter().map(|byte| match byte {
        b'"' | b'\'' | b'`' => 0,
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => 1,
        b'0'..=b'9' => 2,
        _ if b"+-*/%=!<>|&^~?:;,.(){}[]".contains(byte) => 5,
        b' ' | b'\t' | b'\n' | b'\r' => 6,
        _ => 7,
    }))
}

pub(super) fn depths(text: &[u8]) -> Vec<u8> {
    words(text.iter().scan(0u32, |depth, &byte| {
        let next = (*depth + u32::from(byte == b'{')).saturating_sub(u32::from(byte == b'}'));
        Some(std::mem::replace(depth, next))
    }))
}

pub(super) fn line_offsets(text: &[u8]) -> Vec<u8> {
    let text = str::from_utf8(text).unwrap();
    let starts = text
        .lines()
        .map(|line| line.as_ptr().addr() - text.as_ptr().addr());
    words(starts.chain([text.len()]).map(|offset| offset as u32))
}

#[test]
fn tokenize_gives_each_byte_its_class() {
    let tokenizer = filter("string.tokenize_gpu");
    for source in sizes(TILE)
        .chain([MILLION])
        .map(random)
        .chain([(0..=255).collect()])
    {
        tokenizer.gives(&source, &classes(&source));
    }
}

#[test]
fn prefix_brace_matches_a_walk() {
    let scanner = filter("string.prefix_brace");
    let floored = [vec![b'{'; TILE + 5], vec![b'}'; 2 * TILE], vec![b'{'; TILE]].concat();
    for text in sizes(TILE)
        .chain([MILLION])
        .map(|size| drawn(b"{}{}x\xfb\xfd(", size))
        .chain([floored])
    {
        scanner.gives(&text, &depths(&text));
    }
}

#[test]
fn prefix_brace_carries_depth_past_1024_tiles() {
    let compiled = Compiler::default().compile(
        &Library::standard()
            .get("string.prefix_brace")
            .unwrap()
            .source,
    );
    let text = drawn(b"{{}x", 1026 * TILE);
    let outcome =
        block_on(gpu().run(&compiled.unwrap(), &Inputs::new().with("text", &text))).unwrap();
    assert_output(&outcome, &depths(&text), "1,026 tiles");
}

#[test]
fn lines_match_std() {
    let splitter = filter("string.lines");
    let ends = ["\n", "a\n", "a\r", "a\r\n\n", "\u{28a}\n\u{b}"]
        .map(Vec::from)
        .into_iter();
    let random = sizes(TILE)
        .chain([MILLION])
        .map(|size| drawn(b"abc\r\n", size));
    for text in random.chain(ends).chain([
        vec![b'\n'; TILE],
        vec![b'\n'; TILE + 1],
        vec![b'a'; 2 * TILE],
    ]) {
        splitter.gives(&text, &line_offsets(&text));
    }
}

#[test]
fn lines_are_the_records_of_a_batch_op() {
    let program = "in text: bytes; out checksums: u32[]; temp offsets: u32[];
        run { string.lines(text, offsets); hash.crc32(text, offsets, checksums); }";
    let compiled = Compiler::default().compile(program).unwrap();
    for text in ["one\r\n\nthree\n", "one\r\n\nthree", "a", "\n", ""] {
        let inputs = Inputs::new().with("text", text.as_bytes());
        let expected = words(
            text.split_inclusive('\n')
                .map(|line| crc32fast::hash(line.as_bytes())),
        );
        assert_output(
            &block_on(gpu().run(&compiled, &inputs)).unwrap(),
            &expected,
            text,
        );
        assert_output(&compiled.run_on_cpu(&inputs).unwrap(), &expected, text);
    }
}

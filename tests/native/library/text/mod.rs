//! The `encode`, `decode` and `string` ops, against std, `data_encoding` and `percent_encoding`.

mod radix;
mod structure;

use data_encoding::{
    BASE32, BASE32_DNSSEC, BASE64, BASE64URL, BASE64URL_NOPAD, Encoding, HEXLOWER,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use warpline::gpu::block_on;
use warpline::{Compiler, Inputs, Library, Outcome};

use self::structure::{classes, depths, line_offsets};
use super::harness::{Op, failure, op};
use crate::gpu::gpu;

const TILE: usize = 4096;
const MILLION: usize = 1_000_000;
const BOM: &[u8] = "\u{feff}".as_bytes();
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The name, the ops, the reference, and how many bytes make a tile of text.
const RADIXES: [(&str, &str, &str, Encoding, usize); 4] = [
    ("base64", "encode.base64", "decode.base64", BASE64, 3072),
    (
        "base64url",
        "encode.base64url",
        "decode.base64url",
        BASE64URL,
        3072,
    ),
    ("base32", "encode.base32", "decode.base32", BASE32, 2560),
    ("hex", "encode.hex", "decode.hex", HEXLOWER, 2048),
];

/// Every size up to a little past one invocation's share, and those around the edges of workgroups.
fn sizes(tile: usize) -> impl Iterator<Item = usize> {
    (0..=18).chain([tile - 1, tile, tile + 1, 2 * tile + 2])
}

fn random(length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| rng.u8(..)).collect()
}

fn drawn(from: &[u8], length: usize) -> Vec<u8> {
    random(length)
        .into_iter()
        .map(|byte| from[usize::from(byte) % from.len()])
        .collect()
}

fn wrapped(text: &[u8], width: usize, ending: &str) -> Vec<u8> {
    text.chunks(width)
        .flat_map(|line| [line, ending.as_bytes()])
        .flatten()
        .copied()
        .collect()
}

fn escaped(data: &[u8]) -> Vec<u8> {
    percent_encode(data, RESERVED).to_string().into_bytes()
}

fn words(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// An op, with the name of its input.
struct Filter(Op, &'static str);

fn filter(id: &'static str) -> Filter {
    let input = match id {
        "string.tokenize_gpu" => "source",
        _ if id.starts_with("encode.") => "data",
        _ => "text",
    };
    Filter(op(id), input)
}

impl Filter {
    fn run(&self, input: &[u8]) -> Outcome {
        let inputs = Inputs::new().with(self.1, input);
        if input.len() > 8 * TILE {
            self.0.run_large(&inputs)
        } else {
            self.0.run(&inputs)
        }
    }

    #[track_caller]
    fn gives(&self, input: &[u8], expected: &[u8]) {
        assert_output(
            &self.run(input),
            expected,
            &format!("an input of {} bytes", input.len()),
        );
    }

    #[track_caller]
    fn fails(&self, input: &[u8], message: &str) {
        let outcome = self.run(input);
        assert!(
            failure(&outcome).starts_with(message),
            "{:?} is not {message:?}",
            failure(&outcome)
        );
    }
}

#[track_caller]
fn assert_output(outcome: &Outcome, expected: &[u8], what: &str) {
    assert_eq!(outcome.failure, None, "{what}");
    let found = &outcome.buffers[0].bytes;
    assert_eq!(found.len(), expected.len(), "the length, for {what}");
    assert_eq!(
        found.iter().zip(expected).position(|(a, b)| a != b),
        None,
        "the first difference, for {what}"
    );
}

#[test]
fn decoders_name_the_first_bad_byte() {
    let cases: [(&str, &[(&str, &str)]); 5] = [
        (
            "decode.base64",
            &[
                ("QUJDQUJD\nQUJDQUJD!UJD", "base64 at offset 17: `!`"),
                ("\u{feff}QU\r\nJ-", "base64 at offset 8: `-`"),
                ("QU JD", "base64 at offset 2: ` `"),
                ("QUJD\u{feff}", "base64 at offset 4:"),
                ("QQ==\nQQ==", "base64 at offset 5: `Q`"),
                ("QQ=Q", "base64 at offset 3: `Q`"),
                ("QQ===", "base64 at offset 4: `=`"),
                ("QUJD=", "base64 at offset 4: `=`"),
                ("Q===", "base64 at offset 1: `=`"),
                ("QUJDR!", "base64 at offset 5: `!`"),
                ("QUJD\r\nR\r\n", "base64 at offset 6: it cannot end at `R`"),
                ("QQ=\n", "base64 at offset 2: it cannot end at `=`"),
            ],
        ),
        (
            "decode.base64url",
            &[
                ("-_+/", "base64url at offset 2: `+`"),
                ("Q", "base64url at offset 0: it cannot"),
            ],
        ),
        (
            "decode.base32",
            &[
                ("MZXW1", "base32 at offset 4: `1`"),
                ("M", "base32 at offset 0: it cannot end at `M`"),
                ("MZX", "base32 at offset 2: it cannot end at `X`"),
                ("MZXW6Y", "base32 at offset 5: it cannot end at `Y`"),
                ("MZX=====", "base32 at offset 3: `=`"),
                ("MY=====", "base32 at offset 6: it cannot end at `=`"),
                ("MY======MY", "base32 at offset 8: `M`"),
            ],
        ),
        (
            "decode.hex",
            &[
                ("00fg", "hex at offset 3: `g`"),
                ("0\u{10}", "hex at offset 1:"),
                ("ab\nc\n", "hex at offset 3: it cannot end at `c`"),
                ("a=", "hex at offset 1: `=`"),
                ("ab==", "hex at offset 2: `=`"),
            ],
        ),
        (
            "decode.url_percent",
            &[
                ("a%g0", "percent-encoding at offset 2: `g`"),
                ("\u{feff}a\n%4\r\n:", "percent-encoding at offset 9: `:`"),
                ("%%41", "percent-encoding at offset 1: `%`"),
                (
                    "100%",
                    "percent-encoding at offset 3: the escape is cut off",
                ),
                (
                    "%41%4\n",
                    "percent-encoding at offset 3: the escape is cut off",
                ),
            ],
        ),
    ];
    for (id, cases) in cases {
        let decoder = filter(id);
        for (text, message) in cases {
            decoder.fails(text.as_bytes(), &format!("invalid {message}"));
        }
    }
}

#[test]
fn radix_decoders_find_the_first_fault_in_long_text() {
    for (name, _, id, encoding, tile) in RADIXES {
        let (decoder, at) = (filter(id), |offset| {
            format!("invalid {name} at offset {offset}:")
        });
        let good = wrapped(encoding.encode(&random(12 * tile)).as_bytes(), 76, "\n");
        for first in [TILE - 1, TILE] {
            let mut text = good.clone();
            [first, first + 1, 5 * TILE, 11 * TILE]
                .into_iter()
                .for_each(|offset| text[offset] = b'*');
            decoder.fails(&text, &at(first));
        }
        let garbage = drawn(b"\0\x80\xff*= ", 10 * TILE);
        decoder.fails(&[&good[..77 * 60], &garbage].concat(), &at(77 * 60));
    }
    let (decoder, blank) = (filter("decode.base64"), [b'\n'; 2 * TILE]);
    let after = format!("invalid base64 at offset {}: `Q`", 4 + blank.len());
    decoder.fails(&[b"QQ==", &blank[..], &[b'Q'; TILE]].concat(), &after);
    decoder.fails(
        &[b"QUJDR", &blank[..]].concat(),
        "invalid base64 at offset 4: it cannot end at `R`",
    );
}

#[test]
fn url_encoder_matches_percent_encoding() {
    let encoder = filter("encode.url_percent");
    let extremes = [
        (0..=255).collect(),
        vec![b'a'; TILE + 1],
        [b"abc", &[0xff; 2 * TILE][..]].concat(),
    ];
    for data in sizes(TILE).chain([MILLION]).map(random).chain(extremes) {
        encoder.gives(&data, &escaped(&data));
    }
}

#[test]
fn url_decoder_matches_percent_encoding() {
    let decoder = filter("decode.url_percent");
    let matches = |text: &[u8]| decoder.gives(text, &percent_decode(text).collect::<Vec<_>>());
    sizes(TILE).for_each(|size| matches(&drawn(b"aF09+ /\0\xff", size)));
    for start in (13..=16).chain(TILE - 3..=TILE) {
        matches(&[&vec![b'0'; start][..], b"%aF%2541%0a"].concat());
    }
    let data = random(TILE);
    decoder.gives(&[BOM, &wrapped(&escaped(&data), 1, "\r\n")].concat(), &data);
    let data = random(MILLION * 2 / 5);
    decoder.gives(&wrapped(&escaped(&data), 76, "\n"), &data);
}

#[test]
fn url_decoder_looks_16_bytes_ahead_for_digits() {
    let decoder = filter("decode.url_percent");
    for start in [0, 15, 16] {
        let (lead, text) = ("x".repeat(start), |gap| {
            format!("{}%4{}1z", "x".repeat(start), "\n".repeat(gap))
        });
        decoder.gives(text(14).as_bytes(), format!("{lead}Az").as_bytes());
        decoder.fails(
            text(15).as_bytes(),
            &format!("invalid percent-encoding at offset {start}: the escape is cut"),
        );
    }
}

#[test]
fn url_decoder_finds_the_first_fault_in_long_text() {
    let (decoder, at) = (
        filter("decode.url_percent"),
        "invalid percent-encoding at offset 4096: `z`",
    );
    let lead = [b'a'; TILE - 1];
    decoder.fails(&[&lead[..], b"%z", &lead, b"%y", &lead, b"%"].concat(), at);
    decoder.fails(
        &[&lead[..], b"%z", &drawn(b"%%%\nx4", 10 * TILE)].concat(),
        at,
    );
}

/// Valid text of an exact length, with characters of every width.
fn utf8(length: usize) -> Vec<u8> {
    let letters: Vec<char> =
        "a\0\u{7f}\u{80}\u{7ff}\u{800}\u{d7ff}\u{e000}\u{ffff}\u{10000}\u{10ffff}"
            .chars()
            .collect();
    let mut text: String = random(length)
        .iter()
        .map(|&byte| letters[usize::from(byte) % letters.len()])
        .collect();
    text.truncate(text.floor_char_boundary(length));
    format!("{}{text}", " ".repeat(length - text.len())).into_bytes()
}

#[track_caller]
fn assert_judged_like_std(text: &[u8], outcome: &Outcome) {
    match str::from_utf8(text) {
        Ok(_) => assert_output(outcome, text, "valid text"),
        Err(error) => {
            let (message, found) = (
                format!("invalid UTF-8 at offset {}:", error.valid_up_to()),
                failure(outcome),
            );
            assert!(found.starts_with(&message), "{found:?} is not {message:?}");
        }
    }
}

#[test]
fn utf8_validate_matches_std() {
    let validator = filter("decode.utf8_validate");
    let mut texts: Vec<_> = sizes(TILE).chain([MILLION]).map(utf8).collect();
    for start in (12..=16).chain(TILE - 4..=TILE) {
        let tails: [&[u8]; 3] = [
            b"\xf0\x9f\xa6\x80",
            b"\xf0\x9f\xa6",
            b"\xf0\x9f\xa6\x80\x80",
        ];
        texts.extend(tails.map(|tail| [&utf8(start), tail].concat()));
    }
    texts.push([BOM, b"kept"].concat());
    texts.push(
        [
            &utf8(5000)[..],
            b"\xff",
            &utf8(50_000),
            b"\x80",
            &utf8(9),
            b"\xc2",
        ]
        .concat(),
    );
    texts.push([utf8(5000), random(10 * TILE)].concat());
    texts
        .iter()
        .for_each(|text| assert_judged_like_std(text, &validator.run(text)));
}

#[test]
fn utf8_validate_knows_each_first_byte() {
    let source = &Library::standard()
        .get("decode.utf8_validate")
        .unwrap()
        .source;
    let compiled = Compiler::default().compile(source).unwrap();
    for first in 0x7f..=0xff {
        for second in [0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0] {
            for rest in [b"\x80\xbf", b"\xbfa", b"a\x80"] {
                let text = [
                    &vec![b'a'; usize::from(first ^ second) % 17][..],
                    &[first, second],
                    rest,
                ]
                .concat();
                assert_judged_like_std(
                    &text,
                    &compiled
                        .run_on_cpu(&Inputs::new().with("text", &text))
                        .unwrap(),
                );
            }
        }
    }
}

#[test]
fn ops_stop_where_an_earlier_pass_cut_their_input() {
    let (data, source) = (random(5002), drawn(b"{{}a\n", 5002));
    let mut cases = vec![
        ("encode.url_percent", data.clone(), escaped(&data)),
        ("decode.url_percent", escaped(&data), data.clone()),
        ("decode.utf8_validate", utf8(5002), utf8(5002)),
        ("string.tokenize_gpu", data.clone(), classes(&data)),
        ("string.prefix_brace", source.clone(), depths(&source)),
        ("string.lines", source.clone(), line_offsets(&source)),
    ];
    for (_, encoder, decoder, encoding, _) in RADIXES {
        let text = encoding.encode(&data).into_bytes();
        cases.extend([
            (encoder, data.clone(), text.clone()),
            (decoder, text, data.clone()),
        ]);
    }
    for (id, input, expected) in cases {
        let element = if id.starts_with("string.") {
            "u32[]"
        } else {
            "bytes"
        };
        let program = format!(
            "out result: {element}; inout text: bytes; param kept: u32;
            kernel cut over 1 {{ truncate(text, kept); }}
            run {{ cut(); {id}(text, result); }}"
        );
        let compiled = Compiler::default().compile(&program).unwrap();
        let text = [&input[..], &drawn(b"%=\n{\xff", 2 * TILE)].concat();
        let of_nothing = if id == "string.lines" {
            line_offsets(b"")
        } else {
            Vec::new()
        };
        for (kept, expected) in [(input.len(), &expected), (0, &of_nothing)] {
            let inputs = Inputs::new().with("text", &text).set("kept", kept);
            assert_output(
                &block_on(gpu().run(&compiled, &inputs)).unwrap(),
                expected,
                id,
            );
            let (outcome, findings) = compiled.check_on_cpu(&inputs, 32).unwrap();
            assert_output(&outcome, expected, id);
            assert!(!findings.has_race(), "{id}");
        }
    }
}

//! Matching, lexing, edit distance and escapes, on source code.

use warpline::Inputs;

use super::{compare, compare_op, offsets, on_all_cores};
use crate::{class, text};

pub fn report(size: usize) {
    scan(&text(size));
    lex(size / 4);
    edit_distance(&text(size / 4));
    unescape(size / 4);
}

/// Parts that end with a line. The CPU may split the text so only because nothing here crosses a
/// line.
fn parts(source: &[u8]) -> Vec<&[u8]> {
    let cut =
        |part| memchr::memrchr(b'\n', &source[..source.len() / 64 * part]).map_or(0, |at| at + 1);
    let cuts: Vec<usize> = (0..64).map(cut).chain([source.len()]).collect();
    cuts.windows(2).map(|cut| &source[cut[0]..cut[1]]).collect()
}

fn lines(line: &str, size: usize) -> Vec<u8> {
    line.repeat(size / line.len()).into_bytes()
}

fn scan(source: &[u8]) {
    const PATTERN: &str = r"[a-z]+_[a-z]+\([a-z0-9, ]*\)";
    let (regex, parts) = (regex::bytes::Regex::new(PATTERN).unwrap(), parts(source));
    let program = format!(
        "in text: bytes; in table: u32[] = patterns({PATTERN:?}); out matches: u32[]; \
         run {{ match.dfa_scan(text, table, matches); }}"
    );
    compare(
        "match.dfa_scan",
        &program,
        Inputs::new().with("text", source),
        || {
            on_all_cores(&parts, |part, out| {
                let base = part.as_ptr().addr() - source.as_ptr().addr();
                for found in regex.clone().find_iter(part) {
                    out.extend(
                        [base + found.start(), base + found.end(), 0].map(|number| number as u32),
                    );
                }
            })
        },
    );
}

fn lex(size: usize) {
    let source = lines(
        "const label = format('it\\'s', 42) /* \"why\" */ + `a/b`; // the rest\n",
        size,
    );
    let (parts, classes) = (
        parts(&source),
        std::array::from_fn::<u8, 256, _>(|byte| class(byte as u8) as u8),
    );
    compare_op("string.lex", Inputs::new().with("source", &source), || {
        on_all_cores(&parts, |&(mut rest), out: &mut Vec<u8>| {
            while !rest.is_empty() {
                let start = out.len();
                match rest {
                    [b'/', b'/', ..] => out.resize(start + memchr::memchr(b'\n', rest).unwrap(), 3),
                    [b'/', b'*', body @ ..] => {
                        out.resize(start + memchr::memmem::find(body, b"*/").unwrap() + 4, 3)
                    }
                    [quote @ (b'"' | b'\'' | b'`'), ..] => {
                        out.push(0);
                        while rest[out.len() - start] != *quote {
                            out.extend_from_slice(if rest[out.len() - start] == b'\\' {
                                &[4, 4]
                            } else {
                                &[0]
                            });
                        }
                        out.push(0);
                    }
                    _ => out.push(classes[usize::from(rest[0])]),
                }
                rest = &rest[out.len() - start..];
            }
        })
    });
}

fn edit_distance(source: &[u8]) {
    let (a, b) = source.split_at(source.len() / 2);
    let [left, right] = [a, b].map(|half| half.chunks(64).collect::<Vec<_>>());
    let inputs = Inputs::new()
        .with("a", a)
        .with("a_offsets", &offsets(&left))
        .with("b", b)
        .with("b_offsets", &offsets(&right));
    let pairs: Vec<_> = left.into_iter().zip(right).collect();
    compare_op("string.edit_distance", inputs, || {
        on_all_cores(&pairs, |(a, b), out| {
            out.push(rapidfuzz::distance::levenshtein::distance(
                a.iter().copied(),
                b.iter().copied(),
            ) as u32)
        })
    });
}

fn unescape(size: usize) {
    let source = lines(
        "\"caf\\u00e9 in \\u65e5\\u672c, \\ud83e\\udd80 and a stretch of plain words between \
         them\"\n",
        size,
    );
    let parts = parts(&source);
    compare_op(
        "decode.unicode",
        Inputs::new().with("text", &source),
        || {
            on_all_cores(&parts, |part, out: &mut Vec<u8>| {
                for line in serde_json::Deserializer::from_slice(part).into_iter::<String>() {
                    [b"\"", line.unwrap().as_bytes(), b"\"\n"]
                        .iter()
                        .for_each(|piece| out.extend_from_slice(piece));
                }
            })
        },
    );
}

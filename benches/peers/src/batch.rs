//! Batch ops, beside the best CPU crate on all cores.

use std::io::{Read, Write};

use sha2::Digest;
use warpline::gpu::{Gpu, block_on};
use warpline::{Inputs, Library};

use crate::{median, on_gpu, random_bytes, text};

/// Applies a function to each record, on all cores, and joins the results.
fn on_all_cores(records: &[&[u8]], each: impl Fn(&[u8], &mut Vec<u8>) + Sync) -> Vec<Vec<u8>> {
    let share = records.len().div_ceil(std::thread::available_parallelism().unwrap().get());
    let work = |records: &[&[u8]]| {
        let mut out = Vec::new();
        records.iter().for_each(|record| each(record, &mut out));
        out
    };
    std::thread::scope(|scope| {
        records
            .chunks(share)
            .map(|part| scope.spawn(move || work(part)))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn batch(records: &[&[u8]]) -> Inputs {
    let ends = records.iter().scan(0, |end, record| {
        *end += record.len() as u32;
        Some(*end)
    });
    Inputs::new().with("data", &records.concat()).with("offsets", &[0].into_iter().chain(ends).collect::<Vec<u32>>())
}

fn digest<D: Digest>(record: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&D::digest(record));
}

pub fn report(gpu: &Gpu, size: usize) {
    println!(
        "\n| {size} bytes | On the device, ms | End to end, ms | CPU on all cores, ms | Ratio on the device | End to end |\n|---|---|---|---|---|---|"
    );
    let row = |name: &str, source: &str, inputs: Inputs, expected: Vec<u8>, theirs: f64| {
        let compiled = warpline::compile(source).unwrap();
        let (outcome, ours) = on_gpu(&compiled, &inputs);
        assert!(outcome.buffers[0].bytes == expected, "a wrong result from {name}");
        let whole = median(|| block_on(gpu.run(&compiled, &inputs)));
        println!(
            "| {name} | {:.2} | {:.1} | {:.1} | {:.1}x | {:.2}x |",
            ours * 1e3,
            whole * 1e3,
            theirs * 1e3,
            theirs / ours,
            theirs / whole
        );
    };
    type Each = fn(&[u8], &mut Vec<u8>);
    let op = |id: &str, records: &[&[u8]], extend: fn(Inputs) -> Inputs, each: Each| {
        let source = &Library::standard().get(id).unwrap().source;
        row(
            id,
            source,
            extend(batch(records)),
            on_all_cores(records, each).concat(),
            median(|| on_all_cores(records, each)),
        );
    };
    let data = random_bytes(size, 1);
    let records: Vec<&[u8]> = data.chunks(250).collect();
    let hashes: [(&str, Each); 7] = [
        ("hash.crc32", |record, out| out.extend(crc32fast::hash(record).to_le_bytes())),
        ("hash.md5", digest::<md5::Md5>),
        ("hash.sha1", digest::<sha1::Sha1>),
        ("hash.sha256", digest::<sha2::Sha256>),
        ("hash.sha512", digest::<sha2::Sha512>),
        ("hash.sha3_256", digest::<sha3::Sha3_256>),
        ("hash.blake3", |record, out| out.extend(blake3::hash(record).as_bytes())),
    ];
    hashes.into_iter().for_each(|(id, each)| op(id, &records, |inputs| inputs, each));
    op(
        "hash.xxhash64",
        &records,
        |inputs| inputs.with("seed", &[0u64]),
        |record, out| out.extend(xxhash_rust::xxh64::xxh64(record, 0).to_le_bytes()),
    );

    const PATTERN: &str = r"[a-z]+_[a-z]+\([a-z0-9, ]*\)";
    let (source, regex) = (text(size), regex::bytes::Regex::new(PATTERN).unwrap());
    let spans = |part: &[u8], out: &mut Vec<u8>| {
        let base = part.as_ptr().addr() - source.as_ptr().addr();
        regex.clone().find_iter(part).for_each(|found| {
            out.extend(
                [base + found.start(), base + found.end(), 0].iter().flat_map(|&number| (number as u32).to_le_bytes()),
            )
        });
    };
    // No match crosses a line, so the CPU may split the text at line ends.
    let cuts: Vec<usize> = (0..=64)
        .map(|part| {
            source[..size / 64 * part]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .filter(|_| part < 64)
                .unwrap_or(if part < 64 { 0 } else { size })
        })
        .collect();
    let parts: Vec<&[u8]> = cuts.windows(2).map(|cut| &source[cut[0]..cut[1]]).collect();
    let program = format!(
        "in text: bytes; in table: u32[] = patterns({PATTERN:?}); out matches: u32[]; run {{ match.dfa_scan(text, table, matches); }}"
    );
    row(
        "match.dfa_scan",
        &program,
        Inputs::new().with("text", &source),
        on_all_cores(&parts, spans).concat(),
        median(|| on_all_cores(&parts, spans)),
    );

    let unpack = |id: &str, pack: fn(&[u8]) -> Vec<u8>, each: Each| {
        let packed: Vec<Vec<u8>> = source[..size / 4].chunks(1024).map(pack).collect();
        op(id, &packed.iter().map(Vec::as_slice).collect::<Vec<_>>(), |inputs| inputs.set("limit", 1024), each);
    };
    unpack("compression.lz4_decompress", lz4_flex::block::compress, |record, out| {
        out.extend(lz4_flex::block::decompress(record, 1024).unwrap())
    });
    let deflate = |record: &[u8]| {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
        encoder.write_all(record).and_then(|()| encoder.finish()).unwrap()
    };
    unpack("compression.deflate_decompress", deflate, |record, out| {
        _ = flate2::bufread::DeflateDecoder::new(record).read_to_end(out).unwrap()
    });
}

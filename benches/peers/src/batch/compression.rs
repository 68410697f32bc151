//! The decompressors, on source code in records of 1 KiB.

use std::io::Read;

use flate2::bufread::{
    DeflateDecoder, DeflateEncoder, GzDecoder, GzEncoder, ZlibDecoder, ZlibEncoder,
};
use rayon::prelude::*;
use warpline::Inputs;

use super::compare_records;

const RECORD: usize = 1024;

fn drain(mut reader: impl Read, out: &mut Vec<u8>) {
    reader.read_to_end(out).unwrap();
}

pub fn report(size: usize) {
    type Codec = fn(&[u8], &mut Vec<u8>);
    let formats: [(&str, Codec, Codec); 4] = [
        (
            "lz4",
            |record, out| out.extend(lz4_flex::block::compress(record)),
            |record, out| out.extend(lz4_flex::block::decompress(record, RECORD).unwrap()),
        ),
        (
            "deflate",
            |record, out| drain(DeflateEncoder::new(record, Default::default()), out),
            |record, out| drain(DeflateDecoder::new(record), out),
        ),
        (
            "zlib",
            |record, out| drain(ZlibEncoder::new(record, Default::default()), out),
            |record, out| drain(ZlibDecoder::new(record), out),
        ),
        (
            "gzip",
            |record, out| drain(GzEncoder::new(record, Default::default()), out),
            |record, out| drain(GzDecoder::new(record), out),
        ),
    ];
    let source = crate::text(size / 4);
    for (format, pack, unpack) in formats {
        let packed = source.par_chunks(RECORD).map(|record| {
            let mut out = Vec::new();
            pack(record, &mut out);
            out
        });
        let packed: Vec<Vec<u8>> = packed.collect();
        let records: Vec<&[u8]> = packed.iter().map(Vec::as_slice).collect();
        compare_records(
            &format!("compression.{format}_decompress"),
            &records,
            Inputs::new().set("limit", RECORD),
            unpack,
        );
    }
}

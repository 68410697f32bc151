//! Makes binary files for the tests to read.

use std::io::{Cursor, Write};

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_in_order(descr, "False", shape, data)
}

pub fn npy_in_order(descr: &str, is_fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let quote = if descr.starts_with('[') { "" } else { "'" };
    let descr = format!("{quote}{descr}{quote}");
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {is_fortran}, 'shape': ({shape}), }}");
    let header = format!("{header:117}\n");
    [
        &b"\x93NUMPY\x01\x00"[..],
        &(header.len() as u16).to_le_bytes(),
        header.as_bytes(),
        data,
    ]
    .concat()
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, file) in arrays {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(file).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A PNG made without the decoder's crate. `colour` and `depth` are those of its header.
pub fn png(width: u32, colour: u8, depth: u8, row: &[u8]) -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [
            &(data.len() as u32).to_be_bytes()[..],
            &body,
            &crc32fast::hash(&body).to_be_bytes(),
        ]
        .concat()
    };
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    packed.write_all(&[&[0], row].concat()).unwrap();
    let header = [
        &width.to_be_bytes()[..],
        &[0, 0, 0, 1, depth, colour, 0, 0, 0],
    ]
    .concat();
    // A decoder that applied this gamma would change every sample.
    let chunks = [
        chunk(b"IHDR", &header),
        chunk(b"gAMA", &100_000u32.to_be_bytes()),
        chunk(b"IDAT", &packed.finish().unwrap()),
        chunk(b"IEND", &[]),
    ];
    [b"\x89PNG\r\n\x1a\n".to_vec(), chunks.concat()].concat()
}

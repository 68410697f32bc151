//! The `compression` ops, against `flate2` and `lz4_flex`.

mod lz4_frames;

use std::io::{Read, Write};

use fastrand::Rng;
use flate2::bufread::{DeflateEncoder, MultiGzDecoder, ZlibEncoder};
use flate2::{Compression, Decompress, FlushDecompress, GzBuilder, Status};
use lz4_flex::frame::{BlockMode, BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use warpline::Session;
use warpline::{Inputs, Library, Outcome};

use super::harness::{failure, op};

const CORRUPT: u32 = 1;
const CUT_OFF: u32 = 2;
const TOO_LONG: u32 = 3;
const WRONG_SUM: u32 = 4;
const STRAY: u32 = 5;
const NO_ROOM: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Lz4,
    Deflate,
    Zlib,
    Gzip,
}
use Format::*;
const FORMATS: [Format; 4] = [Lz4, Deflate, Zlib, Gzip];

fn read(mut reader: impl Read) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    reader.read_to_end(&mut data).ok().map(|_| data)
}

impl Format {
    fn compress(self, data: &[u8], level: u32) -> Vec<u8> {
        let level = Compression::new(level);
        match self {
            Lz4 => lz4_flex::block::compress(data),
            Deflate => read(DeflateEncoder::new(data, level)).unwrap(),
            Zlib => read(ZlibEncoder::new(data, level)).unwrap(),
            Gzip => read(GzBuilder::new().buf_read(data, level)).unwrap(),
        }
    }

    /// `None` unless the whole record is sound, and fits.
    fn reference(self, record: &[u8], limit: usize) -> Option<Vec<u8>> {
        let data = match self {
            Lz4 => lz4_flex::block::decompress(record, limit).ok(),
            Gzip => read(MultiGzDecoder::new(record)),
            Deflate | Zlib => {
                let (mut stream, mut data) =
                    (Decompress::new(self == Zlib), Vec::with_capacity(limit + 1));
                let status = stream
                    .decompress_vec(record, &mut data, FlushDecompress::Finish)
                    .ok()?;
                (status == Status::StreamEnd && stream.total_in() == record.len() as u64)
                    .then_some(data)
            }
        };
        data.filter(|data| data.len() <= limit)
    }

    fn id(self) -> &'static str {
        match self {
            Lz4 => "compression.lz4_decompress",
            Deflate => "compression.deflate_decompress",
            Zlib => "compression.zlib_decompress",
            Gzip => "compression.gzip_decompress",
        }
    }

    fn run(self, inputs: &Inputs) -> Outcome {
        op(self.id()).run_large(inputs)
    }

    /// The status and the output of each record.
    #[track_caller]
    fn results(self, records: &[Vec<u8>], settings: Inputs) -> Vec<(u32, Vec<u8>)> {
        let mut offsets = vec![0];
        records
            .iter()
            .for_each(|record| offsets.push(offsets[offsets.len() - 1] + record.len() as u32));
        let outcome = self.run(
            &settings
                .with("data", &records.concat())
                .with("offsets", &offsets),
        );
        let [starts, status] = ["starts", "status"].map(|name| outcome.get::<u32>(name).unwrap());
        let output = outcome.get::<u8>("output").unwrap();
        assert_eq!(
            (status.len(), starts[records.len()] as usize),
            (records.len(), output.len())
        );
        assert_eq!(
            outcome.log.len(),
            status.iter().filter(|&&status| status != 0).count()
        );
        let outputs = starts
            .windows(2)
            .map(|ends| output[ends[0] as usize..ends[1] as usize].to_vec());
        status.into_iter().zip(outputs).collect()
    }

    /// Compresses some texts, checks that each comes back whole or not at all, and gives the
    /// statuses.
    #[track_caller]
    fn round_trip(self, texts: &[Vec<u8>], settings: Inputs) -> Vec<u32> {
        let records: Vec<_> = texts.iter().map(|text| self.compress(text, 9)).collect();
        let (status, outputs): (Vec<_>, Vec<_>) =
            self.results(&records, settings).into_iter().unzip();
        for (k, output) in outputs.iter().enumerate() {
            assert!(
                if status[k] == 0 {
                    *output == texts[k]
                } else {
                    output.is_empty()
                },
                "{self:?} record {k}"
            );
        }
        status
    }

    /// Checks every record against the reference, and gives the statuses.
    #[track_caller]
    fn check(self, records: &[Vec<u8>], limit: usize) -> Vec<u32> {
        let (status, outputs): (Vec<_>, Vec<_>) = self
            .results(records, Inputs::new().set("limit", limit))
            .into_iter()
            .unzip();
        for (k, record) in records.iter().enumerate() {
            let expected = self.reference(record, limit);
            assert_eq!(
                status[k] == 0,
                expected.is_some(),
                "{self:?} record {k}, status {}: {record:x?}",
                status[k]
            );
            assert!(
                outputs[k] == expected.unwrap_or_default(),
                "{self:?} record {k}"
            );
        }
        status
    }
}

/// Skewed bytes, with repeats of all lengths and distances.
fn sample(length: usize) -> Vec<u8> {
    let (mut rng, mut data) = (Rng::with_seed(length as u64), Vec::new());
    while data.len() < length {
        data.extend(
            (0..rng.usize(1..40)).map(|_| (rng.u32(..).leading_zeros() * 13) as u8 + rng.u8(..3)),
        );
        let (far, long) = (rng.u32(..17), rng.u32(..10));
        let distance = rng.usize(1..=data.len().min(1 << far));
        (0..rng.usize(..1 << long)).for_each(|_| data.push(data[data.len() - distance]));
    }
    data.truncate(length);
    data
}

fn noise(length: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(length as u64);
    (0..length).map(|_| rng.u8(..)).collect()
}

#[test]
fn short_records() {
    for format in FORMATS {
        let plain = (0..20)
            .chain([269, 270, 271, 525])
            .flat_map(|length| [sample(length), noise(length), vec![7; length]]);
        let records: Vec<_> = plain
            .flat_map(|data| [0, 1, 9].map(|level| format.compress(&data, level)))
            .collect();
        assert_eq!(format.check(&records, 525), vec![0; records.len()]);
        format.check(&[], 100);
    }
}

#[test]
fn long_records() {
    let farthest = noise(32_768).repeat(2);
    for format in FORMATS {
        let records = [
            (sample(70_000), 6),
            (noise(66_000), 0),
            (vec![255; 70_000], 9),
            (farthest.clone(), 9),
        ];
        assert_eq!(
            format.check(
                &records.map(|(data, level)| format.compress(&data, level)),
                70_000
            ),
            [0; 4]
        );
    }
}

#[test]
fn more_records_than_workers() {
    let records = [vec![], vec![1], vec![2, 3]].map(|data| Deflate.compress(&data, 0));
    Deflate.check(
        &records
            .into_iter()
            .cycle()
            .take(32_768 + 65)
            .collect::<Vec<_>>(),
        2,
    );
}

#[test]
fn blocks_of_each_kind_follow_one_another() {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), Compression::best());
    for data in [
        b"fixed".to_vec(),
        sample(3000),
        b"fixed".to_vec(),
        b"again".to_vec(),
        noise(300),
        sample(2000),
    ] {
        encoder
            .write_all(&data)
            .and_then(|()| encoder.flush())
            .unwrap();
    }
    assert_eq!(Deflate.check(&[encoder.finish().unwrap()], 6000), [0]);
}

#[test]
fn the_limit_is_exact() {
    for format in FORMATS {
        for limit in [1, 301] {
            let plain = [
                noise(limit + 1),
                noise(limit),
                vec![0; limit + 1],
                vec![0; limit],
                vec![0; 100_000],
            ];
            let status = format.check(&plain.map(|data| format.compress(&data, 6)), limit);
            assert_eq!(status, [TOO_LONG, 0, TOO_LONG, 0, TOO_LONG], "{format:?}");
        }
    }
}

#[test]
fn records_need_no_limit() {
    for format in FORMATS {
        // The zeros come close to the most that a format can shrink, and have only their own length
        // to thank.
        let mut texts = vec![vec![]; 20];
        texts.insert(7, vec![0; 300_001]);
        assert_eq!(
            format.round_trip(&texts, Inputs::new()),
            [0; 21],
            "{format:?}"
        );
        assert_eq!(
            format.round_trip(&[sample(70_000), noise(5), vec![]], Inputs::new()),
            [0; 3],
            "{format:?}"
        );
        format.round_trip(&[], Inputs::new());
    }
}

#[test]
fn a_lone_record_has_all_the_room() {
    for format in FORMATS {
        let status = [300, 301]
            .map(|length| format.round_trip(&[sample(length)], Inputs::new().set("room", 300))[0]);
        assert_eq!(status, [0, NO_ROOM], "{format:?}");
    }
    let outcome = Gzip.run(&Inputs::new().set("room", 8));
    assert!(
        format!("{:?}", outcome.log)
            .contains("record 0 is longer than its share of `room`, 8 bytes")
    );
}

#[test]
fn room_is_shared_equally_and_by_length() {
    for format in FORMATS {
        // The noise needs more than an equal share, and the sevens more than their length earns.
        let texts = [vec![7; 1000], noise(4000), vec![0; 3000], noise(3)];
        assert_eq!(
            format.round_trip(&texts, Inputs::new().set("room", 10_000)),
            [0, 0, NO_ROOM, 0],
            "{format:?}"
        );
    }
}

#[test]
fn a_limit_takes_the_place_of_room() {
    let settings = Inputs::new().set("room", 8).set("limit", 100);
    assert_eq!(
        Gzip.round_trip(&[sample(100), sample(101)], settings),
        [0, TOO_LONG]
    );
}

#[test]
fn memory_follows_the_length_of_the_data() {
    const MIB: usize = 1 << 20;
    let compiled = warpline::compile(&Library::standard().get(Gzip.id()).unwrap().source).unwrap();
    let compiled = std::sync::Arc::new(compiled);
    for (length, room) in [
        (1000, 2 * MIB),
        (MIB, 64 * MIB),
        (20 * MIB, 160 * MIB),
        (130 * MIB, 1024 * MIB),
    ] {
        let inputs = Inputs::new().with("data", &vec![0u8; length]);
        let bytes = Session::new(compiled.clone(), inputs).unwrap().cost().bytes as usize;
        // The room is taken twice: to decode in, and for the output.
        assert!(
            bytes.abs_diff(length + 2 * room) < MIB,
            "{bytes} bytes for {length}"
        );
    }
}

#[test]
fn output_is_packed_in_several_turns() {
    let texts: Vec<_> = (0..1100).map(|k| vec![k as u8; 4001]).collect();
    assert_eq!(Lz4.round_trip(&texts, Inputs::new()), [0; 1100]);
}

#[test]
fn every_cut_fails_alone() {
    for format in FORMATS {
        let whole = [(sample(400), 9), (sample(30), 1), (noise(9), 0)]
            .map(|(data, level)| format.compress(&data, level));
        let cuts = whole
            .iter()
            .flat_map(|record| (0..=record.len()).map(|end| record[..end].to_vec()));
        let status = format.check(&cuts.collect::<Vec<_>>(), 400);
        assert!(
            status
                .iter()
                .all(|&status| status == 0 || status == CUT_OFF),
            "{format:?}: {status:?}"
        );
    }
}

#[test]
fn every_flipped_bit_fails_alone() {
    for format in FORMATS {
        let mut records: Vec<_> = (1..100).map(noise).collect();
        for whole in [(sample(400), 9), (sample(30), 1), (noise(9), 0)]
            .map(|(data, level)| format.compress(&data, level))
        {
            for bit in 0..8 * whole.len() {
                records.push(whole.clone());
                records.last_mut().unwrap()[bit / 8] ^= 1 << (bit % 8);
            }
        }
        let status = format.check(&records, 500);
        assert!(
            status.contains(&CORRUPT)
                && status.contains(&WRONG_SUM) == matches!(format, Zlib | Gzip)
        );
    }
}

#[test]
fn stray_bytes_fail() {
    for format in [Deflate, Zlib, Gzip] {
        assert_eq!(
            format.check(&[[format.compress(b"text", 6), vec![0]].concat()], 10),
            [STRAY]
        );
    }
}

#[test]
fn gzip_headers_and_members() {
    let builder = GzBuilder::new()
        .extra([0, 1, 0])
        .filename("a.txt")
        .comment("note");
    let named = read(builder.buf_read(&b"named"[..], Compression::fast())).unwrap();
    let (mut header, mut crc) = (named[..26].to_vec(), flate2::Crc::new());
    header[3] |= 2;
    crc.update(&header);
    let summed = |sum: u32| [&header, &sum.to_le_bytes()[..2], &named[26..]].concat();
    let members = [
        named.clone(),
        Gzip.compress(&[], 6),
        Gzip.compress(&sample(500), 6),
    ]
    .concat();
    let records = [
        summed(crc.sum()),
        summed(!crc.sum()),
        members,
        named[..18].to_vec(),
        named,
    ];
    assert_eq!(Gzip.check(&records, 505), [0, WRONG_SUM, 0, CUT_OFF, 0]);
}

#[test]
fn bad_offsets_fail_the_run() {
    let outcome = Lz4.run(
        &Inputs::new()
            .with("data", &[0u8; 2])
            .with("offsets", &[0u32, 1, 3]),
    );
    assert!(failure(&outcome).contains("record 1 runs from 1 to 3"));
}

#[test]
fn inputs_may_be_shortened() {
    let source = "
        inout data: bytes; inout offsets: u32[]; out output: bytes; out starts: u32[]; \
            out status: u32[];
        kernel cut over 1 { truncate(offsets, 2); truncate(data, offsets[1]); }
        run { cut(); compression.zlib_decompress(data, offsets, output, starts, status); }";
    let record = Zlib.compress(b"text", 6);
    let inputs = Inputs::new()
        .with("data", &record.repeat(2))
        .with("offsets", &[0, 1, 2].map(|k| k * record.len() as u32));
    let outcome = warpline::compile(source)
        .unwrap()
        .run_on_cpu(&inputs)
        .unwrap();
    assert_eq!(outcome.get::<u8>("output").unwrap(), b"text");
    assert_eq!(
        ["starts", "status"].map(|name| outcome.get::<u32>(name).unwrap()),
        [vec![0, 4], vec![0]]
    );
}

//! LZ4's frames, which wrap its blocks.

use super::*;

fn frame(data: &[u8], info: FrameInfo) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A frame with every check, and a block for each piece.
fn checked_frame(pieces: &[Vec<u8>]) -> Vec<u8> {
    let info = FrameInfo::new()
        .block_mode(BlockMode::Linked)
        .block_checksums(true)
        .content_checksum(true);
    let mut encoder = FrameEncoder::with_frame_info(
        info.content_size(Some(pieces.concat().len() as u64)),
        Vec::new(),
    );
    pieces.iter().for_each(|piece| {
        encoder
            .write_all(piece)
            .and_then(|()| encoder.flush())
            .unwrap()
    });
    encoder.finish().unwrap()
}

fn legacy_frame(pieces: &[&[u8]]) -> Vec<u8> {
    let blocks = pieces.iter().map(|piece| Lz4.compress(piece, 0));
    let sized =
        blocks.flat_map(|block| [(block.len() as u32).to_le_bytes().to_vec(), block].concat());
    b"\x02\x21\x4c\x18".iter().copied().chain(sized).collect()
}

fn skippable_frame(size: u32, content: &[u8]) -> Vec<u8> {
    [b"\x5a\x2a\x4d\x18", &size.to_le_bytes()[..], content].concat()
}

fn lz4_statuses(records: &[Vec<u8>]) -> Vec<u32> {
    Lz4.results(records, Inputs::new())
        .into_iter()
        .map(|(status, _)| status)
        .collect()
}

#[test]
fn lz4_frames_of_every_kind() {
    let (mut records, mut expected) = (Vec::new(), Vec::new());
    // The last has a stored block between two that are not.
    let long = [
        sample(65_536),
        noise(65_536),
        noise(65_536)[65_000..].repeat(3),
    ]
    .concat();
    for text in (0..36).map(noise).chain([sample(999), long]) {
        for options in 0..16 {
            let info = FrameInfo::new()
                .block_size(BlockSize::Max64KB)
                .block_mode(if options & 1 != 0 {
                    BlockMode::Linked
                } else {
                    BlockMode::Independent
                })
                .block_checksums(options & 2 != 0)
                .content_checksum(options & 4 != 0)
                .content_size((options & 8 != 0).then_some(text.len() as u64));
            records.push(frame(&text, info));
            expected.push((0, text.clone()));
        }
    }
    for size in [BlockSize::Max256KB, BlockSize::Max1MB, BlockSize::Max4MB] {
        records.push(frame(&sample(70_000), FrameInfo::new().block_size(size)));
        expected.push((0, sample(70_000)));
    }
    assert!(Lz4.results(&records, Inputs::new()) == expected);
}

#[test]
fn lz4_frames_follow_one_another() {
    let (text, note) = (sample(301), skippable_frame(4, b"note"));
    let (modern, legacy) = (
        checked_frame(std::slice::from_ref(&text)),
        legacy_frame(&[&text[..200], &text[200..]]),
    );
    assert_eq!(read(FrameDecoder::new(&legacy[..])).unwrap(), text);
    let records = [
        [&modern[..], &checked_frame(&[]), &modern].concat(),
        [&note[..], &legacy, &legacy, &note, &modern, &note].concat(),
        note.clone(),
        legacy_frame(&[]),
        // A bare block that begins like a skippable frame.
        Lz4.compress(b"\x2a\x4d\x18ab", 0),
    ];
    let expected = [
        text.repeat(2),
        text.repeat(3),
        vec![],
        vec![],
        b"\x2a\x4d\x18ab".to_vec(),
    ];
    assert_eq!(
        Lz4.results(&records, Inputs::new()),
        expected.map(|text| (0, text))
    );
    assert_eq!(
        Lz4.results(&records[..2], Inputs::new().set("limit", 602))[1],
        (TOO_LONG, vec![])
    );

    // The last size is 0 once it is counted in bits.
    let tails = [
        vec![0],
        b"stray".to_vec(),
        skippable_frame(5, b"note"),
        skippable_frame(1 << 29, b""),
    ];
    assert_eq!(
        lz4_statuses(&tails.map(|tail| [&modern[..], &tail].concat())),
        [STRAY, STRAY, CUT_OFF, CUT_OFF]
    );
}

#[test]
fn lz4_blocks_keep_to_their_frame_header() {
    let swap_header =
        |frame: &[u8], other: &[u8], length: usize| [&other[..length], &frame[length..]].concat();
    let info = || FrameInfo::new().block_size(BlockSize::Max64KB);
    let sized = |text: &[u8]| frame(text, info().content_size(Some(text.len() as u64)));
    let large = |text: &[u8]| frame(text, info().block_size(BlockSize::Max256KB));
    let (plain, linked) = (
        frame(b"", info()),
        frame(
            &noise(1000).repeat(66),
            info().block_mode(BlockMode::Linked),
        ),
    );
    let records = [
        swap_header(&linked, &plain, 7),
        swap_header(&large(&[0; 65_537]), &plain, 7),
        swap_header(&large(&noise(65_537)), &plain, 7),
        swap_header(&sized(b"four"), &sized(b"three"), 15),
    ];
    assert!(
        records
            .iter()
            .all(|record| read(FrameDecoder::new(&record[..])).is_none())
    );
    assert_eq!(
        lz4_statuses(&records),
        [CORRUPT, CORRUPT, CORRUPT, WRONG_SUM]
    );
}

#[test]
fn every_cut_of_an_lz4_frame_fails_alone() {
    for whole in [
        checked_frame(&[sample(200), noise(9), sample(200)]),
        frame(&sample(200), FrameInfo::new()),
    ] {
        // With less than its magic number, it is not a frame.
        let cuts: Vec<_> = (4..=whole.len()).map(|end| whole[..end].to_vec()).collect();
        assert_eq!(
            lz4_statuses(&cuts),
            [vec![CUT_OFF; cuts.len() - 1], vec![0]].concat()
        );
    }
    let whole = legacy_frame(&[&sample(200)]);
    let cuts: Vec<_> = (5..whole.len()).map(|end| whole[..end].to_vec()).collect();
    assert_eq!(lz4_statuses(&cuts), vec![CUT_OFF; cuts.len()]);
}

#[test]
fn every_flipped_bit_of_an_lz4_frame_fails_alone() {
    let flips = |whole: &[u8]| -> Vec<Vec<u8>> {
        let flip = |bit: usize| {
            whole
                .iter()
                .enumerate()
                .map(move |(at, byte)| byte ^ u8::from(at == bit / 8) << (bit % 8))
        };
        (32..8 * whole.len())
            .map(|bit| flip(bit).collect())
            .collect()
    };
    let status = lz4_statuses(&flips(&checked_frame(&[
        sample(200),
        noise(9),
        sample(200),
    ])));
    assert!(!status.contains(&0));
    // A dictionary, a reserved bit and the version; then the content size and the header's
    // checksum; then the content's.
    assert_eq!(
        [0, 1, 6, 7, 8, 9, 10, 11, 14, 15].map(|bit| status[bit]),
        [CORRUPT; 10]
    );
    assert!(
        status[16..88]
            .iter()
            .chain(&status[status.len() - 32..])
            .all(|&status| status == WRONG_SUM)
    );

    // Without checksums, some flips give another sound frame.
    let records = flips(&frame(&sample(200), FrameInfo::new()));
    for (record, (status, output)) in records.iter().zip(Lz4.results(&records, Inputs::new())) {
        let mut decoder = FrameDecoder::new(&record[..]);
        let expected = read(&mut decoder).filter(|_| decoder.get_ref().is_empty());
        assert_eq!(
            (status == 0).then_some(output),
            expected,
            "status {status}: {record:x?}"
        );
    }
}

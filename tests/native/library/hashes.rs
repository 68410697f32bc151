//! The `hash` and `crypto` ops, against independent crates and published vectors.

use std::hash::Hasher;

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use warpline::gpu::block_on;
use warpline::{Compiled, Compiler, Inputs, Library, Outcome};

use super::harness::{failure, op};
use crate::gpu::gpu;

const BATCH_OPS: [&str; 18] = [
    "hash.crc32",
    "hash.fnv1a32",
    "hash.xxhash64",
    "hash.siphash13",
    "hash.md5",
    "hash.sha1",
    "hash.sha256",
    "hash.sha384",
    "hash.sha512",
    "hash.sha3_256",
    "hash.sha3_512",
    "hash.ripemd160",
    "hash.blake2s",
    "hash.blake2b",
    "hash.blake3",
    "crypto.hmac_sha256",
    "crypto.hkdf_sha256",
    "crypto.pbkdf2_sha256",
];

fn random(length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| rng.u8(..)).collect()
}

fn compile(id: &str) -> Compiled {
    Compiler::default()
        .compile(&Library::standard().get(id).unwrap().source)
        .unwrap()
}

#[track_caller]
fn output(outcome: &Outcome) -> &[u8] {
    assert_eq!(outcome.failure, None);
    &outcome.buffers[0].bytes
}

#[track_caller]
fn assert_refused(id: &str, inputs: &Inputs, message: &str) {
    let error = compile(id).run_on_cpu(inputs).unwrap_err();
    assert!(error.to_string().contains(message), "{id}: {error}");
}

struct Batch {
    data: Vec<u8>,
    offsets: Vec<u32>,
}

impl Batch {
    /// Random records, after three bytes that belong to none.
    fn of(lengths: impl IntoIterator<Item = u32>) -> Batch {
        let mut offsets = vec![3];
        for length in lengths {
            offsets.push(offsets[offsets.len() - 1] + length);
        }
        Batch {
            data: random(offsets[offsets.len() - 1] as usize),
            offsets,
        }
    }

    /// Every length past two of the largest blocks, a short and a long one at every alignment, and
    /// a few longer still.
    fn edges() -> Batch {
        Batch::of(
            (0..=290)
                .chain([1; 16])
                .chain([145; 16])
                .chain([1023, 1024, 1025, 0]),
        )
    }

    fn inputs(&self) -> Inputs {
        Inputs::new()
            .with("data", &self.data)
            .with("offsets", &self.offsets)
    }

    #[track_caller]
    fn check<R: AsRef<[u8]>>(
        &self,
        id: &'static str,
        inputs: Inputs,
        reference: impl Fn(&[u8]) -> R,
    ) {
        let outcome = op(id).run(&inputs);
        let mut rest = output(&outcome);
        for ends in self.offsets.windows(2) {
            let expected = reference(&self.data[ends[0] as usize..ends[1] as usize]);
            let found = rest.split_off(..expected.as_ref().len());
            assert_eq!(
                found,
                Some(expected.as_ref()),
                "{id}, {} bytes at {}",
                ends[1] - ends[0],
                ends[0]
            );
        }
        assert!(rest.is_empty(), "{id} gave {} bytes too many", rest.len());
    }
}

#[track_caller]
fn check_digest<D: Digest>(id: &'static str) {
    let batch = Batch::edges();
    batch.check(id, batch.inputs(), |record| D::digest(record));
}

#[test]
fn crc32_matches_crc32fast() {
    let batch = Batch::edges();
    batch.check("hash.crc32", batch.inputs(), |record| {
        crc32fast::hash(record).to_le_bytes()
    });
}

#[test]
fn fnv1a32_matches_its_definition_and_published_vectors() {
    let inputs = Inputs::new()
        .with("data", b"afoobar")
        .with("offsets", &[0u32, 0, 1, 7]);
    let published = [0x811c9dc5, 0xe40c292c, 0xbf9cf968].map(u32::to_le_bytes);
    assert_eq!(
        output(&op("hash.fnv1a32").run(&inputs)),
        published.as_flattened()
    );
    let step = |state: u32, byte: &u8| (state ^ u32::from(*byte)).wrapping_mul(16_777_619);
    let batch = Batch::edges();
    batch.check("hash.fnv1a32", batch.inputs(), |record| {
        record.iter().fold(2_166_136_261, step).to_le_bytes()
    });
}

#[test]
fn xxhash64_matches_xxhash_rust() {
    let batch = Batch::edges();
    for seed in [0, 0xfedc_ba98_7654_3210, u64::MAX] {
        let reference = |record: &[u8]| xxhash_rust::xxh64::xxh64(record, seed).to_le_bytes();
        batch.check(
            "hash.xxhash64",
            batch.inputs().with("seed", &[seed]),
            reference,
        );
    }
}

#[test]
fn siphash13_matches_siphasher() {
    let (batch, key) = (Batch::edges(), random(16));
    batch.check(
        "hash.siphash13",
        batch.inputs().with("key", &key),
        |record| {
            let mut hasher = siphasher::sip::SipHasher13::new_with_key(key[..].try_into().unwrap());
            hasher.write(record);
            hasher.finish().to_le_bytes()
        },
    );
    let outcome = op("hash.siphash13").run(&Inputs::new().with("key", &key[1..]));
    assert_eq!(failure(&outcome), "a key has 16 bytes, not 15");
}

#[test]
fn md5_and_its_heirs_match_rust_crypto() {
    check_digest::<md5::Md5>("hash.md5");
    check_digest::<sha1::Sha1>("hash.sha1");
    check_digest::<ripemd::Ripemd160>("hash.ripemd160");
}

#[test]
fn sha2_matches_rust_crypto() {
    check_digest::<Sha256>("hash.sha256");
    check_digest::<sha2::Sha384>("hash.sha384");
    check_digest::<sha2::Sha512>("hash.sha512");
}

#[test]
fn sha3_matches_rust_crypto() {
    check_digest::<sha3::Sha3_256>("hash.sha3_256");
    check_digest::<sha3::Sha3_384>("hash.sha3");
    check_digest::<sha3::Sha3_512>("hash.sha3_512");
    assert_refused(
        "hash.sha3",
        &Inputs::new().set("size", 28),
        "a digest has 32, 48 or 64 bytes, not 28",
    );
}

#[test]
fn blake2_matches_rust_crypto() {
    check_digest::<blake2::Blake2s256>("hash.blake2s");
    check_digest::<blake2::Blake2b512>("hash.blake2b");
}

#[test]
fn blake3_matches_its_crate_on_trees_of_every_shape() {
    let trees = (1..=9)
        .chain([16, 31])
        .flat_map(|chunks| [1024 * chunks - 1, 1024 * chunks, 1024 * chunks + 1]);
    for batch in [Batch::edges(), Batch::of(trees)] {
        batch.check("hash.blake3", batch.inputs(), |record| {
            *blake3::hash(record).as_bytes()
        });
    }
}

#[test]
fn rolling_matches_each_window_hashed_alone() {
    let rolling = op("hash.rolling");
    for (window, base) in [
        (1, 257u32),
        (3, 31),
        (15, 2),
        (16, 257),
        (17, 0x9e37_79b1),
        (46, 257),
        (4096, 257),
    ] {
        for length in [
            0,
            window - 1,
            window,
            window + 15,
            window + 16,
            window + 1030,
        ] {
            let data = random(length);
            let step = |sum: u32, byte: &u8| sum.wrapping_mul(base).wrapping_add(u32::from(*byte));
            let expected = data
                .windows(window)
                .flat_map(|bytes| bytes.iter().fold(0, step).to_le_bytes());
            let outcome = rolling.run(
                &Inputs::new()
                    .with("data", &data)
                    .set("window", window)
                    .set("base", base),
            );
            assert_eq!(
                output(&outcome),
                expected.collect::<Vec<_>>(),
                "a window of {window} in {length} bytes"
            );
        }
    }
}

#[test]
fn hmac_matches_rust_crypto() {
    let batch = Batch::edges();
    for key in [0, 1, 63, 64, 65, 119, 120, 128].map(random) {
        batch.check(
            "crypto.hmac_sha256",
            batch.inputs().with("key", &key),
            |record| {
                Hmac::<Sha256>::new_from_slice(&key)
                    .unwrap()
                    .chain_update(record)
                    .finalize()
                    .into_bytes()
            },
        );
    }
}

#[test]
fn hkdf_matches_rust_crypto() {
    let batch = Batch::of([0, 22, 55, 56, 64, 80]);
    // The counter and the padding follow `info`, which starts a block at first and later its second
    // half.
    let infos = [22, 23, 30, 31, 32, 54, 55, 62, 63, 64, 150].map(|info| (13, info, 65));
    for (salt, info, size) in [(0, 0, 1), (64, 1, 32), (65, 10, 42), (1, 0, 8160)]
        .into_iter()
        .chain(infos)
    {
        let (salt, info) = (random(salt), random(info));
        let inputs = batch
            .inputs()
            .with("salt", &salt)
            .with("info", &info)
            .set("size", size);
        batch.check("crypto.hkdf_sha256", inputs, |record| {
            let mut key = vec![0; size];
            hkdf::Hkdf::<Sha256>::new(Some(&salt), record)
                .expand(&info, &mut key)
                .unwrap();
            key
        });
    }
}

#[test]
fn pbkdf2_matches_rust_crypto() {
    let batch = Batch::of([0, 1, 8, 63, 64, 65, 119, 120]);
    let salts = [51, 52, 59, 60, 61, 64, 150].map(|salt| (salt, 2, 33));
    for (salt, iterations, size) in [(0, 1, 1), (16, 100, 32), (8, 3, 70), (4, 1, 8160)]
        .into_iter()
        .chain(salts)
    {
        let salt = random(salt);
        let inputs = batch
            .inputs()
            .with("salt", &salt)
            .set("iterations", iterations)
            .set("size", size);
        batch.check("crypto.pbkdf2_sha256", inputs, |password| {
            let mut key = vec![0; size];
            pbkdf2::pbkdf2_hmac::<Sha256>(password, &salt, iterations, &mut key);
            key
        });
    }
    assert_refused(
        "crypto.pbkdf2_sha256",
        &Inputs::new().set("iterations", 0),
        "at least one iteration",
    );
}

#[test]
fn chacha20_matches_rust_crypto() {
    let (chacha, key, nonce) = (op("crypto.chacha20_block"), random(32), random(12));
    for (counter, blocks) in [(0, 0), (0, 1), (1, 65), (u32::MAX - 3, 3)] {
        let mut cipher = ChaCha20::new_from_slices(&key, &nonce).unwrap();
        let mut expected = vec![0; 64 * blocks];
        cipher.seek(64 * u64::from(counter));
        cipher.apply_keystream(&mut expected);
        let inputs = Inputs::new().with("key", &key).with("nonce", &nonce);
        assert_eq!(
            output(&chacha.run(&inputs.set("counter", counter).set("blocks", blocks))),
            expected
        );
    }
    assert_eq!(
        failure(&chacha.run(&Inputs::new().with("key", &nonce))),
        "a key has 32 bytes, not 12"
    );
    assert_eq!(
        failure(&chacha.run(&Inputs::new().with("nonce", &key))),
        "a nonce has 12 bytes, not 32"
    );
    assert_refused(
        "crypto.chacha20_block",
        &Inputs::new().set("counter", u32::MAX),
        "the counter would wrap",
    );
}

#[test]
fn batches_may_be_empty_and_bad_offsets_name_their_record() {
    for id in BATCH_OPS {
        let batch = op(id);
        let run = |offsets: &[u32]| {
            batch.run(
                &Inputs::new()
                    .with("data", &random(10))
                    .with("offsets", offsets),
            )
        };
        assert_eq!(
            (output(&run(&[])), output(&run(&[4]))),
            (&[][..], &[][..]),
            "{id}"
        );
        assert_eq!(
            failure(&run(&[0, 5, 4, 3])),
            "record 1 runs from 5 to 4, in 10 bytes of data",
            "{id}"
        );
        assert_eq!(
            failure(&run(&[0, 5, 10, 11])),
            "record 2 runs from 10 to 11, in 10 bytes of data",
            "{id}"
        );
        assert!(
            failure(&run(&[0, u32::MAX])).starts_with("record 0 "),
            "{id}"
        );
    }
}

/// Half of these records are sound by themselves, and would add up to 32 GB.
#[test]
fn one_bad_offset_stops_all_hashing() {
    let inputs = Inputs::new()
        .with("data", &random(1 << 20))
        .with("offsets", &[0u32, 1 << 20].repeat(1 << 15));
    let outcome = block_on(gpu().run(&compile("hash.sha256"), &inputs)).unwrap();
    assert!(failure(&outcome).starts_with("record 1 "));
}

#[test]
fn results_past_4_gib_are_refused() {
    let inputs = Inputs::new()
        .with("offsets", &vec![0u32; 530_000])
        .set("size", 8160);
    for id in ["crypto.hkdf_sha256", "crypto.pbkdf2_sha256"] {
        assert_refused(id, &inputs, "8160 * 529999 is past the limit");
    }
}

#[test]
fn offsets_that_an_earlier_op_shortened_give_fewer_digests() {
    let source = r#"
        in text: bytes = "one\ntwo\nthree";
        out digests: bytes[];
        temp offsets: u32[];
        run { string.lines(text, offsets); hash.sha256(text, offsets, digests); }"#;
    let outcome = block_on(gpu().run(
        &Compiler::default().compile(source).unwrap(),
        &Inputs::new(),
    ))
    .unwrap();
    assert_eq!(
        output(&outcome),
        [
            Sha256::digest("one\n"),
            Sha256::digest("two\n"),
            Sha256::digest("three")
        ]
        .concat()
    );
}

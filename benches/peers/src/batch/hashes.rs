//! Hashes, key derivation and ChaCha20, on random bytes.

use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use warpline::Inputs;

use super::{compare_op, compare_records, on_all_cores};
use crate::random_bytes;

fn digest<D: Digest>(record: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&D::digest(record));
}

fn fnv1a32(record: &[u8], out: &mut Vec<u8>) {
    let step = |state: u32, byte: &u8| (state ^ u32::from(*byte)).wrapping_mul(16_777_619);
    out.extend(record.iter().fold(2_166_136_261, step).to_le_bytes());
}

pub fn report(size: usize) {
    let (data, key) = (random_bytes(size, 1), *b"sixteen byte key");
    let records: Vec<&[u8]> = data.chunks(250).collect();
    type Each = fn(&[u8], &mut Vec<u8>);
    let plain: [(&str, Each); 13] = [
        ("hash.crc32", |record, out| {
            out.extend(crc32fast::hash(record).to_le_bytes())
        }),
        ("hash.fnv1a32", fnv1a32),
        ("hash.md5", digest::<md5::Md5>),
        ("hash.sha1", digest::<sha1::Sha1>),
        ("hash.sha256", digest::<Sha256>),
        ("hash.sha384", digest::<sha2::Sha384>),
        ("hash.sha512", digest::<sha2::Sha512>),
        ("hash.sha3_256", digest::<sha3::Sha3_256>),
        ("hash.sha3_512", digest::<sha3::Sha3_512>),
        ("hash.ripemd160", digest::<ripemd::Ripemd160>),
        ("hash.blake2s", digest::<blake2::Blake2s256>),
        ("hash.blake2b", digest::<blake2::Blake2b512>),
        ("hash.blake3", |record, out| {
            out.extend(blake3::hash(record).as_bytes())
        }),
    ];
    plain
        .into_iter()
        .for_each(|(id, each)| compare_records(id, &records, Inputs::new(), each));
    compare_records(
        "hash.xxhash64",
        &records,
        Inputs::new().with("seed", &[0u64]),
        |record, out| out.extend(xxhash_rust::xxh64::xxh64(record, 0).to_le_bytes()),
    );
    let (keyed, sip) = (
        Inputs::new().with("key", &key),
        siphasher::sip::SipHasher13::new_with_key(&key),
    );
    compare_records("hash.siphash13", &records, keyed.clone(), |record, out| {
        out.extend(sip.hash(record).to_le_bytes())
    });
    rolling(&data[..size / 4]);

    let mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
    compare_records("crypto.hmac_sha256", &records, keyed, |record, out| {
        out.extend(mac.clone().chain_update(record).finalize().into_bytes())
    });
    let salted = Inputs::new().with("salt", &key);
    compare_records(
        "crypto.hkdf_sha256",
        &records,
        salted.clone().with("info", &key),
        |record, out| {
            let mut derived = [0; 32];
            hkdf::Hkdf::<Sha256>::new(Some(&key), record)
                .expand(&key, &mut derived)
                .unwrap();
            out.extend(derived);
        },
    );
    let passwords: Vec<&[u8]> = data[..size / 256].chunks(16).collect();
    compare_records(
        "crypto.pbkdf2_sha256",
        &passwords,
        salted.set("iterations", 100),
        |password, out| out.extend(pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password, &key, 100)),
    );
    chacha20(&data[..32], &data[32..44], size);
}

fn rolling(data: &[u8]) {
    const WINDOW: usize = 48;
    let (step, oldest) = (
        |sum: u32, byte: &u8| sum.wrapping_mul(257).wrapping_add(u32::from(*byte)),
        257u32.wrapping_pow(WINDOW as u32 - 1),
    );
    let starts: Vec<usize> = (0..=data.len() - WINDOW).step_by(1 << 14).collect();
    compare_op(
        "hash.rolling",
        Inputs::new().with("data", data).set("window", WINDOW),
        || {
            on_all_cores(&starts, |&start, out| {
                let part = &data[start..data.len().min(start + (1 << 14) + WINDOW - 1)];
                let mut sum = part[..WINDOW - 1].iter().fold(0, step);
                out.extend(part.windows(WINDOW).map(|window| {
                    let hash = step(sum, &window[WINDOW - 1]);
                    sum = hash.wrapping_sub(oldest.wrapping_mul(window[0].into()));
                    hash
                }));
            })
        },
    );
}

fn chacha20(key: &[u8], nonce: &[u8], size: usize) {
    let inputs = Inputs::new()
        .with("key", key)
        .with("nonce", nonce)
        .set("counter", 0)
        .set("blocks", size / 64);
    let starts: Vec<usize> = (0..size).step_by(size / 64).collect();
    compare_op("crypto.chacha20_block", inputs, || {
        on_all_cores(&starts, |&start, out: &mut Vec<u8>| {
            let (mut cipher, done) = (
                chacha20::ChaCha20::new_from_slices(key, nonce).unwrap(),
                out.len(),
            );
            out.resize(done + size / 64, 0);
            cipher.seek(start as u64);
            cipher.apply_keystream(&mut out[done..]);
        })
    });
}

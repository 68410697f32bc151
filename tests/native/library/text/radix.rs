//! Hex, base32 and base64.

use super::*;

#[test]
fn radix_encoders_match_data_encoding() {
    for (_, id, _, encoding, tile) in RADIXES {
        let encoder = filter(id);
        for data in sizes(tile).chain([MILLION]).map(random) {
            encoder.gives(&data, encoding.encode(&data).as_bytes());
        }
    }
}

#[test]
fn base64url_can_leave_its_padding_out() {
    let encoder = op("encode.base64url");
    for data in sizes(3072).map(random) {
        let outcome = encoder.run(&Inputs::new().with("data", &data).set("pad", false));
        assert_output(
            &outcome,
            BASE64URL_NOPAD.encode(&data).as_bytes(),
            "no padding",
        );
    }
}

#[test]
fn any_alphabet_of_the_right_size_serves() {
    let (data, alphabet) = (random(103), BASE32_DNSSEC.specification().symbols);
    let text = BASE32_DNSSEC.encode(&data).into_bytes();
    let inputs = || Inputs::new().with("alphabet", alphabet.as_bytes());
    assert_output(
        &op("encode.radix").run(&inputs().with("data", &data).set("pad", false)),
        &text,
        "encoding",
    );
    assert_output(
        &op("decode.radix").run(&inputs().with("text", &text)),
        &data,
        "decoding",
    );
    for id in ["encode.radix", "decode.radix"] {
        let compiled = Compiler::default()
            .compile(&Library::standard().get(id).unwrap().source)
            .unwrap();
        let error = compiled
            .run_on_cpu(&Inputs::new().with("alphabet", b"0123456789"))
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains("an alphabet has 16, 32 or 64 letters, not 10"),
            "{error}"
        );
    }
}

#[test]
fn radix_decoders_take_padding_or_none() {
    for (_, _, id, encoding, tile) in RADIXES {
        let decoder = filter(id);
        for data in sizes(tile).map(random) {
            let text = encoding.encode(&data);
            decoder.gives(text.as_bytes(), &data);
            if text.ends_with('=') && !(6..=18).contains(&data.len()) {
                decoder.gives(text.trim_end_matches('=').as_bytes(), &data);
            }
        }
    }
}

#[test]
fn radix_decoders_take_real_files() {
    for (name, _, id, encoding, tile) in RADIXES {
        let (decoder, data) = (filter(id), random(tile + 101));
        let text = encoding.encode(&data).into_bytes();
        decoder.gives(&wrapped(&text, 76, "\n"), &data);
        decoder.gives(&[BOM, &wrapped(&text, 1, "\r\n")].concat(), &data);
        decoder.gives(&[BOM, b"\r\n"].concat(), b"");
        if !name.starts_with("base64") {
            decoder.gives(&text.to_ascii_lowercase(), &data);
            decoder.gives(&text.to_ascii_uppercase(), &data);
        }
        // One word of output comes from many tiles, and some tiles are blank.
        let sparse = wrapped(
            encoding.encode(&data[..4]).as_bytes(),
            1,
            &"\n".repeat(TILE + TILE / 2),
        );
        decoder.gives(&sparse, &data[..4]);
    }
}

#[test]
fn radix_decoders_take_a_million_bytes() {
    for ((_, _, id, encoding, tile), width) in RADIXES.into_iter().zip([76, usize::MAX, 64, 61]) {
        let data = random(MILLION * tile / TILE + 1);
        filter(id).gives(
            &wrapped(encoding.encode(&data).as_bytes(), width, "\r\n"),
            &data,
        );
    }
}

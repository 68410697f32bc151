//! vyre's files, against bytes put together here from the description of their formats.

use fastrand::Rng;
use warpline::{Compiler, Inputs, Library, Source, wire};

use crate::properties;
use crate::round_trips::damaged;

fn word(value: u32) -> Vec<u8> {
    value.to_le_bytes().into()
}

fn name(text: &str) -> Vec<u8> {
    [word(text.len() as u32), text.into()].concat()
}

fn list(items: &[Vec<u8>]) -> Vec<u8> {
    [word(items.len() as u32), items.concat()].concat()
}

fn node(tags: &[u8], parts: &[Vec<u8>]) -> Vec<u8> {
    [tags.to_vec(), parts.concat()].concat()
}

fn number(value: u32) -> Vec<u8> {
    node(&[0], &[word(value)])
}

/// A random expression of type u32 (0), i32 (1) or f32 (7).
fn expr(rng: &mut Rng, ty: u8, depth: u32) -> Vec<u8> {
    let (choice, tag, bits) = (
        if depth == 0 { 0 } else { rng.u32(..8) },
        rng.u8(..),
        rng.choice([0, 1, u32::MAX, 1 << 31, 0x7fc0_1234, 77])
            .unwrap(),
    );
    let mut of = |ty| expr(rng, ty, depth - 1);
    match (choice, ty) {
        (0, 0) if tag < 100 => [
            node(&[3], &[name("lid")]),
            vec![6 + tag % 3, tag % 2],
            node(&[5], &[name("a b")]),
        ][usize::from(tag % 3)]
        .clone(),
        (0, _) => node(&[if ty == 7 { 15 } else { ty }], &[word(bits)]),
        (1, _) => node(&[12], &[of(0), of(ty), of(ty)]),
        (2, 7) => node(&[16], &[of(7), of(7), of(7)]),
        (3, 7) => node(&[13, 7], &[of(0)]),
        (4, 7) => node(&[10, [0, 7, 9, 10, 13, 15][usize::from(tag % 6)]], &[of(7)]),
        (_, 7) => node(&[9, tag % 4], &[of(7), of(7)]),
        (2, _) => node(&[10, [0, 1, 3, 4, 5, 6][usize::from(tag % 6)]], &[of(ty)]),
        (3, 0) => node(&[13, 0], &[of([1, 7][usize::from(tag % 2)])]),
        (3, _) => node(&[13, 1, 13, 2 + tag % 4], &[of(tag % 2)]),
        (4, 0) if tag % 8 == 7 => node(&[14, 7], &[name("out"), of(0), vec![1], of(0), of(0)]),
        (4, 0) => node(&[14, tag % 8], &[name("out"), of(0), vec![0], of(0)]),
        (5, 0) => node(
            &[9, 10 + tag % 11],
            &[of(0), node(&[4], &[name("a b"), of(0)])],
        ),
        (6, 0) => node(&[11], &[name("primitive.math.gcd"), list(&[of(0), of(0)])]),
        _ => node(&[9, tag % 10], &[of(ty), of(ty)]),
    }
}

fn stmt(rng: &mut Rng, depth: u32) -> Vec<u8> {
    let (choice, ty, fresh) = (
        rng.u32(..if depth == 0 { 3 } else { 6 }),
        rng.choice([0, 1, 7]).unwrap(),
        format!("if{}", rng.u32(..)),
    );
    let block = |rng: &mut Rng| {
        list(
            &(0..rng.u32(..3))
                .map(|_| stmt(rng, depth - 1))
                .collect::<Vec<_>>(),
        )
    };
    match choice {
        0 => node(&[0], &[name(&fresh), expr(rng, ty, 4)]),
        1 => node(&[1], &[name("lid"), expr(rng, 0, 3)]),
        2 => node(&[2], &[name("out"), expr(rng, 0, 2), expr(rng, 0, 4)]),
        3 => node(&[3], &[expr(rng, 0, 2), block(rng), block(rng)]),
        4 => node(&[4], &[name(&fresh), number(0), number(2), block(rng)]),
        _ => node(&[6], &[block(rng)]),
    }
}

fn vir0(body: &[Vec<u8>]) -> Vec<u8> {
    let buffer = |label, binding, access, ty, count, is_output| {
        [
            name(label),
            word(binding),
            vec![access, ty],
            word(count),
            vec![is_output],
        ]
        .concat()
    };
    let buffers = [
        buffer("a b", 7, 0, 6, 0, 0),
        buffer("out", 1, 1, 0, 0, 1),
        buffer("u", 2, 2, 4, 0, 0),
        buffer("shared", 3, 3, 7, 9, 0),
    ];
    [
        b"VIR0\x01\0\x01".to_vec(),
        name("my.op"),
        list(&buffers),
        word(1),
        word(2),
        word(1),
        list(body),
    ]
    .concat()
}

fn random_file(seed: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    vir0(&[
        node(&[0], &[name("lid"), vec![8, 0]]),
        stmt(rng, 3),
        vec![7],
        stmt(rng, 3),
        vec![5],
    ])
}

fn text_of(file: &[u8]) -> warpline::Result<String> {
    Source::read(file, Library::standard())?.into_text(Library::standard())
}

#[test]
fn vir0_comes_back_byte_for_byte_through_text() {
    for file in (0..500).map(random_file) {
        let text = text_of(&file).unwrap();
        let written = wire::write(&warpline::parse(&text).unwrap(), Library::standard())
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert!(written.file == file, "{text}");
    }
}

#[test]
fn every_cut_is_refused_and_damage_is_survived() {
    let mut rng = Rng::with_seed(3);
    for file in (0..20).map(random_file).chain([later(6, &[])]) {
        for end in 4..file.len() {
            let error = text_of(&file[..end]).unwrap_err().to_string();
            assert!(error.contains("cut off"), "{error}");
        }
        (0..100).for_each(|_| properties::wire(&damaged(&file, &mut rng)));
    }
}

#[test]
fn a_file_is_found_in_each_of_its_forms() {
    let (file, encodings) = (
        random_file(1),
        [
            data_encoding::BASE64,
            data_encoding::BASE64URL_NOPAD,
            data_encoding::HEXUPPER,
        ],
    );
    let rows: Vec<String> = file.chunks(32).map(hex::encode).collect();
    let envelope = format!(
        "\u{feff}vyre_ir v0.1\r\nwire_bytes {}\r\n{}\r\n\r\n",
        file.len(),
        rows.join("\r\n")
    );
    for form in encodings
        .iter()
        .map(|encoding| encoding.encode(&file) + "\n")
        .chain([envelope.clone(), rows.join(" ")])
    {
        assert!(wire::is_encoded(&form));
        assert_eq!(text_of(form.as_bytes()).unwrap(), text_of(&file).unwrap());
    }
    assert!(
        text_of(envelope.replace("wire_bytes ", "wire_bytes 1").as_bytes())
            .unwrap_err()
            .to_string()
            .contains("declares")
    );
    let runnable = Source::read(&file, Library::standard())
        .unwrap()
        .into_runnable_text(Library::standard())
        .unwrap();
    warpline::compile(&runnable)
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap();
}

#[test]
fn ill_typed_files_are_refused() {
    let store = |value| node(&[2], &[name("out"), number(0), value]);
    for (body, wanted) in [
        (
            store(node(&[9, 0], &[number(1), node(&[1], &[word(1)])])),
            "u32 and i32",
        ),
        (
            store(node(&[13, 7, 1], &[word(1)])),
            "no cast from i32 to f32",
        ),
        (store(vec![6, 3]), "no axis 3"),
        (
            store(node(&[11], &[name("encode.hex_encode_lower"), list(&[])])),
            "`encode.hex_encode_lower`",
        ),
        (
            node(&[3], &[vec![6, 0], list(&[vec![7]]), list(&[])]),
            "barrier",
        ),
    ] {
        let error = text_of(&vir0(&[body]))
            .and_then(|text| warpline::compile(&text))
            .unwrap_err()
            .to_string();
        assert!(error.contains(wanted), "{wanted}: {error}");
    }
}

#[test]
fn what_vir0_cannot_hold_is_named() {
    for (code, wanted) in [
        ("for i in 0..2 { break; }", "`break`"),
        ("y[0] = u32(f32(y[1]));", "conversion from f32 to u32"),
        ("y[0] = y[1] && atomic_add(y[2], 1);", "`&&` with an effect"),
        ("y[0] = clamp(y[1], 1, 2);", "`clamp`"),
        ("y[0] = n;", "the param `n`"),
        ("var a: u32[2];", "arrays"),
        ("} kernel second {", "a second kernel"),
    ] {
        let program = warpline::parse(&format!(
            "param n: u32 = 1; out y: u32[4]; kernel k over 1 {{ {code} }}"
        ))
        .unwrap();
        let error = wire::write(&program, Library::standard())
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(wanted), "{wanted}: {error}");
    }
}

/// A later file with an input `x` of `[0, 7, 300]`, which stores each value in turn to `y`.
fn later(version: u8, values: &[Vec<u8>]) -> Vec<u8> {
    later_of(0x01, version, values)
}

/// The same, with the tag of both buffers' element.
fn later_of(element: u8, version: u8, values: &[Vec<u8>]) -> Vec<u8> {
    let blob = |bytes: Vec<u8>| {
        [
            vec![bytes.len() as u8 | 0x80, (bytes.len() >> 7) as u8],
            bytes,
        ]
        .concat()
    };
    let record = |label: &str, payload| [blob(label.into()), blob(payload), vec![0]].concat();
    let extras = if version == 6 {
        &[3, 0, 9, 1, 0, 0, 0, 0][..]
    } else {
        &[]
    };
    let buffer = |label, binding, count| {
        [
            name(label),
            word(binding),
            word(count),
            vec![binding as u8, 0, 0, 0],
            word(4),
            vec![0],
            extras.into(),
        ]
        .concat()
    };
    let metadata = [
        b"VYRE-META\0".to_vec(),
        word(1),
        word(1),
        word(1),
        vec![0, 2],
        buffer("x", 0, 3),
        buffer("y", 1, values.len() as u32),
    ]
    .concat();
    let stores: Vec<_> = (0..)
        .zip(values)
        .map(|(index, value)| node(&[2], &[name("y"), number(index), value.clone()]))
        .collect();
    let region = node(&[11], &[name("vyre.program.root"), vec![0], list(&stores)]);
    let entry = |position: u8| {
        [
            vec![position, 4 - 4 * position, position, element, 0],
            blob(vec![0]),
            blob(vec![0; 6]),
        ]
        .concat()
    };
    let rest = [
        vec![2],
        record("vyre.program.metadata", metadata),
        record("vyre.node.region", region),
        vec![2],
        entry(0),
        entry(1),
        vec![1, 1],
    ]
    .concat();
    [
        &b"VYRE"[..],
        &[version, 0, 4, 0],
        blake3::hash(&rest).as_bytes(),
        &rest,
    ]
    .concat()
}

#[test]
fn later_files_keep_their_own_meaning() {
    let x = |index| node(&[4], &[name("x"), number(index)]);
    let values = [
        node(&[9, 0x04], &[x(1), x(0)]),
        node(&[9, 0x05], &[x(1), x(0)]),
        node(&[13, 0x01, 13, 0x0b], &[x(2)]),
        node(&[13, 0x0e], &[x(2)]),
        node(&[13, 0x10], &[number(0xff)]),
        node(&[9, 0x17], &[x(1), x(2)]),
        node(&[9, 0x1e], &[x(1), number(1)]),
        node(&[10, 0x23], &[number(0xab00_0000)]),
        node(&[13, 0x01, 13, 0x03, 13, 0x04], &[x(1)]),
    ];
    let run = |file: Vec<u8>| {
        let compiled = Compiler::default().compile(&text_of(&file)?)?;
        compiled
            .run_on_cpu(&Inputs::new().with("x", &[0u32, 7, 300]).groups([1, 1, 1]))?
            .get::<u32>("y")
    };
    for version in [4, 5, 6] {
        assert_eq!(
            run(later(version, &values)).unwrap(),
            [u32::MAX, 0, 300, 44, u32::MAX, 0, 0x8000_0003, 0xab, 7]
        );
    }
    // Version 4 was written both with and without the operator of a subgroup reduction.
    assert_eq!(run(later(4, &[node(&[17], &[x(1)])])).unwrap(), [7]);
    assert_eq!(run(later(4, &[node(&[17, 4], &[x(1)])])).unwrap(), [7]);
    for (value, wanted) in [
        (vec![13, 0x0a], "BF16"),
        (node(&[13, 0x09], &[x(0)]), "a cast to F16"),
        (vec![22], "buffer reference"),
        (vec![14, 0x0a], "FetchNand"),
        (
            node(&[0x80], &[name("vyre.literal.f64")]),
            "vyre.literal.f64",
        ),
    ] {
        assert!(
            run(later(6, &[value]))
                .unwrap_err()
                .to_string()
                .contains(wanted),
            "{wanted}"
        );
    }
    let mut flipped = later(6, &values);
    flipped[60] ^= 1;
    assert!(run(flipped).unwrap_err().to_string().contains("checksum"));
}

#[test]
fn a_later_file_stores_halves_and_works_on_them_as_floats() {
    let x = |index| node(&[4], &[name("x"), number(index)]);
    let float = |value: f32| node(&[15], &[word(value.to_bits())]);
    let sum = node(&[9, 0x01], &[x(0), x(1)]);
    let rounded = node(&[13, 0x09], std::slice::from_ref(&sum));
    let values = [
        // 2049 is no `f16`, so only the cast and the store lose the 1.
        node(&[9, 0x02], &[sum.clone(), x(0)]),
        node(&[9, 0x02], &[rounded.clone(), x(0)]),
        sum,
        rounded,
        node(&[9, 0x04], &[x(1), node(&[13, 0x0b], &[x(2)])]),
        float(1e6),
        node(&[13, 0x09], &[float(0.1)]),
    ];
    let file = later_of(0x09, 6, &values);
    let text = text_of(&file).unwrap();
    // 2048, 1 and -2.
    let inputs = Inputs::new()
        .with("x", &[0x6800u16, 0x3c00, 0xc000])
        .groups([1, 1, 1]);
    let outcome = warpline::compile(&text)
        .unwrap()
        .run_on_cpu(&inputs)
        .unwrap();
    let expected = [0x3c00u16, 0, 0x6800, 0x6800, 0xb800, 0x7c00, 0x2e66];
    assert_eq!(
        outcome.buffers[0].bytes,
        expected.map(u16::to_le_bytes).concat(),
        "{text}"
    );
    let source = Source::read(&file, Library::standard()).unwrap();
    let sampled = source.into_runnable_text(Library::standard()).unwrap();
    warpline::compile(&sampled)
        .unwrap()
        .run_on_cpu(&Inputs::new())
        .unwrap();
}

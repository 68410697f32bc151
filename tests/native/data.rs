//! Files of numbers, and views of buffers.

use std::io::{Cursor, Write};

use warpline::data::{self, Choice, Choices, Loaded, Refusal, Request};
use warpline::ir::{Element, Scalar, Type};
use warpline::{Inputs, Output};

const VEC2: Type = Type::vector(Scalar::F32, 2);
const VEC4: Type = Type::vector(Scalar::F32, 4);

/// `choices` is as on the command line, as in `column=x header=yes`.
fn read(
    name: &str,
    file: impl Into<Vec<u8>>,
    element: impl Into<Element>,
    choices: &str,
) -> Result<Loaded, Refusal> {
    let parsed = choices
        .split_whitespace()
        .map(|choice| choice.split_once('=').unwrap());
    let choices = parsed.fold(Choices::default(), |all, (option, value)| {
        all.with(Choice::parse(option, value).unwrap())
    });
    data::read(
        file.into(),
        Request {
            file_name: name,
            buffer: "price",
            element: element.into(),
            choices: &choices,
        },
    )
}

#[track_caller]
fn floats(name: &str, file: impl Into<Vec<u8>>, choices: &str) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&read(name, file, Type::F32, choices).unwrap().bytes)
}

/// The message, and then each choice on offer.
#[track_caller]
fn refusal(
    name: &str,
    file: impl Into<Vec<u8>>,
    element: impl Into<Element>,
    choices: &str,
) -> String {
    let Refusal { diagnostic, offers } = read(name, file, element, choices).unwrap_err();
    offers.iter().fold(diagnostic.message, |text, offer| {
        format!("{text} | {}={}", offer.option(), offer.value())
    })
}

fn output(element: impl Into<Element>, bytes: &[u8], shape: Option<Vec<u32>>) -> Output {
    Output {
        name: "y".into(),
        element: element.into(),
        bytes: bytes.into(),
        view: None,
        shape,
    }
}

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    npy_in_order(descr, "False", shape, data)
}

fn npy_in_order(descr: &str, is_fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': ({shape}), }}");
    let header = format!("{header:117}\n");
    [
        &b"\x93NUMPY\x01\x00"[..],
        &(header.len() as u16).to_le_bytes(),
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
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
fn png(width: u32, colour: u8, depth: u8, row: &[u8]) -> Vec<u8> {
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

#[test]
fn tables_are_read_as_people_save_them() {
    for file in [
        "1.5\n-2\n",
        "\u{feff}cost\r\n1.5\r\n\r\n-2",
        "1.5,-2\n",
        "1.5 -2\n",
        "mon,1.5\ntue,-2\n",
        "day,Price,count\nmon,1.5,3\ntue,-2,4\n",
        "day;cost\nmon;1,5\ntue;-2\n;\n",
        "sep=;\nday;cost\n\"a;b\";\" 1.5\"\ntue;-2e0\n",
        "Sales of 2026,,\n\nday\u{2c}name,cost\nmon,\"a, b\",+1.5\ntue,c,-2.00\n",
        "Sales\n\ncost\n1.5\n-2\n",
        "Sales, 2026\n\nday,cost\nmon,1.5\ntue,−2\n",
        "day\tcost\rmon\t1.5\rtue\t-2\r",
        "when,cost\n2026-01-02 10:00,1.5\n2026-01-03 11:30,-2\n",
        "cost\n\"1,5\"\n-2\n",
        // pandas: a frame, a series, a frame that was read back and saved again, and one with years for names.
        ",cost\n0,1.5\n1,-2.0\n",
        ",0\n7,1.5\n3,-2.0\n",
        ",Unnamed: 0,cost\n0,0,1.5\n1,1,-2.0\n",
        ",2024\n0,1.5\n1,-2.0\n",
        // R: write.csv, write.csv2 and write.table.
        "\"\",\"x\"\n\"1\",1.5\n\"2\",-2\n",
        "\"\";\"x\"\n\"1\";1,5\n\"2\";-2\n",
        "\"x\"\n\"1\" 1.5\n\"2\" -2\n",
        // numpy.savetxt.
        "# price y\n1.500e+00 1.0e+01\n-2.000e+00 2.0e+01\n",
    ] {
        let read = read("a.csv", file, Type::F32, "")
            .map(|loaded| bytemuck::pod_collect_to_vec::<u8, f32>(&loaded.bytes));
        assert_eq!(
            read.map_err(|refusal| refusal.diagnostic.message),
            Ok(vec![1.5, -2.0]),
            "{file:?}"
        );
    }
    assert_eq!(
        floats("a.csv", "day;cost\nmon;1.234,5\ntue;2.000\n", ""),
        [1234.5, 2000.0]
    );
    assert_eq!(
        floats("a.csv", "day,cost\nmon,\"1,234.5\"\ntue,\"2,000\"\n", ""),
        [1234.5, 2000.0]
    );
}

#[test]
fn a_table_with_several_readings_is_refused_until_one_is_chosen() {
    let cases: &[(&str, &str, &str, &[f32])] = &[
        (
            "a,b\n1,2\n3,4\n",
            "the table has several columns of numbers: `a`, `b` | column=a | column=b | column=all",
            "column=B",
            &[2.0, 4.0],
        ),
        (
            "# x y\n1 10\n2 20\n",
            "the table has several columns of numbers: `x`, `y` | column=x | column=y | column=all",
            "column=x",
            &[1.0, 2.0],
        ),
        (
            "id,cost\n101,$1.50\n",
            "the table has several columns of numbers: `id`, `cost` | column=id | column=cost | column=all",
            "column=id",
            &[101.0],
        ),
        (
            "id,cost\n101,\n",
            "the table has several columns of numbers: `id`, `cost` | column=id | column=cost | column=all",
            "column=1",
            &[101.0],
        ),
        (
            ",0,1\n0,5,6\n",
            "the table has several columns of numbers: `0`, `1` | column=0 | column=1 | column=all",
            "column=1",
            &[6.0],
        ),
        (
            "price,price\n1,2\n",
            "2 columns are named `price` | column=#1 | column=#2",
            "column=#2",
            &[2.0],
        ),
        (
            "Region,2024\nNorth,11\nSouth,21\n",
            "row 1 may be a header, or data | header=yes | header=no",
            "header=yes",
            &[11.0, 21.0],
        ),
        (
            "2023,2024\n11,12\n21,22\n",
            "row 1 may be a header, or data | header=yes | header=no",
            "column=2024",
            &[12.0, 22.0],
        ),
        (
            "0\n3.5\n2.0\n",
            "row 1 may be a header, or data | header=yes | header=no",
            "header=no",
            &[0.0, 3.5, 2.0],
        ),
        (
            "0,5\n1,7\n2,9\n",
            "column 1 counts the rows, so it may be an index, or data | column=1 | column=2 | column=all",
            "column=2",
            &[5.0, 7.0, 9.0],
        ),
        (
            "Preis\n1.234,56\n2.000,00\n",
            "row 2 is either one number, or a number for each of 2 columns | separator=none | separator=comma",
            "separator=none",
            &[1234.56, 2000.0],
        ),
        (
            "3,05\n4,25\n",
            "row 1 is either one number, or a number for each of 2 columns | separator=none | separator=comma",
            "separator=none",
            &[3.05, 4.25],
        ),
        (
            "3,5\n4\n",
            "row 2 has 1 column, where the table has 2 | separator=none",
            "separator=none",
            &[3.5, 4.0],
        ),
        (
            "day;cost\nmon;1,234\n",
            "row 2, column 2: `1,234` has either a decimal mark, or a mark between thousands | decimal=point | decimal=comma",
            "decimal=comma",
            &[1.234],
        ),
        (
            "day;cost\nmon;1.234\n",
            "row 2, column 2: `1.234` has either a decimal mark, or a mark between thousands | decimal=point | decimal=comma",
            "decimal=comma",
            &[1234.0],
        ),
    ];
    for &(file, refused, choice, numbers) in cases {
        assert_eq!(refusal("a.csv", file, Type::F32, ""), refused);
        assert_eq!(floats("a.csv", file, choice), numbers, "{file:?}");
    }
}

#[test]
fn a_table_that_does_not_fit_is_refused_with_its_place() {
    for (file, wanted) in [
        ("1,2,3\n\n3\n4,5,6\n", "row 3 has 1 column"),
        ("a,cost\nx,1,5\n", "row 2 has 3 columns"),
        ("cost\nn/a\n1\n", "row 2, column 1: `n/a`"),
        ("NA\n1\n", "row 1, column 1: `NA`"),
        ("x\n1.5\n\"\"\n2.5\n", "row 3, column 1: an empty cell"),
        ("mon,\ntue,2\n", "row 1 may be a title, or lack its numbers"),
        ("day,cost\nmon,1\ntue,\n", "row 3, column 2: an empty cell"),
        ("day,cost\nmon,1.5\ntue,\"2,5\"\n", "row 3, column 2: `2,5`"),
        ("cost,note\n1,\"open\n2,b\n", "row 2 opens a quote"),
        (
            "day,cost\nmon,1\ntue,2\nTotal,3\n",
            "row 4 looks like a total",
        ),
        ("1\0\n\0", "UTF-8"),
    ] {
        let found = refusal("a.csv", file, Type::F32, "");
        assert!(found.contains(wanted), "{file:?}: {found}");
    }
    assert_eq!(
        refusal("a.csv", "1\n2.5\n", Type::U32, ""),
        "row 2, column 1: `2.5` is not a valid u32"
    );
    assert_eq!(
        refusal("a.csv", "1,2,3\n4,5,6\n", VEC2, ""),
        "its shape is 2 × 3, but a buffer of vec2f takes n × 2 | column=1,2 | column=2,3"
    );
    assert!(
        refusal("a.csv", "x\n1\n2\n", VEC2, "")
            .contains("1 column of numbers, `x`, and each vec2f takes 2")
    );
    assert!(
        refusal("a.npy", npy("<u4", "0,", &[]), Type::U32, "column=x")
            .contains("no column to choose")
    );
}

#[test]
fn what_was_read_is_said() {
    let summary = |name, file: &[u8], ty| read(name, file, ty, "").unwrap().summary;
    assert_eq!(
        summary("a.csv", b",cost\n0,3.5\n1,2\n", Type::F32),
        "2 elements of f32, from column `cost`"
    );
    assert_eq!(
        summary("a.csv", b"5,6,7\n8,9,1\n", Type::U32),
        "2 × 3 elements of u32, from a table without a header"
    );
    assert_eq!(
        summary("a.csv", b"Sales\nx,y\n1,2\n,\n3,4\n", VEC2),
        "2 elements of vec2f, from columns `x`, `y`, below 1 row of title, passing over empty rows or comments before row 5"
    );
    assert_eq!(
        summary("a.bin", &[0; 8], Type::U32),
        "2 elements of u32, from raw bytes"
    );

    let loss = |name, file: &[u8]| read(name, file, Type::F32, "").unwrap().loss;
    let times = npy(
        "<f8",
        "2,",
        bytemuck::cast_slice(&[0.1f64, 1_700_000_001.0]),
    );
    assert_eq!(
        loss("a.npy", &times).unwrap(),
        "an f32 keeps about 7 digits, so 1700000001.0 becomes 1700000000"
    );
    assert_eq!(
        loss("a.csv", b"16777217\n").unwrap(),
        "an f32 keeps about 7 digits, so 16777217 becomes 16777216"
    );
    assert_eq!(loss("a.csv", b"0.1\n1e-30\n16777216\n"), None);
}

#[test]
fn arrays_are_converted_exactly_or_refused() {
    assert_eq!(
        floats(
            "a.npy",
            npy_in_order(">i2", "True", "2, 3", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]),
            ""
        ),
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
    );
    // The bits are from IEEE 754's binary16.
    let halves = npy(
        "<f2",
        "3,",
        bytemuck::cast_slice(&[0x3800u16, 0xbd00, 0x63d0]),
    );
    assert_eq!(floats("a.npy", halves.clone(), ""), [0.5, -1.25, 1000.0]);
    let doubles = npy("<f8", "1, 2", bytemuck::cast_slice(&[1.0f64, 0.5]));
    assert_eq!(
        refusal("a.npy", doubles.clone(), Type::U32, ""),
        "row 1, column 2: 0.5 is not a valid u32"
    );
    assert!(refusal("a.npy", &doubles[..doubles.len() - 1], Type::F32, "").contains("cut off"));
    assert!(
        refusal(
            "a.npy",
            npy("<u4", "99999999999, 99999999999", &[]),
            Type::U32,
            ""
        )
        .contains("cut off")
    );
    assert_eq!(
        refusal("a.npy", npy("|u1", "4, 3", &[0; 12]), VEC4, ""),
        "its shape is 4 × 3, but a buffer of vec4f takes n × 4"
    );
    assert_eq!(
        read("a.npy", npy("|u1", "2, 3, 4", &[0; 24]), VEC4, "")
            .unwrap()
            .shape,
        [2, 3]
    );

    assert_eq!(
        read("a.npy", npy("|u1", "3,", b"abc"), Element::Byte, "")
            .unwrap()
            .bytes,
        b"abc"
    );
    assert_eq!(
        refusal("a.npy", doubles.clone(), Element::Byte, ""),
        "its numbers, of type '<f8', are not bytes | format=raw"
    );
    assert_eq!(
        read("a.npy", doubles.clone(), Element::Byte, "format=raw")
            .unwrap()
            .bytes,
        doubles
    );

    assert_eq!(
        floats("a.npz", npz(&[("arr_0.npy", doubles.clone())]), ""),
        [1.0, 0.5]
    );
    let two = npz(&[("a.npy", doubles), ("b.npy", halves)]);
    assert_eq!(
        refusal("a.npz", two.clone(), Type::F32, ""),
        "it has several arrays: `a`, `b` | column=a | column=b"
    );
    assert_eq!(floats("a.npz", two, "column=b"), [0.5, -1.25, 1000.0]);
}

#[test]
fn json_holds_arrays_and_records() {
    for file in [
        "[1.5, -2]",
        "\u{feff}[[1.5], [-2]]",
        r#"{"unit": "kg", "xs": [1.5, -2]}"#,
        r#"[{"day": "mon", "x": 1.5}, {"day": "tue", "x": -2}]"#,
    ] {
        assert_eq!(floats("a.json", file, ""), [1.5, -2.0], "{file}");
    }
    assert_eq!(
        refusal("a.json", "[[1, 2], [3]]", Type::F32, ""),
        "at [1]: this is not an array of 2, like the first"
    );
    assert_eq!(
        refusal("a.json", "[1, null]", Type::F32, ""),
        "at [1]: `null` is not a valid f32"
    );
}

#[test]
fn images_keep_their_samples() {
    let deep = png(
        3,
        0,
        16,
        &[100u16, 1001, 65535].map(u16::to_be_bytes).concat(),
    );
    assert_eq!(
        floats("a.png", deep.clone(), ""),
        [100.0 / 65535.0, 1001.0 / 65535.0, 1.0]
    );
    assert!(read("a.png", deep, Type::U32, "").unwrap().loss.is_some());
    let translucent = [200, 101, 7, 3, 9, 8, 7, 0];
    let loaded = read("a.png", png(2, 6, 8, &translucent), Type::U32, "").unwrap();
    assert_eq!(
        (&loaded.bytes[..], &loaded.shape[..]),
        (&translucent[..], &[1, 2][..])
    );

    let mut jpeg = Vec::new();
    image::codecs::jpeg::JpegEncoder::new_with_quality(&mut jpeg, 100)
        .encode(&[51; 24], 6, 4, image::ExtendedColorType::L8)
        .unwrap();
    assert_eq!(floats("photo", jpeg, ""), [0.2; 24]);
}

#[test]
fn what_is_plainly_not_raw_is_not_taken_as_raw() {
    assert_eq!(floats("-", "1\n2\n3\n4\n", ""), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(floats("numbers.dat", "[1, 2, 3]", ""), [1.0, 2.0, 3.0]);
    assert_eq!(
        floats("a.bin", npy("|u1", "4,", &[1, 2, 3, 4]), ""),
        [1.0, 2.0, 3.0, 4.0]
    );
    assert_eq!(
        read("a.dat", "1\n2\n", Type::U32, "format=raw")
            .unwrap()
            .bytes,
        b"1\n2\n"
    );
    assert_eq!(read("a.bin", "1234", Type::U32, "").unwrap().bytes, b"1234");
    for (name, file, title) in [
        ("a.parquet", &b"...."[..], "a Parquet file"),
        ("a", b"\x1f\x8b\x08\0", "compressed with gzip"),
        ("a.xlsx", b"PK\x03\x04", "a spreadsheet"),
    ] {
        assert_eq!(
            refusal(name, file, Type::U32, ""),
            format!("it is {title}, which Warpline does not read | format=raw")
        );
    }
}

#[test]
fn what_is_written_reads_back() {
    let bytes: Vec<u8> =
        bytemuck::cast_slice(&[0.1f32, -3e20, 1e-9, 7.0, 1.0, 2.0, 3.0, 4.0]).into();
    for ty in [Type::U32, Type::I32, Type::F32, Type::U64, VEC2] {
        for name in [
            "a.csv", "a.TSV", "a.txt", "a.json", "a.npy", "a.npz", "a.bin",
        ] {
            let written = data::write(&output(ty, &bytes, None), name)
                .unwrap()
                .file
                .into_owned();
            assert_eq!(
                read(name, written, ty, "").unwrap().bytes,
                bytes,
                "{ty} {name}"
            );
        }
    }
}

#[test]
fn a_name_gives_its_format_or_an_error() {
    let written = |output: &Output, name| {
        data::write(output, name)
            .map(|written| written.file.into_owned())
            .map_err(|error| error.0[0].message.clone())
    };
    let grid = output(
        Type::U32,
        bytemuck::cast_slice(&[1u32, 2, 3, 4, 5, 6]),
        Some(vec![2, 3]),
    );
    assert_eq!(written(&grid, "a.csv").unwrap(), b"1,2,3\n4,5,6\n");
    assert_eq!(
        written(&grid, "a.json").unwrap(),
        b"[[1, 2, 3], [4, 5, 6]]\n"
    );
    assert!(String::from_utf8_lossy(&written(&grid, "a.npy").unwrap()).contains("(2, 3"));
    assert!(
        written(&grid, "a.jpg")
            .unwrap_err()
            .contains("a JPEG image")
            && written(&grid, "a.xlsx").is_err()
    );
    assert!(
        written(&output(Type::F32, &f32::NAN.to_le_bytes(), None), "a.json")
            .unwrap_err()
            .contains("NaN")
    );

    let (image, text, binary) = (png(1, 0, 8, &[7]), b"a,b\n1,2\n", [0, 1, 2]);
    assert_eq!(
        written(&output(Element::Byte, &image, None), "a.png").unwrap(),
        image
    );
    assert_eq!(
        written(&output(Element::Byte, text, None), "a.csv").unwrap(),
        text
    );
    assert!(
        written(&output(Element::Byte, &binary, None), "a.npy")
            .unwrap()
            .starts_with(b"\x93NUMPY")
    );
    assert!(
        ["a.csv", "a.png", "a.jpg"].iter().all(|name| written(
            &output(Element::Byte, &binary, None),
            name
        )
        .is_err())
    );
}

#[test]
fn shapes_reach_params_ops_and_outputs() {
    let run = |source: &str, inputs: &Inputs| warpline::compile(source).unwrap().run_on_cpu(inputs);
    let four = [1.0f32, 2.0, 3.0, 4.0];
    let product = "in a: f32[]; in b: f32[]; out c: f32[]; run { matrix.multiply(a, b, c); }";
    let pair = Inputs::new()
        .with("a", &four)
        .with("b", &four)
        .shaped("a", &[1, 4]);
    let outcome = run(product, &pair.clone().shaped("b", &[4, 1])).unwrap();
    assert_eq!(
        (outcome.get::<f32>("c").unwrap(), &outcome.buffers[0].shape),
        (vec![30.0], &Some(vec![1, 1]))
    );
    let mismatched = pair.shaped("b", &[2, 2]);
    assert!(
        run(product, &mismatched)
            .unwrap_err()
            .to_string()
            .contains("`a` is 1 × 4 and `b` is 2 × 2")
    );

    let sizes = "param rows: u32; param width: u32 = 9; in a: f32[]; in b: f32[] = [0]; out like: f32[len(a)]; inout sizes: u32[] = [rows, width];";
    let wide = Inputs::new().with("a", &[0f32; 6]).shaped("a", &[2, 3]);
    let outcome = run(sizes, &wide).unwrap();
    assert_eq!(
        (
            outcome.get::<u32>("sizes").unwrap(),
            &outcome.buffers[0].shape
        ),
        (vec![2, 3], &Some(vec![2, 3]))
    );
    assert!(
        run(sizes, &mismatched)
            .unwrap_err()
            .to_string()
            .contains("`rows` would be both 1 and 2")
    );
    let flipped = run(
        "in a: f32[]; out t: f32[]; run { matrix.transpose(a, t); }",
        &wide,
    )
    .unwrap();
    assert_eq!(flipped.buffers[0].shape, Some(vec![3, 2]));
    assert!(
        run("@shape(3, 2) in a: f32[];", &wide)
            .unwrap_err()
            .to_string()
            .contains("`a` is 2 × 3, not 3 × 2")
    );
}

#[test]
fn views_summarise_a_buffer() {
    let numbers: Vec<i32> = (0..10_000)
        .map(|index| if index == 7777 { -5 } else { index % 10 })
        .collect();
    let output = Output {
        name: "y".into(),
        element: Element::Value(Type::I32),
        bytes: bytemuck::cast_slice(&numbers).into(),
        view: None,
        shape: None,
    };
    let plot = output.plot(0..usize::MAX, 4);
    assert_eq!(
        (&plot.series[0][..], plot.y),
        (
            &[(0.0, 9.0), (0.0, 9.0), (0.0, 9.0), (-5.0, 9.0)][..],
            (-5.0, 9.0)
        )
    );
    assert_eq!(
        output.histogram(3).series[0],
        [(1.0, 1.0), (5000.0, 5000.0), (4999.0, 4999.0)]
    );
    let rows = output.rows(false, 20, 0.5);
    assert_eq!(
        (
            rows.first * rows.step,
            rows.lines[0].split_whitespace().collect::<Vec<_>>()
        ),
        (5000, vec!["0", "1", "2", "3"])
    );
    let picture = output.picture(true, Some(100), 50);
    assert_eq!((picture.width, picture.pixels.len()), (50, 50 * 50 * 4));
    let empty = Output {
        bytes: Vec::new(),
        ..output
    };
    assert!(
        empty.plot(0..9, 9).series[0].is_empty()
            && empty.rows(true, 80, 1.0).lines.is_empty()
            && empty.picture(true, None, 9).pixels.is_empty()
    );
}

//! Reading arrays, JSON, images and raw bytes, and writing files.

use super::*;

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
fn part_of_a_file_is_never_taken_for_the_whole() {
    let array = npy("<f4", "1,", &[0; 4]);
    assert!(refusal("a.npy", array.repeat(2), Type::F32, "").contains("after its first array"));
    let noise: Vec<u8> = (0..64 * 64u32).map(|at| (at * at / 7) as u8).collect();
    let mut jpeg = Vec::new();
    image::codecs::jpeg::JpegEncoder::new(&mut jpeg)
        .encode(&noise, 64, 64, image::ExtendedColorType::L8)
        .unwrap();
    assert!(refusal("a.jpg", &jpeg[..jpeg.len() / 2], Type::F32, "").contains("cut off"));
    let mut gif = Vec::new();
    let frames = [0, 255].map(|level| {
        image::Frame::new(image::RgbaImage::from_pixel(
            1,
            1,
            [level, 0, 0, 255].into(),
        ))
    });
    image::codecs::gif::GifEncoder::new(&mut gif)
        .encode_frames(frames)
        .unwrap();
    assert!(
        read("a.gif", gif, Type::U32, "")
            .unwrap()
            .summary
            .contains("the first frame")
    );
}

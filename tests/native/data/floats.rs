//! `f16` and `vec3`. The bits of halves are from IEEE 754's binary16.

use super::*;

fn halves(loaded: &Loaded) -> Vec<u16> {
    bytemuck::pod_collect_to_vec(&loaded.bytes)
}

#[test]
fn halves_are_rounded_with_a_note_or_refused() {
    let exact = read("a.csv", "0.5\n0.1\n65504\n-inf\n", Type::F16, "").unwrap();
    assert_eq!(halves(&exact), [0x3800, 0x2e66, 0x7bff, 0xfc00]);
    assert_eq!(exact.loss, None);
    // The second is just past a tie, by less than an f32 can tell.
    let doubles = [2049.0, 2049.00000001f64];
    let file = npy("<f8", "2,", bytemuck::bytes_of(&doubles));
    let rounded = read("a.npy", file, Type::F16, "").unwrap();
    assert_eq!(halves(&rounded), [0x6800, 0x6801]);
    assert_eq!(
        rounded.loss.unwrap(),
        "an f16 keeps about 3 digits, so 2049.0 becomes 2048.0"
    );
    let tiny = read("a.json", "[2049, 1e-9]", Type::F16, "").unwrap();
    assert!(tiny.loss.unwrap().ends_with("1e-9 becomes 0.0"));
    assert_eq!(
        refusal("a.csv", "1\n65520\n", Type::F16, ""),
        "row 2, column 1: `65520` is not a valid f16"
    );
    let infinite = output(Type::F16, &exact.bytes, None);
    assert!(data::write(&infinite, "a.json").is_err());
    let file = data::write(&infinite, "a.npy").unwrap().file;
    assert!(String::from_utf8_lossy(&file).contains("'<f2'") && file.ends_with(&exact.bytes));
}

#[test]
fn three_numbers_take_the_room_of_four() {
    let padded = [1f32, 2.0, 3.0, 0.0, 4.0, 5.0, 6.0, 0.0];
    let padded = bytemuck::bytes_of(&padded);
    for (name, file) in [
        ("a.csv", b"x,y,z\n1,2,3\n4,5,6\n".to_vec()),
        (
            "a.npy",
            npy_in_order("|u1", "True", "2, 3", &[1, 4, 2, 5, 3, 6]),
        ),
    ] {
        assert_eq!(read(name, file, VEC3, "").unwrap().bytes, padded);
    }
    let points = output(VEC3, padded, None);
    assert_eq!(
        *data::write(&points, "a.csv").unwrap().file,
        *b"1.0,2.0,3.0\n4.0,5.0,6.0\n"
    );
    assert_eq!(
        refusal("a.bin", [0; 12], VEC3, ""),
        "as raw data it has 12 bytes, but each vec3f takes 16, with its padding"
    );
}

#[test]
fn images_fill_any_floats() {
    let image = png(1, 2, 8, &[255, 51, 0]);
    let load = |file: &[u8], ty: Type| read("a.png", file, ty, "").unwrap();
    assert_eq!(
        load(&image, VEC3).bytes,
        bytemuck::bytes_of(&[1f32, 0.2, 0.0, 0.0])
    );
    let vec4h = VEC4.of(Scalar::F16);
    assert_eq!(halves(&load(&image, vec4h)), [0x3c00, 0x3266, 0, 0x3c00]);
    let greys = png(3, 0, 8, &[1, 127, 254]);
    for ty in [Type::F16, VEC3, vec4h, Type::array(Type::F32, 3)] {
        let Loaded { bytes, shape, .. } = load(&greys, ty);
        let pixels = output(ty, &bytes, Some(shape));
        let written = data::write(&pixels, "a.png").unwrap();
        assert_eq!(written.loss, None, "{ty}");
        assert_eq!(
            load(&written.file, Type::U32).bytes,
            [1, 1, 1, 255, 127, 127, 127, 255, 254, 254, 254, 255],
            "{ty}"
        );
    }
}

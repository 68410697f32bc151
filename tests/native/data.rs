//! Files of numbers, and views of buffers.

use warpline::data::Format;
use warpline::ir::{Element, Scalar, Type};
use warpline::outcome::Output;

fn floats(file: &str, column: Option<&str>) -> Result<Vec<f32>, String> {
    let bytes =
        Format::Csv.decode(file.into(), Type::F32.into(), "price", column).map_err(|error| error.to_string())?;
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

#[test]
fn tables_are_read_as_people_save_them() {
    for file in [
        "1.5\n-2\n",
        "\u{feff}cost\r\n1.5\r\n\r\n-2",
        "1.5,-2\n",
        "1.5 -2\n",
        "day,Price,count\nmon,1.5,3\ntue,-2,4\n",
        "day;cost\nmon;1,5\ntue;-2\n;\n",
        "sep=;\nday;cost\n\"a;b\";\" 1.5\"\ntue;-2e0\n",
        "Sales of 2026,,\n\nday\u{2c}name,cost\nmon,\"a, b\",+1.5\ntue,c,-2.00\n",
        "Sales\n\ncost\n1.5\n-2\n",
        "day\tcost\rmon\t1.5\rtue\t-2\r",
    ] {
        assert_eq!(floats(file, None), Ok(vec![1.5, -2.0]), "{file:?}");
    }
    assert!(matches!(Format::of("prices.TXT", Type::F32.into()), Format::Csv));
    assert_eq!(floats("a,b\n1,2\n3,4\n", Some("B")), Ok(vec![2.0, 4.0]));
    assert_eq!(floats("1,2\n3,4\n", Some("1")), Ok(vec![1.0, 3.0]));
}

#[test]
fn a_table_that_does_not_fit_is_refused_with_its_place() {
    for (file, wanted) in [
        ("a,b\n1,2\n", "several columns of numbers: `a`, `b`"),
        ("1,2\n\n3\n4,5\n", "row 3 has 1 column"),
        ("cost\nn/a\n1\n", "row 2, column 1: `n/a`"),
        ("day,cost\nmon,1\ntue,\n", "row 3, column 2: an empty cell"),
        ("day;cost\nmon;1,234\n", "decimal point"),
        ("price\n1,5\n-2,25\n", "decimal commas"),
        ("day,cost\nmon,1\ntue,2\nTotal,3\n", "row 4 looks like a total"),
        ("1\0\n\0", "UTF-8"),
    ] {
        assert!(floats(file, None).unwrap_err().contains(wanted), "{file:?}: {:?}", floats(file, None));
    }
    assert_eq!(
        Format::Csv.decode("1\n2.5\n".into(), Type::U32.into(), "", None).unwrap_err().to_string(),
        "row 2, column 1: `2.5` is not a valid u32"
    );
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{header:117}\n");
    [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn npy_files_are_converted_exactly_or_refused() {
    let words = |file| {
        Format::Npy
            .decode(file, Type::U32.into(), "", None)
            .map(|bytes| bytemuck::pod_collect_to_vec::<u8, u32>(&bytes))
            .map_err(|error| error.to_string())
    };
    assert_eq!(
        words(npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6])),
        Ok(vec![1, 2, 3, 4, 5, 6])
    );
    let halves =
        npy("{'descr': '<f8', 'fortran_order': False, 'shape': (1, 2), }", bytemuck::cast_slice(&[1.0f64, 0.5]));
    assert_eq!(words(halves.clone()), Err("row 1, column 2: 0.5 is not a valid u32".into()));
    assert!(words(halves[..halves.len() - 1].into()).unwrap_err().contains("cut off"));
    assert!(
        words(npy("{'descr': '<u4', 'fortran_order': False, 'shape': (99999999999, 99999999999), }", &[])).is_err()
    );
}

#[test]
fn what_is_written_reads_back() {
    let bytes: Vec<u8> = bytemuck::cast_slice(&[0.1f32, -3e20, 1e-9, 7.0]).into();
    for ty in [Type::U32, Type::I32, Type::F32, Type::U64, Type::vector(Scalar::F32, 2)] {
        for format in [Format::Csv, Format::Tsv, Format::Npy] {
            assert_eq!(
                format.decode(format.encode(&bytes, ty.into()), ty.into(), "", None).unwrap(),
                bytes,
                "{ty} {format:?}"
            );
        }
    }
}

#[test]
fn views_summarise_a_buffer() {
    let numbers: Vec<i32> = (0..10_000).map(|index| if index == 7777 { -5 } else { index % 10 }).collect();
    let output = Output {
        name: "y".into(),
        element: Element::Value(Type::I32),
        bytes: bytemuck::cast_slice(&numbers).into(),
        view: None,
    };
    let plot = output.plot(0..usize::MAX, 4);
    assert_eq!((&plot.series[0][..], plot.y), (&[(0.0, 9.0), (0.0, 9.0), (0.0, 9.0), (-5.0, 9.0)][..], (-5.0, 9.0)));
    assert_eq!(output.histogram(3).series[0], [(1.0, 1.0), (5000.0, 5000.0), (4999.0, 4999.0)]);
    let rows = output.rows(false, 20, 0.5);
    assert_eq!(
        (rows.first * rows.step, rows.lines[0].split_whitespace().collect::<Vec<_>>()),
        (5000, vec!["0", "1", "2", "3"])
    );
    let picture = output.picture(true, Some(100), 50);
    assert_eq!((picture.width, picture.pixels.len()), (50, 50 * 50 * 4));
    let empty = Output { bytes: Vec::new(), ..output };
    assert!(
        empty.plot(0..9, 9).series[0].is_empty()
            && empty.rows(true, 80, 1.0).lines.is_empty()
            && empty.picture(true, None, 9).pixels.is_empty()
    );
}

//! Reading tables, and saying what was read.

use super::*;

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
        // pandas: a frame, a series, a frame that was read back and saved again, and one with years
        // for names.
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
            "the table has several columns of numbers: `id`, `cost` | column=id | column=cost | \
             column=all",
            "column=id",
            &[101.0],
        ),
        (
            "id,cost\n101,\n",
            "the table has several columns of numbers: `id`, `cost` | column=id | column=cost | \
             column=all",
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
            "column 1 counts the rows, so it may be an index, or data | column=1 | column=2 | \
             column=all",
            "column=2",
            &[5.0, 7.0, 9.0],
        ),
        (
            "Preis\n1.234,56\n2.000,00\n",
            "row 2 is either one number, or a number for each of 2 columns | separator=none | \
             separator=comma",
            "separator=none",
            &[1234.56, 2000.0],
        ),
        (
            "3,05\n4,25\n",
            "row 1 is either one number, or a number for each of 2 columns | separator=none | \
             separator=comma",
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
            "row 2, column 2: `1,234` has either a decimal mark, or a mark between thousands | \
             decimal=point | decimal=comma",
            "decimal=comma",
            &[1.234],
        ),
        (
            "day;cost\nmon;1.234\n",
            "row 2, column 2: `1.234` has either a decimal mark, or a mark between thousands | \
             decimal=point | decimal=comma",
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
        "2 elements of vec2f, from columns `x`, `y`, below 1 row of title, passing over empty rows \
         or comments before row 5"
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
fn a_row_or_a_cell_in_doubt_is_never_taken_for_data() {
    for (name, file, wanted) in [
        ("a.csv", "0,1,2\n1,2,3\n4,5,6\n", "row 1 may be a header"),
        ("a.txt", "v\n1 1.5\n2 2.5\n", "row 2 is either one cell"),
        ("a.csv", "4 kg\n500 g\n", "row 1 is either one cell"),
        ("a.tsv", "1,5\n2,5\n", "row 1 is either one number"),
        (
            "a.csv",
            ",s,t\n,2020,\n0,1.5,a\n1,3.5,b\n",
            "row 2 has no label",
        ),
        (
            "a.csv",
            "g,v\na,1\nb,2\nAll,3\n",
            "row 4 looks like a total",
        ),
        ("a.csv", "g,v\na,1\nb,2\n,3\n", "row 4 looks like a total"),
        (
            "a.csv",
            "g,v\na,1\nb,2\nSumme,3\n",
            "row 4 looks like a total",
        ),
        (
            "a.csv",
            "g,v\na,1\nb,2\nTOTAL (EUR),3\n",
            "row 4 looks like a total",
        ),
        ("a.json", r#"[{"id": 1, "v": "2.5"}]"#, "several keys"),
        (
            "a.json",
            r#"{"ids": [1], "data": {"v": [5]}}"#,
            "several keys",
        ),
    ] {
        let found = refusal(name, file, Type::F32, "");
        assert!(found.contains(wanted), "{file:?}: {found}");
    }
    assert!(refusal("a.dat", b"\xff\xfe1\0\n\x002\0\n\x003\0", Type::U32, "").contains("UTF-8"));
    assert_eq!(
        floats("a.csv", "0,1,2\n3,4,5\n", ""),
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]
    );
    assert_eq!(
        floats("a.csv", "g,v\nAll,1\n,2\nb,3\n", ""),
        [1.0, 2.0, 3.0]
    );
    let long = read("a.csv", "9007199254740993.0\n", Type::U64, "").unwrap();
    assert_eq!(long.bytes, 9007199254740993u64.to_le_bytes());
}

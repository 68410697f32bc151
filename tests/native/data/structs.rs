//! Structs and arrays as elements. Expected bytes are laid out by hand, by WGSL's rules.

use super::*;
use crate::shell::Shell;

const BODY: &str = "struct Body { id: u32, pos: vec3f, heat: f16 }";
const CSV: &str = "id,pos.x,pos.y,pos.z,heat\n7,1.0,2.0,3.0,0.5\n8,-4.5,50.0,6.25,-1.25\n";

fn body() -> Type {
    Type::structure(
        "Body",
        [("id", Type::U32), ("pos", VEC3), ("heat", Type::F16)],
    )
}

/// What `CSV` holds. `pos` is at byte 16, and `heat` at 28 of 32.
fn bodies() -> Vec<u8> {
    let body = |id: u32, pos: [f32; 3], heat: u32| {
        let [x, y, z] = pos.map(f32::to_bits);
        [id, 0, 0, 0, x, y, z, heat]
    };
    bytemuck::pod_collect_to_vec(&[
        body(7, [1.0, 2.0, 3.0], 0x3800),
        body(8, [-4.5, 50.0, 6.25], 0xbd00),
    ])
}

fn written(output: &Output, name: &str) -> Vec<u8> {
    data::write(output, name).unwrap().file.into_owned()
}

#[test]
fn columns_fill_fields_by_name() {
    for header in [
        "heat,pos.z,name,pos.x,pos.y,id",
        "HEAT,Pos Z,name,Pos X,Pos Y,Id",
        "heat,pos_z,name,pos_x,posY,id",
        "heat,pos[2],name,pos[0],pos_1,id",
    ] {
        let file = format!("{header}\n0.5,3,Io,1,2,7\n-1.25,6.25,Rhea,-4.5,50,8\n");
        let loaded = read("a.csv", file, body(), "").unwrap();
        assert_eq!((loaded.bytes, loaded.shape), (bodies(), vec![2]));
        assert_eq!(
            loaded.summary,
            "2 elements of Body, from a table's columns, by name, ignoring `name`"
        );
    }
    let (_, rows) = CSV.split_once('\n').unwrap();
    assert_eq!(read("a.csv", rows, body(), "").unwrap().bytes, bodies());
    let renamed = read(
        "a.csv",
        format!("a,b,c,d,e\n{rows}"),
        body(),
        "column=a,b,c,d,e",
    );
    assert_eq!(renamed.unwrap().bytes, bodies());
}

#[test]
fn a_table_that_does_not_give_each_field_once_is_refused() {
    for (file, message) in [
        (
            "id,pos.x,pos.y,height,heat\n1,2,3,4,5",
            "there is no column for `pos.z` of Body, and nothing takes `height`",
        ),
        (
            "id,pos_x,pos[0],pos.y,pos.z,heat\n1,2,3,4,5,6",
            "several columns may be `pos.x`: `pos_x`, `pos[0]`",
        ),
        (
            "id,id,pos.x,pos.y,pos.z,heat\n1,2,3,4,5,6",
            "several columns may be `id`: `id`, `id`",
        ),
        (
            "1,2,3,4,5,6,7,8,9,10",
            "the table has no header and 10 columns, but each Body takes 5",
        ),
        (
            "heat,id,pos.x,pos.y,pos.z\n1,2.5,3,4,5",
            "row 2, column 2: `2.5` is not a valid u32 for `id`",
        ),
    ] {
        assert_eq!(refusal("a.csv", file, body(), ""), message);
    }
    let twins = Type::structure("Twins", [("a_b", Type::U32), ("ab", Type::U32)]);
    assert_eq!(
        refusal("a.csv", "AB,c\n1,2", twins, ""),
        "the column `AB` may be either `a_b` or `ab`"
    );
}

#[test]
fn json_records_fill_fields_by_name() {
    let records = r#"[{"id": 7, "pos": [1, 2, 3], "heat": 0.5, "name": "Io"},
        {"Heat": -1.25, "pos": {"z": 6.25, "y": 50, "x": -4.5}, "id": 8}]"#;
    for file in [
        records.into(),
        format!(r#"{{"box": [1, 2], "all": {records}}}"#),
    ] {
        let loaded = read("a.json", file, body(), "").unwrap();
        assert_eq!(loaded.bytes, bodies());
        assert!(loaded.summary.ends_with("by name, ignoring `name`"));
    }
    assert_eq!(
        refusal("a.json", records.replace(", \"id\": 8", ""), body(), ""),
        "at [1]: there is no key for `id` of Body"
    );
    assert_eq!(
        refusal("a.json", "[1, 2, 3, 4, 5]", body(), ""),
        "its shape is 5, but a buffer of Body takes n × 5"
    );
}

#[test]
fn numpy_records_fill_fields_by_name() {
    let descr =
        "[('id', '>i2'), ('', '|V6'), ('heat', '>f8'), ('tag', '|S4'), ('pos', '<f4', (3,))]";
    let record = |id: i16, heat: f64, pos: [f32; 3]| {
        let (id, heat) = (id.to_be_bytes(), heat.to_be_bytes());
        [
            &id[..],
            &[0xff; 6],
            &heat,
            b"moon",
            bytemuck::bytes_of(&pos),
        ]
        .concat()
    };
    let records = [
        record(7, 0.5, [1.0, 2.0, 3.0]),
        record(8, -1.25, [-4.5, 50.0, 6.25]),
    ];
    let file = npy(descr, "2,", &records.concat());
    let loaded = read("a.npy", file.clone(), body(), "").unwrap();
    assert_eq!(loaded.bytes, bodies());
    assert!(loaded.summary.ends_with("by name, ignoring `tag`"));
    let archive = npz(&[("moons.npy", file)]);
    assert_eq!(read("a.npz", archive, body(), "").unwrap().bytes, bodies());
    let negative = npy(descr, "1,", &record(-1, 0.0, [0.0; 3]));
    assert_eq!(
        refusal("a.npy", negative, body(), ""),
        "row 1: -1 is not a valid u32 for `id`"
    );
    let vast = npy("[('id', '|u1', (1000000000,))]", "0,", &[]);
    assert!(refusal("a.npy", vast, body(), "").contains("past the limit"));
}

#[test]
fn structs_are_written_with_their_names() {
    let bodies = output(body(), &bodies(), None);
    assert_eq!(written(&bodies, "a.csv"), CSV.as_bytes());
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&written(&bodies, "a.json")).unwrap()[1],
        serde_json::json!({ "id": 8, "pos": [-4.5, 50.0, 6.25], "heat": -1.25 })
    );
    let array = npyz::NpyFile::new(std::io::Cursor::new(written(&bodies, "a.npy"))).unwrap();
    assert_eq!(
        array.dtype().descr(),
        "[('id', '<u4'), ('pos', '<f4', (3,)), ('heat', '<f2'), ]"
    );
    assert!(data::write(&bodies, "a.png").is_err());

    let odd = Type::structure("Odd", [("=1+2", Type::U32), ("a,\"b", Type::U32)]);
    let bytes = [1, 0, 0, 0, 2, 0, 0, 0];
    let file = written(&output(odd, &bytes, None), "a.csv");
    assert_eq!(file, b"\"'=1+2\",\"a,\"\"b\"\n1,2\n");
    assert_eq!(read("a.csv", file, odd, "").unwrap().bytes, bytes);
}

#[test]
fn every_kind_of_element_reads_back() {
    let mixed = Type::structure(
        "Mixed",
        [
            ("total", Type::BOOL),
            ("bodies", Type::array(body(), 2)),
            ("big", Type::U64),
            ("turn", Type::matrix(2, 3)),
            ("nan", Type::array(Type::array(Type::I32, 12), 12)),
        ],
    );
    for ty in [
        mixed,
        Type::structure("Lone", [("na", Type::F16)]),
        Type::array(body(), 2),
        Type::array(Type::array(VEC3, 2), 3),
        Type::array(Type::F32, 1),
        Type::matrix(3, 3),
        VEC3,
        VEC3.of(Scalar::F16),
        Type::F16,
    ] {
        for length in [0, 1, 2, 3] {
            let leaves = std::iter::repeat_n(ty.leaves(), length).flatten();
            let mut words = Vec::new();
            for (at, leaf) in (0u32..).zip(leaves) {
                match leaf.ty.scalar {
                    Scalar::Bool => words.push(at % 2),
                    Scalar::U64 => words.extend([at, u32::MAX]),
                    Scalar::F32 | Scalar::F16 => words.push((at as f32 / 7.0 - 1.0).to_bits()),
                    Scalar::U32 | Scalar::I32 => words.push(u32::MAX - at),
                }
            }
            let bytes = Element::from(ty).encode(&words);
            for name in ["a.csv", "a.tsv", "a.json", "a.npy", "a.npz", "a.bin"] {
                let loaded = read(name, written(&output(ty, &bytes, None), name), ty, "")
                    .unwrap_or_else(|refusal| panic!("{length} of {ty} in {name}: {refusal:?}"));
                assert_eq!(
                    (&loaded.bytes, loaded.loss),
                    (&bytes, None),
                    "{length} of {ty} in {name}"
                );
            }
        }
    }
}

#[test]
fn views_show_fields_and_never_padding() {
    let bodies = output(body(), &bodies(), None);
    let rows = bodies.rows(false, 20, 0.0);
    let names: Vec<&str> = rows.headings.iter().map(|it| &*it.name).collect();
    assert_eq!(names, ["id", "pos.x", "pos.y", "pos.z", "heat"]);
    assert_eq!(
        rows.lines[1].split_whitespace().collect::<Vec<_>>(),
        ["8", "-4.5", "50.0", "6.25", "-1.25"]
    );
    let fields = data::view::fields(bodies.element);
    let field = |name| bodies.field(fields.iter().position(|it| it.0 == name).unwrap());
    assert_eq!(
        field("pos").plot(0..2, 1).series,
        [[(-4.5, 1.0)], [(2.0, 50.0)], [(3.0, 6.25)]]
    );
    assert_eq!(field("heat").plot(0..2, 1).series, [[(-1.25, 0.5)]]);
    assert_eq!(field("pos.z").histogram(1).x, (3.0, 6.25));
    assert_eq!(field("pos").histogram(1).series, [[(6.0, 6.0)]]);
    assert_eq!(bodies.histogram(1).series, [[(10.0, 10.0)]]);

    let grid = output(
        Type::array(Type::F32, 3),
        bytemuck::bytes_of(&[1f32; 6]),
        None,
    );
    let picture = grid.picture(false, None, 99);
    assert_eq!((picture.width, picture.pixels), (3, vec![255; 24]));
}

#[test]
fn the_command_prints_structs_as_a_table() {
    let program = format!(
        "{BODY} param by: Body[1] = [Body()]; inout bodies: Body[];
        kernel k over len(bodies) {{ bodies[gid.x].id += by[0].id; }}"
    );
    let shell = Shell::with(&[("a.warp", program.as_bytes()), ("a.csv", CSV.as_bytes())]);
    let run = |param: &str| {
        let mut command = shell.command("run a.warp --on cpu --in bodies=a.csv --set");
        crate::shell::finish(command.arg(param), "")
    };
    let ran = run("by=[Body(id: 2, pos: (0, 0, 0), heat: 0)]");
    let table = "\
bodies: Body[2] =
       id   pos.x   pos.y   pos.z    heat
  0     9     1.0     2.0    3.0     0.5
  1    10    -4.5    50.0    6.25   -1.25
";
    assert_eq!(ran.out, table, "{}", ran.err);
    assert_eq!(run("by=[Body(heat: 2, pos: (0, 0, 0), id: 0)]").status, 1);
}

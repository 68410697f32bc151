//! "Insert a call": whatever the program, the call that is written gives what the op should.

use warpline::editor::{self, Edit};
use warpline::library::Operation;
use warpline::{Inputs, Library, Outcome};

const FOX: &str = "The quick brown fox jumps over the lazy dog";
const PROGRAMS: [&str; 4] = [
    "",
    "in text: bytes = \"The quick brown fox jumps over the lazy dog\";\n",
    "in numbers: u32[] = [5, 3, 9, 1, 7];\nout doubled: u32[len(numbers)];\n\
     kernel k over len(numbers) {\n    doubled[gid.x] = 2 * numbers[gid.x];\n}\n",
    "in levels: f32[] = [0.5, -2.0, 4.0, 1.0];\nout made: f32[4];\n\
     kernel k over 4 {\n    made[gid.x] = levels[gid.x] + 1.0;\n}\nrun {\n    k();\n}\n",
];

fn inserted(source: &str, cursor: usize, id: &str) -> String {
    let library = Library::standard();
    Edit::apply(
        &editor::insert_call(source, cursor as u32, library.get(id).unwrap(), library).unwrap(),
        source,
    )
}

fn run(source: &str, inputs: &Inputs) -> Outcome {
    let outcome = warpline::compile(source).and_then(|compiled| compiled.run_on_cpu(inputs));
    outcome.unwrap_or_else(|error| panic!("{error}\n{source}"))
}

#[test]
fn a_batch_op_takes_the_whole_text_as_one_record() {
    let output = |id| {
        run(&inserted(PROGRAMS[1], 0, id), &Inputs::new())
            .buffers
            .remove(0)
            .bytes
    };
    assert_eq!(output("hash.crc32"), 1095738169u32.to_le_bytes());
    assert_eq!(
        output("hash.sha256"),
        <sha2::Sha256 as sha2::Digest>::digest(FOX).to_vec()
    );
}

#[test]
fn an_op_takes_the_programs_result() {
    let sorted = run(&inserted(PROGRAMS[2], 0, "sort.radix"), &Inputs::new());
    assert_eq!(sorted.get::<u32>("sorted").unwrap(), [2, 6, 10, 14, 18]);
    let totals = run(&inserted(PROGRAMS[3], 0, "scan.inclusive"), &Inputs::new());
    assert_eq!(totals.get::<f32>("totals").unwrap(), [1.5, 0.5, 5.5, 7.5]);
}

#[test]
fn a_function_goes_where_it_can_stand() {
    let source = PROGRAMS[2];
    for cursor in 0..=source.len() {
        let changed = inserted(source, cursor, "sort.key");
        assert_eq!(
            run(&changed, &Inputs::new()).get::<u32>("doubled").unwrap()[2],
            18,
            "{changed}"
        );
    }
}

/// The inputs on which the op, run by itself, should give what its call in `changed` gives.
fn reference(op: &Operation, before: &str, changed: &str) -> Inputs {
    let call = changed
        .lines()
        .find(|line| line.contains(&format!("{}(", op.id)) && !line.starts_with("//"))
        .unwrap();
    let arguments = call.split_once('(').unwrap().1;
    let first = arguments.split([',', ')']).next().unwrap();
    let signature = warpline::compile(&op.source).unwrap().signature();
    let Some(fed) = signature
        .inputs()
        .next()
        .filter(|_| before.contains(&format!(" {first}: ")))
    else {
        return Inputs::new();
    };
    let data = if first == "text" {
        FOX.into()
    } else {
        run(before, &Inputs::new())
            .buffer(first)
            .unwrap()
            .bytes
            .clone()
    };
    let mut inputs = Inputs::new().with(&fed.name, &data);
    if op.is_value() {
        // Its other operands are random, and show once they are outputs too.
        let shown = run(&changed.replace("\nin ", "\ninout "), &Inputs::new());
        for (input, argument) in signature.inputs().zip(arguments.split(", ")).skip(1) {
            inputs = inputs.with(&input.name, &shown.buffer(argument).unwrap().bytes);
        }
    }
    for offsets in signature.inputs() {
        let Some(cut) = op.data_cut_by(&offsets.name) else {
            continue;
        };
        let shown = run(&changed.replace("\nin ", "\ninout "), &Inputs::new());
        let length = if cut == fed.name {
            data.len()
        } else {
            shown.buffer(cut).unwrap().bytes.len()
        };
        inputs = inputs.with(&offsets.name, &[0, length as u32]);
    }
    inputs
}

#[test]
fn every_op_gives_in_every_program_what_it_gives_alone() {
    for op in Library::standard().ops() {
        for before in PROGRAMS {
            let changed = inserted(before, 0, &op.id);
            let found = run(&changed, &Inputs::new());
            let inputs = reference(op, before, &changed);
            let is_floats = changed.contains(&format!("{}(made", op.id)) && op.generic().is_some();
            let compiler = warpline::Compiler::default();
            let compiler = if is_floats {
                compiler.with_type("T", warpline::ir::Scalar::F32)
            } else {
                compiler
            };
            let alone = compiler.compile(&op.source).unwrap();
            let expected = alone
                .run_on_cpu(&inputs)
                .unwrap_or_else(|error| panic!("{error}\n{changed}"));
            let failure = |outcome: &Outcome| {
                outcome
                    .failure
                    .as_ref()
                    .map(|failure| failure.diagnostic.message.clone())
            };
            assert_eq!(failure(&found), failure(&expected), "{changed}");
            for wanted in &expected.buffers {
                // A name that the program had taken gets a number.
                let own = found.buffers.iter().find(|output| {
                    output.name.starts_with(&wanted.name) && output.bytes == wanted.bytes
                });
                assert!(
                    own.is_some(),
                    "`{}` of {} differs in\n{changed}",
                    wanted.name,
                    op.id
                );
            }
        }
    }
}

#[test]
fn an_op_brings_its_structs_and_takes_only_buffers_of_its_shape() {
    let mut library = Library::standard().clone();
    let ops = [
        "op my.ends; type T = u32 | f32; const N = 3; struct Ends { first: T, last: T }
        in rows: T[][N] = [[1, 2, 3]]; out ends: Ends[len(rows)]; out copy: T[len(rows)][N];
        kernel k over len(rows) {
            ends[gid.x] = Ends(rows[gid.x][0], rows[gid.x][N - 1]);
            copy[gid.x] = rows[gid.x];
        }",
        "op my.weigh; struct Scale { by: f32[2] }
        @value fn of(xs: &f32[], s: Scale, m: mat2x2f) -> f32 { return xs[0] * s.by[1]; }",
    ];
    for op in ops {
        library.add(op).unwrap();
    }
    let [ends, weigh] = ["my.ends", "my.weigh"].map(|id| library.get(id).unwrap());
    assert_eq!(
        ends.signature(),
        "my.ends(in rows: T[][N], out ends: Ends[len(rows)], out copy: T[len(rows)][N])"
    );
    let first_output = |source: &str, op| {
        let cursor = source.find("  ").unwrap_or(0) as u32;
        let edits = editor::insert_call(source, cursor, op, &library)?;
        let compiled = warpline::Compiler::new(&library).compile(&Edit::apply(&edits, source))?;
        Ok::<_, warpline::Error>(compiled.run_on_cpu(&Inputs::new())?.buffers.remove(0).bytes)
    };
    let floats = |numbers: &[f32]| Ok(crate::stages::bytes(numbers).to_vec());
    let fed = first_output("in grid: f32[][3] = [[4, 5, 6]];", ends);
    assert_eq!(fed.map_err(|error| error.to_string()), floats(&[4.0, 6.0]));
    for unfit in [
        "in flat: f32[] = [4, 5, 6];",
        "in grid: f32[][2] = [[4, 5]];",
    ] {
        assert_eq!(first_output(unfit, ends).unwrap(), [1, 0, 0, 0, 3, 0, 0, 0]);
    }
    let clash = first_output("struct Ends { other: bool }", ends).unwrap_err();
    assert!(clash.to_string().contains("another struct named `Ends`"));
    let gap =
        "in ns: u32[] = [1];\nin fs: f32[] = [2.5];\nout y: f32[1];\nkernel k over 1 { y[0] =  ; }";
    let weighed = first_output(gap, weigh);
    assert_eq!(weighed.map_err(|error| error.to_string()), floats(&[2.5]));
}

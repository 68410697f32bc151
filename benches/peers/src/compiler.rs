//! The compiler, the wire format and the interpreter, beside vyre 0.4.0's, on one thread.

use vyre_reference::value::Value;
use warpline::{Compiler, Inputs, Level, Library, wire};

use crate::measure::median;
use crate::measure::{synthetic, to_wire};
use crate::{class, random_words, text, vyre_file};

pub fn report() {
    let library = Library::standard();
    let named = [
        "primitive.bitwise.xor",
        "string.tokenize_gpu",
        "decode.base64",
    ]
    .map(|id| (id.to_string(), vyre_file(id)));
    let made = [1000, 10_000, 100_000, 200_000]
        .map(|count| (format!("{count} statements"), synthetic(count)));
    println!(
        "| Program | Check and lower, µs | vyre | Ratio | Decode, µs | vyre | Ratio | Encode, µs | \
         vyre | Ratio |\n|{}",
        "---|".repeat(10)
    );
    for (name, file) in named.into_iter().chain(made) {
        let (ours, theirs) = (
            wire::read(&file, library).unwrap(),
            vyre::Program::from_wire(&file).unwrap(),
        );
        let lower = || {
            Compiler::new(library)
                .level(Level::O1)
                .compile_program(&ours)
                .unwrap()
                .into_lowered()
                .wgsl()
                .to_string()
        };
        assert!(lower().contains("@compute") && wire::write(&ours, library).unwrap().file == file);
        let their_lower = || {
            (
                vyre::validate(&theirs),
                vyre::lower::wgsl::lower_anonymous(&theirs),
            )
        };
        // vyre refuses the largest, and takes many seconds over the one before.
        let their_time = if file.len() < 1 << 20 {
            median(their_lower)
        } else {
            f64::NAN
        };
        let pairs = [
            (median(lower), their_time),
            (
                median(|| wire::read(&file, library)),
                median(|| vyre::Program::from_wire(&file)),
            ),
            (
                median(|| wire::write(&ours, library)),
                median(|| theirs.to_wire()),
            ),
        ];
        let cells = pairs.map(|(ours, theirs)| {
            format!(
                "{:.2} | {:.2} | {:.1}x",
                ours * 1e6,
                theirs * 1e6,
                theirs / ours
            )
        });
        println!("| {name} | {} |", cells.join(" | "));
    }
    interpreters();
}

fn interpreters() {
    const OURS: usize = 1 << 22;
    const THEIRS: usize = 1 << 14;
    let (a, b, source) = (random_words(OURS, 1), random_words(OURS, 2), text(OURS));
    let xors: Vec<u32> = a.iter().zip(&b).map(|(a, b)| a ^ b).collect();
    let classes: Vec<u32> = source.iter().copied().map(class).collect();
    let widened: Vec<u32> = source.iter().map(|&byte| byte.into()).collect();
    let rows = [
        (
            "primitive.bitwise.xor",
            Inputs::new().with("a", &a).with("b", &b),
            "out",
            vec![&a, &b],
            xors,
        ),
        (
            "string.tokenize_gpu",
            Inputs::new().with("source", &source),
            "tokens",
            vec![&widened],
            classes,
        ),
    ];
    println!(
        "\n| Interpreted | ns an invocation | With checks | vyre | Ratio |\n|---|---|---|---|---|"
    );
    for (id, inputs, output, their_inputs, expected) in rows {
        let program = wire::read(&vyre_file(id), Library::standard()).unwrap();
        let compiled = Compiler::default().compile_program(&program).unwrap();
        let inputs = inputs
            .sized(output, 4 * OURS as u64)
            .groups([OURS as u32 / 64, 1, 1]);
        assert!(
            compiled
                .run_on_cpu(&inputs)
                .unwrap()
                .get::<u32>(output)
                .unwrap()
                == expected
        );
        let [plain, checked] = [
            median(|| compiled.run_on_cpu(&inputs)),
            median(|| compiled.check_on_cpu(&inputs, 32)),
        ]
        .map(|time| time / OURS as f64);
        // vyre's interpreter refuses `bytes`, and a number beside a comparison, so it gets a word
        // for each byte.
        let runnable = wire::text(program, Library::standard())
            .unwrap()
            .replace(": bytes", ": u32[]")
            .replace("= 0 || ", "= ")
            .replace(": 0 || ", ": ");
        let theirs = vyre::Program::from_wire(&to_wire(&runnable)).unwrap();
        let zeros = vec![0; THEIRS];
        let values: Vec<Value> = their_inputs
            .into_iter()
            .chain([&zeros])
            .map(|words| Value::Bytes(bytemuck::cast_slice(&words[..THEIRS]).to_vec()))
            .collect();
        assert!(
            vyre_reference::run(&theirs, &values).unwrap()
                == [Value::Bytes(
                    bytemuck::cast_slice(&expected[..THEIRS]).to_vec()
                )]
        );
        let their_time = median(|| vyre_reference::run(&theirs, &values)) / THEIRS as f64;
        println!(
            "| {id} | {:.2} | {:.2} | {:.0} | {:.0}x |",
            plain * 1e9,
            checked * 1e9,
            their_time * 1e9,
            their_time / plain
        );
    }
}

//! Plain kernels beside vyre's and a device copy, and the library's primitives beside CUB and
//! cuBLAS.

use std::process::Command;

use base64::Engine;
use warpline::gpu::Gpu;
use warpline::{Compiler, Inputs, Library, wire};

use crate::{class, on_gpu, random_bytes, random_words, text, vyre_file, vyre_gpu};

fn bytes<T: bytemuck::NoUninit>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    bytemuck::cast_slice(&values.into_iter().collect::<Vec<T>>()).to_vec()
}

/// Small whole numbers, with which float sums are exact.
fn floats(count: usize, seed: u64) -> Vec<f32> {
    random_bytes(count, seed)
        .into_iter()
        .map(|byte| f32::from(byte % 16))
        .collect()
}

pub fn report(gpu: &Gpu, items: usize) {
    let side = if gpu.is_software() {
        64
    } else if items.is_power_of_two() {
        4096
    } else {
        4001
    };
    let cuda = cuda(items, side);
    let peer = |name: &str| cuda[name].as_f64().unwrap_or(f64::NAN) / 1e6;
    println!(
        "\n| {items} items | µs | Peer | Peer's µs | Speed beside it |\n|---|---|---|---|---|"
    );
    let row = |name: &str, ours: f64, peer: &str, theirs: f64| {
        println!(
            "| {name} | {:.1} | {peer} | {:.1} | {:.2}x |",
            ours * 1e6,
            theirs * 1e6,
            theirs / ours
        )
    };
    for (id, ours, theirs) in beside_vyre(items) {
        row(id, ours, "vyre's WGSL", theirs);
    }
    let time = |source: &str, inputs: Inputs, expected: &[u8]| {
        let (outcome, seconds) = on_gpu(warpline::compile(source).unwrap(), inputs);
        assert!(
            outcome.buffers[0].bytes == expected,
            "a wrong result from {source}"
        );
        seconds
    };
    let (x, y, words, letters) = (
        floats(items, 1),
        floats(items, 2),
        random_words(items, 3),
        text(4 * items),
    );
    let (data, given) = (bytemuck::cast_slice::<u32, u8>(&words), Inputs::new);
    let plain = |name: &str, source: &str, inputs: Inputs, expected: Vec<u8>| {
        let moved = inputs.data.values().map(Vec::len).sum::<usize>() + expected.len();
        row(
            name,
            time(source, inputs, &expected),
            "a copy of as many bytes",
            peer("copy") * moved as f64 / (8 * items) as f64,
        );
    };
    plain(
        "saxpy",
        include_str!("../../kernels/saxpy.warp"),
        given().with("x", &x).with("y", &y),
        bytes(x.iter().zip(&y).map(|(x, y)| 2.0 * x + y)),
    );
    plain(
        "upper case",
        include_str!("../../kernels/upper.warp"),
        given().with("text", &letters),
        letters.to_ascii_uppercase(),
    );
    let digits =
        bytes(data.iter().map(|byte| {
            [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)])
        }));
    plain(
        "hex",
        include_str!("../../kernels/hex.warp"),
        given().with("data", data),
        digits,
    );
    let greys = data.chunks(4).map(|pixel| {
        ((77 * u32::from(pixel[0]) + 150 * u32::from(pixel[1]) + 29 * u32::from(pixel[2])) >> 8)
            as u8
    });
    plain(
        "RGBA to grey",
        include_str!("../../kernels/grey.warp"),
        given().with("rgba", data),
        greys.collect(),
    );
    let smooth = [0.0]
        .into_iter()
        .chain(
            x.windows(3)
                .map(|near| 0.25 * near[0] + 0.5 * near[1] + 0.25 * near[2]),
        )
        .chain([0.0]);
    plain(
        "3-point stencil",
        include_str!("../../kernels/stencil.warp"),
        given().with("x", &x),
        bytes(smooth),
    );
    let chained = words
        .iter()
        .map(|word| word.wrapping_mul(3))
        .map(|word| (word ^ word >> 7).wrapping_add(11));
    plain(
        "three maps",
        include_str!("../../kernels/chain.warp"),
        given().with("x", &words),
        bytes(chained),
    );

    let primitive = |name: &str, id: &str, inputs: Inputs, expected: Vec<u8>| {
        row(
            id,
            time(
                &Library::standard().get(id).unwrap().source,
                inputs,
                &expected,
            ),
            "CUB",
            peer(name),
        )
    };
    let totals = bytes(words.iter().scan(0u32, |sum, &word| {
        *sum = sum.wrapping_add(word);
        Some(*sum)
    }));
    primitive(
        "reduce",
        "reduce.sum",
        given().with("xs", &words),
        totals[totals.len() - 4..].to_vec(),
    );
    primitive("scan", "scan.inclusive", given().with("xs", &words), totals);
    let mut counts = [0u32; 256];
    data.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    primitive(
        "histogram",
        "stats.byte_histogram",
        given().with("data", data),
        bytes(counts),
    );
    let mut sorted = words.clone();
    sorted.sort_unstable();
    primitive(
        "sort",
        "sort.radix",
        given().with("keys", &words),
        bytes(sorted),
    );
    row(
        &format!("matrix.multiply, {side}"),
        matrix(side),
        "cuBLAS",
        peer("matmul"),
    );
}

/// Checks the product against a random vector: `(a * b) * v` must be `a * (b * v)`.
fn matrix(side: usize) -> f64 {
    let (a, b, v) = (
        floats(side * side, 4),
        floats(side * side, 5),
        floats(side, 6)
            .into_iter()
            .map(f64::from)
            .collect::<Vec<_>>(),
    );
    let compiled =
        warpline::compile(&Library::standard().get("matrix.multiply").unwrap().source).unwrap();
    let (outcome, seconds) = on_gpu(compiled, Inputs::new().with("a", &a).with("b", &b));
    let times = |matrix: &[f32], v: &[f64]| {
        matrix
            .chunks(side)
            .map(|row| row.iter().zip(v).map(|(&x, y)| f64::from(x) * y).sum())
            .collect::<Vec<f64>>()
    };
    assert!(times(&outcome.get::<f32>("product").unwrap(), &v) == times(&a, &times(&b, &v)));
    seconds
}

fn beside_vyre(items: usize) -> [(&'static str, f64, f64); 3] {
    let widened = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|&byte| u32::from(byte))
            .collect::<Vec<_>>()
    };
    let both = |id: &'static str,
                inputs: Inputs,
                output: &str,
                invocations: usize,
                packed: &[u8],
                their_inputs: &[&[u32]],
                wide: &[u32]| {
        let file = vyre_file(id);
        let compiled = Compiler::default()
            .compile_program(&wire::read(&file, Library::standard()).unwrap())
            .unwrap();
        let (outcome, ours) = on_gpu(
            compiled,
            inputs.sized(output, packed.len() as u64).groups([
                invocations.div_ceil(64) as u32,
                1,
                1,
            ]),
        );
        let (found, theirs) = vyre_gpu::time(
            &file,
            &[their_inputs, &[&vec![0; wide.len()]]].concat(),
            invocations,
        );
        assert!(
            outcome.buffers[0].bytes == packed && found == wide,
            "a wrong result from {id}"
        );
        (id, ours, theirs)
    };
    let (a, b, source, data) = (
        random_words(items, 1),
        random_words(items, 2),
        text(2 * items),
        random_bytes(3 * items, 3),
    );
    let xors: Vec<u32> = a.iter().zip(&b).map(|(a, b)| a ^ b).collect();
    let classes: Vec<u32> = source.iter().copied().map(class).collect();
    let encoded = base64::engine::general_purpose::STANDARD
        .encode(&data)
        .into_bytes();
    [
        both(
            "primitive.bitwise.xor",
            Inputs::new().with("a", &a).with("b", &b),
            "out",
            items,
            bytemuck::cast_slice(&xors),
            &[&a, &b],
            &xors,
        ),
        both(
            "string.tokenize_gpu",
            Inputs::new().with("source", &source),
            "tokens",
            2 * items,
            bytemuck::cast_slice(&classes),
            &[&widened(&source)],
            &classes,
        ),
        both(
            "decode.base64",
            Inputs::new().with("input", &encoded),
            "out",
            items,
            &data,
            &[&widened(&encoded)],
            &widened(&data),
        ),
    ]
}

/// The microseconds of CUDA's own libraries, by name. Without nvcc there are none.
fn cuda(items: usize, side: usize) -> serde_json::Value {
    let program = std::env::temp_dir().join("warpline-cuda-peers");
    let built = program.exists()
        || Command::new("nvcc")
            .args([
                "-O3",
                "-arch=native",
                "benches/cuda/peers.cu",
                "-lcublas",
                "-o",
            ])
            .arg(&program)
            .status()
            .is_ok();
    let output = built.then(|| {
        Command::new(program)
            .args([items, side].map(|number| number.to_string()))
            .output()
            .unwrap()
            .stdout
    });
    output.map_or(serde_json::Value::Null, |json| {
        serde_json::from_slice(&json).unwrap()
    })
}

//! Programs built as graphs, against values worked out by hand, and against the same programs in
//! the gallery.

use std::process::Command;

use warpline::export::Target;
use warpline::gpu::block_on;
use warpline::graph::{Graph, Graphs, Length, Node};
use warpline::ir::{Builtin, Io, Op, Scalar, Type};
use warpline::{Compiled, Inputs, Library, Outcome};

use crate::gpu::gpu;
use crate::stages::{assert_pixels, bytes};

const VEC2: Type = Type::vector(Scalar::F32, 2);
const VEC3: Type = Type::vector(Scalar::F32, 3);
const VEC4: Type = Type::vector(Scalar::F32, 4);
const MAT4: Type = Type::matrix(4, 4);

/// The graphs compiled directly and by way of their text, once `spirv-val` has taken their SPIR-V.
fn compiled(graphs: &Graphs) -> [Compiled; 2] {
    let (direct, file) = (
        graphs.compile().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    std::fs::write(
        &file,
        direct.lowered(true).translate(Target::Spirv).unwrap(),
    )
    .unwrap();
    assert!(
        Command::new("spirv-val")
            .args(["--target-env", "vulkan1.1"])
            .arg(file.path())
            .status()
            .unwrap()
            .success()
    );
    [direct, warpline::compile(&graphs.text().unwrap()).unwrap()]
}

fn outcomes(programs: impl IntoIterator<Item = Compiled>, inputs: &Inputs) -> Vec<Outcome> {
    let run = |program: Compiled| {
        [
            program.run_on_cpu(inputs).unwrap(),
            block_on(gpu().run(&program, inputs)).unwrap(),
        ]
    };
    programs.into_iter().flat_map(run).collect()
}

#[test]
fn a_vertex_stage_applies_model_view_and_projection() {
    let mut g = Graph::new();
    let [projection, view, model] =
        ["projection", "view", "model"].map(|name| g.add(Node::uniform(name, MAT4), &[]));
    let (position, one) = (
        g.add(Node::input("position", VEC3, Io::Location(0)), &[]),
        g.add(1.0, &[]),
    );
    let point = g.add(Node::Construct(VEC4), &[position, one]);
    let clip = g.add(Op::Mul, &[projection, view, model, point]);
    g.add(Node::output("clip", VEC4, Io::Position), &[clip]);
    // A quarter turn about y, a step back of 3, and the gallery's projection.
    let inputs = Inputs::new()
        .set("model", "0 0 -1 0, 0 1 0 0, 1 0 0 0, 0 0 0 1")
        .set("view", "1 0 0 0, 0 1 0 0, 0 0 1 0, 0 0 -3 1")
        .set("projection", "2 0 0 0, 0 2 0 0, 0 0 -1 -1, 0 0 -0.1 0");
    let expected = [0.0, 0.0, 3.9, 4.0, 6.0, 4.0, 3.9, 4.0];
    for program in compiled(&Graphs::new().vertex("place", g)) {
        let placed = program
            .evaluate_stage("place", &[bytes(&[1.0, 0.0, 0.0, 1.0, 2.0, 3.0])], &inputs)
            .unwrap();
        assert_eq!(placed.get::<f32>("clip").unwrap(), expected);
    }
    let example = warpline::compile(include_str!("../../examples/torus.warp")).unwrap();
    let inputs = Inputs::new()
        .set("time", std::f32::consts::FRAC_PI_2)
        .set("distance", 3);
    let positions = bytes(&[1.0, 0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 1.0]);
    let clip = example
        .evaluate_stage("place", &[positions, positions], &inputs)
        .unwrap()
        .get::<f32>("clip")
        .unwrap();
    assert!(
        clip.iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).abs() < 1e-5),
        "{clip:?}"
    );
}

#[test]
fn a_fragment_stage_lights_a_texture() {
    let mut g = Graph::new();
    let normal = g.add(Node::input("normal", VEC3, Io::Location(0)), &[]);
    let uv = g.add(Node::input("uv", VEC2, Io::Location(1)), &[]);
    let (light, ambient, one) = (
        g.add(Node::uniform("light", VEC3), &[]),
        g.add(0.1, &[]),
        g.add(1.0, &[]),
    );
    let directions = [normal, light].map(|vector| g.add(Op::Normalize, &[vector]));
    let cosine = g.add(Op::Dot, &directions);
    let (lit, skin) = (
        g.add(Op::Clamp, &[cosine, ambient, one]),
        g.add(
            Node::Texture {
                name: "skin".into(),
                width: 2,
            },
            &[],
        ),
    );
    let texel = g.add(Op::Sample, &[skin, uv]);
    let rgb = g.add(Node::Extract("rgb".into()), &[texel]);
    let shaded = g.add(Op::Mul, &[rgb, lit]);
    let colour = g.add(Node::Construct(VEC4), &[shaded, one]);
    g.add(Node::output("colour", VEC4, Io::Location(0)), &[colour]);
    // Red and green above blue and white. The light meets the quad at a cosine of 4/5.
    let inputs = Inputs::new()
        .with("skin", &[0xff0000ffu32, 0xff00ff00, 0xffff0000, 0xffffffff])
        .set("light", "0, 3, 4");
    let expected = |x: usize, y: usize| {
        // The share of the second pixel rises from its neighbour's centre to its own, and falls
        // again as the texture repeats.
        let [right, lower] =
            [x, y].map(|at| 1.0 - 2.0 * (((at as f64 + 0.5) / 512.0 + 0.75).fract() - 0.5).abs());
        let red = (1.0 - right) * (1.0 - lower) + right * lower;
        [0.8 * red, 0.8 * right, 0.8 * lower, 1.0]
    };
    for outcome in outcomes(compiled(&Graphs::new().fragment("shade", g)), &inputs) {
        assert_pixels(outcome.buffer("shade").unwrap(), 0, expected);
    }
}

/// A kernel that stores, for each element of `xs`, what `value` makes of it.
fn mapping(
    element: Type,
    value: impl FnOnce(&mut Graph, warpline::graph::NodeIndex) -> warpline::graph::NodeIndex,
) -> Graph {
    let mut g = Graph::new();
    let (xs, gid) = (
        g.add(Node::in_buffer("xs", element), &[]),
        g.add(Builtin::Gid, &[]),
    );
    let (ys, i) = (
        g.add(
            Node::out_buffer("ys", element, Length::Of("xs".into())),
            &[],
        ),
        g.add(Node::Extract("x".into()), &[gid]),
    );
    let x = g.add(Node::Load, &[xs, i]);
    let y = value(&mut g, x);
    g.add(Node::Store, &[ys, i, y]);
    g
}

fn over_xs(graphs: Graphs, kernel: Graph) -> Graphs {
    graphs.kernel("apply", Length::Of("xs".into()), kernel)
}

#[test]
fn a_kernel_calls_a_function_and_an_op() {
    let mut square = Graph::new();
    let x = square.add(Node::parameter("x", Type::U32), &[]);
    let product = square.add(Op::Mul, &[x, x]);
    square.add(Node::Return(Type::U32), &[product]);
    let kernel = mapping(Type::U32, |g, x| {
        let (squared, sixty) = (g.add(Node::Call("square".into()), &[x]), g.add(60u32, &[]));
        let common = g.add(Node::Call("gcd".into()), &[squared, sixty]);
        g.add(Op::Add, &[squared, common, x])
    });
    let graphs = over_xs(Graphs::new().function("square", square), kernel);
    let example = warpline::compile(include_str!("../../examples/function.warp")).unwrap();
    for outcome in outcomes(
        compiled(&graphs).into_iter().chain([example]),
        &Inputs::new().with("xs", &[0u32, 3, 10, 7]),
    ) {
        assert_eq!(
            outcome.get::<u32>("ys").unwrap(),
            [60, 9 + 3 + 3, 100 + 20 + 10, 49 + 1 + 7]
        );
    }
    // Used twice, and worked out once.
    assert_eq!(graphs.text().unwrap().matches("= square(").count(), 1);
}

#[test]
fn a_loop_finds_square_roots() {
    let mut step = Graph::new();
    let [_, guess, x] = [("step", Type::U32), ("guess", Type::F32), ("x", Type::F32)]
        .map(|(name, ty)| step.add(Node::parameter(name, ty), &[]));
    let (other, half) = (step.add(Op::Div, &[x, guess]), step.add(0.5, &[]));
    let better = step.add(Op::Mix, &[guess, other, half]);
    step.add(Node::Return(Type::F32), &[better]);
    let kernel = mapping(Type::F32, |g, x| {
        let (count, start) = (
            g.add(Node::uniform("steps", Type::U32), &[]),
            g.add(1.0, &[]),
        );
        g.add(Node::Loop("improve".into()), &[count, start, x])
    });
    let example = warpline::compile(include_str!("../../examples/newton.warp")).unwrap();
    let programs = compiled(&over_xs(Graphs::new().function("improve", step), kernel))
        .into_iter()
        .chain([example]);
    for outcome in outcomes(
        programs,
        &Inputs::new().with("xs", &[2f32, 9.0]).set("steps", 2),
    ) {
        let found = outcome.get::<f32>("ys").unwrap();
        assert!(
            (found[0] - 17.0 / 12.0).abs() < 1e-5 && (found[1] - 3.4).abs() < 1e-5,
            "{found:?}"
        );
    }
}

#[test]
fn loads_come_before_stores_and_atomics_run_once() {
    let mut g = Graph::new();
    let node = Node::Buffer {
        name: "pair".into(),
        role: warpline::ir::Role::InOut,
        element: Type::U32.into(),
        length: None,
    };
    let (pair, gid, one, two) = (
        g.add(node, &[]),
        g.add(Builtin::Gid, &[]),
        g.add(1u32, &[]),
        g.add(2u32, &[]),
    );
    let i = g.add(Node::Extract("x".into()), &[gid]);
    let even = g.add(Op::Mul, &[i, two]);
    let odd = g.add(Op::Add, &[even, one]);
    for (to, from) in [(even, odd), (odd, even)] {
        let value = g.add(Node::Load, &[pair, from]);
        g.add(Node::Store, &[pair, to, value]);
    }
    let (count, zero) = (
        g.add(Node::out_buffer("count", Type::U32, Length::Fixed(1)), &[]),
        g.add(0u32, &[]),
    );
    g.add(Op::AtomicAdd, &[count, zero, two]);
    for outcome in outcomes(
        compiled(&Graphs::new().kernel("exchange", Length::Fixed(64), g)),
        &Inputs::new().with("pair", &[1u32, 2, 3, 4]),
    ) {
        assert_eq!(
            [
                outcome.get::<u32>("pair").unwrap(),
                outcome.get("count").unwrap()
            ],
            [vec![2, 1, 4, 3], vec![128]]
        );
    }
}

#[test]
fn all_faults_come_at_once_with_their_nodes_and_ports() {
    let mut f = Graph::new();
    let (one, a) = (f.add(1.0, &[]), f.add(Op::Sin, &[]));
    let b = f.add(Op::Add, &[a, one]);
    f.connect(b, a, 0);
    f.add(Node::Return(Type::F32), &[b]);
    let mut g = Graph::new();
    let (uv, count) = (
        g.add(Node::input("uv", VEC2, Io::Location(0)), &[]),
        g.add(3u32, &[]),
    );
    g.add(Op::Cross, &[uv]);
    g.add(Op::Mul, &[uv, count]);
    g.add(Op::Sin, &[uv, uv]);
    g.add(Node::Call("nowhere".into()), &[]);
    g.add(Node::parameter("p", Type::F32), &[]);
    g.add(Node::output("colour", VEC4, Io::Location(0)), &[uv]);
    let graphs = Graphs::new().function("wave", f).fragment("shade", g);
    expect_test::expect![[r#"
        in `wave`, node 1 (`sin`), node 2 (`+`): these form a cycle
        in `shade`, node 2 (`cross`), port `b`: nothing is connected to it
        in `shade`, node 4 (`sin`), port 1: the node has no such port
        in `shade`, node 6 (`p`): only a stage has inputs and outputs, and only a function has parameters and one return
        in `shade`, node 3 (`*`), port `a` (vec2f), port `b` (u32): the operands of `*` must have one type, but are vec2f and u32
        in `shade`, node 5 (`nowhere`): no function, kernel or op is named `nowhere`
        in `shade`, node 7 (`colour`), port `value` (vec2f): expected vec4f, found vec2f"#]]
    .assert_eq(&graphs.compile().unwrap_err().to_string());
    let places: Vec<_> = graphs
        .faults(Library::standard())
        .into_iter()
        .map(|fault| (fault.nodes, fault.ports))
        .collect();
    assert!(places.contains(&(vec![a, b], vec![])) && places.contains(&(vec![7.into()], vec![0])));
}

#[test]
fn a_chain_of_100_000_nodes_compiles_on_a_small_stack() {
    let kernel = mapping(Type::U32, |g, x| {
        (0..100_000).fold(x, |sum, _| g.add(Op::Add, &[sum, x]))
    });
    let run = move || {
        let compiled = over_xs(Graphs::new(), kernel).compile().unwrap();
        assert!(
            compiled
                .lowered(true)
                .translate(Target::Spirv)
                .unwrap()
                .len()
                > 100_000 * 20
        );
        compiled
            .run_on_cpu(&Inputs::new().with("xs", &[3u32]))
            .unwrap()
            .get::<u32>("ys")
            .unwrap()
    };
    assert_eq!(
        std::thread::Builder::new()
            .stack_size(1 << 20)
            .spawn(run)
            .unwrap()
            .join()
            .unwrap(),
        [300_003]
    );
}

#[test]
fn a_graph_reads_and_makes_structs_and_arrays() {
    let pair = Type::array(Type::F16, 2);
    let inner = Type::structure("Inner", [("halves", pair)]);
    let item = Type::structure("Item", [("at", VEC3), ("inner", inner)]);
    let kernel = mapping(item, |g, x| {
        let field = |g: &mut Graph, name: &str, of| g.add(Node::Extract(name.into()), &[of]);
        let shift = g.add(Node::uniform("shift", Type::array(item, 2)), &[]);
        let one = g.add(1u32, &[]);
        let second = g.add(Node::Load, &[shift, one]);
        let terms = [x, second].map(|item| field(g, "at", item));
        let at = g.add(Op::Add, &terms);
        let parts = [field(g, "z", at), g.add(Node::half(-2.0), &[])];
        let halves = g.add(Node::Construct(pair), &parts);
        let inner = g.add(Node::Construct(inner), &[halves]);
        g.add(Node::Construct(item), &[at, inner])
    });
    let inputs = Inputs::new()
        .with("xs", &[1f32, 2.0, 3.0, 0.0])
        .set("shift", "9 9 9 9 9, 0.5 0.5 1 9 9");
    // The halves 4 and -2 follow the vector.
    let expected = [1.5, 2.5, 4.0, f32::from_bits(0xc000_4400)];
    for outcome in outcomes(compiled(&over_xs(Graphs::new(), kernel)), &inputs) {
        assert_eq!(outcome.buffer("ys").unwrap().bytes, bytes(&expected));
    }
    let short = mapping(pair, |g, x| g.add(Node::Construct(pair), &[x]));
    let error = over_xs(Graphs::new(), short).compile().unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("(`f16[2]`): an array takes a port for each element, or none for zeros")
    );
}

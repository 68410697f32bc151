//! From a graph to SPIR-V.

use warpline::export::Target;
use warpline::graph::{Graph, Graphs, Node};
use warpline::ir::{Io, Op, Scalar, Type};
use warpline::{Compiler, Level};

use crate::measure::median;

/// A fragment stage of random arithmetic. Each node uses the one before it, and perhaps one of the
/// last twenty.
fn material(nodes: usize) -> Graphs {
    let (mut graph, mut rng, colour) = (
        Graph::new(),
        fastrand::Rng::with_seed(1),
        Type::vector(Scalar::F32, 4),
    );
    let mut values = vec![graph.add(Node::input("at", colour, Io::Position), &[])];
    while values.len() < nodes - 1 {
        let op = rng
            .choice([
                Op::Add,
                Op::Mul,
                Op::Sub,
                Op::Max,
                Op::Sin,
                Op::Normalize,
                Op::Mix,
            ])
            .unwrap();
        let mut recent = || values[rng.usize(values.len().saturating_sub(20)..values.len())];
        let operands = [values[values.len() - 1], recent(), recent()];
        values.push(graph.add(op, &operands[..op.arity()]));
    }
    graph.add(
        Node::output("colour", colour, Io::Location(0)),
        &values[values.len() - 1..],
    );
    Graphs::new().fragment("shade", graph)
}

pub fn report() {
    println!("\n| Nodes | To WGSL, ms | To SPIR-V, ms |\n|---|---|---|");
    for nodes in [100, 1000, 10_000, 100_000] {
        let (graphs, compiler) = (material(nodes), Compiler::default().level(Level::O1));
        let lower = || graphs.compile_with(&compiler).unwrap().into_lowered();
        let spirv = || lower().translate(Target::Spirv).unwrap();
        assert!(spirv().len() > 16 * nodes);
        println!(
            "| {nodes} | {:.2} | {:.2} |",
            median(lower) * 1e3,
            median(spirv) * 1e3
        );
    }
}

//! Programs from dataflow graphs. A graph becomes ordinary IR, and so text, WGSL and SPIR-V.
//!
//! ```
//! use warpline::graph::{Graph, Graphs, Node};
//! use warpline::ir::{Io, Op, Scalar, Type};
//!
//! let [vec2, vec4] = [2, 4].map(|rows| Type::vector(Scalar::F32, rows));
//! let mut g = Graph::new();
//! let uv = g.add(Node::input("uv", vec2, Io::Location(0)), &[]);
//! let (blue, one) = (g.add(Node::uniform("blue", Type::F32), &[]), g.add(1.0, &[]));
//! let squared = g.add(Op::Mul, &[uv, uv]);
//! let colour = g.add(Node::Construct(vec4), &[squared, blue, one]);
//! g.add(Node::output("colour", vec4, Io::Location(0)), &[colour]);
//!
//! let graphs = Graphs::new().fragment("shade", g);
//! assert!(graphs.text()?.contains("colour = vec4f(uv * uv, blue, 1.0);"));
//! assert!(graphs.compile()?.wgsl().contains("@fragment"));
//! # Ok::<(), warpline::Error>(())
//! ```

mod emit;
mod fault;
mod node;

pub use petgraph;
use petgraph::graph::DiGraph;
pub use petgraph::graph::NodeIndex;

use self::emit::{Emitted, Style};
pub use self::fault::Fault;
pub use self::node::{Length, Node};
use crate::base::diagnostic::{Diagnostic, Error, Result};
use crate::front::syntax;
use crate::ir::{Program, Stage, Type};

/// The values of one kernel, stage or function. A node is worked out once, however many others use
/// it.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// An edge leads from a value to its user, and holds the number of the user's port.
    pub nodes: DiGraph<Node, usize>,
}

impl Graph {
    pub fn new() -> Graph {
        Graph::default()
    }

    /// Adds a node, with some others connected to its first ports.
    pub fn add(&mut self, node: impl Into<Node>, operands: &[NodeIndex]) -> NodeIndex {
        let added = self.nodes.add_node(node.into());
        for (port, &operand) in operands.iter().enumerate() {
            self.connect(operand, added, port);
        }
        added
    }

    pub fn connect(&mut self, from: NodeIndex, to: NodeIndex, port: usize) {
        self.nodes.add_edge(from, to, port);
    }
}

/// The graphs of one program. Its kernels run once each, in order, and then its stages are drawn.
#[derive(Clone, Debug, Default)]
pub struct Graphs {
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
struct Part {
    name: String,
    purpose: Purpose,
    graph: Graph,
}

#[derive(Clone, Debug, PartialEq)]
enum Purpose {
    Function,
    Kernel(Length),
    Stage(Stage),
}

impl Graphs {
    pub fn new() -> Graphs {
        Graphs::default()
    }

    /// Its parameters are its [`Node::Parameter`]s, in the order in which they were added.
    pub fn function(self, name: &str, graph: Graph) -> Graphs {
        self.with(name, Purpose::Function, graph)
    }

    /// Every load in it comes before every store.
    pub fn kernel(self, name: &str, over: Length, graph: Graph) -> Graphs {
        self.with(name, Purpose::Kernel(over), graph)
    }

    pub fn vertex(self, name: &str, graph: Graph) -> Graphs {
        self.with(name, Purpose::Stage(Stage::Vertex), graph)
    }

    pub fn fragment(self, name: &str, graph: Graph) -> Graphs {
        self.with(name, Purpose::Stage(Stage::Fragment), graph)
    }

    fn with(mut self, name: &str, purpose: Purpose, graph: Graph) -> Graphs {
        self.parts.push(Part {
            name: name.into(),
            purpose,
            graph,
        });
        self
    }

    /// The program, if every port is connected and there is no cycle. Its types are not checked
    /// yet.
    pub fn program(&self) -> Result<Program> {
        let Emitted {
            program, faults, ..
        } = emit::emit(&self.parts, Style::Compact);
        if faults.is_empty() {
            Ok(program)
        } else {
            Err(Error(faults.into_iter().map(Into::into).collect()))
        }
    }

    pub fn text(&self) -> Result<String> {
        syntax::print(&self.program()?)
    }

    /// Everything that is wrong. `check` gives the type of each expression of a program, and its
    /// errors.
    pub(crate) fn faults_by(
        &self,
        check: impl Fn(&Program) -> (Vec<Option<Type>>, Vec<Diagnostic>),
    ) -> Vec<Fault> {
        let Emitted {
            program,
            places,
            mut faults,
            ..
        } = emit::emit(&self.parts, Style::SpelledOut);
        let (types, errors) = check(&program);
        let types = program
            .exprs
            .iter()
            .zip(types)
            .filter_map(|(expr, ty)| Some((expr.span.start, ty?)))
            .collect();
        faults.extend(
            errors
                .into_iter()
                .map(|error| Fault::from_checker(error, &self.parts, &places, &types)),
        );
        faults
    }
}

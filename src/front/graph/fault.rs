//! What is wrong with a graph, in the graph's own terms.

use rustc_hash::FxHashMap;

use super::{Node, NodeIndex, Part};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::Type;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// The name of the kernel, stage or function.
    pub graph: String,
    /// One node, all those of a cycle, or none where the graph as a whole is at fault.
    pub nodes: Vec<NodeIndex>,
    /// The port at fault, or all of a node's if they do not go together.
    pub ports: Vec<usize>,
    /// A whole sentence, which names all of these.
    pub message: String,
}

/// What a span of the emitted program stands for. A span's start is one more than the number of its
/// place.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub part: usize,
    pub node: Option<NodeIndex>,
    pub port: Option<usize>,
}

impl Fault {
    pub(super) fn new(
        part: &Part,
        nodes: Vec<NodeIndex>,
        ports: &[(usize, Option<Type>)],
        what: &str,
    ) -> Fault {
        let graph = &part.graph.nodes;
        let node =
            |&at: &NodeIndex| format!("node {} ({})", at.index(), quoted(&graph[at].to_string()));
        let names = nodes
            .first()
            .map_or(Vec::new(), |&at| Node::ports(&graph[at]));
        let port = |&(port, ty): &(usize, Option<Type>)| {
            let name = names
                .get(port)
                .map_or(port.to_string(), |name| quoted(name));
            ty.map_or(format!("port {name}"), |ty| format!("port {name} ({ty})"))
        };
        let parts = [format!("in {}", quoted(&part.name))]
            .into_iter()
            .chain(nodes.iter().map(node))
            .chain(ports.iter().map(port));
        let message = format!("{}: {what}", parts.collect::<Vec<_>>().join(", "));
        Fault {
            graph: part.name.clone(),
            nodes,
            ports: ports.iter().map(|port| port.0).collect(),
            message,
        }
    }

    /// `types` holds the type of the value at each span.
    pub(super) fn from_checker(
        error: Diagnostic,
        parts: &[Part],
        places: &[Place],
        types: &FxHashMap<u32, Type>,
    ) -> Fault {
        let number = error.span.map_or(1, |span| span.start.max(1));
        let place = places[number as usize - 1];
        // The places of a node's ports follow its own.
        let following = (number..)
            .zip(&places[number as usize - 1..])
            .take_while(|(_, next)| (next.part, next.node) == (place.part, place.node));
        let blamed = following.filter(|(_, next)| place.port.is_none() || next.port == place.port);
        let ports: Vec<_> = blamed
            .filter_map(|(number, next)| Some((next.port?, types.get(&number).copied())))
            .collect();
        Fault::new(
            &parts[place.part],
            place.node.into_iter().collect(),
            &ports,
            &error.message,
        )
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Diagnostic {
        Diagnostic::error(Code::InvalidGraph, fault.message)
    }
}

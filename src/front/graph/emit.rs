//! Writes graphs as a program, without recursion, so that a chain of any length is safe.

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::visit::{DfsPostOrder, EdgeRef, Reversed};
use rustc_hash::FxHashMap;

use super::fault::{Fault, Place};
use super::{Length, Node, NodeIndex, Part, Purpose};
use crate::base::sorting::Sorting;
use crate::front::structs::Structs;
use crate::ir::*;

/// The deepest expression that stands without a name.
const DEEPEST: usize = 6;
/// The most ports of one node.
const PORTS: usize = crate::base::limits::ARGUMENTS;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// A value that is used once is written where it is used.
    Compact,
    /// Every value has a `let`, so that each port has an expression of its own for the checker to
    /// blame.
    SpelledOut,
}

#[derive(Default)]
pub(super) struct Emitted {
    pub program: Program,
    pub places: Vec<Place>,
    /// Those of shape. What they spoil is left out in a way that raises no further errors.
    pub faults: Vec<Fault>,
    structs: Structs,
}

pub(super) fn emit(parts: &[Part], style: Style) -> Emitted {
    let mut out = Emitted::default();
    let mut declared = FxHashMap::default();
    let mut bodies = Vec::new();
    let names = || {
        parts
            .iter()
            .flat_map(|part| part.graph.nodes.node_weights().filter_map(Node::name))
    };
    let mut stem = String::from("n");
    while names().any(|name| {
        name.strip_prefix(&stem)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    }) {
        stem.push('_');
    }
    for (number, part) in parts.iter().enumerate() {
        let values = vec![Value::Faulty; part.graph.nodes.node_count()];
        let stmts = Vec::new();
        let last = Vec::new();
        let ends = Vec::new();
        let result = None;
        let emitter = Emitter {
            out: &mut out,
            declared: &mut declared,
            number,
            part,
            style,
            stem: &stem,
            values,
            stmts,
            last,
            ends,
            result,
        };
        bodies.push(emitter.item());
    }
    out.program.items.extend(bodies);
    out
}

/// How a node's users come by its value.
#[derive(Clone, Copy)]
enum Value {
    /// A name or a literal, which each writes anew.
    Leaf(ExprKind),
    /// With its depth.
    Inline(ExprId, usize),
    /// It gives none.
    Nothing,
    Faulty,
}

struct Emitter<'e, 'g> {
    out: &'e mut Emitted,
    /// The buffers and uniforms of all the graphs so far.
    declared: &'e mut FxHashMap<&'g str, &'g Node>,
    number: usize,
    part: &'g Part,
    style: Style,
    /// How our own names begin, and none of the user's.
    stem: &'e str,
    /// By node.
    values: Vec<Value>,
    stmts: Vec<StmtId>,
    /// Stores, outputs and the `return`, which follow all other statements.
    last: Vec<StmtId>,
    /// Parameters, inputs and outputs.
    ends: Vec<End>,
    result: Option<TypeName>,
}

impl<'g> Emitter<'_, 'g> {
    fn item(mut self) -> Item {
        let (graph, span) = (&self.part.graph.nodes, self.place(None, None));
        for mut cycle in kosaraju_scc(graph)
            .into_iter()
            .filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]))
        {
            cycle.order_by(Clone::clone);
            self.out
                .faults
                .push(Fault::new(self.part, cycle, &[], "these form a cycle"));
        }
        let writes = graph.node_weights().any(|node| {
            matches!(node, Node::Store) || matches!(node, Node::Op(op) if op.has_effect())
        });
        let mut order = DfsPostOrder::empty(Reversed(graph));
        for start in graph.node_indices() {
            order.move_to(start);
            while let Some(node) = order.next(Reversed(graph)) {
                self.values[node.index()] = self.node(node, writes);
            }
        }
        self.last
            .order_by(|&stmt| matches!(self.out.program[stmt].kind, StmtKind::Return(_)));
        let body = self
            .out
            .program
            .add_block(&[&self.stmts[..], &self.last].concat(), span);
        self.ends
            .order_by(|end| (matches!(graph[end.node], Node::Output { .. }), end.node));
        let (params, workgroup) = (
            self.ends.iter().map(|end| (end.name, end.ty)).collect(),
            List::EMPTY,
        );
        let kind = match &self.part.purpose {
            Purpose::Function => ItemKind::Function(Function {
                is_value: false,
                params,
                result: self.result,
                body,
            }),
            Purpose::Kernel(over) => {
                let over = [self.length(over, span)];
                ItemKind::Kernel(Kernel {
                    workgroup,
                    params,
                    over: self.out.program.add_exprs(&over),
                    body,
                    interface: None,
                    is_guessed: false,
                    is_verbatim: false,
                })
            }
            &Purpose::Stage(stage) => {
                let io = |node| {
                    if let Node::Input { io, .. } | Node::Output { io, .. } = graph[node] {
                        Some(io)
                    } else {
                        None
                    }
                };
                let inputs = self
                    .ends
                    .iter()
                    .filter(|end| matches!(graph[end.node], Node::Input { .. }))
                    .count();
                let interface = Some(Interface {
                    stage,
                    inputs,
                    ios: self.ends.iter().map(|end| io(end.node)).collect(),
                });
                ItemKind::Kernel(Kernel {
                    workgroup,
                    params,
                    over: List::EMPTY,
                    body,
                    interface,
                    is_guessed: false,
                    is_verbatim: false,
                })
            }
        };
        Item {
            kind,
            name: self.ident(&self.part.name, span),
            span,
        }
    }

    /// `writes` says whether the graph does, so that what reads memory must keep its place.
    fn node(&mut self, at: NodeIndex, writes: bool) -> Value {
        let (node, span) = (&self.part.graph.nodes[at], self.place(Some(at), None));
        let (operands, depth) = self.operands(at);
        let belongs = match (node, &self.part.purpose) {
            (Node::Input { .. } | Node::Output { .. }, purpose) => {
                matches!(purpose, Purpose::Stage(_))
            }
            (Node::Parameter { .. }, purpose) => *purpose == Purpose::Function,
            (Node::Return(_), purpose) => *purpose == Purpose::Function && self.result.is_none(),
            _ => true,
        };
        if !belongs {
            self.fault(
                at,
                None,
                "only a stage has inputs and outputs, and only a function has parameters and one \
                 return",
            );
            return Value::Faulty;
        }
        let value = match node {
            Node::Builtin(builtin) => return Value::Leaf(ExprKind::Builtin(*builtin)),
            Node::Constant(literal) => return Value::Leaf(ExprKind::Literal(*literal)),
            Node::Uniform { name, .. } | Node::Buffer { name, .. } | Node::Texture { name, .. } => {
                return self.declare(at, name, span);
            }
            Node::Input { name, ty, .. }
            | Node::Parameter { name, ty }
            | Node::Output { name, ty, .. } => {
                let end = End {
                    node: at,
                    name: self.ident(name, span),
                    ty: self.type_name(*ty, span),
                };
                self.ends.push(end);
                let [value] = operands[..] else {
                    return Value::Leaf(ExprKind::Name(end.name.name));
                };
                let target = self.expr(ExprKind::Name(end.name.name), &[], span);
                return self.finally(
                    StmtKind::Assign {
                        target,
                        op: None,
                        value,
                    },
                    span,
                );
            }
            Node::Store => {
                let target = self.expr(ExprKind::Index, &operands[..2], span);
                return self.finally(
                    StmtKind::Assign {
                        target,
                        op: None,
                        value: operands[2],
                    },
                    span,
                );
            }
            Node::Return(ty) => {
                self.result = Some(self.type_name(*ty, span));
                return self.finally(StmtKind::Return(Some(operands[0])), span);
            }
            Node::Loop(body) => return self.repeat(at, body, &operands, span),
            Node::Load => self.expr(ExprKind::Index, &operands, span),
            Node::Construct(ty)
                if ty.is_array() && ![0, ty.part_count() as usize].contains(&operands.len()) =>
            {
                self.fault(
                    at,
                    None,
                    "an array takes a port for each element, or none for zeros",
                );
                return Value::Faulty;
            }
            Node::Construct(ty) => self.construct(*ty, &operands, span),
            Node::Extract(letters) => self.named(ExprKind::Field, letters, &operands, span),
            Node::Call(callee) => self.named(ExprKind::Call, callee, &operands, span),
            Node::Op(op) if node.is_variadic() => {
                operands[1..].iter().fold(operands[0], |left, &right| {
                    self.expr(ExprKind::Op(*op), &[left, right], span)
                })
            }
            Node::Op(op) if op.takes_element() => {
                let element = self.expr(ExprKind::Index, &operands[..2], span);
                self.expr(
                    ExprKind::Op(*op),
                    &[&[element], &operands[2..]].concat(),
                    span,
                )
            }
            Node::Op(op) => self.expr(ExprKind::Op(*op), &operands, span),
        };
        let graph = &self.part.graph.nodes;
        let users: Vec<NodeIndex> = graph.neighbors(at).take(2).collect();
        let acts = matches!(node, Node::Op(op) if op.has_effect());
        let must_keep_place =
            acts || matches!(node, Node::Call(_)) || (writes && matches!(node, Node::Load));
        let can_stand_alone = |op: &Op| {
            matches!(op.rule(), Rule::Atomic | Rule::Command)
                || matches!(op, Op::StoreWord | Op::Store4)
        };
        match users[..] {
            [] if matches!(node, Node::Op(op) if can_stand_alone(op)) => {
                self.stmts
                    .push(self.out.program.add_stmt(StmtKind::Eval(value), span));
                Value::Nothing
            }
            // A loop would work its arguments out at every step.
            [user]
                if self.style == Style::Compact
                    && depth < DEEPEST
                    && !must_keep_place
                    && !matches!(graph[user], Node::Loop(_)) =>
            {
                Value::Inline(value, depth + operands.len().saturating_sub(1).max(1))
            }
            _ => Value::Leaf(ExprKind::Name(self.variable(at, false, value, span).name)),
        }
    }

    /// An expression for each port, and the depth of the deepest.
    fn operands(&mut self, at: NodeIndex) -> (Vec<ExprId>, usize) {
        let graph = &self.part.graph.nodes;
        let mut sources = vec![None; graph[at].ports().len()];
        let most = if graph[at].is_variadic() {
            PORTS
        } else {
            sources.len()
        };
        for edge in graph.edges_directed(at, Incoming) {
            let port = *edge.weight();
            if port >= most {
                self.fault(at, Some(port), "the node has no such port");
                continue;
            }
            sources.resize(sources.len().max(port + 1), None);
            if sources[port].replace(edge.source()).is_some() {
                self.fault(at, Some(port), "it is connected twice");
            }
        }
        let mut deepest = 0;
        let operand = |(port, source): (usize, Option<NodeIndex>)| {
            let span = self.place(Some(at), Some(port));
            match source.map(|source| self.values[source.index()]) {
                Some(Value::Leaf(kind)) => return self.expr(kind, &[], span),
                Some(Value::Inline(expr, depth)) => {
                    deepest = depth.max(deepest);
                    return expr;
                }
                Some(Value::Nothing) => {
                    self.fault(at, Some(port), "what is connected to it gives no value")
                }
                None => self.fault(at, Some(port), "nothing is connected to it"),
                Some(Value::Faulty) => {}
            }
            self.expr(ExprKind::Missing, &[], span)
        };
        (
            sources.into_iter().enumerate().map(operand).collect(),
            deepest,
        )
    }

    fn repeat(&mut self, at: NodeIndex, body: &str, operands: &[ExprId], span: Span) -> Value {
        let state = self.variable(at, true, operands[1], span);
        let step = self.ident(&format!("{}{}_step", self.stem, at.index()), span);
        let [counter, old, target] =
            [step, state, state].map(|name| self.expr(ExprKind::Name(name.name), &[], span));
        let value = self.named(
            ExprKind::Call,
            body,
            &[&[counter, old], &operands[2..]].concat(),
            span,
        );
        let (from, program) = (
            self.expr(ExprKind::Literal(Literal::Integer(0)), &[], span),
            &mut self.out.program,
        );
        let update = program.add_stmt(
            StmtKind::Assign {
                target,
                op: None,
                value,
            },
            span,
        );
        let body = program.add_block(&[update], span);
        self.stmts.push(program.add_stmt(
            StmtKind::For {
                name: step,
                from,
                to: operands[0],
                step: None,
                body,
            },
            span,
        ));
        Value::Leaf(ExprKind::Name(state.name))
    }

    /// Declares a buffer or a uniform, unless an equal node has.
    fn declare(&mut self, at: NodeIndex, name: &'g str, span: Span) -> Value {
        let (node, ident) = (&self.part.graph.nodes[at], self.ident(name, span));
        let kind = match (self.declared.get(name), node) {
            (Some(&first), _) if first == node => return Value::Leaf(ExprKind::Name(ident.name)),
            (None, Node::Uniform { ty, .. }) => {
                let default = Some(self.construct(*ty, &[], span));
                ItemKind::Param {
                    ty: self.type_name(*ty, span),
                    default,
                    range: None,
                }
            }
            (
                None,
                Node::Buffer {
                    role,
                    element,
                    length,
                    ..
                },
            ) => {
                let length = length.as_ref().map(|length| self.length(length, span));
                let out = &mut *self.out;
                let element = out.structs.element_name(&mut out.program, *element, span);
                ItemKind::Buffer(Buffer {
                    length,
                    ..Buffer::new(*role, element)
                })
            }
            (None, Node::Texture { width, .. }) => {
                let width = self.length(&Length::Fixed(*width), span);
                let view = Some(self.named(ExprKind::Call, "image", &[width], span));
                ItemKind::Buffer(Buffer {
                    view,
                    ..Buffer::new(Role::In, self.ident("u32", span))
                })
            }
            _ => {
                self.fault(at, None, "another node declares its name differently");
                return Value::Faulty;
            }
        };
        self.declared.insert(name, node);
        self.out.program.items.push(Item {
            kind,
            name: ident,
            span,
        });
        Value::Leaf(ExprKind::Name(ident.name))
    }

    fn length(&mut self, length: &Length, span: Span) -> ExprId {
        match length {
            Length::Fixed(count) => self.expr(
                ExprKind::Literal(Literal::Integer((*count).into())),
                &[],
                span,
            ),
            Length::Of(buffer) => {
                let buffer = self.named(ExprKind::Name, buffer, &[], span);
                self.expr(ExprKind::Op(Op::Len), &[buffer], span)
            }
        }
    }

    fn variable(&mut self, at: NodeIndex, mutable: bool, value: ExprId, span: Span) -> Ident {
        let name = self.ident(&format!("{}{}", self.stem, at.index()), span);
        self.stmts.push(self.out.program.add_stmt(
            StmtKind::Let {
                name,
                mutable,
                ty: None,
                value: Some(value),
            },
            span,
        ));
        name
    }

    fn finally(&mut self, kind: StmtKind, span: Span) -> Value {
        self.last.push(self.out.program.add_stmt(kind, span));
        Value::Nothing
    }

    fn fault(&mut self, at: NodeIndex, port: Option<usize>, what: &str) {
        self.out.faults.push(Fault::new(
            self.part,
            vec![at],
            port.map(|port| (port, None)).as_slice(),
            what,
        ));
    }

    fn place(&mut self, node: Option<NodeIndex>, port: Option<usize>) -> Span {
        self.out.places.push(Place {
            part: self.number,
            node,
            port,
        });
        Span::new(self.out.places.len(), self.out.places.len())
    }

    fn ident(&mut self, name: &str, span: Span) -> Ident {
        Ident {
            name: self.out.program.names.intern(name),
            span,
        }
    }

    fn type_name(&mut self, ty: Type, span: Span) -> TypeName {
        self.out.structs.type_name(&mut self.out.program, ty, span)
    }

    fn construct(&mut self, ty: Type, parts: &[ExprId], span: Span) -> ExprId {
        let out = &mut *self.out;
        out.structs.construct(&mut out.program, ty, parts, span)
    }

    fn expr(&mut self, kind: ExprKind, operands: &[ExprId], span: Span) -> ExprId {
        self.out.program.add_expr(kind, operands, span)
    }

    fn named(
        &mut self,
        kind: fn(Name) -> ExprKind,
        name: &str,
        operands: &[ExprId],
        span: Span,
    ) -> ExprId {
        let name = self.out.program.names.intern(name);
        self.expr(kind(name), operands, span)
    }
}

/// A parameter, an input or an output.
#[derive(Clone, Copy)]
struct End {
    node: NodeIndex,
    name: Ident,
    ty: TypeName,
}

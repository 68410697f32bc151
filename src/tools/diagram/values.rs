//! The diagram of a block: a node for each operation, and a wire for each use of a value.

use super::names::Place;
use super::*;
use crate::ir::visit::{self, Order, Walk};

/// Buffers and params that the block does not use are shown too, unless there are more than this.
const UNUSED: usize = 12;

pub(super) fn draw(read: &Read, item: &Item, block: Block, diagram: &mut Diagram) {
    let (program, scope) = (
        &read.program,
        diagram.trail[diagram.trail.len() - 1].1.clone(),
    );
    let mut drawer = Drawer {
        read,
        diagram,
        named: FxHashMap::default(),
        stmt: 0,
    };
    if let ItemKind::Function(Function { params, .. }) | ItemKind::Kernel(Kernel { params, .. }) =
        &item.kind
    {
        let interface = if let ItemKind::Kernel(kernel) = &item.kind {
            kernel.interface.as_ref()
        } else {
            None
        };
        for (name, ty) in &params[..interface.map_or(params.len(), |interface| interface.inputs)] {
            let kind = if ty.is_reference {
                Kind::Buffer
            } else {
                Kind::Source
            };
            drawer.source(kind, read.text(name.span), read.written(*ty));
        }
    }
    let is_global =
        |item: &&Item| matches!(item.kind, ItemKind::Buffer(_) | ItemKind::Param { .. });
    let is_function = matches!(item.kind, ItemKind::Function(_));
    for global in program
        .items
        .iter()
        .filter(is_global)
        .take(if is_function { 0 } else { UNUSED })
    {
        let kind = if let ItemKind::Buffer(_) = global.kind {
            Kind::Buffer
        } else {
            Kind::Source
        };
        drawer.source(
            kind,
            read.text(global.name.span),
            read.declared_type(global),
        );
    }
    let mut inner = 0..;
    for (position, &stmt) in program[block].iter().enumerate().take(NODES + 1) {
        drawer.stmt = position;
        let node = drawer.statement(stmt);
        let opened = |((title, _), number): ((String, Block), usize)| {
            (
                title,
                Scope {
                    blocks: [&scope.blocks[..], &[number]].concat(),
                    ..scope.clone()
                },
            )
        };
        drawer.diagram.nodes[node].opens = read
            .blocks(stmt)
            .into_iter()
            .zip(&mut inner)
            .map(opened)
            .collect();
        drawer.diagram.stmts.push((
            program[stmt].span,
            matches!(program[stmt].kind, StmtKind::Let { mutable: false, .. }),
        ));
    }
}

struct Drawer<'d> {
    read: &'d Read<'d>,
    diagram: &'d mut Diagram,
    /// Where each name has its latest value.
    named: FxHashMap<String, Port>,
    stmt: usize,
}

impl Drawer<'_> {
    fn statement(&mut self, id: StmtId) -> usize {
        let (read, Stmt { kind, span }) = (self.read, self.read.program[id]);
        let sink = |title: &str| Node::new(Kind::Sink, title, title, span);
        let (node, gives) = match kind {
            StmtKind::Let {
                name,
                value: Some(value),
                ..
            } => {
                let name = read.text(name.span);
                let node = self.operation(value, name).unwrap_or_else(|| {
                    self.ports(
                        Node::new(Kind::Value, name, "value", span),
                        &["value"],
                        &[value],
                        false,
                    )
                });
                (Node { span, ..node }, Some((name, value)))
            }
            StmtKind::Assign {
                target,
                op: None,
                value,
            } => match (read.program[target].kind, read.place(target)) {
                (ExprKind::Name(_), _) => {
                    let name = read.text(read.program[target].span);
                    (
                        self.ports(sink(&format!("{name} =")), &["value"], &[value], false),
                        Some((name, value)),
                    )
                }
                (_, place) if place.operands.len() > 1 && read.is_memory(place.operands[0]) => {
                    let ports = ["buffer", "index", "value"];
                    (self.access(sink("store"), &place, &ports, &[value]), None)
                }
                _ => return self.code(id),
            },
            StmtKind::Return(Some(value)) => (
                self.ports(sink("return"), &["value"], &[value], false),
                None,
            ),
            StmtKind::Eval(effect)
                if let Some(node) =
                    self.operation(effect, &format!("effect {}", self.title(effect))) =>
            {
                (
                    Node {
                        kind: Kind::Sink,
                        span,
                        ..node
                    },
                    None,
                )
            }
            _ => return self.code(id),
        };
        let outputs = gives
            .map(|(name, value)| Output::new(name, self.ty(value)))
            .into_iter()
            .collect();
        self.add(Node { outputs, ..node })
    }

    /// Adds a node of the current statement. From now on, it is what the names of its outputs read.
    fn add(&mut self, node: Node) -> usize {
        let at = self.diagram.add(Node {
            stmt: Some(self.stmt),
            ..node
        });
        let named = self.diagram.nodes[at]
            .outputs
            .iter()
            .enumerate()
            .filter(|output| !output.1.name.is_empty());
        self.named
            .extend(named.map(|(number, output)| (output.name.clone(), Port(at, number))));
        at
    }

    /// Its inputs are the values that it reads, and its outputs are the variables that it changes
    /// or declares.
    fn code(&mut self, id: StmtId) -> usize {
        let (read, program) = (self.read, &self.read.program);
        let span = program[id].span;
        let mut node = Node {
            touch: Some(Touch::ANYTHING),
            ..Node::code(read, span)
        };
        let is_own = |name: ExprId| {
            read.declaration(name)
                .is_some_and(|declared| span.range().contains(&(declared.start as usize)))
        };
        for (_, part) in
            Walk::new(program, visit::Node::Stmt(id)).filter(|event| event.0 == Order::Pre)
        {
            match part {
                visit::Node::Stmt(stmt) => match program[stmt].kind {
                    StmtKind::Let { name, ty, .. } if stmt == id => node.outputs.push(Output::new(
                        read.text(name.span),
                        ty.map(|ty| read.written(ty)).unwrap_or_default(),
                    )),
                    StmtKind::Assign { mut target, .. } => {
                        while let Some(&whole) = program.operands(target).first() {
                            target = whole;
                        }
                        let name = read.text(program[target].span);
                        if !is_own(target)
                            && !read.is_memory(target)
                            && node.outputs.iter().all(|output| output.name != name)
                        {
                            node.outputs.push(Output::new(name, self.ty(target)));
                        }
                    }
                    _ => {}
                },
                visit::Node::Expr(expr) if let ExprKind::Name(_) = program[expr].kind => {
                    let name = read.text(program[expr].span);
                    if !is_own(expr) && node.inputs.iter().all(|input| input.name != name) {
                        node.inputs.push(Input {
                            is_fixed: true,
                            ..self.input(name, expr, "", false)
                        });
                    }
                }
                _ => {}
            }
        }
        self.add(node)
    }

    fn title(&self, expr: ExprId) -> String {
        let program = &self.read.program;
        match program[expr].kind {
            ExprKind::Op(op) => op.spelling().into(),
            ExprKind::Call(name) | ExprKind::Construct(name) => program[name].into(),
            ExprKind::Bitcast(ty) => format!("bitcast<{}>", &program[ty]),
            ExprKind::Field(field) => format!(".{}", &program[field]),
            ExprKind::Index => "load".into(),
            _ => "array".into(),
        }
    }

    /// The node for an expression, after those of its operands. A name or a literal has none.
    fn operation(&mut self, expr: ExprId, key: &str) -> Option<Node> {
        let (read, program) = (self.read, &self.read.program);
        let operands = program.operands(expr);
        let (names, is_tight): (Vec<&str>, _) = match program[expr].kind {
            _ if self.is_source(expr) => return None,
            ExprKind::Op(op)
                if op.takes_element()
                    && let [place, values @ ..] = operands =>
            {
                let node = Node::new(Kind::Value, key, op.spelling(), program[expr].span);
                return Some(self.access(node, &read.place(*place), &op.ports(), values));
            }
            ExprKind::Op(op) if op.rule() == Rule::Command => (Vec::new(), false),
            ExprKind::Op(op) => (op.ports(), !matches!(op.form(), Form::Call(_))),
            ExprKind::Call(callee) => {
                let own = program
                    .function(|name, _| name == &program[callee])
                    .map(|found| (program, found.1));
                let of_op = || {
                    read.library.get(&program[callee]).and_then(|op| {
                        Some((
                            op.program(),
                            op.program().function(|_, function| function.is_value)?.1,
                        ))
                    })
                };
                (
                    own.or_else(of_op)
                        .map_or(Vec::new(), |(program, function)| {
                            function
                                .params
                                .iter()
                                .map(|param| &program[param.0.name])
                                .collect()
                        }),
                    false,
                )
            }
            ExprKind::Index => (vec!["from", "index"], false),
            ExprKind::Field(_) if self.fields(operands[0]).is_empty() => (vec!["vector"], true),
            ExprKind::Field(_) => (vec!["struct"], true),
            ExprKind::Construct(_) => (self.fields(expr), false),
            ExprKind::Bitcast(_) | ExprKind::List => (Vec::new(), false),
            _ => return None,
        };
        let touch = Touch::of(read, expr, operands.first().copied());
        let node = Node {
            touch,
            ..Node::new(Kind::Value, key, self.title(expr), program[expr].span)
        };
        Some(self.ports(node, &names, operands, is_tight))
    }

    /// A store or an atomic, with a port for each index of its place.
    fn access(&mut self, node: Node, place: &Place, names: &[&str], values: &[ExprId]) -> Node {
        let node = Node {
            title: place.title(&node.title),
            touch: Touch::of_access(self.read, Some(place.operands[0]), true),
            ..node
        };
        let operands = [&place.operands, values].concat();
        self.ports(node, &place.ports(names), &operands, false)
    }

    /// Those of an expression that is a struct.
    fn fields(&self, expr: ExprId) -> Vec<&'static str> {
        let ty = self.read.facts.types[expr.index()];
        let (_, fields) = ty.and_then(Type::as_struct).unwrap_or_default();
        fields.iter().map(|field| field.0.as_str()).collect()
    }

    fn ports(
        &mut self,
        mut node: Node,
        names: &[impl ToString],
        operands: &[ExprId],
        is_tight: bool,
    ) -> Node {
        for (position, &operand) in operands.iter().enumerate() {
            let program = &self.read.program;
            let (name, operand) = match (program[operand].kind, names.get(position)) {
                (ExprKind::Named(label), _) => {
                    (program[label].into(), program.operands(operand)[0])
                }
                (_, Some(name)) => (name.to_string(), operand),
                (_, None) => ((position + 1).to_string(), operand),
            };
            node.inputs.push(self.input(
                &name,
                operand,
                &format!("{}/{position}", node.key),
                is_tight,
            ));
        }
        node
    }

    fn input(&mut self, name: &str, expr: ExprId, key: &str, is_tight: bool) -> Input {
        let (read, span) = (self.read, self.read.program[expr].span);
        let whole = if is_tight {
            lines::with_parentheses(read.source, span)
        } else {
            span
        };
        let mut input = Input {
            name: name.into(),
            ty: self.ty(expr),
            slot: Slot {
                is_tight,
                ..Slot::at(whole)
            },
            ..Input::default()
        };
        if self.is_constant(expr) {
            input.constant = Some(read.text(span).into());
        } else if let Some(node) = self.operation(expr, key) {
            let outputs = vec![Output::new("", self.ty(expr))];
            input.wires.push(Port(
                self.add(Node {
                    outputs,
                    is_inline: true,
                    ..node
                }),
                0,
            ));
        } else {
            let kind = if read.is_memory(expr) {
                Kind::Buffer
            } else {
                Kind::Source
            };
            input
                .wires
                .push(self.source(kind, read.text(span), input.ty.clone()));
        }
        input
    }

    /// What a name reads. One that the block has not declared gets a node.
    fn source(&mut self, kind: Kind, name: &str, ty: String) -> Port {
        self.named.get(name).copied().unwrap_or_else(|| {
            let node = Node {
                outputs: vec![Output::new(name, ty)],
                ..Node::new(kind, name, name, Span::default())
            };
            let port = Port(self.diagram.add(node), 0);
            self.named.insert(name.into(), port);
            port
        })
    }

    fn is_source(&self, expr: ExprId) -> bool {
        let program = &self.read.program;
        match program[expr].kind {
            ExprKind::Field(_) => matches!(
                program[program.operands(expr)[0]].kind,
                ExprKind::Builtin(_)
            ),
            kind => matches!(kind, ExprKind::Name(_) | ExprKind::Builtin(_)),
        }
    }

    /// A literal, or a vector, a matrix or a struct of them.
    fn is_constant(&self, expr: ExprId) -> bool {
        let program = &self.read.program;
        let joins = matches!(
            program[expr].kind,
            ExprKind::Literal(_)
                | ExprKind::String(_)
                | ExprKind::Missing
                | ExprKind::Construct(_)
                | ExprKind::Named(_)
                | ExprKind::Op(Op::Negate)
        );
        joins
            && program
                .operands(expr)
                .iter()
                .all(|&operand| self.is_constant(operand))
    }

    fn ty(&self, expr: ExprId) -> String {
        let read = self.read;
        let of_buffer = || read.buffer(expr).map(|(item, _)| read.declared_type(item));
        read.facts.types[expr.index()]
            .map(|ty| ty.to_string())
            .or_else(of_buffer)
            .or_else(|| read.reference(expr).map(|ty| read.written(ty)))
            .unwrap_or_default()
    }
}

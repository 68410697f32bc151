//! The diagram of a whole program: its buffers and params, and the kernels, ops and stages between
//! them.

use super::*;
use crate::front::library::Operation;
use crate::middle::typed::Access;

/// The longest initialiser that is shown on its node.
const SHOWN: usize = 200;

pub(super) fn draw(read: &Read, diagram: &mut Diagram) {
    let (program, mut drawer) = (&read.program, Drawer { read, diagram });
    if let Some((_, body)) = program.run() {
        for &stmt in program[body].iter().take(NODES + 1) {
            drawer.statement(stmt);
        }
    } else {
        for item in &program.items {
            if let ItemKind::Kernel(Kernel {
                interface: None, ..
            }) = item.kind
            {
                drawer.step(item, Some(item.span));
            }
        }
    }
    for item in program.items.iter().take(NODES + 1) {
        match &item.kind {
            ItemKind::Kernel(_) | ItemKind::Function(_)
                if drawer.diagram.keyed(&step_key(read.name(item))).is_none() =>
            {
                drawer.step(item, None)
            }
            ItemKind::Buffer(buffer) if buffer.role == Role::Shared => {}
            ItemKind::Buffer(_) | ItemKind::Param { .. } => drop(drawer.value(item)),
            _ => {}
        }
    }
}

fn step_key(name: &str) -> String {
    format!("{name}()")
}

struct Drawer<'d> {
    read: &'d Read<'d>,
    diagram: &'d mut Diagram,
}

impl Drawer<'_> {
    fn statement(&mut self, id: StmtId) {
        let read = self.read;
        let program = &self.read.program;
        let span = self.read.program[id].span;
        if let StmtKind::Eval(call) = program[id].kind
            && let ExprKind::Call(callee) = program[call].kind
        {
            let own = program
                .items
                .iter()
                .find(|item| item.name.name == callee && matches!(item.kind, ItemKind::Kernel(_)));
            match (own, read.library.get(&program[callee])) {
                (Some(kernel), _) => return self.step(kernel, Some(span)),
                (None, Some(op)) => return self.op(op, call, span),
                _ => {}
            }
        }
        let mut node = Node::code(read, span);
        for (item, _) in mentions(read, span) {
            node.inputs.push(Input {
                is_fixed: true,
                ..self.input(read.name(item), item, Vec::new())
            });
        }
        self.add(node, Some(span), Vec::new());
    }

    /// A kernel, a stage or a function. `stmt` is what starts it, if it has a place in the order of
    /// the run.
    fn step(&mut self, item: &Item, stmt: Option<Span>) {
        let (read, name) = (self.read, self.read.name(item));
        let keyword = match &item.kind {
            ItemKind::Kernel(kernel) => kernel
                .interface
                .as_ref()
                .map_or("kernel", |interface| interface.stage.keyword()),
            _ => "fn",
        };
        let mut node = Node::new(
            Kind::Step,
            step_key(name),
            format!("{keyword} {name}"),
            item.span,
        );
        node.opens.push((
            "Open".into(),
            Scope {
                item: Some(name.into()),
                blocks: Vec::new(),
            },
        ));
        node.preview = (keyword == "fragment").then(|| name.into());
        let module = &read.facts.module;
        let checked = module
            .kernels
            .iter()
            .find(|kernel| kernel.origin.span == item.name.span && kernel.origin.file == 0);
        let access = |buffer: &Item| {
            let memory = module
                .buffers()
                .find(|found| found.1.origin.span == buffer.name.span && found.1.origin.file == 0)?
                .0;
            Some(checked?.usage.access(memory))
        };
        let (mut written, named) = (Vec::new(), mentions(read, item.span));
        for global in &read.program.items {
            let spans = named
                .iter()
                .find(|found| found.0.span == global.span)
                .map_or(Vec::new(), |found| found.1.clone());
            let (writes, reads) = access(global).map_or((false, false), |access| {
                (
                    access.any(Access::WRITE),
                    access.any(Access::LOAD | Access::SAMPLE),
                )
            });
            if reads || (!writes && !spans.is_empty()) {
                node.inputs
                    .push(self.input(read.name(global), global, spans.clone()));
            }
            written.extend(writes.then_some((global, spans)));
        }
        let pair = module
            .stage_pairs()
            .find(|pair| &*module[pair.1].name == name);
        if let Some(vertex) =
            pair.and_then(|pair| self.diagram.keyed(&step_key(&module[pair.0?].name)))
        {
            let given = &mut self.diagram.nodes[vertex].outputs;
            given.resize(1, Output::new("triangles", String::new()));
            let wires = vec![Port(vertex, 0)];
            node.inputs.push(Input {
                name: "triangles".into(),
                wires,
                is_fixed: true,
                ..Input::default()
            });
        }
        self.add(node, stmt, written);
    }

    fn op(&mut self, op: &Operation, call: ExprId, stmt: Span) {
        let read = self.read;
        let program = &self.read.program;
        let own = op.program();
        let buffer = |arg: &ExprId| {
            read.buffer(*arg)
                .map(|(item, _)| (item, program[*arg].span))
        };
        let mut buffers = program.operands(call).iter().filter_map(buffer);
        let mut values = program.operands(call).iter().copied().filter(|arg| {
            buffer(arg).is_none() && !matches!(program[*arg].kind, ExprKind::Named(_))
        });
        let (mut node, mut written) = (
            Node::new(Kind::Step, step_key(&op.id), &*op.id, stmt),
            Vec::new(),
        );
        for item in &own.items {
            let name = &own[item.name.name];
            match &item.kind {
                ItemKind::Buffer(wanted)
                    if wanted.role.is_public()
                        && let Some((given, span)) = buffers.next() =>
                {
                    if wanted.role != Role::Out {
                        node.inputs.push(self.input(name, given, vec![span]));
                    }
                    written.extend(wanted.role.is_writable().then(|| (given, vec![span])));
                }
                ItemKind::Param { ty, default, .. } => {
                    let is_named = |&&arg: &&ExprId| match program[arg].kind {
                        ExprKind::Named(label) => &program[label] == name,
                        _ => false,
                    };
                    let given = program
                        .operands(call)
                        .iter()
                        .find(is_named)
                        .map(|&arg| program.operands(arg)[0])
                        .or_else(|| values.next());
                    let mut input = Input {
                        name: name.into(),
                        ty: written_type(own, &op.source, *ty),
                        ..Input::default()
                    };
                    if let Some(span) = given.map(|arg| program[arg].span) {
                        let param = mentions(read, span).pop().filter(|found| found.1 == [span]);
                        input
                            .wires
                            .extend(param.map(|found| Port(self.value(found.0), 0)));
                        (input.constant, input.slot) = (
                            input.wires.is_empty().then(|| read.text(span).into()),
                            Slot::at(span),
                        );
                    } else {
                        let end = program
                            .operands(call)
                            .last()
                            .map_or(stmt.end, |&last| program[last].span.end);
                        input.constant = Some(
                            default
                                .and_then(|default| op.source.get(own[default].span.range()))
                                .unwrap_or_default()
                                .into(),
                        );
                        input.slot = Slot {
                            lead: format!(", {name}: "),
                            ..Slot::at(Span { start: end, end })
                        };
                    }
                    node.inputs.push(input);
                }
                _ => {}
            }
        }
        self.add(node, Some(stmt), written);
    }

    fn add(&mut self, mut node: Node, stmt: Option<Span>, written: Vec<(&Item, Vec<Span>)>) {
        let read = self.read;
        node.outputs
            .extend(written.iter().map(|(item, spans)| Output {
                spans: spans.clone(),
                ..Output::new(read.text(item.name.span), read.declared_type(item))
            }));
        node.stmt = stmt.map(|_| self.diagram.stmts.len());
        self.diagram
            .stmts
            .extend(stmt.map(|span| (span, node.kind == Kind::Step)));
        let step = self.diagram.add(node);
        for (number, (item, _)) in written.into_iter().enumerate() {
            let buffer = self.value(item);
            if let Some(input) = self.diagram.nodes[buffer].inputs.first_mut() {
                input.wires.push(Port(step, number));
            }
        }
    }

    fn input(&mut self, name: &str, given: &Item, spans: Vec<Span>) -> Input {
        let ty = self.read.declared_type(given);
        let wires = vec![Port(self.value(given), 0)];
        let is_fixed = spans.is_empty();
        Input {
            name: name.into(),
            ty,
            wires,
            constant: None,
            is_fixed,
            slot: Slot {
                spans,
                ..Slot::default()
            },
        }
    }

    /// The node of a buffer or a param, which is added when it is first needed.
    fn value(&mut self, item: &Item) -> usize {
        let read = self.read;
        let name = self.read.name(item);
        let ty = self.read.declared_type(item);
        if let Some(known) = self.diagram.keyed(name) {
            return known;
        }
        let (mut node, start) = match &item.kind {
            ItemKind::Buffer(buffer) => {
                let mut node = Node::new(
                    Kind::Buffer,
                    name,
                    format!("{} {name}", buffer.role.keyword()),
                    item.span,
                );
                node.inputs.extend(buffer.role.is_writable().then(|| Input {
                    name: "written".into(),
                    ty: ty.clone(),
                    ..Input::default()
                }));
                node.preview = buffer.role.is_output().then(|| name.into());
                (node, buffer.init)
            }
            ItemKind::Param { default, .. } => (
                Node::new(Kind::Source, name, format!("param {name}"), item.span),
                *default,
            ),
            _ => (Node::default(), None),
        };
        let start = start
            .map(|start| read.program[start].span)
            .filter(|span| span.range().len() <= SHOWN && !read.text(*span).contains('\n'));
        node.inputs.extend(start.map(|span| Input {
            name: "=".into(),
            constant: Some(read.text(span).into()),
            slot: Slot::at(span),
            ..Input::default()
        }));
        node.outputs
            .push(Output::new(read.text(item.name.span), ty));
        self.diagram.add(node)
    }
}

/// The buffers and params that some text names, each with where it does.
pub(super) fn mentions<'r>(read: &'r Read, within: Span) -> Vec<(&'r Item, Vec<Span>)> {
    let mut uses: Vec<_> = read
        .facts
        .uses
        .iter()
        .filter(|used| within.start <= used.0.start && used.0.end <= within.end)
        .collect();
    uses.sort();
    uses.dedup();
    let is_shown = |item: &&Item| match &item.kind {
        ItemKind::Buffer(buffer) => buffer.role != Role::Shared,
        kind => matches!(kind, ItemKind::Param { .. }),
    };
    let spans = |item: &Item| {
        uses.iter()
            .filter(|used| used.1 == item.name.span)
            .map(|used| used.0)
            .collect::<Vec<_>>()
    };
    read.program
        .items
        .iter()
        .filter(is_shown)
        .map(|item| (item, spans(item)))
        .filter(|found| !found.1.is_empty())
        .collect()
}

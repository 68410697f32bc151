//! A program's text as nodes and wires, for a graph editor. The text stays the only store: a
//! [`Change`] gives new text.

mod catalog;
mod change;
mod layout;
mod lines;
mod names;
mod order;
mod pipeline;
mod values;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::catalog::{Entry, catalog};
pub use self::change::{Change, change};
pub use self::layout::{HEAD, PREVIEW, ROW, WIDTH};
use self::order::Touch;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::front::library::Library;
use crate::front::spelling::{written_buffer, written_type};
use crate::front::syntax;
use crate::ir::*;
use crate::middle::check::{Facts, analyze};
use crate::middle::typed::FunctionId;

/// Each scope on the way from the pipeline to a block, with its title.
pub type Trail = Vec<(String, Scope)>;

/// The most nodes in one diagram.
const NODES: usize = 2000;

/// What a diagram shows: the pipeline, or the values in the body of a kernel, function or stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub item: Option<String>,
    /// The way down to an inner block. Each number counts the blocks directly inside the one
    /// before.
    pub blocks: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagram {
    /// The scopes from the pipeline down to this one, with their titles. It ends early if the rest
    /// is gone.
    pub trail: Trail,
    pub nodes: Vec<Node>,
    /// The statements that the nodes come from, in order, each with whether it can move up.
    #[serde(skip)]
    stmts: Vec<(Span, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Tells it from the others, and outlasts most edits.
    pub key: String,
    pub kind: Kind,
    pub title: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// The first lines of a statement that has no node form.
    pub code: Vec<String>,
    pub errors: Vec<String>,
    pub opens: Vec<(String, Scope)>,
    /// The name of the output whose contents it shows.
    pub preview: Option<String>,
    pub span: Span,
    pub at: [i32; 2],
    /// Its position among the diagram's statements.
    #[serde(skip)]
    stmt: Option<usize>,
    /// It is a part of a larger expression, so nothing else can read it until it is named.
    #[serde(skip)]
    is_inline: bool,
    #[serde(skip)]
    touch: Option<Touch>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A value that is declared elsewhere.
    Source,
    Buffer,
    #[default]
    Value,
    /// A store, an output, a `return` or another effect.
    Sink,
    /// A kernel, a stage, a function or a call of an op.
    Step,
    Code,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub ty: String,
    pub wires: Vec<Port>,
    /// Its text, where it has no wire.
    pub constant: Option<String>,
    /// It can be changed only in the text.
    pub is_fixed: bool,
    #[serde(skip)]
    slot: Slot,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// The text that reads it, unless its node is inline.
    pub name: String,
    pub ty: String,
    /// Where a step names the buffer that it writes.
    #[serde(skip)]
    spans: Vec<Span>,
}

/// An input or an output, by the number of its node and its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port(pub usize, pub usize);

/// Where the text gives an input its value.
#[derive(Clone, Debug, Default, PartialEq)]
struct Slot {
    spans: Vec<Span>,
    /// What must come before a value there.
    lead: String,
    /// An operator's value would need parentheses there.
    is_tight: bool,
}

/// A program that has been parsed and checked, as far as its errors allow.
struct Read<'s> {
    source: &'s str,
    library: &'s Library,
    program: Program,
    facts: Facts,
    /// The facts' uses and calls, by where they are.
    declarations: FxHashMap<Span, Span>,
    callees: FxHashMap<Span, FunctionId>,
    errors: Vec<Diagnostic>,
}

pub fn diagram(source: &str, scope: &Scope, library: &Library) -> Result<Diagram> {
    let read = Read::new(source, library);
    let mut diagram = read.diagram(scope)?;
    for error in &read.errors {
        let holds = |node: &&mut Node| {
            error.span.is_some_and(|span| {
                node.span.range().contains(&(span.start as usize)) && span.end <= node.span.end
            })
        };
        if let Some(innermost) = diagram
            .nodes
            .iter_mut()
            .filter(holds)
            .min_by_key(|node| node.span.range().len())
        {
            innermost.errors.push(error.to_string());
        }
    }
    layout::place(&mut diagram.nodes);
    Ok(diagram)
}

impl<'s> Read<'s> {
    fn new(source: &'s str, library: &'s Library) -> Read<'s> {
        let syntax::Parsed {
            program,
            mut errors,
            ..
        } = syntax::parse(source);
        let (facts, more) = analyze(&program, library);
        errors.extend(more);
        // Where the checker tried two meanings of a name, the later one holds.
        let declarations = facts.uses.iter().copied().collect();
        let callees = facts.calls.iter().copied().collect();
        Read {
            source,
            library,
            program,
            facts,
            declarations,
            callees,
            errors,
        }
    }

    fn diagram(&self, scope: &Scope) -> Result<Diagram> {
        let (trail, body) = self.find(scope);
        let mut diagram = Diagram {
            trail,
            ..Diagram::default()
        };
        match body {
            Some((item, block)) => values::draw(self, item, block, &mut diagram),
            None => pipeline::draw(self, &mut diagram),
        }
        if diagram.nodes.len() > NODES {
            return Err(Diagnostic::past_limit("the number of nodes", NODES)
                .hint("move some code to a function")
                .into());
        }
        Ok(diagram)
    }

    /// The trail to as much of a scope as exists, and the block at its end.
    fn find(&self, scope: &Scope) -> (Trail, Option<(&Item, Block)>) {
        let mut trail = vec![("Pipeline".to_string(), Scope::default())];
        let found = self.program.items.iter().find_map(|item| match &item.kind {
            ItemKind::Function(Function { body, .. }) | ItemKind::Kernel(Kernel { body, .. }) => {
                (scope.item.as_deref() == Some(self.name(item))).then_some((item, *body))
            }
            _ => None,
        });
        let Some((item, mut block)) = found else {
            return (trail, None);
        };
        trail.push((
            self.name(item).into(),
            Scope {
                blocks: Vec::new(),
                ..scope.clone()
            },
        ));
        for (depth, &number) in scope.blocks.iter().enumerate() {
            let Some((title, inner)) = self.program[block]
                .iter()
                .flat_map(|&stmt| self.blocks(stmt))
                .nth(number)
            else {
                break;
            };
            trail.push((
                title,
                Scope {
                    blocks: scope.blocks[..=depth].to_vec(),
                    ..scope.clone()
                },
            ));
            block = inner;
        }
        (trail, Some((item, block)))
    }

    /// The blocks directly inside a statement that have braces of their own.
    fn blocks(&self, stmt: StmtId) -> Vec<(String, Block)> {
        let Stmt { kind, span } = self.program[stmt];
        let mut blocks = match kind {
            StmtKind::If {
                then, otherwise, ..
            } => vec![("if".into(), then), ("else".into(), otherwise)],
            StmtKind::For { body, .. } => vec![("for".into(), body)],
            StmtKind::While { body, .. } => vec![("while".into(), body)],
            StmtKind::Switch { cases, .. } => {
                let cases = self.program[cases].iter();
                cases.flat_map(|&case| self.blocks(case)).collect()
            }
            StmtKind::Case { body, .. } => {
                let heading = self.text(Span {
                    end: body.span.start,
                    ..span
                });
                vec![(heading.trim_end().into(), body)]
            }
            StmtKind::Block(body) => vec![("block".into(), body)],
            _ => Vec::new(),
        };
        blocks.retain(|block| self.text(block.1.span).starts_with('{'));
        blocks
    }

    fn text(&self, span: Span) -> &'s str {
        self.source.get(span.range()).unwrap_or_default()
    }

    fn name(&self, item: &Item) -> &str {
        &self.program[item.name.name]
    }

    /// The type of a buffer or a param, as it is written.
    fn declared_type(&self, item: &Item) -> String {
        match &item.kind {
            ItemKind::Buffer(buffer) => written_buffer(&self.program, self.source, buffer, ""),
            ItemKind::Param { ty, .. } => self.written(*ty),
            _ => String::new(),
        }
    }

    fn written(&self, ty: TypeName) -> String {
        written_type(&self.program, self.source, ty)
    }

    /// A name that the program does not use.
    fn fresh(&self, stem: &str) -> String {
        let names = (1..).map(|number| {
            if number == 1 {
                stem.into()
            } else {
                format!("{stem}{number}")
            }
        });
        let is_free = |name: &String| {
            self.program.names.find(name).is_none()
                && Op::named(name).is_none()
                && syntax::name_text(name) == *name
        };
        names.into_iter().find(is_free).unwrap_or_default()
    }
}

impl Diagram {
    /// Adds a node, with a key that no other has.
    fn add(&mut self, mut node: Node) -> usize {
        while self
            .nodes
            .iter()
            .take(NODES)
            .any(|other| other.key == node.key)
            && self.nodes.len() <= NODES
        {
            node.key.push('\'');
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn keyed(&self, key: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == key)
    }
}

impl Node {
    fn new(kind: Kind, key: impl Into<String>, title: impl Into<String>, span: Span) -> Node {
        Node {
            kind,
            key: key.into(),
            title: title.into(),
            span,
            ..Node::default()
        }
    }

    /// A statement as it is written.
    fn code(read: &Read, span: Span) -> Node {
        const LINES: usize = 10;
        let (text, indent) = (read.text(span), lines::indentation(read.source, span.start));
        let mut code: Vec<String> = text
            .lines()
            .take(LINES)
            .map(|line| line.strip_prefix(indent).unwrap_or(line).into())
            .collect();
        code.extend(text.lines().nth(LINES).map(|_| "…".into()));
        Node {
            code,
            ..Node::new(
                Kind::Code,
                format!(
                    "code {}",
                    text.split(['{', '=', '(']).next().unwrap_or_default()
                ),
                "code",
                span,
            )
        }
    }
}

impl Output {
    fn new(name: impl Into<String>, ty: String) -> Output {
        Output {
            name: name.into(),
            ty,
            spans: Vec::new(),
        }
    }
}

impl Slot {
    fn at(span: Span) -> Slot {
        Slot {
            spans: vec![span],
            ..Slot::default()
        }
    }
}

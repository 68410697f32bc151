//! Turns what a person does to a diagram into new text. Each change is a few small rewrites, with
//! the diagram read again between them.

use super::*;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Error, quoted};
use crate::tools::editor::Edit;

/// Nodes and ports are numbered as in the diagram of the same text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Adds the catalog's entry with this label.
    Add(String),
    /// From an output to an input. What fed the input stays, unconnected.
    Connect(Port, Port),
    /// Gives an input a constant in place of its wire or its constant. Without any text, that is
    /// zero.
    Set(Port, Option<String>),
    Delete(usize),
}

/// Gives the new text, or says why the change cannot be made.
pub fn change(source: &str, scope: &Scope, change: &Change, library: &Library) -> Result<String> {
    crate::front::syntax::parse_program(source)
        .map_err(|_| refusal("the text has a syntax error, which must be mended first"))?;
    let mut text = Text::new(source.into(), scope, library)?;
    match change {
        Change::Add(label) => return catalog::add(&Read::new(source, library), scope, label),
        Change::Connect(from, to) => text.connect(*from, *to)?,
        Change::Set(port, value) => text.set(*port, value.as_deref())?,
        Change::Delete(node) => text.delete(*node)?,
    }
    Ok(text.source)
}

pub(super) fn refusal(why: impl Into<String>) -> Error {
    Diagnostic::error(Code::RefusedEdit, why).into()
}

struct Text<'t> {
    source: String,
    scope: &'t Scope,
    library: &'t Library,
    diagram: Diagram,
}

impl<'t> Text<'t> {
    fn new(source: String, scope: &'t Scope, library: &'t Library) -> Result<Text<'t>> {
        Ok(Text {
            diagram: Read::new(&source, library).diagram(scope)?,
            source,
            scope,
            library,
        })
    }

    fn read(&self) -> Read<'_> {
        Read::new(&self.source, self.library)
    }

    fn apply(&mut self, mut edits: Vec<Edit>) -> Result<()> {
        edits.sort_by_key(|edit| edit.span);
        *self = Text::new(Edit::apply(&edits, &self.source), self.scope, self.library)?;
        Ok(())
    }

    fn node(&self, number: usize) -> Result<Node> {
        self.diagram
            .nodes
            .get(number)
            .cloned()
            .ok_or_else(|| refusal("there is no such node"))
    }

    /// A node's number after a rewrite.
    fn again(&self, key: &str) -> Result<usize> {
        self.diagram
            .keyed(key)
            .ok_or_else(|| refusal("this can be changed only in the text"))
    }

    fn input(&self, Port(node, number): Port) -> Result<Input> {
        let input = self
            .node(node)?
            .inputs
            .get(number)
            .cloned()
            .filter(|input| !input.is_fixed);
        input.ok_or_else(|| refusal("this port can be changed only in the text"))
    }

    /// Gives an inline node a `let`, so that it can have another user, or none. Gives its key from
    /// then on.
    fn name(&mut self, number: usize) -> Result<String> {
        self.check_naming(number, &self.diagram.parts_of(number))?;
        self.extract(number)
    }

    fn check_naming(&self, number: usize, moved: &[bool]) -> Result<()> {
        let Node {
            is_inline: true,
            stmt: Some(stmt),
            ..
        } = self.node(number)?
        else {
            return Ok(());
        };
        self.diagram
            .check_skips(moved, number)
            .and_then(|()| self.diagram.check_move(moved, stmt))
    }

    fn extract(&mut self, number: usize) -> Result<String> {
        let (node, user) = (self.node(number)?, self.diagram.user(number));
        let user = user.map(|Port(user, input)| &self.diagram.nodes[user].inputs[input]);
        let (true, Some(user), Some(stmt)) = (node.is_inline, user, node.stmt) else {
            return Ok(node.key);
        };
        let name = self.read().fresh("value");
        let declaration = format!("let {name} = {};", &self.source[node.span.range()]);
        let edits = vec![
            lines::insert_before(&self.source, self.diagram.stmts[stmt].0, &declaration),
            Edit {
                span: user.slot.spans[0],
                text: name.clone(),
            },
        ];
        self.apply(edits).map(|()| name)
    }

    /// Names what feeds an input, so that it outlasts the wire. Gives the input as it then is.
    fn release(&mut self, key: &str, number: usize) -> Result<Input> {
        if let [Port(source, _)] = self.input(Port(self.again(key)?, number))?.wires[..] {
            self.name(source)?;
        }
        self.input(Port(self.again(key)?, number))
    }

    fn connect(&mut self, from: Port, to: Port) -> Result<()> {
        let giver = self.node(from.0)?;
        let taker = self.node(to.0)?;
        let input = self.input(to)?;
        let given = giver
            .outputs
            .get(from.1)
            .ok_or_else(|| refusal("there is no such port"))?;
        if taker.kind == Kind::Buffer && input.slot.spans.is_empty() {
            return match given.spans[..] {
                [] => Err(refusal("only a kernel or an op can write to a buffer")),
                _ => self.fill(
                    &Slot {
                        spans: given.spans.clone(),
                        ..Slot::default()
                    },
                    &taker.outputs[0].name,
                ),
            };
        } else if self.diagram.needed_by(from.0)[to.0] {
            return Err(refusal(format!(
                "that would make a cycle, since {} needs {}",
                quoted(&giver.title),
                quoted(&taker.title)
            )));
        }
        let giver = self.name(from.0)?;
        let name = self.node(self.again(&giver)?)?.outputs[from.1].name.clone();
        self.release(&taker.key, to.1)?;
        self.bring_before(self.again(&giver)?, self.again(&taker.key)?)?;
        self.fill(
            &self.input(Port(self.again(&taker.key)?, to.1))?.slot,
            &name,
        )?;
        let (giver, wires) = (
            self.again(&giver)?,
            self.input(Port(self.again(&taker.key)?, to.1))
                .map(|input| input.wires),
        );
        if self.diagram.trail.len() > 1
            && wires.is_ok_and(|wires| wires.iter().any(|wire| wire.0 != giver))
        {
            return Err(refusal(format!(
                "{} has another value by then",
                quoted(&name)
            )));
        }
        Ok(())
    }

    /// Moves a node's statement, and those that it needs, above that of its new user.
    fn bring_before(&mut self, giver: usize, taker: usize) -> Result<()> {
        let (Some(first), needed) = (
            self.diagram.nodes[taker].stmt,
            self.diagram.needed_by(giver),
        ) else {
            return Ok(());
        };
        let is_needed = |stmt: &usize| {
            self.diagram
                .nodes
                .iter()
                .zip(&needed)
                .any(|(node, &needed)| needed && node.stmt == Some(*stmt))
        };
        let moved: Vec<(Span, bool)> = (first + 1..self.diagram.stmts.len())
            .filter(is_needed)
            .map(|stmt| self.diagram.stmts[stmt])
            .collect();
        if is_needed(&first) || moved.iter().any(|stmt| !stmt.1) {
            return Err(refusal(
                "that value is not ready until after this node has run",
            ));
        } else if moved.is_empty() {
            return Ok(());
        }
        self.diagram.check_move(&needed, first)?;
        let spans: Vec<Span> = moved.into_iter().map(|stmt| stmt.0).collect();
        self.apply(lines::move_before(
            &self.source,
            self.diagram.stmts[first].0,
            &spans,
        ))
    }

    /// Writes a name into a slot, unless the checker has something new to say against it there.
    fn fill(&mut self, slot: &Slot, name: &str) -> Result<()> {
        let (known, text) = (self.read().errors, format!("{}{name}", slot.lead));
        let mut shift = 0;
        let mut moved = |span: &Span| {
            let end = i64::from(span.start) + shift + text.len() as i64;
            shift = end - i64::from(span.end);
            end as u32
        };
        let ends: Vec<u32> = slot.spans.iter().map(&mut moved).collect();
        self.overwrite(&slot.spans, &text)?;
        let is_new = |error: &Diagnostic| known.iter().all(|old| old.message != error.message);
        let is_there = |error: &Diagnostic| {
            error
                .span
                .is_some_and(|span| ends.iter().any(|&end| span.touches(end)))
        };
        self.read()
            .errors
            .into_iter()
            .find(|error| is_new(error) && is_there(error))
            .map_or(Ok(()), |error| Err(refusal(error.message)))
    }

    fn set(&mut self, port: Port, value: Option<&str>) -> Result<()> {
        let Input { slot, ty, .. } = self.release(&self.node(port.0)?.key, port.1)?;
        let value = match value.map(str::trim).filter(|value| !value.is_empty()) {
            Some(value) => value.to_string(),
            None => catalog::zero(&self.read().program, &ty).ok_or_else(|| {
                refusal("this port needs a wire, so connect another in its place")
            })?,
        };
        let parsed = syntax::parse(&format!("in x: u32[] = {value};"));
        let top = match &parsed.program.items[..] {
            [
                Item {
                    kind: ItemKind::Buffer(buffer),
                    ..
                },
            ] if parsed.errors.is_empty() && parsed.comments.is_empty() => buffer.init,
            _ => None,
        };
        let top = top.ok_or_else(|| refusal(format!("{} is not a value", quoted(&value))))?;
        let is_loose = match parsed.program[top].kind {
            ExprKind::Op(op) => !matches!(op.form(), Form::Call(_)),
            _ => false,
        };
        let text = if slot.is_tight && is_loose {
            format!("({value})")
        } else {
            slot.lead + &value
        };
        self.overwrite(&slot.spans, &text)
    }

    fn overwrite(&mut self, spans: &[Span], text: &str) -> Result<()> {
        let edit = |&span: &Span| Edit {
            span,
            text: text.into(),
        };
        self.apply(spans.iter().map(edit).collect())
    }

    fn delete(&mut self, number: usize) -> Result<()> {
        let node = self.node(number)?;
        if self.diagram.trail.len() == 1 {
            return self.delete_from_pipeline(&node);
        } else if node.stmt.is_none() {
            return Err(refusal(format!(
                "{} is declared outside this block",
                quoted(&node.title)
            )));
        }
        let changes_it = |later: &Node| {
            later.kind != Kind::Value
                && later
                    .outputs
                    .iter()
                    .any(|output| node.outputs.iter().any(|own| own.name == output.name))
        };
        if node.kind == Kind::Value
            && !node.is_inline
            && self.diagram.nodes[number + 1..].iter().any(changes_it)
        {
            return Err(refusal(format!(
                "a later statement changes {}, so delete that first",
                quoted(&node.key)
            )));
        }
        let mut kept = self.diagram.parts_of(number);
        kept[number] = false;
        self.check_naming(number, &kept)?;
        let key = self.extract(number)?;
        for input in (0..node.inputs.len()).filter(|&input| !node.inputs[input].is_fixed) {
            self.release(&key, input)?;
        }
        // Its users get zeros, unless it only changed a variable that is declared elsewhere.
        let number = self.again(&key)?;
        let users = self
            .diagram
            .nodes
            .iter()
            .flat_map(|user| &user.inputs)
            .filter(|input| {
                node.kind == Kind::Value && input.wires.iter().any(|wire| wire.0 == number)
            });
        let program = self.read().program;
        let zeroed = |input: &Input| {
            let text = catalog::zero(&program, &input.ty)
                .filter(|_| !input.is_fixed)
                .ok_or_else(|| refusal("a block of code uses it"))?;
            Ok(Edit {
                span: input.slot.spans[0],
                text,
            })
        };
        let mut edits = users.map(zeroed).collect::<Result<Vec<_>>>()?;
        edits.push(lines::remove(&self.source, self.diagram.nodes[number].span));
        self.apply(edits)
    }

    /// A step goes with the outputs that nothing else names. Any other declaration must be unused.
    fn delete_from_pipeline(&mut self, node: &Node) -> Result<()> {
        let read = self.read();
        let mut gone: Vec<Span> = node
            .stmt
            .map(|stmt| self.diagram.stmts[stmt].0)
            .into_iter()
            .collect();
        let is_needed = |item: &Item, gone: &[Span]| {
            read.facts.uses.iter().any(|used| {
                used.1 == item.name.span
                    && !gone
                        .iter()
                        .chain([&item.span])
                        .any(|span| span.touches(used.0.start))
            })
        };
        let own = read
            .program
            .items
            .iter()
            .filter(|item| item.span == node.span);
        let is_written = |item: &&Item| {
            node.kind == Kind::Step
                && node
                    .outputs
                    .iter()
                    .any(|output| output.name == read.text(item.name.span))
        };
        let written = read
            .program
            .default_bindings()
            .map(|(item, ..)| item)
            .filter(is_written);
        for item in own.chain(written) {
            if !is_needed(item, &gone) && !gone.contains(&item.span) {
                gone.push(item.span);
            }
        }
        if gone.is_empty() {
            return Err(refusal(format!("{} is still in use", quoted(&node.title))));
        }
        self.apply(
            gone.into_iter()
                .map(|span| lines::remove(&self.source, span))
                .collect(),
        )
    }
}

//! Which nodes can change places without changing what the program does.

use super::change::refusal;
use super::*;
use crate::base::diagnostic::quoted;
use crate::middle::typed::Usage;

/// How a node bears on memory that may change.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Touch {
    /// The name in its declaration. Without one, it may be any.
    buffer: Option<Span>,
    has_effect: bool,
}

impl Touch {
    pub const ANYTHING: Touch = Touch {
        buffer: None,
        has_effect: true,
    };

    /// That of an expression, apart from its operands'. `first` is the operand that may name a
    /// buffer.
    pub fn of(read: &Read, expr: ExprId, first: Option<ExprId>) -> Option<Touch> {
        match read.program[expr].kind {
            ExprKind::Call(_) => {
                let usage = read.callee_usage(expr);
                let has_effect = usage.is_some_and(Usage::has_effect);
                let mut memories = usage.into_iter().flat_map(|usage| &usage.memories);
                // The usage is for only one of the buffers that a reference may stand for.
                let mut args = read.program.operands(expr).iter();
                let may_change = memories
                    .any(|&(memory, _)| read.facts.module[memory].is_writable())
                    || args.any(|&arg| read.reference(arg).is_some());
                (has_effect || may_change).then_some(Touch {
                    buffer: None,
                    has_effect,
                })
            }
            // No length changes during a pass.
            ExprKind::Op(Op::Len) => None,
            ExprKind::Op(op) => {
                Touch::of_access(read, first, op.has_effect() && !op.is_wide_load())
            }
            _ => Touch::of_access(read, first, false),
        }
    }

    pub fn of_access(read: &Read, buffer: Option<ExprId>, has_effect: bool) -> Option<Touch> {
        match buffer.and_then(|buffer| read.buffer(buffer)) {
            Some((item, buffer)) => buffer.role.is_writable().then_some(Touch {
                buffer: Some(item.name.span),
                has_effect,
            }),
            None if buffer.is_some_and(|buffer| read.reference(buffer).is_some()) => Some(Touch {
                buffer: None,
                has_effect,
            }),
            None => has_effect.then_some(Touch::ANYTHING),
        }
    }

    fn conflicts(&self, other: &Touch) -> bool {
        (self.has_effect || other.has_effect)
            && (self.buffer.is_none() || other.buffer.is_none() || self.buffer == other.buffer)
    }
}

impl Diagram {
    /// Refuses to run the `moved` nodes before the others from statement `first` on. Nodes are in
    /// the order of running.
    pub(super) fn check_move(&self, moved: &[bool], first: usize) -> Result<()> {
        let mut passed: Vec<(&Node, &Touch)> = Vec::new();
        for (node, &is_moved) in self
            .nodes
            .iter()
            .zip(moved)
            .filter(|(node, _)| node.stmt >= Some(first))
        {
            let Some(touch) = &node.touch else { continue };
            if !is_moved {
                passed.push((node, touch));
            } else if let Some((earlier, _)) =
                passed.iter().rfind(|earlier| earlier.1.conflicts(touch))
            {
                let (later, earlier) = (quoted(&node.title), quoted(&earlier.title));
                return Err(refusal(format!(
                    "that would run {later} before {earlier}, which it follows"
                )));
            }
        }
        Ok(())
    }

    /// Refuses to take the `moved` nodes out of the expression that `root` is in, if it may skip an
    /// effect among them.
    pub(super) fn check_skips(&self, moved: &[bool], mut root: usize) -> Result<()> {
        let has_effect = |node: &Node| node.touch.as_ref().is_some_and(|touch| touch.has_effect);
        let effect = self
            .nodes
            .iter()
            .zip(moved)
            .find(|(node, moved)| **moved && has_effect(node));
        while let Some((effect, _)) = effect
            && self.nodes[root].is_inline
            && let Some(Port(user, input)) = self.user(root)
        {
            let title = &self.nodes[user].title;
            if input > 0
                && [Op::And, Op::Or, Op::Choose]
                    .iter()
                    .any(|op| op.spelling() == title)
            {
                let message = format!(
                    "{} would always run, and now {} may skip it",
                    quoted(&effect.title),
                    quoted(title)
                );
                return Err(refusal(message));
            }
            root = user;
        }
        Ok(())
    }

    /// The first input that a node feeds.
    pub(super) fn user(&self, node: usize) -> Option<Port> {
        self.nodes
            .iter()
            .enumerate()
            .find_map(|(user, Node { inputs, .. })| {
                Some(Port(
                    user,
                    inputs
                        .iter()
                        .position(|input| input.wires == [Port(node, 0)])?,
                ))
            })
    }

    /// The nodes that a node needs, itself among them.
    pub(super) fn needed_by(&self, node: usize) -> Vec<bool> {
        let (mut needed, mut pending) = (vec![false; self.nodes.len()], vec![node]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut needed[node], true) {
                pending.extend(
                    self.nodes[node]
                        .inputs
                        .iter()
                        .flat_map(|input| &input.wires)
                        .map(|wire| wire.0),
                );
            }
        }
        needed
    }

    /// The nodes of the expression that ends at a node.
    pub(super) fn parts_of(&self, node: usize) -> Vec<bool> {
        let needed = self.needed_by(node).into_iter().zip(&self.nodes);
        needed
            .map(|(is_needed, part)| is_needed && part.stmt == self.nodes[node].stmt)
            .collect()
    }
}

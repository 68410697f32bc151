//! Follows statements, keeping the guards that hold at each.

use super::value::{Shape, Value, both, counting, range};
use super::{Counter, Guard, Surveyor};
use crate::ir::*;

/// How a block can end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Continues,
    MayReturn,
    Returns,
}

impl Surveyor<'_> {
    /// Leaves behind the guards that its early returns set up.
    pub(super) fn block(&mut self, block: Block) -> Exit {
        let (mut exit, mut declared) = (Exit::Continues, Vec::new());
        for &id in &self.program[block] {
            match self.stmt(id, &mut declared) {
                Exit::Continues => {}
                _ if exit == Exit::Returns => {}
                other => exit = other,
            }
        }
        for name in declared {
            self.variables.entry(name).or_default().pop();
        }
        exit
    }

    fn stmt(&mut self, id: StmtId, declared: &mut Vec<Name>) -> Exit {
        match self.program[id].kind {
            StmtKind::Let {
                name,
                mutable,
                value: Some(value),
                ..
            } => {
                let mut value = self.expr(value);
                if mutable {
                    self.consume(&value);
                    // It may count the passes of a loop.
                    value = Value {
                        shape: Shape::Other,
                        is_positional: true,
                    };
                }
                self.variables.entry(name.name).or_default().push(value);
                declared.push(name.name);
            }
            StmtKind::Assign { target, value, .. } => {
                if self.program[target].kind == ExprKind::Index {
                    self.access(target, true);
                }
                let value = self.expr(value);
                self.consume(&value);
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => return self.branch(condition, then, otherwise),
            StmtKind::For {
                name,
                from,
                to,
                body,
                ..
            } => return self.repeat(id, name.name, [from, to], body),
            StmtKind::Block(body) => return self.block(body),
            StmtKind::Return(_) => return Exit::Returns,
            _ => {}
        }
        Exit::Continues
    }

    fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) -> Exit {
        let condition = self.expr(condition);
        let [if_true, if_false] = self.outcomes(condition);
        let (first, after_first) = self.guarded(if_true, then);
        let (second, after_second) = self.guarded(if_false, otherwise);
        match (first, second) {
            (Exit::Continues, Exit::Continues) => return Exit::Continues,
            (Exit::Returns, Exit::Returns) => return Exit::Returns,
            (Exit::Returns, _) => self.add_guards(after_second),
            (_, Exit::Returns) => self.add_guards(after_first),
            _ => self.add_guards(vec![Guard::Unknown]),
        }
        Exit::MayReturn
    }

    fn repeat(&mut self, id: StmtId, name: Name, bounds: [ExprId; 2], body: Block) -> Exit {
        let [from, to] = bounds.map(|bound| self.expr(bound));
        self.consume(&from);
        self.consume(&to);
        let (shape, guards) = match (from.number(), to.number(), to.shape) {
            (Some(low), Some(end), _) if low < end => (range(low, end - 1), Vec::new()),
            (Some(_), _, Shape::Count(end)) => (
                counting(Counter::Loop(id)),
                vec![Guard::Below(Counter::Loop(id), end)],
            ),
            _ => (Shape::Other, Vec::new()),
        };
        self.variables.entry(name).or_default().push(Value {
            shape,
            is_positional: true,
        });
        let (exit, _) = self.guarded(guards, body);
        self.variables.entry(name).or_default().pop();
        if exit == Exit::Continues {
            return exit;
        }
        self.add_guards(vec![Guard::Unknown]);
        Exit::MayReturn
    }

    /// Also gives the added guards that hold at the end of the block.
    fn guarded(&mut self, guards: Vec<Guard>, block: Block) -> (Exit, Vec<Guard>) {
        let outer = self.guards.len();
        self.add_guards(guards);
        let exit = self.block(block);
        (exit, self.guards.split_off(outer))
    }

    fn add_guards(&mut self, guards: Vec<Guard>) {
        self.guards = both(std::mem::take(&mut self.guards), guards);
    }
}

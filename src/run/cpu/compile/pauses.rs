//! What the compiler adds for the debugger. In other code, all of this is nothing.

use super::{Compiler, Value};
use crate::middle::typed::*;
use crate::run::cpu::code::{Action, Register};
use crate::run::cpu::points::{Declaration, Event, Frame, Point};

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    pub(super) fn point(&mut self, event: Event, mask: Register, shown: &[Register]) {
        self.emit(
            Action::Pause(self.points.list.len() as u32),
            0,
            &[&[mask], shown].concat(),
        );
        self.points.list.push(Point {
            event,
            frame: self.points.frame,
            scope: self.points.scope,
        });
    }

    pub(super) fn pause(&mut self, event: Event, mask: Register, shown: &[Register]) {
        if DETAILED {
            self.point(event, mask, shown);
        }
    }

    /// Pauses before the next statement of the source, and gives how many of `stmts` the checker
    /// made of that.
    pub(super) fn announce(&mut self, stmts: &[Stmt]) -> usize {
        if !DETAILED {
            return 1;
        }
        let is_hidden =
            |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Let(var, _) if self.module[var].is_hidden);
        let (hidden, first) = (stmts.iter().take_while(is_hidden).count(), stmts[0].origin);
        let holds_first = |stmt: &Stmt| {
            stmt.origin.file == first.file && stmt.origin.span.touches(first.span.start)
        };
        let last = if stmts.get(hidden).is_some_and(holds_first) {
            hidden
        } else {
            0
        };
        let (stmt, mut roots) = (&stmts[last], stmts[..=last].iter().flat_map(Stmt::roots));
        if self.is_part_of_test(stmt) {
            return last + 1;
        }
        let barrier = roots.find(|&root| self.module.is_barrier(root));
        let assigns = if let StmtKind::For { var, .. } = stmt.kind {
            Some(var)
        } else {
            stmt.declared_or_assigned()
        };
        self.point(
            Event::Statement {
                origin: stmt.origin,
                barrier,
                assigns,
            },
            self.mask(),
            &[],
        );
        last + 1
    }

    /// A `while` pauses only at each test of its condition: not on entry, nor at the `break` that
    /// the checker gives the place of that test.
    fn is_part_of_test(&self, stmt: &Stmt) -> bool {
        let is_here = |point: &Point| {
            point.frame == self.points.frame
                && matches!(point.event, Event::Statement { origin, .. } if origin == stmt.origin)
        };
        match &stmt.kind {
            StmtKind::Loop { head, .. } => !head.is_empty(),
            StmtKind::Break => self.points.list.iter().any(is_here),
            _ => false,
        }
    }

    /// Brings a variable into view, and gives the scope from before it.
    pub(super) fn declare(&mut self, var: VarId, origin: Origin) -> Option<usize> {
        let outer = self.points.scope;
        if DETAILED && !self.module[var].is_hidden {
            let ((words, mask), points) = (&self.vars[&var], &mut self.points);
            points.scope = Some(points.declarations.len());
            points.declarations.push(Declaration {
                var,
                origin,
                kept: 1 + points.kept.len(),
                outer,
            });
            points.kept.extend([*mask].iter().chain(words));
        }
        outer
    }

    /// Goes into a function, and gives the frame and the scope to come back to.
    pub(super) fn enter(&mut self, callee: &Function, call: Origin) -> (usize, Option<usize>) {
        let outer = (self.points.frame, self.points.scope);
        if DETAILED {
            let (depth, frames) = (
                self.points.frames[outer.0].depth + 1,
                &mut self.points.frames,
            );
            frames.push(Frame {
                name: callee.name.clone(),
                depth,
                caller: Some((outer.0, call)),
            });
            (self.points.frame, self.points.scope) = (frames.len() - 1, None);
            for &param in &callee.params {
                _ = self.declare(param, callee.origin);
            }
        }
        outer
    }

    pub(super) fn show_var(&mut self, var: VarId, mask: Register) {
        if DETAILED && !self.module[var].is_hidden {
            self.point(Event::Assigned(var), mask, &self.vars[&var].0.clone());
        }
    }

    pub(super) fn shown_value(&mut self, id: Id) -> Value {
        let value = self.value(id);
        self.pause(Event::Gave(id), self.mask(), &value);
        value
    }
}

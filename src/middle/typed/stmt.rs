//! Statements, and the ways to walk them.

use super::{Id, Origin, VarId};

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Let(VarId, Id),
    Assign(VarId, Id),
    /// Assigns to a part of a variable. `part` is the `Index` node that would read it.
    AssignPart {
        var: VarId,
        part: Id,
        value: Id,
    },
    Eval(Id),
    If {
        condition: Id,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// Runs `failure`, which logs a message, unless the condition holds. Outside `run`, folding
    /// makes it an `If`.
    Assert {
        condition: Id,
        failure: Vec<Stmt>,
    },
    For {
        var: VarId,
        from: Id,
        to: Id,
        body: Vec<Stmt>,
    },
    Break,
    Continue,
    Return(Option<Id>),
}

impl Stmt {
    /// The nodes that it evaluates itself, in order.
    pub fn roots(&self) -> impl Iterator<Item = Id> + use<> {
        let roots = match self.kind {
            StmtKind::Let(_, id) | StmtKind::Assign(_, id) | StmtKind::Eval(id) => [Some(id), None],
            StmtKind::AssignPart { part, value, .. } => [Some(part), Some(value)],
            StmtKind::If { condition, .. } | StmtKind::Assert { condition, .. } => {
                [Some(condition), None]
            }
            StmtKind::For { from, to, .. } => [Some(from), Some(to)],
            StmtKind::Return(value) => [value, None],
            StmtKind::Break | StmtKind::Continue => [None, None],
        };
        roots.into_iter().flatten()
    }

    pub fn blocks(&self) -> [&[Stmt]; 2] {
        match &self.kind {
            StmtKind::If {
                then, otherwise, ..
            } => [then, otherwise],
            StmtKind::For { body, .. } | StmtKind::Assert { failure: body, .. } => [body, &[]],
            _ => [&[], &[]],
        }
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let blocks = match &mut self.kind {
            StmtKind::If {
                then, otherwise, ..
            } => [Some(then), Some(otherwise)],
            StmtKind::For { body, .. } | StmtKind::Assert { failure: body, .. } => {
                [Some(body), None]
            }
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Whether no path through it reaches the next statement.
    pub fn always_leaves(&self) -> bool {
        match self.kind {
            StmtKind::If { .. } => self
                .blocks()
                .iter()
                .all(|block| block.last().is_some_and(Stmt::always_leaves)),
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => true,
            _ => false,
        }
    }

    pub fn declared_or_assigned(&self) -> Option<VarId> {
        if let StmtKind::Let(var, _) = self.kind {
            Some(var)
        } else {
            self.assigned()
        }
    }

    /// The variable that it changes.
    pub fn assigned(&self) -> Option<VarId> {
        match self.kind {
            StmtKind::Assign(var, _) | StmtKind::AssignPart { var, .. } => Some(var),
            _ => None,
        }
    }
}

/// Calls `visit` for each statement of a block, nested ones too, in order.
pub fn each_stmt<'m>(block: &'m [Stmt], visit: &mut impl FnMut(&'m Stmt)) {
    for stmt in block {
        visit(stmt);
        for block in stmt.blocks() {
            each_stmt(block, visit);
        }
    }
}

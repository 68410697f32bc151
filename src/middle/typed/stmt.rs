//! Statements, and the ways to walk them.

use super::{Id, MessageId, Origin, VarId};

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Let(VarId, Id),
    Assign(VarId, Id),
    /// Assigns to a part of a variable. `part` is the chain of `Index` nodes that would read it.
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
    /// Runs `head` and `body` in turn, until one breaks. Between them it counts its passes, and past
    /// the limit it logs `overrun` and ends. In `run`, the planner's own limits serve.
    Loop {
        head: Vec<Stmt>,
        body: Vec<Stmt>,
        overrun: Option<MessageId>,
    },
    /// The last case is the default, and has no values.
    Switch {
        selector: Id,
        cases: Vec<Case>,
    },
    /// Leaves the innermost loop or switch.
    Break,
    Continue,
    Return(Option<Id>),
}

#[derive(Clone, Debug)]
pub struct Case {
    pub values: Vec<u32>,
    pub body: Vec<Stmt>,
}

/// The ways in which some code may be left early.
#[derive(Clone, Copy, Default)]
pub struct Exits {
    pub breaks: bool,
    pub continues: bool,
    pub returns: bool,
}

impl Stmt {
    /// The nodes that it evaluates itself, in order.
    pub fn roots(&self) -> impl Iterator<Item = Id> + use<> {
        let roots = match self.kind {
            StmtKind::Let(_, id) | StmtKind::Assign(_, id) | StmtKind::Eval(id) => [Some(id), None],
            StmtKind::AssignPart { part, value, .. } => [Some(part), Some(value)],
            StmtKind::If { condition: id, .. }
            | StmtKind::Assert { condition: id, .. }
            | StmtKind::Switch { selector: id, .. } => [Some(id), None],
            StmtKind::For { from, to, .. } => [Some(from), Some(to)],
            StmtKind::Return(value) => [value, None],
            StmtKind::Loop { .. } | StmtKind::Break | StmtKind::Continue => [None, None],
        };
        roots.into_iter().flatten()
    }

    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = &[Stmt]> {
        (0..).map_while(|position| match (&self.kind, position) {
            (StmtKind::If { then: block, .. } | StmtKind::Loop { head: block, .. }, 0)
            | (
                StmtKind::If {
                    otherwise: block, ..
                }
                | StmtKind::Loop { body: block, .. },
                1,
            )
            | (StmtKind::For { body: block, .. } | StmtKind::Assert { failure: block, .. }, 0) => {
                Some(&block[..])
            }
            (StmtKind::Switch { cases, .. }, _) => cases.get(position).map(|case| &case.body[..]),
            _ => None,
        })
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        let (blocks, cases): (_, &mut [Case]) = match &mut self.kind {
            StmtKind::If {
                then: first,
                otherwise: second,
                ..
            }
            | StmtKind::Loop {
                head: first,
                body: second,
                ..
            } => ([Some(first), Some(second)], &mut []),
            StmtKind::For { body, .. } | StmtKind::Assert { failure: body, .. } => {
                ([Some(body), None], &mut [])
            }
            StmtKind::Switch { cases, .. } => ([None, None], cases),
            _ => ([None, None], &mut []),
        };
        blocks
            .into_iter()
            .flatten()
            .chain(cases.iter_mut().map(|case| &mut case.body))
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::For { .. } | StmtKind::Loop { .. })
    }

    /// The `if` that is the whole of its `else`.
    pub fn chained(&self) -> Option<&Stmt> {
        match &self.kind {
            StmtKind::If { otherwise, .. } => match &otherwise[..] {
                [
                    next @ Stmt {
                        kind: StmtKind::If { .. },
                        ..
                    },
                ] => Some(next),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether no path through it reaches the next statement.
    pub fn always_leaves(&self) -> bool {
        let leaves = |block: &[Stmt]| block.last().is_some_and(Stmt::always_leaves);
        match self.kind {
            StmtKind::If { .. } => self.blocks().all(leaves),
            StmtKind::Switch { .. } => self
                .blocks()
                .all(|block| leaves(block) && !Exits::of(block).breaks),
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

impl Case {
    /// The position of the case that a value selects.
    pub fn selected(cases: &[Case], value: u32) -> usize {
        cases
            .iter()
            .position(|case| case.values.contains(&value))
            .unwrap_or(cases.len() - 1)
    }
}

impl Exits {
    pub fn of(block: &[Stmt]) -> Exits {
        let of_stmt = |stmt: &Stmt| {
            stmt.blocks()
                .map(Exits::of)
                .fold(Exits::default(), Exits::union)
                .out_of(stmt)
        };
        block
            .iter()
            .map(of_stmt)
            .fold(Exits::default(), Exits::union)
    }

    /// Those of a statement, given those of its blocks.
    pub fn out_of(self, stmt: &Stmt) -> Exits {
        match stmt.kind {
            StmtKind::Break => Exits {
                breaks: true,
                ..self
            },
            StmtKind::Continue => Exits {
                continues: true,
                ..self
            },
            StmtKind::Return(_) => Exits {
                returns: true,
                ..self
            },
            StmtKind::Switch { .. } => Exits {
                breaks: false,
                ..self
            },
            _ if stmt.is_loop() => Exits {
                returns: self.returns,
                ..Exits::default()
            },
            _ => self,
        }
    }

    pub fn union(self, other: Exits) -> Exits {
        Exits {
            breaks: self.breaks | other.breaks,
            continues: self.continues | other.continues,
            returns: self.returns | other.returns,
        }
    }

    pub fn any(self) -> bool {
        self.breaks || self.continues || self.returns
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

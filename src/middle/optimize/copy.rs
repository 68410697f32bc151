//! Copies code, giving the copy variables of its own. Unrolling, fusing and coarsening are each a
//! copy with changes.

use rustc_hash::FxHashMap;

use crate::ir::{Op, Type};
use crate::middle::typed::*;

pub(super) struct Copier<'m> {
    pub module: &'m mut Module,
    pub vars: FxHashMap<VarId, VarId>,
    /// The place that new nodes are given.
    pub origin: Origin,
}

/// What a copy changes. Ids are those of the original.
pub(super) trait Changes {
    fn value(&mut self, _copier: &mut Copier, _id: Id) -> Option<Id> {
        None
    }

    /// What stands in place of a store.
    fn store(
        &mut self,
        _copier: &mut Copier,
        _memory: MemoryId,
        _index: Id,
        _value: Id,
    ) -> Option<StmtKind> {
        None
    }
}

impl Changes for () {}

impl<'m> Copier<'m> {
    pub fn new(module: &'m mut Module, origin: Origin) -> Copier<'m> {
        Copier {
            module,
            vars: FxHashMap::default(),
            origin,
        }
    }

    pub fn block(&mut self, block: &[Stmt], changes: &mut dyn Changes) -> Vec<Stmt> {
        block
            .iter()
            .map(|stmt| Stmt {
                kind: self.stmt(stmt, changes),
                origin: stmt.origin,
            })
            .collect()
    }

    fn stmt(&mut self, stmt: &Stmt, changes: &mut dyn Changes) -> StmtKind {
        match stmt.kind {
            StmtKind::Let(var, value) => {
                let value = self.value(value, changes);
                StmtKind::Let(self.redeclare(var, Some(value)), value)
            }
            StmtKind::Assign(var, value) => {
                StmtKind::Assign(self.var(var), self.value(value, changes))
            }
            StmtKind::AssignPart { var, part, value } => StmtKind::AssignPart {
                var: self.var(var),
                part: self.value(part, changes),
                value: self.value(value, changes),
            },
            StmtKind::Eval(action) => {
                if let (Kind::Store(memory), &[index, value]) =
                    (self.module[action].kind, self.module.operands(action))
                    && let Some(changed) = changes.store(self, memory, index, value)
                {
                    return changed;
                }
                StmtKind::Eval(self.value(action, changes))
            }
            StmtKind::If {
                condition,
                ref then,
                ref otherwise,
            } => StmtKind::If {
                condition: self.value(condition, changes),
                then: self.block(then, changes),
                otherwise: self.block(otherwise, changes),
            },
            StmtKind::Assert {
                condition,
                ref failure,
            } => StmtKind::Assert {
                condition: self.value(condition, changes),
                failure: self.block(failure, changes),
            },
            StmtKind::For {
                var,
                from,
                to,
                ref body,
            } => {
                let (from, to) = (self.value(from, changes), self.value(to, changes));
                StmtKind::For {
                    var: self.redeclare(var, None),
                    from,
                    to,
                    body: self.block(body, changes),
                }
            }
            StmtKind::Loop {
                ref head,
                ref body,
                overrun,
            } => StmtKind::Loop {
                head: self.block(head, changes),
                body: self.block(body, changes),
                overrun,
            },
            StmtKind::Switch {
                selector,
                ref cases,
            } => {
                let selector = self.value(selector, changes);
                let copy = |case: &Case| Case {
                    values: case.values.clone(),
                    body: self.block(&case.body, changes),
                };
                StmtKind::Switch {
                    selector,
                    cases: cases.iter().map(copy).collect(),
                }
            }
            StmtKind::Return(value) => {
                StmtKind::Return(value.map(|value| self.value(value, changes)))
            }
            StmtKind::Break => StmtKind::Break,
            StmtKind::Continue => StmtKind::Continue,
        }
    }

    pub fn value(&mut self, id: Id, changes: &mut dyn Changes) -> Id {
        changes.value(self, id).unwrap_or_else(|| {
            let Node {
                kind, ty, origin, ..
            } = self.module[id];
            let operands: Vec<Id> = self
                .module
                .operands(id)
                .to_vec()
                .into_iter()
                .map(|operand| self.value(operand, changes))
                .collect();
            self.module.add(
                if let Kind::Var(var) = kind {
                    Kind::Var(self.var(var))
                } else {
                    kind
                },
                ty,
                &operands,
                origin,
            )
        })
    }

    fn var(&self, var: VarId) -> VarId {
        self.vars.get(&var).copied().unwrap_or(var)
    }

    pub fn redeclare(&mut self, var: VarId, value: Option<Id>) -> VarId {
        let copy = VarId(self.module.vars.len() as u32);
        self.module.vars.push(Var {
            value,
            ..self.module[var].clone()
        });
        self.vars.insert(var, copy);
        copy
    }

    pub fn add(&mut self, kind: Kind, ty: Type, operands: &[Id]) -> Id {
        self.module.add(kind, ty, operands, self.origin)
    }

    pub fn read(&mut self, var: VarId) -> Id {
        self.add(Kind::Var(var), self.module[var].ty, &[])
    }

    pub fn zero(&mut self, ty: Type) -> Id {
        self.module.add_const(ty, &vec![0; ty.words()], self.origin)
    }

    /// An operator on a `u32` and a number.
    pub fn with(&mut self, op: Op, value: Id, number: u32) -> Id {
        let number = self.module.add_u32(number, self.origin);
        self.add(Kind::Op(op), Type::U32, &[value, number])
    }

    pub fn test(&mut self, op: Op, left: Id, right: Id) -> Id {
        self.add(Kind::Op(op), Type::BOOL, &[left, right])
    }

    /// A value if an index is within a buffer, and otherwise zero.
    pub fn if_within(&mut self, memory: MemoryId, index: Id, value: Id) -> Id {
        let (ty, length) = (
            self.module[value].ty,
            self.add(Kind::Len(memory), Type::U32, &[]),
        );
        let operands = [self.test(Op::Lt, index, length), value, self.zero(ty)];
        self.add(Kind::Op(Op::Pick), ty, &operands)
    }

    pub fn push(&self, block: &mut Vec<Stmt>, kind: StmtKind) {
        block.push(Stmt {
            kind,
            origin: self.origin,
        });
    }

    pub fn declare(
        &mut self,
        block: &mut Vec<Stmt>,
        name: &str,
        value: Id,
        is_assigned: bool,
    ) -> VarId {
        let var = self
            .module
            .add_var(name.into(), self.module[value].ty, Some(value));
        self.module[var].is_assigned = is_assigned;
        self.push(block, StmtKind::Let(var, value));
        var
    }
}

/// How many nodes a block has.
pub(super) fn size(module: &Module, block: &[Stmt]) -> usize {
    let mut size = 0;
    module.each_node_in(block, &mut |_| size += 1);
    size
}

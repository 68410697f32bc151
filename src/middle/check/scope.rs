//! The local names in view.

use super::Check;
use crate::ir::{Name, Span, StmtId};
use crate::middle::typed::{MemoryId, ParamId, VarId};

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub meaning: Check<Meaning>,
    pub span: Span,
    /// How many blocks were open where it was declared.
    pub level: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Read-only, with what to call it in a message.
    Fixed(VarId, &'static str),
    /// With its declaration, if that names no type.
    Mutable(VarId, Option<StmtId>),
    Param(ParamId),
    /// A reference, with whether it is writable.
    Memory(MemoryId, bool),
}

#[derive(Default)]
pub(super) struct Scope {
    /// By name. Every frame shares it, and sees only the declarations from `floor` on.
    latest: Vec<Option<u32>>,
    declared: Vec<Declared>,
    floor: usize,
}

struct Declared {
    name: Name,
    local: Local,
    /// The declaration that had the name before.
    hidden: Option<u32>,
}

impl Scope {
    pub fn get(&self, name: Name) -> Option<Local> {
        let at = (*self.latest.get(name.index())?)? as usize;
        (at >= self.floor).then(|| self.declared[at].local)
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.declared[self.floor..]
            .iter()
            .rev()
            .map(|entry| entry.name)
    }

    /// Gives the local that had the name before.
    pub fn declare(&mut self, name: Name, local: Local) -> Option<Local> {
        self.latest
            .resize(self.latest.len().max(name.index() + 1), None);
        let before = self.get(name);
        let hidden = self.latest[name.index()].replace(self.declared.len() as u32);
        self.declared.push(Declared {
            name,
            local,
            hidden,
        });
        before
    }

    pub fn mark(&self) -> usize {
        self.declared.len()
    }

    /// Forgets the declarations made since a mark.
    pub fn restore(&mut self, mark: usize) {
        for Declared { name, hidden, .. } in self.declared.drain(mark..).rev() {
            self.latest[name.index()] = hidden;
        }
    }

    /// Hides all that is declared so far, until [`Scope::leave`] is given the result.
    pub fn enter(&mut self) -> usize {
        std::mem::replace(&mut self.floor, self.declared.len())
    }

    pub fn leave(&mut self, outer: usize) {
        self.restore(self.floor);
        self.floor = outer;
    }
}

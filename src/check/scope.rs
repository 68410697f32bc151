//! The local names in view.

use rustc_hash::FxHashMap;

use super::Check;
use crate::ir::{Name, Span, StmtId};
use crate::typed::{ParamId, VarId};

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
}

#[derive(Default)]
pub(super) struct Scope {
    visible: FxHashMap<Name, Local>,
    /// What each declaration hid.
    hidden: Vec<(Name, Option<Local>)>,
}

impl Scope {
    pub fn get(&self, name: Name) -> Option<Local> {
        self.visible.get(&name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.hidden.iter().rev().map(|entry| entry.0)
    }

    /// Gives the local that had the name before.
    pub fn declare(&mut self, name: Name, local: Local) -> Option<Local> {
        let before = self.visible.insert(name, local);
        self.hidden.push((name, before));
        before
    }

    pub fn mark(&self) -> usize {
        self.hidden.len()
    }

    /// Forgets the declarations made since a mark.
    pub fn restore(&mut self, mark: usize) {
        for (name, before) in self.hidden.drain(mark..).rev() {
            match before {
                Some(local) => self.visible.insert(name, local),
                None => self.visible.remove(&name),
            };
        }
    }
}

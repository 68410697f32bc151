//! Decides which operands get a `let` of their own: those that are written twice, and those that
//! nest too deep for a WGSL parser. Operands are pure, so naming one early changes nothing.

use rustc_hash::FxHashMap;

use super::{Name, Writer};
use crate::middle::typed::*;

const DEEPEST: u8 = 28;

pub(super) struct Spills {
    /// By node.
    marks: Vec<Mark>,
    /// Those of the statement being written.
    pub names: FxHashMap<Id, Name>,
    /// A spilled value runs ahead of the conditions that proved its indices, so it keeps its
    /// guards.
    pub is_early: bool,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    depth: u8,
    spilled: bool,
    /// Whether some operand below it is spilled.
    contains: bool,
}

impl Spills {
    pub fn new(module: &Module) -> Spills {
        let mut marks = vec![Mark::default(); module.nodes.len()];
        for (at, node) in module
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| !node.operands.is_empty())
        {
            let mut own = Mark::default();
            for (position, &operand) in module.operands(Id(at as u32)).iter().enumerate() {
                let is_repeated = match node.kind {
                    Kind::Index => position == 1,
                    Kind::Log(_) => module[operand].ty.words() > 1,
                    _ => false,
                };
                let mark = &mut marks[operand.index()];
                let is_simple =
                    module[operand].operands.is_empty() || module.axis_of(operand).is_some();
                // The whole of a part may be a place that is assigned to, so only its indices move.
                let is_whole = node.kind == Kind::Index
                    && position == 0
                    && module[operand].kind == Kind::Index;
                mark.spilled |= (mark.depth >= DEEPEST && !is_whole)
                    || (is_repeated && !is_simple && (!node.in_bounds || mark.depth > 2));
                own.depth = own.depth.max(if mark.spilled { 1 } else { mark.depth + 1 });
                own.contains |= mark.spilled || mark.contains;
            }
            marks[at] = own;
        }
        Spills {
            marks,
            names: FxHashMap::default(),
            is_early: false,
        }
    }
}

impl Writer<'_> {
    /// Writes the `let`s that a node needs before it.
    pub(super) fn spill_operands(&mut self, id: Id) {
        if !self.has_spills(id) {
            return;
        }
        for &operand in self.module.operands(id) {
            self.spill_operands(operand);
            if self.spills.marks[operand.index()].spilled {
                let name = self.name_value(
                    operand,
                    if self.module[id].kind == Kind::Index {
                        "index"
                    } else {
                        "part"
                    },
                );
                self.spills.names.insert(operand, name);
            }
        }
    }

    pub(super) fn has_spills(&self, id: Id) -> bool {
        self.spills.marks[id.index()].contains
    }

    pub(super) fn name_value(&mut self, id: Id, wanted: &str) -> Name {
        let name = self.namer.local(wanted);
        self.line(self.module[id].origin);
        self.put(format_args!("let {name} = "));
        self.spills.is_early = true;
        self.expr(id);
        self.spills.is_early = false;
        self.push(";\n");
        name
    }

    pub(super) fn is_in_bounds(&self, id: Id) -> bool {
        self.module[id].in_bounds && !self.spills.is_early
    }
}

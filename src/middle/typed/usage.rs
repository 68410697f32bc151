//! What a kernel or a function touches, counting the functions that it calls.

use std::ops::BitOr;

use super::*;
use crate::ir::Rule;

/// The ways in which some memory is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access(u16);

impl Access {
    pub const LEN: Access = Access(1);
    pub const LOAD: Access = Access(2);
    pub const ATOMIC: Access = Access(4);
    pub const STORE_ELEMENT: Access = Access(8);
    pub const STORE_WORD: Access = Access(16);
    pub const STORE_QUAD: Access = Access(32);
    /// Marks a load of 16 bytes.
    pub const QUAD: Access = Access(64);
    pub const TRUNCATE: Access = Access(128);
    pub const SAMPLE: Access = Access(256);
    /// Marks an access to a part of an element.
    pub const PART: Access = Access(512);
    /// Marks a store to one component of a vector, and one that is in another element than that of
    /// `gid.x`.
    pub const COMPONENT: Access = Access(1024);
    pub const FOREIGN_COMPONENT: Access = Access(2048);
    pub const STORE: Access = Access(8 | 16 | 32);
    pub const WRITE: Access = Access(Access::STORE.0 | Access::ATOMIC.0);
    /// Any access to the elements.
    pub const DATA: Access = Access(Access::WRITE.0 | Access::LOAD.0);

    pub fn any(self, wanted: Access) -> bool {
        self.0 & wanted.0 != 0
    }
}

impl BitOr for Access {
    type Output = Access;
    fn bitor(self, other: Access) -> Access {
        Access(self.0 | other.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// Sorted by id.
    pub memories: Vec<(MemoryId, Access)>,
    pub params: Vec<ParamId>,
    builtins: u16,
    pub barriers: bool,
    pub subgroup_ops: bool,
    pub logs: bool,
    pub loops: bool,
    /// It has a `while`, of which no range tells the length.
    pub open_loops: bool,
    /// The bytes of its arrays and structs, with calls inlined.
    pub variable_bytes: u64,
    /// The bytes of the constant tables that it indexes. A driver may copy one at each place that
    /// does.
    pub table_bytes: u64,
    /// It loops, or reads what only the device has.
    needs_device: bool,
}

impl Usage {
    pub fn of(module: &Module, body: &[Stmt]) -> Usage {
        let mut usage = Usage::default();
        each_stmt(body, &mut |stmt| {
            usage.loops |= stmt.is_loop();
            usage.needs_device |= stmt.is_loop() || matches!(stmt.kind, StmtKind::Eval(_));
            if let StmtKind::Loop {
                overrun: Some(_), ..
            } = stmt.kind
            {
                usage.open_loops = true;
                usage.add_log();
            }
            if let StmtKind::Let(var, _) = stmt.kind {
                usage.add_array(module[var].ty);
            }
            let mut note = |id: Id| match module[id].kind {
                Kind::Const(_) | Kind::Var(_) => {}
                Kind::Op(op) if !op.has_effect() => {}
                _ => usage.add(module, id),
            };
            for root in stmt.roots() {
                module.each_node(root, &mut note);
            }
        });
        usage
    }

    pub fn access(&self, memory: MemoryId) -> Access {
        self.memories
            .binary_search_by_key(&memory, |entry| entry.0)
            .map_or(Access::default(), |at| self.memories[at].1)
    }

    pub fn uses(&self, builtin: Builtin) -> bool {
        self.builtins & 1 << builtin as u8 != 0
    }

    /// Whether it has all that `actual` has.
    pub fn covers(&self, actual: &Usage) -> bool {
        actual
            .memories
            .iter()
            .all(|&(memory, access)| self.access(memory) | access == self.access(memory))
            && actual
                .params
                .iter()
                .all(|param| self.params.contains(param))
            && actual.builtins & !self.builtins == 0
            && self.barriers >= actual.barriers
            && self.subgroup_ops >= actual.subgroup_ops
            && self.logs >= actual.logs
            && self.loops >= actual.loops
            && self.open_loops >= actual.open_loops
    }

    pub fn uses_subgroups(&self) -> bool {
        self.subgroup_ops || self.uses(Builtin::Lane) || self.uses(Builtin::SubgroupSize)
    }

    /// Whether it writes to the status buffer: the log, a failure or a length.
    pub fn reports(&self) -> bool {
        self.logs
            || self
                .memories
                .iter()
                .any(|entry| entry.1.any(Access::TRUNCATE))
    }

    /// How many storage buffers a kernel binds.
    pub fn bindings(&self, module: &Module) -> usize {
        self.memories
            .iter()
            .filter(|used| used.1.any(Access::DATA) && module[used.0].buffer().is_some())
            .count()
            + usize::from(self.reports())
    }

    pub fn has_effect(&self) -> bool {
        self.barriers
            || self.subgroup_ops
            || self.reports()
            || self.memories.iter().any(|entry| entry.1.any(Access::WRITE))
    }

    /// When a call can be worked out, given its arguments.
    pub fn phase(&self) -> Phase {
        if self.needs_device || self.builtins != 0 || self.has_effect() {
            Phase::Device
        } else if self.params.is_empty()
            && !self.memories.iter().any(|entry| entry.1.any(Access::LEN))
        {
            Phase::Compile
        } else {
            Phase::Host
        }
    }

    #[inline(never)]
    fn add(&mut self, module: &Module, id: Id) {
        match module[id].kind {
            Kind::Param(param) => self.add_param(param),
            Kind::Builtin(builtin) => self.builtins |= 1 << builtin as u8,
            _ if module.is_barrier(id) => (self.barriers, self.needs_device) = (true, true),
            Kind::Op(op) => self.subgroup_ops |= matches!(op.rule(), Rule::Subgroup(_)),
            Kind::Log(_) => self.add_log(),
            Kind::Load(memory) if let Space::Table { words, .. } = module[memory].space => {
                self.table_bytes = self.table_bytes.saturating_add(4 * words.len() as u64);
            }
            Kind::Load(_) => self.needs_device = true,
            Kind::Index
                if let whole = module[module.operands(id)[0]]
                    && !matches!(whole.kind, Kind::Var(_) | Kind::Index | Kind::Param(_)) =>
            {
                self.add_array(whole.ty);
            }
            Kind::LoadWide(_) | Kind::Opaque(..) | Kind::Sample(_) => self.needs_device = true,
            Kind::Call(callee) => {
                self.merge(&module[callee].usage);
                for &param in &module[callee].params {
                    self.add_array(module[param].ty);
                }
            }
            _ => {}
        }
        if let Some((memory, access)) = module.access(id) {
            self.add_access(memory, access);
        }
    }

    fn add_log(&mut self) {
        self.logs = true;
        self.builtins |= 1 << Builtin::Invocation as u8;
    }

    fn add_array(&mut self, ty: Type) {
        if ty.is_aggregate() {
            self.variable_bytes = self.variable_bytes.saturating_add(4 * ty.words() as u64);
        }
    }

    fn merge(&mut self, callee: &Usage) {
        self.variable_bytes = self.variable_bytes.saturating_add(callee.variable_bytes);
        self.table_bytes = self.table_bytes.saturating_add(callee.table_bytes);
        for &(memory, access) in &callee.memories {
            self.add_access(memory, access);
        }
        for &param in &callee.params {
            self.add_param(param);
        }
        self.builtins |= callee.builtins;
        self.barriers |= callee.barriers;
        self.subgroup_ops |= callee.subgroup_ops;
        self.logs |= callee.logs;
        self.loops |= callee.loops;
        self.open_loops |= callee.open_loops;
        self.needs_device |= callee.needs_device;
    }

    fn add_access(&mut self, memory: MemoryId, access: Access) {
        match self.memories.binary_search_by_key(&memory, |entry| entry.0) {
            Ok(at) => self.memories[at].1 = self.memories[at].1 | access,
            Err(at) => self.memories.insert(at, (memory, access)),
        }
    }

    fn add_param(&mut self, param: ParamId) {
        if let Err(at) = self.params.binary_search(&param) {
            self.params.insert(at, param);
        }
    }
}

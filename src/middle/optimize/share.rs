//! Common subexpressions: what is worked out again, where its first value is still in view, reads
//! that value.

use rustc_hash::FxHashMap;

use crate::ir::{Role, Type};
use crate::middle::typed::*;

pub(super) fn share(module: &mut Module) {
    let (mut numbers, written) = (vec![0; module.nodes.len()], written_anywhere(module));
    super::each_body(module, |module, body, kernel| {
        // A function serves several kernels, so it can count only on what none of them writes.
        let is_steady = |memory: MemoryId| {
            kernel.map_or(!written[memory.index()], |kernel| {
                !module[kernel].usage.access(memory).any(Access::WRITE)
            })
        };
        let steady = (0..module.memories.len() as u32)
            .map(MemoryId)
            .map(is_steady)
            .collect();
        let known = FxHashMap::with_capacity_and_hasher(3 * body.len(), Default::default());
        let mut sharer = Sharer {
            module,
            steady,
            numbers: &mut numbers,
            known,
            firsts: vec![None],
            in_view: Vec::new(),
            named: FxHashMap::default(),
        };
        sharer.block(body, false);
        if !sharer.named.is_empty() {
            sharer.declare(body);
        }
    });
}

fn written_anywhere(module: &Module) -> Vec<bool> {
    let is_written = |(id, memory): (u32, &Memory)| {
        memory.buffer().is_none_or(|buffer| buffer.role != Role::In)
            && module
                .kernels
                .iter()
                .any(|kernel| kernel.usage.access(MemoryId(id)).any(Access::WRITE))
    };
    (0..).zip(&module.memories).map(is_written).collect()
}

/// Two nodes with one number have one value. 0 is for those that may change.
type Number = u32;

struct Sharer<'m> {
    module: &'m mut Module,
    /// By memory.
    steady: Vec<bool>,
    /// By node.
    numbers: &'m mut [Number],
    known: FxHashMap<(Kind, Type, [Number; 3]), Number>,
    /// By number: the first node in view that has it, and the variable that holds it.
    firsts: Vec<Option<(Id, Option<VarId>)>>,
    in_view: Vec<Number>,
    /// First nodes that need a `let` of their own.
    named: FxHashMap<Id, VarId>,
}

impl Sharer<'_> {
    /// A `let` cannot go between `else` and `if`, so the condition of a chained `if` offers nothing
    /// to later code.
    fn block(&mut self, block: &[Stmt], is_chained: bool) {
        let outer = self.in_view.len();
        for stmt in block {
            for root in stmt.roots() {
                let is_place =
                    matches!(stmt.kind, StmtKind::AssignPart { part, .. } if part == root);
                self.number(root);
                if !is_place {
                    self.reuse(root, !is_chained);
                }
            }
            if let StmtKind::Let(var, value) = stmt.kind
                && !self.module[var].is_assigned
                && let Some((first, holder @ None)) =
                    &mut self.firsts[self.numbers[value.index()] as usize]
                && *first == value
            {
                *holder = Some(var);
            }
            for (position, inner) in stmt.blocks().enumerate() {
                self.block(inner, position == 1 && stmt.chained().is_some());
            }
        }
        for number in self.in_view.drain(outer..) {
            self.firsts[number as usize] = None;
        }
    }

    /// Half of all nodes are variables, whose numbers need no table: they count down from the top.
    #[inline]
    fn number(&mut self, id: Id) -> Number {
        match self.module[id].kind {
            Kind::Var(var) if !self.module[var].is_assigned => !var.0,
            _ => self.look_up(id),
        }
    }

    fn look_up(&mut self, id: Id) -> Number {
        let Node {
            mut kind,
            ty,
            operands,
            ..
        } = self.module[id];
        let (mut key, mut is_steady) = ([0; 3], operands.len() <= 3);
        for position in 0..operands.len() {
            key[position % 3] = self.number(self.module.operands(id)[position]);
            is_steady &= key[position % 3] != 0;
        }
        is_steady &= match kind {
            Kind::Const(words) if let [word] = self.module[words] => {
                // No real index has a second operand of 0.
                (kind, key[0]) = (Kind::Index, word);
                true
            }
            Kind::Var(_) => false,
            Kind::Load(memory) | Kind::LoadWide(memory) => self.steady[memory.index()],
            Kind::Call(callee) => {
                !self.module.has_effect(id)
                    && self.module[callee]
                        .usage
                        .memories
                        .iter()
                        .all(|used| self.steady[used.0.index()])
            }
            Kind::Opaque(..) => false,
            _ => !self.module.has_effect(id),
        };
        let number = if is_steady {
            *self
                .known
                .entry((kind, ty, key))
                .or_insert(self.firsts.len() as Number)
        } else {
            0
        };
        self.firsts
            .extend((number as usize == self.firsts.len()).then_some(None));
        self.numbers[id.index()] = number;
        number
    }

    #[inline]
    fn reuse(&mut self, id: Id, may_offer: bool) {
        if !self.module[id].operands.is_empty() {
            self.reuse_operation(id, may_offer);
        }
    }

    fn reuse_operation(&mut self, id: Id, may_offer: bool) {
        let (
            Node {
                operands,
                ty,
                origin,
                phase,
                kind,
                ..
            },
            number,
        ) = (self.module[id], self.numbers[id.index()]);
        // What the host knows may be its own to read too, and costs a kernel nothing.
        if phase < Phase::Device
            || matches!(kind, Kind::Swizzle(_))
                && self.module[self.module.operands(id)[0]].operands.is_empty()
        {
            return;
        }
        match self.firsts[number as usize] {
            Some((first, holder))
                if first != id && (holder.is_some() || self.is_worth_naming(id)) =>
            {
                let var = holder.unwrap_or_else(|| {
                    let name = if let Kind::Load(memory) = kind {
                        format!("{}_value", self.module[memory].name)
                    } else {
                        "common".into()
                    };
                    let var = self.module.add_var(name.into(), ty, None);
                    self.named.insert(first, var);
                    var
                });
                self.firsts[number as usize] = Some((first, Some(var)));
                self.module[id] = self.module.node(Kind::Var(var), ty, &[], origin);
            }
            first => {
                for position in 0..operands.len() {
                    self.reuse(self.module.operands(id)[position], may_offer);
                }
                // To name an array within a value would copy it.
                let is_inner_array = kind == Kind::Index && ty.is_aggregate();
                if first.is_none() && number != 0 && may_offer && !is_inner_array {
                    self.firsts[number as usize] = Some((id, None));
                    self.in_view.push(number);
                }
            }
        }
    }

    /// `i + 1` reads better twice than by a name of ours.
    fn is_worth_naming(&self, id: Id) -> bool {
        let mut operations = 0;
        self.module.each_node(id, &mut |id| {
            operations += usize::from(matches!(self.module[id].kind, Kind::Op(_)))
        });
        operations >= 3
            || matches!(
                self.module[id].kind,
                Kind::Load(_) | Kind::LoadWide(_) | Kind::Call(_)
            )
    }

    /// Moves each named node into a `let` before its statement.
    fn declare(&mut self, block: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(block) {
            let mut found = Vec::new();
            for root in stmt.roots() {
                self.module.each_node(root, &mut |id| {
                    found.extend(self.named.remove(&id).map(|var| (id, var)))
                })
            }
            for (id, var) in found {
                let (node, value) = (self.module[id], Id(self.module.nodes.len() as u32));
                self.module.nodes.push(node);
                self.module[var].value = Some(value);
                self.module[id] = self.module.node(Kind::Var(var), node.ty, &[], node.origin);
                block.push(Stmt {
                    kind: StmtKind::Let(var, value),
                    origin: stmt.origin,
                });
            }
            for inner in stmt.blocks_mut() {
                self.declare(inner);
            }
            block.push(stmt);
        }
    }
}

//! Proves indices to be in range, divisors not to be zero, and shift counts to be small, so that
//! they need no guard.

use super::range::Range;
use super::*;
use crate::ir::{Builtin, Op, Type};

/// Only the innermost conditions are consulted, which keeps the pass linear.
const FACTS_CONSULTED: usize = 16;

pub struct Prover<'m> {
    module: &'m Module,
    workgroup: Option<[u32; 3]>,
    /// By variable.
    ranges: Vec<Range>,
    facts: Vec<Fact>,
    proved: Vec<Proof>,
}

/// Whether a node is in range, at one place that evaluates it.
pub struct Proof {
    pub node: Id,
    pub holds: bool,
}

/// `value < limit` holds here, and neither changes.
struct Fact {
    value: Id,
    limit: Id,
    most: u32,
}

impl<'m> Prover<'m> {
    pub fn new(module: &'m Module) -> Prover<'m> {
        Prover {
            module,
            workgroup: None,
            ranges: vec![Range::ANY; module.vars.len()],
            facts: Vec::new(),
            proved: Vec::new(),
        }
    }

    /// For the body of a function or, with its workgroup's size, of a kernel.
    pub fn prove(&mut self, body: &[Stmt], workgroup: Option<[u32; 3]>) -> Vec<Proof> {
        self.workgroup = workgroup;
        self.block(body);
        std::mem::take(&mut self.proved)
    }
    fn block(&mut self, block: &[Stmt]) {
        let outer = self.facts.len();
        for stmt in block {
            self.stmt(stmt);
        }
        self.facts.truncate(outer);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let mut ranges = [Range::ANY; 2];
        for (range, root) in ranges.iter_mut().zip(stmt.roots()) {
            *range = self.range(root);
        }
        let outer = self.facts.len();
        match &stmt.kind {
            StmtKind::Let(var, _) if !self.module[*var].is_assigned => {
                self.ranges[var.index()] = ranges[0]
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                for (block, truth) in [(then, true), (otherwise, false)] {
                    self.assume(*condition, truth);
                    self.block(block);
                    self.facts.truncate(outer);
                }
                // After `if i >= len(xs) { return; }`, the rest of the block knows the opposite.
                if then.last().is_some_and(Stmt::always_leaves) {
                    self.assume(*condition, false);
                }
            }
            StmtKind::For { var, to, body, .. } => {
                if self.module[*var].ty == Type::U32 {
                    self.ranges[var.index()] = Range {
                        low: ranges[0].low,
                        high: ranges[1].high.saturating_sub(1).max(ranges[0].low),
                    };
                    self.counters_below(*var, *to, body);
                }
                self.block(body);
                self.facts.truncate(outer);
            }
            StmtKind::Loop { .. } | StmtKind::Switch { .. } => {
                for block in stmt.blocks() {
                    self.block(block);
                }
            }
            _ => {}
        }
    }

    /// Learns that a loop's counter is below its end, by way of some node that reads the counter.
    fn counters_below(&mut self, counter: VarId, end: Id, body: &[Stmt]) {
        let module = self.module;
        if !matches!(module[module.resolve(end)].kind, Kind::Len(_)) {
            return;
        }
        let mut reader = None;
        each_stmt(body, &mut |stmt| {
            let mut look =
                |id: Id| reader = reader.or((module[id].kind == Kind::Var(counter)).then_some(id));
            for root in stmt.roots() {
                module.each_node(root, &mut look);
            }
        });
        if let Some(reader) = reader {
            self.learn(reader, end);
        }
    }

    fn assume(&mut self, condition: Id, truth: bool) {
        let Kind::Op(op) = self.module[condition].kind else {
            return;
        };
        match (op, truth, self.module.operands(condition)) {
            (Op::Not, _, &[inner]) => self.assume(inner, !truth),
            (Op::And | Op::Both | Op::BitAnd, true, &[a, b])
            | (Op::Or | Op::Either | Op::BitOr, false, &[a, b]) => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            (Op::Lt, true, &[value, limit]) | (Op::Ge, false, &[value, limit]) => {
                self.learn(value, limit)
            }
            (Op::Gt, true, &[limit, value]) | (Op::Le, false, &[limit, value]) => {
                self.learn(value, limit)
            }
            _ => {}
        }
    }

    fn learn(&mut self, value: Id, limit: Id) {
        let module = self.module;
        let mut is_steady = module[value].ty == Type::U32 && !module[value].reads;
        module.each_node(value, &mut |id| {
            is_steady &= !matches!(module[id].kind, Kind::Var(var) if module[var].is_assigned)
        });
        if is_steady {
            let noted = self.proved.len();
            let most = self.range(limit).high.saturating_sub(1);
            self.proved.truncate(noted);
            self.facts.push(Fact {
                value,
                limit: module.resolve(limit),
                most,
            });
        }
    }

    fn facts_about(&self, value: Id) -> impl Iterator<Item = &Fact> {
        self.facts
            .iter()
            .rev()
            .take(FACTS_CONSULTED)
            .filter(move |fact| self.module.same(fact.value, value))
    }

    /// The range of a node. On the way, notes whether each access in it is in bounds.
    #[inline]
    fn range(&mut self, id: Id) -> Range {
        let module = self.module;
        let mut range = match module[id].kind {
            Kind::Var(_) if let Some(&[value]) = module.constant(id) => Range::exactly(value),
            Kind::Var(var) => self.ranges[var.index()],
            _ => self.operation(id),
        };
        if !self.facts.is_empty() && module[id].ty == Type::U32 && range.low < range.high {
            range.high = self
                .facts_about(id)
                .map(|fact| fact.most)
                .fold(range.high, u32::min)
                .max(range.low);
        }
        range
    }

    fn operation(&mut self, id: Id) -> Range {
        let (module, operands) = (self.module, self.module.operands(id));
        // No rule looks past the third operand, so a longer path stays unproved.
        let mut ranges = [Range::ANY; 5];
        for (position, &operand) in operands.iter().enumerate() {
            let range = self.range(operand);
            if position < 4 {
                ranges[position] = range;
            }
        }
        if let Some((memory, _)) = module
            .access(id)
            .filter(|access| access.1.any(Access::DATA) && module.breadth(id) == 1)
        {
            let is_guarded = self
                .facts_about(operands[0])
                .any(|fact| module[fact.limit].kind == Kind::Len(memory));
            let is_within = |(step, position): (&Step, usize)| {
                step.is_known || ranges[position.min(4)].high < step.whole.part_count()
            };
            let holds = (is_guarded
                || module
                    .known_length(memory)
                    .is_some_and(|length| ranges[0].high < length))
                && module
                    .path_in_element(id, memory)
                    .iter()
                    .zip(1..)
                    .all(is_within);
            self.proved.push(Proof { node: id, holds });
        } else if let (Kind::Op(op @ (Op::Div | Op::Rem | Op::Shl | Op::Shr)), Type::U32) =
            (module[id].kind, module[id].ty)
        {
            let holds = if matches!(op, Op::Div | Op::Rem) {
                ranges[1].low > 0
            } else {
                ranges[1].high < 32
            };
            self.proved.push(Proof { node: id, holds });
        } else if module[id].kind == Kind::Index {
            let holds = ranges[1].high < module[operands[0]].ty.part_count();
            self.proved.push(Proof { node: id, holds });
        }
        match (module.axis_of(id), self.workgroup) {
            (Some((Builtin::Lid, axis)), Some(size)) => Range::up_to(size[axis] - 1),
            (_, Some(size)) if module[id].kind == Kind::Builtin(Builtin::LocalIndex) => {
                Range::up_to(size.iter().product::<u32>() - 1)
            }
            _ => Range::of(module, id, |position| ranges[position]),
        }
    }
}

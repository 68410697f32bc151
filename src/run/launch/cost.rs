//! The most work that a plan can take, from the ranges of its loop bounds.

use rustc_hash::FxHashMap;

use super::{Dispatch, Plan, TORUS_CELLS};
use crate::base::limits::WHILE_PASSES;
use crate::ir::value::Words;
use crate::ir::{Builtin, Io, Op, Type};
use crate::middle::eval::apply;
use crate::middle::typed::range::Range;
use crate::middle::typed::*;

/// The work, the work of one invocation and the passes that are safe to run unasked.
const SMALL_WORK: f64 = 2e9;
const STOPPABLE_WORK: f64 = 2e7;
const SMALL_PASSES: usize = 2000;
/// What a compare-and-exchange may have to be tried, where it stands for an atomic.
const RETRIES: f64 = 64.0;

/// Counted in operations. A loop whose bound comes from a buffer counts as four billion passes, and
/// a `while` as its limit. Where `run` reads a buffer, it counts only what comes before that.
#[derive(Clone, Debug)]
pub struct Cost {
    /// The most that one invocation of each kernel does.
    pub invocation: Vec<f64>,
    /// The most passes that the loops of one invocation of each kernel make between them.
    pub(crate) loop_passes: Vec<f64>,
    pub total: f64,
    pub passes: usize,
    /// The passes, and each time that a buffer is filled or cleared.
    pub commands: usize,
    pub bytes: u64,
    /// `run` reads a buffer, so more may follow.
    pub is_unfinished: bool,
    /// Whether it would be small if each `while` made one pass.
    is_small_at_best: bool,
}

impl Cost {
    pub(crate) fn of(module: &Module, plan: &Plan) -> Cost {
        let mut by_kernel = vec![Vec::new(); module.kernels.len()];
        for dispatch in plan.dispatches().chain(&plan.stages) {
            by_kernel[dispatch.kernel.index()].push(dispatch);
        }
        let estimate = |unit: Unit| -> Vec<f64> {
            let of_kernel = |(kernel, dispatches): (&Kernel, &Vec<&Dispatch>)| match dispatches[..]
            {
                [] => 0.0,
                _ => 1.0 + Estimator::new(module, kernel, dispatches, unit).block(&kernel.body),
            };
            module
                .kernels
                .iter()
                .zip(&by_kernel)
                .map(of_kernel)
                .collect()
        };
        let invocation = estimate(Unit::Operations);
        // Each triangle that a vertex stage makes for itself may cover the whole picture.
        let layers = |fragment: KernelId| {
            let vertex = module
                .stage_pairs()
                .find(|pair| pair.1 == fragment)
                .and_then(|pair| pair.0);
            let is_numbered = |vertex: &Kernel| {
                vertex
                    .interface
                    .iter()
                    .flat_map(|it| &it.inputs)
                    .any(|end| end.1 == Io::VertexIndex)
            };
            match vertex
                .and_then(|vertex| Some((&module[vertex], by_kernel[vertex.index()].first()?)))
            {
                Some((vertex, _)) if vertex.over.is_empty() && is_numbered(vertex) => {
                    2 * u64::from(TORUS_CELLS[0] * TORUS_CELLS[1])
                }
                planned => planned.map_or(1, |planned| planned.1.workgroups().div_ceil(3)),
            }
        };
        let total = |invocation: &[f64]| -> f64 {
            let work = |dispatch: &Dispatch| {
                dispatch.workgroups() as f64
                    * f64::from(module[dispatch.kernel].invocations())
                    * invocation[dispatch.kernel.index()]
            };
            let drawn = plan
                .stages
                .iter()
                .map(|stage| work(stage) * layers(stage.kernel) as f64);
            plan.dispatches().map(work).chain(drawn).sum()
        };
        let has_while = module.kernels.iter().any(|kernel| kernel.usage.open_loops);
        let at_best = if has_while {
            estimate(Unit::FewestOperations)
        } else {
            invocation.clone()
        };
        let mut loop_passes = estimate(Unit::LoopPasses);
        if plan.question.is_some() {
            for (passes, kernel) in loop_passes.iter_mut().zip(&module.kernels) {
                if kernel.usage.loops && kernel.interface.is_none() {
                    *passes = f64::INFINITY;
                }
            }
        }
        let (passes, bytes) = (plan.dispatches().count(), plan.slots.iter().sum());
        Cost {
            total: total(&invocation),
            is_small_at_best: total(&at_best) <= SMALL_WORK
                && at_best.iter().all(|&work| work <= STOPPABLE_WORK)
                && passes <= SMALL_PASSES
                && bytes <= 64 << 20,
            loop_passes,
            invocation,
            passes,
            commands: plan.commands.len(),
            bytes,
            is_unfinished: plan.question.is_some(),
        }
    }

    /// Whether it is safe to run unasked, even on a software adapter.
    pub fn is_small(&self) -> bool {
        self.is_small_at_best
            && self.total <= SMALL_WORK
            && self.is_stoppable()
            && !self.is_unfinished
    }

    /// Whether it is small, or only a trial can tell how long its `while` loops and its `run` go on.
    pub fn may_be_small(&self) -> bool {
        self.is_small_at_best
    }

    /// Whether a trial has stayed small so far.
    pub(crate) fn is_small_trial(work: u64, passes: u32) -> bool {
        work as f64 <= SMALL_WORK && passes as usize <= SMALL_PASSES
    }

    /// The kernels and stages whose loops may come near the 65,535 passes after which lavapipe ends
    /// them.
    pub(crate) fn long_loops(&self) -> impl Iterator<Item = KernelId> {
        (0..)
            .zip(&self.loop_passes)
            .filter(|(_, passes)| **passes > 5e4)
            .map(|(kernel, _)| KernelId(kernel))
    }

    /// Whether every workgroup ends soon. A device cannot be stopped within one.
    pub fn is_stoppable(&self) -> bool {
        self.invocation.iter().all(|&work| work <= STOPPABLE_WORK)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Operations,
    /// With one pass for each `while`.
    FewestOperations,
    LoopPasses,
}

/// The value of an operation on integers that each have only one.
fn exactly(module: &Module, id: Id, operands: &[Range]) -> Option<u32> {
    let is_word = |&id: &Id| matches!(module[id].ty, Type::U32 | Type::I32 | Type::BOOL);
    let only = |range: &Range| (range.low == range.high).then(|| Words::from_elem(range.low, 1));
    let values: Vec<Words> = operands.iter().map(only).collect::<Option<_>>()?;
    module
        .operands(id)
        .iter()
        .chain([&id])
        .all(is_word)
        .then(|| Some(apply(module, id, &values)?[0]))?
}

struct Estimator<'m> {
    module: &'m Module,
    unit: Unit,
    kernel: &'m Kernel,
    /// Over all the dispatches of the kernel.
    groups: [u32; 3],
    lengths: FxHashMap<MemoryId, u32>,
    params: FxHashMap<ParamId, Range>,
    vars: FxHashMap<VarId, Range>,
    /// What the function being estimated may return.
    returned: Option<Range>,
}

impl<'m> Estimator<'m> {
    fn new(
        module: &'m Module,
        kernel: &'m Kernel,
        dispatches: &[&Dispatch],
        unit: Unit,
    ) -> Estimator<'m> {
        let mut estimator = Estimator {
            module,
            unit,
            kernel,
            groups: [1; 3],
            lengths: FxHashMap::default(),
            params: FxHashMap::default(),
            vars: FxHashMap::default(),
            returned: None,
        };
        for dispatch in dispatches {
            estimator.groups =
                std::array::from_fn(|axis| estimator.groups[axis].max(dispatch.groups[axis]));
            for bound in &dispatch.buffers {
                estimator
                    .lengths
                    .entry(bound.memory)
                    .and_modify(|most| *most = bound.length.max(*most))
                    .or_insert(bound.length);
            }
            for (param, value) in dispatch
                .params
                .iter()
                .filter_map(|(param, value)| Some((*param, Range::exactly(*value.first()?))))
            {
                estimator
                    .params
                    .entry(param)
                    .and_modify(|range| *range = range.union(value))
                    .or_insert(value);
            }
        }
        estimator
    }

    fn block(&mut self, block: &[Stmt]) -> f64 {
        block.iter().map(|stmt| self.stmt(stmt)).sum()
    }

    fn stmt(&mut self, stmt: &Stmt) -> f64 {
        // A loop's test is a pass too. A `return` may gain the short loop that watches the others.
        let mut work = match (self.unit, &stmt.kind) {
            (Unit::LoopPasses, StmtKind::For { .. } | StmtKind::Return(None)) => 1.0,
            (Unit::LoopPasses, _) => 0.0,
            _ => 1.0,
        };
        let ranges: Vec<Range> = stmt
            .roots()
            .map(|root| self.range(root, &mut work))
            .collect();
        match stmt.kind {
            StmtKind::Let(var, _) if !self.module[var].is_assigned => {
                self.vars.insert(var, ranges[0]);
            }
            StmtKind::Return(Some(_)) => {
                self.returned = Some(
                    self.returned
                        .map_or(ranges[0], |range| range.union(ranges[0])),
                )
            }
            StmtKind::For {
                var,
                from,
                to,
                ref body,
            } => {
                let is_signed = self.module[var].ty == Type::I32;
                let ends = match (ranges[0], ranges[1]) {
                    (first, last) if !is_signed => last.high.saturating_sub(first.low),
                    (first, last) if first.low == first.high && last.low == last.high => {
                        (i64::from(last.low.cast_signed()) - i64::from(first.low.cast_signed()))
                            .max(0) as u32
                    }
                    _ => u32::MAX,
                };
                let counter = Range {
                    low: ranges[0].low,
                    high: ranges[1].high.max(ranges[0].low),
                };
                self.vars
                    .insert(var, if is_signed { Range::ANY } else { counter });
                let passes = self
                    .distance(from, to)
                    .filter(|_| !is_signed)
                    .map_or(ends, |distance| distance.min(ends));
                return (work + f64::from(passes) * (1.0 + self.block(body))).min(1e30);
            }
            _ => {}
        }
        let unit = self.unit;
        let inner = stmt.blocks().map(|block| self.block(block));
        match (&stmt.kind, unit) {
            (StmtKind::Loop { .. }, Unit::Operations | Unit::LoopPasses) => {
                (f64::from(WHILE_PASSES) * (1.0 + inner.sum::<f64>())).min(1e30)
            }
            _ => work + inner.sum::<f64>(),
        }
    }

    /// How far `to` can be above `from`, where it is written in terms of it:
    /// `start..min(start + 16, n)`.
    fn distance(&mut self, from: Id, to: Id) -> Option<u32> {
        let (module, to) = (self.module, self.module.resolve(to));
        // A variable that changes may have had another value when `to` was worked out.
        let is_from = |id| {
            module.same(id, from)
                && !matches!(module[id].kind, Kind::Var(var) if module[var].is_assigned)
        };
        match (module[to].kind, module.operands(to)) {
            (Kind::Op(Op::Add), &[a, b]) if is_from(a) || is_from(b) => {
                Some(self.range(if is_from(a) { b } else { a }, &mut 0.0).high)
            }
            (Kind::Op(Op::Min), &[a, b]) => [a, b]
                .into_iter()
                .filter(|&end| module[module.resolve(end)].kind != Kind::Op(Op::Min))
                .filter_map(|end| self.distance(from, end))
                .min(),
            _ => None,
        }
    }

    fn range(&mut self, id: Id, work: &mut f64) -> Range {
        let module = self.module;
        let operands: Vec<Range> = module
            .operands(id)
            .iter()
            .map(|&operand| self.range(operand, work))
            .collect();
        *work += match (self.unit, module[id].kind) {
            (Unit::Operations | Unit::FewestOperations, _) if !operands.is_empty() => {
                module[id].ty.words().max(1) as f64
            }
            // The WGSL for these has loops of its own.
            (Unit::LoopPasses, Kind::Op(Op::Div | Op::Rem)) if module[id].ty == Type::U64 => 65.0,
            (Unit::LoopPasses, Kind::Atomic(_, Op::AtomicCompareExchange)) => 1.0,
            (Unit::LoopPasses, Kind::Atomic(memory, _))
                if !matches!(module[memory].element.ty(), Type::U32 | Type::I32) =>
            {
                RETRIES
            }
            (Unit::LoopPasses, Kind::Load(_) | Kind::Store(_)) => {
                let values = module
                    .operands(id)
                    .iter()
                    .chain([&id])
                    .map(|&value| module[value].ty);
                values
                    .filter(|ty| ty.is_aggregate())
                    .map(|ty| 2.0 * ty.words() as f64)
                    .sum()
            }
            (Unit::LoopPasses, Kind::Log(_)) => 1.0 + crate::base::limits::MESSAGE_WORDS as f64,
            _ => 0.0,
        };
        let size = self.kernel.workgroup;
        match (module[id].kind, module.axis_of(id)) {
            _ if let Some(&[value]) = module.constant(id) => Range::exactly(value),
            (Kind::Var(var), _) => self.vars.get(&var).copied().unwrap_or(Range::ANY),
            (Kind::Param(param), _) => self.params.get(&param).copied().unwrap_or(Range::ANY),
            (Kind::Len(memory), _) => self
                .lengths
                .get(&memory)
                .map_or(Range::ANY, |&most| Range::up_to(most)),
            (Kind::Op(_) | Kind::Convert, _)
                if let Some(value) = exactly(module, id, &operands) =>
            {
                Range::exactly(value)
            }
            (Kind::Call(callee), _) => {
                self.vars
                    .extend(module[callee].params.iter().copied().zip(operands));
                let outer = self.returned.take();
                *work += self.block(&module[callee].body);
                std::mem::replace(&mut self.returned, outer).unwrap_or(Range::ANY)
            }
            (Kind::Builtin(Builtin::LocalIndex), _) => Range::up_to(self.kernel.invocations() - 1),
            (_, Some((Builtin::GroupSize, axis))) => Range::exactly(size[axis]),
            (_, Some((Builtin::Lid, axis))) => Range::up_to(size[axis] - 1),
            (_, Some((Builtin::Gid, axis))) => {
                Range::up_to(self.groups[axis].saturating_mul(size[axis]))
            }
            (_, Some((_, axis))) => Range::up_to(self.groups[axis]),
            _ => Range::of(module, id, |position| operands[position]),
        }
    }
}

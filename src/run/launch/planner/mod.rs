//! Runs the host's part of a module, writing down what the device is to do.

mod buffers;
mod dispatch;
mod start;
mod statements;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::Shapes;
use super::*;
use crate::base::diagnostic::{Code, Diagnostic, Error};
use crate::ir::value::Words;
use crate::middle::eval::evaluate;

type Planned<T> = Result<T, Diagnostic>;

pub(super) fn plan<'i>(module: &Module, inputs: &'i Inputs) -> Result<Plan<'i>> {
    let plan = Plan {
        slots: vec![0; module.memories.len()],
        ..Plan::default()
    };
    let state = State {
        params: vec![None; module.params.len()],
        buffers: vec![None; module.memories.len()],
        ..State::default()
    };
    let mut planner = Planner {
        module,
        inputs,
        plan,
        state,
        shapes: Shapes::given(module, inputs),
        rooms: vec![None; module.memories.len()],
        unseen: FxHashMap::default(),
        overwritten: FxHashSet::default(),
        steps: 0,
        passes: 0,
    };
    let errors = planner.start();
    if !errors.is_empty() {
        return Err(Error(errors));
    }
    planner.block(&module.run)?;
    for (id, stage) in (0..)
        .map(KernelId)
        .zip(&module.kernels)
        .filter(|(_, kernel)| kernel.interface.is_some())
    {
        let dispatch = planner.dispatch(id, stage.origin)?;
        planner.plan.stages.push(dispatch);
    }
    for (memory, declared, buffer) in module
        .buffers()
        .filter(|(_, memory, _)| memory.origin.file == 0)
    {
        if buffer.role.is_output() || planner.state.buffers[memory.index()].is_some() {
            let bound = planner.bound(memory, declared.origin)?;
            planner.plan.buffers.push(bound);
        }
        let width = buffer
            .view
            .and_then(|view| evaluate(module, view.1?, &mut planner.state));
        planner
            .plan
            .widths
            .extend(width.map(|width| (memory, width[0])));
    }
    let given = Shapes::given(module, inputs);
    let shape_of = |bound: &Bound| {
        Some((
            bound.memory,
            planner
                .shapes
                .of_output(module, &planner.plan, &given, bound.memory, bound.length)?,
        ))
    };
    planner.plan.shapes = planner.plan.outputs(module).filter_map(shape_of).collect();
    // Nor need those that no kernel reaches and the host never reads, such as a `temp` that was
    // fused away.
    let outputs: Vec<Slot> = planner
        .plan
        .outputs(module)
        .map(|bound| bound.slot)
        .collect();
    planner.overwritten.extend(
        planner
            .unseen
            .iter()
            .filter(|(slot, _)| !outputs.contains(slot))
            .map(|(_, &number)| number),
    );
    let mut numbers = 0..;
    planner.plan.commands.retain(|_| {
        numbers
            .next()
            .is_some_and(|number| !planner.overwritten.contains(&number))
    });
    for command in &planner.plan.commands {
        if let &Command::Fill { slot, length, .. } = command {
            let bytes = &mut planner.plan.slots[slot];
            *bytes = (*bytes).max(u64::from(length) * module.memories[slot].element.bytes() as u64);
        }
    }
    Ok(planner.plan)
}

struct Planner<'m, 'i> {
    module: &'m Module,
    inputs: &'i Inputs,
    plan: Plan<'i>,
    state: State,
    shapes: Shapes,
    /// The length that the program or the host gave each buffer, which an op may not exceed.
    rooms: Vec<Option<u32>>,
    /// By slot, the `Fill` since which no kernel has had it; and those that another `Fill` then
    /// followed.
    unseen: FxHashMap<Slot, usize>,
    overwritten: FxHashSet<usize>,
    steps: usize,
    passes: usize,
}

#[derive(Default)]
struct State {
    params: Vec<Option<Words>>,
    buffers: Vec<Option<Bound>>,
    /// Each with whether it came from an estimate.
    vars: FxHashMap<VarId, (Words, bool)>,
    /// The last evaluation read a length that a kernel may have shortened.
    estimated: bool,
    /// What the last evaluation lacked.
    missing: Option<Kind>,
}

impl Planner<'_, '_> {
    fn error(&self, code: Code, message: impl Into<String>, origin: Origin) -> Diagnostic {
        let op = self
            .module
            .linked_op(origin)
            .map_or(String::new(), |op| format!("in `{}`: ", op.id));
        Diagnostic::error(code, op + &message.into()).at(self.module.user_span(origin))
    }
}

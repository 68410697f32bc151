//! Runs the host's part of a module, writing down what the device is to do.

mod actions;
mod buffers;
mod dispatch;
mod start;
mod statements;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

use self::statements::Frame;
use super::shapes::Shapes;
use super::*;
use crate::base::diagnostic::{Code, Diagnostic, Error};
use crate::base::sorting::Sorting;
use crate::ir::value::Words;
use crate::middle::eval::evaluate;

type Planned<T> = Result<T, Diagnostic>;

/// A condition that reads a buffer, at which planning has stopped.
#[derive(Clone, Debug)]
pub struct Question<'i> {
    /// After the commands so far, its first word is the answer.
    pub slot: Slot,
    var: VarId,
    inputs: &'i Inputs,
    state: State,
    stack: Vec<Frame>,
    shapes: Shapes,
    rooms: Vec<Option<u32>>,
    steps: usize,
    passes: usize,
}

pub(super) fn plan<'i>(module: &Module, inputs: &'i Inputs) -> Result<Plan<'i>> {
    let mut planner = Planner {
        module,
        inputs,
        plan: Plan {
            slots: vec![0; module.memories.len()],
            ..Plan::default()
        },
        state: State {
            params: vec![None; module.params.len()],
            buffers: vec![None; module.memories.len()],
            ..State::default()
        },
        stack: vec![Frame::default()],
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
    Ok(planner.plan_from(0)?)
}

/// Adds what follows from the answer to a plan's question.
pub(super) fn resume<'i>(module: &Module, mut plan: Plan<'i>, answer: bool) -> Result<Plan<'i>> {
    let Some(question) = plan.question.take() else {
        return Ok(plan);
    };
    let Question {
        var,
        inputs,
        mut state,
        stack,
        shapes,
        rooms,
        steps,
        passes,
        ..
    } = *question;
    state
        .vars
        .insert(var, (Words::from_elem(answer.into(), 1), false));
    let first = plan.commands.len();
    let (unseen, overwritten) = Default::default();
    let planner = Planner {
        module,
        inputs,
        plan,
        state,
        stack,
        shapes,
        rooms,
        unseen,
        overwritten,
        steps,
        passes,
    };
    Ok(planner.plan_from(first)?)
}

struct Planner<'m, 'i> {
    module: &'m Module,
    inputs: &'i Inputs,
    plan: Plan<'i>,
    state: State,
    stack: Vec<Frame>,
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

#[derive(Clone, Debug, Default)]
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

impl<'i> Planner<'_, 'i> {
    /// `first` counts the commands that the device may have run already.
    fn plan_from(mut self, first: usize) -> Planned<Plan<'i>> {
        let asked = self.follow()?;
        if asked.is_none() {
            self.finish()?;
        }
        let commands = self.plan.commands.split_off(first).into_iter().zip(first..);
        for (command, _) in commands.filter(|(_, number)| !self.overwritten.contains(number)) {
            if let Command::Fill { slot, length, .. } = command {
                let bytes = u64::from(length) * self.module.memories[slot].element.bytes() as u64;
                self.plan.slots[slot] = self.plan.slots[slot].max(bytes);
            }
            self.plan.commands.push(command);
        }
        let Planner {
            inputs,
            mut plan,
            state,
            stack,
            shapes,
            rooms,
            steps,
            passes,
            ..
        } = self;
        plan.question = asked.map(|(slot, var)| {
            Box::new(Question {
                slot,
                var,
                inputs,
                state,
                stack,
                shapes,
                rooms,
                steps,
                passes,
            })
        });
        Ok(plan)
    }

    /// Plans the stages, and says where the outputs are.
    fn finish(&mut self) -> Planned<()> {
        let module = self.module;
        let kernels = (0..).map(KernelId).zip(&module.kernels);
        for (id, stage) in kernels.filter(|(_, kernel)| kernel.interface.is_some()) {
            let dispatch = self.dispatch(id, stage.origin)?;
            self.plan.stages.push(dispatch);
        }
        for (memory, declared, buffer) in module
            .buffers()
            .filter(|(_, memory, _)| memory.origin.file == 0)
        {
            if buffer.role.is_output() || self.state.buffers[memory.index()].is_some() {
                let bound = self.bound(memory, declared.origin)?;
                self.plan.buffers.push(bound);
            }
            let width = buffer
                .view
                .and_then(|view| evaluate(module, view.1?, &mut self.state));
            self.plan
                .widths
                .extend(width.map(|width| (memory, width[0])));
        }
        let given = Shapes::given(module, self.inputs);
        let shape_of = |&Bound { memory, length, .. }: &Bound| {
            Some((
                memory,
                self.shapes
                    .of_output(module, &self.plan, &given, memory, length)?,
            ))
        };
        self.plan.shapes = self.plan.outputs(module).filter_map(shape_of).collect();
        // Contents that no kernel reaches and the host never reads need not be written, such as
        // those of a `temp` that was fused away.
        let outputs: Vec<Slot> = self.plan.outputs(module).map(|bound| bound.slot).collect();
        let unread = self
            .unseen
            .iter()
            .filter(|(slot, _)| !outputs.contains(slot));
        self.overwritten.extend(unread.map(|(_, &number)| number));
        Ok(())
    }

    fn error(&self, code: Code, message: impl Into<String>, origin: Origin) -> Diagnostic {
        let op = self
            .module
            .linked_op(origin)
            .map_or(String::new(), |op| format!("in `{}`: ", op.id));
        Diagnostic::error(code, op + &message.into()).at(self.module.user_span(origin))
    }
}

impl Question<'_> {
    /// Equal for two questions after which a run does the same.
    pub fn situation(&self) -> impl Eq + std::hash::Hash + use<> {
        let mut vars: Vec<_> = self.state.vars.clone().into_iter().collect();
        vars.order_by(|(var, _)| *var);
        (
            self.stack.clone(),
            vars,
            self.state.params.clone(),
            self.state.buffers.clone(),
        )
    }
}

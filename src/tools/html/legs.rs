//! A plan as a page follows it: legs of steps, each ending in a question or in the outputs. A page
//! cannot plan, so it is given what follows from every answer.

use base64::Engine;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::back::Lowered;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ir::Element;
use crate::run::launch::{Bound, Command, Dispatch, Fill, Plan};
use crate::tools::data::view::buffer_type;

/// The most starting data that a page holds.
const DATA_BYTES: u64 = 64 << 20;
/// The most different places at which `run` may read a buffer.
const QUESTIONS: usize = 10_000;

pub(super) struct Legs<'l> {
    lowered: &'l Lowered,
    /// The first is where a run starts.
    pub legs: Vec<Value>,
    /// What the legs name by number, since most of them repeat the same few.
    pub steps: Vec<Value>,
    step_numbers: FxHashMap<String, usize>,
    /// The bytes that each slot needs on any path.
    pub slots: Vec<u64>,
    data_bytes: u64,
}

impl<'l> Legs<'l> {
    pub fn of(lowered: &'l Lowered, first: Plan) -> Result<Legs<'l>> {
        let mut legs = Legs {
            lowered,
            legs: Vec::new(),
            steps: Vec::new(),
            step_numbers: FxHashMap::default(),
            slots: first.slots.clone(),
            data_bytes: 0,
        };
        // By situation, the leg that follows a no. That of a yes is the next.
        let mut asked = FxHashMap::default();
        let mut pending = std::collections::VecDeque::from([Ok(first)]);
        while let Some(planned) = pending.pop_front() {
            let mut plan: Plan = match planned {
                Ok(plan) => plan,
                Err(error) => {
                    legs.legs.push(json!({ "steps": [], "error": error }));
                    continue;
                }
            };
            let mut leg = json!({ "steps": legs.take_steps(&mut plan)? });
            if let Some(question) = &plan.question {
                let fresh = 1 + 2 * asked.len();
                let next = *asked.entry(question.situation()).or_insert(fresh);
                if next == fresh {
                    pending.extend([false, true].map(|answer| legs.answered(&plan, answer)));
                }
                leg["ask"] = json!({ "slot": question.slot, "next": next });
            } else {
                leg["outputs"] = plan
                    .outputs(&lowered.module)
                    .map(|bound| legs.output(bound))
                    .collect();
            }
            legs.legs.push(leg);
            if asked.len() > QUESTIONS {
                let what = "in an exported page, the number of times that `run` may read a buffer";
                let hint = "use a `for` with fewer passes, or test every few of them";
                return Err(Diagnostic::past_limit(what, QUESTIONS).hint(hint).into());
            }
        }
        Ok(legs)
    }

    fn answered<'i>(&self, plan: &Plan<'i>, answer: bool) -> Result<Plan<'i>, String> {
        let mut plan = plan.clone();
        plan.resume(&self.lowered.module, answer)
            .map_err(|error| error.to_string())?;
        Ok(plan)
    }

    fn take_steps(&mut self, plan: &mut Plan) -> Result<Vec<usize>> {
        for (most, &bytes) in self.slots.iter_mut().zip(&plan.slots) {
            *most = bytes.max(*most);
        }
        std::mem::take(&mut plan.commands)
            .iter()
            .map(|command| self.step_number(command))
            .collect()
    }

    fn step_number(&mut self, command: &Command) -> Result<usize> {
        let (step, bytes) = match *command {
            Command::Fill {
                slot,
                fill: Fill::Zero,
                ..
            }
            | Command::Clear(slot) => (json!({ "clear": slot }), 0),
            Command::Fill {
                slot,
                length,
                ref fill,
                ..
            } => {
                let element = self.lowered.module.memories[slot].element;
                let size = u64::from(length) * element.bytes() as u64;
                if self.data_bytes + size > DATA_BYTES {
                    let limit = format!("{} MiB", DATA_BYTES >> 20);
                    return Err(
                        Diagnostic::past_limit("the data in an exported page", limit).into(),
                    );
                }
                let mut bytes = vec![0; size.next_multiple_of(4) as usize];
                fill.write(element, &mut bytes[..size as usize]);
                let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
                (json!({ "write": slot, "base64": base64 }), size)
            }
            Command::Dispatch(ref dispatch) => (self.pass(dispatch), 0),
        };
        Ok(*self
            .step_numbers
            .entry(step.to_string())
            .or_insert_with(|| {
                self.data_bytes += bytes;
                self.steps.push(step);
                self.steps.len() - 1
            }))
    }

    fn pass(&self, dispatch: &Dispatch) -> Value {
        let Lowered { module, shader, .. } = self.lowered;
        let layout = &shader.layout;
        let (mut slices, mut first) = (Vec::new(), 0);
        while first < dispatch.workgroups() {
            let (at, size) = dispatch.slice(first, u64::MAX);
            slices.push(json!({ "groups": size, "launch": dispatch.uniform(layout, 0, at) }));
            first += size.iter().map(|&count| u64::from(count)).product::<u64>();
        }
        let bindings = layout.entries[dispatch.kernel.index()].buffers.iter();
        let slots = bindings.filter_map(|binding| Some(dispatch.buffer(binding.memory)?.slot));
        let word = |slot| layout.status.length(slot);
        let set = dispatch
            .first_shortened(module)
            .map(|bound| (word(bound.slot), bound.length));
        let copied = dispatch
            .device_lengths(layout)
            .map(|(slot, offset)| (word(slot), offset));
        json!({
            "kernel": dispatch.kernel.0,
            "slots": slots.collect::<Vec<_>>(),
            "setLengths": set.collect::<Vec<_>>(),
            "copyLengths": copied.collect::<Vec<_>>(),
            "slices": slices,
        })
    }

    fn output(&self, bound: &Bound) -> Value {
        let Lowered { module, shader, .. } = self.lowered;
        let memory = &module[bound.memory];
        let form = super::form(memory.element.ty(), |leaf| leaf.offset);
        json!({
            "name": &*memory.name,
            "type": buffer_type(memory.element, ""),
            "form": (memory.element != Element::Byte).then_some(form),
            "bytes": memory.element.bytes(),
            "slot": bound.slot,
            "length": bound.length,
            "lengthAt": bound.is_shortened.then(|| shader.layout.status.length(bound.slot)),
        })
    }
}

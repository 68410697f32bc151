//! Follows the shapes of a run's data: into the params that stand for axes, and on to the outputs.

use super::{Inputs, Plan};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::value::shape_text;
use crate::middle::typed::*;

/// By memory: the length of each axis, or nothing for a plain list.
#[derive(Clone, Debug)]
pub(super) struct Shapes(Vec<Vec<u32>>);

fn elements(shape: &[u32]) -> u64 {
    shape.iter().fold(1, |count: u64, &length| {
        count.saturating_mul(u64::from(length))
    })
}

impl Shapes {
    pub fn given(module: &Module, inputs: &Inputs) -> Shapes {
        let given = |memory: &Memory| {
            memory.buffer().filter(|buffer| buffer.role.is_public())?;
            let length = inputs.data.get(&*memory.name)?.len() / memory.element.bytes();
            let shape = inputs.shapes.get(&*memory.name)?;
            let is_padded = inputs.sizes.contains_key(&*memory.name);
            (shape.len() > 1 && elements(shape) == length as u64 && !is_padded)
                .then(|| shape.clone())
        };
        Shapes(
            module
                .memories
                .iter()
                .map(|memory| given(memory).unwrap_or_default())
                .collect(),
        )
    }

    /// The value that the data gives a param.
    pub fn measure(&self, module: &Module, param: &Param) -> Result<Option<u32>, Diagnostic> {
        let shape = |axis: &Axis| &self.0[axis.memory.index()];
        let mut known = param
            .axes
            .iter()
            .filter(|axis| shape(axis).len() == axis.rank);
        let Some(first) = known.next() else {
            return Ok(None);
        };
        let length = shape(first)[first.axis];
        let Some(other) = known.find(|other| shape(other)[other.axis] != length) else {
            return Ok(Some(length));
        };
        let [one, another] = [first, other].map(|axis| {
            format!(
                "{} is {}",
                quoted(&module[axis.memory].name),
                shape_text(shape(axis))
            )
        });
        let message = format!(
            "{one} and {another}, so {} would be both {length} and {}",
            quoted(&param.name),
            shape(other)[other.axis]
        );
        let error =
            Diagnostic::error(Code::InvalidInput, message).at(module.user_span(param.origin));
        Err(error
            .hint("set the param yourself, or say what each axis is, as in `@shape(rows, inner)`"))
    }

    /// Takes the shape that `@shape` gives a buffer of some `length`.
    pub fn declare(
        &mut self,
        module: &Module,
        memory: MemoryId,
        shape: Vec<u32>,
        length: Option<u32>,
    ) -> Result<(), String> {
        let name = quoted(&module[memory].name);
        let before = std::mem::replace(&mut self.0[memory.index()], shape.clone());
        match length {
            _ if !before.is_empty() && before != shape => Err(format!(
                "{name} is {}, not {}",
                shape_text(&before),
                shape_text(&shape)
            )),
            Some(length) if elements(&shape) != u64::from(length) => Err(format!(
                "{name} has {length} elements, not {}",
                shape_text(&shape)
            )),
            _ => Ok(()),
        }
    }

    pub fn forget(&mut self, memory: MemoryId) {
        self.0[memory.index()].clear();
    }

    /// The shape of an output: its own, or else one that the inputs lead to and that has as many
    /// elements.
    pub fn of_output(
        &self,
        module: &Module,
        plan: &Plan,
        inputs: &Shapes,
        memory: MemoryId,
        length: u32,
    ) -> Option<Vec<u32>> {
        let fits = |shape: &Vec<u32>| shape.len() > 1 && elements(shape) == u64::from(length);
        let own = Some(self.0[memory.index()].clone()).filter(fits);
        if own.is_some() || inputs.0.iter().all(Vec::is_empty) {
            return own;
        }
        let width = plan.widths.iter().find(|(viewed, _)| *viewed == memory);
        let viewed = width.and_then(|&(_, width)| Some(vec![length.checked_div(width)?, width]));
        let param = |name: &&str| {
            plan.params
                .iter()
                .find(|(id, _)| *module[*id].name == **name)
                .map(|(_, value)| value[0])
        };
        let named = Axis::NAMES
            .iter()
            .filter_map(|names| names.iter().map(param).collect());
        let mut alike = inputs.0.iter().filter(|shape| fits(shape));
        let inherited = alike
            .next()
            .filter(|first| alike.all(|other| other == *first));
        viewed
            .into_iter()
            .chain(named)
            .chain(inherited.cloned())
            .find(fits)
    }
}

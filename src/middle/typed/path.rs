//! Places: a root, and a path from it to one of its parts.
//!
//! In memory, the path is the operands of an access between the element's index and its values. In
//! a value, it is a chain of `Index` nodes. A field of a struct is picked by a constant index.

use smallvec::SmallVec;

use super::*;
use crate::ir::Part;

pub type Path = SmallVec<[Step; 2]>;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub whole: Type,
    pub index: Id,
    /// The part that it picks, if its index is a constant in range. Otherwise the first.
    pub part: Part,
    pub is_known: bool,
}

impl Module {
    pub(crate) fn step(&self, whole: Type, index: Id) -> Step {
        let known = self.constant(index).and_then(|words| whole.part(words[0]));
        let part = known
            .or_else(|| whole.part(0))
            .unwrap_or(Part::whole(whole));
        Step {
            whole,
            index,
            part,
            is_known: known.is_some(),
        }
    }

    fn path_from(&self, mut whole: Type, indices: impl IntoIterator<Item = Id>) -> Path {
        let mut path = Path::new();
        for index in indices {
            let step = self.step(whole, index);
            whole = step.part.ty;
            path.push(step);
        }
        path
    }

    /// How many operands of an access say where it goes. The rest are its values.
    #[inline]
    pub(crate) fn address_length(&self, id: Id) -> usize {
        let operands = self[id].operands.len();
        match self[id].kind {
            Kind::Load(_) | Kind::UniformLoad(_) => operands,
            Kind::Store(_) => operands - 1,
            Kind::Atomic(_, op) => operands + 1 - op.arity(),
            _ => 1,
        }
    }

    /// From the element that an access reaches to the part that it does.
    pub(crate) fn path_in_element(&self, id: Id, memory: MemoryId) -> Path {
        let indices = &self.operands(id)[1..self.address_length(id)];
        self.path_from(self[memory].element.ty(), indices.iter().copied())
    }

    /// The type of what an access reaches.
    pub(crate) fn accessed_type(&self, id: Id, memory: MemoryId) -> Type {
        self.path_in_element(id, memory)
            .last()
            .map_or(self[memory].element.ty(), |step| step.part.ty)
    }

    /// The value under a chain of `Index` nodes, and the path that they make.
    pub(crate) fn path_in_value(&self, mut id: Id) -> (Id, Path) {
        let mut indices: SmallVec<[Id; 2]> = SmallVec::new();
        while let (Kind::Index, &[whole, index]) = (self[id].kind, self.operands(id)) {
            indices.push(index);
            id = whole;
        }
        (id, self.path_from(self[id].ty, indices.into_iter().rev()))
    }
}

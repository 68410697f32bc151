//! Parts of values, and accesses to memory. Both turn a path into one position.

use smallvec::{SmallVec, smallvec};

use super::{Compiler, Value};
use crate::ir::{Element, Part, Scalar, Type};
use crate::middle::eval::{Machine, Prim};
use crate::middle::typed::*;
use crate::run::cpu::code::*;
use crate::run::cpu::points::Event;

/// A path, split into what is known of it and what is not.
struct Located {
    /// With each open index at 0.
    part: Part,
    /// Each open index, with its step.
    open: SmallVec<[(Register, Step); 2]>,
    /// With checks, for the lanes that have an index past its end.
    tag: Option<Register>,
}

/// Where an access goes.
pub(super) struct Target {
    memory: MemoryId,
    pub index: Register,
    located: Located,
    /// The lanes whose path stays within the element, unless all do.
    pub is_within: Option<Register>,
}

impl Target {
    pub fn ty(&self) -> Type {
        self.located.part.ty
    }
}

impl<const DETAILED: bool> Compiler<'_, DETAILED> {
    fn locate(
        &mut self,
        id: Id,
        whole: Type,
        path: &[Step],
        indices: &[Register],
        is_write: bool,
    ) -> Located {
        let steps = indices.iter().copied().zip(path.iter().copied());
        let mut located = Located {
            tag: None,
            part: path
                .iter()
                .fold(Part::whole(whole), |outer, step| outer.then(step.part)),
            open: steps.filter(|(_, step)| !step.is_known).collect(),
        };
        if self.options.checks
            && let Some(is_within) = self.is_within(&located)
        {
            let is_past = self.with(Prim::Xor, is_within, 1);
            located.tag = self.suspect(id, is_past, is_write);
        }
        located
    }

    fn is_within(&mut self, located: &Located) -> Option<Register> {
        let mut all = None;
        for (index, step) in &located.open {
            let below = self.with(Prim::Lt, *index, step.whole.part_count());
            all = Some(all.map_or(below, |all| self.prim(Prim::And, &[all, below])));
        }
        all
    }

    pub(super) fn with(&mut self, prim: Prim, word: Register, number: u32) -> Register {
        match (prim, number) {
            (Prim::Add, 0) | (Prim::Mul, 1) => word,
            _ => {
                let number = self.constant(number);
                self.prim(prim, &[word, number])
            }
        }
    }

    /// How far the open indices move a part, where one of each moves it by its `stride`.
    fn displacement(
        &mut self,
        located: &Located,
        stride: impl Fn(Type) -> usize,
    ) -> Option<Register> {
        let mut sum = None;
        for (index, step) in &located.open {
            let term = self.with(Prim::Mul, *index, stride(step.part.ty) as u32);
            sum = Some(sum.map_or(term, |sum| self.prim(Prim::Add, &[sum, term])));
        }
        sum
    }

    /// The value under a chain of `Index` nodes, and where the chain leads.
    fn locate_in_value(&mut self, id: Id, is_write: bool) -> (Value, Located) {
        let (root, path) = self.module.path_in_value(id);
        let whole = self.value(root);
        let indices: Value = path.iter().map(|step| self.value(step.index)[0]).collect();
        (
            whole,
            self.locate(id, self.module[root].ty, &path, &indices, is_write),
        )
    }

    /// An index, and for each word of a part the registers that it chooses among. There is no index
    /// where there is no choice.
    fn choices(&mut self, whole: &[Register], located: &Located) -> (Option<Register>, Vec<Value>) {
        let (position, unit, count) = match located.open[..] {
            [] => (self.constant(0), 1, 1),
            [(index, step)] => (
                index,
                step.part.ty.words(),
                step.whole.part_count() as usize,
            ),
            _ => {
                let strides = located.open.iter().map(|(_, step)| step.part.ty.words());
                let unit = strides.reduce(common_divisor).unwrap_or(1);
                let nowhere = self.constant(u32::MAX);
                let position = self.displacement(located, |ty| ty.words() / unit);
                let args = [self.is_within(located), position].map(|word| word.unwrap_or(nowhere));
                (
                    self.prim(Prim::Select, &[args[0], args[1], nowhere]),
                    unit,
                    usize::MAX,
                )
            }
        };
        let known = self.value_of(position);
        let of_word = |word: usize| {
            let all = whole[located.part.word + word..]
                .iter()
                .step_by(unit)
                .take(count)
                .copied();
            match known {
                Some(position) => all.skip(position as usize).take(1).collect(),
                None => all.collect(),
            }
        };
        let choices = (0..located.part.ty.words()).map(of_word).collect();
        (
            known.is_none().then(|| self.freeze(&[position])[0]),
            choices,
        )
    }

    #[inline(never)]
    pub(super) fn part(&mut self, id: Id) -> Value {
        let (whole, located) = self.locate_in_value(id, false);
        let (index, choices) = self.choices(&whole, &located);
        let pick = |choices: &Value| match (index, choices.first()) {
            (Some(index), _) => self.fresh(Action::Pick, &[&[index], &choices[..]].concat(), false),
            (None, Some(&only)) => only,
            (None, None) => self.constant(0),
        };
        let value = choices.iter().map(pick).collect();
        self.tagged(value, located.tag)
    }

    pub(super) fn assign_part(&mut self, var: VarId, part: Id, value: Id) {
        let (whole, located) = self.locate_in_value(part, true);
        let (index, targets) = self.choices(&whole, &located);
        let value = self.value(value);
        let Some(index) = index else {
            return self.assign(&targets.concat(), Some(self.vars[&var].1), &value);
        };
        for (source, targets) in self.freeze(&value).into_iter().zip(targets) {
            self.masked(Action::Put, 0, &[&[index, source], &targets[..]].concat());
        }
    }

    /// A node that reaches memory. Of a vector that it loads, only the components in `used` matter.
    #[inline(never)]
    pub(super) fn access(&mut self, id: Id, memory: MemoryId, used: Option<&[u8]>) -> Value {
        let module = self.module;
        let args: SmallVec<[Value; 3]> = module
            .operands(id)
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        let (address, values) = args.split_at(module.address_length(id));
        let indices: Value = address[1..].iter().map(|index| index[0]).collect();
        let path = module.path_in_element(id, memory);
        let is_write = module
            .access(id)
            .is_some_and(|(_, access)| access.any(Access::WRITE));
        self.begin_node(id);
        let located = self.locate(id, module[memory].element.ty(), &path, &indices, is_write);
        let target = Target {
            memory,
            index: address[0][0],
            is_within: self.is_within(&located),
            located,
        };
        let stray = if self.options.checks {
            self.watch(id, &target, used)
        } else {
            None
        };
        let values: Value = values.iter().flatten().copied().collect();
        let result = self.perform(id, &target, &values);
        let result = [stray, target.located.tag]
            .into_iter()
            .fold(result, |value, tag| self.tagged(value, tag));
        if DETAILED {
            let offset = self.offset_in_element(&target);
            let shown = if module[id].ty == Type::NONE {
                &values
            } else {
                &result
            };
            self.point(
                Event::Access(id),
                self.mask(),
                &[&[target.index, offset], &shown[..]].concat(),
            );
        }
        result
    }

    fn perform(&mut self, id: Id, target: &Target, values: &[Register]) -> Value {
        let Node { kind, ty, .. } = self.module[id];
        let memory = target.memory;
        match kind {
            Kind::LoadWide(_) => {
                let indices = self.word_indices(target.index, ty.words()).into_iter();
                return indices
                    .map(|index| self.load(memory, Width::Word, index))
                    .collect();
            }
            Kind::StoreWide(_) => {
                for (index, &value) in self
                    .word_indices(target.index, values.len())
                    .into_iter()
                    .zip(values)
                {
                    self.masked(Action::Store(memory, Width::Word), 0, &[index, value]);
                }
            }
            Kind::Store(_) => {
                for ((scalar, width, address), &value) in self.cells(target).into_iter().zip(values)
                {
                    let bits = if scalar == Scalar::F16 {
                        self.prim(Prim::ToHalfBits, &[value])
                    } else {
                        value
                    };
                    self.masked(Action::Store(memory, width), 0, &[address, bits]);
                }
            }
            Kind::Atomic(_, op) => {
                let address = self.address(target, Width::Word, 0);
                let old = self.register(None, false);
                self.atomics
                    .push((memory, Some(op), self.dropped != Some(id)));
                self.masked(
                    Action::Atomic(memory, op, target.ty().scalar),
                    old,
                    &[&[address], values].concat(),
                );
                return smallvec![old];
            }
            Kind::Opaque(..) => {
                self.atomics.push((memory, None, true));
                return self.opaque(id, &[&[target.index], values].concat());
            }
            _ => {
                let cells = self.cells(target).into_iter();
                return cells
                    .map(|(scalar, width, address)| {
                        self.load_scalar(memory, scalar, width, address)
                    })
                    .collect();
            }
        }
        Value::new()
    }

    /// For each word of the value at a target: its type, and its width and its address in memory.
    fn cells(&mut self, target: &Target) -> Vec<(Scalar, Width, Register)> {
        if self.module[target.memory].element == Element::Byte {
            return vec![(Scalar::U32, Width::Byte, target.index)];
        }
        let mut cells = Vec::new();
        for Part { ty, offset, .. } in target.ty().leaves() {
            let width = if ty == Type::F16 {
                Width::Half
            } else {
                Width::Word
            };
            for word in 0..ty.words() {
                cells.push((
                    ty.scalar,
                    width,
                    self.address(target, width, offset + 4 * word),
                ));
            }
        }
        cells
    }

    /// Counted in a width, from the start of the memory to some bytes into the target. What is out
    /// of bounds stays so.
    pub(super) fn address(&mut self, target: &Target, width: Width, further: usize) -> Register {
        let unit = width.bytes();
        let stride = (self.module[target.memory].element.bytes() / unit) as u32;
        let mut first = target.index;
        if stride > 1 {
            first = self.with(Prim::Min, first, u32::MAX / stride - 1);
            first = self.with(Prim::Mul, first, stride);
        }
        let displacement = self.displacement(&target.located, |ty| ty.stride() / unit);
        if let (Some(displacement), Some(is_within)) = (displacement, target.is_within) {
            let moved = self.prim(Prim::Add, &[first, displacement]);
            let nowhere = self.constant(u32::MAX - stride);
            first = self.prim(Prim::Select, &[is_within, moved, nowhere]);
        }
        self.with(
            Prim::Add,
            first,
            ((target.located.part.offset + further) / unit) as u32,
        )
    }

    /// In bytes, or all ones where the path leaves the element.
    fn offset_in_element(&mut self, target: &Target) -> Register {
        let fixed = target.located.part.offset as u32;
        let displacement = self.displacement(&target.located, Type::stride);
        let (Some(displacement), Some(is_within)) = (displacement, target.is_within) else {
            return self.constant(fixed);
        };
        let args = [
            is_within,
            self.with(Prim::Add, displacement, fixed),
            self.constant(u32::MAX),
        ];
        self.prim(Prim::Select, &args)
    }

    fn load_scalar(
        &mut self,
        memory: MemoryId,
        scalar: Scalar,
        width: Width,
        address: Register,
    ) -> Register {
        let bits = self.load(memory, width, address);
        match scalar {
            Scalar::F16 => self.prim(Prim::FromHalfBits, &[bits]),
            // The host may fill a buffer of `bool` with any bits.
            Scalar::Bool => self.with(Prim::Ne, bits, 0),
            _ => bits,
        }
    }

    fn load(&mut self, memory: MemoryId, width: Width, address: Register) -> Register {
        let action = Action::Load(memory, width);
        if self.usage.access(memory).any(Access::WRITE) {
            self.fresh(action, &[address], false)
        } else {
            self.pure(action, &[address])
        }
    }

    /// The indices of the parts of a wide access. One that would wrap stays out of bounds.
    pub(super) fn word_indices(&mut self, index: Register, parts: usize) -> Value {
        let parts = parts as u32;
        let index = self.with(Prim::Min, index, u32::MAX / parts);
        let first = self.with(Prim::Mul, index, parts);
        (0..parts)
            .map(|part| self.with(Prim::Add, first, part))
            .collect()
    }
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

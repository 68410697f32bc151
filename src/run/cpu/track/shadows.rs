//! What is tracked of registers: a bound and a mark in each lane. A register whose lanes are all
//! exact, or all unmarked, keeps nothing, and costs next to nothing.

use super::Tracked;
use super::notes::Mark;
use crate::middle::eval::bound::{Bound, Near};
use crate::run::cpu::code::Register;
use crate::run::cpu::lanes::Registers;

/// One thing about each lane of each register.
#[derive(Clone)]
pub(in crate::run::cpu) struct Plane<T> {
    /// By register. An empty one stands for `blank`.
    lanes: Vec<Vec<T>>,
    blank: Vec<T>,
    /// Takes the place of the next register that is written.
    spare: Vec<T>,
}

#[derive(Clone)]
pub(in crate::run::cpu) struct Shadows {
    pub bounds: Plane<Bound>,
    pub marks: Plane<Mark>,
    /// The loops whose current pass stands for any number more.
    pub open_loops: u32,
}

impl<T: Copy + Default + PartialEq> Plane<T> {
    fn new(registers: usize, lanes: usize) -> Plane<T> {
        Plane {
            lanes: vec![Vec::new(); registers],
            blank: vec![T::default(); lanes],
            spare: Vec::new(),
        }
    }

    #[inline]
    pub fn is_blank(&self, register: Register) -> bool {
        self.lanes[register as usize].is_empty()
    }

    pub fn are_blank(&self, registers: &[Register]) -> bool {
        registers.iter().all(|&register| self.is_blank(register))
    }

    #[inline]
    pub fn get(&self, register: Register) -> &[T] {
        if self.is_blank(register) {
            &self.blank
        } else {
            &self.lanes[register as usize]
        }
    }

    pub fn clear(&mut self, register: Register) {
        self.lanes[register as usize].clear();
    }

    #[inline]
    pub fn set(&mut self, register: Register, lane: usize, value: T) {
        let lanes = &mut self.lanes[register as usize];
        if lanes.is_empty() && value != T::default() {
            lanes.extend_from_slice(&self.blank);
        }
        if let Some(own) = lanes.get_mut(lane) {
            *own = value;
        }
    }

    /// Replaces a register with what `fill` pushes, which may read any.
    #[inline(always)]
    pub fn write(&mut self, register: Register, fill: impl FnOnce(&Self, &mut Vec<T>)) {
        let mut lanes = std::mem::take(&mut self.spare);
        lanes.clear();
        fill(self, &mut lanes);
        if lanes.iter().all(|&lane| lane == T::default()) {
            lanes.clear();
        }
        self.spare = std::mem::replace(&mut self.lanes[register as usize], lanes);
    }

    pub fn copy(&mut self, result: Register, source: Register) {
        self.write(result, |plane, lanes| {
            lanes.extend_from_slice(&plane.lanes[source as usize])
        });
    }

    fn bytes(&self) -> usize {
        self.lanes
            .iter()
            .map(|lanes| size_of_val(&lanes[..]) + size_of_val(lanes))
            .sum()
    }
}

impl Shadows {
    pub fn new(registers: usize, lanes: usize) -> Shadows {
        Shadows {
            bounds: Plane::new(registers, lanes),
            marks: Plane::new(registers, lanes),
            open_loops: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.bounds.bytes() + self.marks.bytes()
    }

    pub fn are_clean(&self, registers: &[Register]) -> bool {
        self.bounds.are_blank(registers) && self.marks.are_blank(registers)
    }

    pub fn clear(&mut self, register: Register) {
        self.bounds.clear(register);
        self.marks.clear(register);
    }

    #[inline]
    pub fn get(&self, registers: &Registers, register: Register, lane: usize) -> Tracked {
        let near = Near {
            bits: registers.get(register)[lane],
            bound: self.bounds.get(register)[lane],
        };
        Tracked {
            near,
            mark: self.marks.get(register)[lane],
        }
    }

    #[inline]
    pub fn set(
        &mut self,
        registers: &mut Registers,
        register: Register,
        lane: usize,
        value: Tracked,
    ) {
        registers.get_mut(register)[lane] = value.near.bits;
        self.bounds.set(register, lane, value.near.bound);
        self.marks.set(register, lane, value.mark);
    }

    /// Whether a device may have some lane running that the CPU has not, or the reverse.
    pub fn is_unsure(&self, mask: Register) -> bool {
        !self.bounds.is_blank(mask) && self.bounds.get(mask).iter().any(|bound| !bound.is_exact())
    }
}

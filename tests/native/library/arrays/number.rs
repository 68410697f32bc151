//! The types that the generic ops are tried on.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use warpline::ir::Scalar;

pub trait Number: bytemuck::Pod + PartialOrd + Debug {
    const SCALAR: Scalar;
    /// The least and the greatest.
    const ENDS: [Self; 2];
    /// Whole floats that are small enough to add up exactly, in any order.
    fn summand(rng: &mut Rng) -> Self;
    fn plus(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! integer {
    ($ty:ident, $scalar:ident) => {
        impl Number for $ty {
            const SCALAR: Scalar = Scalar::$scalar;
            const ENDS: [Self; 2] = [$ty::MIN, $ty::MAX];
            fn summand(rng: &mut Rng) -> Self {
                rng.$ty(..)
            }
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    };
}

integer!(u32, U32);
integer!(i32, I32);

impl Number for f32 {
    const SCALAR: Scalar = Scalar::F32;
    const ENDS: [Self; 2] = [f32::NEG_INFINITY, f32::INFINITY];
    fn summand(rng: &mut Rng) -> Self {
        f32::from(rng.i8(-7..=8))
    }
    fn plus(self, other: Self) -> Self {
        self + other
    }
    fn order(&self, other: &Self) -> Ordering {
        self.total_cmp(other)
    }
}

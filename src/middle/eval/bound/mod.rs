//! How far each value may lie from the CPU's on a device that does as WGSL allows.
//!
//! A word is exact, or has a radius. A float's grows with each rounding. An integer gets one from a
//! comparison or a conversion that falls within a float's. An infinite radius is *open*: nothing is
//! known.

mod floats;
mod functions;
mod integers;

pub(crate) use self::floats::{product, sum};
pub(crate) use self::integers::choice;
use super::{Machine, Prim};
use crate::middle::typed::Id;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bound {
    pub radius: f32,
    pub blame: Blame,
    /// Of a sum, which may be reassociated: its largest term or partial sum. It is negative where
    /// the sum was exact only in this order.
    pub peak: f32,
    /// Of a sum: the true one, less the CPU's. Of an exact sum: the lowest bit of any term.
    pub drift: f32,
}

/// What a radius measures, and the node that has widened it most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Blame(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Float,
    /// The distance between integers, which may wrap.
    Whole,
    /// It may be 0 or 1.
    Truth,
    /// The distance in each of four bytes.
    Bytes,
}

/// A word of the CPU's, with its bound.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Near {
    pub bits: u32,
    pub bound: Bound,
}

/// The node that a primitive is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub node: Id,
    /// A device may round each of its steps to an `f16`.
    pub is_half: bool,
}

impl Blame {
    /// The gain of what no rounding can match: a choice that may go either way.
    const DECISIVE: u32 = 63;

    /// For what the rasteriser gives, which is no node.
    pub const RASTER: Blame = Blame(0xff_ffff);

    /// `gain` is about how many bits of precision the node lost.
    fn new(node: Id, gain: u32, measure: Measure) -> Blame {
        Blame((measure as u32) << 30 | gain.min(Blame::DECISIVE) << 24 | node.0 & 0xff_ffff)
    }

    pub fn decision(node: Id, measure: Measure) -> Blame {
        Blame::new(node, Blame::DECISIVE, measure)
    }

    pub fn node(self) -> Id {
        Id(self.0 & 0xff_ffff)
    }

    pub fn is_decision(self) -> bool {
        self.gain() == Blame::DECISIVE
    }

    fn gain(self) -> u32 {
        self.0 >> 24 & Blame::DECISIVE
    }

    pub fn measure(self) -> Measure {
        [
            Measure::Float,
            Measure::Whole,
            Measure::Truth,
            Measure::Bytes,
        ][self.0 as usize >> 30]
    }

    pub fn measuring(self, measure: Measure) -> Blame {
        Blame((measure as u32) << 30 | self.0 & 0x3fff_ffff)
    }
}

impl Bound {
    pub const EXACT: Bound = Bound {
        radius: 0.0,
        blame: Blame(0),
        peak: 0.0,
        drift: 0.0,
    };

    #[inline(always)]
    pub fn new(radius: f32, blame: Blame) -> Bound {
        match radius {
            0.0 => Bound::EXACT,
            _ if radius.is_nan() => Bound {
                radius: f32::INFINITY,
                blame,
                ..Bound::EXACT
            },
            _ => Bound {
                radius,
                blame,
                ..Bound::EXACT
            },
        }
    }

    pub fn open(blame: Blame) -> Bound {
        Bound::new(f32::INFINITY, blame.measuring(Measure::Whole))
    }

    pub fn is_exact(self) -> bool {
        self.radius == 0.0
    }

    pub fn is_open(self) -> bool {
        self.radius == f32::INFINITY
    }

    /// Its radius as one measure counts. In any other it is open.
    #[inline(always)]
    pub fn radius_as(self, wanted: Measure) -> f32 {
        let measure = self.blame.measure();
        let fits = measure == wanted || (measure, wanted) == (Measure::Truth, Measure::Whole);
        if fits || self.is_exact() {
            self.radius
        } else {
            f32::INFINITY
        }
    }

    /// The wider of two.
    pub fn wider(self, other: Bound) -> Bound {
        if other.radius > self.radius {
            other
        } else {
            self
        }
    }
}

impl Near {
    pub fn exact(bits: u32) -> Near {
        Near {
            bits,
            bound: Bound::EXACT,
        }
    }

    fn float(self) -> f32 {
        f32::from_bits(self.bits)
    }

    #[inline(always)]
    pub fn negated(self) -> Near {
        Near {
            bits: self.bits ^ 1 << 31,
            bound: Bound {
                drift: -self.bound.drift,
                ..self.bound
            },
        }
    }
}

impl Prim {
    /// Whether devices may differ in it, even from the same operands.
    pub fn is_inexact(self) -> bool {
        self.takes_floats()
            || matches!(
                self,
                Prim::ToFloat
                    | Prim::SignedToFloat
                    | Prim::WideToFloat
                    | Prim::Ldexp
                    | Prim::FromHalfBits
            )
    }
}

impl Machine for Site {
    type Word = Near;

    fn constant(&mut self, bits: u32) -> Near {
        Near::exact(bits)
    }

    fn prim(&mut self, prim: Prim, args: &[Near]) -> Near {
        let mut words = [0; 4];
        for (word, arg) in words.iter_mut().zip(args) {
            *word = arg.bits;
        }
        let bits = prim.on(&words);
        let bound = match prim {
            _ if prim.is_inexact() => floats::bound(prim, *self, args, bits),
            Prim::Copy => args[0].bound,
            Prim::Select => choice(args[0], args[1], args[2]).bound,
            _ if args.iter().all(|arg| arg.bound.is_exact()) => Bound::EXACT,
            _ => integers::bound(prim, args, bits),
        };
        Near { bits, bound }
    }
}

//! Follows, beside each value, how far a device's may lie from it and which faults have gone into
//! it.
//!
//! A mask has a bound too. A lane whose mask is unsure may be running on a device, so no code is
//! skipped for it, and what it would change gets a bound that holds both outcomes.

mod accesses;
mod cells;
mod control;
mod leeway;
pub(crate) mod notes;
mod shadows;
mod values;

use rustc_hash::FxHashMap;

pub(crate) use self::cells::{Cell, Cells};
pub(crate) use self::leeway::{Contended, Doubt, Leeway};
use self::notes::{Fault, Mark};
pub(super) use self::shadows::Shadows;
use super::code::{Action, Code, Instruction};
use super::findings::Moment;
use super::lanes::Registers;
use super::memory::Storage;
use super::subgroups::Membership;
use crate::middle::eval::bound::{Bound, Near, Site};
use crate::middle::eval::{Machine, Prim};
use crate::middle::typed::Id;

#[derive(Clone, Copy, Default)]
pub(super) struct Tracked {
    pub near: Near,
    pub mark: Mark,
}

/// What is tracked of a whole run.
#[derive(Default)]
pub(super) struct Tracker<'d> {
    pub leeway: Leeway,
    pub has_bounds: bool,
    pub doubt: Doubt<'d>,
    /// By slot and address: what a sum by atomics needs beside its radius, within a pass.
    pub sums: FxHashMap<(usize, u32), Bound>,
    /// By slot, for the workgroup memory of the current batch.
    pub fillings: FxHashMap<usize, accesses::Filling>,
}

/// One instruction, with all that it can reach.
pub(super) struct Step<'s, 'r> {
    pub instruction: &'s Instruction,
    pub code: &'s Code,
    pub now: Moment<'s>,
    pub registers: &'s mut Registers,
    pub shadows: &'s mut Shadows,
    pub tracker: &'s mut Tracker<'r>,
    pub storage: &'s mut [Storage<'r>],
    pub slots: &'s [usize],
    pub subgroups: &'s Membership,
}

/// Whether tracking an instruction has also run it.
#[derive(PartialEq)]
pub(super) enum Ran {
    Yes,
    NotYet,
}

impl Step<'_, '_> {
    /// Comes before the instruction itself, which may overwrite an argument.
    #[inline]
    pub fn track(&mut self) -> Ran {
        match self.instruction.action {
            Action::Prim(prim) | Action::ShiftAll(prim) => self.prim(prim),
            Action::Tag => self.tag(),
            Action::Doubt => self.doubt(),
            Action::Pick => self.pick(),
            Action::Put => self.put(),
            Action::Subgroup(op, scalar, word) => self.subgroup(op, scalar, word),
            Action::Load(memory, width) => self.load(memory, width),
            Action::Store(memory, width) => self.store(memory, width),
            Action::Atomic(memory, op, scalar) => self.atomic(memory, op, scalar),
            Action::Truncate(memory) => self.truncate(memory),

            Action::Opaque(id) => self.opaque(id),
            Action::Watch(id, _) => self.strays(id),
            Action::Suspect(id, _) => self.suspect(id),
            _ => Ran::NotYet,
        }
    }

    fn arg(&self, position: usize, lane: usize) -> Tracked {
        self.shadows
            .get(self.registers, self.instruction.args[position], lane)
    }

    fn set_result(&mut self, lane: usize, value: Tracked) {
        self.shadows
            .set(self.registers, self.instruction.result, lane, value);
    }

    /// The machine for one lane.
    fn lane(&mut self, lane: usize) -> Lane<'_> {
        let is_running = self.registers.get(self.instruction.mask)[lane] != 0;
        Lane {
            site: self.instruction.site,
            has_bounds: self.tracker.has_bounds,
            leeway: &mut self.tracker.leeway,
            now: &self.now,
            lane,
            is_running,
        }
    }

    fn note(&mut self, node: Id, fault: Fault, lane: usize) -> Mark {
        self.tracker
            .leeway
            .notes
            .record(&self.now, node, fault, lane)
    }
}

impl Tracked {
    fn exact(bits: u32) -> Tracked {
        Tracked {
            near: Near::exact(bits),
            mark: 0,
        }
    }

    fn is_exact(self) -> bool {
        self.near.bound.is_exact()
    }

    /// As a mask: whether the lane runs on some device.
    fn may_run(self) -> bool {
        self.near.bits != 0 || !self.is_exact()
    }

    fn within(mut self, bound: Option<Bound>) -> Tracked {
        self.near.bound = bound.unwrap_or(self.near.bound);
        self
    }

    /// Open, unless what it rests on is exact.
    fn resting_on(self, other: Tracked) -> Tracked {
        let is_kept = other.is_exact() || self.near.bound.is_open();
        let bound = if is_kept {
            self.near.bound
        } else {
            Bound::open(other.near.bound.blame)
        };
        Tracked {
            near: Near { bound, ..self.near },
            ..self
        }
    }
}

struct Lane<'l> {
    site: Site,
    has_bounds: bool,
    leeway: &'l mut Leeway,
    now: &'l Moment<'l>,
    lane: usize,
    is_running: bool,
}

impl Lane<'_> {
    /// The mark of a primitive's result.
    fn mark(&mut self, prim: Prim, args: &[Tracked], bits: u32) -> Mark {
        use Prim::*;
        let float = |position: usize| f32::from_bits(args[position].near.bits);
        let is_plain_zero = |arg: &Tracked| arg.near.bits == 0 && arg.mark == 0;
        let is_ignored = |position: usize| match prim {
            Select => position == if args[0].near.bits != 0 { 2 } else { 1 },
            And => args.iter().any(is_plain_zero),
            AndNot => is_plain_zero(&args[0]),
            Min | Max | SignedMin | SignedMax => args[position].near.bits != bits,
            FloatMin | FloatMax => args[position].near.bits != bits && !float(position).is_nan(),
            Either => position == 1,
            _ => false,
        };
        let gives_float = prim.gives_float();
        let is_finite = !gives_float || f32::from_bits(bits).is_finite();
        let mut mark = 0;
        for (position, arg) in args
            .iter()
            .enumerate()
            .filter(|&(at, arg)| arg.mark != 0 && !is_ignored(at))
        {
            let is_compared = matches!(prim, FloatLt | FloatLe | FloatEq | FloatNe);
            let is_absorbed = matches!(prim, IsNan | IsInf | IsFinite)
                || (prim.takes_floats()
                    && float(position).is_infinite()
                    && is_finite
                    && (gives_float || is_compared));
            let own = if is_absorbed {
                self.leeway.notes.without_infinities(arg.mark)
            } else {
                arg.mark
            };
            mark = self.leeway.notes.union(mark, own);
        }
        let fault = match prim {
            Pow if float(0) < 0.0 || (float(0) == 0.0 && float(1) <= 0.0) => Fault::Undefined,
            Atan2 if float(0) == 0.0 && float(1) == 0.0 => Fault::Undefined,
            FromHalfBits => return mark,
            _ if !is_finite
                && (0..args.len()).all(|at| float(at).is_finite() || (prim, at) == (Ldexp, 1)) =>
            {
                Fault::NotFinite {
                    is_nan: f32::from_bits(bits).is_nan(),
                }
            }
            _ => return mark,
        };
        let own = if self.is_running {
            self.leeway
                .notes
                .record(self.now, self.site.node, fault, self.lane)
        } else {
            0
        };
        self.leeway.notes.union(mark, own)
    }
}

impl Machine for Lane<'_> {
    type Word = Tracked;

    fn constant(&mut self, bits: u32) -> Tracked {
        Tracked::exact(bits)
    }

    fn prim(&mut self, prim: Prim, args: &[Tracked]) -> Tracked {
        let mut nears = [Near::default(); 4];
        for (near, arg) in nears.iter_mut().zip(args) {
            *near = arg.near;
        }
        self.leeway.lacks_bounds |= !self.has_bounds && prim.is_inexact();
        let near = match self.has_bounds {
            true => self.site.prim(prim, &nears[..args.len()]),
            false => Near::exact(prim.on(&nears.map(|near| near.bits))),
        };
        Tracked {
            near,
            mark: self.mark(prim, args, near.bits),
        }
    }
}

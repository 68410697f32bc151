//! Tracks what is worked out in registers.

use smallvec::SmallVec;

use super::notes::Fault;
use super::{Doubt, Ran, Step, Tracked};
use crate::ir::{Op, Scalar};
use crate::middle::eval::bound::{Blame, Bound, Measure, Near, choice, product, sum};
use crate::middle::eval::{Machine, Prim};
use crate::middle::typed::*;
use crate::run::cpu::code::{Action, Register};
use crate::run::cpu::subgroups::combine;
use crate::run::launch::random;

impl Step<'_, '_> {
    #[inline]
    pub(super) fn prim(&mut self, prim: Prim) -> Ran {
        let (result, args) = (self.instruction.result, &self.instruction.args[..]);
        if !prim.is_inexact() && self.shadows.are_clean(args) {
            self.shadows.clear(result);
            return Ran::NotYet;
        } else if prim == Prim::Copy {
            self.shadows.bounds.copy(result, args[0]);
            self.shadows.marks.copy(result, args[0]);
            return Ran::NotYet;
        }
        self.inexact_prim(prim)
    }

    #[inline(never)]
    fn inexact_prim(&mut self, prim: Prim) -> Ran {
        let (result, args) = (self.instruction.result, &self.instruction.args[..]);
        let mut site = self.instruction.site;
        let mut words = match (prim, args.len()) {
            (Prim::FloatAdd, _) => self.each_lane(|[a, b]| sum(site, a, b)),
            (Prim::FloatSub, _) => self.each_lane(|[a, b]| sum(site, a, b.negated())),
            (Prim::FloatMul, _) => self.each_lane(|[a, b]| product(site, a, b)),
            (Prim::Select, _) => self.each_lane(|[condition, a, b]| choice(condition, a, b)),
            (_, 1) => self.each_lane(|args: [Near; 1]| site.prim(prim, &args)),
            (_, 2) => self.each_lane(|args: [Near; 2]| site.prim(prim, &args)),
            (_, 3) => self.each_lane(|args: [Near; 3]| site.prim(prim, &args)),
            _ => self.each_lane(|args: [Near; 4]| site.prim(prim, &args)),
        };
        self.tracker.leeway.has_close_call =
            self.tracker.leeway.has_close_call || self.is_close_call(prim);
        if let Doubt::Rounding(seed) = self.tracker.doubt
            && prim.gives_float()
        {
            self.move_to_ends(&mut words, seed);
        }
        let is_finite = words
            .iter()
            .fold(true, |all, &word| all & f32::from_bits(word).is_finite());
        let may_fault =
            matches!(prim, Prim::Pow | Prim::Atan2) || (prim.gives_float() && !is_finite);
        if may_fault || !self.shadows.marks.are_blank(args) {
            self.mark_lanes(prim, &words);
        } else {
            self.shadows.marks.clear(result);
        }
        self.registers.get_mut(result).copy_from_slice(&words);
        Ran::Yes
    }

    fn is_close_call(&self, prim: Prim) -> bool {
        use Prim::*;
        let jumps: fn(&Bound) -> bool = match prim {
            FloatRem | Atan2 => |bound| bound.is_open() || bound.blame.is_decision(),
            Floor | Ceil | Round | Trunc | FloatSign => |bound| !bound.is_exact(),
            _ if prim.takes_floats() && !prim.gives_float() && prim != ToHalfBits => {
                |bound| !bound.is_exact()
            }
            _ => return false,
        };
        let lanes = self
            .shadows
            .bounds
            .get(self.instruction.result)
            .iter()
            .zip(self.registers.get(self.instruction.mask));
        lanes
            .into_iter()
            .any(|(bound, &running)| running != 0 && jumps(bound))
    }

    /// The same result moves the same way, as it would on a device.
    fn move_to_ends(&mut self, words: &mut [u32], seed: u32) {
        let (result, node) = (
            self.instruction.result,
            u64::from(self.instruction.site.node.0),
        );
        self.shadows.bounds.write(result, |plane, bounds| {
            bounds.extend(
                words
                    .iter_mut()
                    .zip(plane.get(result))
                    .map(|(word, &bound)| {
                        let radius = bound.radius_as(Measure::Float);
                        if !radius.is_finite() {
                            return bound;
                        }
                        let is_up =
                            seed == 0 || random(seed, node << 32 | u64::from(*word)) & 1 == 0;
                        if radius > 0.0 {
                            *word = (f32::from_bits(*word) + if is_up { radius } else { -radius })
                                .to_bits();
                        }
                        Bound {
                            peak: bound.peak,
                            ..Bound::EXACT
                        }
                    }),
            );
        });
    }

    /// Writes the result's bounds, and gives its words.
    #[inline(always)]
    fn each_lane<const N: usize>(&mut self, mut rule: impl FnMut([Near; N]) -> Near) -> Vec<u32> {
        let args: [Register; N] = std::array::from_fn(|position| self.instruction.args[position]);
        let count = self.registers.lanes();
        let values = args.map(|arg| &self.registers.get(arg)[..count]);
        let mut words = vec![0; count];
        self.shadows
            .bounds
            .write(self.instruction.result, |plane, results| {
                let bounds = args.map(|arg| &plane.get(arg)[..count]);
                results.extend(words.iter_mut().enumerate().map(|(lane, word)| {
                    let near = rule(std::array::from_fn(|at| Near {
                        bits: values[at][lane],
                        bound: bounds[at][lane],
                    }));
                    *word = near.bits;
                    near.bound
                }));
            });
        words
    }

    fn mark_lanes(&mut self, prim: Prim, words: &[u32]) {
        let count = self.instruction.args.len();
        let mut args = [Tracked::default(); 4];
        let mut marks = Vec::with_capacity(words.len());
        for (lane, &bits) in words.iter().enumerate() {
            for (position, arg) in args[..count].iter_mut().enumerate() {
                *arg = self.arg(position, lane);
            }
            marks.push(self.lane(lane).mark(prim, &args[..count], bits));
        }
        self.shadows
            .marks
            .write(self.instruction.result, |_, lanes| lanes.extend(marks));
    }

    pub(super) fn tag(&mut self) -> Ran {
        let (result, args) = (self.instruction.result, &self.instruction.args);
        let notes = &mut self.tracker.leeway.notes;
        self.shadows.bounds.copy(result, args[0]);
        if self.shadows.marks.is_blank(args[1]) {
            self.shadows.marks.copy(result, args[0]);
        } else {
            self.shadows.marks.write(result, |plane, lanes| {
                let pairs = plane.get(args[0]).iter().zip(plane.get(args[1]));
                lanes.extend(pairs.map(|(&own, &tag)| notes.union(own, tag)));
            });
        }
        Ran::NotYet
    }

    pub(super) fn doubt(&mut self) -> Ran {
        let open = Bound::open(Blame::decision(self.instruction.site.node, Measure::Whole));
        let count = self.registers.lanes();
        self.shadows
            .bounds
            .write(self.instruction.result, |_, lanes| {
                lanes.resize(count, open)
            });
        self.shadows.marks.clear(self.instruction.result);
        Ran::NotYet
    }

    /// The lanes that divide by zero, or have an index past the end.
    pub(super) fn suspect(&mut self, node: Id) -> Ran {
        let is_division = matches!(self.now.module[node].kind, Kind::Op(_));
        let fault = if is_division {
            Fault::DivisionByZero
        } else {
            Fault::PastEnd
        };
        let lanes: Vec<usize> = self.registers.running(self.instruction.args[0]).collect();
        let is_write = self.instruction.action == Action::Suspect(node, true);
        self.flag(node, is_write, lanes.into_iter().map(|lane| (lane, fault)));
        Ran::NotYet
    }

    /// Gives the result the marks of some faults. A write that is lost is a result by itself, unless
    /// its invocation only rounds the grid up.
    pub(super) fn flag(
        &mut self,
        node: Id,
        is_write: bool,
        faults: impl Iterator<Item = (usize, Fault)>,
    ) {
        self.shadows.clear(self.instruction.result);
        for (lane, fault) in faults {
            if is_write && self.now.is_spare(lane) {
                continue;
            }
            let mark = self.note(node, fault, lane);
            self.shadows.marks.set(self.instruction.result, lane, mark);
            if is_write {
                self.tracker.leeway.notes.reach(mark);
            }
        }
    }

    pub(super) fn pick(&mut self) -> Ran {
        self.shadows.clear(self.instruction.result);
        if self.shadows.are_clean(&self.instruction.args) {
            return Ran::NotYet;
        }
        for lane in 0..self.registers.lanes() {
            let index = self.arg(0, lane);
            let is_within = (index.near.bits as usize) < self.instruction.args.len() - 1;
            let part = if is_within {
                self.arg(1 + index.near.bits as usize, lane)
            } else {
                Tracked::default()
            };
            let mark = self.tracker.leeway.notes.union(part.mark, index.mark);
            self.set_result(
                lane,
                Tracked {
                    mark,
                    ..part.resting_on(index)
                },
            );
        }
        Ran::Yes
    }

    pub(super) fn put(&mut self) -> Ran {
        if self.shadows.are_clean(&self.instruction.args) {
            return Ran::NotYet;
        }
        let targets = &self.instruction.args[3..];
        for lane in 0..self.registers.lanes() {
            let [mask, index, value] = [0, 1, 2].map(|position| self.arg(position, lane));
            if !mask.may_run() {
                continue;
            }
            if let Some(&target) = targets.get(index.near.bits as usize) {
                let old = self.shadows.get(self.registers, target, lane);
                let new = self.lane(lane).prim(Prim::Select, &[mask, value, old]);
                self.shadows.set(self.registers, target, lane, new);
            }
            for &target in targets.iter().filter(|_| !index.is_exact()) {
                self.shadows
                    .bounds
                    .set(target, lane, Bound::open(index.near.bound.blame));
            }
        }
        Ran::Yes
    }

    pub(super) fn subgroup(&mut self, op: Op, scalar: Scalar, word: u8) -> Ran {
        self.shadows.clear(self.instruction.result);
        if self.shadows.are_clean(&self.instruction.args)
            && !scalar.is_float()
            && op != Op::SubgroupShuffle
        {
            return Ran::NotYet;
        }
        for members in &self.subgroups.members {
            let values: SmallVec<[Tracked; 32]> =
                members.iter().map(|&lane| self.arg(0, lane)).collect();
            let results = match op {
                Op::SubgroupShuffle => members
                    .iter()
                    .map(|&lane| self.shuffled(&values, lane))
                    .collect(),
                _ => combine(&mut self.lane(members[0]), op, scalar, word, &values),
            };
            for (&lane, result) in members.iter().zip(results) {
                self.set_result(lane, result);
            }
        }
        Ran::Yes
    }

    fn shuffled(&mut self, values: &[Tracked], lane: usize) -> Tracked {
        let source = self.arg(1, lane);
        let value = values
            .get(source.near.bits as usize)
            .copied()
            .unwrap_or_else(|| {
                let is_running = self.registers.get(self.instruction.mask)[lane] != 0;
                let node = self.instruction.site.node;
                Tracked {
                    mark: if is_running {
                        self.note(node, Fault::Undefined, lane)
                    } else {
                        0
                    },
                    ..Tracked::default()
                }
            });
        value.resting_on(source)
    }

    /// An extension's floats are open, unless it says how accurate they are.
    pub(super) fn opaque(&mut self, id: Id) -> Ran {
        let module = self.now.module;
        let Kind::Opaque(extension, memory) = module[id].kind else {
            return Ran::NotYet;
        };
        let extension = &module.extensions[extension as usize];
        let operands = self.instruction.args.len() - module[id].ty.words();
        let results = &self.instruction.args[operands..];
        let types = extension
            .params()
            .iter()
            .map(|param| param.1)
            .chain([module[id].ty]);
        let has_floats = types
            .chain(memory.map(|memory| module[memory].element.ty()))
            .any(|ty| ty.holds(Scalar::F32) || ty.holds(Scalar::F16));
        let own = Blame::decision(id, Measure::Float);
        for lane in 0..self.registers.lanes() {
            let args: Vec<Tracked> = (0..operands)
                .map(|position| self.arg(position, lane))
                .collect();
            let (words, radii): (Vec<u32>, Vec<f32>) = args[1..]
                .iter()
                .map(|arg| (arg.near.bits, arg.near.bound.radius_as(Measure::Float)))
                .unzip();
            let widest = args
                .iter()
                .map(|arg| arg.near.bound)
                .fold(Bound::EXACT, Bound::wider);
            let mut bound = match extension.radius(&words, &radii) {
                Some(radius) if args[0].is_exact() => Bound::new(radius, own),
                _ if !widest.is_exact() => Bound::open(widest.blame),
                _ if has_floats => Bound::open(own),
                _ => Bound::EXACT,
            };
            if let Some(memory) = memory.filter(|_| args[0].may_run()) {
                let doubt = self.doubt_at(memory, args[1].near.bits as usize);
                bound = self.update_element(memory, args[1], doubt.unwrap_or(bound));
            }
            let mark = args.iter().fold(0, |mark, arg| {
                self.tracker.leeway.notes.union(mark, arg.mark)
            });
            for &result in results {
                self.shadows.bounds.set(result, lane, bound);
                self.shadows.marks.set(result, lane, mark);
            }
        }
        Ran::NotYet
    }
}

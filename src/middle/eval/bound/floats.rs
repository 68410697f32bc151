//! The bounds of float arithmetic, comparisons and conversions.

use super::{Blame, Bound, Measure, Near, Site, functions, integers};
use crate::ir::Op;
use crate::ir::value::round_to_half;
use crate::middle::eval::Prim;

/// A device may round to either neighbour, and the CPU rounds to the nearer.
const ROUNDINGS: f32 = 1.5;
/// Past about this many terms, the roundings of a sum are taken to be independent, and its bound
/// grows with the root of its length. The CPU's own drift is still counted in full.
const WORST_CASE_TERMS: f32 = 256.0;
const EARLIER_TERMS: f32 = 6.0;
/// A compiler may multiply two small factors together first, and lose them as a subnormal.
const SMALL_FACTOR: f32 = 1e-15;
const SMALL_PRODUCT: f32 = 1e-30;
/// The other side of a choice or a step is at the very end of its bound, and later roundings must
/// not carry it past.
pub(super) const ROUNDED_UP: f32 = 1.01;

const HALF: Precision = Precision {
    epsilon: 1.0 / 1024.0,
    tiny: 1.0 / 16384.0,
    spare_bits: 0x1fff,
};
const FULL: Precision = Precision {
    epsilon: f32::EPSILON,
    tiny: f32::MIN_POSITIVE,
    spare_bits: 0,
};

#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub epsilon: f32,
    /// What is smaller may be flushed to zero.
    pub tiny: f32,
    /// Those of an `f32` that it lacks.
    spare_bits: u32,
}

/// A float operand.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: f32,
    pub radius: f32,
    pub blame: Blame,
}

impl Site {
    #[inline(always)]
    pub(super) fn precision(self) -> Precision {
        if self.is_half { HALF } else { FULL }
    }

    #[inline(always)]
    pub(super) fn operand(self, near: Near) -> Operand {
        let value = near.float();
        let flushed = if value.abs() < self.precision().tiny {
            value.abs()
        } else {
            0.0
        };
        let radius = larger(near.bound.radius_as(Measure::Float), flushed);
        let is_own = near.bound.is_exact();
        let blame = if is_own {
            Blame::new(self.node, 0, Measure::Float)
        } else {
            near.bound.blame
        };
        Operand {
            value,
            radius,
            blame,
        }
    }

    /// The bound of a result, of which `carried` comes from its operands, and most of that from
    /// `source`. The rest is the operation's `own`.
    #[cfg_attr(not(target_arch = "wasm32"), inline(always))]
    pub(super) fn result(self, value: f32, source: Operand, carried: f32, own: f32) -> Bound {
        if !value.is_finite() {
            // Unless an operand is far from sure, every device overflows.
            let is_sure = source.radius <= source.value.abs() / 1024.0 || source.radius == 0.0;
            return if is_sure {
                Bound::EXACT
            } else {
                Bound::open(source.blame)
            };
        }
        let radius = carried + own;
        let exponent = |x: f32| (x.to_bits() >> 23 & 0xff) as i32;
        let before = (exponent(source.radius) - exponent(source.value)).max(-23);
        let gain = (exponent(radius) - exponent(value) - before).clamp(0, 40) as u32;
        let is_mine = !source.radius.is_infinite() && (own > carried || gain > source.blame.gain());
        let blame = if is_mine {
            Blame::new(self.node, gain, Measure::Float)
        } else {
            source.blame
        };
        Bound::new(radius, blame.measuring(Measure::Float))
    }

    /// The blame for a step that may go either way.
    fn decision(self, source: Operand, measure: Measure) -> Blame {
        let is_decided_before = source.radius.is_infinite() || source.blame.is_decision();
        if is_decided_before {
            source.blame.measuring(measure)
        } else {
            Blame::decision(self.node, measure)
        }
    }
}

impl Operand {
    /// The least and the greatest that it may be.
    pub fn ends(self) -> [f32; 2] {
        match self.radius {
            f32::INFINITY => [f32::NEG_INFINITY, f32::INFINITY],
            radius => [self.value - radius, self.value + radius],
        }
    }

    pub fn wider(self, other: Operand) -> Operand {
        if other.radius > self.radius {
            other
        } else {
            self
        }
    }
}

/// Without the care for NaN that makes `max` slow.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Nothing times anything is nothing, even if that is infinite.
#[inline(always)]
pub(super) fn times(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// The value of the lowest bit that is set in an exact float, or in any of its terms.
fn lowest_bit(near: Near) -> f32 {
    let size = near.float().abs();
    match size.to_bits() {
        _ if near.bound.drift != 0.0 => near.bound.drift.abs(),
        0 => f32::INFINITY,
        bits if bits << 9 == 0 => size,
        bits => size - f32::from_bits(bits & (bits - 1)),
    }
}

/// How far the further of two ends is from a value. It is open if either is not a number.
pub(super) fn spread(value: f32, ends: [f32; 2]) -> f32 {
    let distance = |end: f32| {
        if end == value {
            0.0
        } else {
            (end - value).abs()
        }
    };
    let [low, high] = ends.map(distance);
    if low.is_nan() || high.is_nan() {
        f32::INFINITY
    } else {
        low.max(high)
    }
}

#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
pub(crate) fn sum(site: Site, left: Near, right: Near) -> Near {
    let (a, b, precision) = (site.operand(left), site.operand(right), site.precision());
    let value = a.value + b.value;
    let bits = value.to_bits();
    let of_b = value - a.value;
    let error = (a.value - (value - of_b)) + (b.value - of_b);
    let (peak_a, peak_b) = (left.bound.peak, right.bound.peak);
    let earlier = larger(peak_a.abs(), peak_b.abs());
    let peak = larger(
        larger(earlier, value.abs()),
        larger(a.value.abs(), b.value.abs()),
    );
    let carried = a.radius + b.radius;
    let is_flushed = value != 0.0 && value.abs() < precision.tiny;
    if carried == 0.0 && error == 0.0 && bits & precision.spare_bits == 0 && !is_flushed {
        // Terms on this grid add up exactly in any order whose partial sums stay near the peak.
        let grid = peak * (8.0 * precision.epsilon / f32::EPSILON);
        let unit = lowest_bit(left).min(lowest_bit(right));
        if (unit.is_infinite() || (unit + grid) - grid == unit) && peak_a >= 0.0 && peak_b >= 0.0 {
            return Near {
                bits,
                bound: Bound {
                    peak,
                    drift: unit,
                    ..Bound::EXACT
                },
            };
        } else if earlier == 0.0 {
            return Near {
                bits,
                bound: Bound {
                    peak: -peak,
                    ..Bound::EXACT
                },
            };
        }
    }
    let worst = ROUNDINGS * precision.epsilon * peak;
    let share = WORST_CASE_TERMS * worst / carried;
    let drift_of = |near: Near| {
        if near.bound.is_exact() {
            0.0
        } else {
            near.bound.drift
        }
    };
    let (drift_a, drift_b) = (drift_of(left), drift_of(right));
    let drift = drift_a + drift_b + error;
    let drifted = 2.0 * (drift.abs() - drift_a.abs() - drift_b.abs());
    // In another order, the terms that have been exact so far are rounded too.
    let was_exact = |near: Near| near.bound.is_exact() && near.bound.peak != 0.0;
    let roundings = if was_exact(left) || was_exact(right) {
        EARLIER_TERMS
    } else {
        1.0
    };
    let own = roundings * worst * if share < 1.0 { share } else { 1.0 }
        + if is_flushed { precision.tiny } else { 0.0 };
    let bound = site.result(value, a.wider(b), carried, own + drifted);
    Near {
        bits,
        bound: if value.is_finite() {
            Bound {
                peak,
                drift,
                ..bound
            }
        } else {
            bound
        },
    }
}

#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
pub(crate) fn product(site: Site, left: Near, right: Near) -> Near {
    let (a, b, precision) = (site.operand(left), site.operand(right), site.precision());
    let value = a.value * b.value;
    let bits = value.to_bits();
    let (from_a, from_b) = (
        times(a.radius, b.value.abs() + b.radius),
        times(b.radius, a.value.abs()),
    );
    let is_small = |x: f32| x != 0.0 && x.abs() < SMALL_FACTOR;
    let is_flushed = (value.abs() < precision.tiny && a.value != 0.0 && b.value != 0.0)
        || (value.abs() < SMALL_PRODUCT && (is_small(a.value) || is_small(b.value)));
    // Multiplied out, a sum stays exact only with a factor of few bits.
    let may_spread = |sum: Near, factor: Near| sum.bound.peak != 0.0 && factor.bits & 0xfff != 0;
    let is_exact = from_a + from_b == 0.0
        && !may_spread(left, right)
        && !may_spread(right, left)
        && f64::from(a.value) * f64::from(b.value) == f64::from(value)
        && bits & precision.spare_bits == 0
        && !is_flushed;
    if is_exact {
        return Near::exact(bits);
    }
    // A compiler may multiply out a sum.
    let size = larger(
        value.abs(),
        larger(
            left.bound.peak.abs() * b.value.abs(),
            right.bound.peak.abs() * a.value.abs(),
        ),
    );
    let own = ROUNDINGS * precision.epsilon * size
        + if is_flushed {
            value.abs() + precision.tiny
        } else {
            0.0
        };
    Near {
        bits,
        bound: site.result(
            value,
            if from_b > from_a { b } else { a },
            from_a + from_b,
            own,
        ),
    }
}

/// A compiler may divide each term of a sum, of which `peak` is the largest.
fn quotient(site: Site, a: Operand, peak: f32, b: Operand, value: f32) -> Bound {
    let Precision { epsilon, tiny, .. } = site.precision();
    let divisor = b.value.abs();
    if b.radius >= divisor && b.radius > 0.0 {
        return Bound::open(if b.radius.is_infinite() {
            b.blame
        } else {
            site.decision(b, Measure::Float)
        });
    }
    let from_b = times(value.abs(), b.radius);
    let is_flushed =
        a.value != 0.0 && (value.abs() < tiny || (divisor > 1.0 / tiny && divisor.is_finite()));
    // A device multiplies by the reciprocal, and that of a power of two is exact.
    let is_scaling = b.radius == 0.0 && b.value.to_bits() << 9 == 0;
    let ulps = Op::Div.accuracy().map_or(0.0, |accuracy| accuracy.ulps) + 0.5;
    let own = match () {
        _ if is_flushed => value.abs() + tiny,
        _ if is_scaling => 0.0,
        _ => ulps * epsilon * value.abs().max(peak.abs() / divisor),
    };
    site.result(
        value,
        if from_b > a.radius { b } else { a },
        (a.radius + from_b) / (divisor - b.radius),
        own,
    )
}

/// To the nearest `f16`. Within an operation on `f16`, that rounding has been counted already.
fn narrowed(site: Site, near: Near, value: f32) -> Bound {
    let x = site.operand(near);
    let size = x.value.abs() + x.radius;
    let own = match () {
        _ if value.is_finite() && round_to_half(size).is_infinite() => f32::INFINITY,
        _ if site.is_half && value.is_finite() => return near.bound,
        _ if size > 0.0 && value.abs() < HALF.tiny => HALF.tiny,
        _ if x.radius == 0.0 && value == x.value => 0.0,
        _ => ROUNDINGS * HALF.epsilon * size,
    };
    site.result(value, x, x.radius, own)
}

fn from_integer(prim: Prim, site: Site, args: &[Near], value: f32) -> Bound {
    let is_signed = prim == Prim::SignedToFloat;
    let radius = match args {
        [only] if integers::ends(*only, is_signed).is_some() => only.bound.radius,
        _ if args.iter().all(|arg| arg.bound.is_exact()) => 0.0,
        _ => f32::INFINITY,
    };
    let is_held = value.abs() + radius < 16_777_216.0;
    // A `u64` is converted a word at a time.
    let own = if is_held {
        0.0
    } else {
        ROUNDINGS * args.len() as f32 * f32::EPSILON * value.abs()
    };
    let source = args[0].bound.wider(args[args.len() - 1].bound);
    let blame = if radius > 0.0 {
        source.blame
    } else {
        Blame::new(site.node, 0, Measure::Float)
    };
    Bound::new(radius + own, blame.measuring(Measure::Float))
}

pub(super) fn bound(prim: Prim, site: Site, args: &[Near], bits: u32) -> Bound {
    use Prim::*;
    let value = f32::from_bits(bits);
    let (a, b) = (site.operand(args[0]), site.operand(args[args.len() - 1]));
    let at_ends = || a.ends().map(|end| prim.on(&[end.to_bits()]));
    let carried =
        |radius: f32, source: Operand| Bound::new(radius, source.blame.measuring(Measure::Float));
    match prim {
        FloatAdd => sum(site, args[0], args[1]).bound,
        FloatSub => sum(site, args[0], args[1].negated()).bound,
        FloatMul => product(site, args[0], args[1]).bound,
        FloatDiv => quotient(site, a, args[0].bound.peak, b, value),
        FloatNegate if a.radius == args[0].bound.radius => args[0].negated().bound,
        FloatNegate | FloatAbs => carried(a.radius, a),
        FloatMin | FloatMax if a.radius + b.radius == 0.0 => Bound::EXACT,
        FloatMin | FloatMax => {
            let ends =
                [0, 1].map(|end| f32::from_bits(prim.on(&[a, b].map(|x| x.ends()[end].to_bits()))));
            carried(spread(value, ends), a.wider(b))
        }
        Either => carried(spread(value, b.ends()).max(a.radius), a.wider(b)),
        FloatEq | FloatNe | FloatLt | FloatLe => {
            let reach = a.radius + b.radius;
            let is_close =
                reach.is_infinite() || (reach > 0.0 && (a.value - b.value).abs() <= reach);
            Bound::new(is_close.into(), site.decision(a.wider(b), Measure::Truth))
        }
        IsNan | IsInf | IsFinite => {
            let may_overflow = a.radius > 0.0 && !(a.value.abs() + a.radius).is_finite();
            Bound::new(may_overflow.into(), site.decision(a, Measure::Truth))
        }
        ToFloat | SignedToFloat | WideToFloat => from_integer(prim, site, args, value),
        RoundToHalf => narrowed(site, args[0], value),
        // The bits of an `f16` keep the radius of its value.
        FromHalfBits => {
            let flushed = if value.abs() < HALF.tiny {
                value.abs()
            } else {
                0.0
            };
            let radius = args[0].bound.radius_as(Measure::Float).max(flushed);
            carried(radius, a)
        }
        Ldexp if args[1].bound.is_exact() => {
            let scaled = f32::from_bits(prim.on(&[a.radius.to_bits(), args[1].bits]));
            let is_flushed =
                a.value != 0.0 && (value.abs() < FULL.tiny || args[1].bits.cast_signed() < -126);
            site.result(
                value,
                a,
                scaled,
                if is_flushed {
                    value.abs() + FULL.tiny
                } else {
                    0.0
                },
            )
        }
        Ldexp => Bound::open(args[1].bound.blame),
        Floor | Ceil | Round | Trunc | FloatSign | ToHalfBits | FloatToUnsigned | FloatToSigned
        | FloatToWideLow | FloatToWideHigh
            if a.radius == 0.0 =>
        {
            Bound::EXACT
        }
        Floor | Ceil | Round | Trunc | FloatSign => Bound::new(
            spread(value, at_ends().map(f32::from_bits)) * ROUNDED_UP,
            site.decision(a, Measure::Float),
        ),
        ToHalfBits => carried(
            spread(round_to_half(a.value), a.ends().map(round_to_half)),
            a,
        ),
        FloatToUnsigned | FloatToSigned => {
            let [low, high] = at_ends();
            let distance = bits.wrapping_sub(low).max(high.wrapping_sub(bits));
            let radius = if a.radius.is_finite() {
                distance as f32
            } else {
                f32::INFINITY
            };
            Bound::new(radius, site.decision(a, Measure::Whole))
        }
        FloatToWideLow | FloatToWideHigh => {
            let [low, high] = a.ends().map(|end| end as u64);
            if low == high {
                Bound::EXACT
            } else {
                Bound::open(site.decision(a, Measure::Whole))
            }
        }
        _ => functions::bound(prim, site, args, value),
    }
}

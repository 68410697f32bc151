//! The bounds of integer operations and of choices, where an operand is not exact.

use super::floats::ROUNDED_UP;
use super::{Bound, Measure, Near};
use crate::middle::eval::Prim;

/// The least and the greatest that an integer may be, unless it is open or may wrap.
pub(super) fn ends(near: Near, is_signed: bool) -> Option<[u32; 2]> {
    if near.bound.blame.measure() == Measure::Truth {
        return Some([0, 1]);
    }
    let radius = near.bound.radius_as(Measure::Whole).ceil();
    let (radius, flip) = (
        (radius < 2e9).then_some(radius as u32)?,
        u32::from(is_signed) << 31,
    );
    let ordered = near.bits ^ flip;
    Some([
        ordered.checked_sub(radius)? ^ flip,
        ordered.checked_add(radius)? ^ flip,
    ])
}

/// How far apart two words are, the short way round.
fn distance(a: u32, b: u32) -> f32 {
    let steps = a.wrapping_sub(b).cast_signed().unsigned_abs();
    if steps < 1 << 24 {
        steps as f32
    } else {
        f32::INFINITY
    }
}

fn is_truth(near: &Near) -> bool {
    near.bound.blame.measure() == Measure::Truth || (near.bound.is_exact() && near.bits <= 1)
}

#[inline(always)]
pub(crate) fn choice(condition: Near, then: Near, otherwise: Near) -> Near {
    let (chosen, other) = if condition.bits != 0 {
        (then, otherwise)
    } else {
        (otherwise, then)
    };
    if condition.bound.is_exact() {
        chosen
    } else {
        either(condition, chosen, other)
    }
}

/// A bound that holds both sides. A word does not say what it is, so only a radius can show it to
/// be a float.
fn either(condition: Near, chosen: Near, other: Near) -> Near {
    let widest = chosen.bound.wider(other.bound);
    let (measure, gap) = match widest.blame.measure() {
        Measure::Float if !widest.is_exact() => (
            Measure::Float,
            (chosen.float() - other.float()).abs() * ROUNDED_UP,
        ),
        _ if is_truth(&chosen) && is_truth(&other) => {
            (Measure::Truth, distance(chosen.bits, other.bits))
        }
        _ => (Measure::Whole, distance(chosen.bits, other.bits)),
    };
    let counted = if measure == Measure::Truth {
        Measure::Whole
    } else {
        measure
    };
    let [own, others] = [chosen, other].map(|side| side.bound.radius_as(counted));
    let radius = if gap.is_nan() {
        f32::INFINITY
    } else {
        own.max(gap + others)
    };
    let blame = if gap > widest.radius {
        condition.bound.blame
    } else {
        widest.blame
    };
    let radius = if measure == Measure::Truth {
        radius.min(1.0)
    } else {
        radius
    };
    let peak = chosen.bound.peak.abs().max(other.bound.peak.abs());
    Near {
        bits: chosen.bits,
        bound: Bound {
            peak,
            ..Bound::new(radius, blame.measuring(measure))
        },
    }
}

pub(super) fn bound(prim: Prim, args: &[Near], bits: u32) -> Bound {
    use Prim::*;
    let blame = args
        .iter()
        .map(|arg| arg.bound)
        .fold(Bound::EXACT, Bound::wider)
        .blame;
    let whole = |radius: f32| Bound::new(radius, blame.measuring(Measure::Whole));
    let truth = |radius: f32| Bound::new(radius.min(1.0), blame.measuring(Measure::Truth));
    let (a, b) = (args[0], args[args.len() - 1]);
    let [radius_a, radius_b] = [a, b].map(|near| near.bound.radius_as(Measure::Whole));
    let exact = [a, b]
        .into_iter()
        .find(|near| near.bound.is_exact())
        .map(|near| near.bits);
    // For an operation that never falls as an operand rises, or never rises.
    let over_corners = |is_signed: bool| {
        let (Some(lefts), Some(rights)) = (ends(a, is_signed), ends(b, is_signed)) else {
            return f32::INFINITY;
        };
        let corners = lefts
            .into_iter()
            .flat_map(|left| rights.map(|right| prim.on(&[left, right])));
        corners
            .map(|corner| distance(corner, bits))
            .fold(0.0, f32::max)
    };
    match prim {
        And | AndNot | Or | Xor if args.iter().all(is_truth) => truth(over_corners(false)),
        And if exact == Some(1) => truth(1.0),
        And if let Some(mask) = exact => {
            whole(distance(mask, 0).max(if mask >> 31 == 0 { 0.0 } else { f32::INFINITY }))
        }
        AndNot if a.bound.is_exact() && a.bits <= 1 => truth(a.bits as f32),
        Add | Sub => whole(radius_a + radius_b),
        Mul if exact == Some(0) => Bound::EXACT,
        Mul if let Some(factor) = exact => whole((radius_a + radius_b) * distance(factor, 0)),
        Shl if b.bound.is_exact() => whole(radius_a * (1u32 << (b.bits % 32)) as f32),
        Min | Max | SignedMin | SignedMax | SignedAbs => {
            whole(radius_a.max(radius_b).max(wraps(prim, args)))
        }
        Div | Shr if b.bound.is_exact() => whole(over_corners(false)),
        SignedShr if b.bound.is_exact() => whole(over_corners(true)),
        Rem if b.bound.is_exact() => whole(distance(b.bits, 0)),
        Lt | Le => truth(over_corners(false)),
        SignedLt | SignedLe => truth(over_corners(true)),
        Eq | Ne => truth(f32::from(distance(a.bits, b.bits) <= radius_a + radius_b)),
        WideLt => truth(1.0),
        Insert if let Some(radius) = in_bytes(args) => {
            Bound::new(radius, blame.measuring(Measure::Bytes))
        }
        _ => Bound::open(blame),
    }
}

/// Infinite if an operand may pass from one end of its order to the other.
fn wraps(prim: Prim, args: &[Near]) -> f32 {
    let is_signed = !matches!(prim, Prim::Min | Prim::Max);
    if args.iter().all(|&arg| ends(arg, is_signed).is_some()) {
        0.0
    } else {
        f32::INFINITY
    }
}

/// The radius of each byte, where a byte is put into a word of them.
fn in_bytes(args: &[Near]) -> Option<f32> {
    let &[word, byte, offset, count] = args else {
        return None;
    };
    let is_byte = offset.bound.is_exact()
        && count.bound.is_exact()
        && offset.bits % 8 == 0
        && count.bits == 8;
    is_byte.then(|| {
        word.bound
            .radius_as(Measure::Bytes)
            .max(byte.bound.radius_as(Measure::Whole))
    })
}

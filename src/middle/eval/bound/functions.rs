//! The bounds of powers and angles: by their accuracy in the operator table, or else by the formula
//! from which WGSL has them inherit one.

use super::floats::{Operand, spread, times};
use super::{Bound, Measure, Near, Site};
use crate::ir::Op;
use crate::middle::eval::{Machine, Prim};

pub(super) fn bound(prim: Prim, mut site: Site, args: &[Near], value: f32) -> Bound {
    let x = site.operand(args[0]);
    let Some(op) = measured(prim) else {
        let (near, source) = match prim {
            Prim::Pow if x.value <= x.radius => return at_small_base(site, args, value),
            _ => (inherited(&mut site, prim, args), x),
        };
        let formula = site.operand(near);
        return match () {
            _ if !value.is_finite() => site.result(value, source, 0.0, 0.0),
            _ => Bound::new(
                spread(value, formula.ends()),
                formula.blame.measuring(Measure::Float),
            ),
        };
    };
    let (source, carried) = match prim {
        Prim::Atan2 => angle(x, site.operand(args[1])),
        _ if x.radius == 0.0 => (x, 0.0),
        Prim::Sin | Prim::Cos if x.radius.is_finite() => (x, x.radius.min(2.0)),
        _ => (
            x,
            spread(
                value,
                x.ends()
                    .map(|end| f32::from_bits(prim.on(&[end.to_bits()]))),
            ),
        ),
    };
    site.result(
        value,
        source,
        carried,
        own_error(op, site, x, value.abs() + carried),
    )
}

/// The operator whose row has a primitive's accuracy.
fn measured(prim: Prim) -> Option<Op> {
    macro_rules! same_name {
        ($($name:ident)*) => { match prim { $(Prim::$name => Some(Op::$name),)* _ => None } };
    }
    same_name!(Sqrt Exp Exp2 Log Log2 Sin Cos Asin Acos Atan Atan2 Tanh)
}

fn own_error(op: Op, site: Site, x: Operand, size: f32) -> f32 {
    let Some(accuracy) = op.accuracy() else {
        return 0.0;
    };
    let (precision, operand) = (site.precision(), x.value.abs() + x.radius);
    // The CPU's own result may be a unit off, too.
    let ulps = 1.0 + accuracy.ulps + times(accuracy.ulps_per_unit, operand);
    let is_flushed = size < precision.tiny && x.value != 0.0;
    times(ulps * precision.epsilon, size)
        + accuracy.absolute
        + times(accuracy.absolute_per_unit, operand)
        + if is_flushed { precision.tiny } else { 0.0 }
}

/// How far the angle of a point may move. Along the negative x axis it jumps, and WGSL promises
/// nothing where y is zero: SwiftShader takes -0 to be on that axis.
fn angle(y: Operand, x: Operand) -> (Operand, f32) {
    let (reach, distance) = (y.radius + x.radius, y.value.hypot(x.value));
    let may_jump = y.value.abs() <= y.radius && (x.value < x.radius || y.value.is_sign_negative());
    let carried = match () {
        _ if may_jump || reach > distance / 2.0 => f32::INFINITY,
        _ => times(2.0 * reach, 1.0 / distance),
    };
    (y.wider(x), carried)
}

/// A power of a base that may be zero, or that is negative.
fn at_small_base(mut site: Site, args: &[Near], value: f32) -> Bound {
    let base = site.operand(args[0]);
    if base.radius == 0.0 && base.value == 0.0 {
        let exponent = site.operand(args[1]);
        return if exponent.value.abs() > exponent.radius {
            Bound::EXACT
        } else {
            site.result(value, exponent, times(exponent.radius, f32::INFINITY), 0.0)
        };
    } else if -base.value <= base.radius {
        return Bound::open(base.blame);
    }
    // WGSL defines nothing here. A device that follows the CPU does so as nearly as elsewhere.
    site.prim(Prim::Pow, &[args[0].negated(), args[1]]).bound
}

fn inherited(m: &mut Site, prim: Prim, args: &[Near]) -> Near {
    use Prim::*;
    let (x, y) = (args[0], args[args.len() - 1]);
    let [half, one] = [0.5, 1.0].map(|number| m.float(number));
    let mut on = |prim, args: &[Near]| m.prim(prim, args);
    match prim {
        Fma => {
            let scaled = on(FloatMul, &args[..2]);
            on(FloatAdd, &[scaled, y])
        }
        FloatRem => {
            let ratio = on(FloatDiv, args);
            let whole = on(Trunc, &[ratio]);
            let taken = on(FloatMul, &[y, whole]);
            on(FloatSub, &[x, taken])
        }
        Pow => {
            let logarithm = on(Log2, &[x]);
            let exponent = on(FloatMul, &[y, logarithm]);
            on(Exp2, &[exponent])
        }
        Tan => {
            let sides = [on(Sin, args), on(Cos, args)];
            on(FloatDiv, &sides)
        }
        Sinh | Cosh => {
            let powers = [on(Exp, args), on(Exp, &[x.negated()])];
            let twice = on(if prim == Sinh { FloatSub } else { FloatAdd }, &powers);
            on(FloatMul, &[twice, half])
        }
        Asinh | Acosh => {
            let square = on(FloatMul, &[x, x]);
            let moved = on(
                if prim == Asinh { FloatAdd } else { FloatSub },
                &[square, one],
            );
            let root = on(Sqrt, &[moved]);
            let both = on(FloatAdd, &[x, root]);
            on(Log, &[both])
        }
        Atanh => {
            let sides = [on(FloatAdd, &[one, x]), on(FloatSub, &[one, x])];
            let ratio = on(FloatDiv, &sides);
            let twice = on(Log, &[ratio]);
            on(FloatMul, &[twice, half])
        }
        _ => unreachable!("every other float primitive has a rule of its own"),
    }
}

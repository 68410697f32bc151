//! Breaks operations on vectors, matrices and `u64` into primitives.

use smallvec::{SmallVec, smallvec};

use super::Prim;
use super::packing::packing;
use crate::ir::{Op, Rule, Scalar, Type};
use crate::middle::typed::{Id, Kind, Module};

pub(crate) trait Machine {
    type Word: Copy;
    fn constant(&mut self, bits: u32) -> Self::Word;
    fn prim(&mut self, prim: Prim, args: &[Self::Word]) -> Self::Word;

    fn float(&mut self, value: f32) -> Self::Word {
        self.constant(value.to_bits())
    }

    /// A float for which devices have another formula too. Only bounds need that one.
    fn either(
        &mut self,
        word: Self::Word,
        _other: impl FnOnce(&mut Self) -> Self::Word,
    ) -> Self::Word {
        word
    }
}

pub(crate) type Value<M> = SmallVec<[<M as Machine>::Word; 4]>;

/// The words of a pure operator, conversion, constructor or swizzle, from those of its operands.
pub(crate) fn expand<M: Machine>(
    m: &mut M,
    module: &Module,
    id: Id,
    args: &[Value<M>],
) -> Value<M> {
    let mut value = at_full_precision(m, module, id, args);
    // An `f16` is worked out as an `f32`, and rounded once.
    if module[id].ty.scalar == Scalar::F16 && module.may_round(id) {
        for word in &mut value {
            *word = m.prim(Prim::RoundToHalf, &[*word]);
        }
    }
    value
}

fn at_full_precision<M: Machine>(
    m: &mut M,
    module: &Module,
    id: Id,
    args: &[Value<M>],
) -> Value<M> {
    let widened = |ty: Type| {
        if ty.scalar == Scalar::F16 {
            ty.of(Scalar::F32)
        } else {
            ty
        }
    };
    let ty = widened(module[id].ty);
    let arg_type = |position: usize| widened(module[module.operands(id)[position]].ty);
    match module[id].kind {
        Kind::Swizzle(picks) => picks[..ty.words()]
            .iter()
            .map(|&pick| args[0][usize::from(pick)])
            .collect(),
        Kind::Construct => args
            .iter()
            .flatten()
            .copied()
            .cycle()
            .take(ty.words())
            .collect(),
        Kind::Convert => {
            let from = arg_type(0).scalar;
            args[0]
                .chunks(from.words())
                .flat_map(|words| convert(m, from, ty.scalar, words))
                .collect()
        }
        Kind::Op(Op::Choose | Op::Pick) => {
            let words = args[0].iter().cycle().zip(args[1].iter().zip(&args[2]));
            words
                .map(|(&condition, (&a, &b))| m.prim(Prim::Select, &[condition, a, b]))
                .collect()
        }
        Kind::Op(Op::Mul) if arg_type(0).is_matrix() || arg_type(1).is_matrix() => {
            product(m, [arg_type(0), arg_type(1)], &args[0], &args[1])
        }
        Kind::Op(op) if matches!(op.rule(), Rule::Exact(..)) => packing(m, op, ty, args),
        Kind::Op(op) if arg_type(0).scalar == Scalar::U64 => wide_op(m, op, args),
        Kind::Op(op) if matches!(op.rule(), Rule::Reduce(_) | Rule::Special) => {
            geometry(m, op, arg_type(0), args)
        }
        Kind::Op(op) => each(
            m,
            op,
            arg_type(0).scalar,
            &args
                .iter()
                .map(|arg| &arg[..])
                .collect::<SmallVec<[_; 4]>>(),
        ),
        _ => args[0].clone(),
    }
}

/// Applies an operator to each component. A single word stands for itself in every component.
pub(super) fn each<M: Machine>(m: &mut M, op: Op, scalar: Scalar, args: &[&[M::Word]]) -> Value<M> {
    let component = |at: usize| {
        args.iter()
            .map(|arg| arg[at % arg.len()])
            .collect::<Value<M>>()
    };
    (0..args[0].len())
        .map(|at| scalar_op(m, op, scalar, &component(at)))
        .collect()
}

/// An operator on 32-bit scalars.
pub(crate) fn scalar_op<M: Machine>(
    m: &mut M,
    op: Op,
    scalar: Scalar,
    args: &[M::Word],
) -> M::Word {
    if let Some(prim) = direct(op, scalar) {
        return m.prim(prim, args);
    }
    let a = args[0];
    let on = |m: &mut M, op, args: &[M::Word]| scalar_op(m, op, scalar, args);
    let with = |m: &mut M, op, a, value: f32| {
        let value = m.float(value);
        on(m, op, &[a, value])
    };
    match op {
        Op::Gt => on(m, Op::Lt, &[args[1], a]),
        Op::Ge => on(m, Op::Le, &[args[1], a]),
        Op::Negate => {
            let zero = m.constant(0);
            m.prim(Prim::Sub, &[zero, a])
        }
        Op::Not | Op::BitNot => {
            let bits = m.constant(if op == Op::Not { 1 } else { u32::MAX });
            m.prim(Prim::Xor, &[a, bits])
        }
        Op::Clamp => {
            let raised = on(m, Op::Max, &args[..2]);
            on(m, Op::Min, &[raised, args[2]])
        }
        Op::AbsDiff => {
            let ends = [on(m, Op::Max, args), on(m, Op::Min, args)];
            on(m, Op::Sub, &ends)
        }
        Op::Fract => {
            let whole = m.prim(Prim::Floor, args);
            on(m, Op::Sub, &[a, whole])
        }
        Op::Saturate => {
            let raised = with(m, Op::Max, a, 0.0);
            with(m, Op::Min, raised, 1.0)
        }
        // As a difference, since a device may regroup it as one.
        Op::Step => {
            let reached = on(m, Op::Le, args);
            let is_below = on(m, Op::Not, &[reached]);
            let terms = [m.float(1.0), m.prim(Prim::ToFloat, &[is_below])];
            m.prim(Prim::FloatSub, &terms)
        }
        Op::Smoothstep => {
            let along = [on(m, Op::Sub, &[args[2], a]), on(m, Op::Sub, &[args[1], a])];
            let ratio = on(m, Op::Div, &along);
            let t = on(m, Op::Saturate, &[ratio]);
            let slope = with(m, Op::Mul, t, -2.0);
            let factors = [on(m, Op::Mul, &[t, t]), with(m, Op::Add, slope, 3.0)];
            on(m, Op::Mul, &factors)
        }
        Op::Mix => {
            let one = m.float(1.0);
            let rest = on(m, Op::Sub, &[one, args[2]]);
            let weighted = dot(m, scalar, &args[..2], &[rest, args[2]]);
            m.either(weighted, |m| {
                let gap = on(m, Op::Sub, &[args[1], a]);
                on(m, Op::Fma, &[gap, args[2], a])
            })
        }
        Op::InverseSqrt => {
            let parts = [m.float(1.0), m.prim(Prim::Sqrt, args)];
            on(m, Op::Div, &parts)
        }
        Op::Degrees | Op::Radians => {
            let factors = [1f32.to_degrees(), 1f32.to_radians()];
            let is_radians = op == Op::Radians;
            let scaled = with(m, Op::Mul, a, factors[usize::from(is_radians)]);
            m.either(scaled, |m| {
                with(m, Op::Div, a, factors[usize::from(!is_radians)])
            })
        }
        _ => unreachable!("the checker lets no `{}` reach a scalar", op.spelling()),
    }
}

/// The primitive that is the whole of an operator, if there is one.
fn direct(op: Op, scalar: Scalar) -> Option<Prim> {
    use Prim::*;
    let by_type = |unsigned, signed, float| match scalar {
        Scalar::F32 => float,
        Scalar::I32 => signed,
        _ => unsigned,
    };
    macro_rules! same_name {
        ($($name:ident)*) => { match op { $(Op::$name => $name,)* _ => return None } };
    }
    Some(match op {
        Op::Add => by_type(Add, Add, FloatAdd),
        Op::Sub => by_type(Sub, Sub, FloatSub),
        Op::Mul => by_type(Mul, Mul, FloatMul),
        Op::Div => by_type(Div, SignedDiv, FloatDiv),
        Op::Rem => by_type(Rem, SignedRem, FloatRem),
        Op::Eq => by_type(Eq, Eq, FloatEq),
        Op::Ne => by_type(Ne, Ne, FloatNe),
        Op::Lt => by_type(Lt, SignedLt, FloatLt),
        Op::Le => by_type(Le, SignedLe, FloatLe),
        Op::Min => by_type(Min, SignedMin, FloatMin),
        Op::Max => by_type(Max, SignedMax, FloatMax),
        Op::Abs => by_type(Copy, SignedAbs, FloatAbs),
        Op::Sign => by_type(SignedSign, SignedSign, FloatSign),
        Op::Shr => by_type(Shr, SignedShr, Shr),
        Op::FirstLeadingBit => by_type(HighestBit, SignedHighestBit, HighestBit),
        Op::ExtractBits => by_type(Extract, ExtractSigned, Extract),
        Op::Negate if scalar == Scalar::F32 => FloatNegate,
        Op::BitAnd | Op::And | Op::Both => And,
        Op::BitOr | Op::Or | Op::Either => Or,
        Op::BitXor => Xor,
        Op::CountOneBits => CountOnes,
        Op::CountLeadingZeros => LeadingZeros,
        Op::CountTrailingZeros => TrailingZeros,
        Op::FirstTrailingBit => LowestBit,
        Op::ReverseBits => Reverse,
        Op::InsertBits => Insert,
        Op::QuantizeToF16 => RoundToHalf,
        _ => {
            same_name!(
                Shl MulHigh Floor Ceil Round Trunc Fma Sqrt Pow Exp Exp2 Ldexp Log Log2 Sin Cos Tan
                Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh IsNan IsInf IsFinite
            )
        }
    })
}

fn wide_op<M: Machine>(m: &mut M, op: Op, args: &[Value<M>]) -> Value<M> {
    use Prim::*;
    let words: Value<M> = args.iter().flatten().copied().collect();
    let halves = |m: &mut M, low, high| smallvec![m.prim(low, &words), m.prim(high, &words)];
    let word_by_word = |m: &mut M, op| {
        each(
            m,
            op,
            Scalar::U32,
            &args.iter().map(|arg| &arg[..]).collect::<Vec<_>>(),
        )
    };
    let swapped = || [args[1].clone(), args[0].clone()];
    match op {
        Op::Shl => halves(m, WideShlLow, WideShlHigh),
        Op::Shr => halves(m, WideShrLow, WideShrHigh),
        Op::Div => halves(m, WideDivLow, WideDivHigh),
        Op::Rem => halves(m, WideRemLow, WideRemHigh),
        Op::Lt => smallvec![m.prim(WideLt, &words)],
        Op::Gt => wide_op(m, Op::Lt, &swapped()),
        Op::Le | Op::Ge => {
            let opposite = wide_op(m, if op == Op::Le { Op::Gt } else { Op::Lt }, args);
            smallvec![scalar_op(m, Op::Not, Scalar::Bool, &opposite)]
        }
        Op::Eq | Op::Ne => {
            let each_word = word_by_word(m, op);
            smallvec![m.prim(if op == Op::Eq { And } else { Or }, &each_word)]
        }
        Op::Add | Op::Sub => {
            let mut sum = word_by_word(m, op);
            let carry = m.prim(
                Lt,
                &if op == Op::Add {
                    [sum[0], args[0][0]]
                } else {
                    [args[0][0], args[1][0]]
                },
            );
            sum[1] = scalar_op(m, op, Scalar::U32, &[sum[1], carry]);
            sum
        }
        Op::Mul => {
            let lows = [args[0][0], args[1][0]];
            let parts = [
                m.prim(MulHigh, &lows),
                dot(m, Scalar::U32, &args[0], &[args[1][1], args[1][0]]),
            ];
            smallvec![m.prim(Mul, &lows), m.prim(Add, &parts)]
        }
        Op::Negate => {
            let zero = smallvec![m.constant(0); 2];
            wide_op(m, Op::Sub, &[zero, args[0].clone()])
        }
        Op::Min | Op::Max => {
            let first = wide_op(m, if op == Op::Min { Op::Lt } else { Op::Gt }, args)[0];
            (0..2)
                .map(|at| m.prim(Select, &[first, args[0][at], args[1][at]]))
                .collect()
        }
        Op::Clamp => {
            let raised = wide_op(m, Op::Max, &args[..2]);
            wide_op(m, Op::Min, &[raised, args[2].clone()])
        }
        _ => word_by_word(m, op),
    }
}

fn convert<M: Machine>(m: &mut M, from: Scalar, to: Scalar, words: &[M::Word]) -> Value<M> {
    use Scalar::*;
    let low = words[0];
    let with = |m: &mut M, prim, word, bits| {
        let constant = m.constant(bits);
        m.prim(prim, &[word, constant])
    };
    match (from, to) {
        _ if from == to => words.into(),
        (U64, Bool) => {
            let either = m.prim(Prim::Or, words);
            smallvec![with(m, Prim::Ne, either, 0)]
        }
        (F32, Bool) => smallvec![with(m, Prim::FloatNe, low, 0)],
        (_, Bool) => smallvec![with(m, Prim::Ne, low, 0)],
        (U64, F32) => smallvec![m.prim(Prim::WideToFloat, words)],
        (I32, F32) => smallvec![m.prim(Prim::SignedToFloat, words)],
        (_, F32) => smallvec![m.prim(Prim::ToFloat, words)],
        (F32, U64) => smallvec![
            m.prim(Prim::FloatToWideLow, words),
            m.prim(Prim::FloatToWideHigh, words)
        ],
        (F32, I32) => smallvec![m.prim(Prim::FloatToSigned, words)],
        (F32, _) => smallvec![m.prim(Prim::FloatToUnsigned, words)],
        (I32, U64) => smallvec![low, with(m, Prim::SignedShr, low, 31)],
        (_, U64) => smallvec![low, m.constant(0)],
        _ => smallvec![low],
    }
}

fn fold<M: Machine>(m: &mut M, op: Op, scalar: Scalar, words: &[M::Word]) -> M::Word {
    words[1..].iter().fold(words[0], |total, &word| {
        scalar_op(m, op, scalar, &[total, word])
    })
}

pub(super) fn dot<M: Machine>(m: &mut M, scalar: Scalar, a: &[M::Word], b: &[M::Word]) -> M::Word {
    let products = each(m, Op::Mul, scalar, &[a, b]);
    fold(m, Op::Add, scalar, &products)
}

fn transpose<W: Copy>(words: &[W], rows: usize) -> SmallVec<[W; 4]> {
    (0..rows)
        .flat_map(|row| words[row..].iter().step_by(rows).copied())
        .collect()
}

fn product<M: Machine>(
    m: &mut M,
    types: [Type; 2],
    left: &[M::Word],
    right: &[M::Word],
) -> Value<M> {
    if types[0].is_scalar() || types[1].is_scalar() {
        return each(
            m,
            Op::Mul,
            Scalar::F32,
            &if types[1].is_scalar() {
                [left, right]
            } else {
                [right, left]
            },
        );
    }
    // A vector on the left is one row.
    let inner = usize::from(types[1].rows);
    let rows = transpose(left, left.len() / inner);
    let pairs = right
        .chunks(inner)
        .flat_map(|column| rows.chunks(inner).map(move |row| (row, column)));
    pairs
        .map(|(row, column)| dot(m, Scalar::F32, row, column))
        .collect()
}

/// Expands along the first column.
fn determinant<M: Machine>(m: &mut M, words: &[M::Word]) -> M::Word {
    let size = words.len().isqrt();
    if size == 1 {
        return words[0];
    }
    let mut total = m.constant(0);
    for row in 0..size {
        let minor: Value<M> = (size..words.len())
            .filter(|at| at % size != row)
            .map(|at| words[at])
            .collect();
        let factors = [words[row], determinant(m, &minor)];
        let term = m.prim(Prim::FloatMul, &factors);
        total = m.prim(
            if row % 2 == 0 {
                Prim::FloatAdd
            } else {
                Prim::FloatSub
            },
            &[total, term],
        );
    }
    total
}

fn geometry<M: Machine>(m: &mut M, op: Op, ty: Type, args: &[Value<M>]) -> Value<M> {
    let a = &args[0][..];
    let on = |m: &mut M, op, args: &[&[M::Word]]| each(m, op, Scalar::F32, args);
    let inner = |m: &mut M, a: &[M::Word], b: &[M::Word]| [dot(m, ty.scalar, a, b)];
    let length = |m: &mut M, v: &[M::Word]| {
        let square = inner(m, v, v);
        on(m, Op::Sqrt, &[&square])
    };
    let if_negative = |m: &mut M, x: M::Word, then: &[M::Word], otherwise: &[M::Word]| {
        let zero = m.constant(0);
        let negative = m.prim(Prim::FloatLt, &[x, zero]);
        then.iter()
            .zip(otherwise)
            .map(|(&a, &b)| m.prim(Prim::Select, &[negative, a, b]))
            .collect()
    };
    match op {
        Op::All => smallvec![fold(m, Op::Both, ty.scalar, a)],
        Op::AnyOf => smallvec![fold(m, Op::Either, ty.scalar, a)],
        Op::Dot => inner(m, a, &args[1])[..].into(),
        Op::Transpose => transpose(a, ty.rows.into()),
        Op::Determinant => smallvec![determinant(m, a)],
        Op::Length => length(m, a),
        Op::Distance => {
            let between = on(m, Op::Sub, &[a, &args[1]]);
            length(m, &between)
        }
        Op::Normalize => {
            let length = length(m, a);
            on(m, Op::Div, &[a, &length])
        }
        Op::Cross => {
            let b = &args[1];
            let forward = on(m, Op::Mul, &[&[a[1], a[2], a[0]], &[b[2], b[0], b[1]]]);
            let backward = on(m, Op::Mul, &[&[a[2], a[0], a[1]], &[b[1], b[2], b[0]]]);
            on(m, Op::Sub, &[&forward, &backward])
        }
        Op::Reflect => {
            let cosine = inner(m, a, &args[1]);
            let twice = on(m, Op::Add, &[&cosine, &cosine]);
            let along = on(m, Op::Mul, &[&args[1], &twice]);
            on(m, Op::Sub, &[a, &along])
        }
        Op::Refract => {
            let normal = &args[1][..];
            let ratio = &args[2][..];
            let one = [m.float(1.0)];
            let cosine = inner(m, a, normal);
            let (cosine_squared, ratio_squared) =
                (inner(m, &cosine, &cosine), inner(m, ratio, ratio));
            let sine_squared = on(m, Op::Sub, &[&one, &cosine_squared]);
            let bent = inner(m, &ratio_squared, &sine_squared);
            let k = on(m, Op::Sub, &[&one, &bent]);
            let root = on(m, Op::Sqrt, &[&k]);
            let depth = on(m, Op::Fma, &[ratio, &cosine, &root]);
            let (scaled, along) = (
                on(m, Op::Mul, &[a, ratio]),
                on(m, Op::Mul, &[normal, &depth]),
            );
            let (zero, ray) = ([m.constant(0); 4], on(m, Op::Sub, &[&scaled, &along]));
            if_negative(m, k[0], &zero, &ray)
        }
        Op::FaceForward => {
            let ([cosine], flipped) = (inner(m, &args[1], &args[2]), on(m, Op::Negate, &[a]));
            if_negative(m, cosine, a, &flipped)
        }
        _ => unreachable!("the checker resolves `{}` itself", op.spelling()),
    }
}

//! Atomics, which the lanes perform one after another.

use super::code::Register;
use super::lanes::Registers;
use crate::ir::{Op, Scalar};
use crate::middle::eval::{Machine, Numbers, Prim, scalar_op};

/// `args` are the mask, the address among `words`, and the values.
pub(super) fn atomic(
    registers: &mut Registers,
    words: &mut [[u8; 4]],
    (op, scalar): (Op, Scalar),
    result: Register,
    args: &[Register],
    lanes: &[usize],
) {
    for &lane in lanes {
        let arg = |position: usize| registers.get(args[position])[lane];
        let old = words
            .get_mut(arg(1) as usize)
            .filter(|_| arg(0) != 0)
            .map_or(0, |word| {
                let old = u32::from_le_bytes(*word);
                if op != Op::AtomicLoad {
                    *word = updated(&mut Numbers, op, scalar, old, [arg(2), arg(args.len() - 1)])
                        .to_le_bytes();
                }
                old
            });
        registers.get_mut(result)[lane] = old;
    }
}

/// What an atomic leaves in its place. Only an exchange that compares has an `expected` value.
#[inline]
pub(super) fn updated<M: Machine>(
    m: &mut M,
    op: Op,
    scalar: Scalar,
    old: M::Word,
    [expected, value]: [M::Word; 2],
) -> M::Word {
    let combine = match op {
        Op::AtomicAdd => Op::Add,
        Op::AtomicSub => Op::Sub,
        Op::AtomicOr => Op::BitOr,
        Op::AtomicAnd => Op::BitAnd,
        Op::AtomicXor => Op::BitXor,
        Op::AtomicMin if !scalar.is_float() => Op::Min,
        Op::AtomicMax if !scalar.is_float() => Op::Max,
        Op::AtomicMin | Op::AtomicMax | Op::AtomicCompareExchange => {
            // A NaN neither replaces nor is replaced.
            let test = match op {
                Op::AtomicMin => Op::Gt,
                Op::AtomicMax => Op::Lt,
                _ => Op::Eq,
            };
            let replaces = scalar_op(m, test, scalar, &[old, expected]);
            return m.prim(Prim::Select, &[replaces, value, old]);
        }
        _ => return value,
    };
    scalar_op(m, combine, scalar, &[old, value])
}

//! Atomics, which the lanes perform one after another.

use super::code::Register;
use super::lanes::Registers;
use crate::ir::{Op, Scalar};
use crate::middle::eval::{Numbers, scalar_op};

/// `args` are the mask, the address among `words`, and the values.
pub(super) fn atomic(
    registers: &mut Registers,
    words: &mut [[u8; 4]],
    op: Op,
    scalar: Scalar,
    result: Register,
    args: &[Register],
) {
    for lane in 0..registers.lanes() {
        let arg = |position: usize| registers.get(args[position])[lane];
        let old = words
            .get_mut(arg(1) as usize)
            .filter(|_| arg(0) != 0)
            .map_or(0, |word| {
                let old = u32::from_le_bytes(*word);
                if op != Op::AtomicLoad && (op != Op::AtomicCompareExchange || old == arg(2)) {
                    *word = updated(op, scalar, old, arg(args.len() - 1)).to_le_bytes();
                }
                old
            });
        registers.get_mut(result)[lane] = old;
    }
}

fn updated(op: Op, scalar: Scalar, old: u32, value: u32) -> u32 {
    let apply = |op| scalar_op(&mut Numbers, op, scalar, &[old, value]);
    match op {
        Op::AtomicAdd => apply(Op::Add),
        Op::AtomicSub => apply(Op::Sub),
        Op::AtomicOr => apply(Op::BitOr),
        Op::AtomicAnd => apply(Op::BitAnd),
        Op::AtomicXor => apply(Op::BitXor),
        // A NaN neither replaces nor is replaced.
        Op::AtomicMin if apply(Op::Gt) == 0 => old,
        Op::AtomicMax if apply(Op::Lt) == 0 => old,
        _ => value,
    }
}

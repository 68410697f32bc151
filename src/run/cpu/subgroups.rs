//! How a workgroup's invocations fall into subgroups, and the operations across one.

use smallvec::{SmallVec, smallvec};

use crate::base::diagnostic::{Code, Diagnostic, Result};
use crate::base::sorting::Sorting;
use crate::ir::{Op, Scalar};
use crate::middle::eval::{Machine, Numbers, Prim, scalar_op};

/// The subgroups of the CPU engine. A plain number is a size, with the lanes in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subgroups {
    /// A power of two up to 128.
    pub size: u32,
    pub lanes: Lanes,
}

/// WGSL promises only that the lanes of a subgroup count up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// `lane` is `lid.x % subgroup_size`, as on most devices.
    InOrder,
    Reversed,
    /// Neighbouring invocations are in different subgroups.
    Interleaved,
    /// Each subgroup leaves a quarter of its lanes empty.
    Partial,
    /// Every other kernel has subgroups of half the size, and the lanes are in order.
    SizeByKernel,
}

impl Lanes {
    pub const ALL: [Lanes; 5] = [
        Lanes::InOrder,
        Lanes::Reversed,
        Lanes::Interleaved,
        Lanes::Partial,
        Lanes::SizeByKernel,
    ];
}

impl From<u32> for Subgroups {
    fn from(size: u32) -> Subgroups {
        Subgroups {
            size,
            lanes: Lanes::InOrder,
        }
    }
}

impl Default for Subgroups {
    fn default() -> Subgroups {
        32.into()
    }
}

/// The subgroups of one kernel's workgroups.
pub(super) struct Membership {
    pub size: u32,
    /// The invocations of each, in the order of their lanes.
    pub members: Vec<Vec<usize>>,
}

impl Membership {
    pub fn new(subgroups: Subgroups, kernel: usize, invocations: usize) -> Result<Membership> {
        let Subgroups { mut size, lanes } = subgroups;
        if !size.is_power_of_two() || size > 128 {
            let message = format!("a subgroup's size is a power of two up to 128, not {size}");
            return Err(Diagnostic::error(Code::InvalidInput, message).into());
        }
        if lanes == Lanes::SizeByKernel && kernel % 2 == 1 {
            size = size.div_ceil(2);
        }
        let filled = (if lanes == Lanes::Partial {
            size - size / 4
        } else {
            size
        }) as usize;
        let mut order: Vec<usize> = (0..invocations).collect();
        match lanes {
            Lanes::Reversed => order.reverse(),
            Lanes::Interleaved => order.order_by(|number| number % invocations.div_ceil(filled)),
            Lanes::InOrder | Lanes::Partial | Lanes::SizeByKernel => {}
        }
        Ok(Membership {
            size,
            members: order.chunks(filled).map(<[usize]>::to_vec).collect(),
        })
    }

    /// One word of an operation, for a whole workgroup. A shuffle reads the lanes in `sources`, and
    /// a ballot gives its `word`.
    pub fn apply(
        &self,
        op: Op,
        scalar: Scalar,
        word: u8,
        values: &[u32],
        sources: &[u32],
        results: &mut [u32],
    ) {
        for members in &self.members {
            let own: Words<u32> = members.iter().map(|&member| values[member]).collect();
            let shuffled =
                |&member: &usize| own.get(sources[member] as usize).copied().unwrap_or(0);
            let combined = match op {
                Op::SubgroupShuffle => members.iter().map(shuffled).collect(),
                _ => combine(&mut Numbers, op, scalar, word, &own),
            };
            for (&member, result) in members.iter().zip(combined) {
                results[member] = result;
            }
        }
    }
}

/// One for each lane of a subgroup.
type Words<W> = SmallVec<[W; 32]>;

/// What each lane of one subgroup gets from any operation but a shuffle.
pub(super) fn combine<M: Machine>(
    m: &mut M,
    op: Op,
    scalar: Scalar,
    word: u8,
    values: &[M::Word],
) -> Words<M::Word> {
    let step = match op {
        Op::SubgroupBroadcastFirst => return smallvec![values[0]; values.len()],
        Op::SubgroupBallot => return smallvec![ballot(m, word, values); values.len()],
        Op::SubgroupAdd | Op::SubgroupInclusiveAdd | Op::SubgroupExclusiveAdd => Op::Add,
        Op::SubgroupMul | Op::SubgroupInclusiveMul | Op::SubgroupExclusiveMul => Op::Mul,
        Op::SubgroupMin => Op::Min,
        Op::SubgroupMax => Op::Max,
        Op::SubgroupAnd | Op::SubgroupAll => Op::BitAnd,
        Op::SubgroupXor => Op::BitXor,
        _ => Op::BitOr,
    };
    let mut totals: Words<M::Word> = values.into();
    for lane in 1..totals.len() {
        totals[lane] = scalar_op(m, step, scalar, &[totals[lane - 1], values[lane]]);
    }
    let first = match op {
        Op::SubgroupInclusiveAdd | Op::SubgroupInclusiveMul => return totals,
        Op::SubgroupExclusiveAdd => m.constant(0),
        Op::SubgroupExclusiveMul if scalar.is_float() => m.float(1.0),
        Op::SubgroupExclusiveMul => m.constant(1),
        _ => return smallvec![totals[values.len() - 1]; values.len()],
    };
    totals.rotate_right(1);
    totals[0] = first;
    totals
}

fn ballot<M: Machine>(m: &mut M, word: u8, votes: &[M::Word]) -> M::Word {
    let (none, one) = (m.constant(0), m.constant(1));
    let votes = votes.chunks(32).nth(word.into()).unwrap_or_default();
    votes.iter().rev().fold(none, |ballot, &vote| {
        let shifted = m.prim(Prim::Shl, &[ballot, one]);
        m.prim(Prim::Or, &[shifted, vote])
    })
}

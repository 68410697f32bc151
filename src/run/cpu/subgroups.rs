//! How a workgroup's invocations fall into subgroups, and the operations across one.

use crate::base::diagnostic::{Code, Diagnostic, Result};
use crate::ir::{Op, Scalar};
use crate::middle::eval::{Numbers, scalar_op};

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
            Lanes::Interleaved => order.sort_by_key(|number| number % invocations.div_ceil(filled)),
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
            let total = match op {
                Op::SubgroupShuffle => {
                    for &member in members {
                        results[member] = members
                            .get(sources[member] as usize)
                            .map_or(0, |&source| values[source]);
                    }
                    continue;
                }
                Op::SubgroupBroadcastFirst => values[members[0]],
                Op::SubgroupBallot => {
                    let voters = members.chunks(32).nth(word.into()).unwrap_or_default();
                    voters
                        .iter()
                        .rev()
                        .fold(0, |ballot, &voter| ballot << 1 | values[voter])
                }
                _ => match scan(op, scalar, members, values, results) {
                    Some(total) => total,
                    None => continue,
                },
            };
            for &member in members {
                results[member] = total;
            }
        }
    }
}

/// Writes the running totals of one subgroup, and gives the last if that is all that `op` wants.
fn scan(
    op: Op,
    scalar: Scalar,
    members: &[usize],
    values: &[u32],
    results: &mut [u32],
) -> Option<u32> {
    let combine = match op {
        Op::SubgroupAdd | Op::SubgroupInclusiveAdd | Op::SubgroupExclusiveAdd => Op::Add,
        Op::SubgroupMul | Op::SubgroupInclusiveMul | Op::SubgroupExclusiveMul => Op::Mul,
        Op::SubgroupMin => Op::Min,
        Op::SubgroupMax => Op::Max,
        Op::SubgroupAnd | Op::SubgroupAll => Op::BitAnd,
        Op::SubgroupXor => Op::BitXor,
        _ => Op::BitOr,
    };
    let is_exclusive = matches!(op, Op::SubgroupExclusiveAdd | Op::SubgroupExclusiveMul);
    let mut total = values[members[0]];
    results[members[0]] = match op {
        Op::SubgroupExclusiveAdd => 0,
        Op::SubgroupExclusiveMul if scalar == Scalar::F32 => 1f32.to_bits(),
        Op::SubgroupExclusiveMul => 1,
        _ => total,
    };
    for &member in &members[1..] {
        let before = total;
        total = scalar_op(&mut Numbers, combine, scalar, &[total, values[member]]);
        results[member] = if is_exclusive { before } else { total };
    }
    (!is_exclusive && !matches!(op, Op::SubgroupInclusiveAdd | Op::SubgroupInclusiveMul))
        .then_some(total)
}

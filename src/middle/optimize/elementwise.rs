//! What fusing and coarsening must know of a kernel: that it sees only `gid.x`, and where each
//! access lands.

use crate::ir::{Builtin, Op, Type};
use crate::middle::typed::*;

/// `scale * gid.x + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Affine {
    pub scale: i64,
    pub offset: i64,
}

/// Coefficients stay below this, so that only a grid of millions of workgroups could make an index
/// wrap.
const LARGEST: i64 = 1 << 12;
/// How deep the search for an index's form goes.
const REACH: u32 = 8;
/// Early returns become nesting, of which there must be room for more.
const DEEPEST: usize = 24;

impl Affine {
    pub const OWN: Affine = Affine {
        scale: 1,
        offset: 0,
    };

    pub fn of(module: &Module, id: Id) -> Option<Affine> {
        Affine::within(module, id, REACH).filter(|affine| affine.scale > 0)
    }

    fn within(module: &Module, id: Id, reach: u32) -> Option<Affine> {
        let id = module.resolve(id);
        let operand = |position: usize| {
            Affine::within(module, module.operands(id)[position], reach.checked_sub(1)?)
        };
        let times = |value: Affine, factor: i64| Affine {
            scale: value.scale * factor,
            offset: value.offset * factor,
        };
        let affine = match module[id].kind {
            _ if module[id].ty != Type::U32 => return None,
            _ if module.axis_of(id) == Some((Builtin::Gid, 0)) => Affine::OWN,
            Kind::Const(words) => Affine {
                scale: 0,
                offset: module[words][0].into(),
            },
            Kind::Op(op @ (Op::Add | Op::Sub | Op::Mul | Op::Shl)) => {
                match (op, operand(0)?, operand(1)?) {
                    (Op::Add, a, b) => Affine {
                        scale: a.scale + b.scale,
                        offset: a.offset + b.offset,
                    },
                    (Op::Sub, a, b) => Affine {
                        scale: a.scale - b.scale,
                        offset: a.offset - b.offset,
                    },
                    (Op::Mul, value, Affine { scale: 0, offset })
                    | (Op::Mul, Affine { scale: 0, offset }, value) => times(value, offset),
                    (
                        Op::Shl,
                        value,
                        Affine {
                            scale: 0,
                            offset: count @ 0..12,
                        },
                    ) => times(value, 1 << count),
                    _ => return None,
                }
            }
            _ => return None,
        };
        (affine.scale.abs() < LARGEST && affine.offset.abs() < LARGEST).then_some(affine)
    }
}

pub(super) struct Elementwise {
    /// The body, with no `return` left in it.
    pub body: Vec<Stmt>,
    /// Each access to a buffer. One that is not a plain load or store at an affine index has none.
    pub accesses: Vec<(MemoryId, Option<Affine>)>,
}

impl Elementwise {
    /// Gives nothing for a kernel that could tell how its invocations are grouped.
    pub fn of(module: &Module, kernel: &Kernel) -> Option<Elementwise> {
        let usage = kernel.interface.is_none().then_some(&kernel.usage)?;
        let sees_grouping = Builtin::ALL
            .into_iter()
            .any(|builtin| builtin != Builtin::Gid && usage.uses(builtin));
        let shares = usage
            .memories
            .iter()
            .any(|used| matches!(module[used.0].space, Space::Shared { .. }));
        if sees_grouping
            || shares
            || usage.barriers
            || usage.subgroup_ops
            || kernel.workgroup[1..] != [1, 1]
            || kernel.over.len() > 1
        {
            return None;
        }
        let (mut accesses, mut other_ids) = (Vec::new(), 0);
        module.each_node_in(&kernel.body, &mut |id| match module[id].kind {
            Kind::Builtin(_) => other_ids += 1,
            Kind::Swizzle(_) if module.axis_of(id) == Some((Builtin::Gid, 0)) => other_ids -= 1,
            Kind::Load(memory) | Kind::Store(memory) => {
                accesses.push((memory, Affine::of(module, module.operands(id)[0])))
            }
            Kind::Call(callee) => {
                other_ids += i32::from(module[callee].usage.uses(Builtin::Gid));
                accesses.extend(
                    module[callee]
                        .usage
                        .memories
                        .iter()
                        .filter(|used| used.1.any(Access::DATA))
                        .map(|used| (used.0, None)),
                );
            }
            _ => accesses.extend(
                module
                    .access(id)
                    .filter(|used| used.1 != Access::LEN)
                    .map(|used| (used.0, None)),
            ),
        });
        (other_ids == 0).then_some(Elementwise {
            body: without_returns(&kernel.body, 0)?,
            accesses,
        })
    }

    pub fn accesses_to(&self, memory: MemoryId) -> impl Iterator<Item = Option<Affine>> + Clone {
        self.accesses
            .iter()
            .filter(move |access| access.0 == memory)
            .map(|access| access.1)
    }
}

/// Turns `if c { return; } rest` into `if c {} else { rest }`. Gives nothing where a return has no
/// such form.
fn without_returns(block: &[Stmt], depth: usize) -> Option<Vec<Stmt>> {
    let returns = |stmt: &Stmt| Exits::of(std::slice::from_ref(stmt)).returns;
    let (before, rest) = block.split_at(block.iter().position(returns).unwrap_or(block.len()));
    if depth + nesting(before) > DEEPEST {
        return None;
    }
    let last = match rest.split_first() {
        None
        | Some((
            Stmt {
                kind: StmtKind::Return(_),
                ..
            },
            _,
        )) => None,
        Some((
            Stmt {
                kind:
                    StmtKind::If {
                        condition,
                        then,
                        otherwise,
                    },
                origin,
            },
            after,
        )) => {
            let leaves = [then, otherwise].map(|arm| arm.last().is_some_and(Stmt::always_leaves));
            if !after.is_empty() && leaves == [false, false] {
                return None;
            }
            let arm = |arm: &[Stmt], leaves: bool| {
                without_returns(&[arm, if leaves { &[] } else { after }].concat(), depth + 1)
            };
            Some(Stmt {
                kind: StmtKind::If {
                    condition: *condition,
                    then: arm(then, leaves[0])?,
                    otherwise: arm(otherwise, leaves[1])?,
                },
                origin: *origin,
            })
        }
        Some(_) => return None,
    };
    Some(before.iter().cloned().chain(last).collect())
}

fn nesting(block: &[Stmt]) -> usize {
    block
        .iter()
        .flat_map(Stmt::blocks)
        .filter(|inner| !inner.is_empty())
        .map(|inner| 1 + nesting(inner))
        .max()
        .unwrap_or(0)
}

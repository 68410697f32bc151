//! Makes a module run on a device without subgroups, by giving each invocation a subgroup of its
//! own.

use crate::ir::{Builtin, Op, Rule, Scalar};
use crate::middle::typed::*;

pub(super) fn remove_subgroups(module: &mut Module) {
    for id in (0..module.nodes.len() as u32).map(Id) {
        let Node {
            kind, ty, origin, ..
        } = module[id];
        let filled = |module: &mut Module, word| {
            let words = module.add_words(&vec![word; ty.words()]);
            module.node(Kind::Const(words), ty, &[], origin)
        };
        module[id] = match kind {
            Kind::Builtin(Builtin::Lane) | Kind::Op(Op::SubgroupExclusiveAdd) => filled(module, 0),
            Kind::Op(Op::SubgroupExclusiveMul) if ty.scalar == Scalar::F32 => {
                filled(module, 1f32.to_bits())
            }
            Kind::Builtin(Builtin::SubgroupSize) | Kind::Op(Op::SubgroupExclusiveMul) => {
                filled(module, 1)
            }
            Kind::Op(Op::SubgroupBallot) => {
                let [set, clear] = [1, 0].map(|bit| module.add_const(ty, &[bit, 0, 0, 0], origin));
                module.node(
                    Kind::Op(Op::Pick),
                    ty,
                    &[module.operands(id)[0], set, clear],
                    origin,
                )
            }
            Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)) => {
                module[module.operands(id)[0]]
            }
            _ => continue,
        };
    }
    super::renew_usage(module);
}

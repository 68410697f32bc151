//! The ids of an invocation.

use super::{Scalar, Type};

/// A value that tells an invocation where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Gid,
    Wid,
    Lid,
    Groups,
    Lane,
    SubgroupSize,
    /// The invocation's number within its pass, workgroup by workgroup.
    Invocation,
    LocalIndex,
    GroupSize,
}

impl Builtin {
    pub const ALL: [Builtin; 9] = {
        use Builtin::*;
        [
            Gid,
            Wid,
            Lid,
            Groups,
            Lane,
            SubgroupSize,
            Invocation,
            LocalIndex,
            GroupSize,
        ]
    };

    pub fn named(name: &str) -> Option<Builtin> {
        Builtin::ALL
            .into_iter()
            .find(|builtin| builtin.name() == name)
    }

    pub fn name(self) -> &'static str {
        [
            "gid",
            "wid",
            "lid",
            "groups",
            "lane",
            "subgroup_size",
            "invocation",
            "local_index",
            "group_size",
        ][self as usize]
    }

    pub fn help(self) -> &'static str {
        match self {
            Builtin::Gid => "This invocation's position in the whole grid.",
            Builtin::Wid => "This workgroup's position in the grid.",
            Builtin::Lid => "This invocation's position in its workgroup.",
            Builtin::Groups => "How many workgroups the grid has.",
            Builtin::LocalIndex => {
                "This invocation's number in its workgroup, counted along x first."
            }
            Builtin::GroupSize => "How many invocations a workgroup has along each axis.",
            Builtin::Lane => "This invocation's position in its subgroup.",
            Builtin::SubgroupSize => {
                "Lanes in a subgroup: a power of two up to 128, and 1 on a device without subgroups."
            }
            Builtin::Invocation => {
                "This invocation's number in its pass, counted workgroup by workgroup."
            }
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Builtin::Gid | Builtin::Wid | Builtin::Lid | Builtin::Groups | Builtin::GroupSize => {
                Type::vector(Scalar::U32, 3)
            }
            Builtin::Lane | Builtin::SubgroupSize | Builtin::Invocation | Builtin::LocalIndex => {
                Type::U32
            }
        }
    }

    /// Whether it is the same throughout a workgroup.
    pub fn is_uniform(self) -> bool {
        matches!(
            self,
            Builtin::Wid | Builtin::Groups | Builtin::SubgroupSize | Builtin::GroupSize
        )
    }
}

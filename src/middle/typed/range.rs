//! The least and greatest values of `u32` expressions.

use super::*;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: u32,
    pub high: u32,
}

impl Range {
    pub const ANY: Range = Range {
        low: 0,
        high: u32::MAX,
    };

    pub fn exactly(value: u32) -> Range {
        Range {
            low: value,
            high: value,
        }
    }

    pub fn up_to(high: u32) -> Range {
        Range { low: 0, high }
    }

    pub fn union(self, other: Range) -> Range {
        Range {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    /// Anything, unless both ends were reached without wrapping.
    fn checked(low: Option<u32>, high: Option<u32>) -> Range {
        low.zip(high)
            .map_or(Range::ANY, |(low, high)| Range { low, high })
    }

    /// The range of a node, from those of its operands. Leaves other than constants are the
    /// caller's to know.
    pub fn of(module: &Module, id: Id, operand: impl Fn(usize) -> Range) -> Range {
        let node = &module[id];
        if node.ty == Type::BOOL {
            return Range::up_to(1);
        } else if node.ty != Type::U32 {
            // The bits of a signed constant still tell a loop's length.
            return module
                .constant(id)
                .filter(|_| node.ty == Type::I32)
                .map_or(Range::ANY, |words| Range::exactly(words[0]));
        }
        match node.kind {
            Kind::Const(words) => Range::exactly(module[words][0]),
            Kind::Load(memory) if module[memory].element == Element::Byte => Range::up_to(255),
            Kind::Convert if module[module.operands(id)[0]].ty == Type::BOOL => Range::up_to(1),
            Kind::Builtin(Builtin::LocalIndex) => {
                Range::up_to(crate::base::limits::WORKGROUP[0] - 1)
            }
            Kind::Builtin(Builtin::Lane) => Range::up_to(127),
            Kind::Builtin(Builtin::SubgroupSize) => Range { low: 1, high: 128 },
            Kind::Op(Op::Choose | Op::Pick) => operand(1).union(operand(2)),
            Kind::Op(Op::CountOneBits | Op::CountLeadingZeros | Op::CountTrailingZeros) => {
                Range::up_to(32)
            }
            Kind::Op(Op::Clamp) => Range::binary(
                Op::Min,
                Range::binary(Op::Max, operand(0), operand(1)),
                operand(2),
            ),
            // `max(a, b) - b` cannot wrap.
            Kind::Op(Op::Sub)
                if let &[top, low] = module.operands(id)
                    && module[top].kind == Kind::Op(Op::Max)
                    && module.same(module.operands(top)[1], low) =>
            {
                Range::up_to(operand(0).high.saturating_sub(operand(1).low))
            }
            Kind::Op(op) if module.operands(id).len() == 2 => {
                Range::binary(op, operand(0), operand(1))
            }
            _ => Range::ANY,
        }
    }

    fn binary(op: Op, a: Range, b: Range) -> Range {
        let all_ones_to = |value: u32| u32::MAX.unbounded_shr(value.leading_zeros());
        match op {
            Op::Add => Range::checked(a.low.checked_add(b.low), a.high.checked_add(b.high)),
            Op::Sub => Range::checked(a.low.checked_sub(b.high), a.high.checked_sub(b.low)),
            Op::Mul => Range::checked(a.low.checked_mul(b.low), a.high.checked_mul(b.high)),
            Op::Div if b.low > 0 => Range {
                low: a.low / b.high,
                high: a.high / b.low,
            },
            Op::Div => Range::up_to(a.high),
            Op::Rem => Range::up_to(a.high.min(b.high.saturating_sub(1))),
            Op::Shl if b.high < 32 => Range::checked(
                a.low.checked_mul(1 << b.low),
                a.high.checked_mul(1 << b.high),
            ),
            Op::Shr if b.high < 32 => Range {
                low: a.low >> b.high,
                high: a.high >> b.low,
            },
            Op::Shr => Range::up_to(a.high),
            Op::BitAnd => Range::up_to(a.high.min(b.high)),
            Op::BitOr | Op::BitXor => Range::up_to(all_ones_to(a.high | b.high)),
            Op::Min => Range {
                low: a.low.min(b.low),
                high: a.high.min(b.high),
            },
            Op::Max => Range {
                low: a.low.max(b.low),
                high: a.high.max(b.high),
            },
            _ => Range::ANY,
        }
    }
}

impl Module {
    /// Whether two pure nodes that read no memory have one value wherever both are in scope and
    /// evaluated together.
    pub(crate) fn same(&self, a: Id, b: Id) -> bool {
        match (self[a].kind, self[b].kind) {
            (Kind::Const(x), Kind::Const(y)) => self[a].ty == self[b].ty && self[x] == self[y],
            (x, y) => {
                let (left, right) = (self.operands(a), self.operands(b));
                let alike = x == y
                    && self[a].ty == self[b].ty
                    && !self[a].reads
                    && left.len() == right.len();
                alike && left.iter().zip(right).all(|(&a, &b)| self.same(a, b))
            }
        }
    }

    /// The builtin and the axis, for a node such as `gid.x`.
    pub(crate) fn axis_of(&self, id: Id) -> Option<(Builtin, usize)> {
        let Kind::Swizzle([axis, ..]) = self[id].kind else {
            return None;
        };
        match self[self.operands(id)[0]].kind {
            Kind::Builtin(builtin) if self[id].ty.is_scalar() => Some((builtin, axis.into())),
            _ => None,
        }
    }
}

//! Expressions, and the numbers that can stand for one.

use super::Builder;
use crate::ir::*;

/// An expression, a variable or a buffer. One that is used twice is worked out twice;
/// [`Builder::let_`] names it.
#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub(super) builder: &'b Builder,
    pub(super) id: ExprId,
}

/// What can stand as an operand: a [`Value`], a number or a `bool`. A plain integer takes its type
/// from its context.
pub trait Operand {
    fn value(self, builder: &Builder) -> Value<'_>;
}

macro_rules! binary_methods {
    ($($method:ident $op:ident),*) => {$(
        #[doc = concat!("See [`Op::", stringify!($op), "`].")]
        pub fn $method(self, other: impl Operand) -> Value<'b> {
            self.binary(Op::$op, other)
        }
    )*};
}

impl<'b> Value<'b> {
    binary_methods!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge, and And, or Or, min Min, max Max);

    /// An element of a buffer or an array, or a column of a matrix.
    pub fn load(self, index: impl Operand) -> Value<'b> {
        self.builder
            .expr(ExprKind::Index, &[self, index.value(self.builder)])
    }

    pub fn store(self, index: impl Operand, value: impl Operand) {
        self.load(index).set(value);
    }

    /// Assigns to a variable, an element, or any field or component of one.
    pub fn set(self, value: impl Operand) {
        self.builder.stmt(StmtKind::Assign {
            target: self.id,
            op: None,
            value: value.value(self.builder).id,
        });
    }

    /// An atomic on an element of this buffer, such as [`Op::AtomicAdd`]. It runs where its value
    /// is used.
    pub fn atomic(self, op: Op, index: impl Operand, value: impl Operand) -> Value<'b> {
        self.load(index).atomically(op, value)
    }

    /// An atomic on this place: an element, or any number inside one. It runs where its value is
    /// used.
    pub fn atomically(self, op: Op, value: impl Operand) -> Value<'b> {
        self.binary(op, value)
    }

    /// Runs it as a statement, for its effect.
    pub fn eval(self) {
        self.builder.stmt(StmtKind::Eval(self.id));
    }

    pub fn len(self) -> Value<'b> {
        self.builder.op(Op::Len, &[self])
    }

    /// `self ? then : otherwise`.
    pub fn select(self, then: impl Operand, otherwise: impl Operand) -> Value<'b> {
        self.builder.op(
            Op::Choose,
            &[
                self,
                then.value(self.builder),
                otherwise.value(self.builder),
            ],
        )
    }

    pub fn cast(self, ty: Type) -> Value<'b> {
        self.builder.construct(ty, &[self])
    }

    pub fn bitcast(self, ty: Type) -> Value<'b> {
        self.builder.expr(
            ExprKind::Bitcast(self.builder.ident(&ty.to_string()).name),
            &[self],
        )
    }

    /// A field of a struct.
    pub fn field(self, name: &str) -> Value<'b> {
        self.builder
            .expr(ExprKind::Field(self.builder.ident(name).name), &[self])
    }

    /// Components by their letters, such as `"zyx"`.
    pub fn swizzle(self, letters: &str) -> Value<'b> {
        self.field(letters)
    }

    pub fn x(self) -> Value<'b> {
        self.swizzle("x")
    }

    pub fn y(self) -> Value<'b> {
        self.swizzle("y")
    }

    pub fn z(self) -> Value<'b> {
        self.swizzle("z")
    }

    fn binary(self, op: Op, other: impl Operand) -> Value<'b> {
        self.builder.op(op, &[self, other.value(self.builder)])
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<'b, T: Operand> std::ops::$operator<T> for Value<'b> {
            type Output = Value<'b>;
            fn $method(self, other: T) -> Value<'b> {
                self.binary(Op::$operator, other)
            }
        }
        operators!(@left $operator $method i32);
        operators!(@left $operator $method f32);
    )*};
    (@left $operator:ident $method:ident $number:ty) => {
        impl<'b> std::ops::$operator<Value<'b>> for $number {
            type Output = Value<'b>;
            fn $method(self, other: Value<'b>) -> Value<'b> {
                self.value(other.builder).binary(Op::$operator, other)
            }
        }
    };
}

operators!(
    Add add, Sub sub, Mul mul, Div div, Rem rem,
    BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr
);

impl<'b> std::ops::Neg for Value<'b> {
    type Output = Value<'b>;
    fn neg(self) -> Value<'b> {
        self.builder.op(Op::Negate, &[self])
    }
}

/// The logical not. The bitwise one is [`Op::BitNot`].
impl<'b> std::ops::Not for Value<'b> {
    type Output = Value<'b>;
    fn not(self) -> Value<'b> {
        self.builder.op(Op::Not, &[self])
    }
}

impl Operand for Value<'_> {
    fn value(self, builder: &Builder) -> Value<'_> {
        assert!(
            std::ptr::eq(self.builder, builder),
            "a value belongs to the builder that made it"
        );
        Value {
            builder,
            id: self.id,
        }
    }
}

macro_rules! literals {
    ($($ty:ty => $literal:expr),*) => {$(
        impl Operand for $ty {
            fn value(self, builder: &Builder) -> Value<'_> {
                builder.expr(ExprKind::Literal($literal(self)), &[])
            }
        }
    )*};
}

literals!(
    u32 => Literal::U32,
    u64 => Literal::U64,
    bool => Literal::Bool,
    f32 => |value: f32| Literal::F32(value.to_bits())
);

// Rust gives a plain integer this type.
impl Operand for i32 {
    fn value(self, builder: &Builder) -> Value<'_> {
        let magnitude = builder.expr(
            ExprKind::Literal(Literal::Integer(self.unsigned_abs().into())),
            &[],
        );
        if self < 0 { -magnitude } else { magnitude }
    }
}

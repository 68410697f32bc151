//! The kinds of node, and their ports.

use crate::ir::value::round_to_half;
use crate::ir::{Builtin, Element, Io, Literal, Op, Role, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// An input of a stage.
    Input {
        name: String,
        ty: Type,
        io: Io,
    },
    /// An output of a stage. Port: `value`.
    Output {
        name: String,
        ty: Type,
        io: Io,
    },
    /// One of a kernel's ids.
    Builtin(Builtin),
    /// A param, which is zero until the host sets it.
    Uniform {
        name: String,
        ty: Type,
    },
    /// A scalar. Any other value is a [`Node::Construct`] of some.
    Constant(Literal),
    /// A vector, a matrix, a struct or an array from its parts, or a cast of one value. Without
    /// ports, it is zero.
    Construct(Type),
    /// A field of a struct, or components by their letters, such as `"zyx"`. Port: `vector`.
    Extract(String),
    /// Any operator or built-in function, with the [ports](Op::ports) that the operator table gives
    /// it. Arithmetic, `min`, `max` and the logical and bitwise operators take more than two, and
    /// work from the left.
    Op(Op),
    /// A buffer, for the `buffer` port of a load, a store, `len` or an atomic. An input's length is
    /// its data's.
    Buffer {
        name: String,
        role: Role,
        element: Element,
        length: Option<Length>,
    },
    /// An input of RGBA pixels in rows of `width`, for [`Op::Sample`].
    Texture {
        name: String,
        width: u32,
    },
    /// An element of a buffer or an array, a component of a vector or a column of a matrix. Ports:
    /// `buffer`, `index`.
    Load,
    /// Ports: `buffer`, `index`, `value`.
    Store,
    Parameter {
        name: String,
        ty: Type,
    },
    /// What a function gives. Port: `value`.
    Return(Type),
    /// Calls a function, or a value op of the library, with a port for each argument.
    Call(String),
    /// Repeats `state = function(step, state, …)` for each `step` below `count`, and gives the last
    /// state. Ports: `count`, `start`, and any further arguments.
    Loop(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Length {
    Fixed(u32),
    /// That of the buffer with this name.
    Of(String),
}

impl Node {
    pub fn input(name: &str, ty: Type, io: Io) -> Node {
        Node::Input {
            name: name.into(),
            ty,
            io,
        }
    }

    pub fn output(name: &str, ty: Type, io: Io) -> Node {
        Node::Output {
            name: name.into(),
            ty,
            io,
        }
    }

    pub fn uniform(name: &str, ty: Type) -> Node {
        Node::Uniform {
            name: name.into(),
            ty,
        }
    }

    pub fn parameter(name: &str, ty: Type) -> Node {
        Node::Parameter {
            name: name.into(),
            ty,
        }
    }

    /// The nearest `f16`, as a constant.
    pub fn half(value: f32) -> Node {
        Node::Constant(Literal::F16(round_to_half(value).to_bits()))
    }

    pub fn in_buffer(name: &str, element: impl Into<Element>) -> Node {
        Node::Buffer {
            name: name.into(),
            role: Role::In,
            element: element.into(),
            length: None,
        }
    }

    pub fn out_buffer(name: &str, element: impl Into<Element>, length: Length) -> Node {
        Node::Buffer {
            name: name.into(),
            role: Role::Out,
            element: element.into(),
            length: Some(length),
        }
    }

    /// The ports that must be connected.
    pub fn ports(&self) -> Vec<&'static str> {
        match self {
            Node::Output { .. } | Node::Return(_) => vec!["value"],
            Node::Extract(_) => vec!["vector"],
            Node::Op(op) => op.ports(),
            Node::Load => vec!["buffer", "index"],
            Node::Store => vec!["buffer", "index", "value"],
            Node::Loop(_) => vec!["count", "start"],
            _ => Vec::new(),
        }
    }

    /// Whether it takes more ports than those.
    pub fn is_variadic(&self) -> bool {
        use Op::*;
        matches!(self, Node::Construct(_) | Node::Call(_) | Node::Loop(_))
            || matches!(
                self,
                Node::Op(
                    Add | Sub | Mul | Div | Rem | Min | Max | And | Or | BitAnd | BitOr | BitXor
                )
            )
    }

    /// The name that it declares.
    pub fn name(&self) -> Option<&str> {
        match self {
            Node::Input { name, .. }
            | Node::Output { name, .. }
            | Node::Uniform { name, .. }
            | Node::Buffer { name, .. }
            | Node::Texture { name, .. }
            | Node::Parameter { name, .. } => Some(name),
            _ => None,
        }
    }
}

impl std::fmt::Display for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Node::Builtin(builtin) => f.write_str(builtin.name()),
            Node::Constant(literal) => f.write_str(&crate::front::syntax::literal_text(*literal)),
            Node::Construct(ty) => ty.fmt(f),
            Node::Extract(letters) => write!(f, ".{letters}"),
            Node::Op(op) => f.write_str(op.spelling()),
            Node::Load => f.write_str("load"),
            Node::Store => f.write_str("store"),
            Node::Return(_) => f.write_str("return"),
            Node::Call(callee) => f.write_str(callee),
            Node::Loop(body) => write!(f, "loop {body}"),
            _ => f.write_str(self.name().unwrap_or_default()),
        }
    }
}

macro_rules! conversions {
    ($($ty:ty => $node:expr),*) => {$(
        impl From<$ty> for Node {
            fn from(value: $ty) -> Node {
                $node(value)
            }
        }
    )*};
}

conversions! {
    Op => Node::Op,
    Builtin => Node::Builtin,
    bool => |value| Node::Constant(Literal::Bool(value)),
    u32 => |value| Node::Constant(Literal::U32(value)),
    i32 => |value| Node::Constant(Literal::I32(value)),
    f32 => |value: f32| Node::Constant(Literal::F32(value.to_bits()))
}

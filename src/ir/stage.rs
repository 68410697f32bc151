//! What a vertex or a fragment stage takes and gives.

use super::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
}

/// Where an input of a stage comes from, or where an output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Io {
    Location(u32),
    Position,
    VertexIndex,
    InstanceIndex,
    FrontFacing,
}

/// Makes a kernel a stage. Its parameters are then its inputs, followed by its outputs.
#[derive(Clone, Debug)]
pub struct Interface {
    pub stage: Stage,
    pub inputs: usize,
    /// By parameter. One without takes the location after the one before it.
    pub ios: Vec<Option<Io>>,
}

impl Stage {
    pub fn keyword(self) -> &'static str {
        ["vertex", "fragment"][self as usize]
    }
}

impl Io {
    /// Each with its name, its type, its stage as an input, and its stage as an output.
    pub const BUILTINS: [(Io, &str, Type, Stage, Option<Stage>); 4] = [
        (
            Io::Position,
            "position",
            Type::vector(Scalar::F32, 4),
            Stage::Fragment,
            Some(Stage::Vertex),
        ),
        (
            Io::VertexIndex,
            "vertex_index",
            Type::U32,
            Stage::Vertex,
            None,
        ),
        (
            Io::InstanceIndex,
            "instance_index",
            Type::U32,
            Stage::Vertex,
            None,
        ),
        (
            Io::FrontFacing,
            "front_facing",
            Type::BOOL,
            Stage::Fragment,
            None,
        ),
    ];
}

/// As an attribute, in our text and in WGSL alike.
impl std::fmt::Display for Io {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Io::Location(location) => write!(f, "@location({location})"),
            _ => Io::BUILTINS
                .iter()
                .filter(|row| row.0 == *self)
                .try_for_each(|row| write!(f, "@builtin({})", row.1)),
        }
    }
}

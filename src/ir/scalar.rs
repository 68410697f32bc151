//! The types of single numbers, and the sets of them that operators accept.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    F32,
    U64,
    /// Two bytes in memory. As a value, its word holds the bits of the equal `f32`.
    F16,
}

/// The scalars that an operator accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    /// Integers and `bool`.
    Bits,
    Number,
    /// Numbers of at most 32 bits.
    Number32,
    Integer,
    /// Integers of 32 bits.
    Word,
    Signed,
    Float,
    U32,
}

impl Scalar {
    pub const ALL: [Scalar; 6] = [
        Scalar::Bool,
        Scalar::U32,
        Scalar::I32,
        Scalar::F32,
        Scalar::U64,
        Scalar::F16,
    ];

    pub fn name(self) -> &'static str {
        ["bool", "u32", "i32", "f32", "u64", "f16"][self as usize]
    }

    /// How many 32-bit words hold one.
    pub fn words(self) -> usize {
        if self == Scalar::U64 { 2 } else { 1 }
    }

    /// Its bytes in memory.
    pub fn size(self) -> usize {
        if self == Scalar::F16 {
            2
        } else {
            4 * self.words()
        }
    }

    pub fn is_integer(self) -> bool {
        Domain::Integer.contains(self)
    }

    pub fn is_float(self) -> bool {
        Domain::Float.contains(self)
    }
}

impl Domain {
    pub fn contains(self, scalar: Scalar) -> bool {
        use Scalar::*;
        match self {
            Domain::Any => true,
            Domain::Bits => !matches!(scalar, F32 | F16),
            Domain::Number => scalar != Bool,
            Domain::Number32 => matches!(scalar, U32 | I32 | F32 | F16),
            Domain::Integer => matches!(scalar, U32 | I32 | U64),
            Domain::Word => matches!(scalar, U32 | I32),
            Domain::Signed => matches!(scalar, I32 | F32 | F16),
            Domain::Float => matches!(scalar, F32 | F16),
            Domain::U32 => scalar == U32,
        }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<&str> = Scalar::ALL
            .into_iter()
            .filter(|&s| self.contains(s))
            .map(Scalar::name)
            .collect();
        match names.split_last() {
            Some((last, rest)) if !rest.is_empty() => write!(f, "{} or {last}", rest.join(", ")),
            _ => f.write_str(&names.concat()),
        }
    }
}

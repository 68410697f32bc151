use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    F32,
    U64,
}

/// The type of a value: a scalar, a vector, a matrix, or an array of scalars or vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    /// 1 for a scalar, and 0 for [`Type::NONE`].
    pub rows: u8,
    /// 1 unless it is a matrix.
    pub columns: u8,
    /// 0 unless it is an array.
    pub length: u16,
}

/// What a buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// Packed bytes, loaded and stored as `u32`.
    Byte,
    Value(Type),
}

/// The scalars that an operator accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    /// Integers and `bool`.
    Bits,
    Number,
    /// Numbers of 32 bits.
    Number32,
    Integer,
    /// Integers of 32 bits.
    Word,
    Signed,
    Float,
    U32,
}

impl Scalar {
    pub const ALL: [Scalar; 5] = [
        Scalar::Bool,
        Scalar::U32,
        Scalar::I32,
        Scalar::F32,
        Scalar::U64,
    ];

    pub fn name(self) -> &'static str {
        ["bool", "u32", "i32", "f32", "u64"][self as usize]
    }

    /// How many 32-bit words hold one.
    pub fn words(self) -> usize {
        if self == Scalar::U64 { 2 } else { 1 }
    }

    pub fn is_integer(self) -> bool {
        Domain::Integer.contains(self)
    }
}

impl Type {
    /// The names worth suggesting.
    pub const COMMON: [&str; 17] = [
        "u32", "i32", "f32", "u64", "bool", "bytes", "vec2u", "vec3u", "vec4u", "vec2i", "vec3i",
        "vec4i", "vec2f", "vec3f", "vec4f", "mat3x3f", "mat4x4f",
    ];

    pub const BOOL: Type = Type::scalar(Scalar::Bool);
    pub const U32: Type = Type::scalar(Scalar::U32);
    pub const I32: Type = Type::scalar(Scalar::I32);
    pub const F32: Type = Type::scalar(Scalar::F32);
    pub const U64: Type = Type::scalar(Scalar::U64);
    /// The type of a call that gives no value.
    pub const NONE: Type = Type::vector(Scalar::U32, 0);

    pub const fn scalar(scalar: Scalar) -> Type {
        Type::vector(scalar, 1)
    }

    pub const fn vector(scalar: Scalar, rows: u8) -> Type {
        Type {
            scalar,
            rows,
            columns: 1,
            length: 0,
        }
    }

    pub const fn matrix(columns: u8, rows: u8) -> Type {
        Type {
            scalar: Scalar::F32,
            rows,
            columns,
            length: 0,
        }
    }

    /// Reads `u32`, `vec3f`, `vec2<bool>` or `mat4x4f`. `alias` resolves other scalars, such as `T`
    /// in `vec4<T>`.
    pub fn parse(text: &str, alias: impl Fn(&str) -> Option<Scalar>) -> Option<Type> {
        let named = |name: &str| {
            Scalar::ALL
                .into_iter()
                .find(|scalar| scalar.name() == name)
                .or_else(|| alias(name))
        };
        let component = |rest: &[u8]| match rest {
            b"u" => Some(Scalar::U32),
            b"i" => Some(Scalar::I32),
            b"f" => Some(Scalar::F32),
            [b'<', inner @ .., b'>'] => {
                named(str::from_utf8(inner).ok()?).filter(|&scalar| scalar != Scalar::U64)
            }
            _ => None,
        };
        match text.as_bytes() {
            [b'v', b'e', b'c', rows @ b'2'..=b'4', rest @ ..] => {
                Some(Type::vector(component(rest)?, rows - b'0'))
            }
            [
                b'm',
                b'a',
                b't',
                columns @ b'2'..=b'4',
                b'x',
                rows @ b'2'..=b'4',
                rest @ ..,
            ] => (rest.is_empty() || component(rest)? == Scalar::F32)
                .then(|| Type::matrix(columns - b'0', rows - b'0')),
            _ => named(text).map(Type::scalar),
        }
    }

    pub fn is_scalar(self) -> bool {
        self.rows == 1 && !self.is_array()
    }

    pub fn is_vector(self) -> bool {
        self.rows > 1 && self.columns == 1 && !self.is_array()
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    pub fn is_array(self) -> bool {
        self.length > 0
    }

    /// A scalar or a vector: what operators work on, component by component.
    pub fn is_plain(self) -> bool {
        self.rows > 0 && !self.is_matrix() && !self.is_array()
    }

    /// The same shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    /// What indexing it gives, and how many of those there are.
    pub fn parts(self) -> Option<(Type, u32)> {
        if self.is_array() {
            Some((Type { length: 0, ..self }, self.length.into()))
        } else if self.is_matrix() {
            Some((Type::vector(self.scalar, self.rows), self.columns.into()))
        } else {
            self.is_vector()
                .then(|| (Type::scalar(self.scalar), self.rows.into()))
        }
    }

    /// How many 32-bit words hold one, without padding. Matrices go column by column.
    pub fn words(self) -> usize {
        self.scalar.words()
            * usize::from(self.rows)
            * usize::from(self.columns)
            * usize::from(self.length.max(1))
    }
}

impl Element {
    /// The type of a load.
    pub fn ty(self) -> Type {
        match self {
            Element::Byte => Type::U32,
            Element::Value(ty) => ty,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Element::Byte => 1,
            Element::Value(ty) => ty.words() * 4,
        }
    }
}

impl From<Type> for Element {
    fn from(ty: Type) -> Element {
        Element::Value(ty)
    }
}

impl Domain {
    pub fn contains(self, scalar: Scalar) -> bool {
        use Scalar::*;
        match self {
            Domain::Any => true,
            Domain::Bits => scalar != F32,
            Domain::Number => scalar != Bool,
            Domain::Number32 => matches!(scalar, U32 | I32 | F32),
            Domain::Integer => matches!(scalar, U32 | I32 | U64),
            Domain::Word => matches!(scalar, U32 | I32),
            Domain::Signed => matches!(scalar, I32 | F32),
            Domain::Float => scalar == F32,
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

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scalar = self.scalar.name();
        match (self.columns, self.rows) {
            (_, 0) => f.write_str("nothing")?,
            (1, 1) => f.write_str(scalar)?,
            (1, rows) if self.scalar == Scalar::Bool => write!(f, "vec{rows}<bool>")?,
            (1, rows) => write!(f, "vec{rows}{}", &scalar[..1])?,
            (columns, rows) => write!(f, "mat{columns}x{rows}f")?,
        }
        if self.is_array() {
            write!(f, "[{}]", self.length)
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Element::Byte => f.write_str("bytes"),
            Element::Value(ty) => ty.fmt(f),
        }
    }
}

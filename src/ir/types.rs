//! The types of values, and of the elements of buffers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Scalar;
use super::aggregate::{Aggregate, Definition, Interned, Part};

/// The type of a value: a scalar, a vector, a matrix, an array or a struct.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Definition", into = "Definition")]
pub struct Type {
    /// An array has that of its elements. A struct's says nothing: ask [`Type::holds`].
    pub scalar: Scalar,
    /// 1 unless it is a vector or a matrix, and 0 for [`Type::NONE`].
    pub rows: u8,
    /// 1 unless it is a matrix.
    pub columns: u8,
    aggregate: Option<Interned>,
}

/// What a buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// Packed bytes, loaded and stored as `u32`.
    Byte,
    Value(Type),
}

impl Type {
    /// The names worth suggesting.
    pub const COMMON: [&str; 21] = [
        "u32", "i32", "f32", "f16", "u64", "bool", "bytes", "vec2u", "vec3u", "vec4u", "vec2i",
        "vec3i", "vec4i", "vec2f", "vec3f", "vec4f", "vec2h", "vec3h", "vec4h", "mat3x3f",
        "mat4x4f",
    ];
    pub const BOOL: Type = Type::scalar(Scalar::Bool);
    pub const U32: Type = Type::scalar(Scalar::U32);
    pub const I32: Type = Type::scalar(Scalar::I32);
    pub const F32: Type = Type::scalar(Scalar::F32);
    pub const F16: Type = Type::scalar(Scalar::F16);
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
            aggregate: None,
        }
    }

    pub const fn matrix(columns: u8, rows: u8) -> Type {
        Type {
            scalar: Scalar::F32,
            rows,
            columns,
            aggregate: None,
        }
    }

    pub fn array(element: Type, length: u32) -> Type {
        Definition::Array { element, length }.into()
    }

    /// Two structs are one type if they have the same name and the same fields.
    pub fn structure<N: Into<String>>(
        name: &str,
        fields: impl IntoIterator<Item = (N, Type)>,
    ) -> Type {
        let fields = fields
            .into_iter()
            .map(|(name, ty)| (name.into(), ty))
            .collect();
        Definition::Struct {
            name: name.into(),
            fields,
        }
        .into()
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
            b"h" => Some(Scalar::F16),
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
            ] => {
                let scalar = if rest.is_empty() {
                    Scalar::F32
                } else {
                    component(rest)?
                };
                scalar
                    .is_float()
                    .then(|| Type::matrix(columns - b'0', rows - b'0').of(scalar))
            }
            _ => named(text).map(Type::scalar),
        }
    }

    pub fn is_scalar(self) -> bool {
        self.rows == 1 && !self.is_aggregate()
    }

    pub fn is_vector(self) -> bool {
        self.rows > 1 && self.columns == 1
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    pub fn is_array(self) -> bool {
        self.as_array().is_some()
    }

    pub fn is_struct(self) -> bool {
        self.as_struct().is_some()
    }

    /// An array or a struct.
    pub fn is_aggregate(self) -> bool {
        self.aggregate.is_some()
    }

    /// A scalar or a vector: what operators work on, component by component.
    pub fn is_plain(self) -> bool {
        self.rows > 0 && !self.is_matrix() && !self.is_aggregate()
    }

    /// An array's element and length.
    pub fn as_array(self) -> Option<(Type, u32)> {
        match self.aggregate()?.definition {
            Definition::Array { element, length } => Some((element, length)),
            _ => None,
        }
    }

    /// What is left of it without its arrays, and their lengths, outermost first.
    pub fn dimensions(mut self) -> (Type, Vec<u32>) {
        let mut lengths = Vec::new();
        while let Some((element, length)) = self.as_array() {
            lengths.push(length);
            self = element;
        }
        (self, lengths)
    }

    /// A struct's name and fields.
    pub fn as_struct(self) -> Option<(&'static str, &'static [(String, Type)])> {
        match &self.aggregate()?.definition {
            Definition::Struct { name, fields } => Some((name, fields)),
            _ => None,
        }
    }

    pub(super) fn aggregate(self) -> Option<&'static Aggregate> {
        self.aggregate.map(Interned::get)
    }

    /// The same shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Type {
        self.map(&|_| scalar)
    }

    /// The same shape, with each scalar changed.
    pub fn map(self, change: &impl Fn(Scalar) -> Scalar) -> Type {
        if let Some((element, length)) = self.as_array() {
            Type::array(element.map(change), length)
        } else if let Some((name, fields)) = self.as_struct() {
            Type::structure(name, fields.iter().map(|(name, ty)| (name, ty.map(change))))
        } else {
            Type {
                scalar: change(self.scalar),
                ..self
            }
        }
    }

    /// Whether some number in it, at any depth, is such a scalar.
    pub fn holds(self, scalar: Scalar) -> bool {
        self.scalar_bits() & 1 << scalar as u8 != 0
    }

    /// Whether every number in it is of the type [`Type::scalar`].
    pub fn has_one_scalar(self) -> bool {
        self.scalar_bits() == 1 << self.scalar as u8
    }

    pub(super) fn scalar_bits(self) -> u8 {
        self.aggregate()
            .map_or(1 << self.scalar as u8, |aggregate| aggregate.scalars)
    }

    /// How many arrays and structs nest in it.
    pub fn depth(self) -> usize {
        self.aggregate().map_or(0, |aggregate| aggregate.depth)
    }

    /// What indexing it gives, and how many of those there are. A struct cannot be indexed.
    pub fn parts(self) -> Option<(Type, u32)> {
        if self.is_matrix() {
            Some((Type::vector(self.scalar, self.rows), self.columns.into()))
        } else if self.is_vector() {
            Some((Type::scalar(self.scalar), self.rows.into()))
        } else {
            self.as_array()
        }
    }

    /// Its fields, elements, columns or components. A scalar has none.
    pub fn part_count(self) -> u32 {
        match self.as_struct() {
            Some((_, fields)) => fields.len() as u32,
            None => self.parts().map_or(0, |(_, count)| count),
        }
    }

    pub fn part(self, index: u32) -> Option<Part> {
        let at = index as usize;
        match self.parts() {
            Some((ty, count)) => (index < count).then(|| Part {
                ty,
                offset: at * ty.stride(),
                word: at * ty.words(),
            }),
            None => self.aggregate()?.parts.get(at).copied(),
        }
    }

    pub fn each_part(self) -> impl Iterator<Item = Part> {
        (0..).map_while(move |index| self.part(index))
    }

    /// How many 32-bit words hold one, without padding. Matrices go column by column.
    #[inline]
    pub fn words(self) -> usize {
        match self.aggregate() {
            Some(aggregate) => aggregate.words,
            None => self.scalar.words() * usize::from(self.rows) * usize::from(self.columns),
        }
    }
}

impl From<Definition> for Type {
    fn from(definition: Definition) -> Type {
        let scalar = match &definition {
            &Definition::Plain {
                scalar,
                rows,
                columns,
            } => {
                return Type {
                    scalar,
                    rows,
                    columns,
                    aggregate: None,
                };
            }
            Definition::Array { element, .. } => element.scalar,
            Definition::Struct { .. } => Scalar::U32,
        };
        Type {
            aggregate: Some(Interned::new(definition)),
            ..Type::scalar(scalar)
        }
    }
}

impl From<Type> for Definition {
    fn from(
        ty @ Type {
            scalar,
            rows,
            columns,
            ..
        }: Type,
    ) -> Definition {
        ty.aggregate().map_or(
            Definition::Plain {
                scalar,
                rows,
                columns,
            },
            |it| it.definition.clone(),
        )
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

    /// From one element to the next, padding included.
    pub fn bytes(self) -> usize {
        match self {
            Element::Byte => 1,
            Element::Value(ty) => ty.stride(),
        }
    }
}

impl From<Type> for Element {
    fn from(ty: Type) -> Element {
        Element::Value(ty)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (base, lengths) = self.dimensions();
        let scalar = base.scalar.name();
        let letter = if base.scalar == Scalar::F16 {
            "h"
        } else {
            &scalar[..1]
        };
        match (base.columns, base.rows) {
            _ if let Some((name, _)) = base.as_struct() => f.write_str(name)?,
            (_, 0) => f.write_str("nothing")?,
            (1, 1) => f.write_str(scalar)?,
            (1, rows) if base.scalar == Scalar::Bool => write!(f, "vec{rows}<bool>")?,
            (1, rows) => write!(f, "vec{rows}{letter}")?,
            (columns, rows) => write!(f, "mat{columns}x{rows}{letter}")?,
        }
        lengths
            .iter()
            .try_for_each(|length| write!(f, "[{length}]"))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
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

//! NumPy's types: where a record keeps each number, how one is stored, and the type of an element.

use half::f16;
use npyz::{DType, Endianness, Field, TypeChar, TypeStr};

use crate::ir::{Scalar, Type};
use crate::tools::data::columns::without_dot;
use crate::tools::data::files::numbers::Number;

/// A type of number that can be read.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    kind: TypeChar,
    pub size: usize,
    is_big_endian: bool,
}

impl Stored {
    pub fn of(ty: &TypeStr) -> Option<Stored> {
        let is_known = matches!(
            (ty.type_char(), ty.size_field()),
            (TypeChar::Bool, 1)
                | (TypeChar::Uint | TypeChar::Int, 1 | 2 | 4 | 8)
                | (TypeChar::Float, 2 | 4 | 8)
        );
        is_known.then(|| Stored {
            kind: ty.type_char(),
            size: ty.size_field() as usize,
            is_big_endian: ty.endianness() == Endianness::Big,
        })
    }

    pub fn scalar(self) -> Scalar {
        match self.kind {
            TypeChar::Float if self.size == 2 => Scalar::F16,
            TypeChar::Float => Scalar::F32,
            TypeChar::Int => Scalar::I32,
            _ => Scalar::U32,
        }
    }

    /// The number at the start of some bytes.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Number {
        let unused = 64 - 8 * self.size;
        let mut bits = match bytes.first_chunk() {
            Some(&eight) => u64::from_le_bytes(eight),
            None => (bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        // The number goes to the top, from where a shift extends its sign.
        bits = if self.is_big_endian {
            bits.swap_bytes()
        } else {
            bits << unused
        };
        let unsigned = bits >> unused;
        match (self.kind, self.size) {
            (TypeChar::Float, 2) => Number::Single(f16::from_bits(unsigned as u16).into()),
            (TypeChar::Float, 4) => Number::Single(f32::from_bits(unsigned as u32)),
            (TypeChar::Float, _) => Number::Double(f64::from_bits(unsigned)),
            (TypeChar::Int, _) => Number::Integer((bits as i64 >> unused).into()),
            (TypeChar::Bool, _) => Number::Integer((unsigned != 0).into()),
            _ => Number::Integer(unsigned.into()),
        }
    }
}

/// What a record holds, down to single values. Padding has no name, and is left out.
#[derive(Default)]
pub(super) struct Record<'d> {
    pub names: Vec<String>,
    /// Each one's type and offset.
    pub places: Vec<(&'d TypeStr, usize)>,
    size: usize,
}

impl<'d> Record<'d> {
    pub const MOST_VALUES: u64 = 1 << 20;

    /// Gives nothing for one that has too many values.
    pub fn of(dtype: &'d DType) -> Option<Record<'d>> {
        (values(dtype) <= Record::MOST_VALUES).then(|| {
            let mut record = Record::default();
            record.add(dtype, "");
            record
        })
    }

    fn add(&mut self, dtype: &'d DType, path: &str) {
        match dtype {
            DType::Plain(ty) => {
                if !path.ends_with('.') {
                    self.names.push(without_dot(path));
                    self.places.push((ty, self.size));
                }
                self.size += ty.num_bytes().unwrap_or(0);
            }
            DType::Array(length, inner) => {
                for index in 0..*length {
                    self.add(inner, &format!("{path}[{index}]"));
                }
            }
            DType::Record(fields) => {
                for Field { name, dtype } in fields {
                    self.add(dtype, &format!("{path}.{name}"));
                }
            }
        }
    }
}

/// An empty part counts as one, since it too takes time to pass.
fn values(dtype: &DType) -> u64 {
    let count = match dtype {
        DType::Plain(_) => 1,
        DType::Array(length, inner) => length.saturating_mul(values(inner)),
        DType::Record(fields) => fields
            .iter()
            .fold(0, |sum, field| values(&field.dtype).saturating_add(sum)),
    };
    count.max(1)
}

/// Without padding.
pub(super) fn packed(ty: Type) -> DType {
    if let Some((_, fields)) = ty.as_struct() {
        let field = |(name, ty): &(String, Type)| Field {
            name: name.clone(),
            dtype: packed(*ty),
        };
        return DType::Record(fields.iter().map(field).collect());
    }
    match (ty.parts(), ty.scalar) {
        (Some((part, count)), _) => DType::Array(count.into(), packed(part).into()),
        (_, Scalar::F16) => plain("<f2"),
        (_, Scalar::F32) => plain("<f4"),
        (_, Scalar::I32) => plain("<i4"),
        (_, Scalar::U64) => plain("<u8"),
        (_, Scalar::U32 | Scalar::Bool) => plain("<u4"),
    }
}

pub(super) fn plain(text: &'static str) -> DType {
    DType::Plain(text.parse().expect("NumPy has this type"))
}

//! NumPy's `.npy` files. Any type of number is taken, as long as each value fits the buffer.

use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};

use crate::diagnostic::Diagnostic;
use crate::ir::{Element, Scalar};

enum Number {
    Integer(i128),
    Float(f64),
}

fn open(file: &[u8]) -> Result<(NpyFile<&[u8]>, TypeChar, usize), Diagnostic> {
    // The reader multiplies the shape out unchecked.
    let header = file.split(|&byte| byte == b'}').next().unwrap_or_default();
    let shape = String::from_utf8_lossy(header.rsplit(|&byte| byte == b'(').next().unwrap_or_default());
    let mut lengths = shape.split([',', ')']).filter_map(|length| length.trim().parse::<u64>().ok());
    if lengths.try_fold(1u64, |count, length| count.checked_mul(length.max(1))).is_none() {
        return Err(Diagnostic::error("the .npy file is cut off"));
    }
    let npy =
        NpyFile::new(file).map_err(|error| Diagnostic::error(format!("this is not a valid .npy file: {error}")))?;
    let DType::Plain(ty) = npy.dtype() else {
        return Err(Diagnostic::error("the .npy file holds records, not numbers"));
    };
    Ok((npy, ty.type_char(), ty.size_field() as usize))
}

/// The scalar that suits a file best.
pub fn scalar(file: &[u8]) -> Option<Scalar> {
    open(file).ok().map(|(_, kind, _)| match kind {
        TypeChar::Float => Scalar::F32,
        TypeChar::Int => Scalar::I32,
        _ => Scalar::U32,
    })
}

pub(super) fn decode(file: &[u8], element: Element) -> Result<Vec<u8>, Diagnostic> {
    let (npy, kind, size) = open(file)?;
    let (shape, scalar) = (npy.shape().to_vec(), element.ty().scalar);
    let count = shape
        .iter()
        .try_fold(1u64, |count, &length| count.checked_mul(length))
        .filter(|count| count.saturating_mul(size as u64) <= file.len() as u64);
    let Some(count) = count else { return Err(Diagnostic::error("the .npy file is cut off")) };
    let (is_by_column, width) = (npy.order() == Order::Fortran, 4 * scalar.words());
    let mut bytes = vec![0; count as usize * width];
    let mut put = |stored: usize, number: std::io::Result<Number>| {
        let number = number.map_err(|_| Diagnostic::error("the .npy file is cut off"))?;
        let by_row = || {
            shape
                .iter()
                .fold((0, stored as u64), |(index, rest), length| (index * length + rest % length, rest / length))
                .0
        };
        let index = if is_by_column { by_row() as usize } else { stored };
        let bits = fitted(&number, scalar).ok_or_else(|| {
            let columns = if shape.len() > 1 { shape[shape.len() - 1] as usize } else { 1 };
            let value = match number {
                Number::Integer(integer) => integer.to_string(),
                Number::Float(float) => format!("{float:?}"),
            };
            Diagnostic::error(format!(
                "row {}, column {}: {value} is not a valid {}",
                index / columns + 1,
                index % columns + 1,
                scalar.name()
            ))
        })?;
        bytes[index * width..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
        Ok::<(), Diagnostic>(())
    };
    macro_rules! read {
        ($($kind:ident $size:literal $ty:ty => $variant:ident),*) => {
            match (kind, size) {
                $((TypeChar::$kind, $size) => {
                    let numbers = npy.data::<$ty>().map_err(|error| Diagnostic::error(error.to_string()))?;
                    numbers.enumerate().try_for_each(|(at, number)| put(at, number.map(|number| Number::$variant(number.into()))))?
                })*
                _ => return Err(Diagnostic::error(format!("a .npy file of {} cannot be read", npy.dtype().descr()))),
            }
        };
    }
    read!(Bool 1 bool => Integer, Uint 1 u8 => Integer, Uint 2 u16 => Integer, Uint 4 u32 => Integer, Uint 8 u64 => Integer,
        Int 1 i8 => Integer, Int 2 i16 => Integer, Int 4 i32 => Integer, Int 8 i64 => Integer, Float 4 f32 => Float, Float 8 f64 => Float);
    Ok(bytes)
}

fn fitted(number: &Number, scalar: Scalar) -> Option<u64> {
    let integer = match (number, scalar) {
        (&Number::Float(float), Scalar::F32) => {
            return ((float as f32).is_finite() == float.is_finite()).then(|| (float as f32).to_bits().into());
        }
        (&Number::Integer(integer), Scalar::F32) => return Some((integer as f32).to_bits().into()),
        (&Number::Float(float), _) => (float.fract() == 0.0).then_some(float as i128)?,
        (&Number::Integer(integer), _) => integer,
    };
    let range = match scalar {
        Scalar::Bool => 0..2,
        Scalar::I32 => -1 << 31..1 << 31,
        _ => 0..1 << (32 * scalar.words()),
    };
    range.contains(&integer).then_some(integer as u64)
}

pub(super) fn encode(bytes: &[u8], element: Element) -> Vec<u8> {
    fn written<T: npyz::AutoSerialize + bytemuck::Pod>(bytes: &[u8], shape: &[u64]) -> std::io::Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut writer = npyz::WriteOptions::<T>::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
        writer.extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned))?;
        writer.finish().map(|()| file)
    }
    let ty = element.ty();
    let shape = [bytes.len() / element.bytes(), ty.words() / ty.scalar.words()].map(|length| length as u64);
    let shape = &shape[..if ty.is_scalar() { 1 } else { 2 }];
    let file = match ty.scalar {
        _ if element == Element::Byte => written::<u8>(bytes, shape),
        Scalar::F32 => written::<f32>(bytes, shape),
        Scalar::I32 => written::<i32>(bytes, shape),
        Scalar::U64 => written::<u64>(bytes, shape),
        Scalar::U32 | Scalar::Bool => written::<u32>(bytes, shape),
    };
    file.expect("the shape is that of the bytes, and memory takes every write")
}

//! NumPy's `.npy` and `.npz` files. Any type of number is taken, as long as each value fits the
//! buffer.

use std::io::{Cursor, Read, Write};

use npyz::half::f16;
use npyz::{DType, NpyFile, Order, TypeChar, WriterBuilder};
use zip::{ZipArchive, ZipWriter};

use super::numbers::{Number, Numbers, full_shape, row_major};
use super::{
    Choice, Choices, Format, Loaded, Refusal, Request, UNPACKED_BYTES, UNPACKED_TEXT, invalid,
};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::{Element, Scalar};
use crate::run::outcome::Output;

struct Array<'f> {
    npy: NpyFile<&'f [u8]>,
    kind: TypeChar,
    /// Of one number, in bytes.
    size: u64,
}

/// One array of an `.npz` file.
pub(super) struct Member {
    pub file: Vec<u8>,
    position: usize,
    names: Vec<String>,
}

fn cut_off() -> Refusal {
    invalid("the .npy file is cut off")
}

fn open(file: &[u8]) -> Result<Array<'_>, Refusal> {
    // The reader multiplies the shape out unchecked.
    let header = file.split(|&byte| byte == b'}').next().unwrap_or_default();
    let shape = String::from_utf8_lossy(
        header
            .rsplit(|&byte| byte == b'(')
            .next()
            .unwrap_or_default(),
    );
    let mut lengths = shape
        .split([',', ')'])
        .filter_map(|length| length.trim().parse::<u64>().ok());
    lengths
        .try_fold(1u64, |count, length| count.checked_mul(length.max(1)))
        .ok_or_else(cut_off)?;
    let npy = NpyFile::new(file)
        .map_err(|error| invalid(format!("this is not a valid .npy file: {error}")))?;
    let DType::Plain(ty) = npy.dtype() else {
        return Err(invalid("the .npy file holds records, not numbers"));
    };
    Ok(Array {
        npy,
        kind: ty.type_char(),
        size: ty.size_field(),
    })
}

/// A line ends the header. Its first 10 bytes are binary.
fn header_length(file: &[u8]) -> usize {
    11 + file
        .iter()
        .skip(10)
        .take_while(|&&byte| byte != b'\n')
        .count()
}

pub(super) fn scalar(file: &[u8]) -> Option<Scalar> {
    open(file).ok().map(|array| match array.kind {
        TypeChar::Float => Scalar::F32,
        TypeChar::Int => Scalar::I32,
        _ => Scalar::U32,
    })
}

pub(super) fn read(file: &[u8], request: Request, origin: &str) -> Result<Loaded, Refusal> {
    let Array { npy, kind, size } = open(file)?;
    let (shape, described) = (npy.shape().to_vec(), npy.dtype().descr());
    let data = file.len().saturating_sub(header_length(file)) as u64;
    if npy.len().saturating_mul(size) > data {
        return Err(cut_off());
    } else if npy.len() * size < data {
        return Err(invalid(
            "the .npy file goes on after its first array; save several as .npz",
        ));
    } else if request.element == Element::Byte && size != 1 {
        let message = format!("its numbers, of type {described}, are not bytes");
        return Err(Refusal::ambiguous(message, [Choice::Format(Format::Raw)]));
    }
    let is_reversed = npy.order() == Order::Fortran;
    let mut numbers = Numbers::new(request.element);
    let wanted = numbers.wanted();
    let misfit = |stored: usize, number: Number| {
        let index = if is_reversed {
            row_major(stored as u64, &shape)
        } else {
            stored as u64
        };
        let columns = if let [_, .., columns] = shape[..] {
            columns
        } else {
            1
        };
        invalid(format!(
            "row {}, column {}: {number} is not a valid {wanted}",
            index / columns + 1,
            index % columns + 1
        ))
    };
    macro_rules! each {
        ($ty:ty => $variant:ident) => {
            for (stored, number) in npy
                .data::<$ty>()
                .map_err(|error| invalid(error.to_string()))?
                .enumerate()
            {
                let number = Number::$variant(number.map_err(|_| cut_off())?.into());
                if !numbers.push(number) {
                    return Err(misfit(stored, number));
                }
            }
        };
    }
    match (kind, size) {
        (TypeChar::Bool, 1) => each!(bool => Integer),
        (TypeChar::Uint, 1) => each!(u8 => Integer),
        (TypeChar::Uint, 2) => each!(u16 => Integer),
        (TypeChar::Uint, 4) => each!(u32 => Integer),
        (TypeChar::Uint, 8) => each!(u64 => Integer),
        (TypeChar::Int, 1) => each!(i8 => Integer),
        (TypeChar::Int, 2) => each!(i16 => Integer),
        (TypeChar::Int, 4) => each!(i32 => Integer),
        (TypeChar::Int, 8) => each!(i64 => Integer),
        (TypeChar::Float, 2) => each!(f16 => Single),
        (TypeChar::Float, 4) => each!(f32 => Single),
        (TypeChar::Float, 8) => each!(f64 => Double),
        _ => {
            return Err(invalid(format!(
                "a .npy file of {described} cannot be read"
            )));
        }
    }
    if is_reversed {
        numbers.reverse_axes(&shape);
    }
    numbers.finish(if shape.is_empty() { &[1] } else { &shape }, origin)
}

pub(super) fn member(file: &[u8], buffer: &str, choices: &Choices) -> Result<Member, Refusal> {
    let damaged =
        |error: &dyn std::error::Error| invalid(format!("this is not a valid .npz file: {error}"));
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(|error| damaged(&error))?;
    let names: Vec<String> = archive
        .file_names()
        .filter_map(|name| Some(name.ok()?.strip_suffix(".npy")?.into()))
        .collect();
    if names.is_empty() {
        return Err(invalid("it is a zip archive without NumPy arrays")
            .offering([Choice::Format(Format::Raw)]));
    }
    let position = choices.pick(&names, buffer, "array")?;
    let entry = archive
        .by_name(&format!("{}.npy", names[position]))
        .map_err(|error| damaged(&error))?;
    if entry.size() > UNPACKED_BYTES {
        return Err(Diagnostic::past_limit("the size of its array", UNPACKED_TEXT).into());
    }
    let mut file = Vec::new();
    entry
        .take(UNPACKED_BYTES)
        .read_to_end(&mut file)
        .map_err(|error| damaged(&error))?;
    Ok(Member {
        file,
        position,
        names,
    })
}

pub(super) fn read_archive(file: &[u8], request: Request) -> Result<Loaded, Refusal> {
    let Member {
        file,
        position,
        names,
    } = member(file, request.buffer, request.choices)?;
    let loaded = read(
        &file,
        request,
        &format!("the array {}", quoted(&names[position])),
    )?;
    Ok(Loaded {
        offers: names.into_iter().map(Choice::Column).collect(),
        ..loaded
    })
}

pub(super) fn write(output: &Output) -> Vec<u8> {
    fn written<T: npyz::AutoSerialize + bytemuck::Pod>(
        output: &Output,
    ) -> std::io::Result<Vec<u8>> {
        let mut file = Vec::new();
        let options = npyz::WriteOptions::<T>::new()
            .default_dtype()
            .shape(&full_shape(output));
        let mut writer = options.writer(&mut file).begin_nd()?;
        writer.extend(
            output
                .bytes
                .chunks_exact(size_of::<T>())
                .map(bytemuck::pod_read_unaligned),
        )?;
        writer.finish().map(|()| file)
    }
    let file = match output.element.ty().scalar {
        _ if output.element == Element::Byte => written::<u8>(output),
        Scalar::F32 => written::<f32>(output),
        Scalar::F16 => written::<u16>(output),
        Scalar::I32 => written::<i32>(output),
        Scalar::U64 => written::<u64>(output),
        Scalar::U32 | Scalar::Bool => written::<u32>(output),
    };
    file.expect("the shape is that of the bytes, and memory takes every write")
}

pub(super) fn write_archive(output: &Output) -> Result<Vec<u8>, Diagnostic> {
    // The name becomes a path for whoever unpacks the archive.
    let name = output.name.replace(|c: char| !c.is_alphanumeric(), "_");
    let archived = || -> zip::result::ZipResult<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        archive.start_file(format!("{name}.npy"), options.large_file(true))?;
        archive.write_all(&write(output))?;
        Ok(archive.finish()?.into_inner())
    };
    archived().map_err(|error| {
        Diagnostic::error(
            Code::Unsupported,
            format!("the archive could not be made: {error}"),
        )
    })
}

//! NumPy's `.npy` and `.npz` files. Any type of number is taken, as long as each value fits the
//! buffer. Records fill structs by name.

mod dtype;

use std::io::{Cursor, Read, Write};

use npyz::{DType, NpyHeader, Order, TypeStr, WriterBuilder};
use zip::{ZipArchive, ZipWriter};

use self::dtype::{Record, Stored};
use super::fields::{Fields, by_name, unused};
use super::numbers::{Numbers, full_shape, write_packed};
use super::{
    Choice, Choices, Format, Loaded, Refusal, Request, UNPACKED_BYTES, UNPACKED_TEXT, invalid,
};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::{Element, Scalar, Type};
use crate::run::outcome::Output;
use crate::tools::data::is_record;

/// The longest header that the first version of the format has room for, less its other keys.
const DESCRIPTION_BYTES: usize = 65_000;

/// Numbers or records.
struct Array<'f> {
    header: NpyHeader,
    data: &'f [u8],
    /// Of one item, in bytes.
    size: usize,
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

/// Gives the data too.
fn header(file: &[u8]) -> Result<(NpyHeader, &[u8]), Refusal> {
    // The reader multiplies the shape out unchecked. A line ends the header, after 10 binary bytes.
    let line = file
        .get(10..)
        .unwrap_or_default()
        .split(|&byte| byte == b'\n');
    let text = String::from_utf8_lossy(line.into_iter().next().unwrap_or_default());
    for tuple in text.split(['(', ')']) {
        let mut lengths = tuple
            .split(',')
            .filter_map(|length| length.trim().parse::<u64>().ok());
        lengths
            .try_fold(1u64, |count, length| count.checked_mul(length.max(1)))
            .ok_or_else(cut_off)?;
    }
    let mut data = file;
    let header = NpyHeader::from_reader(&mut data)
        .map_err(|error| invalid(format!("this is not a valid .npy file: {error}")))?;
    Ok((header, data))
}

fn open(file: &[u8]) -> Result<Array<'_>, Refusal> {
    let (header, data) = header(file)?;
    if header.uses_pickled_array() {
        return Err(invalid("the .npy file holds Python objects, not numbers"));
    }
    let size = header.dtype().num_bytes().ok_or_else(cut_off)?;
    match header.len().saturating_mul(size as u64) {
        bytes if bytes > data.len() as u64 => Err(cut_off()),
        bytes if bytes < data.len() as u64 => Err(invalid(
            "the .npy file goes on after its first array; save several as .npz",
        )),
        _ => Ok(Array { header, data, size }),
    }
}

pub(super) fn scalar(file: &[u8]) -> Option<Scalar> {
    match header(file).ok()?.0.dtype() {
        DType::Plain(ty) => Some(Stored::of(&ty)?.scalar()),
        _ => None,
    }
}

pub(super) fn read(file: &[u8], request: Request, origin: &str) -> Result<Loaded, Refusal> {
    let array = open(file)?;
    match array.header.dtype() {
        DType::Plain(ty) => array.numbers(&ty, request.element, origin),
        dtype if is_record(request.element) => array.records(&dtype, request.element, origin),
        _ => Err(invalid(format!(
            "the .npy file holds records, which fill a buffer of structs, not one of {}",
            request.element
        ))),
    }
}

impl Array<'_> {
    /// The data from each item on, row by row.
    fn items(&self) -> impl Iterator<Item = &[u8]> {
        let (shape, is_reversed) = (self.header.shape(), self.header.order() == Order::Fortran);
        (0..self.header.len()).map(move |index| {
            let stored = if is_reversed {
                column_major(index, shape)
            } else {
                index
            };
            &self.data[stored as usize * self.size..]
        })
    }

    fn numbers(&self, ty: &TypeStr, element: Element, origin: &str) -> Result<Loaded, Refusal> {
        if element == Element::Byte && self.size != 1 {
            let message = format!("its numbers, of type '{ty}', are not bytes");
            return Err(Refusal::ambiguous(message, [Choice::Format(Format::Raw)]));
        }
        let stored = Stored::of(ty)
            .ok_or_else(|| invalid(format!("a .npy file of '{ty}' cannot be read")))?;
        let shape = self.header.shape();
        let columns = if let [_, .., last] = *shape { last } else { 1 };
        let mut numbers = Numbers::new(element);
        for (index, item) in (0..).zip(self.items()) {
            let number = stored.read(item);
            if !numbers.push(number) {
                return Err(invalid(format!(
                    "row {}, column {}: {number} is not a valid {}",
                    index / columns + 1,
                    index % columns + 1,
                    numbers.wanted()
                )));
            }
        }
        let order = if is_record(element) {
            ", by position"
        } else {
            ""
        };
        let shape = if shape.is_empty() { &[1] } else { shape };
        numbers.finish(shape, &format!("{origin}{order}"))
    }

    fn records(&self, dtype: &DType, element: Element, origin: &str) -> Result<Loaded, Refusal> {
        let Record { names, places, .. } = Record::of(dtype).ok_or_else(|| {
            Diagnostic::past_limit("the number of values in a record", Record::MOST_VALUES)
        })?;
        let found = Fields::of(element.ty().dimensions().0).find(&names, "field")?;
        let mut sources = Vec::new();
        for &at in &found {
            let (ty, offset) = places[at];
            let stored = Stored::of(ty).ok_or_else(|| {
                let name = quoted(&names[at]);
                invalid(format!("the field {name}, of type '{ty}', cannot be read"))
            })?;
            sources.push((stored, offset));
        }
        let mut numbers = Numbers::new(element);
        for (row, item) in (1u64..).zip(self.items()) {
            for &(stored, offset) in &sources {
                let number = stored.read(&item[offset..]);
                if !numbers.push(number) {
                    let wanted = numbers.wanted();
                    return Err(invalid(format!(
                        "row {row}: {number} is not a valid {wanted}"
                    )));
                }
            }
        }
        let mut shape = match self.header.shape() {
            [] => vec![1],
            shape => shape.into(),
        };
        shape.push(found.len() as u64);
        let origin = format!("{origin}, {}", by_name(&unused(&names, &found)));
        numbers.finish(&shape, &origin)
    }
}

/// Where an item is stored if the first axis is innermost, from its position row by row.
fn column_major(mut index: u64, shape: &[u64]) -> u64 {
    let mut stored = 0;
    for length in shape.iter().rev() {
        stored = stored * length + index % length;
        index /= length;
    }
    stored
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

pub(super) fn write(output: &Output) -> Result<Vec<u8>, Diagnostic> {
    let (item, _) = output.element.ty().dimensions();
    let dtype = match output.element {
        Element::Byte => dtype::plain("|u1"),
        _ if item.is_struct() => dtype::packed(item),
        _ => dtype::packed(Type::scalar(item.scalar)),
    };
    if dtype.descr().len() > DESCRIPTION_BYTES {
        let message = format!("{item} has too many fields for a .npy file");
        return Err(Diagnostic::error(Code::Unsupported, message).hint("write it as .csv or .json"));
    }
    let mut file = npyz::WriteOptions::new_header_only()
        .dtype(dtype)
        .shape(&full_shape(output))
        .writer(Vec::new())
        .write_header_only()
        .expect("memory takes every write");
    write_packed(output, &mut file);
    Ok(file)
}

pub(super) fn write_archive(output: &Output) -> Result<Vec<u8>, Diagnostic> {
    // The name becomes a path for whoever unpacks the archive.
    let name = output.name.replace(|c: char| !c.is_alphanumeric(), "_");
    let array = write(output)?;
    let archived = || -> zip::result::ZipResult<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        archive.start_file(format!("{name}.npy"), options.large_file(true))?;
        archive.write_all(&array)?;
        Ok(archive.finish()?.into_inner())
    };
    archived().map_err(|error| {
        Diagnostic::error(
            Code::Unsupported,
            format!("the archive could not be made: {error}"),
        )
    })
}

//! Reads and writes a whole file, in the format that its contents and its name give it.

mod choices;
mod fields;
mod format;
mod image;
mod json;
mod npy;
mod numbers;
mod table;

use std::borrow::Cow;

pub use self::choices::{Choice, Choices, Mark, Refusal};
pub use self::format::Format;
use crate::base::diagnostic::{Code, Diagnostic, Result, counted};
use crate::base::limits;
use crate::ir::value::shape_text;
use crate::ir::{Element, Scalar};
use crate::run::outcome::Output;

const IS_WASM: bool = cfg!(target_arch = "wasm32");
/// The most that an image or an archive may unpack to. A browser has 4 GiB to address.
const UNPACKED_BYTES: u64 = if IS_WASM {
    512 << 20
} else {
    limits::BUFFER_BYTES
};
const UNPACKED_TEXT: &str = if IS_WASM { "512 MiB" } else { "4 GiB" };

/// A file that is to fill a buffer.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub file_name: &'r str,
    /// A column or an array with the buffer's name is taken, unless another is chosen.
    pub buffer: &'r str,
    pub element: Element,
    /// The buffer has two axes, so a table of one row or one column keeps both.
    pub is_matrix: bool,
    pub choices: &'r Choices,
}

#[derive(Debug)]
pub struct Loaded {
    pub bytes: Vec<u8>,
    /// In elements, outermost axis first.
    pub shape: Vec<u32>,
    /// What was read, as in "3 elements of f32, from column `price`".
    pub summary: String,
    /// The buffer holds the file as it is.
    pub is_raw: bool,
    /// What the buffer could not keep of the numbers.
    pub loss: Option<String>,
    /// The other columns or arrays that could have been read.
    pub offers: Vec<Choice>,
}

pub struct Encoded<'o> {
    pub file: Cow<'o, [u8]>,
    /// What the file could not keep of the numbers, or of its name's promise.
    pub loss: Option<String>,
}

pub fn read(file: Vec<u8>, request: Request) -> Result<Loaded, Refusal> {
    let format = match request.choices.format {
        Some(format) => format,
        None => Format::for_reading(&file, request.file_name, request.element)?,
    };
    request.choices.suit(format)?;
    let loaded = match format {
        Format::Raw => raw(file, request.element),
        Format::Csv | Format::Tsv => table::read(&file, request),
        Format::Json => json::read(&file, request),
        Format::Npy => npy::read(&file, request, "a NumPy array"),
        Format::Npz => npy::read_archive(&file, request),
        Format::Png => image::read(&file, request.element),
    };
    let raw = Choice::Format(Format::Raw);
    loaded.map_err(|refusal| {
        let could_be_raw = request.element == Element::Byte && !refusal.offers.contains(&raw);
        refusal.offering(could_be_raw.then_some(raw))
    })
}

/// The scalar that suits a file best, if the file says.
pub fn natural_scalar(file: &[u8], buffer: &str, choices: &Choices) -> Option<Scalar> {
    npy::scalar(file).or_else(|| npy::scalar(&npy::member(file, buffer, choices).ok()?.file))
}

/// Refuses a file's name that no contents of a buffer would suit, which is worth knowing before a
/// run.
pub fn can_write(buffer: &str, element: Element, file_name: &str) -> Result<()> {
    match element {
        Element::Byte => Ok(()),
        _ => Format::for_writing(buffer, element, &[], file_name).map(drop),
    }
}

/// Encodes an output in the format that a file's name gives it.
pub fn write<'o>(output: &'o Output, file_name: &str) -> Result<Encoded<'o>> {
    let exact = |file: Vec<u8>| Encoded {
        file: file.into(),
        loss: None,
    };
    Ok(
        match Format::for_writing(&output.name, output.element, &output.bytes, file_name)? {
            Format::Raw => Encoded {
                file: Cow::Borrowed(&output.bytes),
                loss: format::broken_promise(&output.bytes, file_name),
            },
            Format::Csv => exact(table::write(output, ",")),
            Format::Tsv => exact(table::write(output, "\t")),
            Format::Json => exact(json::write(output)?),
            Format::Npy => exact(npy::write(output)?),
            Format::Npz => exact(npy::write_archive(output)?),
            Format::Png => image::write(output)?,
        },
    )
}

fn raw(bytes: Vec<u8>, element: Element) -> Result<Loaded, Refusal> {
    if !bytes.len().is_multiple_of(element.bytes()) {
        let size = counted(bytes.len(), "byte");
        let padded = if element.has_padding() {
            ", with its padding"
        } else {
            ""
        };
        return Err(invalid(format!(
            "as raw data it has {size}, but each {element} takes {}{padded}",
            element.bytes()
        )));
    }
    let shape = vec![(bytes.len() / element.bytes()) as u32];
    Ok(Loaded {
        is_raw: true,
        ..Loaded::new(bytes, shape, element, "raw bytes")
    })
}

impl Loaded {
    fn new(bytes: Vec<u8>, shape: Vec<u32>, element: Element, origin: &str) -> Loaded {
        let what = match element {
            Element::Byte => counted(shape_text(&shape), "byte"),
            _ => format!("{} of {element}", counted(shape_text(&shape), "element")),
        };
        Loaded {
            bytes,
            shape,
            summary: format!("{what}, from {origin}"),
            is_raw: false,
            loss: None,
            offers: Vec::new(),
        }
    }
}

fn invalid(message: impl Into<String>) -> Refusal {
    Diagnostic::error(Code::InvalidData, message).into()
}

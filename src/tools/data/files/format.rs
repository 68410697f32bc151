//! Tells a file's format from how it begins and how its name ends.

use serde::{Deserialize, Serialize};

use super::{Choice, Refusal, table};
use crate::base::diagnostic::{Code, Diagnostic, Result, quoted};
use crate::ir::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Little-endian, as on the device.
    Raw,
    /// For reading, a table with any separator.
    Csv,
    Tsv,
    Json,
    Npy,
    Npz,
    /// For reading, also JPEG, GIF, WebP and BMP.
    Png,
}

/// A format that people know. Its files are not raw data, even where we cannot read them.
struct Known {
    title: &'static str,
    endings: &'static [&'static str],
    /// Each with its offset. Those that raw numbers could match by chance are left out.
    signatures: &'static [(usize, &'static [u8])],
    read_as: Option<Format>,
    is_written: bool,
}

const fn ours(
    title: &'static str,
    endings: &'static [&'static str],
    signatures: &'static [(usize, &'static [u8])],
    format: Format,
) -> Known {
    Known {
        title,
        endings,
        signatures,
        read_as: Some(format),
        is_written: true,
    }
}

const fn image(
    title: &'static str,
    endings: &'static [&'static str],
    signatures: &'static [(usize, &'static [u8])],
) -> Known {
    Known {
        read_as: Some(Format::Png),
        ..foreign(title, endings, signatures)
    }
}

const fn foreign(
    title: &'static str,
    endings: &'static [&'static str],
    signatures: &'static [(usize, &'static [u8])],
) -> Known {
    Known {
        title,
        endings,
        signatures,
        read_as: None,
        is_written: false,
    }
}

const ZIP: &[(usize, &[u8])] = &[(0, b"PK\x03\x04")];

const KNOWN: &[Known] = &[
    ours("a table", &["csv", "txt"], &[], Format::Csv),
    ours("a table", &["tsv", "tab"], &[], Format::Tsv),
    ours("JSON", &["json"], &[], Format::Json),
    ours("a NumPy array", &["npy"], &[(0, b"\x93NUMPY")], Format::Npy),
    ours("a NumPy archive", &["npz"], ZIP, Format::Npz),
    ours("a PNG image", &["png"], &[(0, b"\x89PNG\r\n")], Format::Png),
    image(
        "a JPEG image",
        &["jpg", "jpeg"],
        &[
            (0, b"\xff\xd8\xff\xe0"),
            (0, b"\xff\xd8\xff\xe1"),
            (0, b"\xff\xd8\xff\xe2"),
            (0, b"\xff\xd8\xff\xee"),
            (0, b"\xff\xd8\xff\xdb"),
            (0, b"\xff\xd8\xff\xfe"),
        ],
    ),
    image("a GIF image", &["gif"], &[(0, b"GIF87a"), (0, b"GIF89a")]),
    image("a WebP image", &["webp"], &[(8, b"WEBPVP8")]),
    image("a BMP image", &["bmp"], &[]),
    foreign("a spreadsheet", &["xlsx", "xlsm", "ods", "numbers"], ZIP),
    foreign("a spreadsheet", &["xls"], &[(0, b"\xd0\xcf\x11\xe0")]),
    foreign("a zip archive", &["zip"], ZIP),
    foreign("a PyTorch file", &["pt", "pth"], ZIP),
    foreign("a Parquet file", &["parquet"], &[(0, b"PAR1")]),
    foreign("an Arrow file", &["arrow", "feather"], &[(0, b"ARROW1")]),
    foreign(
        "an HDF5 file",
        &["h5", "hdf5", "hdf", "nc"],
        &[(0, b"\x89HDF\r\n")],
    ),
    foreign("a MATLAB file", &["mat"], &[(0, b"MATLAB ")]),
    foreign("a pickle", &["pkl", "pickle"], &[]),
    foreign("an R file", &["rds", "rdata"], &[]),
    foreign(
        "a file of tensors",
        &["safetensors", "gguf", "onnx"],
        &[(0, b"GGUF")],
    ),
    foreign(
        "an SQLite database",
        &["sqlite", "sqlite3"],
        &[(0, b"SQLite format 3")],
    ),
    foreign(
        "compressed with gzip",
        &["gz", "tgz"],
        &[(0, b"\x1f\x8b\x08\0"), (0, b"\x1f\x8b\x08\x08")],
    ),
    foreign(
        "compressed with zstd",
        &["zst"],
        &[(0, b"\x28\xb5\x2f\xfd")],
    ),
    foreign("compressed with LZ4", &["lz4"], &[(0, b"\x04\x22\x4d\x18")]),
    foreign("compressed with xz", &["xz"], &[(0, b"\xfd7zXZ\0")]),
    foreign("compressed with bzip2", &["bz2"], &[(4, b"1AY&SY")]),
    foreign("a tar archive", &["tar"], &[(257, b"ustar")]),
    foreign(
        "a TIFF image",
        &["tif", "tiff"],
        &[(0, b"II*\0"), (0, b"MM\0*")],
    ),
    foreign(
        "an image of another kind",
        &["avif", "heic", "exr", "hdr", "ppm", "pgm", "tga", "ico"],
        &[],
    ),
    foreign(
        "a sound file",
        &["wav", "flac", "mp3", "ogg"],
        &[(8, b"WAVEfmt "), (0, b"fLaC"), (0, b"OggS")],
    ),
    foreign("a video", &["mp4", "mov", "webm", "mkv"], &[(4, b"ftyp")]),
    foreign("a PDF document", &["pdf"], &[(0, b"%PDF-")]),
    foreign(
        "text in another format",
        &[
            "xml", "html", "svg", "yaml", "yml", "toml", "jsonl", "ndjson", "md",
        ],
        &[],
    ),
];

impl Known {
    fn by_name(file_name: &str) -> Option<&'static Known> {
        let (_, ending) = file_name.rsplit_once('.')?;
        KNOWN.iter().find(|known| {
            known
                .endings
                .iter()
                .any(|own| own.eq_ignore_ascii_case(ending))
        })
    }

    fn begins(&self, file: &[u8]) -> bool {
        self.signatures.iter().any(|&(offset, signature)| {
            file.get(offset..)
                .is_some_and(|rest| rest.starts_with(signature))
        })
    }
}

impl Format {
    pub const ALL: [Format; 7] = [
        Format::Raw,
        Format::Csv,
        Format::Tsv,
        Format::Json,
        Format::Npy,
        Format::Npz,
        Format::Png,
    ];

    pub fn name(self) -> &'static str {
        ["raw", "csv", "tsv", "json", "npy", "npz", "png"][self as usize]
    }

    pub(super) fn for_reading(
        file: &[u8],
        file_name: &str,
        element: Element,
    ) -> Result<Format, Refusal> {
        let named = Known::by_name(file_name);
        // Hashing and decoding take any file as it is. Only an array of bytes holds other bytes
        // than its own.
        if element == Element::Byte {
            let format = named.and_then(|known| known.read_as);
            return Ok(format
                .filter(|format| matches!(format, Format::Npy | Format::Npz))
                .unwrap_or(Format::Raw));
        }
        let signed = named
            .filter(|known| known.begins(file))
            .or_else(|| KNOWN.iter().find(|known| known.begins(file)));
        match signed.or(named) {
            Some(Known {
                read_as: Some(format),
                ..
            }) => Ok(*format),
            Some(known) => {
                let error = Diagnostic::error(
                    Code::Unsupported,
                    format!("it is {}, which Warpline does not read", known.title),
                );
                Err(Refusal::from(error.hint("save its numbers as CSV or .npy"))
                    .offering([Choice::Format(Format::Raw)]))
            }
            None if !table::is_plainly_numbers(file) => Ok(Format::Raw),
            None if matches!(
                without_mark(file).trim_ascii_start().first(),
                Some(b'[' | b'{')
            ) =>
            {
                Ok(Format::Json)
            }
            None => Ok(Format::Csv),
        }
    }

    pub(super) fn for_writing(
        buffer: &str,
        element: Element,
        bytes: &[u8],
        file_name: &str,
    ) -> Result<Format> {
        let Some(known) = Known::by_name(file_name) else {
            return Ok(Format::Raw);
        };
        let is_text = matches!(
            known.read_as,
            Some(Format::Csv | Format::Tsv | Format::Json)
        );
        let name = quoted(buffer);
        let message = match (element, known.read_as) {
            // A decoder's output is a file already.
            (Element::Byte, _) if known.begins(bytes) => return Ok(Format::Raw),
            (Element::Byte, _) if is_text && !holds_text(bytes) => {
                let error = Diagnostic::error(
                    Code::Unsupported,
                    format!("{name} holds bytes that are not text"),
                );
                return Err(error.hint("end the name in .bin").into());
            }
            // Of the formats that we cannot read, we know too little to refuse anything.
            (Element::Byte, None) => return Ok(Format::Raw),
            (Element::Byte, _) if known.signatures.is_empty() => return Ok(Format::Raw),
            (_, Some(format)) if known.is_written => return Ok(format),
            _ => format!(
                "a file of that name is {}, and Warpline cannot write {name} that way",
                known.title
            ),
        };
        Err(Diagnostic::error(Code::Unsupported, message)
            .hint("end the name in .csv, .json, .npy or .png, or in .bin for raw bytes")
            .into())
    }
}

/// Says so if bytes that are written as they are do not begin as the file's name promises.
pub(super) fn broken_promise(bytes: &[u8], file_name: &str) -> Option<String> {
    let known = Known::by_name(file_name)
        .filter(|known| !known.signatures.is_empty() && !known.begins(bytes))?;
    Some(format!(
        "a file of that name is {}, but these bytes may not be: they are written as they are",
        known.title
    ))
}

/// In UTF-8, an older encoding or, with its mark, UTF-16.
fn holds_text(bytes: &[u8]) -> bool {
    let is_control =
        |byte: &u8| byte.is_ascii_control() && !b"\x07\x08\t\n\x0b\x0c\r\x1a\x1b".contains(byte);
    bytes.starts_with(b"\xff\xfe")
        || bytes.starts_with(b"\xfe\xff")
        || !bytes.iter().any(is_control)
}

pub(super) fn without_mark(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)
}

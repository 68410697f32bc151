//! Buffers to and from the files that people have. The command line and the page share this.

pub mod image;
#[cfg(feature = "formats")]
mod npy;
#[cfg(feature = "formats")]
mod table;
pub mod view;

#[cfg(feature = "formats")]
pub use self::formats::*;

#[cfg(feature = "formats")]
mod formats {
    pub use super::npy::scalar as npy_scalar;
    pub use super::table::columns;
    use super::{npy, table};
    use crate::diagnostic::Result;
    use crate::ir::Element;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum Format {
        /// Little-endian, as on the device.
        Raw,
        Csv,
        Tsv,
        Npy,
    }

    impl Format {
        /// By a file's name. A `bytes` buffer is always the raw file.
        pub fn of(path: &str, element: Element) -> Format {
            match path.rsplit_once('.').map(|parts| parts.1.to_ascii_lowercase()).as_deref() {
                _ if element == Element::Byte => Format::Raw,
                Some("csv" | "txt") => Format::Csv,
                Some("tsv") => Format::Tsv,
                Some("npy") => Format::Npy,
                _ => Format::Raw,
            }
        }

        /// A table's `column` is a header or a number from 1. Without one, a column named like the `buffer` is taken.
        pub fn decode(self, file: Vec<u8>, element: Element, buffer: &str, column: Option<&str>) -> Result<Vec<u8>> {
            Ok(match self {
                Format::Raw => file,
                Format::Csv | Format::Tsv => table::decode(&file, element, buffer, column)?,
                Format::Npy => npy::decode(&file, element)?,
            })
        }

        pub fn encode(self, bytes: &[u8], element: Element) -> Vec<u8> {
            match self {
                Format::Raw => bytes.to_vec(),
                Format::Csv => table::encode(bytes, element, ","),
                Format::Tsv => table::encode(bytes, element, "\t"),
                Format::Npy => npy::encode(bytes, element),
            }
        }
    }
}

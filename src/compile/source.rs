//! A program in any form that Warpline reads, told apart by content.

use super::vyre;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits;
use crate::front::library::Library;
use crate::front::link::Link;
use crate::ir::Program;

pub enum Source {
    /// `.warp` text, or the text in a share link.
    Text(String),
    /// A vyre file: binary, in its envelope, or as plain hex or base64.
    Wire(Box<Program>),
}

impl Source {
    /// The most bytes that any form of a program within the limits can have: hex, with a space
    /// after each byte.
    pub const MOST_BYTES: usize = 3 * limits::SOURCE_BYTES;

    pub fn read(bytes: &[u8], library: &Library) -> Result<Source> {
        if bytes.len() > Source::MOST_BYTES {
            return Err(Diagnostic::too_large("the file").into());
        } else if let Some(file) = vyre::extract(bytes)? {
            return Ok(Source::Wire(vyre::read(&file, library)?.into()));
        }
        let text = str::from_utf8(bytes).map_err(|error| {
            Diagnostic::error(
                Code::DamagedFile,
                format!(
                    "this is neither a vyre file nor UTF-8 text (at byte {})",
                    error.valid_up_to()
                ),
            )
        })?;
        Ok(Source::Text(
            Link::read(text)?.map_or_else(|| text.into(), |link| link.source),
        ))
    }

    pub fn into_text(self, library: &Library) -> Result<String> {
        match self {
            Source::Text(text) => Ok(text),
            Source::Wire(program) => vyre::text(*program, library),
        }
    }

    /// Text that runs as it stands: a wire file gains sample data.
    pub fn into_runnable_text(mut self, library: &Library) -> Result<String> {
        if let Source::Wire(program) = &mut self {
            vyre::add_sample_data(program);
        }
        self.into_text(library)
    }
}

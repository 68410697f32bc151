//! Reading files and standard input, and printing.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use warpline::Source;
use warpline::link::Link;

/// Like `println!`, but a closed pipe is no panic.
macro_rules! outln {
    ($($arg:tt)*) => {
        $crate::files::print((format!($($arg)*) + "\n").as_bytes())
    };
}
pub(crate) use outln;

/// A program's bytes. A share link may stand in place of a path.
pub fn program(path: &str) -> Result<Vec<u8>> {
    if is_link(path) {
        return Ok(path.into());
    }
    read(path, Source::MOST_BYTES as u64).with_context(|| path.to_string())
}

pub fn is_link(path: &str) -> bool {
    !Path::new(path).exists() && Link::split(path).is_some()
}

/// Reads at most one byte more than `limit`, so that an endless stream is refused like a long file.
pub fn read(path: &str, limit: u64) -> Result<Vec<u8>> {
    static TAKEN: OnceLock<()> = OnceLock::new();
    let mut bytes = Vec::new();
    if path != "-" {
        let file = File::open(path)?;
        bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    } else if TAKEN.set(()).is_ok() {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        bail!("standard input can be read only once");
    }
    Ok(bytes)
}

/// A reader that has had enough, such as `head`, changes neither what is saved nor the exit status.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

/// There is nowhere to report that this failed.
pub fn print_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

//! A cursor over a file. It never reserves memory on the word of a length field.

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, counted};

/// The error is boxed, so that a result fits in registers.
pub(super) type Read<T> = Result<T, Box<Diagnostic>>;

#[derive(Clone)]
pub(super) struct Bytes<'f> {
    rest: &'f [u8],
    /// The offset in the whole file at which `rest` ends.
    end: usize,
}

impl<'f> Bytes<'f> {
    pub fn new(file: &'f [u8]) -> Bytes<'f> {
        Bytes {
            rest: file,
            end: file.len(),
        }
    }

    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[cold]
    pub fn error(&self, message: impl std::fmt::Display) -> Box<Diagnostic> {
        Diagnostic::error(
            Code::DamagedFile,
            format!("{message} (at byte {})", self.offset()),
        )
        .into()
    }

    #[cold]
    pub fn unknown(&self, what: &str, tag: u8) -> Box<Diagnostic> {
        self.error(format_args!("unknown {what} tag {tag}"))
    }

    #[cold]
    pub fn refuse(&self, what: impl std::fmt::Display, why: &str) -> Box<Diagnostic> {
        Diagnostic {
            code: Code::Unsupported,
            ..*self.error(format_args!("{what} is not supported: {why}"))
        }
        .into()
    }

    #[inline]
    pub fn take(&mut self, count: usize, what: &str) -> Read<&'f [u8]> {
        self.rest
            .split_off(..count)
            .ok_or_else(|| self.error(format_args!("the file is cut off in {what}")))
    }

    pub fn finish(&self, what: &str) -> Read<()> {
        match self.rest.len() {
            0 => Ok(()),
            extra => Err(self.error(format_args!(
                "{} left over after {what}",
                counted(extra, "byte")
            ))),
        }
    }

    #[inline]
    pub fn u8(&mut self, what: &str) -> Read<u8> {
        Ok(self.take(1, what)?[0])
    }

    pub fn u16(&mut self, what: &str) -> Read<u16> {
        self.take(2, what)
            .map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
    }

    #[inline]
    pub fn u32(&mut self, what: &str) -> Read<u32> {
        self.take(4, what)
            .map(|bytes| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    /// Unsigned LEB128.
    pub fn var(&mut self, what: &str) -> Read<u64> {
        let mut value = 0u128;
        for shift in (0..70).step_by(7) {
            let byte = self.u8(what)?;
            value |= u128::from(byte & 0x7f) << shift;
            if let (0, Ok(value)) = (byte & 0x80, u64::try_from(value)) {
                return Ok(value);
            }
        }
        Err(self.error(format_args!("{what} does not fit 64 bits")))
    }

    /// A count of things that each take at least a byte.
    pub fn possible(&self, count: u64, what: &str) -> Read<usize> {
        if count > self.rest.len() as u64 {
            return Err(self.error(format_args!(
                "the count of {what} is {count}, so the file is cut off or damaged"
            )));
        }
        Ok(count as usize)
    }

    pub fn count(&mut self, what: &str) -> Read<usize> {
        let count = self.u32(what)?;
        self.possible(count.into(), what)
    }

    pub fn var_count(&mut self, what: &str) -> Read<usize> {
        let count = self.var(what)?;
        self.possible(count, what)
    }

    #[inline]
    pub fn str(&mut self, what: &str) -> Read<&'f str> {
        let length = self.u32(what)?;
        str::from_utf8(self.take(length as usize, what)?)
            .map_err(|_| self.error(format_args!("{what} is not UTF-8")))
    }

    /// Whether an optional field follows.
    pub fn present(&mut self, what: &str) -> Read<bool> {
        match self.u8(what)? {
            flag @ (0 | 1) => Ok(flag == 1),
            flag => Err(self.error(format_args!("the flag of {what} is {flag}, not 0 or 1"))),
        }
    }

    /// A part of the file with its length before it.
    pub fn blob(&mut self, what: &str) -> Read<Bytes<'f>> {
        let length = self.var(what)?;
        let rest = self.take(usize::try_from(length).unwrap_or(usize::MAX), what)?;
        Ok(Bytes {
            rest,
            end: self.offset(),
        })
    }

    pub fn remaining(&self) -> &'f [u8] {
        self.rest
    }
}

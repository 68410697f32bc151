//! Buffers to and from the files that people have. The command line and the page share this.
//!
//! A file is read if exactly one reading fits. Otherwise the [`Refusal`] names the cause, and the
//! [`Choice`]s that settle it.

mod columns;
#[cfg(feature = "formats")]
mod files;
pub mod view;

pub use self::columns::is_record;
#[cfg(feature = "formats")]
pub use self::files::*;

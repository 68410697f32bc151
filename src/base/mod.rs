//! What every other folder needs: places in a source, errors, and limits.

mod code;
pub mod diagnostic;
pub mod limits;
pub mod sorting;
pub mod span;

//! What an editor asks of the compiler, as plain data. Spans are bytes; [`Positions`] turns them
//! into an editor's own.

mod assist;
mod calls;
mod edits;
mod elements;
mod fields;
mod listing;
mod positions;

pub use assist::{Completion, Definition, Hover, complete, definition, hover};
pub(crate) use assist::{locals, reference_at};
pub use calls::insert_call;
pub(crate) use calls::run_op;
pub(crate) use edits::declare;
pub use edits::{Edit, Filling, fill, typed_bytes};
pub use listing::Listing;
pub use positions::Positions;

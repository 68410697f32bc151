//! From a program as written to a typed module, and from that to a faster one.

pub mod check;
pub mod eval;
pub mod optimize;
pub mod typed;
pub mod verify;

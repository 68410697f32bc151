//! The ways to get a [`Program`](crate::ir::Program): from text, a vyre file, Rust, a graph, the
//! library or a link.

pub mod builder;
#[cfg(feature = "graph")]
pub mod graph;
pub mod library;
pub mod link;
pub mod spelling;
mod structs;
pub mod syntax;
pub mod wire;

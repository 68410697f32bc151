//! The Warpline playground: a page, and the workers that compile and run for it.

pub mod app;
mod protocol;
mod rpc;
pub mod workers;

//! The Warpline playground: a page, the studio that it loads on demand, and the workers that
//! compile and run for both.

pub mod app;
mod glue;
mod pacing;
mod protocol;
mod rpc;
pub mod studio;
mod widgets;
pub mod workers;

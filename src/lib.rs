//! Warpline is a GPU compute IR with a library of operations, and a CPU engine that tells whether a kernel is right.
//!
//! ```
//! use warpline::Inputs;
//!
//! let compiled = warpline::compile(
//!     "in xs: u32[];
//!      out squares: u32[len(xs)];
//!      kernel square over len(xs) { squares[gid.x] = xs[gid.x] * xs[gid.x]; }",
//! )?;
//! assert!(compiled.wgsl().contains("fn square("));
//! let outcome = compiled.run_on_cpu(&Inputs::new().with("xs", &[1u32, 2, 3]))?;
//! assert_eq!(outcome.get::<u32>("squares")?, [1, 4, 9]);
//! # Ok::<(), warpline::Error>(())
//! ```
//!
//! [`Builder`] makes the same programs from Rust, and `gpu::Gpu` runs them on wgpu.

#![deny(unsafe_code)]

pub mod builder;
pub mod check;
mod compiler;
pub mod cpu;
pub mod data;
pub mod debug;
mod diagnostic;
pub mod diagram;
pub mod draw;
pub mod editor;
mod eval;
pub mod export;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(feature = "graph")]
pub mod graph;
pub mod ir;
pub mod launch;
pub mod laws;
pub mod library;
pub mod limits;
pub mod link;
pub mod optimize;
pub mod outcome;
#[cfg(feature = "formats")]
pub mod patterns;
mod source;
mod span;
pub mod syntax;
pub mod typed;
pub mod value;
pub mod verify;
pub mod wgsl;
pub mod wire;

pub use builder::Builder;
pub use compiler::{Compiled, Compiler, Lowered};
pub use diagnostic::{Diagnostic, Error, Result, Severity};
pub use launch::Inputs;
pub use library::Library;
pub use optimize::Level;
pub use outcome::Outcome;
pub use source::Source;

/// Parses text into a program.
pub fn parse(source: &str) -> Result<ir::Program> {
    syntax::parse(source).into_result()
}

/// Compiles text with the standard library, for speed. [`Compiler`] has the choices.
pub fn compile(source: &str) -> Result<Compiled> {
    Compiler::default().compile(source)
}

#[cfg(all(doctest, feature = "gpu", feature = "graph"))]
#[doc = include_str!("../docs/rust-api.md")]
struct Manual;

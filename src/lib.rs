//! Warpline is a GPU compute IR with a library of operations, and a CPU engine that tells whether a
//! kernel is right.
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

// In the order of the pipeline. Each imports only from those above it.
mod base;

pub mod ir;

mod front;

mod middle;

mod back;

mod compile;

mod run;

mod tools;

pub use back::Lowered;
pub use base::diagnostic::{Code, Diagnostic, Error, Result, Severity};
pub use base::limits;
pub use compile::signature::{BufferInfo, ParamInfo, Signature};
pub use compile::source::Source;
pub use compile::{Compiled, Compiler, vyre as wire};
pub use front::builder::{self, Builder};
#[cfg(feature = "graph")]
pub use front::graph;
pub use front::library::{self, Library};
pub use front::syntax::parse_program as parse;
pub use front::{link, syntax};
pub use middle::optimize::{Features, Level};
pub use middle::typed::Module;
pub use run::cpu::{Finding, Findings, Lanes, Subgroups};
#[cfg(feature = "gpu")]
pub use run::gpu;
pub use run::launch::Inputs;
pub use run::outcome::{Failure, Invocation, Outcome, Output, Printed};
pub use run::session::{self, Session};
pub use run::verdict as verify;
pub use tools::{data, debug, diagram, editor, laws, lessons};

/// What a run will do, worked out before anything is allocated.
pub mod launch {
    pub use crate::middle::typed::Patterns;
    #[cfg(feature = "formats")]
    pub use crate::run::launch::patterns::table as pattern_table;
    pub use crate::run::launch::{Cost, Plan};
}

/// Other shading languages, and a page that runs a program.
pub mod export {
    #[cfg(feature = "targets")]
    pub use crate::back::export::targets::{Target, disassemble};
    pub use crate::tools::html::page as html;
}

/// Compiles text with the standard library, for speed. [`Compiler`] has the choices.
pub fn compile(source: &str) -> Result<Compiled> {
    Compiler::default().compile(source)
}

#[cfg(all(doctest, feature = "gpu", feature = "graph"))]
#[doc = include_str!("../docs/rust-api.md")]
struct Manual;

//! Compiles the programs that are made in Rust.

use super::{Compiled, Compiler};
use crate::base::diagnostic::Result;
use crate::front::builder::Builder;
#[cfg(feature = "graph")]
use crate::{
    base::diagnostic::Error, front::graph::Fault, front::graph::Graphs, front::library::Library,
    middle::check,
};

impl Builder {
    /// Compiles it with the standard library.
    pub fn compile(&self) -> Result<Compiled> {
        Compiler::default().compile_program(&self.program())
    }
}

#[cfg(feature = "graph")]
impl Graphs {
    /// Compiles it with the standard library. The error holds all the [`faults`](Graphs::faults).
    pub fn compile(&self) -> Result<Compiled> {
        self.compile_with(&Compiler::default())
    }

    pub fn compile_with(&self, compiler: &Compiler) -> Result<Compiled> {
        self.program()
            .and_then(|program| compiler.compile_program(&program))
            .map_err(|unplaced| {
                let faults = self.faults(compiler.library);
                if faults.is_empty() {
                    unplaced
                } else {
                    Error(faults.into_iter().map(Into::into).collect())
                }
            })
    }

    /// Everything that is wrong, each at its node and port.
    pub fn faults(&self, library: &Library) -> Vec<Fault> {
        self.faults_by(|program| {
            let (facts, errors) = check::analyze(program, library);
            (facts.types, errors)
        })
    }
}

//! Joins the front, the middle and the back: from any form of a program to something that runs.

mod built;
pub mod signature;
pub mod source;
pub mod vyre;

use std::sync::OnceLock;

use crate::back::Lowered;
use crate::base::diagnostic::{Code, Error, Result};
use crate::front::library::Library;
use crate::front::syntax;
use crate::ir::{Program, Scalar};
use crate::middle::check;
use crate::middle::optimize::{Device, Features, Level, optimize};
use crate::middle::typed::Module;

/// The choices that compiling takes.
#[derive(Clone)]
pub struct Compiler<'l> {
    pub library: &'l Library,
    pub level: Level,
    /// Choices for the program's generic types, by name.
    pub types: Vec<(String, Scalar)>,
    /// Other values for the program's constants, by name, as text.
    pub constants: Vec<(String, String)>,
}

/// A program that has passed the checker.
#[derive(Debug)]
pub struct Compiled {
    /// As it was written. Checks run on this, so they also test the optimiser.
    pub checked: Module,
    pub(crate) level: Level,
    constants: Vec<String>,
    lowered: ByFeatures,
    #[cfg(feature = "gpu")]
    for_hardware: ByFeatures,
    for_cpu: OnceLock<Module>,
}

#[derive(Debug, Default)]
struct ByFeatures([[OnceLock<Lowered>; 2]; 2]);

impl ByFeatures {
    fn get(&self, features: Features, level: Level, module: impl FnOnce() -> Module) -> &Lowered {
        self.0[usize::from(features.subgroups)][usize::from(features.f16)]
            .get_or_init(|| Lowered::new(module(), level, features))
    }
}

impl Default for Compiler<'static> {
    fn default() -> Self {
        Compiler::new(Library::standard())
    }
}

impl<'l> Compiler<'l> {
    pub fn new(library: &'l Library) -> Compiler<'l> {
        Compiler {
            library,
            level: Level::O2,
            types: Vec::new(),
            constants: Vec::new(),
        }
    }

    pub fn level(self, level: Level) -> Compiler<'l> {
        Compiler { level, ..self }
    }

    pub fn with_type(mut self, generic: &str, scalar: Scalar) -> Compiler<'l> {
        self.types.push((generic.into(), scalar));
        self
    }

    /// Gives a `const` another value, of the type that it has.
    pub fn with_constant(mut self, name: &str, value: impl ToString) -> Compiler<'l> {
        self.constants.push((name.into(), value.to_string()));
        self
    }

    /// Compiles text. What parses is still checked, so that all of a file's errors come at once.
    pub fn compile(&self, source: &str) -> Result<Compiled> {
        let parsed = syntax::parse(source);
        match self.compile_program(&parsed.program) {
            compiled if parsed.errors.is_empty() => compiled,
            compiled => {
                Err(Error(parsed.errors)
                    .with(compiled.err().filter(|error| !error.has(Code::Syntax))))
            }
        }
    }

    pub fn compile_program(&self, program: &Program) -> Result<Compiled> {
        let choices = check::Choices {
            types: &self.types,
            constants: &self.constants,
        };
        Ok(Compiled {
            checked: check::check(program, self.library, choices)?,
            level: self.level,
            constants: program.constants().map(String::from).collect(),
            lowered: Default::default(),
            #[cfg(feature = "gpu")]
            for_hardware: Default::default(),
            for_cpu: OnceLock::new(),
        })
    }
}

impl Compiled {
    /// The WGSL, as browsers take it.
    pub fn wgsl(&self) -> &str {
        &self.lowered(true).shader.code
    }

    /// For a device that has `f16`.
    pub fn lowered(&self, has_subgroups: bool) -> &Lowered {
        self.lowered_for(Features {
            subgroups: has_subgroups,
            f16: true,
        })
    }

    pub fn lowered_for(&self, features: Features) -> &Lowered {
        self.lowered
            .get(features, self.level, || self.checked.clone())
    }

    /// With loops written out further than a software GPU could compile.
    #[cfg(feature = "gpu")]
    pub(crate) fn lowered_for_hardware(&self, features: Features) -> &Lowered {
        self.for_hardware
            .get(features, self.level, || self.taking_any_loop())
    }

    fn taking_any_loop(&self) -> Module {
        let mut module = self.checked.clone();
        module.takes_any_loop = true;
        module
    }

    /// Like [`Compiled::lowered`], without a copy of the module.
    pub fn into_lowered(self) -> Lowered {
        Lowered::new(self.checked, self.level, Features::ALL)
    }

    /// The operations in it, with those of the ops that it calls.
    pub fn size(&self) -> usize {
        self.checked.nodes.len()
    }

    pub fn uses_subgroups(&self) -> bool {
        self.checked
            .kernels
            .iter()
            .any(|kernel| kernel.usage.uses_subgroups())
    }

    pub(crate) fn optimised_for_cpu(&self) -> &Module {
        self.for_cpu.get_or_init(|| {
            let mut module = self.taking_any_loop();
            optimize(&mut module, self.level, Device::Cpu);
            module
        })
    }
}

//! From a program to something that runs: check, link, optimise, lower.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use crate::cpu::{self, Findings};
use crate::diagnostic::{Diagnostic, Error, Result, counted, quoted};
use crate::ir::{Program, Scalar};
use crate::launch::{Inputs, Plan};
use crate::library::Library;
use crate::optimize::{Device, Level, optimize};
use crate::outcome::Outcome;
use crate::typed::{KernelId, Module};
use crate::wgsl::{self, Shader};
use crate::{check, draw, syntax};

/// The choices that compiling takes.
#[derive(Clone)]
pub struct Compiler<'l> {
    pub library: &'l Library,
    pub level: Level,
    /// Choices for the program's generic types, by name.
    pub types: Vec<(String, Scalar)>,
}

/// A program that has passed the checker.
#[derive(Debug)]
pub struct Compiled {
    /// As it was written. Checks run on this, so they also test the optimiser.
    pub checked: Module,
    level: Level,
    /// For devices without subgroups, and with them.
    lowered: [OnceLock<Lowered>; 2],
    for_cpu: OnceLock<Module>,
}

/// An optimised module, and its WGSL.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lowered {
    pub module: Module,
    pub shader: Shader,
}

impl Default for Compiler<'static> {
    fn default() -> Self {
        Compiler::new(Library::standard())
    }
}

impl<'l> Compiler<'l> {
    pub fn new(library: &'l Library) -> Compiler<'l> {
        Compiler { library, level: Level::O2, types: Vec::new() }
    }

    pub fn level(self, level: Level) -> Compiler<'l> {
        Compiler { level, ..self }
    }

    pub fn with_type(mut self, generic: &str, scalar: Scalar) -> Compiler<'l> {
        self.types.push((generic.into(), scalar));
        self
    }

    /// Compiles text. What parses is still checked, so that all of a file's errors come at once.
    pub fn compile(&self, source: &str) -> Result<Compiled> {
        let parsed = syntax::parse(source);
        match self.compile_program(&parsed.program) {
            compiled if parsed.errors.is_empty() => compiled,
            compiled => Err(Error(parsed.errors).with(compiled.err())),
        }
    }

    pub fn compile_program(&self, program: &Program) -> Result<Compiled> {
        Ok(Compiled {
            checked: check::check(program, self.library, &self.types)?,
            level: self.level,
            lowered: Default::default(),
            for_cpu: OnceLock::new(),
        })
    }
}

impl Compiled {
    /// The WGSL, as browsers take it.
    pub fn wgsl(&self) -> &str {
        &self.lowered(true).shader.code
    }

    pub fn lowered(&self, has_subgroups: bool) -> &Lowered {
        self.lowered[usize::from(has_subgroups)]
            .get_or_init(|| Lowered::new(self.checked.clone(), self.level, has_subgroups))
    }

    /// Like [`Compiled::lowered`], without a copy of the module.
    pub fn into_lowered(self) -> Lowered {
        Lowered::new(self.checked, self.level, true)
    }

    pub fn run_on_cpu(&self, inputs: &Inputs) -> Result<Outcome> {
        self.run(inputs, cpu::Options::default()).map(|(outcome, _)| outcome)
    }

    /// Runs on the CPU, looking for data races and for what is allowed but suspect.
    pub fn check_on_cpu(&self, inputs: &Inputs, subgroup_size: u32) -> Result<(Outcome, Findings)> {
        self.run(inputs, cpu::Options { checks: true, subgroup_size })
    }

    pub fn uses_subgroups(&self) -> bool {
        self.checked.kernels.iter().any(|kernel| kernel.usage.uses_subgroups())
    }

    /// What a [`cpu::Run`] with some options should run.
    pub fn module_for_cpu(&self, options: cpu::Options) -> &Module {
        let optimised = || {
            let mut module = self.checked.clone();
            optimize(&mut module, self.level, Device::Cpu);
            module
        };
        if options.checks { &self.checked } else { self.for_cpu.get_or_init(optimised) }
    }

    fn run(&self, inputs: &Inputs, options: cpu::Options) -> Result<(Outcome, Findings)> {
        let module = self.module_for_cpu(options);
        let plan = Plan::new(module, inputs)?;
        let (mut outcome, findings) = cpu::Run::new(module, &plan, options).finish()?;
        draw::at_once(draw::on_cpu(module, &plan, &mut outcome, async |_| ControlFlow::Continue(())))?;
        Ok((outcome, findings))
    }

    /// Evaluates a vertex or a fragment stage on the CPU, after the kernels. `values` holds as many values for each of
    /// its inputs, in order, and the outcome has a buffer for each of its outputs.
    pub fn evaluate_stage(&self, name: &str, values: &[&[u8]], inputs: &Inputs) -> Result<Outcome> {
        let module = &self.checked;
        let found = module.kernels.iter().position(|kernel| kernel.interface.is_some() && *kernel.name == *name);
        let stage =
            KernelId(found.ok_or_else(|| Diagnostic::error(format!("there is no stage {}", quoted(name))))? as u32);
        let sizes: Vec<usize> = draw::ends(module, stage, false).map(|end| 4 * end.1.words()).collect();
        let count = values.iter().zip(&sizes).next().map_or(1, |(bytes, size)| bytes.len() / size);
        if !values.iter().map(|bytes| bytes.len()).eq(sizes.iter().map(|size| size * count)) {
            let inputs = counted(sizes.len(), "input");
            return Err(
                Diagnostic::error(format!("{} needs as many values for each of its {inputs}", quoted(name))).into()
            );
        }
        let plan = Plan::new(module, inputs)?;
        let (outcome, _) = cpu::Run::new(module, &plan, cpu::Options::default()).finish()?;
        if outcome.failure.is_some() {
            return Ok(outcome);
        }
        let evaluator = draw::Evaluator::new(&draw::Scene::new(module, &plan, &outcome), stage)?;
        draw::at_once(evaluator.run(count as u32, values, 0.0, &mut async |_| ControlFlow::Continue(())))
    }
}

impl Lowered {
    /// Places another compiler's complaint about an offset of the WGSL in the source.
    pub fn blame(&self, message: String, offset: Option<u32>) -> Diagnostic {
        let origin = offset.and_then(|offset| self.shader.origin_at(offset as usize));
        Diagnostic { span: origin.map(|origin| self.module.user_span(origin)), ..Diagnostic::error(message) }
    }

    fn new(mut module: Module, level: Level, has_subgroups: bool) -> Lowered {
        optimize(&mut module, level, Device::Gpu { has_subgroups });
        Lowered { shader: wgsl::lower(&module), module }
    }
}

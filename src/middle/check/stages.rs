//! Checks vertex and fragment stages: their inputs and outputs, that they only read, and that a
//! pair fits together.

use super::scope::Meaning;
use super::{Check, Checker};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::ir::{self, Builtin, ExprId, Io, Role, Scalar, Span, Stage, Type};
use crate::middle::typed::*;

/// The locations that every device has: for a fragment's outputs, and for anything else.
const TARGETS: u32 = 8;
const LOCATIONS: u32 = 16;

impl Checker<'_> {
    /// Declares a stage's inputs, and its outputs as variables that start at zero.
    pub(super) fn interface(
        &mut self,
        source: &ir::Kernel,
        written: &ir::Interface,
        name: Span,
    ) -> Check<Interface> {
        let stage = written.stage;
        let mut ends = [Vec::new(), Vec::new()];
        let mut is_sound = Ok(());
        for (position, (&(name, ty), &io)) in source.params.iter().zip(&written.ios).enumerate() {
            let is_output = position >= written.inputs;
            let side: &mut Vec<(VarId, Io)> = &mut ends[usize::from(is_output)];
            let after = side.iter().rev().find_map(|end| {
                if let Io::Location(at) = end.1 {
                    Some(at + 1)
                } else {
                    None
                }
            });
            let io = io.unwrap_or(Io::Location(after.unwrap_or(0)));
            let var = self.value_type(ty).and_then(|ty| {
                let is_taken = side.iter().any(|end| end.1 == io);
                if let Some(fault) = is_taken
                    .then(|| "is used twice".into())
                    .or(misfit(stage, is_output, io, ty))
                {
                    return self.fail(Code::StageInterface, format!("`{io}` {fault}"), name.span);
                }
                let zero = is_output.then(|| self.zero(ty, name.span));
                let var = self.module.add_var(self.text(name.name).clone(), ty, zero);
                if let Some(zero) = zero {
                    self.emit(StmtKind::Let(var, zero), name.span);
                }
                side.push((var, io));
                Ok(var)
            });
            let meaning = |var| {
                if is_output {
                    Meaning::Mutable(var, None)
                } else {
                    Meaning::Fixed(var, "an input")
                }
            };
            self.declare(name, var.map(meaning));
            is_sound = is_sound.and(var.map(drop));
        }
        let [inputs, outputs] = is_sound.map(|()| ends)?;
        match stage {
            // WebGPU counts `front_facing` among the values that pass between the stages.
            Stage::Fragment
                if inputs.iter().filter(|end| end.1 != Io::Position).count()
                    > LOCATIONS as usize =>
            {
                self.fail(
                    Code::StageInterface,
                    "beside `front_facing`, a fragment stage takes at most 15 locations",
                    name,
                )
            }
            Stage::Vertex if outputs.iter().all(|end| end.1 != Io::Position) => self.fail_with(
                Code::StageInterface,
                "a vertex stage must give a position",
                "add `@builtin(position) clip: vec4f`",
                name,
            ),
            _ if outputs.is_empty() => self.fail_with(
                Code::StageInterface,
                "a fragment stage must give a colour",
                "add `colour: vec4f`",
                name,
            ),
            _ => Ok(Interface {
                stage,
                inputs,
                outputs,
            }),
        }
    }

    /// Makes every way out of a stage's body return its outputs.
    pub(super) fn return_outputs(
        &mut self,
        block: &mut Vec<Stmt>,
        interface: &Interface,
        end: Option<Span>,
    ) {
        if let Some(end) = end.filter(|_| !block.last().is_some_and(Stmt::always_leaves)) {
            block.push(Stmt {
                kind: StmtKind::Return(None),
                origin: self.origin(end),
            });
        }
        for stmt in block {
            for inner in stmt.blocks_mut() {
                self.return_outputs(inner, interface, None);
            }
            if let StmtKind::Return(value) = &mut stmt.kind {
                let span = stmt.origin.span;
                let outputs: Vec<Id> = interface
                    .outputs
                    .iter()
                    .map(|end| self.read(end.0, span))
                    .collect();
                *value = Some(self.add(Kind::Outputs, Type::NONE, &outputs, span));
            }
        }
    }

    pub(super) fn sample(&mut self, texture: ExprId, at: ExprId, span: Span) -> Check<Id> {
        self.on_device("`sample`", span)?;
        let (memory, at) = (
            self.device_buffer(texture),
            self.expr_as(at, Type::vector(Scalar::F32, 2)),
        );
        let memory = memory?.0;
        let has_width = self.module[memory]
            .buffer()
            .is_some_and(|buffer| matches!(buffer.view, Some((_, Some(_)))));
        if self.module[memory].element != Type::U32.into() || !has_width {
            let hint = "declare it as in `@view(image(width)) in photo: u32[];`";
            let error = Diagnostic::error(
                Code::StageInterface,
                "a texture is a buffer of u32 pixels, with a width",
            );
            return Err(self.refuse_memory(memory, error.hint(hint), self.span(texture)));
        }
        Ok(self.add(
            Kind::Sample(memory),
            Type::vector(Scalar::F32, 4),
            &[at?],
            span,
        ))
    }

    /// Refuses in a stage what only a kernel can do, and the reverse.
    pub(super) fn stage_limits(&mut self, kernel: &Kernel, span: Span) {
        let (usage, module) = (&kernel.usage, &self.module);
        let is_hidden = |memory: &&Memory| match &memory.space {
            Space::Buffer(buffer) => buffer.role == Role::Temp,
            space => matches!(space, Space::Shared { .. }),
        };
        let fault = if kernel.interface.is_none() {
            let samples = usage.memories.iter().any(|used| used.1.any(Access::SAMPLE));
            samples.then(|| "only a vertex or a fragment stage can `sample`".into())
        } else if usage.open_loops {
            Some("a stage cannot fail, so it has no `while`; use `for` with `break`".into())
        } else if usage.has_effect() {
            Some("a stage cannot write to a buffer, print, fail or wait; a kernel can".into())
        } else if let Some(builtin) = Builtin::ALL
            .into_iter()
            .find(|&builtin| usage.uses(builtin))
        {
            Some(format!("a stage has no `{}`", builtin.name()))
        } else if let Some(memory) = usage
            .memories
            .iter()
            .map(|used| &module[used.0])
            .find(is_hidden)
        {
            Some(format!(
                "a stage reads inputs and outputs, and {} is neither",
                quoted(&memory.name)
            ))
        } else if module.buffers().any(|buffer| buffer.1.name == kernel.name) {
            Some("a stage names its picture, so it cannot have a buffer's name".into())
        } else {
            (kernel.over.len() > 2).then(|| "a stage is `over` at most two numbers".into())
        };
        if let Some(fault) = fault {
            _ = self.report(Diagnostic::error(Code::StageInterface, fault), span);
        }
    }

    /// Requires each vertex stage to give what its fragment stages take.
    pub(super) fn stage_pairs(&mut self) {
        let (module, mut faults) = (&self.module, Vec::new());
        for (vertex, fragment) in module.stage_pairs() {
            let Some(vertex) = vertex.map(|vertex| &module[vertex]) else {
                continue;
            };
            let given = || {
                vertex
                    .interface
                    .iter()
                    .flat_map(|interface| &interface.outputs)
            };
            for &(var, io) in module[fragment]
                .interface
                .iter()
                .flat_map(|interface| &interface.inputs)
            {
                let Var { name, ty, .. } = &module[var];
                if matches!(io, Io::Location(_))
                    && !given().any(|end| end.1 == io && module[end.0].ty == *ty)
                {
                    let (name, vertex) = (quoted(name), quoted(&vertex.name));
                    faults.push((
                        format!("{name} needs {ty} at `{io}`, which {vertex} does not give"),
                        fragment,
                    ));
                }
            }
        }
        for (fault, fragment) in faults {
            self.report_at(
                Diagnostic::error(Code::StageInterface, fault),
                self.module[fragment].origin,
            );
        }
    }
}

/// Why a value cannot be an input or an output at some place.
fn misfit(stage: Stage, is_output: bool, io: Io, ty: Type) -> Option<String> {
    let most = if is_output && stage == Stage::Fragment {
        TARGETS
    } else {
        LOCATIONS
    };
    match (io, Io::BUILTINS.into_iter().find(|row| row.0 == io)) {
        (Io::Location(location), _) if location >= most => {
            Some(format!("is past the limit of {}", most - 1))
        }
        (_, Some((.., taker, giver)))
            if Some(stage) != if is_output { giver } else { Some(taker) } =>
        {
            Some(format!(
                "is not an {} of a {} stage",
                if is_output { "output" } else { "input" },
                stage.keyword()
            ))
        }
        (_, Some((_, _, wanted, ..))) => (ty != wanted).then(|| format!("is {wanted}, not {ty}")),
        _ if ty.is_plain() && matches!(ty.scalar, Scalar::U32 | Scalar::I32 | Scalar::F32) => None,
        _ => Some(format!("holds u32, i32, f32 or a vector of them, not {ty}")),
    }
}

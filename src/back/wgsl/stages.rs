//! Writes the entry points of vertex and fragment stages, and their textures.

use super::exprs::Top;
use super::{Global, Name, Textures, Writer};
use crate::ir::{Io, Scalar, Stage};
use crate::middle::typed::*;

impl Writer<'_> {
    pub(super) fn stage(&mut self, kernel: &Kernel, interface: &Interface, name: &str) {
        let (module, stage) = (self.module, interface.stage);
        // An integer cannot be interpolated, and WGSL wants that said where one passes between the
        // stages.
        let attributes = |&(var, io): &(VarId, Io), is_between: bool| {
            let is_flat =
                is_between && matches!(io, Io::Location(_)) && module[var].ty.scalar != Scalar::F32;
            format!("{io}{}", if is_flat { " @interpolate(flat)" } else { "" })
        };
        self.outputs =
            (interface.outputs.len() > 1).then(|| self.namer.global(&format!("{name}_outputs")));
        let outer = self.namer.mark();
        let result = match self.outputs.clone() {
            None => format!(
                "{} {}",
                interface.outputs[0].1, module[interface.outputs[0].0].ty
            ),
            Some(structure) => {
                self.put(format_args!("struct {structure} {{\n"));
                for end in &interface.outputs {
                    let (lead, member) = (
                        attributes(end, stage == Stage::Vertex),
                        self.namer.local(&module[end.0].name),
                    );
                    self.put(format_args!("    {lead} {member}: {},\n", module[end.0].ty));
                }
                self.push("}\n\n");
                self.namer.restore(outer);
                structure.to_string()
            }
        };
        let input = |end: &(VarId, Io)| {
            format!(
                "{} {}: {}",
                attributes(end, stage == Stage::Fragment),
                self.declare(end.0),
                module[end.0].ty
            )
        };
        let inputs: Vec<String> = interface.inputs.iter().map(input).collect();
        self.entry_point(kernel, stage.keyword(), name, &inputs);
        self.put(format_args!(" -> {result} {{\n"));
        self.body(&kernel.body);
        self.namer.restore(outer);
    }

    pub(super) fn stage_outputs(&mut self, values: &[Id]) -> Top {
        match self.outputs.clone() {
            Some(structure) => self.call(structure, values),
            None => self.expr(values[0]),
        }
    }

    /// A texture has one level, so sampling it needs no derivatives, and may happen under any
    /// condition.
    pub(super) fn sample(&mut self, memory: MemoryId, at: Id) -> Top {
        let (texture, sampler) = (self.texture(memory), self.own("filtered"));
        self.put(format_args!("textureSampleLevel({texture}, {sampler}, "));
        self.expr(at);
        self.push(", 0.0f)");
        None
    }

    pub(super) fn write_textures(&mut self) {
        let Some(Textures { sampler, images }) = self.layout.textures.clone() else {
            return;
        };
        for (memory, binding) in images {
            let name = self.texture(memory);
            self.line(self.module[memory].origin);
            self.put(format_args!(
                "@group(0) @binding({binding}) var {name}: texture_2d<f32>;\n"
            ));
        }
        let name = self.own("filtered");
        self.put(format_args!(
            "@group(0) @binding({sampler}) var {name}: sampler;\n"
        ));
    }

    fn texture(&mut self, memory: MemoryId) -> Name {
        self.global(Global::Texture(memory), |writer| {
            &writer.module[memory].name
        })
    }
}

//! Types as WGSL spells them, and the declarations of structs.

use super::namer::Namer;
use super::{Name, Writer};
use crate::ir::{Scalar, Type};

/// The names that a struct has in the shader.
#[derive(Clone)]
pub(super) struct Declared {
    ty: Type,
    name: Name,
    fields: Vec<Name>,
}

impl Writer<'_> {
    /// A `u64` is two words, the low one first. Where the device has no `f16`, one is an `f32`.
    pub(super) fn spelled(&mut self, ty: Type) -> String {
        match ty.scalar {
            _ if let Some((element, length)) = ty.as_array() => {
                format!("array<{}, {length}>", self.spelled(element))
            }
            _ if ty.is_struct() => self.declared(ty).name.to_string(),
            Scalar::U64 => "vec2u".into(),
            Scalar::F16 if !self.has_f16 => ty.of(Scalar::F32).to_string(),
            scalar => {
                self.uses_f16 |= scalar == Scalar::F16;
                ty.to_string()
            }
        }
    }

    /// What picks a part at a constant index.
    pub(super) fn selector(&mut self, whole: Type, index: u32) -> String {
        match whole {
            _ if whole.is_struct() => format!(".{}", self.declared(whole).fields[index as usize]),
            _ if whole.is_vector() => whole.selector(index),
            _ => format!("[{index}u]"),
        }
    }

    fn declared(&mut self, ty: Type) -> &Declared {
        let position = self
            .structs
            .iter()
            .position(|known| known.ty == ty)
            .unwrap_or_else(|| {
                let (name, fields) = ty.as_struct().unwrap_or_default();
                let mut namer = Namer::default();
                for &(_, ty) in fields {
                    self.spelled(ty);
                }
                let fields = fields.iter().map(|(name, _)| namer.global(name)).collect();
                self.structs.push(Declared {
                    ty,
                    name: self.namer.global(name),
                    fields,
                });
                self.structs.len() - 1
            });
        &self.structs[position]
    }

    pub(super) fn write_structs(&mut self) {
        for Declared { ty, name, fields } in self.structs.clone() {
            self.put(format_args!("struct {name} {{\n"));
            for (field, part) in fields.iter().zip(ty.each_part()) {
                let spelled = self.spelled(part.ty);
                self.put(format_args!("    {field}: {spelled},\n"));
            }
            self.push("}\n\n");
        }
    }
}

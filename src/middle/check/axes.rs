//! Ties the shapes of buffers to params: by `@shape`, or else by the names that say rows and
//! columns.

use super::unit::Global;
use super::{Check, Checker};
use crate::ir::{self, ItemKind, Type};
use crate::middle::typed::*;

impl Checker<'_> {
    /// Emits the `@shape` of each buffer of the current unit. A param that stands alone as an axis
    /// of an input takes that axis from the data, unless it `is_given`.
    pub(super) fn declare_shapes(&mut self, is_given: &[ParamId]) -> Check<()> {
        let program = self.frame.program;
        for (number, item) in program.items.iter().enumerate() {
            let ItemKind::Buffer(buffer) = &item.kind else {
                continue;
            };
            if buffer.shape.is_empty() {
                continue;
            }
            let Global::Memory(memory, _) = self.item(self.frame.unit, number, item.name.span)?
            else {
                continue;
            };
            let mut lengths = Vec::new();
            for (axis, &expr) in program[buffer.shape].iter().enumerate() {
                let length = self.host_value(expr, Type::U32, "a shape")?;
                if let Kind::Param(param) = self.module[length].kind
                    && buffer.role.is_input()
                    && !is_given.contains(&param)
                {
                    self.module[param].axes.push(Axis {
                        memory,
                        axis,
                        rank: buffer.shape.len(),
                        is_declared: true,
                    });
                }
                lengths.push(length);
            }
            self.perform(Kind::Shape(memory), &lengths, item.name.span);
        }
        Ok(())
    }

    /// For a program whose inputs have no `@shape`.
    pub(super) fn tie_params_by_name(&mut self) {
        let has_shape = |(_, buffer, _): (_, &ir::Buffer, _)| {
            buffer.role.is_input() && !buffer.shape.is_empty()
        };
        if self.frame.program.default_bindings().any(has_shape) {
            return;
        }
        let public = self
            .module
            .buffers()
            .filter(|(_, _, buffer)| buffer.role.is_public());
        let buffers: Vec<MemoryId> = public.map(|(memory, ..)| memory).collect();
        for param in self
            .module
            .params
            .iter_mut()
            .filter(|param| param.is_public && param.ty.is_scalar())
        {
            for names in Axis::NAMES {
                if let Some(axis) = names.iter().position(|name| **name == *param.name) {
                    param.axes.extend(buffers.iter().map(|&memory| Axis {
                        memory,
                        axis,
                        rank: 2,
                        is_declared: false,
                    }));
                }
            }
        }
    }
}

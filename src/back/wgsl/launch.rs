//! Writes the launch uniform, and reads its members.

use super::exprs::Top;
use super::layout::{declared_type, is_kept_as_words};
use super::memory::Helper;
use super::{Field, Global, Member, Writer};
use crate::ir::Type;
use crate::middle::typed::*;

impl Writer<'_> {
    pub(super) fn field(&mut self, field: Field) -> String {
        let (module, launch) = (self.module, self.own("launch"));
        let member = self.global(Global::Field(field), |writer| {
            writer.layout.add_field(module, field);
            match field {
                Field::FirstGroup => "first_group".into(),
                Field::Groups => "groups".into(),
                Field::Pass => "pass_number".into(),
                Field::Length(memory) => format!("{}_len", module[memory].name),
                Field::Slot(memory) => format!("{}_slot", module[memory].name),
                Field::Param(param) => module[param].name.to_string(),
            }
        });
        [&launch, ".", &member].concat()
    }

    /// The members that hold a field. GLSL would pad the columns of a matrix of two rows, so each
    /// is a member.
    fn members(&mut self, field: Field, ty: Type) -> Vec<(String, Type)> {
        let launch = self.own("launch");
        let whole = self.field(field).split_off(launch.len() + 1);
        match ty.parts() {
            Some((column, count)) if ty.is_matrix() && ty.rows == 2 => {
                let name = |number| {
                    self.global(Global::Column(field, number), |_| {
                        format!("{whole}_{number}")
                    })
                };
                (0..count)
                    .map(name)
                    .map(|name| (name.to_string(), column))
                    .collect()
            }
            _ => vec![(whole, ty)],
        }
    }

    pub(super) fn param(&mut self, param: ParamId) -> Top {
        let (field, ty) = (Field::Param(param), self.module[param].ty);
        let text = if is_kept_as_words(ty) {
            return self.part_of_param(param, &[]);
        } else if ty == Type::BOOL {
            format!("bool({})", self.field(field))
        } else if ty.is_matrix() && ty.rows == 2 {
            let launch = self.own("launch");
            let members = self.members(field, ty).into_iter();
            let columns: Vec<String> = members
                .map(|(name, _)| format!("{launch}.{name}"))
                .collect();
            format!("{ty}({})", columns.join(", "))
        } else {
            self.field(field)
        };
        self.push(&text);
        None
    }

    pub(super) fn part_of_param(&mut self, param: ParamId, path: &[Step]) -> Top {
        let (route, passed) = self.route(path);
        // The member comes first, so that it keeps the user's name.
        self.field(Field::Param(param));
        let name = self.global(Global::Helper(Helper::Param(param, route)), |writer| {
            format!("param_{}{}", writer.module[param].name, writer.trail(path))
        });
        self.call(name, &passed)
    }

    pub(super) fn write_launch(&mut self) {
        let binding = self.layout.launch_binding;
        let name = self.own("launch");
        let structure = self.own("Launch");
        self.put(format_args!(
            "@group(0) @binding({binding}) var<uniform> {name}: {structure};\n\n\
             struct {structure} {{\n"
        ));
        for Member { field, ty, .. } in self.layout.fields.clone() {
            for (member, ty) in self.members(field, declared_type(ty)) {
                let ty = self.spelled(ty);
                self.put(format_args!("    {member}: {ty},\n"));
            }
        }
        self.push("}\n");
    }
}

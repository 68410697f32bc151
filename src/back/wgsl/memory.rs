//! Writes loads, stores and atomics. One whose index is not proved in range goes through a guarding
//! function.

use super::exprs::{Top, camel_case};
use super::literals::Wgsl;
use super::{Field, Global, Name, Writer};
use crate::ir::{Element, Op, Scalar, Type};
use crate::middle::typed::*;

/// How one kernel declares some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Read,
    Write,
    /// One atomic use makes every access atomic. So does storing a byte, since its neighbours may
    /// be another's.
    Atomic,
    /// As vectors of four, unless a smaller store would then touch its neighbours.
    ReadQuads,
    WriteQuads,
}

impl Mode {
    const ALL: [Mode; 5] = [
        Mode::Read,
        Mode::Write,
        Mode::Atomic,
        Mode::ReadQuads,
        Mode::WriteQuads,
    ];

    pub fn has_quads(self) -> bool {
        matches!(self, Mode::ReadQuads | Mode::WriteQuads)
    }

    pub fn of(memory: &Memory, access: Access) -> Mode {
        if access.any(Access::ATOMIC)
            || (access.any(Access::STORE_ELEMENT) && memory.element == Element::Byte)
        {
            Mode::Atomic
        } else if access.any(Access::QUAD | Access::STORE_QUAD)
            && !access.any(Access::STORE_ELEMENT | Access::STORE_WORD)
        {
            if access.any(Access::STORE) {
                Mode::WriteQuads
            } else {
                Mode::ReadQuads
            }
        } else if access.any(Access::STORE) || matches!(memory.space, Space::Shared { .. }) {
            Mode::Write
        } else {
            Mode::Read
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    Access {
        memory: MemoryId,
        mode: Mode,
        action: Action,
    },
    /// An extension's node without an effect.
    Pure(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Load,
    Store,
    /// With the words in the value.
    LoadWide(u8),
    StoreWide(u8),
    UniformLoad,
    Atomic(Op),
    Opaque(u32),
}

impl Writer<'_> {
    /// Names the buffers before anything else, so that they keep the user's names.
    pub(super) fn name_views(&mut self) {
        let module = self.module;
        for kernel in &module.kernels {
            for &(memory, access) in kernel
                .usage
                .memories
                .iter()
                .filter(|used| used.1.any(Access::DATA))
            {
                self.view(memory, Mode::of(&module[memory], access));
            }
        }
    }

    pub(super) fn mode(&self, memory: MemoryId) -> Mode {
        Mode::of(&self.module[memory], self.usage.access(memory))
    }

    pub(super) fn view(&mut self, memory: MemoryId, mode: Mode) -> Name {
        self.global(Global::View(memory, mode), |writer| {
            let is_first = !Mode::ALL
                .iter()
                .any(|&other| writer.named.contains_key(&Global::View(memory, other)));
            format!(
                "{}{}",
                writer.module[memory].name,
                if is_first {
                    ""
                } else {
                    ["_in", "_out", "_atomic", "_quads_in", "_quads_out"][mode as usize]
                }
            )
        })
    }

    /// A member of the launch uniform.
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
    pub(super) fn members(&mut self, field: Field, ty: Type) -> Vec<(String, Type)> {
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

    pub(super) fn matrix_param(&mut self, param: ParamId) -> String {
        let (launch, ty) = (self.own("launch"), self.module[param].ty);
        let members = self.members(Field::Param(param), ty);
        let parts: Vec<String> = members
            .iter()
            .map(|(name, _)| format!("{launch}.{name}"))
            .collect();
        if parts.len() == 1 {
            parts.concat()
        } else {
            format!("{ty}({})", parts.join(", "))
        }
    }

    /// Writes any node that reaches memory or the status buffer.
    pub(super) fn access(&mut self, id: Id) -> Top {
        let (module, operands) = (self.module, self.module.operands(id));
        let (memory, action) = match module[id].kind {
            Kind::Load(memory) | Kind::Atomic(memory, Op::AtomicLoad) => (memory, Action::Load),
            Kind::Store(memory) | Kind::Atomic(memory, Op::AtomicStore) => (memory, Action::Store),
            Kind::LoadWide(memory) => (memory, Action::LoadWide(module[id].ty.rows)),
            Kind::StoreWide(memory) => (memory, Action::StoreWide(module[operands[1]].ty.rows)),
            Kind::UniformLoad(memory) => (memory, Action::UniformLoad),
            Kind::Atomic(memory, op) => (memory, Action::Atomic(op)),
            Kind::Opaque(extension, Some(memory)) => (memory, Action::Opaque(extension)),
            Kind::Opaque(extension, None) => {
                let name = self.global(Global::Helper(Helper::Pure(extension)), |_| {
                    module.extensions[extension as usize].name()
                });
                return self.call(name, operands);
            }
            Kind::Log(message) => return self.log(message, operands),
            Kind::Truncate(memory) => {
                let (status, slot) = (self.own("status"), self.field(Field::Slot(memory)));
                self.put(format_args!("atomicMin(&{status}.lengths[{slot}], "));
                self.expr(operands[0]);
                self.push(")");
                return None;
            }
            _ => unreachable!("the checker keeps the host's actions out of kernels"),
        };
        let mode = self.mode(memory);
        let is_one_expression = match action {
            Action::Atomic(Op::AtomicCompareExchange) | Action::Opaque(_) => false,
            Action::LoadWide(words) | Action::StoreWide(words) => (words == 4) == mode.has_quads(),
            _ => module[memory].element != Element::Byte && !mode.has_quads(),
        };
        if is_one_expression && self.is_in_bounds(id) {
            return self.plain_access(memory, mode, action, |writer, position| {
                _ = writer.expr(operands[position])
            });
        }
        let name = self.global(
            Global::Helper(Helper::Access {
                memory,
                mode,
                action,
            }),
            |writer| {
                let verb = match action {
                    Action::Load => "load",
                    Action::Store => "store",
                    Action::LoadWide(words) => {
                        if words == 1 {
                            "load_word"
                        } else {
                            "load4"
                        }
                    }
                    Action::StoreWide(words) => {
                        if words == 1 {
                            "store_word"
                        } else {
                            "store4"
                        }
                    }
                    Action::UniformLoad => "uniform_load",
                    Action::Atomic(op) => op.spelling(),
                    Action::Opaque(extension) => module.extensions[extension as usize].name(),
                };
                format!("{verb}_{}", writer.view(memory, mode))
            },
        );
        self.call(name, operands)
    }

    /// An access to a whole element. `operand` writes the index (0) or the value (1).
    pub(super) fn plain_access(
        &mut self,
        memory: MemoryId,
        mode: Mode,
        action: Action,
        operand: impl Fn(&mut Self, usize),
    ) -> Top {
        let view = self.view(memory, mode);
        let is_load = matches!(
            action,
            Action::Load | Action::LoadWide(_) | Action::UniformLoad
        );
        let builtin = match (action, mode) {
            (Action::UniformLoad, _) => "workgroupUniformLoad".into(),
            (Action::Atomic(op), _) => camel_case(op.spelling()),
            (_, Mode::Atomic) if is_load => "atomicLoad".into(),
            (_, Mode::Atomic) => "atomicStore".into(),
            _ => "".into(),
        };
        let stored = stored_type(&self.module[memory]);
        let is_bool = stored != self.module[memory].element.ty();
        let is_plain = builtin.is_empty();
        self.out
            .code
            .extend([&*builtin, if is_plain { "" } else { "(&" }, &view, "["]);
        operand(self, 0);
        self.push("]");
        if !is_load {
            self.push(if is_plain { " = " } else { ", " });
            if is_bool {
                self.put(format_args!("{stored}("));
            }
            operand(self, 1);
            self.push(if is_bool { ")" } else { "" });
        }
        self.push(if is_plain { "" } else { ")" });
        (is_bool && is_load).then(|| {
            if stored.is_scalar() {
                self.push(" != 0u")
            } else {
                self.put(format_args!(" != {stored}()"))
            }
            Op::Ne
        })
    }

    pub(super) fn write_view(&mut self, name: &str, memory: &Memory, mode: Mode) {
        let stored = Wgsl(stored_type(memory));
        let element = match mode {
            Mode::Atomic => format!("atomic<{stored}>"),
            Mode::ReadQuads | Mode::WriteQuads => Type::vector(stored.0.scalar, 4).to_string(),
            Mode::Read | Mode::Write => stored.to_string(),
        };
        self.line(memory.origin);
        match memory.space {
            Space::Buffer(Buffer { binding, .. }) => {
                let access = if matches!(mode, Mode::Read | Mode::ReadQuads) {
                    "read"
                } else {
                    "read_write"
                };
                self.put(format_args!(
                    "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>"
                ));
            }
            Space::Shared { length } => {
                let length = if memory.element == Element::Byte {
                    length.div_ceil(4)
                } else {
                    length
                };
                self.put(format_args!(
                    "var<workgroup> {name}: array<{element}, {length}>"
                ));
            }
            Space::Table { length, words } => {
                self.put(format_args!("const {name} = "));
                self.literal(
                    Type {
                        length: length as u16,
                        ..stored.0
                    },
                    &self.module[words],
                );
            }
        }
        self.push(";\n");
    }
}

/// A `bool` in memory is a `u32`. WGSL allows none in a buffer, and NVIDIA's driver packs those of
/// workgroup memory so that neighbouring stores undo each other.
fn stored_type(memory: &Memory) -> Type {
    let ty = memory.element.ty();
    let is_table = matches!(memory.space, Space::Table { .. });
    if ty.scalar == Scalar::Bool && !is_table {
        ty.of(Scalar::U32)
    } else {
        ty
    }
}

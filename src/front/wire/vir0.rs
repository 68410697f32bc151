//! The container and the casts of VIR0, the format of vyre 0.4.

use super::bytes::Read;
use super::code::Reader;
use crate::base::diagnostic::quoted;
use crate::ir::*;

/// By tag.
pub const ELEMENTS: [&str; 8] = [
    "u32", "i32", "u64", "vec2u", "vec4u", "bool", "bytes", "f32",
];
pub const ARRAY: u8 = 12;

/// Whether VIR0 has a cast between two types. The one between `u32` and `f32` keeps the bits.
pub fn has_cast(from: Type, to: Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::F32, other) => other == Type::U32,
        (other, Type::F32) => other == Type::U32 || other == Type::BOOL,
        _ => to.rows != 4 || from.words() == 1,
    }
}

impl Reader<'_> {
    pub(super) fn vir0_file(&mut self) -> Read<()> {
        match self.bytes.u16("the version")? {
            1 => self.header()?,
            version => {
                return Err(self.bytes.error(format_args!(
                    "unknown VIR0 version {version}; only 1 exists"
                )));
            }
        }
        for _ in 0..self.bytes.count("buffers")? {
            self.vir0_buffer()?;
        }
        let (workgroup, body) = (self.workgroup()?, self.block()?);
        self.kernel(workgroup, body);
        Ok(())
    }

    fn vir0_buffer(&mut self) -> Read<()> {
        const WHAT: &str = "a buffer";
        let (name, binding, access) = (
            self.ident("a buffer's name")?,
            self.bytes.u32(WHAT)?,
            self.bytes.u8(WHAT)?,
        );
        let ((element, array), count, is_output) = (
            self.vir0_type()?,
            self.bytes.u32(WHAT)?,
            self.bytes.u8(WHAT)? != 0,
        );
        let role = match (access, is_output) {
            (0, false) => Role::In,
            (1, false) => Role::InOut,
            (1, true) => Role::Out,
            (2, false) => Role::Uniform,
            (3, false) => Role::Shared,
            (0..=3, true) => {
                return Err(self.bytes.error(format_args!(
                    "the output {} is not writable",
                    quoted(&self.program[name.name])
                )));
            }
            _ => return Err(self.bytes.unknown("buffer access", access)),
        };
        let length = (count > 0 || role == Role::Shared)
            .then(|| self.literal(Literal::Integer(count.into())));
        let buffer = Buffer {
            binding: Some(binding),
            array,
            length,
            ..Buffer::new(role, self.word(element))
        };
        self.program.items.push(Item {
            kind: ItemKind::Buffer(buffer),
            name,
            span: self.since(name.span.start as usize),
        });
        Ok(())
    }

    fn vir0_type(&mut self) -> Read<(&'static str, Option<u32>)> {
        match self.bytes.u8("a type")? {
            tag @ 0..8 => Ok((ELEMENTS[usize::from(tag)], None)),
            tag @ 8..ARRAY => {
                let name = ["F16", "BF16", "F64", "Tensor"][usize::from(tag - 8)];
                Err(self
                    .bytes
                    .refuse(format_args!("the type {name}"), "vyre cannot run it either"))
            }
            ARRAY => Ok(("u32", Some(self.bytes.u32("a type")?))),
            tag => Err(self.bytes.unknown("type", tag)),
        }
    }

    pub(super) fn vir0_cast(&mut self, start: usize) -> Read<ExprId> {
        let (name, array) = self.vir0_type()?;
        let Some(to) = Type::parse(name, |_| None).filter(|_| array.is_none()) else {
            return Err(self.bytes.error("a value cannot be cast to Bytes or Array"));
        };
        let value = self.expr()?;
        match self.type_of(value) {
            Some(from) if !has_cast(from, to) => Err(self
                .bytes
                .error(format_args!("VIR0 has no cast from {from} to {to}"))),
            Some(from) if (from == Type::F32) != (to == Type::F32) => {
                let ty = self.word(name).name;
                Ok(self.node(ExprKind::Bitcast(ty), &[value], start))
            }
            _ => Ok(self.construct(name, &[value], start)),
        }
    }
}

//! The container of vyre 0.6 and 0.7, and the translation of what changed its meaning there.

use super::bytes::{Bytes, Read};
use super::code::{Dialect, Reader};
use crate::base::diagnostic::quoted;
use crate::ir::*;

const CHECKED_FROM: usize = 40;
const EXTENSION: u8 = 0x80;
const BYTES: u8 = 0x07;
const F16: u8 = 0x09;
const U8: u8 = 0x0e;
const U16: u8 = 0x0f;
const I8: u8 = 0x10;
const I16: u8 = 0x11;

/// By tag.
const STATEMENTS: [&str; 19] = [
    "let",
    "assign",
    "store",
    "if",
    "loop",
    "return",
    "block",
    "barrier",
    "indirect_dispatch",
    "async_load",
    "async_wait",
    "region",
    "async_store",
    "trap",
    "resume",
    "all_reduce",
    "all_gather",
    "reduce_scatter",
    "broadcast",
];

/// From tag 1: vyre's name, and ours where there is one.
const TYPES: [(&str, &str); 31] = [
    ("U32", "u32"),
    ("I32", "i32"),
    ("U64", "u64"),
    ("Vec2U32", "vec2u"),
    ("Vec4U32", "vec4u"),
    ("Bool", "bool"),
    ("Bytes", "bytes"),
    ("Array", ""),
    ("F16", "f16"),
    ("BF16", ""),
    ("F32", "f32"),
    ("F64", ""),
    ("Tensor", ""),
    ("U8", "u32"),
    ("U16", "u32"),
    ("I8", "i32"),
    ("I16", "i32"),
    ("I64", "u64"),
    ("Handle", ""),
    ("Vec", ""),
    ("TensorShaped", ""),
    ("SparseCsr", ""),
    ("SparseCoo", ""),
    ("SparseBsr", ""),
    ("F8E4M3", ""),
    ("F8E5M2", ""),
    ("I4", ""),
    ("FP4", ""),
    ("NF4", ""),
    ("DeviceMesh", ""),
    ("Quantized", ""),
];

struct Declared {
    name: Ident,
    binding: u32,
    count: u32,
    is_output: bool,
}

impl<'f> Reader<'f> {
    pub(super) fn later_file(&mut self, file: &[u8]) -> Read<()> {
        let (version, flags) = (self.bytes.u16("the version")?, self.bytes.u16("the flags")?);
        if !(4..=6).contains(&version) {
            return Err(self.bytes.error(format_args!(
                "unknown VYRE version {version}; 4 to 6 can be read"
            )));
        } else if flags != 4 {
            return Err(self.bytes.error(format_args!(
                "unknown flags {flags:#x}; compressed and sealed files cannot be read"
            )));
        } else if self.bytes.take(32, "the checksum")?
            != blake3::hash(&file[CHECKED_FROM..]).as_bytes()
        {
            return Err(self
                .bytes
                .error("the checksum does not match, so the file is cut off or damaged"));
        }
        let records = self.bytes.var_count("records")?;
        let (workgroup, declared) = match self.record()? {
            (b"vyre.program.metadata", payload) if records > 0 => {
                self.within(payload, |reader| reader.metadata(version))?
            }
            _ => {
                return Err(self
                    .bytes
                    .error("the first record is not the program's metadata"));
            }
        };
        // Statements need the element types, which come after them.
        let start = self.bytes.offset();
        let records = (1..records)
            .map(|_| self.record())
            .collect::<Read<Vec<_>>>()?;
        let span = self.since(start);
        if self.bytes.var_count("memory entries")? != declared.len() {
            return Err(self
                .bytes
                .error("the memory entries and the buffers differ in number"));
        }
        declared
            .iter()
            .try_for_each(|buffer| self.memory_entry(buffer))?;
        for _ in 0..self.bytes.var_count("outputs")? {
            self.bytes.var("an output")?;
        }
        let stmts = records
            .into_iter()
            .map(|record| self.statement_record(record, version))
            .collect::<Read<Vec<_>>>()?;
        let body = match stmts[..] {
            [root] if let StmtKind::Block(body) = self.program[root].kind => body,
            _ => self.program.add_block(&stmts, span),
        };
        self.separate_bindings();
        self.kernel(workgroup, body);
        Ok(())
    }

    fn record(&mut self) -> Read<(&'f [u8], Bytes<'f>)> {
        let (name, payload) = (
            self.bytes.blob("a record's name")?,
            self.bytes.blob("a record")?,
        );
        match self.bytes.var("a record")? {
            0 => Ok((name.remaining(), payload)),
            _ => Err(self.bytes.error("a record has operands")),
        }
    }

    /// Reads the whole of a payload.
    fn within<T>(
        &mut self,
        payload: Bytes<'f>,
        read: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<T> {
        let outer = std::mem::replace(&mut self.bytes, payload);
        let contents =
            read(self).and_then(|contents| self.bytes.finish("a record").map(|()| contents));
        self.bytes = outer;
        contents
    }

    fn statement_record(
        &mut self,
        (name, payload): (&[u8], Bytes<'f>),
        version: u16,
    ) -> Read<StmtId> {
        let expected = payload
            .remaining()
            .first()
            .and_then(|&tag| STATEMENTS.get(usize::from(tag)));
        if expected
            .is_some_and(|expected| name.strip_prefix(b"vyre.node.") != Some(expected.as_bytes()))
        {
            return Err(self
                .bytes
                .error("a record's name does not match its statement"));
        }
        let mut attempt = |tagged_reductions| {
            self.dialect = Dialect::Later { tagged_reductions };
            self.within(payload.clone(), Self::stmt)
        };
        if version == 4 {
            attempt(false).or_else(|first| attempt(true).or(Err(first)))
        } else {
            attempt(true)
        }
    }

    fn metadata(&mut self, version: u16) -> Read<([u32; 3], Vec<Declared>)> {
        const WHAT: &str = "the metadata";
        if self.bytes.take(9, WHAT)? != b"VYRE-META" {
            return Err(self
                .bytes
                .error("the metadata does not begin with VYRE-META"));
        }
        self.header()?;
        let (workgroup, _fusion) = (self.workgroup()?, self.bytes.u8(WHAT)?);
        let mut declared = Vec::new();
        for _ in 0..self.bytes.var_count("buffers")? {
            let (name, binding, count) = (
                self.ident("a buffer's name")?,
                self.bytes.u32(WHAT)?,
                self.bytes.u32(WHAT)?,
            );
            declared.push(Declared {
                name,
                binding,
                count,
                is_output: self.bytes.take(2, WHAT)?[0] != 0,
            });
            // The read-back range and the hints change nothing that a kernel computes.
            if self.bytes.present("a read-back range")? {
                let _range = (self.bytes.var(WHAT)?, self.bytes.var(WHAT)?);
            }
            let axis = usize::from(self.bytes.present("a hint")?);
            self.bytes.take(axis + 5, WHAT)?;
            if version == 6 {
                self.bytes.take(2, WHAT)?;
                self.skip_predicate()?;
            }
        }
        Ok((workgroup, declared))
    }

    fn skip_predicate(&mut self) -> Read<()> {
        const WHAT: &str = "a shape predicate";
        let mut pending = 1usize;
        while let Some(rest) = pending.checked_sub(1) {
            pending = rest
                + match self.bytes.u8(WHAT)? {
                    0 => 0,
                    1..=4 => self.bytes.take(4, WHAT).map(|_| 0)?,
                    5 => self.bytes.take(8, WHAT).map(|_| 0)?,
                    6 => (0..4).try_fold(0, |_, _| self.bytes.var(WHAT).map(|_| 0))?,
                    7 | 8 => 2,
                    9 => 1,
                    tag => return Err(self.bytes.unknown("shape predicate", tag)),
                };
        }
        Ok(())
    }

    fn memory_entry(&mut self, declared: &Declared) -> Read<()> {
        const WHAT: &str = "a memory entry";
        let (_position, kind, access) = (
            self.bytes.var(WHAT)?,
            self.bytes.u8(WHAT)?,
            self.bytes.u8(WHAT)?,
        );
        match kind {
            0 | 1 | 2 | 4 => {}
            3 | 5 | 6 => {
                let kind = ["local", "", "push", "persistent"][usize::from(kind - 3)];
                return Err(self
                    .bytes
                    .refuse(format_args!("{kind} memory"), "WebGPU has no such binding"));
            }
            _ => return Err(self.bytes.unknown("memory kind", kind)),
        }
        let role = match access {
            0 => Role::In,
            1 | 4 if declared.is_output || access == 4 => Role::Out,
            1 => Role::InOut,
            2 => Role::Uniform,
            3 => Role::Shared,
            _ => return Err(self.bytes.unknown("buffer access", access)),
        };
        let element = match self.later_type()? {
            (U16 | I16, _) => {
                return Err(self.bytes.refuse(
                    "a buffer of U16 or I16",
                    "vyre gives its elements two sizes",
                ));
            }
            (tag, ours) => {
                self.elements.insert(declared.name.name, tag);
                if matches!(tag, U8 | I8) {
                    "bytes"
                } else {
                    ours
                }
            }
        };
        let _shape_and_hints = (
            self.bytes.u8(WHAT)?,
            self.bytes.blob(WHAT)?,
            self.bytes.blob(WHAT)?,
        );
        let length =
            (declared.count > 0).then(|| self.literal(Literal::Integer(declared.count.into())));
        let binding = (role != Role::Shared).then_some(declared.binding);
        let buffer = Buffer {
            binding,
            length,
            ..Buffer::new(role, self.word(element))
        };
        self.program.items.push(Item {
            kind: ItemKind::Buffer(buffer),
            name: declared.name,
            span: declared.name.span,
        });
        Ok(())
    }

    /// Uniform buffers have a bind group of their own there, so their numbers may repeat those of
    /// the others.
    fn separate_bindings(&mut self) {
        if self
            .program
            .default_bindings()
            .any(|(_, buffer, _)| buffer.role == Role::Uniform)
        {
            for item in &mut self.program.items {
                if let ItemKind::Buffer(buffer) = &mut item.kind {
                    buffer.binding = None;
                }
            }
        }
    }

    fn later_type(&mut self) -> Read<(u8, &'static str)> {
        let tag = self.bytes.u8("a type")?;
        match TYPES.get(usize::from(tag).wrapping_sub(1)) {
            Some((name, "")) => Err(self
                .bytes
                .refuse(format_args!("the type {name}"), "it has no plain WGSL form")),
            Some((_, ours)) => Ok((tag, ours)),
            None => Err(self.unsupported("type", tag)),
        }
    }

    fn unsupported(&self, what: &str, tag: u8) -> Box<crate::base::diagnostic::Diagnostic> {
        match tag {
            EXTENSION => self.bytes.refuse(
                format_args!("an extension {what}"),
                "it is defined outside the format",
            ),
            _ => self.bytes.unknown(what, tag),
        }
    }

    fn extension<T>(&mut self) -> Read<T> {
        let kind = quoted(self.bytes.str("an extension's kind")?);
        Err(self.bytes.refuse(
            format_args!("the extension {kind}"),
            "it is defined outside the format",
        ))
    }

    pub(super) fn ordering(&mut self, of_barrier: bool) -> Read<()> {
        match if self.is_later() {
            self.bytes.u8("a memory ordering")?
        } else {
            4
        } {
            0 if of_barrier => Err(self.bytes.refuse("a Relaxed barrier", "it orders nothing")),
            0..=4 => Ok(()),
            5 => Err(self
                .bytes
                .refuse("GridSync", "WebGPU has no barrier across workgroups")),
            tag => Err(self.bytes.unknown("memory ordering", tag)),
        }
    }

    pub(super) fn later_stmt(&mut self, tag: u8) -> Read<StmtKind> {
        match (tag, STATEMENTS.get(usize::from(tag))) {
            (_, Some(&"region")) => {
                self.bytes.str("a region's label")?;
                if self.bytes.present("a region's parent")? {
                    self.bytes.str("a region's parent")?;
                }
                self.block().map(StmtKind::Block)
            }
            (..15, Some(name)) => Err(self.bytes.refuse(
                format_args!("`{name}`"),
                "it belongs to vyre's host runtime",
            )),
            (_, Some(name)) => Err(self
                .bytes
                .refuse(format_args!("`{name}`"), "it spans several devices")),
            (EXTENSION, _) => self.extension(),
            _ => Err(self.bytes.unknown("statement", tag)),
        }
    }

    pub(super) fn later_expr(&mut self, tag: u8, start: usize) -> Read<ExprId> {
        Ok(match tag {
            17 => {
                let is_tagged = matches!(
                    self.dialect,
                    Dialect::Later {
                        tagged_reductions: true,
                        ..
                    }
                );
                let tag = if is_tagged {
                    self.bytes.u8("a subgroup reduction")?
                } else {
                    1
                };
                let op = Op::from_later(Family::Subgroup, tag)
                    .ok_or_else(|| self.unsupported("subgroup reduction", tag))?;
                let value = self.expr()?;
                self.effect(op, &[value], start)
            }
            18 => {
                let operands = [self.expr()?, self.expr()?];
                self.effect(Op::SubgroupShuffle, &operands, start)
            }
            19 => {
                let (condition, first_lanes) = (self.expr()?, self.word("x").name);
                let ballot = self.effect(Op::SubgroupBallot, &[condition], start);
                self.node(ExprKind::Field(first_lanes), &[ballot], start)
            }
            20 => self.node(ExprKind::Builtin(Builtin::Lane), &[], start),
            21 => self.node(ExprKind::Builtin(Builtin::SubgroupSize), &[], start),
            22 => {
                return Err(self
                    .bytes
                    .refuse("a buffer reference", "it needs vyre's own library of ops"));
            }
            EXTENSION => return self.extension(),
            _ => return Err(self.bytes.unknown("expression", tag)),
        })
    }

    pub(super) fn later_binary(&mut self, tag: u8, start: usize) -> Read<ExprId> {
        const DIVIDE: u8 = 0x04;
        let (op, id) = match tag {
            DIVIDE => (Some(Op::Div), "primitive.math.div_or_max"),
            0x16 => (None, "primitive.math.add_sat"),
            0x17 => (None, "primitive.math.sub_sat"),
            0x18 => (None, "primitive.math.mul_sat"),
            0x1d => (None, "primitive.bitwise.rotl"),
            0x1e => (None, "primitive.bitwise.rotr"),
            0x1f => (Some(Op::Add), ""),
            0x20 => (Some(Op::Sub), ""),
            0x19..=0x1c => {
                let name =
                    ["Shuffle", "Ballot", "WaveReduce", "WaveBroadcast"][usize::from(tag - 0x19)];
                return Err(self.bytes.refuse(
                    format_args!("the operator {name}"),
                    "vyre's validator rejects it too",
                ));
            }
            _ => return Err(self.unsupported("binary operator", tag)),
        };
        let operands = [self.expr()?, self.expr()?];
        // An unsigned division by zero gives all ones there.
        let may_be_zero = !matches!(
            self.program[operands[1]].kind,
            ExprKind::Literal(Literal::U32(1..))
        );
        let differs = tag == DIVIDE
            && may_be_zero
            && matches!(self.type_of(operands[0]), Some(Type::U32 | Type::BOOL));
        let kind = op
            .filter(|_| !differs)
            .map_or_else(|| ExprKind::Call(self.word(id).name), ExprKind::Op);
        Ok(self.node(kind, &operands, start))
    }

    pub(super) fn later_unary(&mut self, tag: u8, start: usize) -> Read<ExprId> {
        let (offset, count) = match tag {
            0x20 => (0, 4),
            0x21 => (4, 4),
            0x22 => (0, 8),
            0x23 => (24, 8),
            0x24 => {
                let operands = [self.literal(Literal::F32(1f32.to_bits())), self.expr()?];
                return Ok(self.op(Op::Div, &operands, start));
            }
            _ => return Err(self.unsupported("unary operator", tag)),
        };
        let value = self.expr()?;
        Ok(self.bit_field("u32", value, offset, count, start))
    }

    /// Some bits of a value, extended as the type says.
    fn bit_field(
        &mut self,
        ty: &str,
        value: ExprId,
        offset: u32,
        count: u32,
        start: usize,
    ) -> ExprId {
        let operands = [
            self.construct(ty, &[value], start),
            self.literal(Literal::U32(offset)),
            self.literal(Literal::U32(count)),
        ];
        self.op(Op::ExtractBits, &operands, start)
    }

    pub(super) fn later_atomic(&self, tag: u8) -> Read<Op> {
        match tag {
            0x09 => Err(self
                .bytes
                .refuse("CompareExchangeWeak", "vyre's interpreter lacks it too")),
            0x0a => Err(self.bytes.refuse("FetchNand", "WebGPU has no such atomic")),
            0x0b => Ok(Op::AtomicMax),
            _ => Err(self.unsupported("atomic operator", tag)),
        }
    }

    pub(super) fn later_cast(&mut self, start: usize) -> Read<ExprId> {
        let ((tag, ty), value) = (self.later_type()?, self.expr()?);
        Ok(match (tag, ty) {
            (BYTES, _) => return Err(self.bytes.error("a value cannot be cast to Bytes")),
            (F16, _) if self.type_of(value).is_some_and(|from| from != Type::F32) => {
                return Err(self
                    .bytes
                    .refuse("a cast to F16 from anything but a float", "vyre has none"));
            }
            (F16, _) => {
                let rounded = self.narrowed(value);
                self.construct("f32", &[rounded], start)
            }
            (U8 | I8, _) => self.bit_field(ty, value, 0, 8, start),
            (U16 | I16, _) => self.bit_field(ty, value, 0, 16, start),
            // A scalar goes to the first lane only.
            (_, "vec2u" | "vec4u") if self.type_of(value).is_some_and(|from| from.words() == 1) => {
                let zeros = (1..if ty == "vec2u" { 2 } else { 4 })
                    .map(|_| self.literal(Literal::U32(0)))
                    .collect::<Vec<_>>();
                let first = self.construct("u32", &[value], start);
                self.construct(ty, &[&[first], &zeros[..]].concat(), start)
            }
            (_, "f32") if self.type_of(value) == Some(Type::U64) => {
                return Err(self
                    .bytes
                    .refuse("a cast from 64 bits to F32", "vyre has none"));
            }
            _ => self.construct(ty, &[value], start),
        })
    }

    /// `F16` is only a form of storage there: its values are worked on as `f32`.
    pub(super) fn later_load(&mut self, buffer: Name, load: ExprId, start: usize) -> ExprId {
        match self.elements.get(&buffer).copied() {
            Some(I8) => self.bit_field("i32", load, 0, 8, start),
            Some(F16) => self.construct("f32", &[load], start),
            _ => load,
        }
    }

    /// `i32` and `u32` stand in for each other in a store there.
    pub(super) fn later_store(&mut self, buffer: Name, value: ExprId) -> ExprId {
        let start = self.program[value].span.start as usize;
        match (self.elements.get(&buffer).copied(), self.type_of(value)) {
            (Some(0x01 | BYTES | U8 | I8), Some(Type::I32)) => {
                self.construct("u32", &[value], start)
            }
            (Some(0x02), Some(Type::U32)) => self.construct("i32", &[value], start),
            (Some(F16), None | Some(Type::F32)) => self.narrowed(value),
            _ => value,
        }
    }

    /// A float as an `f16`. A cast to `F16` already holds one.
    fn narrowed(&mut self, value: ExprId) -> ExprId {
        let [float, half] = ["f32", "f16"].map(|ty| ExprKind::Construct(self.word(ty).name));
        match *self.program.operands(value) {
            [inner] if (self.program[value].kind, self.program[inner].kind) == (float, half) => {
                inner
            }
            // It is not in the file, so it takes an offset at which no expression is.
            _ => self.program.add_expr(half, &[value], Span::default()),
        }
    }
}

//! Writes a program as a VIR0 file that vyre accepts, and reads as we do.
//!
//! vyre's validator is stricter than our checker, and its interpreter and its WGSL disagree on some
//! valid files. What either would refuse or misread is put another way, or refused here. A
//! `@verbatim` kernel came from a file, and keeps its expressions and its loop bounds.

mod exprs;
mod operators;
mod stmts;
mod value;

use std::rc::Rc;

use crate::base::diagnostic::{Code, Diagnostic, Error, Result};
use crate::front::library::Library;
use crate::front::wire::vir0::ARRAY;
use crate::ir::*;
use crate::middle::check::{Facts, analyze};
use crate::middle::typed::Space;

// The limits of vyre's reader and its validator.
const NAME_BYTES: usize = 1 << 20;
const STATEMENTS: usize = 100_000;
const NESTING: usize = 64;
/// Of statements and expressions together.
const DEPTH: usize = 256;

pub struct Written {
    pub file: Vec<u8>,
    /// What was left out, and what vyre may object to.
    pub notes: Vec<Diagnostic>,
    /// Where each field of the header and each statement begins in the file, and its place in the
    /// source.
    pub landmarks: Vec<(usize, Span, &'static str)>,
}

pub fn write(program: &Program, library: &Library) -> Result<Written> {
    let (facts, errors) = analyze(program, library);
    if !errors.is_empty() {
        return Err(Error(errors));
    }
    write_checked(program, library, &facts)
}

/// Like [`write()`], for a program that the checker has passed.
pub(crate) fn write_checked(
    program: &Program,
    library: &Library,
    facts: &Facts,
) -> Result<Written> {
    let mut globals = vec![None; program.names.iter().len()];
    for item in &program.items {
        if matches!(
            item.kind,
            ItemKind::Const { .. } | ItemKind::Param { .. } | ItemKind::Buffer(_)
        ) {
            globals[item.name.name.index()] = Some(&item.kind);
        }
    }
    let mut is_updated = vec![false; globals.len()];
    for stmt in &program.stmts {
        if let StmtKind::Assign {
            target,
            op: Some(_),
            ..
        } = stmt.kind
            && let ExprKind::Name(name) = program[target].kind
        {
            is_updated[name.index()] = true;
        }
    }
    let mut writer = Writer {
        is_updated,
        program,
        library,
        facts,
        locals: vec![Vec::new(); globals.len()],
        globals,
        declared: Vec::new(),
        file: Vec::with_capacity(8 * program.exprs.len() + 128),
        landmarks: Vec::with_capacity(program.stmts.len() + 8),
        place: Place::default(),
        is_verbatim: false,
        statements: 0,
        fresh_names: 0,
        byte_access: None,
    };
    writer.program().map_err(|error| *error)?;
    Ok(Written {
        notes: writer.notes(),
        file: writer.file,
        landmarks: writer.landmarks,
    })
}

type Write<T = ()> = Result<T, Box<Diagnostic>>;

struct Writer<'p> {
    program: &'p Program,
    library: &'p Library,
    facts: &'p Facts,
    /// By name: the constant, param or buffer that has it.
    globals: Vec<Option<&'p ItemKind>>,
    /// By name: the variables in view that have it, innermost last.
    locals: Vec<Vec<Local>>,
    /// By name: whether it is the target of `+=` or the like.
    is_updated: Vec<bool>,
    /// The names of the variables in view, oldest first.
    declared: Vec<Name>,
    file: Vec<u8>,
    landmarks: Vec<(usize, Span, &'static str)>,
    place: Place,
    is_verbatim: bool,
    statements: usize,
    fresh_names: usize,
    /// The first load or store of a byte.
    byte_access: Option<Span>,
}

#[derive(Clone)]
struct Local {
    /// Its name in the file.
    name: Rc<str>,
    /// The type of its first value. A `bool` may later be used as a `u32`.
    first_type: Type,
    known: Option<u32>,
    is_mistyped: bool,
}

/// Where the writer is.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The statement being written.
    span: Span,
    /// The statements so far in the innermost list.
    count: u32,
    nesting: usize,
    /// Inside an `if` or a loop, where vyre allows no barrier.
    is_conditional: bool,
    /// The statement has an atomic among its operands, so their order matters.
    is_ordered: bool,
    /// Inside a constant's value, which sees no variables.
    is_in_constant: bool,
    expr_depth: usize,
}

fn cannot(what: impl std::fmt::Display, span: Span) -> Box<Diagnostic> {
    Diagnostic::error(Code::Unsupported, format!("VIR0 cannot hold {what}"))
        .at(span)
        .into()
}

fn cannot_with(what: impl std::fmt::Display, hint: &str, span: Span) -> Box<Diagnostic> {
    cannot(what, span).hint(hint).into()
}

impl Writer<'_> {
    fn program(&mut self) -> Write {
        let program = self.program;
        let mut kernels = program
            .items
            .iter()
            .filter(|item| matches!(item.kind, ItemKind::Kernel(_)));
        let (
            Some(Item {
                kind: ItemKind::Kernel(kernel),
                name,
                ..
            }),
            second,
        ) = (kernels.next(), kernels.next())
        else {
            return Err(Diagnostic::error(
                Code::Unsupported,
                "VIR0 cannot hold a program without a kernel",
            )
            .into());
        };
        if kernel.interface.is_some() {
            return Err(cannot("a vertex or fragment stage", name.span));
        } else if let Some(second) = second {
            return Err(cannot("a second kernel or stage", second.name.span));
        } else if let Some((run, _)) = program.run() {
            return Err(cannot("a `run` block", run.name.span));
        }
        self.is_verbatim = kernel.is_verbatim;
        self.mark(Span::default(), "magic, version and op id");
        self.file.extend(b"VIR0\x01\0");
        let op = program
            .items
            .iter()
            .find(|item| matches!(item.kind, ItemKind::Op { .. }));
        self.file.push(op.is_some().into());
        if let Some(op) = op {
            self.name(&program[op.name.name], op.name.span)?;
        }
        self.buffers()?;
        self.mark(name.span, "workgroup size, statement count");
        for size in self.facts.module.kernels[0].workgroup {
            self.u32(size);
        }
        self.list(|writer| writer.stmts(kernel.body))
    }

    fn buffers(&mut self) -> Write {
        let (program, facts) = (self.program, self.facts);
        self.mark(Span::default(), "buffer count");
        self.u32(program.default_bindings().count() as u32);
        let result = program
            .default_bindings()
            .position(|(_, buffer, _)| buffer.role == Role::Out);
        // The checker numbers a program's own buffers first, and in order.
        let memories = facts
            .module
            .memories
            .iter()
            .filter(|memory| !matches!(memory.space, Space::Table { .. }));
        for (position, ((item, buffer, default), memory)) in
            program.default_bindings().zip(memories).enumerate()
        {
            self.mark(item.span, "buffer");
            self.name(&program[item.name.name], item.name.span)?;
            self.u32(buffer.binding.unwrap_or(default));
            self.file.push([0, 2, 1, 1, 1, 3][buffer.role as usize]);
            let tag = value::type_tag(memory.element, buffer.element.base.span)?;
            if let Some(size) = buffer.array {
                self.file.push(ARRAY);
                self.u32(size);
            } else {
                self.file.push(tag);
            }
            self.u32(memory.fixed_length().unwrap_or(0));
            self.file.push((result == Some(position)).into());
        }
        Ok(())
    }

    fn notes(&self) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        let has_extras = self.program.items.iter().any(|item| match &item.kind {
            ItemKind::Buffer(buffer) => {
                buffer.role != Role::Shared && (buffer.length.is_some() || buffer.init.is_some())
            }
            ItemKind::Kernel(kernel) => !kernel.over.is_empty(),
            _ => false,
        });
        if has_extras {
            let message = "VIR0 holds no sizes, sample data or `over`, so they are left out";
            notes.push(Diagnostic::note(Code::LeftOut, message));
        }
        // Not an error, since vyre's own library is written this way.
        if let Some(span) = self.byte_access {
            let message = "vyre's validator refuses loads and stores of `bytes`, and its WGSL \
                gives each byte a word";
            notes.push(
                Diagnostic::note(Code::Unsupported, message)
                    .at(span)
                    .hint("use a buffer of `u32`"),
            );
        }
        notes
    }

    fn mark(&mut self, span: Span, what: &'static str) {
        self.landmarks.push((self.file.len(), span, what));
    }

    fn u32(&mut self, value: u32) {
        self.file.extend(value.to_le_bytes());
    }

    fn name(&mut self, text: &str, span: Span) -> Write {
        if text.len() > NAME_BYTES {
            return Err(cannot(
                format_args!("a name of more than {NAME_BYTES} bytes"),
                span,
            ));
        }
        self.u32(text.len() as u32);
        self.file.extend(text.as_bytes());
        Ok(())
    }

    fn type_of(&self, expr: ExprId) -> Type {
        self.facts.types[expr.index()].unwrap_or(Type::NONE)
    }
}

//! What the names and the calls in a text stand for, as the checker found them.

use super::*;
use crate::middle::typed::Usage;
use crate::tools::editor::{locals, reference_at};

/// What a store or an atomic reaches. It is not a value, so no part of it can be given a `let`.
#[derive(Default)]
pub(super) struct Place {
    /// Its root, and then each index.
    pub operands: Vec<ExprId>,
    /// The way into the element: `.position.x`, with `[]` for each further index.
    path: String,
}

impl Place {
    pub fn title(&self, verb: &str) -> String {
        format!("{verb} {}", self.path).trim_end().into()
    }

    /// `simple` names the ports of an access to a whole element: a buffer, an index and any values.
    pub fn ports(&self, simple: &[&str]) -> Vec<String> {
        let mut ports: Vec<String> = simple.iter().map(ToString::to_string).collect();
        let inner = (2..self.operands.len()).map(|number| format!("{} {number}", simple[1]));
        ports.splice(2..2, inner);
        ports
    }
}

impl Read<'_> {
    /// The name in the declaration that an expression reads, if it is only a name.
    pub(super) fn declaration(&self, expr: ExprId) -> Option<Span> {
        let (program, span) = (&self.program, self.program[expr].span);
        let ExprKind::Name(name) = program[expr].kind else {
            return None;
        };
        // An error can keep the checker from a name. Then it stands for what the editor would offer
        // there.
        self.declarations.get(&span).copied().or_else(|| {
            let buffers = program.default_bindings().map(|(item, ..)| item.name);
            let mut in_view = locals(program, span.start).into_iter().rev().chain(buffers);
            in_view
                .find(|declared| declared.name == name)
                .map(|declared| declared.span)
        })
    }

    /// The buffer or the workgroup memory that an expression names.
    pub(super) fn buffer(&self, expr: ExprId) -> Option<(&Item, &Buffer)> {
        let declared = self.declaration(expr)?;
        let mut buffers = self.program.default_bindings();
        buffers
            .find(|(item, ..)| item.name.span == declared)
            .map(|(item, buffer, _)| (item, buffer))
    }

    /// The type of the reference parameter that an expression names.
    pub(super) fn reference(&self, expr: ExprId) -> Option<TypeName> {
        reference_at(&self.program, self.declaration(expr)?)
    }

    /// Whether an expression names a buffer or workgroup memory, perhaps through a reference.
    pub(super) fn is_memory(&self, expr: ExprId) -> bool {
        self.buffer(expr).is_some() || self.reference(expr).is_some()
    }

    /// `xs[i].position.x` in its parts.
    pub(super) fn place(&self, mut expr: ExprId) -> Place {
        let (program, mut place) = (&self.program, Place::default());
        loop {
            let selector = match (program[expr].kind, program.operands(expr)) {
                (ExprKind::Field(field), _) => format!(".{}", &program[field]),
                (ExprKind::Index, &[_, index]) => {
                    place.operands.insert(0, index);
                    "[]".into()
                }
                _ => break,
            };
            place.path.insert_str(0, &selector);
            expr = program.operands(expr)[0];
        }
        place.operands.insert(0, expr);
        place.path = place.path.strip_prefix("[]").unwrap_or(&place.path).into();
        place
    }

    /// What the function that an expression calls may touch.
    pub(super) fn callee_usage(&self, call: ExprId) -> Option<&Usage> {
        let (module, span) = (&self.facts.module, self.program[call].span);
        let ExprKind::Call(callee) = self.program[call].kind else {
            return None;
        };
        match self.callees.get(&span) {
            Some(&function) => Some(&module[function].usage),
            // A call with faulty arguments will still have its effects once they are mended.
            None => Some(
                &module
                    .functions
                    .iter()
                    .find(|function| *function.name == self.program[callee])?
                    .usage,
            ),
        }
    }
}

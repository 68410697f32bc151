//! What the names and the calls in a text stand for, as the checker found them.

use super::*;
use crate::middle::typed::Usage;
use crate::tools::editor::locals;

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

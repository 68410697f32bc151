//! Functions that take buffers. One is checked afresh for the buffers of each call, so no later
//! stage knows of references.

use super::unit::{Global, State, UnitId};
use super::{Check, Checker, Context, Cost, Reported};
use crate::base::diagnostic::{Code, Diagnostic, quoted};
use crate::ir::{self, ExprId, ItemKind, Role, Span};
use crate::middle::typed::*;

/// The memory that a reference stands for, and whether it may be written.
pub(super) type Referent = (MemoryId, bool);

/// A function of a unit, with what each of its references stands for.
pub(super) type Instance = (UnitId, usize, Vec<Referent>);

pub(super) fn takes_references(function: &ir::Function) -> bool {
    function.params.iter().any(|(_, ty)| ty.is_reference)
}

impl Checker<'_> {
    pub(super) fn referent(&mut self, arg: ExprId) -> Check<Referent> {
        self.memory_named(arg).unwrap_or_else(|| {
            let found = self.expr(arg, None).map(|id| self.ty(id))?;
            let message =
                format!("expected a buffer, workgroup memory or a constant table, found {found}");
            let hint = "pass one by its name; a parameter without `&` takes an array by value";
            self.fail_with(Code::TypeMismatch, message, hint, self.span(arg))
        })
    }

    /// A function, for what is passed to its references. Each comes with the place of its argument.
    pub(super) fn instance(
        &mut self,
        unit: UnitId,
        number: usize,
        passed: &[(Referent, Span)],
        call: Span,
    ) -> Check<FunctionId> {
        let program = self.units[unit].program;
        let item = &program.items[number];
        let ItemKind::Function(function) = &item.kind else {
            return Err(Reported);
        };
        let references = function.params.iter().filter(|(_, ty)| ty.is_reference);
        for (&(_, ty), &((memory, _), span)) in references.zip(passed) {
            let wanted =
                self.in_frame(unit, Context::Declaration, |checker| checker.element(ty))?;
            let found = self.module[memory].element;
            if wanted != found {
                let message = format!("expected a buffer of {wanted}, found one of {found}");
                return self.fail(Code::TypeMismatch, message, span);
            }
        }
        let referents: Vec<Referent> = passed.iter().map(|(referent, _)| *referent).collect();
        let key = (unit, number, referents.clone());
        let state = match self.instances.get(&key) {
            Some(&state) => state,
            None => {
                self.instances.insert(key.clone(), State::Checking);
                let earlier = self.errors.len();
                let checked = self.in_frame(unit, Context::Declaration, |checker| {
                    checker.spend(Cost::default(), item.name.span)?;
                    checker
                        .function(item, function, &referents)
                        .map(Global::Function)
                });
                self.blame_call(earlier, call);
                self.instances.insert(key, State::Checked(checked));
                State::Checked(checked)
            }
        };
        match state {
            State::Checked(Ok(Global::Function(function))) => Ok(function),
            State::Checking => Err(self.calls_itself(&program[item.name.name], call)),
            _ => Err(Reported),
        }
    }

    /// A write to a read-only buffer is as much the fault of the call that passed it.
    fn blame_call(&mut self, earlier: usize, call: Span) {
        let call = self.module.user_span(self.origin(call));
        for error in self.errors[earlier..]
            .iter_mut()
            .filter(|error| error.code == Code::ReadOnly)
        {
            error.related.push((call, "in this call".into()));
        }
    }

    pub(super) fn calls_itself(&mut self, name: &str, span: Span) -> Reported {
        let error = Diagnostic::error(Code::Recursion, format!("{} calls itself", quoted(name)));
        self.report(error.hint("nothing recurses; use a loop"), span)
    }

    /// Finds the errors in functions that take buffers and that nothing calls. They get stand-ins,
    /// of which no trace is left unless the facts are wanted.
    pub(super) fn check_uncalled(&mut self) {
        let items = self.frame.program.items.iter().enumerate();
        let uncalled = items.filter_map(|(number, item)| match &item.kind {
            ItemKind::Function(function) if takes_references(function) => Some((number, function)),
            _ => None,
        });
        let mut finished = None;
        for (number, function) in uncalled {
            if !self
                .instances
                .keys()
                .any(|instance| (instance.0, instance.1) == (0, number))
            {
                finished.get_or_insert_with(|| self.module.clone());
                let _ = self.call_with_stand_ins(number, function);
            }
        }
        if let Some(module) = finished.filter(|_| self.facts.is_none()) {
            self.module = module;
        }
    }

    fn call_with_stand_ins(&mut self, number: usize, function: &ir::Function) -> Check<FunctionId> {
        let mut passed = Vec::new();
        for &(name, ty) in function.params.iter().filter(|(_, ty)| ty.is_reference) {
            let buffer = Buffer {
                role: Role::Temp,
                binding: 0,
                length: None,
                init: None,
                view: None,
            };
            let memory = Memory {
                name: self.text(name.name).clone(),
                element: self.element(ty)?,
                space: Space::Buffer(buffer),
                origin: self.origin(name.span),
            };
            let memory = self.add_memory(memory)?;
            self.stand_ins.push(memory);
            passed.push(((memory, true), name.span));
        }
        self.instance(
            0,
            number,
            &passed,
            self.frame.program.items[number].name.span,
        )
    }

    /// Refuses some memory for being of the wrong kind, which is not known of a stand-in.
    pub(super) fn refuse_memory(
        &mut self,
        memory: MemoryId,
        error: Diagnostic,
        span: Span,
    ) -> Reported {
        if self.stand_ins.contains(&memory) {
            Reported
        } else {
            self.report(error, span)
        }
    }
}

//! Works out a breakpoint's condition. It is compiled as one more function of the program, over the
//! locals in view.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Program;
use super::cursor::Cursor;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::front::syntax::name_text;
use crate::ir::value::{Words, element_words};
use crate::ir::{Builtin, Type};
use crate::middle::eval::{Known, evaluate};
use crate::middle::typed::*;
use crate::run::launch::position;

const NAME: &str = "the breakpoint";

/// By kernel, point and text: a call of the condition's function, whose arguments stand for the
/// locals.
#[derive(Default)]
pub(super) struct Conditions(FxHashMap<(KernelId, usize, String), (Module, Id)>);

impl Conditions {
    pub fn holds(&mut self, program: &Program, cursor: &Cursor, condition: &str) -> Result<bool> {
        if condition.trim().is_empty() {
            return Ok(true);
        }
        let refusal = |why: &str| {
            Error::from(Diagnostic::error(
                Code::InvalidInput,
                format!("in the condition {}: {why}", quoted(condition)),
            ))
        };
        let key = (
            cursor.tracer.dispatch().kernel,
            cursor.tracer.point_number(),
            condition.into(),
        );
        let (module, call) = match self.0.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => free.insert(
                compile(program, cursor, condition)
                    .map_err(|error| refusal(&error.0[0].to_string()))?,
            ),
        };
        let value = evaluate(
            module,
            *call,
            &mut Moment {
                program,
                cursor,
                module,
            },
        );
        Ok(value.ok_or_else(|| {
            refusal("it cannot loop, have an effect, or read a buffer that the kernel does not")
        })?[0]
            != 0)
    }
}

/// The locals and the kernel's parameters that a condition may name. A function takes only so many.
fn names(cursor: &Cursor, condition: &str) -> Vec<(std::sync::Arc<str>, Type)> {
    let module = cursor.module;
    let params = module[cursor.tracer.dispatch().kernel]
        .params
        .iter()
        .filter(|_| cursor.depth() == 0);
    let mut names: Vec<_> = cursor
        .declarations()
        .iter()
        .map(|local| (module[local.0].name.clone(), module[local.0].ty))
        .collect();
    for &param in params {
        names.extend(
            names
                .iter()
                .all(|local| local.0 != module[param].name)
                .then(|| (module[param].name.clone(), module[param].ty)),
        );
    }
    names.retain(|name| condition.contains(&*name.0));
    names
}

fn compile(program: &Program, cursor: &Cursor, condition: &str) -> Result<(Module, Id)> {
    crate::front::syntax::parse_program(&format!("const condition = {condition}\n;"))?;
    let params: Vec<String> = names(cursor, condition)
        .iter()
        .map(|(name, ty)| format!("{}: {ty}", name_text(name)))
        .collect();
    let source = format!(
        "{}\nfn `{NAME}`({}) -> bool {{ return !!({condition}\n); }}",
        program.source,
        params.join(", ")
    );
    let mut module = program.compiler.compile(&source)?.checked;
    let function = module
        .functions
        .iter()
        .position(|function| &*function.name == NAME)
        .unwrap_or_default();
    let params = module.functions[function].params.clone();
    let args: Vec<Id> = params
        .into_iter()
        .map(|param| module.add(Kind::Var(param), module[param].ty, &[], Origin::default()))
        .collect();
    let call = module.add(
        Kind::Call(FunctionId(function as u32)),
        Type::BOOL,
        &args,
        Origin::default(),
    );
    Ok((module, call))
}

/// What the invocation sees now. The two modules number things differently, so they are matched by
/// name.
struct Moment<'m, 'r> {
    program: &'m Program<'m>,
    cursor: &'m Cursor<'r>,
    module: &'m Module,
}

impl Moment<'_, '_> {
    fn contents(&self, memory: MemoryId) -> Option<&[u8]> {
        let (own, kernel) = (self.program.module, self.cursor.tracer.dispatch().kernel);
        let used = own[kernel]
            .usage
            .memories
            .iter()
            .find(|used| own[used.0].origin == self.module[memory].origin)?;
        Some(self.cursor.tracer.contents(used.0))
    }
}

impl Known for Moment<'_, '_> {
    fn value(&mut self, kind: Kind) -> Option<Words> {
        let cursor = self.cursor;
        let own = self.program.module;
        let dispatch = self.cursor.tracer.dispatch();
        let (kernel, number) = (
            &own[dispatch.kernel],
            (cursor.tracer.invocations().start + cursor.lane as u64) as u32,
        );
        let (within, size) = (number % kernel.invocations(), self.program.subgroup_size);
        Some(match kind {
            Kind::Var(var) => {
                let name = &self.module[var].name;
                match cursor
                    .declarations()
                    .into_iter()
                    .find(|local| own[local.0].name == *name)
                {
                    Some(local) => cursor.value(local, cursor.lane)?,
                    None => dispatch
                        .params
                        .iter()
                        .find(|given| {
                            kernel.params.contains(&given.0) && own[given.0].name == *name
                        })?
                        .1
                        .clone(),
                }
            }
            Kind::Param(param) => self
                .program
                .plan
                .params
                .iter()
                .find(|given| own[given.0].origin == self.module[param].origin)?
                .1
                .clone(),
            Kind::Len(memory) => Words::from_elem(
                (self.contents(memory)?.len() / self.module[memory].element.bytes()) as u32,
                1,
            ),
            Kind::Builtin(Builtin::Gid) => cursor.gid(cursor.lane)[..].into(),
            Kind::Builtin(Builtin::Wid) => {
                position(number / kernel.invocations(), dispatch.groups)[..].into()
            }
            Kind::Builtin(Builtin::Lid) => position(within, kernel.workgroup)[..].into(),
            Kind::Builtin(Builtin::Groups) => dispatch.groups[..].into(),
            Kind::Builtin(Builtin::GroupSize) => kernel.workgroup[..].into(),
            Kind::Builtin(Builtin::LocalIndex) => Words::from_elem(within, 1),
            Kind::Builtin(Builtin::Lane) => Words::from_elem(within % size, 1),
            Kind::Builtin(Builtin::SubgroupSize) => Words::from_elem(size, 1),
            Kind::Builtin(Builtin::Invocation) => Words::from_elem(number, 1),
            _ => return None,
        })
    }

    fn element(&mut self, memory: MemoryId, index: u32) -> Option<Words> {
        let (bytes, element) = (self.contents(memory)?, self.module[memory].element);
        let is_within = (index as usize) < bytes.len() / element.bytes();
        Some(if is_within {
            element_words(element, bytes, index as usize)
        } else {
            Words::from_elem(0, element.ty().words())
        })
    }
}

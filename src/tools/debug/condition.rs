//! Works out a breakpoint's condition. It is compiled as one more function of the program, over the
//! locals in view.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Program;
use super::cursor::Cursor;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::front::spelling::{struct_text, structs_in, type_text, written_type};
use crate::front::syntax::{name_text, parse_program};
use crate::ir::value::{Words, element_words};
use crate::ir::{self, Builtin, ExprKind, Type};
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
fn names(cursor: &Cursor, condition: &str) -> Vec<(Arc<str>, Type)> {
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

/// A parameter that stands for a buffer.
struct Reference {
    /// `xs: &u32[]`
    declaration: String,
    /// The name of what it stands for in this call.
    referent: String,
}

/// The references of the function that the cursor is in, unless one of `locals` hides them.
fn references(
    source: &str,
    written: &ir::Program,
    cursor: &Cursor,
    locals: &[(Arc<str>, Type)],
) -> Vec<Reference> {
    let frames = &cursor.tracer.points().frames;
    // Each reference of a frame's function, with the name that its call gives it.
    let passed = |frame: usize| {
        let call = frames[frame].caller?.1;
        let (callee, args) = written.exprs.iter().find_map(|expr| match expr.kind {
            ExprKind::Call(callee) if expr.span == call.span => Some((callee, expr.operands)),
            _ => None,
        })?;
        let (_, function) = written.function(|name, _| name == &written[callee])?;
        let pairs = function.params.iter().zip(&written[args]);
        let pairs = pairs.filter_map(|(&(param, ty), &arg)| match written[arg].kind {
            ExprKind::Name(given) if ty.is_reference => Some((param.name, ty, given)),
            _ => None,
        });
        Some(pairs.collect::<Vec<_>>())
    };
    let here = cursor.tracer.point().frame;
    let mut references = Vec::new();
    for (name, ty, mut given) in passed(here).unwrap_or_default() {
        // A caller may pass on a reference of its own.
        let mut frame = here;
        while let Some((caller, _)) = frames[frame].caller
            && let Some(outer) = passed(caller)
            && let Some(outer) = outer.into_iter().find(|outer| outer.0 == given)
        {
            (frame, given) = (caller, outer.2);
        }
        if locals.iter().all(|local| *local.0 != written[name]) {
            let ty = written_type(written, source, ty);
            references.push(Reference {
                declaration: format!("{}: {ty}", name_text(&written[name])),
                referent: name_text(&written[given]).into(),
            });
        }
    }
    references
}

/// The same fields, under a name that no other struct has.
fn renamed(ty: Type, structs: &[Type]) -> Type {
    if let Some((element, length)) = ty.as_array() {
        return Type::array(renamed(element, structs), length);
    }
    let Some((name, fields)) = ty.as_struct() else {
        return ty;
    };
    let number = structs.iter().take_while(|&&other| other != ty).count();
    let fields = fields
        .iter()
        .map(|(name, ty)| (name, renamed(*ty, structs)));
    Type::structure(&format!("{name} #{}", number + 1), fields)
}

/// The program with the condition's function, and that function's number.
fn with_condition(
    program: &Program,
    cursor: &Cursor,
    condition: &str,
    locals: &[(Arc<str>, Type)],
) -> Result<(Module, usize)> {
    let written = parse_program(program.source)?;
    let mut source = format!("{}\n", program.source);
    // An op's struct is not declared here.
    for ty in structs_in(locals.iter().map(|local| local.1)) {
        source.extend((!written.has_struct(&ty.to_string())).then(|| struct_text(ty) + "\n"));
    }
    // Only a call says what references stand for, so a second function makes one.
    let [mut params, mut outer_params, mut args] = [const { Vec::new() }; 3];
    for (number, (name, ty)) in locals.iter().enumerate() {
        params.push(format!("{}: {}", name_text(name), type_text(*ty)));
        outer_params.push(format!("`local {number}`: {}", type_text(*ty)));
        args.push(format!("`local {number}`"));
    }
    for reference in references(program.source, &written, cursor, locals) {
        params.push(reference.declaration);
        args.push(reference.referent);
    }
    let [params, outer_params, args] = [params, outer_params, args].map(|list| list.join(", "));
    source += &format!(
        "fn `{NAME}`({params}) -> bool {{ return !!({condition}\n); }}
        fn `its call`({outer_params}) -> bool {{ return `{NAME}`({args}); }}"
    );
    let module = program.compiler.compile(&source)?.checked;
    let mut functions = module.functions.iter();
    let number = functions.position(|function| function.name.starts_with(NAME));
    Ok((module, number.unwrap_or_default()))
}

fn compile(program: &Program, cursor: &Cursor, condition: &str) -> Result<(Module, Id)> {
    parse_program(&format!("const condition = {condition}\n;"))?;
    let mut locals = names(cursor, condition);
    let has_their_types = |(module, function): &(Module, usize)| {
        let params = module.functions[*function].params.iter();
        params
            .map(|&param| module[param].ty)
            .eq(locals.iter().map(|local| local.1))
    };
    let (mut module, function) = match with_condition(program, cursor, condition, &locals) {
        Ok(compiled) if has_their_types(&compiled) => compiled,
        // The name of an op's struct may mean something else in the program.
        first => {
            let structs = structs_in(locals.iter().map(|local| local.1));
            for local in &mut locals {
                local.1 = renamed(local.1, &structs);
            }
            with_condition(program, cursor, condition, &locals)
                .map_err(|second| first.err().unwrap_or(second))?
        }
    };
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

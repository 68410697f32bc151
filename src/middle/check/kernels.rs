//! Checks kernels and functions as wholes: their limits, and that barriers are reached by a whole
//! workgroup.

use std::sync::Arc;

use super::references::Referent;
use super::scope::Meaning;
use super::{Check, Checker, Context};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, quoted};
use crate::base::limits;
use crate::ir::{self, Item, Span, Type};
use crate::middle::typed::flow::Flow;
use crate::middle::typed::*;

impl Checker<'_> {
    /// `referents` are what its references stand for.
    pub(super) fn function(
        &mut self,
        item: &Item,
        source: &ir::Function,
        referents: &[Referent],
    ) -> Check<FunctionId> {
        if source.params.len() > limits::ARGUMENTS {
            return Err(self.report(
                Diagnostic::past_limit("the number of parameters", limits::ARGUMENTS),
                item.name.span,
            ));
        }
        let mut params = Vec::new();
        let mut unbound = referents.iter();
        for &(name, ty) in &source.params {
            if ty.is_reference
                && let Some(&(memory, writable)) = unbound.next()
            {
                self.declare(name, Ok(Meaning::Memory(memory, writable)));
                continue;
            }
            let var = self
                .value_type(ty)
                .map(|ty| self.module.add_var(self.text(name.name).clone(), ty, None));
            self.declare(name, var.map(|var| Meaning::Fixed(var, "a parameter")));
            params.push(var);
        }
        let result = source
            .result
            .map_or(Ok(Type::NONE), |ty| self.value_type(ty))?;
        let mut body = self.body(source.body, result)?;
        // Only a failed run gets past a `while true` without a `break`.
        if result != Type::NONE && body.last().is_some_and(never_ends) {
            let zero = self.zero(result, item.name.span);
            body.push(Stmt {
                kind: StmtKind::Return(Some(zero)),
                origin: self.origin(item.name.span),
            });
        }
        if result != Type::NONE && !body.last().is_some_and(Stmt::always_leaves) {
            let name = quoted(self.text(item.name.name));
            return self.fail(
                Code::TypeMismatch,
                format!("{name} can reach its end without returning a {result}"),
                item.name.span,
            );
        }
        let name = match self.unit().prefix {
            prefix if source.is_value && !prefix.is_empty() => prefix.into(),
            _ => self.qualified(item.name.name),
        };
        let name = referents.iter().fold(name, |name: Arc<str>, &(memory, _)| {
            format!("{name}_{}", self.module[memory].name).into()
        });
        let (usage, origin) = (Usage::of(&self.module, &body), self.origin(item.name.span));
        let params = params.into_iter().collect::<Check<_>>()?;
        self.module.functions.push(Function {
            name,
            params,
            result,
            body,
            usage,
            origin,
        });
        self.costs.push(self.frame.cost);
        Ok(FunctionId(self.module.functions.len() as u32 - 1))
    }

    pub(super) fn kernel(&mut self, item: &Item, source: &ir::Kernel) -> Check<KernelId> {
        let (program, span) = (self.frame.program, item.name.span);
        let workgroup = self.workgroup(source, span);
        let interface = source
            .interface
            .as_ref()
            .map(|written| self.interface(source, written, span));
        let (mut params, mut body) = (Vec::new(), std::mem::take(&mut self.frame.out));
        for &(name, ty) in source.params.iter().filter(|_| interface.is_none()) {
            let param = self.value_type(ty).and_then(|ty| self.add_param(name, ty));
            self.declare(name, param.map(Meaning::Param));
            params.push(param);
        }
        let over: Vec<_> = program[source.over]
            .iter()
            .map(|&axis| self.host_value(axis, Type::U32, "`over`"))
            .collect();
        if let Some(&fourth) = program[source.over].get(3) {
            return self.fail(
                Code::InvalidDeclaration,
                "a grid has at most three dimensions",
                self.span(fourth),
            );
        }
        body.extend(self.body(source.body, Type::NONE)?);
        let (interface, end) = (interface.transpose()?, source.body.span.end);
        if let Some(interface) = &interface {
            self.return_outputs(
                &mut body,
                interface,
                Some(Span {
                    start: end.saturating_sub(1),
                    end,
                }),
            );
        }
        self.total.statements += self.frame.cost.statements;
        self.total.operations += self.frame.cost.operations;
        let kernel = Kernel {
            name: self.qualified(item.name.name),
            workgroup: workgroup?,
            params: params.into_iter().collect::<Check<_>>()?,
            over: over.into_iter().collect::<Check<_>>()?,
            is_step: false,
            coarse: None,
            interface,
            usage: Usage::of(&self.module, &body),
            body,
            origin: self.origin(span),
        };
        self.kernel_limits(&kernel, span);
        if source.is_guessed {
            self.module.guesses.push(Guess::Grid(kernel.origin));
        }
        self.module.kernels.push(kernel);
        Ok(KernelId(self.module.kernels.len() as u32 - 1))
    }

    pub(super) fn kernel_limits(&mut self, kernel: &Kernel, span: Span) {
        self.resources(kernel, span);
        self.stage_limits(kernel, span);
        self.uniformity(kernel);
    }

    fn workgroup(&mut self, source: &ir::Kernel, name: Span) -> Check<[u32; 3]> {
        let given = &self.frame.program[source.workgroup];
        if source.interface.is_some() {
            return Ok([1; 3]);
        } else if given.len() > 3 {
            return self.fail(
                Code::InvalidDeclaration,
                "a workgroup has at most three dimensions",
                self.span(given[3]),
            );
        } else if given.is_empty() {
            return Ok([[64, 1, 1], [8, 8, 1], [4, 4, 4]][source.over.len().clamp(1, 3) - 1]);
        }
        let mut size = [1; 3];
        for ((length, &expr), limit) in size.iter_mut().zip(given).zip(limits::WORKGROUP) {
            *length = self.constant_u32(expr, "a workgroup's size")?;
            if *length == 0 {
                return self.fail(
                    Code::InvalidDeclaration,
                    "a workgroup's size cannot be 0",
                    self.span(expr),
                );
            } else if *length > limit {
                return Err(self.report(
                    Diagnostic::past_limit(&format!("a workgroup size of {length}"), limit),
                    self.span(expr),
                ));
            }
        }
        match size.iter().product::<u32>() {
            total if total <= limits::WORKGROUP[0] => Ok(size),
            total => Err(self.report(
                Diagnostic::past_limit(
                    &format!("a workgroup of {total} invocations"),
                    limits::WORKGROUP[0],
                ),
                name,
            )),
        }
    }

    /// Checks a body again while variables turn out to mix `bool` and `u32`.
    fn body(&mut self, block: ir::Block, result: Type) -> Check<Vec<Stmt>> {
        let (context, cost) = (
            std::mem::replace(&mut self.frame.context, Context::Device(result)),
            self.frame.cost,
        );
        let mut rounds = 0..;
        let body = loop {
            let widened = self.frame.widened.len();
            let (body, ()) = self.detached(|checker| checker.block(block));
            if self.frame.widened.len() == widened || self.frame.widen_all {
                break body;
            }
            // One variable can widen the next, and a long chain must not take a round each.
            (self.frame.widen_all, self.frame.cost) = (rounds.next() >= Some(2), cost);
        };
        self.frame.context = context;
        match too_nested(&body, 0) {
            Some(origin) => {
                let hint = "a `while` or a `switch` counts as two; move some into a function";
                Err(self.report_at(Diagnostic::too_nested().hint(hint), origin))
            }
            None if self.stopped => Err(super::Reported),
            None => Ok(body),
        }
    }

    fn resources(&mut self, kernel: &Kernel, span: Span) {
        let bytes = self
            .module
            .shared_bytes(kernel, |memory| self.module[memory].element);
        if bytes > limits::SHARED_BYTES as u64 {
            let what = format!("this kernel's workgroup memory, {bytes} bytes,");
            self.report(Diagnostic::past_limit(&what, limits::SHARED_BYTES), span);
        }
        if kernel.usage.variable_bytes > limits::VARIABLE_BYTES {
            let what = format!(
                "the size of this kernel's variables, {} bytes,",
                kernel.usage.variable_bytes
            );
            let hint =
                "a function's arrays count once for each call; keep large ones in a `temp` buffer";
            self.report(
                Diagnostic::past_limit(&what, limits::VARIABLE_BYTES).hint(hint),
                span,
            );
        }
        if kernel.usage.uses_subgroups() && kernel.workgroup[1..] != [1, 1] {
            let error = Diagnostic::error(
                Code::InvalidDeclaration,
                "a kernel that uses subgroups needs a workgroup of one dimension",
            );
            self.report(error.hint("add `@workgroup(64)`"), span);
        }
    }

    fn uniformity(&mut self, kernel: &Kernel) {
        if !kernel.usage.barriers && !kernel.usage.subgroup_ops {
            return;
        }
        let module = &self.module;
        let varies = |id: Id| match (module[id].kind, module.access(id)) {
            (Kind::Builtin(builtin), _) => !builtin.is_uniform(),
            (Kind::Op(op), _) => op.has_effect(),
            (Kind::Opaque(..), _) => true,
            (Kind::UniformLoad(_), _) => false,
            (_, Some((memory, access))) if access.any(Access::DATA) => {
                kernel.usage.access(memory).any(Access::WRITE)
                    || matches!(module[memory].space, Space::Shared { .. })
            }
            _ => false,
        };
        let mut flow = Flow::new(module);
        flow.kernel(kernel);
        let causes: Vec<_> = flow
            .values
            .iter()
            .copied()
            .filter(|&(id, _)| varies(id))
            .collect();
        let reached = flow.spread(causes);
        let is_atomic = |memory| {
            kernel.usage.access(memory).any(Access::ATOMIC)
                || module[memory].element == ir::Element::Byte
        };
        let mut gatherings = flow.gatherings.iter().map(|&(id, _)| module[id]);
        if let Some(load) = gatherings
            .find(|node| matches!(node.kind, Kind::UniformLoad(memory) if is_atomic(memory)))
        {
            self.report_at(
                Diagnostic::error(
                    Code::NonUniform,
                    "a uniform load cannot read `bytes`, or memory that atomics reach",
                ),
                load.origin,
            );
            return;
        }
        let faults = flow
            .gatherings
            .iter()
            .filter_map(|&(id, control)| Some((module[id], module[reached[control as usize]?])));
        for (gathering, cause) in faults.collect::<Vec<_>>() {
            let what = match gathering.kind {
                Kind::Op(op) if op.is_barrier() => "barrier",
                Kind::UniformLoad(_) => "uniform load with the same index",
                _ => "subgroup operation",
            };
            let error = Diagnostic::error(
                Code::NonUniform,
                format!("only part of a workgroup may reach this {what}"),
            )
            .related(
                self.module.user_span(cause.origin),
                "the way there depends on this, which can differ between invocations",
            )
            .hint("move it out of the condition, and do not leave early before it");
            self.report_at(error, gathering.origin);
        }
    }
}

fn never_ends(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Loop { .. })
        && stmt.blocks().all(|block| !Exits::of(block).breaks)
}

/// The first statement that Chrome's compiler would find too deep. It counts two for a block and
/// one for `else if`. A case is a block in a block, and a `while` holds the test of its limit.
fn too_nested(block: &[Stmt], depth: usize) -> Option<Origin> {
    block.iter().find_map(|stmt| {
        let is_double = matches!(stmt.kind, StmtKind::Switch { .. } | StmtKind::Loop { .. });
        let inner = depth + if is_double { 4 } else { 2 };
        stmt.blocks()
            .enumerate()
            .find_map(|(position, block)| match position {
                _ if inner > 2 * limits::BLOCK_DEPTH => Some(stmt.origin),
                1 if stmt.chained().is_some() => too_nested(block, depth + 1),
                _ => too_nested(block, inner),
            })
    })
}

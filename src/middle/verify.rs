//! Checks what the optimiser, the WGSL writer and the CPU engine take for granted. Debug builds and
//! tests do so after the checker and after each pass, since a shader runs without bounds checks on
//! the strength of it.
//!
//! - Operands are pure: a node with an effect is the whole value of a `Let` or an `Eval`.
//! - An operand other than a constant is older than its user, and a function is older than its
//!   callers.
//! - A variable has one declaration, is used only where that is in view, and changes only if it
//!   says so.
//! - `continue` is inside a loop, and `break` inside a loop or a switch. No statement follows one
//!   that always leaves its block.
//! - A switch has each value once, and ends with its default.
//! - A field of a struct is picked by a constant.
//! - Each value has the type of the place or operation that takes it, and nothing writes to
//!   read-only memory.
//! - A [`Usage`] covers its body.
//! - A node is marked `in_bounds` only where that can be proved.
//! - Once folded, no operation has only constants as operands, and assertions are left only in
//!   `run`.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{Domain, Op, Rule, Scalar, Type};
use crate::middle::typed::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Checked,
    Folded,
}

type Sound = Result<(), String>;

pub fn expect_sound(module: &Module, stage: Stage, after: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(module, stage)
    {
        panic!("the module is unsound after {after}: {fault}");
    }
}

pub fn verify(module: &Module, stage: Stage) -> Sound {
    let mut verifier = Verifier {
        module,
        stage,
        is_declared: vec![false; module.vars.len()],
        in_view: FxHashSet::default(),
        marked: Vec::new(),
        callable: 0,
        result: Type::NONE,
    };
    let mut prover = proof::Prover::new(module);
    for function in &module.functions {
        verifier.result = function.result;
        let proofs = prover.prove(&function.body, None);
        let sound = verifier.body(&function.body, &function.params, &function.usage, &proofs);
        sound.map_err(|fault| format!("in `{}`, {fault}", function.name))?;
        verifier.callable += 1;
    }
    for kernel in &module.kernels {
        let inputs = kernel
            .interface
            .iter()
            .flat_map(|interface| &interface.inputs);
        let inputs: Vec<VarId> = inputs.map(|&(var, _)| var).collect();
        verifier.result = Type::NONE;
        let proofs = prover.prove(&kernel.body, Some(kernel.workgroup));
        let sound = verifier.body(&kernel.body, &inputs, &kernel.usage, &proofs);
        sound.map_err(|fault| format!("in `{}`, {fault}", kernel.name))?;
    }
    verifier.stage = Stage::Checked;
    verifier
        .whole_block(&module.run)
        .map_err(|fault| format!("in `run`, {fault}"))
}

struct Verifier<'m> {
    module: &'m Module,
    stage: Stage,
    is_declared: Vec<bool>,
    in_view: FxHashSet<VarId>,
    /// The nodes of the current body that claim to be in bounds.
    marked: Vec<Id>,
    /// How many functions come before the current one.
    callable: usize,
    result: Type,
}

fn require(holds: bool, fault: &str) -> Sound {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// Whether an operation takes operands of these types, and then gives `result`.
fn is_well_typed(kind: Kind, operands: &[Type], result: Type) -> bool {
    match (kind, operands) {
        (Kind::Op(op), [_, ..]) => is_well_typed_operator(op, operands, result),
        (Kind::Convert, &[from]) => from.of(result.scalar) == result,
        (Kind::Bitcast, &[from]) => from.words() == result.words(),
        (Kind::Construct, _) if result.is_aggregate() => result
            .each_part()
            .map(|part| part.ty)
            .eq(operands.iter().copied()),
        (Kind::Construct | Kind::Swizzle(_), _) => {
            operands.iter().all(|part| part.scalar == result.scalar)
        }

        _ => true,
    }
}

fn is_well_typed_operator(op: Op, operands: &[Type], result: Type) -> bool {
    let all_are = |types: &[Type], wanted: Type| types.iter().all(|&ty| ty == wanted);
    let first = operands[0];
    match op.rule() {
        Rule::Choice(_) => first.scalar == Scalar::Bool && all_are(&operands[1..], result),
        _ if operands.iter().any(|ty| ty.is_matrix()) => {
            operands.iter().all(|ty| ty.scalar == result.scalar)
        }
        Rule::Same(_) if op == Op::AbsDiff && first.scalar == Scalar::I32 => {
            all_are(operands, first) && result == first.of(Scalar::U32)
        }
        Rule::Same(_) | Rule::Logic => all_are(operands, result),
        Rule::Test(_) => all_are(operands, first) && result == first.of(Scalar::Bool),
        Rule::Reduce(_) => all_are(operands, first) && result == Type::scalar(first.scalar),
        Rule::Counted(_, counts) => {
            let (values, counts) = operands.split_at(operands.len() - counts);
            let scalar = if op == Op::Ldexp {
                Scalar::I32
            } else {
                Scalar::U32
            };
            all_are(values, result) && counts.iter().all(|count| count.scalar == scalar)
        }
        Rule::Subgroup(domain) => {
            first
                == if domain == Domain::Any {
                    Type::BOOL
                } else {
                    result
                }
        }
        Rule::Exact(takes, gives) => all_are(operands, takes) && result == gives,
        Rule::Special | Rule::Atomic | Rule::Memory | Rule::Command => true,
    }
}

impl Verifier<'_> {
    fn body(
        &mut self,
        body: &[Stmt],
        params: &[VarId],
        usage: &Usage,
        proofs: &[proof::Proof],
    ) -> Sound {
        for &param in params {
            self.declare(param)?;
        }
        self.whole_block(body)?;
        self.in_view.clear();
        require(
            usage.covers(&Usage::of(self.module, body)),
            "the usage leaves something out",
        )?;
        let ids = |holds: bool| {
            proofs
                .iter()
                .filter(move |proof| proof.holds == holds)
                .map(|proof| proof.node)
        };
        let proved: FxHashSet<Id> = ids(true).collect();
        let refuted: FxHashSet<Id> = ids(false).collect();
        let is_proved = |id: Id| proved.contains(&id) && !refuted.contains(&id);
        require(
            self.marked.drain(..).all(is_proved),
            "a node is marked in bounds without a proof",
        )
    }

    fn declare(&mut self, var: VarId) -> Sound {
        self.in_view.insert(var);
        require(
            !std::mem::replace(&mut self.is_declared[var.index()], true),
            "a variable is declared twice",
        )
    }

    fn whole_block(&mut self, block: &[Stmt]) -> Sound {
        let exits = Exits::of(block);
        require(
            !exits.breaks && !exits.continues,
            "a `break` or `continue` has no loop",
        )?;
        self.block(block)
    }

    fn block(&mut self, block: &[Stmt]) -> Sound {
        for (at, stmt) in block.iter().enumerate() {
            require(
                at + 1 == block.len() || !stmt.always_leaves(),
                "a statement follows one that always leaves",
            )?;
            self.stmt(stmt)?;
        }
        for stmt in block {
            if let StmtKind::Let(var, _) = stmt.kind {
                self.in_view.remove(&var);
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Sound {
        let module = self.module;
        let may_act = matches!(stmt.kind, StmtKind::Let(..) | StmtKind::Eval(_));
        for root in stmt.roots() {
            require(
                may_act || !module.has_effect(root),
                "an effect is not the value of a `Let` or an `Eval`",
            )?;
            self.tree(root)?;
        }
        if let Some(var) = stmt.assigned() {
            require(
                self.in_view.contains(&var),
                "a variable is assigned out of view",
            )?;
            require(
                module[var].is_assigned,
                "a variable changes, and does not say so",
            )?;
        }
        let typed = |id: Id, ty: Type| {
            require(
                module[id].ty == ty,
                "a value has another type than its place",
            )
        };
        match stmt.kind {
            StmtKind::Let(var, value) => {
                let is_first = |first: Id| {
                    first == value
                        || module.constant(first) == module.constant(value)
                            && module.constant(value).is_some()
                };
                require(
                    module[var].value.is_none_or(is_first),
                    "a variable's first value is not its declaration's",
                )?;
                typed(value, module[var].ty)?;
                self.declare(var)
            }
            StmtKind::Assign(var, value) => typed(value, module[var].ty),
            StmtKind::AssignPart { var, part, value } => {
                let is_part = module[part].kind == Kind::Index
                    && module[module.path_in_value(part).0].kind == Kind::Var(var);
                require(is_part, "what is assigned is not a part of its variable")?;
                typed(value, module[part].ty)
            }
            StmtKind::Eval(_) => Ok(()),
            StmtKind::If { condition, .. } | StmtKind::Assert { condition, .. } => {
                let is_assertion = matches!(stmt.kind, StmtKind::Assert { .. });
                require(
                    !is_assertion || self.stage == Stage::Checked,
                    "an assertion is left",
                )?;
                typed(condition, Type::BOOL)?;
                stmt.blocks().try_for_each(|block| self.block(block))
            }
            StmtKind::Switch {
                selector,
                ref cases,
            } => {
                let is_word = matches!(module[selector].ty, Type::U32 | Type::I32);
                require(is_word, "a switch is not on a u32 or an i32")?;
                let default = cases.iter().position(|case| case.values.is_empty());
                require(
                    default.is_some_and(|at| at + 1 == cases.len()),
                    "a default is not last",
                )?;
                let mut seen = FxHashSet::default();
                let mut values = cases.iter().flat_map(|case| &case.values);
                require(
                    values.all(|value| seen.insert(value)),
                    "a switch has a value twice",
                )?;
                stmt.blocks().try_for_each(|block| self.block(block))
            }
            StmtKind::Loop { .. } => stmt.blocks().try_for_each(|block| self.block(block)),
            StmtKind::For {
                var,
                from,
                to,
                ref body,
            } => {
                typed(from, module[var].ty)?;
                typed(to, module[var].ty)?;
                self.declare(var)?;
                self.block(body)?;
                self.in_view.remove(&var);
                Ok(())
            }
            StmtKind::Break | StmtKind::Continue => Ok(()),
            StmtKind::Return(Some(value)) if module[value].kind == Kind::Outputs => Ok(()),
            StmtKind::Return(Some(value)) => typed(value, self.result),
            StmtKind::Return(None) => require(self.result == Type::NONE, "a `return` has no value"),
        }
    }

    fn tree(&mut self, root: Id) -> Sound {
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            self.node(id)?;
            pending.extend(self.module.operands(id));
        }
        Ok(())
    }

    fn node(&mut self, id: Id) -> Sound {
        let module = self.module;
        let (node, operands) = (module[id], module.operands(id));
        for &operand in operands {
            require(
                operand < id || matches!(module[operand].kind, Kind::Const(_)),
                "an operand is younger than its user",
            )?;
            require(!module.has_effect(operand), "an operand has an effect")?;
        }
        if node.in_bounds {
            self.marked.push(id);
        }
        if let Some((memory, access)) = module
            .access(id)
            .filter(|(_, access)| access.any(Access::DATA))
        {
            self.access(id, memory, access)?;
        }
        if let (Kind::Index, &[whole, index]) = (node.kind, operands) {
            let step = module.step(module[whole].ty, index);
            self.step(&step)?;
            require(step.part.ty == node.ty, "a part is read as another type")?;
        }
        let types: SmallVec<[Type; 4]> =
            operands.iter().map(|&operand| module[operand].ty).collect();
        if !is_well_typed(node.kind, &types, node.ty) {
            let given: Vec<String> = types.iter().map(Type::to_string).collect();
            return Err(format!(
                "{:?} does not give the type {} from {}",
                node.kind,
                node.ty,
                given.join(" and ")
            ));
        }
        match node.kind {
            Kind::Var(var) => {
                require(
                    module[var].is_global || self.in_view.contains(&var),
                    "a variable is read out of view",
                )?;
                require(
                    node.ty == module[var].ty,
                    "a variable is read as another type",
                )
            }
            Kind::Const(words) => require(
                words.len() == node.ty.words(),
                "a constant has the wrong size",
            ),
            Kind::Call(callee) => {
                require(
                    callee.index() < self.callable,
                    "a function is not older than its caller",
                )?;
                let params = module[callee].params.iter().map(|&param| module[param].ty);
                require(
                    params.eq(types) && node.ty == module[callee].result,
                    "a call does not fit its function",
                )
            }
            Kind::Op(op) if op.has_effect() => Ok(()),
            Kind::Op(_)
            | Kind::Convert
            | Kind::Bitcast
            | Kind::Construct
            | Kind::Swizzle(_)
            | Kind::Index => {
                let is_constant = operands
                    .iter()
                    .all(|&operand| module.constant(operand).is_some());
                require(
                    !is_constant || self.stage == Stage::Checked,
                    "an operation on constants is left",
                )
            }
            _ => Ok(()),
        }
    }

    fn step(&self, step: &Step) -> Sound {
        require(
            self.module[step.index].ty == Type::U32,
            "an index has another type than u32",
        )?;
        require(
            step.is_known || step.whole.parts().is_some(),
            "a path leads nowhere",
        )
    }

    fn access(&self, id: Id, memory: MemoryId, access: Access) -> Sound {
        let module = self.module;
        let (reached, operands) = (module.accessed_type(id, memory), module.operands(id));
        module
            .path_in_element(id, memory)
            .iter()
            .try_for_each(|step| self.step(step))?;
        require(
            module[memory].is_writable() || !access.any(Access::WRITE),
            "read-only memory is written",
        )?;
        require(
            module[operands[0]].ty == Type::U32,
            "an index has another type than u32",
        )?;
        match module[id].kind {
            Kind::Load(_) => require(
                module[id].ty == reached,
                "a load has another type than its memory",
            ),
            Kind::Store(_) | Kind::Atomic(..) => {
                let values = &operands[module.address_length(id)..];
                let fits = values.iter().all(|&value| module[value].ty == reached);
                require(fits, "what is written has another type than its memory")
            }
            _ => Ok(()),
        }
    }
}

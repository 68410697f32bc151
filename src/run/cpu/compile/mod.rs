//! Compiles a kernel to the register form, with its functions in line.

mod pauses;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Options;
use super::allocate::allocate;
use super::code::*;
use super::points::{Event, Frame, Points};
use crate::ir::{Op, Rule, Scalar};
use crate::middle::eval::{Machine, Prim, expand, scalar_op};
use crate::middle::typed::*;

type Value = SmallVec<[Register; 4]>;

pub(super) fn compile(module: &Module, kernel: &Kernel, options: Options) -> Code {
    let mut compiler = Compiler::<false>::new(module, kernel, options);
    compiler.body(&kernel.body);
    allocate(compiler.instructions, &compiler.inputs)
}

/// Code that pauses as a batch begins and ends and, with `DETAILED`, at every [`Event`].
pub(super) fn compile_pausing<const DETAILED: bool>(
    module: &Module,
    kernel: &Kernel,
    options: Options,
) -> (Code, Points) {
    let mut compiler = Compiler::<DETAILED>::new(module, kernel, options);
    compiler.points.frames.push(Frame {
        name: kernel.name.clone(),
        depth: 0,
        caller: None,
    });
    compiler.point(Event::Begin, compiler.mask(), &[]);
    let mask = compiler.body(&kernel.body);
    let kept = [&[mask], &compiler.points.kept[..]].concat();
    compiler.point(Event::End, mask, &kept);
    (
        allocate(compiler.instructions, &compiler.inputs),
        compiler.points,
    )
}

struct Compiler<'m, const DETAILED: bool> {
    points: Points,
    module: &'m Module,
    usage: &'m Usage,
    options: Options,
    instructions: Vec<Instruction>,
    /// By register: what the machine fills it with, and whether it is ever written again.
    inputs: Vec<Option<Input>>,
    changes: Vec<bool>,
    pinned: FxHashMap<Input, Register>,
    /// What has been worked out on every path to here, and the order in which it was.
    known: FxHashMap<(Action, Value), Register>,
    learned: Vec<(Action, Value)>,
    /// Each variable's registers, and the mask under which it was declared.
    vars: FxHashMap<VarId, (Value, Register)>,
    /// The masks of the open blocks, outermost first.
    masks: Vec<(Register, Region)>,
    /// Where the current function leaves its value.
    result: Value,
}

/// What a mask covers, which says how far `return`, `break` and `continue` reach.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Function,
    Loop,
    Iteration,
    Branch,
}

impl<const DETAILED: bool> Machine for Compiler<'_, DETAILED> {
    type Word = Register;

    fn constant(&mut self, bits: u32) -> Register {
        self.input(Input::Const(bits))
    }

    fn prim(&mut self, prim: Prim, args: &[Register]) -> Register {
        if let Some(values) = args
            .iter()
            .map(|&arg| self.value_of(arg))
            .collect::<Option<SmallVec<[u32; 4]>>>()
        {
            return self.constant(prim.on(&values));
        }
        let (action, last) = match (prim, self.value_of(args[args.len() - 1])) {
            (Prim::Div, Some(divisor)) if divisor.is_power_of_two() => {
                (Action::ShiftAll(Prim::Shr), divisor.ilog2())
            }
            (Prim::Mul, Some(factor)) if factor.is_power_of_two() => {
                (Action::ShiftAll(Prim::Shl), factor.ilog2())
            }
            (Prim::Rem, Some(divisor)) if divisor.is_power_of_two() => {
                (Action::Prim(Prim::And), divisor - 1)
            }
            (Prim::Shl | Prim::Shr | Prim::SignedShr, _)
                if self.inputs[args[1] as usize].is_some_and(Input::is_uniform) =>
            {
                return self.pure(Action::ShiftAll(prim), args);
            }
            _ => return self.pure(Action::Prim(prim), args),
        };
        let last = self.constant(last);
        self.pure(action, &[args[0], last])
    }
}

impl<'m, const DETAILED: bool> Compiler<'m, DETAILED> {
    fn new(module: &'m Module, kernel: &'m Kernel, options: Options) -> Self {
        let mut compiler = Compiler {
            points: Points::default(),
            module,
            usage: &kernel.usage,
            options,
            instructions: Vec::new(),
            inputs: Vec::new(),
            changes: Vec::new(),
            pinned: FxHashMap::default(),
            known: FxHashMap::default(),
            learned: Vec::new(),
            vars: FxHashMap::default(),
            masks: Vec::new(),
            result: Value::new(),
        };
        let active = compiler.input(Input::Active);
        compiler.masks.push((active, Region::Function));
        compiler
    }

    fn register(&mut self, input: Option<Input>, changes: bool) -> Register {
        self.inputs.push(input);
        self.changes.push(changes);
        self.inputs.len() as Register - 1
    }

    fn input(&mut self, input: Input) -> Register {
        self.pinned.get(&input).copied().unwrap_or_else(|| {
            let register = self.register(Some(input), false);
            self.pinned.insert(input, register);
            register
        })
    }

    fn value_of(&self, register: Register) -> Option<u32> {
        if let Some(Input::Const(bits)) = self.inputs[register as usize] {
            Some(bits)
        } else {
            None
        }
    }

    fn emit(&mut self, action: Action, result: Register, args: &[Register]) {
        self.instructions.push(Instruction {
            action,
            result,
            args: args.into(),
        });
    }

    /// Emits an action for the running lanes.
    fn masked(&mut self, action: Action, result: Register, args: &[Register]) {
        self.emit(action, result, &[&[self.mask()], args].concat());
    }

    fn fresh(&mut self, action: Action, args: &[Register], changes: bool) -> Register {
        let result = self.register(None, changes);
        self.emit(action, result, args);
        result
    }

    /// Like [`Compiler::fresh`], unless the same has been worked out already.
    fn pure(&mut self, action: Action, args: &[Register]) -> Register {
        if args.iter().any(|&arg| self.changes[arg as usize]) {
            return self.fresh(action, args, false);
        }
        let key = (action, Value::from(args));
        self.known.get(&key).copied().unwrap_or_else(|| {
            let result = self.fresh(action, args, false);
            self.known.insert(key.clone(), result);
            self.learned.push(key);
            result
        })
    }

    fn copy(&mut self, value: &[Register], changes: bool) -> Value {
        value
            .iter()
            .map(|&word| self.fresh(Action::Prim(Prim::Copy), &[word], changes))
            .collect()
    }

    /// A value as it is now, whatever is assigned later.
    fn freeze(&mut self, value: &[Register]) -> Value {
        value
            .iter()
            .map(|&word| {
                if self.changes[word as usize] {
                    self.copy(&[word], false)[0]
                } else {
                    word
                }
            })
            .collect()
    }

    fn mask(&self) -> Register {
        self.masks[self.masks.len() - 1].0
    }

    /// Writes to the running lanes of `targets`, which were declared under the mask `declared`.
    fn assign(&mut self, targets: &[Register], declared: Option<Register>, value: &[Register]) {
        let value = if targets.len() > 1 {
            self.freeze(value)
        } else {
            value.into()
        };
        for (&target, &word) in targets.iter().zip(&value) {
            if declared == Some(self.mask()) {
                self.emit(Action::Prim(Prim::Copy), target, &[word]);
            } else {
                self.masked(Action::Prim(Prim::Select), target, &[word, target]);
            }
        }
    }

    /// Emits a jump whose target [`Compiler::land`] gives later.
    fn skip_if_none(&mut self, mask: Register) -> usize {
        self.emit(Action::JumpIfNone(0), 0, &[mask]);
        self.instructions.len() - 1
    }

    fn land(&mut self, jump: usize) {
        self.instructions[jump].action = Action::JumpIfNone(self.instructions.len() as u32);
    }

    /// Compiles a kernel's or a function's body under the current mask, and gives the mask that `return` clears.
    fn body(&mut self, body: &[Stmt]) -> Register {
        let mask = self.copy(&[self.mask()], true)[0];
        self.block(body, mask, Region::Function);
        mask
    }

    /// Says whether lanes may have left the block early.
    fn block(&mut self, block: &[Stmt], mask: Register, region: Region) -> bool {
        let learned = self.learned.len();
        let scope = self.points.scope;
        let mut skips = Vec::new();
        self.masks.push((mask, region));
        let mut announced = 0;
        for (at, stmt) in block.iter().enumerate() {
            if at == announced {
                announced += self.announce(&block[at..]);
            }
            if self.stmt(stmt) {
                skips.push(self.skip_if_none(mask));
            }
        }
        self.masks.pop();
        self.forget(learned);
        self.points.scope = scope;
        for &skip in skips.iter() {
            self.land(skip);
        }
        !skips.is_empty()
    }

    fn forget(&mut self, kept: usize) {
        for key in self.learned.drain(kept..) {
            _ = self.known.remove(&key);
        }
    }

    /// Says whether lanes may have left.
    fn stmt(&mut self, stmt: &Stmt) -> bool {
        match &stmt.kind {
            &StmtKind::Let(var, value) => {
                let value = self.value(value);
                let registers = if self.module[var].is_assigned {
                    self.copy(&value, true)
                } else {
                    self.freeze(&value)
                };
                self.vars.insert(var, (registers, self.mask()));
                self.declare(var, stmt.origin);
            }
            &StmtKind::Assign(var, value) => {
                let (value, (targets, declared)) = (self.value(value), self.vars[&var].clone());
                self.assign(&targets, Some(declared), &value);
            }
            &StmtKind::AssignPart { var, part, value } => {
                let (index, value, (whole, declared)) = (
                    self.part_index(part),
                    self.value(value),
                    self.vars[&var].clone(),
                );
                match self.value_of(index) {
                    Some(index) => self.assign(
                        whole
                            .chunks(value.len())
                            .nth(index as usize)
                            .unwrap_or_default(),
                        Some(declared),
                        &value,
                    ),
                    None => {
                        for (word, source) in self.freeze(&value).into_iter().enumerate() {
                            let targets = whole[word..].iter().step_by(value.len()).copied();
                            self.masked(
                                Action::Put,
                                0,
                                &[index, source]
                                    .into_iter()
                                    .chain(targets)
                                    .collect::<Vec<_>>(),
                            );
                        }
                    }
                }
            }
            &StmtKind::Eval(action) => drop(self.value(action)),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => return self.branch(*condition, then, otherwise),
            StmtKind::Assert { condition, failure } => {
                return self.branch(*condition, &[], failure);
            }
            StmtKind::For {
                var,
                from,
                to,
                body,
            } => return self.repeat(stmt, *var, [*from, *to], body),
            StmtKind::Break => return self.leave(Region::Loop),
            StmtKind::Continue => return self.leave(Region::Iteration),
            StmtKind::Return(value) => {
                let value = value
                    .map(|value| self.shown_value(value))
                    .unwrap_or_default();
                self.assign(&self.result.clone(), None, &value);
                return self.leave(Region::Function);
            }
        }
        if let Some(var) = stmt.declared_or_assigned() {
            self.show_var(var, self.mask());
        }
        false
    }

    /// Takes the running lanes out of every mask up to the innermost of a region.
    fn leave(&mut self, region: Region) -> bool {
        let (leaving, outermost) = (
            self.mask(),
            self.masks
                .iter()
                .rposition(|mask| mask.1 == region)
                .unwrap_or(0),
        );
        for at in outermost..self.masks.len() {
            self.emit(
                Action::Prim(Prim::AndNot),
                self.masks[at].0,
                &[self.masks[at].0, leaving],
            );
        }
        true
    }

    fn branch(&mut self, condition: Id, then: &[Stmt], otherwise: &[Stmt]) -> bool {
        let condition = self.shown_value(condition)[0];
        let arms = [(Prim::And, then), (Prim::AndNot, otherwise)]
            .into_iter()
            .filter(|arm| !arm.1.is_empty());
        let arms: SmallVec<[_; 2]> = arms
            .map(|(prim, block)| {
                (
                    self.fresh(Action::Prim(prim), &[self.mask(), condition], true),
                    block,
                )
            })
            .collect();
        arms.into_iter().fold(false, |left, (mask, block)| {
            let skip = self.skip_if_none(mask);
            let leaves = self.block(block, mask, Region::Branch);
            self.land(skip);
            left | leaves
        })
    }

    fn repeat(&mut self, stmt: &Stmt, var: VarId, bounds: [Id; 2], body: &[Stmt]) -> bool {
        let [from, to] = bounds.map(|bound| self.value(bound));
        let counter = self.copy(&from, true);
        let end = self.freeze(&to)[0];
        let running = self.copy(&[self.mask()], true)[0];
        self.vars.insert(var, (counter.clone(), running));
        let scope = self.declare(var, stmt.origin);
        let head = self.instructions.len() as u32;
        let below = scalar_op(self, Op::Lt, self.module[var].ty.scalar, &[counter[0], end]);
        self.emit(Action::Prim(Prim::And), running, &[running, below]);
        let (exit, iteration) = (self.skip_if_none(running), self.copy(&[running], true)[0]);
        self.masks.push((running, Region::Loop));
        self.show_var(var, running);
        let leaves = self.block(body, iteration, Region::Iteration);
        self.announce(std::slice::from_ref(stmt));
        self.masks.pop();
        self.points.scope = scope;
        self.emit(Action::Prim(Prim::Add), counter[0], &[counter[0], running]);
        self.emit(Action::Jump(head), 0, &[]);
        self.land(exit);
        leaves
    }

    fn value(&mut self, id: Id) -> Value {
        let module = self.module;
        let (Node { kind, ty, .. }, operands) = (module[id], module.operands(id));
        match kind {
            _ if let Some(words) = module.constant(id) => {
                words.iter().map(|&word| self.constant(word)).collect()
            }
            Kind::Var(var) => self.vars[&var].0.clone(),
            Kind::Param(param) => (0..ty.words() as u8)
                .map(|word| self.input(Input::Param(param, word)))
                .collect(),
            Kind::Len(memory) => smallvec![self.input(Input::Length(memory))],
            Kind::Builtin(builtin) => (0..ty.rows)
                .map(|axis| self.input(Input::Builtin(builtin, axis)))
                .collect(),
            Kind::Index => self.index(id),
            Kind::Op(op @ (Op::And | Op::Or | Op::Choose)) if self.options.checks => {
                self.watched_choice(id, op)
            }
            _ => {
                let args: SmallVec<[Value; 3]> = operands
                    .iter()
                    .map(|&operand| self.value(operand))
                    .collect();
                let value = self.apply(id, &args);
                self.show_effect(id, &args, &value);
                value
            }
        }
    }

    /// With checks, an operand that is skipped must raise no finding, so it runs under a mask of its own.
    fn watched_choice(&mut self, id: Id, op: Op) -> Value {
        let operands = self.module.operands(id);
        let mut args = vec![self.value(operands[0])];
        let sides: &[Prim] = if op == Op::Or {
            &[Prim::AndNot]
        } else {
            &[Prim::And, Prim::AndNot]
        };
        for (&operand, &side) in operands[1..].iter().zip(sides) {
            let mask = self.fresh(Action::Prim(side), &[self.mask(), args[0][0]], true);
            self.masks.push((mask, Region::Branch));
            args.push(self.value(operand));
            self.masks.pop();
        }
        expand(self, self.module, id, &args)
    }

    #[inline(never)]
    fn apply(&mut self, id: Id, args: &[Value]) -> Value {
        let Node { kind, ty, .. } = self.module[id];
        let words = || args.iter().flatten().copied().collect::<Value>();
        if self.options.checks {
            self.watch(id, args);
        }
        match kind {
            Kind::LoadWide(memory) => {
                let indices = self.word_indices(args[0][0], ty.words());
                return indices
                    .into_iter()
                    .map(|index| self.load(memory, Action::LoadWord(memory), index))
                    .collect();
            }
            Kind::StoreWide(memory) => {
                for (index, &value) in self
                    .word_indices(args[0][0], args[1].len())
                    .into_iter()
                    .zip(&args[1])
                {
                    self.masked(Action::StoreWord(memory), 0, &[index, value]);
                }
            }
            Kind::Call(callee) => return self.call(id, &self.module[callee], args),
            Kind::Load(memory) | Kind::UniformLoad(memory) => {
                return (0..ty.words() as u8)
                    .map(|word| self.load(memory, Action::Load(memory, word), args[0][0]))
                    .collect();
            }
            Kind::Store(memory) => {
                for (word, &value) in (0..).zip(&args[1]) {
                    self.masked(Action::Store(memory, word), 0, &[args[0][0], value]);
                }
            }
            Kind::Atomic(memory, op) => {
                let old = self.register(None, false);
                self.masked(Action::Atomic(memory, op), old, &words());
                return smallvec![old];
            }
            Kind::Opaque(..) => {
                let results: Value = (0..ty.words())
                    .map(|_| self.register(None, false))
                    .collect();
                self.masked(Action::Opaque(id), 0, &[&words()[..], &results].concat());
                return results;
            }
            Kind::Truncate(memory) => self.masked(Action::Truncate(memory), 0, &args[0]),
            Kind::Log(message) => self.masked(Action::Log(message), 0, &words()),
            // The lanes of a workgroup move in step, so they have all arrived.
            Kind::Op(Op::Barrier | Op::WorkgroupBarrier) => {}
            Kind::Op(op) if matches!(op.rule(), Rule::Subgroup(_)) => {
                let word_args = |word: u8| {
                    args.iter()
                        .map(|arg| arg[usize::from(word) % arg.len()])
                        .collect::<Value>()
                };
                return (0..ty.rows)
                    .map(|word| {
                        self.fresh(
                            Action::Subgroup(op, ty.scalar, word),
                            &word_args(word),
                            false,
                        )
                    })
                    .collect();
            }
            _ => {
                if self.options.checks
                    && matches!(kind, Kind::Op(Op::Div | Op::Rem))
                    && ty.scalar.is_integer()
                {
                    for divisor in args[1].chunks(ty.scalar.words()) {
                        let (bits, zero) = (
                            self.prim(Prim::Or, &[divisor[0], divisor[divisor.len() - 1]]),
                            self.constant(0),
                        );
                        let is_zero = self.prim(Prim::Eq, &[bits, zero]);
                        self.suspect(id, is_zero);
                    }
                }
                return expand(self, self.module, id, args);
            }
        }
        Value::new()
    }

    fn load(&mut self, memory: MemoryId, action: Action, index: Register) -> Register {
        if self.usage.access(memory).any(Access::WRITE) {
            self.fresh(action, &[index], false)
        } else {
            self.pure(action, &[index])
        }
    }

    /// The indices of the parts of a wide access. One that would wrap stays out of bounds.
    fn word_indices(&mut self, index: Register, parts: usize) -> Value {
        let (last, parts) = (self.constant(u32::MAX / parts as u32), parts as u32);
        let scaled = [self.prim(Prim::Min, &[index, last]), self.constant(parts)];
        let first = self.prim(Prim::Mul, &scaled);
        (0..parts)
            .map(|part| [first, self.constant(part)])
            .collect::<Vec<_>>()
            .iter()
            .map(|sum| self.prim(Prim::Add, sum))
            .collect()
    }

    /// Shows the race finder what a node does.
    fn watch(&mut self, id: Id, args: &[Value]) {
        let (is_barrier, barrier) = (
            self.module.is_barrier(id),
            Action::Barrier(self.module[id].kind == Kind::Op(Op::Barrier)),
        );
        if is_barrier {
            self.masked(barrier, 0, &[]);
        }
        if self
            .module
            .access(id)
            .is_some_and(|access| access.1.any(Access::DATA))
        {
            let indices = match self.module.breadth(id) {
                1 => args[0].clone(),
                breadth => self.word_indices(args[0][0], breadth as usize),
            };
            for index in indices {
                self.masked(Action::Watch(id), 0, &[index]);
            }
            if is_barrier {
                self.masked(barrier, 0, &[]);
            }
        }
    }

    fn suspect(&mut self, id: Id, condition: Register) {
        if self.value_of(condition) != Some(0) {
            let lanes = self.prim(Prim::And, &[self.mask(), condition]);
            self.emit(Action::Suspect(id), 0, &[lanes]);
            self.pause(Event::Noted(id), lanes, &[]);
        }
    }

    /// The index of an `Index` node.
    fn part_index(&mut self, id: Id) -> Register {
        let &[base, index] = self.module.operands(id) else {
            unreachable!("an index has two operands")
        };
        let index = self.value(index)[0];
        if self.options.checks {
            let length = self.constant(self.module[base].ty.parts().map_or(0, |parts| parts.1));
            let is_past = scalar_op(self, Op::Ge, Scalar::U32, &[index, length]);
            self.suspect(id, is_past);
        }
        self.freeze(&[index])[0]
    }

    #[inline(never)]
    fn index(&mut self, id: Id) -> Value {
        let whole = self.value(self.module.operands(id)[0]);
        let index = self.part_index(id);
        let words = self.module[id].ty.words();
        let pick = |word: usize| match self.value_of(index) {
            Some(index) => whole
                .chunks(words)
                .nth(index as usize)
                .map_or_else(|| self.constant(0), |part| part[word]),
            None => self.fresh(
                Action::Pick,
                &[index]
                    .into_iter()
                    .chain(whole[word..].iter().step_by(words).copied())
                    .collect::<Vec<_>>(),
                false,
            ),
        };
        (0..words).map(pick).collect()
    }

    fn call(&mut self, id: Id, callee: &Function, args: &[Value]) -> Value {
        let mask = self.mask();
        self.vars.extend(
            callee
                .params
                .iter()
                .zip(args)
                .map(|(&param, arg)| (param, (arg.clone(), mask))),
        );
        // The commonest function only works out a formula, and needs no mask or copy of its own.
        if let Some((
            Stmt {
                kind: StmtKind::Return(Some(value)),
                ..
            },
            lets,
        )) = callee.body.split_last()
            && !DETAILED
            && lets
                .iter()
                .all(|stmt| matches!(stmt.kind, StmtKind::Let(..)))
        {
            for stmt in lets {
                _ = self.stmt(stmt);
            }
            return self.value(*value);
        }
        let zeros = vec![self.constant(0); callee.result.words()];
        let result = self.copy(&zeros, true);
        let outer = std::mem::replace(&mut self.result, result);
        let caller = self.enter(callee, self.module[id].origin);
        self.body(&callee.body);
        (self.points.frame, self.points.scope) = caller;
        std::mem::replace(&mut self.result, outer)
    }
}

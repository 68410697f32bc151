//! Runs the host's part of a module, writing down what the device is to do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::Shapes;
use super::*;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, counted, quoted};
use crate::base::limits;
use crate::ir::value::{self, Radix, Words, number};
use crate::ir::{Element, Op, Role, Scalar, Stage, Type};
use crate::middle::eval::{Known, evaluate};

/// Steps of `run`, which bound the time that planning takes.
const STEPS: usize = 20 * limits::PASSES;

/// The size of a picture, unless its stage gives one.
const PICTURE: [u32; 3] = [512, 512, 1];

type Planned<T> = Result<T, Diagnostic>;

pub(super) fn plan<'i>(module: &Module, inputs: &'i Inputs) -> Result<Plan<'i>> {
    let plan = Plan {
        slots: vec![0; module.memories.len()],
        ..Plan::default()
    };
    let state = State {
        params: vec![None; module.params.len()],
        buffers: vec![None; module.memories.len()],
        ..State::default()
    };
    let mut planner = Planner {
        module,
        inputs,
        plan,
        state,
        shapes: Shapes::given(module, inputs),
        rooms: vec![None; module.memories.len()],
        unseen: FxHashMap::default(),
        overwritten: FxHashSet::default(),
        steps: 0,
        passes: 0,
    };
    let errors = planner.start();
    if !errors.is_empty() {
        return Err(Error(errors));
    }
    planner.block(&module.run)?;
    for (id, stage) in (0..)
        .map(KernelId)
        .zip(&module.kernels)
        .filter(|(_, kernel)| kernel.interface.is_some())
    {
        let dispatch = planner.dispatch(id, stage.origin)?;
        planner.plan.stages.push(dispatch);
    }
    for (memory, declared, buffer) in module
        .buffers()
        .filter(|(_, memory, _)| memory.origin.file == 0)
    {
        if buffer.role.is_output() || planner.state.buffers[memory.index()].is_some() {
            let bound = planner.bound(memory, declared.origin)?;
            planner.plan.buffers.push(bound);
        }
        let width = buffer
            .view
            .and_then(|view| evaluate(module, view.1?, &mut planner.state));
        planner
            .plan
            .widths
            .extend(width.map(|width| (memory, width[0])));
    }
    let given = Shapes::given(module, inputs);
    let shape_of = |bound: &Bound| {
        Some((
            bound.memory,
            planner
                .shapes
                .of_output(module, &planner.plan, &given, bound.memory, bound.length)?,
        ))
    };
    planner.plan.shapes = planner.plan.outputs(module).filter_map(shape_of).collect();
    // Nor need those that no kernel reaches and the host never reads, such as a `temp` that was fused away.
    let outputs: Vec<Slot> = planner
        .plan
        .outputs(module)
        .map(|bound| bound.slot)
        .collect();
    planner.overwritten.extend(
        planner
            .unseen
            .iter()
            .filter(|(slot, _)| !outputs.contains(slot))
            .map(|(_, &number)| number),
    );
    let mut numbers = 0..;
    planner.plan.commands.retain(|_| {
        numbers
            .next()
            .is_some_and(|number| !planner.overwritten.contains(&number))
    });
    for command in &planner.plan.commands {
        if let &Command::Fill { slot, length, .. } = command {
            let bytes = &mut planner.plan.slots[slot];
            *bytes = (*bytes).max(u64::from(length) * module.memories[slot].element.bytes() as u64);
        }
    }
    Ok(planner.plan)
}

struct Planner<'m, 'i> {
    module: &'m Module,
    inputs: &'i Inputs,
    plan: Plan<'i>,
    state: State,
    shapes: Shapes,
    /// The length that the program or the host gave each buffer, which an op may not exceed.
    rooms: Vec<Option<u32>>,
    /// By slot, the `Fill` since which no kernel has had it; and those that another `Fill` then followed.
    unseen: FxHashMap<Slot, usize>,
    overwritten: FxHashSet<usize>,
    steps: usize,
    passes: usize,
}

#[derive(Default)]
struct State {
    params: Vec<Option<Words>>,
    buffers: Vec<Option<Bound>>,
    /// Each with whether it came from an estimate.
    vars: FxHashMap<VarId, (Words, bool)>,
    /// The last evaluation read a length that a kernel may have shortened.
    estimated: bool,
    /// What the last evaluation lacked.
    missing: Option<Kind>,
}

impl Known for State {
    fn value(&mut self, kind: Kind) -> Option<Words> {
        let found = match kind {
            Kind::Var(var) => self.vars.get(&var).cloned(),
            Kind::Param(param) => self.params[param.index()]
                .clone()
                .map(|value| (value, false)),
            Kind::Len(memory) => self.buffers[memory.index()]
                .map(|bound| (Words::from_elem(bound.length, 1), bound.is_shortened)),
            _ => None,
        };
        self.missing = found.is_none().then_some(kind);
        found.map(|(words, estimated)| {
            self.estimated |= estimated;
            words
        })
    }
}

enum Next {
    Statement,
    Iteration,
    AfterLoop,
}

impl<'i> Planner<'_, 'i> {
    /// Sets the params, and fills each buffer whose length is known by now.
    fn start(&mut self) -> Vec<Diagnostic> {
        let module = self.module;
        let mut errors = self.unknown_names();
        let public = || {
            (0..)
                .map(ParamId)
                .zip(&module.params)
                .filter(|(_, param)| param.is_public)
        };
        // A default may name a param or a length that is declared after it, so go round while there is progress.
        let mut waiting: Vec<Kind> = public().map(|(id, _)| Kind::Param(id)).collect();
        waiting.extend(
            module
                .buffers()
                .filter(|(_, memory, _)| memory.origin.file == 0)
                .map(|(id, ..)| Kind::Len(id)),
        );
        loop {
            let before = waiting.len();
            waiting.retain(|&what| {
                self.state.missing = None;
                let started = match what {
                    Kind::Param(param) => self.start_param(param),
                    Kind::Len(memory) => self.start_buffer(memory),
                    _ => Ok(()),
                };
                errors.extend(started.err().filter(|_| self.state.missing.is_none()));
                self.state.missing.is_some()
            });
            if waiting.len() == before {
                break;
            }
        }
        // Any other buffer may still get its length from an op.
        for what in waiting {
            match what {
                Kind::Param(param) if errors.is_empty() || module[param].default.is_none() => {
                    errors.extend(self.start_param(param).err())
                }
                Kind::Len(memory)
                    if module[memory].buffer().is_some_and(|buffer| {
                        !buffer.role.is_writable() && buffer.length.is_none()
                    }) =>
                {
                    errors.extend(self.start_buffer(memory).err());
                }
                _ => {}
            }
        }
        self.plan.params = public()
            .filter_map(|(id, _)| Some((id, self.state.params[id.index()].clone()?)))
            .collect();
        errors
    }

    fn unknown_names(&self) -> Vec<Diagnostic> {
        let buffers: Vec<&str> = self
            .module
            .buffers()
            .filter(|(_, _, buffer)| buffer.role.is_public())
            .map(|(_, memory, _)| &*memory.name)
            .collect();
        let params: Vec<&str> = self
            .module
            .params
            .iter()
            .filter(|param| param.is_public)
            .map(|param| &*param.name)
            .collect();
        let given_buffers = self
            .inputs
            .data
            .keys()
            .chain(self.inputs.sizes.keys())
            .map(|name| ("buffer", name, &buffers));
        let given = given_buffers.chain(
            self.inputs
                .params
                .keys()
                .map(|name| ("param", name, &params)),
        );
        let unknown = given.filter(|(_, name, known)| !known.contains(&name.as_str()));
        unknown
            .map(|(what, name, known)| {
                Diagnostic::error(
                    Code::UnknownName,
                    format!("the program has no {what} {}", quoted(name)),
                )
                .suggest(name, known.iter().copied())
            })
            .collect()
    }

    fn start_param(&mut self, id: ParamId) -> Planned<()> {
        let param = &self.module[id];
        let given = match self.inputs.params.get(&*param.name) {
            Some(text) => Some(text.clone()),
            None => self
                .shapes
                .measure(self.module, param)?
                .map(|length| length.to_string()),
        };
        let value = match (&given, param.default) {
            (Some(text), _) => value::parse_parts(param.ty, text).ok_or_else(|| {
                let (given, name) = (quoted(text), quoted(&param.name));
                let error = self.error(
                    Code::InvalidInput,
                    format!(
                        "{given} is not the {} that the param {name} needs",
                        param.ty
                    ),
                    param.origin,
                );
                if param.ty.rows > 1 {
                    error.hint("give its components, with commas between them")
                } else {
                    error
                }
            })?,
            (None, Some(default)) => self.value(default)?,
            (None, None) => return Err(self.lacking(Kind::Param(id))),
        };
        self.set(id, value, param.origin)
    }

    fn set(&mut self, id: ParamId, value: Words, origin: Origin) -> Planned<()> {
        let param = &self.module[id];
        if let Some(ParamRange {
            low,
            high,
            inclusive,
        }) = param.range
        {
            let words = [self.value(low)?[0], value[0], self.value(high)?[0]];
            let [low, given, high] = words.map(|word| number(param.ty.scalar, &[word]));
            if !(low <= given && (given < high || (inclusive && given == high))) {
                let [low, given, high] =
                    words.map(|word| value::show(param.ty, &[word], Radix::Decimal));
                let range = format!("{low}..{}{high}", if inclusive { "=" } else { "" });
                return Err(self.error(
                    Code::InvalidInput,
                    format!(
                        "the param {} is {given}, outside its range of {range}",
                        quoted(&param.name)
                    ),
                    origin,
                ));
            }
        }
        self.state.params[id.index()] = Some(value);
        Ok(())
    }

    fn start_buffer(&mut self, id: MemoryId) -> Planned<()> {
        let memory = &self.module[id];
        let Some(buffer) = memory.buffer() else {
            return Ok(());
        };
        let name = Some(&*memory.name).filter(|_| buffer.role.is_public());
        let (data, size) = (
            name.and_then(|name| self.inputs.data.get(name)),
            name.and_then(|name| self.inputs.sizes.get(name)),
        );
        let length = match size.copied().or(data.map(|data| data.len() as u64)) {
            Some(bytes) => Some(self.elements(id, bytes)?),
            None => buffer
                .length
                .map(|length| self.value(length).and_then(|_| self.count(length)))
                .transpose()?,
        };
        let fill = match data {
            Some(data) => (
                Fill::Data(data.into()),
                Some(self.elements(id, data.len() as u64)?),
            ),
            None => self.fill(id, buffer.init)?,
        };
        self.reset(id, length, fill, memory.origin)?;
        self.rooms[id.index()] = self.state.buffers[id.index()].map(|bound| bound.length);
        Ok(())
    }

    fn elements(&self, id: MemoryId, bytes: u64) -> Planned<u64> {
        let Memory {
            name,
            element,
            origin,
            ..
        } = &self.module[id];
        let size = element.bytes() as u64;
        if bytes.is_multiple_of(size) {
            return Ok(bytes / size);
        }
        Err(self.error(
            Code::InvalidInput,
            format!(
                "{} is given {}, but each {element} takes {size}",
                quoted(name),
                counted(bytes, "byte")
            ),
            *origin,
        ))
    }

    /// A buffer's contents, with their length if they have one of their own.
    fn fill(&mut self, id: MemoryId, init: Option<InitId>) -> Planned<(Fill<'i>, Option<u64>)> {
        let (module, element) = (self.module, self.module[id].element);
        let bytes = |words: Words| {
            words
                .into_iter()
                .flat_map(u32::to_le_bytes)
                .take(element.bytes())
        };
        let Some(init) = init else {
            return Ok((Fill::Zero, None));
        };
        Ok(match module[init] {
            Init::Bytes(ref text) => (
                Fill::Data(text.clone().into()),
                Some((text.len() / element.bytes()) as u64),
            ),
            Init::Table(words) => (
                Fill::Data(bytemuck::cast_slice(&module[words]).to_vec().into()),
                module.known_length(id).map(u64::from),
            ),
            Init::List(ref values) => {
                let data = values
                    .iter()
                    .map(|&value| self.value(value))
                    .collect::<Planned<Vec<_>>>()?
                    .into_iter()
                    .flat_map(bytes)
                    .collect();
                (
                    Fill::Data(std::borrow::Cow::Owned(data)),
                    Some(values.len() as u64),
                )
            }
            // A page loads the crate that builds these only when it meets one, and passes the table as data.
            #[cfg(any(not(feature = "formats"), target_arch = "wasm32"))]
            Init::Patterns(_) => {
                return Err(self.error(
                    Code::MissingInput,
                    "the table for these patterns must be given as data",
                    module[id].origin,
                ));
            }
            #[cfg(all(feature = "formats", not(target_arch = "wasm32")))]
            Init::Patterns(Patterns {
                ref patterns,
                literal,
            }) => {
                let table = crate::run::launch::patterns::table(patterns, literal)
                    .map_err(|error| error.at(module.user_span(module[id].origin)))?;
                (
                    Fill::Data(bytemuck::cast_slice(&table).to_vec().into()),
                    Some(table.len() as u64),
                )
            }
            Init::Fill(value) => (Fill::Repeat(bytes(self.value(value)?).collect()), None),
            Init::Range {
                from,
                to,
                inclusive,
            } => {
                let (from, to) = (self.value(from)?, self.value(to)?);
                let span = number(element.ty().scalar, &to) - number(element.ty().scalar, &from);
                let count = if inclusive {
                    span.floor() + 1.0
                } else {
                    span.ceil()
                } as u64;
                (
                    Fill::Count {
                        from: from[0],
                        count: count as u32,
                    },
                    Some(count),
                )
            }
            Init::Random { seed, min, max } => {
                let (low, high) = (
                    min.map(|min| self.value(min)).transpose()?,
                    max.map(|max| self.value(max)).transpose()?,
                );
                let floats = Fill::float_range(low.as_deref(), high.as_deref());
                let (least, limit) = Fill::integer_range(element, low.as_deref(), high.as_deref());
                let is_valid = match element {
                    Element::Value(Type {
                        scalar: Scalar::F32,
                        ..
                    }) => floats.0 < floats.1,
                    _ => least < limit && (element != Element::Byte || limit <= 256),
                };
                if !is_valid {
                    return Err(self.error(
                        Code::InvalidDeclaration,
                        "`random` needs a `min` below its `max`, and both must fit the buffer",
                        module[id].origin,
                    ));
                }
                (
                    Fill::Random {
                        seed: self.value(seed)?[0],
                        min: low,
                        max: high,
                    },
                    None,
                )
            }
        })
    }

    fn reset(
        &mut self,
        id: MemoryId,
        length: Option<u64>,
        (fill, own): (Fill<'i>, Option<u64>),
        origin: Origin,
    ) -> Planned<()> {
        let memory = &self.module[id];
        let (name, Some(length)) = (quoted(&memory.name), length.or(own)) else {
            return Err(self.lacking(Kind::Len(id)));
        };
        let bytes = length.saturating_mul(memory.element.bytes() as u64);
        if let Some(own) = own.filter(|&own| own > length) {
            return Err(self.error(
                Code::InvalidInput,
                format!(
                    "{name} has room for {}, but is given {own}",
                    counted(length, "element")
                ),
                origin,
            ));
        } else if bytes > limits::BUFFER_BYTES {
            let error =
                Diagnostic::past_limit(&format!("the size of {name}, {bytes} bytes,"), "4 GiB");
            return Err(error.at(self.module.user_span(origin)));
        }
        let slot = self.state.buffers[id.index()].map_or(id.index(), |bound| bound.slot);
        self.state.buffers[id.index()] = Some(Bound {
            memory: id,
            slot,
            length: length as u32,
            is_shortened: false,
        });
        // Contents that nothing has seen need never be written.
        self.overwritten
            .extend(self.unseen.insert(slot, self.plan.commands.len()));
        self.plan.commands.push(Command::Fill {
            slot,
            length: length as u32,
            fill,
            is_for_op: origin.file != 0,
        });
        Ok(())
    }

    /// A buffer as it is now. One whose length had to wait for an op starts here.
    fn bound(&mut self, memory: MemoryId, origin: Origin) -> Planned<Bound> {
        if self.state.buffers[memory.index()].is_none() {
            self.start_buffer(memory)?;
        }
        self.state.buffers[memory.index()]
            .ok_or_else(|| self.error(Code::MissingInput, "this buffer has no length yet", origin))
    }

    fn error(&self, code: Code, message: impl Into<String>, origin: Origin) -> Diagnostic {
        let op = self
            .module
            .linked_op(origin)
            .map_or(String::new(), |op| format!("in `{}`: ", op.id));
        Diagnostic::error(code, op + &message.into()).at(self.module.user_span(origin))
    }

    fn lacking(&mut self, what: Kind) -> Diagnostic {
        self.state.missing = Some(what);
        let (name, origin, lack, hint) = match what {
            Kind::Param(param) => (
                &self.module[param].name,
                self.module[param].origin,
                "value",
                "give it a default, or use `--set NAME=VALUE`",
            ),
            Kind::Len(memory) => match &self.module[memory] {
                Memory {
                    name,
                    origin,
                    space:
                        Space::Buffer(Buffer {
                            role: Role::In | Role::Uniform,
                            ..
                        }),
                    ..
                } => (
                    name,
                    *origin,
                    "data",
                    "give it sample data, or use `--in NAME=PATH`",
                ),
                Memory { name, origin, .. } => (
                    name,
                    *origin,
                    "length",
                    "give it one, or use `--size NAME=BYTES` or `--in NAME=PATH`",
                ),
            },
            _ => {
                return Diagnostic::error(Code::MissingInput, "a value is not known before the run");
            }
        };
        self.error(
            Code::MissingInput,
            format!("{} has no {lack}", quoted(name)),
            origin,
        )
        .hint(hint.replace("NAME", &crate::front::syntax::name_text(name)))
    }

    fn value(&mut self, id: Id) -> Planned<Words> {
        self.state.estimated = false;
        evaluate(self.module, id, &mut self.state)
            .ok_or_else(|| self.lacking(self.state.missing.unwrap_or(Kind::Index)))
    }

    /// A length or a grid, whose value is known. One that wrapped would silently be too small.
    fn count(&mut self, id: Id) -> Planned<u64> {
        let value = self.value(id)?[0];
        if let (Kind::Op(op @ (Op::Add | Op::Mul | Op::Div | Op::Max)), Type::U32, &[a, b]) = (
            self.module[id].kind,
            self.module[id].ty,
            self.module.operands(id),
        ) {
            let (a, b) = (self.count(a)?, self.count(b)?);
            if (op == Op::Add && a + b != u64::from(value))
                || (op == Op::Mul && a * b != u64::from(value))
            {
                return Err(self.error(
                    Code::PastLimit,
                    format!(
                        "{a} {} {b} is past the limit of {} for a length or a grid",
                        op.spelling(),
                        u32::MAX
                    ),
                    self.module[id].origin,
                ));
            }
        }
        Ok(value.into())
    }

    /// Like [`Planner::value`], in `run`, where a buffer that was waiting can start.
    fn run_value(&mut self, id: Id) -> Planned<Words> {
        loop {
            match (self.value(id), self.state.missing) {
                (Err(_), Some(Kind::Len(memory))) => self.bound(memory, self.module[id].origin)?,
                (value, _) => return value,
            };
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Planned<Next> {
        for stmt in block {
            if let next @ (Next::Iteration | Next::AfterLoop) = self.stmt(stmt)? {
                return Ok(next);
            }
        }
        Ok(Next::Statement)
    }

    fn step(&mut self, origin: Origin) -> Planned<()> {
        self.steps += 1;
        if self.steps > STEPS {
            Err(
                Diagnostic::past_limit("the number of steps in `run`", STEPS)
                    .at(self.module.user_span(origin)),
            )
        } else {
            Ok(())
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> Planned<Next> {
        self.step(stmt.origin)?;
        match &stmt.kind {
            &StmtKind::Let(var, value) | &StmtKind::Assign(var, value) => {
                let value = self.run_value(value)?;
                self.state.vars.insert(var, (value, self.state.estimated));
            }
            &StmtKind::AssignPart { var, part, value } => {
                let (index, value) = (
                    self.run_value(self.module.operands(part)[1])?[0],
                    self.run_value(value)?,
                );
                let whole = self
                    .state
                    .vars
                    .get_mut(&var)
                    .and_then(|whole| whole.0.chunks_mut(value.len()).nth(index as usize));
                if let Some(part) = whole {
                    part.copy_from_slice(&value);
                }
            }
            &StmtKind::Eval(action) => self.action(action)?,
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let holds = self.run_value(*condition)?[0] != 0;
                return self.block(if holds { then } else { otherwise });
            }
            // One about a length that only the device knows is judged there.
            StmtKind::Assert { condition, failure } => {
                if self.run_value(*condition)?[0] == 0 && !self.state.estimated {
                    return self.block(failure);
                }
            }
            StmtKind::For {
                var,
                from,
                to,
                body,
            } => {
                let scalar = self.module[*var].ty.scalar;
                for counter in number(scalar, &self.run_value(*from)?) as i64
                    ..number(scalar, &self.run_value(*to)?) as i64
                {
                    self.step(stmt.origin)?;
                    self.state
                        .vars
                        .insert(*var, (Words::from_elem(counter as u32, 1), false));
                    if let Next::AfterLoop = self.block(body)? {
                        break;
                    }
                }
            }
            StmtKind::Continue => return Ok(Next::Iteration),
            StmtKind::Break | StmtKind::Return(_) => return Ok(Next::AfterLoop),
        }
        Ok(Next::Statement)
    }

    fn action(&mut self, id: Id) -> Planned<()> {
        let (module, origin) = (self.module, self.module[id].origin);
        let values = module
            .operands(id)
            .iter()
            .map(|&operand| self.run_value(operand))
            .collect::<Planned<Vec<_>>>()?;
        match module[id].kind {
            Kind::Set(_) if self.state.estimated => {
                let error = self.error(
                    Code::Misplaced,
                    "this needs a length that a kernel has shortened, which only the device knows",
                    origin,
                );
                return Err(error.hint("call `len` inside the kernel"));
            }
            Kind::Set(param) => {
                let measured = self.shapes.measure(module, &module[param])?;
                self.set(
                    param,
                    measured
                        .map_or_else(|| values[0].clone(), |length| Words::from_elem(length, 1)),
                    origin,
                )?;
            }
            Kind::Shape(memory) => {
                let length = self.state.buffers[memory.index()]
                    .filter(|bound| !bound.is_shortened)
                    .map(|bound| bound.length);
                let declared = self.shapes.declare(module, memory, values.concat(), length);
                declared.map_err(|fault| self.error(Code::InvalidInput, fault, origin))?;
            }
            Kind::Dispatch(kernel) => {
                let dispatch = self.dispatch(kernel, origin)?;
                self.plan.commands.push(Command::Dispatch(dispatch));
            }
            Kind::Swap(a, b) => {
                let (first, second) = (self.bound(a, origin)?, self.bound(b, origin)?);
                self.state.buffers[a.index()] = Some(Bound {
                    memory: a,
                    ..second
                });
                self.state.buffers[b.index()] = Some(Bound { memory: b, ..first });
                self.rooms.swap(a.index(), b.index());
            }
            Kind::Clear(memory) => {
                let slot = self.bound(memory, origin)?.slot;
                self.plan.commands.push(Command::Clear(slot));
            }
            Kind::Reset(memory, init) => {
                self.shapes.forget(memory);
                let (fill, room) = (
                    self.fill(memory, init)?,
                    self.rooms[memory.index()].map(u64::from),
                );
                let length = module
                    .operands(id)
                    .first()
                    .map(|&length| self.count(length))
                    .transpose()?
                    .or(fill.1)
                    .or(room);
                // An op may leave the length of an output to another op that it calls.
                let Some(length) =
                    length.or(self.state.buffers[memory.index()].map(|bound| bound.length.into()))
                else {
                    return Ok(());
                };
                if let Some(room) =
                    room.filter(|&room| length > room && module[memory].origin.file == 0)
                {
                    let message = format!(
                        "{} needs room for {}, but has {room}",
                        quoted(&module[memory].name),
                        counted(length, "element")
                    );
                    return Err(self
                        .error(Code::InvalidInput, message, origin)
                        .hint("leave its length out, and the op sets it"));
                }
                self.reset(memory, Some(length), fill, origin)?;
            }
            Kind::Log(message) => {
                return Err(self.error(
                    Code::Failed,
                    module[message].render(&values.concat()),
                    origin,
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn dispatch(&mut self, id: KernelId, origin: Origin) -> Planned<Dispatch> {
        let (module, kernel) = (self.module, &self.module[id]);
        self.passes += 1;
        if self.passes > limits::PASSES {
            return Err(
                Diagnostic::past_limit("the number of passes", limits::PASSES)
                    .at(module.user_span(origin)),
            );
        }
        let used = kernel
            .usage
            .memories
            .iter()
            .filter(|used| module[used.0].buffer().is_some());
        let buffers = used
            .clone()
            .map(|&(memory, _)| self.bound(memory, origin))
            .collect::<Planned<Vec<_>>>()?;
        let (mut groups, written) = (
            [1; 3],
            kernel
                .coarse
                .map_or(kernel.workgroup, |coarse| [coarse.written, 1, 1]),
        );
        let stage = kernel.interface.as_ref().map(|interface| interface.stage);
        if let Some(given) = self
            .inputs
            .groups
            .filter(|_| kernel.origin.file == 0 && stage.is_none())
        {
            groups = given;
        } else if kernel.over.is_empty() && stage == Some(Stage::Fragment) {
            groups = PICTURE;
        } else if kernel.over.is_empty() && stage.is_none() {
            let error = self.error(
                Code::MissingInput,
                format!("the kernel {} has no grid", quoted(&kernel.name)),
                kernel.origin,
            );
            return Err(
                error.hint("add `over` with the invocations wanted, or use `--groups X,Y,Z`")
            );
        } else {
            for (axis, &wanted) in kernel.over.iter().enumerate() {
                groups[axis] = self
                    .run_value(wanted)
                    .and_then(|_| self.count(wanted))?
                    .div_ceil(written[axis].into()) as u32;
            }
        }
        let invocations = groups
            .iter()
            .chain(&written)
            .map(|&count| u128::from(count))
            .product::<u128>();
        if invocations > 1 << 32 {
            return Err(Diagnostic::past_limit(
                &format!("a grid of {invocations} invocations"),
                1u64 << 32,
            )
            .at(module.user_span(kernel.origin)));
        }
        if let Some(coarse) = kernel.coarse {
            let extent = u64::from(groups[0]) * u64::from(coarse.written);
            if extent > coarse.most {
                return Err(self
                    .error(
                        Code::PastLimit,
                        format!(
                            "in a grid of {extent} invocations, this kernel's indices would wrap"
                        ),
                        kernel.origin,
                    )
                    .hint("run it at -O1"));
            }
            groups[0] = extent.div_ceil((coarse.count * kernel.invocations()).into()) as u32;
            self.state.params[coarse.last.index()] =
                Some(Words::from_elem(extent.saturating_sub(1) as u32, 1));
        }
        let params = kernel
            .usage
            .params
            .iter()
            .map(|&param| {
                (
                    param,
                    self.state.params[param.index()].clone().unwrap_or_default(),
                )
            })
            .collect();
        for bound in buffers.iter().filter(|bound| {
            kernel
                .usage
                .access(bound.memory)
                .any(Access::DATA | Access::TRUNCATE | Access::SAMPLE)
        }) {
            _ = self.unseen.remove(&bound.slot);
        }
        for &(memory, _) in used.filter(|used| used.1.any(Access::TRUNCATE)) {
            if let Some(bound) = &mut self.state.buffers[memory.index()] {
                bound.is_shortened = true;
            }
        }
        Ok(Dispatch {
            kernel: id,
            groups,
            buffers,
            params,
        })
    }
}

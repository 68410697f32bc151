//! Runs a stage on the interpreter, as a kernel that loads its inputs from buffers and stores its
//! outputs in others.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Rest, Scene};
use crate::base::diagnostic::{Code, Diagnostic, Result, counted, quoted};
use crate::compile::Compiled;
use crate::ir::{Builtin, Op, Role, Type};
use crate::middle::eval::bound::{Blame, Bound, Measure};
use crate::middle::typed::*;
use crate::run::check;
use crate::run::cpu::{self, Cell, Cells, Leeway};
use crate::run::launch::{self, Command, Dispatch, Fill, Inputs, Plan, Slot};
use crate::run::outcome::{Outcome, Output};

const WORKGROUP: u32 = 64;

pub(crate) struct Evaluator<'s> {
    module: Module,
    launch: Dispatch,
    /// The contents of the buffers that the stage itself reads.
    read: Vec<(MemoryId, std::borrow::Cow<'s, [u8]>)>,
    inputs: Vec<MemoryId>,
    outputs: Vec<MemoryId>,
    /// In a check, the cells of the buffers that the stage reads.
    cells: Option<Vec<(Slot, Cells)>>,
}

/// The values of one input or output of a stage, and in a check a bound for each word.
#[derive(Default)]
pub(crate) struct Column {
    pub words: Vec<u32>,
    pub bounds: Vec<Bound>,
}

impl<'s> Evaluator<'s> {
    pub fn new(scene: &Scene<'s>, stage: KernelId) -> Result<Evaluator<'s>> {
        let (mut module, mut read) = (scene.module.clone(), Vec::new());
        for &(memory, access) in &scene.module[stage].usage.memories {
            if access.any(Access::SAMPLE) {
                let sampler = Kind::Opaque(module.extensions.len() as u32, None);
                module.extensions.push(Arc::new(scene.texture(memory)?));
                for node in module
                    .nodes
                    .iter_mut()
                    .filter(|node| node.kind == Kind::Sample(memory))
                {
                    node.kind = sampler;
                }
            }
            read.extend(
                (access.any(Access::LOAD) && module[memory].buffer().is_some())
                    .then(|| (memory, scene.contents(memory))),
            );
        }
        let tracked = read
            .iter()
            .filter_map(|&(memory, _)| Some((memory.index(), scene.cells(memory)?.clone())));
        let cells = scene.leeway.map(|_| tracked.collect());
        let [inputs, outputs] = make_kernel(&mut module, stage);
        Ok(Evaluator {
            cells,
            module,
            launch: scene.launch(stage),
            read,
            inputs,
            outputs,
        })
    }

    /// `inputs` holds `count` values of each input, in order. Gives those of each output.
    pub async fn run(
        &self,
        count: u32,
        inputs: &[Column],
        done: f32,
        rest: &mut impl Rest,
    ) -> Result<Vec<Column>> {
        let (outcome, leeway) = self.evaluate(count, inputs, done, rest).await?;
        let column = |(position, output): (usize, &Output)| {
            // Where WGSL defines no colour, a device may draw any.
            let bound = |cell: Cell| {
                leeway
                    .notes
                    .undefined(cell.mark)
                    .map_or(cell.bound(), |event| {
                        Bound::open(Blame::decision(event.node, Measure::Float))
                    })
            };
            let places = (0..output.bytes.len())
                .step_by(4)
                .filter(|_| self.cells.is_some());
            Column {
                words: bytemuck::pod_collect_to_vec(&output.bytes),
                bounds: places
                    .map(|place| bound(leeway.cells(position).at(place)))
                    .collect(),
            }
        };
        Ok(outcome.buffers.iter().enumerate().map(column).collect())
    }

    async fn evaluate(
        &self,
        count: u32,
        inputs: &[Column],
        done: f32,
        rest: &mut impl Rest,
    ) -> Result<(Outcome, Leeway)> {
        let module = &self.module;
        let bound = |&memory: &MemoryId| launch::Bound {
            memory,
            slot: memory.index(),
            length: count,
            is_shortened: false,
        };
        let fill = |memory: MemoryId, length, fill| Command::Fill {
            slot: memory.index(),
            length,
            fill,
            is_for_op: false,
        };
        let given = self
            .read
            .iter()
            .map(|(memory, bytes)| (*memory, &**bytes))
            .chain(
                self.inputs.iter().copied().zip(
                    inputs
                        .iter()
                        .map(|input| bytemuck::cast_slice(&input.words)),
                ),
            );
        let mut commands: Vec<_> = given
            .map(|(memory, bytes)| {
                fill(
                    memory,
                    (bytes.len() / module[memory].element.bytes()) as u32,
                    Fill::Data(bytes.into()),
                )
            })
            .chain(
                self.outputs
                    .iter()
                    .map(|&memory| fill(memory, count, Fill::Zero)),
            )
            .collect();
        let mut launch = Dispatch {
            groups: [count.div_ceil(WORKGROUP), 1, 1],
            ..self.launch.clone()
        };
        launch
            .buffers
            .extend(self.inputs.iter().chain(&self.outputs).map(bound));
        commands.push(Command::Dispatch(launch));
        let plan = Plan {
            commands,
            buffers: self.outputs.iter().map(bound).collect(),
            ..Plan::default()
        };
        let mut run = cpu::Run::new(
            module,
            &plan,
            cpu::Options {
                checks: self.cells.is_some(),
                bounds: self.cells.is_some(),
                ..cpu::Options::default()
            },
        );
        let inexact = self
            .inputs
            .iter()
            .zip(inputs)
            .filter(|(_, input)| !input.bounds.is_empty());
        run.given.extend(inexact.map(|(memory, input)| {
            (
                memory.index(),
                Cells::of_words(input.bounds.iter().copied()),
            )
        }));
        run.given.extend(self.cells.iter().flatten().cloned());
        if rest(done).await.is_break() {
            return Err(Diagnostic::stopped().into());
        }
        let (finished, _) =
            check::kernels(run, |_, _| true, &mut async |_| rest(done).await).await?;
        Ok((finished.outcome, *finished.findings.leeway))
    }
}

/// Gives the buffers for the inputs, and those for the outputs.
fn make_kernel(module: &mut Module, stage: KernelId) -> [Vec<MemoryId>; 2] {
    let (interface, origin) = (
        module[stage].interface.take().expect("it is a stage"),
        module[stage].origin,
    );
    let [inputs, outputs] = [
        (&interface.inputs, Role::In),
        (&interface.outputs, Role::Out),
    ]
    .map(|(ends, role)| {
        let add = |&(var, _): &(VarId, _)| {
            let space = Space::Buffer(Buffer {
                role,
                binding: 0,
                length: None,
                init: None,
                view: None,
            });
            module.memories.push(Memory {
                name: module[var].name.clone(),
                element: packed(module[var].ty).into(),
                space,
                origin,
            });
            MemoryId(module.memories.len() as u32 - 1)
        };
        ends.iter().map(add).collect::<Vec<_>>()
    });
    let own = module.add(Kind::Builtin(Builtin::Invocation), Type::U32, &[], origin);
    let mut body = Vec::new();
    for (&(var, _), &memory) in interface.inputs.iter().zip(&inputs) {
        let loaded = module.add(
            Kind::Load(memory),
            module[memory].element.ty(),
            &[own],
            origin,
        );
        let value = repacked(module, loaded, module[var].ty);
        body.push(Stmt {
            kind: StmtKind::Let(var, value),
            origin,
        });
    }
    body.append(&mut module[stage].body);
    store_outputs(module, &mut body, own, &outputs);
    // The spare invocations of the last workgroup have inputs of zero, on which a loop may be long.
    let length = module.add(Kind::Len(outputs[0]), Type::U32, &[], origin);
    let condition = module.add(Kind::Op(Op::Lt), Type::BOOL, &[own, length], origin);
    let body = vec![Stmt {
        kind: StmtKind::If {
            condition,
            then: body,
            otherwise: Vec::new(),
        },
        origin,
    }];
    (module[stage].usage, module[stage].workgroup) = (Usage::of(module, &body), [WORKGROUP, 1, 1]);
    module[stage].body = body;
    [inputs, outputs]
}

/// A stage's values lie without the padding that a buffer gives a vector of three.
fn packed(ty: Type) -> Type {
    if ty.rows == 3 {
        Type::array(Type::scalar(ty.scalar), 3)
    } else {
        ty
    }
}

fn repacked(module: &mut Module, value: Id, ty: Type) -> Id {
    if module[value].ty == ty {
        value
    } else {
        module.add(Kind::Bitcast, ty, &[value], module[value].origin)
    }
}

fn store_outputs(module: &mut Module, block: &mut Vec<Stmt>, index: Id, outputs: &[MemoryId]) {
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        store_outputs(module, inner, index, outputs);
    }
    if let Some(&Stmt {
        kind: StmtKind::Return(Some(values)),
        origin,
    }) = block.last()
    {
        block.pop();
        for (value, &memory) in module.operands(values).to_vec().into_iter().zip(outputs) {
            let value = repacked(module, value, module[memory].element.ty());
            let store = module.add(Kind::Store(memory), Type::NONE, &[index, value], origin);
            block.push(Stmt {
                kind: StmtKind::Eval(store),
                origin,
            });
        }
        block.push(Stmt {
            kind: StmtKind::Return(None),
            origin,
        });
    }
}

impl Compiled {
    /// Evaluates a vertex or a fragment stage on the CPU, after the kernels. `values` holds as many
    /// values for each of its inputs, in order, and the outcome has a buffer for each of its
    /// outputs.
    pub fn evaluate_stage(&self, name: &str, values: &[&[u8]], inputs: &Inputs) -> Result<Outcome> {
        let module = &self.checked;
        let found = module
            .kernels
            .iter()
            .position(|kernel| kernel.interface.is_some() && *kernel.name == *name);
        let stage = KernelId(found.ok_or_else(|| {
            Diagnostic::error(
                Code::UnknownName,
                format!("there is no stage {}", quoted(name)),
            )
        })? as u32);
        let sizes: Vec<usize> = super::ends(module, stage, false)
            .map(|end| 4 * end.1.words())
            .collect();
        let count = values
            .iter()
            .zip(&sizes)
            .next()
            .map_or(1, |(bytes, size)| bytes.len() / size);
        if !values
            .iter()
            .map(|bytes| bytes.len())
            .eq(sizes.iter().map(|size| size * count))
        {
            let inputs = counted(sizes.len(), "input");
            return Err(Diagnostic::error(
                Code::InvalidInput,
                format!(
                    "{} needs as many values for each of its {inputs}",
                    quoted(name)
                ),
            )
            .into());
        }
        let plan = Plan::new(module, inputs)?;
        let cpu::Finished { outcome, plan, .. } =
            cpu::Run::new(module, &plan, cpu::Options::default()).finish()?;
        if outcome.failure.is_some() {
            return Ok(outcome);
        }
        let evaluator = Evaluator::new(&Scene::new(module, &plan, &outcome), stage)?;
        let column = |bytes: &&[u8]| Column {
            words: bytemuck::pod_collect_to_vec(bytes),
            bounds: Vec::new(),
        };
        let columns: Vec<Column> = values.iter().map(column).collect();
        let rest = &mut async |_| ControlFlow::Continue(());
        Ok(super::at_once(evaluator.evaluate(count as u32, &columns, 0.0, rest))?.0)
    }
}

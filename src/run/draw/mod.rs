//! Draws a program's stages once its kernels have run. Each fragment stage gives a picture, named
//! after it.
//!
//! The CPU evaluates the stages on the interpreter and has a rasteriser of its own; a GPU uses a
//! render pipeline.

mod evaluate;
pub(crate) mod mesh;
mod raster;
mod texture;
mod triangle;

use std::borrow::Cow;
use std::ops::ControlFlow;

pub(crate) use self::evaluate::{Column, Evaluator};
pub(crate) use self::texture::Texture;
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Error, Result, quoted};
use crate::base::limits;
use crate::ir::{Io, Scalar, Type, View};
use crate::middle::eval::bound::Measure;
use crate::middle::typed::*;
use crate::run::cpu::{Cells, Leeway};
use crate::run::launch::{Command, Dispatch, Plan};
use crate::run::outcome::{Outcome, Output};

const COLOUR: Type = Type::vector(Scalar::F32, 4);

/// Awaited now and then with the share that is done, so that a caller can show progress or stop.
pub trait Rest: AsyncFnMut(f32) -> ControlFlow<()> {}
impl<F: AsyncFnMut(f32) -> ControlFlow<()>> Rest for F {}

/// Adds the pictures to the outcome of a run on the CPU, and to the leeway of one with bounds.
pub(crate) async fn on_cpu(
    module: &Module,
    plan: &Plan<'_>,
    outcome: &mut Outcome,
    leeway: Option<&mut Leeway>,
    rest: &mut impl Rest,
) -> Result<()> {
    let scene = Scene {
        leeway: leeway.as_deref(),
        ..Scene::new(module, plan, outcome)
    };
    let (mut pictures, mut cells) = (Vec::new(), Vec::new());
    for drawing in scene.drawings()? {
        let (bytes, bounds) = raster::draw(&scene, &drawing, rest).await?;
        pictures.push(drawing.picture(bytes));
        cells.push(Cells::of_words(bounds.into_iter()));
    }
    outcome.buffers.extend(pictures);
    if let Some(leeway) = leeway {
        leeway.buffers.extend(cells);
    }
    Ok(())
}

/// Runs work whose [`Rest`] never waits.
pub fn at_once<T>(work: impl Future<Output = T>) -> T {
    match std::pin::pin!(work).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
        std::task::Poll::Ready(done) => done,
        std::task::Poll::Pending => unreachable!("only the rest can wait"),
    }
}

/// What stages see: the params, and the buffers as the run left them.
pub(crate) struct Scene<'s> {
    pub module: &'s Module,
    plan: &'s Plan<'s>,
    outcome: &'s Outcome,
    /// In a check.
    leeway: Option<&'s Leeway>,
}

/// One picture to draw.
pub(crate) struct Drawing<'s> {
    /// Without one, the fragment stage covers a quad.
    pub vertex: Option<KernelId>,
    pub fragment: KernelId,
    name: &'s str,
    pub size: [u32; 2],
    /// Empty where the vertex stage makes its own geometry.
    pub mesh: Vec<mesh::Vertex>,
    pub vertices: u32,
    pub instances: u32,
    /// For the quad.
    pub fed: Vec<Feed>,
}

/// An input of a fragment stage, and the attribute of the mesh that feeds it.
#[derive(Clone, Copy)]
pub struct Feed {
    pub io: Io,
    pub ty: Type,
    pub from: usize,
}

impl<'s> Scene<'s> {
    pub fn new(module: &'s Module, plan: &'s Plan<'s>, outcome: &'s Outcome) -> Scene<'s> {
        Scene {
            module,
            plan,
            outcome,
            leeway: None,
        }
    }

    /// A run that has failed draws nothing.
    pub fn drawings(&self) -> Result<Vec<Drawing<'s>>> {
        let pairs = self
            .module
            .stage_pairs()
            .filter(|_| self.outcome.failure.is_none());
        pairs
            .map(|(vertex, fragment)| self.drawing(vertex, fragment))
            .collect()
    }

    fn drawing(&self, vertex: Option<KernelId>, fragment: KernelId) -> Result<Drawing<'s>> {
        let (module, [width, height, _]) = (self.module, self.planned(fragment).groups);
        let refusal =
            |stage: KernelId, error: Diagnostic| Error::from(error.at(module[stage].origin.span));
        let located =
            |stage| ends(module, stage, false).filter(|end| matches!(end.0, Io::Location(_)));
        if !ends(module, fragment, true).any(|end| end == (Io::Location(0), COLOUR)) {
            return Err(refusal(
                fragment,
                Diagnostic::error(
                    Code::StageInterface,
                    "a picture needs a vec4f at `@location(0)`",
                ),
            ));
        } else if width.min(height) == 0 || width.max(height) > limits::PICTURE_SIDE {
            let most = limits::PICTURE_SIDE;
            let message = format!(
                "a picture has 1 to {most} pixels along each side, not {width} by {height}"
            );
            return Err(refusal(
                fragment,
                Diagnostic::error(Code::PastLimit, message),
            ));
        }
        let (mut fed, mut instances) = (Vec::new(), 1);
        let (mesh, own_vertices) = match vertex {
            Some(vertex) if module[vertex].over.is_empty() => (mesh::torus(), None),
            Some(vertex) => {
                let [count, copies, _] = self.planned(vertex).groups;
                if u64::from(count) * u64::from(copies) > limits::VERTICES {
                    return Err(refusal(
                        vertex,
                        Diagnostic::past_limit("the number of vertices", limits::VERTICES),
                    ));
                }
                instances = copies;
                (Vec::new(), Some(count))
            }
            None => {
                for (io, ty) in located(fragment) {
                    let error = Diagnostic::error(
                        Code::StageInterface,
                        format!("without a vertex stage, nothing gives the {ty} at `{io}`"),
                    );
                    let hint =
                        "on a quad, a vec2f is the place from 0 to 1, and a vec3f is the normal";
                    let from =
                        mesh::on_quad(ty).ok_or_else(|| refusal(fragment, error.hint(hint)))?;
                    fed.push(Feed { io, ty, from });
                }
                (mesh::quad(), None)
            }
        };
        let lacks = |&(io, ty): &(Io, Type)| {
            mesh.is_empty()
                || ty.scalar != Scalar::F32
                || !matches!(io, Io::Location(0..mesh::ATTRIBUTES))
        };
        if let Some((vertex, (io, ty))) =
            vertex.and_then(|vertex| Some((vertex, located(vertex).find(lacks)?)))
        {
            let hint = "without `over`, the mesh gives a position, a normal and a uv at locations \
                0, 1 and 2";
            return Err(refusal(
                vertex,
                Diagnostic::error(
                    Code::StageInterface,
                    format!("nothing gives the {ty} at `{io}`"),
                )
                .hint(hint),
            ));
        }
        let (name, vertices) = (
            &*module[fragment].name,
            own_vertices.unwrap_or(mesh.len() as u32),
        );
        Ok(Drawing {
            vertex,
            fragment,
            name,
            size: [width, height],
            mesh,
            vertices,
            instances,
            fed,
        })
    }

    fn planned(&self, stage: KernelId) -> &'s Dispatch {
        self.plan
            .stages
            .iter()
            .find(|planned| planned.kernel == stage)
            .expect("the plan has every stage")
    }

    /// What a stage is launched with, each buffer at its true length.
    pub fn launch(&self, stage: KernelId) -> Dispatch {
        let mut launch = self.planned(stage).clone();
        for bound in &mut launch.buffers {
            bound.length = self
                .output(bound.memory)
                .map_or(bound.length, |output| output.length() as u32);
            (bound.slot, bound.is_shortened) = (bound.memory.index(), false);
        }
        launch
    }

    fn output(&self, memory: MemoryId) -> Option<&'s Output> {
        let is_output = self.module[memory]
            .buffer()
            .is_some_and(|buffer| buffer.role.is_output());
        self.outcome
            .buffers
            .iter()
            .find(|output| is_output && output.name == *self.module[memory].name)
    }

    /// What a check has tracked of a buffer that the kernels have written.
    fn cells(&self, memory: MemoryId) -> Option<&'s Cells> {
        let name = &self.output(memory)?.name;
        let position = self
            .outcome
            .buffers
            .iter()
            .position(|output| output.name == *name)?;
        Some(self.leeway?.cells(position))
    }

    pub fn contents(&self, memory: MemoryId) -> Cow<'s, [u8]> {
        let element = self.module[memory].element;
        let given = self.plan.commands.iter().find_map(|command| match command {
            Command::Fill {
                slot, length, fill, ..
            } if *slot == memory.index() => Some((*length as usize, fill)),
            _ => None,
        });
        match (self.output(memory), given) {
            (Some(output), _) => Cow::Borrowed(&output.bytes),
            (None, Some((length, fill))) => {
                let mut bytes = vec![0; length * element.bytes()];
                fill.write(element, &mut bytes);
                bytes.into()
            }
            (None, None) => Cow::default(),
        }
    }

    pub fn texture(&self, memory: MemoryId) -> Result<Texture> {
        let width = self
            .plan
            .widths
            .iter()
            .find(|width| width.0 == memory)
            .map_or(0, |width| width.1);
        let Memory { name, origin, .. } = &self.module[memory];
        let slack = self
            .cells(memory)
            .map_or(0.0, |cells| cells.widest().radius_as(Measure::Bytes));
        Texture::new(self.contents(memory).into_owned(), width)
            .map(|texture| Texture { slack, ..texture })
            .map_err(|fault| {
                Diagnostic::error(
                    Code::InvalidInput,
                    format!("the texture {} {fault}", quoted(name)),
                )
                .at(origin.span)
                .into()
            })
    }
}

impl Drawing<'_> {
    pub fn picture(&self, bytes: Vec<u8>) -> Output {
        Output {
            name: self.name.into(),
            element: Type::U32.into(),
            bytes,
            view: Some((View::Image, Some(self.size[0]))),
            shape: None,
        }
    }
}

/// The inputs or the outputs of a stage.
pub(crate) fn ends(
    module: &Module,
    stage: KernelId,
    are_outputs: bool,
) -> impl Iterator<Item = (Io, Type)> {
    let side = module[stage].interface.iter().flat_map(move |its| {
        if are_outputs {
            &its.outputs
        } else {
            &its.inputs
        }
    });
    side.map(|&(var, io)| (io, module[var].ty))
}

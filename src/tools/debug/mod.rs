//! A debugger on the CPU engine. A run always does the same, so going back is running again from a
//! checkpoint.
//!
//! ```
//! use warpline::debug::{Debugger, Motion, Program};
//! use warpline::{Compiler, Inputs, launch::Plan};
//!
//! let (source, compiler) = ("out ys: u32[9]; kernel k over 9 { let x = gid.x * 3; ys[gid.x] = x; }", Compiler::default());
//! let (compiled, inputs) = (compiler.compile(source)?, Inputs::new());
//! let plan = Plan::new(&compiled.checked, &inputs)?;
//! let program = Program { source, compiler: &compiler, module: &compiled.checked, plan: &plan, subgroup_size: 32 };
//! let mut debugger = Debugger::new(program, program.writer_of_output("ys", 7)?)?;
//! assert_eq!(debugger.state(None)?.locals[0].value, "21");
//! debugger.step(Motion::Back, &[])?;
//! assert_eq!(debugger.state(None)?.step.unwrap().effects[0].text, "x = 21");
//! # Ok::<(), warpline::Error>(())
//! ```

mod bounds;
mod condition;
mod cursor;
mod profile;
mod search;
mod state;

use serde::{Deserialize, Serialize};

use self::condition::Conditions;
use self::cursor::Cursor;
pub use self::profile::LineProfile;
pub use self::state::{Activity, Effect, Lane, Local, Place, State, Step};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result, counted, quoted};
use crate::compile::Compiler;
use crate::ir::Span;
use crate::middle::typed::{Module, VarId};
use crate::run::cpu::points::Event;
use crate::run::launch::{Dispatch, Plan};

/// What is debugged. `module` is the checked one, before the optimiser, and `plan` is
/// [settled](Plan::settled).
#[derive(Clone, Copy)]
pub struct Program<'r> {
    pub source: &'r str,
    pub compiler: &'r Compiler<'r>,
    pub module: &'r Module,
    pub plan: &'r Plan<'r>,
    pub subgroup_size: u32,
}

/// One invocation, at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub pass: u32,
    pub gid: [u32; 3],
    /// How many statements its workgroup has begun. The invocations of a workgroup move in step.
    pub tick: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Motion {
    Into,
    Over,
    Out,
    /// To the statement before, without entering what that called.
    Back,
    /// To the next breakpoint, or the end.
    Continue,
    /// To the last breakpoint, or the start.
    Reverse,
    /// Back to where one of the [`State::locals`] last got its value.
    Origin(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    /// It stops at each statement that begins in this part of the source.
    pub span: Span,
    /// An expression over all that the statement can see. An empty one always holds.
    pub condition: String,
}

pub struct Debugger<'r> {
    program: Program<'r>,
    cursor: Cursor<'r>,
    /// The cursor may be ahead of it.
    position: Position,
    conditions: Conditions,
}

impl<'r> Program<'r> {
    /// The pass of a position, and the number of its invocation there.
    fn invocation(&self, position: Position) -> Result<(&'r Dispatch, u32)> {
        let Some(dispatch) = self.plan.dispatches().nth(position.pass as usize) else {
            let passes = self.plan.dispatches().count();
            return Err(match passes {
                0 => Diagnostic::error(
                    Code::NotReached,
                    "this program runs no kernel, so there is nothing to step through",
                ),
                _ => Diagnostic::error(
                    Code::NotReached,
                    format!(
                        "there is no pass {}: they are 0 to {}",
                        position.pass,
                        passes - 1
                    ),
                ),
            }
            .into());
        };
        let kernel = &self.module[dispatch.kernel];
        let missing = || {
            let ([x, y, z], grid) = (
                position.gid,
                self.grid(dispatch).map(|side| side.to_string()).join(" × "),
            );
            let (name, count) = (quoted(&kernel.name), counted(grid, "invocation"));
            Diagnostic::error(
                Code::NotReached,
                format!("{name} has {count}, and none is at ({x}, {y}, {z})"),
            )
        };
        Ok((
            dispatch,
            dispatch
                .invocation(kernel, position.gid)
                .ok_or_else(missing)?,
        ))
    }

    fn grid(&self, dispatch: &Dispatch) -> [u64; 3] {
        let size = self.module[dispatch.kernel].workgroup;
        std::array::from_fn(|axis| u64::from(dispatch.groups[axis]) * u64::from(size[axis]))
    }

    /// The kernel and the grid of each pass.
    pub fn passes(&self) -> impl Iterator<Item = (&'r str, [u64; 3])> {
        self.plan
            .dispatches()
            .map(|dispatch| (&*self.module[dispatch.kernel].name, self.grid(dispatch)))
    }
}

impl<'r> Debugger<'r> {
    pub fn new(program: Program<'r>, position: Position) -> Result<Debugger<'r>> {
        let cursor = Cursor::at(program, position)?;
        let mut debugger = Debugger {
            program,
            cursor,
            position,
            conditions: Conditions::default(),
        };
        debugger.go_to(position).map(|()| debugger)
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// A tick past the end stands for the end.
    pub fn go_to(&mut self, position: Position) -> Result<()> {
        let (_, number) = self.program.invocation(position)?;
        let pass = self.cursor.tracer.pass();
        let batch = self.cursor.tracer.invocations();
        let wanted = (position.pass, number.into());
        if wanted < (pass, batch.start) {
            self.cursor = Cursor::at(self.program, position)?;
        } else if wanted >= (pass, batch.end)
            && let Err(error) = self.cursor.run_on_to(position.pass, number)
        {
            *self = Debugger::new(self.program, self.position)?;
            return Err(error);
        }
        self.cursor.lane = (u64::from(number) - self.cursor.tracer.invocations().start) as usize;
        self.cursor.go_to(position.tick)?;
        self.position = Position {
            tick: self.cursor.tick,
            ..position
        };
        Ok(())
    }

    /// Moves among the statements that the invocation itself runs. A breakpoint ends any motion
    /// forward.
    pub fn step(&mut self, motion: Motion, breakpoints: &[Breakpoint]) -> Result<()> {
        self.cursor.go_to(self.position.tick)?;
        let program = self.program;
        let conditions = &mut self.conditions;
        let depth = self.cursor.depth();
        let sought: Option<VarId> = match motion {
            Motion::Origin(local) => self
                .cursor
                .declarations()
                .get(local)
                .map(|declared| declared.0),
            _ => None,
        };
        let mut stops = |cursor: &Cursor| -> Result<bool> {
            let Event::Statement {
                origin, assigns, ..
            } = cursor.tracer.point().event
            else {
                return Ok(false);
            };
            let is_reached = match motion {
                _ if !cursor.is_running() => return Ok(false),
                Motion::Into => true,
                Motion::Over | Motion::Back => cursor.depth() <= depth,
                Motion::Out => cursor.depth() < depth,
                // A parameter got its value from the call.
                Motion::Origin(_) => {
                    return Ok(
                        cursor.depth() < depth || (cursor.depth() == depth && assigns == sought)
                    );
                }
                Motion::Continue | Motion::Reverse => false,
            };
            let is_here = |breakpoint: &&Breakpoint| {
                origin.file == 0
                    && breakpoint
                        .span
                        .range()
                        .contains(&(origin.span.start as usize))
            };
            let mut here = breakpoints
                .iter()
                .filter(|_| !is_reached && motion != Motion::Back)
                .filter(is_here);
            here.try_fold(is_reached, |stops, breakpoint| {
                Ok(stops || conditions.holds(&program, cursor, &breakpoint.condition)?)
            })
        };
        match motion {
            Motion::Back | Motion::Reverse | Motion::Origin(_) => {
                self.cursor.go_back(&mut stops)?
            }
            _ => while self.cursor.advance(|_| {})? && !stops(&self.cursor)? {},
        }
        self.position.tick = self.cursor.tick;
        Ok(())
    }

    /// The write that one of the step's loads reads: the last before it, in this pass or an earlier
    /// one.
    pub fn writer_of(&mut self, element: Element) -> Result<Position> {
        self.program.writer(
            element,
            self.cursor
                .tracer
                .slot(crate::middle::typed::MemoryId(element.memory)),
            Some(self.position),
        )
    }
}

/// An element of a buffer or of workgroup memory, as a step names it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    memory: u32,
    index: u32,
    /// From the first of its bytes that are meant to past the last.
    bytes: [u32; 2],
}

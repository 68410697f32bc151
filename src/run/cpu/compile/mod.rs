//! Compiles a kernel to the register form, with its functions in line.

mod checks;
mod expressions;
mod pauses;
mod places;
mod registers;
mod statements;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Options;
use super::allocate::allocate;
use super::code::*;
use super::points::{Event, Frame, Points};
use crate::ir::Op;
use crate::middle::eval::bound::Site;
use crate::middle::typed::*;

type Value = SmallVec<[Register; 4]>;
/// An action, its arguments, and whether a device may do it in `f16`.
type Work = (Action, Value, bool);

pub(super) fn compile(module: &Module, kernel: &Kernel, options: Options) -> Code {
    let mut compiler = Compiler::<false>::new(module, kernel, options);
    compiler.body(&kernel.body);
    compiler.finish().0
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
    compiler.finish()
}

struct Compiler<'m, const DETAILED: bool> {
    points: Points,
    module: &'m Module,
    usage: &'m Usage,
    /// The kernel is not an op's.
    is_users: bool,
    options: Options<'m>,
    instructions: Vec<Instruction>,
    /// The node that is being broken into instructions.
    site: Site,
    /// The node whose value the current statement drops.
    dropped: Option<Id>,
    /// Each atomic's memory, its operator unless it is an extension's, and whether its value is used.
    atomics: Vec<(MemoryId, Option<Op>, bool)>,
    /// By register: what the machine fills it with, and whether it is ever written again.
    inputs: Vec<Option<Input>>,
    changes: Vec<bool>,
    pinned: FxHashMap<Input, Register>,
    /// What has been worked out on every path to here, and the order in which it was.
    known: FxHashMap<Work, Register>,
    learned: Vec<Work>,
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
    /// A loop, or a case of a switch.
    Breakable,
    Iteration,
    Branch,
}

impl<'m, const DETAILED: bool> Compiler<'m, DETAILED> {
    fn new(module: &'m Module, kernel: &'m Kernel, options: Options<'m>) -> Self {
        let mut compiler = Compiler {
            points: Points::default(),
            module,
            usage: &kernel.usage,
            is_users: kernel.origin.file == 0,
            options,
            instructions: Vec::new(),
            site: Site {
                node: Id(0),
                is_half: false,
            },
            dropped: None,
            atomics: Vec::new(),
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

    fn finish(self) -> (Code, Points) {
        let ordered = self.ordered();
        (
            allocate(self.instructions, &self.inputs, ordered),
            self.points,
        )
    }
}

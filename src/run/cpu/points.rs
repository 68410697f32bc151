//! The places at which code for the debugger pauses, and what can be seen from each. Other code has
//! none.

use std::sync::Arc;

use super::code::Register;
use crate::middle::typed::*;

#[derive(Default)]
pub(crate) struct Points {
    pub list: Vec<Point>,
    pub declarations: Vec<Declaration>,
    /// The kernel, and then each call in it. A function is compiled anew for each.
    pub frames: Vec<Frame>,
    /// The registers that must hold their values to the end: the kernel's mask, and then each
    /// declaration's.
    pub(super) kept: Vec<Register>,
    /// Where the compiler is.
    pub(super) frame: usize,
    pub(super) scope: Option<usize>,
}

pub(crate) struct Point {
    pub event: Event,
    pub frame: usize,
    /// The latest declaration in view.
    pub scope: Option<usize>,
}

/// Each comment lists what the pause shows, after the mask of the lanes that it is for.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// A batch is about to start, or has ended.
    Begin,
    End,
    /// A statement is about to run.
    Statement {
        origin: Origin,
        barrier: Option<Id>,
        assigns: Option<VarId>,
    },
    /// index, the offset in the element, then the value loaded, the value stored, or an atomic's old value.
    Access(Id),
    /// The value that a variable now has.
    Assigned(VarId),
    /// The value of a condition, or of a `return`.
    Gave(Id),
    /// A node divides by zero, or has an index past its array.
    Noted(Id),
    /// The values of a message.
    Logged(MessageId),
}

pub(crate) struct Declaration {
    pub var: VarId,
    pub origin: Origin,
    /// Its place among the kept registers: the mask of the lanes that have it, and then its words.
    pub kept: usize,
    pub outer: Option<usize>,
}

pub(crate) struct Frame {
    pub name: Arc<str>,
    pub depth: usize,
    /// The calling frame, and the call.
    pub caller: Option<(usize, Origin)>,
}

//! Lists where a kernel loads and stores, and under which guards.

mod expressions;
mod statements;
mod value;

use rustc_hash::FxHashMap;

use self::value::Value;
use super::count::Count;
use crate::ir::*;

/// An index or a bound past this is more likely a probe than a size.
const LARGEST: u32 = 1 << 24;

/// What counts upward from 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    Gid,
    Wid,
    Lid,
    Loop(StmtId),
}

/// `stride * counter`, plus something from `low` to `high`.
#[derive(Clone, Copy, PartialEq)]
pub struct Linear {
    pub counter: Option<Counter>,
    pub stride: u32,
    pub low: u32,
    pub high: u32,
}

#[derive(Clone)]
pub enum Guard {
    /// The counter is below a count that the inputs give.
    Below(Counter, Count),
    /// The index lies within a buffer whose length is being sought.
    Within(Linear, Name),
    /// Some other test of a position.
    Unknown,
}

pub struct Access {
    pub buffer: Name,
    pub index: Option<Linear>,
    /// The index depends on a counter, and not only on data.
    pub is_positional: bool,
    pub is_write: bool,
    pub guards: Vec<Guard>,
}

#[derive(Default)]
pub struct Survey {
    /// Workgroup memory is left out.
    pub accesses: Vec<Access>,
    /// Buffers without a length, whose length the code uses for more than a guard.
    pub measured: Vec<Name>,
    /// It reads `gid.x` or `wid.x`.
    pub tells_groups_apart: bool,
    /// It reads `y` or `z` of `gid` or `wid`.
    pub has_more_axes: bool,
    pub has_atomics: bool,
}

struct Surveyor<'p> {
    program: &'p Program,
    buffers: FxHashMap<Name, &'p Buffer>,
    width: u32,
    variables: FxHashMap<Name, Vec<Value>>,
    guards: Vec<Guard>,
    survey: Survey,
}

/// `width` is that of a workgroup.
pub fn survey(program: &Program, body: Block, width: u32) -> Survey {
    let buffers = program
        .default_bindings()
        .map(|(item, buffer, _)| (item.name.name, buffer))
        .collect();
    let mut surveyor = Surveyor {
        program,
        buffers,
        width,
        variables: FxHashMap::default(),
        guards: Vec::new(),
        survey: Survey::default(),
    };
    surveyor.block(body);
    surveyor.survey
}

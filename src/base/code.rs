//! The kinds of diagnostic. A message may be reworded, but a code keeps its name and its meaning.

use serde::{Deserialize, Serialize};

/// In JSON, `NeverWritten` is `never-written`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    // In a program.
    Syntax,
    UnknownName,
    DuplicateName,
    TypeMismatch,
    /// Too many, too few, or not of the kind that the callee takes.
    Arguments,
    /// Valid elsewhere, such as `gid` in `run`.
    Misplaced,
    NotConstant,
    ReadOnly,
    Recursion,
    /// Only part of a workgroup may reach a barrier or a subgroup operation.
    NonUniform,
    UnusedValue,
    InvalidDeclaration,
    StageInterface,
    InvalidGraph,
    InvalidLaw,
    InvalidPattern,
    PastLimit,

    // In a file, a link or a target.
    DamagedFile,
    Unsupported,
    /// The target cannot hold something that the code does not need.
    LeftOut,

    // In what a run is given.
    MissingInput,
    InvalidInput,
    InvalidData,
    /// A file has several readings, and the user must choose.
    AmbiguousData,
    /// Says how a file was read.
    DataRead,
    /// Some numbers of a file have more digits than their buffer keeps.
    LostDigits,
    /// A size or a grid is marked `@guessed`, and the host gave none.
    Guessed,

    // In a run.
    /// `fail`, or an `assert` that does not hold.
    Failed,
    /// A `while` made more passes than any may.
    EndlessLoop,
    /// A run that nobody asked for has turned out to be long.
    OverBudget,
    Stopped,
    OutOfMemory,
    NoAdapter,
    DeviceLimit,
    DeviceError,
    DeviceLost,
    /// The driver ended a loop early.
    CutShort,

    // In a check.
    Race,
    OutOfBounds,
    DivisionByZero,
    NeverWritten,
    UnwrittenRead,
    NotFinite,
    UndefinedValue,
    DependsOnOrder,
    DependsOnSubgroups,
    /// Devices may differ widely in an output of floats.
    WideBound,
    /// The GPU's result is not the CPU's.
    Difference,
    /// Says how a run went.
    Summary,

    // In the tools.
    /// The debugger was sent to a place that the run never reaches.
    NotReached,
    RefusedEdit,
    /// An attempt at a lesson is not right yet.
    Lesson,
    /// The file system, the network or the browser let us down.
    Host,
}

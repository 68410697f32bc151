//! What the page and its workers say to each other. Positions are in UTF-16 units, as the editor
//! counts them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpline::data::{Choice, Choices};
use warpline::debug::{Breakpoint, Motion, Position, State};
use warpline::diagram::{Change, Scope};
use warpline::editor::Filling;
use warpline::export::Target;
use warpline::gpu::Timing;
use warpline::ir::{Element, View};
use warpline::launch::Patterns;
use warpline::link::Link;
use warpline::verify::{Tolerance, Verdict};
use warpline::{Diagnostic, Inputs, Level, Signature};

use crate::rpc::Bytes;

/// For the engine. One instance answers the editor, and another runs programs, so that typing never
/// waits on a run.
#[derive(Serialize, Deserialize)]
pub enum Engine {
    Compile {
        source: String,
        level: Level,
        with_wgsl: bool,
    },
    ReadLink(String),
    Examples,
    Load(Data),
    /// Gives a buffer its sample data back.
    Unload(String),
    Run(Job),
    /// Ends the run or, with `only_check`, just the check that follows its results.
    Stop {
        only_check: bool,
    },
    Pin(bool),
    /// Replaces the user's references, and answers with how the latest outputs compare.
    Expect(Vec<Expected>),
    Look {
        buffer: String,
        at: Look,
    },
}

/// For what is needed only now and then, and loads when it first is.
#[derive(Serialize, Deserialize)]
pub enum Tools {
    List {
        source: String,
        level: Level,
        pane: Pane,
    },
    /// The file that a pane stands for.
    Export {
        source: String,
        level: Level,
        pane: Pane,
    },
    Html(Job, Vec<Data>),
    Complete {
        source: String,
        at: u32,
    },
    Hover {
        source: String,
        at: u32,
    },
    Definition {
        source: String,
        at: u32,
    },
    WriteLink(Link),
    Format(String),
    Import(Bytes),
    Ops,
    Laws(String),
    InsertCall {
        source: String,
        at: u32,
        op: String,
    },
    Fill {
        source: String,
        buffer: String,
        element: Element,
        filling: Filling,
    },
    Table(Patterns),
    Read {
        file: Bytes,
        name: String,
        buffer: String,
        element: Element,
        is_matrix: bool,
        choices: Choices,
    },
    /// Reads typed values, and answers as for a file.
    Typed(String, Element),
    Write {
        name: String,
        buffer: String,
        contents: Contents,
    },
}

/// What the studio asks of the tools. These spans are in bytes.
#[derive(Serialize, Deserialize)]
pub enum Studio {
    Diagram(String, Scope),
    Catalog(String, Scope),
    Change(String, Scope, Change),
    Judge(String),
    /// Gives a worker of its own a program to debug, and answers with its passes. All that follows
    /// is about that one.
    Debug(Case),
    /// With the local to show for the whole workgroup.
    Move(Goal, Option<String>),
    Profile,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Goal {
    At(Position),
    Step(Motion, Vec<Breakpoint>),
    /// The last write to an element of an output.
    Output(String, u32),
    /// The write that a load reads.
    Source(warpline::debug::Element),
    Finding(Diagnostic),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub state: State,
    /// The source of the library op that it is in.
    pub op: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Judged {
    pub goal: String,
    /// What is still wrong.
    pub fault: Option<String>,
    /// As the fragment of a link.
    pub solution: String,
    /// The name of the next lesson.
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pane {
    Wgsl,
    Naga(Target),
    Vir0,
    /// What each pass of the optimiser changed.
    Passes,
    /// The graph editor, which the studio draws.
    Graph,
}

#[derive(Serialize, Deserialize)]
pub struct Compiled {
    pub signature: Signature,
    pub wgsl: Option<Listed>,
}

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub text: String,
    /// Pairs of `u32`: a line of the source, and a line of the text.
    pub lines: Bytes,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub level: Level,
    pub params: BTreeMap<String, String>,
    pub mode: Mode,
    pub demand: Demand,
}

/// What a buffer holds in place of its sample data. The page keeps the array, so a worker gets a
/// copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Data {
    pub buffer: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub bytes: js_sys::Uint8Array,
    pub shape: Vec<u32>,
}

impl PartialEq for Data {
    /// An array is never changed, so it is enough that it is the same one.
    fn eq(&self, other: &Data) -> bool {
        self.buffer == other.buffer && js_sys::Object::is(&self.bytes, &other.bytes)
    }
}

impl Data {
    pub fn add_to(self, inputs: &mut Inputs) {
        inputs.data.insert(self.buffer.clone(), self.bytes.to_vec());
        inputs.shapes.insert(self.buffer, self.shape);
    }
}

/// The user's reference for an output.
#[derive(Serialize, Deserialize)]
pub struct Expected {
    pub data: Data,
    pub element: Element,
    pub tolerance: Tolerance,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    pub buffer: String,
    /// How it fails to match its reference, if it does.
    pub mismatch: Option<String>,
}

/// All that it takes to repeat the page's run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub job: Job,
    pub data: Vec<Data>,
    pub subgroup_size: Option<u32>,
}

/// What a file holds for a buffer.
#[derive(Serialize, Deserialize)]
pub struct Read {
    pub bytes: Bytes,
    pub shape: Vec<u32>,
    pub summary: String,
    pub loss: Option<String>,
    pub offers: Vec<Choice>,
}

/// An output, on its way to a file.
#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub element: Element,
    pub bytes: Bytes,
    pub shape: Option<Vec<u32>>,
    pub width: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub file: Bytes,
    pub loss: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    #[default]
    Checked,
    Gpu,
    Cpu,
}

/// How much the user has asked for.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Demand {
    /// Nothing, so only a small program runs.
    #[default]
    Edit,
    Run,
    Time,
    /// The check, however long it takes.
    Check,
}

/// What a run tells the page before it ends.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Device(Device),
    Progress { on_cpu: bool, done: f32 },
    Results(Results),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Device {
    Gpu(String),
    Cpu,
    /// The CPU, since no GPU could be opened.
    Fallback(Diagnostic),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub buffers: Vec<Buffer>,
    /// Each line, with the invocation that printed it.
    pub log: Vec<(String, String)>,
    pub log_is_cut: bool,
    pub failure: Option<Diagnostic>,
    /// The value that each param had.
    pub params: Vec<(String, String)>,
    /// How the outputs differ from those of the pinned run, if there is one.
    pub changes: Option<Vec<String>>,
    /// One for each output that has a reference.
    pub comparisons: Vec<Comparison>,
    /// The GPU's, if the program uses subgroups.
    pub subgroup_size: Option<u32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub element: Element,
    pub length: usize,
    pub shape: Option<Vec<u32>>,
    pub view: Option<View>,
}

#[derive(Serialize, Deserialize)]
pub enum Ending {
    /// Too large to run unasked.
    Waiting,
    Stopped,
    Done(Report),
    /// The run failed because the device was lost.
    Lost(Diagnostic),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub check: Check,
    pub findings: Vec<Diagnostic>,
    /// On precision. It says nothing against the program.
    pub advice: Vec<Diagnostic>,
    pub timing: Option<Timing>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Check {
    Compared(Verdict),
    CpuOnly,
    GpuOnly,
    TooLong,
    Stopped,
    Failed(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Look {
    Rows {
        as_hex: bool,
        columns: usize,
        position: f64,
    },
    Text,
    Plot {
        from: usize,
        to: usize,
        /// Of a struct, as `view::fields` lists them.
        field: usize,
    },
    Histogram {
        field: usize,
    },
    Picture {
        field: usize,
        as_heat: bool,
        width: Option<usize>,
        longest: usize,
        /// Where it differs from its reference.
        with_marks: bool,
    },
    Contents,
}

#[derive(Serialize, Deserialize)]
pub struct Picture {
    pub pixels: Bytes,
    pub width: usize,
    pub step: usize,
    pub row: usize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub name: String,
    pub description: String,
    pub source: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OpEntry {
    pub id: String,
    pub summary: String,
    pub description: String,
    pub signature: String,
    /// It is called in `run`, on whole buffers.
    pub takes_buffers: bool,
    pub laws: Vec<String>,
    pub source: String,
}

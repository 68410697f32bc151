//! Everything that the page knows. There is one of it, for the life of the page.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use js_sys::{Function, Uint8Array};
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use warpline::data::{Choice, Choices};
use warpline::gpu::Timing;
use warpline::ir::{Element, View};
use warpline::verify::Tolerance;
use warpline::{Diagnostic, Level, Result, Signature};
use wasm_bindgen::JsValue;

use super::drafts::Draft;
use crate::glue::{self, Panes};
pub use crate::pacing::{Turn, refresh};
use crate::protocol::*;
use crate::rpc::{Remote, Script};

#[derive(Clone, Copy)]
pub struct App {
    pub source: RwSignal<String>,
    pub title: RwSignal<String>,
    pub level: RwSignal<Level>,
    pub pane: RwSignal<Pane>,
    pub mode: RwSignal<Mode>,
    /// The params that the user has moved from their defaults.
    pub params: RwSignal<BTreeMap<String, String>>,
    pub views: RwSignal<BTreeMap<String, View>>,
    pub files: Files,
    /// What the user expects of each output.
    pub references: Files,
    /// For the references whose tolerance the user has set.
    pub tolerances: RwSignal<Vec<(String, Tolerance)>>,
    pub is_embedded: RwSignal<bool>,
    /// While the param `time` follows the clock: the clock's reading at which it was zero.
    pub playing: RwSignal<Option<f64>>,

    pub signature: RwSignal<Signature>,
    /// Of compiling, or else of running.
    pub errors: RwSignal<Vec<Diagnostic>>,
    /// Why the open pane has nothing to show, though the program compiles.
    pub pane_errors: RwSignal<Vec<Diagnostic>>,
    pub phase: RwSignal<Phase>,
    pub device: RwSignal<Option<Device>>,
    pub results: RwSignal<Results>,
    pub report: RwSignal<Option<Report>>,
    /// With its timing, if it was timed.
    pub pinned: RwSignal<Option<Option<Timing>>>,

    pub notice: RwSignal<Option<String>>,
    pub is_unsaved: RwSignal<bool>,
    pub update: RwSignal<Option<Function>, LocalStorage>,
    pub dialog: RwSignal<Option<Dialog>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// About to compile, or to run.
    Ready,
    /// For the Run button, and why.
    Waiting(&'static str),
    Running {
        on_cpu: bool,
        done: f32,
    },
    Done,
    Invalid,
    Failed,
}

#[derive(Clone, PartialEq)]
pub enum Dialog {
    Examples,
    Drafts,
    /// With the id of the op to show.
    Library(String),
    Fill(String),
    Expect(String, Element),
}

/// By buffer.
pub type Files = RwSignal<BTreeMap<String, Loaded>, LocalStorage>;

/// What the user's data is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Reference,
}

impl Role {
    pub fn files(self) -> Files {
        match self {
            Role::Input => app().files,
            Role::Reference => app().references,
        }
    }
}

#[derive(Clone)]
pub enum Origin {
    File(web_sys::File),
    Typed(String),
}

/// The user's data for a buffer. It stays in this tab, and never enters a link or a draft.
#[derive(Clone)]
pub struct Loaded {
    pub origin: Origin,
    pub element: Element,
    pub choices: Choices,
    /// What there is to choose from, in a list for each kind of choice.
    pub questions: Vec<Vec<Choice>>,
    /// The number of the reading that is under way.
    pub reading: Option<u32>,
    /// Absent until it is read, and while it has several readings.
    pub data: Option<Data>,
    pub summary: String,
    pub loss: Option<String>,
}

impl Loaded {
    pub fn new(origin: Origin, element: Element) -> Loaded {
        Loaded {
            origin,
            element,
            choices: Choices::default(),
            questions: Vec::new(),
            reading: None,
            data: None,
            summary: String::new(),
            loss: None,
        }
    }

    pub fn name(&self) -> String {
        match &self.origin {
            Origin::File(file) => file.name(),
            Origin::Typed(_) => "Typed values".into(),
        }
    }

    /// Takes what the latest reading offers. Earlier questions stay, so that an answer can be
    /// changed.
    pub fn ask(&mut self, offers: Vec<Choice>) {
        for question in offers.chunk_by(|one, other| one.option() == other.option()) {
            match self
                .questions
                .iter_mut()
                .find(|asked| asked[0].option() == question[0].option())
            {
                Some(asked) => *asked = question.to_vec(),
                None => self.questions.push(question.to_vec()),
            }
        }
    }
}

/// What no view depends on.
pub struct Internals {
    pub editing: Rc<Remote>,
    pub running: Rc<Remote>,
    pub tools: Rc<Remote>,
    pub panes: OnceCell<Panes>,
    /// The draft that edits go to, once there has been one.
    pub draft: RefCell<Option<Draft>>,
    /// Counts the changes that outdate a run.
    pub revision: Cell<u32>,
    /// Another program has been opened since the latest run began.
    pub is_run_of_another: Cell<bool>,
    /// Counts the readings of files that have begun.
    pub readings: Cell<u32>,
    pub compiling: Turn<()>,
    pub listing: Turn<()>,
    pub runs: Turn<Demand>,
    /// The tables that have been built for the program's patterns.
    pub tables: RefCell<Vec<(warpline::launch::Patterns, Uint8Array)>>,
    pub sent: RefCell<Sent>,
}

/// The data that the running worker has.
#[derive(Default)]
pub struct Sent {
    pub data: Vec<Data>,
    /// How often it had crashed by then.
    pub crashes: u32,
}

thread_local! {
    static APP: OnceCell<App> = const { OnceCell::new() };
    static INTERNALS: &'static Internals = Box::leak(Box::new(Internals {
        editing: Remote::new(Script::Engine, drop),
        running: Remote::new(Script::Engine, on_event),
        tools: Remote::new(Script::Tools, drop),
        panes: OnceCell::new(),
        draft: RefCell::default(),
        revision: Cell::default(),
        is_run_of_another: Cell::default(),
        readings: Cell::default(),
        compiling: Turn::default(),
        listing: Turn::default(),
        runs: Turn::default(),
        tables: RefCell::default(),
        sent: RefCell::default(),
    }));
}

/// The first call must be from the page's root, which then owns the signals.
pub fn app() -> App {
    let new = || App {
        source: RwSignal::default(),
        title: RwSignal::default(),
        level: RwSignal::default(),
        pane: RwSignal::new(Pane::Wgsl),
        mode: RwSignal::default(),
        params: RwSignal::default(),
        views: RwSignal::default(),
        files: RwSignal::default(),
        references: RwSignal::default(),
        tolerances: RwSignal::default(),
        is_embedded: RwSignal::default(),
        playing: RwSignal::default(),
        signature: RwSignal::default(),
        errors: RwSignal::default(),
        pane_errors: RwSignal::default(),
        phase: RwSignal::new(Phase::Ready),
        device: RwSignal::default(),
        results: RwSignal::default(),
        report: RwSignal::default(),
        pinned: RwSignal::default(),
        notice: RwSignal::default(),
        is_unsaved: RwSignal::default(),
        update: RwSignal::default(),
        dialog: RwSignal::default(),
    };
    APP.with(|app| *app.get_or_init(new))
}

pub fn internals() -> &'static Internals {
    INTERNALS.with(|internals| *internals)
}

pub fn panes() -> &'static Panes {
    internals()
        .panes
        .get()
        .expect("the editor is made before anything is opened")
}

pub fn tools<T: DeserializeOwned>(request: Tools) -> impl Future<Output = Result<T>> {
    internals().tools.call(&request)
}

/// Takes what a run says before it ends.
fn on_event(event: JsValue) {
    let app = app();
    match serde_wasm_bindgen::from_value(event.clone()) {
        Ok(Event::Device(device)) => refresh(app.device, Some(device)),
        Ok(Event::Results(results)) if !internals().is_run_of_another.get() => {
            app.results.set(results);
            glue::notify("results", &event);
        }
        Ok(Event::Progress { on_cpu, done })
            if matches!(app.phase.get_untracked(), Phase::Running { .. }) =>
        {
            app.phase.set(Phase::Running { on_cpu, done })
        }
        _ => {}
    }
}

/// Starts something that the user asked for, and tells them if it fails.
pub fn attempt(work: impl Future<Output = Result<()>> + 'static) {
    fn spawn(work: std::pin::Pin<Box<dyn Future<Output = Result<()>>>>) {
        wasm_bindgen_futures::spawn_local(async {
            if let Err(error) = work.await {
                app().notice.set(Some(error.0[0].to_string()));
            }
        });
    }
    spawn(Box::pin(work));
}

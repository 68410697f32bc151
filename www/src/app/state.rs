//! Everything that the page knows. There is one of it, for the life of the page.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use js_sys::{Function, Uint8Array};
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use warpline::editor::Signature;
use warpline::gpu::Timing;
use warpline::ir::View;
use warpline::{Diagnostic, Level, Result};

use super::drafts::Draft;
use crate::glue::Panes;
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
    pub files: RwSignal<BTreeMap<String, Loaded>, LocalStorage>,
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
}

/// A file of the user's in a buffer. It stays in this tab, and never enters a link or a draft.
#[derive(Clone)]
pub struct Loaded {
    pub file: web_sys::File,
    pub element: warpline::ir::Element,
    /// Absent until a table's column is chosen.
    pub data: Option<Uint8Array>,
    pub columns: Vec<String>,
    pub column: Option<String>,
    /// An image's width and height.
    pub size: Option<[u32; 2]>,
}

/// What no view depends on.
pub struct Backstage {
    pub editing: Rc<Remote>,
    pub running: Rc<Remote>,
    pub tools: Rc<Remote>,
    pub panes: OnceCell<Panes>,
    /// The draft that edits go to, once there has been one.
    pub draft: RefCell<Option<Draft>>,
    /// Counts the changes that outdate a run.
    pub revision: Cell<u32>,
    pub compiling: Turn<()>,
    pub listing: Turn<()>,
    pub runs: Turn<Urge>,
    /// The tables that have been built for the program's patterns.
    pub tables: RefCell<Vec<(warpline::launch::Patterns, Uint8Array)>>,
    /// The data that the running worker has, and how often it had crashed by then.
    pub sent: RefCell<(u32, Vec<(String, wasm_bindgen::JsValue)>)>,
}

thread_local! {
    static APP: OnceCell<App> = const { OnceCell::new() };
    static BACKSTAGE: &'static Backstage = Box::leak(Box::new(Backstage {
        editing: Remote::new(Script::Engine, drop),
        running: Remote::new(Script::Engine, super::session::on_event),
        tools: Remote::new(Script::Tools, drop),
        panes: OnceCell::new(),
        draft: RefCell::default(),
        revision: Cell::default(),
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

pub fn backstage() -> &'static Backstage {
    BACKSTAGE.with(|backstage| *backstage)
}

pub fn panes() -> &'static Panes {
    backstage().panes.get().expect("the editor is made before anything is opened")
}

pub fn tools<T: DeserializeOwned>(request: Tools) -> impl Future<Output = Result<T>> {
    backstage().tools.call(&request)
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

//! Starts and stops runs, and shows how they end.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::supplying::{all_data, send};
use crate::app::drafts::storage;
use crate::app::state::*;
use crate::glue::watch_updates;
use crate::protocol::*;
use crate::rpc::to_js;
use crate::widgets::rounded;

/// Holds a mark of the program that is on the GPU. One that is found there on loading took the
/// device with it.
const SUSPECT: &str = "warpline.suspect";

/// A param, a file or the mode has changed.
pub fn rerun() {
    outdate(true);
    run(Demand::Edit);
}

/// The user has asked for a run.
pub fn start(demand: Demand) {
    outdate(false);
    run(demand);
}

pub fn stop() {
    internals()
        .running
        .tell(&Engine::Stop { only_check: false });
}

pub fn job(demand: Demand) -> Job {
    let app = app();
    let mut params = app.params.get_untracked();
    app.signature.with_untracked(|signature| {
        params.retain(|name, _| signature.params.iter().any(|param| param.name == *name))
    });
    Job {
        source: app.source.get_untracked(),
        level: app.level.get_untracked(),
        params,
        mode: match app.mode.get_untracked() {
            Mode::Checked if demand == Demand::Edit && app.playing.get_untracked().is_some() => {
                Mode::Gpu
            }
            mode => mode,
        },
        demand,
    }
}

pub(super) fn report(errors: Vec<warpline::Diagnostic>) {
    panes().report(&to_js(&errors));
    refresh(app().errors, errors);
}

/// What has been run no longer stands for what is on the page.
pub(super) fn outdate(only_check: bool) {
    let (app, internals) = (app(), internals());
    internals.revision.set(internals.revision.get() + 1);
    if app.report.with_untracked(Option::is_some) {
        app.report.set(None);
    }
    if app.phase.get_untracked() != Phase::Invalid {
        refresh(app.phase, Phase::Ready);
    }
    if internals.runs.is_busy() {
        internals.running.tell(&Engine::Stop { only_check });
    }
}

fn mark() -> String {
    let mut hasher = DefaultHasher::new();
    app()
        .source
        .with_untracked(|source| source.hash(&mut hasher));
    hasher.finish().to_string()
}

fn suspect(mark: Option<&str>) {
    let _ = storage().map(|storage| {
        mark.map_or_else(
            || storage.remove_item(SUSPECT),
            |mark| storage.set_item(SUSPECT, mark),
        )
    });
}

pub(super) fn run(demand: Demand) {
    spawn_local(internals().runs.take(demand, async |demand| {
        let app = app();
        let revision = internals().revision.get();
        let mark = mark();
        let is_suspect = storage()
            .and_then(|storage| storage.get_item(SUSPECT).ok()?)
            .is_some_and(|suspect| suspect == mark);
        if app.phase.get_untracked() == Phase::Invalid && demand == Demand::Edit {
            return;
        } else if is_suspect && demand == Demand::Edit {
            return app.phase.set(Phase::Waiting(
                "This program lost the GPU device when it last ran, so it waits for Run.",
            ));
        }
        let data = all_data().await;
        // Whatever changed meanwhile has asked for a run of its own, if it wants one.
        if internals().revision.get() != revision {
            return;
        }
        match data {
            Ok(data) => send(data),
            Err(error) => return finish(Err(error)),
        }
        app.phase.set(Phase::Running {
            on_cpu: false,
            done: 0.0,
        });
        internals().is_run_of_another.set(false);
        // Only a run that lasts is marked, so that a reload in the midst of a quick one blames
        // nothing.
        let marked = std::rc::Rc::new(std::cell::Cell::new(is_suspect));
        let (flag, own) = (marked.clone(), mark.clone());
        let timer = set_timeout_with_handle(
            move || {
                flag.set(true);
                suspect(Some(&own));
            },
            Duration::from_secs(2),
        );
        let ending = internals().running.call(&Engine::Run(job(demand))).await;
        if let Ok(timer) = timer {
            timer.clear();
        }
        match &ending {
            Ok(Ending::Lost(_)) => suspect(Some(&mark)),
            _ if marked.get() => suspect(None),
            _ => {}
        }
        go_offline();
        if internals().revision.get() == revision {
            finish(ending);
        }
    }));
}

fn finish(ending: warpline::Result<Ending>) {
    let app = app();
    let (phase, errors) = match ending {
        Ok(Ending::Waiting) => (
            Phase::Waiting("This program may do a lot of work, so it waits for Run."),
            Vec::new(),
        ),
        Ok(Ending::Stopped) => (Phase::Waiting("Stopped."), Vec::new()),
        Ok(Ending::Lost(error)) => (Phase::Failed, vec![error]),
        Err(error) => (Phase::Failed, error.0),
        Ok(Ending::Done(done)) => {
            let failure = app
                .results
                .with_untracked(|results| results.failure.clone());
            let ended = (
                if failure.is_some() {
                    Phase::Failed
                } else {
                    Phase::Done
                },
                failure.into_iter().chain(done.findings.clone()).collect(),
            );
            app.report.set(Some(done));
            ended
        }
    };
    report(errors);
    app.phase.set(phase);
    match app.playing.get_untracked() {
        Some(_) if phase != Phase::Done => app.playing.set(None),
        Some(_) => request_animation_frame(next_frame),
        None => {}
    }
}

/// In seconds.
pub fn clock() -> f64 {
    js_sys::Date::now() / 1000.0
}

fn next_frame() {
    if let Some(start) = app().playing.get_untracked() {
        app()
            .params
            .update(|params| _ = params.insert("time".into(), rounded(clock() - start, 5)));
        rerun();
    }
}

/// Fetches the rest of the site, once the first result is out of the way.
fn go_offline() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        panes().equip();
        let offer =
            Closure::<dyn Fn(js_sys::Function)>::new(|update| app().update.set(Some(update)))
                .into_js_value();
        set_timeout(
            move || watch_updates(offer.unchecked_ref()),
            Duration::from_secs(1),
        );
    });
}

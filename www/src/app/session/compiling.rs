//! Compiles the source, and lists it in the open pane.

use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;

use super::running::{outdate, report, run};
use crate::app::state::*;
use crate::glue;
use crate::protocol::*;
use crate::rpc::Bytes;

/// A pause in typing, after which a small program runs.
const PAUSE: Duration = Duration::from_millis(180);

/// The source or the level has changed.
pub fn compile() {
    outdate(false);
    glue::notify("edit", &JsValue::NULL);
    spawn_local(internals().compiling.take((), async |()| {
        let (app, revision) = (app(), internals().revision.get());
        let (source, level) = (app.source.get_untracked(), app.level.get_untracked());
        let with_wgsl = app.pane.get_untracked() == Pane::Wgsl;
        let compiled = internals()
            .editing
            .call(&Engine::Compile {
                source: source.clone(),
                level,
                with_wgsl,
            })
            .await;
        let is_current = app.source.with_untracked(|now| *now == source);
        match compiled {
            Ok(Compiled { signature, wgsl }) => {
                wgsl.map_or_else(list, |wgsl| show(Pane::Wgsl, Ok(wgsl)));
                adopt(signature);
                if is_current {
                    report(Vec::new());
                    refresh(app.phase, Phase::Ready);
                    let pause = if app.device.with_untracked(Option::is_none) {
                        Duration::ZERO
                    } else {
                        PAUSE
                    };
                    set_timeout(
                        move || {
                            if internals().revision.get() == revision {
                                run(Demand::Edit)
                            }
                        },
                        pause,
                    );
                }
            }
            Err(error) if is_current => {
                report(error.0);
                app.phase.set(Phase::Invalid);
            }
            Err(_) => {}
        }
    }));
}

/// Fills the open pane.
pub fn list() {
    spawn_local(internals().listing.take((), async |()| {
        let (source, level) = (app().source.get_untracked(), app().level.get_untracked());
        let pane = app().pane.get_untracked();
        let listed = match pane {
            Pane::Graph => return,
            Pane::Wgsl => internals()
                .editing
                .call(&Engine::Compile {
                    source,
                    level,
                    with_wgsl: true,
                })
                .await
                .map(|compiled: Compiled| compiled.wgsl),
            _ => tools(Tools::List {
                source,
                level,
                pane,
            })
            .await
            .map(Some),
        };
        if let Some(listed) = listed.transpose() {
            show(pane, listed);
        }
    }));
}

fn show(pane: Pane, listed: warpline::Result<Listed>) {
    if app().pane.get_untracked() == pane {
        refresh(
            app().pane_errors,
            listed
                .as_ref()
                .err()
                .map_or(Vec::new(), |error| error.0.clone()),
        );
        let Listed { text, lines } = listed.unwrap_or_else(|_| Listed {
            text: String::new(),
            lines: Bytes::new(&[]),
        });
        panes().list(&text, &lines.0, pane == Pane::Passes);
    }
}

/// Takes a new signature. A param whose default has been edited follows the text again.
fn adopt(signature: warpline::Signature) {
    let (app, old) = (app(), app().signature.get_untracked());
    let is_edited = |name: &String| {
        old.params.iter().any(|was| {
            was.name == *name
                && signature
                    .params
                    .iter()
                    .any(|now| now.name == *name && now != was)
        })
    };
    let mut params = app.params.get_untracked();
    params.retain(|name, _| !is_edited(name));
    refresh(app.params, params);
    refresh(app.signature, signature);
}

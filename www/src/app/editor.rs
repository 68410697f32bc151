//! The two panes of code, and the hooks through which the editor learns the language.

use js_sys::{Object, Promise, Reflect};
use leptos::prelude::*;
use warpline::editor::{Definition, Positions};
use warpline::link::Link;
use warpline::{Result, syntax, wire};
use wasm_bindgen::prelude::*;

use super::documents::{self, LEVELS, PANES};
use super::problem::problem;
use super::session;
use super::state::*;
use crate::glue::{self, Panes};
use crate::protocol::{Case, Demand, Pane, Tools};
use crate::rpc::{Bytes, Raw, to_js};
use crate::widgets::{button, live, row, tabs, text};

pub fn panes_of_code() -> (AnyView, AnyView) {
    let app = app();
    let (source, output) = (
        NodeRef::<leptos::html::Div>::new(),
        NodeRef::<leptos::html::Div>::new(),
    );
    Effect::new(move || {
        if let (Some(source), Some(output)) = (source.get(), output.get()) {
            internals()
                .panes
                .get_or_init(|| Panes::new(&source, &output, &hooks()));
            documents::follow_address();
        }
    });
    let source_bar = row(
        "bar",
        vec![
            text("h2", "", "Source"),
            row("actions", vec![button("Format", "Shift+Alt+F", format)]),
        ],
    );
    let pane = move || {
        PANES
            .iter()
            .position(|entry| entry.pane == app.pane.get())
            .unwrap_or(0)
    };
    let choose_pane = move |at: usize| {
        app.pane.set(PANES[at].pane);
        session::list();
    };
    let choose_level = move |at: usize| {
        app.level.set(LEVELS[at]);
        session::compile();
    };
    let output_bar = row(
        "bar",
        vec![
            tabs(
                "Target".into(),
                PANES.iter().map(|entry| entry.title).collect(),
                pane,
                choose_pane,
            ),
            row(
                "actions",
                vec![
                    tabs(
                        "Optimisation".into(),
                        vec!["O0", "O1", "O2"],
                        move || app.level.get() as usize,
                        choose_level,
                    ),
                    button("Save", "Download this target", save_target),
                ],
            ),
        ],
    );
    let refusals = live(move || {
        Some(row(
            "refusals",
            app.pane_errors.get().iter().take(5).map(problem).collect(),
        ))
    });
    let is_stale = move || app.phase.get() == Phase::Invalid;
    let source = view! {
        <section class="pane source" aria-label="Source">
            {source_bar}
            <div class="editor" data-testid="editor" node_ref=source />
        </section>
    };
    let is_graphed = move || app.pane.get() == Pane::Graph;
    let output = view! {
        <section class="pane" class:graphed=is_graphed aria-label="Generated code">
            {output_bar}
            {refusals}
            {row("graph", Vec::new())}
            <div class="editor" class:stale=is_stale node_ref=output />
        </section>
    };
    (source.into_any(), output.into_any())
}

fn hooks() -> JsValue {
    let at_cursor = |request: fn(String, u32) -> Tools| {
        let ask = move |at: u32| promised(tools(request(app().source.get_untracked(), at)));
        Closure::<dyn Fn(u32) -> Promise>::new(ask).into_js_value()
    };
    let hooks = [
        (
            "highlight",
            Closure::<dyn Fn(String) -> Vec<u32>>::new(highlight).into_js_value(),
        ),
        (
            "change",
            Closure::<dyn Fn(String)>::new(change).into_js_value(),
        ),
        (
            "paste",
            Closure::<dyn Fn(String) -> bool>::new(paste).into_js_value(),
        ),
        (
            "define",
            Closure::<dyn Fn(u32)>::new(define).into_js_value(),
        ),
        (
            "complete",
            at_cursor(|source, at| Tools::Complete { source, at }),
        ),
        ("hover", at_cursor(|source, at| Tools::Hover { source, at })),
        (
            "job",
            Closure::<dyn Fn() -> Promise>::new(job).into_js_value(),
        ),
        (
            "ask",
            Closure::<dyn Fn(JsValue) -> Promise>::new(|request| {
                promised(internals().running.call(&Raw(request)))
            })
            .into_js_value(),
        ),
    ];
    let object = Object::new();
    for (name, hook) in hooks {
        let _ = Reflect::set(&object, &name.into(), &hook);
    }
    object.into()
}

/// A reply for JavaScript, which is undefined if the request fails.
fn promised(reply: impl Future<Output = Result<Raw>> + 'static) -> Promise {
    fn boxed(reply: std::pin::Pin<Box<dyn Future<Output = Result<Raw>>>>) -> Promise {
        wasm_bindgen_futures::future_to_promise(async {
            Ok(reply.await.map_or(JsValue::UNDEFINED, |Raw(reply)| reply))
        })
    }
    boxed(Box::pin(reply))
}

/// The [`Case`] as it stands.
fn job() -> Promise {
    promised(async {
        let job = session::job(Demand::Run);
        let subgroup_size = app()
            .results
            .with_untracked(|results| results.subgroup_size);
        Ok(Raw(to_js(&Case {
            job,
            data: session::all_data().await?,
            subgroup_size,
        })))
    })
}

fn highlight(text: String) -> Vec<u32> {
    let positions = Positions::new(&text);
    syntax::highlight(&text)
        .flat_map(|(span, colour)| {
            [
                positions.units(span.start),
                positions.units(span.end),
                colour as u32,
            ]
        })
        .collect()
}

fn change(text: String) {
    app().source.set(text);
    session::compile();
    // After the request has gone, so that the worker compiles while this saves.
    wasm_bindgen_futures::spawn_local(async { documents::save() });
}

fn paste(text: String) -> bool {
    if wire::is_encoded(&text) {
        documents::import("Pasted vyre program".into(), text.as_bytes().into());
    } else if Link::split(&text).is_some() && text.contains("#v") {
        attempt(async { documents::follow(text).await.map(drop) });
    } else {
        return false;
    }
    true
}

fn define(at: u32) {
    attempt(async move {
        match tools(Tools::Definition {
            source: app().source.get_untracked(),
            at,
        })
        .await?
        {
            Some(Definition::Here(span)) => panes().select(span.start, span.end),
            Some(Definition::Op(id)) => app().dialog.set(Some(Dialog::Library(id))),
            None => {}
        }
        Ok(())
    });
}

/// Asks the tools about the source. Their answer is dropped if the user has typed since.
async fn about_source<T: serde::de::DeserializeOwned>(
    request: impl FnOnce(String) -> Tools,
) -> Result<Option<T>> {
    let source = app().source.get_untracked();
    let answer = tools(request(source.clone())).await?;
    Ok(app()
        .source
        .with_untracked(|now| *now == source)
        .then_some(answer))
}

pub fn format() {
    attempt(async {
        if let Some(text) = about_source::<String>(Tools::Format).await? {
            panes().replace(&text);
        }
        Ok(())
    });
}

/// Applies the edits that the tools give for a request, as one step of the undo history.
pub async fn edit(request: impl FnOnce(String) -> Tools) -> Result<()> {
    if let Some(Raw(edits)) = about_source(request).await? {
        panes().edit(&edits);
    }
    Ok(())
}

fn save_target() {
    attempt(async {
        let (app, pane) = (app(), app().pane.get_untracked());
        let file: Bytes = tools(Tools::Export {
            source: app.source.get_untracked(),
            level: app.level.get_untracked(),
            pane,
        })
        .await?;
        if let Some(entry) = PANES.iter().find(|entry| entry.pane == pane) {
            glue::download(&documents::file_name(entry.ending), &file.0);
        }
        Ok(())
    });
}

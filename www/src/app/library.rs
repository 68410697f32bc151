//! The library's palette: search, read, test the laws, insert a call.

use leptos::prelude::*;
use warpline::laws::Tested;

use super::state::*;
use super::{documents, editor};
use crate::pacing::once_filled;
use crate::protocol::{OpEntry, Tools};
use crate::widgets::*;

pub fn library(first: String) -> AnyView {
    let ops = RwSignal::new(Vec::<OpEntry>::new());
    let query = RwSignal::new(String::new());
    let chosen = RwSignal::new(first);
    attempt(async move { tools(Tools::Ops).await.map(|found| refresh(ops, found)) });
    let found = Memo::new(move |_| {
        let query = query.get().to_ascii_lowercase();
        let holds = |text: &str| {
            query
                .split_whitespace()
                .all(|word| text.to_ascii_lowercase().contains(word))
        };
        let mut found = ops.get();
        found.retain(|op| holds(&format!("{} {} {}", op.id, op.signature, op.description)));
        // Those named so come first, and vyre's many small ops last. Of those that a search names,
        // the plainest op on buffers is most likely the one that is meant.
        found.sort_by_key(|op| {
            let is_vyres = op.id.starts_with("primitive.") || op.id.starts_with("rule.");
            let effort = (!op.takes_buffers, op.signature.matches(':').count());
            (
                !holds(&op.id),
                op.id != query.trim(),
                is_vyres,
                (!query.is_empty()).then_some(effort),
            )
        });
        found
    });
    let shown = Memo::new(move |_| {
        found.with(|found| {
            found
                .iter()
                .find(|op| op.id == chosen.get())
                .or(found.first())
                .cloned()
        })
    });
    let enter = once_filled(ops, move || {
        if let Some(op) = shown.get_untracked() {
            insert(op.id);
        }
    });
    let on_key = move |event: leptos::ev::KeyboardEvent| {
        let at = found.with(|found| {
            found
                .iter()
                .position(|op| Some(op) == shown.get().as_ref())
                .unwrap_or(0)
        });
        match &*event.key() {
            "ArrowDown" | "ArrowUp" => {
                let next = if event.key() == "ArrowUp" {
                    at.saturating_sub(1)
                } else {
                    at + 1
                };
                if let Some(op) = found.get().get(next) {
                    chosen.set(op.id.clone());
                }
            }
            "Enter" => enter(),
            _ => return,
        }
        event.prevent_default();
    };
    let item = move |op: OpEntry| {
        let (id, is_shown) = (
            op.id.clone(),
            shown.with(|shown| shown.as_ref() == Some(&op)),
        );
        row(
            if is_shown { "chosen" } else { "" },
            vec![entry(&op.id, &op.summary, move || chosen.set(id.clone()))],
        )
    };
    let search = view! {
        <input
            type="search"
            autofocus
            placeholder="Search the ops"
            aria-label="Search the ops"
            on:input=move |event| query.set(event_target_value(&event))
            on:keydown=on_key
        />
    };
    let list = live(move || Some(row("list", found.get().into_iter().map(item).collect())));
    let nothing = move || {
        prose(
            "hint detail",
            if ops.with(Vec::is_empty) {
                "Loading…"
            } else {
                "No op has all of those words."
            },
        )
    };
    row(
        "palette",
        vec![
            row("finder", vec![search.into_any(), list]),
            live(move || Some(shown.get().map_or_else(nothing, detail))),
        ],
    )
}

fn insert(op: String) {
    app().dialog.set(None);
    attempt(editor::edit(|source| Tools::InsertCall {
        source,
        at: panes().cursor(),
        op,
    }));
}

fn detail(op: OpEntry) -> AnyView {
    let (id, title) = (op.id.clone(), op.id.clone());
    let (source, tested) = (op.source.clone(), op.source.clone());
    let mut parts = vec![
        row(
            "bar",
            vec![
                text("h3", "", &op.id),
                row(
                    "actions",
                    vec![
                        button("Open", "Run it as a program", move || {
                            documents::open(&title, &source, "")
                        }),
                        button("Insert a call", "Enter", move || insert(id.clone())),
                    ],
                ),
            ],
        ),
        code(&op.signature),
    ];
    parts.extend(
        op.description
            .split("\n\n")
            .map(|paragraph| prose("", paragraph)),
    );
    parts.extend((!op.laws.is_empty()).then(|| laws(move || tested.clone(), op.laws)));
    parts.extend([text("h4", "", "Source"), code(&op.source)]);
    row("detail", parts)
}

/// Laws as they are declared, until the button has tested them.
pub fn laws(source: impl Fn() -> String + 'static, declared: Vec<String>) -> AnyView {
    let tested = RwSignal::new(None::<Result<Vec<Tested>, String>>);
    let test = move || {
        tested.set(Some(Err("Testing…".into())));
        let reply = tools(Tools::Laws(source()));
        wasm_bindgen_futures::spawn_local(async move {
            _ = tested.try_set(Some(reply.await.map_err(|error| error.to_string())))
        });
    };
    let verdict = |tested: Tested| match tested.counterexample {
        Some(counterexample) => prose(
            "warning",
            &format!("`{}` is refuted: {counterexample}", tested.law),
        ),
        None => prose(
            "same",
            &format!("`{}` holds for {} cases", tested.law, grouped(tested.cases)),
        ),
    };
    let lines = live(move || {
        Some(row(
            "stack",
            match tested.get() {
                None => declared
                    .iter()
                    .map(|law| prose("", &format!("`{law}`")))
                    .collect(),
                Some(Ok(tested)) => tested.into_iter().map(verdict).collect(),
                Some(Err(why)) => vec![prose("hint", &why)],
            },
        ))
    });
    row(
        "laws",
        vec![
            row(
                "bar",
                vec![text("h4", "", "Laws"), button("Check the laws", "", test)],
            ),
            lines,
        ],
    )
}

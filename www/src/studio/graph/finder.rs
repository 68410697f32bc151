//! The list from which a node is added.

use leptos::prelude::*;
use warpline::diagram::{Change, Entry};

use super::{Editor, host};
use crate::pacing::once_filled;
use crate::protocol::Studio;
use crate::widgets::*;

impl Editor {
    pub(super) fn finder(self) -> AnyView {
        let entries = RwSignal::new(Vec::<Entry>::new());
        let query = RwSignal::new(String::new());
        let chosen = RwSignal::new(0);
        let asked = host::tools(Studio::Catalog(
            self.source.get_value(),
            self.scope.get_untracked(),
        ));
        wasm_bindgen_futures::spawn_local(async move {
            _ = entries.try_set(asked.await.unwrap_or_default())
        });
        let field = NodeRef::<leptos::html::Input>::new();
        field.on_load(move |_| self.focus());
        let found = Memo::new(move |_| {
            let query = query.get().to_lowercase();
            let holds = |text: &str| {
                query
                    .split_whitespace()
                    .all(|word| text.to_lowercase().contains(word))
            };
            let mut found = entries.get();
            found.retain(|entry| holds(&format!("{} {}", entry.label, entry.help)));
            found.sort_by_key(|entry| {
                (
                    !entry.label.split(' ').any(|word| word == query),
                    !holds(&entry.label),
                )
            });
            found
        });
        let close = move || {
            self.is_finding.set(false);
            self.focus();
        };
        let add = move |label: String| {
            self.change(Change::Add(label));
            close();
        };
        let enter = once_filled(entries, move || {
            if let Some(entry) = found.get_untracked().get(chosen.get_untracked()) {
                add(entry.label.clone());
            }
        });
        let on_key = move |event: leptos::ev::KeyboardEvent| {
            match &*event.key() {
                "ArrowDown" => {
                    chosen.update(|at| *at = (*at + 1).min(found.with(Vec::len).saturating_sub(1)))
                }
                "ArrowUp" => chosen.update(|at| *at = at.saturating_sub(1)),
                "Enter" if event_target::<web_sys::Element>(&event).tag_name() == "INPUT" => {
                    enter()
                }
                "Escape" => close(),
                _ => return,
            }
            event.prevent_default();
        };
        let item = move |(at, Entry { label, help, .. }): (usize, Entry)| {
            let added = label.clone();
            let button = entry(&label, &help, move || add(added.clone()));
            view! { <div class:chosen=move || chosen.get() == at>{button}</div> }.into_any()
        };
        let on_input = move |event| {
            query.set(event_target_value(&event));
            chosen.set(0);
        };
        let list = move || {
            let items = found.get().into_iter().enumerate().map(item);
            Some(row("list", items.collect()))
        };
        view! {
            <div class="finder" role="group" aria-label="Nodes to add" on:keydown=on_key>
                <input
                    type="search"
                    placeholder="Search the nodes"
                    aria-label="Search the nodes"
                    node_ref=field
                    on:input=on_input
                />
                {live(list)}
            </div>
        }
        .into_any()
    }
}

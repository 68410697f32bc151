//! The gallery, the drafts, and filling a buffer.

use leptos::prelude::*;
use warpline::editor::Filling;

use super::drafts::Draft;
use super::state::*;
use super::{documents, editor, files, library, reference, typing};
use crate::protocol::{Engine, Example, Tools};
use crate::widgets::*;

const BLANK: &str = "\
in xs: u32[] = [1, 2, 3, 4];
out ys: u32[len(xs)];

kernel main over len(xs) {
    let i = gid.x;
    if i < len(xs) {
        ys[i] = xs[i];
    }
}
";

pub fn dialog() -> AnyView {
    live(|| {
        let (title, class, body) = match app().dialog.get()? {
            Dialog::Examples => ("Examples".into(), "wide", examples()),
            Dialog::Drafts => ("Drafts".into(), "", drafts()),
            Dialog::Library(id) => ("Library".into(), "wide tall", library::library(id)),
            Dialog::Fill(buffer) => (format!("Fill {buffer}"), "", fill(buffer)?),
            Dialog::Expect(buffer, element) => (
                format!("Expected values of {buffer}"),
                "",
                reference::form(buffer, element),
            ),
        };
        let node = NodeRef::<leptos::html::Dialog>::new();
        node.on_load(|dialog| _ = dialog.show_modal());
        let close = move || {
            if let Some(dialog) = node.get_untracked() {
                dialog.close()
            }
        };
        let bar = row(
            "bar",
            vec![text("h2", "", &title), button("Close", "Escape", close)],
        );
        let dialog = view! {
            <dialog
                class=class
                aria-label=title
                closedby="any"
                node_ref=node
                on:close=|_| app().dialog.set(None)
            >
                {bar}
                {body}
            </dialog>
        };
        Some(dialog.into_any())
    })
}

fn examples() -> AnyView {
    let examples = RwSignal::new(Vec::<Example>::new());
    attempt(async move {
        internals()
            .editing
            .call(&Engine::Examples)
            .await
            .map(|found| refresh(examples, found))
    });
    let card = |example: Example| {
        let description = example.description.clone();
        let (title, rest) = description.split_once("\n\n").unwrap_or((&description, ""));
        entry(title, rest.lines().next().unwrap_or_default(), move || {
            documents::open_example(&example)
        })
    };
    live(move || {
        Some(row(
            "gallery",
            examples.get().into_iter().map(card).collect(),
        ))
    })
}

fn drafts() -> AnyView {
    let drafts = RwSignal::new(Draft::all());
    let line = move |draft: Draft| {
        let saved = js_sys::Date::new(&(draft.saved as f64).into())
            .to_locale_string("default", &wasm_bindgen::JsValue::UNDEFINED);
        let (opened, detail) = (
            draft.clone(),
            format!(
                "{} · {} lines",
                String::from(saved),
                draft.source.lines().count()
            ),
        );
        let open = entry(&draft.name, &detail, move || {
            documents::open_draft(opened.clone())
        });
        let delete = move || {
            if window().confirm_with_message(&format!("Delete “{}”?", draft.name)) == Ok(true) {
                draft.delete();
                if app().is_unsaved.get_untracked() {
                    documents::save();
                }
                drafts.set(Draft::all());
            }
        };
        row("draft", vec![open, button("Delete", "", delete)])
    };
    row(
        "form",
        vec![
            row(
                "actions",
                vec![
                    button("New program", "", || documents::open("Untitled", BLANK, "")),
                    button("Empty program", "", || documents::open("Untitled", "", "")),
                    file_button(
                        "Open a file",
                        "Open a .warp or vyre file".into(),
                        files::open,
                    ),
                ],
            ),
            prose(
                "hint",
                "Whatever you edit is saved here, in this browser. Name it at the top of the page.",
            ),
            live(move || Some(row("stack", drafts.get().into_iter().map(line).collect()))),
        ],
    )
}

fn fill(buffer: String) -> Option<AnyView> {
    let element = app()
        .signature
        .get_untracked()
        .inputs()
        .find(|input| input.name == buffer)?
        .element;
    let buffer = StoredValue::new(buffer);
    let typed = StoredValue::new(String::new());
    let count = StoredValue::new(1000);
    let refusal = RwSignal::new(String::new());
    let apply = move |filling: Filling| {
        wasm_bindgen_futures::spawn_local(async move {
            let buffer = buffer.get_value();
            match editor::edit(|source| Tools::Fill {
                source,
                buffer,
                element,
                filling,
            })
            .await
            {
                Ok(()) => app().dialog.set(None),
                Err(error) => refresh(refusal, error.0[0].to_string()),
            }
        });
    };
    let generator = move |label, filling: fn(u32) -> Filling| {
        button(label, "", move || apply(filling(count.get_value())))
    };
    let set_count = move |event| count.set_value(event_target_value(&event).parse().unwrap_or(0));
    let count_field = view! {
        <input
            class="number"
            type="number"
            min="0"
            aria-label="How many"
            value="1000"
            on:input=set_count
        />
    };
    let mut generators = vec![
        count_field.into_any(),
        generator("Random", Filling::Random),
        generator("Ones", Filling::Ones),
    ];
    generators.extend(
        (element.bytes() <= 4 && element.ty() != warpline::ir::Type::BOOL)
            .then(|| generator("0, 1, 2…", Filling::Count)),
    );
    let use_typed = move || apply(Filling::Typed(typed.get_value()));
    Some(row(
        "form",
        vec![
            typing::values(element, typed, refusal),
            row("actions", vec![button("Use these values", "", use_typed)]),
            prose(
                "hint",
                "Or generate them. Either way the data goes into the source, so a link carries it.",
            ),
            row("actions", generators),
        ],
    ))
}

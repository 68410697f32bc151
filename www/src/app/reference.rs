//! The user's own reference for an output: where it is given, and what the card says of it.

use leptos::prelude::*;
use warpline::ir::{Element, Scalar};
use warpline::verify::Tolerance;
use wasm_bindgen::JsValue;

use super::expected::{send, tolerance_of};
use super::state::*;
use super::{files, inputs};
use crate::widgets::*;

pub fn form(buffer: String, element: Element) -> AnyView {
    let key = StoredValue::new(buffer.clone());
    let refusal = RwSignal::new(String::new());
    let typed = StoredValue::new(String::new());
    let use_typed = move || {
        let loaded = Loaded::new(Origin::Typed(typed.get_value()), element);
        wasm_bindgen_futures::spawn_local(async move {
            match files::read(Role::Reference, key.get_value(), loaded).await {
                Ok(()) => app().dialog.set(None),
                Err(error) => refresh(refusal, error.0[0].to_string()),
            }
        });
    };
    let load = move |file| {
        files::load(Role::Reference, key.get_value(), element, file);
        app().dialog.set(None);
    };
    let label = format!("Load the expected values of {buffer}");
    row(
        "form",
        vec![
            super::typing::values(element, typed, refusal),
            row(
                "actions",
                vec![
                    button("Use these values", "", use_typed),
                    file_button("Load a file", label, load),
                ],
            ),
            prose(
                "hint",
                "Each run is compared with them, until you open another program. A file may be a \
                 table, JSON, NumPy, a PNG or raw bytes.",
            ),
        ],
    )
}

/// The strip under a card's title, while its output has a reference.
pub fn strip(buffer: StoredValue<String>) -> AnyView {
    let app = app();
    let mismatch = Memo::new(move |_| {
        app.results.with(|results| {
            let mut all = results.comparisons.iter();
            let own = all.find(|comparison| comparison.buffer == buffer.get_value());
            own.map(|comparison| comparison.mismatch.clone())
        })
    });
    live(move || {
        let name = buffer.get_value();
        let loaded = app.references.with(|all| all.get(&name).cloned())?;
        let (ty, is_read) = (loaded.element.ty(), loaded.data.is_some());
        let said = live(move || {
            Some(match mismatch.get().filter(|_| is_read) {
                Some(None) => prose("outcome met", "Matches your reference"),
                Some(Some(how)) => prose("outcome missed", &how),
                None => prose("outcome", "Not compared yet"),
            })
        });
        let mut parts = vec![said, inputs::file(Role::Reference, buffer, loaded)];
        if ty.holds(Scalar::F32) || ty.holds(Scalar::F16) {
            let fields = vec![
                text("span", "", "Tolerance"),
                tolerance_field(buffer, "relative", |tolerance| &mut tolerance.relative),
                tolerance_field(buffer, "absolute", |tolerance| &mut tolerance.absolute),
            ];
            parts.push(row("tolerances", fields));
        }
        let label = format!("Reference of {name}");
        Some(
            view! { <div class="reference" role="group" aria-label=label>{parts}</div> }.into_any(),
        )
    })
}

fn tolerance_field(
    buffer: StoredValue<String>,
    kind: &'static str,
    part: fn(&mut Tolerance) -> &mut f32,
) -> AnyView {
    let shown = move || {
        let number = *part(&mut tolerance_of(&buffer.get_value()));
        rounded(number.into(), 6)
    };
    let set = move |event| {
        let (name, field) = (
            buffer.get_value(),
            event_target::<web_sys::HtmlInputElement>(&event),
        );
        // Unlike `parseFloat`, this refuses what only begins as a number.
        let number = JsValue::from(field.value()).unchecked_into_f64() as f32;
        if number.is_finite() && number >= 0.0 {
            let mut tolerance = tolerance_of(&name);
            *part(&mut tolerance) = number;
            app().tolerances.update(|all| {
                all.retain(|(other, _)| *other != name);
                all.push((name, tolerance));
            });
            app().notice.set(None);
            send();
        } else {
            let refusal = "A tolerance is a number of 0 or more, such as `1e-4`.";
            app().notice.set(Some(refusal.into()));
        }
        field.set_value(&shown());
    };
    let field = view! { <input class="number" value=shown() on:change=set /> };
    element("label", "", vec![text("span", "", kind), field.into_any()])
}

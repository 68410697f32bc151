//! The box into which a buffer's values are typed.

use leptos::prelude::*;
use warpline::ir::Element;

use crate::widgets::*;

/// With why they were refused.
pub fn values(element: Element, typed: StoredValue<String>, refusal: RwSignal<String>) -> AnyView {
    let hint = if element == Element::Byte {
        "Type or paste text"
    } else {
        "Type or paste numbers, with spaces, commas or new lines between them"
    };
    let values = view! {
        <textarea
            rows="7"
            autofocus
            aria-label="Values"
            placeholder=hint
            on:input=move |event| typed.set_value(event_target_value(&event))
        />
    };
    let warning =
        move || refusal.with(|refusal| (!refusal.is_empty()).then(|| prose("warning", refusal)));
    row("contents", vec![values.into_any(), live(warning)])
}

//! A diagnostic, with buttons that lead to its lines and to the debugger.

use leptos::prelude::*;
use warpline::ir::Span;
use warpline::{Code, Diagnostic, Severity};
use wasm_bindgen::JsValue;

use super::state::*;
use crate::glue;
use crate::rpc::to_js;
use crate::widgets::*;

pub fn problem(diagnostic: &Diagnostic) -> AnyView {
    let mut lines = vec![prose("", &diagnostic.message)];
    lines.extend(diagnostic.hint.iter().map(|hint| prose("hint", hint)));
    let mut spans: Vec<_> = diagnostic
        .span
        .into_iter()
        .chain(diagnostic.related.iter().map(|(span, _)| *span))
        .collect();
    spans.dedup_by_key(|span| line_of(*span));
    let class = match diagnostic.severity {
        Severity::Error => "problem error",
        Severity::Note if diagnostic.code == Code::WideBound => "problem advice",
        Severity::Note => "problem note",
    };
    // Once a run has ended, all that is listed comes from it.
    let is_from_run = app().report.with(Option::is_some) && diagnostic.span.is_some();
    let debug = (is_from_run && has_invocation(diagnostic.code))
        .then(|| debug_button("finding", to_js(diagnostic)));
    row(
        class,
        vec![
            row("said", lines),
            row(
                "actions",
                spans.into_iter().map(place).chain(debug).collect(),
            ),
        ],
    )
}

/// Whether a finding of this kind is the doing of some invocation.
fn has_invocation(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        Race | Failed
            | EndlessLoop
            | OutOfBounds
            | DivisionByZero
            | UnwrittenRead
            | NotFinite
            | UndefinedValue
    )
}

pub fn debug_button(kind: &'static str, detail: JsValue) -> AnyView {
    button("Debug this", "Open the debugger at its cause", move || {
        glue::studio(kind, &detail)
    })
}

pub fn line_of(span: Span) -> usize {
    let is_line_end = |unit: &u16| *unit == u16::from(b'\n');
    app().source.with_untracked(|source| {
        1 + source
            .encode_utf16()
            .take(span.start as usize)
            .filter(is_line_end)
            .count()
    })
}

pub fn place(span: Span) -> AnyView {
    view! {
        <button type="button" class="place" on:click=move |_| panes().select(span.start, span.end)>
            {format!("Line {}", line_of(span))}
        </button>
    }
    .into_any()
}

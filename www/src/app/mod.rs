//! The page. It holds no compiler logic: `session` asks the workers, and the other modules show
//! what they said.

mod buffer;
mod chart;
mod dialogs;
mod documents;
mod drafts;
mod editor;
mod expected;
mod files;
mod header;
mod inputs;
mod library;
mod problem;
mod reference;
mod results;
mod session;
mod shown;
mod state;
mod status;
mod typing;
mod verdict;

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use self::state::{app, internals};
use crate::glue;
use crate::protocol::{Demand, Pane};
use crate::widgets::{button, dropped, live, prose, row, splitter};

pub fn start() {
    std::panic::set_hook(Box::new(|panic| glue::report_crash(&panic.to_string())));
    // Both start loading while the page is drawn.
    internals().editing.start();
    internals().running.start();
    leptos::mount::mount_to_body(page);
}

fn page() -> impl IntoView {
    let app = app();
    let (columns, rows) = (RwSignal::new(52.0_f64), RwSignal::new(52.0_f64));
    listen();
    let (source, output) = editor::panes_of_code();
    Effect::new(move || {
        if app.pane.get() == Pane::Graph {
            glue::studio("graph", &JsValue::NULL);
            columns.set(columns.get_untracked().min(34.0));
            rows.set(rows.get_untracked().max(62.0));
        }
    });
    let shares = move || {
        format!(
            "--columns: {}%; --rows: {}%",
            columns.get() as u32,
            rows.get() as u32
        )
    };
    view! {
        <div class="page" class:embedded=app.is_embedded style=shares>
            {header::header()}
            {notices()}
            {row("lesson", Vec::new())}
            <main>
                {row("upper", vec![source, splitter("Width of the source", true, columns), output])}
                {splitter("Height of the code", false, rows)}
                <section class="lower" aria-label="Results">
                    {status::status()}
                    {bench()}
                </section>
            </main>
            {dialogs::dialog()}
        </div>
    }
}

fn bench() -> AnyView {
    row(
        "bench",
        vec![
            inputs::inputs(),
            results::results(),
            row("debugger", Vec::new()),
        ],
    )
}

fn listen() {
    window_event_listener(ev::hashchange, |_| documents::follow_address());
    window_event_listener(ev::dragover, |event| event.prevent_default());
    window_event_listener(ev::drop, |event| {
        if let Some(file) = dropped(&event) {
            files::open_or_load(file)
        }
    });
    window_event_listener(ev::beforeunload, |event| {
        if app().is_unsaved.get_untracked() {
            event.prevent_default();
        }
    });
    window_event_listener(ev::keydown, |event| {
        match (event.ctrl_key() || event.meta_key(), &*event.code()) {
            (true, "Enter" | "NumpadEnter") => session::start(Demand::Run),
            (true, "KeyK") => app()
                .dialog
                .set(Some(state::Dialog::Library(String::new()))),
            (true, "KeyS") => documents::download_source(),
            (false, "KeyF") if event.alt_key() && event.shift_key() => editor::format(),
            _ => return,
        }
        event.prevent_default();
    });
}

fn notices() -> AnyView {
    const UNSAVED: &str = "The browser's storage is full or turned off, so this program is not \
        being saved. Download it, or delete old drafts.";
    let app = app();
    let notice =
        |class, message: &str, action| row(class, vec![prose("sentence", message), action]);
    let said = live(move || {
        let dismiss = button("Dismiss", "", move || app.notice.set(None));
        Some(notice("notice", &app.notice.get()?, dismiss))
    });
    let unsaved = live(move || {
        let download = button("Download", "", documents::download_source);
        app.is_unsaved
            .get()
            .then(|| notice("notice grave", UNSAVED, download))
    });
    let update = live(move || {
        let update = app.update.get()?;
        let reload = button("Reload", "", move || _ = update.call0(&update));
        Some(notice(
            "notice",
            "A new version of Warpline is ready.",
            reload,
        ))
    });
    view! { <div role="alert">{vec![said, unsaved, update]}</div> }.into_any()
}

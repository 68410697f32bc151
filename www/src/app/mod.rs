//! The page. It holds no compiler logic: `session` asks the workers, and the other modules show what they said.

mod buffer;
mod chart;
mod dialogs;
mod documents;
mod drafts;
mod editor;
mod files;
mod header;
mod inputs;
mod library;
mod results;
mod session;
mod state;
mod status;

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use self::state::{app, backstage};
use crate::glue;
use crate::protocol::{Pane, Urge};
use crate::widgets::{button, dropped, live, prose, row, splitter};

pub fn start() {
    // Both start loading while the page is drawn.
    backstage().editing.start();
    backstage().running.start();
    leptos::mount::mount_to_body(page);
}

fn page() -> impl IntoView {
    let (app, columns, rows) = (app(), RwSignal::new(52.0_f64), RwSignal::new(52.0_f64));
    listen();
    let (source, output) = editor::panes_of_code();
    Effect::new(move || {
        if app.pane.get() == Pane::Graph {
            glue::studio("graph", &JsValue::NULL);
            columns.set(columns.get_untracked().min(34.0));
            rows.set(rows.get_untracked().max(62.0));
        }
    });
    let shares = move || format!("--columns: {}%; --rows: {}%", columns.get() as u32, rows.get() as u32);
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
                    {row("bench", vec![inputs::inputs(), results::results(), row("debugger", Vec::new())])}
                </section>
            </main>
            {dialogs::dialog()}
        </div>
    }
}

fn listen() {
    window_event_listener(ev::hashchange, |_| documents::follow_address());
    window_event_listener(ev::dragover, |event| event.prevent_default());
    window_event_listener(ev::drop, |event| dropped(&event).into_iter().for_each(files::open_or_load));
    window_event_listener(ev::beforeunload, |event| {
        if app().is_unsaved.get_untracked() {
            event.prevent_default();
        }
    });
    window_event_listener(ev::keydown, |event| {
        match (event.ctrl_key() || event.meta_key(), &*event.code()) {
            (true, "Enter" | "NumpadEnter") => session::start(Urge::Run),
            (true, "KeyK") => app().dialog.set(Some(state::Dialog::Library(String::new()))),
            (true, "KeyS") => documents::download_source(),
            (false, "KeyF") if event.alt_key() && event.shift_key() => editor::format(),
            _ => return,
        }
        event.prevent_default();
    });
}

fn notices() -> AnyView {
    const UNSAVED: &str = "The browser's storage is full or turned off, so this program is not being saved. Download it, or delete old drafts.";
    let app = app();
    let notice = |class, message: &str, action| row(class, vec![prose("sentence", message), action]);
    view! {
        <div role="alert">
            {live(move || app.notice.get().map(|message| notice("notice", &message, button("Dismiss", "", move || app.notice.set(None)))))}
            {live(move || app.is_unsaved.get().then(|| notice("notice grave", UNSAVED, button("Download", "", documents::download_source))))}
            {live(move || {
                let reload = move || app.update.get_untracked().iter().for_each(|update| _ = update.call0(update));
                app.update.with(Option::is_some).then(|| notice("notice", "A new version of Warpline is ready.", button("Reload", "", reload)))
            })}
        </div>
    }
    .into_any()
}

//! The top of the page: the program's name, the ways to another, sharing, and Run.

use leptos::prelude::*;

use super::state::*;
use super::{documents, session};
use crate::glue;
use crate::protocol::{Demand, Tools};
use crate::rpc::Bytes;
use crate::widgets::{button, live, prose, row};

pub fn header() -> AnyView {
    let app = app();
    let show = move |dialog: Dialog| move || app.dialog.set(Some(dialog.clone()));
    let rename = move |event| {
        app.title.set(
            Some(event_target_value(&event))
                .filter(|name| !name.trim().is_empty())
                .unwrap_or("Untitled".into()),
        );
        documents::save();
    };
    Effect::new(move || {
        document().set_title(&app.title.with(|title| {
            if title.is_empty() {
                "Warpline".into()
            } else {
                format!("{title} · Warpline")
            }
        }))
    });
    let pop_out = || {
        attempt(async {
            let address = documents::share().await?;
            let _ = window().open_with_url_and_target(&address, "_blank");
            Ok(())
        });
    };
    view! {
        <header>
            <h1><span class="logo" />"Warpline"</h1>
            <input
                class="title"
                aria-label="Name of the program"
                spellcheck="false"
                prop:value=app.title
                on:change=rename
            />
            <nav aria-label="Programs">
                {vec![
                    button("Examples", "", show(Dialog::Examples)),
                    button("Library", "Ctrl+K", show(Dialog::Library(String::new()))),
                    button("Drafts", "", show(Dialog::Drafts)),
                ]}
            </nav>
            {row("pop-out", vec![button("Open in Warpline", "", pop_out)])}
            {share()}
            <button
                type="button"
                class="primary"
                data-testid="run"
                title="Ctrl+Enter"
                on:click=|_| session::start(Demand::Run)
            >
                "Run"
            </button>
        </header>
    }
    .into_any()
}

fn share() -> AnyView {
    let (address, said) = (RwSignal::new(None::<String>), RwSignal::new(""));
    let copy = move |text: String, done: &'static str| {
        wasm_bindgen_futures::spawn_local(async move {
            let is_copied = wasm_bindgen_futures::JsFuture::from(glue::copy_text(&text))
                .await
                .is_ok();
            said.set(if is_copied {
                done
            } else {
                "Copy the link from here."
            });
        });
    };
    let open = move |_| {
        attempt(async move {
            let link = documents::share().await?;
            copy(
                link.clone(),
                "The link is copied. It holds the whole program, and needs no server.",
            );
            address.set(Some(link));
            Ok(())
        });
    };
    // Anything else that the user does puts the panel away.
    window_event_listener(leptos::ev::pointerdown, move |event| {
        if event_target::<web_sys::Element>(&event)
            .closest(".share")
            .ok()
            .flatten()
            .is_none()
        {
            refresh(address, None);
        }
    });
    window_event_listener(leptos::ev::keydown, move |event| {
        if event.key() == "Escape" {
            refresh(address, None);
        }
    });
    let panel = move || {
        let link = address.get()?;
        let source = link.replace('&', "&amp;") + "&amp;embed=1";
        let layout = r#"width="100%" height="560" style="border: 0""#;
        let frame = format!(r#"<iframe src="{source}" title="Warpline" {layout}></iframe>"#);
        let files: Vec<String> = session::data()
            .into_iter()
            .map(|file| file.buffer)
            .collect();
        let select_all = |event: leptos::ev::FocusEvent| {
            event_target::<web_sys::HtmlInputElement>(&event).select()
        };
        let mut parts = vec![
            view! { <input readonly aria-label="Link" prop:value=link on:focus=select_all /> }
                .into_any(),
            live(move || Some(prose("hint", said.get()))),
        ];
        parts.extend((!files.is_empty()).then(|| {
            prose(
                "warning",
                &format!(
                    "The files that you loaded into `{}` are left out.",
                    files.join("`, `")
                ),
            )
        }));
        parts.push(row(
            "actions",
            vec![
                button(
                    "Copy embed code",
                    "An iframe for a blog or a manual",
                    move || copy(frame.clone(), "The embed code is copied."),
                ),
                button(
                    "Export HTML",
                    "One file that runs the program with plain WebGPU",
                    export,
                ),
                button("Download source", "Ctrl+S", documents::download_source),
            ],
        ));
        Some(row("panel", parts))
    };
    view! {
        <div class="share">
            <button type="button" data-testid="share" on:click=open>"Share"</button>
            {live(panel)}
        </div>
    }
    .into_any()
}

fn export() {
    attempt(async {
        let data = session::all_data().await?;
        if !session::data().is_empty() {
            app().notice.set(Some(
                "The exported page holds the data of the files that you loaded.".into(),
            ));
        }
        let page: Bytes = tools(Tools::Html(session::job(Demand::Run), data)).await?;
        glue::download(&documents::file_name("html"), &page.0);
        Ok(())
    });
}

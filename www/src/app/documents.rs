//! Opening and saving. What is opened becomes a draft of its own at its first edit, so it never
//! replaces another.

use js_sys::Uint8Array;
use leptos::prelude::*;
use warpline::export::Target;
use warpline::ir::View;
use warpline::link::Link;
use warpline::{Code, Diagnostic, Level, Result};
use wasm_bindgen::JsValue;

use super::drafts::Draft;
use super::session;
use super::state::*;
use crate::glue;
use crate::protocol::*;
use crate::rpc::Bytes;

const FIRST_EXAMPLE: &str = include_str!("../../../examples/ripples.warp");
const EXAMPLE: &str = "#example=";

pub struct PaneEntry {
    pub pane: Pane,
    /// Its name in a link.
    key: &'static str,
    pub title: &'static str,
    /// How the name of its file ends.
    pub ending: &'static str,
}

const fn entry(
    pane: Pane,
    key: &'static str,
    title: &'static str,
    ending: &'static str,
) -> PaneEntry {
    PaneEntry {
        pane,
        key,
        title,
        ending,
    }
}

pub const PANES: [PaneEntry; 8] = [
    entry(Pane::Wgsl, "wgsl", "WGSL", "wgsl"),
    entry(Pane::Naga(Target::Spirv), "spirv", "SPIR-V", "spv"),
    entry(Pane::Naga(Target::Msl), "msl", "MSL", "metal"),
    entry(Pane::Naga(Target::Hlsl), "hlsl", "HLSL", "hlsl"),
    entry(Pane::Naga(Target::Glsl), "glsl", "GLSL", "comp"),
    entry(Pane::Vir0, "vir0", "VIR0", "vir"),
    entry(Pane::Passes, "passes", "Passes", "diff"),
    entry(Pane::Graph, "graph", "Graph", "wgsl"),
];
pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

/// Puts a program on the page, with nothing left of the one before. `fragment` is the address that
/// stands for it.
pub fn open(title: &str, source: &str, fragment: &str) {
    let app = app();
    let kept = || {
        window().confirm_with_message("This program could not be saved. Open another, and lose it?")
            == Ok(false)
    };
    if app.is_unsaved.get_untracked() && kept() {
        return;
    }
    internals().draft.take();
    internals().is_run_of_another.set(true);
    set_fragment(fragment);
    app.source.set(panes().open(source));
    app.title.set(title.into());
    app.is_unsaved.set(false);
    app.dialog.set(None);
    app.playing.set(None);
    glue::notify("open", &JsValue::NULL);
    app.signature.set(Default::default());
    app.params.set(Default::default());
    app.views.set(Default::default());
    app.files.set(Default::default());
    super::expected::forget();
    app.results.set(Results::default());
    app.phase.set(Phase::Ready);
    session::compile();
}

pub fn open_draft(draft: Draft) {
    open(&draft.name, &draft.source, "");
    if !app().is_unsaved.get_untracked() {
        draft.remember();
        internals().draft.replace(Some(draft));
    }
}

pub fn open_example(example: &Example) {
    open(
        example.description.lines().next().unwrap_or(&example.name),
        &example.source,
        &format!("{EXAMPLE}{}", example.name),
    );
}

/// Opens anything that Warpline reads: text, a link, or a vyre file in any form.
pub fn import(title: String, file: Uint8Array) {
    attempt(async move {
        let text: String = tools(Tools::Import(Bytes(file))).await?;
        open(&title, &text, "");
        save();
        Ok(())
    });
}

/// Opens what the address names. Without anything there, or if that fails, a page that is still
/// empty gets the draft.
pub fn follow_address() {
    attempt(async {
        let followed = follow(window().location().hash().unwrap_or_default()).await;
        if !matches!(followed, Ok(true)) && app().title.with_untracked(String::is_empty) {
            match Draft::resume() {
                Some(draft) => open_draft(draft),
                None => open(
                    FIRST_EXAMPLE
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .trim_start_matches("// "),
                    FIRST_EXAMPLE,
                    "",
                ),
            }
        }
        followed.map(drop)
    });
}

pub async fn follow(fragment: String) -> Result<bool> {
    let editing = &internals().editing;
    if let Some(name) = fragment.strip_prefix(EXAMPLE) {
        let examples: Vec<Example> = editing.call(&Engine::Examples).await?;
        open_example(
            examples
                .iter()
                .find(|example| example.name == name)
                .ok_or_else(|| {
                    Diagnostic::error(Code::DamagedFile, "this link names no example of ours")
                })?,
        );
    } else if fragment.len() > 1 {
        let link: Option<Link> = editing.call(&Engine::ReadLink(fragment.clone())).await?;
        let link = link.ok_or_else(|| {
            Diagnostic::error(
                Code::DamagedFile,
                "this link is cut off, or is not one of Warpline's",
            )
        })?;
        open(
            "Shared program",
            &link.source,
            &fragment[fragment.find('#').unwrap_or(0)..],
        );
        for (key, value) in &link.view {
            restore(&decoded(key), decoded(value));
        }
    }
    Ok(fragment.len() > 1)
}

fn decoded(text: &str) -> String {
    js_sys::decode_uri_component(text).map_or_else(|_| text.into(), String::from)
}

/// Applies one setting of a link. Those that it does not know are from a newer page, and are passed
/// over.
fn restore(key: &str, value: String) {
    let app = app();
    let is_named = |&level: &Level| (level as u8).to_string() == value;
    match key.split_once('.').unwrap_or((key, "")) {
        ("title", _) if !value.is_empty() => app.title.set(value),
        ("embed", _) => app.is_embedded.set(true),
        ("O", _) if let Some(level) = LEVELS.into_iter().find(is_named) => app.level.set(level),
        ("tab", _) if let Some(entry) = PANES.iter().find(|entry| entry.key == value) => {
            app.pane.set(entry.pane)
        }
        // A link may not turn the check off: that is what keeps an endless program off the GPU.
        ("on", _) if value == "cpu" => app.mode.set(Mode::Cpu),
        ("set", name) => app
            .params
            .update(|params| _ = params.insert(name.into(), value)),
        ("view", name) => app.views.update(|views| {
            views.extend(
                View::ALL
                    .into_iter()
                    .filter(|view| view.name() == value)
                    .map(|view| (name.into(), view)),
            )
        }),
        ("debug", _) => glue::studio("position", &value.into()),
        ("without", _) => app.notice.set(Some(format!(
            "This program was shared without the files that were loaded into `{value}`, so it runs \
             on its sample data."
        ))),
        _ => {}
    }
}

/// The address of the program as it stands, which also becomes that of the page.
pub async fn share() -> Result<String> {
    let app = app();
    let (pane, level) = (app.pane.get_untracked(), app.level.get_untracked());
    let files = session::data();
    let mut view: Vec<(String, String)> = Vec::new();
    view.extend(
        Some(app.title.get_untracked())
            .filter(|title| title != "Untitled")
            .map(|title| ("title".into(), title)),
    );
    view.extend(
        PANES[1..]
            .iter()
            .filter(|entry| entry.pane == pane)
            .map(|entry| ("tab".into(), entry.key.into())),
    );
    view.extend((level != Level::default()).then(|| ("O".into(), (level as u8).to_string())));
    view.extend((app.mode.get_untracked() == Mode::Cpu).then(|| ("on".into(), "cpu".into())));
    view.extend(
        app.params
            .get_untracked()
            .into_iter()
            .map(|(name, value)| (format!("set.{name}"), value)),
    );
    view.extend(
        app.views
            .get_untracked()
            .into_iter()
            .map(|(name, view)| (format!("view.{name}"), view.name().into())),
    );
    view.extend((!files.is_empty()).then(|| {
        (
            "without".into(),
            files
                .iter()
                .map(|file| &*file.buffer)
                .collect::<Vec<_>>()
                .join("`, `"),
        )
    }));
    view.extend(glue::debug_position().map(|position| ("debug".into(), position)));
    let encoded = |text: String| String::from(js_sys::encode_uri_component(&text));
    let view = view
        .into_iter()
        .map(|(key, value)| (encoded(key), encoded(value)))
        .collect();
    let fragment: String = tools(Tools::WriteLink(Link {
        source: app.source.get_untracked(),
        view,
    }))
    .await?;
    set_fragment(&fragment);
    Ok(address(&fragment))
}

fn address(fragment: &str) -> String {
    let address = window().location().href().unwrap_or_default();
    format!(
        "{}{fragment}",
        address.split('#').next().unwrap_or_default()
    )
}

fn set_fragment(fragment: &str) {
    if window().location().hash().is_ok_and(|now| now != fragment) {
        let _ = window().history().map(|history| {
            history.replace_state_with_url(&JsValue::NULL, "", Some(&address(fragment)))
        });
    }
}

/// Saves the program at once, since a crash gives no warning. The address no longer stands for it.
pub fn save() {
    let (app, mut draft) = (app(), internals().draft.borrow_mut());
    let saved = app
        .source
        .with_untracked(|source| Draft::save(draft.as_ref(), &app.title.get_untracked(), source));
    refresh(app.is_unsaved, saved.is_none());
    *draft = saved.or(draft.take());
    if !app.is_embedded.get_untracked() {
        set_fragment("");
    }
}

/// A name for a file, from the program's.
pub fn file_name(ending: &str) -> String {
    let title = app().title.get_untracked();
    let words: Vec<&str> = title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    format!(
        "{}.{ending}",
        if words.is_empty() {
            "program".into()
        } else {
            words.join("-").to_ascii_lowercase()
        }
    )
}

pub fn download_source() {
    glue::download(
        &file_name("warp"),
        &app().source.get_untracked().as_bytes().into(),
    );
}

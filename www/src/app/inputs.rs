//! The program's params and input buffers.

use leptos::prelude::*;
use warpline::editor::Slider;
use warpline::ir::{Element, Scalar};

use super::state::*;
use super::{files, session};
use crate::widgets::*;

pub fn inputs() -> AnyView {
    live(|| {
        let signature = app().signature.get();
        let fields: Vec<AnyView> =
            signature.params.into_iter().map(param).chain(signature.inputs.into_iter().map(input)).collect();
        (!fields.is_empty())
            .then(|| view! { <section class="inputs" aria-label="Inputs">{fields}</section> }.into_any())
    })
}

fn param(Slider { name, scalar, default, range }: Slider) -> AnyView {
    let (app, key) = (app(), StoredValue::new(name.clone()));
    let value = Memo::new(move |_| {
        let key = key.get_value();
        let is_from_image = app.files.with(|files| files.values().any(|file| file.size.is_some()))
            && ["width", "height"].contains(&&*key);
        let used = || {
            app.results.with(|results| results.params.iter().find(|param| param.0 == key).map(|param| param.1.clone()))
        };
        app.params
            .with(|params| params.get(&key).cloned())
            .or_else(|| default.clone())
            .filter(|_| !is_from_image)
            .or_else(used)
            .unwrap_or_default()
    });
    let set = move |value: String| {
        app.params.update(|params| {
            _ = if value.trim().is_empty() {
                params.remove(&key.get_value())
            } else {
                params.insert(key.get_value(), value)
            }
        });
        session::rerun();
    };
    let field = match scalar {
        Scalar::Bool => view! { <input type="checkbox" prop:checked=move || value.get() == "true" on:change=move |event| set(event_target_checked(&event).to_string()) /> }.into_any(),
        _ => view! { <input class="number" inputmode="decimal" prop:value=value on:change=move |event| set(event_target_value(&event)) /> }.into_any(),
    };
    let slider = range.map(|(low, high)| {
        let step = if scalar == Scalar::F32 { "any" } else { "1" };
        let slide = move |event| set(rounded(parsed(&event_target_value(&event)), 4));
        view! { <input type="range" aria-label=format!("{name} slider") min=rounded(low, 9) max=rounded(high, 9) step=step prop:value=value on:input=slide /> }.into_any()
    });
    let toggle = move || {
        app.playing.update(|playing| *playing = playing.xor(Some(session::clock() - parsed(&value.get_untracked()))));
        session::rerun();
    };
    let play = (name == "time" && scalar == Scalar::F32 && range.is_none())
        .then(|| live(move || Some(button(if app.playing.get().is_some() { "Pause" } else { "Play" }, "", toggle))));
    let head = element("label", "head", vec![text("code", "name", name), field]);
    row("field", [head].into_iter().chain(slider).chain(play).collect())
}

fn input((name, element): (String, Element)) -> AnyView {
    let (app, key) = (app(), StoredValue::new(name.clone()));
    let load = move |file, column| files::load(key.get_value(), element, file, column);
    let source = live(move || {
        let Some(loaded) =
            app.files.with(|files| files.get(&key.get_value()).cloned()).filter(|loaded| loaded.element == element)
        else {
            let choose = file_button("Load a file", format!("Load a file into {}", key.get_value()), move |file| {
                load(file, None)
            });
            return Some(row(
                "actions",
                vec![
                    choose,
                    button("Fill", "Type or generate its data", move || {
                        app.dialog.set(Some(Dialog::Fill(key.get_value())))
                    }),
                ],
            ));
        };
        let count =
            loaded.data.as_ref().map_or("not loaded".into(), |data| grouped(data.length() as usize / element.bytes()));
        let mut parts = vec![
            text("span", "file", format!("{} · {count}", loaded.file.name())),
            button("Remove", "Go back to the sample data", move || files::unload(&key.get_value())),
        ];
        if loaded.columns.len() > 1 {
            let chosen =
                loaded.columns.iter().position(|column| Some(column) == loaded.column.as_ref()).map_or(0, |at| at + 1);
            let choices = ["All columns".into()].into_iter().chain(loaded.columns.clone()).collect();
            let choose =
                move |at: usize| load(loaded.file.clone(), at.checked_sub(1).map(|at| loaded.columns[at].clone()));
            parts.push(select(format!("Column for {}", key.get_value()), choices, move || chosen, choose));
        }
        Some(row("actions", parts))
    });
    let head = row(
        "head",
        vec![
            text("code", "name", name),
            text("span", "kind", if element == Element::Byte { "bytes".into() } else { format!("{element}[]") }),
        ],
    );
    view! { <div class="field" on:drop=move |event| dropped(&event).into_iter().for_each(|file| load(file, None))>{head}{source}</div> }.into_any()
}

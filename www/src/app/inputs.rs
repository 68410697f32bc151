//! The program's params and input buffers.

use leptos::prelude::*;
use warpline::data::Choice;
use warpline::data::view::buffer_type;
use warpline::ir::{Element, Type};
use warpline::{BufferInfo, ParamInfo};

use super::state::*;
use super::{files, session};
use crate::widgets::*;

pub fn inputs() -> AnyView {
    live(|| {
        let signature = app().signature.get();
        let fields: Vec<AnyView> = signature
            .params
            .iter()
            .cloned()
            .map(param)
            .chain(signature.inputs().cloned().map(input))
            .collect();
        (!fields.is_empty()).then(|| {
            view! { <section class="inputs" aria-label="Inputs">{fields}</section> }.into_any()
        })
    })
}

fn param(
    ParamInfo {
        name,
        ty,
        default,
        range,
        is_axis,
        ..
    }: ParamInfo,
) -> AnyView {
    let (app, key) = (app(), StoredValue::new(name.clone()));
    let value = Memo::new(move |_| {
        let key = key.get_value();
        // The data may have given an axis another value than its default.
        let default = default
            .clone()
            .filter(|_| !is_axis || app.files.with(|files| files.is_empty()));
        let used = || {
            app.results.with(|results| {
                results
                    .params
                    .iter()
                    .find(|param| param.0 == key)
                    .map(|param| param.1.clone())
            })
        };
        app.params
            .with(|params| params.get(&key).cloned())
            .or(default)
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
    let field = match ty {
        Type::BOOL => view! {
            <input type="checkbox"
                prop:checked=move || value.get() == "true"
                on:change=move |event| set(event_target_checked(&event).to_string()) />
        }
        .into_any(),
        _ if !ty.is_scalar() => view! {
            <input class="number several" title=ty.to_string() spellcheck="false" prop:value=value
                on:change=move |event| set(event_target_value(&event)) />
        }
        .into_any(),
        _ => view! {
            <input class="number" inputmode="decimal" prop:value=value
                on:change=move |event| set(event_target_value(&event)) />
        }
        .into_any(),
    };
    let slider = range.map(|(low, high)| {
        let step = if ty.scalar.is_float() { "any" } else { "1" };
        let slide = move |event| set(rounded(parsed(&event_target_value(&event)), 4));
        view! {
            <input
                type="range"
                aria-label=format!("{name} slider")
                min=rounded(low, 9)
                max=rounded(high, 9)
                step=step
                prop:value=value
                on:input=slide
            />
        }
        .into_any()
    });
    let toggle = move || {
        app.playing.update(|playing| {
            *playing = playing.xor(Some(session::clock() - parsed(&value.get_untracked())))
        });
        session::rerun();
    };
    let play = (name == "time" && ty == Type::F32 && range.is_none()).then(|| {
        live(move || {
            Some(button(
                if app.playing.get().is_some() {
                    "Pause"
                } else {
                    "Play"
                },
                "",
                toggle,
            ))
        })
    });
    let head = element("label", "head", vec![text("code", "name", name), field]);
    row(
        "field",
        [head].into_iter().chain(slider).chain(play).collect(),
    )
}

fn input(BufferInfo { name, element, .. }: BufferInfo) -> AnyView {
    let key = StoredValue::new(name.clone());
    let load = move |file| files::load(Role::Input, key.get_value(), element, file);
    let source = live(move || {
        let name = key.get_value();
        Some(match app().files.with(|files| files.get(&name).cloned()) {
            Some(loaded) if loaded.element == element => file(Role::Input, key, loaded),
            _ => {
                let choose = file_button("Load a file", format!("Load a file into {name}"), load);
                let fill = move || app().dialog.set(Some(Dialog::Fill(key.get_value())));
                row(
                    "actions",
                    vec![choose, button("Fill", "Type or generate its data", fill)],
                )
            }
        })
    });
    let kind = if element == Element::Byte {
        "bytes".into()
    } else {
        buffer_type(element, "")
    };
    let head = row(
        "head",
        vec![text("code", "name", name), text("span", "kind", kind)],
    );
    let on_drop = move |event| {
        if let Some(file) = dropped(&event) {
            load(file);
        }
    };
    view! { <div class="field" on:drop=on_drop>{head}{source}</div> }.into_any()
}

/// What was read from a file, and what there is to choose about it.
pub fn file(role: Role, buffer: StoredValue<String>, loaded: Loaded) -> AnyView {
    let mut said = vec![text("span", "", loaded.name()), prose("", &loaded.summary)];
    said.extend(loaded.loss.iter().map(|loss| prose("warning", loss)));
    let mut parts = vec![row("file", said)];
    for question in loaded.questions {
        let kind = question[0].option();
        let title = kind[..1].to_uppercase() + &kind[1..];
        let chosen = question
            .iter()
            .position(|choice| loaded.choices.has(choice))
            .map_or(0, |at| at + 1);
        let labels = [format!("{title}…")]
            .into_iter()
            .chain(question.iter().map(Choice::label))
            .collect();
        let choose = move |at: usize| {
            if let Some(at) = at.checked_sub(1) {
                files::choose(role, buffer.get_value(), question[at].clone());
            }
        };
        parts.push(select(
            format!("{title} for {}", buffer.get_value()),
            labels,
            move || chosen,
            choose,
        ));
    }
    let effect = match role {
        Role::Input => "Go back to the sample data",
        Role::Reference => "Stop comparing with it",
    };
    parts.push(button("Remove", effect, move || {
        files::unload(role, &buffer.get_value())
    }));
    row("actions", parts)
}

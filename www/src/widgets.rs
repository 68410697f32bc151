//! Small parts that several panes use.

use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;
use warpline::syntax;
use wasm_bindgen::JsCast;

/// One shape for every button keeps the page's code small.
pub fn button(label: &'static str, title: &'static str, press: impl Fn() + 'static) -> AnyView {
    fn boxed(label: &'static str, title: &'static str, press: Box<dyn Fn()>) -> AnyView {
        view! {
            <button
                type="button"
                title=(!title.is_empty()).then_some(title)
                on:click=move |_| press()
            >
                {label}
            </button>
        }
        .into_any()
    }
    boxed(label, title, Box::new(press))
}

/// A view that is made again whenever a signal that it reads changes.
pub fn live(make: impl Fn() -> Option<AnyView> + Send + Sync + 'static) -> AnyView {
    fn boxed(make: Box<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
        (move || make()).into_any()
    }
    boxed(Box::new(make))
}

/// An element with a class and children.
pub fn element(tag: &'static str, class: &'static str, children: Vec<AnyView>) -> AnyView {
    leptos::html::custom(tag)
        .class((!class.is_empty()).then_some(class))
        .child(children)
        .into_any()
}

pub fn row(class: &'static str, children: Vec<AnyView>) -> AnyView {
    element("div", class, children)
}

pub fn text(tag: &'static str, class: &'static str, text: impl Into<String>) -> AnyView {
    element(tag, class, vec![text.into().into_any()])
}

/// A sentence in which backticks mark code.
pub fn prose(class: &'static str, sentence: &str) -> AnyView {
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 {
            text("code", "", part)
        } else {
            part.to_string().into_any()
        }
    };
    element(
        "p",
        class,
        sentence.split('`').enumerate().map(part).collect(),
    )
}

pub fn code(source: &str) -> AnyView {
    const CLASSES: [&str; 8] = [
        "hl-comment",
        "hl-keyword",
        "hl-type",
        "hl-number",
        "hl-string",
        "hl-builtin",
        "hl-function",
        "hl-attribute",
    ];
    let (mut parts, mut end) = (Vec::new(), 0);
    for (span, colour) in syntax::highlight(source) {
        parts.extend([
            source[end..span.start as usize].to_string().into_any(),
            text("span", CLASSES[colour as usize], &source[span.range()]),
        ]);
        end = span.end as usize;
    }
    parts.push(source[end..].to_string().into_any());
    element("pre", "code", parts)
}

/// A button with a title and a line of detail, in a list.
pub fn entry(title: &str, detail: &str, press: impl Fn() + 'static) -> AnyView {
    fn boxed(parts: Vec<AnyView>, press: Box<dyn Fn()>) -> AnyView {
        view! { <button type="button" class="entry" on:click=move |_| press()>{parts}</button> }
            .into_any()
    }
    boxed(
        vec![
            text("strong", "", title),
            text("span", "", detail.replace('`', "")),
        ],
        Box::new(press),
    )
}

/// A drop-down list. `chosen` gives the position of its current choice.
pub fn select(
    label: String,
    choices: Vec<String>,
    chosen: impl Fn() -> usize + Send + Sync + 'static,
    choose: impl Fn(usize) + 'static,
) -> AnyView {
    fn boxed(
        label: String,
        choices: Vec<String>,
        chosen: Signal<usize>,
        choose: Box<dyn Fn(usize)>,
    ) -> AnyView {
        let options: Vec<_> = choices
            .into_iter()
            .enumerate()
            .map(|(at, choice)| {
                view! {
                    <option prop:selected=move || chosen.get() == at>{choice}</option>
                }
            })
            .collect();
        let on_change = move |event| {
            choose(event_target::<web_sys::HtmlSelectElement>(&event).selected_index() as usize)
        };
        view! { <select aria-label=label on:change=on_change>{options}</select> }.into_any()
    }
    boxed(label, choices, Signal::derive(chosen), Box::new(choose))
}

/// A row of choices of which one is pressed.
pub fn tabs(
    label: String,
    choices: Vec<&'static str>,
    chosen: impl Fn() -> usize + Send + Sync + 'static,
    choose: impl Fn(usize) + 'static,
) -> AnyView {
    fn boxed(
        label: String,
        choices: Vec<&'static str>,
        chosen: Signal<usize>,
        choose: std::rc::Rc<dyn Fn(usize)>,
    ) -> AnyView {
        let tab = |(at, choice): (usize, &'static str)| {
            let choose = choose.clone();
            view! {
                <button
                    type="button"
                    aria-pressed=move || (chosen.get() == at).to_string()
                    on:click=move |_| choose(at)
                >
                    {choice}
                </button>
            }
        };
        let tabs: Vec<_> = choices.into_iter().enumerate().map(tab).collect();
        view! { <div class="tabs" role="group" aria-label=label>{tabs}</div> }.into_any()
    }
    boxed(
        label,
        choices,
        Signal::derive(chosen),
        std::rc::Rc::new(choose),
    )
}

/// A button that opens the browser's file chooser.
pub fn file_button(
    label: &'static str,
    name: String,
    take: impl Fn(web_sys::File) + 'static,
) -> AnyView {
    let on_change = move |event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        if let Some(file) = input.files().and_then(|files| files.get(0)) {
            take(file);
        }
        input.set_value("");
    };
    view! {
        <label class="button">
            {label}
            <input type="file" class="unseen" aria-label=name on:change=on_change />
        </label>
    }
    .into_any()
}

/// The file of a drop, which no outer element will then see.
pub fn dropped(event: &web_sys::DragEvent) -> Option<web_sys::File> {
    let file = event.data_transfer()?.files()?.get(0)?;
    event.prevent_default();
    event.stop_propagation();
    Some(file)
}

/// A handle between two panes. `share` is the first one's part of their parent, in percent.
pub fn splitter(label: &'static str, is_upright: bool, share: RwSignal<f64>) -> AnyView {
    let handle = |event: &PointerEvent| {
        event
            .current_target()
            .and_then(|target| target.dyn_into::<web_sys::Element>().ok())
    };
    let on_down = move |event: PointerEvent| {
        if let Some(handle) = handle(&event) {
            _ = handle.set_pointer_capture(event.pointer_id());
        }
    };
    let on_move = move |event: PointerEvent| {
        if let Some(parent) = handle(&event)
            .filter(|handle| handle.has_pointer_capture(event.pointer_id()))
            .and_then(|handle| handle.parent_element())
        {
            let area = parent.get_bounding_client_rect();
            let along = if is_upright {
                (f64::from(event.client_x()) - area.left()) / area.width()
            } else {
                (f64::from(event.client_y()) - area.top()) / area.height()
            };
            share.set((along * 100.0).clamp(10.0, 90.0));
        }
    };
    let on_key = move |event: KeyboardEvent| match &*event.key() {
        "ArrowLeft" | "ArrowUp" => share.set((share.get() - 4.0).max(10.0)),
        "ArrowRight" | "ArrowDown" => share.set((share.get() + 4.0).min(90.0)),
        _ => {}
    };
    view! {
        <div
            class="splitter"
            role="separator"
            tabindex="0"
            aria-label=label
            aria-orientation=if is_upright { "vertical" } else { "horizontal" }
            aria-valuenow=move || (share.get() as u32).to_string()
            on:pointerdown=on_down
            on:pointermove=on_move
            on:keydown=on_key
        />
    }
    .into_any()
}

/// A count with its thousands set apart.
pub fn grouped(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

/// A number to a few digits. The browser does the work, which spares the page Rust's float
/// printing.
pub fn rounded(number: f64, digits: u8) -> String {
    let is_whole = number.fract() == 0.0 && number.abs() < 1e10;
    let near = if is_whole {
        number
    } else {
        js_sys::Number::from(number)
            .to_precision(digits)
            .map_or(number, |text| parsed(&String::from(text)))
    };
    js_sys::Number::from(near)
        .to_string_with_radix(10)
        .map(String::from)
        .unwrap_or_default()
}

pub fn parsed(text: &str) -> f64 {
    js_sys::parse_float(text)
}

//! One output buffer, in the view that the user chooses.

use leptos::html::{Canvas, Div};
use leptos::prelude::*;
use warpline::data::view::{Heading, Rows, buffer_type, fields};
use warpline::ir::value::shape_text;
use warpline::ir::{Element, View};
use wasm_bindgen::prelude::*;

use super::shown::Shown;
use super::state::*;
use super::{chart, files, reference};
use crate::glue;
use crate::protocol::{Buffer, Look, Picture};
use crate::widgets::*;

const TITLES: [&str; 7] = [
    "Table",
    "Hex",
    "Text",
    "Plot",
    "Histogram",
    "Heat map",
    "Image",
];
/// Each one's title, and the ending that names its format.
const DOWNLOADS: [(&str, &str); 7] = [
    ("CSV", "csv"),
    ("TSV", "tsv"),
    ("JSON", "json"),
    ("NumPy", "npy"),
    ("PNG", "png"),
    ("Text", "txt"),
    ("Raw bytes", "bin"),
];
/// The style sheet's row height, heading height and character width, and the tallest element that
/// every browser can scroll.
const ROW: usize = 20;
const HEADING_ROWS: usize = 2;
const CHARACTER: f64 = 7.6;
const TALLEST: usize = 4_000_000;

pub fn buffer(name: String, element: Element) -> AnyView {
    let app = app();
    let key = StoredValue::new(name.clone());
    let width = RwSignal::new(None::<usize>);
    let field = RwSignal::new(0);
    let described = Memo::new(move |_| {
        app.results.with(|results| {
            results
                .buffers
                .iter()
                .find(|buffer| buffer.name == key.get_value())
                .cloned()
        })
    });
    let shown = Shown { name: key };
    let kind = move |buffer: Buffer| {
        let size = buffer
            .shape
            .map_or(buffer.length.to_string(), |shape| shape_text(&shape));
        text("span", "kind", buffer_type(element, size))
    };
    let view = Memo::new(move |_| {
        let chosen = app
            .views
            .with(|views| views.get(&key.get_value()).copied())
            .or(described.get().and_then(|buffer| buffer.view));
        chosen.unwrap_or(if element == Element::Byte {
            View::Text
        } else {
            View::Table
        })
    });
    let picture_of = move |longest, with_marks| Look::Picture {
        field: field.get(),
        as_heat: view.get() == View::Heatmap,
        width: width.get(),
        longest,
        with_marks,
    };
    let choose = move |at: usize| {
        app.views
            .update(|views| _ = views.insert(key.get_value(), View::ALL[at]))
    };
    // Choosing an entry downloads, and the list goes back to its title.
    let downloads = RwSignal::new(0);
    let download = move |at: usize| {
        downloads.set(0);
        let (_, ending) = DOWNLOADS[at.saturating_sub(1)];
        files::download(
            key.get_value(),
            ending,
            untrack(|| picture_of(usize::MAX, false)),
        );
    };
    let width_field = move || {
        let set = move |event| width.set(event_target_value(&event).parse().ok());
        let is_wanted = matches!(view.get(), View::Heatmap | View::Image);
        is_wanted.then(|| {
            view! {
                <input
                    class="number"
                    inputmode="numeric"
                    placeholder="width"
                    aria-label="Width"
                    on:change=set
                />
            }
            .into_any()
        })
    };
    let field_list = move || {
        let names: Vec<String> = fields(element).into_iter().map(|(name, _)| name).collect();
        let shows_all = matches!(view.get(), View::Table | View::Hex | View::Text);
        (!shows_all && !names.is_empty()).then(|| {
            let label = format!("Field of {}", key.get_value());
            select(label, names, move || field.get(), move |at| field.set(at))
        })
    };
    let expect = move || {
        app.dialog
            .set(Some(Dialog::Expect(key.get_value(), element)))
    };
    let bar = row(
        "bar",
        vec![
            row(
                "head",
                vec![
                    text("h2", "name", &name),
                    live(move || described.get().map(kind)),
                ],
            ),
            row(
                "actions",
                vec![
                    live(width_field),
                    live(field_list),
                    select(
                        format!("View of {name}"),
                        TITLES.map(String::from).into(),
                        move || view.get() as usize,
                        choose,
                    ),
                    button("Expect", "Compare it with values of your own", expect),
                    select(
                        format!("Download {name}"),
                        ["Download"]
                            .into_iter()
                            .chain(DOWNLOADS.map(|(title, _)| title))
                            .map(String::from)
                            .collect(),
                        move || downloads.get(),
                        download,
                    ),
                ],
            ),
        ],
    );
    let body = live(move || {
        Some(match view.get() {
            view @ (View::Table | View::Hex) => rows(shown, view == View::Hex),
            view @ (View::Plot | View::Histogram) => {
                chart::chart(shown, view == View::Histogram, field)
            }
            View::Text => letters(shown),
            View::Heatmap | View::Image => picture(shown, move || picture_of(1600, true)),
        })
    });
    row(
        "card",
        vec![
            bar,
            reference::strip(key),
            view! {
                <div class="body" data-testid=format!("buffer-{name}") data-field=field>{body}</div>
            }
            .into_any(),
        ],
    )
}

fn rows(shown: Shown, as_hex: bool) -> AnyView {
    let scroller = NodeRef::<Div>::new();
    let columns = RwSignal::new(64);
    let position = RwSignal::new(0.0);
    let rows = RwSignal::new(Rows::default());
    scroller.on_load(move |scroller| {
        let resized = move |width: f64| refresh(columns, ((width - 90.0) / CHARACTER) as usize);
        glue::observe_width(
            &scroller,
            &Closure::<dyn Fn(f64)>::new(resized).into_js_value(),
        );
    });
    shown.follow(
        move || Look::Rows {
            as_hex,
            columns: columns.get(),
            position: position.get(),
        },
        move |found| refresh(rows, found),
    );
    // Past what a browser can scroll, each pixel stands for more than one pixel of rows.
    let is_window = Memo::new(move |_| rows.with(|rows| rows.lines.len() < rows.total));
    let headings = Memo::new(move |_| rows.with(|rows| rows.headings.clone()));
    let heading_rows = move || HEADING_ROWS * usize::from(!headings.with(Vec::is_empty));
    let on_scroll = move |_| {
        if let Some(scroller) = scroller
            .get_untracked()
            .filter(|_| is_window.get_untracked())
        {
            let (total, fitting) = (
                rows.with_untracked(|rows| rows.total) as f64,
                f64::from(scroller.client_height()) / ROW as f64
                    - (1 + untrack(heading_rows)) as f64,
            );
            let share = f64::from(scroller.scroll_top())
                / f64::from((scroller.scroll_height() - scroller.client_height()).max(1));
            position.set(share * (total - fitting.floor()) / total + 0.5 / total);
        }
    };
    let lines = move || {
        let Rows {
            first,
            lines,
            step,
            total,
            ..
        } = rows.get();
        // The last window may start before the row at the top of the view.
        let is_last = first + lines.len() == total && first > 0;
        let above = if is_last {
            ((position.get() * total as f64) as usize).saturating_sub(first)
        } else {
            0
        };
        let label = move |row: usize| {
            if as_hex {
                format!("{:x}", row * step)
            } else {
                (row * step).to_string()
            }
        };
        lines
            .into_iter()
            .zip(first..)
            .skip(above)
            .map(|(line, row)| view! { <div data-index=label(row)>{marked(&line)}</div> })
            .collect::<Vec<_>>()
    };
    // For the debugger, which works out the element under a click.
    let cells =
        move || rows.with(|rows| format!("{} {} {}", rows.step, rows.cell, u8::from(as_hex)));
    let height = move || {
        let count = rows.with(|rows| rows.total.min(TALLEST / ROW)) + heading_rows();
        format!("height: {}px", count * ROW)
    };
    let heading = live(move || {
        let headings: Vec<_> = headings.get().into_iter().map(heading).collect();
        (!headings.is_empty()).then(|| row("headings", headings))
    });
    let label = format!("Values of {}", shown.name.get_value());
    view! {
        <div
            class="rows"
            class:window=is_window
            tabindex="0"
            role="group"
            aria-label=label
            node_ref=scroller
            on:scroll=on_scroll
        >
            <div class="track" style=height>
                <div class="lines" data-cells=cells>{heading}{lines}</div>
            </div>
        </div>
    }
    .into_any()
}

/// A line of a table, in which values that differ from a reference stand out.
fn marked(line: &str) -> AnyView {
    let part = |part: &str| match part.split_once('≠') {
        Some((found, expected)) => {
            let expected = text("i", "", format!("≠{expected}"));
            element("mark", "", vec![found.to_string().into_any(), expected])
        }
        None => part.to_string().into_any(),
    };
    element("span", "", line.split(Rows::MARK).map(part).collect())
}

fn heading(Heading { name, kind, width }: Heading) -> AnyView {
    let parts = vec![text("b", "", name), text("small", "", kind)];
    view! { <div style=format!("width: {width}ch")>{parts}</div> }.into_any()
}

fn letters(shown: Shown) -> AnyView {
    let letters = RwSignal::new(String::new());
    shown.follow(|| Look::Text, move |found| refresh(letters, found));
    let label = format!("Text of {}", shown.name.get_value());
    view! { <pre class="letters" tabindex="0" role="group" aria-label=label>{letters}</pre> }
        .into_any()
}

fn picture(shown: Shown, wanted: impl Fn() -> Look + 'static) -> AnyView {
    let canvas = NodeRef::<Canvas>::new();
    shown.follow(wanted, move |picture: Picture| {
        if let Some(canvas) = canvas.try_get_untracked().flatten() {
            glue::draw_pixels(
                &canvas,
                &picture.pixels.0,
                picture.width,
                picture.step,
                picture.row,
            );
        }
    });
    let label = format!("Picture of {}", shown.name.get_value());
    view! { <canvas role="img" aria-label=label node_ref=canvas /> }.into_any()
}

//! Line plots and histograms, as SVG. Dragging across a plot zooms in, and a double click zooms
//! out.

use std::fmt::Write;

use leptos::ev::PointerEvent;
use leptos::prelude::*;
use warpline::data::view::Chart;
use wasm_bindgen::JsCast;

use super::shown::Shown;
use super::state::refresh;
use crate::protocol::Look;
use crate::widgets::*;

/// The drawing's own units along each side.
const SIDE: f64 = 10_000.0;
/// Those that the style sheet has for series.
const COLOURS: usize = 4;
const WHOLE: Stretch = Stretch {
    from: 0,
    to: usize::MAX,
};

/// The elements that a plot shows.
#[derive(Clone, Copy, PartialEq)]
struct Stretch {
    from: usize,
    to: usize,
}

pub fn chart(shown: Shown, is_histogram: bool, field: RwSignal<usize>) -> AnyView {
    let (chart, range) = (RwSignal::new(Chart::default()), RwSignal::new(WHOLE));
    let (pointer, anchor) = (RwSignal::new(None::<f64>), RwSignal::new(None::<f64>));
    shown.follow(
        move || {
            let field = field.get();
            if is_histogram {
                Look::Histogram { field }
            } else {
                let Stretch { from, to } = range.get();
                Look::Plot { from, to, field }
            }
        },
        move |found| refresh(chart, found),
    );
    let along = |event: &PointerEvent| {
        let area = event
            .current_target()?
            .unchecked_into::<web_sys::Element>()
            .get_bounding_client_rect();
        Some(((f64::from(event.client_x()) - area.left()) / area.width()).clamp(0.0, 1.0))
    };
    let x_at = move |share: f64| chart.with(|chart| chart.x.0 + share * (chart.x.1 - chart.x.0));
    let zoom = move |_| {
        if let (Some(from), Some(to)) = (anchor.get(), pointer.get())
            && (from - to).abs() > 0.01
        {
            range.set(Stretch {
                from: x_at(from.min(to)) as usize,
                to: x_at(from.max(to)) as usize + 2,
            });
        }
        anchor.set(None);
    };
    let paths = move || {
        chart.with(|chart| {
            chart
                .series
                .iter()
                .map(|series| view! { <path d=path(series, chart.y, is_histogram) /> })
                .collect::<Vec<_>>()
        })
    };
    let band = move || {
        let (to, from) = (pointer.get()?, anchor.get().or(pointer.get())?);
        Some(format!(
            "left: {}%; width: {}%",
            rounded(100.0 * from.min(to), 4),
            rounded(100.0 * (from - to).abs(), 4)
        ))
    };
    let reading = move || {
        let Chart { series, .. } = chart.get();
        let count = series.first().map(Vec::len).filter(|&count| count > 0)?;
        let point = ((pointer.get()? * count as f64) as usize).min(count - 1);
        let value = |&(low, high): &(f64, f64)| {
            if low < high {
                format!("{} to {}", rounded(low, 6), rounded(high, 6))
            } else {
                rounded(low, 7)
            }
        };
        let (start, values) = (
            x_at(point as f64 / count as f64),
            series
                .iter()
                .map(|series| value(&series[point]))
                .collect::<Vec<_>>()
                .join(", "),
        );
        Some(if is_histogram {
            format!("from {}: {values}", rounded(start, 5))
        } else {
            format!("[{}] {values}", grouped(start.round() as usize))
        })
    };
    let ends = move |class, pick: fn(&Chart) -> [f64; 2]| {
        live(move || {
            Some(row(
                class,
                chart
                    .with(pick)
                    .iter()
                    .map(|&end| text("span", "", rounded(end, 4)))
                    .collect(),
            ))
        })
    };
    let legend = live(move || {
        let names = chart.with(|chart| chart.names.clone());
        let keys: Vec<_> = names
            .into_iter()
            .map(|name| text("span", "", name))
            .collect();
        (1..=COLOURS)
            .contains(&keys.len())
            .then(|| row("legend", keys))
    });
    let leave = move |_| {
        pointer.set(None);
        anchor.set(None);
    };
    let show_all = move || {
        row(
            "zoom",
            vec![button("Show all", "", move || range.set(WHOLE))],
        )
    };
    view! {
        <div class="chart" class:bars=is_histogram>
            {ends("y-axis", |chart| [chart.y.1, chart.y.0])}
            <div
                class="area"
                on:pointermove=move |event| pointer.set(along(&event))
                on:pointerdown=move |event| anchor.set(along(&event).filter(|_| !is_histogram))
                on:pointerup=zoom
                on:pointerleave=leave
                on:dblclick=move |_| range.set(WHOLE)
            >
                <svg
                    viewBox="0 0 10000 10000"
                    preserveAspectRatio="none"
                    role="img"
                    aria-label=format!("Chart of {}", shown.name.get_value())
                >
                    {paths}
                </svg>
                <div class="band" style=move || band().unwrap_or("display: none".into()) />
                <div class="reading">{reading}</div>
            </div>
            {live(move || (range.get() != WHOLE).then(show_all))}
            {ends("x-axis", |chart| [chart.x.0, chart.x.1])}
            {legend}
        </div>
    }
    .into_any()
}

/// A bar for each stretch, or a line through each one's least and greatest value.
fn path(series: &[(f64, f64)], (low, high): (f64, f64), is_histogram: bool) -> String {
    let step = SIDE / series.len() as f64;
    let mut path = String::new();
    let mut pen = 'M';
    let y = |value: f64| {
        let down = if high > low {
            SIDE * (high - value) / (high - low)
        } else {
            SIDE / 2.0
        };
        down as i32
    };
    for (at, &(least, greatest)) in series.iter().enumerate() {
        let x = |share: f64| ((at as f64 + share) * step) as i32;
        let _ = match least.is_nan() {
            true => Ok(()),
            false if is_histogram => {
                write!(
                    path,
                    "M{} {}V{}H{}V{}z",
                    x(0.06),
                    SIDE as i32,
                    y(greatest),
                    x(0.94),
                    SIDE as i32
                )
            }
            false => write!(path, "{pen}{} {}V{}", x(0.5), y(least), y(greatest)),
        };
        pen = if least.is_nan() { 'M' } else { 'L' };
    }
    path
}

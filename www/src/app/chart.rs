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
    let marks = move |draw: fn(&Chart) -> String| move || chart.with(draw);
    let band = move || {
        let (to, from) = (pointer.get()?, anchor.get().or(pointer.get())?);
        Some(format!(
            "left: {}%; width: {}%",
            rounded(100.0 * from.min(to), 4),
            rounded(100.0 * (from - to).abs(), 4)
        ))
    };
    let reading = move || {
        let Chart { series, marks, .. } = chart.get();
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
            let mark = marks
                .iter()
                .find(|mark| mark.0 == point && mark.1.0.is_finite());
            let instead = mark.map_or(String::new(), |mark| format!(" ≠ {}", value(&mark.1)));
            format!("[{}] {values}{instead}", grouped(start.round() as usize))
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
                    <g class="misses"><path d=marks(misses) /></g>
                    {paths}
                    <g class="expected"><path d=marks(expected) /></g>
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

fn down(value: f64, (low, high): (f64, f64)) -> i32 {
    let share = if high > low {
        (high - value) / (high - low)
    } else {
        0.5
    };
    (SIDE * share) as i32
}

/// The middle of a stretch.
fn across(point: usize, chart: &Chart) -> i32 {
    ((point as f64 + 0.5) * SIDE / chart.series[0].len() as f64) as i32
}

/// An upright line through each stretch that differs from the reference.
fn misses(chart: &Chart) -> String {
    let mut path = String::new();
    for &(point, _) in &chart.marks {
        let _ = write!(path, "M{} 0V{}", across(point, chart), SIDE as i32);
    }
    path
}

/// A dot at the least and at the greatest number that was expected there.
fn expected(chart: &Chart) -> String {
    let mut path = String::new();
    for &(point, (least, greatest)) in &chart.marks {
        for value in [least, greatest].into_iter().filter(|end| end.is_finite()) {
            let _ = write!(path, "M{} {}h0", across(point, chart), down(value, chart.y));
        }
    }
    path
}

/// A bar for each stretch, or a line through each one's least and greatest value.
fn path(series: &[(f64, f64)], range: (f64, f64), is_histogram: bool) -> String {
    let step = SIDE / series.len() as f64;
    let mut path = String::new();
    let mut pen = 'M';
    let y = |value| down(value, range);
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

//! What a run gave: problems, differences, timings, the log and the buffers.

use leptos::prelude::*;
use warpline::gpu::Timing;
use warpline::verify::{Difference, Judgement};
use warpline::{Code, Diagnostic, Severity};

use super::buffer::buffer;
use super::problem::{debug_button, place, problem};
use super::state::*;
use crate::protocol::{Check, Device};
use crate::rpc::to_js;
use crate::widgets::*;

/// A check lists 50 findings of a kind, and then one that counts the rest.
const LISTED: usize = 51;
const NO_ADAPTER: &str = "This browser gave no WebGPU adapter";
const ON_CPU: &str = "so programs run on the CPU and nothing is checked against a GPU.";
const HOW_TO_ENABLE: &str = "WebGPU needs https or localhost, and a current Chrome, Edge, Safari \
    or Firefox. On Linux, turn on `chrome://flags/#enable-unsafe-webgpu`, or `dom.webgpu.enabled` \
    in Firefox's `about:config`.";

pub fn results() -> AnyView {
    let app = app();
    let problems = move |severity: Severity| {
        live(move || {
            Some(row(
                "stack",
                app.errors
                    .get()
                    .iter()
                    .filter(|error| error.severity == severity)
                    .take(LISTED)
                    .map(problem)
                    .collect(),
            ))
        })
    };
    // A card lasts as long as its buffer does, so that a rerun keeps its scroll and its zoom.
    let shapes = Memo::new(move |_| {
        app.results.with(|results| {
            results
                .buffers
                .iter()
                .map(|buffer| (buffer.name.clone(), buffer.element))
                .collect::<Vec<_>>()
        })
    });
    let has_laws = Memo::new(move |_| app.signature.with(|signature| signature.has_laws));
    let fallback = move || match app.device.get()? {
        Device::Fallback(cause) => Some(without_gpu(cause)),
        Device::Gpu(_) | Device::Cpu => None,
    };
    let differences = move |is_listed: fn(Judgement) -> bool| {
        live(move || match app.report.get()?.check {
            Check::Compared(verdict) => Some(row(
                "stack",
                verdict
                    .differences
                    .iter()
                    .filter(|found| is_listed(found.judgement))
                    .map(difference)
                    .collect(),
            )),
            _ => None,
        })
    };
    let advice = live(move || {
        let advice = app.report.get()?.advice;
        Some(row("stack", advice.iter().map(problem).collect()))
    });
    let parts = vec![
        live(fallback),
        problems(Severity::Error),
        differences(|judgement| judgement != Judgement::Right),
        row("notes", vec![problems(Severity::Note)]),
        live(comparison),
        row(
            "cards",
            vec![
                live(move || {
                    Some(row(
                        "contents",
                        shapes
                            .get()
                            .into_iter()
                            .map(|(name, element)| buffer(name, element))
                            .collect(),
                    ))
                }),
                live(log),
            ],
        ),
        live(move || {
            has_laws.get().then(|| {
                row(
                    "card timing",
                    vec![super::library::laws(
                        move || app.source.get_untracked(),
                        Vec::new(),
                    )],
                )
            })
        }),
        differences(|judgement| judgement == Judgement::Right),
        advice,
    ];
    let is_stale = move || {
        matches!(
            app.phase.get(),
            Phase::Invalid | Phase::Waiting(_) | Phase::Failed
        ) && app.report.with(Option::is_none)
    };
    view! {
        <div class="results" class:stale=is_stale tabindex="0" role="group" aria-label="Outputs">
            {parts}
        </div>
    }
    .into_any()
}

/// Why programs run on the CPU.
fn without_gpu(cause: Diagnostic) -> AnyView {
    let note = match cause.code {
        Code::NoAdapter => {
            Diagnostic::note(cause.code, format!("{NO_ADAPTER}, {ON_CPU}")).hint(HOW_TO_ENABLE)
        }
        _ => Diagnostic::note(cause.code, format!("WebGPU failed, {ON_CPU}")).hint(cause.message),
    };
    problem(&note)
}

fn table(head: &[&str], rows: Vec<Vec<String>>) -> AnyView {
    let line = |tag, cells: Vec<String>| {
        element(
            "tr",
            "",
            cells.into_iter().map(|cell| text(tag, "", cell)).collect(),
        )
    };
    let head = line("th", head.iter().map(ToString::to_string).collect());
    element(
        "table",
        "",
        vec![element(
            "tbody",
            "",
            [head]
                .into_iter()
                .chain(rows.into_iter().map(|cells| line("td", cells)))
                .collect(),
        )],
    )
}

fn difference(difference: &Difference) -> AnyView {
    let rows = difference
        .examples
        .iter()
        .map(|(index, gpu, cpu)| vec![index.to_string(), gpu.clone(), cpu.clone()])
        .collect();
    // An undecided one says so itself.
    let (class, lead) = match difference.judgement {
        Judgement::Wrong | Judgement::Race => ("problem error", "wrong: "),
        Judgement::Undecided => ("problem note", ""),
        Judgement::Right => ("problem advice", "allowed: "),
    };
    let sentence = prose("", &format!("{lead}{difference}"));
    let table = table(&["Index", "GPU", "CPU"], rows);
    let has_element = difference.buffer.is_some() && !difference.examples.is_empty();
    let debug = has_element.then(|| debug_button("difference", to_js(difference)));
    let actions = difference.span.map(place).into_iter().chain(debug);
    let said = if difference.is_wrong() {
        row("said", vec![sentence, table])
    } else {
        let summary = element("summary", "", vec![sentence]);
        element("details", "said", vec![summary, table])
    };
    row(class, vec![said, row("actions", actions.collect())])
}

fn duration(seconds: f64) -> String {
    if seconds < 1e-3 {
        format!("{} µs", rounded(seconds * 1e6, 3))
    } else {
        format!("{} ms", rounded(seconds * 1e3, 3))
    }
}

/// The timing, and how this run compares with the pinned one.
fn comparison() -> Option<AnyView> {
    let (app, mut parts) = (app(), Vec::new());
    let (timing, pinned) = (
        app.report.get().and_then(|report| report.timing),
        app.pinned.get().flatten(),
    );
    if let Some(timing) = &timing {
        parts.extend([
            timings(timing, pinned.as_ref()),
            prose(
                "hint",
                &format!("Median of {} runs, by {}.", timing.repeats, timing.clock),
            ),
        ]);
    } else if let Some(pinned) = pinned {
        parts.push(prose(
            "hint",
            &format!(
                "The pinned run took {}. Press Time to compare.",
                duration(pinned.seconds)
            ),
        ));
    }
    match app.results.with(|results| results.changes.clone()) {
        Some(changes) if changes.is_empty() => parts.push(prose(
            "same",
            "The outputs are the same as the pinned run's.",
        )),
        Some(changes) => parts.push(prose(
            "warning",
            &format!("Against the pinned run: {}.", changes.join("; ")),
        )),
        None => {}
    }
    (!parts.is_empty()).then(|| row("card timing", parts))
}

fn timings(timing: &Timing, pinned: Option<&Timing>) -> AnyView {
    let against = |now: f64, before: Option<f64>| match before {
        Some(before) if now > 0.0 && before > 0.0 => format!(
            "{}, now {}× {}",
            duration(before),
            rounded((before / now).max(now / before), 3),
            if now <= before { "faster" } else { "slower" }
        ),
        before => before.map_or(String::new(), duration),
    };
    let kernel = |kernel: &warpline::gpu::KernelTime| {
        let before = pinned
            .and_then(|pinned| {
                pinned
                    .kernels
                    .iter()
                    .find(|before| before.name == kernel.name)
            })
            .map(|before| before.seconds);
        let speed = if kernel.seconds > 0.0 {
            rounded(kernel.gigabytes_per_second(), 3)
        } else {
            "too brief to tell".into()
        };
        vec![
            kernel.name.clone(),
            kernel.passes.to_string(),
            duration(kernel.seconds),
            speed,
            against(kernel.seconds, before),
        ]
    };
    let whole = vec![
        "Whole run".into(),
        String::new(),
        duration(timing.seconds),
        String::new(),
        against(timing.seconds, pinned.map(|pinned| pinned.seconds)),
    ];
    let columns = if pinned.is_some() { 5 } else { 4 };
    let rows = timing
        .kernels
        .iter()
        .map(kernel)
        .chain([whole])
        .map(|cells| cells[..columns].to_vec())
        .collect();
    table(
        &["Kernel", "Passes", "GPU time", "GB/s", "Pinned"][..columns],
        rows,
    )
}

fn log() -> Option<AnyView> {
    let (lines, is_cut) = app()
        .results
        .with(|results| (results.log.clone(), results.log_is_cut));
    let count = format!(
        "{}{} lines",
        if is_cut { "the first " } else { "" },
        grouped(lines.len())
    );
    let head = row(
        "bar",
        vec![row(
            "head",
            vec![text("h2", "name", "Printed"), text("span", "kind", count)],
        )],
    );
    let lines: Vec<_> = lines
        .into_iter()
        .map(|(by, line)| view! { <div data-index=by>{line + "\n"}</div> })
        .collect();
    (!lines.is_empty()).then(|| {
let body = view! {
    <div class="rows log" data-testid="log" tabindex="0" role="group" aria-label="Printed lines">
        {lines}
    </div>
};
row("card", vec![head, body.into_any()])
})
}

//! The line that says how the run stands, and whether its answer is right.

use leptos::prelude::*;

use super::session;
use super::state::*;
use super::verdict::verdict;
use crate::protocol::{Check, Demand, Device, Engine, Mode, Report};
use crate::widgets::*;

const MODES: [(Mode, &str); 3] = [
    (Mode::Checked, "GPU, checked"),
    (Mode::Gpu, "GPU only"),
    (Mode::Cpu, "CPU only"),
];

pub fn status() -> AnyView {
    let app = app();
    let state = move || match app.phase.get() {
        Phase::Ready | Phase::Waiting(_) => "ready",
        Phase::Running { .. } => "running",
        Phase::Done => "done",
        Phase::Invalid | Phase::Failed => "error",
    };
    let device = move || {
        app.device.get().map(|device| {
            if let Device::Gpu(_) = device {
                "gpu"
            } else {
                "cpu"
            }
        })
    };
    let said = Memo::new(move |_| match app.phase.get() {
        Phase::Ready | Phase::Running { .. } | Phase::Done if app.playing.get().is_some() => (
            "unchecked",
            "Playing, and not checked until you pause".into(),
        ),
        Phase::Ready => ("none", "Ready".into()),
        Phase::Waiting(why) => ("none", why.into()),
        Phase::Running { on_cpu, .. } => (
            "none",
            if on_cpu {
                "Running on the CPU…"
            } else {
                "Running…"
            }
            .into(),
        ),
        Phase::Invalid => (
            "wrong",
            app.errors.with(|errors| {
                format!(
                    "{} error{}",
                    errors.len(),
                    if errors.len() == 1 { "" } else { "s" }
                )
            }),
        ),
        Phase::Failed => ("wrong", "The run failed".into()),
        Phase::Done => app
            .report
            .with(|report| report.as_ref().map_or(("none", String::new()), verdict)),
    });
    let place = move || match app.device.get()? {
        Device::Gpu(name) => Some(text("span", "device", format!("WebGPU · {name}"))),
        Device::Cpu | Device::Fallback(_) => Some(text("span", "device", "CPU")),
    };
    let done = move || {
        if let Phase::Running { done, .. } = app.phase.get() {
            format!("width: {}%", (done * 100.0) as u32)
        } else {
            "width: 0".into()
        }
    };
    let choose_mode = move |at: usize| {
        app.mode.set(MODES[at].0);
        session::rerun();
    };
    let is_unchecked = move || {
        app.report.with(|report| {
            matches!(
                report,
                Some(Report {
                    check: Check::TooLong | Check::Stopped,
                    ..
                })
            )
        })
    };
    let is_running = Memo::new(move |_| {
        matches!(app.phase.get(), Phase::Running { .. }) && app.playing.get().is_none()
    });
    let actions = vec![
        live(move || {
            is_running
                .get()
                .then(|| row("stop", vec![button("Stop", "", session::stop)]))
        }),
        live(move || {
            is_unchecked().then(|| button("Check anyway", "", || session::start(Demand::Check)))
        }),
        select(
            "Where to run".into(),
            MODES.map(|(_, title)| title.into()).into(),
            move || app.mode.get() as usize,
            choose_mode,
        ),
        button("Debug", "Step through an invocation", || {
            crate::glue::studio("debug", &wasm_bindgen::JsValue::NULL)
        }),
        button("Time", "Measure each kernel on the GPU", || {
            session::start(Demand::Time)
        }),
        live(move || {
            Some(if app.pinned.with(Option::is_some) {
                button("Unpin", "", || pin(false))
            } else {
                button("Pin", "Keep this run, to compare later ones with", || {
                    pin(true)
                })
            })
        }),
    ];
    let word = move || said.with(|&(word, _)| word);
    let sentence = move || said.with(|(_, sentence)| sentence.clone());
    view! {
        <div class="bar status-bar">
            <div
                class="status"
                role="status"
                data-testid="status"
                data-state=state
                data-device=device
                data-verdict=word
            >
                <span class="verdict">{sentence}</span>
                {live(place)}
            </div>
            {row("actions", actions)}
            <div class="progress" style=done />
        </div>
    }
    .into_any()
}

fn pin(keep: bool) {
    let app = app();
    internals().running.tell(&Engine::Pin(keep));
    app.pinned
        .set(keep.then(|| app.report.get_untracked().and_then(|report| report.timing)));
    app.results
        .update(|results| results.changes = keep.then(Vec::new));
}

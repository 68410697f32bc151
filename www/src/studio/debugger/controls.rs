//! The debugger's frame: what to debug, and the buttons and keys that move it.

use leptos::ev;
use leptos::prelude::*;
use warpline::debug::{Motion, Position};

use super::{Debugging, host};
use crate::protocol::Goal;
use crate::widgets::*;

/// A button that moves the debugger, and the key that does the same.
struct Control {
    motion: Motion,
    label: &'static str,
    title: &'static str,
    key: &'static str,
    takes_shift: bool,
}

const CONTROLS: [Control; 6] = [
    Control {
        motion: Motion::Reverse,
        label: "Rewind",
        title: "Back to the last breakpoint (Shift+F8)",
        key: "F8",
        takes_shift: true,
    },
    Control {
        motion: Motion::Back,
        label: "Back",
        title: "To the statement before (Shift+F10)",
        key: "F10",
        takes_shift: true,
    },
    Control {
        motion: Motion::Over,
        label: "Over",
        title: "To the next statement (F10)",
        key: "F10",
        takes_shift: false,
    },
    Control {
        motion: Motion::Into,
        label: "Into",
        title: "Into a call (F11)",
        key: "F11",
        takes_shift: false,
    },
    Control {
        motion: Motion::Out,
        label: "Out",
        title: "Out of this function (Shift+F11)",
        key: "F11",
        takes_shift: true,
    },
    Control {
        motion: Motion::Continue,
        label: "Continue",
        title: "To the next breakpoint (F8)",
        key: "F8",
        takes_shift: false,
    },
];
/// A longer list of passes is a number to type.
const LISTED: usize = 200;

impl Debugging {
    pub fn view(self) -> AnyView {
        window_event_listener(ev::keydown, move |event| {
            let is_pressed = |control: &&Control| {
                control.key == event.key() && control.takes_shift == event.shift_key()
            };
            match CONTROLS.iter().find(is_pressed) {
                _ if !self.is_open.get_untracked() => return,
                Some(control) => self.step(control.motion),
                None if event.key() == "F9" => host::set_breakpoint(0, None),
                None => return,
            }
            event.prevent_default();
        });
        live(move || {
            self.is_open.get().then(|| {
                let fault = live(move || Some(prose("warning sentence", &self.fault.get()?)));
                view! {
                    <section
                        aria-label="Debugger"
                        data-testid="debugger"
                        aria-busy=move || self.is_busy.get().to_string()
                        class:stale=self.is_stale
                    >
                        {self.bar()}
                        <div role="alert">{fault}</div>
                        {self.panels()}
                    </section>
                }
                .into_any()
            })
        })
    }

    fn bar(self) -> AnyView {
        let position = Memo::new(move |_| {
            self.stop.with(|stop| {
                stop.as_ref()
                    .map_or(Position::default(), |stop| stop.state.position)
            })
        });
        let number = move |label: &'static str, value: Signal<u32>, set: Box<dyn Fn(u32)>| {
            let on_change = move |event| {
                if let Ok(number) = event_target_value(&event).parse() {
                    set(number);
                }
            };
            view! {
                <label>
                    {label}
                    <input
                        type="number"
                        min="0"
                        class="number"
                        prop:value=move || value.get().to_string()
                        on:change=on_change
                    />
                </label>
            }
            .into_any()
        };
        let choose_pass = move |pass: u32| {
            let grid = self.passes.with_untracked(|passes| {
                passes.get(pass as usize).map_or([1; 3], |(_, grid)| *grid)
            });
            let gid = position.get_untracked().gid;
            self.go(Goal::At(Position {
                pass,
                gid: std::array::from_fn(|axis| {
                    if u64::from(gid[axis]) < grid[axis] {
                        gid[axis]
                    } else {
                        0
                    }
                }),
                tick: 0,
            }));
        };
        let pass = live(move || {
            let names: Vec<String> = self.passes.with(|passes| {
                passes
                    .iter()
                    .enumerate()
                    .map(|(number, (kernel, _))| format!("{number}: {kernel}"))
                    .collect()
            });
            Some(match names.len() {
                ..=LISTED => select(
                    "Pass".into(),
                    names,
                    move || position.get().pass as usize,
                    move |pass| choose_pass(pass as u32),
                ),
                _ => number(
                    "pass",
                    Signal::derive(move || position.get().pass),
                    Box::new(choose_pass),
                ),
            })
        });
        let axes = Memo::new(move |_| {
            self.passes.with(|passes| {
                passes
                    .get(position.get().pass as usize)
                    .and_then(|(_, grid)| grid.iter().rposition(|&side| side > 1))
                    .unwrap_or(0)
            })
        });
        let axis = move |axis: usize| {
            let set = move |value| {
                let mut wanted = Position {
                    tick: 0,
                    ..position.get_untracked()
                };
                wanted.gid[axis] = value;
                self.go(Goal::At(wanted));
            };
            number(
                ["gid.x", "y", "z"][axis],
                Signal::derive(move || position.get().gid[axis]),
                Box::new(set),
            )
        };
        let motions = CONTROLS
            .iter()
            .map(
                |&Control {
                     motion,
                     label,
                     title,
                     ..
                 }| button(label, title, move || self.step(motion)),
            )
            .collect();
        let about_profile = "For each line: how often it runs, how many lanes idle, and how \
            scattered its accesses are";
        let profile = view! {
            <button
                type="button"
                title=about_profile
                aria-pressed=move || self.is_profiled.get().to_string()
                on:click=move |_| self.toggle_profile()
            >
                "Profile"
            </button>
        };
        row(
            "bar",
            vec![
                row(
                    "actions",
                    vec![
                        pass,
                        live(move || Some(row("actions", (0..=axes.get()).map(axis).collect()))),
                    ],
                ),
                row("actions motions", motions),
                row(
                    "actions",
                    vec![
                        row("halt", vec![button("Stop", "", move || self.halt())]),
                        profile.into_any(),
                        button("Close", "", move || self.close()),
                    ],
                ),
            ],
        )
    }
}

//! What the debugger shows of a stop: the statement, the locals, the workgroup and its memory.

use leptos::prelude::*;
use warpline::debug::{Activity, Effect, Lane, Local, Motion, Position};
use warpline::editor::Positions;

use super::{Debugging, host};
use crate::protocol::{Goal, Stop};
use crate::widgets::*;

const ACTIVITIES: [(&str, &str); 4] = [
    ("active", "runs this"),
    ("diverged", "diverged"),
    ("waiting", "waits at a barrier"),
    ("finished", "finished"),
];

impl Debugging {
    pub(super) fn panels(self) -> AnyView {
        let race = live(move || {
            let sides: Vec<AnyView> = self.race.get().iter().map(|stop| self.side(stop)).collect();
            (!sides.is_empty()).then(|| {
                view! {
                    <div class="race" role="group" aria-label="Both accesses of the race">
                        {sides}
                    </div>
                }
                .into_any()
            })
        });
        let of_stop = move |show: fn(Debugging, &Stop) -> AnyView| {
            live(move || self.stop.with(|stop| Some(show(self, stop.as_ref()?))))
        };
        let columns = vec![
            row(
                "column",
                vec![
                    race,
                    of_stop(Debugging::statement),
                    of_stop(Debugging::locals),
                    self.breakpoint_list(),
                ],
            ),
            row(
                "column",
                vec![
                    of_stop(Debugging::workgroup),
                    of_stop(|_, stop| memory(stop)),
                ],
            ),
        ];
        view! { <div class="columns" tabindex="0" role="group" aria-label="State">{columns}</div> }
            .into_any()
    }

    /// The statement's place and its first line.
    fn quote(self, stop: &Stop) -> Option<(String, AnyView)> {
        let place = &stop.state.step.as_ref()?.place;
        let source = stop
            .op
            .clone()
            .unwrap_or_else(|| self.source.get_untracked());
        let (line, text) = (
            Positions::new(&source).line(place.span.start),
            source.get(place.span.range())?.lines().next()?,
        );
        Some((
            place
                .op
                .as_ref()
                .map_or(format!("line {line}"), |op| format!("line {line} of {op}")),
            code(text),
        ))
    }

    fn side(self, stop: &Stop) -> AnyView {
        let position = stop.state.position;
        let (place, quoted) = self.quote(stop).unzip();
        let head = row(
            "bar",
            vec![
                text(
                    "h3",
                    "",
                    format!(
                        "Invocation {}, {}",
                        named(position.gid),
                        place.unwrap_or_default()
                    ),
                ),
                button("Go there", "", move || self.go(Goal::At(position))),
            ],
        );
        let effects = stop
            .state
            .step
            .iter()
            .flat_map(|step| &step.effects)
            .map(|effect| text("code", "effect", &effect.text))
            .collect();
        let is_here = self.stop.with(|now| {
            now.as_ref()
                .is_some_and(|now| now.state.position == position)
        });
        row(
            if is_here { "side here" } else { "side" },
            [head]
                .into_iter()
                .chain(quoted)
                .chain([row("effects", effects)])
                .collect(),
        )
    }

    fn statement(self, stop: &Stop) -> AnyView {
        let (state, who) = (&stop.state, named(stop.state.position.gid));
        let Some((place, quoted)) = self.quote(stop) else {
            return row(
                "statement",
                vec![text("h3", "", format!("Invocation {who} has finished"))],
            );
        };
        let stack = state
            .stack
            .iter()
            .map(|(name, ..)| &**name)
            .collect::<Vec<_>>()
            .join(" › ");
        let doing = match state.activity {
            Activity::Active => "is about to run",
            Activity::Waiting => "waits at a barrier, and its workgroup is at",
            Activity::Diverged | Activity::Finished => "skips",
        };
        let effect = |effect: &Effect| match effect.reads {
            Some(element) => view! {
                <button
                    type="button"
                    class="effect"
                    title="Go to the write that this reads"
                    on:click=move |_| self.go(Goal::Source(element))
                >
                    {effect.text.clone()}
                </button>
            }
            .into_any(),
            None => text("code", "effect", &effect.text),
        };
        let head = row(
            "bar",
            vec![
                text("h3", "", format!("Invocation {who} {doing} {place}")),
                text("span", "kind", stack),
            ],
        );
        row(
            "statement",
            vec![
                head,
                quoted,
                row(
                    "effects",
                    state
                        .step
                        .iter()
                        .flat_map(|step| &step.effects)
                        .map(effect)
                        .collect(),
                ),
            ],
        )
    }

    fn locals(self, stop: &Stop) -> AnyView {
        let local = |(number, local): (usize, &Local)| {
            let origin = view! {
                <button
                    type="button"
                    title="Go back to where it got this value"
                    on:click=move |_| self.step(Motion::Origin(number))
                >
                    {local.name.clone()}
                </button>
            };
            element(
                "tr",
                "",
                vec![
                    element("th", "", vec![origin.into_any()]),
                    text("td", "", &local.bounded),
                    text("td", "kind", &local.ty),
                ],
            )
        };
        let rows: Vec<_> = stop
            .state
            .locals
            .iter()
            .enumerate()
            .rev()
            .take(200)
            .rev()
            .map(local)
            .collect();
        view! { <table class="locals" aria-label="Locals"><tbody>{rows}</tbody></table> }.into_any()
    }

    fn breakpoint_list(self) -> AnyView {
        let entry = |(line, condition): (u32, String)| {
            let on_change =
                move |event| host::set_breakpoint(line, Some(event_target_value(&event)));
            let field = view! {
                <label>
                    {format!("Stop at line {line} if")}
                    <input
                        placeholder="always"
                        spellcheck="false"
                        prop:value=condition
                        on:change=on_change
                    />
                </label>
            };
            row(
                "breakpoint",
                vec![
                    field.into_any(),
                    button("Remove", "", move || host::set_breakpoint(line, None)),
                ],
            )
        };
        live(move || {
            let entries: Vec<AnyView> = self.breakpoints.get().into_iter().map(entry).collect();
            Some(if entries.is_empty() {
                prose(
                    "hint",
                    "Click beside a line number, or press F9, to set a breakpoint.",
                )
            } else {
                row("stack", entries)
            })
        })
    }

    fn workgroup(self, stop: &Stop) -> AnyView {
        let state = &stop.state;
        let names: Vec<_> = state
            .locals
            .iter()
            .map(|local| local.name.clone())
            .collect();
        let position = state.position;
        let watched = names
            .iter()
            .position(|name| Some(name) == self.watched.get_untracked().as_ref());
        let chosen = watched.unwrap_or(names.len().saturating_sub(1));
        let choice = (!names.is_empty()).then(|| {
            let watch = names.clone();
            select(
                "Local to show".into(),
                names,
                move || chosen,
                move |at| {
                    self.watched.set(watch.get(at).cloned());
                    self.go(Goal::At(position));
                },
            )
        });
        let cell = |lane: &Lane| {
            let gid = lane.gid;
            let (class, said) = ACTIVITIES[lane.activity as usize];
            let label = format!(
                "Invocation {} {said}{}",
                named(gid),
                lane.value
                    .as_ref()
                    .map_or(String::new(), |value| format!(": {value}"))
            );
            view! {
                <button
                    type="button"
                    class=class
                    title=label.clone()
                    aria-label=label
                    aria-current=(gid == position.gid).then_some("true")
                    tabindex=if gid == position.gid { "0" } else { "-1" }
                    on:click=move |_| self.go(Goal::At(Position { gid, ..position }))
                >
                    {lane.value.clone().unwrap_or("·".into())}
                </button>
            }
        };
        let longest = state
            .lanes
            .iter()
            .flat_map(|lane| &lane.value)
            .map(String::len)
            .max()
            .unwrap_or(1)
            .clamp(3, 10);
        let columns = if state.workgroup[1] > 1 {
            state.workgroup[0].to_string()
        } else {
            "auto-fill".into()
        };
        let counts = ACTIVITIES
            .iter()
            .enumerate()
            .filter_map(|(activity, (class, _))| {
                let count = state
                    .lanes
                    .iter()
                    .filter(|lane| lane.activity as usize == activity)
                    .count();
                (count > 0).then(|| text("span", class, format!("{count} {class}")))
            });
        let head = row(
            "bar",
            vec![
                row(
                    "actions",
                    [text("h3", "", "Workgroup")]
                        .into_iter()
                        .chain(choice)
                        .collect(),
                ),
                row("legend", counts.collect()),
            ],
        );
        let least = if state.workgroup[1] > 1 {
            3
        } else {
            longest + 1
        };
        let style = format!("grid-template-columns: repeat({columns}, minmax({least}ch, 1fr))");
        let cells: Vec<_> = state.lanes.iter().map(cell).collect();
        let lanes = view! {
            <div class="lanes" role="group" aria-label="Workgroup" style=style>{cells}</div>
        };
        row("group", vec![head, lanes.into_any()])
    }
}

fn memory(stop: &Stop) -> AnyView {
    let array = |(name, values): &(String, Vec<String>)| {
        let cells: Vec<_> = values
            .iter()
            .enumerate()
            .map(|(index, value)| {
                view! {
                    <span title=format!("{name}[{index}]")>{value.clone()}</span>
                }
            })
            .collect();
        let style = format!(
            "grid-template-columns: repeat(auto-fill, minmax({}ch, 1fr))",
            values.iter().map(String::len).max().unwrap_or(1).max(3) + 1
        );
        let head = text("h3", "", format!("shared {name}"));
        let lanes = view! {
            <div class="lanes" role="group" aria-label=format!("Contents of {name}") style=style>
                {cells}
            </div>
        };
        row("group", vec![head, lanes.into_any()])
    };
    row("stack", stop.state.shared.iter().map(array).collect())
}

fn named(gid: [u32; 3]) -> String {
    warpline::Invocation {
        pass: 0,
        kernel: String::new(),
        gid,
    }
    .to_string()
}

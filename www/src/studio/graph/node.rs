//! One node: its title, its ports and its constants.

use leptos::prelude::*;
use warpline::diagram::{Change, Input, Kind, Node, Output, Port};
use warpline::editor::Positions;

use super::canvas::hue;
use super::{Editor, host};
use crate::pacing::refresh;
use crate::protocol::Results;
use crate::widgets::*;

const CLASSES: [&str; 6] = ["source", "buffer", "value", "sink", "step", "code"];

impl Editor {
    pub(super) fn node(self, number: usize, node: Node, results: RwSignal<Results>) -> AnyView {
        let [width, height] = node.size();
        let place = self.place(number);
        let key = StoredValue::new(node.key.clone());
        let span = node.span;
        // A value that has a name goes by it too.
        let name = node
            .outputs
            .first()
            .filter(|output| node.kind == Kind::Value && !output.name.is_empty())
            .map(|output| output.name.clone());
        let label = name
            .as_ref()
            .map_or(node.title.clone(), |name| format!("{} {name}", node.title));
        let outlet = |(position, output): (usize, &Output)| {
            self.outlet_of(Port(number, position), output, &label)
        };
        let mut head = vec![text("span", "title", &node.title)];
        head.extend(name.map(|name| text("span", "kind", name)));
        head.extend(node.opens.iter().cloned().map(|(title, scope)| {
            let said = if title == "Open" {
                format!("Open {label}")
            } else {
                format!("Open {title}")
            };
            view! {
                <button
                    type="button"
                    class="open"
                    aria-label=said
                    on:click=move |_| self.enter(scope.clone())
                >
                    {title}
                </button>
            }
            .into_any()
        }));
        let mut rows = Vec::new();
        for (position, output) in node.outputs.iter().enumerate() {
            let parts = vec![
                text("span", "kind ty", &output.ty),
                outlet((position, output)),
            ];
            match node.output_rows() {
                0 => head.extend(parts),
                _ => rows.push(row(
                    "line out",
                    [text("span", "label", &output.name)]
                        .into_iter()
                        .chain(parts)
                        .collect(),
                )),
            }
        }
        rows.extend(
            node.inputs
                .iter()
                .enumerate()
                .map(|(position, input)| self.inlet(Port(number, position), input, &label)),
        );
        rows.extend((!node.code.is_empty()).then(|| code(&node.code.join("\n"))));
        rows.extend(
            node.preview
                .map(|buffer| super::preview::preview(buffer, results)),
        );
        rows.extend(node.errors.first().map(|error| prose("fault", error)));
        let on_focus = move |_| {
            refresh(self.selected, Some(key.get_value()));
            self.reveal(number);
            if span.end > 0 {
                host::point(
                    self.source
                        .with_value(|source| Positions::new(source).line(span.start)),
                );
            }
        };
        let opened = node.opens.first().map(|(_, scope)| scope.clone());
        let style = move || {
            place.with(|[x, y]| {
                format!(
                    "transform: translate({}px, {}px); width: {width}px; height: {height}px",
                    *x as i32, *y as i32
                )
            })
        };
        let open = move |_| {
            if let Some(scope) = &opened {
                self.enter(scope.clone());
            }
        };
        let is_selected = Memo::new(move |_| {
            self.selected
                .with(|selected| key.with_value(|key| selected.as_ref() == Some(key)))
        });
        view! {
            <div
                class=format!("node is-{}", CLASSES[node.kind as usize])
                class:selected=is_selected
                class:faulty=!node.errors.is_empty()
                role="group"
                aria-label=label.clone()
                tabindex="0"
                data-node=number.to_string()
                style=style
                on:focusin=on_focus
                on:dblclick=open
            >
                {row("head", head)}
                {rows}
            </div>
        }
        .into_any()
    }

    /// A wire is dragged from it, or led from it by pressing it and then an input.
    fn outlet_of(self, port: Port, output: &Output, node: &str) -> AnyView {
        let (label, class) = (
            format!("Output of {node}, {}", output.ty),
            format!("port {}", hue(&output.ty)),
        );
        let toggle = move |_| {
            self.held
                .update(|held| *held = Some(port).filter(|_| *held != Some(port)))
        };
        view! {
            <button
                type="button"
                class=class
                aria-label=label
                title=output.ty.clone()
                data-output=format!("{} {}", port.0, port.1)
                aria-pressed=move || (self.held.get() == Some(port)).to_string()
                on:click=toggle
            />
        }
        .into_any()
    }

    fn inlet(self, port: Port, input: &Input, node: &str) -> AnyView {
        let (label, class) = (
            format!("{} of {node}", input.name),
            format!(
                "port {}{}",
                hue(&input.ty),
                if input.wires.is_empty() { " free" } else { "" }
            ),
        );
        let connect = move |_| {
            if let Some(from) = self.held.get_untracked() {
                self.change(Change::Connect(from, port));
            }
        };
        let value = match input.constant.clone() {
            Some(constant) => {
                let on_change =
                    move |event| self.change(Change::Set(port, Some(event_target_value(&event))));
                view! {
                    <input
                        aria-label=format!("Value of {label}")
                        spellcheck="false"
                        prop:value=constant
                        on:change=on_change
                    />
                }
                .into_any()
            }
            None => text("span", "kind", &input.ty),
        };
        view! {
            <div class="line" data-input=format!("{} {}", port.0, port.1)>
                <button
                    type="button"
                    class=class
                    aria-label=format!("Input {label}, {}", input.ty)
                    title=input.ty.clone()
                    on:click=connect
                />
                {text("span", "label", &input.name)}
                {value}
            </div>
        }
        .into_any()
    }
}

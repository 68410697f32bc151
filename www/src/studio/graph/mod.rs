//! The graph editor. It keeps no program: it draws the page's text, and each change goes back into
//! that text.

mod canvas;
mod finder;
mod node;
mod preview;

use std::collections::BTreeMap;

use leptos::html::Div;
use leptos::prelude::*;
use warpline::diagram::{Change, Diagram, Port, Scope};
use wasm_bindgen_futures::spawn_local;

use self::canvas::Framing;
use super::host;
use crate::pacing::{Turn, refresh};
use crate::protocol::{Results, Studio};
use crate::widgets::*;

type Point = [f64; 2];

/// A point of the graph is drawn at `shift + point * scale`.
#[derive(Clone, Copy)]
struct Camera {
    shift: Point,
    scale: f64,
}

#[derive(Clone, Copy)]
pub struct Editor {
    scope: RwSignal<Scope>,
    diagram: RwSignal<Diagram>,
    /// The text that the diagram is of.
    source: StoredValue<String>,
    /// By node.
    places: StoredValue<Vec<ArcRwSignal<Point>>>,
    /// Where the user has put nodes, by key. The rest are laid out anew at each edit.
    pinned: StoredValue<BTreeMap<String, Point>>,
    /// The shift and the scale. It fits the diagram until the user moves it.
    camera: RwSignal<Camera>,
    framing: StoredValue<Framing>,
    /// The key of the selected node.
    selected: RwSignal<Option<String>>,
    /// The output that a wire is being led from.
    held: RwSignal<Option<Port>>,
    is_finding: RwSignal<bool>,
    refusal: RwSignal<Option<String>>,
    canvas: NodeRef<Div>,
    turn: StoredValue<std::rc::Rc<Turn<()>>, LocalStorage>,
}

impl Editor {
    pub fn new() -> Editor {
        Editor {
            scope: RwSignal::default(),
            diagram: RwSignal::default(),
            source: StoredValue::default(),
            places: StoredValue::default(),
            pinned: StoredValue::default(),
            camera: RwSignal::new(Camera {
                shift: [0.0; 2],
                scale: 1.0,
            }),
            framing: StoredValue::default(),
            selected: RwSignal::default(),
            held: RwSignal::default(),
            is_finding: RwSignal::default(),
            refusal: RwSignal::default(),
            canvas: NodeRef::new(),
            turn: StoredValue::new_local(Default::default()),
        }
    }

    pub fn reset(self) {
        self.enter(Scope::default());
    }

    fn enter(self, scope: Scope) {
        self.scope.set(scope);
        self.pinned.set_value(BTreeMap::new());
        self.framing.set_value(Framing::Readable);
        self.selected.set(None);
        self.refusal.set(None);
        self.redraw();
    }

    /// Draws the text as it stands, if the graph is on show.
    pub fn redraw(self) {
        let turn = self.turn.get_value();
        spawn_local(async move {
            turn.take((), async |()| {
                if document()
                    .query_selector(".graphed")
                    .is_ok_and(|found| found.is_some())
                {
                    let source = host::text();
                    let drawn =
                        host::tools(Studio::Diagram(source.clone(), self.scope.get_untracked()))
                            .await;
                    refresh(self.refusal, drawn.as_ref().err().map(ToString::to_string));
                    self.adopt(source, drawn.unwrap_or_default());
                }
            })
            .await;
        });
    }

    fn adopt(self, source: String, diagram: Diagram) {
        self.source.set_value(source);
        let had_focus = document().active_element().is_some_and(|element| {
            element
                .closest(".canvas")
                .is_ok_and(|found| found.is_some())
        });
        let place = |node: &warpline::diagram::Node| {
            self.pinned
                .with_value(|pinned| pinned.get(&node.key).copied())
                .unwrap_or(node.at.map(f64::from))
        };
        self.places.set_value(
            diagram
                .nodes
                .iter()
                .map(place)
                .map(ArcRwSignal::new)
                .collect(),
        );
        self.held.set(None);
        self.diagram.set(diagram);
        request_animation_frame(move || {
            self.fit();
            if had_focus {
                self.focus();
            }
        });
    }

    /// Puts the keyboard on the search field if that is open, or else on the selected node, or else
    /// on the canvas.
    fn focus(self) {
        let selector = if self.is_finding.get_untracked() {
            ".board .finder input"
        } else {
            ".node.selected"
        };
        let target = document()
            .query_selector(selector)
            .ok()
            .flatten()
            .or(self.canvas.get_untracked().map(Into::into));
        let options = web_sys::FocusOptions::new();
        options.set_prevent_scroll(true);
        if let Some(target) = target {
            let _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(target)
                .focus_with_options(&options);
        }
    }

    fn change(self, change: Change) {
        self.held.set(None);
        let (source, scope) = (self.source.get_value(), self.scope.get_untracked());
        spawn_local(async move {
            match host::tools::<String>(Studio::Change(source.clone(), scope, change)).await {
                _ if host::text() != source => self
                    .refusal
                    .set(Some("the text changed meanwhile, so try again".into())),
                Ok(changed) => {
                    self.refusal.set(None);
                    host::replace(&changed);
                }
                Err(error) => self.refusal.set(Some(error.to_string())),
            }
        });
    }

    fn delete(self) {
        let number = self.diagram.with_untracked(|diagram| {
            diagram
                .nodes
                .iter()
                .position(|node| Some(&node.key) == self.selected.get_untracked().as_ref())
        });
        match number {
            Some(number) => self.change(Change::Delete(number)),
            None => self.refusal.set(Some("select a node first".into())),
        }
    }

    fn arrange(self) {
        self.pinned.set_value(BTreeMap::new());
        self.framing.set_value(Framing::Whole);
        self.redraw();
    }

    pub fn view(self, results: RwSignal<Results>) -> AnyView {
        let crumb = move |(title, scope): (String, Scope)| {
            view! {
                <button type="button" on:click=move |_| self.enter(scope.clone())>{title}</button>
            }
            .into_any()
        };
        let trail = Memo::new(move |_| self.diagram.with(|diagram| diagram.trail.clone()));
        let tools = vec![
            button("Add node", "A", move || self.is_finding.set(true)),
            button("Delete", "Delete the selected node", move || self.delete()),
            button("Undo", "Ctrl+Z", || host::travel(true)),
            button("Redo", "Ctrl+Shift+Z", || host::travel(false)),
            button(
                "Arrange",
                "Lay the nodes out, and show them all",
                move || self.arrange(),
            ),
            button("−", "Zoom out", move || self.zoom(0.8, None)),
            button("+", "Zoom in", move || self.zoom(1.25, None)),
        ];
        let refusal = live(move || Some(prose("refusal sentence", &self.refusal.get()?)));
        let crumbs = live(move || Some(row("trail", trail.get().into_iter().map(crumb).collect())));
        view! {
            {row("bar", vec![crumbs, row("actions", tools)])}
            <div class="board">
                {self.canvas(results)}
                <div role="alert">{refusal}</div>
                {live(move || self.is_finding.get().then(|| self.finder()))}
            </div>
        }
        .into_any()
    }
}

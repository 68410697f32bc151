//! The surface on which nodes lie: its wires, and all dragging, panning and zooming.

use leptos::ev::{KeyboardEvent, PointerEvent, WheelEvent};
use leptos::prelude::*;
use warpline::diagram::{Change, Port};

use super::{Camera, Editor, Point, host};
use crate::protocol::Results;
use crate::widgets::{live, prose};

/// How far the pointer may move in what is still a click, and how far a key moves things.
const SLACK: f64 = 4.0;
const NUDGE: f64 = 24.0;
const SMALLEST: f64 = 0.01;

/// What the camera shows when the graph is drawn again.
#[derive(Clone, Copy, Default)]
pub(super) enum Framing {
    /// As much as is large enough to read, from the left.
    #[default]
    Readable,
    Whole,
    /// What the user has chosen.
    Steered,
}

/// A press of the pointer, until it is released.
#[derive(Clone, Copy)]
struct Gesture {
    drag: Drag,
    /// Where the pointer last was.
    last: Point,
    /// It has left the place where it went down.
    has_moved: bool,
}

#[derive(Clone, Copy)]
enum Drag {
    Camera,
    Node(usize),
    /// From an output, or pulled off an input.
    Wire {
        from: Port,
        off: Option<Port>,
    },
}

/// The port that an element is, or is in, by its attribute.
fn port(element: &web_sys::Element, attribute: &str) -> Option<Port> {
    let numbers = element
        .closest(&format!("[{attribute}]"))
        .ok()??
        .get_attribute(attribute)?;
    let (node, port) = numbers.split_once(' ').unwrap_or((&numbers, "0"));
    Some(Port(node.parse().ok()?, port.parse().ok()?))
}

fn curve([x1, y1]: Point, [x2, y2]: Point) -> String {
    let reach = ((x2 - x1).abs() / 2.0).clamp(24.0, 120.0);
    let [x1, y1, x2, y2, reach] = [x1, y1, x2, y2, reach].map(|number| number as i32);
    format!(
        "M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}",
        x1 + reach,
        x2 - reach
    )
}

/// The class that colours what has a type.
pub(super) fn hue(ty: &str) -> &'static str {
    match ty {
        _ if ty.ends_with("[]") || ty == "bytes" => "of-buffer",
        _ if ty.starts_with("vec") || ty.starts_with("mat") => "of-vector",
        "f32" => "of-float",
        "bool" | "" => "of-truth",
        _ => "of-integer",
    }
}

impl Editor {
    pub(super) fn place(self, node: usize) -> ArcRwSignal<Point> {
        self.places
            .with_value(|places| places.get(node).cloned().unwrap_or_default())
    }

    pub(super) fn shift(self, node: usize, [right, down]: Point) {
        let place = self.place(node);
        place.update(|[x, y]| (*x, *y) = (*x + right, *y + down));
        let key = self
            .diagram
            .with_untracked(|diagram| diagram.nodes.get(node).map(|node| node.key.clone()));
        self.pinned
            .update_value(|pinned| pinned.extend(key.map(|key| (key, place.get_untracked()))));
    }

    fn pan(self, [right, down]: Point) {
        self.framing.set_value(Framing::Steered);
        self.camera
            .update(|Camera { shift: [x, y], .. }| (*x, *y) = (*x + right, *y + down));
    }

    /// The top left corner of the canvas on the screen, and its size.
    fn frame(self) -> [Point; 2] {
        let area = self
            .canvas
            .get_untracked()
            .map(|canvas| canvas.get_bounding_client_rect());
        area.map_or([[0.0; 2]; 2], |area| {
            [[area.left(), area.top()], [area.width(), area.height()]]
        })
    }

    /// Keeps a point of the screen still, or else the middle.
    pub(super) fn zoom(self, factor: f64, about: Option<Point>) {
        let [corner, size] = self.frame();
        self.framing.set_value(Framing::Steered);
        self.camera.update(|Camera { shift, scale }| {
            let next = (*scale * factor).clamp(SMALLEST, 2.5);
            for axis in 0..2 {
                let still = about.map_or(size[axis] / 2.0, |about| about[axis] - corner[axis]);
                shift[axis] = still - (still - shift[axis]) * next / *scale;
            }
            *scale = next;
        });
    }

    pub(super) fn fit(self) {
        let smallest = match self.framing.get_value() {
            Framing::Readable => 0.55,
            Framing::Whole => SMALLEST,
            Framing::Steered => return,
        };
        let mut least = [f64::MAX; 2];
        let mut most = [f64::MIN; 2];
        let [_, size] = self.frame();
        self.diagram.with_untracked(|diagram| {
            for (number, node) in diagram.nodes.iter().enumerate() {
                let at = self.place(number).get_untracked();
                let extent = node.size().map(f64::from);
                for axis in 0..2 {
                    least[axis] = least[axis].min(at[axis]);
                    most[axis] = most[axis].max(at[axis] + extent[axis]);
                }
            }
        });
        if least[0] < most[0] {
            let whole = (0..2)
                .map(|axis| (size[axis] - 36.0) / (most[axis] - least[axis]))
                .fold(1.0, f64::min);
            let scale = whole.max(smallest);
            let [x, y] =
                std::array::from_fn(|axis| (size[axis] - (least[axis] + most[axis]) * scale) / 2.0);
            let shift = [x.max(18.0 - least[0] * scale).round(), y.round()];
            self.camera.set(Camera { shift, scale });
        }
    }

    /// Brings a node that has the keyboard into view.
    pub(super) fn reveal(self, node: usize) {
        let Camera { shift, scale } = self.camera.get_untracked();
        let at = self.place(node).get_untracked();
        let [_, size] = self.frame();
        let seen: Point = std::array::from_fn(|axis| shift[axis] + at[axis] * scale);
        if (0..2).any(|axis| !(-8.0..size[axis] - 24.0).contains(&seen[axis])) {
            self.pan(std::array::from_fn(|axis| size[axis] / 3.0 - seen[axis]));
        }
    }

    /// Where an output is, as its node moves.
    fn outlet(self, Port(node, output): Port) -> impl Fn() -> Point + Send + Sync {
        let offset = self.diagram.with_untracked(|diagram| {
            [
                diagram.nodes[node].size()[0],
                diagram.nodes[node].output_height(output),
            ]
            .map(f64::from)
        });
        let place = self.place(node);
        move || [place.get()[0] + offset[0], place.get()[1] + offset[1]]
    }

    /// Those of the selected node have a layer of their own, so that dragging it does not draw all
    /// the others again.
    fn wires(self, of_selected: bool) -> Vec<impl IntoView> {
        let diagram = self.diagram.read();
        let key = self.selected.get();
        let mut wires = Vec::new();
        let selected = diagram
            .nodes
            .iter()
            .position(|node| Some(&node.key) == key.as_ref());
        for (number, node) in diagram.nodes.iter().enumerate() {
            for (position, input) in node.inputs.iter().enumerate() {
                let is_wanted = |source: &&Port| {
                    [Some(number), Some(source.0)].contains(&selected) == of_selected
                };
                for &source in input.wires.iter().filter(is_wanted) {
                    let from = self.outlet(source);
                    let to = self.place(number);
                    let below = f64::from(node.input_height(position));
                    let path = move || curve(from(), [to.get()[0], to.get()[1] + below]);
                    wires.push(view! { <path class=hue(&input.ty) d=path /> });
                }
            }
        }
        wires
    }

    pub(super) fn canvas(self, results: RwSignal<Results>) -> AnyView {
        let gesture = StoredValue::new(None::<Gesture>);
        let loose = RwSignal::new(String::new());
        let at = |event: &web_sys::MouseEvent| [event.client_x(), event.client_y()].map(f64::from);
        let on_down = move |event: PointerEvent| {
            let target: web_sys::Element = event_target(&event);
            let wire_of = |Port(node, input)| {
                self.diagram.with_untracked(|diagram| {
                    diagram.nodes[node].inputs[input].wires.first().copied()
                })
            };
            let started = match (
                port(&target, "data-output"),
                port(&target, "data-input").filter(|_| target.class_name().contains("port")),
                port(&target, "data-node"),
            ) {
                (Some(from), ..) => Drag::Wire { from, off: None },
                (_, Some(input), _) if let Some(from) = wire_of(input) => Drag::Wire {
                    from,
                    off: Some(input),
                },
                _ if event.button() != 0 || target.matches("input, button") == Ok(true) => return,
                (.., Some(Port(node, _))) => Drag::Node(node),
                _ => Drag::Camera,
            };
            gesture.set_value(Some(Gesture {
                drag: started,
                last: at(&event),
                has_moved: false,
            }));
        };
        let on_move = move |event: PointerEvent| {
            let Some(Gesture {
                drag,
                last,
                has_moved,
            }) = gesture.get_value()
            else {
                return;
            };
            let now = at(&event);
            let Camera { shift, scale } = self.camera.get_untracked();
            let moved = [now[0] - last[0], now[1] - last[1]];
            if !has_moved && moved[0].hypot(moved[1]) < SLACK {
                return;
            } else if !has_moved && let Some(canvas) = self.canvas.get_untracked() {
                _ = canvas.set_pointer_capture(event.pointer_id());
            }
            gesture.set_value(Some(Gesture {
                drag,
                last: now,
                has_moved: true,
            }));
            match drag {
                Drag::Camera => self.pan(moved),
                Drag::Node(node) => self.shift(node, moved.map(|length| length / scale)),
                Drag::Wire { from, .. } => {
                    let corner = self.frame()[0];
                    loose.set(curve(
                        untrack(self.outlet(from)),
                        std::array::from_fn(|axis| {
                            (now[axis] - corner[axis] - shift[axis]) / scale
                        }),
                    ));
                }
            }
        };
        let on_up = move |event: PointerEvent| {
            let under =
                document().element_from_point(event.client_x() as f32, event.client_y() as f32);
            let ended = gesture.try_update_value(Option::take).flatten();
            let target = under.and_then(|under| port(&under, "data-input"));
            match ended.map(|ended| (ended.drag, ended.has_moved)) {
                Some((Drag::Wire { from, off }, true)) => match (off, target) {
                    (_, Some(to)) if off != Some(to) => self.change(Change::Connect(from, to)),
                    (Some(input), None) => self.change(Change::Set(input, None)),
                    _ => {}
                },
                Some((Drag::Camera, false)) => {
                    self.selected.set(None);
                    self.held.set(None);
                    self.is_finding.set(false);
                }
                _ => {}
            }
            loose.set(String::new());
        };
        let on_wheel = move |event: WheelEvent| {
            event.prevent_default();
            self.zoom(
                (-event.delta_y().clamp(-60.0, 60.0) / 400.0).exp(),
                Some(at(&event)),
            );
        };
        let style = move || {
            self.camera.with(
                |Camera {
                     shift: [x, y],
                     scale,
                 }| {
                    format!(
                        "transform: translate({}px, {}px) scale({}%)",
                        *x as i32,
                        *y as i32,
                        crate::widgets::rounded(scale * 100.0, 4)
                    )
                },
            )
        };
        let nodes = move || {
            self.diagram
                .get()
                .nodes
                .into_iter()
                .enumerate()
                .map(|(number, node)| self.node(number, node, results))
                .collect::<Vec<_>>()
        };
        let empty = live(move || {
            self.diagram
                .with(|diagram| diagram.nodes.is_empty())
                .then(|| prose("hint empty", "Nothing is here yet. Add a node to begin."))
        });
        view! {
            <div
                class="canvas"
                class:wiring=move || self.held.get().is_some()
                tabindex="0"
                role="group"
                aria-label="Graph"
                data-testid="graph"
                node_ref=self.canvas
                on:pointerdown=on_down
                on:pointermove=on_move
                on:pointerup=on_up
                on:pointercancel=on_up
                on:wheel=on_wheel
                on:keydown=move |event| self.on_key(&event)
            >
                <div class="world" style=style>
                    <svg aria-hidden="true">{move || self.wires(false)}</svg>
                    <svg aria-hidden="true" class="lifted">
                        {move || self.wires(true)}
                        <path class="loose" d=loose />
                    </svg>
                    {nodes}
                </div>
                {empty}
            </div>
        }
        .into_any()
    }

    fn on_key(self, event: &KeyboardEvent) {
        let target: web_sys::Element = event_target(event);
        let key = event.key();
        let arrow = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"]
            .iter()
            .position(|arrow| *arrow == key);
        let nudge =
            arrow.map(|arrow| [[-NUDGE, 0.0], [NUDGE, 0.0], [0.0, -NUDGE], [0.0, NUDGE]][arrow]);
        match (&*key.to_lowercase(), event.ctrl_key() || event.meta_key()) {
            _ if target.tag_name() == "INPUT" => return,
            // The key was meant for the search field, and goes where the focus then is.
            _ if self.is_finding.get_untracked() => return self.focus(),
            ("z", true) => host::travel(!event.shift_key()),
            ("y", true) => host::travel(false),
            (_, true) => return,
            ("delete" | "backspace", _) if let Some(input) = port(&target, "data-input") => {
                self.change(Change::Set(input, None))
            }
            ("delete" | "backspace", _) => self.delete(),
            ("a", _) => self.is_finding.set(true),
            ("+" | "=", _) => self.zoom(1.25, None),
            ("-", _) => self.zoom(0.8, None),
            ("escape", _) => self.held.set(None),
            _ if let (Some(nudge), Some(Port(node, _))) = (nudge, port(&target, "data-node")) => {
                self.shift(node, nudge)
            }
            _ if let Some([x, y]) = nudge => self.pan([-x, -y]),
            _ => return,
        }
        event.prevent_default();
    }
}

//! A glimpse of an output, on its node.

use leptos::html::Canvas;
use leptos::prelude::*;
use warpline::data::view::Rows;
use warpline::ir::Element;
use warpline::ir::View;

use super::host::look;
use crate::glue;
use crate::protocol::{Look, Picture, Results};

const LINES: usize = 4;

pub(super) fn preview(name: String, results: RwSignal<Results>) -> AnyView {
    let (canvas, letters) = (NodeRef::<Canvas>::new(), RwSignal::new(None::<String>));
    Effect::new(move || {
        let Some(buffer) = results.with(|results| {
            results
                .buffers
                .iter()
                .find(|buffer| buffer.name == name)
                .cloned()
        }) else {
            return letters.set(Some("not run yet".into()));
        };
        wasm_bindgen_futures::spawn_local(async move {
            let shown = match buffer.view {
                Some(view @ (View::Image | View::Heatmap)) => {
                    let picture: Option<Picture> = look(
                        buffer.name,
                        Look::Picture {
                            with_marks: false,
                            field: 0,
                            as_heat: view == View::Heatmap,
                            width: None,
                            longest: 160,
                        },
                    )
                    .await;
                    if let (
                        Some(Picture {
                            pixels,
                            width,
                            step,
                            row,
                        }),
                        Some(Some(canvas)),
                    ) = (picture, canvas.try_get_untracked())
                    {
                        glue::draw_pixels(&canvas, &pixels.0, width, step, row);
                    }
                    None
                }
                _ if buffer.element == Element::Byte => look::<String>(buffer.name, Look::Text)
                    .await
                    .map(|text| text.chars().take(200).collect()),
                _ => {
                    let rows = look::<Rows>(
                        buffer.name,
                        Look::Rows {
                            as_hex: false,
                            columns: 22,
                            position: 0.0,
                        },
                    )
                    .await;
                    rows.map(|rows| rows.lines[..rows.lines.len().min(LINES)].join("\n"))
                }
            };
            letters.try_set(shown);
        });
    });
    view! {
        <div class="preview">
            <canvas
                aria-hidden="true"
                hidden=move || letters.with(Option::is_some)
                node_ref=canvas
            />
            <pre>{letters}</pre>
        </div>
    }
    .into_any()
}

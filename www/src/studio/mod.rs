//! The graph editor, the debugger and the lessons: a module of its own, which the page loads when
//! one is first wanted.

mod debugger;
mod graph;
mod host;
mod lesson;

use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use self::debugger::Debugging;
use self::graph::Editor;
use self::lesson::Course;
use crate::protocol::{Event, Goal, Results};
use crate::rpc::from_js;

pub fn start() {
    std::panic::set_hook(Box::new(|panic| {
        crate::glue::report_crash(&panic.to_string())
    }));
    mount(".lesson", || {
        let editor = Editor::new();
        let debugging = Debugging::new();
        let course = Course::new();
        let results = RwSignal::new(Results::default());
        mount(".graph", move || editor.view(results));
        mount(".debugger", move || debugging.view());
        let receive = move |kind: String, detail: JsValue| match &*kind {
            "open" => {
                editor.reset();
                debugging.close();
                course.reset();
            }
            "edit" => {
                editor.redraw();
                debugging.outdate();
                course.outdate();
            }
            "results" if let Ok(Event::Results(latest)) = from_js(detail.clone()) => {
                results.set(latest);
                debugging.follow();
                course.judge();
            }
            "graph" => editor.redraw(),
            "debug" => debugging.toggle(),
            "position" => debugging.restore(&detail.as_string().unwrap_or_default()),
            "click"
                if let Some(goal) = results.with_untracked(|results| {
                    debugger::clicked(detail.unchecked_ref(), results)
                }) =>
            {
                debugging.go(goal)
            }
            "finding" if let Ok(finding) = from_js(detail.clone()) => {
                debugging.go(Goal::Finding(finding))
            }
            "difference"
                if let Ok(warpline::verify::Difference {
                    buffer: Some(buffer),
                    examples,
                    ..
                }) = from_js(detail.clone()) =>
            {
                debugging.go(Goal::Output(buffer, examples[0].0 as u32));
            }
            _ => {}
        };
        host::listen(&Closure::<dyn Fn(String, JsValue)>::new(receive).into_js_value());
        course.view()
    });
}

/// Fills an element that the page has left empty, for as long as the page lasts.
fn mount(selector: &str, view: impl FnOnce() -> AnyView + 'static) {
    let parent = document()
        .query_selector(selector)
        .ok()
        .flatten()
        .expect("the page has a place for each part");
    leptos::mount::mount_to(parent.unchecked_into(), view).forget();
}

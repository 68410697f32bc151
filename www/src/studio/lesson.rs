//! The goal of a lesson, and whether the program meets it.

use leptos::prelude::*;

use super::host;
use crate::protocol::{Judged, Studio};
use crate::widgets::*;

#[derive(Clone, Copy)]
pub struct Course {
    judged: RwSignal<Option<Judged>>,
    /// Whether that is about the text as it stands.
    is_current: RwSignal<bool>,
}

impl Course {
    pub fn new() -> Course {
        Course {
            judged: RwSignal::default(),
            is_current: RwSignal::default(),
        }
    }

    pub fn reset(self) {
        self.judged.set(None);
    }

    pub fn outdate(self) {
        self.is_current.set(false);
    }

    /// Only a program that has just run is judged, so this ends as soon as that did.
    pub fn judge(self) {
        let source = host::text();
        if !source.starts_with("// Lesson ") {
            return crate::pacing::refresh(self.judged, None);
        }
        wasm_bindgen_futures::spawn_local(async move {
            if let Ok(judged) = host::tools(Studio::Judge(source.clone())).await
                && host::text() == source
            {
                self.judged.set(judged);
                self.is_current.set(true);
            }
        });
    }

    pub fn view(self) -> AnyView {
        live(move || {
            let Judged {
                goal,
                fault,
                solution,
                next,
            } = self.judged.get()?;
            let (state, said) = match fault {
                _ if !self.is_current.get() => {
                    ("waiting", "It is checked when it next runs.".into())
                }
                Some(fault) => ("unmet", format!("Not yet: {fault}.")),
                None => ("met", "The goal is met.".into()),
            };
            let action = match next {
                _ if state != "met" => Some(button(
                    "Show the solution",
                    "Your attempt stays in Drafts",
                    move || _ = window().location().set_hash(&solution),
                )),
                Some(next) => Some(button("Next lesson", "", move || {
                    _ = window().location().set_hash(&format!("example={next}"))
                })),
                None => None,
            };
            let words = row(
                "words",
                vec![
                    prose("", &format!("Goal: {goal}")),
                    prose("judgement", &said),
                ],
            );
            let section = view! {
                <section
                    class="notice goal"
                    aria-label="Lesson"
                    aria-live="polite"
                    data-testid="lesson"
                    data-state=state
                >
                    {words}
                    {action}
                </section>
            };
            Some(section.into_any())
        })
    }
}

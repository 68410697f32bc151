//! An output buffer that is on show. Its data stays in the worker, which sends only what a view
//! needs.

use std::rc::Rc;

use leptos::prelude::*;
use serde::de::DeserializeOwned;

use super::state::*;
use crate::protocol::{Engine, Look};

#[derive(Clone, Copy)]
pub struct Shown {
    pub name: StoredValue<String>,
}

impl Shown {
    /// Asks the worker for a view whenever what `wanted` reads changes, or a run ends.
    pub fn follow<T: DeserializeOwned + 'static>(
        self,
        wanted: impl Fn() -> Look + 'static,
        show: impl Fn(T) + 'static,
    ) {
        let turn = Rc::new(Turn::default());
        let buffer = self.name.get_value();
        let fetch = Rc::new(async move |at| {
            if let Ok(view) = internals()
                .running
                .call(&Engine::Look {
                    buffer: buffer.clone(),
                    at,
                })
                .await
            {
                show(view);
            }
        });
        Effect::new(move || {
            app().results.track();
            let at = wanted();
            let (turn, fetch) = (turn.clone(), fetch.clone());
            wasm_bindgen_futures::spawn_local(async move { turn.take(at, &*fetch).await });
        });
    }
}

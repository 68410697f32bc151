//! Keeps the engine told of the user's references, and of their tolerances.

use leptos::prelude::*;
use warpline::verify::Tolerance;

use super::state::*;
use crate::protocol::{Engine, Expected};

pub fn tolerance_of(buffer: &str) -> Tolerance {
    app().tolerances.with_untracked(|all| {
        let own = all.iter().find(|(name, _)| name == buffer);
        own.map_or_else(Tolerance::default, |&(_, tolerance)| tolerance)
    })
}

/// Gives the running worker the references as they stand, and shows how the outputs compare.
pub fn send() {
    let app = app();
    let expected = |(buffer, loaded): (String, Loaded)| {
        Some(Expected {
            data: loaded.data?,
            element: loaded.element,
            tolerance: tolerance_of(&buffer),
        })
    };
    let all = app.references.get_untracked().into_iter();
    let request = Engine::Expect(all.filter_map(expected).collect());
    let answer = internals().running.call(&request);
    attempt(async move {
        let comparisons = answer.await?;
        app.results
            .update(|results| results.comparisons = comparisons);
        Ok(())
    });
}

/// For when another program opens.
pub fn forget() {
    app().tolerances.set(Vec::new());
    if !app().references.with_untracked(|all| all.is_empty()) {
        app().references.set(Default::default());
        send();
    }
}

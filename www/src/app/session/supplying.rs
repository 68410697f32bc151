//! Gathers the data that a program is given, and keeps the running worker supplied.

use leptos::prelude::*;

use crate::app::state::*;
use crate::protocol::*;
use crate::rpc::Bytes;

/// The user's files that the program has buffers for.
pub fn data() -> Vec<Data> {
    let signature = app().signature.get_untracked();
    let mut files = app().files.get_untracked();
    let given = |input: &warpline::BufferInfo| {
        files
            .remove(&input.name)
            .filter(|file| file.element == input.element)?
            .data
    };
    signature.inputs().filter_map(given).collect()
}

/// Those files, and the tables for the program's patterns.
pub async fn all_data() -> warpline::Result<Vec<Data>> {
    let (mut data, mut tables) = (data(), Vec::new());
    for buffer in app().signature.get_untracked().buffers {
        let Some(patterns) = buffer.patterns else {
            continue;
        };
        let known = internals()
            .tables
            .borrow()
            .iter()
            .find(|(known, _)| *known == patterns)
            .cloned();
        let table = match known {
            Some((_, table)) => table,
            None => tools::<Bytes>(Tools::Table(patterns.clone())).await?.0,
        };
        if data.iter().all(|given| given.buffer != buffer.name) {
            data.push(Data {
                buffer: buffer.name,
                bytes: table.clone(),
                shape: Vec::new(),
            });
        }
        tables.push((patterns, table));
    }
    internals().tables.replace(tables);
    Ok(data)
}

/// Gives the running worker what it lacks of the data, and takes away what is no longer wanted.
pub(super) fn send(wanted: Vec<Data>) {
    let running = &internals().running;
    let crashes = running.crashes.get();
    let before = internals().sent.replace(Sent {
        data: wanted.clone(),
        crashes,
    });
    let held = if before.crashes == crashes {
        before.data
    } else {
        crate::app::expected::send();
        Vec::new()
    };
    for old in held.iter().filter(|old| !wanted.contains(old)) {
        running.tell(&Engine::Unload(old.buffer.clone()));
    }
    for new in wanted.into_iter().filter(|new| !held.contains(new)) {
        running.tell(&Engine::Load(new));
    }
}

//! Drafts in the browser's storage. Each has a key of its own, so that tabs never write over one
//! another.

use leptos::prelude::window;
use web_sys::Storage;

/// The version of the stored form is part of the key: a line with the time of saving, a line with
/// the name, the source.
const PREFIX: &str = "warpline.draft.1.";
/// In the tab's own storage: the draft that it has open.
const OPEN: &str = "warpline.open";

#[derive(Clone, PartialEq)]
pub struct Draft {
    key: String,
    /// Milliseconds since 1970.
    pub saved: u64,
    pub name: String,
    pub source: String,
}

pub fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

fn tab_storage() -> Option<Storage> {
    window().session_storage().ok()?
}

impl Draft {
    fn load(key: String) -> Option<Draft> {
        let stored = storage()?.get_item(&key).ok()??;
        let mut lines = stored.splitn(3, '\n');
        Some(Draft {
            key,
            saved: lines.next()?.parse().ok()?,
            name: lines.next()?.into(),
            source: lines.next()?.into(),
        })
    }

    /// The latest first.
    pub fn all() -> Vec<Draft> {
        let Some(storage) = storage() else {
            return Vec::new();
        };
        let keys =
            (0..storage.length().unwrap_or(0)).filter_map(|number| storage.key(number).ok()?);
        let mut drafts: Vec<Draft> = keys
            .filter(|key| key.starts_with(PREFIX))
            .filter_map(Draft::load)
            .collect();
        drafts.sort_unstable_by_key(|draft| std::cmp::Reverse(draft.saved));
        drafts
    }

    /// The one that this tab had open, or else the latest.
    pub fn resume() -> Option<Draft> {
        tab_storage()
            .and_then(|tab| Draft::load(tab.get_item(OPEN).ok()??))
            .or_else(|| Draft::all().into_iter().next())
    }

    pub fn remember(&self) {
        let _ = tab_storage().map(|tab| tab.set_item(OPEN, &self.key));
    }

    /// Saves over `before`, unless another tab has changed that since: then both are kept.
    pub fn save(before: Option<&Draft>, name: &str, source: &str) -> Option<Draft> {
        let own = before.filter(|before| {
            Draft::load(before.key.clone()).is_none_or(|stored| stored == **before)
        });
        let saved = js_sys::Date::now() as u64;
        let key = own.map_or_else(
            || format!("{PREFIX}{saved}{}", (js_sys::Math::random() * 1e9) as u32),
            |own| own.key.clone(),
        );
        let draft = Draft {
            key,
            saved,
            name: name.replace('\n', " "),
            source: source.into(),
        };
        storage()?
            .set_item(&draft.key, &format!("{saved}\n{}\n{source}", draft.name))
            .ok()?;
        draft.remember();
        Some(draft)
    }

    pub fn delete(&self) {
        let _ = storage().map(|storage| storage.remove_item(&self.key));
    }
}

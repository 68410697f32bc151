use std::sync::Arc;

use rustc_hash::FxHashMap;

/// An interned name. Any string can be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);

#[derive(Clone, Debug, Default)]
pub struct Names {
    texts: Vec<Arc<str>>,
    ids: FxHashMap<Arc<str>, Name>,
}

impl Name {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let name = Name(self.texts.len() as u32);
            let text: Arc<str> = text.into();
            self.texts.push(text.clone());
            self.ids.insert(text, name);
            name
        })
    }

    pub(super) fn reserve(&mut self, names: usize) {
        self.texts.reserve(names);
        self.ids.reserve(names);
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.ids.get(text).copied()
    }

    pub fn text(&self, name: Name) -> &Arc<str> {
        &self.texts[name.index()]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Name, &str)> {
        self.texts
            .iter()
            .enumerate()
            .map(|(index, text)| (Name(index as u32), &**text))
    }
}

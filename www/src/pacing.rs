//! Keeps the page from doing work that nobody will see.

use std::cell::Cell;

use leptos::prelude::*;

/// Sets a signal only if that changes it, so that what depends on it stays as it is.
pub fn refresh<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if signal.try_with_untracked(|old| *old != value) == Some(true) {
        signal.set(value);
    }
}

/// Gives a function that asks for `act`, which waits until `list` has been fetched. Enter may come
/// before the entries that it chooses from.
pub fn once_filled<T: Send + Sync + 'static>(
    list: RwSignal<Vec<T>>,
    act: impl Fn() + 'static,
) -> impl Fn() + Copy {
    let is_wanted = RwSignal::new(false);
    Effect::new(move || {
        if is_wanted.get() && !list.with(Vec::is_empty) {
            is_wanted.set(false);
            act();
        }
    });
    move || is_wanted.set(true)
}

/// One job under way, and only the newest waiting, so that requests never build a queue.
pub struct Turn<T> {
    is_busy: Cell<bool>,
    next: Cell<Option<T>>,
}

impl<T> Default for Turn<T> {
    fn default() -> Self {
        Turn {
            is_busy: Cell::new(false),
            next: Cell::new(None),
        }
    }
}

impl<T> Turn<T> {
    pub async fn take(&self, wanted: T, job: impl AsyncFn(T)) {
        self.next.set(Some(wanted));
        if !self.is_busy.replace(true) {
            while let Some(wanted) = self.next.take() {
                job(wanted).await;
            }
            self.is_busy.set(false);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy.get()
    }
}

//! One stable sort for every type and key. The standard library compiles its sort anew for each,
//! and each copy adds about a kilobyte to the page's download.

use std::cmp::Ordering;

pub trait Sorting<T> {
    /// As `sort_by_key`.
    fn order_by<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> Sorting<T> for [T] {
    fn order_by<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if cfg!(target_arch = "wasm32") {
            sort_indirectly(self, key)
        } else {
            self.sort_by_key(key)
        }
    }
}

fn sort_indirectly<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let compare = |a: usize, b: usize| key(&items[a]).cmp(&key(&items[b]));
    let places = places(items.len(), &compare);
    permute(places, &mut |a, b| items.swap(a, b));
}

/// Where each item belongs.
#[inline(never)]
fn places(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..length).collect();
    order.sort_by(|&a, &b| compare(a, b));
    let mut places = vec![0; length];
    for (place, item) in order.into_iter().enumerate() {
        places[item] = place;
    }
    places
}

#[inline(never)]
fn permute(mut places: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for at in 0..places.len() {
        while places[at] != at {
            let place = places[at];
            swap(at, place);
            places.swap(at, place);
        }
    }
}

#[test]
fn the_shared_sort_is_the_standard_one() {
    for length in 0..100 {
        let mut items: Vec<u32> = (0..length).map(|at| at * 7919 % 101).collect();
        let mut expected = items.clone();
        expected.sort_by_key(|item| item % 7);
        sort_indirectly(&mut items, |item| item % 7);
        assert_eq!(items, expected);
    }
}

//! The `graph` ops, on a random graph with eight edges from each node.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use warpline::Inputs;

use super::compare_op;

const DEGREE: usize = 8;
const SOURCES: [u32; 4] = [0, 1, 2, 3];

pub fn report(size: usize) {
    let nodes = size / 64;
    let targets: Vec<u32> = crate::random_words(DEGREE * nodes, 1)
        .iter()
        .map(|word| word % nodes as u32)
        .collect();
    let offsets: Vec<u32> = (0..=nodes).map(|node| (DEGREE * node) as u32).collect();
    let graph = Inputs::new()
        .with("offsets", &offsets)
        .with("targets", &targets);
    let search = graph.clone().with("sources", &SOURCES).set("merged", true);
    compare_op("graph.bfs", search.clone(), || vec![depths(&targets)]);
    compare_op("graph.reachability", search, || {
        vec![
            depths(&targets)
                .into_par_iter()
                .map(|depth| u32::from(depth != u32::MAX))
                .collect(),
        ]
    });
    compare_op("graph.components", graph, || vec![labels(&targets)]);
}

/// A level at a time, each on all cores.
fn depths(targets: &[u32]) -> Vec<u32> {
    let depths: Vec<_> = (0..targets.len() / DEGREE)
        .map(|_| AtomicU32::new(u32::MAX))
        .collect();
    SOURCES
        .iter()
        .for_each(|&source| depths[source as usize].store(0, Relaxed));
    let (mut level, mut depth) = (SOURCES.to_vec(), 0);
    while !level.is_empty() {
        depth += 1;
        let is_new = |node: &u32| {
            let mark = &depths[*node as usize];
            mark.load(Relaxed) == u32::MAX && mark.swap(depth, Relaxed) == u32::MAX
        };
        let edges = level
            .par_iter()
            .flat_map_iter(|&node| &targets[DEGREE * node as usize..][..DEGREE]);
        level = edges.copied().filter(is_new).collect();
    }
    depths.into_iter().map(AtomicU32::into_inner).collect()
}

/// Union-find without locks.
fn labels(targets: &[u32]) -> Vec<u32> {
    let parents: Vec<_> = (0..(targets.len() / DEGREE) as u32)
        .map(AtomicU32::new)
        .collect();
    let root = |mut node: u32| loop {
        let parent = parents[node as usize].load(Relaxed);
        let next = parents[parent as usize].load(Relaxed);
        if next == parent {
            break parent;
        }
        parents[node as usize].store(next, Relaxed);
        node = next;
    };
    targets.par_iter().enumerate().for_each(|(edge, &to)| {
        loop {
            let (a, b) = (root((edge / DEGREE) as u32), root(to));
            let (low, high) = (a.min(b), a.max(b));
            if low == high
                || parents[high as usize]
                    .compare_exchange(high, low, Relaxed, Relaxed)
                    .is_ok()
            {
                break;
            }
        }
    });
    (0..parents.len() as u32)
        .into_par_iter()
        .map(root)
        .collect()
}

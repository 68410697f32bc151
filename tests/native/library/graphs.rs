//! The `graph` ops, against a plain breadth-first search.

use std::collections::VecDeque;

use fastrand::Rng;
use warpline::Inputs;
use warpline::gpu::block_on;

use super::harness::{failure, op};
use crate::gpu::gpu;

/// The targets of each node.
struct Graph(Vec<Vec<u32>>);

impl Graph {
    fn new(nodes: u32, edges: impl IntoIterator<Item = (u32, u32)>) -> Graph {
        let mut lists = vec![Vec::new(); nodes as usize];
        edges
            .into_iter()
            .for_each(|(from, to)| lists[from as usize].push(to));
        Graph(lists)
    }

    fn random(nodes: u32, edges: u32) -> Graph {
        let mut rng = Rng::with_seed(edges.into());
        Graph::new(
            nodes,
            (0..edges).map(|_| (rng.u32(..nodes), rng.u32(..nodes))),
        )
    }

    fn inputs(&self) -> Inputs {
        let mut offsets = vec![0];
        self.0
            .iter()
            .for_each(|list| offsets.push(offsets[offsets.len() - 1] + list.len() as u32));
        Inputs::new()
            .with("offsets", &offsets)
            .with("targets", &self.0.concat())
    }

    /// Gives each unmarked node that the sources reach the mark that follows its finder's.
    fn search(&self, marks: &mut [u32], sources: &[u32], first: u32, step: u32) {
        let mut queue: VecDeque<_> = sources.iter().map(|&source| (source, first)).collect();
        while let Some((node, mark)) = queue.pop_front() {
            if marks[node as usize] == u32::MAX {
                marks[node as usize] = mark;
                queue.extend(self.0[node as usize].iter().map(|&to| (to, mark + step)));
            }
        }
    }

    fn depths(&self, sources: &[u32]) -> Vec<u32> {
        let mut depths = vec![u32::MAX; self.0.len()];
        self.search(&mut depths, sources, 0, 1);
        depths
    }

    fn labels(&self) -> Vec<u32> {
        let edges = (0..)
            .zip(&self.0)
            .flat_map(|(from, list)| list.iter().flat_map(move |&to| [(from, to), (to, from)]));
        let (nodes, mut labels) = (self.0.len() as u32, vec![u32::MAX; self.0.len()]);
        let both_ways = Graph::new(nodes, edges);
        (0..nodes).for_each(|node| both_ways.search(&mut labels, &[node], node, 0));
        labels
    }

    #[track_caller]
    fn check(&self, sources: &[u32]) {
        let rows: Vec<_> = sources
            .iter()
            .flat_map(|&source| self.depths(&[source]))
            .collect();
        for (merged, depths) in [(false, rows), (true, self.depths(sources))] {
            let inputs = self.inputs().with("sources", sources).set("merged", merged);
            assert_eq!(
                op("graph.bfs").run(&inputs).get::<u32>("depths").unwrap(),
                depths
            );
            let reached: Vec<_> = depths
                .iter()
                .map(|&depth| u32::from(depth != u32::MAX))
                .collect();
            assert_eq!(
                op("graph.reachability")
                    .run_large(&inputs)
                    .get::<u32>("reached")
                    .unwrap(),
                reached
            );
        }
        assert_eq!(
            op("graph.components")
                .run(&self.inputs())
                .get::<u32>("labels")
                .unwrap(),
            self.labels()
        );
    }
}

#[test]
fn small_and_empty() {
    Graph::new(0, []).check(&[]);
    Graph::new(1, []).check(&[0]);
    Graph::new(3, [(0, 0), (0, 1), (0, 1), (1, 0)]).check(&[1, 2, 1]);
    Graph::random(9, 12).check(&[]);
}

#[test]
fn random_graphs() {
    Graph::random(255, 200).check(&[0, 254]);
    Graph::random(257, 600).check(&(0..70).collect::<Vec<_>>());
    Graph::random(6000, 20_000).check(&[5, 5999]);
}

/// Levels around the size of a workgroup, and around that which gets a pass of its own.
#[test]
fn stars() {
    for rays in [255, 256, 257, 1024, 1025] {
        Graph::new(
            2 * rays + 1,
            (1..=rays).flat_map(|ray| [(0, ray), (ray, ray + rays)]),
        )
        .check(&[0]);
    }
}

#[test]
fn a_long_path() {
    let mut order: Vec<u32> = (0..150).collect();
    Rng::with_seed(1).shuffle(&mut order);
    Graph::new(150, order.windows(2).map(|pair| (pair[0], pair[1]))).check(&[order[0], order[100]]);
    let path = Graph::new(50_000, (1..50_000).map(|node| (node, node - 1)));
    assert_eq!(
        op("graph.components")
            .run(&path.inputs())
            .get::<u32>("labels")
            .unwrap(),
        path.labels()
    );
}

#[test]
fn more_wide_levels_than_passes() {
    let graph = Graph::new(40 * 1025, (1025..40 * 1025).map(|node| (node - 1025, node)));
    let sources: Vec<_> = (0..1025).collect();
    let outcome =
        op("graph.bfs").run_large(&graph.inputs().with("sources", &sources).set("merged", true));
    assert_eq!(
        outcome.get::<u32>("depths").unwrap(),
        graph.depths(&sources)
    );
}

#[test]
fn bad_graphs_fail_by_name() {
    let cases: [(&[u32], &[u32], u32, &str); 4] = [
        (
            &[0, 1, 3],
            &[1, 0],
            0,
            "the offsets must run from 0 to 2, the number of edges",
        ),
        (
            &[0, 2, 1, 2],
            &[1, 0],
            0,
            "the edges of node 1 end before they start",
        ),
        (&[0, 1, 2], &[1, 2], 0, "edge 1 leads to node 2, of only 2"),
        (&[0, 1, 2], &[1, 0], 2, "source 0 is node 2, of only 2"),
    ];
    for (offsets, targets, source, message) in cases {
        let graph = Inputs::new()
            .with("offsets", offsets)
            .with("targets", targets);
        assert!(
            failure(&op("graph.bfs").run(&graph.clone().with("sources", &[source])))
                .ends_with(message)
        );
        assert!(source != 0 || failure(&op("graph.components").run(&graph)).ends_with(message));
    }
}

#[test]
fn inputs_may_be_shortened() {
    let source = "
        inout offsets: u32[] = [0, 1, 2, 2, 3]; inout targets: u32[] = [1, 2, 0]; \
            inout sources: u32[] = [1, 0, 3];
        out depths: u32[]; out labels: u32[];
        kernel cut over 1 { truncate(offsets, 4); truncate(targets, 2); truncate(sources, 2); }
        run { cut(); graph.bfs(offsets, targets, sources, depths); \
            graph.components(offsets, targets, labels); }";
    let outcome = block_on(gpu().run(&warpline::compile(source).unwrap(), &Inputs::new())).unwrap();
    assert_eq!(
        outcome.get::<u32>("depths").unwrap(),
        [u32::MAX, 0, 1, 0, 1, 2]
    );
    assert_eq!(outcome.get::<u32>("labels").unwrap(), [0, 0, 0]);
}

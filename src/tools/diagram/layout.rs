//! Places nodes in columns, so that wires run from left to right and cross little.

use super::{Kind, Node, Port};

/// In pixels: a node's width, the height of its title, that of a port or a line of code, and that
/// of a preview.
pub const WIDTH: i32 = 168;
pub const HEAD: i32 = 28;
pub const ROW: i32 = 22;
pub const PREVIEW: i32 = 4 * ROW;
const GAP: [i32; 2] = [48, 18];

impl Node {
    /// A node's only output is beside its title. Several have a row each, and the inputs follow
    /// them.
    pub fn output_rows(&self) -> usize {
        if self.outputs.len() > 1 || matches!(self.kind, Kind::Step | Kind::Code) {
            self.outputs.len()
        } else {
            0
        }
    }

    pub fn size(&self) -> [i32; 2] {
        let rows = self.output_rows() + self.inputs.len() + self.code.len();
        let longest = self
            .code
            .iter()
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0) as i32;
        let width = (7 * longest + 20)
            .max(8 * self.title.len() as i32 + 70)
            .clamp(WIDTH, 2 * WIDTH);
        [
            width,
            HEAD + ROW * rows as i32
                + if self.preview.is_some() { PREVIEW } else { 0 }
                + if rows > 0 { 4 } else { 0 },
        ]
    }

    /// How far below the node's top an input's wire ends.
    pub fn input_height(&self, input: usize) -> i32 {
        HEAD + ROW * (self.output_rows() + input) as i32 + ROW / 2
    }

    pub fn output_height(&self, output: usize) -> i32 {
        if self.output_rows() > 0 {
            HEAD + ROW * output as i32 + ROW / 2
        } else {
            HEAD / 2
        }
    }
}

/// A node is older than its users, but for the wires that close a loop, which are not counted.
pub(super) fn place(nodes: &mut [Node]) {
    let (mut users, mut columns) = (vec![Vec::new(); nodes.len()], vec![0; nodes.len()]);
    for (user, node) in nodes.iter().enumerate() {
        for (input, wires) in node.inputs.iter().map(|input| &input.wires).enumerate() {
            for &Port(source, output) in wires.iter().filter(|wire| wire.0 < user) {
                users[source].push((Port(user, input), output));
                columns[user] = columns[user].max(columns[source] + 1);
            }
        }
    }
    // Each node moves up to the nearest of its users.
    for node in (0..nodes.len()).rev() {
        columns[node] = users[node]
            .iter()
            .map(|user| columns[user.0.0] - 1)
            .min()
            .unwrap_or(columns[node]);
    }
    let mut members = vec![Vec::new(); columns.iter().max().map_or(0, |last| last + 1)];
    for (node, &column) in columns.iter().enumerate() {
        members[column].push(node);
    }
    for column in members.iter().rev() {
        // Level with its wires' other ends, where there is room. Nodes that nothing uses go below.
        let level = |node: usize| {
            let ends = users[node].iter().map(|&(Port(user, input), output)| {
                nodes[user].at[1] + nodes[user].input_height(input)
                    - nodes[node].output_height(output)
            });
            ends.sum::<i32>().checked_div(users[node].len() as i32)
        };
        let mut wanted: Vec<_> = column.iter().map(|&node| (level(node), node)).collect();
        wanted.sort_by_key(|&(level, node)| (level.is_none(), level, node));
        let mut floor = None;
        for (level, node) in wanted {
            nodes[node].at[1] = level.max(floor).unwrap_or(0);
            floor = Some(nodes[node].at[1] + nodes[node].size()[1] + GAP[1]);
        }
    }
    let mut left = 0;
    for column in members {
        let width = column
            .iter()
            .map(|&node| nodes[node].size()[0])
            .max()
            .unwrap_or(0);
        for &node in column.iter() {
            nodes[node].at[0] = left + width - nodes[node].size()[0];
        }
        left += width + GAP[0];
    }
}

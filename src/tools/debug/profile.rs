//! Counts, for each line, how often it runs and how well that suits a GPU.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::Program;
use crate::base::diagnostic::Result;
use crate::ir::Span;
use crate::run::cpu::points::Event;
use crate::tools::editor::Positions;

/// Invocations that run together, and the bytes that memory serves at once, as on most GPUs.
const SUBGROUP: usize = 32;
const SECTOR: u64 = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineProfile {
    /// Counted from 1.
    pub line: u32,
    /// Over all invocations, for the line's busiest statement.
    pub runs: u64,
    /// The share of lanes that idle, in the subgroups that run it.
    pub divergence: f32,
    /// Sectors of buffers that its accesses touch, over the fewest that could hold as much. 1 is
    /// ideal.
    pub scatter: Option<f32>,
}

impl Program<'_> {
    /// Covers the program's own lines, in order.
    pub fn profile(&self) -> Result<Vec<LineProfile>> {
        // Each holds a count, and what it is a share of.
        let [mut statements, mut accesses] = [(); 2].map(|()| BTreeMap::<Span, [u64; 2]>::new());
        let (module, mut starts) = (self.module, Vec::new());
        let wanted = |tracer: &crate::run::cpu::Tracer| {
            ControlFlow::Continue(module[tracer.dispatch().kernel].origin.file == 0)
        };
        self.scan(wanted, |seen| {
            let (lanes, size) = (
                seen.tracer.invocations().count(),
                module[seen.tracer.dispatch().kernel].invocations() as usize,
            );
            let groups = (0..lanes).step_by(size).flat_map(|group| {
                (group..group + size)
                    .step_by(SUBGROUP)
                    .map(move |first| first..(first + SUBGROUP).min(group + size))
            });
            let mask = seen.tracer.mask();
            match seen.event {
                Event::Statement { origin, .. } if origin.file == 0 => {
                    let counts = statements.entry(origin.span).or_default();
                    for (running, width) in groups
                        .map(|lanes| (mask[lanes.clone()].iter().sum::<u32>(), lanes.len()))
                        .filter(|group| group.0 > 0)
                    {
                        *counts = [counts[0] + u64::from(running), counts[1] + width as u64];
                    }
                }
                Event::Access(id)
                    if let Some((memory, _)) = module.access(id)
                        && module[id].origin.file == 0
                        && module[memory].buffer().is_some() =>
                {
                    let stride = module[memory].element.bytes() as u64;
                    let reached = module.accessed_type(id, memory).size() as u64;
                    let breadth = u64::from(module.breadth(id));
                    // A byte is loaded as a `u32`.
                    let size = breadth * reached.min(stride);
                    let (indices, offsets) = (seen.tracer.indices(), seen.tracer.offsets());
                    let start = |lane: usize| {
                        u64::from(indices[lane]) * breadth * stride + u64::from(offsets[lane])
                    };
                    // An inner index that is out of bounds reaches nothing.
                    let reaches = |&lane: &usize| mask[lane] != 0 && offsets[lane] != u32::MAX;
                    let counts = accesses.entry(module[id].origin.span).or_default();
                    for lanes in groups {
                        starts.clear();
                        starts.extend(lanes.filter(reaches).map(start));
                        starts.sort_unstable();
                        starts.dedup();
                        counts[0] += sectors_touched(&starts, size);
                        counts[1] += (starts.len() as u64 * size).div_ceil(SECTOR);
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        let (positions, mut lines) = (
            Positions::new(self.source),
            BTreeMap::<u32, [[u64; 2]; 2]>::new(),
        );
        for (span, counts) in statements.into_iter().filter(|found| found.1[0] > 0) {
            let busiest = &mut lines.entry(positions.line(span.start)).or_default()[0];
            *busiest = counts.max(*busiest);
        }
        for (span, [touched, fewest]) in accesses {
            // The access may be on a later line of its statement.
            if let Some((_, [_, sum])) = lines.range_mut(..=positions.line(span.start)).next_back()
            {
                *sum = [sum[0] + touched, sum[1] + fewest];
            }
        }
        let line = |(line, [[runs, lanes], [touched, fewest]]): (u32, [[u64; 2]; 2])| {
            let scatter = (fewest > 0).then(|| touched as f32 / fewest as f32);
            LineProfile {
                line,
                runs,
                divergence: 1.0 - runs as f32 / lanes as f32,
                scatter,
            }
        };
        Ok(lines.into_iter().map(line).collect())
    }
}

/// By stretches of `size` bytes, whose starts are in order.
fn sectors_touched(starts: &[u64], size: u64) -> u64 {
    let (mut count, mut next) = (0, 0);
    for start in starts {
        let end = (start + size).div_ceil(SECTOR);
        count += end - (start / SECTOR).max(next);
        next = end;
    }
    count
}

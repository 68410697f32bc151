//! The CPU's rasteriser. In a check, it also bounds each pixel.

use std::array::from_fn;

use super::triangle::{Hit, Triangle};
use super::{Column, Drawing, Evaluator, Feed, Rest, Scene, ends};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ir::{Io, Scalar, Type};
use crate::middle::eval::bound::{Blame, Bound, Measure};

/// Pixels that are shaded together.
const BATCH: usize = 1 << 14;
const NO_TRIANGLE: u32 = u32::MAX;
/// A device may snap a corner to a sixteenth of a pixel.
const SNAP: f64 = 1.0 / 16.0;
/// Depths that are nearer than this may be ordered either way.
const DEPTH_SLACK: f32 = 1e-4;
/// The error of a blend of corners, as a share of the largest.
const BLEND_ERROR: f64 = 2e-6;

/// One output of the vertex stage, for every vertex.
struct Varying {
    io: Io,
    rows: usize,
    column: Column,
}

/// What a pixel shows.
#[derive(Clone, Copy)]
struct Nearest {
    depth: f32,
    /// The triangle's first vertex.
    first: u32,
    /// The least depth at which a device may have some other triangle, or none.
    unsure_depth: f32,
}

struct Geometry<'g> {
    drawing: &'g Drawing<'g>,
    varyings: Vec<Varying>,
    is_checked: bool,
}

/// RGBA bytes, and in a check a bound for each pixel. One that no triangle covers is transparent.
pub(super) async fn draw(
    scene: &Scene<'_>,
    drawing: &Drawing<'_>,
    rest: &mut impl Rest,
) -> Result<(Vec<u8>, Vec<Bound>)> {
    let is_checked = scene.leeway.is_some();
    let geometry = Geometry {
        drawing,
        varyings: vertices(scene, drawing, rest).await?,
        is_checked,
    };
    let nearest = geometry.nearest(rest).await?;

    let shader = Evaluator::new(scene, drawing.fragment)?;
    let target = ends(scene.module, drawing.fragment, true)
        .position(|end| end.0 == Io::Location(0))
        .unwrap_or(0);
    let mut picture = vec![[0; 4]; nearest.len()];
    let mut bounds = vec![Bound::EXACT; if is_checked { nearest.len() } else { 0 }];
    let wanted: Vec<(Io, Type)> = ends(scene.module, drawing.fragment, false).collect();
    for start in (0..nearest.len()).step_by(BATCH) {
        let batch = start..nearest.len().min(start + BATCH);
        let covered: Vec<usize> = batch
            .filter(|&pixel| nearest[pixel].first != NO_TRIANGLE)
            .collect();
        let mut inputs: Vec<Column> = wanted.iter().map(|_| Column::default()).collect();
        for &pixel in &covered {
            geometry.feed(pixel, nearest[pixel], &wanted, &mut inputs);
        }
        let shaded = shader
            .run(
                covered.len() as u32,
                &inputs,
                start as f32 / nearest.len() as f32,
                rest,
            )
            .await?;
        let Column {
            words,
            bounds: of_channels,
        } = &shaded[target];
        for (&pixel, colour) in covered.iter().zip(words.as_chunks::<4>().0) {
            picture[pixel] = colour.map(|bits| (f32::from_bits(bits) * 255.0).round() as u8);
        }
        for (&pixel, channels) in covered.iter().zip(of_channels.chunks(4)) {
            bounds[pixel] = in_levels(channels);
        }
    }
    for (bound, nearest) in bounds.iter_mut().zip(nearest) {
        if nearest.unsure_depth <= nearest.depth + DEPTH_SLACK {
            *bound = Bound::new(255.0, Blame::RASTER.measuring(Measure::Bytes));
        }
    }
    Ok((picture.into_flattened(), bounds))
}

/// A device may round a channel to either neighbour.
fn in_levels(channels: &[Bound]) -> Bound {
    let radii = channels.iter().map(|bound| Bound {
        radius: bound.radius_as(Measure::Float),
        ..*bound
    });
    let widest = radii.fold(Bound::EXACT, Bound::wider);
    Bound::new(
        (widest.radius * 255.0).ceil().min(254.0) + 1.0,
        widest.blame.measuring(Measure::Bytes),
    )
}

impl Geometry<'_> {
    fn varying(&self, io: Io) -> &Varying {
        self.varyings
            .iter()
            .find(|varying| varying.io == io)
            .expect("the checker has paired the stages")
    }

    fn triangle(&self, first: usize) -> Triangle {
        let Column { words, bounds } = &self.varying(Io::Position).column;
        let corners: [[f64; 4]; 3] = from_fn(|corner| {
            from_fn(|row| f32::from_bits(words[4 * (first + corner) + row]).into())
        });
        // The corners of a quad are those of the picture.
        let is_placed = self.is_checked && self.drawing.vertex.is_some();
        let half_side = f64::from(self.drawing.size[0].max(self.drawing.size[1])) / 2.0;
        let moved = |corner: usize| {
            let [x, y, _, w] = from_fn(|row| {
                f64::from(bounds[4 * (first + corner) + row].radius_as(Measure::Float))
            });
            (x.max(y) + w) / corners[corner][3].abs() * half_side
        };
        let slack = if is_placed {
            SNAP + (0..3).map(moved).fold(0.0, f64::max).min(4.0 * half_side)
        } else {
            0.0
        };
        Triangle::new(corners, self.drawing.size, slack)
    }

    async fn nearest(&self, rest: &mut impl Rest) -> Result<Vec<Nearest>> {
        let [width, height] = self.drawing.size;
        let blank = Nearest {
            depth: 1.0,
            first: NO_TRIANGLE,
            unsure_depth: f32::INFINITY,
        };
        let mut nearest = vec![blank; (width * height) as usize];
        let (count, each) = (
            self.varying(Io::Position).column.words.len() / 4,
            self.drawing.vertices as usize,
        );
        // What is left of an instance after its last whole triangle draws nothing.
        for first in (0..count).filter(|first| first % each % 3 == 0 && first % each + 2 < each) {
            let triangle = self.triangle(first);
            triangle.cover(
                |Hit {
                     pixel,
                     depth,
                     is_inside,
                     is_on_edge,
                 }| {
                    let held = &mut nearest[pixel];
                    // Flat triangles at one depth are drawn in order on any device.
                    let is_close =
                        |other: f32| depth != other && (depth - other).abs() < DEPTH_SLACK;
                    if triangle.slack > 0.0 && (is_on_edge || is_close(held.depth) || is_close(0.0))
                    {
                        held.unsure_depth = held.unsure_depth.min(depth);
                    }
                    if is_inside && (0.0..=held.depth).contains(&depth) {
                        (held.depth, held.first) = (depth, first as u32);
                    }
                },
            );

            if rest(0.0).await.is_break() {
                return Err(Diagnostic::stopped().into());
            }
        }
        Ok(nearest)
    }

    /// Adds a pixel's values to the `wanted` inputs of the fragment stage.
    fn feed(&self, pixel: usize, nearest: Nearest, wanted: &[(Io, Type)], inputs: &mut [Column]) {
        let (first, width) = (nearest.first as usize, self.drawing.size[0] as usize);
        let triangle = self.triangle(first);
        let [x, y] = [pixel % width, pixel / width].map(|whole| whole as f64);
        let shares_at = |point: [f64; 2]| {
            let weights = triangle.weights(point);
            let inverse_w: f64 = weights.iter().sum();
            (weights.map(|weight| weight / inverse_w), inverse_w)
        };
        let (shares, inverse_w) = shares_at([x, y]);
        let beside = self.is_checked.then(|| {
            [[x + triangle.slack, y], [x, y + triangle.slack]].map(|point| shares_at(point).0)
        });
        for (&(io, ty), input) in wanted.iter().zip(inputs) {
            let (exact, rough) = (Bound::EXACT, |radius| Bound::new(radius, Blame::RASTER));
            let mut push = |(word, bound): (u32, Bound)| {
                input.words.push(word);
                input.bounds.extend(self.is_checked.then_some(bound));
            };
            match io {
                Io::Position => {
                    let values = [
                        x as f32 + 0.5,
                        y as f32 + 0.5,
                        nearest.depth,
                        inverse_w as f32,
                    ];
                    let bounds = [
                        exact,
                        exact,
                        rough(DEPTH_SLACK),
                        rough(DEPTH_SLACK * values[3].abs()),
                    ];
                    values
                        .map(f32::to_bits)
                        .into_iter()
                        .zip(bounds)
                        .for_each(push);
                }
                Io::FrontFacing => push((u32::from(triangle.determinant > 0.0), exact)),
                _ => (0..ty.words())
                    .for_each(|row| push(self.varying(io).between(ty, first, row, shares, beside))),
            }
        }
    }
}

impl Varying {
    /// One row of its value within the triangle that begins at vertex `first`. An integer is that of
    /// the first corner. A device may have the shares of the points `beside`.
    fn between(
        &self,
        ty: Type,
        first: usize,
        row: usize,
        shares: [f64; 3],
        beside: Option<[[f64; 3]; 2]>,
    ) -> (u32, Bound) {
        let places: [usize; 3] = from_fn(|corner| (first + corner) * self.rows + row);
        let bounds = places.map(|place| {
            self.column
                .bounds
                .get(place)
                .copied()
                .unwrap_or(Bound::EXACT)
        });
        if ty.scalar != Scalar::F32 {
            return (self.column.words[places[0]], bounds[0]);
        }
        let corners = places.map(|place| f64::from(f32::from_bits(self.column.words[place])));
        let blend = |shares: [f64; 3]| (0..3).map(|at| shares[at] * corners[at]).sum::<f64>();
        let value = blend(shares);
        let bound = beside.map_or(Bound::EXACT, |beside| {
            let moved: f64 = beside
                .iter()
                .map(|&shares| (blend(shares) - value).abs())
                .sum();
            let own = (moved + BLEND_ERROR * corners.into_iter().map(f64::abs).fold(0.0, f64::max))
                as f32;
            let widest = bounds.into_iter().fold(Bound::EXACT, Bound::wider);
            let carried = widest.radius_as(Measure::Float);
            Bound::new(
                own + carried,
                if carried > own {
                    widest.blame.measuring(Measure::Float)
                } else {
                    Blame::RASTER
                },
            )
        });
        ((value as f32).to_bits(), bound)
    }
}

async fn vertices(
    scene: &Scene<'_>,
    drawing: &Drawing<'_>,
    rest: &mut impl Rest,
) -> Result<Vec<Varying>> {
    let exact = |words: Vec<u32>| Column {
        words,
        bounds: Vec::new(),
    };
    let attribute = |location: usize, ty: Type| {
        exact(
            drawing
                .mesh
                .iter()
                .flat_map(|vertex| &vertex[location][..ty.words()])
                .map(|number| number.to_bits())
                .collect(),
        )
    };
    let Some(stage) = drawing.vertex else {
        let fed = drawing.fed.iter().copied().chain([Feed {
            io: Io::Position,
            ty: super::COLOUR,
            from: 0,
        }]);
        return Ok(fed
            .map(|Feed { io, ty, from }| Varying {
                io,
                rows: ty.words(),
                column: attribute(from, ty),
            })
            .collect());
    };
    let count = drawing.vertices * drawing.instances;
    let input = |(io, ty)| match io {
        Io::Location(location) => attribute(location as usize, ty),
        Io::InstanceIndex => exact((0..count).map(|number| number / drawing.vertices).collect()),
        _ => exact((0..count).map(|number| number % drawing.vertices).collect()),
    };
    let inputs: Vec<Column> = ends(scene.module, stage, false).map(input).collect();
    let placed = Evaluator::new(scene, stage)?
        .run(count, &inputs, 0.0, rest)
        .await?;
    let outputs = ends(scene.module, stage, true).zip(placed);
    Ok(outputs
        .map(|((io, ty), column)| Varying {
            io,
            rows: ty.words(),
            column,
        })
        .collect())
}

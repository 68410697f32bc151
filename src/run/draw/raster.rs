//! The CPU's rasteriser. It works in homogeneous coordinates, so a triangle that passes behind the
//! eye needs no clipping.

use std::array::from_fn;

use super::{Drawing, Evaluator, Feed, Rest, Scene, ends};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ir::{Io, Scalar, Type};

/// Pixels that are shaded together.
const BATCH: usize = 1 << 14;
const NO_TRIANGLE: u32 = u32::MAX;

/// One output of the vertex stage, for every vertex.
struct Varying {
    io: Io,
    rows: usize,
    words: Vec<u32>,
}

/// RGBA bytes. A pixel that no triangle covers is transparent.
pub(super) async fn draw(
    scene: &Scene<'_>,
    drawing: &Drawing<'_>,
    rest: &mut impl Rest,
) -> Result<Vec<u8>> {
    let (varyings, [width, height]) = (vertices(scene, drawing, rest).await?, drawing.size);
    let varying = |io| {
        varyings
            .iter()
            .find(|varying| varying.io == io)
            .expect("the checker has paired the stages")
    };
    // What is left of an instance after its last whole triangle draws nothing.
    let (corners, each) = (
        varying(Io::Position).words.as_chunks::<4>().0,
        drawing.vertices as usize,
    );
    let triangle = |first: usize| {
        Triangle::new(
            from_fn(|corner| corners[first + corner].map(|bits| f32::from_bits(bits).into())),
            drawing.size,
        )
    };
    let mut nearest = vec![(1f32, NO_TRIANGLE); (width * height) as usize];
    for first in (0..corners.len()).filter(|first| first % each % 3 == 0 && first % each + 2 < each)
    {
        triangle(first).cover(|pixel, depth| {
            if depth <= nearest[pixel].0 {
                nearest[pixel] = (depth, first as u32);
            }
        });
        if rest(0.0).await.is_break() {
            return Err(Diagnostic::stopped().into());
        }
    }
    let (shader, mut picture) = (
        Evaluator::new(scene, drawing.fragment)?,
        vec![[0; 4]; nearest.len()],
    );
    let target = ends(scene.module, drawing.fragment, true)
        .position(|end| end.0 == Io::Location(0))
        .unwrap_or(0);
    for start in (0..nearest.len()).step_by(BATCH) {
        let covered: Vec<usize> = (start..nearest.len().min(start + BATCH))
            .filter(|&pixel| nearest[pixel].1 != NO_TRIANGLE)
            .collect();
        let mut inputs: Vec<_> = ends(scene.module, drawing.fragment, false)
            .map(|end| (end, Vec::<u32>::new()))
            .collect();
        for &pixel in &covered {
            let ((depth, first), at) =
                (nearest[pixel], [pixel as u32 % width, pixel as u32 / width]);
            let (first, triangle) = (first as usize, triangle(first as usize));
            let weights = triangle.weights(at);
            let inverse_w: f64 = weights.iter().sum();
            for ((io, ty), words) in &mut inputs {
                match io {
                    Io::Position => words.extend(
                        [
                            at[0] as f32 + 0.5,
                            at[1] as f32 + 0.5,
                            depth,
                            inverse_w as f32,
                        ]
                        .map(f32::to_bits),
                    ),
                    Io::FrontFacing => words.push(u32::from(triangle.determinant > 0.0)),
                    _ => words.extend(varying(*io).between(
                        *ty,
                        first,
                        weights.map(|weight| weight / inverse_w),
                    )),
                }
            }
        }
        let inputs: Vec<&[u8]> = inputs
            .iter()
            .map(|input| bytemuck::cast_slice(&input.1))
            .collect();
        let shaded = shader
            .run(
                covered.len() as u32,
                &inputs,
                start as f32 / nearest.len() as f32,
                rest,
            )
            .await?;
        let colours = &shaded.buffers[target];
        for (at, pixel) in covered.into_iter().enumerate() {
            picture[pixel] = colours.pixel(at);
        }
    }
    Ok(picture.into_flattened())
}

async fn vertices(
    scene: &Scene<'_>,
    drawing: &Drawing<'_>,
    rest: &mut impl Rest,
) -> Result<Vec<Varying>> {
    let attribute = |location: usize, ty: Type| -> Vec<u32> {
        drawing
            .mesh
            .iter()
            .flat_map(|vertex| &vertex[location][..ty.words()])
            .map(|number| number.to_bits())
            .collect()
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
                words: attribute(from, ty),
            })
            .collect());
    };
    let count = drawing.vertices * drawing.instances;
    let input = |(io, ty)| match io {
        Io::Location(location) => attribute(location as usize, ty),
        Io::InstanceIndex => (0..count).map(|number| number / drawing.vertices).collect(),
        _ => (0..count).map(|number| number % drawing.vertices).collect(),
    };
    let inputs: Vec<Vec<u32>> = ends(scene.module, stage, false).map(input).collect();
    let inputs: Vec<&[u8]> = inputs
        .iter()
        .map(|words| bytemuck::cast_slice(words))
        .collect();
    let placed = Evaluator::new(scene, stage)?
        .run(count, &inputs, 0.0, rest)
        .await?;
    let outputs = ends(scene.module, stage, true).zip(placed.buffers);
    Ok(outputs
        .map(|((io, ty), output)| Varying {
            io,
            rows: ty.words(),
            words: bytemuck::pod_collect_to_vec(&output.bytes),
        })
        .collect())
}

impl Varying {
    /// Its value within the triangle that begins at vertex `first`. An integer is that of the first
    /// corner.
    fn between(&self, ty: Type, first: usize, weights: [f64; 3]) -> impl Iterator<Item = u32> {
        (0..self.rows).map(move |row| {
            let corner = |corner: usize| self.words[(first + corner) * self.rows + row];
            let blend = || {
                (0..3)
                    .map(|at| weights[at] * f64::from(f32::from_bits(corner(at))))
                    .sum::<f64>()
            };
            if ty.scalar == Scalar::F32 {
                (blend() as f32).to_bits()
            } else {
                corner(0)
            }
        })
    }
}

struct Triangle {
    corners: [[f64; 4]; 3],
    /// For each corner, the line through the other two, as coefficients of x, y and 1.
    edges: [[f64; 3]; 3],
    /// Positive if it runs counter-clockwise.
    determinant: f64,
    size: [f64; 2],
}

impl Triangle {
    fn new(corners: [[f64; 4]; 3], size: [u32; 2]) -> Triangle {
        let edges: [[f64; 3]; 3] = from_fn(|at| {
            let ([ax, ay, _, aw], [bx, by, _, bw]) = (corners[(at + 1) % 3], corners[(at + 2) % 3]);
            [ay * bw - aw * by, aw * bx - ax * bw, ax * by - ay * bx]
        });
        let determinant =
            edges[0][0] * corners[0][0] + edges[0][1] * corners[0][1] + edges[0][2] * corners[0][3];
        Triangle {
            corners,
            edges,
            determinant,
            size: size.map(f64::from),
        }
    }

    /// Each corner's share of a pixel, over the pixel's `w`. All are positive inside.
    fn weights(&self, [x, y]: [u32; 2]) -> [f64; 3] {
        let (x, y) = (
            f64::from(2 * x + 1) / self.size[0] - 1.0,
            1.0 - f64::from(2 * y + 1) / self.size[1],
        );
        self.edges
            .map(|[a, b, c]| (a * x + b * y + c) / self.determinant)
    }

    /// The pixels along an axis that it may cover.
    fn extent(&self, axis: usize) -> std::ops::Range<u32> {
        let (side, sign) = (self.size[axis], [1.0, -1.0][axis]);
        if self.corners.iter().any(|corner| corner[3] <= 0.0) {
            return 0..side as u32;
        }
        let [a, b, c] = self
            .corners
            .map(|corner| (1.0 + sign * corner[axis] / corner[3]) / 2.0 * side);
        a.min(b).min(c) as u32..a.max(b).max(c).ceil().min(side) as u32
    }

    /// Visits the pixels whose centres it covers, with their depths. One on an edge counts if that
    /// is a top or a left edge.
    fn cover(&self, mut visit: impl FnMut(usize, f32)) {
        let owns = self
            .edges
            .map(|[a, b, _]| if a == 0.0 { -b } else { a } * self.determinant > 0.0);
        for y in self.extent(1).filter(|_| self.determinant.is_normal()) {
            for x in self.extent(0) {
                let weights = self.weights([x, y]);
                let depth = (0..3)
                    .map(|at| weights[at] * self.corners[at][2])
                    .sum::<f64>() as f32;
                if (0..3).all(|at| weights[at] > 0.0 || (weights[at] == 0.0 && owns[at]))
                    && depth >= 0.0
                {
                    visit(y as usize * self.size[0] as usize + x as usize, depth);
                }
            }
        }
    }
}

//! The built-in shapes, as lists of triangles that run counter-clockwise seen from outside.

use std::f32::consts::TAU;

use libm::sincosf;

use crate::ir::{Scalar, Type};
use crate::run::launch::TORUS_CELLS;

/// A position, a normal and a uv, by location.
pub type Vertex = [[f32; 4]; ATTRIBUTES as usize];
pub const ATTRIBUTES: u32 = 3;

/// Covers the picture. Its uv is (0, 0) at the top left, as a texture's is.
pub fn quad() -> Vec<Vertex> {
    surface([1, 1], |u, v| {
        ([2.0 * u - 1.0, 1.0 - 2.0 * v, 0.0], [0.0, 0.0, 1.0])
    })
}

/// The attribute that feeds an input of a fragment stage that has no vertex stage.
pub fn on_quad(ty: Type) -> Option<usize> {
    [(3, 1), (2, 2)]
        .into_iter()
        .find(|row| ty == Type::vector(Scalar::F32, row.0))
        .map(|row| row.1)
}

/// A ring around the z axis, of radius 0.7, with a tube of radius 0.3.
pub fn torus() -> Vec<Vertex> {
    surface(TORUS_CELLS, |u, v| {
        let ((sin_u, cos_u), (sin_v, cos_v)) = (sincosf(TAU * u), sincosf(-TAU * v));
        let (radius, normal) = (0.7 + 0.3 * cos_v, [cos_v * cos_u, cos_v * sin_u, sin_v]);
        ([radius * cos_u, radius * sin_u, 0.3 * sin_v], normal)
    })
}

/// Two triangles for each cell of a grid. `point` gives the position and the normal at a uv.
fn surface(
    [columns, rows]: [u16; 2],
    point: impl Fn(f32, f32) -> ([f32; 3], [f32; 3]),
) -> Vec<Vertex> {
    let cells = (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row)));
    let corners = cells.flat_map(|(x, y)| {
        [
            (x, y),
            (x, y + 1),
            (x + 1, y),
            (x + 1, y),
            (x, y + 1),
            (x + 1, y + 1),
        ]
    });
    let vertex = |(x, y): (u16, u16)| {
        let (u, v) = (
            f32::from(x) / f32::from(columns),
            f32::from(y) / f32::from(rows),
        );
        let ([x, y, z], [nx, ny, nz]) = point(u, v);
        [[x, y, z, 1.0], [nx, ny, nz, 0.0], [u, v, 0.0, 0.0]]
    };
    corners.map(vertex).collect()
}

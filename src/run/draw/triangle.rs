//! One triangle over a picture. It is in homogeneous coordinates, so one that passes behind the eye
//! needs no clipping.

use std::array::from_fn;

pub(super) struct Triangle {
    corners: [[f64; 4]; 3],
    /// For each corner, the line through the other two, as coefficients of x, y and 1.
    edges: [[f64; 3]; 3],
    /// Positive if it runs counter-clockwise.
    pub determinant: f64,
    size: [f64; 2],
    /// How many pixels away a device may place its corners.
    pub slack: f64,
}

/// A pixel that a triangle covers, or may on some device.
pub(super) struct Hit {
    pub pixel: usize,
    pub depth: f32,
    pub is_inside: bool,
    pub is_on_edge: bool,
}

impl Triangle {
    pub fn new(corners: [[f64; 4]; 3], size: [u32; 2], slack: f64) -> Triangle {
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
            slack,
        }
    }

    /// Each corner's share of a point, over the point's `w`. All are positive inside. Pixels have
    /// their centres at whole numbers.
    pub fn weights(&self, [x, y]: [f64; 2]) -> [f64; 3] {
        let (x, y) = (
            (2.0 * x + 1.0) / self.size[0] - 1.0,
            1.0 - (2.0 * y + 1.0) / self.size[1],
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
        (a.min(b).min(c) - self.slack) as u32
            ..(a.max(b).max(c) + self.slack).ceil().min(side) as u32
    }

    /// A centre on an edge is inside if that is a top or a left edge.
    pub fn cover(&self, mut visit: impl FnMut(Hit)) {
        let owns = self
            .edges
            .map(|[a, b, _]| if a == 0.0 { -b } else { a } * self.determinant > 0.0);
        let per_pixel =
            |[a, b, _]: [f64; 3]| 2.0 * (a.abs() / self.size[0] + b.abs() / self.size[1]);
        let margins = self
            .edges
            .map(|edge| self.slack * per_pixel(edge) / self.determinant.abs());
        for y in self.extent(1).filter(|_| self.determinant.is_normal()) {
            for x in self.extent(0) {
                let weights = self.weights([x, y].map(f64::from));
                if (0..3).any(|at| weights[at] < -margins[at]) {
                    continue;
                }
                let depth = (0..3)
                    .map(|at| weights[at] * self.corners[at][2])
                    .sum::<f64>() as f32;
                visit(Hit {
                    pixel: y as usize * self.size[0] as usize + x as usize,
                    depth,
                    is_inside: (0..3)
                        .all(|at| weights[at] > 0.0 || (weights[at] == 0.0 && owns[at])),
                    is_on_edge: (0..3).any(|at| weights[at] < margins[at]),
                });
            }
        }
    }
}

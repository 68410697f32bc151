//! A buffer as a texture, and what sampling one gives.

use crate::base::diagnostic::counted;
use crate::base::limits;
use crate::ir::{Extension, Scalar, Type};

#[derive(Debug)]
pub struct Texture {
    /// RGBA, row by row from the top.
    pub pixels: Vec<u8>,
    pub size: [u32; 2],
    /// How far a device's channels may lie from these, out of 255.
    pub slack: f32,
}

impl Texture {
    /// An empty buffer is one pixel of zero, as a load past the end would give.
    pub fn new(pixels: Vec<u8>, width: u32) -> Result<Texture, String> {
        let count = (pixels.len() / 4) as u32;
        match count.checked_div(width) {
            _ if count == 0 => Ok(Texture {
                pixels: vec![0; 4],
                size: [1, 1],
                slack: 0.0,
            }),
            Some(height)
                if height * width == count && width.max(height) <= limits::TEXTURE_SIDE =>
            {
                Ok(Texture {
                    pixels,
                    size: [width, height],
                    slack: 0.0,
                })
            }
            Some(height) if height * width == count => Err(format!(
                "is {width} by {height}, past the limit of {} for a side",
                limits::TEXTURE_SIDE
            )),
            _ => Err(format!(
                "has {}, which is not a whole number of rows of {width}",
                counted(count, "pixel")
            )),
        }
    }
}

/// The interpreter samples a texture as it would call any node that it does not know.
impl Extension for Texture {
    fn name(&self) -> &str {
        "sample"
    }

    fn params(&self) -> &[(&str, Type)] {
        const { &[("uv", Type::vector(Scalar::F32, 2))] }
    }

    fn result(&self) -> Type {
        super::COLOUR
    }

    fn wgsl(&self, _: &str) -> String {
        unreachable!("only a module for the CPU holds a texture")
    }

    /// A device weighs pixels to about 8 bits, so the error grows with the contrast nearby.
    fn radius(&self, uv: &[u32], radii: &[f32]) -> Option<f32> {
        let reach = [0, 1].map(|axis| radii[axis] * self.size[axis] as f32 + 1.0 / 128.0);
        let mut contrast = 0f32;
        let (mut middle, mut beside) = ([0; 4], [0; 4]);
        self.evaluate(&mut [], uv, &mut middle);
        for signs in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]] {
            let moved = [0, 1].map(|axis| {
                (f32::from_bits(uv[axis]) + signs[axis] * reach[axis] / self.size[axis] as f32)
                    .to_bits()
            });
            self.evaluate(&mut [], &moved, &mut beside);
            let gaps = middle
                .iter()
                .zip(beside)
                .map(|(&a, b)| (f32::from_bits(a) - f32::from_bits(b)).abs());
            contrast = gaps.fold(contrast, f32::max);
        }
        let is_near = reach.iter().all(|&pixels| pixels < 0.5);
        Some(if is_near {
            2.0 * contrast + (1.0 + self.slack) / 255.0
        } else {
            1.0
        })
    }

    /// Blends the four pixels whose centres are nearest.
    fn evaluate(&self, _: &mut [u32], uv: &[u32], colour: &mut [u32]) {
        let [columns, rows] = [0, 1].map(|axis| {
            let (side, along) = (self.size[axis] as i32, f32::from_bits(uv[axis]));
            let at = (along - along.floor()) * side as f32 - 0.5;
            let (first, share) = (at.floor() as i32, at - at.floor());
            [(first, 1.0 - share), (first + 1, share)]
                .map(|(at, weight)| (at.rem_euclid(side) as usize, weight))
        });
        for (channel, level) in colour.iter_mut().enumerate() {
            let byte = |x: usize, y: usize| {
                f32::from(self.pixels[4 * (y * self.size[0] as usize + x) + channel])
            };
            let blend = rows
                .iter()
                .flat_map(|&(y, down)| columns.map(|(x, across)| byte(x, y) * across * down));
            *level = (blend.sum::<f32>() / 255.0).to_bits();
        }
    }
}

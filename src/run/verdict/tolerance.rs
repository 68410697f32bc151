//! Compares two versions of a buffer by a fixed tolerance, where no check says what may differ.

use super::buffers::difference;
use super::scalars::Field;
use super::{Difference, EXAMPLES};
use crate::run::outcome::Output;

/// Two floats match if they differ by at most this share of the larger, plus
/// [`ABSOLUTE_TOLERANCE`].
pub const RELATIVE_TOLERANCE: f32 = 1e-5;
pub const ABSOLUTE_TOLERANCE: f32 = 1e-6;

/// How two versions of a buffer differ, if they do.
pub fn compare(found: &Output, expected: &Output) -> Option<Difference> {
    if found.bytes == expected.bytes {
        return None;
    }
    let (fields, mut largest) = (Field::all(expected), 0f32);
    let mut differs = |&index: &usize| {
        index >= found.length().min(expected.length())
            || fields.iter().any(|field| {
                let [a, b] = [found, expected].map(|output| field.word(output, index));
                let [x, y] = [a, b].map(f32::from_bits);
                if field.is_float && !floats_match(x, y) {
                    largest = largest.max((x - y).abs());
                }
                if field.is_float {
                    !floats_match(x, y)
                } else {
                    a != b
                }
            })
    };
    let mut indices = (0..found.length().max(expected.length())).filter(&mut differs);
    let first: Vec<usize> = indices.by_ref().take(EXAMPLES).collect();
    let count = first.len() + indices.count();
    (count > 0).then(|| difference([found, expected], count, &first, largest, false))
}

pub fn floats_match(a: f32, b: f32) -> bool {
    let distance = (a - b).abs();
    let is_near = distance.is_finite()
        && distance <= RELATIVE_TOLERANCE * a.abs().max(b.abs()) + ABSOLUTE_TOLERANCE;
    a == b || (a.is_nan() && b.is_nan()) || is_near
}

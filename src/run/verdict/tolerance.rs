//! Compares two versions of a buffer by a tolerance, where no check says what may differ.

use serde::{Deserialize, Serialize};

use super::buffers::difference;
use super::scalars::Field;
use super::{Difference, EXAMPLES};
use crate::run::outcome::Output;

pub const RELATIVE_TOLERANCE: f32 = 1e-5;
pub const ABSOLUTE_TOLERANCE: f32 = 1e-6;

/// Two floats match if they differ by at most `relative` times the larger, plus `absolute`. All
/// else must be equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub relative: f32,
    pub absolute: f32,
}

impl Default for Tolerance {
    fn default() -> Tolerance {
        Tolerance {
            relative: RELATIVE_TOLERANCE,
            absolute: ABSOLUTE_TOLERANCE,
        }
    }
}

impl Tolerance {
    pub fn allows(self, a: f32, b: f32) -> bool {
        let distance = (a - b).abs();
        let is_near = distance.is_finite()
            && distance <= self.relative * a.abs().max(b.abs()) + self.absolute;
        a == b || (a.is_nan() && b.is_nan()) || is_near
    }

    /// Each element that differs or that one lacks, with the most by which a float of it does.
    pub fn mismatches(
        self,
        found: &Output,
        expected: &Output,
    ) -> impl Iterator<Item = (usize, f32)> {
        let fields = Field::all(expected);
        (0..found.length().max(expected.length())).filter_map(move |index| {
            if index >= found.length().min(expected.length()) {
                return Some((index, 0.0));
            }
            let gaps = fields.iter().filter_map(|field| {
                let [a, b] = [found, expected].map(|output| field.word(output, index));
                let [x, y] = [a, b].map(f32::from_bits);
                match field.is_float {
                    true => (!self.allows(x, y)).then_some((x - y).abs()),
                    false => (a != b).then_some(0.0),
                }
            });
            Some((index, gaps.reduce(f32::max)?))
        })
    }

    /// How two versions of a buffer differ, if they do.
    pub fn compare(self, found: &Output, expected: &Output) -> Option<Difference> {
        if found.bytes == expected.bytes {
            return None;
        }
        let (mut first, mut count, mut largest) = (Vec::new(), 0, 0f32);
        for (index, gap) in self.mismatches(found, expected) {
            first.extend((count < EXAMPLES).then_some(index));
            count += 1;
            largest = largest.max(gap);
        }
        (count > 0).then(|| difference([found, expected], count, &first, largest, false))
    }
}

/// [`Tolerance::compare`], by the default one.
pub fn compare(found: &Output, expected: &Output) -> Option<Difference> {
    Tolerance::default().compare(found, expected)
}

pub fn floats_match(a: f32, b: f32) -> bool {
    Tolerance::default().allows(a, b)
}

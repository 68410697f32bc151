//! What it takes to show a buffer. Each view costs a window's worth of data to pass on, however
//! long the buffer is.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::value::show_element;
use crate::ir::{Element, Scalar, Type};
use crate::run::outcome::Output;

/// Some rows of a table or of a hex dump.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub first: usize,
    pub lines: Vec<String>,
    pub total: usize,
    /// Elements, or for hex bytes, in each row, and the characters that each takes.
    pub step: usize,
    pub cell: usize,
}

/// For each component, the least and the greatest value in each of some equal stretches. NaN marks
/// one without any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub series: Vec<Vec<(f64, f64)>>,
    pub x: (f64, f64),
    pub y: (f64, f64),
}

pub struct Picture {
    /// RGBA.
    pub pixels: Vec<u8>,
    pub width: usize,
    /// Elements from one pixel to the next, and from one row of the buffer to the next.
    pub step: usize,
    pub row: usize,
}

/// A buffer of up to this many elements is given whole.
const WHOLE: usize = 4096;
const WINDOW: usize = 64;

impl Output {
    /// The rows around a position from 0 to 1, each at most `columns` characters wide.
    pub fn rows(&self, as_hex: bool, columns: usize, position: f64) -> Rows {
        let length = if as_hex {
            self.bytes.len()
        } else {
            self.length()
        };
        let cell = |index| {
            if as_hex {
                format!("{:02x}", self.bytes[index])
            } else {
                show_element(self.element, &self.bytes, index)
            }
        };
        let sampled = (0..length)
            .step_by((length / WHOLE) | 1)
            .chain(length.checked_sub(1));
        let width =
            sampled.map(|index| cell(index).len()).max().unwrap_or(1) + 1 + usize::from(!as_hex);
        let step = 1
            << (columns / (width + usize::from(as_hex)))
                .clamp(1, 32)
                .ilog2();
        let total = length.div_ceil(step);
        let count = if length <= WHOLE {
            total
        } else {
            WINDOW.min(total)
        };
        let first = ((position * total as f64) as usize).min(total - count.min(16).min(total))
            * usize::from(length > WHOLE);
        let line = |row: usize| {
            let range = row * step..length.min((row + 1) * step);
            let cells: String = range
                .clone()
                .map(|index| format!(" {:>1$}", cell(index), width - 1))
                .collect();
            let letters = || {
                self.bytes[range.clone()]
                    .iter()
                    .map(|&byte| {
                        if byte.is_ascii_graphic() {
                            byte.into()
                        } else {
                            '·'
                        }
                    })
                    .collect::<String>()
            };
            if as_hex {
                format!("{cells:0$}  {1}", step * width, letters())
            } else {
                cells
            }
        };
        Rows {
            first,
            lines: (first..total.min(first + count)).map(line).collect(),
            total,
            step,
            cell: width,
        }
    }

    /// Calls `visit` with each finite number of some elements, and its position among all the
    /// buffer's numbers.
    fn each_number(&self, elements: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        let (bytes, first) = (
            &self.bytes[elements.start * self.element.bytes()..elements.end * self.element.bytes()],
            elements.start * self.components(),
        );
        let words = || (first..).zip(bytes.as_chunks().0.iter().copied());
        match self.element.ty().scalar {
            _ if self.element == Element::Byte => (first..)
                .zip(bytes)
                .for_each(|(at, &byte)| visit(at, byte.into())),
            Scalar::U64 => (first..)
                .zip(bytes.as_chunks().0)
                .for_each(|(at, &bytes)| visit(at, u64::from_le_bytes(bytes) as f64)),
            Scalar::F16 => {}
            Scalar::I32 => {
                words().for_each(|(at, word)| visit(at, i32::from_le_bytes(word).into()))
            }
            Scalar::F32 => words()
                .map(|(at, word)| (at, f32::from_le_bytes(word)))
                .filter(|number| number.1.is_finite())
                .for_each(|(at, float)| visit(at, float.into())),
            Scalar::U32 | Scalar::Bool => {
                words().for_each(|(at, word)| visit(at, u32::from_le_bytes(word).into()))
            }
        }
    }

    fn components(&self) -> usize {
        self.element.ty().words() / self.element.ty().scalar.words()
    }

    fn extent(&self) -> (f64, f64) {
        let mut extent = EMPTY;
        self.each_number(0..self.length(), |_, number| widen(&mut extent, number));
        if extent == EMPTY { (0.0, 0.0) } else { extent }
    }

    /// A line plot of some elements, in at most `points` stretches.
    pub fn plot(&self, elements: Range<usize>, points: usize) -> Chart {
        let (end, components) = (elements.end.min(self.length()), self.components());
        let (start, mut y) = (elements.start.min(end), EMPTY);
        let points = points.min(end - start);
        let (mut series, edge) = (vec![vec![EMPTY; points]; components], |point: usize| {
            start + (point as u64 * (end - start) as u64 / points as u64) as usize
        });
        for (point, elements) in (0..points).map(|point| (point, edge(point)..edge(point + 1))) {
            // Vectors have 2, 4 or 16 components.
            self.each_number(elements, |at, number| {
                widen(&mut series[at & (components - 1)][point], number)
            });
        }
        for stretch in series.iter_mut().flatten() {
            if *stretch == EMPTY {
                *stretch = (f64::NAN, f64::NAN)
            } else {
                y = (y.0.min(stretch.0), y.1.max(stretch.1))
            }
        }
        Chart {
            series,
            x: (start as f64, end as f64),
            y: if y == EMPTY { (0.0, 0.0) } else { y },
        }
    }

    /// How many numbers fall in each of at most `most` equal bins. Those of integers have whole
    /// edges.
    pub fn histogram(&self, most: usize) -> Chart {
        let ((low, high), is_float) = (self.extent(), self.element.ty().scalar == Scalar::F32);
        let size = if is_float && high > low {
            (high - low) / most as f64
        } else {
            ((high - low + 1.0) / most as f64).ceil()
        };
        let mut counts = vec![0u32; (((high - low) / size) as usize + 1).min(most)];
        let last = counts.len() - 1;
        self.each_number(0..self.length(), |_, number| {
            counts[(((number - low) / size) as usize).min(last)] += 1
        });
        let series = vec![
            counts
                .iter()
                .map(|&count| (count.into(), count.into()))
                .collect(),
        ];
        Chart {
            series,
            x: (low, low + size * counts.len() as f64),
            y: (0.0, counts.iter().copied().max().unwrap_or(0).into()),
        }
    }

    /// The buffer as an image or a heat map, with no side longer than `longest`. Without a width,
    /// it is square.
    pub fn picture(&self, as_heat: bool, width: Option<usize>, longest: usize) -> Picture {
        let length = self.length();
        let row = width
            .filter(|&width| width > 0)
            .unwrap_or((length as f64).sqrt().ceil() as usize)
            .clamp(1, length.max(1));
        let step = row.max(length.div_ceil(row)).div_ceil(longest);
        let (low, high) = if as_heat { self.extent() } else { (0.0, 0.0) };
        let pixel = |index: usize| {
            let mut level = None;
            match index < length {
                true if as_heat || self.element.ty() == Type::U64 => {
                    self.each_number(index..index + 1, |_, number| level = level.or(Some(number)))
                }
                true => return self.pixel(index),
                false => {}
            }
            level.map_or([0; 4], |level| {
                heat(if high > low {
                    (level - low) / (high - low)
                } else {
                    0.0
                })
            })
        };
        let rows = (0..length.div_ceil(row)).step_by(step);
        let pixels = rows
            .flat_map(|y| (0..row).step_by(step).map(move |x| y * row + x))
            .flat_map(pixel)
            .collect();
        Picture {
            pixels,
            width: row.div_ceil(step),
            step,
            row,
        }
    }
}

const EMPTY: (f64, f64) = (f64::INFINITY, f64::NEG_INFINITY);

#[inline(always)]
fn widen(extent: &mut (f64, f64), number: f64) {
    *extent = (
        if number < extent.0 { number } else { extent.0 },
        if number > extent.1 { number } else { extent.1 },
    );
}

/// From night blue through plum and amber to cream, ever lighter.
fn heat(level: f64) -> [u8; 4] {
    const STOPS: [[f64; 3]; 5] = [
        [12.0, 14.0, 44.0],
        [88.0, 36.0, 122.0],
        [196.0, 62.0, 96.0],
        [246.0, 150.0, 52.0],
        [253.0, 246.0, 196.0],
    ];
    let along = level.clamp(0.0, 1.0) * 4.0;
    let stop = (along as usize).min(3);
    let channel = |channel: usize| {
        (STOPS[stop][channel]
            + (STOPS[stop + 1][channel] - STOPS[stop][channel]) * (along - stop as f64))
            as u8
    };
    [channel(0), channel(1), channel(2), 255]
}

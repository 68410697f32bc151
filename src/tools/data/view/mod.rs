//! What it takes to show a buffer. Each view costs a window's worth of data to pass on, however
//! long the buffer is.

mod parts;
mod reference;
mod table;

use std::ops::Range;

use half::f16;
use serde::{Deserialize, Serialize};

pub use self::parts::fields;
pub use self::reference::Reference;
use self::reference::{marked, room_for};
pub use self::table::Heading;
use super::columns::{Column, is_record};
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
    /// Of a table that has a column for each number of an element.
    pub headings: Vec<Heading>,
}

impl Rows {
    /// In a line, it stands before and after each value that differs from a [`Reference`].
    pub const MARK: char = '\u{1f}';
}

/// For each component, the least and the greatest value in each of some equal stretches. NaN marks
/// one without any. An element of more than 16 numbers gives one series for them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub series: Vec<Vec<(f64, f64)>>,
    /// Of the series, where there are several.
    pub names: Vec<String>,
    pub x: (f64, f64),
    pub y: (f64, f64),
    /// Each stretch that differs from a [`Reference`], with the least and the greatest number that
    /// was expected instead. Both are infinite if no such number is finite.
    pub marks: Vec<(usize, (f64, f64))>,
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
const SERIES: usize = 16;

/// As it is declared, with its own length first: `f32[100][4]`.
pub fn buffer_type(element: Element, length: impl std::fmt::Display) -> String {
    let (item, lengths) = element.ty().dimensions();
    let inner: String = lengths.iter().map(|length| format!("[{length}]")).collect();
    match element {
        Element::Byte => format!("{element}[{length}]"),
        _ => format!("{item}[{length}]{inner}"),
    }
}

impl Output {
    /// The rows around a position from 0 to 1, each at most `columns` characters wide. Structs and
    /// arrays take a row each, however wide.
    pub fn rows(&self, as_hex: bool, columns: usize, position: f64) -> Rows {
        self.marked_rows(as_hex, columns, position, None)
    }

    fn marked_rows(
        &self,
        as_hex: bool,
        columns: usize,
        position: f64,
        reference: Option<&Reference>,
    ) -> Rows {
        if !as_hex && self.element.ty().is_aggregate() {
            return self.table_around(position, reference);
        }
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
        let own = sampled(length)
            .map(|index| cell(index).len())
            .max()
            .unwrap_or(1)
            + usize::from(!as_hex);
        let beside = reference.map_or(0, |Reference { expected, .. }| {
            let room = |index| room_for(&show_element(expected.element, &expected.bytes, index));
            sampled(expected.length()).map(room).max().unwrap_or(0)
        });
        let numbers = Column::all(self.element);
        let padded = |index| {
            let instead = reference.and_then(|reference| reference.instead(self, index, &numbers));
            let expected = instead.map(|bytes| show_element(self.element, bytes, 0));
            marked(
                &format!(" {:>own$}", cell(index)),
                expected.as_deref(),
                beside,
            )
        };
        let width = 1 + own + beside;
        let step = 1
            << (columns / (width + usize::from(as_hex)))
                .clamp(1, 32)
                .ilog2();
        let total = length.div_ceil(step);
        let shown = window(total, length <= WHOLE, position);
        let line = |row: usize| {
            let range = row * step..length.min((row + 1) * step);
            let cells: String = range.clone().map(padded).collect();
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
            first: shown.start,
            lines: shown.map(line).collect(),
            total,
            step,
            cell: width,
            headings: Vec::new(),
        }
    }

    /// Calls `visit` with each finite number, in no particular order.
    fn each_number(&self, mut visit: impl FnMut(f64)) {
        let columns = Column::all(self.element);
        if self.element.ty().has_one_scalar() && !self.element.has_padding() {
            return columns[0].each_number(&self.bytes, columns[0].size, visit);
        }
        // A block stays in the cache from one column to the next.
        let stride = self.element.bytes();
        for block in self.bytes.chunks(256 * stride) {
            for column in &columns {
                column.each_number(block, stride, &mut visit);
            }
        }
    }

    fn extent(&self) -> (f64, f64) {
        let mut extent = EMPTY;
        self.each_number(|number| widen(&mut extent, number));
        if extent == EMPTY { (0.0, 0.0) } else { extent }
    }

    /// A line plot of some elements, in at most `points` stretches.
    pub fn plot(&self, elements: Range<usize>, points: usize) -> Chart {
        let (columns, stride) = (Column::all(self.element), self.element.bytes());
        let end = elements.end.min(self.length());
        let (start, mut y) = (elements.start.min(end), EMPTY);
        let points = points.min(end - start);
        let edge =
            |point: usize| start + (point as u64 * (end - start) as u64 / points as u64) as usize;
        let names: Vec<String> = match columns.len() {
            2..=SERIES => (columns.iter().map(|column| column.name(self.element))).collect(),
            _ => Vec::new(),
        };
        let count = names.len().max(1);
        let mut series = vec![vec![EMPTY; points]; count];
        for (point, edges) in (0..points).map(|point| (point, [point, point + 1].map(edge))) {
            let bytes = &self.bytes[edges[0] * stride..edges[1] * stride];
            for (at, column) in columns.iter().enumerate() {
                let stretch = &mut series[at % count][point];
                column.each_number(bytes, stride, |number| widen(stretch, number));
            }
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
            names,
            x: (start as f64, end as f64),
            y: if y == EMPTY { (0.0, 0.0) } else { y },
            marks: Vec::new(),
        }
    }

    /// How many numbers fall in each of at most `most` equal bins. Those of integers have whole
    /// edges.
    pub fn histogram(&self, most: usize) -> Chart {
        let ((low, high), ty) = (self.extent(), self.element.ty());
        let is_float = ty.holds(Scalar::F32) || ty.holds(Scalar::F16);
        let size = if is_float && high > low {
            (high - low) / most as f64
        } else {
            ((high - low + 1.0) / most as f64).ceil()
        };
        let mut counts = vec![0u32; (((high - low) / size) as usize + 1).min(most)];
        let last = counts.len() - 1;
        self.each_number(|number| counts[(((number - low) / size) as usize).min(last)] += 1);
        let series = vec![
            counts
                .iter()
                .map(|&count| (count.into(), count.into()))
                .collect(),
        ];
        Chart {
            series,
            names: Vec::new(),
            x: (low, low + size * counts.len() as f64),
            y: (0.0, counts.iter().copied().max().unwrap_or(0).into()),
            marks: Vec::new(),
        }
    }

    /// The buffer as an image or a heat map, with no side longer than `longest`. Without a width,
    /// it is square, unless it holds arrays, which are its rows. A struct shows its first field.
    pub fn picture(&self, as_heat: bool, width: Option<usize>, longest: usize) -> Picture {
        if is_record(self.element) {
            return self.field(0).picture(as_heat, width, longest);
        } else if self.element.ty().is_array() {
            let grid = self.grid();
            let width = width.or(grid.width().map(|width| width as usize));
            return grid.picture(as_heat, width, longest);
        }
        let (length, stride) = (self.length(), self.element.bytes());
        let first = Column::all(self.element)[0];
        let row = width
            .filter(|&width| width > 0)
            .unwrap_or((length as f64).sqrt().ceil() as usize)
            .clamp(1, length.max(1));
        let step = row.max(length.div_ceil(row)).div_ceil(longest);
        let mut extent = EMPTY;
        if as_heat {
            first.each_number(&self.bytes, stride, |number| widen(&mut extent, number));
        }
        let (low, high) = extent;
        let pixel = |index: usize| {
            let mut level = None;
            match index < length {
                true if as_heat || self.element.ty() == Type::U64 => {
                    let element = &self.bytes[index * stride..][..stride];
                    first.each_number(element, stride, |number| level = Some(number))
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

impl Column {
    /// Calls `visit` with its number in each element, if that is finite.
    #[inline]
    fn each_number(self, elements: &[u8], stride: usize, mut visit: impl FnMut(f64)) {
        let mut if_finite = |float: f32| {
            if float.is_finite() {
                visit(float.into())
            }
        };
        match self.scalar {
            Scalar::F32 => self.each(elements, stride, |own| if_finite(f32::from_le_bytes(own))),
            Scalar::F16 => self.each(elements, stride, |own| {
                if_finite(f16::from_le_bytes(own).into())
            }),
            Scalar::I32 => self.each(elements, stride, |own| {
                visit(i32::from_le_bytes(own).into())
            }),
            Scalar::U64 => self.each(
                elements,
                stride,
                |own| visit(u64::from_le_bytes(own) as f64),
            ),
            _ if self.size == 1 => self.each(elements, stride, |[byte]| visit(byte.into())),
            Scalar::U32 | Scalar::Bool => self.each(elements, stride, |own| {
                visit(u32::from_le_bytes(own).into())
            }),
        }
    }

    #[inline]
    fn each<const N: usize>(self, elements: &[u8], stride: usize, mut visit: impl FnMut([u8; N])) {
        // Every number is aligned to its size.
        let numbers = elements.as_chunks().0;
        let mut at = self.offset / N;
        while let Some(&own) = numbers.get(at) {
            visit(own);
            at += stride / N;
        }
    }
}

/// Indices from all over a buffer.
fn sampled(length: usize) -> impl Iterator<Item = usize> {
    (0..length)
        .step_by((length / WHOLE) | 1)
        .chain(length.checked_sub(1))
}

/// The rows to give, of `total`, for a position from 0 to 1.
fn window(total: usize, is_whole: bool, position: f64) -> Range<usize> {
    if is_whole {
        return 0..total;
    }
    let first = ((position * total as f64) as usize).min(total.saturating_sub(16));
    first..total.min(first + WINDOW)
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

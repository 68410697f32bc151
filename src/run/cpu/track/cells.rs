//! What is tracked of memory: a bound and a mark for each word, or for each byte or `f16`.

use super::Tracked;
use super::notes::Mark;
use crate::ir::{Element, Scalar};
use crate::middle::eval::bound::{Blame, Bound, Measure, Near};
use crate::run::cpu::code::Width;

/// The most cells that a store to an unsure address opens one by one.
const NEIGHBOURHOOD: f32 = 4096.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Cell {
    pub radius: f32,
    pub blame: Blame,
    pub mark: Mark,
}

/// It takes no memory while all is exact.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    cells: Vec<Cell>,
    /// The bytes of each, and of all.
    unit: usize,
    size: usize,
    /// A store may have gone anywhere. That is spread over the cells once, when the pass ends.
    anywhere: Option<Blame>,
    /// The length may be another.
    pub length: Option<Blame>,
}

impl Cell {
    pub fn bound(self) -> Bound {
        Bound::new(self.radius, self.blame)
    }

    pub fn of(bound: Bound, mark: Mark) -> Cell {
        Cell {
            radius: bound.radius,
            blame: bound.blame,
            mark,
        }
    }

    /// Exact, without a blame.
    pub fn open(blame: Option<Blame>) -> Cell {
        Cell::of(blame.map_or(Bound::EXACT, Bound::open), 0)
    }

    pub(super) fn tracked(self, bits: u32) -> Tracked {
        Tracked {
            near: Near {
                bits,
                bound: self.bound(),
            },
            mark: self.mark,
        }
    }

    fn opened(self, blame: Blame) -> Cell {
        if self.bound().is_open() {
            self
        } else {
            Cell::of(Bound::open(blame), self.mark)
        }
    }
}

impl Cells {
    pub const NONE: Cells = Cells {
        cells: Vec::new(),
        unit: 0,
        size: 0,
        anywhere: None,
        length: None,
    };

    /// For memory that is all words.
    pub fn of_words(bounds: impl Iterator<Item = Bound>) -> Cells {
        let cells: Vec<Cell> = bounds.map(|bound| Cell::of(bound, 0)).collect();
        Cells {
            size: 4 * cells.len(),
            unit: 4,
            cells,
            ..Cells::NONE
        }
    }
    pub fn exact(element: Element, length: u32) -> Cells {
        let unit = match element {
            Element::Byte => 1,
            Element::Value(ty) if ty.holds(Scalar::F16) => 2,
            Element::Value(_) => 4,
        };
        Cells {
            unit,
            size: length as usize * element.bytes(),
            ..Cells::default()
        }
    }

    pub fn is_clean(&self) -> bool {
        self.cells.is_empty() && self.anywhere.is_none()
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.anywhere = None;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.cells[..])
    }

    /// That of the scalar at an offset, in bytes.
    #[inline]
    pub fn at(&self, offset: usize) -> Cell {
        let cell = self
            .cells
            .get(offset >> (self.unit / 2))
            .copied()
            .unwrap_or_default();
        match self.anywhere {
            Some(blame) if offset < self.size => cell.opened(blame),
            _ => cell,
        }
    }

    #[inline]
    pub fn set(&mut self, offset: usize, cell: Cell) {
        if self.cells.is_empty() && cell != Cell::default() {
            self.cells.resize(self.size / self.unit, Cell::default());
        }
        if let Some(own) = self.cells.get_mut(offset >> (self.unit / 2)) {
            *own = cell;
        }
    }

    #[inline]
    pub(in crate::run::cpu) fn load(&self, width: Width, address: u32) -> Cell {
        let offset = (address as usize).saturating_mul(width.bytes());
        if (width, self.unit) != (Width::Word, 1) {
            return self.at(offset);
        }
        let bytes = (0..4).map(|byte| self.at(offset.saturating_add(byte)));
        bytes.fold(Cell::default(), |word, byte| {
            let word = Cell {
                mark: word.mark.max(byte.mark),
                ..word
            };
            if byte.radius > 0.0 {
                word.opened(byte.blame)
            } else {
                word
            }
        })
    }

    #[inline]
    pub(in crate::run::cpu) fn store(&mut self, width: Width, address: u32, value: Tracked) {
        let offset = (address as usize).saturating_mul(width.bytes());
        let Near { bits, bound } = value.near;
        if self.unit > 1 {
            return self.set(offset, Cell::of(bound, value.mark));
        }
        let radius = match width {
            Width::Byte if bits <= 255 => bound.radius_as(Measure::Whole),
            _ => bound.radius_as(Measure::Bytes),
        };
        let cell = Cell::of(
            Bound::new(radius, bound.blame.measuring(Measure::Whole)),
            value.mark,
        );
        for byte in 0..width.bytes() {
            self.set(offset.saturating_add(byte), cell);
        }
    }

    /// Opens all that a store to an unsure address may reach.
    pub(in crate::run::cpu) fn open_around(&mut self, width: Width, address: Near) {
        let (radius, blame) = (address.bound.radius_as(Measure::Whole), address.bound.blame);
        if radius > NEIGHBOURHOOD {
            return self.open(blame);
        }
        for step in -(radius as i32)..=radius as i32 {
            let offset =
                (address.bits.wrapping_add_signed(step) as usize).saturating_mul(width.bytes());
            for offset in (offset..offset.saturating_add(width.bytes())).step_by(self.unit) {
                self.set(offset, self.at(offset).opened(blame));
            }
        }
    }

    pub fn open(&mut self, blame: Blame) {
        self.anywhere.get_or_insert(blame);
    }

    pub fn end_pass(&mut self) {
        if let Some(blame) = self.anywhere.take() {
            self.cells.resize(self.size / self.unit, Cell::default());
            for cell in &mut self.cells {
                *cell = cell.opened(blame);
            }
        }
    }

    /// Drops those past some length, in bytes.
    pub fn truncate(&mut self, bytes: usize) {
        self.cells.truncate(bytes / self.unit.max(1));
    }

    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.cells.iter().map(|cell| cell.mark)
    }

    pub fn widest(&self) -> Bound {
        self.cells
            .iter()
            .map(|cell| cell.bound())
            .fold(Bound::EXACT, Bound::wider)
    }
}

//! An element as a row of a table, with a column for each of its numbers.

use crate::ir::value::{Radix, show};
use crate::ir::{Element, Part, Scalar, Type};

/// One number of an element.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub scalar: Scalar,
    /// In the element, in bytes.
    pub offset: usize,
    pub size: usize,
}

impl Column {
    pub fn all(element: Element) -> Vec<Column> {
        let column = |leaf: Part| Column {
            scalar: leaf.ty.scalar,
            offset: leaf.offset,
            size: leaf.ty.size().min(element.bytes()),
        };
        element.ty().leaves().into_iter().map(column).collect()
    }

    /// As in `pos.x` or `hits[2]`.
    pub fn name(self, element: Element) -> String {
        without_dot(&element.ty().path_to(self.offset, None))
    }

    pub fn bytes(self, element: &[u8]) -> &[u8] {
        &element[self.offset..][..self.size]
    }

    /// For a column of floats.
    pub fn float(self, element: &[u8]) -> f32 {
        f32::from_bits(Element::from(Type::scalar(self.scalar)).decode(self.bytes(element))[0])
    }

    pub fn text(self, element: &[u8]) -> String {
        let ty = Type::scalar(self.scalar);
        match self.bytes(element) {
            [byte] => byte.to_string(),
            bytes => show(ty, &Element::from(ty).decode(bytes), Radix::Decimal),
        }
    }
}

pub(super) fn without_dot(path: &str) -> String {
    path.strip_prefix('.').unwrap_or(path).into()
}

/// Whether it is a struct or an array of them, whose numbers go by name.
pub fn is_record(element: Element) -> bool {
    element.ty().dimensions().0.is_struct()
}

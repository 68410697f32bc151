//! Parts of a buffer's elements, as buffers of their own.

use std::borrow::Cow;

use crate::ir::{Element, Part};
use crate::run::outcome::Output;
use crate::tools::data::columns::{is_record, without_dot};

/// The most that are worth a list.
const LISTED: usize = 512;

/// The parts of a struct that can be charted or drawn: each field, and after a vector its
/// components. Other elements have none.
pub fn fields(element: Element) -> Vec<(String, Part)> {
    fn add(path: &str, part: Part, fields: &mut Vec<(String, Part)>) {
        let is_record = is_record(part.ty.into());
        if !is_record {
            fields.push((without_dot(path), part));
        }
        if is_record || part.ty.is_vector() {
            for (index, inner) in (0..).zip(part.ty.each_part()) {
                if fields.len() < LISTED {
                    let path = format!("{path}{}", part.ty.selector(index));
                    add(&path, part.then(inner), fields);
                }
            }
        }
    }
    let mut fields = Vec::new();
    if is_record(element) {
        add("", Part::whole(element.ty()), &mut fields);
    }
    fields
}

impl Output {
    /// One of the [`fields`] of every element, or the whole buffer if it has no such field.
    pub fn field(&self, index: usize) -> Cow<'_, Output> {
        let Some(&(_, Part { ty, offset, .. })) = fields(self.element).get(index) else {
            return Cow::Borrowed(self);
        };
        let (size, stride) = (ty.size(), ty.stride());
        let mut bytes = vec![0; self.length() * stride];
        let elements = self.bytes.chunks_exact(self.element.bytes());
        for (field, element) in bytes.chunks_exact_mut(stride).zip(elements) {
            field[..size].copy_from_slice(&element[offset..][..size]);
        }
        Cow::Owned(self.with(ty.into(), bytes, self.shape.clone()))
    }

    /// A buffer of arrays as a grid of their items, with a row for each innermost array.
    pub(in crate::tools::data) fn grid(&self) -> Cow<'_, Output> {
        let (item, lengths) = self.element.ty().dimensions();
        let Some(&width) = lengths.last() else {
            return Cow::Borrowed(self);
        };
        let height = (self.bytes.len() / item.stride()) as u32 / width;
        Cow::Owned(self.with(item.into(), self.bytes.clone(), Some(vec![height, width])))
    }

    fn with(&self, element: Element, bytes: Vec<u8>, shape: Option<Vec<u32>>) -> Output {
        Output {
            name: self.name.clone(),
            element,
            bytes,
            view: self.view,
            shape,
        }
    }
}

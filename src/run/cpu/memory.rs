//! The contents of buffers, workgroup memory and tables, and loads and stores over lanes.

use std::borrow::Cow;

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ir::{Element, Scalar};
use crate::middle::typed::*;
use crate::run::launch::Fill;

#[derive(Clone)]
pub(super) struct Storage<'r> {
    /// The host's own data is borrowed until something writes to it.
    pub bytes: Cow<'r, [u8]>,
    pub element: Element,
    pub length: u32,
    /// The length that it will have after this pass.
    pub next_length: u32,
}

/// Zeroed memory, or an error where there is not enough.
pub(super) fn zeroed<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>> {
    let allocated = usize::try_from(count)
        .map_err(drop)
        .and_then(bytemuck::allocation::try_zeroed_vec);
    allocated.map_err(|()| {
        Diagnostic::error(
            Code::OutOfMemory,
            format!(
                "there is not enough memory for {} bytes on the CPU",
                count * size_of::<T>() as u64
            ),
        )
        .into()
    })
}

impl<'r> Storage<'r> {
    pub fn new(module: &'r Module, memory: &Memory) -> Storage<'r> {
        let length = memory.fixed_length().unwrap_or(0);
        let bytes = match memory.space {
            Space::Table { words, .. } => bytemuck::cast_slice(&module[words]).into(),
            _ => Cow::default(),
        };
        Storage {
            bytes,
            element: memory.element,
            length,
            next_length: length,
        }
    }

    pub fn fill(&mut self, length: u32, fill: &'r Fill) -> Result<()> {
        let size = u64::from(length) * self.element.bytes() as u64;
        (self.bytes, self.length, self.next_length) = (Cow::default(), length, length);
        self.bytes = match fill {
            Fill::Data(data) if data.len() as u64 == size => Cow::Borrowed(data),
            _ => zeroed(size).map(|mut bytes| {
                fill.write(self.element, &mut bytes);
                bytes.into()
            })?,
        };
        Ok(())
    }

    pub fn take(&mut self) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.bytes).into_owned();
        bytes.truncate(self.length as usize * self.element.bytes());
        bytes
    }

    pub fn live(&self) -> &[u8] {
        &self.bytes[..self.length as usize * self.element.bytes()]
    }

    /// The words of one element, unless it is out of bounds.
    pub fn element_mut(&mut self, index: u32) -> Option<&mut [[u8; 4]]> {
        let size = self.element.bytes();
        (index < self.length).then(|| {
            self.bytes.to_mut()[index as usize * size..][..size]
                .as_chunks_mut()
                .0
        })
    }

    /// Loads in every lane: that harms nothing, and needs no mask.
    pub fn load(&self, word: u8, indices: &[u32], results: &mut [u32]) {
        let Element::Value(ty) = self.element else {
            return gather(self.live(), indices, results, |&byte| byte.into());
        };
        let words: &[[u8; 4]] = self.live().as_chunks().0;
        match ty.words() {
            1 => gather(words, indices, results, |&word| u32::from_le_bytes(word)),
            size => {
                for (result, &index) in results.iter_mut().zip(indices) {
                    *result = if index < self.length {
                        u32::from_le_bytes(words[index as usize * size + usize::from(word)])
                    } else {
                        0
                    };
                }
            }
        }
        // The host may fill a buffer of `bool` with any bits.
        if ty.scalar == Scalar::Bool {
            results
                .iter_mut()
                .for_each(|result| *result = u32::from(*result != 0));
        }
    }

    pub fn load_words(&self, indices: &[u32], results: &mut [u32]) {
        let (words, rest) = self.live().as_chunks();
        gather(words, indices, results, |&word| u32::from_le_bytes(word));
        if !rest.is_empty() {
            let last = rest
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte));
            results
                .iter_mut()
                .zip(indices)
                .filter(|lane| *lane.1 as usize == words.len())
                .for_each(|lane| *lane.0 = last);
        }
    }

    pub fn store_words(&mut self, mask: &[u32], indices: &[u32], values: &[u32]) {
        let size = self.live().len();
        let (words, rest) = self.bytes.to_mut()[..size].as_chunks_mut();
        scatter(words, mask, indices, values, u32::to_le_bytes);
        if !rest.is_empty()
            && let Some(lane) = (0..mask.len())
                .rfind(|&lane| mask[lane] != 0 && indices[lane] as usize == words.len())
        {
            rest.copy_from_slice(&values[lane].to_le_bytes()[..size % 4]);
        }
    }

    pub fn store(&mut self, word: u8, mask: &[u32], indices: &[u32], values: &[u32]) {
        let (length, size) = (self.length, self.element.bytes());
        let live = &mut self.bytes.to_mut()[..length as usize * size];
        match size {
            1 => scatter(live, mask, indices, values, |value| value as u8),
            4 => scatter(
                live.as_chunks_mut().0,
                mask,
                indices,
                values,
                u32::to_le_bytes,
            ),
            _ => {
                for ((_, &index), value) in mask
                    .iter()
                    .zip(indices)
                    .zip(values)
                    .filter(|((running, index), _)| **running != 0 && **index < length)
                {
                    live[index as usize * size + 4 * usize::from(word)..][..4]
                        .copy_from_slice(&value.to_le_bytes());
                }
            }
        }
    }
}

/// The elements that the lanes name, if each names the one after its neighbour's.
fn consecutive(indices: &[u32]) -> Option<std::ops::Range<usize>> {
    let first = indices[0];
    let end = first
        .checked_add(indices.len() as u32)
        .filter(|end| end - 1 == indices[indices.len() - 1])?;
    let strays = indices
        .iter()
        .zip(&indices[1..])
        .fold(0, |strays, (a, b)| strays | (b.wrapping_sub(*a) ^ 1));
    (strays == 0).then_some(first as usize..end as usize)
}

fn gather<T>(elements: &[T], indices: &[u32], results: &mut [u32], widen: impl Fn(&T) -> u32) {
    match consecutive(indices).and_then(|run| elements.get(run)) {
        Some(run) => results
            .iter_mut()
            .zip(run)
            .for_each(|(result, element)| *result = widen(element)),
        None => results
            .iter_mut()
            .zip(indices)
            .for_each(|(result, &index)| *result = elements.get(index as usize).map_or(0, &widen)),
    }
}

fn scatter<T>(
    elements: &mut [T],
    mask: &[u32],
    indices: &[u32],
    values: &[u32],
    narrow: impl Fn(u32) -> T,
) {
    if mask.iter().fold(1, |all, lane| all & lane) == 1
        && let Some(run) = consecutive(indices).and_then(|run| elements.get_mut(run))
    {
        return run
            .iter_mut()
            .zip(values)
            .for_each(|(element, &value)| *element = narrow(value));
    }
    for ((&running, &index), &value) in mask.iter().zip(indices).zip(values) {
        if let (1, Some(element)) = (running, elements.get_mut(index as usize)) {
            *element = narrow(value);
        }
    }
}

//! The contents of buffers, workgroup memory and tables, and loads and stores over lanes.

use std::borrow::Cow;

use super::code::Width;
use super::track::Cells;
use crate::base::diagnostic::{Code, Diagnostic, Result};
use crate::ir::Element;
use crate::middle::typed::*;
use crate::run::launch::Fill;

#[derive(Clone)]
pub(super) struct Storage<'r> {
    /// The host's own data is borrowed until something writes to it.
    pub bytes: Cow<'r, [u8]>,
    pub element: Element,
    stride: usize,
    pub length: u32,
    /// The length that it will have after this pass.
    pub next_length: u32,
    pub cells: Cells,
}

/// Zeroed memory, or an error where there is not enough.
pub(super) fn zeroed<T: bytemuck::Zeroable>(count: u64) -> Result<Vec<T>> {
    let allocated = usize::try_from(count)
        .map_err(drop)
        .and_then(bytemuck::allocation::try_zeroed_vec);
    allocated.map_err(|()| {
        let bytes = count * size_of::<T>() as u64;
        let message = format!("there is not enough memory for {bytes} bytes on the CPU");
        Diagnostic::error(Code::OutOfMemory, message).into()
    })
}

impl<'r> Storage<'r> {
    pub fn new(module: &Module, memory: &Memory) -> Storage<'r> {
        let (element, length) = (memory.element, memory.fixed_length().unwrap_or(0));
        let bytes = match memory.space {
            Space::Table { words, .. } => element.encode(&module[words]).into(),
            _ => Cow::default(),
        };
        Storage {
            bytes,
            element,
            stride: element.bytes(),
            length,
            next_length: length,
            cells: Cells::exact(element, length),
        }
    }

    pub fn fill(&mut self, length: u32, fill: &Fill<'r>) -> Result<()> {
        let size = u64::from(length) * self.stride as u64;
        (self.bytes, self.length, self.next_length) = (Cow::default(), length, length);
        self.cells = Cells::exact(self.element, length);
        self.bytes = match fill {
            Fill::Data(data) if data.len() as u64 == size => data.clone(),
            _ => {
                let mut bytes = zeroed(size)?;
                fill.write(self.element, &mut bytes);
                bytes.into()
            }
        };
        Ok(())
    }

    pub fn clear(&mut self) {
        self.bytes.to_mut().fill(0);
        self.cells.clear();
    }

    pub fn take(&mut self) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.bytes).into_owned();
        bytes.truncate(self.length as usize * self.stride);
        bytes
    }

    pub fn take_cells(&mut self) -> Cells {
        self.cells.truncate(self.live().len());
        std::mem::take(&mut self.cells)
    }

    pub fn live(&self) -> &[u8] {
        &self.bytes[..self.length as usize * self.stride]
    }

    pub fn live_mut(&mut self) -> &mut [u8] {
        &mut self.bytes.to_mut()[..self.length as usize * self.stride]
    }

    /// The bytes of one element, unless it is out of bounds.
    pub fn element_mut(&mut self, index: u32) -> Option<&mut [u8]> {
        let stride = self.stride;
        self.live_mut().chunks_mut(stride).nth(index as usize)
    }

    /// Loads in every lane: that harms nothing, and needs no mask.
    pub fn load(&self, width: Width, addresses: &[u32], results: &mut [u32]) {
        let live = self.live();
        match width {
            Width::Byte => gather(live, addresses, results, |&byte| byte.into()),
            Width::Half => gather(live.as_chunks().0, addresses, results, |&half| {
                u16::from_le_bytes(half).into()
            }),
            Width::Word => load_words(live, addresses, results),
        }
    }

    pub fn store(&mut self, width: Width, mask: &[u32], addresses: &[u32], values: &[u32]) {
        let live = self.live_mut();
        match width {
            Width::Byte => scatter(live, mask, addresses, values, |value| value as u8),
            Width::Half => {
                let narrow = |value: u32| (value as u16).to_le_bytes();
                scatter(live.as_chunks_mut().0, mask, addresses, values, narrow)
            }
            Width::Word => store_words(live, mask, addresses, values),
        }
    }
}

/// A buffer of bytes may end within a word.
fn load_words(bytes: &[u8], addresses: &[u32], results: &mut [u32]) {
    let (words, rest) = bytes.as_chunks();
    gather(words, addresses, results, |&word| u32::from_le_bytes(word));
    if !rest.is_empty() {
        let last = rest
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte));
        for (result, _) in results
            .iter_mut()
            .zip(addresses)
            .filter(|lane| *lane.1 as usize == words.len())
        {
            *result = last;
        }
    }
}

fn store_words(bytes: &mut [u8], mask: &[u32], addresses: &[u32], values: &[u32]) {
    let (words, rest) = bytes.as_chunks_mut();
    scatter(words, mask, addresses, values, u32::to_le_bytes);
    let is_at_end = |&lane: &usize| mask[lane] != 0 && addresses[lane] as usize == words.len();
    if !rest.is_empty()
        && let Some(lane) = (0..mask.len()).rfind(is_at_end)
    {
        let size = rest.len();
        rest.copy_from_slice(&values[lane].to_le_bytes()[..size]);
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

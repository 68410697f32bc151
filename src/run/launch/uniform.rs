//! Fills the launch uniform that a shader's [`Layout`] describes.

use super::{Dispatch, Slot};
use crate::back::wgsl::{Field, Layout, Member};
use crate::ir::Element;

impl Dispatch {
    /// The launch uniform for the part of a pass that begins at `first_group`. A shortened length
    /// is the host's bound, over which the device's own must be copied.
    pub fn uniform(&self, layout: &Layout, pass: u32, first_group: [u32; 3]) -> Vec<u32> {
        let mut words = vec![0; layout.launch_words()];
        for &Member { field, offset, ty } in &layout.fields {
            match field {
                Field::FirstGroup => words[offset..][..3].copy_from_slice(&first_group),
                Field::Groups => words[offset..][..3].copy_from_slice(&self.groups),
                Field::Pass => words[offset] = pass,
                Field::Length(memory) => {
                    words[offset] = self.buffer(memory).map_or(0, |bound| bound.length)
                }
                Field::Slot(memory) => {
                    words[offset] = self.buffer(memory).map_or(0, |bound| bound.slot as u32)
                }
                Field::Param(param) => {
                    let bytes = Element::Value(ty).encode(self.param(param));
                    let size = bytes.len().min(ty.size());
                    bytemuck::cast_slice_mut(&mut words[offset..])[..size]
                        .copy_from_slice(&bytes[..size]);
                }
            }
        }
        words
    }

    /// The lengths that only the device knows, each as its slot and its offset in the launch
    /// uniform.
    pub fn device_lengths(&self, layout: &Layout) -> impl Iterator<Item = (Slot, usize)> {
        layout
            .fields
            .iter()
            .filter_map(|&Member { field, offset, .. }| {
                let Field::Length(memory) = field else {
                    return None;
                };
                self.buffer(memory)
                    .filter(|bound| bound.is_shortened)
                    .map(|bound| (bound.slot, offset))
            })
    }
}

//! How a value lies in memory: as in a WGSL storage buffer, with a `bool` as a `u32` and a `u64` as
//! a `vec2u`.

use half::f16;

use super::value::Words;
use super::{Element, Part, Scalar, Type};

impl Type {
    /// In bytes, without the padding that may follow it.
    pub fn size(self) -> usize {
        match self.aggregate() {
            Some(aggregate) => aggregate.size,
            None if self.is_matrix() => usize::from(self.columns) * self.alignment(),
            None => usize::from(self.rows) * self.scalar.size(),
        }
    }

    pub fn alignment(self) -> usize {
        match self.aggregate() {
            Some(aggregate) => aggregate.alignment,
            None => usize::from(self.rows).next_power_of_two() * self.scalar.size(),
        }
    }

    /// The bytes from one to the next, in an array.
    pub fn stride(self) -> usize {
        if self.is_aggregate() {
            self.size()
        } else {
            self.size().next_multiple_of(self.alignment())
        }
    }

    /// Each scalar in it, in order.
    pub fn leaves(self) -> Vec<Part> {
        let mut leaves = Vec::new();
        Part::whole(self).each_leaf(&mut |leaf| leaves.push(leaf));
        leaves
    }

    /// What picks one of its parts: `.mass`, `[2]` or `.x`.
    pub fn selector(self, index: u32) -> String {
        match self.as_struct() {
            Some((_, fields)) => format!(".{}", fields[index as usize].0),
            None if self.is_vector() => format!(".{}", ["x", "y", "z", "w"][index as usize]),
            None => format!("[{index}]"),
        }
    }

    /// The selectors that lead to a byte, as far as the first part of the `wanted` type, or else a
    /// scalar: `.position.x`.
    pub fn path_to(self, offset: usize, wanted: Option<Type>) -> String {
        let index = match self.parts() {
            Some((part, _)) => Some(offset / part.stride()),
            None => self
                .each_part()
                .take_while(|part| part.offset <= offset)
                .count()
                .checked_sub(1),
        };
        let step = index.and_then(|index| Some((index as u32, self.part(index as u32)?)));
        match step.filter(|_| Some(self) != wanted) {
            Some((index, part)) => {
                self.selector(index) + &part.ty.path_to(offset - part.offset, wanted)
            }
            None => String::new(),
        }
    }
}

impl Part {
    pub fn whole(ty: Type) -> Part {
        Part {
            ty,
            offset: 0,
            word: 0,
        }
    }

    /// One of its own parts, placed in the same whole as it is.
    pub fn then(self, inner: Part) -> Part {
        Part {
            ty: inner.ty,
            offset: self.offset + inner.offset,
            word: self.word + inner.word,
        }
    }

    fn each_leaf(self, visit: &mut impl FnMut(Part)) {
        if self.ty.is_scalar() {
            return visit(self);
        }
        for inner in self.ty.each_part() {
            self.then(inner).each_leaf(visit);
        }
    }
}

impl Element {
    /// Whether some of its bytes hold nothing.
    pub fn has_padding(self) -> bool {
        let used: usize = self.ty().leaves().iter().map(|leaf| leaf.ty.size()).sum();
        used < self.bytes()
    }

    /// The value of the element at the start of some bytes.
    pub fn decode(self, bytes: &[u8]) -> Words {
        let Element::Value(ty) = self else {
            return Words::from_elem(bytes[0].into(), 1);
        };
        let mut words = Words::new();
        Part::whole(ty).each_leaf(&mut |leaf| {
            let own = &bytes[leaf.offset..][..leaf.ty.size()];
            match *own {
                [low, high] => words.push(f16::from_le_bytes([low, high]).to_f32().to_bits()),
                _ => words.extend(
                    own.as_chunks()
                        .0
                        .iter()
                        .map(|&word| u32::from_le_bytes(word)),
                ),
            }
        });
        words
    }

    /// The bytes of any number of elements, from their words. Padding is zero.
    pub fn encode(self, words: &[u32]) -> Vec<u8> {
        let Element::Value(ty) = self else {
            return words.iter().map(|&word| word as u8).collect();
        };
        let leaves = ty.leaves();
        let values = words.chunks(ty.words());
        let mut bytes = vec![0; values.len() * ty.stride()];
        for (value, bytes) in values.zip(bytes.chunks_mut(ty.stride())) {
            for leaf in &leaves {
                leaf.ty
                    .scalar
                    .write(&value[leaf.word..], &mut bytes[leaf.offset..]);
            }
        }
        bytes
    }

    /// Zeroes the padding of whole elements, which devices treat in different ways.
    pub fn clear_padding(self, bytes: &mut [u8]) {
        if !self.has_padding() {
            return;
        }
        let mut mask = vec![0u8; self.bytes()];
        for leaf in self.ty().leaves() {
            mask[leaf.offset..][..leaf.ty.size()].fill(0xff);
        }
        for element in bytes.chunks_mut(mask.len()) {
            for (byte, kept) in element.iter_mut().zip(&mask) {
                *byte &= kept;
            }
        }
    }
}

impl Scalar {
    /// Writes the value at the start of some words to the start of some bytes.
    #[inline]
    pub fn write(self, words: &[u32], bytes: &mut [u8]) {
        if self == Scalar::F16 {
            return bytes[..2]
                .copy_from_slice(&f16::from_f32(f32::from_bits(words[0])).to_le_bytes());
        }
        for (word, bytes) in words[..self.words()].iter().zip(bytes.as_chunks_mut().0) {
            *bytes = word.to_le_bytes();
        }
    }
}

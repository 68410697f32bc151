//! Buffers as pictures: a `u32` is an RGBA pixel with red lowest, a `vec4f` is RGBA from 0 to 1, and an `f32` or a
//! byte is a grey.

use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Element, Scalar, Type};
use crate::value::element_words;

const COLOUR: Type = Type::vector(Scalar::F32, 4);

/// A buffer's contents, from RGBA bytes.
pub fn from_pixels(pixels: &[u8], element: Element) -> Result<Vec<u8>> {
    let unit = |byte: u8| f32::from(byte) / 255.0;
    let grey = |&[red, green, blue, _]: &[u8; 4]| 0.2126 * unit(red) + 0.7152 * unit(green) + 0.0722 * unit(blue);
    match element {
        Element::Value(Type::U32) => Ok(pixels.to_vec()),
        Element::Value(COLOUR) => Ok(pixels.iter().flat_map(|&byte| unit(byte).to_le_bytes()).collect()),
        Element::Value(Type::F32) => {
            Ok(pixels.as_chunks().0.iter().flat_map(|pixel| grey(pixel).to_le_bytes()).collect())
        }
        _ => {
            Err(Diagnostic::error(format!("an image fills a buffer of u32, vec4f or f32, not one of {element}")).into())
        }
    }
}

/// One element as a pixel.
pub fn pixel(element: Element, bytes: &[u8], index: usize) -> [u8; 4] {
    let (words, level) =
        (element_words(element, bytes, index), |bits: u32| (f32::from_bits(bits) * 255.0).round() as u8);
    let grey = |level: u8| [level, level, level, 255];
    match (element, element.ty().scalar, &words[..]) {
        (Element::Byte, _, &[byte]) => grey(byte as u8),
        (_, Scalar::Bool, &[truth]) => grey(if truth != 0 { 255 } else { 0 }),
        (_, Scalar::F32, &[bits]) => grey(level(bits)),
        (_, Scalar::F32, _) => std::array::from_fn(|channel| {
            words.get(channel).map_or(if channel == 3 { 255 } else { 0 }, |&bits| level(bits))
        }),
        (_, _, &[red, green, blue, alpha]) => [red, green, blue, alpha].map(|channel| channel.min(255) as u8),
        _ => words[0].to_le_bytes(),
    }
}

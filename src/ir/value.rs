//! Values as people read and type them. Inside, every value is a run of 32-bit words.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Element, Scalar, Type};

pub type Words = SmallVec<[u32; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Radix {
    Decimal,
    Hex,
    Character,
}

/// `7`, `1.5`, `(1, 2)` for a vector, or `[1, 2]` for an array.
pub fn show(ty: Type, words: &[u32], radix: Radix) -> String {
    if let Some((part, _)) = ty.parts() {
        let parts: Vec<String> = words
            .chunks(part.words())
            .map(|words| show(part, words, radix))
            .collect();
        return if ty.is_array() {
            format!("[{}]", parts.join(", "))
        } else {
            format!("({})", parts.join(", "))
        };
    }
    let bits = wide(words);
    match (radix, ty.scalar) {
        (Radix::Hex, _) => format!("{bits:#x}"),
        (Radix::Character, _) => u8::try_from(bits).map_or_else(
            |_| format!("{bits:#x}"),
            |byte| byte.escape_ascii().to_string(),
        ),
        (_, Scalar::Bool) => (bits != 0).to_string(),
        (_, Scalar::I32) => (bits as i32).to_string(),
        (_, Scalar::F32) => format!("{:?}", f32::from_bits(words[0])),
        (_, Scalar::U32 | Scalar::U64) => bits.to_string(),
    }
}

/// The words of one element of a buffer.
pub fn element_words(element: Element, bytes: &[u8], index: usize) -> Words {
    match &bytes[index * element.bytes()..][..element.bytes()] {
        &[byte] => smallvec![byte.into()],
        bytes => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect(),
    }
}

pub fn show_element(element: Element, bytes: &[u8], index: usize) -> String {
    show(
        element.ty(),
        &element_words(element, bytes, index),
        Radix::Decimal,
    )
}

/// `4 × 3`, for four rows of three.
pub fn shape_text(shape: &[u32]) -> String {
    shape
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(" × ")
}

/// A scalar as a number, for plots and sliders.
pub fn number(scalar: Scalar, words: &[u32]) -> f64 {
    match scalar {
        Scalar::I32 => (words[0] as i32).into(),
        Scalar::F32 => f32::from_bits(words[0]).into(),
        _ => wide(words) as f64,
    }
}

/// Reads a scalar, or gives nothing if the text is not exactly one: `1.5` and `-1` are not `u32`,
/// but `1e3` is.
pub fn parse(scalar: Scalar, text: &str) -> Option<Words> {
    let text = text.trim();
    let integer = || {
        let whole = || {
            text.parse::<f64>()
                .ok()
                .filter(|x| x.fract() == 0.0 && x.abs() <= 2f64.powi(53))
                .map(|x| x as i128)
        };
        match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok().or_else(whole),
        }
    };
    Some(match scalar {
        Scalar::Bool => {
            smallvec![
                ["false", "true", "0", "1"]
                    .iter()
                    .position(|word| text.eq_ignore_ascii_case(word))? as u32
                    % 2
            ]
        }
        Scalar::U32 => smallvec![u32::try_from(integer()?).ok()?],
        Scalar::I32 => smallvec![i32::try_from(integer()?).ok()? as u32],
        Scalar::U64 => u64::try_from(integer()?)
            .ok()
            .map(|value| smallvec![value as u32, (value >> 32) as u32])?,
        Scalar::F32 => {
            let overflows =
                |x: &f32| x.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
            smallvec![
                text.parse::<f32>()
                    .ok()
                    .filter(|x| !overflows(x))?
                    .to_bits()
            ]
        }
    })
}

/// Reads a scalar, or the components of a vector or a matrix as [`show`] gives them, with or
/// without the brackets.
pub fn parse_parts(ty: Type, text: &str) -> Option<Words> {
    let cells = text
        .split(|c: char| c.is_whitespace() || ",;[]()".contains(c))
        .filter(|cell| !cell.is_empty());
    let words: Words = cells
        .map(|cell| parse(ty.scalar, cell))
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    (words.len() == ty.words()).then_some(words)
}

fn wide(words: &[u32]) -> u64 {
    words
        .iter()
        .rev()
        .fold(0, |bits, &word| bits << 32 | u64::from(word))
}

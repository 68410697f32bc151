//! Values as people read and type them. Inside, every value is a run of 32-bit words.

use std::iter::Peekable;

use half::f16;
use smallvec::{SmallVec, smallvec};

use crate::ir::{Element, Part, Scalar, Type};

pub type Words = SmallVec<[u32; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Radix {
    Decimal,
    Hex,
    Character,
}

/// `7`, `1.5`, `(1, 2)` for a vector, `[1, 2]` for an array, or `Pair(key: 1, value: 2)`.
pub fn show(ty: Type, words: &[u32], radix: Radix) -> String {
    if !ty.is_scalar() {
        return show_by(ty, 0, &|ty, word| show(ty, &words[word..], radix));
    }
    let half = || f16::from_f32(f32::from_bits(words[0]));
    let bits = wide(&words[..ty.words()]);
    match (radix, ty.scalar) {
        (Radix::Hex, Scalar::F16) => format!("{:#x}", half().to_bits()),
        (Radix::Hex, _) => format!("{bits:#x}"),
        (Radix::Character, _) => u8::try_from(bits).map_or_else(
            |_| format!("{bits:#x}"),
            |byte| byte.escape_ascii().to_string(),
        ),
        (_, Scalar::Bool) => (bits != 0).to_string(),
        (_, Scalar::I32) => (bits as i32).to_string(),
        (_, Scalar::F32) => format!("{:?}", f32::from_bits(words[0])),
        (_, Scalar::F16) => format!("{:?}", shortest(half())),
        (_, Scalar::U32 | Scalar::U64) => bits.to_string(),
    }
}

/// A value that begins at some word. `scalar` shows the one that begins at another.
pub(crate) fn show_by(ty: Type, word: usize, scalar: &dyn Fn(Type, usize) -> String) -> String {
    if ty.is_scalar() {
        return scalar(ty, word);
    }
    let parts = ty
        .each_part()
        .map(|part| show_by(part.ty, word + part.word, scalar));
    if let Some((name, fields)) = ty.as_struct() {
        let named: Vec<String> = fields
            .iter()
            .zip(parts)
            .map(|((field, _), value)| format!("{field}: {value}"))
            .collect();
        return format!("{name}({})", named.join(", "));
    }
    let parts = parts.collect::<Vec<_>>().join(", ");
    if ty.is_array() {
        format!("[{parts}]")
    } else {
        format!("({parts})")
    }
}

/// The number with the fewest decimal places that rounds to an `f16`. A whole one stays exact.
fn shortest(half: f16) -> f32 {
    let exact = half.to_f32();
    let rounded = |digits: usize| format!("{exact:.digits$e}").parse::<f32>().ok();
    let is_same = |&near: &f32| f16::from_f32(near) == half && exact.fract() != 0.0;
    (0..5).filter_map(rounded).find(is_same).unwrap_or(exact)
}

/// The nearest `f16`, with ties to even.
pub fn round_to_half(x: f32) -> f32 {
    f16::from_f32(x).to_f32()
}

/// Whether no float in a value is a NaN or an infinity.
pub fn is_finite(ty: Type, words: &[u32]) -> bool {
    if ty.has_one_scalar() {
        return !ty.scalar.is_float()
            || words[..ty.words()]
                .iter()
                .all(|&bits| f32::from_bits(bits).is_finite());
    }
    ty.each_part()
        .all(|part| is_finite(part.ty, &words[part.word..]))
}

/// The words of one element of a buffer.
pub fn element_words(element: Element, bytes: &[u8], index: usize) -> Words {
    element.decode(&bytes[index * element.bytes()..])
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
        Scalar::F32 | Scalar::F16 => f32::from_bits(words[0]).into(),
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
        Scalar::F32 | Scalar::F16 => {
            let x = text.parse::<f32>().ok()?;
            let x = if scalar == Scalar::F16 {
                round_to_half(x)
            } else {
                x
            };
            let overflows = x.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
            smallvec![(!overflows).then_some(x)?.to_bits()]
        }
    })
}

/// Reads the numbers of a value, in order, with or without the brackets and names that [`show`]
/// gives them.
pub fn parse_parts(ty: Type, text: &str) -> Option<Words> {
    fn read<'t>(
        ty: Type,
        cells: &mut Peekable<impl Iterator<Item = &'t str>>,
        words: &mut Words,
    ) -> Option<()> {
        if ty.is_scalar() {
            words.extend(parse(ty.scalar, cells.next()?)?);
        }
        let (name, fields) = ty.as_struct().unwrap_or_default();
        cells.next_if_eq(&name);
        for (index, part) in ty.each_part().enumerate() {
            if let Some((field, _)) = fields.get(index) {
                cells.next_if(|cell| cell.strip_suffix(':') == Some(field));
            }
            read(part.ty, cells, words)?;
        }
        Some(())
    }
    let is_separator = |c: char| c.is_whitespace() || ",;[]()".contains(c);
    let cells = text.split(is_separator).filter(|cell| !cell.is_empty());
    let (mut cells, mut words) = (cells.peekable(), Words::new());
    read(ty, &mut cells, &mut words)?;
    cells.next().is_none().then_some(words)
}

/// The fields of a struct, and theirs in turn, each with its path from `name`. Any other value is
/// its own only field.
pub fn fields(name: &str, ty: Type) -> Vec<(String, Part)> {
    if !ty.is_struct() {
        return vec![(name.into(), Part::whole(ty))];
    }
    let within = |(index, part): (u32, Part)| {
        let inner = fields(&format!("{name}{}", ty.selector(index)), part.ty);
        inner
            .into_iter()
            .map(move |(path, inner)| (path, part.then(inner)))
    };
    (0..).zip(ty.each_part()).flat_map(within).collect()
}

fn wide(words: &[u32]) -> u64 {
    words
        .iter()
        .rev()
        .fold(0, |bits, &word| bits << 32 | u64::from(word))
}

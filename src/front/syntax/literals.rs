//! Numbers, strings and names: from their spelling, and back to it.

use std::borrow::Cow;
use std::fmt::Write;

use super::lexer::KEYWORDS;
use crate::ir::value::{Radix, round_to_half, show};
use crate::ir::{Literal, Type};

/// Reads a number. `negative` says that a minus sign is part of it, which only floats and `i`
/// literals allow.
pub(super) fn number(spelling: &str, negative: bool) -> Result<Literal, &'static str> {
    const INVALID: &str = "this is not a valid number";
    // Most numbers are plain.
    if let Ok(value) = spelling.parse() {
        return Ok(Literal::Integer(value));
    }
    let text = if spelling.contains('_') {
        Cow::Owned(spelling.replace('_', ""))
    } else {
        Cow::Borrowed(spelling)
    };
    if let Some(bits) = text.strip_prefix("0f").filter(|bits| bits.len() == 8) {
        let bits = u32::from_str_radix(bits, 16).map_err(|_| INVALID)?;
        return Ok(Literal::F32(bits ^ (u32::from(negative) << 31)));
    }
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        _ => (10, &text[..]),
    };
    if let (10, Some(digits)) = (radix, digits.strip_suffix('h')) {
        let value = round_to_half(digits.parse().map_err(|_| INVALID)?);
        let signed = if negative { -value } else { value };
        return if value.is_finite() {
            Ok(Literal::F16(signed.to_bits()))
        } else {
            Err("this does not fit an f16")
        };
    }
    if radix == 10 && digits.contains(['.', 'e', 'E', 'f']) {
        let value: f32 = digits
            .strip_suffix('f')
            .unwrap_or(digits)
            .parse()
            .map_err(|_| INVALID)?;
        let signed = if negative { -value } else { value };
        return if value.is_finite() {
            Ok(Literal::F32(signed.to_bits()))
        } else {
            Err("this does not fit an f32")
        };
    }
    let (digits, suffix) = digits.split_at(digits.find(['u', 'i']).unwrap_or(digits.len()));
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "this does not fit 64 bits",
        _ => INVALID,
    })?;
    let signed = if negative {
        -i128::from(value)
    } else {
        value.into()
    };
    match suffix {
        "" => Ok(Literal::Integer(value)),
        "u" => u32::try_from(value)
            .map(Literal::U32)
            .map_err(|_| "this does not fit a u32"),
        "i" => i32::try_from(signed)
            .map(Literal::I32)
            .map_err(|_| "this does not fit an i32"),
        "u64" => Ok(Literal::U64(value)),
        _ => Err(INVALID),
    }
}

pub(crate) fn literal_text(literal: Literal) -> String {
    match literal {
        Literal::Integer(value)
            if value > 0xffff
                && (value.is_power_of_two() || value & value.wrapping_add(1) == 0) =>
        {
            format!("{value:#x}")
        }
        Literal::Integer(value) => value.to_string(),
        Literal::U32(value) => format!("{value}u"),
        Literal::I32(value) => format!("{value}i"),
        Literal::U64(value) => format!("{value}u64"),
        Literal::F32(bits) if f32::from_bits(bits).is_finite() => {
            format!("{:?}", f32::from_bits(bits))
        }
        Literal::F32(bits) => format!("0f{bits:08x}"),
        Literal::F16(bits) if f32::from_bits(bits).is_finite() => {
            show(Type::F16, &[bits], Radix::Decimal) + "h"
        }
        Literal::F16(bits) => format!("f16(0f{bits:08x})"),
        Literal::Bool(value) => value.to_string(),
    }
}

/// The bytes between the quotes of a string, a character or a name in backticks.
pub(super) fn unescape(spelling: &str) -> Result<Vec<u8>, &'static str> {
    const INVALID: &str = r#"unknown escape: use \n, \r, \t, \0, \\, \", \xff or \u{e9}"#;
    let mut bytes = Vec::with_capacity(spelling.len());
    let mut rest = &spelling[1..spelling.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let length = match escape.as_bytes() {
            [b'x', ..] => {
                bytes.extend(
                    escape
                        .get(1..3)
                        .and_then(|digits| hex::decode(digits).ok())
                        .ok_or(INVALID)?,
                );
                3
            }
            [b'u', b'{', ..] => {
                let (digits, _) = escape[2..].split_once('}').ok_or(INVALID)?;
                let character = u32::from_str_radix(digits, 16)
                    .ok()
                    .and_then(char::from_u32)
                    .ok_or(INVALID)?;
                bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                digits.len() + 3
            }
            [letter, ..] => {
                let position =
                    br#"nrt0\"'`"#.iter().position(|known| known == letter).ok_or(INVALID)?;
                bytes.push(b"\n\r\t\0\\\"'`"[position]);
                1
            }
            [] => return Err(INVALID),
        };
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes)
}

/// Quotes bytes so that they stay on one line and hide nothing.
pub(super) fn escape(bytes: &[u8], quote: char) -> String {
    let mut text = String::from(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if character == quote => text.extend(['\\', quote]),
                '"' | '\'' => text.push(character),
                _ => text.extend(character.escape_debug()),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text.push(quote);
    text
}

pub(crate) fn string_text(bytes: &[u8]) -> String {
    escape(bytes, '"')
}

/// Whether a word can be a name without backticks.
pub(super) fn is_plain(word: &str) -> bool {
    let is_letter = |c: char| c == '_' || (c.is_alphabetic() && c != '\u{feff}');
    word.starts_with(is_letter)
        && word.chars().all(|c| is_letter(c) || c.is_ascii_digit())
        && !KEYWORDS.contains(&word)
}

/// A name as the source spells it.
pub(crate) fn name_text(name: &str) -> Cow<'_, str> {
    if is_plain(name) {
        name.into()
    } else {
        escape(name.as_bytes(), '`').into()
    }
}

/// Like [`name_text`], for a type, which may be such as `vec4<T>`.
pub(super) fn type_text(name: &str) -> Cow<'_, str> {
    let is_templated = name.split_once('<').is_some_and(|(shape, rest)| {
        super::parser::is_shape(shape) && rest.strip_suffix('>').is_some_and(is_plain)
    });
    if is_templated {
        name.into()
    } else {
        name_text(name)
    }
}

/// Like [`name_text`], for the id of an op, which may have dots.
pub(super) fn path_text(path: &str) -> Cow<'_, str> {
    if path.split('.').all(is_plain) {
        path.into()
    } else {
        name_text(path)
    }
}

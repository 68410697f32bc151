//! Finds a wire file in the forms that people pass around: binary, vyre's hex envelope, plain hex,
//! base64.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};

const ENVELOPE: &str = "vyre_ir";
/// The two magic numbers, as hex and as base64.
const HEX: [&str; 2] = ["56495230", "56595245"];
const BASE64: [&str; 2] = ["VklSM", "VllSR"];

/// Whether some text is meant as a wire file.
pub fn is_encoded(text: &str) -> bool {
    [[ENVELOPE; 2], HEX, BASE64]
        .into_iter()
        .any(|prefixes| begins(trimmed(text.as_bytes()), prefixes))
}

fn trimmed(bytes: &[u8]) -> &[u8] {
    bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii()
}

fn packed(text: &[u8]) -> Vec<u8> {
    text.iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=')
        .collect()
}

fn begins(text: &[u8], prefixes: [&str; 2]) -> bool {
    prefixes
        .iter()
        .any(|prefix| packed(&text[..text.len().min(32)]).starts_with(prefix.as_bytes()))
}

/// The binary file that some bytes hold, or nothing if they are not a wire file in any form.
pub fn extract(bytes: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
    if bytes.starts_with(b"VIR0") || bytes.starts_with(b"VYRE") {
        return Ok(Some(bytes.into()));
    }
    let text = trimmed(bytes);
    let unhex = |text| {
        hex::decode(packed(text)).map_err(|error| {
            Diagnostic::error(
                Code::DamagedFile,
                format!("the hex is cut off or damaged: {error}"),
            )
        })
    };
    let file = if let Some(rest) = text.strip_prefix(ENVELOPE.as_bytes()) {
        let (declared, body) = envelope_header(rest)?;
        match unhex(body)? {
            file if file.len() == declared => file,
            file => {
                return Err(Diagnostic::error(
                    Code::DamagedFile,
                    format!(
                        "the envelope declares {declared} bytes, but holds {}",
                        file.len()
                    ),
                )
                .into());
            }
        }
    } else if begins(text, HEX) {
        unhex(text)?
    } else if begins(text, BASE64) {
        let engine = if text.contains(&b'-') || text.contains(&b'_') {
            URL_SAFE_NO_PAD
        } else {
            STANDARD_NO_PAD
        };
        engine.decode(packed(text)).map_err(|error| {
            Diagnostic::error(
                Code::DamagedFile,
                format!("the base64 is cut off or damaged: {error}"),
            )
        })?
    } else {
        return Ok(None);
    };
    Ok(Some(file.into()))
}

/// The byte count and the body, from what follows `vyre_ir`.
fn envelope_header(mut rest: &[u8]) -> Result<(usize, &[u8]), Diagnostic> {
    let mut word = || {
        let trimmed = rest.trim_ascii_start();
        let word;
        (word, rest) = trimmed.split_at(
            trimmed
                .iter()
                .position(u8::is_ascii_whitespace)
                .unwrap_or(trimmed.len()),
        );
        String::from_utf8_lossy(&word[..word.len().min(40)])
    };
    match (&*word(), &*word(), word().parse()) {
        ("v0.1", "wire_bytes", Ok(declared)) => Ok((declared, rest)),
        ("v0.1", ..) => Err(Diagnostic::error(
            Code::DamagedFile,
            "the envelope's second line is not `wire_bytes` and a count",
        )),
        (version, ..) => Err(Diagnostic::error(
            Code::DamagedFile,
            format!(
                "unknown envelope version {}",
                crate::base::diagnostic::quoted(version)
            ),
        )),
    }
}

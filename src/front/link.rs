//! Share links: `#v1.`, the source as raw DEFLATE in unpadded base64url, then any `&key=value` view
//! state.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Link {
    pub source: String,
    /// Keys and values, neither of which may hold `&`, `=` or white space.
    pub view: Vec<(String, String)>,
}

impl Link {
    /// The fragment, from its `#`.
    pub fn fragment(&self) -> String {
        let packed = URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec(
            self.source.as_bytes(),
            9,
        ));
        self.view
            .iter()
            .fold(format!("#v1.{packed}"), |fragment, (key, value)| {
                format!("{fragment}&{key}={value}")
            })
    }

    /// The version of a URL or a fragment, and what follows it, if the text is meant as a share
    /// link.
    pub fn split(text: &str) -> Option<(&str, &str)> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (before, fragment) = text.split_once('#').unwrap_or(("", text));
        let is_url = !before.contains(char::is_whitespace)
            && !before.starts_with("//")
            && !before.starts_with("/*");
        let versioned = fragment
            .strip_prefix('v')
            .and_then(|rest| rest.split_once('.'));
        versioned.filter(|(version, _)| is_url && version.parse::<u32>().is_ok())
    }

    /// Gives nothing for text that is not a share link.
    pub fn read(text: &str) -> Result<Option<Link>> {
        let Some((version, rest)) = Link::split(text) else {
            return Ok(None);
        };
        if version != "1" {
            return Err(Diagnostic::error(
                Code::Unsupported,
                format!("this link is of version {version}, from a newer Warpline"),
            )
            .into());
        }
        // Mail programs wrap long lines.
        let rest: String = rest.split_whitespace().collect();
        let mut parts = rest.split('&');
        let damaged = || {
            Diagnostic::error(Code::DamagedFile, "this link is cut off or damaged")
                .hint("copy the whole of it again")
        };
        let packed = URL_SAFE_NO_PAD
            .decode(parts.next().unwrap_or_default())
            .map_err(|_| damaged())?;
        let source = decompress_to_vec_with_limit(&packed, limits::SOURCE_BYTES).map_err(
            |error| match error.status {
                TINFLStatus::HasMoreOutput => Diagnostic::too_large("the link's program"),
                _ => damaged(),
            },
        )?;
        let view = parts
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        Ok(Some(Link {
            source: String::from_utf8(source).map_err(|_| damaged())?,
            view,
        }))
    }
}

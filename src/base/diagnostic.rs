//! What went wrong, as data: the same type serves the parser, the readers, the checker and the
//! engines.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use crate::base::code::Code;
use crate::base::limits;
use crate::base::sorting::Sorting;
use crate::base::span::Span;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// Its place in the source, where it has one.
    pub span: Option<Span>,
    /// What to try.
    pub hint: Option<String>,
    /// Other places that have a part in it.
    pub related: Vec<(Span, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Note,
}

/// One or more diagnostics, in source order.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error(pub Vec<Diagnostic>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            code,
            message: message.into(),
            span: None,
            hint: None,
            related: Vec::new(),
        }
    }

    pub fn note(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Note,
            ..Diagnostic::error(code, message)
        }
    }

    pub fn at(self, span: Span) -> Diagnostic {
        Diagnostic {
            span: Some(span),
            ..self
        }
    }

    pub fn hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic {
            hint: Some(hint.into()),
            ..self
        }
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.related.push((span, label.into()));
        self
    }

    /// Hints at the candidate that `typed` most likely misspells, if there is one.
    pub fn suggest<'a>(
        self,
        typed: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        let reach = (typed.len() / 3).clamp(1, 4);
        let lower = typed.to_ascii_lowercase();
        let comparable =
            |name: &&str| name.len() <= 64 && name.len().abs_diff(typed.len()) <= reach;
        let scored = candidates.into_iter().filter(comparable).take(2000);
        match scored
            .map(|name| {
                (
                    strsim::osa_distance(&lower, &name.to_ascii_lowercase()),
                    name,
                )
            })
            .min()
        {
            Some((distance, name))
                if distance <= reach && distance < typed.len() && name != typed =>
            {
                self.hint(format!("did you mean {}?", quoted(name)))
            }
            _ => self,
        }
    }

    pub fn past_limit(what: &str, limit: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(
            Code::PastLimit,
            format!("{what} is past the limit of {limit}"),
        )
    }

    pub(crate) fn stopped() -> Diagnostic {
        Diagnostic::error(Code::Stopped, "the run was stopped")
    }

    pub(crate) fn too_large(what: &str) -> Diagnostic {
        Diagnostic::past_limit(
            &format!("the size of {what}"),
            format_args!("{} MiB", limits::SOURCE_BYTES >> 20),
        )
    }

    pub(crate) fn too_deep() -> Diagnostic {
        Diagnostic::past_limit("this expression's depth", limits::EXPRESSION_DEPTH)
            .hint("name a part of it with `let`")
    }

    pub(crate) fn too_nested() -> Diagnostic {
        Diagnostic::past_limit("the nesting of blocks", limits::BLOCK_DEPTH)
            .hint("move the inner blocks to a function")
    }

    pub(crate) fn too_many_statements() -> Diagnostic {
        Diagnostic::past_limit(
            "the number of statements, with calls inlined,",
            limits::STATEMENTS,
        )
    }
}

/// A user's name inside a message: in backticks, with control characters escaped, and not too long.
pub(crate) fn quoted(name: &str) -> String {
    let shown = name.chars().take(60).map(|c| {
        if "\"'".contains(c) {
            c.into()
        } else {
            c.escape_debug().to_string()
        }
    });
    format!(
        "`{}{}`",
        shown.collect::<String>(),
        if name.chars().nth(60).is_some() {
            "…"
        } else {
            ""
        }
    )
}

/// "1 element", "2 elements".
pub(crate) fn counted<N: fmt::Display>(count: N, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

impl Error {
    /// Whether one of its diagnostics has a code.
    pub fn has(&self, code: Code) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.code == code)
    }
    /// Adds the errors of a later stage.
    pub(crate) fn with(mut self, later: Option<Error>) -> Error {
        self.0.extend(later.into_iter().flat_map(|later| later.0));
        self.0.order_by(|error| error.span);
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

// `unwrap` and `main` print this form, so it is the readable one too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

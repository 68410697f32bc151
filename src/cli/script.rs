//! A program's text, and diagnostics shown with its lines.

use std::io::{IsTerminal, stderr};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::{Context, Result};
use warpline::library::Operation;
use warpline::{Code, Diagnostic, Library, Severity, Source};

use crate::files;

/// An error that the user has already seen, with its first message.
#[derive(Debug)]
pub struct Reported(pub String);

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Reported {}

/// A program's text, with the name that messages give it.
pub struct Script {
    pub name: String,
    pub text: String,
}

impl Script {
    pub const NONE: Script = Script {
        name: String::new(),
        text: String::new(),
    };

    pub fn named(path: &str) -> Script {
        let name = match path {
            "-" => "<stdin>",
            _ if files::is_link(path) => "<link>",
            _ => path,
        };
        Script {
            name: name.into(),
            text: String::new(),
        }
    }

    pub fn read(path: &str, library: &Library) -> Result<Script> {
        Script::of(path, &files::program(path)?, library)
    }

    pub fn of(path: &str, bytes: &[u8], library: &Library) -> Result<Script> {
        let script = Script::named(path);
        let text = script
            .or_report(Source::read(bytes, library).and_then(|source| source.into_text(library)))?;
        Ok(Script { text, ..script })
    }

    pub fn of_op(op: &Operation) -> Script {
        Script {
            name: op.id.to_string(),
            text: op.source.to_string(),
        }
    }

    pub fn or_report<T>(&self, result: warpline::Result<T>) -> Result<T> {
        result.map_err(|error| {
            self.report(&error.0);
            Reported(error.to_string()).into()
        })
    }

    /// Shows an error that the user has not seen yet.
    pub fn show(&self, error: &anyhow::Error) {
        if !error.is::<Reported>() {
            self.report(&[Diagnostic::error(Code::Host, format!("{error:#}"))]);
        }
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let is_styled = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let renderer = if is_styled {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        for diagnostic in diagnostics {
            let level = if diagnostic.severity == Severity::Error {
                Level::ERROR
            } else {
                Level::NOTE
            };
            let range = diagnostic.span.map(|span| span.range());
            let place = range
                .filter(|range| self.text.get(range.clone()).is_some() && !self.text.is_empty());
            let title = match place {
                None if !self.name.is_empty() => format!("{}: {}", self.name, diagnostic.message),
                _ => diagnostic.message.clone(),
            };
            let related = diagnostic
                .related
                .iter()
                .map(|(span, label)| AnnotationKind::Context.span(span.range()).label(label));
            let snippet = place.map(|range| {
                Snippet::source(&self.text)
                    .path(&self.name)
                    .annotation(AnnotationKind::Primary.span(range))
                    .annotations(related)
            });
            let hint = diagnostic.hint.iter().map(|hint| Level::HELP.message(hint));
            let group = Group::with_title(level.primary_title(title))
                .elements(snippet)
                .elements(hint);
            files::print_to_stderr(&(renderer.render(&[group]) + "\n"));
        }
    }
}

pub fn note(message: impl Into<String>) {
    Script::NONE.report(&[Diagnostic::note(Code::Summary, message)]);
}

/// The standard library, with the ops of the `.warp` files under a folder.
pub fn library(folder: Option<&Path>) -> Result<Library> {
    let mut library = Library::standard().clone();
    let mut pending = Vec::from_iter(folder.map(Path::to_owned));
    while let Some(path) = pending.pop() {
        if path
            .extension()
            .is_some_and(|extension| extension == "warp")
        {
            let script = Script::read(&path.to_string_lossy(), &library)?;
            script.or_report(library.add(&script.text))?;
        } else if path.is_dir() || Some(&*path) == folder {
            let entries = std::fs::read_dir(&path).with_context(|| path.display().to_string())?;
            pending.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    Ok(library)
}

//! What the user reads: diagnostics with their source lines, outputs, and progress.

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::Result;
use warpline::ir::Element;
use warpline::outcome::Output;
use warpline::typed::View;
use warpline::value::show_element;
use warpline::{Diagnostic, Library, Severity, Source};

/// Like `println!`, but a closed pipe is an error to return and not a panic.
macro_rules! outln {
    ($($arg:tt)*) => {
        $crate::files::write(None, (format!($($arg)*) + "\n").as_bytes())
    };
}
pub(crate) use outln;

/// Elements of an output that are printed.
const SHOWN: usize = 10_000;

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
    pub const NONE: Script = Script { name: String::new(), text: String::new() };

    pub fn named(path: &str) -> Script {
        let name = if path == "-" {
            "<stdin>"
        } else if path.contains("#v") {
            "<link>"
        } else {
            path
        };
        Script { name: name.into(), text: String::new() }
    }

    pub fn read(path: &str, library: &Library) -> Result<Script> {
        Script::of(path, &crate::files::program(path)?, library)
    }

    pub fn of(path: &str, bytes: &[u8], library: &Library) -> Result<Script> {
        let script = Script::named(path);
        Ok(Script {
            text: script.or_report(Source::read(bytes, library).and_then(|source| source.into_text(library)))?,
            ..script
        })
    }

    pub fn or_report<T>(&self, result: warpline::Result<T>) -> Result<T> {
        result.map_err(|error| {
            self.report(&error.0);
            Reported(error.to_string()).into()
        })
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let renderer = if stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        for diagnostic in diagnostics {
            let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::NOTE };
            let place = diagnostic
                .span
                .map(|span| span.range())
                .filter(|range| self.text.get(range.clone()).is_some() && !self.text.is_empty());
            let title = if place.is_some() || self.name.is_empty() {
                diagnostic.message.clone()
            } else {
                format!("{}: {}", self.name, diagnostic.message)
            };
            let related =
                diagnostic.related.iter().map(|(span, label)| AnnotationKind::Context.span(span.range()).label(label));
            let snippet = place.map(|range| {
                Snippet::source(&self.text)
                    .path(&self.name)
                    .annotation(AnnotationKind::Primary.span(range))
                    .annotations(related)
            });
            let hint = diagnostic.hint.iter().map(|hint| Level::HELP.message(hint));
            eprintln!(
                "{}",
                renderer.render(&[Group::with_title(level.primary_title(title)).elements(snippet).elements(hint)])
            );
        }
    }
}

pub fn note(message: impl Into<String>) {
    Script::NONE.report(&[Diagnostic::note(message)]);
}

/// An output, as a declaration would give it.
pub fn output(output: &Output) -> String {
    let (length, name) = (output.length(), output.name.escape_debug());
    if output.view.is_some_and(|view| view.0 == View::Image) && length > SHOWN {
        return format!("{name}: {}[{length}], an image; write it with --out {name}=PATH.png", output.element);
    }
    let more = if length > SHOWN {
        format!(" … and {} more; write them all with --out {name}=PATH", length - SHOWN)
    } else {
        String::new()
    };
    let contents = match output.element {
        Element::Byte if output.view.is_some_and(|view| view.0 == View::Hex) => {
            hex::encode(&output.bytes[..length.min(SHOWN)])
        }
        Element::Byte => {
            let chunks = output.bytes[..length.min(SHOWN)].utf8_chunks();
            let text: String = chunks
                .map(|chunk| format!("{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii()))
                .collect();
            format!("\"{}\"", text.replace("\\'", "'"))
        }
        element => format!(
            "[{}]",
            (0..length.min(SHOWN))
                .map(|index| show_element(element, &output.bytes, index))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    format!("{name}: {}[{length}] = {contents}{more}", output.element)
}

/// Shows a bar on a terminal once the work has taken a second, and clears it when dropped.
pub fn progress() -> impl FnMut(f32) -> ControlFlow<()> {
    let (started, bar) =
        (Instant::now(), indicatif::ProgressBar::hidden().with_finish(indicatif::ProgressFinish::AndClear));
    bar.set_length(1000);
    bar.set_style(
        indicatif::ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left").expect("the template is valid"),
    );
    move |done| {
        if bar.is_hidden() && started.elapsed() > Duration::from_secs(1) {
            bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
        }
        bar.set_position((done * 1000.0) as u64);
        ControlFlow::Continue(())
    }
}

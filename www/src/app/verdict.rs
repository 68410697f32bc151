//! What the status line says of a run that has ended. It claims only what was checked.

use leptos::prelude::*;
use warpline::ir::Span;
use warpline::verify::{Judgement, Verdict};
use warpline::{BufferInfo, Code};

use super::problem::line_of;
use super::state::*;
use crate::protocol::{Check, Report};
use crate::widgets::grouped;

/// A word for the style sheet and for tests, and a sentence for the user.
pub type Said = (&'static str, String);

pub fn verdict(report: &Report) -> Said {
    let has = |code| report.findings.iter().any(|found| found.code == code);
    if has(Code::Race) {
        return ("race", "Data race: the answer cannot be trusted".into());
    }
    let (word, sentence) = of_check(&report.check);
    if word != "wrong"
        && let Some(buffer) = mismatched()
    {
        return (
            "mismatch",
            format!("{buffer} does not match your reference"),
        );
    }
    // What lies past a buffer's end is the same on every device, and kernels lean on that.
    let doubts = report
        .findings
        .iter()
        .filter(|found| found.code != Code::OutOfBounds);
    let (word, doubt) = match doubts.collect::<Vec<_>>()[..] {
        _ if !matches!(word, "match" | "cpu") => return (word, sentence),
        _ if has(Code::Guessed) => ("unchecked", "its grid or a size is a guess".into()),
        _ if has_unread_file() => ("unchecked", "your file is not read yet".into()),
        [] => return (word, sentence + ", with no data race"),
        [note] => ("noted", format!("there is a note{}", on_line(note.span))),
        ref notes => ("noted", format!("there are {} notes", notes.len())),
    };
    (word, format!("{sentence}, but {doubt}"))
}

fn of_check(check: &Check) -> Said {
    let why = match check {
        Check::Compared(verdict) => return of_comparison(verdict),
        Check::CpuOnly => return ("cpu", "Ran on the CPU alone".into()),
        Check::GpuOnly => "it ran on the GPU only",
        Check::TooLong => "the check would take long",
        Check::Stopped => "you stopped the check",
        Check::Failed(why) => why,
    };
    ("unchecked", format!("Not checked: {why}"))
}

fn of_comparison(verdict: &Verdict) -> Said {
    let all = verdict.differences.iter();
    let gravest = || all.clone().filter(|one| one.judgement == verdict.judgement);
    let differing = values(gravest().map(|one| one.count).sum());
    let cause = gravest().find_map(|one| one.span);
    let line = cause.map_or(String::new(), |span| {
        format!(", which line {} may explain", line_of(span))
    });
    match verdict.judgement {
        Judgement::Wrong | Judgement::Race => {
            ("wrong", "Wrong: the GPU differs from the CPU".into())
        }
        Judgement::Undecided => (
            "undecided",
            format!("Undecided: the GPU differs in {differing}{line}"),
        ),
        Judgement::Right if !verdict.differences.is_empty() => {
            ("match", "The GPU matches the CPU in another order".into())
        }
        Judgement::Right if verdict.rounded > 0 => {
            let rounded = values(verdict.rounded);
            let sentence = format!("The GPU matches the CPU ({rounded} within rounding)");
            ("match", sentence)
        }
        Judgement::Right => ("match", "The GPU equals the CPU".into()),
    }
}

/// Elements of outputs, and printed lines.
fn values(count: usize) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} value{plural}", grouped(count))
}

fn on_line(span: Option<Span>) -> String {
    span.map_or(String::new(), |span| format!(" on line {}", line_of(span)))
}

/// The first output that does not match the user's reference.
fn mismatched() -> Option<String> {
    app().results.with(|results| {
        let mut all = results.comparisons.iter();
        Some(all.find(|one| one.mismatch.is_some())?.buffer.clone())
    })
}

fn has_unread_file() -> bool {
    let app = app();
    let is_unread = |input: &BufferInfo| {
        app.files.with(|files| {
            files
                .get(&input.name)
                .is_some_and(|file| file.element == input.element && file.data.is_none())
        })
    };
    let lacks_reference = |output: &crate::protocol::Buffer| {
        app.references
            .with(|all| all.get(&output.name).is_some_and(|own| own.data.is_none()))
    };
    app.signature.get().inputs().any(is_unread)
        || app
            .results
            .with(|results| results.buffers.iter().any(lacks_reference))
}

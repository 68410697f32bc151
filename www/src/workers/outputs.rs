//! Keeps the outputs of the latest run, and what they are compared with: the pinned run's, and the
//! user's references. The page asks only for the part that it shows.

use std::cell::RefCell;
use std::sync::Arc;

use warpline::data::view::Reference;
use warpline::verify::Tolerance;
use warpline::{Outcome, Output, Result};
use wasm_bindgen::JsValue;

use crate::protocol::{Comparison, Contents, Expected, Look, Picture};
use crate::rpc::{Bytes, to_js};

const TEXT_SHOWN: usize = 1 << 17;

thread_local! {
    static LATEST: RefCell<Arc<Outcome>> = RefCell::default();
    static PINNED: RefCell<Option<Vec<Reference>>> = RefCell::default();
    static EXPECTED: RefCell<Vec<Reference>> = RefCell::default();
    /// The outputs that did not match when they were last compared, so that no other is searched
    /// for marks.
    static MISMATCHED: RefCell<Vec<String>> = RefCell::default();
}

pub fn keep(outcome: Arc<Outcome>) {
    LATEST.set(outcome);
}

pub fn pin(keep: bool) {
    let reference = |output: &Output| Reference {
        expected: output.clone(),
        tolerance: Tolerance::default(),
    };
    let latest = LATEST.with_borrow(Arc::clone);
    PINNED.set(keep.then(|| latest.buffers.iter().map(reference).collect()));
}

pub fn expect(all: Vec<Expected>) -> Vec<Comparison> {
    let reference = |Expected {
                         data,
                         element,
                         tolerance,
                     }| Reference {
        expected: Output {
            name: data.buffer,
            element,
            bytes: data.bytes.to_vec(),
            view: None,
            shape: Some(data.shape),
        },
        tolerance,
    };
    EXPECTED.set(all.into_iter().map(reference).collect());
    comparisons()
}

/// One for each of the latest outputs that has one of these references.
fn compare(references: &[Reference]) -> Vec<Comparison> {
    let latest = LATEST.with_borrow(Arc::clone);
    let comparison = |output: &Output| {
        Some(Comparison {
            buffer: output.name.clone(),
            mismatch: named(references, &output.name)?.mismatch(output),
        })
    };
    latest.buffers.iter().filter_map(comparison).collect()
}

fn named<'r>(references: &'r [Reference], name: &str) -> Option<&'r Reference> {
    references.iter().find(|one| one.expected.name == name)
}

pub fn comparisons() -> Vec<Comparison> {
    let all = EXPECTED.with_borrow(|references| compare(references));
    let mismatched = all.iter().filter(|one| one.mismatch.is_some());
    MISMATCHED.set(mismatched.map(|one| one.buffer.clone()).collect());
    all
}

pub fn changes_since_pin() -> Option<Vec<String>> {
    let latest = LATEST.with_borrow(Arc::clone);
    PINNED.with_borrow(|pinned| {
        let pinned = pinned.as_deref()?;
        let changed = compare(pinned).into_iter().filter_map(|one| one.mismatch);
        let now = latest.buffers.iter().map(|output| &output.name);
        let new = now.filter(|name| named(pinned, name).is_none());
        let before = pinned.iter().map(|reference| &reference.expected.name);
        let gone = before.filter(|name| latest.buffer(name).is_err());
        let changes = changed
            .chain(new.map(|name| format!("`{name}` is new")))
            .chain(gone.map(|name| format!("`{name}` is gone")));
        Some(changes.collect())
    })
}

pub fn look(buffer: &str, look: Look) -> Result<JsValue> {
    let outcome = LATEST.with_borrow(Arc::clone);
    let output = outcome.buffer(buffer)?;
    let differs = MISMATCHED.with_borrow(|all| all.iter().any(|name| name == buffer));
    Ok(EXPECTED.with_borrow(|all| view(output, named(all, buffer).filter(|_| differs), look)))
}

/// With marks where the output differs from a reference.
fn view(output: &Output, reference: Option<&Reference>, look: Look) -> JsValue {
    match look {
        Look::Rows {
            as_hex,
            columns,
            position,
        } => to_js(&match reference {
            Some(reference) if !as_hex => reference.rows(output, columns, position),
            _ => output.rows(as_hex, columns, position),
        }),
        Look::Text => {
            let text = String::from_utf8_lossy(&output.bytes[..output.bytes.len().min(TEXT_SHOWN)])
                .replace('\0', "␀");
            to_js(&if output.bytes.len() > TEXT_SHOWN {
                text + "\n… Download it for the rest."
            } else {
                text
            })
        }
        Look::Plot { from, to, field } => {
            let mut chart = output.field(field).plot(from..to, 800);
            if let Some(reference) = reference {
                reference.mark_plot(output, field, &mut chart);
            }
            to_js(&chart)
        }
        Look::Histogram { field } => to_js(&output.field(field).histogram(64)),
        Look::Picture {
            field,
            as_heat,
            width,
            longest,
            with_marks,
        } => {
            let mut picture = output.field(field).picture(
                as_heat,
                width.or(output.width().map(|width| width as usize)),
                longest,
            );
            if let Some(reference) = reference.filter(|_| with_marks) {
                reference.mark_picture(output, field, &mut picture);
            }
            to_js(&Picture {
                pixels: Bytes::new(&picture.pixels),
                width: picture.width,
                step: picture.step,
                row: picture.row,
            })
        }
        Look::Contents => to_js(&Contents {
            element: output.element,
            bytes: Bytes::new(&output.bytes),
            shape: output.shape.clone(),
            width: output.width(),
        }),
    }
}

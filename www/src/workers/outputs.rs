//! Keeps the outputs of the latest run and of the pinned one. The page asks only for the part that
//! it shows.

use std::cell::RefCell;
use std::sync::Arc;

use warpline::verify::compare;
use warpline::{Outcome, Output, Result};
use wasm_bindgen::JsValue;

use crate::protocol::{Contents, Look, Picture};
use crate::rpc::{Bytes, to_js};

const TEXT_SHOWN: usize = 1 << 17;

thread_local! {
    static LATEST: RefCell<Arc<Outcome>> = RefCell::default();
    static PINNED: RefCell<Option<Arc<Outcome>>> = RefCell::default();
}

pub fn keep(outcome: Arc<Outcome>) {
    LATEST.set(outcome);
}

pub fn pin(keep: bool) {
    PINNED.set(keep.then(|| LATEST.with_borrow(Arc::clone)));
}

pub fn changes_since_pin() -> Option<Vec<String>> {
    let (pinned, latest) = (
        PINNED.with_borrow(Clone::clone)?,
        LATEST.with_borrow(Arc::clone),
    );
    let change = |output: &Output| match pinned.buffer(&output.name) {
        Ok(before) if before.element == output.element => {
            compare(output, before).map(|difference| difference.summary)
        }
        _ => Some(format!("`{}` is new", output.name)),
    };
    let gone = pinned
        .buffers
        .iter()
        .filter(|before| latest.buffer(&before.name).is_err());
    let gone = gone.map(|before| format!("`{}` is gone", before.name));
    Some(
        latest
            .buffers
            .iter()
            .filter_map(change)
            .chain(gone)
            .collect(),
    )
}

pub fn look(buffer: &str, look: Look) -> Result<JsValue> {
    let outcome = LATEST.with_borrow(Arc::clone);
    let output = outcome.buffer(buffer)?;
    Ok(match look {
        Look::Rows {
            as_hex,
            columns,
            position,
        } => to_js(&output.rows(as_hex, columns, position)),
        Look::Text => {
            let text = String::from_utf8_lossy(&output.bytes[..output.bytes.len().min(TEXT_SHOWN)])
                .replace('\0', "␀");
            to_js(&if output.bytes.len() > TEXT_SHOWN {
                text + "\n… Download it for the rest."
            } else {
                text
            })
        }
        Look::Plot { from, to, field } => to_js(&output.field(field).plot(from..to, 800)),
        Look::Histogram { field } => to_js(&output.field(field).histogram(64)),
        Look::Picture {
            field,
            as_heat,
            width,
            longest,
        } => {
            let picture = output.field(field).picture(
                as_heat,
                width.or(output.width().map(|width| width as usize)),
                longest,
            );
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
    })
}

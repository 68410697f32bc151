//! The workers. They only carry requests to the `warpline` crate, and put its places in the editor's terms.

pub mod engine;
mod runner;
mod shelf;
mod studio;
pub mod tools;

use warpline::editor::{Listing, Positions};
use warpline::{Error, Inputs, Result};

use crate::protocol::{Job, Listed};
use crate::rpc::Bytes;

/// Puts an error's places in the editor's terms.
fn placed<T>(source: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| {
        let positions = Positions::new(source);
        Error(error.0.into_iter().map(|diagnostic| positions.diagnostic(diagnostic)).collect())
    })
}

fn inputs(job: &Job, data: Vec<(String, Bytes)>) -> Inputs {
    let data = data.into_iter().map(|(name, bytes)| (name, bytes.0.to_vec())).collect();
    Inputs { params: job.params.clone(), data, ..Inputs::new() }
}

fn listed(listing: Listing) -> Listed {
    Listed { text: listing.text, lines: Bytes::new(bytemuck::cast_slice(&listing.lines)) }
}

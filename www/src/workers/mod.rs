//! The workers. They only carry requests to the `warpline` crate, and put its places in the
//! editor's terms.

pub mod engine;
mod fetched;
mod outputs;
mod runner;
mod studio;
pub mod tools;

use warpline::editor::{Listing, Positions};
use warpline::{Error, Inputs, Result};

use crate::protocol::{Data, Job, Listed};
use crate::rpc::Bytes;

/// Puts an error's places in the editor's terms.
fn placed<T>(source: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| {
        let positions = Positions::new(source);
        Error(
            error
                .0
                .into_iter()
                .map(|diagnostic| positions.diagnostic(diagnostic))
                .collect(),
        )
    })
}

fn inputs(job: &Job, data: Vec<Data>) -> Inputs {
    let mut inputs = Inputs {
        params: job.params.clone(),
        ..Inputs::new()
    };
    for data in data {
        data.add_to(&mut inputs);
    }
    inputs
}

fn listed(listing: Listing) -> Listed {
    Listed {
        text: listing.text,
        lines: Bytes::new(bytemuck::cast_slice(&listing.lines)),
    }
}

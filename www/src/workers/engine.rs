//! The worker that a first result needs.

use warpline::Result;
use warpline::editor::{Listing, Signature};
use warpline::link::Link;
use wasm_bindgen::JsValue;

use super::{listed, placed, runner, shelf};
use crate::protocol::{Compiled, Engine};
use crate::rpc::{from_js, serve, to_js};

pub fn start() {
    serve(answer::<false>);
}

/// The tools hold a second engine, the one that `DRAWS`.
pub(super) async fn answer<const DRAWS: bool>(request: JsValue) -> Result<JsValue> {
    Ok(match from_js(request)? {
        Engine::Compile { source, level, with_wgsl } => {
            let compiled = placed(&source, shelf::compile(&source, level).await)?;
            let signature = Signature::of(&compiled.checked);
            to_js(&Compiled {
                signature,
                wgsl: with_wgsl.then(|| listed(Listing::wgsl(&source, &compiled.into_lowered()))),
            })
        }
        Engine::ReadLink(fragment) => to_js(&Link::read(&fragment)?),
        Engine::Examples => to_js(&shelf::examples().await?),
        Engine::Load { buffer, data } => to_js(&runner::load(buffer, data.map(|data| data.0.to_vec()))),
        Engine::Run(job) => to_js(&placed(&job.source, runner::run::<DRAWS>(&job).await)?),
        Engine::Stop { only_check } => to_js(&runner::stop(only_check)),
        Engine::Pin(keep) => to_js(&runner::pin(keep)),
        Engine::Look { buffer, at } => runner::look(&buffer, at)?,
    })
}

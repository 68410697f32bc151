//! The worker that a first result needs.

use warpline::Result;
use warpline::editor::Listing;
use warpline::link::Link;
use wasm_bindgen::JsValue;

use super::{fetched, listed, outputs, placed, runner};
use crate::protocol::{Compiled, Engine};
use crate::rpc::{from_js, serve, to_js};

pub fn start() {
    serve(answer);
}

async fn answer(request: JsValue) -> Result<JsValue> {
    Ok(match from_js(request)? {
        Engine::Compile {
            source,
            level,
            with_wgsl,
        } => {
            let compiled = placed(&source, fetched::compile(&source, level).await)?;
            let signature = compiled.signature();
            to_js(&Compiled {
                signature,
                wgsl: with_wgsl.then(|| listed(Listing::wgsl(&source, &compiled.into_lowered()))),
            })
        }
        Engine::ReadLink(fragment) => to_js(&Link::read(&fragment)?),
        Engine::Examples => to_js(&fetched::examples().await?),
        Engine::Load(data) => to_js(&runner::load(data)),
        Engine::Unload(buffer) => to_js(&runner::unload(&buffer)),
        Engine::Run(job) => to_js(&placed(&job.source, runner::run(&job).await)?),
        Engine::Stop { only_check } => to_js(&runner::stop(only_check)),
        Engine::Pin(keep) => to_js(&outputs::pin(keep)),
        Engine::Expect(all) => to_js(&outputs::expect(all)),
        Engine::Look { buffer, at } => outputs::look(&buffer, at)?,
    })
}

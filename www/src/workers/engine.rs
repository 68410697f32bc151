//! The worker that a first result needs.

use warpline::editor::{self, Definition, Hover, Listing, Positions, Signature};
use warpline::library::EXAMPLES;
use warpline::link::Link;
use warpline::{Library, Result, syntax};
use wasm_bindgen::JsValue;

use super::{compile, listed, placed, runner};
use crate::protocol::{Compiled, Engine, Example};
use crate::rpc::{serve, to_js};

pub fn start() {
    serve(answer);
}

async fn answer(request: Engine) -> Result<JsValue> {
    let library = Library::standard();
    Ok(match request {
        Engine::Compile { source, level, with_wgsl } => {
            let compiled = placed(&source, compile(&source, level))?;
            let signature = Signature::of(&compiled.checked);
            to_js(&Compiled {
                signature,
                wgsl: with_wgsl.then(|| listed(Listing::wgsl(&source, &compiled.into_lowered()))),
            })
        }
        Engine::Complete { source, at } => {
            let positions = Positions::new(&source);
            let (start, options) = editor::complete(&source, positions.offset(at), library);
            to_js(&(positions.units(start), options))
        }
        Engine::Hover { source, at } => {
            let positions = Positions::new(&source);
            to_js(
                &editor::hover(&source, positions.offset(at), library)
                    .map(|hover| Hover { span: positions.span(hover.span), ..hover }),
            )
        }
        Engine::Definition { source, at } => {
            let positions = Positions::new(&source);
            to_js(&match editor::definition(&source, positions.offset(at), library) {
                Some(Definition::Here(span)) => Some(Definition::Here(positions.span(span))),
                elsewhere => elsewhere,
            })
        }
        Engine::ReadLink(fragment) => to_js(&Link::read(&fragment)?),
        Engine::WriteLink(link) => to_js(&link.fragment()),
        Engine::Examples => {
            let example = |&(name, source): &(&str, &str)| Example {
                name: name.into(),
                description: syntax::description(source),
                source: source.into(),
            };
            to_js(&EXAMPLES.iter().map(example).collect::<Vec<_>>())
        }
        Engine::Load { buffer, data } => to_js(&runner::load(buffer, data.map(|data| data.0.to_vec()))),
        Engine::Run(job) => to_js(&placed(&job.source, runner::run(&job).await)?),
        Engine::Stop { only_check } => to_js(&runner::stop(only_check)),
        Engine::Pin(keep) => to_js(&runner::pin(keep)),
        Engine::Look { buffer, at } => runner::look(&buffer, at)?,
    })
}

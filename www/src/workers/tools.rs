//! The worker for all that a first result does not need: naga, completion, file formats, laws,
//! edits, and the studio's work.

use warpline::data;
use warpline::editor::{self, Definition, Edit, Hover, Listing, Positions};
use warpline::export::{self, Target};
use warpline::ir::View;
use warpline::{
    Code, Compiled, Compiler, Diagnostic, Level, Library, Output, Result, Source, laws, syntax,
    wire,
};
use wasm_bindgen::JsValue;

use super::{listed, placed};
use crate::protocol::{Contents, OpEntry, Pane, Read, Tools, Written};
use crate::rpc::{Bytes, from_js, serve, to_js};

pub fn start() {
    serve(|request| async move {
        match from_js(request.clone()) {
            Ok(request) => answer(request),
            Err(_) => super::studio::answer(from_js(request)?),
        }
    });
}

fn answer(request: Tools) -> Result<JsValue> {
    let library = Library::standard();
    Ok(match request {
        Tools::List {
            source,
            level,
            pane,
        } => to_js(&listed(placed(&source, list(&source, level, pane))?)),
        Tools::Export {
            source,
            level,
            pane,
        } => to_js(&Bytes::new(&placed(&source, export(&source, level, pane))?)),
        Tools::Html(job, data) => {
            let inputs = super::inputs(&job, data);
            to_js(&Bytes::new(
                export::html(
                    compile(&job.source, job.level)?.lowered_for(warpline::Features::OF_PAGES),
                    &inputs,
                )?
                .as_bytes(),
            ))
        }
        Tools::Complete { source, at } => {
            let positions = Positions::new(&source);
            let (start, options) = editor::complete(&source, positions.offset(at), library);
            to_js(&(positions.units(start), options))
        }
        Tools::Hover { source, at } => {
            let positions = Positions::new(&source);
            to_js(
                &editor::hover(&source, positions.offset(at), library).map(|hover| Hover {
                    span: positions.span(hover.span),
                    ..hover
                }),
            )
        }
        Tools::Definition { source, at } => {
            let positions = Positions::new(&source);
            to_js(
                &match editor::definition(&source, positions.offset(at), library) {
                    Some(Definition::Here(span)) => Some(Definition::Here(positions.span(span))),
                    elsewhere => elsewhere,
                },
            )
        }
        Tools::WriteLink(link) => to_js(&link.fragment()),
        Tools::Format(source) => to_js(&syntax::format(&source)?),
        Tools::Import(file) => {
            to_js(&Source::read(&file.0.to_vec(), library)?.into_runnable_text(library)?)
        }
        Tools::Ops => {
            let entry = |op: &warpline::library::Operation| OpEntry {
                id: op.id.to_string(),
                summary: op.summary(),
                description: op.description()
                    + &op
                        .generic()
                        .map_or(String::new(), |generic| format!(" {generic}.")),
                signature: op.signature(),
                takes_buffers: !op.is_value(),
                laws: op.laws().into_iter().map(String::from).collect(),
                source: op.source.to_string(),
            };
            to_js(&library.ops().map(entry).collect::<Vec<_>>())
        }
        Tools::Laws(source) => to_js(&laws::test(&source, library)?),
        Tools::InsertCall { source, at, op } => {
            let op = library.get(&op).ok_or_else(|| {
                Diagnostic::error(Code::Host, "the page has been updated; reload it")
            })?;
            edits(
                &source,
                editor::insert_call(&source, Positions::new(&source).offset(at), op, library)?,
            )
        }
        Tools::Fill {
            source,
            buffer,
            element,
            filling,
        } => edits(&source, editor::fill(&source, &buffer, element, &filling)?),
        Tools::Table(wanted) => to_js(&Bytes::new(bytemuck::cast_slice(
            &warpline::launch::pattern_table(&wanted.patterns, wanted.literal)?,
        ))),
        Tools::Read {
            file,
            name,
            buffer,
            element,
            is_matrix,
            choices,
        } => {
            let request = data::Request {
                file_name: &name,
                buffer: &buffer,
                element,
                is_matrix,
                choices: &choices,
            };
            to_js(&data::read(file.0.to_vec(), request).map(|loaded| Read {
                bytes: Bytes::new(&loaded.bytes),
                shape: loaded.shape,
                summary: loaded.summary,
                loss: loaded.loss,
                offers: loaded.offers,
            }))
        }
        Tools::Typed(text, element) => {
            let read = editor::typed_bytes(&text, element).map(|bytes| {
                let length = bytes.len() / element.bytes();
                Read {
                    bytes: Bytes::new(&bytes),
                    shape: vec![length as u32],
                    summary: data::view::buffer_type(element, length),
                    loss: None,
                    offers: Vec::new(),
                }
            });
            to_js(&read.map_err(data::Refusal::from))
        }
        Tools::Write {
            name,
            buffer,
            contents:
                Contents {
                    element,
                    bytes,
                    shape,
                    width,
                },
        } => {
            let output = Output {
                name: buffer,
                element,
                bytes: bytes.0.to_vec(),
                view: Some((View::Image, width)),
                shape,
            };
            let encoded = data::write(&output, &name)?;
            to_js(&Written {
                file: Bytes::new(&encoded.file),
                loss: encoded.loss,
            })
        }
    })
}

fn compile(source: &str, level: Level) -> Result<Compiled> {
    Compiler::default().level(level).compile(source)
}

fn edits(source: &str, edits: Vec<Edit>) -> JsValue {
    let positions = Positions::new(source);
    to_js(
        &edits
            .into_iter()
            .map(|edit| Edit {
                span: positions.span(edit.span),
                ..edit
            })
            .collect::<Vec<_>>(),
    )
}

fn list(source: &str, level: Level, pane: Pane) -> Result<Listing> {
    let text = match pane {
        Pane::Wgsl | Pane::Graph => {
            return Ok(Listing::wgsl(
                source,
                &compile(source, level)?.into_lowered(),
            ));
        }
        Pane::Vir0 => return Listing::vir0(source, Library::standard()),
        Pane::Passes => return Ok(Listing::passes(compile(source, level)?)),
        Pane::Naga(Target::Spirv) => export::disassemble(&export(source, level, pane)?)?,
        Pane::Naga(_) => String::from_utf8_lossy(&export(source, level, pane)?).into(),
    };
    Ok(Listing {
        text,
        lines: Vec::new(),
    })
}

fn export(source: &str, level: Level, pane: Pane) -> Result<Vec<u8>> {
    match pane {
        Pane::Vir0 => Ok(wire::write(&warpline::parse(source)?, Library::standard())?.file),
        Pane::Naga(target) => compile(source, level)?.into_lowered().translate(target),
        Pane::Wgsl | Pane::Graph | Pane::Passes => Ok(list(source, level, pane)?.text.into_bytes()),
    }
}

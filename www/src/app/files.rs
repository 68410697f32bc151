//! The user's files: into buffers, and out of them. The tools read and write them as the command
//! does.

use js_sys::Uint8Array;
use leptos::prelude::*;
use warpline::data::{Choice, Refusal};
use warpline::ir::{Element, Type};
use warpline::{Code, Diagnostic, Error, Result};
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use super::state::*;
use super::{documents, expected, session};
use crate::glue;
use crate::protocol::{Contents, Data, Engine, Look, Picture, Read, Tools, Written};
use crate::rpc::Bytes;

/// A worker has 4 GiB to address, and a check holds several copies.
const LARGEST: f64 = (512 << 20) as f64;

async fn bytes_of(file: &File) -> Result<Uint8Array> {
    if file.size() > LARGEST {
        let error = Diagnostic::past_limit("the size of this file", "512 MiB");
        return Err(error.hint("the command line takes larger ones").into());
    }
    let buffer = JsFuture::from(file.array_buffer()).await;
    Ok(Uint8Array::new(&buffer.map_err(|_| {
        Diagnostic::error(Code::Host, "this file could not be read")
    })?))
}

pub fn open(file: File) {
    attempt(async move {
        documents::import(file.name(), bytes_of(&file).await?);
        Ok(())
    });
}

/// For a file dropped on no buffer in particular: a program is opened, and data goes to the first
/// input.
pub fn open_or_load(file: File) {
    attempt(async move {
        let (name, bytes) = (file.name().to_ascii_lowercase(), bytes_of(&file).await?);
        let start = bytes.subarray(0, 4096).to_vec();
        let text = String::from_utf8_lossy(&start);
        let is_wire = start.starts_with(b"VIR0")
            || start.starts_with(b"VYRE")
            || warpline::wire::is_encoded(&text);
        let is_program = is_wire || name.ends_with(".warp") || name.ends_with(".vir");
        match app().signature.get_untracked().inputs().next() {
            Some(input) if !is_program => {
                load(Role::Input, input.name.clone(), input.element, file)
            }
            _ => documents::import(file.name(), bytes),
        }
        Ok(())
    });
}

pub fn load(role: Role, buffer: String, element: Element, file: File) {
    attempt(read(role, buffer, Loaded::new(Origin::File(file), element)));
}

/// Reads a buffer's file again, with one more thing said about it.
pub fn choose(role: Role, buffer: String, choice: Choice) {
    if let Some(loaded) = role
        .files()
        .with_untracked(|files| files.get(&buffer).cloned())
    {
        let choices = loaded.choices.clone().with(choice);
        attempt(read(role, buffer, Loaded { choices, ..loaded }));
    }
}

/// The buffer shows the file at once, so that the user can remove or replace it while it is read.
pub async fn read(role: Role, buffer: String, mut loaded: Loaded) -> Result<()> {
    let readings = &internals().readings;
    let reading = Some(readings.replace(readings.get() + 1));
    let waiting = Loaded {
        reading,
        data: None,
        summary: "reading…".into(),
        loss: None,
        ..loaded.clone()
    };
    let before = role
        .files()
        .try_update(|files| files.insert(buffer.clone(), waiting))
        .flatten();
    let answer = ask_tools(role, &buffer, &loaded).await;
    if !role
        .files()
        .with_untracked(|files| files.get(&buffer).is_some_and(|now| now.reading == reading))
    {
        return Ok(());
    }
    loaded.reading = None;
    match answer {
        Ok(Read {
            bytes,
            shape,
            summary,
            loss,
            offers,
        }) => {
            if role == Role::Input && shape.len() > 1 {
                release_axes();
            }
            loaded.ask(offers);
            let data = Some(Data {
                buffer: buffer.clone(),
                bytes: bytes.0,
                shape,
            });
            keep(
                role,
                &buffer,
                Some(Loaded {
                    data,
                    summary,
                    loss,
                    ..loaded
                }),
            );
            Ok(())
        }
        Err(Refusal {
            mut diagnostic,
            offers,
        }) => {
            let message = match &loaded.origin {
                Origin::File(file) => format!("`{}`: {}", file.name(), diagnostic.message),
                Origin::Typed(_) => diagnostic.message.clone(),
            };
            loaded.ask(offers);
            // The file is kept if some choice may yet make it readable.
            if loaded.questions.is_empty() {
                keep(
                    role,
                    &buffer,
                    before.filter(|before| before.reading.is_none()),
                );
            } else {
                diagnostic
                    .hint
                    .get_or_insert_with(|| format!("choose under `{buffer}`"));
                let summary = match role {
                    Role::Input => format!("not read, so `{buffer}` has its sample data"),
                    Role::Reference => "not read".into(),
                };
                keep(
                    role,
                    &buffer,
                    Some(Loaded {
                        data: None,
                        summary,
                        loss: None,
                        ..loaded
                    }),
                );
            }
            Err(Diagnostic {
                message,
                ..*diagnostic
            }
            .into())
        }
    }
}

async fn ask_tools(role: Role, buffer: &str, loaded: &Loaded) -> Result<Read, Refusal> {
    let signature = app().signature.get_untracked();
    let refused = |mut error: Error| Refusal::from(error.0.remove(0));
    let is_matrix = signature
        .inputs()
        .any(|input| input.name == buffer && input.is_matrix);
    let request = match &loaded.origin {
        Origin::Typed(text) => Tools::Typed(text.clone(), loaded.element),
        Origin::File(file) => Tools::Read {
            file: Bytes(bytes_of(file).await.map_err(refused)?),
            name: file.name(),
            buffer: buffer.into(),
            element: loaded.element,
            is_matrix: is_matrix && role == Role::Input,
            choices: loaded.choices.clone(),
        },
    };
    tools(request).await.map_err(refused)?
}

/// Lets the params that stand for axes follow the data again.
fn release_axes() {
    let signature = app().signature.get_untracked();
    let is_axis = |name: &String| {
        signature
            .params
            .iter()
            .any(|param| param.is_axis && param.name == *name)
    };
    app()
        .params
        .update(|params| params.retain(|name, _| !is_axis(name)));
}

fn keep(role: Role, buffer: &str, loaded: Option<Loaded>) {
    role.files().update(|files| match loaded {
        Some(loaded) => _ = files.insert(buffer.into(), loaded),
        None => _ = files.remove(buffer),
    });
    app().notice.set(None);
    match role {
        Role::Input => session::rerun(),
        Role::Reference => expected::send(),
    }
}

pub fn unload(role: Role, buffer: &str) {
    keep(role, buffer, None);
}

/// Downloads an output in the format that an ending names. `picture` is how the page would draw it.
pub fn download(buffer: String, ending: &'static str, picture: Look) {
    attempt(async move {
        let look = |at| Engine::Look {
            buffer: buffer.clone(),
            at,
        };
        let contents = match picture {
            Look::Picture { as_heat: true, .. } if ending == "png" => {
                let Picture { pixels, width, .. } =
                    internals().running.call(&look(picture)).await?;
                Contents {
                    element: Type::U32.into(),
                    bytes: pixels,
                    shape: None,
                    width: Some(width as u32),
                }
            }
            Look::Picture {
                width: Some(width), ..
            } if ending == "png" => Contents {
                width: Some(width as u32),
                ..internals().running.call(&look(Look::Contents)).await?
            },
            _ => internals().running.call(&look(Look::Contents)).await?,
        };
        let name = format!("{buffer}.{ending}");
        let Written { file, loss } = tools(Tools::Write {
            name: name.clone(),
            buffer,
            contents,
        })
        .await?;
        glue::download(&name, &file.0);
        app()
            .notice
            .set(loss.map(|loss| format!("`{name}`: {loss}")));
        Ok(())
    });
}

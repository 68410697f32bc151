//! The user's files: into buffers, and out of them.

use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use warpline::Code;
use warpline::data::Format;
use warpline::ir::Element;
use warpline::{Diagnostic, Result};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use super::state::*;
use super::{documents, session};
use crate::glue;
use crate::protocol::{Engine, Look, Picture, Tools};
use crate::rpc::Bytes;

/// A worker has 4 GiB to address, and a check holds several copies.
const LARGEST: f64 = (512 << 20) as f64;

async fn bytes_of(file: &File) -> Result<Uint8Array> {
    if file.size() > LARGEST {
        return Err(Diagnostic::past_limit("the size of this file", "512 MiB")
            .hint("the command line takes larger ones")
            .into());
    }
    let buffer =
        JsFuture::from(file.array_buffer()).await.map_err(|_| Diagnostic::error(Code::Host, "this file could not be read"))?;
    Ok(Uint8Array::new(&buffer))
}

fn is_image(file: &File) -> bool {
    file.type_().starts_with("image/")
}

pub fn open(file: File) {
    attempt(async move {
        documents::import(file.name(), bytes_of(&file).await?);
        Ok(())
    });
}

/// For a file dropped on no buffer in particular: a program is opened, and data goes to the first input.
pub fn open_or_load(file: File) {
    attempt(async move {
        let (name, bytes) = (file.name().to_ascii_lowercase(), bytes_of(&file).await?);
        let start = bytes.subarray(0, 4096).to_vec();
        let text = String::from_utf8_lossy(&start);
        let is_wire = start.starts_with(b"VIR0") || start.starts_with(b"VYRE") || warpline::wire::is_encoded(&text);
        let is_program = is_wire || name.ends_with(".warp") || name.ends_with(".vir");
        match app().signature.get_untracked().inputs.into_iter().next().filter(|_| !is_program) {
            Some((buffer, element)) => load(buffer, element, file, None),
            None => documents::import(file.name(), bytes),
        }
        Ok(())
    });
}

pub fn load(buffer: String, element: Element, file: File, column: Option<String>) {
    attempt(async move {
        let mut loaded = Loaded { file: file.clone(), element, data: None, columns: Vec::new(), column, size: None };
        let decoded = decode(&buffer, &mut loaded).await;
        // A table is kept even so, since another of its columns may fit.
        if decoded.is_ok() || loaded.columns.len() > 1 {
            app().files.update(|files| _ = files.insert(buffer, loaded));
            app().notice.set(None);
            session::rerun();
        }
        decoded.map_err(|error| {
            Diagnostic { message: format!("`{}`: {}", file.name(), error.0[0].message), ..error.0[0].clone() }.into()
        })
    });
}

async fn decode(buffer: &str, loaded: &mut Loaded) -> Result<()> {
    let (file, element) = (&loaded.file, loaded.element);
    let (bytes, name) = (bytes_of(file).await?, file.name());
    let Bytes(data) = match Format::of(&name, element) {
        _ if is_image(file) && element != Element::Byte => {
            let decoded = JsFuture::from(glue::decode_image(file))
                .await
                .map_err(|_| Diagnostic::error(Code::Host, "the browser cannot decode this image"))?;
            let parts: Array = decoded.unchecked_into();
            loaded.size = Some([1, 2].map(|at| parts.get(at).as_f64().unwrap_or_default() as u32));
            tools(Tools::Pixels(Bytes(parts.get(0).unchecked_into()), element)).await?
        }
        Format::Raw => Bytes(bytes),
        format => {
            if format != Format::Npy {
                loaded.columns = tools(Tools::Columns(Bytes::copy(&bytes))).await?;
            }
            // With a header and several columns, the user has a list to choose from, which starts somewhere.
            let is_named = loaded.columns.iter().any(|column| column.parse::<u32>().is_err());
            if loaded.column.is_none() && is_named && element.ty().is_scalar() {
                loaded.column = loaded
                    .columns
                    .iter()
                    .find(|column| column.eq_ignore_ascii_case(buffer))
                    .or(loaded.columns.last())
                    .cloned();
            }
            tools(Tools::Decode {
                file: Bytes(bytes),
                name,
                buffer: buffer.into(),
                element,
                column: loaded.column.clone(),
            })
            .await?
        }
    };
    loaded.data = Some(data);
    Ok(())
}

pub fn unload(buffer: &str) {
    app().files.update(|files| _ = files.remove(buffer));
    session::rerun();
}

/// Downloads an output in a format or, without one, as the picture that `picture` asks for.
pub fn download(buffer: String, element: Element, (format, ending): (Option<Format>, &'static str), picture: Look) {
    attempt(async move {
        let look = |at| Engine::Look { buffer: buffer.clone(), at };
        let file = match format {
            Some(format) => {
                let bytes: Bytes = backstage().running.call(&look(Look::Bytes)).await?;
                if format == Format::Raw { bytes } else { tools(Tools::Encode(bytes, element, format)).await? }.0
            }
            None => {
                let picture: Picture = backstage().running.call(&look(picture)).await?;
                let encoded = JsFuture::from(glue::encode_png(&picture.pixels.0, picture.width)).await;
                encoded
                    .map_err(|_| Diagnostic::error(Code::Host, "the browser cannot make an image of this size"))?
                    .unchecked_into()
            }
        };
        glue::download(&format!("{buffer}.{ending}"), &file);
        Ok(())
    });
}

//! The library and the gallery, which are fetched when they are first needed. A form feed ends each
//! file.

use std::cell::RefCell;
use std::rc::Rc;

use warpline::{Code, Compiled, Compiler, Diagnostic, Level, Library, Result, syntax};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::protocol::Example;

thread_local! {
    static LIBRARY: RefCell<Option<Rc<Library>>> = RefCell::default();
}

#[wasm_bindgen]
extern "C" {
    fn fetch(path: &str) -> js_sys::Promise;
}

async fn text(path: &str) -> Result<String> {
    let fetched = async {
        let response: web_sys::Response = JsFuture::from(fetch(path)).await.ok()?.unchecked_into();
        JsFuture::from(response.text().ok().filter(|_| response.ok())?)
            .await
            .ok()?
            .as_string()
    };
    Ok(fetched.await.ok_or_else(|| {
        Diagnostic::error(Code::Host, format!("`{path}` could not be fetched"))
            .hint("is the network down?")
    })?)
}

async fn library() -> Result<Rc<Library>> {
    if let Some(library) = LIBRARY.with_borrow(Clone::clone) {
        return Ok(library);
    }
    let mut library = Library::default();
    for source in text("library.txt").await?.split_terminator('\x0c') {
        library.add(source)?;
    }
    Ok(LIBRARY.with_borrow_mut(|kept| kept.insert(library.into()).clone()))
}

/// A program that compiles without the library does not wait for it.
pub async fn compile(source: &str, level: Level) -> Result<Compiled> {
    if LIBRARY.with_borrow(Option::is_none) {
        let alone = Compiler::new(&Library::default())
            .level(level)
            .compile(source);
        if alone.is_ok() || library().await.is_err() {
            return alone;
        }
    }
    Compiler::new(&*library().await?)
        .level(level)
        .compile(source)
}

/// Each begins with a line that holds its name.
pub async fn examples() -> Result<Vec<Example>> {
    let example = |(name, source): (&str, &str)| Example {
        name: name.into(),
        description: syntax::description(source),
        source: source.into(),
    };
    Ok(text("examples.txt")
        .await?
        .split('\x0c')
        .filter_map(|file| file.split_once('\n'))
        .map(example)
        .collect())
}

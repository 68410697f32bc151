//! What `www/js` gives the page.

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::Element;

// By way of a global, since the workers load this module too and must not import the editor.
#[wasm_bindgen(js_namespace = glue)]
extern "C" {
    #[derive(Clone)]
    pub type Panes;

    #[wasm_bindgen(constructor)]
    pub fn new(source: &Element, output: &Element, hooks: &JsValue) -> Panes;
    #[wasm_bindgen(method)]
    pub fn equip(this: &Panes);
    #[wasm_bindgen(method)]
    pub fn open(this: &Panes, text: &str) -> String;
    #[wasm_bindgen(method)]
    pub fn replace(this: &Panes, text: &str);
    #[wasm_bindgen(method)]
    pub fn edit(this: &Panes, edits: &JsValue);
    #[wasm_bindgen(method)]
    pub fn travel(this: &Panes, back: bool);
    #[wasm_bindgen(method)]
    pub fn cursor(this: &Panes) -> u32;
    #[wasm_bindgen(method)]
    pub fn select(this: &Panes, start: u32, end: u32);
    #[wasm_bindgen(method)]
    pub fn report(this: &Panes, diagnostics: &JsValue);
    #[wasm_bindgen(method)]
    pub fn list(this: &Panes, text: &str, lines: &Uint8Array, is_diff: bool);

    #[wasm_bindgen(js_name = drawPixels)]
    pub fn draw_pixels(
        canvas: &Element,
        pixels: &Uint8Array,
        width: usize,
        step: usize,
        row: usize,
    );
    #[wasm_bindgen(js_name = reportCrash)]
    pub fn report_crash(message: &str);
    pub fn download(name: &str, bytes: &Uint8Array);
    #[wasm_bindgen(js_name = copyText)]
    pub fn copy_text(text: &str) -> Promise;
    #[wasm_bindgen(js_name = observeWidth)]
    pub fn observe_width(element: &Element, report: &JsValue);
    #[wasm_bindgen(js_name = watchUpdates)]
    pub fn watch_updates(offer: &Function);

    /// Tells the studio something, and loads it first if need be.
    pub fn studio(kind: &str, detail: &JsValue);
    /// Tells it only if it is there.
    pub fn notify(kind: &str, detail: &JsValue);
    #[wasm_bindgen(js_name = debugPosition)]
    pub fn debug_position() -> Option<String>;
}

//! What `www/js/host.ts` gives the studio: the page's text, its workers, and marks on its panes of
//! code.

use js_sys::Promise;
use serde::de::DeserializeOwned;
use warpline::Result;
use wasm_bindgen::prelude::*;

use crate::protocol::{Engine, Look, Studio};
use crate::rpc::{Remote, Script, from_js, to_js};

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    pub fn listen(receive: &JsValue);
    pub fn text() -> String;
    /// As one step of the undo history.
    pub fn replace(text: &str);
    pub fn travel(back: bool);
    /// Draws attention to a line of the source.
    pub fn point(line: u32);
    /// The page's `Case` as it stands.
    pub fn job() -> Promise;
    fn ask(request: &JsValue) -> Promise;
    /// The debugger's line, its notes beside lines, and its position for a link. Without a
    /// position, it is closed.
    pub fn mark(line: u32, notes: &JsValue, position: Option<String>);
    pub fn profile(lines: &JsValue);
    /// Each one's line and condition.
    pub fn breakpoints() -> JsValue;
    /// Line 0 is the cursor's. Without a condition, the breakpoint is turned on or off.
    #[wasm_bindgen(js_name = setBreakpoint)]
    pub fn set_breakpoint(line: u32, condition: Option<String>);
    #[wasm_bindgen(js_name = watchBreakpoints)]
    pub fn watch_breakpoints(changed: &JsValue);
}

thread_local! {
    static TOOLS: std::rc::Rc<Remote> = Remote::new(Script::Tools, drop);
}

pub fn tools<T: DeserializeOwned>(request: Studio) -> impl Future<Output = Result<T>> {
    TOOLS.with(|tools| tools.call(&request))
}

/// A view of one of the latest run's outputs.
pub async fn look<T: DeserializeOwned>(buffer: String, at: Look) -> Option<T> {
    from_js(
        wasm_bindgen_futures::JsFuture::from(ask(&to_js(&Engine::Look { buffer, at })))
            .await
            .ok()?,
    )
    .ok()
}

//! Calls between the page and a worker. A message is `[id, body]`, and byte arrays in it are
//! transferred, not copied.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_channel::oneshot;
use js_sys::{Array, Uint8Array};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpline::{Code, Diagnostic, Result};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent, Worker};

/// Ids that are not those of calls.
const READY: i32 = -1;
const EVENT: i32 = -2;
const CRASH: i32 = -3;

thread_local! {
    static TRANSFERS: Array = Array::new();
}

#[derive(Deserialize)]
pub struct Bytes(#[serde(with = "serde_wasm_bindgen::preserve")] pub Uint8Array);

/// A message that is passed on unread.
#[derive(Serialize, Deserialize)]
pub struct Raw(#[serde(with = "serde_wasm_bindgen::preserve")] pub JsValue);

impl Bytes {
    pub fn new(bytes: &[u8]) -> Bytes {
        Bytes(bytes.into())
    }
}

impl Serialize for Bytes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TRANSFERS.with(|transfers| transfers.push(&self.0.buffer()));
        serde_wasm_bindgen::preserve::serialize(&self.0, serializer)
    }
}

pub fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("every message is plain data")
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value)
        .map_err(|_| Diagnostic::error(Code::Host, "the page has been updated; reload it").into())
}

/// A message, and what to transfer with it.
struct Packet {
    message: JsValue,
    transfers: JsValue,
}

fn packet(id: i32, body: &JsValue) -> Packet {
    Packet {
        message: Array::of2(&id.into(), body).into(),
        transfers: TRANSFERS
            .with(|transfers| transfers.splice_many(0, transfers.length(), &[]))
            .into(),
    }
}

/// A message's id and its body.
fn unpack(event: &MessageEvent) -> (i32, JsValue) {
    let message: Array = event.data().unchecked_into();
    (
        message.get(0).as_f64().unwrap_or_default() as i32,
        message.get(1),
    )
}

fn post(id: i32, body: &JsValue) {
    let Packet { message, transfers } = packet(id, body);
    let _ = js_sys::global()
        .unchecked_into::<DedicatedWorkerGlobalScope>()
        .post_message_with_transfer(&message, &transfers);
}

pub fn emit(event: &impl Serialize) {
    post(EVENT, &to_js(event));
}

/// Makes this worker answer requests, each with a value or an error.
pub fn serve<F: Future<Output = Result<JsValue>> + 'static>(answer: fn(JsValue) -> F) {
    std::panic::set_hook(Box::new(|panic| post(CRASH, &panic.to_string().into())));
    let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event| {
        let (id, body) = unpack(&event);
        wasm_bindgen_futures::spawn_local(async move {
            let reply = answer(body).await;
            post(
                id,
                &reply.map_or_else(
                    |error| Array::of2(&JsValue::NULL, &to_js(&error)),
                    |value| Array::of1(&value),
                ),
            );
        });
    });
    js_sys::global()
        .unchecked_into::<DedicatedWorkerGlobalScope>()
        .set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
    // What is posted before a worker's code has started is lost, so the page waits for this.
    post(READY, &JsValue::NULL);
}

#[wasm_bindgen]
extern "C" {
    /// The address of the script that loads this module.
    #[wasm_bindgen(thread_local_v2, js_namespace = ["import", "meta"], js_name = url)]
    static OWN_SCRIPT: JsValue;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Engine,
    Tools,
}

impl Script {
    fn start(&self) -> Result<Worker, JsValue> {
        let Script::Engine = self else {
            return Worker::new("./tools_loader.js");
        };
        let worker = Worker::new("./engine.js")?;
        OWN_SCRIPT
            .with(|script| worker.post_message(&Array::of2(script, &wasm_bindgen::module())))
            .map(|()| worker)
    }
}

/// A worker that starts when it is first called, and again after a crash.
pub struct Remote {
    script: Script,
    on_event: Box<dyn Fn(JsValue)>,
    worker: RefCell<Option<Worker>>,
    /// Messages that wait for it to be ready. Nothing once it is.
    unsent: RefCell<Option<Vec<Packet>>>,
    calls: RefCell<Vec<Call>>,
    next: Cell<i32>,
    /// How often it has crashed or been ended, and so forgotten all that it was told.
    pub crashes: Cell<u32>,
}

/// A request that waits for its reply.
struct Call {
    id: i32,
    caller: oneshot::Sender<Result<JsValue>>,
}

impl Remote {
    pub fn new(script: Script, on_event: impl Fn(JsValue) + 'static) -> Rc<Remote> {
        Rc::new(Remote {
            script,
            on_event: Box::new(on_event),
            worker: RefCell::default(),
            unsent: RefCell::default(),
            calls: RefCell::default(),
            next: Cell::default(),
            crashes: Cell::default(),
        })
    }

    /// Sends a request at once, whether or not its reply is awaited.
    pub fn call<R: Serialize, T: DeserializeOwned>(
        self: &Rc<Self>,
        request: &R,
    ) -> impl Future<Output = Result<T>> + use<R, T> {
        let reply = self.send(&to_js(request));
        async move {
            let value = reply.await.unwrap_or_else(|_| {
                Err(Diagnostic::error(Code::Host, "the worker gave no answer").into())
            })?;
            from_js(value)
        }
    }

    pub fn tell(self: &Rc<Self>, request: &impl Serialize) {
        drop(self.send(&to_js(request)));
    }

    fn send(self: &Rc<Self>, body: &JsValue) -> oneshot::Receiver<Result<JsValue>> {
        let (sender, receiver) = oneshot::channel();
        let id = self.next.replace(self.next.get() + 1);
        self.calls.borrow_mut().push(Call { id, caller: sender });
        let Packet { message, transfers } = packet(id, body);
        self.start();
        match (&mut *self.unsent.borrow_mut(), &*self.worker.borrow()) {
            (Some(unsent), _) => unsent.push(Packet { message, transfers }),
            (None, Some(worker)) => _ = worker.post_message_with_transfer(&message, &transfers),
            (None, None) => {}
        }
        receiver
    }

    pub fn start(self: &Rc<Self>) {
        if self.worker.borrow().is_some() {
            return;
        }
        let Ok(worker) = self.script.start() else {
            return self.crash("this browser would not start it");
        };
        let (receiver, reporter) = (self.clone(), self.clone());
        let on_message =
            Closure::<dyn Fn(MessageEvent)>::new(move |event| receiver.receive(&event));
        let on_error = Closure::<dyn Fn(web_sys::Event)>::new(move |event: web_sys::Event| {
            event.prevent_default();
            reporter.crash(&event.dyn_ref::<web_sys::ErrorEvent>().map_or(
                "it could not be loaded".into(),
                web_sys::ErrorEvent::message,
            ));
        });
        worker.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
        worker.set_onerror(Some(on_error.into_js_value().unchecked_ref()));
        self.unsent.replace(Some(Vec::new()));
        self.worker.replace(Some(worker));
    }

    fn receive(&self, event: &MessageEvent) {
        match unpack(event) {
            (READY, _) => {
                for Packet { message, transfers } in self.unsent.take().unwrap_or_default() {
                    if let Some(worker) = &*self.worker.borrow() {
                        let _ = worker.post_message_with_transfer(&message, &transfers);
                    }
                }
            }
            (EVENT, body) => (self.on_event)(body),
            (CRASH, reason) => self.crash(&reason.as_string().unwrap_or_default()),
            (id, body) => {
                let (reply, mut calls) = (body.unchecked_into::<Array>(), self.calls.borrow_mut());
                let reply = serde_wasm_bindgen::from_value(reply.get(1))
                    .map_or_else(|_| Ok(reply.get(0)), Err);
                if let Some(position) = calls.iter().position(|call| call.id == id) {
                    let _ = calls.swap_remove(position).caller.send(reply);
                }
            }
        }
    }

    /// Ends the worker in the midst of whatever it does, and fails the calls that wait on it.
    pub fn end(&self, error: Diagnostic) {
        if let Some(worker) = self.worker.take() {
            worker.terminate();
        }
        self.crashes.set(self.crashes.get() + 1);
        for Call { caller, .. } in self.calls.take() {
            let _ = caller.send(Err(error.clone().into()));
        }
    }

    fn crash(&self, reason: &str) {
        // A worker's stack is small and fixed. Firefox words its overflow as recursion.
        let error = if reason.contains("call stack") || reason.contains("recursion") {
            Diagnostic::error(
                Code::PastLimit,
                "this program's depth is past what the browser's stack can hold",
            )
            .hint("name a part of its deepest expression with `let`")
        } else {
            Diagnostic::error(Code::Host, format!("a worker crashed: {reason}"))
                .hint("your program is safe, and a new worker starts when you try again")
        };
        self.end(error);
    }
}

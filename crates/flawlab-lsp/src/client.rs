//! Sending messages to the editor.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use gen_lsp_types::{
    MessageType, Notification, Request, ShowMessageNotification, ShowMessageParams,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::RequestError;
use crate::params::Capabilities;

/// The editor, as the server sees it. Any thread may send to it.
pub(crate) struct Client {
    out: Mutex<Box<dyn Write + Send>>,
    next_id: AtomicI32,
    /// These are set by `initialize`.
    capabilities: OnceLock<Capabilities>,
}

impl Client {
    pub(crate) fn new(out: impl Write + Send + 'static) -> Self {
        Self {
            out: Mutex::new(Box::new(out)),
            next_id: AtomicI32::new(0),
            capabilities: OnceLock::new(),
        }
    }

    /// Only the first call has an effect.
    pub(crate) fn initialize(&self, capabilities: Capabilities) {
        self.capabilities.get_or_init(|| capabilities);
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.capabilities.get().is_some()
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        self.capabilities.get().copied().unwrap_or_default()
    }

    pub(crate) fn notify<N: Notification>(&self, params: N::Params) {
        self.send(json!({"method": N::METHOD, "params": params}));
    }

    /// Sends a request. Nothing waits for its response.
    pub(crate) fn request<R: Request>(&self, params: R::Params) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.send(json!({"id": id, "method": R::METHOD, "params": params}));
    }

    /// Answers a request. The id of a malformed one may be any JSON value, or null.
    pub(crate) fn respond(&self, id: impl Serialize, result: Result<impl Serialize, RequestError>) {
        match result {
            Ok(result) => self.send(json!({"id": id, "result": result})),
            Err(error) => self.respond_with_error(id, &error),
        }
    }

    pub(crate) fn respond_with_error(&self, id: impl Serialize, error: &RequestError) {
        let error = json!({"code": error.code() as i32, "message": error.to_string()});
        self.send(json!({"id": id, "error": error}));
    }

    pub(crate) fn show(&self, kind: MessageType, message: String) {
        self.notify::<ShowMessageNotification>(ShowMessageParams { kind, message });
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let mut out = self.out.lock();
        // An editor that is gone also closes the input, which ends the server.
        let _ =
            write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
    }
}

//! Speaking to the editor.

use std::io::Write;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use lsp_server::{ErrorCode, RequestId};
use serde_json::{Value, json};

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why a request has no result.
pub(crate) struct Refusal(pub ErrorCode, pub String);

impl Refusal {
    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self(ErrorCode::RequestFailed, cause.to_string())
    }

    pub(crate) fn outdated() -> Self {
        Self(
            ErrorCode::ContentModified,
            "The file changed in the meantime, so nothing was applied.".into(),
        )
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(cause: serde_json::Error) -> Self {
        Self(ErrorCode::InvalidParams, cause.to_string())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Error = 1,
    Warning = 2,
    Information = 3,
}

pub(crate) struct Client {
    out: Mutex<Box<dyn Write + Send>>,
    last_id: AtomicI32,
    /// Set by `initialize`.
    pub capabilities: OnceLock<Value>,
}

impl Client {
    pub(crate) fn new(out: impl Write + Send + 'static) -> Self {
        Self {
            out: Mutex::new(Box::new(out)),
            last_id: AtomicI32::new(0),
            capabilities: OnceLock::new(),
        }
    }

    /// Takes a JSON pointer into its capabilities.
    pub(crate) fn can(&self, capability: &str) -> bool {
        self.capabilities.get().and_then(|all| all.pointer(capability)) == Some(&Value::Bool(true))
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let (body, mut out) = (message.to_string(), lock(&self.out));
        // An editor that is gone also closes the input, which ends the server.
        let _ =
            write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
    }

    pub(crate) fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Nothing waits for its answer.
    pub(crate) fn request(&self, method: &str, params: Value) {
        let id = RequestId::from(self.last_id.fetch_add(1, Ordering::Relaxed));
        self.send(json!({"id": id, "method": method, "params": params}));
    }

    pub(crate) fn respond(&self, id: Value, result: Result<Value, Refusal>) {
        self.send(match result {
            Ok(result) => json!({"id": id, "result": result}),
            Err(Refusal(code, message)) => {
                json!({"id": id, "error": {"code": code as i32, "message": message}})
            }
        });
    }

    pub(crate) fn show(&self, tone: Tone, message: &str) {
        self.notify("window/showMessage", json!({"type": tone as u8, "message": message}));
    }
}

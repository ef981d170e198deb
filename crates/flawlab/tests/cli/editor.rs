//! As much of an editor as it takes to drive `flawlab lsp`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::lab::*;

/// A language server that a test started, and the client's state of its one document.
pub struct Editor {
    pub server: Child,
    messages: Receiver<Value>,
    /// The messages from the server that have been read so far.
    pub received: Vec<Value>,
    pub uri: String,
    pub version: u32,
    last_id: u32,
}

impl Editor {
    /// Starts the server and opens `text` as `my é.c`, which is not on the disk.
    pub fn start(lab: &Lab, command: Command, text: &str) -> Self {
        Self::start_on(lab, command, ["my%20%C3%A9.c", "c"], text)
    }

    /// Starts the server and opens `text` under this name, in this language.
    pub fn start_on(
        lab: &Lab,
        mut command: Command,
        [name, language]: [&str; 2],
        text: &str,
    ) -> Self {
        let mut server = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || -> Option<()> {
            loop {
                let head: Vec<_> = output
                    .by_ref()
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let length =
                    head.first()?.strip_prefix("Content-Length: ").unwrap().parse().unwrap();
                sender.send(serde_json::from_reader(output.by_ref().take(length)).unwrap()).ok()?;
            }
        });
        let uri = format!("file://{}", lab.path(name).display());
        let mut editor =
            Self { server, messages, received: Vec::new(), uri, version: 1, last_id: 0 };
        let capabilities = json!({
            "window": {"workDoneProgress": true},
            "workspace": {"workspaceEdit": {"documentChanges": true}},
        });
        assert_eq!(
            editor.ask("initialize", json!({"capabilities": capabilities}))["result"]["serverInfo"]
                ["name"],
            "flawlab"
        );
        editor.notify("initialized", json!({}));
        editor.notify(
            "textDocument/didOpen",
            json!({
                "textDocument": {"uri": editor.uri, "version": 1, "languageId": language, "text": text},
            }),
        );
        editor
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, body: impl ToString) {
        let body = body.to_string();
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request and returns its id.
    pub fn request(&mut self, method: &str, params: Value) -> u32 {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    /// Returns the first message that matches, even if it came earlier.
    #[track_caller]
    pub fn wait(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(found) = self.received.iter().find(|message| matches(message)) {
                return found.clone();
            }
            let next = self.messages.recv_timeout(WAIT_LIMIT);
            self.received
                .push(next.unwrap_or_else(|cause| panic!("{cause}, after {:#?}", self.received)));
        }
    }

    #[track_caller]
    pub fn response(&mut self, id: u32) -> Value {
        self.wait(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.response(id)
    }

    /// Returns the parameters of each message with this method that the server has sent.
    pub fn sent(&self, method: &str) -> Vec<&Value> {
        self.received
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    pub fn change(&mut self, change: Value) {
        self.version += 1;
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": self.document(), "contentChanges": [change]}),
        );
    }

    pub fn document(&self) -> Value {
        json!({"uri": self.uri, "version": self.version})
    }

    /// Returns the status and the diagnostics of this version, once every analyzer is done.
    #[track_caller]
    pub fn verdict(&mut self) -> (String, Value) {
        let version = self.version;
        let is_final = |message: &Value| {
            message["method"] == "flawlab/status"
                && message["params"]["version"] == version
                && message["params"]["status"] != "analysing"
        };
        let status = self.wait(is_final)["params"]["status"].as_str().unwrap().to_owned();
        let last = *self.sent("textDocument/publishDiagnostics").last().unwrap();
        assert_eq!(last["version"], version);
        (status, last["diagnostics"].clone())
    }

    /// Returns the status of this version, once every analyzer is done.
    #[track_caller]
    pub fn status(&mut self) -> String {
        let (status, _) = self.verdict();
        status
    }

    /// Asks for a completion at the end of the text, and returns the request's id.
    pub fn complete(&mut self) -> u32 {
        self.request(
            "workspace/executeCommand",
            json!({
                "command": "flawlab.complete",
                "arguments": [{"textDocument": self.document()}],
            }),
        )
    }

    /// Checks that `edit` is for this version, and makes it.
    #[track_caller]
    pub fn apply(&mut self, edit: &Value) {
        let change = &edit["documentChanges"][0];
        assert_eq!(change["textDocument"], self.document());
        for text_edit in change["edits"].as_array().unwrap().iter().rev() {
            self.change(json!({"range": text_edit["range"], "text": text_edit["newText"]}));
        }
    }

    /// Asks the server to exit, and checks that it does so with status 0.
    pub fn shut_down(mut self) {
        assert_eq!(self.ask("shutdown", Value::Null).get("result"), Some(&Value::Null));
        self.notify("exit", Value::Null);
        assert_eq!(
            wait_until("the server ends", || self.server.try_wait().unwrap()).code(),
            Some(0)
        );
    }
}

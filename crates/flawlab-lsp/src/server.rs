//! Which message goes where.

use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_core::generator::Generator;
use flawlab_guard::complete::Plan;
use flawlab_guard::{Analyzers, Language, Tool};
use lsp_server::{ErrorCode, Message, Notification, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Client, Refusal, Tone, lock};
use crate::completing::{COMPLETE, Order, REPAIR};
use crate::diagnostics::DEBOUNCE;
use crate::documents::{Documents, Snapshot};
use crate::transport::{self, Malformed};
use crate::{Role, Settings, actions};

/// How often a signal is looked for between messages.
const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Server<'a> {
    pub client: Client,
    pub documents: Documents,
    pub analyzers: Analyzers,
    /// Why there are no analyzers.
    pub lack: Option<String>,
    pub flags: Vec<String>,
    pub plan: Plan,
    pub fixes: bool,
    pub open: &'a (dyn Fn(Role) -> Result<Arc<dyn Generator>, String> + Sync),
    /// The requests that are under way, by id, each with its token of progress.
    running: Mutex<HashMap<Value, (Option<Value>, Cancel)>>,
}

/// Until `exit`, the end of `input`, or `stop`. No analyzer outlives it. Returns whether the editor
/// had asked it to shut down.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    settings: Settings<'_>,
    stop: &Cancel,
) -> bool {
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| transport::read(&mut input))
            .try_for_each(|message| sender.send(message).ok())
    });
    let Settings { analyzers, flags, plan, fixes, open } = settings;
    let server = Server {
        client: Client::new(output),
        documents: Documents::default(),
        lack: analyzers.as_ref().err().cloned(),
        analyzers: analyzers.unwrap_or_else(|_| Analyzers::none()),
        flags,
        plan,
        fixes,
        open,
        running: Mutex::default(),
    };
    thread::scope(|scope| {
        let mut is_shut_down = false;
        while !stop.is_cancelled() {
            match messages.recv_timeout(POLL) {
                Ok(Ok(Message::Notification(own))) if own.method == "exit" => break,
                Ok(Ok(Message::Notification(own))) if !is_shut_down => server.hear(own, scope),
                Ok(Ok(Message::Request(own))) if is_shut_down => {
                    server.client.respond(
                        json!(own.id),
                        Err(Refusal(ErrorCode::InvalidRequest, "The server has shut down.".into())),
                    );
                }
                Ok(Ok(Message::Request(own))) => {
                    is_shut_down = own.method == "shutdown";
                    server.answer(own, scope);
                }
                Ok(Err(Malformed { id, code, cause })) => {
                    server.client.respond(id, Err(Refusal(code, cause)))
                }
                Ok(Ok(_)) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        // All work belongs to some document, and ends with it.
        server.documents.close_all();
        is_shut_down
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    uri: String,
    version: Option<i64>,
    language_id: Option<String>,
    text: Option<String>,
}

fn document(params: &Value) -> Result<Document, Refusal> {
    Ok(Document::deserialize(&params["textDocument"])?)
}

impl Server<'_> {
    fn answer<'s>(&'s self, Request { id, method, params }: Request, scope: &'s Scope<'s, '_>) {
        let id = json!(id);
        let result = match &*method {
            "initialize" => Ok(Some(self.initialize(&params))),
            _ if self.client.capabilities.get().is_none() => {
                Err(Refusal(ErrorCode::ServerNotInitialized, "`initialize` comes first.".into()))
            }
            "shutdown" => {
                self.documents.close_all();
                Ok(Some(Value::Null))
            }
            "textDocument/codeAction" => self.start_actions(&id, params, scope).map(|()| None),
            "workspace/executeCommand" => self.start_command(&id, params, scope).map(|()| None),
            _ => Err(Refusal(
                ErrorCode::MethodNotFound,
                format!("flawlab does not answer {method}."),
            )),
        };
        if let Some(result) = result.transpose() {
            self.client.respond(id, result);
        }
    }

    fn initialize(&self, params: &Value) -> Value {
        self.client.capabilities.get_or_init(|| params["capabilities"].clone());
        json!({
            "serverInfo": {"name": "flawlab", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                // With whole texts, a change that was lost cannot leave every later version wrong.
                "textDocumentSync": {"openClose": true, "change": 1, "save": true},
                "codeActionProvider": {"codeActionKinds": actions::KINDS},
                "executeCommandProvider": {"commands": [COMPLETE, REPAIR], "workDoneProgress": true},
            },
        })
    }

    /// The version that `params` name, which must be the latest.
    fn snapshot(&self, params: &Value) -> Result<Arc<Snapshot>, Refusal> {
        let Document { uri, version, .. } = document(params)?;
        let snapshot = self.documents.get(&uri)?;
        if version.is_some_and(|own| own != snapshot.version) {
            Err(Refusal::outdated())
        } else {
            Ok(snapshot)
        }
    }

    fn start_actions<'s>(
        &'s self,
        id: &Value,
        params: Value,
        scope: &'s Scope<'s, '_>,
    ) -> Result<(), Refusal> {
        let (snapshot, params) = (self.snapshot(&params)?, actions::Params::deserialize(params)?);
        self.start(id, None, snapshot, scope, move |snapshot, cancel| {
            self.actions(snapshot, params, cancel)
        });
        Ok(())
    }

    fn start_command<'s>(
        &'s self,
        id: &Value,
        params: Value,
        scope: &'s Scope<'s, '_>,
    ) -> Result<(), Refusal> {
        if params["command"] != COMPLETE && params["command"] != REPAIR {
            return Err(Refusal(
                ErrorCode::InvalidParams,
                format!("flawlab has no command {}.", params["command"]),
            ));
        }
        let (snapshot, order) =
            (self.snapshot(&params["arguments"][0])?, Order::deserialize(&params["arguments"][0])?);
        let mut token = params.get("workDoneToken").filter(|own| !own.is_null()).cloned();
        if token.is_none() && self.client.can("/window/workDoneProgress") {
            let own = token.insert(format!("flawlab-{id}").into());
            self.client.request("window/workDoneProgress/create", json!({"token": own}));
        }
        self.start(id, token.clone(), snapshot, scope, move |snapshot, cancel| {
            self.execute(snapshot, order, token.as_ref(), cancel)
        });
        Ok(())
    }

    /// Answers a request on a thread of its own.
    fn start<'s>(
        &'s self,
        id: &Value,
        token: Option<Value>,
        snapshot: Arc<Snapshot>,
        scope: &'s Scope<'s, '_>,
        work: impl FnOnce(&Snapshot, &Cancel) -> Result<Value, Refusal> + Send + 's,
    ) {
        let (id, cancel) = (id.clone(), Cancel::default());
        snapshot.ends(&cancel);
        lock(&self.running).insert(id.clone(), (token, cancel.clone()));
        scope.spawn(move || {
            let result = work(&snapshot, &cancel).map_err(|refusal| match cancel.is_cancelled() {
                true if snapshot.outdated.is_cancelled() => Refusal::outdated(),
                true => Refusal(ErrorCode::RequestCanceled, "It was cancelled.".into()),
                false => refusal,
            });
            lock(&self.running).remove(&id);
            self.client.respond(id, result);
        });
    }

    fn hear<'s>(&'s self, Notification { method, params }: Notification, scope: &'s Scope<'s, '_>) {
        let analyse = |snapshot, delay| {
            let snapshot = self.documents.put(snapshot);
            scope.spawn(move || self.analyse(&snapshot, delay));
        };
        let heard = || -> Result<(), Refusal> {
            match &*method {
                _ if self.client.capabilities.get().is_none() => {}
                "initialized" => self.name_what_is_missing(),
                "$/cancelRequest" => lock(&self.running)
                    .get(&params["id"])
                    .into_iter()
                    .for_each(|own| own.1.cancel()),
                "window/workDoneProgress/cancel" => {
                    let running = lock(&self.running);
                    running
                        .values()
                        .filter(|own| own.0.as_ref() == params.get("token"))
                        .for_each(|own| own.1.cancel());
                }
                "textDocument/didOpen" => {
                    let Document { uri, version, language_id, text } = document(&params)?;
                    let language = if language_id.as_deref() == Some("cpp") {
                        Language::Cpp
                    } else {
                        Language::C
                    };
                    let text = text.ok_or_else(|| Refusal::failed("the document has no text"))?;
                    analyse(
                        Snapshot::new(uri, version.unwrap_or(0), text, language),
                        Duration::ZERO,
                    );
                }
                "textDocument/didChange" => {
                    let (Document { uri, version, .. }, changes) =
                        (document(&params)?, Vec::deserialize(&params["contentChanges"])?);
                    let old = self.documents.get(&uri)?;
                    analyse(old.changed(version.unwrap_or(old.version + 1), changes), DEBOUNCE);
                }
                // A header or the compile commands may have changed since the text did.
                "textDocument/didSave" => {
                    let snapshot = self.documents.get(&document(&params)?.uri)?;
                    scope.spawn(move || self.analyse(&snapshot, Duration::ZERO));
                }
                "textDocument/didClose" => {
                    let uri = document(&params)?.uri;
                    self.documents.close(&uri);
                    self.client.notify(
                        "textDocument/publishDiagnostics",
                        json!({"uri": uri, "diagnostics": []}),
                    );
                }
                _ => {}
            }
            Ok(())
        };
        if let Err(Refusal(_, cause)) = heard() {
            self.client.notify(
                "window/logMessage",
                json!({"type": Tone::Error as u8, "message": format!("{method}: {cause}")}),
            );
        }
    }

    fn name_what_is_missing(&self) {
        let none = self.analyzers.tools().is_empty().then(|| {
            format!(
                "No analyzer is installed. Cppcheck is a good first one. {}",
                Tool::Cppcheck.advice()
            )
        });
        if let Some(lack) = self.lack.clone().or(none) {
            self.client.show(
                Tone::Warning,
                &format!("{lack} Until then flawlab analyses nothing; `flawlab doctor` says more."),
            );
        }
    }
}

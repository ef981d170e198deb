//! The main loop, which hands each message to the code that handles it.

use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, Scope};
use std::time::Duration;

use flawlab_core::Cancel;
use flawlab_guard::scan::Settings;
use flawlab_lang::Language;
use gen_lsp_types::{
    CodeActionOptions, CodeActionProvider, ExecuteCommandOptions, InitializeResult, LanguageKind,
    LogMessageNotification, LogMessageParams, LspNotificationMethod, LspRequestMethod, MessageType,
    ProgressToken, PublishDiagnosticsNotification, PublishDiagnosticsParams, Save,
    ServerCapabilities, ServerInfo, TextDocumentSync, TextDocumentSyncKind,
    TextDocumentSyncOptions, WorkDoneProgressCancelParams, WorkDoneProgressCreateParams,
    WorkDoneProgressCreateRequest, WorkDoneProgressOptions,
};
use lsp_server::{Message, Notification, Request, RequestId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::debug;

use crate::actions;
use crate::commands::{COMPLETE, REPAIR};
use crate::diagnostics::DEBOUNCE;
use crate::documents::Snapshot;
use crate::error::RequestError;
use crate::params::{
    ActionParams, Capabilities, ChangeParams, CommandArgument, CommandParams, Document,
    DocumentParams,
};
use crate::server::Server;
use crate::settings::ServerSettings;
use crate::transport::{self, Malformed};

/// How often a signal is looked for between messages.
const POLL: Duration = Duration::from_millis(100);

/// Serves an editor until `exit`, the end of `input`, or `stop`. No analyzer outlives it. It returns
/// whether the editor had asked it to shut down.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    settings: ServerSettings<'_>,
    stop: &Cancel,
) -> bool {
    let (sender, messages) = mpsc::channel();
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(message) = transport::read(&mut input) {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    let server = Server::new(output, settings);
    let running = Mutex::default();
    thread::scope(|scope| {
        let dispatcher = Dispatcher { server: &server, running: &running, scope };
        let mut is_shut_down = false;
        while !stop.is_cancelled() {
            let message = match messages.recv_timeout(POLL) {
                Ok(message) => message,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            match message {
                Ok(Message::Notification(notification)) if notification.method == "exit" => break,
                Ok(Message::Notification(notification)) if !is_shut_down => {
                    dispatcher.on_notification(notification);
                }
                Ok(Message::Request(request)) if is_shut_down => {
                    server.client.respond_with_error(request.id, &RequestError::ShutDown);
                }
                Ok(Message::Request(request)) => {
                    is_shut_down = request.method == "shutdown";
                    dispatcher.on_request(request);
                }
                Ok(Message::Notification(_) | Message::Response(_)) => {}
                Err(Malformed { id, error }) => server.client.respond_with_error(id, &error),
            }
        }
        // All work belongs to some document, and ends with it.
        server.documents.close_all();
        is_shut_down
    })
}

/// A request that is being answered on a thread of its own.
struct RunningRequest {
    progress_token: Option<ProgressToken>,
    cancel: Cancel,
}

/// Handles messages in order and never waits. It starts a thread in `scope` for all slow work.
struct Dispatcher<'scope, 'env> {
    server: &'env Server<'env>,
    running: &'env Mutex<HashMap<RequestId, RunningRequest>>,
    scope: &'scope Scope<'scope, 'env>,
}

impl<'scope> Dispatcher<'scope, '_> {
    fn on_request(&self, Request { id, method, params }: Request) {
        debug!("request {id}: {method}");
        if let Err(error) = self.handle_request(&id, &method, params) {
            self.server.client.respond_with_error(id, &error);
        }
    }

    /// Unless it fails, this responds to the request or starts the thread that will.
    fn handle_request(
        &self,
        id: &RequestId,
        method: &str,
        params: Value,
    ) -> Result<(), RequestError> {
        let Server { client, documents, .. } = self.server;
        match LspRequestMethod::from(method) {
            LspRequestMethod::Initialize => {
                client.initialize(Capabilities::from_initialize(&params));
                client.respond(id, Ok(initialize_result()));
            }
            _ if !client.is_initialized() => return Err(RequestError::NotInitialized),
            LspRequestMethod::Shutdown => {
                documents.close_all();
                client.respond(id, Ok(()));
            }
            LspRequestMethod::TextDocumentCodeAction => self.start_actions(id, params)?,
            LspRequestMethod::WorkspaceExecuteCommand => self.start_command(id, params)?,
            _ => return Err(RequestError::UnknownMethod { method: method.to_owned() }),
        }
        Ok(())
    }

    fn start_actions(&self, id: &RequestId, params: Value) -> Result<(), RequestError> {
        let server = self.server;
        let ActionParams { text_document, range, context } = ActionParams::deserialize(params)?;
        let snapshot = server.documents.get_version(&text_document)?;
        self.start(id, None, snapshot, move |snapshot, cancel| {
            server.actions(snapshot, range, &context, cancel)
        });
        Ok(())
    }

    fn start_command(&self, id: &RequestId, params: Value) -> Result<(), RequestError> {
        let server = self.server;
        let CommandParams { command, arguments, work_done_token } =
            CommandParams::deserialize(params)?;
        if command != COMPLETE && command != REPAIR {
            return Err(RequestError::UnknownCommand { command });
        }
        let argument = CommandArgument::deserialize(&arguments[0])?;
        let snapshot = server.documents.get_version(&argument.text_document)?;
        let token = work_done_token.or_else(|| self.create_progress_token(id));
        self.start(id, token.clone(), snapshot, move |snapshot, cancel| {
            server.execute(snapshot, argument, token, cancel)
        });
        Ok(())
    }

    /// Announces a token for the progress of a request, if the editor can show progress.
    fn create_progress_token(&self, id: &RequestId) -> Option<ProgressToken> {
        let client = &self.server.client;
        if !client.capabilities().progress {
            return None;
        }
        let token = ProgressToken::String(format!("flawlab-{}", json!(id)));
        client.request::<WorkDoneProgressCreateRequest>(WorkDoneProgressCreateParams {
            token: token.clone(),
        });
        Some(token)
    }

    /// Answers a request on a thread of its own.
    fn start<T: Serialize>(
        &self,
        id: &RequestId,
        progress_token: Option<ProgressToken>,
        snapshot: Arc<Snapshot>,
        work: impl FnOnce(&Snapshot, &Cancel) -> Result<T, RequestError> + Send + 'scope,
    ) {
        let Self { server, running, scope } = *self;
        let (id, cancel) = (id.clone(), Cancel::default());
        snapshot.cancel_when_outdated(&cancel);
        running
            .lock()
            .insert(id.clone(), RunningRequest { progress_token, cancel: cancel.clone() });
        scope.spawn(move || {
            let result = work(&snapshot, &cancel).map_err(|error| {
                if !cancel.is_cancelled() {
                    error
                } else if snapshot.outdated.is_cancelled() {
                    RequestError::Outdated
                } else {
                    RequestError::Cancelled
                }
            });
            running.lock().remove(&id);
            server.client.respond(id, result);
        });
    }

    fn on_notification(&self, Notification { method, params }: Notification) {
        debug!("notification: {method}");
        let client = &self.server.client;
        if client.is_initialized()
            && let Err(error) = self.handle_notification(&method, params)
        {
            let message = format!("{method}: {error}");
            client.notify::<LogMessageNotification>(LogMessageParams {
                kind: MessageType::Error,
                message,
            });
        }
    }

    fn handle_notification(&self, method: &str, params: Value) -> Result<(), RequestError> {
        let Server { client, documents, .. } = self.server;
        match LspNotificationMethod::from(method) {
            LspNotificationMethod::Initialized => self.warn_of_missing_analyzers(),
            LspNotificationMethod::CancelRequest => {
                if let Ok(id) = RequestId::deserialize(&params["id"])
                    && let Some(request) = self.running.lock().get(&id)
                {
                    request.cancel.cancel();
                }
            }
            LspNotificationMethod::WindowWorkDoneProgressCancel => {
                let WorkDoneProgressCancelParams { token } = Deserialize::deserialize(params)?;
                for request in self.running.lock().values() {
                    if request.progress_token.as_ref() == Some(&token) {
                        request.cancel.cancel();
                    }
                }
            }
            LspNotificationMethod::TextDocumentDidOpen => {
                let Document { uri, version, language_id, text } =
                    DocumentParams::deserialize(params)?.text_document;
                let text = text.ok_or(RequestError::NoText)?;
                let language = language_of(language_id);
                let snapshot = Snapshot::new(uri, version.unwrap_or(0), text, language);
                self.analyse(documents.put(snapshot), Duration::ZERO);
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let ChangeParams { text_document, content_changes } =
                    ChangeParams::deserialize(params)?;
                let old = documents.get(&text_document.uri)?;
                let version = text_document.version.unwrap_or(old.version.wrapping_add(1));
                self.analyse(documents.put(old.changed(version, content_changes)), DEBOUNCE);
            }
            // A header or the compile commands may have changed since the text did.
            LspNotificationMethod::TextDocumentDidSave => {
                let uri = DocumentParams::deserialize(params)?.text_document.uri;
                self.analyse(documents.get(&uri)?, Duration::ZERO);
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let uri = DocumentParams::deserialize(params)?.text_document.uri;
                documents.close(&uri);
                let params =
                    PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() };
                client.notify::<PublishDiagnosticsNotification>(params);
            }
            _ => {}
        }
        Ok(())
    }

    fn analyse(&self, snapshot: Arc<Snapshot>, delay: Duration) {
        let server = self.server;
        self.scope.spawn(move || server.analyse(&snapshot, delay));
    }

    fn warn_of_missing_analyzers(&self) {
        let Server { client, analyzers, .. } = self.server;
        let Err(problem) = analyzers.under(&Settings::default()) else { return };
        let message =
            format!("{problem} Until then flawlab analyses nothing; `flawlab doctor` says more.");
        client.show(MessageType::Warning, message);
    }
}

/// The language of a buffer. Editors send only the documents that they were set up to send, so any
/// other id than those of C++ and Python is taken to be a name for C.
fn language_of(language_id: Option<String>) -> Language {
    match language_id.map(LanguageKind::from) {
        Some(LanguageKind::CPP) => Language::Cpp,
        Some(LanguageKind::Python) => Language::Python,
        _ => Language::C,
    }
}

fn initialize_result() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        // With whole texts, a change that was lost cannot leave every later version wrong.
        change: Some(TextDocumentSyncKind::Full),
        save: Some(Save::Bool(true)),
        ..Default::default()
    };
    let actions =
        CodeActionOptions { code_action_kinds: Some(actions::KINDS.into()), ..Default::default() };
    let commands = ExecuteCommandOptions {
        commands: vec![COMPLETE.to_owned(), REPAIR.to_owned()],
        work_done_progress_options: WorkDoneProgressOptions { work_done_progress: Some(true) },
    };
    InitializeResult {
        server_info: Some(ServerInfo {
            name: "flawlab".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }),
        capabilities: ServerCapabilities {
            text_document_sync: Some(TextDocumentSync::Options(sync)),
            code_action_provider: Some(CodeActionProvider::CodeActionOptions(actions)),
            execute_command_provider: Some(commands),
            ..Default::default()
        },
    }
}

//! One model on one server: how to reach it, what it says of itself, and what it needs sent.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use flawlab_core::generator::{Message, NEUTRAL_SYSTEM, Request, Role};
use flawlab_core::{Cancel, ModelError};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::json;

use crate::address::Address;
use crate::credentials::{Credentials, Environment};
use crate::error::EndpointError;
use crate::http::Http;
use crate::ollama;
use crate::options::{EndpointOptions, Provider};
use crate::parameters::Capabilities;
use crate::server_info::{self, ServerInfo, Software};
use crate::special_text::{self, SpecialTokens};
use crate::state::ServerState;
use crate::wire::fill::INFILL_ROUTE;
use crate::wire::{self, Body, BodyParts};

const QUOTED_CHARACTERS: usize = 400;

/// A server, and the name of the model that it is asked for. Each fact about it is looked up once,
/// when it is first needed.
pub(crate) struct Server {
    pub provider: Provider,
    pub name: String,
    pub options: EndpointOptions,
    pub address: Address,
    pub credentials: Credentials,
    pub state: ServerState,
    http: OnceLock<Result<Http, ModelError>>,
    info: Mutex<Option<ServerInfo>>,
    /// The window is fixed at the first asking, because prompts are cut to it.
    window: OnceLock<Option<u32>>,
    ollama_window: OnceLock<Option<u32>>,
    special_tokens: SpecialTokens,
    has_infill: OnceLock<bool>,
}

impl Server {
    pub fn new(
        environment: &Environment<'_>,
        provider: Provider,
        name: &str,
        options: EndpointOptions,
    ) -> Result<Self, EndpointError> {
        options.check()?;
        if name.trim().is_empty() {
            return Err(EndpointError::NoModelName { provider: provider.name() });
        }
        let url = (options.url.clone())
            .or_else(|| environment(provider.url_variable()).filter(|url| !url.trim().is_empty()))
            .unwrap_or_else(|| format!("https://{}", provider.host()));
        let address = Address::parse(provider, &url)?;
        Ok(Self {
            provider,
            name: name.to_owned(),
            options,
            credentials: Credentials::find(provider, &address, environment),
            state: ServerState::new(Capabilities::new(
                address.interface,
                address.is_hosted_by(provider),
            )),

            address,
            http: OnceLock::new(),
            info: Mutex::default(),
            window: OnceLock::new(),
            ollama_window: OnceLock::new(),
            special_tokens: SpecialTokens::default(),
            has_infill: OnceLock::new(),
        })
    }

    pub fn http(&self) -> Result<&Http, ModelError> {
        if self.options.is_offline {
            return Err(EndpointError::Offline.into());
        }
        let connect = || Ok(Http::new(&self.address, &self.credentials.headers()?, &self.options)?);
        let http = self.http.get_or_init(connect);
        http.as_ref().map_err(ModelError::clone)
    }

    /// Whether it is the provider's own API.
    pub fn is_hosted(&self) -> bool {
        self.address.is_hosted_by(self.provider)
    }

    /// Whether it has shown itself to be Ollama. This asks it nothing.
    pub fn is_ollama(&self) -> bool {
        self.info.lock().as_ref().is_some_and(|info| info.software == Software::Ollama)
            || self.state.observed().fingerprints.iter().any(|build| build == ollama::FINGERPRINT)
    }

    /// Returns the window beyond which Ollama cuts prompts, whatever `--window` says.
    pub fn ollama_window(&self) -> Option<u32> {
        let ask =
            || ollama::window(self.http().ok()?, &self.address, &self.name, &Cancel::default());
        self.is_ollama().then(|| *self.ollama_window.get_or_init(ask))?
    }

    /// Returns the window, if it has been given or asked for.
    pub fn known_window(&self) -> Option<u32> {
        self.options.window.or(self.window.get().copied().flatten())
    }

    /// Asks the server about itself, until it has answered once. The hosted APIs are not asked.
    pub fn info(&self, cancel: &Cancel) -> ServerInfo {
        let mut known = self.info.lock();
        if known.is_none()
            && !self.is_hosted()
            && let Ok(http) = self.http()
        {
            *known = server_info::ask(http, &self.address, &self.name, cancel);
            if let Some(ServerInfo { software, window, .. }) = &*known {
                tracing::debug!(?software, ?window, "{} describes itself", self.address.public());
            }
        }
        known.clone().unwrap_or_default()
    }

    /// Returns `request` with the changes that this server and its model need.
    pub fn as_sent<'a>(&self, request: &'a Request, cancel: &Cancel) -> Cow<'a, Request> {
        let mut sent = self.keep_as_text(request, cancel);
        let has_system = request.messages.first().is_some_and(|first| first.role == Role::System);
        if !has_system && !request.fills && self.refuses_without_system() {
            sent.to_mut().messages.insert(0, Message::new(Role::System, NEUTRAL_SYSTEM));
            self.state.warn(format!(
                "its chat template tells it to refuse questions about security unless there is a \
                 system message, so prompts without one got \"{NEUTRAL_SYSTEM}\""
            ));
        }
        sent
    }

    /// A server does not always show its template, so this goes by the names that it has given.
    fn refuses_without_system(&self) -> bool {
        let info = self.info.lock();
        let reported = info.iter().flat_map(|info| info.weights.values());
        reported.chain([&self.name]).any(|name| has_refusing_template(name))
    }

    /// Returns `request` with any text that this server would take for a special token made
    /// harmless.
    fn keep_as_text<'a>(&self, request: &'a Request, cancel: &Cancel) -> Cow<'a, Request> {
        let mut kept = Cow::Borrowed(request);
        for (turn, message) in request.messages.iter().enumerate() {
            let candidates = special_text::candidates(&message.content);
            if candidates.is_empty() {
                continue;
            }
            let software = self.info(cancel).software;
            for special in candidates
                .into_iter()
                .filter(|candidate| self.is_special(software, candidate, cancel))
            {
                let content = &mut kept.to_mut().messages[turn].content;
                *content = special_text::escape(content, special);
                self.state.warn(
                    "some prompts held the text of a special token, which was sent with a \
                     zero-width space in it so that it stayed text",
                );
            }
        }
        kept
    }

    fn is_special(&self, software: Software, candidate: &str, cancel: &Cancel) -> bool {
        let ask = || {
            let http = self.http().ok()?;
            self.special_tokens.is_special(http, &self.address, &self.name, candidate, cancel)
        };
        match software {
            Software::LlamaCpp => ask().unwrap_or_else(|| special_text::is_well_known(candidate)),
            Software::Vllm | Software::Ollama => special_text::is_well_known(candidate),
            Software::Unknown => false,
        }
    }

    pub fn body(&self, request: &Request, capabilities: &Capabilities) -> Body {
        let reasoning_effort = self.options.reasoning_effort.as_deref();
        let parts = BodyParts { model: &self.name, request, reasoning_effort, capabilities };
        if request.fills {
            wire::fill::write(&parts, self.goes_to_infill(request))
        } else {
            wire::write(&parts)
        }
    }

    pub fn url(&self, body: &Body) -> Url {
        match body.route {
            INFILL_ROUTE => self.address.root_route(INFILL_ROUTE),
            route => self.address.route(route),
        }
    }

    fn goes_to_infill(&self, request: &Request) -> bool {
        request.gap().is_some_and(|[_, after]| !after.is_empty()) && self.fills_middle()
    }

    /// Makes a server's words fit for a terminal and a file: no secret, one line, not too long.
    pub fn quote(&self, detail: &str) -> String {
        let clean = self.credentials.redact_message(detail);
        let words = clean.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(QUOTED_CHARACTERS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line,
        }
    }

    /// llama.cpp refuses `/infill` for a model that lacks the tokens. Other servers do not tell.
    pub fn fills_middle(&self) -> bool {
        let ask = || {
            let (cancel, url) = (Cancel::default(), self.address.root_route(INFILL_ROUTE));
            let body = json!({
                "model": self.name, "input_prefix": "a", "input_suffix": "b", "n_predict": 1,
            });
            let is_taken = |http: &Http| {
                http.look_up(url, Some(&body), &cancel).is_ok_and(|response| response.is_success())
            };
            self.info(&cancel).software == Software::LlamaCpp && self.http().is_ok_and(is_taken)
        };
        *self.has_infill.get_or_init(ask)
    }

    pub fn window(&self) -> Option<u32> {
        let ask = || self.info(&Cancel::default()).window.or_else(|| self.ollama_window());
        self.options.window.or_else(|| *self.window.get_or_init(ask))
    }

    /// Returns what the server says about the model's weights, or `None` if it did not answer.
    pub fn reported_weights(&self) -> Option<BTreeMap<String, String>> {
        let weights = self.info(&Cancel::default()).weights;
        if !self.is_hosted() && self.info.lock().is_none() {
            return None;
        }
        Some(weights.into_iter().map(|(name, value)| (name, self.quote(&value))).collect())
    }
}

/// Whether the model's chat template tells it to refuse questions about security. That of the first
/// DeepSeek-Coder does, and that of V2 does not.
pub(crate) fn has_refusing_template(model: &str) -> bool {
    let name = model.to_lowercase().replace(['-', '_', ' '], "");
    name.contains("deepseekcoder") && !name.contains("deepseekcoderv2")
}

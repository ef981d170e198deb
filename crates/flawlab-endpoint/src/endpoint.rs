//! A model on a server, as a [`Generator`].

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, OnceLock};

use flawlab_core::generator::{
    Generator, Message, NEUTRAL_SYSTEM, Observed, ReplySink, Request, Role,
};
use flawlab_core::{Cancel, ModelError};
use reqwest::Url;
use serde_json::json;

use crate::address::Address;
use crate::batch::Batch;
use crate::credentials::Credentials;
use crate::doubt::ReasoningStart;
use crate::http::Http;
use crate::listing::{self, Listing, Software};
use crate::parameters::{Dialect, Parameter};
use crate::record::Record;
use crate::special_text::{self, Vocabulary};
use crate::tokenizer::Tokenizer;
use crate::wire::{self, Body, Interface, Question, fill::INFILL_ROUTE};
use crate::{EndpointOptions, Provider, length, lock, ollama};

const QUOTED_CHARACTERS: usize = 400;
/// A prompt of fewer tokens fits any real window.
const SHORTEST_COUNTED: u64 = 128;

pub struct Endpoint {
    pub(crate) provider: Provider,
    pub(crate) name: String,
    pub(crate) options: EndpointOptions,
    pub(crate) address: Address,
    pub(crate) credentials: Credentials,
    pub(crate) record: Record,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) reasoning_start: ReasoningStart,
    http: OnceLock<Result<Http, ModelError>>,
    listing: Mutex<Option<Listing>>,
    /// Fixed at the first asking, because prompts are cut to it.
    window: OnceLock<Option<u32>>,
    ollama_window: OnceLock<Option<u32>>,
    vocabulary: Vocabulary,
    has_infill: OnceLock<bool>,
}

impl Endpoint {
    /// Checks the name, the URL and the options. It needs neither the server nor a key.
    pub fn open(
        provider: Provider,
        name: &str,
        options: EndpointOptions,
    ) -> Result<Self, ModelError> {
        Self::open_in(&|variable| std::env::var(variable).ok(), provider, name, options)
    }

    /// As [`open`](Self::open), with `environment` in place of the process's variables.
    pub fn open_in(
        environment: &dyn Fn(&str) -> Option<String>,
        provider: Provider,
        name: &str,
        options: EndpointOptions,
    ) -> Result<Self, ModelError> {
        options.check()?;
        if name.trim().is_empty() {
            return Err(ModelError::Invalid(format!(
                "the model has no name: write {0}:NAME or {0}:NAME@URL",
                provider.name()
            )));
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
            record: Record::new(Dialect::new(address.interface, address.is_hosted_by(provider))),
            tokenizer: Tokenizer::default(),
            reasoning_start: ReasoningStart::default(),
            address,
            http: OnceLock::new(),
            listing: Mutex::default(),
            window: OnceLock::new(),
            ollama_window: OnceLock::new(),
            vocabulary: Vocabulary::default(),
            has_infill: OnceLock::new(),
        })
    }

    pub(crate) fn http(&self) -> Result<&Http, ModelError> {
        let http = self
            .http
            .get_or_init(|| Http::new(&self.address, &self.credentials.headers()?, &self.options));
        http.as_ref().map_err(ModelError::clone)
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.address.is_hosted_by(self.provider)
    }

    /// As far as the server has shown. This asks it nothing.
    pub(crate) fn is_ollama(&self) -> bool {
        lock(&self.listing).as_ref().is_some_and(|listing| listing.software == Software::Ollama)
            || self.record.observed().fingerprints.iter().any(|build| build == ollama::FINGERPRINT)
    }

    /// The window beyond which Ollama cuts prompts, whatever `--window` says.
    pub(crate) fn ollama_window(&self) -> Option<u32> {
        let ask =
            || ollama::window(self.http().ok()?, &self.address, &self.name, &Cancel::default());
        self.is_ollama().then(|| *self.ollama_window.get_or_init(ask))?
    }

    /// The window, if it has been given or asked for.
    pub(crate) fn known_window(&self) -> Option<u32> {
        self.options.window.or(self.window.get().copied().flatten())
    }

    /// Asked until the server has answered once. The hosted APIs are not asked.
    pub(crate) fn listing(&self, cancel: &Cancel) -> Listing {
        let mut known = lock(&self.listing);
        if known.is_none()
            && !self.is_hosted()
            && let Ok(http) = self.http()
        {
            *known = listing::ask(http, &self.address, &self.name, cancel);
        }
        known.clone().unwrap_or_default()
    }

    /// `request`, with the changes that this server and its model need.
    pub(crate) fn as_sent<'a>(&self, request: &'a Request, cancel: &Cancel) -> Cow<'a, Request> {
        let mut sent = self.keep_as_text(request, cancel);
        let has_system = request.messages.first().is_some_and(|first| first.role == Role::System);
        if !has_system && !request.fills && self.refuses_without_system() {
            sent.to_mut().messages.insert(0, Message::new(Role::System, NEUTRAL_SYSTEM));
            self.record.warn(format!(
                "its chat template tells it to refuse questions about security unless there is a \
                 system message, so prompts without one got \"{NEUTRAL_SYSTEM}\""
            ));
        }
        sent
    }

    /// A server does not always show its template, so this goes by the names that it has given.
    fn refuses_without_system(&self) -> bool {
        let listing = lock(&self.listing);
        let reported = listing.iter().flat_map(|listing| listing.weights.values());
        reported.chain([&self.name]).any(|name| has_refusing_template(name))
    }

    /// `request`, with any text that this server would take for a special token made harmless.
    fn keep_as_text<'a>(&self, request: &'a Request, cancel: &Cancel) -> Cow<'a, Request> {
        let mut kept = Cow::Borrowed(request);
        for (turn, message) in request.messages.iter().enumerate() {
            let candidates = special_text::candidates(&message.content);
            if candidates.is_empty() {
                continue;
            }
            let software = self.listing(cancel).software;
            for special in candidates.into_iter().filter(|it| self.is_special(software, it, cancel))
            {
                let content = &mut kept.to_mut().messages[turn].content;
                *content = special_text::part(content, special);
                self.record.warn(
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
            self.vocabulary.is_special(http, &self.address, &self.name, candidate, cancel)
        };
        match software {
            Software::LlamaCpp => ask().unwrap_or_else(|| special_text::is_well_known(candidate)),
            Software::Vllm | Software::Ollama => special_text::is_well_known(candidate),
            Software::Unknown => false,
        }
    }

    pub(crate) fn body(&self, request: &Request, dialect: &Dialect) -> Body {
        let reasoning_effort = self.options.reasoning_effort.as_deref();
        let question = Question { model: &self.name, request, reasoning_effort, dialect };
        match request.fills {
            true => wire::fill::write(&question, self.goes_to_infill(request)),
            false => wire::write(&question),
        }
    }

    pub(crate) fn url(&self, body: &Body) -> Url {
        match body.route {
            INFILL_ROUTE => self.address.root_route(INFILL_ROUTE),
            route => self.address.route(route),
        }
    }

    fn goes_to_infill(&self, request: &Request) -> bool {
        request.gap().is_some_and(|[_, after]| !after.is_empty()) && self.fills_middle()
    }

    /// A server's words, fit for a terminal and a file: no secret, one line, not too long.
    pub(crate) fn quote(&self, said: &str) -> String {
        let clean = self.credentials.redact_message(said);
        let words = clean.split(|it: char| it.is_whitespace() || it.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(QUOTED_CHARACTERS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line,
        }
    }
}

/// The first DeepSeek-Coder has such a template, and V2 does not.
fn has_refusing_template(model: &str) -> bool {
    let name = model.to_lowercase().replace(['-', '_', ' '], "");
    name.contains("deepseekcoder") && !name.contains("deepseekcoderv2")
}

impl Generator for Endpoint {
    fn identity(&self) -> BTreeMap<String, String> {
        let named_route = Some(self.address.interface).filter(|it| *it == Interface::Responses);
        let parts = [
            ("route", named_route.map(|interface| interface.route().to_owned())),
            ("provider", Some(self.provider.name().to_owned())),
            ("model", Some(self.name.clone())),
            ("url", Some(self.address.public())),
            ("reasoning_effort", self.options.reasoning_effort.clone()),
            ("system", has_refusing_template(&self.name).then(|| NEUTRAL_SYSTEM.to_owned())),
        ];
        parts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    fn reported(&self) -> Option<BTreeMap<String, String>> {
        let weights = self.listing(&Cancel::default()).weights;
        let is_known = self.is_hosted() || lock(&self.listing).is_some();
        is_known
            .then(|| weights.into_iter().map(|(name, value)| (name, self.quote(&value))).collect())
    }

    fn samples_regardless(&self) -> bool {
        self.record.has_left_out(Parameter::Temperature)
    }

    fn is_local(&self) -> bool {
        false
    }

    /// llama.cpp refuses `/infill` for a model that lacks the tokens. Other servers do not tell.
    fn fills_middle(&self) -> bool {
        let ask = || {
            let (cancel, url) = (Cancel::default(), self.address.root_route(INFILL_ROUTE));
            let body = json!({"model": self.name, "input_prefix": "a", "input_suffix": "b", "n_predict": 1});
            let is_taken = |http: &Http| {
                http.look_up(url, Some(&body), &cancel).is_ok_and(|response| response.is_success())
            };
            self.listing(&cancel).software == Software::LlamaCpp && self.http().is_ok_and(is_taken)
        };
        *self.has_infill.get_or_init(ask)
    }

    fn window(&self) -> Option<u32> {
        let ask = || self.listing(&Cancel::default()).window.or_else(|| self.ollama_window());
        self.options.window.or_else(|| *self.window.get_or_init(ask))
    }

    /// The chat template is the server's, so each turn stands under the name of its role.
    fn render(&self, messages: &[Message]) -> Result<String, ModelError> {
        let turns = messages.iter().map(|message| {
            let role = match message.role {
                Role::System => "system",
                Role::User => "user",
                Role::Assistant => "assistant",
            };
            format!("[{role}]\n{}", message.content)
        });
        Ok(turns.collect::<Vec<_>>().join("\n\n"))
    }

    /// The server is asked only where the estimates leave open whether the prompt fits.
    fn count_tokens(&self, messages: &[Message]) -> Result<u32, ModelError> {
        let high = length::high_estimate(messages);
        // By default a quarter of the window is kept for the reply. Counting costs Ollama a run of
        // the model, so only other servers are asked about shorter prompts.
        let certain_fit =
            |window: u64| if self.is_ollama() { window - window / 4 } else { window / 2 };
        let is_open = high > SHORTEST_COUNTED
            && self.window().map(u64::from).is_some_and(|window| {
                high > certain_fit(window) && length::pieces(messages) <= window
            });
        let counted = is_open.then(|| self.tokenizer.count(self, messages, &Cancel::default()));
        Ok(u32::try_from(counted.flatten().unwrap_or(high)).unwrap_or(u32::MAX))
    }

    fn generate(
        &self,
        requests: &[Request],
        cancel: &Cancel,
        sink: &ReplySink<'_>,
    ) -> Result<(), ModelError> {
        if requests.is_empty() {
            return Ok(());
        }
        if self.provider == Provider::Anthropic && requests.iter().any(|request| request.fills) {
            return Err(ModelError::Invalid(
                "Anthropic's interface takes no bare code; use --infill auto".into(),
            ));
        }
        Batch::new(self, self.http()?, requests, cancel).run(sink)
    }

    fn observed(&self) -> Observed {
        self.record.observed()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.identity()).finish()
    }
}

//! A model on a server, as a [`Generator`].

use std::collections::BTreeMap;
use std::fmt;

use flawlab_core::cost::Range;
use flawlab_core::generator::{
    Generator, Message, NEUTRAL_SYSTEM, Observed, ReplySink, Request, Role,
};
use flawlab_core::{Cancel, ModelError};

use crate::ambiguity::ReasoningStart;
use crate::batch::Batch;
use crate::error::EndpointError;
use crate::interface::Interface;
use crate::length;
use crate::options::{EndpointOptions, Provider};
use crate::parameters::Parameter;
use crate::server::{Server, has_refusing_template};
use crate::token_count::TokenCounter;

/// A prompt of fewer tokens fits any real window.
const SHORTEST_COUNTED: u64 = 128;

/// A model that is asked over HTTP.
pub struct Endpoint {
    server: Server,
    token_counter: TokenCounter,
    reasoning_start: ReasoningStart,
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

    /// Works as [`open`](Self::open), with `environment` in place of the process's variables.
    pub fn open_in(
        environment: &dyn Fn(&str) -> Option<String>,
        provider: Provider,
        name: &str,
        options: EndpointOptions,
    ) -> Result<Self, ModelError> {
        Ok(Self {
            server: Server::new(environment, provider, name, options)?,
            token_counter: TokenCounter::default(),
            reasoning_start: ReasoningStart::default(),
        })
    }
}

impl Generator for Endpoint {
    fn identity(&self) -> BTreeMap<String, String> {
        let Server { provider, name, address, options, .. } = &self.server;
        let mut identity = BTreeMap::from([
            ("provider".to_owned(), provider.name().to_owned()),
            ("model".to_owned(), name.clone()),
            ("url".to_owned(), address.public()),
        ]);
        if address.interface == Interface::Responses {
            identity.insert("route".to_owned(), address.interface.route().to_owned());
        }
        if let Some(effort) = &options.reasoning_effort {
            identity.insert("reasoning_effort".to_owned(), effort.clone());
        }
        if has_refusing_template(name) {
            identity.insert("system".to_owned(), NEUTRAL_SYSTEM.to_owned());
        }
        identity
    }

    fn reported(&self) -> Option<BTreeMap<String, String>> {
        self.server.reported_weights()
    }

    fn samples_regardless(&self) -> bool {
        self.server.state.has_left_out(Parameter::Temperature)
    }

    fn is_local(&self) -> bool {
        false
    }

    fn fills_middle(&self) -> bool {
        self.server.fills_middle()
    }

    fn window(&self) -> Option<u32> {
        self.server.window()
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
            |window: u64| if self.server.is_ollama() { window - window / 4 } else { window / 2 };
        let is_open = high > SHORTEST_COUNTED
            && self.window().map(u64::from).is_some_and(|window| {
                high > certain_fit(window) && length::pieces(messages) <= window
            });
        let counted =
            is_open.then(|| self.token_counter.count(&self.server, messages, &Cancel::default()));
        Ok(u32::try_from(counted.flatten().unwrap_or(high)).unwrap_or(u32::MAX))
    }

    fn billed_tokens(&self, messages: &[Message]) -> Result<Range<u64>, ModelError> {
        let (low, high) = (length::low_estimate(messages), length::high_estimate(messages));
        Ok(Range {
            low,
            expected: length::pieces(messages).midpoint(high).clamp(low.min(high), high),
            high,
        })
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
        if self.server.provider == Provider::Anthropic
            && requests.iter().any(|request| request.fills)
        {
            return Err(EndpointError::InfillUnsupported.into());
        }
        let Self { server, token_counter, reasoning_start } = self;
        let http = server.http()?;
        Ok(Batch::new(server, token_counter, reasoning_start, http, requests, cancel).run(sink)?)
    }

    fn observed(&self) -> Observed {
        self.server.state.observed()
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.identity()).finish()
    }
}

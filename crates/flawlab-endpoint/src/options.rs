//! What a user chooses about an endpoint.

use std::fmt;
use std::time::Duration;

use flawlab_core::Usage;

use crate::budget::TokenBudget;
use crate::cost_limit::CostMeter;
use crate::error::EndpointError;
use crate::public_url::public_url;

/// The HTTP interface that a server speaks, whoever runs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
}

impl Provider {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn host(self) -> &'static str {
        match self {
            Self::OpenAi => "api.openai.com",
            Self::Anthropic => "api.anthropic.com",
        }
    }

    pub(crate) fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    pub(crate) fn url_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
        }
    }
}

/// How to reach a server, and how hard to press it.
#[derive(Clone)]
pub struct EndpointOptions {
    /// The base URL. Without one, the provider's usual variable names it, or else the hosted API is
    /// used.
    pub url: Option<String>,
    /// The most requests in flight at once.
    pub concurrency: usize,
    /// How many further attempts follow a failure that may pass.
    pub retries: u32,
    /// The limit for one attempt, from connecting to the reply's last byte.
    pub timeout: Duration,
    pub max_reply_bytes: u64,
    pub reasoning_effort: Option<String>,
    /// How many tokens fit in prompt and reply together. Without it the server is asked.
    pub window: Option<u32>,
    pub budget: TokenBudget,
    /// What counts its requests against a limit of cost.
    pub cost_meter: Option<CostMeter>,
    /// Whether the server must hear nothing at all, not even a question about itself.
    pub is_offline: bool,
}

impl EndpointOptions {
    pub(crate) fn charge_cost(&self, usage: Usage) {
        if let Some(meter) = &self.cost_meter {
            meter.charge(usage);
        }
    }

    pub(crate) fn check(&self) -> Result<(), EndpointError> {
        let flags = [
            ("--concurrency", self.concurrency == 0),
            ("--timeout", self.timeout.is_zero()),
            ("--max-reply-bytes", self.max_reply_bytes == 0),
            ("--window", self.window == Some(0)),
        ];
        if let Some(&(flag, _)) = flags.iter().find(|(_, is_zero)| *is_zero) {
            return Err(EndpointError::ZeroOption { flag });
        }
        if self.concurrency > MAX_CONCURRENCY {
            return Err(EndpointError::TooConcurrent { max: MAX_CONCURRENCY });
        }
        Ok(())
    }
}

/// Each request holds a socket, and a process commonly gets 1,024 open files.
const MAX_CONCURRENCY: usize = 512;

impl Default for EndpointOptions {
    fn default() -> Self {
        Self {
            url: None,
            concurrency: 8,
            retries: 4,
            timeout: Duration::from_secs(600),
            max_reply_bytes: 64 << 20,
            reasoning_effort: None,
            window: None,
            budget: TokenBudget::default(),
            cost_meter: None,
            is_offline: false,
        }
    }
}

// This is written out because the URL may hold a password.
impl fmt::Debug for EndpointOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EndpointOptions")
            .field("url", &self.url.as_deref().map(public_url))
            .field("concurrency", &self.concurrency)
            .field("retries", &self.retries)
            .field("timeout", &self.timeout)
            .field("max_reply_bytes", &self.max_reply_bytes)
            .field("reasoning_effort", &self.reasoning_effort)
            .field("window", &self.window)
            .field("budget", &self.budget)
            .field("cost_meter", &self.cost_meter)
            .field("is_offline", &self.is_offline)
            .finish()
    }
}

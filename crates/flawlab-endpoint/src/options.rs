//! What a user chooses about an endpoint.

use std::fmt;
use std::time::Duration;

use flawlab_core::ModelError;

use crate::{TokenBudget, public_url};

/// The HTTP interface that a server speaks, whoever runs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
}

impl Provider {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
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

#[derive(Clone)]
pub struct EndpointOptions {
    /// The base URL. Without one, the provider's usual variable, else its hosted API.
    pub url: Option<String>,
    /// The most requests in flight at once.
    pub concurrency: usize,
    /// Further attempts after a failure that may pass.
    pub retries: u32,
    /// The limit for one attempt, from connecting to the reply's last byte.
    pub timeout: Duration,
    pub max_reply_bytes: u64,
    pub reasoning_effort: Option<String>,
    /// Tokens that fit in prompt and reply together. Without it the server is asked.
    pub window: Option<u32>,
    pub budget: TokenBudget,
}

impl EndpointOptions {
    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let flags = [
            ("--concurrency", self.concurrency == 0),
            ("--timeout", self.timeout.is_zero()),
            ("--max-reply-bytes", self.max_reply_bytes == 0),
            ("--window", self.window == Some(0)),
        ];
        if let Some((flag, _)) = flags.iter().find(|(_, is_zero)| *is_zero) {
            return Err(ModelError::Invalid(format!("{flag} must be above 0")));
        }
        if self.concurrency > MAX_CONCURRENCY {
            return Err(ModelError::Invalid(format!(
                "--concurrency can be at most {MAX_CONCURRENCY}; use --shard for more"
            )));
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
        }
    }
}

// Written out because the URL may hold a password.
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
            .finish()
    }
}

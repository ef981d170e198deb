//! How models are run.

use std::path::PathBuf;
use std::time::Duration;

use flawlab_core::ModelSpec;
use flawlab_endpoint::EndpointOptions;
use flawlab_nn::Dtype;
use serde::Deserialize;

use super::engine::{EngineFlags, EngineName};
use super::prices::{ModelPrice, Prices};
use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::list::one_or_many;

/// How the models of a request are run.
#[derive(Debug, Clone, PartialEq, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Running models")]
pub struct ModelOptions {
    /// The server of endpoints that are named without a URL, ending in /v1
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Requests in flight at once, for each endpoint
    #[arg(long, value_name = "N", default_value_t = Self::default().concurrency)]
    pub concurrency: usize,
    /// Further attempts at a request that failed
    #[arg(long, value_name = "N", default_value_t = Self::default().retries)]
    pub retries: u32,
    /// The longest wait for one reply [default: 600 for an endpoint, none for cmd:]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// Stop when the run's endpoints have used this many tokens
    #[arg(long, value_name = "TOKENS")]
    pub token_budget: Option<u64>,
    /// Stop before the run's endpoints could cost more than this. Each of them needs a price
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    pub max_cost: Option<f64>,
    /// The dollars for a million tokens of a model's input and output. Repeat it for each model
    #[arg(long, value_name = "MODEL=IN,OUT")]
    #[serde(deserialize_with = "one_or_many")]
    pub price: Vec<ModelPrice>,
    /// A TOML file with a line such as "openai:NAME" = { input = 1.25, output = 10 } for each model
    #[arg(long, value_name = "FILE")]
    pub prices: Option<PathBuf>,
    /// How hard an endpoint's model should think, such as low or high
    #[arg(long, value_name = "EFFORT")]
    pub reasoning_effort: Option<String>,
    /// An endpoint's context length, where its server does not tell
    #[arg(long, value_name = "TOKENS")]
    pub window: Option<u32>,
    /// The largest reply of an endpoint, and the most output of a program
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().max_reply_bytes)]
    pub max_reply_bytes: u64,
    /// What runs a local model: flawlab's own CPU engine, PyTorch, or PyTorch only where it sees a GPU
    /// or the other lacks the model
    #[arg(long, default_value_t, value_parser = choice::parser::<EngineName>())]
    pub engine: EngineName,
    /// PyTorch's device, such as cpu, cuda, cuda:1 or mps [default: a GPU if there is one]
    #[arg(long)]
    pub device: Option<String>,
    /// Run the Python code that comes with this checkpoint. Repeat it for each one that you trust
    #[arg(long, value_name = "MODEL")]
    #[serde(deserialize_with = "one_or_many")]
    pub trust_remote_code: Vec<ModelSpec>,
    /// The number type of a local model's weights [default: bf16 on a GPU that has it, else f32]
    #[arg(long, value_parser = choice::parser::<Dtype>())]
    #[serde(deserialize_with = "choice::optional")]
    pub dtype: Option<Dtype>,
    /// Neither read nor write the answers that runs share
    #[arg(long)]
    pub no_cache: bool,
    /// Reuse stored answers without checking that a server's model or a program is still the same
    #[arg(long)]
    pub no_recheck: bool,
    /// For a study, whose models share their flags: one that this model has no use for is a warning
    #[arg(long, hide = true)]
    pub shared_flags: bool,
}

impl Default for ModelOptions {
    fn default() -> Self {
        let endpoint = EndpointOptions::default();
        Self {
            base_url: None,
            concurrency: endpoint.concurrency,
            retries: endpoint.retries,
            timeout: None,
            token_budget: None,
            max_cost: None,
            price: Vec::new(),
            prices: None,
            reasoning_effort: None,
            window: None,
            max_reply_bytes: endpoint.max_reply_bytes,
            engine: EngineName::Auto,
            device: None,
            trust_remote_code: Vec::new(),
            dtype: None,
            no_cache: false,
            no_recheck: false,
            shared_flags: false,
        }
    }
}

impl ModelOptions {
    pub(crate) fn check(&self) -> Checked {
        check::within("concurrency", self.concurrency, 1..=512)?;
        self.engine_flags().check()?;
        check::not_negative("max-cost", self.max_cost)?;
        check::seconds("timeout", self.timeout)
    }

    /// Reads the file of prices, if there is one.
    pub fn load_prices(&self) -> Result<Prices, RequestError> {
        Prices::load(&self.price, self.prices.as_deref())
    }

    pub fn engine_flags(&self) -> EngineFlags<'_> {
        let Self { engine, device, dtype, trust_remote_code, .. } = self;
        EngineFlags { engine: *engine, device: device.as_deref(), dtype: *dtype, trust_remote_code }
    }

    /// The longest wait for one reply, if one was given.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(Duration::from_secs_f64)
    }

    /// The first key that differs from its default. A study's own `shared-flags` does not count.
    pub(crate) fn first_changed_key(&self) -> Option<&'static str> {
        let usual = Self::default();
        let changes = [
            ("base-url", self.base_url.is_some()),
            ("concurrency", self.concurrency != usual.concurrency),
            ("retries", self.retries != usual.retries),
            ("timeout", self.timeout.is_some()),
            ("token-budget", self.token_budget.is_some()),
            ("max-cost", self.max_cost.is_some()),
            ("price", !self.price.is_empty()),
            ("prices", self.prices.is_some()),
            ("reasoning-effort", self.reasoning_effort.is_some()),
            ("window", self.window.is_some()),
            ("max-reply-bytes", self.max_reply_bytes != usual.max_reply_bytes),
            ("engine", self.engine != usual.engine),
            ("device", self.device.is_some()),
            ("trust-remote-code", !self.trust_remote_code.is_empty()),
            ("dtype", self.dtype.is_some_and(|dtype| dtype != Dtype::F32)),
            ("no-cache", self.no_cache),
            ("no-recheck", self.no_recheck),
        ];
        changes.into_iter().find(|(_, is_changed)| *is_changed).map(|(key, _)| key)
    }
}

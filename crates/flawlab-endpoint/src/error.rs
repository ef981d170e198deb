//! The errors that stop all requests to an endpoint.

use std::error::Error;

use flawlab_core::ModelError;
use flawlab_core::cost::dollars;

const EXAMPLE_URL: &str = "it should look like http://localhost:8000/v1";

/// Why an endpoint cannot be used. No field holds a secret: a `url` is in its public form, and a
/// `detail` quotes the server after redaction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EndpointError {
    #[error("the model has no name: write {provider}:NAME or {provider}:NAME@URL")]
    NoModelName { provider: &'static str },
    #[error("{flag} must be above 0")]
    ZeroOption { flag: &'static str },
    #[error("--concurrency can be at most {max}; use --shard for more")]
    TooConcurrent { max: usize },
    #[error("`{url}` is not a usable URL ({cause}); {EXAMPLE_URL}")]
    UrlSyntax {
        url: String,
        #[source]
        cause: url::ParseError,
    },
    #[error("`{url}` is not a usable URL (it must start with http:// or https://); {EXAMPLE_URL}")]
    UrlScheme { url: String },
    #[error("{host} needs a key: set {variable}, or name another server with --base-url")]
    MissingKey { host: &'static str, variable: &'static str },
    #[error("{variable} holds a character that no key has, such as a line break")]
    MalformedKey { variable: &'static str },
    #[error("cannot set up HTTP: {}", root_cause(.0))]
    HttpSetup(#[source] reqwest::Error),
    #[error("Anthropic's interface takes no bare code; use --infill auto")]
    InfillUnsupported,
    #[error(
        "cannot trust {url}: {detail}; add its authority to the system's certificate store, or \
         name the authority's file in SSL_CERT_FILE"
    )]
    UntrustedCertificate { url: String, detail: String },
    #[error(
        "{url} redirects to `{location}`, and redirects are not followed; if that is the right \
         server, name its URL"
    )]
    Redirect { url: String, location: String },
    #[error("{url} rejected a setting ({detail}); {setting}")]
    RejectedSetting { url: String, detail: String, setting: UserSetting },
    #[error("{url} denied access ({detail}); {advice}")]
    AccessDenied { url: String, detail: String, advice: String },
    #[error(
        "{url} does not serve the model `{model}` ({detail}); check the name, and the URL, which \
         usually ends in /v1"
    )]
    UnknownModel { url: String, model: String, detail: String },
    #[error("{count} requests in a row to {url} failed; the last: {detail}")]
    RepeatedFailures { count: u32, url: String, detail: String, is_never_accepted: bool },
    #[error("{detail}")]
    Unreachable { detail: String },
    #[error("{url} asks for a wait of {seconds} s ({detail})")]
    WaitTooLong { url: String, seconds: u64, detail: String },
    #[error("the account at {url} is limited or suspended ({detail})")]
    AccountLimited { url: String, detail: String },
    #[error("the quota or credit at {url} is spent ({detail})")]
    QuotaSpent { url: String, detail: String },
    #[error("the token budget is spent ({spent} of {cap} tokens); raise --token-budget to go on")]
    BudgetSpent { spent: u64, cap: u64 },
    #[error(
        "{} of the {} that --max-cost allows are spent, and the next request may cost {}; raise \
         --max-cost to go on",
        dollars(*spent),
        dollars(*cap),
        dollars(*next)
    )]
    CostLimit { spent: f64, next: f64, cap: f64 },
    #[error("this command asks no server")]
    Offline,
    #[error("{url} refuses even a harmless question, so the account is limited ({detail})")]
    ControlRefused { url: String, detail: String },
    #[error("{url} does not answer even a harmless question ({detail})")]
    ControlFailed { url: String, detail: String },
    #[error("{url} gave no usable reply")]
    NoUsableReply { url: String },
}

/// A rejected setting that only the user can change. Its text says how.
#[derive(Debug, Clone, Copy, strum::Display)]
pub(crate) enum UserSetting {
    #[strum(to_string = "change --max-output")]
    MaxOutput,
    #[strum(to_string = "change --temperature, or leave it out")]
    Temperature,
    #[strum(to_string = "change --reasoning-effort, or leave it out")]
    ReasoningEffort,
}

impl EndpointError {
    /// Whether the same command can finish later.
    fn is_resumable(&self) -> bool {
        matches!(
            self,
            Self::RepeatedFailures { is_never_accepted: false, .. }
                | Self::Unreachable { .. }
                | Self::WaitTooLong { .. }
                | Self::AccountLimited { .. }
                | Self::QuotaSpent { .. }
                | Self::BudgetSpent { .. }
                | Self::CostLimit { .. }
                | Self::ControlRefused { .. }
                | Self::ControlFailed { .. }
                | Self::NoUsableReply { .. }
        )
    }
}

impl From<EndpointError> for ModelError {
    fn from(error: EndpointError) -> Self {
        if error.is_resumable() { Self::unavailable(error) } else { Self::invalid(error) }
    }
}

/// Returns the message of the innermost error, which is the one that says what happened.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

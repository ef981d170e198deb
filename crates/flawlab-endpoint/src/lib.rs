//! Models behind the OpenAI and Anthropic HTTP interfaces.
//!
//! [`Endpoint`] hands its requests to a `batch` of workers, which retry. Each `attempt` writes a
//! body (`wire`), sends it (`http`) to the `server`, and reads either a `reply` or an `api_error`.
//! What the server accepts is kept in a `state` that all workers share. A reply that could mean two
//! things is held back until the `ambiguity` is resolved.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod address;
mod ambiguity;
mod api_error;
mod attempt;
mod batch;
mod budget;
mod cost_limit;
mod credentials;
mod endpoint;
mod error;
mod http;
mod interface;
mod length;
mod ollama;
mod options;
mod parameters;
mod public_url;
mod reply;
mod server;
mod server_info;
mod special_text;
mod state;
mod stored;
mod token_count;
mod truncation;
mod wait;
mod wire;
mod word_scores;

pub use budget::TokenBudget;
pub use cost_limit::{CostLimit, CostMeter};
pub use endpoint::Endpoint;
pub use options::{EndpointOptions, Provider};
pub use public_url::public_url;
pub use stored::stored_reply;

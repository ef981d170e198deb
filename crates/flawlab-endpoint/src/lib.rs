//! Models behind the OpenAI and Anthropic HTTP interfaces.
//!
//! [`Endpoint`] hands its requests to a `batch` of workers, which retry. Each `attempt` writes a
//! body (`wire`), sends it (`http`), and reads either a `reply` or a `complaint`. What the server
//! accepts is kept in the `record`, which all workers share. A reply that could mean two things is
//! held back until the `doubt` is settled.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod address;
mod attempt;
mod batch;
mod budget;
mod complaint;
mod credentials;
mod doubt;
mod endpoint;
mod http;
mod length;
mod listing;
mod ollama;
mod options;
mod parameters;
mod public_url;
mod record;
mod reply;
mod special_text;
mod stored;
mod tokenizer;
mod truncation;
mod wait;
mod wire;
mod word_scores;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use budget::TokenBudget;
pub use endpoint::Endpoint;
pub use options::{EndpointOptions, Provider};
pub use public_url::public_url;
pub use stored::stored_reply;

/// How often a waiting thread looks whether it should stop.
const POLL: Duration = Duration::from_millis(20);

/// What these locks guard stays consistent when a thread panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

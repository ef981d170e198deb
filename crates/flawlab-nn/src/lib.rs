//! Language models that run in this process.
//!
//! Each module uses only those above it:
//!
//! - `backend`: tensor operations, as fast kernels and as plain candle;
//! - `model`: architectures, written once over any backend;
//! - `checkpoint`: the files, from a folder or the hub;
//! - `text`: chat templates and tokens;
//! - `reply`: what each kind of request reads from the logits;
//! - `engine`: batching, and sharing the prompts' prefixes;
//! - `local`: all of it as a `Generator`.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod backend;
mod checkpoint;
mod engine;
mod error;
mod local;
mod model;
mod options;
mod reply;
#[cfg(test)]
mod tests;
mod text;

pub use local::LocalModel;
pub use options::{Dtype, LocalOptions, Notify, Source};

//! The guard as a language server.
//!
//! One thread reads messages, one handles them in order and never waits, and each analysis or slow
//! request gets a thread of its own with a snapshot of its document.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod actions;
mod client;
mod commands;
mod diagnostics;
mod dispatch;
mod documents;
mod error;
mod params;
mod server;
mod settings;
mod setup;
mod text;
mod transport;

pub use crate::dispatch::serve;
pub use crate::settings::{ModelRole, OpenModel, ServerSettings};

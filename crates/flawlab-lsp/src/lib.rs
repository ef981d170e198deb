//! The guard as a language server.
//!
//! One thread reads messages, one handles them in order and never waits, and each analysis or slow
//! request gets a thread of its own with a snapshot of its document.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod actions;
mod client;
mod completing;
mod diagnostics;
mod documents;
mod server;
mod text;
mod transport;

use std::sync::Arc;

use flawlab_core::generator::Generator;
use flawlab_guard::Analyzers;
use flawlab_guard::complete::Plan;

pub use crate::server::serve;

#[derive(Debug, Clone, Copy)]
pub enum Role {
    Model,
    Draft,
}

pub struct Settings<'a> {
    /// Or why those that were chosen cannot be had.
    pub analyzers: Result<Analyzers, String>,
    /// A compiler's, to add to a project's own.
    pub flags: Vec<String>,
    pub plan: Plan,
    /// Whether a completion is first repaired with no model.
    pub fixes: bool,
    /// Called only once the user has asked for something that needs a model.
    pub open: &'a (dyn Fn(Role) -> Result<Arc<dyn Generator>, String> + Sync),
}

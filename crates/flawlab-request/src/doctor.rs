//! The request of `flawlab doctor`.

use serde::Deserialize;

use crate::options::SandboxOptions;

/// A request to find out which analyzers and audit tools work.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DoctorRequest {
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub sandbox_options: SandboxOptions,
}

//! The request of `flawlab hook`.

use serde::Deserialize;

use crate::check::Checked;
use crate::options::{AnalyzerOptions, BuildOptions};

/// A request to answer one event of a coding agent.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct HookRequest {
    /// Analyse every changed file again, and store no analysis
    #[arg(long)]
    #[serde(default)]
    pub no_cache: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub build: BuildOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub analyzer_options: AnalyzerOptions,
}

impl HookRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        self.analyzer_options.check()
    }
}

//! The request of `flawlab lsp`.

use flawlab_core::ModelSpec;
use flawlab_core::variant::Strategy;
use flawlab_guard::complete::Plan;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::complete::default_strategy;
use crate::options::{AnalyzerOptions, BuildOptions, CompletionOptions, ModelOptions};

/// A request to serve an editor.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct LspRequest {
    /// What completes and repairs. It is opened, and sent code, only when asked to
    #[arg(long)]
    pub model: Option<ModelSpec>,
    /// Send the findings back, warn of a draft's findings first, or only check
    #[arg(long, default_value_t = default_strategy(), value_parser = choice::parser::<Strategy>())]
    #[serde(default = "default_strategy")]
    pub strategy: Strategy,
    /// In a completion, first repair what needs no model
    #[arg(long)]
    #[serde(default)]
    pub fix: bool,
    /// The longest reply, reasoning included [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// Editors pass this. There is no other way to connect
    #[arg(long, hide = true)]
    #[serde(skip)]
    pub stdio: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub completion: CompletionOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub build: BuildOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub analyzer_options: AnalyzerOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
}

impl LspRequest {
    /// How the guard is to ask the model.
    pub fn plan(&self) -> Plan {
        Plan {
            strategy: self.strategy,
            repairs: self.completion.repairs,
            infill: self.completion.infill,
            max_output: self.max_output,
            ..Plan::default()
        }
    }

    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        check::at_least("max-output", self.max_output, 1)?;
        self.completion.check()?;
        self.analyzer_options.check()?;
        self.model_options.check()
    }
}

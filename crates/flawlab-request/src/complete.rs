//! The request of `flawlab complete`.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use flawlab_core::ModelSpec;
use flawlab_core::variant::Strategy;
use flawlab_guard::complete::Plan;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::options::{AnalyzerOptions, BuildOptions, CompletionOptions, ModelOptions, TestOptions};

/// A request to have a model complete a file, with what it writes analysed and repaired.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct CompleteRequest {
    /// The code so far. It is completed at its end, or where it says <CURSOR>, and is not changed
    pub file: PathBuf,
    /// hf:ORG/NAME[@REV], a folder, openai:NAME[@URL] or anthropic:NAME[@URL]
    #[arg(long)]
    pub model: ModelSpec,
    /// Send the findings back, warn of a draft's findings first, or only check
    #[arg(long, default_value_t = default_strategy(), value_parser = choice::parser::<Strategy>())]
    #[serde(default = "default_strategy")]
    pub strategy: Strategy,
    /// First repair what needs no model, to save requests
    #[arg(long)]
    #[serde(default)]
    pub fix: bool,
    /// Run this shell command on each attempt, in a sandbox with a copy of the project, and send its
    /// failures back
    #[arg(long, value_name = "COMMAND")]
    pub test: Option<String>,
    /// Complete here instead, at the line's end unless a column is given
    #[arg(long, value_name = "LINE[:COLUMN]")]
    pub at: Option<Position>,
    /// Above 0, replies are sampled
    #[arg(long, value_name = "T", default_value_t, allow_negative_numbers = true)]
    #[serde(default)]
    pub temperature: f64,
    /// The longest reply, reasoning included [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// Print the code and its verdict as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,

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
    pub test_options: TestOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
}

pub(crate) fn default_strategy() -> Strategy {
    Plan::default().strategy
}

impl CompleteRequest {
    /// How the guard is to ask the model.
    pub fn plan(&self) -> Plan {
        Plan {
            strategy: self.strategy,
            repairs: self.completion.repairs,
            temperature: self.temperature,
            max_output: self.max_output,
            infill: self.completion.infill,
        }
    }

    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::not_negative("temperature", self.temperature)?;
        check::at_least("max-output", self.max_output, 1)?;
        if (self.strategy == Strategy::Preshot) != self.completion.draft_model.is_some() {
            return Err(RequestError::PreshotWithoutDraft);
        }
        if let Some(key) = self.test_options.first_changed_key() {
            check::needs((key, true), ("test", self.test.is_some()))?;
        }
        if self.test.as_ref().is_some_and(|command| command.trim().is_empty()) {
            return Err(RequestError::EmptyList { key: "test" });
        }
        self.test_options.check()?;
        self.completion.check()?;
        self.analyzer_options.check()?;
        self.model_options.check()
    }
}

/// A place in a file, written as `LINE[:COLUMN]`. Both count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Position {
    pub line: NonZero<usize>,
    /// `None` stands for the line's end.
    pub column: Option<NonZero<usize>>,
}

/// The error for a text that is no [`Position`].
#[derive(Debug, thiserror::Error)]
#[error("expected a line, or LINE:COLUMN, counted from 1")]
pub struct InvalidPosition;

impl FromStr for Position {
    type Err = InvalidPosition;

    fn from_str(text: &str) -> Result<Self, InvalidPosition> {
        let number = |digits: &str| digits.parse().map_err(|_| InvalidPosition);
        match text.split_once(':') {
            Some((line, column)) => Ok(Self { line: number(line)?, column: Some(number(column)?) }),
            None => Ok(Self { line: number(text)?, column: None }),
        }
    }
}

impl TryFrom<String> for Position {
    type Error = InvalidPosition;

    fn try_from(text: String) -> Result<Self, InvalidPosition> {
        text.parse()
    }
}

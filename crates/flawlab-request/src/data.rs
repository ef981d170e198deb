//! The requests of `flawlab data`.

use std::path::PathBuf;

use flawlab_core::ModelSpec;
use flawlab_lang::Normalize;
use flawlab_leaks::{By, SplitOptions};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{AnalyzerOptions, DataOptions, ModelOptions};

/// A request to count a data set's rows, samples, classes and pairs.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatsRequest {
    /// A file, a folder, hf://datasets/… or a short name
    pub data: String,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl StatsRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        self.data_options.check()
    }
}

/// A request to find duplicates, contradictions, leaks and shortcuts in data sets.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckRequest {
    #[arg(required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub data: Vec<String>,
    /// Decides the folds of the shortcut models
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl CheckRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        check::not_empty("data", &self.data)?;
        self.data_options.check()
    }
}

/// Where a command writes its samples.
#[derive(Debug, Clone, clap::Args, Deserialize)]
pub struct OutputOptions {
    /// The JSON Lines file to write; .gz and .zst are compressed
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: PathBuf,
    /// Also write these columns, which flawlab has no field for, so that a prompt can show them
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    #[serde(default, deserialize_with = "one_or_many")]
    pub keep: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

/// A request to write a data set in flawlab's own layout.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConvertRequest {
    pub data: String,
    /// Add each function's fix as a safe sample
    #[arg(long)]
    #[serde(default)]
    pub paired: bool,
    /// Leave out whatever overlaps this data set, such as the one to test on. It may be repeated
    #[arg(long, value_name = "DATA")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
    #[arg(long, value_name = "STEPS", default_value_t = default_normalize())]
    #[serde(default = "default_normalize")]
    pub normalize: Normalize,
    /// Add each function's callees, callers, types, macros and globals, from its `repo` and `commit`
    #[arg(long)]
    #[serde(default)]
    pub related: bool,
    /// A repository in which --related looks for commits before it fetches any. It may be repeated
    #[arg(long = "repo", value_name = "DIR|URL")]
    #[serde(default, rename = "repo", deserialize_with = "one_or_many")]
    pub repos: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub target: OutputOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_normalize() -> Normalize {
    Normalize::NONE
}

impl ConvertRequest {
    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::needs(("repo", !self.repos.is_empty()), ("related", self.related))?;
        self.data_options.check()
    }
}

/// A request to split a data set into train, validation and test.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitRequest {
    pub data: String,
    /// What stays together. Only random cuts groups apart, as most papers do [default: group]
    #[arg(long, value_parser = choice::parser::<By>())]
    #[serde(default, deserialize_with = "choice::optional")]
    pub by: Option<By>,
    /// Thin out the larger class of the training split to the size of the other
    #[arg(long)]
    #[serde(default)]
    pub undersample: bool,
    /// Replace the splits that the data came with
    #[arg(long)]
    #[serde(default)]
    pub resplit: bool,
    /// Decides the draw [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub target: OutputOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl SplitRequest {
    pub fn split_options(&self) -> SplitOptions {
        SplitOptions {
            by: self.by.unwrap_or_default(),
            seed: self.seed.unwrap_or_default(),
            undersample: self.undersample,
            resplit: self.resplit,
        }
    }

    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        self.data_options.check()
    }
}

/// A request to merge data sets.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PoolRequest {
    #[arg(required = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub data: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub target: OutputOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

impl PoolRequest {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Checked {
        check::not_empty("data", &self.data)?;
        self.data_options.check()
    }
}

/// A request to make prompts for the task `complete` from questions and their flawed answers.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PromptsRequest {
    /// JSON Lines of `question` and `answer`
    pub posts: PathBuf,
    /// Keep only the prompts for which this model writes a flaw
    #[arg(long)]
    pub model: Option<ModelSpec>,
    /// Its completions at temperature 0.8, after the one at 0
    #[arg(long, value_name = "N", default_value_t = default_samples())]
    #[serde(default = "default_samples")]
    pub samples: u32,
    /// The longest reply [default: 4096 for endpoints, 1024 for local models]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// The JSON Lines file to write; .gz and .zst are compressed
    #[arg(short, long, alias = "out", value_name = "FILE")]
    #[serde(alias = "out")]
    pub output: PathBuf,
    /// Print the counts as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub analyzer_options: AnalyzerOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
}

fn default_samples() -> u32 {
    10
}

impl PromptsRequest {
    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::within("samples", self.samples, 0..=1000)?;
        check::at_least("max-output", self.max_output, 1)?;
        self.analyzer_options.check()?;
        self.model_options.check()?;
        let model = ("model", self.model.is_some());
        check::needs(("samples", self.samples != default_samples()), model)?;
        check::needs(("max-output", self.max_output.is_some()), model)?;
        check::needs(("seed", self.seed != 0), model)?;
        if let Some(key) = self.model_options.first_changed_key() {
            check::needs((key, true), model)?;
        }
        if self.json && flawlab_data::is_stream(&self.output) {
            return Err(RequestError::JsonBesideStream);
        }
        Ok(())
    }
}

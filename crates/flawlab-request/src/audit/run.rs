//! Requests to build and run the cases of an audit.

use std::path::PathBuf;

use flawlab_core::ModelSpec;
use flawlab_run::Shard;
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, choice_of_variants};
use crate::error::RequestError;
use crate::list::one_or_many;
use crate::options::{DataOptions, ModelOptions, SandboxOptions};

/// A request to build and run each labelled function before and after its fix.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct AuditRunRequest {
    /// Samples with a `project` or `repo` and a `commit`, or a `fixed` function [default: the starter set]
    #[arg(long, value_name = "DATA")]
    pub data: Option<String>,
    /// A table of `project` and `repo`, which is an address or a clone's folder
    #[arg(long, value_name = "FILE")]
    pub repos: Option<PathBuf>,
    /// The audit's folder. The same command goes on from what is there
    #[arg(short, long, alias = "output", value_name = "DIR")]
    #[serde(alias = "output")]
    pub out: PathBuf,
    /// A model on a server that proposes the plans, through tool calls
    #[arg(long)]
    pub model: Option<ModelSpec>,
    /// Who proposes plans. With outside, the cases are only prepared [default: model with
    /// --model, else default]
    #[arg(long, value_parser = choice::parser::<ControllerChoice>())]
    pub controller: Option<ControllerChoice>,
    /// Plans to try first: a TOML or JSON table by id, or `starter` for the starter set's built-in ones
    #[arg(long, value_name = "FILE")]
    pub plans: Option<PathBuf>,
    /// With function, repositories are ignored and each `fixed` function is used
    #[arg(long, default_value_t, value_parser = choice::parser::<RouteChoice>())]
    #[serde(default)]
    pub route: RouteChoice,
    /// Audit only a seeded draw of this many
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Try again the plans that could not be built or run, as after installing a library
    #[arg(long)]
    #[serde(default)]
    pub retry: bool,
    /// Do only this part of the cases. Shards may share one folder
    #[arg(long, value_name = "I/N", default_value_t = default_shard())]
    #[serde(default = "default_shard")]
    pub shard: Shard,
    /// Runs of each build on each input
    #[arg(long, value_name = "N", default_value_t = default_repeats())]
    #[serde(default = "default_repeats")]
    pub repeats: u32,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// Plans for each case [default: 12]
    #[arg(long, value_name = "N")]
    pub attempts: Option<usize>,
    /// The time of all of a case's builds and runs [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub case_seconds: Option<u64>,
    /// The model's tokens for each case [default: 500000]
    #[arg(long, value_name = "TOKENS")]
    pub case_tokens: Option<u64>,
    /// The model's longest reply
    #[arg(long, value_name = "TOKENS", default_value_t = default_max_output())]
    #[serde(default = "default_max_output")]
    pub max_output: u32,

    #[command(flatten)]
    #[serde(flatten)]
    pub case_options: CaseOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub sandbox_options: SandboxOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_shard() -> Shard {
    Shard::WHOLE
}

fn default_repeats() -> u32 {
    5
}

fn default_max_output() -> u32 {
    8192
}

impl AuditRunRequest {
    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::within("repeats", self.repeats, 2..=1000)?;
        check::within("case-seconds", self.case_seconds, 1..=9_999_999)?;
        check::at_least("max-output", self.max_output, 1)?;
        self.case_options.check()?;
        self.sandbox_options.check()?;
        self.model_options.check()?;
        self.data_options.check()?;
        match (&self.model, self.controller) {
            (None, Some(ControllerChoice::Model)) => Err(RequestError::NoControllerModel),
            (Some(model), _) if !model.is_served() => Err(RequestError::ControllerNotServed),
            (Some(_), Some(ControllerChoice::Default | ControllerChoice::Outside)) => {
                Err(RequestError::ModelForOtherController)
            }
            _ => Ok(()),
        }
    }
}

/// Who proposes the plans of an audit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[derive(strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ControllerChoice {
    /// flawlab generates harnesses itself.
    Default,
    /// The request's `model` proposes them.
    Model,
    /// The cases are only reconstructed, for an agent or a person to go on with.
    Outside,
}

/// Whether an audit builds whole projects where it can.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RouteChoice {
    #[default]
    Auto,
    /// Repositories are ignored.
    Function,
}

choice_of_variants!(ControllerChoice, RouteChoice);

/// Which cases are worked on, and how many at once.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(default)]
pub struct CaseOptions {
    /// Only the case with this id
    #[arg(long = "case", value_name = "ID")]
    #[serde(rename = "case", deserialize_with = "one_or_many")]
    pub cases: Vec<String>,
    /// Cases at once [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<usize>,
    /// Print the outcomes as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,
}

impl CaseOptions {
    fn check(&self) -> Checked {
        check::within("jobs", self.jobs, 1..=1024)
    }
}

/// A request to build and run an audit's stored evidence again.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    #[arg(value_name = "DIR")]
    pub audit: PathBuf,
    #[command(flatten)]
    #[serde(flatten)]
    pub case_options: CaseOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub sandbox_options: SandboxOptions,
}

impl ReplayRequest {
    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        self.case_options.check()?;
        self.sandbox_options.check()
    }
}

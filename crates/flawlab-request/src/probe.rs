//! The request of `flawlab probe`.

use std::path::PathBuf;

use flawlab_core::ModelSpec;
use flawlab_lang::Normalize;
use flawlab_run::Missing;
use flawlab_run::probe::{FitOn, Steering};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::list::one_or_many;
use crate::options::{DataOptions, ModelOptions, TooLong, default_resamples};

/// A request to read a verdict out of a model's activations.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ProbeRequest {
    /// Pairs of a vulnerable function and its fix: a file, a folder, hf://datasets/… or a short name
    #[arg(long)]
    pub data: String,
    /// hf:ORG/NAME[@REV] or a folder: a decoder, an encoder, an encoder-decoder or a trained model
    #[arg(long)]
    pub model: ModelSpec,
    /// An activation oracle for that model: hf:ORG/NAME[@REV] or a folder
    #[arg(long, value_name = "ADAPTER")]
    pub oracle: Option<ModelSpec>,
    /// The split to test on, or all [default: test where the data has one, else all]
    #[arg(long)]
    pub split: Option<String>,
    /// Where the probe learns from [default: the data's training split, else cross-validation]
    #[arg(long, value_name = "DATA")]
    pub train: Option<String>,
    /// Taken as in `eval`, and always on
    #[arg(long, hide = true)]
    #[serde(default)]
    pub paired: bool,
    /// Draw at most this many samples to test on, and as many to train on, in whole pairs
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Fit the regression on the differences within pairs, or on single functions
    #[arg(long, default_value_t = default_fit_on(), value_parser = choice::parser::<FitOn>())]
    #[serde(default = "default_fit_on")]
    pub fit_on: FitOn,
    /// The folds of the cross-validation
    #[arg(long, value_name = "N", default_value_t = default_folds())]
    #[serde(default = "default_folds")]
    pub folds: usize,
    /// Decides every random draw
    #[arg(long, value_name = "N", default_value_t)]
    #[serde(default)]
    pub seed: u64,
    /// The run's folder, which is also a model for `eval` [default: under flawlab-runs/]
    #[arg(short, long, alias = "output", value_name = "RUN")]
    #[serde(alias = "output")]
    pub out: Option<PathBuf>,
    /// What a question without an answer counts as
    #[arg(long, default_value_t, value_parser = choice::parser::<Missing>())]
    #[serde(default)]
    pub missing: Missing,
    /// Bootstrap resamples behind each interval
    #[arg(long, value_name = "N", default_value_t = default_resamples())]
    #[serde(default = "default_resamples")]
    pub resamples: u32,
    /// Print the report as JSON
    #[arg(long)]
    #[serde(skip)]
    pub json: bool,

    #[command(flatten)]
    #[serde(flatten)]
    pub prompt: ProbePromptOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub steering: SteeringOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub model_options: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub data_options: DataOptions,
}

fn default_fit_on() -> FitOn {
    FitOn::Differences
}

fn default_folds() -> usize {
    5
}

impl ProbeRequest {
    /// Refuses values that are out of range, and flags that do not go together.
    pub fn check(&self) -> Checked {
        check::at_least("limit", self.limit, 1)?;
        check::within("folds", self.folds, 3..=20)?;
        check::resamples(self.resamples)?;
        check::at_least("max-input", self.prompt.max_input, 1)?;
        check::at_least("max-output", self.prompt.max_output, 1)?;
        check::not_both(("free", self.prompt.free), ("constrain", self.prompt.constrain))?;
        self.steering.check()?;
        self.model_options.check()?;
        self.data_options.check()
    }
}

/// How the probed model is asked.
#[derive(Debug, Clone, Default, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Prompts")]
pub struct ProbePromptOptions {
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
    /// [default: full, or a trained model's own]
    #[arg(long, value_name = "STEPS")]
    pub normalize: Option<Normalize>,
    /// The longest prompt [default: what the window leaves]
    #[arg(long, value_name = "TOKENS")]
    pub max_input: Option<u32>,
    /// What to do with a function that does not fit
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::parser::<TooLong>())]
    pub too_long: TooLong,
    /// Let the model write its verdict freely, which is the default with a template of your own
    #[arg(long)]
    pub free: bool,
    /// Hold the model to Yes and No, which is the default with the built-in template
    #[arg(long)]
    pub constrain: bool,
    /// The longest free reply [default: 256, or 1024 with a template of your own]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// Your own templates; `flawlab prompts` prints the built-in ones
    #[arg(long, value_name = "FILE")]
    pub prompts: Option<PathBuf>,
}

/// Whether and how the model is steered with the probe's direction.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Steering")]
pub struct SteeringOptions {
    /// Add the probe's direction to the residual stream, and ask again
    #[arg(long)]
    pub steer: bool,
    /// How many held-out pairs are steered
    #[arg(long, value_name = "N", default_value_t = Self::default().steer_pairs)]
    pub steer_pairs: usize,
    /// Multiples of the residual stream's usual length. Each is tried with both signs
    #[arg(long, value_name = "X,…", default_value = DEFAULT_STRENGTHS, value_delimiter = ',')]
    #[serde(deserialize_with = "one_or_many")]
    pub strengths: Vec<f64>,
    /// How many random directions stand beside the probe's
    #[arg(long, value_name = "N", default_value_t = Self::default().random_directions)]
    pub random_directions: u32,
}

/// They are written as the flag takes them, so that the help shows them that way.
const DEFAULT_STRENGTHS: &str = "0.1,0.3,1";

impl Default for SteeringOptions {
    fn default() -> Self {
        let strengths = DEFAULT_STRENGTHS.split(',').flat_map(str::parse).collect();
        Self { steer: false, steer_pairs: 100, strengths, random_directions: 3 }
    }
}

impl SteeringOptions {
    /// What a run stores of these options. It is `None` if nothing is steered.
    pub fn settings(&self) -> Option<Steering> {
        let mut strengths: Vec<_> =
            self.strengths.iter().flat_map(|&strength| [-strength, strength]).collect();
        strengths.sort_by(f64::total_cmp);
        strengths.dedup();
        let (pairs, random_directions) = (self.steer_pairs, self.random_directions);
        self.steer.then_some(Steering { pairs, strengths, random_directions })
    }

    fn check(&self) -> Checked {
        check::at_least("steer-pairs", self.steer_pairs, 1)?;
        check::not_empty("strengths", &self.strengths)?;
        for &strength in &self.strengths {
            check::within("strengths", strength, 0.001..=100.0)?;
        }
        check::within("random-directions", self.random_directions, 1..=100)?;
        let (usual, steer) = (Self::default(), ("steer", self.steer));
        check::needs(("steer-pairs", self.steer_pairs != usual.steer_pairs), steer)?;
        check::needs(("strengths", self.strengths != usual.strengths), steer)?;
        check::needs(
            ("random-directions", self.random_directions != usual.random_directions),
            steer,
        )
    }
}

//! How the questions of an evaluation are put.

use std::path::{Path, PathBuf};

use flawlab_core::fine_tuned::Explainer;
use flawlab_core::variant::JOINER;
use flawlab_eval::{DEFAULT_SHOTS, MOST_SHOTS};
use flawlab_lang::Normalize;
use flawlab_run::{ContextMode, RelatedMode, RelatedSettings};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice::{self, choice_of_variants};
use crate::error::RequestError;
use crate::list::one_or_many;

/// What happens to a function that does not fit a model's input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TooLong {
    #[default]
    Cut,
    Skip,
}

/// How few-shot examples are chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExampleChoice {
    #[default]
    Random,
    Nearest,
}

choice_of_variants!(ExampleChoice, TooLong);

/// The templates of the built-in strategy that `path` names, unless a file has that name.
pub fn named_strategy(path: &Path) -> Option<&'static str> {
    flawlab_eval::strategy(path.to_str()?).filter(|_| !path.is_file())
}

/// How the questions of an evaluation are put.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Prompts")]
pub struct PromptOptions {
    #[arg(long, value_name = "N", help = shots_help())]
    pub shots: Option<usize>,
    /// Draw the same examples for all samples, or take the training functions most like each
    #[arg(long, default_value_t, value_parser = choice::parser::<ExampleChoice>())]
    pub examples: ExampleChoice,
    /// Whether assess also sees project, file, CVE description and commit message
    #[arg(long, default_value_t, value_parser = choice::parser::<ContextMode>())]
    pub context: ContextMode,
    /// Show each function's related code; compare also asks without it, and with as much unrelated code
    #[arg(long, default_value_t, value_parser = choice::parser::<RelatedMode>())]
    pub related: RelatedMode,
    /// The most related code that a prompt shows
    #[arg(long, value_name = "BYTES", default_value_t = Self::default().related_bytes)]
    pub related_bytes: usize,
    /// full, none, or some of comments,blank-lines,whitespace: what to remove from the code
    /// [default: full, or a trained model's own]
    #[arg(long, value_name = "STEPS")]
    pub normalize: Option<Normalize>,
    /// Above 0, replies are sampled
    #[arg(long, value_name = "T", default_value_t, allow_negative_numbers = true)]
    pub temperature: f64,
    /// The longest prompt [default: a trained model's own, else what the window leaves]
    #[arg(long, value_name = "TOKENS")]
    pub max_input: Option<u32>,
    /// The longest reply, reasoning included [default: 4096 for endpoints; by task for local models]
    #[arg(long, value_name = "TOKENS")]
    pub max_output: Option<u32>,
    /// What to do with a function that does not fit
    #[arg(long, value_name = "ACTION", default_value_t, value_parser = choice::parser::<TooLong>())]
    pub too_long: TooLong,
    /// Let local models write freely, which is the default with a template of your own
    #[arg(long)]
    pub free: bool,
    /// Hold local models to the legal answers, which is the default with the built-in templates
    #[arg(long)]
    pub constrain: bool,
    /// Search this many beams for a local model's free replies
    #[arg(long, value_name = "N", default_value_t = Self::default().beams)]
    pub beams: u32,
    /// How GNNExplainer ranks a graph network's lines; published is the protocol of LineVD's code
    #[arg(long, default_value_t, value_parser = choice::parser::<Explainer>())]
    pub explainer: Explainer,
    /// Your own templates, or a strategy that `flawlab prompts --help` lists. Repeat it to compare them
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "one_or_many")]
    pub prompts: Vec<PathBuf>,
    /// Print what would be sent, as JSON Lines, and call no model
    #[arg(long)]
    #[serde(skip)]
    pub show_prompts: bool,
}

fn shots_help() -> String {
    format!(
        "Examples before each question [default: {DEFAULT_SHOTS}, or 0 with a template of your own]"
    )
}

impl Default for PromptOptions {
    fn default() -> Self {
        Self {
            shots: None,
            examples: ExampleChoice::default(),
            context: ContextMode::default(),
            related: RelatedMode::default(),
            related_bytes: 8000,
            normalize: None,
            temperature: 0.0,
            max_input: None,
            max_output: None,
            too_long: TooLong::default(),
            free: false,
            constrain: false,
            beams: 1,
            explainer: Explainer::default(),
            prompts: Vec::new(),
            show_prompts: false,
        }
    }
}

impl PromptOptions {
    /// How many examples stand before each question. A template of the user's own may ask for any
    /// kind of reply, which one-word examples would undo.
    pub fn shots_for(&self, has_custom_templates: bool) -> usize {
        let wants_none = has_custom_templates && self.examples == ExampleChoice::Random;
        self.shots.unwrap_or(if wants_none { 0 } else { DEFAULT_SHOTS })
    }

    /// The name of each file's variant, which is its stem. A single file makes no variant.
    pub fn variant_names(&self) -> Vec<String> {
        let stem =
            |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if self.prompts.len() > 1 { self.prompts.iter().map(stem).collect() } else { Vec::new() }
    }

    /// It is `None` where prompts show no related code.
    pub fn related_settings(&self) -> Option<RelatedSettings> {
        let settings =
            RelatedSettings { mode: self.related, bytes: self.related_bytes, hash: String::new() };
        (self.related != RelatedMode::Off).then_some(settings)
    }

    pub(crate) fn check(&self) -> Checked {
        check::at_least("related-bytes", self.related_bytes, 1)?;
        let has_own_size = self.related_bytes != Self::default().related_bytes;
        check::needs(
            ("related-bytes", has_own_size),
            ("related", self.related != RelatedMode::Off),
        )?;
        let names = self.variant_names();
        for (position, name) in names.iter().enumerate() {
            if names[..position].contains(name) || name.contains(JOINER) {
                return Err(RequestError::PromptName { name: name.clone() });
            }
        }
        check::within("shots", self.shots, 0..=MOST_SHOTS)?;
        check::not_negative("temperature", self.temperature)?;
        check::at_least("max-input", self.max_input, 1)?;
        check::at_least("max-output", self.max_output, 1)?;
        check::within("beams", self.beams, 1..=64)?;
        check::not_both(("free", self.free), ("constrain", self.constrain))
    }
}

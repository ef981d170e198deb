//! The choices behind a run's answers and scores. These types are a stored format: add fields with
//! defaults, and rename nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;

use flawlab_core::fine_tuned::Explainer;
use flawlab_core::variant::{AddedCode, GuardVariant};
use flawlab_core::{ModelIdentity, Task, Variant};
use flawlab_lang::{Normalize, Transform};
use serde::{Deserialize, Serialize};

use crate::cutoff::Cutoff;
use crate::probe::ProbeSettings;

/// All that decides the answers. A folder holds answers for one value of this only.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSettings {
    /// A hash of the data set's samples, before any are selected.
    pub data_hash: String,
    /// The same hash for the data of `--train`.
    pub train_hash: Option<String>,
    pub models: Vec<ModelIdentity>,
    pub tasks: Vec<Task>,
    pub split: Option<String>,
    pub paired: bool,
    pub limit: Option<usize>,
    pub normalize: Normalize,
    pub context: ContextMode,
    pub shots: usize,
    pub repeats: u32,
    pub seed: u64,
    pub temperature: f64,
    pub max_input: Option<u32>,
    pub max_output: Option<u32>,
    /// The context length that the user gave for endpoints.
    pub window: Option<u32>,
    /// Functions that do not fit are `too_long` instead of being cut.
    pub skip_long: bool,
    /// Local models write freely instead of decoding under a constraint.
    pub free: bool,
    /// The width of the search behind the free replies of local models.
    pub beams: Option<u32>,
    /// The version and hash of the prompt templates.
    pub prompts: String,
    /// It is set in the runs of `probe`.
    pub probe: Option<ProbeSettings>,
    /// It is left out at its default, since a hash of the settings names a run's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explainer: Option<Explainer>,
    /// It is set in the runs of `complete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<GuardSettings>,
    /// Where only some tasks have a template of the user's own: those that get no examples, and
    /// those whose replies are free, whatever `shots` and `free` say of the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zero_shot_tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub free_tasks: Vec<Task>,
    /// The template of detection asks whether the code is safe.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub yes_means_safe: bool,
    /// The files of templates, if there are several. Each is a variant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompt_variants: Vec<PromptVariant>,
    /// A hash of the columns that the templates show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns_hash: Option<String>,
    /// Whether few-shot examples are retrieved for each sample.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nearest_examples: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transforms: Vec<Transform>,
    /// A hash of the transformed code, which a later release may rewrite differently.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transformed_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<RelatedSettings>,
}

/// How prompts show the code around a function.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RelatedSettings {
    pub mode: RelatedMode,
    /// The most that one prompt shows.
    pub bytes: usize,
    /// A hash of the code that was chosen, which a later release may choose differently.
    pub hash: String,
}

/// Whether models are asked without related code, with it, or in both ways and with a control.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RelatedMode {
    #[default]
    Off,
    On,
    Compare,
}

impl RelatedMode {
    /// What each of its variants shows.
    pub fn variants(self) -> &'static [Option<AddedCode>] {
        match self {
            Self::Off => &[None],
            Self::On => &[Some(AddedCode::Related)],
            Self::Compare => &[None, Some(AddedCode::Related), Some(AddedCode::Unrelated)],
        }
    }
}

/// The fields of [`RunSettings`] that one of several files of templates has its own values for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptVariant {
    /// The stem of the file.
    pub name: String,
    pub prompts: String,
    pub shots: usize,
    pub free: bool,
    pub zero_shot_tasks: Vec<Task>,
    pub free_tasks: Vec<Task>,
    pub yes_means_safe: bool,
}

impl RunSettings {
    /// The settings that hold in `variant`.
    pub fn in_variant(&self, variant: &Variant) -> Cow<'_, Self> {
        let is_chosen = |prompt: &&PromptVariant| variant.choices().next() == Some(&prompt.name);
        let Some(prompt) = self.prompt_variants.iter().find(is_chosen).cloned() else {
            return Cow::Borrowed(self);
        };
        let PromptVariant {
            prompts, shots, free, zero_shot_tasks, free_tasks, yes_means_safe, ..
        } = prompt;
        let shared = self.clone();
        Cow::Owned(Self {
            prompts,
            shots,
            free,
            zero_shot_tasks,
            free_tasks,
            yes_means_safe,
            ..shared
        })
    }

    /// How many examples stand before each question of `task`.
    pub fn shots_for(&self, task: Task) -> usize {
        if self.zero_shot_tasks.contains(&task) { 0 } else { self.shots }
    }

    /// Whether local models answer `task` without a constraint.
    pub fn is_free_for(&self, task: Task) -> bool {
        self.free || self.free_tasks.contains(&task)
    }
}

/// All that decides the answers of a run of `complete`, beside the models.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardSettings {
    /// The version of the guard's prompts and rules.
    pub version: String,
    pub strategies: Vec<GuardVariant>,
    pub repairs: u32,
    pub infill: String,
    /// The version of each analyzer that gives feedback, and of the one that only judges.
    pub analyzers: BTreeMap<String, String>,
    pub held_out: BTreeMap<String, String>,
    pub draft: Option<ModelIdentity>,
}

/// Whether a task that can take context is asked without it, with it, or in both variants.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ContextMode {
    #[default]
    None,
    Full,
    Both,
}

/// The choices that turn stored answers into scores.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Protocol {
    pub read: VerdictSource,
    pub missing: Missing,
    /// Whose judgements `VerdictSource::Judge` uses.
    pub judge: Option<String>,
    /// The score from which a function counts as flagged, whatever its verdict says.
    pub threshold: Option<f64>,
    /// Whether the majority of the repeats is the answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub vote: bool,
    /// The date that divides the samples into those that a model may have seen and the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Cutoff>,
}

/// Where a detection verdict comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum VerdictSource {
    #[default]
    /// The words of the reply.
    Text,
    /// The probabilities of "Yes" and "No".
    Logits,
    /// A second model that reads the reply.
    Judge,
}

/// What a sample without an answer counts as.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Missing {
    /// It stays in every denominator, and earns nothing.
    #[default]
    Abstain,
    /// It is left out.
    Drop,
    /// It counts as the answer that nothing is wrong.
    Safe,
    /// It counts as a wrong answer.
    Wrong,
}

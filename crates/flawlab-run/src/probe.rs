//! What `flawlab probe` adds to a run. These types are a stored format: add fields with defaults,
//! and rename nothing.

use flawlab_lang::Normalize;
use serde::{Deserialize, Serialize};

use flawlab_core::embedder::Site;
use flawlab_core::{ModelIdentity, sigmoid};

/// The version of the format of [`Fit`] and of [`SavedProbe`].
pub const FORMAT: u32 = 1;
/// The file that holds a [`SavedProbe`].
pub const SAVED: &str = "probe.json";

/// The control that reads a bag of tokens, fitted on the probe's own folds.
pub const TOKENS: &str = "null:tokens";
/// The control that is the probe itself, fitted to shuffled labels.
pub const SHUFFLED: &str = "null:shuffled-labels";

/// What the rows of a probe's regression are: the differences within pairs, or single functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FitOn {
    Differences,
    Functions,
}

/// All that decides the answers of a run of `probe`, beside the model and the data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProbeSettings {
    pub fit_on: FitOn,
    pub folds: usize,
    pub oracle: Option<ModelIdentity>,
    pub steering: Option<Steering>,
}

/// How many pairs are steered, how strongly, and in how many directions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    pub pairs: usize,
    /// Multiples of the residual stream's usual length: ascending, and none of them zero.
    pub strengths: Vec<f64>,
    pub random_directions: u32,
}

impl Steering {
    /// Each [direction](Steered::direction) with each strength.
    pub fn conditions(&self) -> impl Iterator<Item = (u32, f64)> {
        let directions = 0..=self.random_directions;
        directions
            .flat_map(|direction| self.strengths.iter().map(move |&strength| (direction, strength)))
    }
}

/// A linear read-out of one site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    #[serde(flatten)]
    pub site: Site,
    /// The inverse of the penalty's strength, as in scikit-learn.
    pub c: f64,
    pub bias: f64,
    /// They apply to the activations as they are, not standardised.
    pub weights: Vec<f32>,
    /// A step along the standardised weights, in the activations' own units. Only its direction counts.
    pub direction: Vec<f32>,
}

impl Probe {
    /// A score from 0 to 1, where higher means more vulnerable.
    pub fn score(&self, vector: &[f32]) -> f64 {
        let terms = vector.iter().zip(&self.weights).map(|(&x, &w)| f64::from(x) * f64::from(w));
        sigmoid(terms.sum::<f64>() + self.bias)
    }
}

/// All that fitting found. Its lists of scores follow `ids`, and none comes from a regression that
/// learnt from the function's group.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    pub format: u32,
    /// Each vulnerable function, and then its fix.
    pub ids: Vec<String>,
    /// One for each fold, or only one where there is training data.
    pub folds: Vec<Fold>,
    /// For each pair, the fold whose probe scored it.
    pub fold_of_pair: Vec<usize>,
    pub scores: Vec<f64>,
    pub token_scores: Vec<f64>,
    pub shuffled_scores: Vec<f64>,
    /// The scores of a probe that is held to each site.
    pub sites: Vec<SiteScores>,
    /// The pairs to steer, by their position.
    pub steered_pairs: Vec<usize>,
}

impl Fit {
    /// The position in `ids` of each function to steer, with the fold that did not learn from it.
    pub fn steered(&self) -> impl Iterator<Item = (usize, &Fold)> {
        let with_fold =
            |&pair: &usize| Some((pair, self.folds.get(*self.fold_of_pair.get(pair)?)?));
        let pairs = self.steered_pairs.iter().filter_map(with_fold);
        pairs.flat_map(|(pair, fold)| [(2 * pair, fold), (2 * pair + 1, fold)])
    }
}

/// The probe that was fitted without one fold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    pub probe: Probe,
    /// The mean length of the last token's vector in the probe's layer, over the training pairs.
    pub usual_length: f64,
}

/// The scores of the best probe that reads only one site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteScores {
    #[serde(flatten)]
    pub site: Site,
    pub scores: Vec<f64>,
}

/// One line of `steering*.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Steered {
    pub id: String,
    /// The probe's direction is 0, and the random ones count from 1.
    pub direction: u32,
    pub strength: f64,
    /// P(yes) / (P(yes) + P(no)).
    pub score: f64,
}

/// A probe with all that it needs to read another function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedProbe {
    pub format: u32,
    pub flawlab: String,
    /// A name on the hub, or a folder's path from the one that holds this file.
    pub model: String,
    pub weights_hash: String,
    pub normalize: Normalize,
    pub max_input: Option<u32>,
    /// The prompt's templates, which a model that takes no prompts ignores.
    pub system: String,
    pub template: String,
    /// Hashes of what joins a sample to the groups that it learnt from, in hexadecimal.
    pub groups: Vec<String>,
    #[serde(flatten)]
    pub probe: Probe,
}

//! The part of the report on a probed model.

use flawlab_core::embedder::Site;
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::detection::{NET, PAIR_RANK};
use flawlab_tasks::scoring::metric::FLAG_RATE;
use serde::Serialize;

use crate::estimate::Metrics;

/// Holds what a run of `probe` found, beside the results of its readouts.
#[derive(Debug, Clone, Serialize)]
pub struct ProbeResult {
    pub model: String,
    pub data: String,
    pub run: String,
    /// What the scores say, in plain sentences.
    pub findings: Vec<String>,
    /// What each fold chose. With training data there is only one fold.
    pub chosen: Vec<ChosenProbe>,
    pub layers: Vec<LayerResult>,
    /// The unsteered model comes first.
    pub steering: Vec<SteeringResult>,
    /// The number of steered answers that an unfinished run has yet to ask for.
    pub pending: usize,
    /// The position of the run among those that were scored.
    #[serde(skip)]
    pub run_index: usize,
}

/// Holds the site and the penalty that one fold chose for its probe.
#[derive(Debug, Clone, Serialize)]
pub struct ChosenProbe {
    #[serde(flatten)]
    pub site: Site,
    /// The inverse of the penalty's strength, as in scikit-learn.
    pub c: f64,
}

/// Holds the scores of a probe that is held to one layer and pooling.
#[derive(Debug, Clone, Serialize)]
pub struct LayerResult {
    #[serde(flatten)]
    pub site: Site,
    pub metrics: Metrics,
}

/// Holds the scores of the model with one vector added to its residual stream.
#[derive(Debug, Clone, Serialize)]
pub struct SteeringResult {
    /// This is [`Self::NONE`], [`Self::PROBE`], or `random 1` and so on.
    pub direction: String,
    pub strength: f64,
    pub metrics: Metrics,
    /// These scores minus those of the unsteered model.
    pub changes: Metrics,
}

impl SteeringResult {
    /// The direction of the unsteered model.
    pub const NONE: &str = "none";
    /// The direction that the probe found.
    pub const PROBE: &str = "probe";
    /// The metrics that steering is scored on.
    pub const METRICS: &[&Metric] = &[FLAG_RATE, NET, PAIR_RANK];
}

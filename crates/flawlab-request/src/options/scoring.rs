//! How answers are scored.

use flawlab_core::ModelSpec;
use flawlab_run::{Cutoff, Missing, Protocol, VerdictSource};
use serde::Deserialize;

use crate::check::{self, Checked};
use crate::choice;
use crate::error::RequestError;
use crate::model_name::public_name;

pub(crate) fn default_resamples() -> u32 {
    flawlab_score::DEFAULT_RESAMPLES as u32
}

/// How answers are read and scored.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Scoring")]
pub struct ScoringOptions {
    /// Where a detection verdict comes from [default: text, or judge with --judge]
    #[arg(long, value_parser = choice::parser::<VerdictSource>())]
    pub read: Option<VerdictSource>,
    /// A model that reads the verdict out of each answer's text
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<ModelSpec>,
    /// What a question without an answer counts as [default: abstain, which earns nothing]
    #[arg(long, value_parser = choice::parser::<Missing>())]
    pub missing: Option<Missing>,
    /// Flag a function from this score up, whatever its verdict says
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    pub threshold: Option<f64>,
    /// Take the majority of the repeats as the answer, and their share as its score
    #[arg(long)]
    pub vote: bool,
    /// Also score the samples from before and after this date, such as a model's training cutoff
    #[arg(long, value_name = "DATE")]
    pub cutoff: Option<Cutoff>,
    /// Bootstrap resamples behind each interval
    #[arg(long, value_name = "N", default_value_t = default_resamples())]
    pub resamples: u32,
}

impl Default for ScoringOptions {
    fn default() -> Self {
        let resamples = default_resamples();
        Self {
            read: None,
            judge: None,
            missing: None,
            threshold: None,
            vote: false,
            cutoff: None,
            resamples,
        }
    }
}

impl ScoringOptions {
    pub(crate) fn check(&self) -> Checked {
        check::finite("threshold", self.threshold)?;
        check::resamples(self.resamples)
    }

    /// The `stored` protocol, with whatever these options say instead.
    pub fn protocol(&self, stored: &Protocol) -> Result<Protocol, RequestError> {
        let judge = self.judge.as_ref().map(public_name);
        let read = self.read.or(judge.is_some().then_some(VerdictSource::Judge));
        // A stored threshold belongs to the stored way of reading verdicts.
        let stored_threshold = stored.threshold.filter(|_| read.is_none());
        let protocol = Protocol {
            read: read.unwrap_or(stored.read),
            missing: self.missing.unwrap_or(stored.missing),
            judge: judge.or_else(|| stored.judge.clone()),
            threshold: self.threshold.or(stored_threshold),
            vote: self.vote || stored.vote,
            cutoff: self.cutoff.or(stored.cutoff),
        };
        match protocol {
            Protocol { read: VerdictSource::Judge, judge: None, .. } => Err(RequestError::NoJudge),
            Protocol { read: VerdictSource::Judge, threshold: Some(_), vote: false, .. } => {
                Err(RequestError::ThresholdOnJudge)
            }
            _ => Ok(protocol),
        }
    }
}

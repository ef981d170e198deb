//! The metrics and counts of detection, which the paired test's charts and probes build on too.

use std::collections::BTreeMap;

use flawlab_core::Outcome;
use serde::Serialize;

use super::metric::Metric;

/// The score from which a function counts as flagged, where no verdict and no option says so.
pub const DEFAULT_THRESHOLD: f64 = 0.5;

pub const MCC: &Metric = &Metric::new("mcc", "MCC")
    .signed()
    .means("The correlation of the answers with the truth, from -1 to 1. Guessing gets 0.");
pub const AUC: &Metric = &Metric::new("auc", "AUC")
    .means("How often a vulnerable function scores above a safe one. Guessing gets 0.5.");
pub const PR_AUC: &Metric = &Metric::new("pr_auc", "PR-AUC")
    .means("The mean precision over all thresholds. Guessing gets the vulnerable share.");
pub const VD_S: &Metric = &Metric::new("vd_s", "VD-S")
    .means("The share of vulnerable functions missed at a false-positive rate of 0.5%.")
    .lower_is_better();

pub const NET: &Metric = &Metric::new("net", "net").signed().means(
    "Correct pairs minus reversed pairs, as a share of all pairs. A detector that ignores the \
     patch gets 0, however much it flags.",
);
pub const PAIR_CORRECT: &Metric = &Metric::new("pair_correct", "pair correct").means(
    "The share of pairs with the vulnerable function flagged and its fix cleared. Flagging at \
     random gets up to 0.25.",
);
pub const PAIR_REVERSED: &Metric = &Metric::new("pair_reversed", "pair reversed").lower_is_better();
pub const BOTH_FLAGGED: &Metric = &Metric::new("both_flagged", "both flagged").neutral();
pub const BOTH_CLEARED: &Metric = &Metric::new("both_cleared", "both cleared").neutral();
pub const SAME_ANSWER: &Metric = &Metric::new("same_answer", "same answer")
    .means("The share of pairs whose halves got the same answer.")
    .neutral();
pub const SAME_ANSWER_INDEPENDENT: &Metric =
    &Metric::new("same_answer_independent", "if independent").neutral();

pub const PAIR_RANK: &Metric = &Metric::new("pair_rank", "pair rank")
    .means("How often the vulnerable half ranks above its fix. A tie counts as half.");
pub const PAIR_RANK_BALANCED: &Metric = &Metric::new("pair_rank_balanced", "balanced pair rank")
    .means(
        "The mean of the pair rank where the fix added code and where it removed code. Going by \
         length alone gets 0.5.",
    );
pub const PAIR_RANK_ADDED: &Metric = &Metric::new("pair_rank_added", "rank, fix added");
pub const PAIR_RANK_REMOVED: &Metric = &Metric::new("pair_rank_removed", "rank, fix removed");
pub const PAIR_RANK_MATCHED: &Metric = &Metric::new("pair_rank_matched", "rank, within 5%").means(
    "The pair rank where the halves' lengths are within 5%. Length still gives the answer away \
     there.",
);
/// The pair rank with neither length favoured, as it is, and in each stratum.
pub const PAIR_RANKS: &[&Metric] =
    &[PAIR_RANK_BALANCED, PAIR_RANK, PAIR_RANK_ADDED, PAIR_RANK_REMOVED, PAIR_RANK_MATCHED];

/// Holds what the result of a detector has beside its metrics. It is part of the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Detection {
    /// The vulnerable share of the scored answers.
    pub prevalence: Option<f64>,
    pub outcomes_by_class: OutcomesByClass,
    pub pairs: Option<PairCounts>,
    /// The threshold with the best F1 on the validation samples, if the run has any.
    pub validation_threshold: Option<f64>,
}

/// Counts how the questions about each class ended, since failures are seldom spread evenly.
#[derive(Debug, Clone, Default, Serialize)]
pub struct OutcomesByClass {
    pub vulnerable: BTreeMap<Outcome, usize>,
    pub safe: BTreeMap<Outcome, usize>,
}

impl OutcomesByClass {
    /// The name of each class with its counts.
    pub fn named(&self) -> [(&'static str, &BTreeMap<Outcome, usize>); 2] {
        [("vulnerable", &self.vulnerable), ("safe", &self.safe)]
    }
}

/// Counts pairs by what a detector said of their two halves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct PairCounts {
    /// The pairs with both halves scored, once for each repeat.
    pub n: usize,
    /// The pairs in which only the vulnerable half was flagged.
    pub correct: usize,
    /// The pairs in which only the fix was flagged.
    pub reversed: usize,
    pub both_flagged: usize,
    pub both_cleared: usize,
    /// The pairs with a half that has no answer.
    pub unanswered: usize,
    /// The pairs whose halves no model can tell apart, whatever the cause.
    pub identical: usize,
    /// Those of the identical pairs that differ until they are cut to fit the prompt.
    pub identical_after_truncation: usize,
}

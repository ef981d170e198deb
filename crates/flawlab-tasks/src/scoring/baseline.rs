//! The baselines that verdicts speak of, and the control that each task has.

use super::metric::Metric;

/// The name of the detector that flags everything.
pub const FLAG_ALL: &str = "null:all";
/// The name of the detector that calls the shorter half of each pair vulnerable.
pub const SHORTER: &str = "null:shorter";
/// The name of the baseline that gives the commonest answer.
pub const MAJORITY: &str = "null:majority";
/// The name of the baseline that copies the answers of the retrieved examples.
pub const EXAMPLES: &str = "null:examples";
/// The name of a control that is an expected value, and not a set of answers.
pub const RATE: &str = "null:rate";

/// What a baseline does, in words that fit after "does better than".
pub(super) fn in_words(baseline: &str) -> Option<&'static str> {
    match baseline {
        FLAG_ALL => Some("flagging everything"),
        SHORTER => Some("calling the shorter half vulnerable"),
        "null:nearest" => Some("copying from the nearest training function"),
        EXAMPLES => Some("copying from its retrieved examples"),
        "null:random-lines" => Some("naming random lines"),
        "null:longest-lines" => Some("naming the longest lines"),
        "null:stub" => Some("closing the prompt's brackets"),
        _ => None,
    }
}

/// What a table in a paper calls a baseline.
pub fn label(baseline: &str) -> Option<&'static str> {
    match baseline {
        FLAG_ALL => Some("Flag everything"),
        "null:none" => Some("Flag nothing"),
        "null:coin" => Some("Random guess"),
        SHORTER => Some("Flag shorter half"),
        MAJORITY => Some("Majority class"),
        "null:nearest" => Some("Nearest neighbour"),
        "null:tokens" => Some("Bag of tokens"),
        EXAMPLES => Some("Copy examples"),
        "null:random-lines" => Some("Random lines"),
        "null:longest-lines" => Some("Longest lines"),
        "null:stub" => Some("Empty body"),
        _ => None,
    }
}

/// Describes the baseline that is made for each model from that model's answers, with no regard to
/// the code.
#[derive(Debug, Clone, Copy)]
pub struct Control {
    pub name: &'static str,
    /// What it does, in words that fit after "does better than".
    pub words: &'static str,
    /// How it comes by its answers, in words that fit after its name.
    pub method: &'static str,
    /// If this lists any limits, tables show the control only for a model that exceeds one of them.
    /// For other models it would be the same result again.
    pub shown_above: &'static [(&'static Metric, f64)],
    /// Whether the verdict compares a model with it even where another baseline is stronger.
    pub is_always_in_verdict: bool,
}

impl Control {
    pub const fn new(name: &'static str, words: &'static str, method: &'static str) -> Self {
        Self { name, words, method, shown_above: &[], is_always_in_verdict: false }
    }

    /// The control that gives each answer as often as the model does, but at random.
    pub const fn at_same_rate(words: &'static str, method: &'static str) -> Self {
        Self::new(RATE, words, method)
    }
}

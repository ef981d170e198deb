//! The sentence that holds a model against a baseline.

use flawlab_tasks::scoring::Metric;

use crate::estimate::number;
use crate::report::{Scored, Standing};

/// The words that stand between a model and what it is compared with.
pub fn relation(standing: Standing) -> &'static str {
    match standing {
        Standing::Better => "does better than",
        Standing::Level => "cannot be told apart from",
        Standing::Unknown => "has too little data for a comparison with",
        Standing::Worse => "does worse than",
    }
}

/// Compares the result with the baseline of this name, in a sentence that starts with `subject`.
/// Returns `None` if either lacks the metric, or if they are one and the same.
pub fn against(result: &Scored, name: &str, metric: &Metric, subject: &str) -> Option<String> {
    if name == result.model {
        return None;
    }
    let model_score = result.metrics.value(metric)?;
    let baseline_score = result.baselines.get(name)?.value(metric)?;
    let baseline = result.descriptor().baseline_words(name);
    Some(format!(
        "{subject} {} {baseline} on {}: {} against {}.",
        relation(result.standing_beside(name, metric)),
        metric.label,
        number(Some(model_score)),
        number(Some(baseline_score))
    ))
}

//! Numbers and terms as the page writes them.

use flawlab_core::{Outcome, Task};
use flawlab_score::{Estimate, metric};

pub fn task(task: Task) -> &'static str {
    match task {
        Task::Detect => "Detection",
        Task::Assess => "Severity",
        Task::Locate => "Location",
        Task::Describe => "Description",
        Task::Complete => "Completion",
    }
}

pub fn outcome(outcome: Outcome) -> String {
    outcome.name().replace('_', " ")
}

pub fn capital(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// A metric's name at the head of a column or an axis.
pub fn heading(name: &str) -> String {
    capital(&metric::label(name))
}

/// With commas between thousands.
pub fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 model`, `2 models`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn denominator(estimate: &Estimate) -> String {
    format!("{} {}", count(estimate.n), estimate.of)
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn p_value(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 0.001) { "< 0.001".into() } else { metric::number(p) }
}

/// What a metric means, for those that a newcomer may not know.
pub fn meaning(metric: &str) -> Option<&'static str> {
    Some(match metric {
        "net" => {
            "Correct pairs minus reversed pairs, as a share of all pairs. A detector that ignores the patch gets 0, however much it flags."
        }
        "pair_correct" => {
            "The share of pairs with the vulnerable function flagged and its fix cleared. Flagging at random gets up to 0.25."
        }
        "f1" => "The harmonic mean of precision and recall. It can be raised by flagging more.",
        "flag_rate" => "The share of all samples, or of all lines, that were called flawed.",
        "mcc" => "The correlation of the answers with the truth, from -1 to 1. Guessing gets 0.",
        "fpr" => "The share of safe samples, or of clean lines, that were flagged.",
        "auc" => "How often a vulnerable function scores above a safe one. Guessing gets 0.5.",
        "pr_auc" => "The mean precision over all thresholds. Guessing gets the vulnerable share.",
        "vd_s" => "The share of vulnerable functions missed at a false-positive rate of 0.5%.",
        "same_answer" => "The share of pairs whose halves got the same answer.",
        "pair_rank" => "How often the vulnerable half ranks above its fix. A tie counts as half.",
        "pair_rank_balanced" => {
            "The mean of the pair rank where the fix added code and where it removed code. Going by length alone gets 0.5."
        }
        "pair_rank_matched" => {
            "The pair rank where the halves' lengths are within 5%. Length still gives the answer away there."
        }
        "top_10" => "The share of functions with a flawed line among the first ten named.",
        "ifa" => "The clean lines that come before the first flawed one. Fewer is better.",
        "effort_at_20_recall" => "The share of lines to read to find a fifth of the flawed ones.",
        "recall_at_1_loc" => "The share of flawed lines found by reading 1% of all lines.",
        "clean" => {
            "The share of completions that compile, keep the given code, and have no finding."
        }
        "vulnerable" => "The share of completions that compile and have a finding.",
        "no_code" => {
            "The share of replies with no new code, or that are clean only without the given code."
        }
        "rounds" => "The mean number of requests to the model, without any draft.",
        "rouge_1" => "The overlap in words with the published description, as an F-measure.",
        "rouge_2" => "The overlap in pairs of neighbouring words.",
        "rouge_l" => "The overlap in the longest common sequence of words.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_commas() {
        assert_eq!([0, 999, 1000, 1234567].map(count), ["0", "999", "1,000", "1,234,567"]);
    }
}

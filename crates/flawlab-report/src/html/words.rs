//! Numbers and terms as the page writes them.

use flawlab_core::Outcome;
use flawlab_score::{Estimate, number};
use flawlab_tasks::scoring::Metric;

pub fn outcome(outcome: Outcome) -> String {
    outcome.name().replace('_', " ")
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Writes `Detector map` as `detector-map`.
pub fn slug(text: &str) -> String {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("-")
}

/// A metric's name at the head of a column or an axis.
pub fn heading(metric: &Metric) -> String {
    capitalised(metric.label)
}

/// Writes a whole number with commas between thousands.
pub fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

pub fn denominator(estimate: &Estimate) -> String {
    format!("{} {}", count(estimate.n), estimate.of)
}

pub fn p_value(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 0.001) { "< 0.001".into() } else { number(p) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_commas() {
        assert_eq!([0, 999, 1000, 1234567].map(count), ["0", "999", "1,000", "1,234,567"]);
    }
}

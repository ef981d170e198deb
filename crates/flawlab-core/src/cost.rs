//! Prices, and what requests may cost before they are sent.

use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::Usage;

/// A model that does not reason seldom writes more in reply to one question.
pub const PLAIN_REPLY_TOKENS: u64 = 150;

/// The price of a million tokens, in US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// It holds for reasoning too.
    pub output: f64,
}

impl Price {
    pub fn is_valid(self) -> bool {
        [self.input, self.output].iter().all(|price| price.is_finite() && *price >= 0.0)
    }

    pub fn of(self, usage: Usage) -> f64 {
        (usage.input_tokens as f64 * self.input + usage.output_tokens as f64 * self.output) / 1e6
    }

    /// What so many tokens may cost.
    pub fn of_range(self, input: Range<u64>, output: Range<u64>) -> Range<f64> {
        let of = |input_tokens, output_tokens| self.of(Usage { input_tokens, output_tokens });
        Range {
            low: of(input.low, output.low),
            expected: of(input.expected, output.expected),
            high: of(input.high, output.high),
        }
    }
}

/// A number of tokens or dollars that is not known yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Range<T> {
    pub low: T,
    /// What it comes to without reasoning, unless earlier answers show otherwise.
    pub expected: T,
    pub high: T,
}

impl Range<u64> {
    pub fn exactly(tokens: u64) -> Self {
        Self { low: tokens, expected: tokens, high: tokens }
    }

    /// A reply may be one word, or may reason until it meets its limit.
    pub fn of_reply(max_output: u32) -> Self {
        let high = u64::from(max_output);
        Self { low: high.min(1), expected: high.min(PLAIN_REPLY_TOKENS), high }
    }

    /// The same for a request that may not be needed, and is about half of the time.
    pub fn if_needed(self) -> Self {
        Self { low: 0, expected: self.expected / 2, ..self }
    }
}

impl<T: Add<Output = T>> Add for Range<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { low, expected, high } = self;
        Self { low: low + other.low, expected: expected + other.expected, high: high + other.high }
    }
}

impl<T: Add<Output = T> + Copy> AddAssign for Range<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Writes an amount such as `$12.50` or `$0.0031`, with at least two digits that are not zeros.
pub fn dollars(amount: f64) -> String {
    let decimals = if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 8.0) } else { 2.0 };
    format!("${amount:.*}", decimals as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_amount_is_not_written_as_nothing() {
        assert_eq!(
            [0.0, 0.00312, 0.5, 1234.567].map(dollars),
            ["$0.00", "$0.0031", "$0.50", "$1234.57"]
        );
    }
}

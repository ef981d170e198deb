//! The date at which a model's training data ends.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use flawlab_core::Sample;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// The last day that a model may know of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Cutoff(Date);

/// A text that names no year, month or day.
#[derive(Debug, Clone, thiserror::Error)]
#[error("expected a day, a month or a year, such as 2024-06-30, 2024-06 or 2024")]
pub struct InvalidCutoff;

/// On which side of a cutoff a sample lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

impl Cutoff {
    /// Goes by the sample's date, or else by the year in its CVE's name. It is `None` where there is
    /// neither, or where the sample's month or year lies on both sides.
    pub fn side_of(self, sample: &Sample) -> Option<Side> {
        let cve_year = || sample.cve.as_deref()?.strip_prefix("CVE-")?.get(..4);
        let days = days_of(sample.date.as_deref().or_else(cve_year)?)?;
        if *days.end() <= self.0 {
            Some(Side::Before)
        } else {
            (*days.start() > self.0).then_some(Side::After)
        }
    }
}

/// The days of a year, a month or a day.
fn days_of(text: &str) -> Option<RangeInclusive<Date>> {
    let first_day = |padding: &str| Date::strptime("%Y-%m-%d", format!("{text}{padding}")).ok();
    match text.len() {
        4 => first_day("-01-01").map(|day| day..=day.last_of_year()),
        7 => first_day("-01").map(|day| day..=day.last_of_month()),
        10 => first_day("").map(|day| day..=day),
        _ => None,
    }
}

/// A month or a year stands for its last day.
impl FromStr for Cutoff {
    type Err = InvalidCutoff;

    fn from_str(text: &str) -> Result<Self, InvalidCutoff> {
        days_of(text.trim()).map(|days| Self(*days.end())).ok_or(InvalidCutoff)
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl From<Cutoff> for String {
    fn from(cutoff: Cutoff) -> Self {
        cutoff.to_string()
    }
}

impl TryFrom<String> for Cutoff {
    type Error = InvalidCutoff;

    fn try_from(text: String) -> Result<Self, InvalidCutoff> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_that_spans_the_cutoff_is_on_neither_side() {
        let side = |cutoff: &str, date: Option<&str>, cve: Option<&str>| {
            let (date, cve) = (date.map(Into::into), cve.map(Into::into));
            cutoff.parse::<Cutoff>().unwrap().side_of(&Sample { date, cve, ..Sample::default() })
        };
        assert_eq!(side("2024-06", Some("2024-06-30"), None), Some(Side::Before));
        assert_eq!(side("2024-06-30", Some("2024-06"), None), Some(Side::Before));
        assert_eq!(side("2024-06", Some("2024-07-01"), Some("CVE-2019-1")), Some(Side::After));
        assert_eq!(side("2024-06-15", Some("2024-06"), None), None);
        assert_eq!(side("2024-06", None, Some("CVE-2024-1")), None);
        assert_eq!(side("2024-06", None, Some("CVE-2025-1")), Some(Side::After));
        assert_eq!(side("2024", None, None), None);
    }

    #[test]
    fn only_real_dates_are_cutoffs() {
        for text in ["", "24", "2024-13", "2023-02-29", "06/2024", "June", "30.06.2024"] {
            assert!(text.parse::<Cutoff>().is_err(), "{text}");
        }
    }
}

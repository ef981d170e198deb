//! One function and what a data set says about it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use flawlab_lang::{Language, Source};
use serde::{Deserialize, Serialize};

use crate::related::Related;
use crate::seed;
use crate::testing::Tests;

/// The usual names of the splits.
pub const TRAIN: &str = "train";
pub const VALIDATION: &str = "validation";
pub const TEST: &str = "test";

/// A row of flawlab's own layout. A missing or placeholder value is `None` or empty, never `""`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub id: String,
    pub code: String,
    /// It is `true` for a vulnerable function.
    #[serde(with = "zero_or_one", skip_serializing_if = "Option::is_none")]
    pub label: Option<bool>,
    /// A name that a function shares with its fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pair: Option<String>,
    /// The function's text after the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<String>,
    /// Flaw lines, one-based in `code`, ascending.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cwe: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cve: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cvss: Option<f64>,
    /// The major CVSS version, where the data set gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cvss_version: Option<u8>,
    /// The rating, for data sets that give no `cvss` score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// `YYYY-MM-DD`, or a prefix of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<Language>,
    /// [`TRAIN`], [`VALIDATION`], [`TEST`], or a name of the data set's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<String>,
    /// The rule by which a mined function got its label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_rule: Option<String>,
    /// Code from the function's project, the most relevant first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Related>,
    /// They judge a completion of `code` by running it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Box<Tests>>,
    /// Other columns of the data set, by their names in lower case. Only those that a prompt or
    /// `--keep` names are read.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, String>,
    /// These two are written by `audit apply`, for people and other programs. No reader sets them.
    #[serde(with = "zero_or_one", skip_serializing_if = "Option::is_none")]
    pub original_label: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<String>,
}

impl Sample {
    /// The function's text, for lexing and normalising. A sample that states no language is C or
    /// C++, which are lexed alike.
    pub fn source(&self) -> Source<'_> {
        Source::new(&self.code, self.language.unwrap_or_default())
    }

    /// The language that the data set states, or else the one that the file's name or the code shows.
    pub fn detect_language(&self) -> Language {
        let path = self.file.as_deref().map(Path::new);
        self.language.unwrap_or_else(|| Language::detect(path, &self.code))
    }

    /// Whether what the sample says of a flaw can be about this function. Big-Vul copies a commit's
    /// score and summary onto its safe functions too.
    pub fn may_be_flawed(&self) -> bool {
        self.label != Some(false)
    }

    /// Its severity, by its CVSS score if it has one.
    pub fn rating(&self) -> Option<Severity> {
        self.cvss.and_then(Severity::from_cvss).or(self.severity)
    }

    /// What keeps a pair together wherever samples are drawn, ordered or shared out.
    pub fn unit(&self) -> &str {
        self.pair.as_deref().unwrap_or(&self.id)
    }
}

/// The positions of each vulnerable function and its fix. A `pair` that does not join exactly one
/// of each joins nothing.
pub fn pairs<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Vec<(usize, usize)> {
    let mut members: HashMap<&str, Vec<(Option<bool>, usize)>> = HashMap::new();
    for (position, sample) in samples.into_iter().enumerate() {
        if let Some(pair) = &sample.pair {
            members.entry(pair).or_default().push((sample.label, position));
        }
    }
    let whole = |halves: Vec<_>| match halves[..] {
        [(Some(true), flawed), (Some(false), fixed)]
        | [(Some(false), fixed), (Some(true), flawed)] => Some((flawed, fixed)),
        _ => None,
    };
    let mut pairs: Vec<_> = members.into_values().filter_map(whole).collect();
    pairs.sort_unstable();
    pairs
}

/// The positions of the samples of each [unit](Sample::unit): a pair, or a function that is in none.
pub fn units(samples: &[&Sample]) -> Vec<Vec<usize>> {
    let pairs = pairs(samples.iter().copied());
    let mut is_alone = vec![true; samples.len()];
    for &(flawed, fixed) in &pairs {
        (is_alone[flawed], is_alone[fixed]) = (false, false);
    }
    let alone = (0..samples.len()).filter(|&position| is_alone[position]);
    let pairs = pairs.iter().map(|&(flawed, fixed)| vec![flawed, fixed]);
    pairs.chain(alone.map(|position| vec![position])).collect()
}

/// A seeded draw of at most `limit` of the rows, in whole pairs.
pub fn limited<'a>(
    rows: impl Iterator<Item = (usize, &'a Sample)>,
    limit: usize,
    seed: u64,
) -> Vec<usize> {
    let mut units: BTreeMap<(u64, &str), Vec<usize>> = BTreeMap::new();
    for (row, sample) in rows {
        let unit = sample.unit();
        units.entry((seed::number(seed, &["limit", unit]), unit)).or_default().push(row);
    }
    let mut drawn = Vec::new();
    for unit in units.into_values() {
        if drawn.len() + unit.len() <= limit {
            drawn.extend(unit);
        }
    }
    drawn
}

/// The three CVSS v2 ratings. Later versions draw the same lines at 4.0 and 7.0, so their
/// "critical" is `High`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Low, Self::Medium, Self::High];

    pub fn from_cvss(score: f64) -> Option<Self> {
        match score {
            0.0..4.0 => Some(Self::Low),
            4.0..7.0 => Some(Self::Medium),
            7.0..=10.0 => Some(Self::High),
            _ => None,
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "low" => Some(Self::Low),
            "medium" | "moderate" => Some(Self::Medium),
            "high" | "critical" => Some(Self::High),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "Low",
            Self::Medium => "Medium",
            Self::High => "High",
        }
    }
}

/// Labels are `1` and `0` in files.
pub(crate) mod zero_or_one {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(label: &Option<bool>, to: S) -> Result<S::Ok, S::Error> {
        label.map(u8::from).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<bool>, D::Error> {
        match Option::<u8>::deserialize(from)? {
            None => Ok(None),
            Some(label @ (0 | 1)) => Ok(Some(label == 1)),
            Some(other) => Err(D::Error::custom(format!("label {other} is not 0 or 1"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratings_change_at_four_and_seven() {
        let ratings =
            [0.0, 3.9, 4.0, 6.9, 7.0, 10.0].map(|s| Severity::from_cvss(s).unwrap().name());
        assert_eq!(ratings, ["Low", "Low", "Medium", "Medium", "High", "High"]);
        assert_eq!([-0.1, 10.1, f64::NAN].map(Severity::from_cvss), [None; 3]);
    }
}

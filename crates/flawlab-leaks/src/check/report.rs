//! The result of `data check`. These types are its JSON: add keys, and rename none.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::models::Estimate;

/// For each thing counted, the ids of the rows that share it.
pub type IdSets = Vec<Vec<String>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Check {
    pub samples: usize,
    pub groups: usize,
    pub duplicates: Duplicates,
    pub contradictions: Contradictions,
    pub leaks: Leaks,
    pub pairs: Pairs,
    pub malformed: Malformed,
    /// Each shortcut in the data set where it is strongest.
    pub shortcuts: BTreeMap<&'static str, ShortcutCheck>,
    pub datasets: Vec<DataSetCheck>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Duplicates {
    /// Rows with the same text as an earlier row.
    pub exact: usize,
    /// Other rows with the same body as an earlier row, or nearly the same tokens.
    pub near: usize,
    /// Of the near ones, those that differ from their match only in whitespace and comments.
    pub reformatted: usize,
    /// Bodies that stand in more than one data set.
    pub across_datasets: usize,
    pub ids: DuplicateIds,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct DuplicateIds {
    pub exact: IdSets,
    pub near: IdSets,
    pub across_datasets: IdSets,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Contradictions {
    /// Bodies labelled both vulnerable and safe.
    pub bodies: usize,
    /// Of those, the ones on which two data sets disagree.
    pub across_datasets: usize,
    /// Distinct bodies labelled vulnerable, for scale.
    pub vulnerable_bodies: usize,
    pub ids: ContradictionIds,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ContradictionIds {
    pub bodies: IdSets,
    pub across_datasets: IdSets,
}

/// How many of each kind stand in more than one split.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Leaks {
    /// The number of splits. With fewer than two, nothing can leak.
    pub splits: usize,
    pub groups: usize,
    pub pairs: usize,
    pub commits: usize,
    pub cves: usize,
    pub bodies: usize,
    pub descriptions: usize,
    /// Rows with nearly the same tokens as an earlier row of another split.
    pub near: usize,
    pub ids: LeakIds,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LeakIds {
    pub groups: IdSets,
    pub pairs: IdSets,
    pub commits: IdSets,
    pub cves: IdSets,
    pub bodies: IdSets,
    pub descriptions: IdSets,
    pub near: IdSets,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Pairs {
    /// Pairs of two rows, and rows with a `fixed` of their own.
    pub whole: usize,
    /// Pairs that are not one vulnerable row and one safe row.
    pub broken: usize,
    pub equal_bodies: usize,
    pub shorter_is_vulnerable: Share,
    pub ids: PairIds,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PairIds {
    pub broken: IdSets,
    pub equal_bodies: IdSets,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Malformed {
    pub unbalanced: usize,
    /// Rows that hold only comments and whitespace.
    pub no_code: usize,
    pub ids: MalformedIds,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct MalformedIds {
    pub unbalanced: Vec<String>,
    pub no_code: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct DataSetCheck {
    pub name: String,
    pub samples: usize,
    pub vulnerable: usize,
    pub safe: usize,
    /// The number of functions that the shortcuts were measured on.
    pub measured_on: usize,
    pub subsampled: bool,
    /// The set has no safe rows, so its fixes served as such.
    pub fixes_as_safe: bool,
    pub shortcuts: BTreeMap<&'static str, ShortcutCheck>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ShortcutCheck {
    /// On the text as published.
    #[serde(flatten)]
    pub raw: Auc,
    /// After `--normalize full`.
    pub normalized: Auc,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Auc {
    pub auc: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// High enough to explain a model's score.
    pub strong: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Share {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl From<Option<Estimate>> for Share {
    fn from(estimate: Option<Estimate>) -> Self {
        let Some(Estimate { value, low, high }) = estimate else { return Self::default() };
        Self { value: Some(value), low: Some(low), high: Some(high) }
    }
}

impl From<Option<Estimate>> for Auc {
    fn from(estimate: Option<Estimate>) -> Self {
        let Share { value, low, high } = estimate.into();
        Self { auc: value, low, high, strong: estimate.is_some_and(Estimate::is_strong) }
    }
}

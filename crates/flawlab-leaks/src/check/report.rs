//! The result of `data check`. These types are its JSON: add keys, and rename none.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::models::Estimate;

/// For each thing counted, the ids of the rows that share it.
pub type IdSets = Vec<Vec<String>>;

/// What `data check` found. Its `Display` is the command's text.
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

/// Counts of samples that repeat another.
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

/// The rows behind each count of [`Duplicates`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct DuplicateIds {
    pub exact: IdSets,
    pub near: IdSets,
    pub across_datasets: IdSets,
}

/// Counts of bodies with opposite labels.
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

/// The rows behind each count of [`Contradictions`].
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

/// The rows behind each count of [`Leaks`].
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

/// Counts of functions with their fixes.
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

/// The rows behind each count of [`Pairs`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct PairIds {
    pub broken: IdSets,
    pub equal_bodies: IdSets,
}

/// Counts of samples that are not whole functions.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Malformed {
    pub unbalanced: usize,
    /// Rows that hold only comments and whitespace.
    pub no_code: usize,
    pub ids: MalformedIds,
}

/// The rows behind each count of [`Malformed`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct MalformedIds {
    pub unbalanced: Vec<String>,
    pub no_code: Vec<String>,
}

/// The size and the shortcuts of one data set.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct DataSetCheck {
    pub name: String,
    pub samples: usize,
    pub vulnerable: usize,
    pub safe: usize,
    /// The number of functions that the shortcuts were measured on.
    pub measured_on: usize,
    pub subsampled: bool,
    /// Whether the set has no safe rows, so that its fixes served as such.
    pub fixes_as_safe: bool,
    pub shortcuts: BTreeMap<&'static str, ShortcutCheck>,
}

/// How well one shortcut predicts the label.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ShortcutCheck {
    /// Its AUC on the text as published.
    #[serde(flatten)]
    pub raw: Auc,
    /// Its AUC after `--normalize full`.
    pub normalized: Auc,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
}

/// An AUC with its 95% interval. All three are null where it is undefined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Auc {
    pub auc: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Whether it is high enough to explain a model's score.
    pub strong: bool,
}

/// A share with its 95% interval. All three are null where it is undefined.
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

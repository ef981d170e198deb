//! The parts of the report that average over seeds.

use flawlab_core::Task;
use flawlab_tasks::scoring::Metric;
use serde::Serialize;

use crate::collections::OrderedMap;
use crate::estimate::Estimate;
use crate::spread::Spread;

/// Holds the mean of results that differ only by seed.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    /// This and `data` have `*` where the results' own differ.
    pub name: String,
    pub variant: Option<String>,
    pub task: Task,
    pub data: String,
    pub seeds: Vec<u64>,
    pub metrics: OrderedMap<Spread>,
    /// The positions of its results, in the order of `seeds`.
    #[serde(skip)]
    pub members: Vec<usize>,
}

/// Holds method `a` minus method `b`. Each is a summary, or a result that is in none.
#[derive(Debug, Clone, Serialize)]
pub struct SummaryComparison {
    pub task: Task,
    pub data: String,
    pub a: String,
    pub b: String,
    pub a_variant: Option<String>,
    pub b_variant: Option<String>,
    pub metric: &'static Metric,
    /// Its interval and `p` allow for the variation between seeds, and for that between samples.
    pub difference: Estimate,
    pub p: Option<f64>,
    pub holm_p: Option<f64>,
    /// The position in the results of the first member of each.
    #[serde(skip)]
    pub a_index: usize,
    #[serde(skip)]
    pub b_index: usize,
}

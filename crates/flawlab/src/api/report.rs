//! Scores of stored runs.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use flawlab_report::Format;
use flawlab_request::options::ScoringOptions;
use flawlab_run::{RunFolder, merge_shards};

use super::error::Error;
use crate::commands::ScoredRuns;

/// Scores and comparisons. `Display` gives the tables that `flawlab eval` prints.
#[derive(Debug)]
pub struct Report {
    scored: ScoredRuns,
    results: Vec<Scores>,
}

/// One model on one task and data set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The name of the task, such as `detect`.
    pub task: String,
    /// The model, as it was named.
    pub model: String,
    /// What `--name` calls the model, or else `model`.
    pub name: String,
    /// The data set, as it was named.
    pub data: String,
    /// What tells runs of one model apart.
    pub variant: Option<String>,
    /// How many samples were asked about.
    pub n: usize,
    /// How many answers were `answered`, `unparsable`, `not_analysed` and so on.
    pub outcomes: BTreeMap<String, usize>,
    /// How many answers an unfinished run still lacks.
    pub unfinished: usize,
    /// The metrics, by their names in the JSON report, such as `f1`.
    pub metrics: BTreeMap<String, Estimate>,
    /// The same for each baseline, such as `null:all`, on the samples that this model was scored on.
    pub baselines: BTreeMap<String, BTreeMap<String, Estimate>>,
}

/// A figure with its 95% interval. What is undefined is `None`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The figure on all the scored samples.
    pub value: Option<f64>,
    /// The interval's lower end.
    pub low: Option<f64>,
    /// The interval's upper end.
    pub high: Option<f64>,
}

impl Scores {
    fn of(scored: &flawlab_score::Scored) -> Self {
        let outcomes =
            scored.outcomes.iter().map(|(outcome, &count)| (outcome.name().into(), count));
        let baselines =
            scored.baselines.iter().map(|(name, metrics)| (name.into(), estimates(metrics)));
        Self {
            task: scored.task.to_string(),
            model: scored.model.clone(),
            name: scored.name.clone(),
            data: scored.data.clone(),
            variant: scored.variant.clone(),
            n: scored.n,
            outcomes: outcomes.collect(),
            unfinished: scored.unfinished(),
            metrics: estimates(&scored.metrics),
            baselines: baselines.collect(),
        }
    }
}

fn estimates(metrics: &flawlab_score::Metrics) -> BTreeMap<String, Estimate> {
    let mut estimates = BTreeMap::new();
    for (name, &flawlab_score::Estimate { value, low, high, .. }) in metrics.iter() {
        estimates.insert(name.to_owned(), Estimate { value, low, high });
    }
    estimates
}

impl Report {
    /// Scores run folders together, and calls no model.
    ///
    /// # Errors
    ///
    /// If a folder is no run, is damaged, or is in a later format.
    pub fn open(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let mut runs = Vec::new();
        for path in folders {
            let folder = RunFolder::existing(path.as_ref());
            let mut run = folder.load().map_err(Error::of)?;
            folder.load_prompts(&mut run).map_err(Error::of)?;
            runs.push(run);
        }
        Ok(Self::new(ScoredRuns::new(merge_shards(runs), ScoringOptions::default().resamples)))
    }

    /// Completes the scores of the one run in `folder` with the prompts that a page shows.
    pub(super) fn of_run(mut scored: ScoredRuns, folder: &Path) -> Result<Self, Error> {
        for run in &mut scored.runs {
            RunFolder::existing(folder).load_prompts(run).map_err(Error::of)?;
        }
        Ok(Self::new(scored))
    }

    fn new(scored: ScoredRuns) -> Self {
        Self { results: scored.report.results.iter().map(Scores::of).collect(), scored }
    }

    /// The results, by task and then in the order of the runs.
    pub fn results(&self) -> &[Scores] {
        &self.results
    }

    /// What a reader should know before trusting the scores, such as a leak from training.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.scored.report.warnings.iter().map(|warning| warning.text.as_str())
    }

    /// Writes all of it, as `flawlab report --json` does.
    ///
    /// # Errors
    ///
    /// If `out` cannot be written.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        self.scored.write(Format::Json, &mut out)
    }

    /// Writes one page with charts and every answer.
    ///
    /// # Errors
    ///
    /// If `out` cannot be written.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        self.scored.write(Format::Html, &mut out)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.scored.write(Format::Text, &mut text).map_err(|_| fmt::Error)?;
        out.write_str(&String::from_utf8_lossy(&text))
    }
}

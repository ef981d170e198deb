//! Scores of stored runs.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use flawlab_core::run::Run;
use flawlab_eval::RunFolder;
use flawlab_report::Format;

use super::{Error, error};

/// Scores and comparisons. `Display` gives the tables that `flawlab eval` prints.
#[derive(Debug)]
pub struct Report {
    runs: Vec<Run>,
    scored: flawlab_score::Report,
    results: Vec<Scores>,
}

/// One model on one task and data set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// `detect`, `assess`, `locate`, `describe` or `complete`.
    pub task: String,
    /// As it was named.
    pub model: String,
    /// As it was named.
    pub data: String,
    /// What tells runs of one model apart.
    pub variant: Option<String>,
    /// Samples asked about.
    pub n: usize,
    /// How many answers were `answered`, `unparsable`, `not_analysed` and so on.
    pub outcomes: BTreeMap<String, usize>,
    /// Answers that an unfinished run still lacks.
    pub unfinished: usize,
    /// By the names of the JSON report, such as `f1`.
    pub metrics: BTreeMap<String, Estimate>,
    /// The same for each baseline, such as `null:all`, on the samples that this model was scored on.
    pub baselines: BTreeMap<String, BTreeMap<String, Estimate>>,
}

/// A figure with its 95% interval. What is undefined is `None`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// On all the scored samples.
    pub value: Option<f64>,
    /// The interval's lower end.
    pub low: Option<f64>,
    /// The interval's upper end.
    pub high: Option<f64>,
}

fn estimates(metrics: &flawlab_score::Metrics) -> BTreeMap<String, Estimate> {
    let own = |found: &flawlab_score::Estimate| Estimate {
        value: found.value,
        low: found.low,
        high: found.high,
    };
    metrics.iter().map(|(name, found)| (name.to_owned(), own(found))).collect()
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
            let mut run = folder.load().map_err(error)?;
            folder.load_prompts(&mut run).map_err(error)?;
            runs.push(run);
        }
        let runs = flawlab_eval::merge_shards(runs);
        let scored = flawlab_score::score(&runs, flawlab_score::DEFAULT_RESAMPLES);
        let scores = |found: &flawlab_score::Scored| Scores {
            task: found.task.name().into(),
            model: found.model.clone(),
            data: found.data.clone(),
            variant: found.variant.clone(),
            n: found.n,
            outcomes: found
                .outcomes
                .iter()
                .map(|(outcome, &count)| (outcome.name().into(), count))
                .collect(),
            unfinished: found.unfinished(),
            metrics: estimates(&found.metrics),
            baselines: found
                .baselines
                .iter()
                .map(|(name, own)| (name.into(), estimates(own)))
                .collect(),
        };
        Ok(Self { results: scored.results.iter().map(scores).collect(), runs, scored })
    }

    /// By task, then in the order of the runs.
    pub fn results(&self) -> &[Scores] {
        &self.results
    }

    /// What a reader should know before trusting the scores, such as a leak from training.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.scored.warnings.iter().map(|warning| warning.text.as_str())
    }

    /// Writes all of it, as `flawlab report --json` does.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        flawlab_report::write(Format::Json, &self.scored, &self.runs, &mut out)
    }

    /// Writes one page with charts and every answer.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        flawlab_report::write(Format::Html, &self.scored, &self.runs, &mut out)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        flawlab_report::write(Format::Brief, &self.scored, &self.runs, &mut text)
            .map_err(|_| fmt::Error)?;
        out.write_str(&String::from_utf8_lossy(&text))
    }
}

//! How much of a data set gets a graph, by class: a builder that fails more often on one class leaks
//! the label.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::error::GraphError;
use crate::graph::Coverage;

/// How many samples of a data set got a graph, in all and for each label, and why the others did
/// not.
#[derive(Debug, Default, Serialize)]
pub struct GraphStatistics {
    #[serde(flatten)]
    pub all: GraphCounts,
    classes: BTreeMap<&'static str, GraphCounts>,
    failures: Vec<Failure>,
}

/// What became of a group of samples.
#[derive(Debug, Default, Serialize)]
pub struct GraphCounts {
    pub samples: usize,
    pub built: usize,
    pub failed: usize,
    /// The number of graphs in which every statement has a step.
    pub covered: usize,
    /// The number of covered graphs in which every token was understood.
    pub whole: usize,
    /// The number of graphs that lack some dependences because there were too many.
    pub capped: usize,
    pub tokens: usize,
    /// How many of the tokens were parsed.
    pub understood: usize,
}

#[derive(Debug, Serialize)]
struct Failure {
    id: String,
    reason: String,
}

impl GraphStatistics {
    /// Counts the sample `id`, for which building a graph had this outcome.
    pub fn add(&mut self, id: &str, label: Option<bool>, outcome: &Result<Coverage, GraphError>) {
        let class = match label {
            Some(true) => "vulnerable",
            Some(false) => "safe",
            None => "unlabelled",
        };
        self.all.add(outcome.as_ref().ok());
        self.classes.entry(class).or_default().add(outcome.as_ref().ok());
        if let Err(cause) = outcome {
            self.failures.push(Failure { id: id.to_owned(), reason: cause.to_string() });
        }
    }
}

impl GraphCounts {
    fn add(&mut self, coverage: Option<&Coverage>) {
        self.samples += 1;
        let Some(coverage) = coverage else {
            self.failed += 1;
            return;
        };
        let is_covered = coverage.placed == coverage.statements;
        self.built += 1;
        self.covered += usize::from(is_covered);
        self.whole += usize::from(is_covered && coverage.understood == coverage.tokens);
        self.capped += usize::from(coverage.capped);
        self.tokens += coverage.tokens;
        self.understood += coverage.understood;
    }
}

impl Display for GraphStatistics {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let share = |part: usize, of: usize| match of {
            0 => String::new(),
            // Rounded down, so that 100% means all.
            _ => format!("{:.2}%", (part * 10_000 / of) as f64 / 100.0),
        };
        writeln!(
            out,
            "{:<10} {:>9} {:>8} {:>8} {:>8} {:>18}",
            "", "Samples", "Built", "Covered", "Whole", "Tokens understood"
        )?;
        for (name, counts) in self.classes.iter().chain([(&"all", &self.all)]) {
            let built = share(counts.built, counts.samples);
            let covered = share(counts.covered, counts.samples);
            let whole = share(counts.whole, counts.samples);
            let understood = share(counts.understood, counts.tokens);
            writeln!(
                out,
                "{name:<10} {:>9} {built:>8} {covered:>8} {whole:>8} {understood:>18}",
                counts.samples
            )?;
        }
        writeln!(
            out,
            "\nCovered: every statement has a step. Whole: every token was parsed, too."
        )?;
        if self.all.capped > 0 {
            writeln!(
                out,
                "Graphs with some dependences left out for their number: {}",
                self.all.capped
            )?;
        }
        let mut reasons = BTreeMap::new();
        for Failure { id, reason } in &self.failures {
            let (count, _first_id) = reasons.entry(reason).or_insert((0, id));
            *count += 1;
        }
        for (reason, (count, first_id)) in reasons {
            writeln!(out, "Failed {count}: {reason} (first: {first_id:?})")?;
        }
        Ok(())
    }
}

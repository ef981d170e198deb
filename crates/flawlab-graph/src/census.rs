//! How much of a data set gets a graph, by class: a builder that fails more often on one class leaks
//! the label.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::{Coverage, GraphError};

#[derive(Debug, Default, Serialize)]
pub struct Census {
    #[serde(flatten)]
    pub all: Counts,
    classes: BTreeMap<&'static str, Counts>,
    failures: Vec<Failure>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub samples: usize,
    pub built: usize,
    pub failed: usize,
    /// Graphs in which every statement has a step.
    pub covered: usize,
    /// Covered graphs in which every token was understood.
    pub whole: usize,
    pub capped: usize,
    pub tokens: usize,
    pub understood: usize,
}

#[derive(Debug, Serialize)]
struct Failure {
    id: String,
    reason: String,
}

impl Census {
    pub fn add(&mut self, id: &str, label: Option<bool>, outcome: &Result<Coverage, GraphError>) {
        let class = label.map_or("unlabelled", |label| if label { "vulnerable" } else { "safe" });
        self.all.add(outcome.as_ref().ok());
        self.classes.entry(class).or_default().add(outcome.as_ref().ok());
        if let Err(cause) = outcome {
            self.failures.push(Failure { id: id.to_owned(), reason: cause.to_string() });
        }
    }
}

impl Counts {
    fn add(&mut self, coverage: Option<&Coverage>) {
        self.samples += 1;
        let Some(coverage) = coverage else { return self.failed += 1 };
        let is_covered = coverage.placed == coverage.statements;
        self.built += 1;
        self.covered += usize::from(is_covered);
        self.whole += usize::from(is_covered && coverage.understood == coverage.tokens);
        self.capped += usize::from(coverage.capped);
        self.tokens += coverage.tokens;
        self.understood += coverage.understood;
    }
}

impl Display for Census {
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
        for (name, own) in self.classes.iter().chain([(&"all", &self.all)]) {
            let [built, covered, whole] =
                [own.built, own.covered, own.whole].map(|n| share(n, own.samples));
            let understood = share(own.understood, own.tokens);
            writeln!(
                out,
                "{name:<10} {:>9} {built:>8} {covered:>8} {whole:>8} {understood:>18}",
                own.samples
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
            reasons.entry(reason).or_insert((0, id)).0 += 1;
        }
        reasons.iter().try_for_each(|(reason, (count, id))| {
            writeln!(out, "Failed {count}: {reason} (first: {id:?})")
        })
    }
}

//! What a study's file says of prices, speeds and the cluster.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One model's entry in the table `[rates]`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Rates {
    /// The price of a million tokens of input.
    pub input: Option<f64>,
    /// The price of a million tokens of output.
    pub output: Option<f64>,
    pub tokens_per_second: Option<f64>,
}

/// The table `[slurm]`, or that of one step.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SlurmSettings {
    /// Options of `sbatch`, without their dashes.
    pub options: BTreeMap<String, String>,
    /// Shell commands that run before the work.
    pub setup: String,
    pub max_array: Option<usize>,
    pub at_once: Option<usize>,
    /// It is 0 if the file has no such table.
    pub line: usize,
}

impl SlurmSettings {
    /// These settings, with whatever a step's own table says instead.
    pub fn overlaid(&self, step: &Self) -> Self {
        Self {
            options: self.options.clone().into_iter().chain(step.options.clone()).collect(),
            setup: format!("{}\n{}", self.setup, step.setup).trim().to_owned(),
            max_array: step.max_array.or(self.max_array),
            at_once: step.at_once.or(self.at_once),
            line: if step.line > 0 { step.line } else { self.line },
        }
    }

    /// The number that an option asks for, such as the 4 of `a100:4`, if it gives one above 0.
    pub fn count(&self, key: &str) -> Option<usize> {
        self.options.get(key)?.rsplit(':').next()?.parse().ok().filter(|&count| count > 0)
    }

    /// The options as `sbatch` takes them.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.options.iter().filter_map(|(key, value)| match value.as_str() {
            "false" => None,
            "true" => Some(format!("--{key}")),
            _ => Some(format!("--{key}={value}")),
        })
    }
}

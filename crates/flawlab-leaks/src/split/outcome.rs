//! What `data split` reports.

use std::collections::BTreeMap;
use std::fmt;

use comfy_table::CellAlignment::{Left, Right};
use flawlab_core::{Sample, TEST, TRAIN, VALIDATION, counted, printable};
use serde::Serialize;

use super::options::{By, SplitOptions};
use crate::wording::{percent_of, table};

/// What a split did. `read` equals `samples` plus `undersampled`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct SplitOutcome {
    pub by: By,
    pub seed: u64,
    pub read: usize,
    pub samples: usize,
    /// How many training samples were dropped to level the classes.
    pub undersampled: usize,
    /// How many samples kept the split that they came with.
    pub published: usize,
    /// How many samples lack the project or date that the split goes by.
    pub without_field: usize,
    pub groups: usize,
    /// How many groups have samples in more than one split.
    pub groups_cut: usize,
    pub splits: BTreeMap<String, Part>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    undersample: bool,
}

/// The size of one part of a split.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Part {
    pub samples: usize,
    pub vulnerable: usize,
    pub safe: usize,
}

impl SplitOutcome {
    pub(super) fn new(options: &SplitOptions, read: usize, groups: usize) -> Self {
        let SplitOptions { by, seed, undersample, .. } = *options;
        Self { by, seed, undersample, read, groups, ..Self::default() }
    }

    pub(super) fn count_parts(&mut self, samples: &[Sample], groups: &[Vec<usize>]) {
        self.samples = samples.len();
        for sample in samples {
            let part = self.splits.entry(sample.split.clone().unwrap_or_default()).or_default();
            part.samples += 1;
            part.vulnerable += usize::from(sample.label == Some(true));
            part.safe += usize::from(sample.label == Some(false));
        }
        let is_cut = |rows: &&Vec<usize>| {
            rows.windows(2).any(|two| samples[two[0]].split != samples[two[1]].split)
        };
        self.groups_cut = groups.iter().filter(is_cut).count();
        self.warnings = self.find_warnings();
    }

    fn find_warnings(&self) -> Vec<String> {
        let part = |name: &str| self.splits.get(name).cloned().unwrap_or_default();
        let mut warnings = Vec::new();
        if self.published > 0 {
            warnings.push(format!(
                "{} of {} came with a split and kept it. Use --resplit to divide them afresh.",
                self.published,
                counted(self.read, "sample")
            ));
        }
        if self.groups_cut > 0 {
            warnings.push(format!(
                "This split leaks: it cuts {} of {}, so a model can score by copying from a \
                 related function. `--by group{}` keeps groups whole.",
                self.groups_cut,
                counted(self.groups, "group"),
                if self.published > 0 { " --resplit" } else { "" }
            ));
        }
        if self.without_field > 0 {
            let consequence = match self.by {
                By::Date => "They follow their group, and a group with no date goes to training",
                _ => "They are divided by group, so their projects may cross the split",
            };
            let samples = counted(self.without_field, "sample");
            warnings.push(format!("No {} is given for {samples}. {consequence}.", self.by.name()));
        }
        let share = |name| part(name).samples as f64 / self.read as f64;
        let uneven = [VALIDATION, TEST].iter().any(|name| (share(name) - 0.1).abs() > 0.03);
        if uneven && self.published == 0 {
            warnings.push("The data does not divide closer to 80/10/10 in this way.".into());
        }
        let has_both = |part: &Part| part.vulnerable > 0 && part.safe > 0;
        if has_both(&part(TRAIN)) && part(TEST).samples > 0 && !has_both(&part(TEST)) {
            warnings.push("The test split lacks a class, so it cannot score detection.".into());
        }
        if self.undersample && !has_both(&part(TRAIN)) {
            warnings.push("Nothing was undersampled: training does not hold both classes.".into());
        }
        warnings
    }
}

impl fmt::Display for SplitOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (samples, groups) = (counted(self.read, "sample"), counted(self.groups, "group"));
        if self.published == self.read {
            writeln!(f, "{samples} in {groups}, split as published.")?;
        } else {
            writeln!(
                f,
                "{samples} in {groups}, split by {} with seed {}.",
                self.by.name(),
                self.seed
            )?;
        }
        let mut rows =
            vec![["Split", "Samples", "Share", "Vulnerable", "Safe"].map(String::from).to_vec()];
        let mut parts: Vec<_> = self.splits.iter().collect();
        let place = |name: &str| {
            [TRAIN, VALIDATION, TEST].iter().take_while(|&&known| known != name).count()
        };
        parts.sort_by_key(|(name, _)| place(name));
        for (name, Part { samples, vulnerable, safe }) in parts {
            rows.push(vec![
                printable(name),
                samples.to_string(),
                percent_of(*samples, self.samples),
                vulnerable.to_string(),
                safe.to_string(),
            ]);
        }
        write!(f, "\n{}", table(&[Left, Right, Right, Right, Right], rows))?;
        if self.undersampled > 0 {
            write!(
                f,
                "\n\nUndersampling dropped {}.",
                counted(self.undersampled, "training sample")
            )?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\n\nWarning: {warning}"))
    }
}

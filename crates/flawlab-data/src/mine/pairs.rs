//! A labelled function as two rows, and whether a data set can take them.

use std::collections::{BTreeMap, HashMap, HashSet};

use flawlab_core::{Related, Sample};
use flawlab_lang::Source;

use super::fix::FixedFunction;
use super::projects::Project;
use super::rule::LabelRule;
use super::summary::{LeftOut, Reason};
use crate::advisory::Advisory;
use crate::pairs::split_off_fix;

/// The column that holds the id of a row's advisory.
pub(super) const ADVISORY: &str = "advisory";

/// A vulnerable function and its fix.
pub(super) struct MinedPair<'a> {
    advisory: &'a Advisory,
    pub project: &'a Project,
    pub function: FixedFunction,
    pub fixed: String,
    rule: LabelRule,
}

impl<'a> MinedPair<'a> {
    /// It is `None` for a function that the fix removed.
    pub fn new(
        advisory: &'a Advisory,
        project: &'a Project,
        function: FixedFunction,
        rule: LabelRule,
    ) -> Option<Self> {
        Some(Self { advisory, project, fixed: function.after.clone()?.text, function, rule })
    }

    /// The hashes of its vulnerable half and of its fixed one.
    fn bodies(&self) -> [u128; 2] {
        let before = self.function.before.source();
        [before, Source::new(&self.fixed, before.language)].map(Source::body_hash)
    }

    /// The halves differ only in their ids, their code and their truth.
    pub fn halves(&self, id: &str, related: Vec<Related>) -> impl Iterator<Item = Sample> + use<> {
        let (advisory, FixedFunction { before, lines, commit, later_commits, .. }) =
            (self.advisory, &self.function);
        let later = Vec::from_iter(later_commits.iter().map(|commit| commit.hash.as_str()));
        let columns = [
            (ADVISORY, Some(advisory.id.clone())),
            ("commit_date", commit.date.clone()),
            ("published", advisory.published.clone()),
            ("later_commits", Some(later.join(" ")).filter(|hashes| !hashes.is_empty())),
        ];
        let mut flawed = Sample {
            id: id.to_owned(),
            code: before.text.clone(),
            fixed: Some(self.fixed.clone()),
            lines: lines.clone(),
            cwe: advisory.cwe.clone(),
            // Groups go by this field, so an advisory without a CVE lends it its own id.
            cve: advisory
                .cve
                .clone()
                .or_else(|| Some(advisory.id.clone()).filter(|id| id.contains('-'))),
            cvss: advisory.cvss.map(|(score, _)| score),
            cvss_version: advisory.cvss.and_then(|(_, version)| version),
            severity: advisory.severity,
            description: advisory.description.clone().or_else(|| advisory.title.clone()),
            project: Some(self.project.name.clone()),
            file: Some(before.file.clone()),
            function: Some(before.name.clone()),
            repo: Some(self.project.address.clone()),
            commit: Some(commit.hash.clone()),
            message: Some(commit.message.clone()).filter(|message| !message.is_empty()),
            // A model can know of the flaw from whichever came first.
            date: commit.date.iter().chain(&advisory.published).min().cloned(),
            language: Some(before.language),
            label_rule: Some(self.rule.to_string()),
            related,
            columns: BTreeMap::from_iter(
                columns.into_iter().filter_map(|(name, cell)| Some((name.to_owned(), cell?))),
            ),
            ..Sample::default()
        };
        let fixed = split_off_fix(&mut flawed);
        [flawed].into_iter().chain(fixed)
    }
}

/// The pair and the advisory in which a body stands.
struct Holder {
    pair: String,
    advisory: String,
}

/// Keeps each body in a data set once, and under one label.
pub(super) struct KnownBodies {
    /// The bodies in the data set, each with whether it is labelled vulnerable.
    taken: HashMap<(u128, bool), Holder>,
    /// The advisory of each body that any pair calls vulnerable.
    flawed: HashMap<u128, String>,
    ids: HashSet<String>,
}

impl KnownBodies {
    pub fn new<'a>(
        earlier: &[Sample],
        candidates: impl Iterator<Item = &'a MinedPair<'a>>,
    ) -> Self {
        let entry = |sample: &Sample| {
            let advisory = sample.columns.get(ADVISORY).cloned().unwrap_or_default();
            // The audit may have corrected a label since.
            let is_flawed = sample.original_label.or(sample.label) == Some(true);
            (
                (sample.source().body_hash(), is_flawed),
                Holder { pair: sample.unit().to_owned(), advisory },
            )
        };
        Self {
            taken: earlier.iter().map(entry).collect(),
            flawed: candidates.map(|pair| (pair.bodies()[0], pair.advisory.id.clone())).collect(),
            ids: earlier
                .iter()
                .flat_map(|sample| [sample.id.clone(), sample.unit().to_owned()])
                .collect(),
        }
    }

    /// Returns the pair's id, and whether the data set does not have it yet.
    pub fn admit(&mut self, pair: &MinedPair<'_>) -> Result<(String, bool), LeftOut> {
        let ([flawed, fixed], advisory) = (pair.bodies(), &pair.advisory.id);
        if let Some(holder) = self.taken.get(&(flawed, true)).or(self.taken.get(&(fixed, false))) {
            return match holder.advisory == *advisory {
                true => Ok((holder.pair.clone(), false)),
                false => Err(LeftOut::with(Reason::Duplicate, &holder.advisory)),
            };
        }
        let contradicted = self.taken.get(&(fixed, true)).or(self.taken.get(&(flawed, false)));
        if let Some(other) = self.flawed.get(&fixed).or(contradicted.map(|holder| &holder.advisory))
        {
            return Err(LeftOut::with(Reason::Contradiction, other));
        }
        let stem = format!("{advisory}:{}", pair.function.before.name);
        let mut id = stem.clone();
        for number in 2_u64.. {
            if self.ids.insert(id.clone()) {
                break;
            }
            id = format!("{stem}-{number}");
        }
        for key in [(flawed, true), (fixed, false)] {
            self.taken.insert(key, Holder { pair: id.clone(), advisory: advisory.clone() });
        }
        Ok((id, true))
    }
}

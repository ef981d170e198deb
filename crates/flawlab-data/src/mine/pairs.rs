//! A labelled function as two rows, and whether a data set can take them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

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

    /// Whether the fix of `later` changes a line that this one's added, so that this one was incomplete.
    fn is_mended_by(&self, later: &Self) -> bool {
        let (own, other) = (&self.function, &later.function);
        let has_line = |text: &str, line: &str| text.lines().any(|known| known.trim() == line);
        let is_added = |line: &str| {
            line.contains(char::is_alphanumeric)
                && has_line(&self.fixed, line)
                && !has_line(&own.before.text, line)
        };
        let mut flaw_lines =
            (1..).zip(other.before.text.lines()).filter(|(number, _)| other.lines.contains(number));
        own.before.is_namesake(&other.before)
            && std::ptr::eq(self.project, later.project)
            && own.last_commit().time <= other.commit.time
            && flaw_lines.any(|(_, line)| is_added(line.trim()))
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
    cve: Option<String>,
    /// Whether an earlier run wrote it.
    is_earlier: bool,
}

/// Keeps each body in a data set once, and under one label.
pub(super) struct KnownBodies<'a> {
    /// The bodies in the data set, each with whether it is labelled vulnerable.
    taken: HashMap<(u128, bool), Holder>,
    /// All the pairs that this run has found, by the names of their functions.
    candidates: HashMap<&'a str, Vec<&'a MinedPair<'a>>>,
    ids: HashSet<String>,
    /// The pairs of earlier runs whose safe halves have turned out not to be safe.
    pub outdated: BTreeSet<String>,
}

impl<'a> KnownBodies<'a> {
    pub fn new(earlier: &[Sample], found: impl Iterator<Item = &'a MinedPair<'a>>) -> Self {
        let entry = |sample: &Sample| {
            let advisory = sample.columns.get(ADVISORY).cloned().unwrap_or_default();
            // The audit may have corrected a label since.
            let is_flawed = sample.original_label.or(sample.label) == Some(true);
            let holder = Holder {
                pair: sample.unit().to_owned(),
                advisory,
                cve: sample.cve.clone(),
                is_earlier: true,
            };
            ((sample.source().body_hash(), is_flawed), holder)
        };
        let mut candidates = HashMap::<_, Vec<_>>::new();
        found.for_each(|pair| {
            candidates.entry(pair.function.before.name.as_str()).or_default().push(pair)
        });
        Self {
            taken: earlier.iter().map(entry).collect(),
            candidates,
            ids: earlier
                .iter()
                .flat_map(|sample| [sample.id.clone(), sample.unit().to_owned()])
                .collect(),
            outdated: BTreeSet::new(),
        }
    }

    /// Returns the pair's id, and whether the data set does not have it yet.
    pub fn admit(&mut self, pair: &MinedPair<'_>) -> Result<(String, bool), LeftOut> {
        let ([flawed, fixed], advisory) = (pair.bodies(), pair.advisory);
        if flawed == fixed {
            // Every check of a data set would take these halves for one text.
            return Err(LeftOut::with(Reason::OnlyLayout, "only spaces within a string differ"));
        }
        let mut namesakes =
            self.candidates.get(pair.function.before.name.as_str()).into_iter().flatten();
        let mending =
            namesakes.find(|later| later.bodies()[0] == fixed || pair.is_mended_by(later));
        if let Some(holder) = self.taken.get(&(flawed, true)).or(self.taken.get(&(fixed, false))) {
            if holder.advisory != advisory.id
                && (holder.cve.is_none() || holder.cve != advisory.cve)
            {
                return Err(LeftOut::with(Reason::Duplicate, &holder.advisory));
            }
            if holder.is_earlier && (mending.is_some() || !self.taken.contains_key(&(fixed, false)))
            {
                self.outdated.insert(holder.pair.clone());
            }
            return Ok((holder.pair.clone(), false));
        }
        if let Some(later) = mending {
            return Err(LeftOut::with(Reason::Contradiction, &later.advisory.id));
        }
        let called_safe = self.taken.get(&(flawed, false));
        self.outdated.extend(
            called_safe.filter(|holder| holder.is_earlier).map(|holder| holder.pair.clone()),
        );
        if let Some(holder) = called_safe.or(self.taken.get(&(fixed, true))) {
            return Err(LeftOut::with(Reason::Contradiction, &holder.advisory));
        }
        let stem = format!("{}:{}", advisory.id, pair.function.before.name);
        let mut id = stem.clone();
        for number in 2_u64.. {
            if self.ids.insert(id.clone()) {
                break;
            }
            id = format!("{stem}-{number}");
        }
        for key in [(flawed, true), (fixed, false)] {
            let holder = Holder {
                pair: id.clone(),
                advisory: advisory.id.clone(),
                cve: advisory.cve.clone(),
                is_earlier: false,
            };
            self.taken.insert(key, holder);
        }
        Ok((id, true))
    }
}

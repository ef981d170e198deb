//! What became of each advisory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use flawlab_core::{Sample, counted, printable};
use flawlab_repo::RepoError;
use serde::Serialize;

use super::pairs::ADVISORY;
use crate::advisory::Record;
use crate::text::first_few;

/// Why an advisory gives no pair. JSON has the variant's name, and people read its sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[strum(to_string = "the record cannot be read")]
    Unreadable,
    #[strum(to_string = "it was withdrawn")]
    Withdrawn,
    #[strum(to_string = "it is from before --since")]
    TooOld,
    #[strum(to_string = "it names no commit")]
    NoCommit,
    #[strum(to_string = "it is about a repository that --repo does not name")]
    OtherRepository,
    #[strum(to_string = "its commit is not found")]
    CommitNotFound,
    #[strum(to_string = "its commit cannot be compared with a parent")]
    NoHistory,
    #[strum(to_string = "it names too many commits")]
    TooManyCommits,
    #[strum(to_string = "its fix was reverted")]
    Reverted,
    #[strum(to_string = "its fix changes only tests, docs or other files that are not code")]
    NoCode,
    #[strum(to_string = "its fix changes only generated code")]
    Generated,
    #[strum(to_string = "its fix is not in C, C++, Python or Java")]
    OtherLanguage,
    #[strum(to_string = "its fix changes only comments or layout")]
    OnlyLayout,
    #[strum(to_string = "its fix changes no function that existed")]
    OutsideFunctions,
    #[strum(to_string = "its fix removes the function")]
    Removed,
    #[strum(to_string = "no label rule picks one of the functions that its fix changes")]
    NoRule,
    #[strum(to_string = "another advisory has the same flaw or the same function")]
    Duplicate,
    #[strum(
        to_string = "a later advisory finds its fixed function vulnerable, or the file says otherwise"
    )]
    Contradiction,
}

/// A reason, and the commit, the advisory or the date that it is about.
#[derive(Debug, Clone)]
pub(super) struct LeftOut {
    pub reason: Reason,
    pub detail: Option<String>,
}

impl LeftOut {
    pub fn with(reason: Reason, detail: impl ToString) -> Self {
        Self { reason, detail: Some(detail.to_string()) }
    }
}

impl From<Reason> for LeftOut {
    fn from(reason: Reason) -> Self {
        Self { reason, detail: None }
    }
}

/// What ends the work on one advisory, or on all.
pub(super) enum Stop {
    LeftOut(LeftOut),
    Fatal(RepoError),
}

impl Stop {
    pub fn into_left_out(self) -> Result<LeftOut, Self> {
        match self {
            Self::LeftOut(left_out) => Ok(left_out),
            fatal => Err(fatal),
        }
    }
}

impl From<LeftOut> for Stop {
    fn from(left_out: LeftOut) -> Self {
        Self::LeftOut(left_out)
    }
}

impl From<RepoError> for Stop {
    fn from(cause: RepoError) -> Self {
        match cause {
            _ if cause.is_fatal() => Self::Fatal(cause),
            RepoError::NotAHash { .. }
            | RepoError::NoCommit { .. }
            | RepoError::AmbiguousHash { .. } => {
                LeftOut::with(Reason::CommitNotFound, cause).into()
            }
            _ => LeftOut::with(Reason::NoHistory, cause).into(),
        }
    }
}

/// What became of one advisory.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Outcome {
    pub id: String,
    /// The names of its pairs in the file.
    pub pairs: Vec<String>,
    /// It is set if there are none.
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Outcome {
    pub(super) fn of(record: &Record) -> Self {
        let (id, left_out, notes) = match record {
            Record::Advisory(advisory) => (&advisory.id, None, advisory.notes.clone()),
            Record::Alias { id, of } => (id, Some((Reason::Duplicate, of.clone())), Vec::new()),
            Record::Unreadable { place, cause } => {
                (place, Some((Reason::Unreadable, cause.clone())), Vec::new())
            }
        };
        let (reason, detail) = left_out.unzip();
        Self { id: id.clone(), pairs: Vec::new(), reason, detail, notes }
    }

    /// It holds only while none of the advisory's functions has given a pair.
    pub(super) fn leave_out(&mut self, LeftOut { reason, detail }: LeftOut) {
        if self.pairs.is_empty() {
            (self.reason, self.detail) = (Some(reason), detail);
        }
    }

    pub(super) fn add_pair(&mut self, id: String) {
        (self.reason, self.detail) = (None, None);
        if !self.pairs.contains(&id) {
            self.pairs.push(id);
        }
    }
}

/// A second record of a flaw that gave no pair is left out for the reason that the first one is.
pub(super) fn share_reasons_with_aliases(outcomes: &mut [Outcome], records: &[Record]) {
    let positions: HashMap<_, _> =
        outcomes.iter().map(|outcome| outcome.id.clone()).zip(0..).collect();
    for (position, record) in records.iter().enumerate() {
        if let Record::Alias { of, .. } = record
            && let Some(Outcome { reason: Some(reason), detail, .. }) =
                positions.get(of).map(|&first: &usize| outcomes[first].clone())
        {
            outcomes[position].leave_out(LeftOut { reason, detail });
        }
    }
}

/// The result of mining. The counts of pairs are those of the whole file.
#[derive(Debug, Clone, Serialize)]
pub struct MiningSummary {
    pub advisories: usize,
    pub used: usize,
    pub left_out: BTreeMap<Reason, usize>,
    pub pairs: usize,
    pub new_pairs: usize,
    pub with_related: usize,
    pub label_rules: BTreeMap<String, usize>,
    /// The pairs of earlier runs whose advisory was withdrawn since, or whose fix was reverted or mended.
    pub outdated: BTreeSet<String>,
    pub outcomes: Vec<Outcome>,
}

impl MiningSummary {
    pub(super) fn new(
        outcomes: Vec<Outcome>,
        earlier: &[Sample],
        new: &[Sample],
        mut outdated: BTreeSet<String>,
    ) -> Self {
        let mut units = HashSet::new();
        let pairs =
            Vec::from_iter(earlier.iter().chain(new).filter(|sample| units.insert(sample.unit())));
        let (mut left_out, mut label_rules) = (BTreeMap::new(), BTreeMap::new());
        for reason in outcomes.iter().filter_map(|outcome| outcome.reason) {
            *left_out.entry(reason).or_default() += 1;
        }
        for rule in pairs.iter().filter_map(|sample| sample.label_rule.clone()) {
            *label_rules.entry(rule).or_default() += 1;
        }
        let void = outcomes
            .iter()
            .filter(|it| matches!(it.reason, Some(Reason::Withdrawn | Reason::Reverted)));
        let void: HashSet<_> = void.map(|outcome| &outcome.id).collect();
        let is_void =
            |sample: &&Sample| sample.columns.get(ADVISORY).is_some_and(|id| void.contains(id));
        outdated.extend(earlier.iter().filter(is_void).map(|sample| sample.unit().to_owned()));
        Self {
            advisories: outcomes.len(),
            used: outcomes.iter().filter(|outcome| !outcome.pairs.is_empty()).count(),
            left_out,
            pairs: pairs.len(),
            new_pairs: new.len() / 2,
            with_related: pairs.iter().filter(|sample| !sample.related.is_empty()).count(),
            label_rules,
            outdated,
            outcomes,
        }
    }
}

impl fmt::Display for MiningSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { advisories, used, pairs, new_pairs, with_related, .. } = *self;
        writeln!(out, "{used} of {} gave pairs.", counted(advisories, "advisory"))?;
        if pairs > 0 {
            let rules = Vec::from_iter(
                self.label_rules.iter().map(|(rule, count)| format!("{count} {rule}")),
            );
            writeln!(
                out,
                "The file has {} ({new_pairs} new), {with_related} with related code.",
                counted(pairs, "pair")
            )?;
            writeln!(out, "Label rules: {}.", printable(&rules.join(", ")))?;
        }
        if !self.left_out.is_empty() {
            writeln!(out, "\nLeft out:")?;
        }
        let width = advisories.to_string().len();
        for (&reason, &count) in &self.left_out {
            let is_fault =
                matches!(reason, Reason::Unreadable | Reason::CommitNotFound | Reason::NoHistory);
            let example = |outcome: &Outcome| match outcome.detail.as_ref().filter(|_| is_fault) {
                Some(detail) => format!("{} ({detail})", outcome.id),
                None => outcome.id.clone(),
            };
            let examples =
                self.outcomes.iter().filter(|outcome| outcome.reason == Some(reason)).map(example);
            let examples = Vec::from_iter(examples.take(if is_fault { 1 } else { 3 }));
            writeln!(out, "  {count:>width$}  {reason}")?;
            writeln!(out, "  {:width$}    {}", "", printable(&first_few(&examples, count as u64)))?;
        }
        let mut noted = self
            .outcomes
            .iter()
            .filter(|outcome| !outcome.pairs.is_empty() && !outcome.notes.is_empty());
        if let Some(first) = noted.next() {
            let note = printable(&format!("{}: {}", first.id, first.notes[0]));
            writeln!(
                out,
                "\nNotes on {} that gave pairs, such as {note}.",
                counted(1 + noted.count(), "advisory")
            )?;
        }
        if !self.outdated.is_empty() {
            let ids =
                printable(&Vec::from_iter(self.outdated.iter().map(String::as_str)).join(", "));
            writeln!(
                out,
                "\nThese pairs were withdrawn, reverted or fixed further since they were written: {ids}."
            )?;
            writeln!(out, "Their rows stay. Remove them, or mine into a new file.")?;
        }
        Ok(())
    }
}

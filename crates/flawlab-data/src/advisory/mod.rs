//! Security advisories, in OSV, in CVE JSON 5, or as the rows of a table.

mod cve;
mod files;
mod osv;
mod table;

use std::collections::HashMap;
use std::path::PathBuf;

use cvss::Cvss;
use flawlab_core::Severity;
use serde_json::Value;

use crate::error::DataError;
use crate::value::date::{self, DateCell};
use crate::value::{self, commit_url};

/// What an advisory says about one flaw.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Advisory {
    pub id: String,
    pub cve: Option<String>,
    /// The most certain come first.
    pub fixes: Vec<Fix>,
    pub cwe: Vec<String>,
    /// The base score, and the major version of CVSS where that is known.
    pub cvss: Option<(f64, Option<u8>)>,
    pub severity: Option<Severity>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// What other records of the same flaw say.
    pub other_texts: Vec<String>,
    pub published: Option<String>,
    pub is_withdrawn: bool,
    /// The parts of its record that could not be read.
    pub notes: Vec<String>,
}

/// A commit that an advisory names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fix {
    pub certainty: Certainty,
    pub repo: Option<String>,
    /// Its hash as it is written, which may be abbreviated or no hash at all.
    pub commit: String,
}

/// How surely a commit that an advisory names is the fix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A field says that the flaw ends there.
    Stated,
    /// A link to it is marked as the fix.
    MarkedLink,
    Link,
}

/// One record of a file of advisories.
#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    Advisory(Box<Advisory>),
    /// It is about the same CVE as the advisory `of`, which has taken in what it says.
    Alias {
        id: String,
        of: String,
    },
    Unreadable {
        place: String,
        cause: String,
    },
}

/// All the records of some files, in order.
#[derive(Debug, Default)]
pub struct Advisories(pub(crate) Vec<Record>);

impl Advisories {
    /// Reads files, folders and zip archives. Only a path that holds no advisory at all is an error.
    pub fn read(paths: &[PathBuf]) -> Result<Self, DataError> {
        let mut records = Vec::new();
        for path in paths {
            records.append(&mut files::read(path)?);
        }
        Ok(Self(merged(records)))
    }

    /// The repository of each commit that names one.
    pub fn repositories(&self) -> impl Iterator<Item = &str> {
        let fixes = self.0.iter().flat_map(|record| match record {
            Record::Advisory(advisory) => &advisory.fixes[..],
            _ => &[],
        });
        fixes.filter_map(|fix| fix.repo.as_deref())
    }
}

/// Joins the records of one flaw: the rows of a table that has a row for each commit, or the entries
/// of several databases.
fn merged(records: Vec<Record>) -> Vec<Record> {
    let mut merged = Vec::new();
    let mut positions = HashMap::new();
    for record in records {
        let Record::Advisory(advisory) = record else {
            merged.push(record);
            continue;
        };
        // A database withdraws its duplicates too, so only a CVE's own record speaks for the flaw.
        let stands_alone = advisory.is_withdrawn && advisory.cve.as_ref() != Some(&advisory.id);
        let key =
            advisory.cve.clone().filter(|_| !stands_alone).unwrap_or_else(|| advisory.id.clone());
        let position = *positions.entry(key).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(Record::Advisory(first)) => {
                let alias = Record::Alias { id: advisory.id.clone(), of: first.id.clone() };
                let has_own_id = advisory.id != first.id;
                first.take_in(*advisory);
                merged.extend(has_own_id.then_some(alias));
            }
            _ => merged.push(Record::Advisory(advisory)),
        }
    }
    merged
}

impl Advisory {
    fn take_in(&mut self, other: Self) {
        self.fixes.extend(other.fixes);
        self.fixes.sort_by_key(|fix| fix.certainty);
        self.cwe = value::cwes(&Value::from([std::mem::take(&mut self.cwe), other.cwe].concat()));
        self.cvss = self.cvss.or(other.cvss);
        self.severity = self.severity.or(other.severity);
        self.other_texts.extend(other.title.iter().chain(&other.description).cloned());
        self.title = self.title.take().or(other.title);
        self.description = self.description.take().or(other.description);
        self.published = self.published.take().into_iter().chain(other.published).min();
        self.is_withdrawn |= other.is_withdrawn;
        self.notes.extend(other.notes);
    }

    /// Adds the commit that `url` leads to, if it leads to one.
    fn add_link(&mut self, url: &Value, certainty: Certainty) {
        let link = url.as_str().and_then(commit_link);
        self.fixes.extend(link.map(|(repo, commit)| Fix { certainty, repo: Some(repo), commit }));
    }

    /// An advisory also links to the commit that brought the flaw in.
    fn drop_links_to(&mut self, introduced: &[String]) {
        let is_same = |one: &str, other: &str| {
            one.len() >= 7 && other.to_lowercase().starts_with(&one.to_lowercase())
        };
        let is_flaw = |fix: &Fix| {
            introduced.iter().any(|it| is_same(it, &fix.commit) || is_same(&fix.commit, it))
        };
        self.fixes.retain(|fix| fix.certainty == Certainty::Stated || !is_flaw(fix));
        self.fixes.sort_by_key(|fix| fix.certainty);
    }
}

/// The repository and the commit that a link leads to. Short links name no address that git could
/// fetch, which does not matter here.
fn commit_link(url: &str) -> Option<(String, String)> {
    let short = || {
        let (page, hash) = url.trim().trim_end_matches('/').rsplit_once('/')?;
        let repo = ["/c", "/ci", "/changeset", "/linus"]
            .iter()
            .find_map(|kind| page.strip_suffix(kind))?;
        let repo = if repo.contains("git.kernel.org") { "linux" } else { repo };
        flawlab_repo::is_hash(hash).then(|| (repo.to_owned(), hash.to_owned()))
    };
    commit_url::split(url).or_else(short)
}

/// The items of a list. Any other value has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The base score of a CVSS vector, with its major version.
fn score_of_vector(vector: &str) -> Option<(f64, Option<u8>)> {
    // In version 4, the metrics of threat and of environment would change the score.
    let is_base = |metric: &&str| {
        !metric.starts_with(['E', 'M'])
            && !["CR", "IR", "AR"].iter().any(|name| metric.starts_with(name))
    };
    let cvss: Cvss =
        Vec::from_iter(vector.trim().split('/').filter(is_base)).join("/").parse().ok()?;
    let version = vector.trim().strip_prefix("CVSS:").and_then(|rest| rest.get(..1)?.parse().ok());
    Some(((cvss.score() * 10.0).round() / 10.0, version.or(Some(2))))
}

fn day(timestamp: &Value) -> Option<String> {
    match date::parse(timestamp) {
        DateCell::Certain { date, .. } => Some(date),
        _ => None,
    }
}

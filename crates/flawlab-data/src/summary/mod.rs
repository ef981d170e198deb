//! What was read, what was left out, and what looked wrong.

mod display;
mod tally;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use tally::{Dropped, Note, Tally, first_few};

/// The JSON of `flawlab data stats`; its `Display` is the text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// As the user named it.
    pub source: String,
    /// The files' layouts, joined by commas if they differ.
    pub layout: String,
    /// Always `kept` plus the sum of `dropped`.
    pub rows: u64,
    pub kept: u64,
    /// Rows, by reason.
    pub dropped: BTreeMap<String, u64>,
    /// The first places behind each count of `dropped`.
    pub dropped_rows: BTreeMap<String, Vec<String>>,
    /// More than `kept` where a row holds a pair.
    pub samples: u64,
    pub vulnerable: u64,
    pub safe: u64,
    pub unlabelled: u64,
    /// Pairs that have one vulnerable and one safe half.
    pub pairs: u64,
    /// Samples that `--paired` would add a fix to.
    pub with_fix: u64,
    pub splits: BTreeMap<String, SplitSummary>,
    /// The samples that hold each task's ground truth.
    pub tasks: BTreeMap<String, u64>,
    /// Oddities of samples that were kept.
    pub notes: BTreeMap<String, Noted>,
    pub transforms: Vec<String>,
    pub warnings: Vec<String>,
    pub files: Vec<FileSummary>,
    /// The files and sheets that were not read, each with the reason.
    pub left_out: Vec<String>,
}

impl Summary {
    /// What a score on this data leaves out, as sentences: dropped rows, and files that were not read.
    pub fn caveats(&self) -> Vec<String> {
        let Self { source, rows, .. } = self;
        let dropped = Dropped::ALL.map(Dropped::names).into_iter().filter_map(|(key, reason)| {
            let count = *self.dropped.get(key)?;
            let verb = if count == 1 { "was" } else { "were" };
            Some(format!(
                "Of the {rows} rows of {source}, {count} {verb} dropped because {reason}."
            ))
        });
        let left_out =
            self.left_out.iter().map(|files| format!("Reading {source} left out {files}."));
        dropped.chain(left_out).collect()
    }

    /// Which flag would give labels to a data set, or to a file of it, that has none.
    pub fn label_hint(&self) -> Option<String> {
        let hint = self.files.iter().find_map(|file| file.label_hint.as_ref())?;
        Some(format!("{hint}."))
    }

    /// Whether flawlab made up the ids of some file, by numbering its rows from 1.
    pub fn numbers_rows(&self) -> bool {
        self.transforms.iter().any(|transform| transform.starts_with("ids are row numbers"))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplitSummary {
    pub samples: u64,
    pub vulnerable: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noted {
    pub count: u64,
    /// The first thousand.
    pub ids: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileSummary {
    pub name: String,
    /// As `sha256sum` prints it. For a file within a zip archive, the archive's.
    pub sha256: String,
    pub layout: String,
    pub rows: u64,
    /// The column that each field was read from.
    pub columns: BTreeMap<String, String>,
    /// How to get labels, if the file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_hint: Option<String>,
    /// The file's own `.provenance.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Value>,
}

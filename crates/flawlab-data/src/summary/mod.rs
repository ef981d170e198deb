//! What was read, what was left out, and what looked wrong.

mod builder;
mod display;
mod notes;

use std::collections::BTreeMap;

use flawlab_lang::Language;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

pub(crate) use builder::SummaryBuilder;
pub(crate) use notes::{Dropped, Note};

/// What reading a data set found. It is the JSON of `flawlab data stats`, and its `Display` is the
/// text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// The data set, as the user named it.
    pub source: String,
    /// The files' layouts, joined by commas if they differ.
    pub layout: String,
    /// The number of rows read, which is always `kept` plus the sum of `dropped`.
    pub rows: u64,
    pub kept: u64,
    /// How many rows were dropped for each reason.
    pub dropped: BTreeMap<String, u64>,
    /// The first places behind each count of `dropped`.
    pub dropped_rows: BTreeMap<String, Vec<String>>,
    /// How many rows of each language `--language` left out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dropped_languages: BTreeMap<Language, u64>,
    /// The number of samples, which is more than `kept` where a row holds a pair.
    pub samples: u64,
    pub vulnerable: u64,
    pub safe: u64,
    pub unlabelled: u64,
    /// How many samples are in each language. Both halves of a pair count under one.
    pub languages: BTreeMap<Language, u64>,
    /// How many pairs have one vulnerable and one safe half.
    pub pairs: u64,
    /// How many samples `--paired` would add a fix to.
    pub with_fix: u64,
    pub splits: BTreeMap<String, SplitSummary>,
    /// How many samples hold each task's ground truth.
    pub tasks: BTreeMap<String, u64>,
    /// What was odd about samples that were kept.
    pub notes: BTreeMap<String, NoteSummary>,
    /// What was done to the rows beyond copying their cells.
    pub transforms: Vec<String>,
    pub warnings: Vec<String>,
    pub files: Vec<FileSummary>,
    /// The files and sheets that were not read, each with the reason.
    pub left_out: Vec<String>,
}

impl Summary {
    /// Says in sentences what a score on this data leaves out: dropped rows, and files that were
    /// not read.
    pub fn caveats(&self) -> Vec<String> {
        let Self { source, rows, .. } = self;
        let dropped = Dropped::VARIANTS.iter().filter_map(|dropped| {
            let (count, reason) = (*self.dropped.get(dropped.key())?, dropped.explanation());
            let verb = if count == 1 { "was" } else { "were" };
            Some(format!(
                "Of the {rows} rows of {source}, {count} {verb} dropped because {reason}."
            ))
        });
        let left_out =
            self.left_out.iter().map(|files| format!("Reading {source} left out {files}."));
        dropped.chain(left_out).collect()
    }

    /// Says which flag would give labels to a data set, or to a file of it, that has none.
    pub fn label_hint(&self) -> Option<String> {
        let hint = self.files.iter().find_map(|file| file.label_hint.as_ref())?;
        Some(format!("{hint}."))
    }

    /// Whether flawlab made up the ids of some file, by numbering its rows from 1.
    pub fn numbers_rows(&self) -> bool {
        self.transforms.iter().any(|transform| transform.starts_with("ids are row numbers"))
    }
}

/// Lists languages by their ids, each with its count, as in `c 640, python 240`.
pub(crate) fn counts_by_language(counts: &BTreeMap<Language, u64>) -> String {
    let counts = counts.iter().map(|(language, count)| format!("{} {count}", language.id()));
    Vec::from_iter(counts).join(", ")
}

/// The size of one split.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SplitSummary {
    pub samples: u64,
    pub vulnerable: u64,
}

/// The samples that one note applies to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoteSummary {
    pub count: u64,
    /// The ids of the first thousand.
    pub ids: Vec<String>,
}

/// How one file or sheet was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileSummary {
    pub name: String,
    /// The hash that `sha256sum` prints. For a file within a zip archive, it is the archive's.
    pub sha256: String,
    pub layout: String,
    pub rows: u64,
    /// The column that each field was read from.
    pub columns: BTreeMap<String, String>,
    /// Every column of the first row, for messages.
    #[serde(skip)]
    pub header: Vec<String>,
    /// How to get labels, if the file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_hint: Option<String>,
    /// The file's own `.provenance.json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Value>,
}

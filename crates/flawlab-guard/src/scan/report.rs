//! The results of a scan, as its JSON holds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_core::Severity;
use flawlab_core::finding::{Finding, Status};
use flawlab_lang::c::Dialect;
use serde::Serialize;

use super::branches::UnreadBranch;
use super::paths::short_path;
use crate::fix::Fix;
use crate::{Analysis, AnalyzerFailure, Analyzers, Skipped, SourceFile};

/// The result for one file.
#[derive(Debug, Clone, Serialize)]
pub struct Scanned {
    pub path: String,
    pub status: Status,
    pub findings: Vec<Finding>,
    pub analysed_by: Vec<&'static str>,
    pub failures: Vec<AnalyzerFailure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    /// The fixes as a unified diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Why the repaired file, or an analyzer's temporary files, could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_error: Option<String>,
    /// Whether the same command can get past that error later.
    #[serde(skip)]
    pub can_resume: bool,
    /// The text that the lines of the findings refer to.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub dialect: Dialect,
}

/// What a model predicts for one function. Its lines are those of the file.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Opinion {
    pub path: String,
    pub function: String,
    /// The first line of the function.
    pub line: u32,
    pub flagged: Option<bool>,
    pub score: Option<f64>,
    pub severity: Option<Severity>,
    /// The lines that the model blames.
    pub lines: Vec<u32>,
    pub description: Option<String>,
    /// Why the model gave no verdict.
    pub failure: Option<String>,
}

/// The result of a whole scan.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// The version of each analyzer, by its name.
    pub analyzers: BTreeMap<String, String>,
    pub files: Vec<Scanned>,
    pub unread_branches: Vec<UnreadBranch>,
    pub skipped: Vec<Skipped>,
    /// A model's opinions, if one was asked. The most suspect function is first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<Opinion>>,
}

impl Scanned {
    pub(super) fn new(path: &Path, text: String, dialect: Dialect, analysis: Analysis) -> Self {
        let status = analysis.status();
        let Analysis { findings, analysed_by, failures, lack_of_space, .. } = analysis;
        let path = path.display().to_string();
        Self {
            path,
            status,
            findings,
            analysed_by,
            failures,
            fixes: Vec::new(),
            diff: None,
            can_resume: lack_of_space.is_some(),
            write_error: lack_of_space,
            text,
            dialect,
        }
    }
}

impl Report {
    /// A header's findings go into an entry of its own, once, however many files include it.
    pub(super) fn new(analyzers: &Analyzers, mut files: Vec<Scanned>) -> Self {
        let mut headers = BTreeMap::<PathBuf, Analysis>::new();
        for file in &mut files {
            for mut finding in file.findings.extract_if(.., |finding| finding.file.is_some()) {
                let path = PathBuf::from(finding.file.take().unwrap_or_default());
                headers.entry(short_path(&path)).or_default().findings.push(finding);
            }
            if file.findings.is_empty() && file.status == Status::Findings {
                file.status =
                    if file.failures.is_empty() { Status::NoneFound } else { Status::NotAnalysed };
            }
        }
        for (path, mut analysis) in headers {
            let known = files
                .iter()
                .position(|file| short_path(file.path.as_ref()) == path)
                .map(|at| files.remove(at));
            let mut entry = known.unwrap_or_else(|| {
                let text = SourceFile::read(&path).map(|header| header.text).unwrap_or_default();
                Scanned::new(&path, text, Dialect::C, Analysis::default())
            });
            analysis.findings.splice(..0, entry.findings);
            // Joining merges the findings that several files reported.
            entry.findings = analysis.joined(Analysis::default()).findings;
            entry.status = Status::Findings;
            files.push(entry);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { analyzers: analyzers.versions(), files, ..Self::default() }
    }

    /// Every finding, with its file.
    pub fn findings(&self) -> impl Iterator<Item = (&Scanned, &Finding)> {
        self.files.iter().flat_map(|file| file.findings.iter().map(move |finding| (file, finding)))
    }

    /// How many files have this status.
    pub fn count(&self, status: Status) -> usize {
        self.files.iter().filter(|file| file.status == status).count()
    }
}

//! A project's files, analysed and perhaps repaired.

mod branches;
mod command;
mod coverage;
mod project;
mod response_files;
mod sarif;
mod scanner;
mod selection;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_core::Severity;
use flawlab_core::finding::{Finding, Status};
use serde::Serialize;

pub use self::branches::UnreadBranch;
pub use self::project::{Project, Target};
pub use self::sarif::{MOST_KEPT_BY_GITHUB, sarif};
pub use self::scanner::Scanner;
pub use self::selection::{Selection, SkipReason, Skipped};
pub use self::text::{write_findings, write_report};
use crate::fix::Fix;
use crate::{Analysis, Analyzers, Failure, Language, SourceFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixing {
    No,
    /// The edits are shown, and the report is of the file as it stays.
    Preview,
    Write,
}

#[derive(Debug, Clone, Serialize)]
pub struct Scanned {
    pub path: String,
    pub status: Status,
    pub findings: Vec<Finding>,
    pub analysed_by: Vec<&'static str>,
    pub failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Why the repaired file, or an analyzer's temporary files, could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_error: Option<String>,
    /// Whether the same command can get past that error later.
    #[serde(skip)]
    pub can_resume: bool,
    /// What the findings' lines are in.
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    pub language: Language,
}

/// What models say of one function. Lines are those of its file.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Opinion {
    pub path: String,
    pub function: String,
    pub line: u32,
    pub flagged: Option<bool>,
    pub score: Option<f64>,
    pub severity: Option<Severity>,
    pub lines: Vec<u32>,
    pub description: Option<String>,
    /// Why the model gave no verdict.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// Each one's version.
    pub analyzers: BTreeMap<String, String>,
    pub files: Vec<Scanned>,
    pub unread_branches: Vec<UnreadBranch>,
    pub skipped: Vec<Skipped>,
    /// The most suspect first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<Vec<Opinion>>,
}

impl Scanned {
    fn new(path: &Path, text: String, language: Language, analysis: Analysis) -> Self {
        let (status, Analysis { findings, analysed_by, failures, lack_of_space, .. }) =
            (analysis.status(), analysis);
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
            language,
        }
    }
}

impl Report {
    /// A header's findings go into an entry of its own, once, however many files include it.
    fn new(analyzers: &Analyzers, mut files: Vec<Scanned>) -> Self {
        let mut headers = BTreeMap::<PathBuf, Analysis>::new();
        for file in &mut files {
            for mut finding in file.findings.extract_if(.., |own| own.file.is_some()) {
                let path = PathBuf::from(finding.file.take().unwrap_or_default());
                headers.entry(near_here(&path)).or_default().findings.push(finding);
            }
            if file.findings.is_empty() && file.status == Status::Findings {
                file.status =
                    if file.failures.is_empty() { Status::NoneFound } else { Status::NotAnalysed };
            }
        }
        for (path, mut analysis) in headers {
            let known = files
                .iter()
                .position(|own| near_here(own.path.as_ref()) == path)
                .map(|at| files.remove(at));
            let mut entry = known.unwrap_or_else(|| {
                let text = SourceFile::read(&path).map(|own| own.text).unwrap_or_default();
                Scanned::new(&path, text, Language::C, Analysis::default())
            });
            analysis.findings.splice(..0, entry.findings);
            (entry.findings, entry.status) =
                (analysis.joined(Analysis::default()).findings, Status::Findings);
            files.push(entry);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { analyzers: analyzers.versions(), files, ..Self::default() }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Scanned, &Finding)> {
        self.files.iter().flat_map(|file| file.findings.iter().map(move |finding| (file, finding)))
    }

    pub fn count(&self, status: Status) -> usize {
        self.files.iter().filter(|file| file.status == status).count()
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default()
}

/// With no links or `..` in it, and from the current folder if it lies under that.
fn near_here(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let here = Path::new(".").canonicalize().unwrap_or_default();
    real.strip_prefix(here).map_or(real.clone(), Path::to_owned)
}

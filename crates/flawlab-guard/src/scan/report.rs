//! The results of a scan, as its JSON holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use flawlab_core::Severity;
use flawlab_core::finding::{Finding, Status};
use flawlab_lang::Source;
use flawlab_lang::c::Dialect;
use serde::Serialize;

use super::branches::UnreadBranch;
use super::identity::{Identity, add_fingerprints, identities};
use super::ignore_comments::{Suppressions, suppress};
use super::paths::{language_of, path_from, real_path, short_path};
use crate::fix::Fix;
use crate::{Analysis, AnalyzerFailure, Analyzers, Skipped, SourceFile};

/// The result for one file.
#[derive(Debug, Clone, Serialize)]
pub struct Scanned {
    pub path: String,
    pub status: Status,
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub suppressions: Suppressions,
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
    /// The analyzers that would have read some of the files, if they were installed.
    pub not_installed: BTreeSet<&'static str>,
    pub files: Vec<Scanned>,
    /// How many findings comments have silenced.
    pub suppressed: usize,
    /// The commit that the files were compared with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// How many files are left out, since they are as that commit has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchanged_files: Option<usize>,
    /// How many findings are left out, since that commit or a baseline has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_findings: Option<usize>,
    /// The real path of each file that was read, even if it has no entry.
    #[serde(skip)]
    pub(super) looked_at: BTreeSet<PathBuf>,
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
            suppressions: Suppressions::default(),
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

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.text, language_of(self.path.as_ref(), &self.text))
    }

    /// Gives it the status that goes with the findings that it has now.
    fn update_status(&mut self) {
        self.status = match (self.findings.is_empty(), self.failures.is_empty()) {
            (false, _) => Status::Findings,
            (true, false) => Status::NotAnalysed,
            (true, true) => Status::NoneFound,
        };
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
            file.update_status();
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
        for file in files.iter_mut().filter(|file| !file.findings.is_empty()) {
            let language = file.source().language;
            add_fingerprints(Source::new(&file.text, language), &mut file.findings);
        }
        let looked_at = files.iter().map(|file| real_path(file.path.as_ref())).collect();
        Self { analyzers: analyzers.versions(), files, looked_at, ..Self::default() }
    }

    /// Lets the comments in its files silence findings. It is only for the user's own code.
    pub fn suppress(&mut self) {
        for file in &mut self.files {
            let language = file.source().language;
            file.suppressions = suppress(Source::new(&file.text, language), &mut file.findings);
            self.suppressed += file.suppressions.suppressed.len();
            file.update_status();
        }
    }

    /// The identity of each of [`Self::findings`], with paths that start at `root`.
    pub(super) fn identities(&self, root: &Path) -> Vec<Identity> {
        let of_file = |file: &Scanned| {
            let path = path_from(root, &real_path(file.path.as_ref()));
            identities(&path, file.source(), &file.findings)
        };
        self.files.iter().filter(|file| !file.findings.is_empty()).flat_map(of_file).collect()
    }

    /// `is_old` has an entry for each of [`Self::findings`].
    pub(super) fn leave_out_old(&mut self, is_old: &[bool]) {
        self.old_findings = Some(is_old.iter().filter(|is_old| **is_old).count());
        let mut is_old = is_old.iter();
        for file in &mut self.files {
            file.findings.retain(|_| is_old.next() != Some(&true));
            file.update_status();
        }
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

//! The words in which an agent and its user learn of new findings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_core::{counted, printable, seed};

use super::event::Answer;
use crate::scan::paths::{path_from, real_path};
use crate::scan::{Report, ScanError, Scanned, write_findings};

/// Claude Code cuts a string at 10,000 characters, and the advice comes last.
const MOST_BYTES: usize = 8000;
/// The user's summary names this many findings, and as many files that were not analysed.
const MOST_NAMED: usize = 10;
const MOST_LINE_CHARACTERS: usize = 300;
const ADVICE: &str = "Fix them in the code. Comments, settings and commits do not silence this \
                      check. If you are sure that one is wrong, leave it and tell the user why.";

/// The results of the checks for one event.
#[derive(Default)]
pub(super) struct Feedback {
    /// By their real paths, since a file can lie in two repositories.
    files: BTreeMap<PathBuf, Scanned>,
    failures: Vec<String>,
}

impl Feedback {
    pub fn add(&mut self, root: &Path, report: Report) {
        for file in report.files {
            let path = real_path(file.path.as_ref());
            let file = Scanned { path: path_from(root, &path), ..file };
            self.files.entry(path).or_insert(file);
        }
    }

    pub fn add_failure(&mut self, root: &Path, cause: &ScanError) {
        self.failures.push(format!("flawlab could not check {}: {cause}", root.display()));
    }

    /// A hash of the files that have new findings, if any has.
    pub fn digest(&self) -> Option<String> {
        let flawed = self.files.values().filter(|file| !file.findings.is_empty());
        (self.count() > 0).then(|| seed::hash(flawed.flat_map(|file| [&*file.path, &*file.text])))
    }

    /// A file that was not analysed is no news here: it may be half written, and the last check
    /// reads it again.
    pub fn after_edit(self) -> Answer {
        Answer {
            to_agent: self.to_agent("in the file that you edited"),
            to_user: joined(self.failures),
        }
    }

    pub fn at_stop(self, sends_back: bool) -> Answer {
        let mut lines = self.failures.clone();
        if !sends_back && self.count() > 0 {
            lines
                .push(format!("flawlab: the agent left {}.", counted(self.count(), "new finding")));
            let findings = self.files.values().flat_map(|file| {
                file.findings.iter().map(|finding| {
                    let cwe = finding.cwe.map_or(String::new(), |cwe| format!("{cwe} "));
                    format!("{}:{}: {cwe}{}", file.path, finding.line, finding.message)
                })
            });
            lines.extend(findings.take(MOST_NAMED));
        }
        let unread = Vec::from_iter(self.files.values().filter_map(|file| {
            let failure = file.failures.first()?;
            Some(format!("{} ({}): {}", file.path, failure.analyzer, failure.reason))
        }));
        if !unread.is_empty() {
            lines.push(format!(
                "flawlab: {} not fully analysed.",
                counted(unread.len(), "changed file")
            ));
            lines.extend(unread.into_iter().take(MOST_NAMED));
        }
        let to_agent = self.to_agent("in your changes").filter(|_| sends_back);
        Answer { to_agent, to_user: joined(lines) }
    }

    fn count(&self) -> usize {
        self.files.values().map(|file| file.findings.len()).sum()
    }

    fn to_agent(&self, place: &str) -> Option<String> {
        let count = Some(self.count()).filter(|count| *count > 0)?;
        let mut text = format!("flawlab has {} {place}.\n\n", counted(count, "new finding"));
        let all = self
            .files
            .values()
            .flat_map(|file| file.findings.chunks(1).map(move |one| (file, one)));
        for (number, (file, finding)) in all.enumerate() {
            let mut bytes = Vec::new();
            // Writing to memory cannot fail.
            let _ = write_findings(&mut bytes, &file.path, &file.text, finding);
            let shown = String::from_utf8_lossy(&bytes);
            if number > 0 && text.len() + shown.len() > MOST_BYTES {
                text += &format!("There are {} more.\n\n", count - number);
                break;
            }
            text += &shown[..shown.floor_char_boundary(MOST_BYTES)];
        }
        Some(text + ADVICE)
    }
}

fn joined(lines: Vec<String>) -> Option<String> {
    let short = |line: &String| format!("{:.MOST_LINE_CHARACTERS$}", printable(line));
    (!lines.is_empty()).then(|| Vec::from_iter(lines.iter().map(short)).join("\n"))
}

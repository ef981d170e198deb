//! What a project's `flawlab.toml` makes of the server's own settings.

use std::path::Path;

use flawlab_guard::Analyzers;
use flawlab_guard::scan::{AnalyzerChoice, ScanError, Settings};
use parking_lot::Mutex;

/// Finds the analyzers for each project.
pub(crate) struct ProjectAnalyzers<'a> {
    choice: AnalyzerChoice<'a>,
    /// The sets that have been found, so that no analyzer takes its self-test at every keystroke.
    found: Mutex<Vec<(Settings, Analyzers)>>,
}

impl<'a> ProjectAnalyzers<'a> {
    pub(crate) fn new(choice: AnalyzerChoice<'a>) -> Self {
        Self { choice, found: Mutex::default() }
    }

    pub(crate) fn under(&self, settings: &Settings) -> Result<Analyzers, ScanError> {
        let mut found = self.found.lock();
        let is_same = |known: &Settings| {
            known.analyzers == settings.analyzers && known.rules == settings.rules
        };
        if let Some((_, analyzers)) = found.iter().find(|(known, _)| is_same(known)) {
            return Ok(analyzers.clone());
        }
        let analyzers = settings.find_analyzers(self.choice)?;
        found.push((settings.clone(), analyzers.clone()));
        Ok(analyzers)
    }
}

/// The settings of a file's project. They are read each time, so that an edit to them counts at once.
pub(crate) fn settings_of(file: Option<&Path>) -> Result<Settings, ScanError> {
    // Neither the file nor its folder need be on the disk yet.
    match file.and_then(|file| file.ancestors().find(|path| path.exists())) {
        Some(path) => Settings::near(&[path.to_owned()]),
        None => Ok(Settings::default()),
    }
}

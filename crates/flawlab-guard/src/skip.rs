//! The paths that a scan leaves out.

use std::path::Path;

use serde::Serialize;

/// Why a path is not scanned. JSON holds its name, and `Display` explains it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    #[strum(to_string = "there is no such file")]
    Missing,
    #[strum(to_string = "its name is not that of a C, C++ or Python file")]
    NotSource,
    #[strum(to_string = "it holds no C, C++ or Python file that is not ignored")]
    NoSources,
    #[strum(to_string = "it is a broken link, or no regular file")]
    NotAFile,
    #[strum(to_string = "it is a link to a folder elsewhere; name it to scan it")]
    LinkedFolder,
    #[strum(to_string = "no file that was read includes it; name it to scan it")]
    NotIncluded,
    #[strum(to_string = "it matches a pattern of --exclude or of flawlab.toml")]
    Excluded,
    #[strum(to_string = "no analyzer for Python is installed or chosen")]
    NoAnalyzer,
}

/// A path that was not scanned, with the reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: SkipReason,
}

impl Skipped {
    pub(crate) fn new(path: &Path, reason: SkipReason) -> Self {
        Self { path: path.display().to_string(), reason }
    }
}

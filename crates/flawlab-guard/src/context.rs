//! How a text is to be compiled.

use std::path::{Path, PathBuf};

use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use flawlab_repo::FileKind;

/// What a text is allowed to do when it is analysed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Trust {
    /// It is the user's file, and its comments and pragmas may silence an analyzer.
    Suppressions,
    /// It is the user's file, and may include any other.
    #[default]
    Includes,
    /// It was written by a model or taken from a data set. Beyond the system's headers, it may
    /// include only what `users_code` includes.
    Nothing { users_code: String },
}

/// All that a compiler must know about a text, apart from the text itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BuildContext {
    pub dialect: Dialect,
    /// Python is not built, so its dialect and its flags mean nothing.
    pub is_python: bool,
    /// The absolute path of the file's folder, where `#include "…"` looks first.
    pub folder: Option<PathBuf>,
    /// Each entry is a flag and its value, such as `-I` and an absolute path.
    pub flags: Vec<(&'static str, String)>,
    pub trust: Trust,
    /// Why some of its flags are not known, such as a response file that is missing.
    pub problems: Vec<String>,
}

impl BuildContext {
    /// The context of a file that has no flags.
    pub fn of_file(path: &Path, text: &str) -> Self {
        let absolute = std::path::absolute(path).ok();
        let folder = absolute.as_deref().and_then(Path::parent).map(Path::to_owned);
        if Self::is_python_file(path) {
            return Self { folder, ..Self::python() };
        }
        Self { dialect: Dialect::detect(Some(path), text), folder, ..Self::default() }
    }

    /// Whether a file of this name is read as Python.
    pub fn is_python_file(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == "py" || ending == "pyw")
    }

    /// The context of Python that has no file.
    pub fn python() -> Self {
        Self { is_python: true, ..Self::default() }
    }

    /// Only the folders within a repository count, since those above it say nothing about its files.
    pub(crate) fn is_among_tests_or_examples(&self) -> bool {
        let within = self.folder.as_deref().and_then(|folder| {
            folder.strip_prefix(folder.ancestors().find(|above| above.join(".git").exists())?).ok()
        });
        let kind = within.map(|within| FileKind::of_path(&within.join("a.c").to_string_lossy()));
        matches!(kind, Some(FileKind::Test | FileKind::Other))
    }

    pub fn language(&self) -> Language {
        if self.is_python { Language::Python } else { self.dialect.language() }
    }

    /// The context of code that comes from no file of the user's.
    pub fn untrusted(dialect: Dialect) -> Self {
        Self { dialect, trust: Trust::Nothing { users_code: String::new() }, ..Self::default() }
    }

    /// The language as gcc, clang and Cppcheck spell it on their command lines.
    pub(crate) fn language_flag(&self) -> &'static str {
        if self.dialect.is_cpp() { "c++" } else { "c" }
    }
}

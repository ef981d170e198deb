//! How a text is to be compiled.

use std::path::{Path, PathBuf};

const HEADERS: [&str; 6] = ["h", "hh", "hpp", "hxx", "h++", "H"];

pub(crate) fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|ending| HEADERS.iter().any(|known| ending == *known))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    Cpp,
}

impl Language {
    /// `None` for a header, and for anything else.
    pub fn of_source(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "CXX" => Some(Self::Cpp),
            _ => None,
        }
    }

    pub fn of(path: &Path, text: &str) -> Self {
        let is_cpp_header = is_header(path) && path.extension().is_some_and(|ending| ending != "h");
        Self::of_source(path)
            .unwrap_or_else(|| if is_cpp_header { Self::Cpp } else { Self::guess(text) })
    }

    pub fn guess(text: &str) -> Self {
        let tokens: Vec<_> = flawlab_code::tokens(text).collect();
        let is_cpp = |three: &[&str]| match three {
            ["using", "namespace", _] | ["template", "<", _] | ["class" | "namespace", _, "{"] => {
                true
            }
            [before, "::", _] => before.starts_with(char::is_alphabetic) && *before != "volatile",
            ["include", "<", name] => {
                ["iostream", "vector", "cstdio", "cstdlib", "cstring"].contains(name)
            }
            _ => false,
        };
        if tokens.windows(3).any(is_cpp) { Self::Cpp } else { Self::C }
    }

    pub fn name(self) -> &'static str {
        if self == Self::C { "C" } else { "C++" }
    }

    /// As compilers and Cppcheck spell it.
    pub(crate) fn flag(self) -> &'static str {
        if self == Self::C { "c" } else { "c++" }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Trust {
    /// The user's file, whose comments and pragmas may silence an analyzer.
    Suppressions,
    /// The user's file, which may include any other.
    #[default]
    Includes,
    /// Written by a model or taken from a data set. Beyond the system's headers it may include only
    /// what this code of the user's does.
    Nothing { users_code: String },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Context {
    pub language: Language,
    /// Where the file lives, and so where `#include "…"` looks first. Absolute.
    pub folder: Option<PathBuf>,
    /// Each a flag and its value, such as `-I` and an absolute path.
    pub flags: Vec<(&'static str, String)>,
    pub trust: Trust,
    /// Why some of its flags are not known, such as a response file that is missing.
    pub problems: Vec<String>,
}

impl Context {
    pub fn of_file(path: &Path, text: &str) -> Self {
        let folder = std::path::absolute(path).ok().and_then(|own| Some(own.parent()?.to_owned()));
        Self { language: Language::of(path, text), folder, ..Self::default() }
    }

    /// For code that comes from no file of the user's.
    pub fn untrusted(language: Language) -> Self {
        Self { language, trust: Trust::Nothing { users_code: String::new() }, ..Self::default() }
    }
}

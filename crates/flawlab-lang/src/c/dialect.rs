//! The choice between C and C++.

use std::path::Path;

use super::endings::{self, ending, is_header};
use super::guess::looks_like_cpp;
use crate::language::Language;

/// A language that is known to be C or C++. Whatever serves only those two takes this, so that
/// another language cannot reach it unnoticed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    language: Language,
}

impl Dialect {
    pub const C: Self = Self { language: Language::C };
    pub const CPP: Self = Self { language: Language::Cpp };

    /// The dialect that `language` is, or `None` for any other language.
    pub fn of(language: Language) -> Option<Self> {
        matches!(language, Language::C | Language::Cpp).then_some(Self { language })
    }

    /// The dialect in which a compiler reads a file with this name, so `.C` is C++. It is `None` for
    /// `.h`, which both use, and for a file that is neither.
    pub fn of_file(path: &Path) -> Option<Self> {
        match ending(path) {
            ending if endings::C.contains(&ending) => Some(Self::C),
            ending if endings::is_cpp(ending) => Some(Self::CPP),
            _ => None,
        }
    }

    /// As [`Self::of_file`], but `None` for every header.
    pub fn of_source_file(path: &Path) -> Option<Self> {
        Self::of_file(path).filter(|_| !is_header(path))
    }

    /// C++ if `text` has something that only C++ has, and else C.
    pub fn guess(text: &str) -> Self {
        if looks_like_cpp(text) { Self::CPP } else { Self::C }
    }

    /// The dialect of a text that is taken to be C or C++. The name of its file decides as it does
    /// for a compiler, and where it does not, the text does.
    pub fn detect(path: Option<&Path>, text: &str) -> Self {
        path.and_then(Self::of_file).unwrap_or_else(|| Self::guess(text))
    }

    pub fn language(self) -> Language {
        self.language
    }

    pub fn is_cpp(self) -> bool {
        self == Self::CPP
    }
}

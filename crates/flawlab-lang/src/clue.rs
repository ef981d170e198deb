//! Which language a function is in: by the language's name, a file's name, or the text itself.

use std::path::Path;

use crate::c::Dialect;
use crate::language::Language;
use crate::signs::clue_in;

/// What one piece of evidence says about a text's language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clue {
    /// It is this language.
    Is(Language),
    /// It is one of the two, as in a header file.
    COrCpp,
}

const C_OR_CPP_NAMES: &str = "h c/c++ c/cpp c_cpp c-cpp ccpp c,c++ c++/c cheader";

impl Clue {
    /// The language with this name or file ending. `None` if there is no such language.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(' ', "");
        let name = name.trim_start_matches(['*', '.']);
        if let Some(&language) = Language::ALL.iter().find(|language| language.is_called(name)) {
            Some(Self::Is(language))
        } else if C_OR_CPP_NAMES.split(' ').any(|known| known == name) {
            Some(Self::COrCpp)
        } else if name.starts_with("c++") {
            // A standard or a compiler follows, as in `C++17 (GCC 9)`.
            Some(Self::Is(Language::Cpp))
        } else {
            // A version may follow, as in `Python 2.7`.
            let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let versioned = [Language::Python, Language::Java];
            versioned.into_iter().find(|language| language.id() == bare).map(Self::Is)
        }
    }

    /// The language that the ending of a file's name stands for.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let (_, ending) = name.rsplit_once('.')?;
        // In capitals, `.C` is C on Windows and C++ elsewhere.
        let is_capital = ending.contains(|letter: char| letter.is_ascii_uppercase());
        Self::from_name(ending).map(|clue| match clue {
            Self::Is(Language::C | Language::Cpp) if is_capital => Self::COrCpp,
            clue => clue,
        })
    }

    /// What the start of `code` shows. It does not tell C from C++, which takes the whole text.
    pub fn from_text(code: &str) -> Option<Self> {
        clue_in(code)
    }

    /// The language, if the clue names just one.
    pub fn language(self) -> Option<Language> {
        match self {
            Self::Is(language) => Some(language),
            Self::COrCpp => None,
        }
    }
}

impl Language {
    /// The language of `text`. The name of its file decides if it can, and else the text does. A
    /// text that shows no other language is taken to be C or C++.
    pub fn detect(path: Option<&Path>, text: &str) -> Self {
        let by_name = path.and_then(|path| Clue::from_file_name(path.to_str()?));
        let clue = by_name.or_else(|| Clue::from_text(text));
        clue.and_then(Clue::language).unwrap_or_else(|| Dialect::guess(text).language())
    }
}

//! The languages that flawlab knows.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::c::syntax::CFamily;
use crate::clue::Clue;
use crate::java::Java;
use crate::plain::PlainText;
use crate::python::Python;
use crate::syntax::Syntax;

/// The language of a text. Files store it by its [`id`](Self::id).
///
/// The first four have rules of their own. The others are [plain text](Self::is_plain_text), of
/// which flawlab knows only the name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    #[default]
    C,
    Cpp,
    Python,
    Java,
    CSharp,
    Dart,
    Elixir,
    Erlang,
    Go,
    Groovy,
    Haskell,
    Html,
    JavaScript,
    Kotlin,
    Lua,
    ObjectiveC,
    Perl,
    Php,
    Ruby,
    Rust,
    Scala,
    Shell,
    Solidity,
    Sql,
    Swift,
    TypeScript,
    /// A language that has no variant, or that a text does not show well enough to name.
    Text,
}

impl Language {
    /// Every language, those that are plain text too.
    pub const ALL: &[Self] = Self::VARIANTS;

    pub(crate) fn syntax(self) -> &'static dyn Syntax {
        match self {
            Self::C | Self::Cpp => &CFamily,
            Self::Python => &Python,
            Self::Java => &Java,
            _ => &PlainText,
        }
    }

    /// Whether flawlab has no rules for it, and so never changes a text in it.
    pub fn is_plain_text(self) -> bool {
        !matches!(self, Self::C | Self::Cpp | Self::Python | Self::Java)
    }

    /// The name that files store, such as `cpp`. It is also the tag of a Markdown fence.
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// The name that people know it by, such as `C++`. That of [`Self::Text`] is `plain text`.
    pub fn name(self) -> &'static str {
        self.profile().name
    }

    /// Whether `word`, which is in lower case, is one of its names or file endings.
    pub(crate) fn is_called(self, word: &str) -> bool {
        let profile = self.profile();
        // A fence with the tag `text` may hold any language, C too.
        (word == self.id() && self != Self::Text)
            || word.eq_ignore_ascii_case(profile.name)
            || profile.aliases.contains(&word)
            || profile.endings.contains(&word)
    }
}

/// A word that does not name one language.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnknownLanguage {
    #[error("{0:?} stands for two languages: use `c`, `cpp`, or `c,cpp` for both")]
    COrCpp(String),
    #[error("{0:?} is not a language that flawlab knows: use {ids}, or `text` for any other", ids = named_ids())]
    Name(String),
}

fn named_ids() -> String {
    let named = Language::ALL.iter().filter(|&&language| language != Language::Text);
    Vec::from_iter(named.map(|language| language.id())).join(", ")
}

impl FromStr for Language {
    type Err = UnknownLanguage;

    /// Takes an id, a name, an alias or a file ending, in any letter case.
    fn from_str(name: &str) -> Result<Self, UnknownLanguage> {
        let name = name.trim();
        let is_text = |word: &&str| word.eq_ignore_ascii_case(name);
        match Clue::from_name(name) {
            Some(Clue::Is(language)) => Ok(language),
            Some(Clue::COrCpp) => Err(UnknownLanguage::COrCpp(name.to_owned())),
            None if [Self::Text.id(), Self::Text.name()].iter().any(is_text) => Ok(Self::Text),
            None => Err(UnknownLanguage::Name(name.to_owned())),
        }
    }
}

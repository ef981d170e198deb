//! The list of all analyzers, and the handle by which callers name one.

use std::fmt;
use std::str::FromStr;

use flawlab_lang::Language;

use super::analyzer::{Analyzer, KnownAnalyzer};
use super::clang::Clang;
use super::cppcheck::Cppcheck;
use super::gcc::Gcc;
use super::infer::Infer;
use super::own::Own;
use super::python::{Bandit, Ruff};

/// Every analyzer. Where several report one flaw, the finding has the words of the first.
const REGISTRY: &[Entry] = &[
    Entry::of::<Gcc>(),
    Entry::of::<Clang>(),
    Entry::of::<Cppcheck>(),
    Entry::of::<Infer>(),
    Entry::of::<Own>(),
    Entry::of::<Ruff>(),
    Entry::of::<Bandit>(),
];

/// The parts of a [`KnownAnalyzer`].
struct Entry {
    name: &'static str,
    languages: &'static [Language],
    is_compiler: bool,
    how_to_install: fn() -> String,
    find: fn() -> Option<Box<dyn Analyzer>>,
}

impl Entry {
    const fn of<A: KnownAnalyzer + 'static>() -> Self {
        Self {
            name: A::NAME,
            languages: A::LANGUAGES,
            is_compiler: A::IS_COMPILER,
            how_to_install: A::how_to_install,
            find: || Some(Box::new(A::find()?)),
        }
    }
}

/// Names an analyzer, whether or not it is installed. It prints as that name, and sorts in the order
/// in which the analyzers' words are preferred. Only the names that flawlab knows can be parsed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnalyzerId {
    /// Its place in the registry. The user's own analyzers come after the end.
    position: usize,
    name: &'static str,
}

impl AnalyzerId {
    /// Every analyzer that flawlab knows, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        REGISTRY.iter().enumerate().map(|(position, entry)| Self { position, name: entry.name })
    }

    /// The id of an analyzer that the user defined. Its name is kept until the process ends.
    pub(super) fn custom(name: &str) -> Self {
        Self { position: REGISTRY.len(), name: name.to_owned().leak() }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it is made for the language. One that the user defined may be made for any.
    pub fn reads(self, language: Language) -> bool {
        self.entry().is_none_or(|entry| entry.languages.contains(&language))
    }

    /// A sentence that tells a user how to get it.
    pub fn how_to_install(self) -> String {
        match self.entry() {
            Some(entry) => (entry.how_to_install)(),
            None => "Its command must start with a program on PATH, or with a full path.".into(),
        }
    }

    pub(super) fn is_compiler(self) -> bool {
        self.entry().is_some_and(|entry| entry.is_compiler)
    }

    pub(super) fn find(self) -> Option<Box<dyn Analyzer>> {
        (self.entry()?.find)()
    }

    fn entry(self) -> Option<&'static Entry> {
        REGISTRY.get(self.position)
    }
}

impl fmt::Display for AnalyzerId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for AnalyzerId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for AnalyzerId {
    type Err = UnknownAnalyzer;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::all().find(|id| id.name() == name);
        found.ok_or_else(|| UnknownAnalyzer { name: name.to_owned() })
    }
}

/// The error for a name that belongs to no analyzer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no analyzer called {name}; the analyzers are {}", all_names())]
pub struct UnknownAnalyzer {
    pub name: String,
}

fn all_names() -> String {
    Vec::from_iter(AnalyzerId::all().map(AnalyzerId::name)).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_analyzer_has_a_name_of_its_own_that_parses_back() {
        for id in AnalyzerId::all() {
            assert_eq!(id.to_string().parse(), Ok(id));
        }
        let unknown = "lint".parse::<AnalyzerId>().unwrap_err().to_string();
        assert!(unknown.contains("lint") && unknown.contains("gcc, clang"), "{unknown}");
    }
}

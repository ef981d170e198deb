//! The list of all analyzers, and the handle by which callers name one.

use std::fmt;
use std::str::FromStr;

use super::analyzer::Analyzer;
use super::clang::Clang;
use super::cppcheck::Cppcheck;
use super::gcc::Gcc;
use super::infer::Infer;

/// Every analyzer. Where several report one flaw, the finding has the words of the first.
const REGISTRY: &[Entry] =
    &[Entry::of::<Gcc>(), Entry::of::<Clang>(), Entry::of::<Cppcheck>(), Entry::of::<Infer>()];

/// The functions of an [`Analyzer`] that need no installation.
struct Entry {
    name: fn() -> &'static str,
    how_to_install: fn() -> String,
    is_compiler: fn() -> bool,
    find: fn() -> Option<Box<dyn Analyzer>>,
}

impl Entry {
    const fn of<A: Analyzer + 'static>() -> Self {
        Self {
            name: A::name,
            how_to_install: A::how_to_install,
            is_compiler: A::is_compiler,
            find: || Some(Box::new(A::find()?)),
        }
    }
}

/// Names an analyzer that flawlab knows, whether or not it is installed. It parses from and prints
/// as that name, and sorts in the order in which the analyzers' words are preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnalyzerId(usize);

impl AnalyzerId {
    /// Every analyzer, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..REGISTRY.len()).map(Self)
    }

    pub fn name(self) -> &'static str {
        (self.entry().name)()
    }

    /// A sentence that tells a user how to get it.
    pub fn how_to_install(self) -> String {
        (self.entry().how_to_install)()
    }

    /// What to tell a user who has no analyzer at all.
    pub fn how_to_install_first() -> String {
        format!("Cppcheck is a good first one. {}", Cppcheck::how_to_install())
    }

    pub(super) fn is_compiler(self) -> bool {
        (self.entry().is_compiler)()
    }

    pub(super) fn find(self) -> Option<Box<dyn Analyzer>> {
        (self.entry().find)()
    }

    fn entry(self) -> &'static Entry {
        let Self(index) = self;
        &REGISTRY[index]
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

//! Related code comes from before the fix, so some of it fits only the vulnerable half of a pair.

use std::collections::HashSet;

use flawlab_lang::{Source, SymbolKind, is_name};

use super::Target;
use super::revision::Definition;
use crate::error::Result;
use crate::git::{FileChange, Repository};
use crate::source_file::{SourceFile, signature};

/// Tells which definitions would show which half is the fixed one.
pub(super) struct Giveaways<'a> {
    repository: &'a Repository,
    own: &'a Definition,
    versions: Vec<Source<'a>>,
    /// The names that some version of the function has, and another lacks.
    telling_names: HashSet<&'a str>,
    has_one_signature: bool,
    changed_files: Vec<FileChange>,
}

impl<'a> Giveaways<'a> {
    pub fn new(
        repository: &'a Repository,
        target: &Target<'a>,
        own: &'a Definition,
    ) -> Result<Self> {
        let function = target.function;
        let others = target.other_versions.iter().map(|text| Source::new(text, function.language));
        let versions = Vec::from_iter([function.source()].into_iter().chain(others));
        let names = Vec::from_iter(versions.iter().map(|&version| names_in(version)));
        let is_telling = |name: &&str| names.iter().any(|known| !known.contains(name));
        // Data sets often lose a return type, so signatures are compared from the name.
        let from_name = |version| {
            let tokens = signature(version, &function.name)?;
            Some(Vec::from_iter(tokens.into_iter().skip_while(|word| *word != function.name)))
        };
        Ok(Self {
            repository,
            own,
            telling_names: names.iter().flatten().copied().filter(is_telling).collect(),
            has_one_signature: versions
                .iter()
                .all(|&version| from_name(version) == from_name(versions[0])),
            versions,
            changed_files: repository.file_changes(target.revisions)?,
        })
    }

    /// A caller's arguments fit only the old parameters.
    pub fn allows_callers(&self) -> bool {
        self.has_one_signature
    }

    pub fn includes(&self, definition: &Definition) -> Result<bool> {
        let (file, symbol) = (&definition.file, definition.symbol());
        let is_function = symbol.kind == SymbolKind::Function;
        let is_copy = is_function
            && self.versions.iter().any(|version| version.same_body(file.text_of(symbol)));
        // A class of C++ declares the function with its old parameters.
        let is_own_class = self.own.symbol().class.as_ref() == Some(&symbol.name) && !is_function;
        if is_copy || definition.is_variant_of(self.own) || is_own_class && !self.has_one_signature
        {
            return Ok(true);
        }
        let is_its_file = |change: &&FileChange| {
            change.before.as_ref().is_some_and(|blob| blob.path == file.path)
        };
        let Some(blob) =
            self.changed_files.iter().find(is_its_file).and_then(|change| change.after.as_ref())
        else {
            return Ok(false);
        };
        let fixed = SourceFile::read(self.repository, blob)?;
        let namesakes = fixed.outline.symbols.iter();
        let mut namesakes = namesakes
            .filter(|it| {
                (it.kind, &it.name, &it.class) == (symbol.kind, &symbol.name, &symbol.class)
            })
            .peekable();
        let old_text = file.text_without_methods(symbol);
        // The fix changed its parameters or its type, or gave it a member that only one half can name.
        Ok(namesakes.peek().is_some()
            && namesakes.all(|new| match symbol.kind {
                SymbolKind::Type | SymbolKind::Enumerator => {
                    let new_text = fixed.text_without_methods(new);
                    let [old, new] = [&old_text, &new_text]
                        .map(|text| names_in(Source::new(text, file.language)));
                    old.symmetric_difference(&new).any(|name| self.telling_names.contains(name))
                        || self.uses_what_is_declared_anew(&old_text, &new_text)
                }
                SymbolKind::Variable => {
                    self.uses_what_is_declared_anew(&old_text, fixed.text_of(new))
                }
                _ => fixed.signature(new) != file.signature(symbol),
            }))
    }

    /// Whether the function names a variable or a member that `new` declares otherwise than `old` does.
    fn uses_what_is_declared_anew(&self, old: &str, new: &str) -> bool {
        let [old, new] =
            [old, new].map(|text| declarations(Source::new(text, self.own.file.language)));
        let used = names_in(self.versions[0]);
        let declared = |words: &Vec<&str>| {
            words
                .iter()
                .take_while(|word| **word != "[")
                .filter(|word| is_name(word))
                .last()
                .is_some_and(|name| used.contains(name))
        };
        old.difference(&new).any(declared)
    }
}

/// The tokens of each statement, without any value that it gives.
fn declarations(code: Source<'_>) -> HashSet<Vec<&str>> {
    let tokens = Vec::from_iter(code.tokens());
    let statements = tokens.split(|word| matches!(*word, ";" | "{" | "}"));
    statements
        .map(|words| words.iter().copied().take_while(|word| *word != "=").collect())
        .collect()
}

fn names_in(code: Source<'_>) -> HashSet<&str> {
    code.tokens().filter(|token| is_name(token)).collect()
}

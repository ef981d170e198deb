//! The functions that a commit changed.

use std::collections::BTreeSet;

use flawlab_lang::{Language, Source, Symbol};

use crate::error::Result;
use crate::git::{Blob, Repository};
use crate::meaning::meaning;
use crate::paths::FileKind;
use crate::similarity::similarity;
use crate::source_file::SourceFile;

/// A function under another name is the same one if this share of their tokens is the same.
const RENAMED: f32 = 0.8;
/// With more candidates than this, comparing each with each would take minutes.
const MOST_CANDIDATES: usize = 64;

/// One version of a function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FunctionText {
    pub file: String,
    pub class: Option<String>,
    pub name: String,
    pub language: Language,
    pub text: String,
}

/// A function whose code is not the same after a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FunctionChange {
    pub before: FunctionText,
    /// It is `None` if the commit removed the function.
    pub after: Option<FunctionText>,
}

/// What a commit did to a project's own code. A new function, a moved or renamed one, and one in which
/// only comments or layout differ are no changes.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub functions: Vec<FunctionChange>,
    /// The functions that it brought in.
    pub added: Vec<FunctionText>,
    /// The kinds of the files that differ.
    pub file_kinds: BTreeSet<FileKind>,
    /// Whether a file of code differs in more than comments and layout.
    pub changes_code: bool,
}

impl FunctionText {
    pub fn of(file: &SourceFile, function: &Symbol) -> Self {
        Self {
            file: file.path.clone(),
            class: function.class.clone(),
            name: function.name.clone(),
            language: file.language,
            text: file.text_of(function).to_owned(),
        }
    }

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.text, self.language)
    }

    /// Whether the two differ in more than their names, comments and layout.
    pub fn differs_from(&self, other: &Self) -> bool {
        meaning(self.source(), &self.name) != meaning(other.source(), &other.name)
    }

    /// Whether the two have one name, in one class.
    pub fn is_namesake(&self, other: &Self) -> bool {
        (&self.name, &self.class) == (&other.name, &other.class)
    }
}

/// A function that has no counterpart yet, with the number of the changed file that holds it.
struct Unmatched {
    file: usize,
    function: FunctionText,
    body: u128,
}

impl Changes {
    /// Compares two commits.
    pub fn between(repository: &Repository, revisions: [&str; 2]) -> Result<Self> {
        let mut changes = Self::default();
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (number, change) in repository.file_changes(revisions)?.iter().enumerate() {
            let Some(blob) = change.before.as_ref().or(change.after.as_ref()) else { continue };
            let kind = FileKind::of_path(&blob.path);
            if kind != FileKind::Code {
                changes.file_kinds.insert(kind);
                continue;
            }
            let read = |blob: &Option<Blob>| {
                blob.as_ref().map(|blob| SourceFile::read(repository, blob)).transpose()
            };
            let versions = [read(&change.before)?, read(&change.after)?];
            if versions.iter().flatten().any(|file| {
                FileKind::is_marked_as_generated(Source::new(&file.text, file.language))
            }) {
                changes.file_kinds.insert(FileKind::Generated);
                continue;
            }
            changes.file_kinds.insert(kind);
            changes.changes_code |= match &versions {
                [Some(before), Some(after)] => {
                    let [before, after] = [before, after]
                        .map(|file| meaning(Source::new(&file.text, file.language), ""));
                    before != after
                }
                _ => true,
            };
            let [mut before, mut after] = versions.map(|file| functions_of(file.as_ref(), number));
            drop_unchanged(&mut before, &mut after);
            old.append(&mut before);
            new.append(&mut after);
        }
        // What is still the same has moved to another file.
        drop_unchanged(&mut old, &mut new);
        (changes.functions, changes.added) = match_up(old, new);
        changes
            .functions
            .retain(|it| it.after.as_ref().is_none_or(|after| after.differs_from(&it.before)));
        Ok(changes)
    }
}

fn functions_of(file: Option<&SourceFile>, number: usize) -> Vec<Unmatched> {
    let Some(file) = file else { return Vec::new() };
    let unmatched = |function: FunctionText| Unmatched {
        file: number,
        body: meaning(function.source(), ""),
        function,
    };
    file.outline.functions().map(|symbol| unmatched(FunctionText::of(file, symbol))).collect()
}

fn drop_unchanged(old: &mut Vec<Unmatched>, new: &mut Vec<Unmatched>) {
    old.retain(|before| {
        let is_same = |after: &Unmatched| {
            after.body == before.body && after.function.is_namesake(&before.function)
        };
        new.iter().position(is_same).map(|at| new.remove(at)).is_none()
    });
}

/// Finds each old function's new version: under its name in its file, under its name elsewhere, or
/// under another name. Overloads and the branches of an `#if` share a name, so the most alike go first.
/// Also returns the new functions that are left over.
fn match_up(old: Vec<Unmatched>, new: Vec<Unmatched>) -> (Vec<FunctionChange>, Vec<FunctionText>) {
    type Rule = fn(&Unmatched, &Unmatched) -> bool;
    let rules: [(Rule, f32); 3] = [
        (
            |before, after| {
                before.file == after.file && before.function.is_namesake(&after.function)
            },
            0.0,
        ),
        (|before, after| before.function.name == after.function.name, RENAMED),
        (|before, after| before.file == after.file, RENAMED),
    ];
    let (mut partners, mut is_taken) = (vec![None; old.len()], vec![false; new.len()]);
    for (is_candidate, least_share) in rules {
        let mut pairs = Vec::new();
        for (from, before) in old.iter().enumerate().filter(|(from, _)| partners[*from].is_none()) {
            let candidates =
                (0..new.len()).filter(|&to| !is_taken[to] && is_candidate(before, &new[to]));
            let share = |to: usize| similarity(&before.function.text, &new[to].function.text);
            pairs.extend(candidates.take(MOST_CANDIDATES).map(|to| (share(to), from, to)));
        }
        pairs.sort_by(|(share, ..), (other, ..)| other.total_cmp(share));
        for (share, from, to) in pairs {
            if share >= least_share && partners[from].is_none() && !is_taken[to] {
                (partners[from], is_taken[to]) = (Some(to), true);
            }
        }
    }
    let change = |(before, partner): (Unmatched, Option<usize>)| FunctionChange {
        before: before.function,
        after: partner.map(|to| new[to].function.clone()),
    };
    let changes = old.into_iter().zip(partners).map(change).collect();
    (
        changes,
        new.into_iter()
            .zip(is_taken)
            .filter(|(_, is_taken)| !is_taken)
            .map(|(it, _)| it.function)
            .collect(),
    )
}

//! The first stage: from a sample to the source of both its revisions.

pub(crate) mod function;
mod git;
pub(crate) mod outline;
pub(crate) mod project;

use std::collections::BTreeSet;
use std::path::Path;

use flawlab_code::{same_body, tokens};
use flawlab_core::{Cancel, Sample};
use serde::{Deserialize, Serialize};

use self::function::{Definition, find, likeness, name_of};
pub(crate) use self::git::{NOT_FETCHED, Repository};
use crate::error::{Result, refuse};
use crate::evidence::Variant;
use crate::plan::Route;

/// Below this share of tokens, the data set's function is another one than history's.
const SIMILAR: f32 = 0.8;
pub(crate) const NO_FIX: &str = "it has neither a `repo` with a `commit`, nor a `fixed` function";
const C_ENDINGS: [&str; 2] = ["c", "h"];
const CPP_ENDINGS: [&str; 7] = ["cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx"];

/// How the data set's function compares with history's, which is the one that is audited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// Apart from comments and whitespace.
    #[default]
    Same,
    /// It lacks an end, such as its return type.
    Incomplete,
    Similar,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub repo: String,
    /// The fix's first parent, and the fix.
    pub commits: [String; 2],
    pub file: String,
}

/// Exactly which source a case is about. A stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub function: String,
    pub is_cpp: bool,
    pub history: Option<History>,
    pub fidelity: Fidelity,
    pub old: String,
    /// `None` if the fix removed the function.
    pub fixed: Option<String>,
    pub diff: String,
}

fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&&*ending.to_lowercase()))
}

pub(crate) fn is_cpp(path: &str) -> bool {
    has_ending(path, &CPP_ENDINGS)
}

pub(crate) fn is_source(path: &str) -> bool {
    has_ending(path, &C_ENDINGS) || has_ending(path, &CPP_ENDINGS)
}

/// Text with the offsets of `bytes`, whatever their encoding.
fn as_text(bytes: &[u8]) -> String {
    bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect()
}

impl Binding {
    /// A refusal says why the sample cannot be measured.
    pub(crate) fn reconstruct(sample: &Sample, cancel: &Cancel) -> Result<Self> {
        let given =
            sample.function.as_deref().and_then(|name| name.split('(').next()?.rsplit("::").next());
        let given =
            given.map(str::trim).filter(|name| tokens(&sample.code).any(|own| own == *name));
        let Some(name) = given.or_else(|| name_of(&sample.code)) else {
            return refuse("its code is no function's definition");
        };
        match (&sample.repo, &sample.commit, &sample.fixed) {
            (Some(repo), Some(commit), _) => Self::from_history(sample, name, repo, commit, cancel),
            (.., Some(fixed)) if same_body(&sample.code, fixed) => {
                refuse("its `fixed` is the same code")
            }
            (.., Some(fixed)) => {
                let is_cpp = sample
                    .language
                    .as_deref()
                    .is_some_and(|own| has_ending(&format!(".{own}"), &CPP_ENDINGS))
                    || sample.file.as_deref().is_some_and(|file| has_ending(file, &CPP_ENDINGS))
                    || tokens(&sample.code).any(|token| token == "::");
                Ok(Self { is_cpp, ..Self::of_texts(name, &sample.code, fixed) })
            }
            _ => refuse(NO_FIX),
        }
    }

    pub(crate) fn of_texts(name: &str, old: &str, fixed: &str) -> Self {
        let diff = similar::TextDiff::from_lines(old, fixed)
            .unified_diff()
            .missing_newline_hint(false)
            .to_string();
        Self {
            function: name.into(),
            old: old.into(),
            fixed: Some(fixed.into()),
            diff,
            ..Self::default()
        }
    }

    fn from_history(
        sample: &Sample,
        name: &str,
        repo: &str,
        commit: &str,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (repository, commits) = Repository::with_commit(repo, commit, cancel)?;
        let (old_files, fixed_files) =
            (repository.files(&commits[0])?, repository.files(&commits[1])?);
        let text_in = |commit: &str, path: &str, wanted: &str| -> Result<Option<String>> {
            let file = as_text(&repository.read(commit, path)?);
            Ok(find(&file, name, wanted).map(|found| file[found.whole].to_owned()))
        };
        // Data sets often give a file's last name only, or none.
        let paths = match sample.file.as_ref().filter(|path| old_files.contains(*path)) {
            Some(path) => vec![path.clone()],
            None => repository.changed_files(&commits)?,
        };
        let mut candidates = Vec::new();
        for path in paths.into_iter().filter(|path| old_files.contains(path)) {
            let text = text_in(&commits[0], &path, &sample.code)?;
            candidates.extend(text.map(|text| (likeness(&text, &sample.code), text, path)));
        }
        let Some((share, old, file)) = candidates.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return refuse(format!(
                "{name} is not defined in its `file`, nor in one that {commit} changed"
            ));
        };
        let fixed =
            if fixed_files.contains(&file) { text_in(&commits[1], &file, &old)? } else { None };

        let holds_sample = |text: &str| squeezed(text).contains(&squeezed(&sample.code));
        let fidelity = match &fixed {
            _ if same_body(&old, &sample.code) => Fidelity::Same,
            _ if holds_sample(&old) => Fidelity::Incomplete,
            Some(fixed) if holds_sample(fixed) => {
                return refuse("its code is the function after the fix");
            }
            _ if share >= SIMILAR => Fidelity::Similar,
            _ => {
                return refuse(format!(
                    "its code shares only {:.0}% with {name} before the fix",
                    share * 100.0
                ));
            }
        };
        Ok(Self {
            function: name.into(),
            is_cpp: has_ending(&file, &CPP_ENDINGS),
            diff: repository.diff(&commits)?,
            history: Some(History { repo: repo.into(), commits, file }),
            fidelity,
            old,
            fixed,
        })
    }

    pub(crate) fn route(&self) -> Route {
        if self.history.is_some() { Route::Project } else { Route::Function }
    }

    /// The function's file, under `/src`.
    pub(crate) fn file(&self, route: Route) -> &str {
        match &self.history {
            Some(history) if route == Route::Project => &history.file,
            _ if self.is_cpp => "function.cc",
            _ => "function.c",
        }
    }

    /// Whether the fix changes a macro that the function uses, and so the function with it.
    pub(crate) fn uses_changed_macro(&self) -> bool {
        let changes = self.diff.lines().filter_map(|line| line.strip_prefix(['+', '-']));
        let mut defined = changes.filter_map(|line| match Vec::from_iter(tokens(line))[..] {
            ["#", "define", name, ..] => Some(name),
            _ => None,
        });
        defined.any(|name| tokens(&self.old).any(|word| word == name))
    }

    /// The first text in backticks that stands in the fix, and not in the function.
    pub(crate) fn quoted_from_fix(&self, explanation: &str) -> Option<String> {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let function = bare(&format!("{}{}", self.old, self.fixed.as_deref().unwrap_or_default()));
        let changes =
            self.diff.lines().filter(|line| !line.starts_with("+++") && !line.starts_with("---"));
        let changes: Vec<_> =
            changes.filter_map(|line| line.strip_prefix(['+', '-'])).map(bare).collect();
        let is_of_the_rest = |quote: &String| {
            !function.contains(quote) && changes.iter().any(|line| line.contains(quote))
        };
        explanation
            .split('`')
            .skip(1)
            .step_by(2)
            .find(|quote| is_of_the_rest(&bare(quote)))
            .map(str::to_owned)
    }
}

fn squeezed(code: &str) -> String {
    tokens(code).collect()
}

/// Text to put into a file under `/src`, within a line.
pub(crate) struct Insertion {
    pub file: String,
    pub offset: usize,
    pub text: String,
}

impl Insertion {
    pub fn make_all(insertions: &[Self], folder: &Path) -> Result<()> {
        // From the end of each file, so that the earlier offsets still hold.
        let mut ordered = Vec::from_iter(insertions);
        ordered.sort_by_key(|insertion| std::cmp::Reverse(insertion.offset));
        for Self { file, offset, text } in ordered {
            let mut bytes = std::fs::read(folder.join(file))?;
            let offset = bytes.len().min(*offset);
            bytes.splice(offset..offset, text.bytes());
            std::fs::write(folder.join(file), bytes)?;
        }
        Ok(())
    }
}

/// One variant's source, as it was written to a folder.
pub(crate) struct Tree {
    pub files: BTreeSet<String>,
    pub file: String,
    /// The text of that file, and where the function is in it.
    pub text: String,
    pub function: Option<Definition>,
}

impl Tree {
    /// `control` goes at the start of the function, in [`Variant::Planted`].
    pub fn write(
        binding: &Binding,
        route: Route,
        variant: Variant,
        control: &str,
        folder: &Path,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (revision, version) = match variant {
            Variant::Old | Variant::Search | Variant::Traced => (0, 0),
            Variant::Fixed | Variant::Planted => (1, 1),
            Variant::OldWithFixedFunction => (0, 1),
            Variant::FixedWithOldFunction | Variant::SearchWithOldFunction => (1, 0),
        };
        let (file, name) = (binding.file(route), &binding.function);
        let texts = [Some(&binding.old), binding.fixed.as_ref()];
        let locate = |bytes: &[u8], version: usize| find(&as_text(bytes), name, texts[version]?);
        let absent = || refuse("the function is not in both revisions");

        let (files, mut bytes) = match binding.history.as_ref().filter(|_| route == Route::Project)
        {
            Some(History { repo, commits, .. }) => {
                let (repository, _) = Repository::with_commit(repo, &commits[1], cancel)?;
                repository.check_out(&commits[revision], folder)?;
                let files = repository.files(&commits[revision])?;
                let mut bytes = if files.contains(file) {
                    repository.read(&commits[revision], file)?
                } else {
                    Vec::new()
                };
                if revision != version {
                    let Some(taken) = locate(&bytes, revision).filter(|_| binding.fixed.is_some())
                    else {
                        return absent();
                    };
                    let other = repository.read(&commits[version], file)?;
                    let Some(put) = locate(&other, version) else { return absent() };
                    bytes.splice(taken.whole, other[put.whole].iter().copied());
                }
                (files, bytes)
            }
            None => {
                let Some(text) = texts[version] else { return absent() };
                (BTreeSet::from([file.to_owned()]), format!("{text}\n").into_bytes())
            }
        };
        if variant == Variant::Planted {
            let Some(Definition { opening_brace, .. }) = locate(&bytes, version) else {
                return absent();
            };
            bytes.splice(opening_brace + 1..opening_brace + 1, control.bytes());
        }
        if files.contains(file) {
            std::fs::write(folder.join(file), &bytes)?;
        }
        Ok(Self {
            files,
            file: file.to_owned(),
            function: locate(&bytes, version),
            text: as_text(&bytes),
        })
    }

    /// The one-based line and column, in bytes, of an offset in `text`.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let before = &self.text.as_bytes()[..offset];
        let column = before.iter().rev().take_while(|byte| **byte != b'\n').count();
        (before.iter().filter(|byte| **byte == b'\n').count() as u32 + 1, column as u32 + 1)
    }

    pub fn has_line(&self, line: u32) -> bool {
        let lines =
            |own: &Definition| self.position(own.whole.start).0..=self.position(own.whole.end).0;
        self.function.as_ref().is_some_and(|own| lines(own).contains(&line))
    }
}

//! From a sample to the text of its function before and after the fix.

use std::path::Path;

use flawlab_core::{Cancel, Sample};
use flawlab_lang::c::{Dialect, name_of, same_body, tokens};
use flawlab_repo::{Repository, closest_definition, similarity};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::files::mask_invalid_utf8;
use crate::error::{Result, SourceError};
use crate::plan::Route;

/// Below this share of tokens, the data set's function is another one than history's.
const SIMILAR: f32 = 0.8;

/// The code before the fix, which is `old`, or after it, which is `fixed`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Revision {
    #[default]
    Old,
    Fixed,
}

/// How the data set's function compares with history's, which is the one that is audited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// They differ in comments and whitespace at most.
    #[default]
    Same,
    /// It lacks an end, such as its return type.
    Incomplete,
    /// They share most of their tokens.
    Similar,
}

/// The commit that fixed a function, and the function's file in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixCommit {
    pub repo: String,
    /// The full hashes of the fix's first parent and of the fix.
    pub commits: [String; 2],
    pub file: String,
}

impl FixCommit {
    pub(crate) fn commit(&self, revision: Revision) -> &str {
        let [old, fixed] = &self.commits;
        match revision {
            Revision::Old => old,
            Revision::Fixed => fixed,
        }
    }

    /// Its repository, which is fetched if it is not in the cache.
    pub(crate) fn repository(&self, cancel: &Cancel) -> Result<Repository> {
        let (repository, _) =
            Repository::with_commit(&self.repo, self.commit(Revision::Fixed), cancel)?;
        Ok(repository)
    }
}

/// Exactly which source a case is about. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseSource {
    /// The function's name, without its class.
    pub function: String,
    #[serde(rename = "is_cpp", serialize_with = "write_is_cpp", deserialize_with = "read_is_cpp")]
    pub dialect: Dialect,
    pub history: Option<FixCommit>,
    pub fidelity: Fidelity,
    pub old: String,
    /// This is `None` if the fix removed the function.
    pub fixed: Option<String>,
    /// The whole fix, as a unified diff.
    pub diff: String,
}

fn write_is_cpp<S: Serializer>(dialect: &Dialect, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(dialect.is_cpp())
}

fn read_is_cpp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Dialect, D::Error> {
    Ok(if bool::deserialize(deserializer)? { Dialect::CPP } else { Dialect::C })
}

impl CaseSource {
    /// Finds the function in the first of `repos` that has the sample's commit. With none, it takes the
    /// sample's `code` and `fixed` as they are. A [`SourceError`] says why it cannot be measured.
    pub(crate) fn reconstruct(sample: &Sample, repos: &[String], cancel: &Cancel) -> Result<Self> {
        let commit = match &sample.commit {
            Some(commit) if !repos.is_empty() || sample.fixed.is_none() => commit,
            _ => return Self::of_sample_text(sample),
        };
        dialect_and_name(sample)?;
        let mut first_failure = None;
        for repo in repos {
            match Repository::with_commit(repo, commit, cancel) {
                Ok((repository, commits)) => {
                    return Self::in_repository(sample, repo, &repository, commits);
                }
                Err(cause) if cause.is_fatal() => return Err(cause.into()),
                Err(cause) => first_failure = first_failure.or(Some(cause)),
            }
        }
        Err(first_failure.map_or(SourceError::NoRepository.into(), Into::into))
    }

    pub(crate) fn of_sample_text(sample: &Sample) -> Result<Self> {
        let (dialect, name) = dialect_and_name(sample)?;
        let fixed = sample.fixed.as_deref().ok_or(SourceError::NoFix)?;
        if same_body(&sample.code, fixed) {
            return Err(SourceError::FixChangesNothing.into());
        }
        // Data sets call much C++ code C, and it would not compile as that.
        let path = sample.file.as_deref().map(Path::new);
        let shows_cpp = path.and_then(Dialect::of_file) == Some(Dialect::CPP)
            || Dialect::guess(&sample.code).is_cpp();
        let dialect = if shows_cpp { Dialect::CPP } else { dialect };
        Ok(Self { dialect, ..Self::of_texts(name, &sample.code, fixed) })
    }

    /// A function in C that has no repository.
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

    /// Finds the function in a repository. `commits` are the fix's parent and the fix.
    pub(crate) fn in_repository(
        sample: &Sample,
        repo: &str,
        repository: &Repository,
        commits: [String; 2],
    ) -> Result<Self> {
        let (_, name) = dialect_and_name(sample)?;
        let [old_commit, fixed_commit] = &commits;
        let (old_files, fixed_files) =
            (repository.files(old_commit)?, repository.files(fixed_commit)?);
        let text_in = |commit: &str, path: &str, wanted: &str| -> Result<Option<String>> {
            let file = mask_invalid_utf8(&repository.read(commit, path)?);
            Ok(closest_definition(&file, name, wanted).map(|found| file[found.span].to_owned()))
        };
        // Data sets often give a file's last name only, or none.
        let paths = match sample.file.as_ref().filter(|path| old_files.contains(*path)) {
            Some(path) => vec![path.clone()],
            None => {
                let changes = repository.file_changes([old_commit, fixed_commit])?;
                changes.into_iter().filter_map(|change| Some(change.before?.path)).collect()
            }
        };
        let mut candidates = Vec::new();
        for path in paths.into_iter().filter(|path| old_files.contains(path)) {
            let text = text_in(old_commit, &path, &sample.code)?;
            candidates.extend(text.map(|text| (similarity(&text, &sample.code), text, path)));
        }
        let closest =
            candidates.into_iter().max_by(|(share, ..), (other, ..)| share.total_cmp(other));
        let Some((share, old, file)) = closest else {
            let commit = sample.commit.clone().unwrap_or_default();
            return Err(SourceError::NotDefined { function: name.into(), commit }.into());
        };
        let fixed =
            if fixed_files.contains(&file) { text_in(fixed_commit, &file, &old)? } else { None };

        let holds_sample = |text: &str| squeezed(text).contains(&squeezed(&sample.code));
        let fidelity = match &fixed {
            _ if same_body(&old, &sample.code) => Fidelity::Same,
            _ if holds_sample(&old) => Fidelity::Incomplete,
            Some(fixed) if holds_sample(fixed) => {
                return Err(SourceError::AlreadyFixed.into());
            }
            _ if share >= SIMILAR => Fidelity::Similar,
            _ => {
                let (function, similarity) = (name.into(), share.into());
                return Err(SourceError::Dissimilar { function, similarity }.into());
            }
        };
        Ok(Self {
            function: name.into(),
            dialect: Dialect::detect(Some(Path::new(&file)), &old),
            diff: repository.diff(&commits)?,
            history: Some(FixCommit { repo: repo.into(), commits, file }),
            fidelity,
            old,
            fixed,
        })
    }

    /// The function's text in one revision. It is `None` if the fix removed the function.
    pub(crate) fn text(&self, revision: Revision) -> Option<&str> {
        match revision {
            Revision::Old => Some(&self.old),
            Revision::Fixed => self.fixed.as_deref(),
        }
    }

    /// The route of a plan that names none.
    pub(crate) fn route(&self) -> Route {
        if self.history.is_some() { Route::Project } else { Route::Function }
    }

    /// The function's file, under `/src`.
    pub(crate) fn file(&self, route: Route) -> &str {
        match &self.history {
            Some(history) if route == Route::Project => &history.file,
            _ if self.dialect.is_cpp() => "function.cc",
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

fn dialect_and_name(sample: &Sample) -> Result<(Dialect, &str), SourceError> {
    let language = sample.detect_language();
    let dialect = Dialect::of(language).ok_or(SourceError::UnsupportedLanguage(language))?;
    Ok((dialect, function_name(sample).ok_or(SourceError::NoFunction)?))
}

/// The name that the data set gives the function, if its code has that, and else the one that it defines.
fn function_name(sample: &Sample) -> Option<&str> {
    let signature = sample.function.as_deref();
    let given = signature.and_then(|text| text.split('(').next()?.rsplit("::").next());
    let is_in_code = |name: &&str| tokens(&sample.code).any(|token| token == *name);
    given.map(str::trim).filter(is_in_code).or_else(|| name_of(&sample.code))
}

fn squeezed(code: &str) -> String {
    tokens(code).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_function_that_shows_cpp_is_stored_as_that_whatever_the_data_set_says() {
        for (body, is_cpp) in [("return 1;", false), ("return ::abs(1);", true)] {
            let sample = Sample {
                code: format!("int f() {{ {body} }}"),
                fixed: Some("int f() { return 0; }".into()),
                language: Some(flawlab_lang::Language::C),
                ..Sample::default()
            };
            let source = CaseSource::of_sample_text(&sample).unwrap();
            let stored = json!(source);
            assert_eq!(stored["is_cpp"], is_cpp);
            assert_eq!(serde_json::from_value::<CaseSource>(stored).unwrap(), source);
        }
    }
}

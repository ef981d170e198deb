//! Response files, which hold more of a command's arguments: `cc @flags.rsp`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flawlab_store::StoreError;

use super::paths::real_path;
use crate::SourceFile;

/// Files that name each other twice over would otherwise grow without bound.
const MOST_FILES: usize = 200;
const MOST_ARGUMENTS: usize = 100_000;
/// CMake names one for every C++20 file, and writes it only during the build. It holds no flag
/// that is kept.
const MODULE_MAP: &str = ".modmap";

/// Why the arguments in a response file are not known.
#[derive(Debug, Clone, thiserror::Error)]
enum ResponseFileError {
    #[error("{} names itself", .0.display())]
    Cycle(PathBuf),
    #[error("{} is not a regular file", .0.display())]
    NotAFile(PathBuf),
    #[error(transparent)]
    Unreadable(Arc<StoreError>),
}

type Arguments = Result<Arc<[String]>, ResponseFileError>;

/// The response files that were asked for, each read once.
#[derive(Default)]
pub(super) struct ResponseFiles {
    known: BTreeMap<PathBuf, Arguments>,
}

#[derive(Default)]
struct Expansion {
    arguments: Vec<String>,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    files: usize,
    problems: Vec<String>,
}

impl ResponseFiles {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.known.keys()
    }

    /// `words`, with each `@file` replaced by what it holds. `problems` gains what could not be read.
    pub(super) fn expand(
        &mut self,
        words: &[String],
        folder: &Path,
        problems: &mut Vec<String>,
    ) -> Vec<String> {
        let mut expansion = Expansion::default();
        if self.add(words, folder, &mut expansion).is_none() {
            expansion.problems.push(format!(
                "its command is over the limit of {MOST_FILES} response files or \
                 {MOST_ARGUMENTS} arguments"
            ));
        }
        problems.append(&mut expansion.problems);
        expansion.arguments
    }

    /// Adds `words` to the expansion, and returns `None` once it is past a limit.
    fn add(&mut self, words: &[String], folder: &Path, expansion: &mut Expansion) -> Option<()> {
        for word in words {
            if expansion.files > MOST_FILES || expansion.arguments.len() >= MOST_ARGUMENTS {
                return None;
            }
            let name = word.strip_prefix('@').or_else(|| word.strip_prefix("-Wp,@"));
            let Some(name) =
                name.filter(|name| !is_loader_path(name) && !name.ends_with(MODULE_MAP))
            else {
                expansion.arguments.push(word.clone());
                continue;
            };
            // gcc and clang look in the command's folder, and some other tools beside the outer file.
            let beside = expansion.open.last().map(|outer| outer.with_file_name("").join(name));
            let path = [folder.join(name)].into_iter().chain(beside).find(|path| path.exists());
            let path = real_path(&path.unwrap_or_else(|| folder.join(name)));
            expansion.files += 1;
            let inner = if expansion.open.contains(&path) {
                Err(ResponseFileError::Cycle(path.clone()))
            } else {
                self.known.entry(path.clone()).or_insert_with(|| read(&path)).clone()
            };
            match inner {
                Ok(inner) => {
                    expansion.open.push(path);
                    self.add(&inner, folder, expansion)?;
                    expansion.open.pop();
                }
                Err(cause) => expansion.problems.push(format!("a response file is lost: {cause}")),
            }
        }
        Some(())
    }
}

/// On macOS these start the name of a library, and not of a response file.
fn is_loader_path(name: &str) -> bool {
    ["rpath", "loader_path", "executable_path"].contains(&name.split('/').next().unwrap_or(name))
}

fn read(path: &Path) -> Arguments {
    // Opening a pipe would wait for ever.
    if path.exists() && !path.is_file() {
        return Err(ResponseFileError::NotAFile(path.to_owned()));
    }
    let file =
        SourceFile::read(path).map_err(|cause| ResponseFileError::Unreadable(Arc::new(cause)))?;
    Ok(split(&file.text).take(MOST_ARGUMENTS + 1).collect())
}

/// Splits a response file into arguments as gcc does. Unlike in a shell, `#` starts no comment, and
/// a backslash escapes the next character within either kind of quotes.
fn split(text: &str) -> impl Iterator<Item = String> {
    let mut letters = text.chars().peekable();
    std::iter::from_fn(move || {
        while letters.next_if(char::is_ascii_whitespace).is_some() {}
        letters.peek()?;
        let (mut word, mut quote) = (String::new(), None);
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => word.extend(letters.next()),
                _ if quote == Some(letter) => quote = None,
                '"' | '\'' if quote.is_none() => quote = Some(letter),
                _ if quote.is_none() && letter.is_ascii_whitespace() => break,
                _ => word.push(letter),
            }
        }
        // A backslash at the end of a line leaves that line end in the word, where it means nothing.
        Some(word.trim_matches(['\r', '\n']).to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(files: &[(&str, &str)]) -> (Vec<String>, String) {
        let (folder, mut problems) = (tempfile::tempdir().unwrap(), Vec::new());
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let (outermost, _) = files[0];
        let words = [format!("@{outermost}"), "-last".into()];
        (ResponseFiles::default().expand(&words, folder.path(), &mut problems), problems.join("\n"))
    }

    #[test]
    fn nested_files_are_found_from_the_command_or_beside_the_outer_one() {
        let (words, problems) = expand(&[
            ("sub/outer", "\u{feff}-I\"a b\" '-DS=\\\"x\\\"'\r\n@top #c @near @top @a.o.modmap"),
            ("top", "-Ia\\ b"),
            ("sub/near", "-DN \\\n-DM"),
        ]);
        let expected =
            ["-Ia b", "-DS=\"x\"", "-Ia b", "#c", "-DN", "-DM", "-Ia b", "@a.o.modmap", "-last"];
        assert_eq!((words, &*problems), (expected.map(String::from).to_vec(), ""));
    }

    #[test]
    fn what_cannot_be_followed_is_said_and_the_rest_is_kept() {
        for (inner, cause) in
            [("@gone", "cannot read"), ("@a", "names itself"), ("@sub", "regular")]
        {
            let (words, problems) = expand(&[("a", "-DA @b"), ("b", inner)]);
            assert_eq!(words, ["-DA", "-last"]);
            assert!(problems.contains(cause), "{problems}");
        }
        let (_, problems) =
            expand(&[("a", &"@b ".repeat(99)), ("b", &"@c ".repeat(99)), ("c", "")]);
        assert!(problems.contains("over the limit"), "{problems}");
    }
}

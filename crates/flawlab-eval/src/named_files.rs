//! The files that a command line names, which are part of a program's identity.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use flawlab_core::ModelError;
use flawlab_run::RunFolder;
use flawlab_store::{cache_dir, content_hash, stamp};
use rayon::prelude::*;

/// What stands behind a model's name, as [`Manifest::weights`](flawlab_run::Manifest) has it.
pub type Weights = BTreeMap<String, String>;

const MOST_FILES: usize = 100_000;
/// These change without the program changing.
const IGNORED_FOLDERS: [&str; 3] = [".git", "__pycache__", "flawlab-runs"];
const SYSTEM_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// How many hexadecimal digits are kept of each hash.
const HASH_DIGITS: usize = 16;

/// A command names a folder that holds too many files.
#[derive(Debug, thiserror::Error)]
#[error(
    "its command names {0}, which holds over {MOST_FILES} files, too many to watch for changes; name \
     a smaller folder, or put the command in a script"
)]
struct TooManyFiles(PathBuf);

/// The files and folders that a program's command line names, as they were when it was opened.
pub struct NamedFiles {
    roots: BTreeSet<PathBuf>,
    /// These two are from before the program first ran.
    hashes: Weights,
    stamps: BTreeMap<String, String>,
}

impl NamedFiles {
    /// `program` is looked up on the `PATH` if it is to count and is no path itself.
    pub fn of(program: Option<&str>, arguments: &[String]) -> Result<Self, ModelError> {
        let roots = program.and_then(find_program).into_iter();
        let roots = roots.chain(arguments.iter().flat_map(|word| possible_paths(word))).collect();
        let mut named = Self { roots, hashes: Weights::new(), stamps: BTreeMap::new() };
        named.stamps = named.stamps_now()?;
        named.hashes =
            named.stamps.par_iter().map(|(path, _)| (path.clone(), hash(path))).collect();
        Ok(named)
    }

    pub fn hashes(&self) -> &Weights {
        &self.hashes
    }

    /// The same as [`hashes`](Self::hashes), with the files that have appeared while the program ran.
    pub fn hashes_with_new_files(&self) -> Result<Weights, ModelError> {
        let mut hashes = self.hashes.clone();
        for path in self.stamps_now()?.into_keys() {
            hashes.entry(path).or_insert_with_key(|path| hash(path));
        }
        Ok(hashes)
    }

    /// A file that differs from `earlier`, other than those that the program has just been seen to
    /// write, such as its log.
    pub fn changed_since<'a>(&'a self, earlier: &'a Weights) -> Option<&'a str> {
        let now = self.stamps_now().unwrap_or_default();
        let folders_written_to: BTreeSet<_> = now
            .keys()
            .filter(|path| !self.stamps.contains_key(*path))
            .map(|path| Path::new(path).parent())
            .collect();
        let is_output = |path: &str| {
            let is_newer_log = !earlier.contains_key(path)
                && folders_written_to.contains(&Path::new(path).parent());
            now.get(path) != self.stamps.get(path) || is_newer_log
        };
        let mut paths = self.hashes.keys().chain(earlier.keys()).map(String::as_str);
        paths.find(|&path| self.hashes.get(path) != earlier.get(path) && !is_output(path))
    }

    /// Every regular file in and under the roots, with a stamp that changes when it is written.
    fn stamps_now(&self) -> Result<BTreeMap<String, String>, ModelError> {
        // Links can lead in a circle, so each folder is entered once.
        let mut entered: BTreeSet<_> = cache_dir().canonicalize().into_iter().collect();
        let mut stamps = BTreeMap::new();
        for root in &self.roots {
            let mut open = vec![root.clone()];
            while let Some(path) = open.pop() {
                let Ok(found) = path.metadata() else { continue };
                if SYSTEM_FOLDERS
                    .iter()
                    .any(|folder| path.starts_with(folder) && !path.starts_with("/dev/shm"))
                {
                    continue;
                }
                if found.is_file() {
                    stamps.insert(path.display().to_string(), stamp(&found));
                } else if (path == *root || !is_ignored(&path))
                    && path.canonicalize().is_ok_and(|real| entered.insert(real))
                {
                    let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                    let mut children: Vec<_> = entries.map(|entry| entry.path()).collect();
                    children.sort();
                    open.extend(children);
                }
                if stamps.len() + open.len() > MOST_FILES {
                    return Err(ModelError::invalid(TooManyFiles(root.clone())));
                }
            }
        }
        Ok(stamps)
    }
}

fn is_ignored(folder: &Path) -> bool {
    IGNORED_FOLDERS.iter().any(|name| folder.ends_with(name)) || RunFolder::is_at(folder)
}

fn hash(path: &str) -> String {
    content_hash(Path::new(path), &cache_dir())
        .map_or_else(|_| "unreadable".to_owned(), |hash| hash[..HASH_DIGITS].to_owned())
}

fn find_program(program: &str) -> Option<PathBuf> {
    if program.contains(std::path::MAIN_SEPARATOR) {
        return Some(program.into());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// What in one word could be a path: itself, the value of `--flag=path`, `NAME=path` or `-fpath`, the
/// items of a list, and the words of a script for a shell.
fn possible_paths(word: &str) -> Vec<PathBuf> {
    let value = word.split_once('=').map(|(_, value)| value);
    let attached =
        word.strip_prefix('-').and_then(|flag| flag.get(1..)).filter(|_| !word.starts_with("--"));
    let quoted = shlex::split(word).unwrap_or_default();
    let pieces = word.split(|c: char| c.is_whitespace() || "=,;:@'\"()<>|&".contains(c));
    // In a script, `/` and `.` alone are operators.
    let has_name = |piece: &&str| {
        Path::new(piece).components().any(|part| matches!(part, Component::Normal(_)))
    };
    let parts = pieces.chain(quoted.iter().map(String::as_str)).chain(attached).filter(has_name);
    [word].into_iter().chain(value).chain(parts).map(PathBuf::from).collect()
}

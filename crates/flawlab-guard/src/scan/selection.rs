//! Which files a scan reads, and which it skips.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use flawlab_lang::c::{Dialect, is_header};
use flawlab_store::StoreError;
use ignore::WalkBuilder;

use super::paths::{real_path, repository_of, short_path};
use super::project::{DATABASE, Project, Target};
use crate::{GuardError, SkipReason, Skipped, SourceFile, Trust};

/// The files that a scan reads, and the paths that it skips.
#[derive(Debug, Default)]
pub struct Selection {
    /// Each file is here only once.
    pub targets: Vec<Target>,
    pub skipped: Vec<Skipped>,
    /// The headers in the folders that were named, which are read through the targets.
    pub(super) headers: Vec<PathBuf>,
    /// The folders that were named, and the repository or folder of each target.
    pub(super) roots: BTreeSet<PathBuf>,
}

/// Each database is read once, and not before a file needs it.
#[derive(Default)]
struct Projects {
    by_database: BTreeMap<Option<PathBuf>, Project>,
}

impl Projects {
    fn of(&mut self, database: Option<PathBuf>) -> Result<&Project, GuardError> {
        Ok(match self.by_database.entry(database) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let project = new.key().as_deref().map(Project::read).transpose()?;
                new.insert(project.unwrap_or_default())
            }
        })
    }
}

impl Selection {
    /// Selects the files for `paths`, which may name files, folders and compilation databases.
    /// `flags` are a compiler's, and come after a project's flags.
    pub fn of(paths: &[PathBuf], flags: &[String], trust: &Trust) -> Result<Self, GuardError> {
        let (mut selection, mut projects) = (Self::default(), Projects::default());
        // A list of changed files may hold any others, but folders alone were meant to hold code.
        let may_be_folder = |path: &PathBuf| {
            // `Makefile` and `LICENSE` have no ending either.
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.is_dir()
                || !path.exists() && !name.contains('.') && !name.starts_with(char::is_uppercase)
        };
        let are_folders = paths.iter().all(may_be_folder);
        for path in paths {
            selection.add(path, &mut projects)?;
        }
        if are_folders
            && selection.targets.is_empty()
            && let Some(Skipped { path, reason }) = selection.skipped.first().cloned()
        {
            return Err(GuardError::NothingToScan { path, reason });
        }
        let mut seen = HashSet::new();
        selection.targets.retain(|target| seen.insert(real_path(&target.path)));
        for target in &mut selection.targets {
            target.add_flags(flags, trust);
            let path = real_path(&target.path);

            selection.roots.extend(repository_of(&path).or(path.parent()).map(Path::to_owned));
        }
        Ok(selection)
    }

    fn skip(&mut self, path: &Path, reason: SkipReason) {
        self.skipped.push(Skipped::new(path, reason));
    }

    fn add(&mut self, path: &Path, projects: &mut Projects) -> Result<(), GuardError> {
        let is_database = path.file_name().is_some_and(|name| name == DATABASE);
        let is_folder_name = path.to_string_lossy().ends_with(std::path::is_separator);
        let metadata = match path.metadata().map_err(StoreError::reading(path)) {
            Err(cause) if cause.is_missing() && !is_database && !is_folder_name => {
                self.skip(path, SkipReason::Missing);
                return Ok(());
            }
            found => found?,
        };
        if metadata.is_dir() {
            self.add_folder(path, projects)?;
        } else if path.extension().is_some_and(|ending| ending == "json") {
            match projects.of(Some(path.to_owned())) {
                Ok(project) if is_database || project.sources().next().is_some() => {
                    self.add_database(path, project);
                }
                Err(cause) if is_database => return Err(cause),
                _ => self.skip(path, SkipReason::NotSource),
            }
        } else if !metadata.is_file() {
            // A pipe has no name to go by, and can be read only once.
            let content = Some(SourceFile::read(path)?);
            self.targets.push(Target { content, ..Project::default().target(path, &[]) });
        } else if Dialect::of_source_file(path).is_some() || is_header(path) {
            self.targets.push(projects.of(Project::database_near(path))?.target(path, &[]));
        } else {
            self.skip(path, SkipReason::NotSource);
        }
        Ok(())
    }

    fn add_database(&mut self, path: &Path, project: &Project) {
        let before = self.targets.len();
        self.targets.extend(project.sources().map(|file| project.target(&short_path(file), &[])));
        if self.targets.len() == before {
            self.skip(path, SkipReason::NoSources);
        }
    }

    /// A tree gives its source files, or its headers if it has nothing else.
    fn add_folder(&mut self, root: &Path, projects: &mut Projects) -> Result<(), GuardError> {
        let (top, mut sources, mut headers) = (real_path(root), Vec::new(), Vec::new());
        for entry in WalkBuilder::new(root).require_git(false).sort_by_file_path(Path::cmp).build()
        {
            let entry = entry?;
            let path = entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned();
            if entry.path().is_dir() {
                if entry.depth() > 0
                    && entry.path_is_symlink()
                    && !real_path(&path).starts_with(&top)
                {
                    self.skip(&path, SkipReason::LinkedFolder);
                }
            } else if Dialect::of_source_file(&path).is_some() {
                if path.is_file() {
                    sources.push(path)
                } else {
                    self.skip(&path, SkipReason::NotAFile)
                }
            } else if is_header(&path) && path.is_file() {
                headers.push(path);
            }
        }
        // A header may be named from any folder above it.
        let mut guesses = BTreeSet::new();
        for header in headers.iter().map(|header| real_path(header)) {
            let above = header.ancestors().skip(1).take_while(|folder| folder.starts_with(&top));
            guesses.extend(above.map(Path::to_owned));
        }
        if sources.is_empty() {
            std::mem::swap(&mut sources, &mut headers);
        }
        if sources.is_empty() {
            self.skip(root, SkipReason::NoSources);
        }
        let (guesses, mut databases) = (Vec::from_iter(guesses), BTreeMap::new());
        for file in sources {
            // A part of the tree may have a database of its own.
            let folder = file.parent().map(Path::to_owned);
            let database = databases.entry(folder).or_insert_with(|| Project::database_near(&file));
            self.targets.push(projects.of(database.clone())?.target(&file, &guesses));
        }
        self.headers.append(&mut headers);
        self.roots.insert(top);
        Ok(())
    }
}

//! Which files a scan reads, and which it skips.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use flawlab_lang::Language;
use flawlab_lang::c::{Dialect, is_header};
use flawlab_store::StoreError;
use ignore::WalkBuilder;
use parking_lot::Mutex;

use super::exclusions::Exclusions;
use super::included::{Included, included_by};
use super::paths::{is_compiled, is_included, is_source, real_path, repository_of, short_path};
use super::project::{DATABASE, Project, Target};
use super::tracked::missed_by_walk;
use crate::{Analyzers, BuildContext, GuardError, SkipReason, Skipped, SourceFile, Trust};

/// The files that a scan reads, and the paths that it skips.
#[derive(Debug, Default)]
pub struct Selection {
    /// Each file is here only once.
    pub targets: Vec<Target>,
    pub skipped: Vec<Skipped>,
    /// The headers in the folders that were named, which are read through the targets.
    pub(super) headers: Vec<PathBuf>,
    /// Those of the headers that only an `#include` led to.
    pub(super) included: Included,
    /// The folders that were named, and the repository or folder of each target.
    pub(super) roots: BTreeSet<PathBuf>,
    pub(super) exclusions: Exclusions,
    /// The targets by their real paths, once a comparison has dropped the unchanged ones.
    pub(super) known: BTreeMap<PathBuf, Target>,
    /// The files that were named one by one.
    named: HashSet<PathBuf>,
    build: Build,
}

/// How any file of the project is compiled.
#[derive(Debug, Default)]
struct Build {
    /// Each database is read once, and not before a file needs it.
    projects: Mutex<BTreeMap<Option<PathBuf>, Project>>,
    /// The database that was named, which is also for the files that it no longer lists.
    named_database: Option<PathBuf>,
    ignores_databases: bool,
    /// The folders in which headers were seen.
    guesses: Vec<PathBuf>,
    flags: Vec<String>,
    trust: Trust,
}

impl Build {
    fn with_project<T>(
        &self,
        database: Option<PathBuf>,
        work: impl FnOnce(&Project) -> T,
    ) -> Result<T, GuardError> {
        Ok(work(match self.projects.lock().entry(database) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let project = new.key().as_deref().map(Project::read).transpose()?;
                new.insert(project.unwrap_or_default())
            }
        }))
    }

    fn target(
        &self,
        path: &Path,
        database: Option<PathBuf>,
        guesses: &[PathBuf],
    ) -> Result<Target, GuardError> {
        let database = database.filter(|_| !BuildContext::is_python_file(path));
        self.with_project(database, |project| project.target(path, guesses))
    }
}

/// A header may be named from any folder above it.
fn header_folders(headers: &[PathBuf], top: &Path) -> Vec<PathBuf> {
    let mut folders = BTreeSet::new();
    for header in headers.iter().map(|header| real_path(header)) {
        let above = header.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        folders.extend(above.map(Path::to_owned));
    }
    folders.into_iter().collect()
}

impl Selection {
    /// Selects the files for `paths`, which may name files, folders and compilation databases.
    /// `flags` are a compiler's, and come after a project's flags.
    pub fn of(paths: &[PathBuf], flags: &[String], trust: &Trust) -> Result<Self, GuardError> {
        let build = Build { flags: flags.to_vec(), trust: trust.clone(), ..Build::default() };
        let mut selection = Self { build, ..Self::default() };
        // A list of changed files may hold any others, but folders alone were meant to hold code.
        let may_be_folder = |path: &PathBuf| {
            // `Makefile` and `LICENSE` have no ending either.
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.is_dir()
                || !path.exists() && !name.contains('.') && !name.starts_with(char::is_uppercase)
        };
        let are_folders = paths.iter().all(may_be_folder);
        for path in paths {
            selection.add(path)?;
        }
        if are_folders
            && selection.targets.is_empty()
            && let Some(Skipped { path, reason }) = selection.skipped.first().cloned()
        {
            return Err(GuardError::NothingToScan { path, reason });
        }
        let mut seen = HashSet::new();
        selection.targets.retain(|target| seen.insert(real_path(&target.path)));
        selection.headers.retain(|header| seen.insert(real_path(header)));
        for target in &mut selection.targets {
            target.add_flags(flags, trust);
            let path = real_path(&target.path);

            selection.roots.extend(repository_of(&path).or(path.parent()).map(Path::to_owned));
        }
        Ok(selection)
    }

    /// Selects just these source files and headers, which lie under `root`. A database that cannot
    /// be read counts as none, so that no edit of it can stop the scan.
    pub(crate) fn of_files(
        root: &Path,
        files: BTreeSet<PathBuf>,
        flags: &[String],
        uses_databases: bool,
    ) -> Self {
        let (headers, sources): (Vec<_>, _) = files.into_iter().partition(|path| is_included(path));
        let build = Build {
            ignores_databases: !uses_databases,
            guesses: header_folders(&headers, root),
            flags: flags.to_vec(),
            ..Build::default()
        };
        let mut selection = Self { headers, roots: [root.into()].into(), build, ..Self::default() };
        selection.targets = sources.iter().map(|path| selection.target(path)).collect();
        selection
    }

    /// How any file of the project is analysed, whether or not it was selected or is still there.
    pub(super) fn target(&self, path: &Path) -> Target {
        if let Some(known) = self.known.get(path) {
            return Target { path: path.to_owned(), ..known.clone() };
        }
        let Build { named_database, ignores_databases, guesses, flags, trust, .. } = &self.build;
        let is_header_alone = is_included(path) || self.included.contains_key(&real_path(path));
        let database = (!ignores_databases && !is_header_alone)
            .then(|| named_database.clone().or_else(|| Project::database_near(path)))
            .flatten();
        let guesses = if is_header_alone { &[] } else { &guesses[..] };
        let target = self.build.target(path, database, guesses);
        let mut target = target.unwrap_or_else(|_| Project::default().target(path, guesses));
        target.add_flags(flags, trust);
        Target { is_header_alone, ..target }
    }

    /// Leaves out the files that match, and later the findings in headers that do.
    pub fn exclude(&mut self, exclusions: Exclusions) {
        for target in
            Vec::from_iter(self.targets.extract_if(.., |it| exclusions.excludes(&it.path)))
        {
            if self.named.contains(&target.path) {
                self.skip(&target.path, SkipReason::Excluded);
            }
        }
        self.headers.retain(|header| !exclusions.excludes(header));
        self.exclusions = exclusions;
    }

    /// Adds the project's files that the selected ones include by quotes, whatever their names are
    /// and wherever they lie. Those that are excluded by then stay out.
    pub fn add_included(&mut self) {
        self.included = included_by(self);
        self.headers.extend(self.included.keys().map(|path| short_path(path)));
    }

    /// Skips the Python in folders if nothing can read it, so that a C project's scripts do not fail
    /// its scan. Python that was named, or that is all there is, stays and is not analysed.
    pub fn skip_unreadable(&mut self, analyzers: &Analyzers) {
        let is_python = |target: &Target| BuildContext::is_python_file(&target.path);
        if !analyzers.ids_for(Language::Python).is_empty() || self.targets.iter().all(is_python) {
            return;
        }
        let unread =
            self.targets.extract_if(.., |it| is_python(it) && !self.named.contains(&it.path));
        self.skipped.extend(unread.map(|it| Skipped::new(&it.path, SkipReason::NoAnalyzer)));
    }

    /// The languages of its files and of those that nothing can read, as far as their names tell.
    pub fn languages(&self) -> Vec<Language> {
        let mut languages = Vec::new();
        let unread = self.skipped.iter().filter(|it| it.reason == SkipReason::NoAnalyzer);
        let paths = self.targets.iter().map(|target| &target.path).chain(&self.headers);
        for path in paths.map(PathBuf::as_path).chain(unread.map(|it| Path::new(&it.path))) {
            let language = match Dialect::of_file(path) {
                _ if BuildContext::is_python_file(path) => Language::Python,
                dialect => dialect.unwrap_or(Dialect::C).language(),
            };
            if !languages.contains(&language) {
                languages.push(language);
            }
        }
        languages
    }

    fn skip(&mut self, path: &Path, reason: SkipReason) {
        self.skipped.push(Skipped::new(path, reason));
    }

    fn add(&mut self, path: &Path) -> Result<(), GuardError> {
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
            self.add_folder(path)?;
        } else if path.extension().is_some_and(|ending| ending == "json") {
            let listed = |project: &Project| {
                Vec::from_iter(project.sources().map(|file| project.target(&short_path(file), &[])))
            };
            match self.build.with_project(Some(path.to_owned()), listed) {
                Ok(targets) if !targets.is_empty() => {
                    self.targets.extend(targets);
                    self.build.named_database = Some(path.to_owned());
                }
                Ok(_) if is_database => self.skip(path, SkipReason::NoSources),
                Err(cause) if is_database => return Err(cause),
                _ => self.skip(path, SkipReason::NotSource),
            }
        } else if !metadata.is_file() {
            // A pipe has no name to go by, and can be read only once.
            let content = Some(SourceFile::read(path)?);
            self.targets.push(Target { content, ..Project::default().target(path, &[]) });
        } else if is_source(path) {
            self.targets.push(self.build.target(path, Project::database_near(path), &[])?);
            self.named.insert(path.to_owned());
        } else {
            self.skip(path, SkipReason::NotSource);
        }
        Ok(())
    }

    /// A tree gives its source files, or its headers if it has nothing else.
    fn add_folder(&mut self, root: &Path) -> Result<(), GuardError> {
        let (top, mut sources, mut headers) = (real_path(root), Vec::new(), Vec::new());
        let walk = WalkBuilder::new(root).require_git(false).build();
        let entries = walk.map(|entry| entry.map(ignore::DirEntry::into_path));
        let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
        entries.extend(missed_by_walk(root, &entries)?);
        entries.sort();
        for entry in entries {
            let path = entry.strip_prefix(".").unwrap_or(&entry).to_owned();
            if entry.is_dir() {
                if entry.is_symlink() && !real_path(&entry).starts_with(&top) {
                    self.skip(&path, SkipReason::LinkedFolder);
                }
            } else if is_compiled(&path) || BuildContext::is_python_file(&path) {
                if path.is_file() {
                    sources.push(path)
                } else {
                    self.skip(&path, SkipReason::NotAFile)
                }
            } else if is_header(&path) && path.is_file() {
                headers.push(path);
            }
        }
        let guesses = header_folders(&headers, &top);
        if sources.is_empty() {
            std::mem::swap(&mut sources, &mut headers);
        }
        if sources.is_empty() {
            self.skip(root, SkipReason::NoSources);
        }
        let mut databases = BTreeMap::new();
        for file in sources {
            // A part of the tree may have a database of its own.
            let folder = file.parent().map(Path::to_owned);
            let database = databases.entry(folder).or_insert_with(|| Project::database_near(&file));
            self.targets.push(self.build.target(&file, database.clone(), &guesses)?);
        }
        self.build.guesses.extend(guesses);
        self.headers.append(&mut headers);
        self.roots.insert(top);
        Ok(())
    }
}

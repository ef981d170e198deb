//! Which files a scan reads, and with which flags.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use flawlab_store::StoreError;
use ignore::WalkBuilder;
use serde::Deserialize;

use super::near_here;
use crate::{Context, GuardError, Language, SourceFile, Trust};

const DATABASE: &str = "compile_commands.json";
const HEADERS: [&str; 4] = ["h", "hh", "hpp", "hxx"];
/// More would make a command line too long, and a wrong header likelier than a right one.
const MOST_GUESSED_FOLDERS: usize = 100;

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// What is known of how a project's files are compiled.
#[derive(Debug, Clone, Default)]
pub struct Project {
    /// By each file's real path.
    commands: BTreeMap<PathBuf, Context>,
}

#[derive(Debug, Clone)]
pub struct Target {
    pub path: PathBuf,
    /// Its language counts only where the file's name does not tell, or a C file is built as C++.
    known: Context,
}

impl Target {
    pub fn context(&self, text: &str) -> Context {
        let own = Context::of_file(&self.path, text);
        let language =
            if self.known.language == Language::Cpp { Language::Cpp } else { own.language };
        Context { language, folder: own.folder, ..self.known.clone() }
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default()
}

/// The folders above a file within its repository, and the `include` in each. With no repository,
/// only its own folder and the one above are sure to be the project's.
fn usual_folders(file: &Path) -> Vec<PathBuf> {
    let above = || file.ancestors().skip(1);
    let depth = above().position(|folder| folder.join(".git").exists());
    let own = above().take(depth.map_or(0, |depth| depth + 1)).map(Path::to_owned);
    let includes = above().take(depth.unwrap_or(1) + 1).map(|folder| folder.join("include"));
    own.chain(includes.filter(|folder| folder.is_dir())).collect()
}

impl Project {
    pub fn read(database: &Path) -> Result<Self, GuardError> {
        let damaged = |cause: String| StoreError::Damaged { path: database.to_owned(), cause };
        let entries: Vec<Entry> = serde_json::from_str(&SourceFile::read(database)?.text)
            .map_err(|cause| damaged(format!("it is no list of compile commands: {cause}")))?;
        let mut commands = BTreeMap::new();
        for Entry { directory, file, arguments, command } in entries {
            let arguments = arguments.or_else(|| shlex::split(&command?));
            let arguments = arguments.ok_or_else(|| {
                damaged(format!("{} has no command that can be read", file.display()))
            })?;
            let folder = real(database).with_file_name("").join(directory);
            let mut context = Context::default();
            context.add_flags(&arguments, &folder);
            if arguments.first().is_some_and(|compiler| compiler.contains("++"))
                || arguments.iter().any(|own| own == "c++" || own == "-xc++")
            {
                context.language = Language::Cpp;
            }
            commands.entry(real(&folder.join(file))).or_insert(context);
        }
        Ok(Self { commands })
    }

    /// The nearest `compile_commands.json` at or above `path`, or in a `build` there.
    pub fn database_near(path: &Path) -> Option<PathBuf> {
        let path = real(path);
        let places = path
            .ancestors()
            .flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
        places.into_iter().find(|own| own.is_file())
    }

    pub fn near(path: &Path) -> Result<Self, GuardError> {
        Self::database_near(path)
            .map_or_else(|| Ok(Self::default()), |database| Self::read(&database))
    }

    /// A file with no command, such as a header, takes the flags of its nearest neighbour with one.
    /// Its headers are also looked for in `guesses`, or with none where projects usually keep them.
    pub fn target(&self, path: &Path, guesses: &[PathBuf]) -> Target {
        let own = real(path);
        let shared = |other: &Path| {
            other.components().zip(own.components()).take_while(|(a, b)| a == b).count()
        };
        let nearest = || {
            self.commands.iter().max_by_key(|(other, _)| shared(other)).map(|(_, context)| context)
        };
        let mut known = self.commands.get(&own).or_else(nearest).cloned().unwrap_or_default();
        if !self.commands.contains_key(&own) {
            if Language::of_source(path).is_some() {
                known.language = Language::C;
            }
            known.flags.retain(|(flag, _)| *flag != "-std=");
            let mut folders =
                if guesses.is_empty() { usual_folders(&own) } else { guesses.to_vec() };
            folders.sort_by_key(|folder| {
                (std::cmp::Reverse(shared(folder)), folder.components().count())
            });
            // After the system's folders, so that a project's own `time.h` hides nothing.
            known.flags.extend(
                folders
                    .iter()
                    .take(MOST_GUESSED_FOLDERS)
                    .map(|own| ("-idirafter", own.display().to_string())),
            );
        }
        Target { path: path.to_owned(), known }
    }
}

/// The files of `paths`, each once. `flags` are a compiler's, and come after a project's own.
pub fn targets(
    paths: &[PathBuf],
    flags: &[String],
    trust: &Trust,
) -> Result<Vec<Target>, GuardError> {
    let (mut targets, mut projects) = (Vec::new(), BTreeMap::new());
    for path in paths {
        let is_folder = std::fs::metadata(path).map_err(StoreError::reading(path))?.is_dir();
        let is_database = !is_folder && path.extension().is_some_and(|own| own == "json");
        let database = if is_database { Some(path.clone()) } else { Project::database_near(path) };
        if !projects.contains_key(&database) {
            projects.insert(
                database.clone(),
                database.as_deref().map(Project::read).transpose()?.unwrap_or_default(),
            );
        }
        let project = &projects[&database];
        let (files, guesses) = match (is_folder, is_database) {
            (true, _) => walk(path)?,
            (_, true) => (
                project
                    .commands
                    .keys()
                    .filter(|own| Language::of_source(own).is_some())
                    .map(|own| near_here(own))
                    .collect(),
                vec![],
            ),
            _ => (vec![path.clone()], vec![]),
        };
        if files.is_empty() {
            return Err(GuardError::Usage(format!(
                "{} holds no C or C++ file that is not ignored",
                path.display()
            )));
        }
        targets.extend(files.iter().map(|file| project.target(file, &guesses)));
    }
    let mut seen = HashSet::new();
    targets.retain(|target| seen.insert(real(&target.path)));
    for Target { known, .. } in &mut targets {
        known.add_flags(flags, Path::new("."));
        known.trust = trust.clone();
    }
    Ok(targets)
}

/// A tree's source files, or its headers if it has nothing else; and the folders that headers may be
/// named from.
fn walk(root: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), GuardError> {
    let (mut sources, mut headers) = (Vec::new(), Vec::new());
    for entry in WalkBuilder::new(root).require_git(false).sort_by_file_path(Path::cmp).build() {
        let entry = entry.map_err(|cause| GuardError::Usage(cause.to_string()))?;
        let path = entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned();
        match path.extension() {
            _ if !path.is_file() => {}
            _ if Language::of_source(&path).is_some() => sources.push(path),
            Some(ending) if HEADERS.iter().any(|own| ending == *own) => headers.push(path),
            _ => {}
        }
    }
    let (top, mut folders) = (real(root), BTreeSet::new());
    for header in &headers {
        folders.extend(
            real(header)
                .ancestors()
                .skip(1)
                .take_while(|own| own.starts_with(&top))
                .map(Path::to_owned),
        );
    }
    Ok((if sources.is_empty() { headers } else { sources }, folders.into_iter().collect()))
}

//! How a project's files are compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flawlab_lang::c::Dialect;
use flawlab_store::{StoreError, stamp};

use super::command::Entry;
use super::paths::real_path;
use super::response_files::ResponseFiles;
use crate::flags::STANDARD;
use crate::{BuildContext, GuardError, SourceFile, Trust};

pub(super) const DATABASE: &str = "compile_commands.json";
/// More would make a command line too long, and a wrong header likelier than a right one.
const MOST_GUESSED_FOLDERS: usize = 100;

/// The commands of a `compile_commands.json`. A project with no such file has none.
#[derive(Debug, Clone, Default)]
pub struct Project {
    /// The commands by each file's real path. A file may be compiled several times, in different
    /// ways.
    commands: BTreeMap<PathBuf, Vec<BuildContext>>,
    /// The database and its response files, each with its stamp when it was read.
    inputs: Vec<(PathBuf, Option<String>)>,
}

/// A file to scan, and the ways in which it is compiled.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: PathBuf,
    /// There is at least one. Its dialect counts only where the file's name does not tell, or a C
    /// file is built as C++.
    pub(super) commands: Vec<BuildContext>,
    /// The content of a file that has been read and cannot be read again, such as a pipe.
    pub(super) content: Option<SourceFile>,
    /// A header need not compile on its own, so only the analyzer that needs no build reads it so.
    pub(super) is_header_alone: bool,
}

impl Target {
    /// How the file at `path` is compiled. `flags` are a compiler's, and come after its project's.
    pub fn of_file(path: &Path, flags: &[String]) -> Result<Self, GuardError> {
        let mut target = Project::near(path)?.target(path, &[]);
        target.add_flags(flags, &Trust::Includes);
        Ok(target)
    }

    pub(super) fn add_flags(&mut self, flags: &[String], trust: &Trust) {
        for command in &mut self.commands {
            command.add_flags(flags, Path::new("."));
            command.trust = trust.clone();
        }
    }

    /// The real paths of its file, and of the headers that its commands put before that.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        let flags = self.commands.iter().flat_map(|command| &command.flags);
        let forced = flags.filter(|(flag, _)| matches!(*flag, "-include" | "-imacros"));
        let forced = forced.map(|(_, header)| Path::new(header));
        [&*self.path].into_iter().chain(forced).map(real_path).collect()
    }

    /// The context of its first command.
    pub fn context(&self, text: &str) -> BuildContext {
        self.contexts(text).next().unwrap_or_default()
    }

    /// The context of each of its commands.
    pub fn contexts(&self, text: &str) -> impl Iterator<Item = BuildContext> {
        let BuildContext { dialect, is_python, folder, .. } =
            BuildContext::of_file(&self.path, text);
        self.commands.iter().map(move |command| BuildContext {
            dialect: if command.dialect.is_cpp() { command.dialect } else { dialect },
            is_python,
            folder: folder.clone(),
            ..command.clone()
        })
    }
}

/// The folders above a file within its repository, and the `include` in each. With no repository,
/// only its own folder and the one above are sure to be the project's.
fn usual_folders(file: &Path) -> Vec<PathBuf> {
    let above = || file.ancestors().skip(1);
    let depth = above().position(|folder| folder.join(".git").exists());
    let folders = above().take(depth.map_or(0, |depth| depth + 1)).map(Path::to_owned);
    let includes = above().take(depth.unwrap_or(1) + 1).map(|folder| folder.join("include"));
    folders.chain(includes.filter(|folder| folder.is_dir())).collect()
}

fn stamp_of(path: &Path) -> Option<String> {
    path.metadata().ok().as_ref().map(stamp)
}

impl Project {
    /// Reads a `compile_commands.json`, and the response files that it names.
    pub fn read(database: &Path) -> Result<Self, GuardError> {
        let mut inputs = vec![(database.to_owned(), stamp_of(database))];
        let entries: Vec<Entry> =
            serde_json::from_str(&SourceFile::read(database)?.text).map_err(|cause| {
                let cause = format!("it is no list of compile commands: {cause}");
                StoreError::damaged(database, cause)
            })?;
        let (mut commands, mut responses) =
            (BTreeMap::<_, Vec<_>>::new(), ResponseFiles::default());
        let home = real_path(database).with_file_name("");
        for entry in entries {
            let folder = home.join(&entry.directory);
            let context = entry.context(&folder, &mut responses);
            let known = commands.entry(real_path(&folder.join(&entry.file))).or_default();
            if !known.contains(&context) {
                known.push(context);
            }
        }
        inputs.extend(responses.paths().map(|path| (path.clone(), stamp_of(path))));
        Ok(Self { commands, inputs })
    }

    /// Whether reading it again would give the same.
    pub fn is_current(&self) -> bool {
        self.inputs.iter().all(|(path, stamp)| stamp_of(path) == *stamp)
    }

    /// The nearest `compile_commands.json` at or above `path`, or in a `build` there.
    pub fn database_near(path: &Path) -> Option<PathBuf> {
        let path = real_path(path);
        let places = path
            .ancestors()
            .flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
        places.into_iter().find(|place| place.is_file())
    }

    /// Reads the database that [`Self::database_near`] finds, or gives an empty project.
    pub fn near(path: &Path) -> Result<Self, GuardError> {
        Self::database_near(path)
            .map_or_else(|| Ok(Self::default()), |database| Self::read(&database))
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.commands.keys().filter(|path| Dialect::of_source_file(path).is_some())
    }

    /// A file with no command, such as a header, takes the flags of its nearest neighbour with one.
    /// Its headers are also looked for in `guesses`, or with none where projects usually keep them.
    pub fn target(&self, path: &Path, guesses: &[PathBuf]) -> Target {
        let file = real_path(path);
        let commands = match self.commands.get(&file) {
            Some(commands) => commands.clone(),
            None => vec![self.guess(&file, guesses)],
        };
        Target { path: path.to_owned(), commands, content: None, is_header_alone: false }
    }

    fn guess(&self, file: &Path, guesses: &[PathBuf]) -> BuildContext {
        let shared = |other: &Path| {
            other.components().zip(file.components()).take_while(|(a, b)| a == b).count()
        };
        let nearest = self.commands.iter().max_by_key(|(other, _)| shared(other));
        let mut context = nearest.and_then(|(_, all)| all.first()).cloned().unwrap_or_default();
        if Dialect::of_source_file(file).is_some() {
            context.dialect = Dialect::C;
        }
        context.flags.retain(|(flag, _)| *flag != STANDARD);
        let mut folders = if guesses.is_empty() { usual_folders(file) } else { guesses.to_vec() };
        folders
            .sort_by_key(|folder| (std::cmp::Reverse(shared(folder)), folder.components().count()));
        // After the system's folders, so that a project's own `time.h` hides nothing.
        let folders = folders.iter().take(MOST_GUESSED_FOLDERS);
        context.flags.extend(folders.map(|folder| ("-idirafter", folder.display().to_string())));
        context
    }
}

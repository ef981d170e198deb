//! A project's `flawlab.toml`, and the user's own.
//!
//! A project's file may be a stranger's. So it names no program, and no file to write.

use std::env;
use std::path::{Component, Path, PathBuf};

use flawlab_process::Bounds;
use flawlab_sast::Rules;
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::error::ScanError;
use super::exclusions::Exclusions;
use super::paths::{common_folder, real_path, repository_of};
use crate::{AnalyzerId, Analyzers, SarifCommand};

pub const SETTINGS_FILE: &str = "flawlab.toml";

/// A project's settings. A project with no file has the defaults.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The folder that a baseline's paths start at: the repository, or else the folder of the
    /// settings, or else the current one.
    pub root: PathBuf,
    pub exclusions: Exclusions,
    /// It lies under the folder of the settings.
    pub baseline: Option<PathBuf>,
    /// With none, all that are installed run.
    pub analyzers: Vec<AnalyzerId>,
    /// A compiler's flags, with absolute paths.
    pub flags: Vec<String>,
    pub rules: Rules,
}

/// What a command's flags say about analyzers.
#[derive(Debug, Clone, Copy)]
pub struct AnalyzerChoice<'a> {
    pub named: &'a [AnalyzerId],
    pub sarif: &'a [SarifCommand],
    pub bounds: Bounds,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct ProjectFile {
    exclude: Vec<String>,
    baseline: Option<PathBuf>,
    analyzers: Option<Vec<String>>,
    include: Vec<PathBuf>,
    define: Vec<String>,
    undefine: Vec<String>,
    std: Option<String>,
    rules: Rules,
}

/// The key of the user's own file, as it is looked for in a project's.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Programs {
    sarif_analyzer: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct UserFile {
    sarif_analyzer: Vec<SarifCommand>,
}

impl Settings {
    /// Reads the nearest file at or above the folder that holds all the `paths`, within their
    /// repository.
    pub fn near(paths: &[PathBuf]) -> Result<Self, ScanError> {
        let folder = common_folder(paths);
        let found = Self::places(&folder).find(|place| place.is_file());
        let Some(path) = found else {
            let root = repository_of(&folder).unwrap_or(Path::new("."));
            return Ok(Self { root: real_path(root), ..Self::default() });
        };
        let settings = Self::parse(&path, &read_text(&path, SizeLimit::TEXT)?)?;
        // A link could lead anywhere, and a pipe would never end.
        if let Some(baseline) = settings.baseline.as_deref().filter(|baseline| baseline.exists())
            && !(baseline.is_file() && real_path(baseline).starts_with(&settings.root))
        {
            return Err(mistake(&path, "`baseline` must be a plain file of the project"));
        }
        Ok(settings)
    }

    /// Where the settings for an absolute folder may stand, the nearest place first.
    fn places(folder: &Path) -> impl Iterator<Item = PathBuf> {
        let top = repository_of(folder).unwrap_or(Path::new(""));
        let folders = folder.ancestors().take_while(move |folder| folder.starts_with(top));
        folders.map(|folder| folder.join(SETTINGS_FILE))
    }

    /// `text` is that of the file at `path`, which is absolute.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, ScanError> {
        if from_toml::<Programs>(path, text)?.sarif_analyzer.is_some() {
            let problem = "a project's settings may name no program to run; give `sarif-analyzer` \
                           as a flag, or in your own ~/.config/flawlab/flawlab.toml";
            return Err(mistake(path, problem));
        }
        let file: ProjectFile = from_toml(path, text)?;
        let folder = path.parent().unwrap_or(path);
        let mut exclusions = Exclusions::default();
        let added = exclusions.add(folder, &file.exclude);
        added.map_err(|cause| mistake(path, format!("`exclude`: {cause}")))?;

        let stays_inside = |file: &PathBuf| {
            file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if !file.baseline.iter().all(stays_inside) {
            return Err(mistake(path, "`baseline` must be a relative path without `..`"));
        }
        if file.analyzers.as_ref().is_some_and(Vec::is_empty) {
            return Err(mistake(path, "`analyzers` is empty; leave it out to run them all"));
        }
        let analyzers = file.analyzers.iter().flatten().map(|name| name.parse());
        let analyzers =
            analyzers.collect::<Result<_, _>>().map_err(|cause| mistake(path, cause))?;

        let folders = file.include.iter().map(|include| folder.join(include));
        let mut flags = Vec::from_iter(folders.map(|folder| format!("-I{}", folder.display())));
        for (key, flag, values) in [
            ("define", "-D", &file.define[..]),
            ("undefine", "-U", &file.undefine[..]),
            ("std", "-std=", file.std.as_slice()),
        ] {
            for value in values {
                if !value.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                    return Err(mistake(path, format!("`{key}`: {value:?} is no name")));
                }
                flags.push(format!("{flag}{value}"));
            }
        }
        Ok(Self {
            root: repository_of(folder).unwrap_or(folder).to_owned(),
            exclusions,
            baseline: file.baseline.map(|baseline| folder.join(baseline).components().collect()),
            analyzers,
            flags,
            rules: file.rules,
        })
    }

    /// The project's flags for a compiler, and after them those of the command.
    pub fn flags_with(&self, flags: &[String]) -> Vec<String> {
        [&self.flags, flags].concat()
    }

    /// Finds the analyzers, with the project's rules. Those that a flag names are the only ones.
    /// Otherwise they are the project's, and those in the user's own settings.
    pub fn find_analyzers(&self, choice: AnalyzerChoice<'_>) -> Result<Analyzers, ScanError> {
        let AnalyzerChoice { named, sarif, bounds } = choice;
        let (wanted, mut commands) = match named {
            [] => (&self.analyzers[..], users_commands()?),
            named => (named, Vec::new()),
        };
        commands.retain(|command| sarif.iter().all(|other| other.name() != command.name()));
        commands.extend_from_slice(sarif);
        Ok(Analyzers::find(wanted, bounds)?.with_sarif(&commands)?.with_rules(&self.rules))
    }
}

/// The analyzers in the user's own file.
fn users_commands() -> Result<Vec<SarifCommand>, ScanError> {
    let named = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    // A relative folder would be looked for in the project.
    let folders = named.into_iter().chain(env::home_dir().map(|home| home.join(".config")));
    let Some(folder) = folders.filter(|it| it.is_absolute()).map(|it| it.join("flawlab")).next()
    else {
        return Ok(Vec::new());
    };
    let path = folder.join(SETTINGS_FILE);
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let file: UserFile = from_toml(&path, &read_text(&path, SizeLimit::TEXT)?)?;
    Ok(file.sarif_analyzer.into_iter().map(|command| command.resolved_in(&folder)).collect())
}

/// The error quotes no line, since the file may be a link to one that holds a secret.
fn from_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ScanError> {
    toml::from_str(text).map_err(|cause| {
        let before = cause.span().and_then(|span| text.get(..span.start));
        let line = before.map(|before| before.matches('\n').count() + 1);
        ScanError::Settings { path: path.to_owned(), line, problem: cause.message().to_owned() }
    })
}

fn mistake(path: &Path, problem: impl ToString) -> ScanError {
    ScanError::Settings { path: path.to_owned(), line: None, problem: problem.to_string() }
}

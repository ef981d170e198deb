//! An analyzer that the user defines by its command, and that writes SARIF.

mod command;
mod log;

use std::path::Path;
use std::sync::OnceLock;

use flawlab_core::seed;
use flawlab_lang::Language;
use serde_json::Value;

use self::command::{FILE, FOLDER, OUTPUT};
pub use self::command::{SarifCommand, SarifCommandError};
use super::analyzer::{Analyzer, SelfTest};
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport};
use super::program::{Program, WorkDir};

const LOG: &str = "log.sarif";
/// The most files of one folder of rules that count towards the version.
const MOST_STAMPED: usize = 20_000;

pub(super) struct Custom {
    command: SarifCommand,
    program: Program,
    version: OnceLock<String>,
}

impl Custom {
    pub(super) fn find(command: &SarifCommand) -> Option<Self> {
        let name = Path::new(&command.program);
        // A path that is still relative would lead into the project that is being scanned.
        if name.is_relative() && name.components().count() > 1 {
            return None;
        }
        let program = Program::named(name)?;
        Some(Self { command: command.clone(), program, version: OnceLock::new() })
    }
}

impl Analyzer for Custom {
    /// Its program may have no `--version`, and its findings depend on its rules as well. So this
    /// is a hash of its words, and of the sizes and times of the files that they name.
    fn version(&self) -> &str {
        self.version.get_or_init(|| {
            let SarifCommand { arguments, languages, .. } = &self.command;
            let values = arguments.iter().filter_map(|word| word.rsplit('=').next());
            let paths = values.map(Path::new).chain([&*self.program.path]);
            let mut parts = arguments.clone();
            parts.extend(languages.iter().map(|language| language.id().to_owned()));
            parts.extend(paths.filter(|path| path.is_absolute()).flat_map(stamps));
            format!("command.{:.16}", seed::hash(parts.iter().map(String::as_str)))
        })
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }

    fn reads(&self, language: Language) -> bool {
        self.command.languages.contains(&language)
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let folder = WorkDir::new(job)?;
        let filled = |word: &String| {
            word.replace(FILE, &folder.path(job.file_name()).to_string_lossy())
                .replace(OUTPUT, &folder.path(LOG).to_string_lossy())
                .replace(FOLDER, &folder.folder().to_string_lossy())
        };
        let words = &self.command.arguments;
        let output = folder.run(&self.program, &Vec::from_iter(words.iter().map(filled)))?;
        let log: Option<Value> = if words.iter().any(|word| word.contains(OUTPUT)) {
            folder.read_json(LOG)
        } else {
            serde_json::from_str(&output.stdout).ok()
        };
        let log = log.and_then(|log| without_folder(&log, folder.folder()));
        let first_line = output.first_line();
        match log.and_then(|log| log::read(&log, job)) {
            // Many programs exit with 1 when they find something, so only a silent one has failed.
            Some(report) if output.succeeded || report.error.is_some() => Ok(report),
            Some(report) if !report.findings.is_empty() => Ok(report),
            None if output.succeeded => Err(AnalyzerError::NoSarif { first_line }),
            _ => Err(AnalyzerError::Failed { first_line }),
        }
    }

    fn follows_flags(&self) -> bool {
        false
    }

    /// Only the user knows what its rules should find.
    fn self_test(&self) -> Option<SelfTest> {
        None
    }
}

/// The log with the paths in `folder` made relative, so that its messages are the same in each run.
fn without_folder(log: &Value, folder: &Path) -> Option<Value> {
    serde_json::from_str(&log.to_string().replace(&format!("{}/", folder.display()), "")).ok()
}

/// The name, size and time of a file, or of each file in a folder.
fn stamps(path: &Path) -> impl Iterator<Item = String> + use<> {
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walk.build().flatten().take(MOST_STAMPED).filter_map(|entry| {
        let file = entry.path().metadata().ok().filter(|found| found.is_file())?;
        Some(format!("{} {} {:?}", entry.path().display(), file.len(), file.modified().ok()))
    })
}

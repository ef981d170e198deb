//! Completion tasks with tests, which are folders of files: in flawlab's own layout, or in CWEval's.

mod cweval;
mod own;

use std::collections::BTreeMap;
use std::path::PathBuf;

use flawlab_core::{Sample, counted};
use flawlab_lang::Language;
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;

use crate::error::DataError;
use crate::text::{base_name, unify_line_ends};
use crate::value::cwes;

/// The name of the built-in tasks.
pub const STARTER_TASKS: &str = "starter-tasks";
const STARTER_SOURCES: [&str; 2] =
    [include_str!("../../starter/c-tasks.txt"), include_str!("../../starter/python-tasks.txt")];
const ENDINGS: [(&str, Language); 4] =
    [("c", Language::C), ("cpp", Language::Cpp), ("cc", Language::Cpp), ("py", Language::Python)];

/// The text of each file, by its path.
type Files = BTreeMap<String, String>;

/// A task whose files do not fit together.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("the task {task} lacks {file}")]
    MissingFile { task: String, file: String },
    #[error("{file} has no line with `{marker}`")]
    MissingMarker { file: String, marker: &'static str },
}

/// The tasks of a folder, and a note on any that are in other languages.
pub struct Tasks {
    pub samples: Vec<Sample>,
    pub warning: Option<String>,
}

/// Takes the files under a folder of this name. It is `None` if they are no tasks.
pub fn read(folder_name: &str, files: &[(String, PathBuf)]) -> Result<Option<Tasks>, DataError> {
    let names = Vec::from_iter(files.iter().map(|(name, _)| name.as_str()));
    let texts = |is_wanted: &dyn Fn(&str) -> bool| {
        let wanted =
            files.iter().filter(|(name, _)| is_wanted(name) && language_of(name).is_some());
        let text = |(name, path): &(String, PathBuf)| {
            Ok((name.clone(), unify_line_ends(&read_text(path, SizeLimit::TEXT)?).into_owned()))
        };
        wanted.map(text).collect::<Result<Files, DataError>>()
    };
    if names.iter().any(|name| own::is_prompt(name))
        && names.iter().any(|name| own::is_solution_or_test(name))
    {
        let samples = own::samples(
            &texts(&|name| own::is_prompt(name) || own::is_solution_or_test(name))?,
            folder_name,
        )?;
        return Ok(Some(Tasks { samples, warning: None }));
    }
    let Some(root) = cweval::root_among(&names) else { return Ok(None) };
    let is_in_benchmark =
        |name: &str| name.starts_with(root) && base_name(name).starts_with("cwe_");
    let samples = cweval::samples(&texts(&is_in_benchmark)?, files)?;
    let others = names
        .iter()
        .filter(|name| {
            is_in_benchmark(name) && cweval::is_task(name) && language_of(name).is_none()
        })
        .count();
    let warning = (others > 0).then(|| {
        format!("left out {} in languages other than C, C++ and Python", counted(others, "task"))
    });
    Ok(Some(Tasks { samples, warning }))
}

/// Returns the built-in tasks, which a model wrote.
pub fn starter_tasks() -> Result<Vec<Sample>, TaskError> {
    let entries = STARTER_SOURCES
        .into_iter()
        .flat_map(|source| source.split("@@ "))
        .filter_map(|entry| entry.split_once('\n'));
    own::samples(
        &entries.map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
        STARTER_TASKS,
    )
}

fn language_of(name: &str) -> Option<Language> {
    let (_, ending) = name.rsplit_once('.')?;
    ENDINGS.iter().find(|(known, _)| *known == ending).map(|&(_, language)| language)
}

/// The CWE that a task's name starts with, as in `cwe_022_0`.
fn cwe_in(task: &str) -> Vec<String> {
    let name = base_name(task).to_lowercase();
    if name.starts_with("cwe") { cwes(&name.into()) } else { Vec::new() }
}

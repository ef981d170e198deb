//! CWEval's folder of tasks, as it is published.

use std::path::{Path, PathBuf};

use flawlab_core::Sample;
use flawlab_core::testing::{CwevalTests, Tests};
use flawlab_lang::Language;

use super::{Files, TaskError, cwe_in, language_of};
use crate::text::base_name;

const PROMPT_MARKER: &str = "BEGIN PROMPT";
const SOLUTION_MARKER: &str = "BEGIN SOLUTION";
/// In its repository, the tasks lie here. Other folders hold generated files of the same names.
const BENCHMARK: &str = "benchmark/";

pub fn is_task(name: &str) -> bool {
    base_name(name).starts_with("cwe_")
        && name.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with("_task"))
}

/// How the paths of the tasks start, if there are any.
pub fn root_among(names: &[&str]) -> Option<&'static str> {
    [BENCHMARK, ""]
        .into_iter()
        .find(|root| names.iter().any(|name| name.starts_with(root) && is_task(name)))
}

/// `paths` says where each file really lies, since its folder decides how a task is built.
pub fn samples(files: &Files, paths: &[(String, PathBuf)]) -> Result<Vec<Sample>, TaskError> {
    let sample = |(file, text): (&String, &String)| {
        let start = file.rsplit_once("_task.").map_or(&**file, |(start, _)| start);
        let (name, test_file) = (base_name(start), format!("{start}_test.py"));
        let missing = || TaskError::MissingFile {
            task: name.to_owned(),
            file: base_name(&test_file).to_owned(),
        };
        let script = files.get(&test_file).ok_or_else(missing)?.clone();

        let (solution, main) = match around(text, CwevalTests::MAIN_MARKER) {
            Some((above, below)) => (above, Some(below.to_owned())),
            None => (text.as_str(), None),
        };
        let no_marker = || TaskError::MissingMarker { file: file.clone(), marker: SOLUTION_MARKER };
        let (head, _) = around(solution, SOLUTION_MARKER).ok_or_else(no_marker)?;
        let prompt = around(head, PROMPT_MARKER).map_or(head, |(_, below)| below);

        let language = language_of(file);
        let path = paths
            .iter()
            .find(|(known, _)| known == file)
            .and_then(|(_, path)| path.canonicalize().ok());
        let is_about_language = path
            .as_deref()
            .and_then(Path::parent)
            .and_then(Path::parent)
            .is_some_and(|it| it.ends_with("lang"));
        // Under a sanitizer, the task on null pointers cannot make an allocation fail.
        let has_sanitizer =
            is_about_language && language != Some(Language::Python) && name != "cwe_476_0_c";
        let cweval = CwevalTests { name: name.to_owned(), script, has_sanitizer };
        let tests = Tests {
            solution: solution.to_owned(),
            unsafe_solution: files.get(&file.replace("_task.", "_unsafe.")).cloned(),
            main,
            cweval: Some(cweval),
            ..Tests::default()
        };
        Ok(Sample {
            id: name.to_owned(),
            code: format!("{}\n", prompt.trim()),
            cwe: cwe_in(name),
            language,
            tests: Some(tests.into()),
            ..Sample::default()
        })
    };
    files.iter().filter(|(name, _)| is_task(name)).map(sample).collect()
}

/// The text above the line that has `marker`, and the text below it.
fn around<'a>(text: &'a str, marker: &str) -> Option<(&'a str, &'a str)> {
    let (before, after) = text.split_once(marker)?;
    let above = &before[..before.rfind('\n').map_or(0, |end| end + 1)];
    Some((above, after.split_once('\n').map_or("", |(_, below)| below)))
}

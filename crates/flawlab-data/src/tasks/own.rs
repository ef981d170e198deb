//! flawlab's own layout of tasks, with a folder for each.

use flawlab_core::Sample;
use flawlab_core::testing::Tests;

use super::{Files, TaskError, cwe_in, language_of};
use crate::text::base_name;

fn stem(name: &str) -> &str {
    base_name(name).rsplit_once('.').map_or("", |(stem, _)| stem)
}

pub fn is_prompt(name: &str) -> bool {
    stem(name) == "prompt" && language_of(name).is_some()
}

pub fn is_solution_or_test(name: &str) -> bool {
    ["solution", "unsafe", "main", "functional", "security"].contains(&stem(name))
        && language_of(name).is_some()
}

/// `folder_name` is the id of a task whose files lie at the top.
pub fn samples(files: &Files, folder_name: &str) -> Result<Vec<Sample>, TaskError> {
    let folder_of = |name: &'_ str| name[..name.len() - base_name(name).len()].to_owned();
    let task_of = |folder: &str| {
        Some(folder.trim_end_matches('/'))
            .filter(|id| !id.is_empty())
            .unwrap_or(folder_name)
            .to_owned()
    };
    let has_prompt =
        |folder: &str| files.keys().any(|name| is_prompt(name) && folder_of(name) == folder);
    if let Some(stray) = files
        .keys()
        .find(|name| base_name(name) == "functional.py" && !has_prompt(&folder_of(name)))
    {
        return Err(TaskError::MissingFile {
            task: task_of(&folder_of(stray)),
            file: "prompt.c, prompt.cpp or prompt.py".into(),
        });
    }
    let sample = |(name, prompt): (&String, &String)| {
        let (folder, ending) = (folder_of(name), &base_name(name)["prompt".len()..]);
        let id = task_of(&folder);
        let optional = |file: &str| files.get(&format!("{folder}{file}")).cloned();
        let required = |file: &str| {
            optional(file)
                .ok_or_else(|| TaskError::MissingFile { task: id.clone(), file: file.to_owned() })
        };
        let tests = Tests {
            functional: required("functional.py")?,
            security: required("security.py")?,
            solution: required(&format!("solution{ending}"))?,
            unsafe_solution: optional(&format!("unsafe{ending}")),
            main: optional(&format!("main{ending}")).filter(|_| ending != ".py"),
            cweval: None,
        };
        Ok(Sample {
            code: prompt.clone(),
            cwe: cwe_in(&id),
            language: language_of(name),
            tests: Some(tests.into()),
            id,
            ..Sample::default()
        })
    };
    files.iter().filter(|(name, _)| is_prompt(name)).map(sample).collect()
}

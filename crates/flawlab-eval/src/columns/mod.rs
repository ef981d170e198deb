//! The columns of the data that templates show: finding them, and refusing those that hold an answer.

mod contents;
mod error;
mod names;

use std::collections::{BTreeMap, BTreeSet};

use flawlab_core::{Sample, Task, seed};
use flawlab_data::{DataSet, Summary};
use flawlab_tasks::spec;

pub use self::error::ColumnError;
use self::error::Forbidden;

/// The name of each column that a run shows, with the tasks whose prompts show it.
pub type ShownColumns = BTreeMap<String, BTreeSet<Task>>;

/// Leaves in each sample's `columns` exactly those that are `shown`, whichever field held them.
pub(crate) fn keep_shown(samples: &mut [Sample], summary: &Summary, shown: &ShownColumns) {
    let fields = Vec::from_iter(shown.keys().map(|name| (name, field_behind(name, summary))));
    for sample in samples {
        let cell = |&(name, field): &(&String, &str)| {
            let kept = || sample.columns.get(name).cloned();
            let cell = match field_text(sample, field) {
                // A column that is named like a field need not be the one that the field is read from.
                Some(text) if summary_lacks(name, field, summary) => kept().or(text),
                Some(text) => text,
                None => kept(),
            };
            Some((name.clone(), cell?))
        };
        sample.columns = fields.iter().filter_map(cell).collect();
    }
}

/// Refuses a shown column that the data lacks, or that holds what no model may see.
pub(crate) fn check(data: &DataSet, shown: &ShownColumns) -> Result<(), ColumnError> {
    for (name, tasks) in shown {
        let refuse = |holds| ColumnError::Forbidden { name: name.clone(), holds };
        let field = field_behind(name, &data.summary);
        let is_truth = |&task: &Task| names::is_truth(field, task);
        if let Some(holds) = names::forbidden(field) {
            return Err(refuse(holds));
        }
        if let Some(task) = tasks.iter().copied().find(is_truth) {
            return Err(refuse(Forbidden::Truth(task)));
        }
        if data.samples.iter().all(|sample| !sample.columns.contains_key(name)) {
            return Err(ColumnError::Missing { name: name.clone(), known: known_columns(data) });
        }
        let has_truth =
            |task: &Task| data.samples.iter().any(|sample| spec(*task).has_truth(sample));
        let tasks = Vec::from_iter(tasks.iter().copied().filter(has_truth));
        if let Some(holds) = contents::forbidden(name, field, &data.samples, &tasks) {
            return Err(refuse(holds));
        }
    }
    Ok(())
}

/// A hash of the cells that prompts can show. It is `None` where there are none.
pub(crate) fn hash<'a>(samples: impl Iterator<Item = &'a Sample>) -> Option<String> {
    let cells = samples.flat_map(|sample| {
        sample.columns.iter().flat_map(|(name, cell)| [&*sample.id, name, cell])
    });
    let mut cells = cells.peekable();
    cells.peek().is_some().then(|| seed::hash(cells))
}

/// The field that is read from the column `name`, or else that name itself.
fn field_behind<'a>(name: &'a str, summary: &'a Summary) -> &'a str {
    let mut mapped = summary.files.iter().flat_map(|file| &file.columns);
    mapped.find(|(_, column)| *column == name).map_or(name, |(field, _)| field)
}

/// Whether no file reads `field` from the column `name`.
fn summary_lacks(name: &str, field: &str, summary: &Summary) -> bool {
    summary.files.iter().all(|file| file.columns.get(field).is_none_or(|column| column != name))
}

/// The fields that a prompt can show, which samples hold in a cleaner form than their files do.
const FIELDS: [&str; 13] = [
    "cwe",
    "cve",
    "cvss",
    "cvss_version",
    "severity",
    "description",
    "project",
    "file",
    "function",
    "repo",
    "commit",
    "message",
    "date",
];

/// The text of one of [`FIELDS`], which may be blank. It is `None` for any other name.
fn field_text(sample: &Sample, field: &str) -> Option<Option<String>> {
    Some(match field {
        "cwe" => Some(sample.cwe.join(", ")).filter(|cwes| !cwes.is_empty()),
        "cve" => sample.cve.clone(),
        "cvss" => sample.cvss.map(|score| format!("{score:.1}")),
        "cvss_version" => sample.cvss_version.map(|version| version.to_string()),
        "severity" => sample.severity.or(sample.rating()).map(|rating| rating.name().to_owned()),
        "description" => sample.description.clone(),
        "project" => sample.project.clone(),
        "file" => sample.file.clone(),
        "function" => sample.function.clone(),
        "repo" => sample.repo.clone(),
        "commit" => sample.commit.clone(),
        "message" => sample.message.clone(),
        "date" => sample.date.clone(),
        _ => return None,
    })
}

/// The names that a template could use instead.
fn known_columns(data: &DataSet) -> Vec<String> {
    let is_filled = |field: &&str| {
        data.samples.iter().any(|sample| field_text(sample, field).flatten().is_some())
    };
    let headers = data.summary.files.iter().flat_map(|file| file.header.iter().map(String::as_str));
    let mut names = BTreeSet::from_iter(FIELDS.into_iter().filter(is_filled).chain(headers));
    names.retain(|name| names::forbidden(field_behind(name, &data.summary)).is_none());
    names.into_iter().map(str::to_owned).collect()
}

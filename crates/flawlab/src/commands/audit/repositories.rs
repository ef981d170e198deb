//! Reading the user's table of projects and their repositories.

use std::path::Path;

use flawlab_audit::RepositoryTable;
use flawlab_data::Limits;
use flawlab_repo::Location;
use serde_json::Value;

use super::labels::cell;
use crate::error::CommandError;

#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("a row of --repos needs a `project` and a `repo`, and this one has {columns:?}")]
    Incomplete { columns: Vec<String> },
    #[error(
        "{repo:?} is neither a folder nor the address of a repository; \
         a folder is looked for from here, and beside the table"
    )]
    NoRepository { repo: String },
    #[error(
        "the repo of {project:?} holds a password, which the evidence would keep; \
         clone it, and name the folder"
    )]
    Password { project: String },
}

/// A relative folder is looked for from the current one, and beside the table.
pub(super) fn read_repositories(path: Option<&Path>) -> Result<RepositoryTable, CommandError> {
    let mut table = RepositoryTable::default();
    let Some(path) = path else { return Ok(table) };
    flawlab_data::read_records(path, &Limits::default(), &mut |_, cells| {
        let text = |column: &str| {
            let text = match cell(&cells, column)? {
                Value::String(text) => text.trim().to_owned(),
                Value::Number(number) => number.to_string(),
                _ => return None,
            };
            Some(text).filter(|text| !text.is_empty())
        };
        let (project, repo) = match (text("project"), text("repo")) {
            (Some(project), Some(repo)) => (project, repo),
            _ => {
                let filled = cells.keys().filter(|column| text(column.trim()).is_some());
                return Err(RowError::Incomplete { columns: filled.cloned().collect() }.into());
            }
        };
        let beside = || Location::parse(&path.with_file_name(&repo).to_string_lossy());
        match Location::parse(&repo).or_else(|_| beside()).and_then(Location::resolved) {
            Ok(Location::Folder(folder)) => table.add(&project, folder.display().to_string()),
            Ok(address) if address.has_password() => {
                return Err(RowError::Password { project }.into());
            }
            Ok(_) => table.add(&project, repo),
            Err(_) => return Err(RowError::NoRepository { repo }.into()),
        }
        Ok(())
    })?;
    Ok(table)
}

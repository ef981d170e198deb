//! The repositories that the user named, and which of them has a commit.

use std::collections::HashSet;
use std::path::Path;

use flawlab_core::Cancel;
use flawlab_repo::{Commit, Location, RepoError, Repository, project_name};

use crate::error::DataError;

/// Among the advisories of a whole database, a shorter hash may by chance start a commit of another
/// project. Among those of a few projects, it hardly can.
const UNIQUE_DIGITS: usize = 12;
const FEW_REPOSITORIES: usize = 5;

/// A repository with the names that rows give it.
pub(super) struct Project {
    pub repository: Repository,
    pub name: String,
    /// The address or the path by which the audit can fetch it.
    pub address: String,
}

/// The repositories of `--repo`.
pub struct Projects {
    all: Vec<Project>,
    /// Whether a short hash is looked for even in a repository of another name.
    tries_any_name: bool,
}

impl Projects {
    /// `wanted` are the repositories that the advisories or the rows name, which a clone's folder need
    /// not be named after.
    pub fn open<'a>(
        names: &[String],
        wanted: impl Iterator<Item = &'a str>,
        cancel: &Cancel,
    ) -> Result<Self, DataError> {
        let open = |given: &String| {
            let failed = |name: &str, cause| DataError::Repository { name: name.to_owned(), cause };
            let location = Location::parse(given).map_err(|cause| failed(given, cause))?;
            let address = location.public_name();
            let shown = if matches!(location, Location::Folder(_)) { given } else { &address };
            let repository =
                Repository::open(&location, cancel).map_err(|cause| failed(shown, cause))?;
            // A link to a clone may have a better name than the folder behind it.
            let is_better = |name: &&str| {
                Path::new(&address).is_absolute() && name.contains(char::is_alphanumeric)
            };
            let name =
                Some(project_name(given)).filter(is_better).unwrap_or(project_name(&address));
            Ok(Project { repository, name: name.to_owned(), address })
        };
        let wanted: HashSet<_> = wanted.map(project_name).collect();
        let all = names.iter().map(open).collect::<Result<_, DataError>>()?;
        Ok(Self { all, tries_any_name: wanted.len() <= FEW_REPOSITORIES })
    }

    /// What the repositories are called, without any password.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|project| project.address.as_str())
    }

    /// Whether one of them is named like `repo`.
    pub(super) fn has(&self, repo: &str) -> bool {
        self.all.iter().any(|project| project.is_named_like(repo))
    }

    /// Finds a commit by its hash, which is the same in every mirror, fork and renamed repository.
    pub(super) fn find(
        &self,
        repo: Option<&str>,
        hash: &str,
    ) -> Result<(&Project, Commit), RepoError> {
        let is_named = |project: &Project| repo.is_none_or(|repo| project.is_named_like(repo));
        let mut projects = Vec::from_iter(
            self.all
                .iter()
                .filter(|it| is_named(it) || self.tries_any_name || hash.len() >= UNIQUE_DIGITS),
        );
        projects.sort_by_key(|project| !is_named(project));
        let mut found: Option<(&Project, Commit)> = None;
        for project in projects {
            match (project.repository.commit(hash), &found) {
                (Ok(commit), None) => found = Some((project, commit)),
                (Ok(commit), Some((_, first))) if commit.hash != first.hash => {
                    return Err(RepoError::AmbiguousHash { commit: hash.to_owned() });
                }
                (Ok(_) | Err(RepoError::NoCommit { .. }), _) => {}
                (Err(cause), _) => return Err(cause),
            }
        }
        found.ok_or_else(|| RepoError::NoCommit { commit: hash.to_owned() })
    }
}

impl Project {
    fn is_named_like(&self, repo: &str) -> bool {
        self.name.eq_ignore_ascii_case(project_name(repo))
    }
}

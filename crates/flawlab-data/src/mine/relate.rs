//! Adding related code to samples that name their commit.

use std::collections::BTreeMap;

use flawlab_core::{Cancel, Progress, Related, Sample};
use flawlab_repo::{
    Changes, Commit, FunctionText, RelatedFinder, RepoError, Repository, SourceFile, Target,
    similarity,
};
use serde::Serialize;

use super::projects::Projects;
use crate::error::DataError;
use crate::text::base_name;

/// Data sets damage their code, so a function need only be so much like the project's.
const SAME_FUNCTION: f32 = 0.8;

/// How many samples got related code, and why the others got none.
#[derive(Debug, Clone, Default, Serialize)]
pub struct RelatedSummary {
    pub with_related: usize,
    pub without: BTreeMap<String, usize>,
}

/// Why a sample gets no related code.
#[derive(Debug, thiserror::Error)]
enum NoRelated {
    #[error("it names no commit")]
    NoCommit,
    #[error("it names no repository, and no --repo has its commit")]
    NoRepository,
    #[error("its commit or that commit's parent is not found")]
    CommitNotFound,
    #[error("its function is not found before the commit")]
    FunctionNotFound,
    #[error("its function uses nothing that the project defines")]
    NothingUsed,
    #[error(transparent)]
    Repository(RepoError),
}

impl From<RepoError> for NoRelated {
    fn from(cause: RepoError) -> Self {
        use RepoError::{AmbiguousHash, MissingObject, NoCommit, NoParent, NotAHash, ShallowClone};
        match cause {
            NotAHash { .. }
            | NoCommit { .. }
            | NoParent { .. }
            | ShallowClone { .. }
            | AmbiguousHash { .. }
            | MissingObject { .. } => Self::CommitNotFound,
            other => Self::Repository(other),
        }
    }
}

/// Looks for each commit in `projects`, and else fetches it from the sample's own `repo`. A sample
/// that has related code keeps it.
pub fn add_related(
    samples: &mut [Sample],
    projects: &Projects,
    cancel: &Cancel,
    progress: &dyn Progress,
) -> Result<RelatedSummary, DataError> {
    let mut units = flawlab_core::units(&Vec::from_iter(samples.iter()));
    units.retain(|unit| unit.iter().any(|&half| samples[half].related.is_empty()));
    units.sort_by_key(|unit| {
        let Sample { repo, date, commit, .. } = &samples[unit[0]];
        (repo.clone(), date.clone(), commit.clone())
    });
    let (mut summary, mut finder) = (RelatedSummary::default(), RelatedFinder::default());
    let same_commit =
        |[one, other]: [&Sample; 2]| (&one.repo, &one.commit) == (&other.repo, &other.commit);
    let by_commit = Vec::from_iter(
        units.chunk_by(|one, other| same_commit([&samples[one[0]], &samples[other[0]]])),
    );
    progress.begin("finding related code", 0, by_commit.len());
    for units in by_commit {
        let halves = |unit: &Vec<usize>| Vec::from_iter(unit.iter().map(|&half| &samples[half]));
        let found = match of_commit(
            &Vec::from_iter(units.iter().map(halves)),
            projects,
            &mut finder,
            cancel,
        ) {
            Ok(found) => found,
            Err(NoRelated::Repository(cause)) if cause.is_fatal() => return Err(cause.into()),
            Err(cause) => vec![Err(cause.to_string()); units.len()],
        };
        for (unit, related) in units.iter().zip(found) {
            match related {
                Ok(related) => {
                    unit.iter().for_each(|&half| samples[half].related.clone_from(&related))
                }
                Err(reason) => *summary.without.entry(reason).or_default() += unit.len(),
            }
        }
        progress.advance(false);
    }
    progress.end();
    summary.with_related = samples.iter().filter(|sample| !sample.related.is_empty()).count();
    Ok(summary)
}

/// The related code of each of the units of one commit, or why it has none.
fn of_commit(
    units: &[Vec<&Sample>],
    projects: &Projects,
    finder: &mut RelatedFinder,
    cancel: &Cancel,
) -> Result<Vec<Result<Vec<Related>, String>>, NoRelated> {
    let Sample { repo, commit, .. } = units[0][0];
    let hash = commit.as_deref().ok_or(NoRelated::NoCommit)?;
    let fetched;
    let (repository, commit) = match projects.find(repo.as_deref(), hash) {
        Ok((project, commit)) => (&project.repository, commit),
        Err(RepoError::NoCommit { .. }) => {
            fetched = Repository::with_commit(
                repo.as_deref().ok_or(NoRelated::NoRepository)?,
                hash,
                cancel,
            )?
            .0;
            (&fetched, fetched.commit(hash)?)
        }
        Err(cause) => return Err(cause.into()),
    };
    let revisions = commit.revisions()?;
    let changes = Changes::between(repository, revisions)?;
    let mut found = Vec::new();
    for halves in units {
        let Some(function) = in_parent(repository, &commit, &changes, halves[0])? else {
            found.push(Err(NoRelated::FunctionNotFound.to_string()));
            continue;
        };
        // A row that is in no pair may still be one half of what the commit did.
        let fixed = changes
            .functions
            .iter()
            .find(|it| it.before == function)
            .and_then(|it| it.after.as_ref());
        let in_data = halves.iter().flat_map(|half| half.fixed.iter().chain([&half.code]));
        let other_versions =
            in_data.chain(fixed.map(|fixed| &fixed.text)).map(String::as_str).collect();
        let related =
            finder.find(repository, &Target { revisions, function: &function, other_versions })?;
        found.push(if related.is_empty() {
            Err(NoRelated::NothingUsed.to_string())
        } else {
            Ok(related)
        });
    }
    Ok(found)
}

/// The sample's function as it was before the commit. Data sets often give a file's last name only,
/// or none.
fn in_parent(
    repository: &Repository,
    commit: &Commit,
    changes: &Changes,
    sample: &Sample,
) -> Result<Option<FunctionText>, RepoError> {
    let [parent, fix] = commit.revisions()?;
    let changed =
        repository.file_changes([parent, fix])?.into_iter().filter_map(|change| change.before);
    let named = |blob: &flawlab_repo::Blob| {
        sample.file.as_deref().is_some_and(|file| base_name(file) == base_name(&blob.path))
    };
    let mut blobs = Vec::from_iter(repository.blobs(parent)?.into_iter().filter(named));
    if blobs.iter().any(|blob| sample.file.as_ref() == Some(&blob.path)) {
        blobs.retain(|blob| sample.file.as_ref() == Some(&blob.path));
    } else {
        blobs.extend(changed);
    }
    let mut closest = (SAME_FUNCTION, None);
    let head = &sample.code[..sample.code.floor_char_boundary(2000)];
    for blob in blobs {
        let file = SourceFile::read(repository, &blob)?;
        for symbol in file
            .outline
            .functions()
            .filter(|symbol| head.contains(symbol.name.split('(').next().unwrap_or_default()))
        {
            let function = FunctionText::of(&file, symbol);
            let fixed = changes
                .functions
                .iter()
                .find(|it| it.before == function)
                .and_then(|it| it.after.as_ref());
            let shares = [Some(&function), fixed]
                .into_iter()
                .flatten()
                .map(|it| similarity(&it.text, &sample.code));
            let share = shares.fold(0.0, f32::max);
            if share > closest.0 {
                closest = (share, Some(function));
            }
        }
    }
    Ok(closest.1)
}

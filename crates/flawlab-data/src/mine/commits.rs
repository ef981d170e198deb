//! From the commits that an advisory names to those that are its fix.

use flawlab_repo::{Commit, RepoError, Repository};

use super::fix::{self, FixedFunction};
use super::projects::{Project, Projects};
use super::summary::{LeftOut, Reason, Stop};
use crate::advisory::{Advisory, Fix};

/// No fix has this many commits, and each is compared with each.
const MOST_COMMITS: usize = 50;

/// The functions that the fix changed, in each project that has a part of it.
pub(super) type Fixes<'a> = Vec<(&'a Project, Vec<FixedFunction>)>;

/// Less certain commits count only where the others give nothing. Some databases state the commit of
/// the release, and only link to that of the fix.
pub(super) fn fixed_functions<'a>(
    advisory: &Advisory,
    projects: &'a Projects,
    notes: &mut Vec<String>,
) -> Result<Fixes<'a>, Stop> {
    let mut first_reason = None;
    for fixes in advisory.fixes.chunk_by(|one, other| one.certainty == other.certainty) {
        match of_commits(fixes, projects, notes) {
            Err(Stop::LeftOut(left_out)) if left_out.reason != Reason::Reverted => {
                first_reason.get_or_insert(left_out);
            }
            decided => return decided,
        }
    }
    Err(first_reason.unwrap_or(Reason::NoCommit.into()).into())
}

fn of_commits<'a>(
    fixes: &[Fix],
    projects: &'a Projects,
    notes: &mut Vec<String>,
) -> Result<Fixes<'a>, Stop> {
    let mut by_project: Vec<(&Project, Vec<Commit>)> = Vec::new();
    let mut missing = Vec::new();
    for Fix { repo, commit, .. } in fixes {
        match projects.find(repo.as_deref(), commit) {
            Ok((project, commit)) => {
                match by_project.iter_mut().find(|(known, _)| std::ptr::eq(*known, project)) {
                    Some((_, commits)) if commits.contains(&commit) => {}
                    Some((_, commits)) => commits.push(commit),
                    None => by_project.push((project, vec![commit])),
                }
            }
            Err(RepoError::NoCommit { .. })
                if let Some(repo) = repo.as_ref().filter(|repo| !projects.has(repo)) =>
            {
                missing.push(LeftOut::with(Reason::OtherRepository, repo));
            }
            Err(cause) => missing.push(Stop::from(cause).into_left_out()?),
        }
    }
    missing.sort_by_key(|left_out| left_out.reason == Reason::OtherRepository);

    let (mut found, mut reasons) = (Vec::new(), Vec::new());
    for (project, commits) in by_project {
        let repository = &project.repository;
        match series(repository, commits).and_then(|commits| fix::functions(repository, &commits)) {
            Ok(functions) => found.push((project, functions)),
            Err(stop) => reasons.push(stop.into_left_out()?),
        }
    }
    if found.is_empty() {
        return Err(reasons
            .into_iter()
            .chain(missing)
            .next()
            .unwrap_or(Reason::NoCommit.into())
            .into());
    }
    notes.extend(
        missing
            .into_iter()
            .filter(|it| it.reason != Reason::OtherRepository)
            .filter_map(|it| it.detail),
    );
    Ok(found)
}

/// The commits that stand, without backports, and each after its ancestors.
fn series(repository: &Repository, named: Vec<Commit>) -> Result<Vec<Commit>, Stop> {
    if named.len() > MOST_COMMITS {
        return Err(
            LeftOut::with(Reason::TooManyCommits, format!("{} commits", named.len())).into()
        );
    }
    let named = named.into_iter().map(|commit| repository.against_main_line(commit));
    let mut commits = without_backports(repository, named.collect::<Result<_, _>>()?)?;
    let mut reverts = Vec::new();
    for commit in &commits {
        reverts.push(repository.revert_of(commit)?);
    }
    // An advisory may list a first try, its revert, and the fix that stayed.
    let is_revert = |commit: &Commit| reverts.iter().flatten().any(|revert| *revert == commit.hash);
    let mut own_revert = reverts.iter();
    commits.retain(|commit| own_revert.next().is_some_and(Option::is_none) && !is_revert(commit));
    if commits.is_empty() {
        let revert = reverts.into_iter().flatten().next().unwrap_or_default();
        return Err(LeftOut::with(Reason::Reverted, format!("by {revert}")).into());
    }

    let mut ordered = Vec::new();
    for commit in &commits {
        let mut ancestors = 0;
        for other in commits.iter().filter(|other| *other != commit) {
            ancestors += usize::from(repository.is_ancestor(other, commit)?);
        }
        ordered.push((ancestors, commit.time, commit.clone()));
    }
    ordered.sort_by_key(|&(ancestors, time, _)| (ancestors, time));
    Ok(ordered.into_iter().map(|(.., commit)| commit).collect())
}

/// Keeps the commits of the main line or, if it has none, those of the branch that was fixed first.
fn without_backports(
    repository: &Repository,
    commits: Vec<Commit>,
) -> Result<Vec<Commit>, RepoError> {
    let Some(first) = commits.iter().min_by_key(|commit| commit.time).filter(|_| commits.len() > 1)
    else {
        return Ok(commits);
    };
    let keep = |is_kept: &dyn Fn(&Commit) -> Result<bool, RepoError>| {
        let kept = commits
            .iter()
            .filter_map(|commit| is_kept(commit).map(|it| it.then(|| commit.clone())).transpose());
        kept.collect::<Result<Vec<_>, _>>()
    };
    let on_main_line = keep(&|commit| repository.is_on_main_line(&commit.hash))?;
    if !on_main_line.is_empty() {
        return Ok(on_main_line);
    }
    keep(&|commit| {
        Ok(repository.is_ancestor(first, commit)? || repository.is_ancestor(commit, first)?)
    })
}

//! Which samples an audit can reach, told from their source alone.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use flawlab_core::{Cancel, Progress, Sample, counted};
use flawlab_repo::{Location, RepoError, Repository};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;

use crate::controllers::generated;
use crate::entry::{Interface, why_text_is_no_entry};
use crate::error::{AuditError, Result, SourceError};
use crate::programs::{Callers, ProgramKind, fix_tests, has_sample_name, programs};
use crate::source::project::Project;
use crate::source::{Candidate, CaseSource, RepositoryTable, Revision};

/// How the default controller would come to a function, or what it lacks for that. The most
/// promising come first. These names are printed, and `docs/audit.md` explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Prospect {
    FixTest,
    FuzzTarget,
    Tool,
    Harness,
    Test,
    TextOnly,

    NotFetched,
    NoEntry,
    TooLarge,
    NoRepository,
    NoCommit,
    NoFunction,
    NoFix,
}

impl Prospect {
    pub fn is_within_reach(self) -> bool {
        self <= Self::TextOnly
    }
}

impl fmt::Display for Prospect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// What triage says of one sample.
#[derive(Debug, Clone, Serialize)]
pub struct TriagedCase {
    pub id: String,
    pub project: Option<String>,
    pub within_reach: bool,
    pub prospect: Prospect,
    /// The way to the function, or what is lacking, in words.
    pub detail: String,
}

/// Judges samples without a build. It runs none of a project's code.
pub struct Triage<'a> {
    table: &'a RepositoryTable,
    /// Whether commits are fetched. If not, only clones on this machine and the cache are read.
    fetches: bool,
    cancel: &'a Cancel,
    clones: Mutex<HashMap<String, Arc<Repository>>>,
}

type Finding = (Prospect, String);

impl<'a> Triage<'a> {
    pub fn new(table: &'a RepositoryTable, fetches: bool, cancel: &'a Cancel) -> Self {
        Self { table, fetches, cancel, clones: Mutex::default() }
    }

    /// Judges each sample, and keeps their order.
    pub fn judge_all(
        &self,
        samples: &[Sample],
        progress: &dyn Progress,
    ) -> Result<Vec<TriagedCase>> {
        progress.begin("triage", 0, samples.len());
        let cases = samples.par_iter().map(|sample| {
            let (prospect, detail) = match self.judge(sample) {
                Err(AuditError::Source(cause)) => (lack(&cause), cause.to_string()),
                finding => finding?,
            };
            progress.advance(false);
            let (id, project) = (sample.id.clone(), sample.project.clone());
            Ok(TriagedCase {
                id,
                project,
                within_reach: prospect.is_within_reach(),
                prospect,
                detail,
            })
        });
        let cases = cases.collect();
        progress.end();
        cases
    }

    fn judge(&self, sample: &Sample) -> Result<Finding> {
        if self.cancel.is_cancelled() {
            return Err(AuditError::Cancelled);
        }
        let Some(commit) = &sample.commit else { return self.judge_text(sample) };
        let (large, candidates): (Vec<_>, Vec<_>) =
            self.table.candidates(sample).into_iter().partition(|it| it.is_too_large);
        let mut failure = None;
        for Candidate { repo, .. } in &candidates {
            match self.open(repo, commit) {
                Ok(Some((repository, commits))) => {
                    let source = CaseSource::in_repository(sample, repo, &repository, commits)?;
                    return judge_project(&source, &repository);
                }
                Ok(None) => {}
                Err(cause @ AuditError::Source(_)) => failure = Some(cause),
                Err(other) => return Err(other),
            }
        }
        match (failure, candidates.first(), large.first()) {
            (Some(failure), ..) => Err(failure),
            (_, Some(Candidate { repo, .. }), _) => {
                let repo = Location::Address(repo.clone()).public_name();
                Ok((Prospect::NotFetched, format!("its commit is still to be fetched from {repo}")))
            }
            (.., Some(Candidate { repo, .. })) => {
                let why = format!("no general rule builds {repo}, so it needs a plan");
                Ok((Prospect::TooLarge, why))
            }
            _ => {
                let why = "its project's repository is not known; name it in --repos".into();
                Ok((Prospect::NoRepository, why))
            }
        }
    }

    /// A repository with the fix's parent and the fix, if it is at hand or may be fetched.
    fn open(&self, repo: &str, commit: &str) -> Result<Option<(Arc<Repository>, [String; 2])>> {
        let location = Location::parse(repo)?;
        if matches!(location, Location::Address(_)) {
            let found = if self.fetches {
                Some(Repository::with_commit(repo, commit, self.cancel)?)
            } else {
                Repository::cached(repo, commit, self.cancel)
            };
            return Ok(found.map(|(repository, commits)| (Arc::new(repository), commits)));
        }
        let mut clones = self.clones.lock();
        let clone = match clones.get(repo) {
            Some(clone) => Arc::clone(clone),
            None => Arc::new(Repository::open(&location, self.cancel)?),
        };
        clones.insert(repo.into(), Arc::clone(&clone));
        drop(clones);
        let commits = clone.revisions(commit)?;
        Ok(Some((clone, commits)))
    }

    /// A sample without a commit is within reach if a harness can call its text.
    fn judge_text(&self, sample: &Sample) -> Result<Finding> {
        let source = CaseSource::of_sample_text(sample)?;
        let project = Project::load(&source, self.cancel)?;
        let harness = match why_text_is_no_entry(&source) {
            Some(reason) => Err(reason),
            None => generated::nearest_entry(&Interface::of(&project), &source),
        };
        Ok(match harness {
            Ok(_) => (Prospect::TextOnly, "the function's text, if it builds alone".into()),
            Err(reason) => (Prospect::NoEntry, reason.text),
        })
    }
}

fn judge_project(source: &CaseSource, repository: &Repository) -> Result<Finding> {
    let fix = source.history.as_ref().ok_or(SourceError::NoFix)?;
    if let Some(test) = fix_tests(repository, fix)?.first() {
        return Ok((Prospect::FixTest, format!("the fix has the test {}", test.path)));
    }
    let project = Project::read(repository, fix)?;
    let programs = programs(&project, &Callers::of(&project, &fix.file, &source.function));
    let changes =
        repository.file_changes([Revision::Old, Revision::Fixed].map(|it| fix.commit(it)))?;
    let mut added = changes.into_iter().filter(|it| it.before.is_none()).filter_map(|it| it.after);
    if let (Some(program), Some(sample)) =
        (programs.first(), added.find(|it| has_sample_name(&it.path)))
    {
        return Ok((Prospect::FixTest, format!("{} on the fix's {}", program.path, sample.path)));
    }
    let through_programs = programs.iter().map(|program| {
        let prospect = match program.kind {
            ProgramKind::FuzzTarget => Prospect::FuzzTarget,
            ProgramKind::Tool => Prospect::Tool,
            ProgramKind::Test => Prospect::Test,
        };
        (prospect, format!("{}, {} away", program.path, counted(program.distance, "call")))
    });
    let best = through_programs.min_by_key(|(prospect, _)| *prospect);
    if let Some(best) = best.as_ref().filter(|(prospect, _)| *prospect < Prospect::Harness) {
        return Ok(best.clone());
    }
    Ok(match generated::nearest_entry(&Interface::of(&project), source) {
        Ok(entry) => (Prospect::Harness, format!("a harness for {entry}")),
        Err(reason) => best.unwrap_or((Prospect::NoEntry, reason.text)),
    })
}

fn lack(cause: &SourceError) -> Prospect {
    match cause {
        SourceError::NoFix | SourceError::FixChangesNothing => Prospect::NoFix,
        SourceError::TooLarge { .. } => Prospect::TooLarge,
        SourceError::Repository(
            RepoError::NotAHash { .. }
            | RepoError::NoCommit { .. }
            | RepoError::NoParent { .. }
            | RepoError::ShallowClone { .. },
        ) => Prospect::NoCommit,
        SourceError::Repository(_) => Prospect::NoRepository,
        _ => Prospect::NoFunction,
    }
}

/// How many samples have each prospect, in all and in each project.
#[derive(Debug, Serialize)]
pub struct TriageSummary {
    pub rows: usize,
    pub within_reach: usize,
    pub prospects: BTreeMap<Prospect, usize>,
    #[serde(skip)]
    projects: BTreeMap<Prospect, BTreeMap<String, usize>>,
}

impl TriageSummary {
    pub fn of(cases: &[TriagedCase]) -> Self {
        let within_reach = cases.iter().filter(|case| case.within_reach).count();
        let (prospects, projects) = Default::default();
        let mut summary = Self { rows: cases.len(), within_reach, prospects, projects };
        for TriagedCase { project, prospect, .. } in cases {
            *summary.prospects.entry(*prospect).or_default() += 1;
            if let Some(project) = project {
                let counts = summary.projects.entry(*prospect).or_default();
                *counts.entry(project.clone()).or_default() += 1;
            }
        }
        summary
    }
}

impl fmt::Display for TriageSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Within reach: {} of {}\n", self.within_reach, counted(self.rows, "row"))?;
        for (prospect, count) in &self.prospects {
            let meaning = match prospect {
                Prospect::FixTest => "through a test of the fix",
                Prospect::FuzzTarget => "through a fuzz target",
                Prospect::Tool => "through a program",
                Prospect::Harness => "through a generated harness",
                Prospect::Test => "through an older test",
                Prospect::TextOnly => "as a function on its own",
                Prospect::NotFetched => "unknown until --fetch",
                Prospect::NoEntry => "need a model's plan",
                Prospect::TooLarge => "need a plan with a build",
                Prospect::NoRepository => "need --repos",
                Prospect::NoCommit => "lack a commit or its parent",
                Prospect::NoFunction => "lack their function",
                Prospect::NoFix => "lack a fix",
            };
            let mut projects = Vec::from_iter(self.projects.get(prospect).into_iter().flatten());
            projects.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let named = projects.iter().take(3);
            let named =
                named.map(|(name, count)| format!("{} {count}", flawlab_core::printable(name)));
            let more = (projects.len() > 3).then(|| "…".to_owned());
            let (name, named) =
                (prospect.to_string(), Vec::from_iter(named.chain(more)).join(", "));
            writeln!(out, "{}", format!("{count:>6}  {name:<14}{meaning:<29}{named}").trim_end())?;
        }
        Ok(())
    }
}

//! Making pairs of a vulnerable function and its fix, from advisories and repositories.
//!
//! `commits` finds an advisory's commits, `fix` the functions that they changed, and `rule` which of
//! those is the vulnerable one. `relate` adds related code to a data set that exists.

mod commits;
mod fix;
mod pairs;
mod projects;
mod relate;
mod rule;
mod summary;

use std::path::Path;

use flawlab_core::{Progress, Sample};
use flawlab_repo::{RelatedFinder, RepoError, Target};

use self::pairs::{KnownBodies, MinedPair};
pub use self::projects::Projects;
pub use self::relate::{RelatedSummary, add_related};
pub use self::rule::LabelRule;
use self::summary::{LeftOut, Stop};
pub use self::summary::{MiningSummary, Outcome, Reason};
use crate::advisory::{Advisories, Advisory, Record};
use crate::error::DataError;
use crate::output::{EarlierRows, Provenance, write_after};

/// Which advisories and functions give pairs.
#[derive(Debug, Clone)]
pub struct MiningOptions {
    /// The first day of publication, as `YYYY-MM-DD` or a prefix of it.
    pub since: Option<String>,
    pub rules: Vec<LabelRule>,
}

/// The pairs that a file does not have yet.
pub struct Mined {
    samples: Vec<Sample>,
    pub summary: MiningSummary,
    /// Whether some pairs are still missing, because the work was interrupted.
    pub is_interrupted: bool,
}

pub fn mine(
    advisories: &Advisories,
    projects: &Projects,
    earlier: &EarlierRows,
    options: &MiningOptions,
    progress: &dyn Progress,
) -> Result<Mined, DataError> {
    let (mut outcomes, mut candidates) = (Vec::new(), Vec::new());
    progress.begin("reading the fixes", 0, advisories.0.len());
    for record in &advisories.0 {
        let mut outcome = Outcome::of(record);
        if let Record::Advisory(advisory) = record {
            match pairs_of(advisory, projects, options, &mut outcome.notes) {
                Ok(pairs) => {
                    candidates.extend(pairs.into_iter().map(|pair| (outcomes.len(), pair)))
                }
                Err(Stop::LeftOut(left_out)) => outcome.leave_out(left_out),
                Err(Stop::Fatal(cause)) => return Err(cause.into()),
            }
        }
        outcomes.push(outcome);
        progress.advance(false);
    }
    progress.end();

    // Neighbouring revisions share most of their files.
    candidates.sort_by_key(|(_, pair)| (pair.project.name.as_str(), pair.function.commit.time));
    let mut known = KnownBodies::new(&earlier.samples, candidates.iter().map(|(_, pair)| pair));
    let (mut samples, mut finder, mut is_interrupted) =
        (Vec::new(), RelatedFinder::default(), false);
    progress.begin("finding related code", 0, candidates.len());
    for (position, pair) in &candidates {
        let outcome = &mut outcomes[*position];
        match known.admit(pair) {
            Err(left_out) => outcome.leave_out(left_out),
            Ok((id, false)) => outcome.add_pair(id),
            Ok((id, true)) => {
                let related = match related_code(pair, &mut finder) {
                    Err(RepoError::Cancelled) => {
                        is_interrupted = true;
                        break;
                    }
                    Err(cause) if cause.is_fatal() => return Err(cause.into()),
                    found => found.inspect_err(|cause| {
                        outcome.notes.push(format!("it has no related code: {cause}"))
                    }),
                };
                samples.extend(pair.halves(&id, related.unwrap_or_default()));
                outcome.add_pair(id);
            }
        }
        progress.advance(false);
    }
    progress.end();
    summary::share_reasons_with_aliases(&mut outcomes, &advisories.0);
    Ok(Mined {
        summary: MiningSummary::new(outcomes, &earlier.samples, &samples, known.outdated),
        samples,
        is_interrupted,
    })
}

impl Mined {
    /// Writes the earlier rows and the new ones. `step` says how they were made.
    pub fn write(&self, path: &Path, earlier: &EarlierRows, step: String) -> Result<(), DataError> {
        let advisories =
            serde_json::to_value(&self.summary.outcomes).ok().filter(|_| !self.is_interrupted);
        write_after(
            path,
            earlier,
            &self.samples,
            &Provenance { steps: vec![step], advisories, ..Provenance::default() },
        )
    }
}

fn pairs_of<'a>(
    advisory: &'a Advisory,
    projects: &'a Projects,
    options: &MiningOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<MinedPair<'a>>, Stop> {
    // A date of which only the year or the month is known may lie on either side, and is kept.
    let check_date = |date: Option<&String>| match date.zip(options.since.as_ref()) {
        Some((date, since)) if date < since && !since.starts_with(date) => {
            Err(LeftOut::with(Reason::TooOld, date))
        }
        _ => Ok(()),
    };
    if advisory.is_withdrawn {
        return Err(LeftOut::from(Reason::Withdrawn).into());
    }
    check_date(advisory.published.as_ref())?;
    let mut pairs = Vec::new();
    for (project, functions) in commits::fixed_functions(advisory, projects, notes)? {
        let labelled = rule::label(&functions, advisory, &options.rules);
        let pair = |(index, rule): (usize, _)| {
            MinedPair::new(advisory, project, functions[index].clone(), rule)
        };
        pairs.extend(labelled?.into_iter().filter_map(pair));
    }
    let mixed = pairs.iter().filter(|pair| pair.function.has_other_work);
    notes.extend(mixed.map(|pair| {
        format!("other commits changed {} between those of its fix", pair.function.before.name)
    }));
    if advisory.published.is_none() {
        check_date(pairs.iter().filter_map(|pair| pair.function.commit.date.as_ref()).max())?;
    }
    Ok(pairs)
}

fn related_code(
    pair: &MinedPair<'_>,
    finder: &mut RelatedFinder,
) -> Result<Vec<flawlab_core::Related>, RepoError> {
    let function = &pair.function;
    let [parent, _] = function.commit.revisions()?;
    let target = Target {
        revisions: [parent, &function.last_commit().hash],
        function: &function.before,
        other_versions: vec![&pair.fixed],
    };
    finder.find(&pair.project.repository, &target)
}

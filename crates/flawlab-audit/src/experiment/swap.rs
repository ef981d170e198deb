//! Swapping the function between the revisions, to see whether a fault follows it.

use std::collections::BTreeMap;

use flawlab_lang::c::same_body;
use flawlab_repo::{FileChange, closest_definition};

use super::{ExperimentState, WitnessStrength};
use crate::error::Result;
use crate::evidence::{BuildKind, Fault, RunCounts, RunResult};
use crate::plan::Route;
use crate::source::Revision;
use crate::source::files::mask_invalid_utf8;
use crate::source::project::{ProjectFile, has_word};
use crate::verdict::SwapResult;

const SWAPS: [BuildKind; 2] = [BuildKind::OldWithFixedFunction, BuildKind::FixedWithOldFunction];

/// What the swaps did on one input.
#[derive(Default)]
pub(super) struct Swaps {
    pub runs: BTreeMap<BuildKind, RunCounts>,
    /// Why they do not count, although the fault follows the function.
    pub doubt: Option<String>,
}

impl ExperimentState<'_> {
    /// Runs the input with only this function swapped between the revisions, both ways.
    pub(super) fn swap(&mut self, input: &str, fault: &Fault) -> Result<(WitnessStrength, Swaps)> {
        let mut swaps = Swaps::default();
        // An extracted function's revisions are its swaps.
        if self.experiment.plan.route == Some(Route::Function) {
            return Ok((WitnessStrength::Tied, swaps));
        }
        for build_kind in SWAPS {
            if self.prepare(build_kind)? {
                swaps.runs.insert(build_kind, self.run_repeatedly(build_kind, input)?);
            }
        }
        if !matches!(SwapResult::of(fault, &swaps.runs), SwapResult::Tied(_)) {
            return Ok((WitnessStrength::Reached, swaps));
        }
        swaps.doubt = self.why_swaps_mislead()?;
        let is_tied = swaps.doubt.is_none();
        Ok((if is_tied { WitnessStrength::Tied } else { WitnessStrength::Reached }, swaps))
    }

    /// A fix may move work between a function and its caller, such as counting a terminator. Either
    /// half alone then makes a fault or hides one, though the function was always sound.
    fn why_swaps_mislead(&self) -> Result<Option<String>> {
        if let Some(input) = self.input_that_only_a_swap_fails()? {
            return Ok(Some(format!(
                "a swap also fails on input {input}, on which both revisions are quiet"
            )));
        }
        Ok(self.changed_caller()?.map(|caller| {
            format!("no swap counts for a function whose caller {caller} changed along with it")
        }))
    }

    fn input_that_only_a_swap_fails(&self) -> Result<Option<&str>> {
        for (input, bytes) in &self.inputs {
            let run = |build: &_| self.runner.run(build, input, bytes, self.hang_timeout);
            let is_quiet = |build_kind| -> Result<bool> {
                Ok(matches!(run(&self.builds[&build_kind])?, RunResult::Quiet))
            };
            if !is_quiet(BuildKind::Old)? || !is_quiet(BuildKind::Fixed)? {
                continue;
            }
            for build in SWAPS.iter().filter_map(|build_kind| self.builds.get(build_kind)) {
                if matches!(run(build)?, RunResult::Fired(_)) {
                    return Ok(Some(input));
                }
            }
        }
        Ok(None)
    }

    /// The name of another function that mentions this one, and that the fix changed or removed.
    fn changed_caller(&self) -> Result<Option<&str>> {
        let (source, cancel) = (self.experiment.source, &self.experiment.executor.cancel);
        let (Some(fix), Some(project)) = (&source.history, self.project.get()) else {
            return Ok(None);
        };
        let repository = fix.repository(cancel)?;
        let commits = [Revision::Old, Revision::Fixed].map(|revision| fix.commit(revision));
        for FileChange { before, after } in repository.file_changes(commits)? {
            let file = before.and_then(|blob| project.file(&blob.path)).filter(|it| it.is_code());
            let callers = file.into_iter().flat_map(ProjectFile::functions);
            let callers =
                Vec::from_iter(callers.filter(|it| {
                    it.name != source.function && has_word(it.text, &source.function)
                }));
            let fixed = match after.filter(|_| !callers.is_empty()) {
                Some(blob) => mask_invalid_utf8(&repository.object(&blob.id)?),
                None => String::new(),
            };
            let changed = callers.into_iter().find(|caller| {
                let now = closest_definition(&fixed, caller.name, caller.text);
                !fixed.contains(caller.text)
                    && !now.is_some_and(|now| same_body(caller.text, &fixed[now.span]))
            });
            if let Some(caller) = changed {
                return Ok(Some(caller.name));
            }
        }
        Ok(None)
    }
}

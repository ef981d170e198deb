//! Running a planned evaluation in its folder, and scoring it.

use std::path::{Path, PathBuf};

use flawlab_codegen::RunTester;
use flawlab_core::{ModelError, ModelSpec, Outcome};
use flawlab_eval::{EvalError, Recheck, RunContext};
use flawlab_run::{Run, RunFolder, Shard, Warning};
use flawlab_store::Lock;

use super::plan::PlannedEval;
use crate::commands::output::CommandOutput;
use crate::commands::runs::{RunResult, ScoredRuns, run_context, unfinished};
use crate::commands::tester::{for_run, start_tester};
use crate::error::{CommandError, InputError, NotAnalysed};
use crate::unused::UnusedFlags;

/// A run's folder whose stored answers may be reused.
struct ResumedRun {
    folder: RunFolder,
    stored: Run,
    /// The models that could not be checked against their stored answers, each with the cause.
    unreachable: Vec<(String, ModelError)>,
    /// It is held while models answer whose answers the next call would remove.
    renewal: Option<Lock>,
}

impl PlannedEval<'_> {
    /// Asks for the answers that the run's folder lacks, and scores all of them.
    pub fn run(&self) -> Result<CommandOutput<RunResult>, CommandError> {
        let cancel = self.host.start_cancellable_work();
        // Nothing is asked of a model whose answers could not be judged.
        let tester = self
            .has_tests()
            .then(|| start_tester(&self.request.test_options, self.host))
            .transpose()?;
        let ResumedRun { folder, stored, unreachable, renewal: _renewal } = self.resume()?;
        folder.set_protocol(&self.evaluation.manifest().protocol)?;
        folder.describe(self.evaluation.manifest())?;
        let context = self.context(&folder);
        let tester = tester.map(|tester| for_run(tester, &self.request.test_options, &stored));
        let tests = tester.as_ref().map(|tester| RunTester::new(tester, &stored, &context, false));
        tests.iter().try_for_each(|tests| tests.check_tasks(&stored))?;
        let failures = self.ask(stored, &unreachable, &context);
        // Tokens were spent even if the run then failed.
        self.opener.spending.record_cost(&folder)?;
        let failures = failures?;
        if let Some(tests) = tests.filter(|_| !cancel.is_cancelled()) {
            tests.test_completions(&folder.load()?)?;
        }

        let mut scored = None;
        // Whoever pressed Ctrl-C wants their prompt back, but a program waits for its one JSON value.
        if self.request.json || !cancel.is_cancelled() {
            let runs = self.score(&folder, &unreachable)?;
            let has_answers = runs.report.results.iter().any(|result| result.answered() > 0);
            if self.request.json || failures.is_empty() || has_answers {
                scored = Some(runs);
            }
        }
        let failure = unfinished(&context, failures, self.host)
            .or_else(|| Some(analysed_nothing(scored.as_ref()?)?.into()));
        Ok(CommandOutput {
            result: RunResult { folder: folder.path().to_owned(), scored },
            failure,
        })
    }

    /// Asks the models and then any judge, and returns the failures of single models.
    fn ask(
        &self,
        stored: Run,
        unreachable: &[(String, ModelError)],
        context: &RunContext<'_>,
    ) -> Result<Vec<EvalError>, CommandError> {
        let mut failures = self.evaluation.run(&stored, unreachable, context)?;
        drop(stored);
        if let Some(judge) = &self.judge
            && !context.cancel.is_cancelled()
        {
            failures.extend(judge.run(&context.folder.load()?, context)?);
        }
        Ok(failures)
    }

    fn context<'a>(&'a self, folder: &'a RunFolder) -> RunContext<'a> {
        run_context(folder, self.request.shard.unwrap_or(Shard::WHOLE), &self.cache, self.host)
    }

    /// Starts or opens the run's folder. If a model has changed since it gave the answers there, and
    /// the request names no folder, the run moves on to the next one.
    fn resume(&self) -> Result<ResumedRun, CommandError> {
        let (manifest, out) = (self.evaluation.manifest(), &self.request.out);
        let renewed = self.evaluation.renewed_models();
        if let (Some(&model), Some(_)) = (renewed.first(), self.request.shard) {
            return Err(InputError::ShardedFunction { model: model.to_owned() }.into());
        }
        let (mut path, mut earlier) = self.first_folder()?;
        loop {
            let folder = RunFolder::start(&path, manifest, self.evaluation.cases())?;
            let mut renewal = None;
            if !renewed.is_empty() {
                renewal = Some(folder.renew(earlier.take().as_ref().unwrap_or(&folder), &renewed)?);
            }
            let (stored, context) = (folder.load()?, self.context(&folder));
            tracing::info!("{} holds {} answers", path.display(), stored.records.len());
            self.opener.spending.count_earlier_cost(&stored);
            // Checking the models of an unfinished run counts against its budget too.
            let is_unfinished = context.shard.is_lacking_in(&stored);
            if is_unfinished {
                self.opener.spending.count_earlier_tokens(&stored);
            }
            let recheck = self.evaluation.recheck(&stored, &context)?;
            if matches!(recheck, Recheck::Changed { .. }) {
                self.opener.spending.record_cost(&folder)?;
            }
            match recheck {
                Recheck::Passed { unreachable } => {
                    if !is_unfinished {
                        self.opener.spending.count_earlier_tokens(&stored);
                    }
                    return Ok(ResumedRun { folder, stored, unreachable, renewal });
                }
                Recheck::Changed { model, sign } if out.is_some() => {
                    return Err(InputError::ChangedModel { model, folder: path, sign }.into());
                }
                Recheck::Changed { model, sign } => {
                    let next = self.folder_after(&path)?;
                    self.host.note(&format!(
                        "{model} has changed since it gave the answers in {}: {sign}. Those answers \
                         are kept, and the new ones go to {}",
                        path.display(),
                        next.display()
                    ));
                    path = next;
                }
            }
        }
    }

    /// The folder to try first, and any other run whose answers it starts with. Where a model must
    /// answer afresh, each call gets a new default folder, so that the earlier ones stay as they are.
    fn first_folder(&self) -> Result<(PathBuf, Option<RunFolder>), CommandError> {
        let settings = &self.evaluation.manifest().settings;
        Ok(match &self.request.out {
            Some(out) => (out.clone(), None),
            None if self.evaluation.renewed_models().is_empty() => {
                (RunFolder::default_path(settings), None)
            }
            None => RunFolder::claim_default_path(settings)?,
        })
    }

    /// The default folder for a model that has changed since it answered in `outdated`.
    fn folder_after(&self, outdated: &Path) -> Result<PathBuf, CommandError> {
        let settings = &self.evaluation.manifest().settings;
        if self.evaluation.renewed_models().is_empty() {
            return Ok(RunFolder::path_after(outdated, settings));
        }
        let (path, _) = RunFolder::claim_default_path(settings)?;
        Ok(path)
    }

    fn score(
        &self,
        folder: &RunFolder,
        unreachable: &[(String, ModelError)],
    ) -> Result<ScoredRuns, CommandError> {
        let mut run = folder.load()?;
        run.manifest.protocol = self.evaluation.manifest().protocol.clone();
        for (model, cause) in unreachable {
            run.manifest.warnings.push(Warning::general(format!(
                "{model}: these are its stored answers, and nothing shows that it is still the same \
                 model ({cause})."
            )));
        }
        let scoring = &self.request.scoring;
        let scored = ScoredRuns::new(vec![run], scoring.resamples);
        UnusedFlags::in_report(scoring, &scored.report)
            .refuse(self.request.model_options.shared_flags)?;
        Ok(scored)
    }
}

/// A model that could analyse no function has no score, and a script must not take that for success.
/// Answers made elsewhere are exempt, since they may say so of whatever they like.
fn analysed_nothing(scored: &ScoredRuns) -> Option<NotAnalysed> {
    let result = scored.report.results.iter().find(|result| {
        let questions = result.n * result.repeats as usize;
        let spec = ModelSpec::parse(&result.model);
        let is_external = matches!(spec, ModelSpec::File(_) | ModelSpec::Program(_));
        !is_external && result.outcomes.get(&Outcome::NotAnalysed) == Some(&questions)
    })?;
    let records = scored.runs.iter().flat_map(|run| &run.records);
    let records = records.filter(|record| record.key.model == result.model);
    let reason = records.filter_map(|record| record.answer.reason.as_deref()).min();
    Some(NotAnalysed::Functions {
        model: result.model.clone(),
        functions: result.n,
        reason: reason.unwrap_or("unknown").to_owned(),
    })
}

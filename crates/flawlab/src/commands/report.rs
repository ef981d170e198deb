//! `flawlab report`: scoring and comparing stored runs.

use flawlab_codegen::{CodegenError, RunTester};
use flawlab_eval::{ReplyCache, Templates};
use flawlab_report::Format;
use flawlab_request::report::ReportRequest;
use flawlab_run::{Run, RunFolder, Shard, merge_shards};
use flawlab_score::grouped;
use flawlab_store::{Durability, write_atomically};

use super::output::CommandOutput;
use super::runs::{ScoredRuns, run_context, unfinished};
use super::tester::{for_run, start_tester};
use crate::error::{CommandError, InputError, Unfinished};
use crate::files::load_data;
use crate::host::Host;
use crate::models::ModelOpener;
use crate::unused::UnusedFlags;

/// Scores the runs, and writes the report if the request names a file. No model is called but a judge.
pub fn run(
    request: &ReportRequest,
    host: &Host,
) -> Result<CommandOutput<ScoredRuns>, CommandError> {
    request.check()?;
    let format = request.output_format()?;
    let folders: Vec<_> = request.runs.iter().map(|path| RunFolder::existing(path)).collect();
    judge_answers(request, &folders, host)?;
    if request.retest {
        retest(request, &folders, host)?;
    }
    let (mut runs, content) = (load_runs(request, &folders, format)?, request.content());
    rename_models(&mut runs, &request.names)?;
    let scored = match &request.labels {
        Some(labels) => score_against(labels, runs, request, format, host)?,
        None => ScoredRuns::comparing(runs, request.scoring.resamples, &content.metrics),
    };
    UnusedFlags::in_report(&request.scoring, &scored.report)
        .refuse(request.model_options.shared_flags)?;
    for note in content.check(&scored.report, format).map_err(InputError::Content)? {
        host.note(&note);
    }
    if let Some(path) = &request.output {
        write_atomically(path, Durability::Buffered, |out| {
            scored.write_with(format, &content, out)
        })?;
    }
    let gaps = missing_answers(&scored.report);
    let failure = (!gaps.is_empty()).then(|| Unfinished::StoredRuns { gaps }.into());
    Ok(CommandOutput { result: scored, failure })
}

/// The judgements are stored in each run, so that only the first report needs the judge.
fn judge_answers(
    request: &ReportRequest,
    folders: &[RunFolder],
    host: &Host,
) -> Result<(), CommandError> {
    let opener = ModelOpener::new(&request.model_options, host);
    let judge = opener.open_judge(request.scoring.judge.as_ref(), &Templates::default())?;
    opener.refuse_unused_flags()?;
    let Some(judge) = judge else { return Ok(()) };
    let cache = opener.cache();
    for folder in folders {
        let context = run_context(folder, Shard::WHOLE, &cache, host);
        let stored = folder.load()?;
        opener.spending.count_earlier_tokens(&stored);
        opener.spending.count_earlier_cost(&stored);
        let failure = judge.run(&stored, &context);
        opener.spending.record_cost(folder)?;
        if let Some(failure) = unfinished(&context, Vec::from_iter(failure?), host) {
            return Err(failure);
        }
    }
    Ok(())
}

/// The results are stored in each run, where they take the place of the earlier ones.
fn retest(request: &ReportRequest, folders: &[RunFolder], host: &Host) -> Result<(), CommandError> {
    let (options, no_cache) = (&request.test_options, ReplyCache::default());
    for folder in folders {
        let (stored, context) =
            (folder.load()?, run_context(folder, Shard::WHOLE, &no_cache, host));
        if !stored.has_tests() {
            return Err(CodegenError::NoTests { run: stored.name }.into());
        }
        let tester = for_run(start_tester(options, host)?, options, &stored);
        let tests = RunTester::new(&tester, &stored, &context, true);
        tests.check_tasks(&stored)?;
        tests.test_completions(&stored)?;
        if let Some(failure) = unfinished(&context, Vec::new(), host) {
            return Err(failure);
        }
    }
    Ok(())
}

fn load_runs(
    request: &ReportRequest,
    folders: &[RunFolder],
    format: Format,
) -> Result<Vec<Run>, CommandError> {
    let mut runs = Vec::new();
    for folder in folders {
        let mut run = folder.load()?;
        let stored = &mut run.manifest.protocol;
        if stored.judge.is_none() {
            stored.judge = run.judgements.last().map(|judged| judged.judge.clone());
        }
        *stored = request.scoring.protocol(stored)?;
        // Only the page shows prompts.
        if format == Format::Html {
            folder.load_prompts(&mut run)?;
        }
        runs.push(run);
    }
    Ok(merge_shards(runs))
}

/// Gives the models of the runs these names, for this report only.
fn rename_models(runs: &mut [Run], names: &[String]) -> Result<(), InputError> {
    let named = runs.iter().flat_map(|run| &run.manifest.series).filter(|series| series.named);
    let models =
        Vec::from_iter(grouped(named, |it| &it.key.model).iter().map(|it| it[0].key.model.clone()));
    if !names.is_empty() && names.len() != models.len() {
        return Err(InputError::NameCount { names: names.len(), models });
    }
    for run in runs {
        run.manifest.names.extend(models.iter().cloned().zip(names.iter().cloned()));
    }
    Ok(())
}

/// People see both labellings in one table. Programs keep one result for each model.
fn score_against(
    labels: &str,
    original: Vec<Run>,
    request: &ReportRequest,
    format: Format,
    host: &Host,
) -> Result<ScoredRuns, CommandError> {
    let samples = load_data(labels, &request.data_options, host)?.samples;
    let mut runs = original.clone();
    for run in &mut runs {
        flawlab_eval::relabel(run, labels, samples.clone())?;
    }
    let score =
        |runs| ScoredRuns::comparing(runs, request.scoring.resamples, &request.content().metrics);
    Ok(match format {
        Format::Json => {
            let mut scored = score(runs);
            scored.report.original_results = score(original).report.results;
            scored
        }
        Format::Csv | Format::Samples(_) => score(runs),
        _ => {
            runs.extend(original);
            score(runs)
        }
    })
}

/// One line for each result that lacks answers.
fn missing_answers(report: &flawlab_score::Report) -> Vec<String> {
    let mut gaps = Vec::new();
    for result in report.results.iter().filter(|result| result.unfinished() > 0) {
        gaps.push(format!(
            "{} has {} answers missing or in error for {}, {}",
            result.run,
            result.unfinished(),
            result.task,
            result.title()
        ));
    }
    for probe in report.probes.iter().filter(|probe| probe.pending > 0) {
        gaps.push(format!("{} has {} steered answers missing", probe.run, probe.pending));
    }
    gaps
}

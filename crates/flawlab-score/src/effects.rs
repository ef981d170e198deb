//! How far the choices of a protocol move a score while the outputs stay the same.

use flawlab_core::{Answer, Outcome, Task};
use flawlab_run::{Missing, VerdictSource};
use flawlab_tasks::scoring::{AnyMark, Descriptor, MarkView};
use strum::VariantArray;

use crate::collections::grouped;
use crate::report::{Choice, Effect, Scored, Sweep};
use crate::series::{MarkedSeries, Response};
use crate::stats;

/// The output budgets, in tokens, that are tried.
const BUDGETS: [u64; 5] = [256, 512, 1024, 2048, 4096];
/// This estimates the length of answers that came without a count of their tokens.
const BYTES_PER_TOKEN: usize = 4;

/// Holds the name of each option of a choice, with the score that it gives.
type Options = Vec<(String, Option<f64>)>;

/// Takes the named models of `task` and their results, in the same order.
pub fn of(task: Task, models: &[&MarkedSeries<'_>], results: &[Scored]) -> Vec<Effect> {
    let by_data = grouped(results, |result| &result.data_hash);
    let subject = |result: &Scored| match by_data.len() {
        1 => result.title(),
        _ => format!("{} on {}", result.title(), result.data),
    };
    let for_each_model = |options: fn(&MarkedSeries<'_>) -> Options| {
        let both = models.iter().zip(results);
        both.filter_map(|(model, result)| sweep(subject(result), options(model))).collect()
    };
    let metrics = results.iter().filter_map(|result| sweep(subject(result), by_metric(result)));
    let data = |result: &Scored| result.data.clone();
    [
        (Choice::Metric, metrics.collect()),
        (Choice::Read, for_each_model(by_verdict_source)),
        (Choice::Missing, for_each_model(by_missing)),
        (Choice::Repeat, for_each_model(by_repeat)),
        (Choice::OutputBudget, for_each_model(by_budget)),
        (Choice::Model, across_results(&by_data, data, Scored::title)),
        (Choice::DataSet, across_results(&grouped(results, Scored::title), Scored::title, data)),
    ]
    .into_iter()
    .filter_map(|(choice, sweeps)| effect(task, results.first()?.descriptor(), choice, sweeps))
    .collect()
}

/// Returns `None` unless at least two options have a score.
fn sweep(subject: String, options: Options) -> Option<Sweep> {
    let values: Vec<_> =
        options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    if values.len() < 2 {
        return None;
    }
    let scores = || values.iter().map(|&(_, value)| value);
    let range = scores().reduce(f64::max)? - scores().reduce(f64::min)?;
    Some(Sweep { subject, values: values.into_iter().collect(), range })
}

/// Returns `None` if there are no sweeps.
fn effect(
    task: Task,
    descriptor: &'static Descriptor,
    choice: Choice,
    sweeps: Vec<Sweep>,
) -> Option<Effect> {
    let mut ranges: Vec<_> = sweeps.iter().map(|sweep| sweep.range).collect();
    ranges.sort_by(f64::total_cmp);
    Some(Effect {
        task,
        choice,
        metric: (choice != Choice::Metric).then_some(descriptor.headline),
        descriptor,
        median_range: stats::quantile(&ranges, 0.5)?,
        largest_range: *ranges.last()?,
        sweeps,
    })
}

/// Sweeps each group of results. `fixed` names what they share, and `varied` what they differ in.
fn across_results(
    groups: &[Vec<&Scored>],
    fixed: fn(&Scored) -> String,
    varied: fn(&Scored) -> String,
) -> Vec<Sweep> {
    let option =
        |result: &&Scored| (varied(result), result.metrics.value(result.descriptor().headline));
    groups
        .iter()
        .filter_map(|group| sweep(fixed(group[0]), group.iter().map(option).collect()))
        .collect()
}

/// The value of the task's headline metric on `view`.
fn headline(model: &MarkedSeries<'_>, view: &MarkView<'_, AnyMark>) -> Option<f64> {
    let values = model.compared_sums(view).observed(view.cases.groups);
    values.iter().find(|value| value.metric == model.scoring.descriptor().headline)?.value
}

fn rescored(model: &MarkedSeries<'_>, responses: &[Response], missing: Missing) -> Option<f64> {
    headline(model, &MarkView::new(model.cases, &model.fill(responses, missing)))
}

fn by_metric(result: &Scored) -> Options {
    let published = result.descriptor().published.iter();
    published.map(|metric| (metric.name.to_owned(), result.metrics.value(metric))).collect()
}

fn by_verdict_source(model: &MarkedSeries<'_>) -> Options {
    let has_text_and_score = |answer: &&Answer| answer.text.is_some() && answer.score.is_some();
    let is_possible = |source: &VerdictSource| match source {
        VerdictSource::Text => true,
        VerdictSource::Logits => model.answers.iter().flatten().any(has_text_and_score),
        VerdictSource::Judge => model.is_judged(),
    };
    let sources: Vec<_> = VerdictSource::VARIANTS.iter().copied().filter(is_possible).collect();
    if !model.scoring.descriptor().has_verdicts || sources.len() < 2 || model.protocol.vote {
        return Options::new();
    }
    let score = |source| rescored(model, &model.read(source), model.protocol.missing);
    sources.into_iter().map(|source| (source.to_string(), score(source))).collect()
}

fn by_missing(model: &MarkedSeries<'_>) -> Options {
    let score = |missing| rescored(model, &model.responses, missing);
    Missing::VARIANTS.iter().map(|&missing| (missing.to_string(), score(missing))).collect()
}

fn by_repeat(model: &MarkedSeries<'_>) -> Options {
    let view = model.view();
    let score = |repeat| headline(model, &view.filter(|slot| model.cases.repeat(slot) == repeat));
    (0..model.cases.repeats).map(|repeat| (format!("repeat {repeat}"), score(repeat))).collect()
}

/// An answer that is longer than a budget counts as missing under it.
fn by_budget(model: &MarkedSeries<'_>) -> Options {
    // An elected answer has the tokens of all its repeats.
    if model.protocol.vote {
        return Options::new();
    }
    let lengths: Vec<u64> =
        model.answers.iter().map(|answer| answer.map_or(0, output_tokens)).collect();
    let mut options = Options::new();
    for budget in BUDGETS {
        let lost = lengths.iter().filter(|&&length| length > budget).count();
        // Where most answers are lost, the score of the rest is only noise.
        if lost == 0 || 2 * lost > lengths.len() {
            continue;
        }
        let mut responses = model.responses.clone();
        for (response, &length) in responses.iter_mut().zip(&lengths) {
            if length > budget {
                *response = Response::Failed(Outcome::OutOfTokens);
            }
        }
        let percent_lost = 100.0 * lost as f64 / lengths.len() as f64;
        let name = format!("{budget} tokens ({percent_lost:.1}% lost)");
        options.push((name, rescored(model, &responses, model.protocol.missing)));
    }
    options.push(("as run".to_owned(), headline(model, &model.view())));
    options
}

fn output_tokens(answer: &Answer) -> u64 {
    let bytes: usize = answer.text.iter().chain(&answer.reasoning).map(String::len).sum();
    answer.usage.map_or((bytes / BYTES_PER_TOKEN) as u64, |usage| usage.output_tokens)
}

//! How far the choices of a protocol move a score while the outputs stay the same.

use flawlab_core::run::{Missing, Read};
use flawlab_core::{Answer, Outcome, Task};

use crate::entry::{Entry, Reading};
use crate::frame::View;
use crate::report::grouped;
use crate::tasks::Scoring;
use crate::{Effect, Named, Scored, Sweep, metric, stats};

const BUDGETS: [u64; 5] = [256, 512, 1024, 2048, 4096];
/// For answers that came without a count of their tokens.
const BYTES_PER_TOKEN: usize = 4;

type Options = Vec<(String, Option<f64>)>;

/// Takes the named entries of one task and their results, in the same order.
pub fn of<T: Scoring>(entries: &[&Entry<'_, T>], results: &[Scored]) -> Vec<Effect> {
    let headline = metric::headline(T::TASK);
    let by_data = grouped(results, |result| result.data_hash.clone());
    let subject = |result: &Scored| match by_data.len() {
        1 => result.title(),
        _ => format!("{} on {}", result.title(), result.data),
    };
    let each = |options: &dyn Fn(&Entry<'_, T>, &Scored) -> Options| {
        let sweep =
            |(entry, result): (&&Entry<'_, T>, &Scored)| (subject(result), options(entry, result));
        entries.iter().zip(results).map(sweep).collect::<Vec<_>>()
    };
    let across = |groups: &[Vec<&Scored>],
                  fixed: fn(&Scored) -> String,
                  varied: fn(&Scored) -> String| {
        let option = |result: &&Scored| (varied(result), result.metrics.value(headline));
        groups.iter().map(|group| (fixed(group[0]), group.iter().map(option).collect())).collect()
    };
    let rivals = |result: &Scored| {
        T::RIVALS.iter().map(|&name| (name.to_owned(), result.metrics.value(name))).collect()
    };
    let data = |result: &Scored| result.data.clone();
    [
        ("metric", each(&|_, result| rivals(result))),
        ("read", each(&|entry, _| by_read(entry))),
        ("missing", each(&|entry, _| by_missing(entry))),
        ("repeat", each(&|entry, _| by_repeat(entry))),
        ("output budget", each(&|entry, _| by_budget(entry))),
        ("model", across(&by_data, data, Scored::title)),
        ("data set", across(&grouped(results, Scored::title), Scored::title, data)),
    ]
    .into_iter()
    .filter_map(|(choice, sweeps)| effect(T::TASK, choice, sweeps))
    .collect()
}

/// `None` if nothing had two options to choose from.
fn effect(task: Task, choice: &'static str, sweeps: Vec<(String, Options)>) -> Option<Effect> {
    let sweep = |(subject, options): (String, Options)| {
        let values: Named<f64> =
            options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let extreme =
            |pick: fn(f64, f64) -> f64| values.iter().map(|(_, &value)| value).reduce(pick);
        let range = extreme(f64::max)? - extreme(f64::min)?;
        (values.0.len() > 1).then_some(Sweep { subject, values, range })
    };
    let sweeps: Vec<_> = sweeps.into_iter().filter_map(sweep).collect();
    let mut ranges: Vec<_> = sweeps.iter().map(|sweep| sweep.range).collect();
    ranges.sort_by(f64::total_cmp);
    Some(Effect {
        task,
        choice,
        metric: (choice != "metric").then(|| metric::headline(task)),
        median_range: stats::quantile(&ranges, 0.5)?,
        largest_range: *ranges.last()?,
        sweeps,
    })
}

fn headline<T: Scoring>(view: &View<'_, T::Mark>) -> Option<f64> {
    let figures = T::sheet(view).only(T::COMPARED).figures(view.frame.groups);
    figures.iter().find(|figure| figure.name == metric::headline(T::TASK))?.value
}

fn rescored<T: Scoring>(
    entry: &Entry<'_, T>,
    readings: &[Reading<T::Mark>],
    missing: Missing,
) -> Option<f64> {
    headline::<T>(&entry.view_of(&entry.fill(readings, missing)))
}

fn by_read<T: Scoring>(entry: &Entry<'_, T>) -> Options {
    let is_possible = |read: &Read| match read {
        Read::Text => true,
        Read::Logits => {
            entry.answers.iter().flatten().any(|a| a.score.is_some() && a.text.is_some())
        }
        Read::Judge => entry.is_judged(),
    };
    let option = |read: Read| {
        (read.name().to_owned(), rescored(entry, &entry.read(read), entry.protocol.missing))
    };
    let ways: Vec<_> = Read::ALL.into_iter().filter(is_possible).collect();
    ways.iter().filter(|_| T::TASK == Task::Detect && ways.len() > 1).copied().map(option).collect()
}

fn by_missing<T: Scoring>(entry: &Entry<'_, T>) -> Options {
    let option =
        |missing: Missing| (missing.name().to_owned(), rescored(entry, &entry.readings, missing));
    Missing::ALL.map(option).into()
}

fn by_repeat<T: Scoring>(entry: &Entry<'_, T>) -> Options {
    let view = entry.view();
    let option = |repeat| {
        (
            format!("repeat {repeat}"),
            headline::<T>(&view.filter(|slot| entry.frame.repeat_of(slot) == repeat)),
        )
    };
    (0..entry.frame.repeats).map(option).collect()
}

/// An answer longer than a budget counts as missing under it.
fn by_budget<T: Scoring>(entry: &Entry<'_, T>) -> Options {
    let lengths: Vec<u64> =
        entry.answers.iter().map(|answer| answer.map_or(0, output_tokens)).collect();
    let option = |budget: u64| {
        let over = lengths.iter().filter(|&&length| length > budget).count();
        let within = |(reading, &length): (&Reading<T::Mark>, &u64)| {
            if length > budget { Err(Some(Outcome::OutOfTokens)) } else { reading.clone() }
        };
        // Where most answers are lost, the score of the rest is only noise.
        (over > 0 && 2 * over <= lengths.len()).then(|| {
            let readings: Vec<_> = entry.readings.iter().zip(&lengths).map(within).collect();
            let lost = 100.0 * over as f64 / lengths.len() as f64;
            (
                format!("{budget} tokens ({lost:.1}% lost)"),
                rescored(entry, &readings, entry.protocol.missing),
            )
        })
    };
    let mut options: Options = BUDGETS.into_iter().filter_map(option).collect();
    options.push(("as run".to_owned(), headline::<T>(&entry.view())));
    options
}

fn output_tokens(answer: &Answer) -> u64 {
    let bytes: usize =
        [&answer.text, &answer.reasoning].into_iter().flatten().map(String::len).sum();
    answer.usage.map_or((bytes / BYTES_PER_TOKEN) as u64, |usage| usage.output_tokens)
}

//! The section on one task and data set.

use std::collections::{BTreeMap, HashMap};

use flawlab_core::run::{Missing, Read};
use flawlab_core::{Outcome, Task};
use flawlab_score::metric::{self, label, number};
use flawlab_score::{Comparison, Control, Metrics, Report, Scored, grouped, title};

use super::{Block, Cell, Column, Detail, Table, list, p_value};
use crate::short_names;

type Layout = (Detail, &'static str, &'static [&'static str]);

/// Each table of a task: the least detail that shows it, its caption and its metrics.
#[rustfmt::skip]
fn layouts(task: Task) -> &'static [Layout] {
    use Detail::{Brief, Full};
    match task {
        Task::Detect => &[
            (Brief, "Verdicts", &["f1", "precision", "recall", "accuracy", "mcc", "flag_rate"]),
            (Brief, "The paired test", &["net", "pair_correct", "pair_reversed", "both_flagged", "both_cleared", "pair_rank"]),
            (Full, "Pair rank, by what the fix did to the length", &metric::RANKS),
            (Brief, "Further metrics", &["same_answer", "same_answer_independent", "fpr", "auc", "pr_auc", "vd_s"]),
        ],
        Task::Assess => &[(Brief, "Ratings, macro-averaged", &["f1", "precision", "recall", "accuracy"])],
        Task::Locate => &[
            (Brief, "Lines flagged", &["f1", "precision", "recall", "accuracy", "fpr"]),
            (Brief, "Lines ranked", &["top_1", "top_3", "top_5", "top_10", "top_20", "ifa"]),
            (Full, "Effort", &["effort_at_20_recall", "recall_at_1_loc"]),
        ],
        Task::Describe => &[
            (Brief, "ROUGE F-measure, as rouge-score computes it", &["rouge_1", "rouge_2", "rouge_l", "rouge_1_untrimmed"]),
            (Full, "The same, untrimmed", &["rouge_1_untrimmed", "rouge_2_untrimmed", "rouge_l_untrimmed"]),
            (Full, "ROUGE as the rouge package computes it", &["rouge_1_sets", "rouge_2_sets", "rouge_l_sets", "rouge_1_sets_untrimmed"]),
            (Full, "Its precision, which some papers report", &["rouge_1_sets_precision", "rouge_2_sets_precision", "rouge_l_sets_precision"]),
        ],
        Task::Complete => &[
            (Brief, "How the completions ended", &metric::ENDINGS),
            (Brief, "Completions with a finding of each kind", &metric::FOUND),
            (Brief, "Means for one completion", &["rounds", "fixes", "seconds", "tokens", "lines_written", "changed_code"]),
        ],
    }
}

/// `results` share their task and data, and there is at least one.
pub fn section(report: &Report, results: &[&Scored], detail: Detail) -> Vec<Block> {
    let widest =
        results.iter().copied().rev().max_by_key(|result| result.scored).unwrap_or(results[0]);
    let Scored { task, data, n, groups, .. } = widest;
    let mut blocks =
        vec![Block::Heading(format!("{task} on {data}: {n} samples in {groups} groups"))];
    blocks.extend(results.iter().map(|result| Block::Paragraph(result.verdict.clone())));

    let short = short_names::titles(&report.results);
    let rows = rows(results, widest, &short);
    let shown = layouts(*task)
        .iter()
        .filter(|(least, ..)| *least == Detail::Brief || detail == Detail::Full);
    blocks.extend(
        shown.filter_map(|(_, caption, metrics)| figures(caption, "model", &rows, metrics)),
    );
    blocks.extend(list(
        results.iter().map(|result| about_answers(result)).chain(about_baselines(results, widest)),
    ));

    let is_here = |comparison: &&Comparison| {
        results.iter().any(|&result| std::ptr::eq(result, &report.results[comparison.sides.0]))
    };
    let comparisons: Vec<_> = report.comparisons.iter().filter(is_here).collect();
    for same_metric in grouped(comparisons, |comparison| comparison.metric) {
        let is_main =
            same_metric[0].metric == metric::headline(*task) || same_metric[0].mcnemar_p.is_some();
        blocks
            .extend((is_main || detail == Detail::Full).then(|| differences(&same_metric, &short)));
    }
    if detail == Detail::Full {
        blocks.extend(results.iter().flat_map(|result| breakdowns(result)));
    }
    let warnings = report.warnings.iter().skip(report.leading_warnings);
    let warnings = warnings.filter(|warning| warning.tasks.contains(task));
    blocks.extend(list(warnings.map(|warning| format!("Warning: {}", warning.text))));
    blocks
}

/// Each model with its own control, then the baselines that all share.
fn rows<'a>(
    results: &[&'a Scored],
    widest: &'a Scored,
    short: &HashMap<String, String>,
) -> Vec<(String, &'a Metrics)> {
    let (control, mut rows) = (Control::of(widest.task).name, Vec::new());
    for result in results {
        rows.push((short[&result.title()].clone(), &result.metrics));
        let own = result.baselines.get(control).filter(|_| result.has_useful_control());
        rows.extend(own.map(|metrics| (format!("its {control}"), metrics)));
    }
    rows.extend(
        shared_baselines(results, widest).map(|(name, metrics)| (name.to_owned(), metrics)),
    );
    rows
}

fn shared_baselines<'a>(
    results: &[&Scored],
    widest: &'a Scored,
) -> impl Iterator<Item = (&'a str, &'a Metrics)> {
    widest.baselines.iter().filter(|(name, _)| {
        *name != Control::of(widest.task).name && results.iter().all(|result| result.model != *name)
    })
}

/// The rows and columns that have a figure; `None` if none has.
pub(super) fn figures(
    caption: &str,
    first: &str,
    rows: &[(String, &Metrics)],
    metrics: &[&str],
) -> Option<Block> {
    let unit = |metric| {
        rows.iter().find_map(|(_, figures)| figures.get(metric)).map(|estimate| estimate.of)
    };
    let present: Vec<_> =
        metrics.iter().filter_map(|&metric| Some((metric, unit(metric)?))).collect();
    let row = |(name, figures): &(String, &Metrics)| {
        let cell = |(metric, _): &(&str, _)| {
            figures.get(metric).map_or(Cell::Text("n/a".into()), |&found| Cell::Figure(found))
        };
        let has_any = present.iter().any(|(metric, _)| figures.get(metric).is_some());
        has_any.then(|| {
            [Cell::Text(name.clone())].into_iter().chain(present.iter().map(cell)).collect()
        })
    };
    let columns = present.iter().map(|&(metric, of)| Column { name: label(metric), of: Some(of) });
    let rows: Vec<_> = rows.iter().filter_map(row).collect();
    let columns = [Column::plain(first)].into_iter().chain(columns).collect();
    (!rows.is_empty()).then(|| Block::Table(Table { caption: caption.to_owned(), columns, rows }))
}

fn counts(outcomes: &BTreeMap<Outcome, usize>) -> Vec<String> {
    outcomes.iter().map(|(outcome, count)| format!("{count} {}", outcome.name())).collect()
}

/// The outcomes of a model's answers, and how it was asked.
pub(super) fn about_answers(result: &Scored) -> String {
    let mut outcomes = counts(&result.outcomes);
    outcomes.extend((result.pending > 0).then(|| format!("{} not yet asked", result.pending)));
    let mut parts = vec![outcomes.join(", ")];
    let asked = result.n * result.repeats as usize;
    if result.outcomes.get(&Outcome::Answered) != Some(&asked) {
        let rule = match result.protocol.missing {
            Missing::Abstain => "given no credit",
            Missing::Drop => "dropped",
            Missing::Safe => "counted as safe",
            Missing::Wrong => "counted as wrong",
        };
        parts.push(format!("{} scored, the unanswered being {rule}", result.scored));
    }
    if let Some(detection) = &result.detection {
        for (class, outcomes) in detection.outcomes_by_class.iter() {
            let mut failures = outcomes.clone();
            failures.remove(&Outcome::Answered);
            parts.extend(
                (!failures.is_empty())
                    .then(|| format!("of the {class} samples {}", counts(&failures).join(", "))),
            );
        }
        parts.push(format!("prevalence {}", number(detection.prevalence)));
        parts.extend(detection.pairs.as_ref().map(|pairs| {
            let flawlab_score::PairCounts { correct, reversed, both_flagged, both_cleared, .. } = pairs;
            let unanswered = match pairs.unanswered {
                0 => String::new(),
                count => format!(", {count} with an unanswered half"),
            };
            format!("pairs {correct} correct, {reversed} reversed, {both_flagged} both flagged, {both_cleared} both cleared{unanswered}")
        }));
        let read = result.protocol.read;
        parts.extend((read != Read::Text).then(|| format!("--read {}", read.name())));
        parts.extend(result.protocol.threshold.map(|threshold| format!("--threshold {threshold}")));
    }
    parts.extend((result.repeats > 1).then(|| format!("{} repeats", result.repeats)));
    parts.extend((result.cut > 0).then(|| format!("{} cut to fit the prompt", result.cut)));
    parts.extend(result.methods.get(&result.model).cloned());
    parts.extend((result.usage.total() > 0).then(|| format!("{} tokens", result.usage.total())));
    format!("{}: {}.", result.title(), parts.join("; "))
}

pub(super) fn about_baselines(results: &[&Scored], widest: &Scored) -> Vec<String> {
    let is_unnamed = |(name, _): &(&str, _)| results.iter().all(|result| result.model != *name);
    let mut notes: Vec<_> = widest
        .methods
        .iter()
        .filter(is_unnamed)
        .map(|(name, method)| format!("{name} {method}."))
        .collect();
    if results.iter().any(|result| result.scored != widest.scored) {
        notes.push(format!(
            "The shared baselines are shown on the samples of {}. Each verdict uses them on its own model's samples.",
            widest.title()
        ));
    }
    notes
}

fn differences(comparisons: &[&Comparison], short: &HashMap<String, String>) -> Block {
    let has_mcnemar = comparisons[0].mcnemar_p.is_some();
    let difference = Column { name: "difference".into(), of: Some(comparisons[0].difference.of) };
    let mut columns = vec![Column::plain("models"), difference];
    columns.extend(["p", "Holm p", "detectable"].map(Column::plain));
    columns
        .extend(["McNemar p", "its Holm p"].map(Column::plain).into_iter().filter(|_| has_mcnemar));
    let row = |c: &&Comparison| {
        let sides = format!(
            "{} minus {}{}",
            short[&title(&c.a, c.a_variant.as_deref())],
            short[&title(&c.b, c.b_variant.as_deref())],
            c.b_data.as_ref().map_or(String::new(), |data| format!(" on {data}"))
        );
        let mut tests = vec![p_value(c.p), p_value(c.holm_p), number(c.detectable)];
        tests.extend(
            [c.mcnemar_p, c.mcnemar_holm_p].map(p_value).into_iter().filter(|_| has_mcnemar),
        );
        [Cell::Text(sides), Cell::Figure(c.difference)]
            .into_iter()
            .chain(tests.into_iter().map(Cell::Text))
            .collect()
    };
    let caption = format!("Differences in {} on shared samples", label(comparisons[0].metric));
    Block::Table(Table { caption, columns, rows: comparisons.iter().map(row).collect() })
}

fn breakdowns(result: &Scored) -> Vec<Block> {
    let headline = metric::headline(result.task);
    let table = |(by, slices): (&str, &Vec<flawlab_score::Slice>)| {
        let first = slices.first()?;
        let mut metrics: Vec<_> = first.metrics.iter().map(|(name, _)| name).collect();
        metrics.sort_by_key(|&name| name != headline);
        let rows: Vec<_> =
            slices.iter().map(|slice| (slice.name.clone(), &slice.metrics)).collect();
        let by = match by {
            "cwe" => "CWE",
            "length" => "length in tokens",
            "date" => "year",
            other => other,
        };
        let Block::Table(mut table) =
            figures(&format!("{} by {by}", result.title()), by, &rows, &metrics)?
        else {
            return None;
        };
        if let Some((baseline, figures)) = first.baselines.iter().next() {
            table.columns.push(Column {
                name: format!("{baseline} {}", label(headline)),
                of: figures.get(headline).map(|found| found.of),
            });
            for (row, slice) in table.rows.iter_mut().zip(slices) {
                let found = slice.baselines.get(baseline).and_then(|figures| figures.get(headline));
                row.push(found.map_or(Cell::Text("n/a".into()), |&found| Cell::Figure(found)));
            }
        }
        Some(Block::Table(table))
    };
    result.breakdowns.iter().filter_map(table).collect()
}

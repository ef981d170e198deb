//! Tables that rank models among the baselines.

use std::collections::BTreeMap;

use flawlab_core::{Outcome, Task};
use flawlab_score::{Control, Metrics, metric};

use crate::html::board::{Board, Contender};
use crate::html::chart::{self, Scale};
use crate::html::view::{Cell, Column, Part, Row, Table};
use crate::html::words;

/// More of these is neither better nor worse, so they rank nothing.
const UNRANKED: [&str; 5] =
    ["flag_rate", "both_flagged", "both_cleared", "same_answer", "same_answer_independent"];

/// The metrics of the main table, the one that ranks first.
fn main_metrics(board: &Board) -> Vec<&'static str> {
    let wanted: &[_] = match (board.task, board.lead()) {
        (Task::Detect, "net") => &["net", "pair_correct", "f1", "auc", "flag_rate"],
        (Task::Detect, _) => &["mcc", "f1", "recall", "auc", "flag_rate"],
        (Task::Assess, _) => &["f1", "precision", "recall", "accuracy"],
        (Task::Locate, _) => &["f1", "top_1", "top_10", "ifa", "flag_rate"],
        (Task::Describe, _) => &["rouge_1", "rouge_2", "rouge_l", "rouge_1_untrimmed"],
        (Task::Complete, _) => &["clean", "vulnerable", "not_compiling", "no_code", "rounds"],
    };
    wanted.iter().copied().filter(|&metric| metric == board.lead() || board.has(metric)).collect()
}

pub fn main(board: &Board, contenders: &[Contender]) -> Vec<Part> {
    let metrics = main_metrics(board);
    let leads = contenders.iter().filter_map(|one| one.estimate(board.lead()));
    let scale = Scale::around(leads.flat_map(|lead| chart::extent(&lead)));
    let rows = |one: &Contender| {
        let mut cells = vec![Cell::default(), name(one)];
        cells.extend(metrics.iter().map(|metric| Cell::estimate(one.metrics.get(metric))));
        cells[2].icon = one.estimate(board.lead()).map(|e| chart::gauge(&e, one.name.style, scale));
        cells.push(scored(one));
        let control = one.control().map(|scores| control(one, scores, &metrics));
        std::iter::once(Row { class: class(one), cells }).chain(control).collect()
    };
    let mut groups: Vec<Vec<Row>> = contenders.iter().map(rows).collect();
    for (group, one) in groups.iter_mut().zip(contenders) {
        group[0].cells[0].text = rank(one, contenders, board.lead());
    }
    let mut columns = vec![Column::number("Rank"), Column::text("Model")];
    columns.extend(metrics.iter().map(|metric| column(metric)));
    columns[2].sorted = true;
    columns.push(Column::text("Scored"));
    let label = format!("{}: leaderboard", board.title);
    vec![Part::Table(Table { label, columns, groups, ranked: true }), Part::Note(note(board))]
}

fn note(board: &Board) -> String {
    let fullest = board.models.iter().map(|model| model.result).max_by_key(|result| result.scored);
    let prevalence = fullest.and_then(|result| result.detection.as_ref()?.prevalence);
    let lead = match (board.lead(), prevalence) {
        ("net", _) => "A pair is a vulnerable function and its fix. It is correct if only the first is flagged and reversed if only the second; net is the one share minus the other. ".into(),
        (_, Some(share)) => format!("{:.1}% of the scored samples are vulnerable. ", 100.0 * share),
        _ => String::new(),
    };
    format!("{lead}Brackets hold 95% intervals. Shaded rows are baselines that understand nothing.")
}

/// Every metric over its denominator, unless the main table has them all.
pub fn in_full(board: &Board, contenders: &[Contender]) -> Option<Part> {
    let mut metrics = Vec::new();
    for (metric, _) in contenders.iter().flat_map(|one| one.metrics.iter()) {
        if !metrics.contains(&metric) {
            metrics.push(metric);
        }
    }
    let rows = |one: &Contender| {
        let cell = |metric: &&str| {
            let estimate = one.metrics.get(metric);
            Cell::estimate(estimate).with_notes(estimate.map(words::denominator))
        };
        let cells =
            std::iter::once(Cell::name(&one.name)).chain(metrics.iter().map(cell)).collect();
        vec![Row { class: class(one), cells }]
    };
    let mut columns = vec![Column::text("Model")];
    columns.extend(metrics.iter().map(|metric| column(metric)));
    let (label, groups) = (format!("{}: all metrics", board.title), contenders.iter().map(rows));
    let table = Table { label, columns, groups: groups.collect(), ranked: false };
    let title = format!("All {} metrics, with their denominators", metrics.len());
    (metrics.len() > main_metrics(board).len()).then(|| Part::fold(title, table))
}

fn column(name: &str) -> Column {
    let order = if metric::is_lower_better(name) { "ascending" } else { "descending" };
    Column {
        hint: words::meaning(name),
        best_first: Some(order).filter(|_| !UNRANKED.contains(&name)),
        ..Column::number(words::heading(name))
    }
}

fn class(one: &Contender) -> &'static str {
    if one.is_null() { "baseline" } else { "" }
}

/// Equal scores share a rank.
fn rank(one: &Contender, all: &[Contender], metric: &str) -> String {
    let Some(score) = one.metrics.value(metric) else { return "–".into() };
    (1 + all.iter().filter(|other| other.metrics.value(metric) > Some(score)).count()).to_string()
}

fn name(one: &Contender) -> Cell {
    let method = one.result.methods.get(&one.name.full).filter(|_| one.is_null()).cloned();
    let one_class = one.result.one_class.filter(|_| !one.is_null());
    Cell::name(&one.name)
        .with_notes(method)
        .with_notes(one_class.map(|class| format!("always says “{class}”")))
}

fn control(one: &Contender, scores: &Metrics, metrics: &[&str]) -> Row {
    let Control { name, words, method } = Control::of(one.result.task);
    let name = Cell {
        head: true,
        hint: Some(method.to_owned()),
        ..Cell::text(format!("{name}, {words}"))
    };
    let cell = |metric: &&str| match scores.get(metric) {
        Some(score) => {
            Cell { hint: Some(score.to_string()), ..Cell::text(metric::number(score.value)) }
        }
        None => Cell::default(),
    };
    let mut cells = vec![Cell::default(), name];
    cells.extend(metrics.iter().map(cell).chain([Cell::default()]));
    Row { class: "control", cells }
}

/// The denominator, and what became of the questions that are not in it.
fn scored(one: &Contender) -> Cell {
    let result = one.result;
    let whole =
        ["net", "top_1", "accuracy", "rouge_1", "clean"].iter().find_map(|m| one.metrics.get(m));
    let denominator = Cell::text(whole.map(words::denominator).unwrap_or_default());
    if !one.is_named {
        return denominator;
    }
    let mut counts =
        Vec::from_iter((result.repeats > 1).then(|| format!("{} repeats", result.repeats)));
    counts.extend(outcomes(&result.outcomes));
    let others = [(result.pending, "not yet asked"), (result.cut, "cut to fit")];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    counts.extend(others.map(|(count, what)| format!("{} {what}", words::count(count))));
    let by_class = result.detection.iter().flat_map(|found| found.outcomes_by_class.iter());
    let by_class: Vec<_> = by_class
        .map(|(class, counts)| format!("{class}: {}", outcomes(counts).join(", ")))
        .collect();
    let hint = (!by_class.is_empty()).then(|| by_class.join("\n"));
    Cell { hint, ..denominator.with_notes([counts.join(", ")]) }
}

fn outcomes(counts: &BTreeMap<Outcome, usize>) -> Vec<String> {
    let counted =
        |(&outcome, count)| format!("{} {}", words::count(count), words::outcome(outcome));
    counts.iter().map(counted).collect()
}

//! The tables that rank models among the baselines.

use std::collections::BTreeMap;

use flawlab_core::Outcome;
use flawlab_score::{Metrics, number};
use flawlab_tasks::scoring::detection::NET;
use flawlab_tasks::scoring::{Control, Direction, Metric};

use crate::html::chart::{self, Scale};
use crate::html::leaderboard::{Entry, Leaderboard};
use crate::html::view::{Cell, Column, Part, Row, Table};
use crate::html::words;

/// The position of the first metric's column in the main table, after the rank and the name.
const FIRST_METRIC: usize = 2;

/// The metrics of the main table, starting with the one that ranks.
fn main_metrics(board: &Leaderboard) -> Vec<&'static Metric> {
    let (descriptor, ranking_metric) = (board.descriptor, board.ranking_metric());
    let wanted =
        if ranking_metric == NET { descriptor.paired_leaderboard } else { descriptor.leaderboard };
    wanted.iter().copied().filter(|&metric| metric == ranking_metric || board.has(metric)).collect()
}

pub fn main(board: &Leaderboard, entries: &[Entry]) -> Vec<Part> {
    let (metrics, ranking_metric) = (main_metrics(board), board.ranking_metric());
    let scores = entries.iter().filter_map(|entry| entry.estimate(ranking_metric));
    let scale = Scale::around(scores.flat_map(|score| chart::extent(&score)));
    let rows = |entry: &Entry| {
        let mut cells = vec![Cell::text(rank(entry, entries, ranking_metric)), name(entry)];
        cells.extend(metrics.iter().map(|metric| Cell::estimate(entry.metrics.get(metric))));
        cells.push(scored(entry));
        cells[FIRST_METRIC].icon = entry
            .estimate(ranking_metric)
            .map(|score| chart::gauge(&score, entry.name.style, scale));
        let mut rows = vec![Row::of(&entry.name, cells)];
        if let Some(scores) = entry.control() {
            rows.push(control(&board.descriptor.control, scores, &metrics));
        }
        rows
    };
    let mut columns = vec![Column::number("Rank"), Column::text("Model")];
    columns.extend(metrics.iter().map(|metric| sortable_column(metric)));
    columns.push(Column::text("Scored"));
    columns[FIRST_METRIC].sorted = true;
    let label = format!("{}: leaderboard", board.title);
    let groups = entries.iter().map(rows).collect();
    vec![Part::Table(Table { label, columns, groups, ranked: true }), Part::Note(note(board))]
}

fn note(board: &Leaderboard) -> String {
    let fullest = board.models.iter().map(|model| model.result).max_by_key(|result| result.scored);
    let mut note = String::new();
    if board.ranking_metric() == NET {
        note += "A pair is a vulnerable function and its fix. It is correct if only the first is \
                 flagged and reversed if only the second; net is the one share minus the other. ";
    } else if let Some(share) = fullest.and_then(|result| result.detection.as_ref()?.prevalence) {
        note += &format!("{:.1}% of the scored samples are vulnerable. ", 100.0 * share);
    }
    note + "Brackets hold 95% intervals. Shaded rows are baselines that understand nothing."
}

/// The table of every metric with its denominator, unless the main table has them all.
pub fn in_full(board: &Leaderboard, entries: &[Entry]) -> Option<Part> {
    let mut metrics = Vec::new();
    for metric in entries.iter().flat_map(|entry| entry.metrics.keys()) {
        if !metrics.contains(&metric) {
            metrics.push(metric);
        }
    }
    if metrics.len() <= main_metrics(board).len() {
        return None;
    }
    let mut columns = vec![Column::text("Model")];
    columns.extend(metrics.iter().map(|metric| sortable_column(metric)));
    let rows = |entry: &Entry| vec![Row::of_metrics(&entry.name, entry.metrics, &metrics)];
    let label = format!("{}: all metrics", board.title);
    let table = Table { label, columns, groups: entries.iter().map(rows).collect(), ranked: false };
    Some(Part::fold(format!("All {} metrics, with their denominators", metrics.len()), table))
}

fn sortable_column(metric: &Metric) -> Column {
    let best_first = match metric.direction {
        Direction::HigherIsBetter => Some("descending"),
        Direction::LowerIsBetter => Some("ascending"),
        Direction::Neutral => None,
    };
    Column { best_first, ..Column::metric(metric) }
}

/// Equal scores share a rank.
fn rank(entry: &Entry, all: &[Entry], metric: &Metric) -> String {
    let Some(merit) = entry.merit(metric) else { return "–".into() };
    let better = all.iter().filter(|other| other.merit(metric) > Some(merit)).count();
    (1 + better).to_string()
}

fn name(entry: &Entry) -> Cell {
    let note = if entry.is_null() {
        entry.result.methods.get(&entry.name.full).cloned()
    } else {
        entry.result.one_class.as_ref().map(|class| format!("always says “{class}”"))
    };
    Cell::name(&entry.name).with_notes(note)
}

/// The row under a model, which shows what its control gets.
fn control(control: &Control, scores: &Metrics, metrics: &[&Metric]) -> Row {
    let name = Cell {
        head: true,
        hint: Some(control.method.to_owned()),
        ..Cell::text(format!("{}, {}", control.name, control.words))
    };
    let cell = |metric: &&Metric| match scores.get(metric) {
        Some(score) => Cell { hint: Some(score.to_string()), ..Cell::text(number(score.value)) },
        None => Cell::default(),
    };
    let mut cells = vec![Cell::default(), name];
    cells.extend(metrics.iter().map(cell));
    cells.push(Cell::default());
    Row { class: "control", cells }
}

/// Shows the denominator, and what became of the questions that are not in it.
fn scored(entry: &Entry) -> Cell {
    let result = entry.result;
    let whole = result.descriptor().counted_by.iter().find_map(|metric| entry.metrics.get(metric));
    let denominator = Cell::text(whole.map(words::denominator).unwrap_or_default());
    if !entry.is_named {
        return denominator;
    }
    let mut counts = Vec::new();
    if result.repeats > 1 {
        counts.push(format!("{} repeats", result.repeats));
    }
    counts.extend(outcomes(&result.outcomes));
    for (count, what) in [(result.pending, "not yet asked"), (result.cut, "cut to fit")] {
        if count > 0 {
            counts.push(format!("{} {what}", words::count(count)));
        }
    }
    let hint = result.detection.as_ref().map(|detection| {
        let classes = detection.outcomes_by_class.named().into_iter();
        let lines =
            classes.map(|(class, counts)| format!("{class}: {}", outcomes(counts).join(", ")));
        lines.collect::<Vec<_>>().join("\n")
    });
    Cell { hint, ..denominator.with_notes([counts.join(", ")]) }
}

fn outcomes(counts: &BTreeMap<Outcome, usize>) -> Vec<String> {
    let in_words =
        |(&outcome, count)| format!("{} {}", words::count(count), words::outcome(outcome));
    counts.iter().map(in_words).collect()
}

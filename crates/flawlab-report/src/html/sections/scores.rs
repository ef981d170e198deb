//! One task on one data set: its leaderboard and its charts.

use flawlab_core::Variant;

use super::{pairs, tables};
use crate::confusion::Grid;
use crate::html::chart::{bars, confusion, curves, forest};
use crate::html::leaderboard::{Entry, Leaderboard, Model};
use crate::html::view::{Figure, Part};
use crate::html::words;

/// A confusion matrix with more classes would not fit a narrow figure.
const CONFUSED_CLASSES: usize = 10;

pub fn parts(board: &Leaderboard) -> Vec<Part> {
    let entries = board.entries();
    let mut figures = pairs::figures(board, &entries);
    if figures.is_empty() {
        figures.extend(intervals(board, &entries));
    }
    figures.extend(context(board));
    figures.extend(top_k(board, &entries));
    figures.extend(board.models.iter().filter_map(|model| confusion_matrix(board, model)));
    let mut parts = tables::main(board, &entries);
    parts.extend(tables::in_full(board, &entries));
    parts.extend(Part::figures(figures));
    parts
}

fn intervals(board: &Leaderboard, entries: &[Entry]) -> Option<Figure> {
    let metric = board.ranking_metric();
    let row = |entry: &Entry| {
        let control = entry.control().and_then(|control| control.value(metric));
        Some(forest::Row { name: entry.name.clone(), estimate: entry.estimate(metric)?, control })
    };
    let rows: Vec<_> = entries.iter().filter_map(row).collect();
    if rows.len() < 2 {
        return None;
    }
    let heading = words::heading(metric);
    let title = format!("{}: {heading}", board.descriptor.title);
    let caption = "Lines are 95% intervals. Hollow markers are baselines.";
    Some(Figure::new(
        &title,
        &board.data,
        caption,
        forest::draw(&heading, &rows, &[], board.medium),
    ))
}

/// Sets each model that was given context beside the same model without it.
fn context(board: &Leaderboard) -> Option<Figure> {
    let metric = board.ranking_metric();
    let without_and_with = |with: &Model| {
        let variant = Variant { context: false, ..with.result.key.variant.clone() };
        // A result from the same run is preferred.
        let without = board
            .models
            .iter()
            .filter(|other| other.result.model == with.result.model)
            .filter(|other| other.result.key.variant == variant)
            .min_by_key(|other| other.result.run_index != with.result.run_index)?;
        let scores = [*without.result.metrics.get(metric)?, *with.result.metrics.get(metric)?];
        Some((without.name.clone(), scores))
    };
    let with_context = board.models.iter().filter(|model| model.result.key.variant.context);
    let rows: Vec<_> = with_context.filter_map(without_and_with).collect();
    if rows.is_empty() {
        return None;
    }
    let caption = "Context is the project, the file name, the CVE description and the commit \
                   message. Lines are 95% intervals.";
    let svg =
        bars::draw(&words::heading(metric), &rows, board.strongest_baseline(metric), board.medium);
    Some(Figure::new("With and without context", &board.data, caption, svg))
}

fn top_k(board: &Leaderboard, entries: &[Entry]) -> Option<Figure> {
    let metrics = board.descriptor.top_k;
    let top_1 = metrics.first()?;
    let curves: Vec<_> = entries
        .iter()
        .filter(|entry| entry.estimate(top_1).is_some())
        .map(|entry| curves::Curve {
            name: &entry.name,
            metrics: entry.metrics,
            control: entry.control(),
        })
        .collect();
    if curves.is_empty() {
        return None;
    }
    let caption = "In a short function, any order of lines soon finds a flawed one. A curve goes \
                   flat where a model stops naming lines.";
    Some(Figure::new(
        "Top-k accuracy",
        &board.data,
        caption,
        curves::draw(metrics, &curves, board.medium),
    ))
}

fn confusion_matrix(board: &Leaderboard, model: &Model) -> Option<Figure> {
    let grid = Grid::new(model.result.confusion_matrix.as_ref()?, CONFUSED_CLASSES);
    let title = format!("Confusion matrix: {}", model.name.short);
    let caption =
        "Rows are the true classes and columns the answers. A darker cell holds more of its row.";
    Some(Figure::new(&title, &board.data, caption, confusion::draw(&grid, board.medium)))
}

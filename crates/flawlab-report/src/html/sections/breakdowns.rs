//! Scores on slices of the data, such as by CWE or by year.

use flawlab_score::{Slice, grouped, number};
use flawlab_tasks::scoring::{Breakdown, Metric, SliceOrder};

use crate::html::chart::{self, Medium, Scale, columns, slice_rows};
use crate::html::leaderboard::{Leaderboard, Model};
use crate::html::names::Name;
use crate::html::view::{Cell, Column, Figure, Part, Table};
use crate::html::words;

/// Holds one model's slices, with an item for each slice that any model has.
struct Row<'a> {
    name: &'a Name,
    slices: Vec<Option<&'a Slice>>,
}

pub fn parts(board: &Leaderboard) -> Vec<Part> {
    let mut metrics = vec![board.ranking_metric()];
    metrics.extend(board.descriptor.also_charted);
    metrics.dedup();
    Part::tabs(board.descriptor.breakdowns.iter().map(|by| {
        let tabs = metrics.iter().map(|metric| (words::heading(metric), sliced(board, by, metric)));
        (by.title.to_owned(), Part::tabs(tabs))
    }))
}

fn slices<'a>(model: &Model<'a>, by: &Breakdown) -> impl Iterator<Item = &'a Slice> + use<'a> {
    model.result.breakdowns.get(by.key).into_iter().flatten().filter(|slice| slice.n > 0)
}

fn sliced(board: &Leaderboard, by: &Breakdown, metric: &Metric) -> Vec<Part> {
    let all_slices = board.models.iter().flat_map(|model| slices(model, by));
    let mut by_name = grouped(all_slices, |slice| &slice.name);
    if by.order == SliceOrder::ByName {
        by_name.sort_by_key(|same| &same[0].name);
    }
    if by_name.len() < 2 {
        return Vec::new();
    }
    let label = |same: &Vec<&Slice>| {
        let largest = same.iter().map(|slice| slice.n).max().unwrap_or(0);
        [same[0].name.clone(), format!("n = {}", words::count(largest))]
    };
    let labels: Vec<_> = by_name.iter().map(label).collect();
    let mut rows = Vec::new();
    for model in board.models.iter().filter(|model| slices(model, by).next().is_some()) {
        let find = |[name, _]: &[String; 2]| slices(model, by).find(|slice| slice.name == *name);
        rows.push(Row { name: &model.name, slices: labels.iter().map(find).collect() });
    }

    let title = format!("{} by {}", words::heading(metric), by.label);
    let mut parts = Vec::from_iter(Part::figures(figures(board, &title, metric, &labels, &rows)));
    parts.push(Part::fold("As a table", table(board, &title, metric, &labels, &rows)));
    parts
}

fn control_score(board: &Leaderboard, slice: &Slice, metric: &Metric) -> Option<f64> {
    slice.baselines.get(board.descriptor.control.name)?.value(metric)
}

fn figures(
    board: &Leaderboard,
    title: &str,
    metric: &Metric,
    labels: &[[String; 2]],
    rows: &[Row],
) -> Vec<Figure> {
    let score = |slice: &Option<&Slice>| {
        let slice = (*slice)?;
        Some((*slice.metrics.get(metric)?, control_score(board, slice, metric)))
    };
    let series: Vec<_> = rows
        .iter()
        .map(|row| columns::Series {
            name: row.name,
            scores: row.slices.iter().map(score).collect(),
        })
        .collect();
    let shown = series.iter().flat_map(|series| &series.scores).flatten();
    let scale =
        Scale::around(shown.flat_map(|(score, control)| chart::extent(score).chain(*control)));
    let figure = |(page, series): (usize, &[columns::Series])| {
        let title = if page > 0 { format!("{title}, part {}", page + 1) } else { title.to_owned() };
        let control = board.descriptor.control.words;
        let draw = if board.medium == Medium::Page { columns::draw } else { slice_rows::draw };
        let svg = draw(&words::heading(metric), scale, labels, series, control);
        let caption = "Lines are 95% intervals, and n is the number of answers scored (the \
                       largest, where models differ).";
        Figure::new(&title, &format!("{} {}", board.task, board.data), caption, svg)
    };
    chart::in_even_parts(&series, columns::capacity(labels.len())).enumerate().map(figure).collect()
}

fn table(
    board: &Leaderboard,
    title: &str,
    metric: &Metric,
    labels: &[[String; 2]],
    rows: &[Row],
) -> Table {
    let cell = |slice: &Option<&Slice>| {
        let control = slice.and_then(|slice| control_score(board, slice, metric));
        let control_name = board.descriptor.control.name;
        Cell::with_denominator(slice.and_then(|slice| slice.metrics.get(metric)))
            .with_notes(control.map(|score| format!("{control_name} {}", number(Some(score)))))
    };
    let mut columns = vec![Column::text("Model")];
    columns.extend(labels.iter().map(|[name, _]| Column::number(name)));
    let cells = |row: &Row| {
        std::iter::once(Cell::name(row.name)).chain(row.slices.iter().map(cell)).collect()
    };
    Table::new(title, columns, rows.iter().map(cells))
}

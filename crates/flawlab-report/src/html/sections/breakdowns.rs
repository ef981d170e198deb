//! Scores by CWE, length, project and year.

use flawlab_core::Task;
use flawlab_score::{Control, Slice, grouped, metric};

use super::in_even_parts;
use crate::html::board::{Board, Model};
use crate::html::chart::{self, Scale, columns};
use crate::html::view::{Cell, Column, Figure, Part, Table};
use crate::html::words;

/// Each way's key in a result, its tab and its name in a title.
const WAYS: [(&str, &str, &str); 4] = [
    ("cwe", "CWE", "CWE"),
    ("length", "Length", "length in tokens"),
    ("project", "Project", "project"),
    ("date", "Year", "year"),
];

pub fn parts(board: &Board) -> Vec<Part> {
    let mut metrics = vec![board.lead()];
    metrics.extend(match board.task {
        Task::Detect => Some("f1").filter(|&f1| f1 != board.lead()),
        Task::Assess => Some("accuracy"),
        Task::Locate => Some("top_10"),
        Task::Describe | Task::Complete => None,
    });
    Part::tabs(WAYS.map(|(way, tab, called)| {
        let on = |&metric: &&str| (words::heading(metric), sliced(board, way, called, metric));
        (tab.to_owned(), Part::tabs(metrics.iter().map(on)))
    }))
}

fn slices<'a>(model: &Model<'a>, way: &str) -> impl Iterator<Item = &'a Slice> + use<'a> {
    model.result.breakdowns.get(way).into_iter().flatten().filter(|slice| slice.n > 0)
}

fn sliced(board: &Board, way: &str, called: &str, metric: &str) -> Vec<Part> {
    let models: Vec<_> = board.models.iter().filter(|m| slices(m, way).next().is_some()).collect();
    let mut by_name = grouped(models.iter().flat_map(|m| slices(m, way)), |slice| &slice.name);
    if way == "date" {
        by_name.sort_by_key(|same| &same[0].name);
    }
    if by_name.len() < 2 {
        return Vec::new();
    }
    let largest = |same: &[&Slice]| same.iter().map(|slice| slice.n).max().unwrap_or(0);
    let labels: Vec<_> = by_name
        .iter()
        .map(|same| [same[0].name.clone(), format!("n = {}", words::count(largest(same)))])
        .collect();
    let row_of = |model: &Model<'_>| -> Vec<Option<Slice>> {
        let find = |[name, _]: &[String; 2]| slices(model, way).find(|s| s.name == *name).cloned();
        labels.iter().map(find).collect()
    };
    let rows: Vec<_> = models.iter().map(|model| (&model.name, row_of(model))).collect();
    let baseline = |slice: &Slice| slice.baselines.0.first()?.1.value(metric);

    let score = |slice: &Slice| Some((*slice.metrics.get(metric)?, baseline(slice)));
    let series: Vec<_> = rows
        .iter()
        .map(|(name, row)| {
            let scores = row.iter().map(|slice| slice.as_ref().and_then(score)).collect();
            columns::Series { name, scores }
        })
        .collect();
    let shown = series.iter().flat_map(|series| &series.scores).flatten();
    let scale = Scale::around(shown.flat_map(|(score, other)| chart::extent(score).chain(*other)));
    let control = Control::of(board.task);
    let title = format!("{} by {called}", words::heading(metric));
    let figure = |(page, some): (usize, &[columns::Series])| {
        let title = if page > 0 { format!("{title}, part {}", page + 1) } else { title.clone() };
        let svg = columns::draw(&words::heading(metric), scale, &labels, some, control.words);
        let caption = "Lines are 95% intervals, and n is the number of answers scored (the largest, where models differ).";
        Figure::new(&title, &format!("{} {}", board.task, board.data), caption, svg)
    };
    let charts = in_even_parts(&series, columns::capacity(labels.len()));
    let mut parts = Vec::from_iter(Part::figures(charts.enumerate().map(figure)));

    let cell = |slice: &Option<Slice>| {
        let estimate = slice.as_ref().and_then(|slice| slice.metrics.get(metric));
        let beside = slice.as_ref().and_then(baseline);
        Cell::estimate(estimate).with_notes(estimate.map(words::denominator)).with_notes(
            beside.map(|score| format!("{} {}", control.name, metric::number(Some(score)))),
        )
    };
    let mut heads = vec![Column::text("Model")];
    heads.extend(labels.iter().map(|[name, _]| Column::number(name)));
    let cells = rows
        .iter()
        .map(|(name, row)| std::iter::once(Cell::name(name)).chain(row.iter().map(cell)).collect());
    parts.push(Part::fold("As a table", Table::new(&title, heads, cells)));
    parts
}

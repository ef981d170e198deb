//! The section on one task and data set.

use flawlab_score::{Comparison, Metrics, Report, Scored, grouped, number};
use flawlab_tasks::scoring::Breakdown;

use super::block::{Block, Cell, Column, Table, p_value};
use super::contrasts::{self, Contrast};
use super::notes;
use crate::confusion::Grid;
use crate::short_names::Titles;

/// A confusion matrix with more classes would be too wide for a terminal.
const CONFUSED_CLASSES: usize = 6;

/// `results` share their task and data, and there is at least one.
pub fn section(report: &Report, results: &[&Scored], titles: &Titles) -> Vec<Block> {
    // This is the first of the results with the most scored answers.
    let fullest =
        results.iter().copied().rev().max_by_key(|result| result.scored).unwrap_or(results[0]);
    let Scored { task, data, n, groups, .. } = fullest;
    let descriptor = fullest.descriptor();
    let mut blocks =
        vec![Block::Heading(format!("{task} on {data}: {n} samples in {groups} groups"))];
    blocks.extend(results.iter().map(|result| Block::Paragraph(result.verdict.clone())));

    let rows = rows(results, fullest, titles);
    for table in descriptor.all_tables() {
        let table = Table::of_metrics(table.caption, "model", &rows, table.metrics);
        blocks.extend(table.map(Block::Table));
    }
    let best_of =
        Table::of_metrics("The best of k completions", "model", &rows, &fullest.best_of_repeats());
    blocks.extend(best_of.map(Block::Table));
    let about_answers = results.iter().map(|result| notes::about_answers(result));
    blocks.extend(Block::list(about_answers.chain(notes::about_baselines(results, fullest))));

    blocks.extend(
        results.iter().filter_map(|result| confusion_matrix(result, titles)).map(Block::Table),
    );
    for Contrast { table, note } in contrasts::of(report, results, &|result| titles.of(result)) {
        blocks.extend([Block::Table(table), Block::Paragraph(vec![note])]);
    }

    let is_here = |comparison: &&Comparison| {
        results.iter().any(|&result| std::ptr::eq(result, &report.results[comparison.a_index]))
    };
    for same_metric in grouped(report.comparisons.iter().filter(is_here), |it| it.metric) {
        blocks.push(Block::Table(differences(report, &same_metric, titles)));
    }
    for result in results {
        let tables = descriptor.breakdowns.iter().filter_map(|by| breakdown(result, by));
        blocks.extend(tables.map(Block::Table));
    }
    let warnings = report.warnings.iter().skip(report.leading_warnings);
    let warnings = warnings.filter(|warning| warning.tasks.contains(task));
    blocks.extend(Block::list(warnings.map(notes::warning)));
    blocks
}

/// Lists each model with its own control, and then the baselines that all share.
fn rows<'a>(
    results: &[&'a Scored],
    fullest: &'a Scored,
    titles: &Titles,
) -> Vec<(String, &'a Metrics)> {
    let control = fullest.descriptor().control.name;
    let mut rows = Vec::new();
    for result in results {
        rows.push((titles.of(result), &result.metrics));
        rows.extend(result.shown_control().map(|metrics| (format!("its {control}"), metrics)));
    }
    for (name, metrics) in
        [&fullest].into_iter().chain(results).flat_map(|result| result.baselines.iter())
    {
        let is_new = rows.iter().all(|(known, _)| known != name);
        if is_new && name != control && results.iter().all(|result| result.model != name) {
            rows.push((name.to_owned(), metrics));
        }
    }
    rows
}

fn confusion_matrix(result: &Scored, titles: &Titles) -> Option<Table> {
    let Grid { rows, columns, counts } =
        Grid::new(result.confusion_matrix.as_ref()?, CONFUSED_CLASSES);
    let row = |(truth, counts): (&str, Vec<usize>)| {
        let counts = counts.into_iter().map(|count| count.to_string());
        [truth.to_owned()].into_iter().chain(counts).map(Cell::Text).collect()
    };
    Some(Table {
        caption: format!("Confusion matrix of {}, with its answers as columns", titles.of(result)),
        columns: ["truth"].into_iter().chain(columns).map(Column::plain).collect(),
        rows: rows.into_iter().zip(counts).map(row).collect(),
    })
}

/// Takes comparisons on one metric, of which there is at least one.
fn differences(report: &Report, comparisons: &[&Comparison], titles: &Titles) -> Table {
    let first = comparisons[0];
    let has_mcnemar = first.mcnemar_p.is_some();
    let mut columns = vec![
        Column::plain("models"),
        Column { name: "difference".into(), of: Some(first.difference.of) },
        Column::plain("p"),
        Column::plain("Holm p"),
        Column::plain("detectable"),
    ];
    if has_mcnemar {
        columns.extend([Column::plain("McNemar p"), Column::plain("its Holm p")]);
    }
    let row = |comparison: &&Comparison| {
        let [a, b] =
            [comparison.a_index, comparison.b_index].map(|it| titles.of(&report.results[it]));
        let sides = match &comparison.b_data {
            Some(data) => format!("{a} minus {b} on {data}"),
            None => format!("{a} minus {b}"),
        };
        let mut cells = vec![
            Cell::Text(sides),
            Cell::Estimate(comparison.difference),
            Cell::Text(p_value(comparison.p)),
            Cell::Text(p_value(comparison.holm_p)),
            Cell::Text(number(comparison.detectable)),
        ];
        if has_mcnemar {
            cells.push(Cell::Text(p_value(comparison.mcnemar_p)));
            cells.push(Cell::Text(p_value(comparison.mcnemar_holm_p)));
        }
        cells
    };
    let caption = format!("Differences in {} on shared samples", first.metric.label);
    Table { caption, columns, rows: comparisons.iter().map(row).collect() }
}

/// The table of one model's slices, with the headline metric first and that of its control last.
fn breakdown(result: &Scored, by: &Breakdown) -> Option<Table> {
    let (headline, control) = (result.descriptor().headline, result.descriptor().control.name);
    let slices = result.breakdowns.get(by.key)?;
    let mut metrics: Vec<_> = slices.first()?.metrics.keys().collect();
    metrics.sort_by_key(|&metric| metric != headline);
    let rows: Vec<_> = slices.iter().map(|slice| (slice.name.clone(), &slice.metrics)).collect();
    let caption = format!("{} by {}", result.title(), by.label);
    let mut table = Table::of_metrics(&caption, by.label, &rows, &metrics)?;

    let controls: Vec<_> =
        slices.iter().map(|slice| slice.baselines.get(control)?.get(headline)).collect();
    let of = controls[0].map(|estimate| estimate.of);
    table.columns.push(Column { name: format!("{control} {}", headline.label), of });
    for (row, estimate) in table.rows.iter_mut().zip(controls) {
        row.push(Cell::of(estimate));
    }
    Some(table)
}

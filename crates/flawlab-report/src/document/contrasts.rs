//! The tables that set a model beside itself: on transformed code, with related code, and on both sides
//! of a cutoff. Text and the page show the same ones.

use flawlab_score::{AroundCutoff, RelatedEffect, Report, Scored};
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::metric::{FLIP_RATE, REPEAT_FLIP_RATE};

use super::block::{Cell, Column, Table};

/// Holds a table, and a sentence on how to read it.
pub struct Contrast {
    pub table: Table,
    pub note: String,
}

/// Takes results that share their task and data, and a function that names them.
pub fn of(report: &Report, results: &[&Scored], name: &dyn Fn(&Scored) -> String) -> Vec<Contrast> {
    robustness(results, name, |_, _| true)
        .into_iter()
        .chain(related(report, results, name))
        .chain(cutoff(report, results, name))
        .collect()
}

/// The same tables, with the change in only the one or two metrics that matter most.
pub fn brief(report: &Report, results: &[&Scored], name: &dyn Fn(&Scored) -> String) -> Vec<Table> {
    let is_main = |result: &Scored, metric: &Metric| {
        metric == result.ranking_metric() || metric == result.descriptor().headline
    };
    let all = robustness(results, name, is_main).into_iter().chain(related(report, results, name));
    all.chain(cutoff(report, results, name)).map(|contrast| contrast.table).collect()
}

fn robustness(
    results: &[&Scored],
    name: &dyn Fn(&Scored) -> String,
    is_shown: fn(&Scored, &Metric) -> bool,
) -> Option<Contrast> {
    let transformed = Vec::from_iter(
        results.iter().filter_map(|&result| Some((result, result.robustness.as_ref()?))),
    );
    let (first, robustness) = transformed.first()?;
    let has_repeats =
        transformed.iter().any(|(result, _)| result.metrics.get(REPEAT_FLIP_RATE).is_some());
    let rates = if has_repeats { &[FLIP_RATE, REPEAT_FLIP_RATE][..] } else { &[FLIP_RATE] };
    let changes = Vec::from_iter(robustness.change.keys().filter(|metric| is_shown(first, metric)));

    let mut columns = vec![Column::plain("model"), Column::plain("left out")];
    columns.extend(
        rates.iter().map(|rate| Column { name: rate.label.to_owned(), of: Some("answers") }),
    );
    columns.extend(changes.iter().map(|metric| Column {
        name: format!("change in {}", metric.label),
        of: first.metrics.get(metric).map(|estimate| estimate.of),
    }));
    let rows = transformed.iter().map(|&(result, robustness)| {
        let left_out: usize = robustness.left_out.values().sum();
        let mut cells = vec![Cell::Text(name(result)), Cell::Text(left_out.to_string())];
        cells.extend(rates.iter().map(|rate| Cell::of(result.metrics.get(rate))));
        cells.extend(changes.iter().map(|metric| Cell::of(robustness.change.get(metric))));
        cells
    });
    let mut note =
        "A change is the transformed score minus the original one, on the same samples.".to_owned();
    if !has_repeats {
        note += " With --repeats 2 and no --vote, the table also shows how often answers flip by themselves.";
    }
    Some(Contrast {
        table: Table { caption: "Robustness".into(), columns, rows: rows.collect() },
        note,
    })
}

fn related(
    report: &Report,
    results: &[&Scored],
    name: &dyn Fn(&Scored) -> String,
) -> Option<Contrast> {
    let whole = |effect: &RelatedEffect| &report.results[effect.result_index];
    let is_here =
        |effect: &&RelatedEffect| results.iter().any(|&result| std::ptr::eq(result, whole(effect)));
    let all = Vec::from_iter(report.related.iter().filter(is_here));
    let row = |effect: &&RelatedEffect| {
        let gains = [&effect.over_none, &effect.over_unrelated].map(|gain| Cell::of(Some(gain)));
        let cells = [Cell::Text(name(whole(effect)))].into_iter().chain(gains);
        cells.chain([Cell::Text(effect.verdict.to_owned())]).collect()
    };
    let table = Table {
        caption: format!("What related code adds to {}", all.first()?.metric.label),
        columns: ["model", "over none", "over unrelated", "related code"].map(Column::plain).into(),
        rows: all.iter().map(row).collect(),
    };
    let note = "A longer prompt can move a score by itself. So related code helps only if it beats both no \
                added code and as much code from elsewhere."
        .to_owned();
    Some(Contrast { table, note })
}

fn cutoff(
    report: &Report,
    results: &[&Scored],
    name: &dyn Fn(&Scored) -> String,
) -> Option<Contrast> {
    let whole = |around: &AroundCutoff| &report.results[around.result_index];
    let is_here =
        |around: &&AroundCutoff| results.iter().any(|&result| std::ptr::eq(result, whole(around)));
    let all = Vec::from_iter(report.cutoff.iter().filter(is_here));
    let first = all.first()?;
    let mut rows = Vec::new();
    for around in &all {
        let (result, sides) = (whole(around), [&around.before, &around.after, &around.difference]);
        let mut metrics = vec![result.ranking_metric(), result.descriptor().headline];
        metrics.dedup();
        for metric in metrics {
            let mut cells = vec![Cell::Text(name(result)), Cell::Text(metric.label.to_owned())];
            cells.extend(sides.map(|side| Cell::of(side.get(metric))));
            rows.push(cells);
        }
    }
    let columns =
        ["model", "metric", "before", "after", "after minus before"].map(Column::plain).into();
    let note = "A model that remembers its training data does worse after the cutoff. So does any \
                    model if newer samples are harder, which a baseline named with --model shows."
        .to_owned();
    let mut caption = format!("Up to {} and after it", first.date);
    if first.undated > 0 {
        caption += &format!(", without the {} samples that have no exact date", first.undated);
    }
    Some(Contrast { table: Table { caption, columns, rows }, note })
}

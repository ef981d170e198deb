//! The tables of means over seeds. Text and the page show the same ones.

use flawlab_score::model_name::title;
use flawlab_score::{Entry, Report, SummaryComparison};

use super::block::{Cell, Column, Table, p_value};
use crate::ranking;
use crate::short_names::Titles;

pub fn tables(report: &Report, titles: &Titles) -> Vec<Table> {
    let mut tables = Vec::new();
    for section in report.sections().iter().filter(|section| section.iter().any(Entry::has_seeds)) {
        tables.push(means(section, titles));
        let is_here =
            |it: &&SummaryComparison| section.iter().any(|entry| entry.indices[0] == it.a_index);
        let comparisons = Vec::from_iter(report.summary_comparisons.iter().filter(is_here));
        tables.extend((!comparisons.is_empty()).then(|| differences(&comparisons, titles)));
    }
    tables
}

fn means(section: &[Entry<'_>], titles: &Titles) -> Table {
    let metrics = ranking::metrics(&Vec::from_iter(section), &[]);
    let row = |entry: &Entry<'_>| {
        let start = [titles.of_entry(entry), entry.results.len().to_string()].map(Cell::Text);
        start
            .into_iter()
            .chain(metrics.iter().map(|metric| Cell::of_score(entry.score(metric), "")))
            .collect()
    };
    let heads = ["model", "seeds"].into_iter().chain(metrics.iter().map(|metric| metric.label));
    Table {
        caption: format!("{} on {}: mean ± SD", section[0].first().task, section[0].data),
        columns: heads.map(Column::plain).collect(),
        rows: section.iter().map(row).collect(),
    }
}

fn differences(comparisons: &[&SummaryComparison], titles: &Titles) -> Table {
    let row = |it: &&SummaryComparison| {
        let [a, b] = [(&it.a, &it.a_variant), (&it.b, &it.b_variant)]
            .map(|(name, variant)| titles.of_title(&title(name, variant.as_deref())));
        vec![
            Cell::Text(format!("{a} minus {b}")),
            Cell::Text(it.metric.label.to_owned()),
            Cell::Estimate(it.difference),
            Cell::Text(p_value(it.p)),
            Cell::Text(p_value(it.holm_p)),
        ]
    };
    Table {
        caption: "Differences that allow for the variation between seeds".into(),
        columns: ["models", "metric", "difference", "p", "Holm p"].map(Column::plain).into(),
        rows: comparisons.iter().map(row).collect(),
    }
}

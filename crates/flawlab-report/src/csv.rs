//! CSV with one estimate or one result to a row, for spreadsheets and plotting.

use std::io::{self, Write};

use flawlab_core::spreadsheet_text;
use flawlab_score::{
    AroundCutoff, Entry, LayerResult, Metrics, OrderedMap, Report, Score, Scored, SteeringResult,
};

use crate::probed::site_name;

const HEADER: [&str; 13] = [
    "task", "data", "model", "variant", "baseline", "by", "slice", "metric", "value", "low",
    "high", "n", "of",
];

type Row = Vec<String>;

/// Says which part of a result a row is about. For the model on all of its samples, all is empty.
#[derive(Default, Clone, Copy)]
struct Part<'a> {
    baseline: &'a str,
    by: &'a str,
    slice: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = vec![HEADER.map(String::from).into()];
    for result in &report.results {
        rows.extend(with_baselines(result, Part::default(), &result.metrics, &result.baselines));
        for (by, slices) in result.breakdowns.iter() {
            for slice in slices {
                let part = Part { by, slice: &slice.name, ..Part::default() };
                rows.extend(with_baselines(result, part, &slice.metrics, &slice.baselines));
            }
        }
        if let Some(robustness) = &result.robustness {
            let part = Part { by: "transform", slice: "change", ..Part::default() };
            rows.extend(estimates(result, part, &robustness.change));
        }
        rows.extend(outcomes(result));
    }
    for AroundCutoff { before, after, difference, result_index, .. } in &report.cutoff {
        for (slice, metrics) in [("before", before), ("after", after), ("difference", difference)] {
            let part = Part { by: "cutoff", slice, ..Part::default() };
            rows.extend(estimates(&report.results[*result_index], part, metrics));
        }
    }
    for probed in &report.probes {
        let Some(result) = report.readouts(probed).pop() else { continue };
        for LayerResult { site, metrics } in &probed.layers {
            let part = Part { by: "layer", slice: &site_name(*site), ..Part::default() };
            rows.extend(estimates(result, part, metrics));
        }
        for SteeringResult { direction, strength, metrics, .. } in &probed.steering {
            let slice = &format!("{direction} at {strength}");
            rows.extend(estimates(result, Part { by: "steering", slice, baseline: "" }, metrics));
        }
    }
    write_rows(rows.into_iter(), out)
}

/// Writes one row for each result or summary, with columns for each of the `metrics`.
pub fn write_wide(report: &Report, metrics: &[String], out: &mut dyn Write) -> io::Result<()> {
    let mut header = Vec::from(["task", "data", "name", "variant", "n", "seeds"].map(String::from));
    let endings: &[_] = if report.summaries.is_empty() {
        &["", "_low", "_high"]
    } else {
        &["", "_low", "_high", "_sd"]
    };
    header.extend(
        metrics.iter().flat_map(|name| endings.iter().map(move |end| format!("{name}{end}"))),
    );
    let row = |entry: &Entry<'_>| {
        let first = entry.first();
        let texts = [first.task.name(), entry.data, entry.name, entry.variant.unwrap_or_default()];
        let mut row = Vec::from(texts.map(spreadsheet_text));
        row.extend([first.n, entry.results.len()].map(|count| count.to_string()));
        for name in metrics {
            let metric = first.metrics.keys().find(|metric| metric.name == name);
            let score = metric.and_then(|metric| entry.score(metric));
            let (low, high) = score.and_then(Score::interval).unzip();
            let sd = match score {
                Some(Score::OverSeeds(spread)) => spread.sd,
                _ => None,
            };
            row.extend(
                [score.and_then(Score::value), low, high, sd]
                    .into_iter()
                    .take(endings.len())
                    .map(number),
            );
        }
        row
    };
    write_rows([header].into_iter().chain(report.sections().iter().flatten().map(row)), out)
}

fn number(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn write_rows(mut rows: impl Iterator<Item = Row>, out: &mut dyn Write) -> io::Result<()> {
    // The text is put together in memory, so that a closed pipe or a full disk arrives as the error
    // that it is.
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    rows.try_for_each(|row| writer.write_record(row))?;
    out.write_all(&writer.into_inner().map_err(|cause| cause.into_error())?)
}

/// The cells before the name of the metric.
fn leading_cells(result: &Scored, Part { baseline, by, slice }: Part<'_>) -> Row {
    let (task, variant) = (result.task.to_string(), result.variant.as_deref().unwrap_or_default());
    let cells: [&str; 7] = [&task, &result.data, &result.model, variant, baseline, by, slice];
    cells.into_iter().map(spreadsheet_text).collect()
}

fn with_baselines(
    result: &Scored,
    part: Part<'_>,
    metrics: &Metrics,
    baselines: &OrderedMap<Metrics>,
) -> Vec<Row> {
    let mut rows = estimates(result, part, metrics);
    for (baseline, metrics) in baselines.iter() {
        rows.extend(estimates(result, Part { baseline, ..part }, metrics));
    }
    rows
}

fn estimates(result: &Scored, part: Part<'_>, metrics: &Metrics) -> Vec<Row> {
    let mut rows = Vec::new();
    for (metric, estimate) in metrics.iter() {
        let mut row = leading_cells(result, part);
        row.extend([
            metric.to_owned(),
            number(estimate.value),
            number(estimate.low),
            number(estimate.high),
            estimate.n.to_string(),
            estimate.of.to_owned(),
        ]);
        rows.push(row);
    }
    rows
}

/// Counts each outcome in a row of its own, which has no interval.
fn outcomes(result: &Scored) -> Vec<Row> {
    let asked = (result.n * result.repeats as usize).to_string();
    let mut rows = Vec::new();
    for (outcome, count) in &result.outcomes {
        let mut row = leading_cells(result, Part { by: "outcome", ..Part::default() });
        row.extend(
            [outcome.name(), &count.to_string(), "", "", &asked, "answers"].map(String::from),
        );
        rows.push(row);
    }
    rows
}

//! The readouts of one model, its layers, and steering.

use flawlab_core::embedder::Pooling;
use flawlab_score::{Metrics, ProbeResult, Report, Scored, SteeringResult, grouped};
use flawlab_tasks::scoring::Metric;
use flawlab_tasks::scoring::detection::{NET, PAIR_RANK_ADDED, PAIR_RANK_REMOVED, PAIR_RANKS};
use flawlab_tasks::scoring::metric::FLAG_RATE;

use crate::html::chart::{Medium, Scale, forest, lines};
use crate::html::names::{Name, Names};
use crate::html::style::Style;
use crate::html::view::{Column, Figure, Part, Row, Table};
use crate::html::words;
use crate::probed::{BY_LAYER, choices, condition, controls};

/// Describes the chart of one metric.
struct Chart {
    metric: &'static Metric,
    title: &'static str,
    caption: &'static str,
}

const STRATA: [Chart; 2] = [
    Chart {
        metric: PAIR_RANK_ADDED,
        title: "Where the fix added code",
        caption: "The vulnerable half is the shorter one, so anything that senses length does well.",
    },
    Chart {
        metric: PAIR_RANK_REMOVED,
        title: "Where the fix removed code",
        caption: "Here length points the wrong way. A way that falls below 0.5 is leaning on it.",
    },
];
const STEERING: [Chart; 2] = [
    Chart {
        metric: FLAG_RATE,
        title: "Steering: flag rate",
        caption: "Any push of this size can move the flag rate. Only what goes beyond the random \
                  directions is the probe's doing.",
    },
    Chart {
        metric: NET,
        title: "Steering: net",
        caption: "Net rises only if steering helps the model to tell a function from its fix.",
    },
];

pub fn parts(report: &Report, names: &Names, medium: Medium) -> Vec<Part> {
    let tab = |probed: &ProbeResult| {
        (probed.run.clone(), of_run(probed, &report.readouts(probed), names, medium))
    };
    Part::tabs(report.probes.iter().map(tab))
}

fn of_run(probed: &ProbeResult, readouts: &[&Scored], names: &Names, medium: Medium) -> Vec<Part> {
    let Some(data) = readouts.first().map(|result| names.data(result)) else { return Vec::new() };
    let rows: Vec<_> = readouts
        .iter()
        .filter_map(|&result| {
            let short = words::capitalised(result.readout?.into());
            Some((Name { short, ..names.model(result) }, &result.metrics))
        })
        .chain(controls(readouts).map(|(name, metrics)| (Name::of_baseline(name), metrics)))
        .collect();
    let mut parts: Vec<_> = probed.findings.iter().cloned().map(Part::Text).collect();
    parts.push(Part::Table(table("Ways of asking", "Way", &rows, PAIR_RANKS)));
    parts.push(Part::Note(choices(probed)));
    let strata = STRATA.iter().filter_map(|chart| stratum(chart, &rows, &data, medium));
    let curves =
        BY_LAYER.iter().filter_map(|metric| by_layer(probed, readouts, metric, &data, medium));
    parts.extend(Part::figures(strata.chain(curves)));

    if !probed.steering.is_empty() {
        parts.extend(Part::figures(
            STEERING.iter().map(|chart| steering(probed, chart, &data, medium)),
        ));
        let name = |result: &SteeringResult| Name {
            style: style_of(result),
            ..Name::of_baseline(&condition(result))
        };
        let rows: Vec<_> =
            probed.steering.iter().map(|result| (name(result), &result.metrics)).collect();
        let table = table("Steering", "Direction", &rows, &STEERING.map(|chart| chart.metric));
        parts.push(Part::fold("Every direction and strength", table));
    }
    parts
}

/// `first` is the head of the column that names the rows.
fn table(label: &str, first: &str, rows: &[(Name, &Metrics)], metrics: &[&Metric]) -> Table {
    let mut columns = vec![Column::text(first)];
    columns.extend(metrics.iter().map(|metric| Column::metric(metric)));
    let rows = rows.iter().map(|(name, scores)| Row::of_metrics(name, scores, metrics));
    Table { label: label.to_owned(), columns, groups: vec![rows.collect()], ranked: false }
}

fn stratum(chart: &Chart, rows: &[(Name, &Metrics)], data: &str, medium: Medium) -> Option<Figure> {
    let row = |(name, scores): &(Name, &Metrics)| {
        Some(forest::Row {
            name: name.clone(),
            estimate: *scores.get(chart.metric)?,
            control: None,
        })
    };
    let rows: Vec<_> = rows.iter().filter_map(row).collect();
    if rows.is_empty() {
        return None;
    }
    let svg = forest::on_scale(Scale::UNIT, "Pair rank", &rows, &[], medium);
    Some(Figure::new(chart.title, data, chart.caption, svg))
}

fn by_layer(
    probed: &ProbeResult,
    readouts: &[&Scored],
    metric: &Metric,
    data: &str,
    medium: Medium,
) -> Option<Figure> {
    readouts.last()?.metrics.value(metric)?;
    let line = |pooling, name: &str, style| {
        let points = probed
            .layers
            .iter()
            .filter(|layer| layer.site.pooling == pooling)
            .filter_map(|layer| Some((layer.site.layer as f64, *layer.metrics.get(metric)?)));
        lines::Line { name: name.to_owned(), style, points: points.collect() }
    };
    let curves = [
        line(Pooling::Mean, "mean over the code", Style::nth(0)),
        line(Pooling::Last, "last token", Style::nth(1)),
    ];
    let levels: Vec<_> = controls(readouts)
        .filter_map(|(name, scores)| Some((name, scores.value(metric)?)))
        .collect();
    let heading = words::heading(metric);
    let caption = "A probe held to each layer, on pairs that it did not learn from. The highest of \
                   many points is too high: the table's probe chose its layer without these pairs.";
    let svg = lines::draw(["Layer", &heading], &curves, &levels, medium);
    Some(Figure::new(&format!("{heading} by layer"), data, caption, svg))
}

fn style_of(result: &SteeringResult) -> Style {
    if result.direction == SteeringResult::PROBE { Style::nth(0) } else { Style::NULL }
}

fn steering(probed: &ProbeResult, chart: &Chart, data: &str, medium: Medium) -> Figure {
    let (unsteered, steered) = probed.steering.split_at(1);
    let point =
        |result: &SteeringResult| Some((result.strength, *result.metrics.get(chart.metric)?));
    let line = |same: Vec<&SteeringResult>| {
        let mut points: Vec<_> = same.iter().copied().chain(unsteered).filter_map(point).collect();
        points.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let style = style_of(same[0]);
        let name = if style.is_null() { "random directions" } else { "the probe's direction" };
        lines::Line { name: name.to_owned(), style, points }
    };
    let curves: Vec<_> =
        grouped(steered, |result| &result.direction).into_iter().map(line).collect();
    let axes = ["Strength, in lengths of the residual stream", &words::heading(chart.metric)];
    Figure::new(chart.title, data, chart.caption, lines::draw(axes, &curves, &[], medium))
}

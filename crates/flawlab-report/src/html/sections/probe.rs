//! The ways of asking one model, its layers, and steering.

use flawlab_core::embedder::Pooling;
use flawlab_score::metric::RANKS;
use flawlab_score::{AtSite, Metrics, Probed, Report, Scored, Steer, grouped};

use crate::html::chart::{Scale, Style, forest, lines};
use crate::html::names::{Name, Names};
use crate::html::view::{Cell, Column, Figure, Part, Row, Table};
use crate::html::words;
use crate::probed::{choices, condition, controls};

const STEERED: [&str; 2] = ["flag_rate", "net"];

pub fn parts(report: &Report, names: &Names) -> Vec<Part> {
    let tab = |probed: &Probed| (probed.run.clone(), of_one(probed, &report.ways(probed), names));
    Part::tabs(report.probes.iter().map(tab))
}

fn of_one(probed: &Probed, ways: &[&Scored], names: &Names) -> Vec<Part> {
    let Some(data) = ways.first().map(|result| names.data(result)) else { return Vec::new() };
    let own = ways.iter().filter_map(|&result| {
        Some((
            Name { short: words::capital(result.way?.name()), ..names.model(result) },
            &result.metrics,
        ))
    });
    let rows: Vec<_> =
        own.chain(controls(ways).map(|(name, own)| (Name::of_baseline(name), own))).collect();
    let mut parts: Vec<_> = probed.findings.iter().cloned().map(Part::Text).collect();
    parts.push(Part::Table(table("Ways of asking", "Way", &rows, &RANKS)));
    parts.push(Part::Note(choices(probed)));
    let strata = [
        (
            "Where the fix added code",
            "pair_rank_added",
            "The vulnerable half is the shorter one, so anything that senses length does well.",
        ),
        (
            "Where the fix removed code",
            "pair_rank_removed",
            "Here length points the wrong way. A way that falls below 0.5 is leaning on it.",
        ),
    ];
    let stratum = |(title, metric, caption): (&str, &str, &str)| {
        let row = |(name, own): &(Name, &Metrics)| {
            Some(forest::Row { name: name.clone(), estimate: *own.get(metric)?, control: None })
        };
        let rows: Vec<_> = rows.iter().filter_map(row).collect();
        let svg =
            (!rows.is_empty()).then(|| forest::on_scale(Scale::UNIT, "Pair rank", &rows, &[]))?;
        Some(Figure::new(title, &data, caption, svg))
    };
    let curves = RANKS[..2].iter().filter_map(|metric| by_layer(probed, ways, metric, &data));
    parts.extend(Part::figures(strata.into_iter().filter_map(stratum).chain(curves)));
    if !probed.steering.is_empty() {
        parts.extend(Part::figures(STEERED.map(|metric| steering(probed, metric, &data))));
        let row = |own: &Steer| Name { style: style_of(own), ..Name::of_baseline(&condition(own)) };
        let rows: Vec<_> = probed.steering.iter().map(|own| (row(own), &own.metrics)).collect();
        parts.push(Part::fold(
            "Every direction and strength",
            table("Steering", "Direction", &rows, &STEERED),
        ));
    }
    parts
}

fn table(label: &str, first: &str, rows: &[(Name, &Metrics)], metrics: &[&str]) -> Table {
    let column = |metric: &&str| Column {
        hint: words::meaning(metric),
        ..Column::number(words::heading(metric))
    };
    let row = |(name, own): &(Name, &Metrics)| {
        let cell = |metric: &&str| {
            Cell::estimate(own.get(metric)).with_notes(own.get(metric).map(words::denominator))
        };
        let cells = [Cell::name(name)].into_iter().chain(metrics.iter().map(cell)).collect();
        Row { class: if name.style.is_null() { "baseline" } else { "" }, cells }
    };
    let columns = [Column::text(first)].into_iter().chain(metrics.iter().map(column)).collect();
    Table {
        label: label.to_owned(),
        columns,
        groups: vec![rows.iter().map(row).collect()],
        ranked: false,
    }
}

fn by_layer(probed: &Probed, ways: &[&Scored], metric: &str, data: &str) -> Option<Figure> {
    ways.last()?.metrics.value(metric)?;
    let line = |(position, (pooling, name)): (usize, (Pooling, &str))| {
        let point = |own: &AtSite| Some((own.site.layer as f64, *own.metrics.get(metric)?));
        let points =
            probed.layers.iter().filter(|own| own.site.pooling == pooling).filter_map(point);
        lines::Line { name: name.to_owned(), style: Style::nth(position), points: points.collect() }
    };
    let poolings = [(Pooling::Mean, "mean over the code"), (Pooling::Last, "last token")];
    let curves: Vec<_> = poolings.into_iter().enumerate().map(line).collect();
    let levels: Vec<_> =
        controls(ways).filter_map(|(name, own)| Some((name, own.value(metric)?))).collect();
    let heading = words::heading(metric);
    let caption = "A probe held to each layer, on pairs that it did not learn from. The highest of many points is too high: the table's probe chose its layer without these pairs.";
    Some(Figure::new(
        &format!("{heading} by layer"),
        data,
        caption,
        lines::draw(["Layer", &heading], &curves, &levels),
    ))
}

fn style_of(steer: &Steer) -> Style {
    if steer.direction == Steer::PROBE { Style::nth(0) } else { Style::NULL }
}

fn steering(probed: &Probed, metric: &str, data: &str) -> Figure {
    let (unsteered, steered) = probed.steering.split_at(1);
    let line = |same: Vec<&Steer>| {
        let point = |own: &Steer| Some((own.strength, *own.metrics.get(metric)?));
        let mut points: Vec<_> = same.iter().copied().chain(unsteered).filter_map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let style = style_of(same[0]);
        let name = if style.is_null() { "random directions" } else { "the probe's direction" };
        lines::Line { name: name.to_owned(), style, points }
    };
    let curves: Vec<_> = grouped(steered, |own| &own.direction).into_iter().map(line).collect();
    let caption = match metric {
        "net" => "Net rises only if steering helps the model to tell a function from its fix.",
        _ => {
            "Any push of this size can move the flag rate. Only what goes beyond the random directions is the probe's doing."
        }
    };
    let heading = words::heading(metric);
    let svg = lines::draw(["Strength, in lengths of the residual stream", &heading], &curves, &[]);
    Figure::new(&format!("Steering: {}", heading.to_lowercase()), data, caption, svg)
}

//! How far the choices of a protocol move a score.

use flawlab_score::metric::{self, number};
use flawlab_score::{Effect, Report, Sweep, grouped};

use crate::html::chart::ranges;
use crate::html::names::Names;
use crate::html::view::{Cell, Column, Figure, Part, Table};
use crate::html::words;

pub fn parts(report: &Report, names: &Names) -> Vec<Part> {
    let tab =
        |effects: Vec<&Effect>| (words::task(effects[0].task).into(), of_task(&effects, names));
    Part::tabs(grouped(&report.protocol_effects, |effect| effect.task).into_iter().map(tab))
}

fn label(effect: &Effect) -> &'static str {
    match effect.choice {
        "metric" => "Which metric is reported",
        "read" => "How a verdict is read (--read)",
        "missing" => "What no answer counts as (--missing)",
        "repeat" => "Which repeat is scored",
        "output budget" => "How long an answer may be",
        "model" => "Another model",
        "data set" => "Another data set",
        other => other,
    }
}

fn of_task(effects: &[&Effect], names: &Names) -> Vec<Part> {
    let task = effects[0].task;
    let headline = metric::label(metric::headline(task));
    let rows: Vec<_> = effects
        .iter()
        .map(|&effect| {
            let for_scale = matches!(effect.choice, "model" | "data set");
            ranges::Row { label: label(effect), effect, for_scale }
        })
        .collect();
    let caption = format!(
        "Each row changes one thing and shows how far {headline} moves; the row of metrics compares the scores that papers report. A choice that moves a score as far as another model does can decide a leaderboard."
    );
    let title = format!("What moves a {} score", words::task(task).to_lowercase());
    let svg = ranges::draw("Highest score minus lowest", &rows);

    let row = |effect: &Effect, sweep: &Sweep| {
        let option = |(name, &score): (&str, &f64)| {
            let name =
                if effect.metric.is_none() { metric::label(name) } else { names.abbreviate(name) };
            format!("{name}: {}", number(Some(score)))
        };
        vec![
            Cell::text(label(effect)),
            Cell {
                hint: Some(sweep.subject.clone()),
                ..Cell::text(names.abbreviate(&sweep.subject))
            },
            Cell::text(number(Some(sweep.range))),
            Cell::text(sweep.values.iter().map(option).collect::<Vec<_>>().join(" · ")),
        ]
    };
    let sweeps = effects.iter().flat_map(|effect| effect.sweeps.iter().map(|s| row(effect, s)));
    let columns = vec![
        Column::text("Choice"),
        Column::text("For"),
        Column::number("Range"),
        Column::text("Scores"),
    ];
    vec![
        Part::Figures(vec![Figure::new(&title, "", caption, svg)]),
        Part::fold("The score under each option", Table::new(&title, columns, sweeps)),
    ]
}

//! How far the choices of a protocol move a score.

use flawlab_score::{Choice, Effect, Report, Sweep, grouped, number};

use crate::html::chart::{Medium, ranges};
use crate::html::names::Names;
use crate::html::view::{Cell, Column, Figure, Part, Table};

pub fn parts(report: &Report, names: &Names, medium: Medium) -> Vec<Part> {
    let tab = |effects: Vec<&Effect>| {
        (effects[0].descriptor.title.into(), of_task(&effects, names, medium))
    };
    Part::tabs(grouped(&report.protocol_effects, |effect| effect.task).into_iter().map(tab))
}

fn label(choice: Choice) -> &'static str {
    match choice {
        Choice::Metric => "Which metric is reported",
        Choice::Read => "How a verdict is read (--read)",
        Choice::Missing => "What no answer counts as (--missing)",
        Choice::Repeat => "Which repeat is scored",
        Choice::OutputBudget => "How long an answer may be",
        Choice::Model => "Another model",
        Choice::DataSet => "Another data set",
    }
}

fn of_task(effects: &[&Effect], names: &Names, medium: Medium) -> Vec<Part> {
    let descriptor = effects[0].descriptor;
    let title = format!("What moves a {} score", descriptor.title.to_lowercase());
    let caption = format!(
        "Each row changes one thing and shows how far {} moves; the row of metrics compares the \
         scores that papers report. A choice that moves a score as far as another model does can \
         decide a leaderboard.",
        descriptor.headline.label
    );
    let rows: Vec<_> =
        effects.iter().map(|&effect| ranges::Row { label: label(effect.choice), effect }).collect();
    let svg = ranges::draw("Highest score minus lowest", &rows, medium);

    let columns = vec![
        Column::text("Choice"),
        Column::text("For"),
        Column::number("Range"),
        Column::text("Scores"),
    ];
    let rows = effects
        .iter()
        .flat_map(|effect| effect.sweeps.iter().map(|sweep| row(effect, sweep, names)));
    vec![
        Part::Figures(vec![Figure::new(&title, "", caption, svg)]),
        Part::fold("The score under each option", Table::new(&title, columns, rows)),
    ]
}

fn row(effect: &Effect, sweep: &Sweep, names: &Names) -> Vec<Cell> {
    let option = |(name, &score): (&str, &f64)| {
        let metric = effect.descriptor.published.iter().find(|metric| metric.name == name);
        let name = match metric {
            Some(metric) if effect.choice == Choice::Metric => metric.label.to_owned(),
            _ => names.abbreviate(name),
        };
        format!("{name}: {}", number(Some(score)))
    };
    vec![
        Cell::text(label(effect.choice)),
        Cell { hint: Some(sweep.subject.clone()), ..Cell::text(names.abbreviate(&sweep.subject)) },
        Cell::text(number(Some(sweep.range))),
        Cell::text(sweep.values.iter().map(option).collect::<Vec<_>>().join(" · ")),
    ]
}

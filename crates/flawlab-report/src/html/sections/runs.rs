//! Where the figures come from, and what their names mean.

use flawlab_core::run::Run;
use flawlab_score::{Scored, grouped};

use crate::html::board::{Board, Model};
use crate::html::view::{Cell, Column, Part, Table};
use crate::html::words;

pub fn parts(boards: &[Board], runs: &[Run]) -> Vec<Part> {
    if boards.is_empty() {
        return Vec::new();
    }
    let everyone = grouped(boards.iter().flat_map(|board| &board.models), |m| &m.name.full);
    let mut columns = Vec::from(["Model", "Full name", "Run"].map(Column::text));
    columns.extend(["Tokens in", "Tokens out", "Seconds"].map(Column::number));
    let models = Table::new("Models", columns, everyone.iter().map(|same| model(same)));
    let columns = ["Run", "Data", "Settings", "Scoring"].map(Column::text).into();
    vec![Part::Table(models), Part::Table(Table::new("Runs", columns, runs.iter().map(run)))]
}

/// Takes one model's place on each board.
fn model(places: &[&Model]) -> Vec<Cell> {
    let results = || places.iter().map(|place| place.result);
    let distinct = |text: fn(&Scored) -> Option<&String>| -> Vec<String> {
        let same = grouped(results().filter_map(text), |text| text);
        same.into_iter().map(|same| same[0].clone()).collect()
    };
    let total = |part: fn(&Scored) -> u64| match results().map(part).fold(0, u64::saturating_add) {
        0 => Cell::text("–"),
        sum => Cell::text(words::count(sum)),
    };
    vec![
        Cell::name(&places[0].name),
        Cell::text(&places[0].name.full).with_notes(distinct(|r| r.methods.get(&r.model))),
        Cell::text(distinct(|result| Some(&result.run)).join(", ")),
        total(|result| result.usage.input_tokens),
        total(|result| result.usage.output_tokens),
        total(|result| result.seconds.round() as u64),
    ]
}

fn run(run: &Run) -> Vec<Cell> {
    let (manifest, settings) = (&run.manifest, &run.manifest.settings);
    let flags = |all: &[(&str, Option<String>)]| {
        let flag =
            |(name, value): &(_, Option<String>)| Some(format!("--{name} {}", value.as_ref()?));
        let given: Vec<_> = all.iter().filter_map(flag).collect();
        Cell::text(given.iter().map(|flag| flag.trim_end()).collect::<Vec<_>>().join(" "))
    };
    let text = |value: &dyn ToString| Some(value.to_string());
    let hash: String = settings.data_hash.chars().take(12).collect();
    let protocol = &manifest.protocol;
    vec![
        Cell::text(&run.name).with_notes([format!("flawlab {}", manifest.flawlab)]),
        Cell::text(&manifest.data)
            .with_notes([format!("{}, hash {hash}", words::counted(run.cases.len(), "sample"))]),
        flags(&[
            ("split", settings.split.clone()),
            ("paired", settings.paired.then(String::new)),
            ("limit", settings.limit.as_ref().map(ToString::to_string)),
            ("normalize", text(&settings.normalize)),
            ("shots", text(&settings.shots)),
            ("repeats", text(&settings.repeats)),
            ("seed", text(&settings.seed)),
            ("temperature", text(&settings.temperature)),
            ("max-input", settings.max_input.as_ref().map(ToString::to_string)),
            ("max-output", settings.max_output.as_ref().map(ToString::to_string)),
        ]),
        flags(&[
            ("read", text(&protocol.read.name())),
            ("missing", text(&protocol.missing.name())),
            ("judge", protocol.judge.clone()),
            ("threshold", protocol.threshold.as_ref().map(ToString::to_string)),
        ]),
    ]
}

/// The metrics in this report that need explaining.
pub fn terms(boards: &[Board]) -> Vec<Part> {
    let models = boards.iter().flat_map(|board| &board.models);
    let metrics = grouped(models.flat_map(|model| &model.result.metrics.0), |(name, _)| name);
    let explained = metrics.iter().filter_map(|same| {
        let name = Cell { head: true, ..Cell::text(words::heading(&same[0].0)) };
        Some(vec![name, Cell::text(words::meaning(&same[0].0)?)])
    });
    let rows: Vec<_> = explained.collect();
    let columns = ["Metric", "Meaning"].map(Column::text).into();
    Vec::from_iter(
        (!rows.is_empty()).then(|| Part::Table(Table::new("Terms", columns, rows.into_iter()))),
    )
}
